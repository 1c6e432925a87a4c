//! Finding the dialect of C from the compiler's flags and macros, and the file's own calls.

use super::preprocess::Stream;
use super::preprocess::lex::join;
use crate::ir::dialect::{Dialect, Vectorizer};
use crate::options::{Options, Target, Vectorize};
use itertools::Itertools;

const LONG_JUMPS: [&str; 3] = ["longjmp", "siglongjmp", "_longjmp"];
const HANDLER_SETTERS: [&str; 3] = ["signal", "sigaction", "sigset"];
/// The options that stand for all the liberties with the order of floating-point operations.
const UNSAFE_MATH: [&str; 2] = ["fast-math", "unsafe-math-optimizations"];

/// The options that make a compiler warn of a function's frame.
const STACK_LIMITS: [&str; 2] = ["stack-usage=", "frame-larger-than="];

impl Dialect {
    pub(super) fn new(stream: &Stream, options: &Options) -> Dialect {
        let build = Build::new(stream, options);
        let (is_on, value) = (|name| build.is_on(&[name]), |name| build.value(name));
        let is_clang = build.is_clang();
        let file = &stream.file;
        let words = || file.tokens.iter().chain(file.directives.iter().flat_map(|it| &it.tokens));
        let calls = |any: &[&str]| {
            words().tuple_windows().any(|(name, next)| any.contains(&&*name.text) && next.is("("))
        };
        let keeps_flags = |flag: &&str| {
            let starts = ["-ftrapping-math", "-ffp-model=strict", "-ffp-exception-behavior="];
            starts.iter().any(|start| flag.starts_with(start))
        };
        let is_wanted = match options.vectorize {
            Vectorize::Auto => build.vectorizer() != Vectorizer::Off,
            Vectorize::Always => true,
            Vectorize::Never => false,
        };
        Dialect {
            overflow_traps: is_on("trapv") == Some(true),
            signed_wraps: is_on("wrapv") == Some(true)
                || is_on("trapv") == Some(true)
                || is_on("strict-overflow") == Some(false)
                || stream.turns_on("wrapv")
                || stream.turns_on("no-strict-overflow"),
            types_alias: is_on("strict-aliasing") == Some(false)
                || stream.turns_on("no-strict-aliasing"),
            short_enums: is_on("short-enums")
                .unwrap_or(value("__ARM_SIZEOF_MINIMAL_ENUM").is_some_and(|bytes| bytes == "1")),
            single_constants: is_on("single-precision-constant") == Some(true) && !is_clang,
            // 16 and 32 widen only types that are smaller than `float`.
            excess_precision: value("__FLT_EVAL_METHOD__")
                .is_some_and(|method| !["0", "16", "32"].contains(&&*method)),
            computes_constants: is_on("rounding-math") == Some(true)
                || (is_clang && build.flags.iter().any(keeps_flags)),
            allows_store_races: is_on("allow-store-data-races")
                .unwrap_or(build.level() == Some("fast") && !is_clang),
            forbids_threads: stream.is_bare_metal()
                || calls(&["threadprivate"])
                || (is_clang && calls(&["pthread_exit", "thrd_exit"]))
                || (calls(&LONG_JUMPS) && calls(&HANDLER_SETTERS)),
            most_peeled: if is_clang { 64 } else { 17 },
            lacks_malloc: stream.is_bare_metal()
                || value("__STDC_HOSTED__").is_some_and(|hosted| hosted == "0")
                    && !stream.tokens.iter().any(|token| token.is("malloc")),
            is_uncached: options.target == Target::Mcu
                || options.has_scratchpad()
                || stream.is_bare_metal() && !build.has_caches(),
            narrow_bits: value("__SIZEOF_POINTER__").and_then(|bytes| match &*bytes {
                "2" => Some(16),
                "4" => Some(32),
                _ => None,
            }),
            stack_bytes: options.stack_budget.or(build.stack_limit().map(|limit| limit / 2)),
            optimizes_size: matches!(build.level(), Some("s" | "z")),
            keeps_allocations: value("__STDC_HOSTED__").is_some_and(|hosted| hosted == "0")
                || ["builtin", "builtin-malloc", "builtin-calloc", "builtin-free"]
                    .into_iter()
                    .any(|name| is_on(name) == Some(false)),
            is_clang,
            vectorizer: build.vectorizer(),
            has_vectors: is_wanted && build.has_vectors() && is_on("trapv") != Some(true),
            reorders_sums: build.reorders_sums(),
            grants_reordering: !options.reassociate
                && build.reorders_sums()
                && (build.defines("__ASSOCIATIVE_MATH__") || build.defines("__FAST_MATH__"))
                && !stream.has_local_flags(),
            math_errno: value("__NO_MATH_ERRNO__").is_none()
                && !build.is_lax("-fno-math-errno", "-fmath-errno", &["fast-math"]),
            trapping_math: build.trapping_math(),
            finite_math: value("__FINITE_MATH_ONLY__").is_some_and(|only| only == "1"),
            has_openmp: value("_OPENMP").is_some(),
            fuses_multiply_add: build.fuses_multiply_add(),
        }
    }
}

