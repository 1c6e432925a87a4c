//! Finding the dialect of C from the compiler's flags and the file's own calls.

use super::preprocess::Stream;
use super::preprocess::lex::join;
use crate::ir::dialect::Dialect;
use crate::options::Options;
use itertools::Itertools;

const LONG_JUMPS: [&str; 3] = ["longjmp", "siglongjmp", "_longjmp"];
const HANDLER_SETTERS: [&str; 3] = ["signal", "sigaction", "sigset"];

impl Dialect {
    pub(super) fn new(stream: &Stream, options: &Options) -> Dialect {
        let flags = || options.compiler.iter().chain(&options.flags).rev();
        let last_of = |yes: &str, no: &str| flags().find(|it| *it == yes || *it == no);
        let is_on = |name: &str| {
            let (on, off) = (format!("-f{name}"), format!("-fno-{name}"));
            last_of(&on, &off).map(|flag| *flag == *on)
        };
        let value = |name| stream.macros.at(name, 0).map(|definition| join(&definition.body));
        let file = &stream.file;
        let words = || file.tokens.iter().chain(file.directives.iter().flat_map(|it| &it.tokens));
        let calls = |any: &[&str]| {
            words().tuple_windows().any(|(name, next)| any.contains(&&*name.text) && next.is("("))
        };
        let keeps_flags = |flag: &std::ffi::OsString| {
            let starts = ["-ftrapping-math", "-ffp-model=strict", "-ffp-exception-behavior="];
            starts.iter().any(|start| flag.as_encoded_bytes().starts_with(start.as_bytes()))
        };
        let level = flags().find(|flag| flag.as_encoded_bytes().starts_with(b"-O"));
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
            single_constants: is_on("single-precision-constant") == Some(true)
                && value("__clang__").is_none(),
            // 16 and 32 widen only types that are smaller than `float`.
            excess_precision: value("__FLT_EVAL_METHOD__")
                .is_some_and(|method| !["0", "16", "32"].contains(&&*method)),
            computes_constants: is_on("rounding-math") == Some(true)
                || (value("__clang__").is_some() && flags().any(keeps_flags)),
            allows_store_races: is_on("allow-store-data-races")
                .unwrap_or(level.is_some_and(|it| it == "-Ofast") && value("__clang__").is_none()),
            forbids_threads: calls(&["threadprivate"])
                || (value("__clang__").is_some() && calls(&["pthread_exit", "thrd_exit"]))
                || (calls(&LONG_JUMPS) && calls(&HANDLER_SETTERS)),
            most_peeled: if value("__clang__").is_some() { 64 } else { 17 },
            lacks_malloc: value("__STDC_HOSTED__").is_some_and(|hosted| hosted == "0")
                && !stream.tokens.iter().any(|token| token.is("malloc")),
        }
    }
}