/// A compiler's flags and predefined macros. The macros also show what a wrapper adds.
struct Build<'a> {
    stream: &'a Stream,
    /// The last first.
    flags: Vec<&'a str>,
}

impl<'a> Build<'a> {
    fn new(stream: &'a Stream, options: &'a Options) -> Build<'a> {
        let flags = options.compiler.iter().chain(&options.flags).rev();
        Build { stream, flags: flags.filter_map(|flag| flag.to_str()).collect() }
    }

    fn value(&self, name: &str) -> Option<String> {
        self.stream.macros.at(name, 0).map(|definition| join(&definition.body))
    }

    fn defines(&self, name: &str) -> bool {
        self.value(name).is_some()
    }

    fn is_clang(&self) -> bool {
        self.defines("__clang__")
    }

    fn is_gcc_since(&self, version: u32) -> bool {
        let major = self.value("__GNUC__").and_then(|major| major.parse::<u32>().ok());
        !self.is_clang() && major.is_some_and(|major| major >= version)
    }

    /// What follows the prefix in the last flag that has it.
    fn setting(&self, prefix: &str) -> Option<&'a str> {
        self.flags.iter().find_map(|flag| flag.strip_prefix(prefix))
    }

    /// By the last `-fNAME` or `-fno-NAME` for any of the names.
    fn is_on(&self, names: &[&str]) -> Option<bool> {
        self.flags.iter().find_map(|flag| switch(flag, names))
    }

    /// What follows `-O`.
    fn level(&self) -> Option<&'a str> {
        let implied = [("__OPTIMIZE_SIZE__", "s"), ("__OPTIMIZE__", "2")];
        let implied = || implied.into_iter().find(|(name, _)| self.defines(name)).map(|it| it.1);
        self.setting("-O").or_else(implied)
    }

    /// Whether the processor is of a kind that has data caches, whatever runs on it.
    fn has_caches(&self) -> bool {
        let profile = self.value("__ARM_ARCH_PROFILE");
        self.defines("__i386__")
            || self.value("__SIZEOF_POINTER__").is_some_and(|bytes| bytes == "8")
            || profile.is_some_and(|it| ["65", "'A'"].contains(&&*it))
    }

    /// The least size of a frame at which the compiler warns.
    fn stack_limit(&self) -> Option<u64> {
        let limit = |option: &str| {
            let given = self.flags.iter().find_map(|flag| {
                let flag = flag.strip_prefix("-W")?;
                flag.strip_prefix("error=").unwrap_or(flag).strip_prefix(option)
            });
            given?.parse().ok()
        };
        STACK_LIMITS.into_iter().filter_map(limit).min()
    }

    /// The compilers and targets are those of `PL_VECTOR_BYTES`.
    fn has_vectors(&self) -> bool {
        let clang = self.value("__clang_major__").and_then(|major| major.parse::<u32>().ok());
        (self.is_gcc_since(12) || clang.is_some_and(|major| major >= 10))
            && self.defines("__x86_64__")
            && self.defines("__SSE2__")
    }

    fn vectorizer(&self) -> Vectorizer {
        // Those who run `opt` often leave out the flags of their build. `cc` always gives a level.
        let level = self.level().unwrap_or("3");
        let asked = self.is_on(&["tree-vectorize", "tree-loop-vectorize", "vectorize"]);
        let usual = match level {
            "0" | "g" | "z" => return Vectorizer::Off,
            "s" if !self.is_clang() => return Vectorizer::Off,
            _ if asked == Some(false) => return Vectorizer::Off,
            _ if asked == Some(true) => Vectorizer::Full,
            "" | "1" => return Vectorizer::Off,
            "2" if self.is_gcc_since(12) => Vectorizer::VeryCheap,
            "2" if !self.is_clang() => return Vectorizer::Off,
            _ => Vectorizer::Full,
        };
        match self.setting("-fvect-cost-model=") {
            Some("very-cheap") => Vectorizer::VeryCheap,
            Some(_) => Vectorizer::Full,
            None => usual,
        }
    }

    /// Whether the compiler has the liberty that the flag `lax` gives and `strict` takes away. So do
    /// the flags `-fNAME` and `-fno-NAME` of the `groups`, and `-Ofast` gives it.
    fn is_lax(&self, lax: &str, strict: &str, groups: &[&str]) -> bool {
        let says = |&flag: &&str| match flag {
            "-ffp-model=fast" | "-ffp-model=aggressive" => Some(true),
            "-ffp-model=precise" | "-ffp-model=strict" => Some(false),
            _ if flag == lax || flag == strict => Some(flag == lax),
            _ => switch(flag, groups),
        };
        self.flags.iter().find_map(says).unwrap_or(self.level() == Some("fast"))
    }

    fn trapping_math(&self) -> bool {
        if self.is_clang() {
            let says = |&flag: &&str| match flag {
                "-ffp-model=strict" => Some(true),
                _ => (flag.strip_prefix("-ffp-exception-behavior=").map(|it| it != "ignore"))
                    .or(switch(flag, &["trapping-math"]))
                    .or(switch(flag, &UNSAFE_MATH).filter(|&is_on| is_on).map(|_| false)),
            };
            return self.flags.iter().find_map(says).unwrap_or(false);
        }
        !self.defines("__NO_TRAPPING_MATH__")
            && !self.is_lax("-fno-trapping-math", "-ftrapping-math", &UNSAFE_MATH)
    }

    /// `-fassociative-math` counts only without traps and signed zeros.
    fn reorders_sums(&self) -> bool {
        if self.is_gcc_since(12) {
            return self.defines("__ASSOCIATIVE_MATH__");
        }
        let is_asked = self.is_lax("-fassociative-math", "-fno-associative-math", &UNSAFE_MATH)
            && self.is_lax("-fno-signed-zeros", "-fsigned-zeros", &UNSAFE_MATH)
            && !self.trapping_math();
        // gcc before 12 keeps the macro under `-ffast-math -fno-associative-math`.
        let is_fast = self.defines("__FAST_MATH__");
        is_asked || (is_fast && self.is_on(&["associative-math"]) != Some(false))
    }

    fn fuses_multiply_add(&self) -> bool {
        let contracts = match self.setting("-ffp-contract=") {
            Some("off") => false,
            Some("on") => self.is_clang() || self.is_gcc_since(14),
            Some(_) => true,
            None if self.is_clang() => self.setting("-ffp-model=") != Some("strict"),
            None => !self.defines("__STRICT_ANSI__") || self.reorders_sums(),
        };
        let has_fma = ["__FMA__", "__FP_FAST_FMA", "__ARM_FEATURE_FMA"];
        contracts && has_fma.into_iter().any(|name| self.defines(name))
    }
}

/// Whether the flag turns one of the named options on or off.
fn switch(flag: &str, names: &[&str]) -> Option<bool> {
    let name = flag.strip_prefix("-f")?;
    let (name, is_on) = name.strip_prefix("no-").map_or((name, true), |name| (name, false));
    names.contains(&name).then_some(is_on)
}

#[cfg(test)]
mod tests {
    use super::Vectorizer::{Full, Off, VeryCheap};
    use super::*;
    use crate::front::Unit;

    /// The installed compiler poses as another by its macros.
    const GCC_11: &str = "-U__clang__ -U__GNUC__ -D__GNUC__=11 -U__ASSOCIATIVE_MATH__";
    const GCC_12: &str = "-U__clang__ -U__GNUC__ -D__GNUC__=12";
    const CLANG: &str = "-D__clang__ -U__ASSOCIATIVE_MATH__";

    fn dialect(compiler: &str, flags: &str) -> Dialect {
        let folder = tempfile::tempdir().unwrap();
        let flags = flags.split_whitespace().chain(compiler.split(' ')).map(Into::into).collect();
        let options = Options { compiler: vec!["gcc".into()], flags, ..Options::default() };
        Unit::read(&folder.path().join("test.c"), b"int x;\n", &options).unwrap().dialect()
    }

    #[test]
    fn the_vectorizer_follows_the_level_and_the_compiler() {
        for (compiler, flags, expected) in [
            (GCC_12, "", Full),
            (GCC_12, "-O3 -O0", Off),
            (GCC_12, "-O", Off),
            (GCC_12, "-Os", Off),
            (GCC_12, "-O2", VeryCheap),
            (GCC_12, "-O2 -ftree-vectorize", Full),
            (GCC_12, "-O2 -fvect-cost-model=dynamic", Full),
            (GCC_12, "-O3 -fvect-cost-model=very-cheap", VeryCheap),
            (GCC_12, "-fno-tree-vectorize -Ofast", Off),
            (GCC_11, "-O2", Off),
            (GCC_11, "-O3", Full),
            (CLANG, "-O1", Off),
            (CLANG, "-O2", Full),
            (CLANG, "-Os", Full),
        ] {
            assert_eq!(dialect(compiler, flags).vectorizer, expected, "{compiler} {flags}");
        }
    }

    #[test]
    fn sums_are_reordered_only_with_all_the_flags_that_it_takes() {
        for compiler in [GCC_11, CLANG] {
            for (flags, expected) in [
                ("-O3", false),
                ("-Ofast", true),
                ("-Ofast -O3", false),
                ("-Ofast -fno-fast-math", false),
                ("-ffast-math -fno-associative-math", false),
                ("-ffast-math -ftrapping-math", false),
                ("-ffast-math -fno-finite-math-only", true),
                ("-funsafe-math-optimizations", true),
                ("-fassociative-math", false),
                ("-fassociative-math -fno-signed-zeros -fno-trapping-math", true),
            ] {
                assert_eq!(dialect(compiler, flags).reorders_sums, expected, "{compiler} {flags}");
            }
        }
    }

    #[test]
    fn fast_math_drops_errno_traps_and_nan() {
        let strictness = |it: Dialect| [it.math_errno, it.trapping_math, !it.finite_math];
        assert_eq!(strictness(dialect(GCC_12, "-O3")), [true; 3]);
        assert_eq!(strictness(dialect(GCC_12, "-Ofast")), [false; 3]);
        assert_eq!(strictness(dialect(CLANG, "-fno-math-errno")), [false, false, true]);
    }

    #[test]
    fn a_multiply_add_is_fused_where_the_target_and_the_flags_allow() {
        for (flags, expected) in [("", true), ("-ffp-contract=off", false), ("-std=c11", false)] {
            let flags = format!("-D__FMA__ {flags}");
            assert_eq!(dialect(GCC_12, &flags).fuses_multiply_add, expected, "{flags}");
        }
    }
}
