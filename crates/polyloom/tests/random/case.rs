//! A random program, and the options and flags that it is tried with.

use crate::choices::Choices;
use crate::families::{COMMON, FAMILIES};
use crate::grammar::Grammar;
use crate::sketch;
use crate::support::toolchain::NATIVE;
use crate::support::{Program, STRATEGIES, companion};
use crate::surroundings::Surroundings;
use itertools::Itertools;
use std::path::Path;

const TARGET: &str = "--target $(avx2 @ sse2 @ avx512 @ neon @ scalar @ mcu @ native)";
/// A sanitized build has no wider vectors than those of SSE2.
const IN_LANES: &str = "--vectorize always --target $(sse2 @ avx2 @ sse2)";
const TILE_SCALE: &str = "$( @ @ @ --tile-scale $(25,25 @ 10,5 @ 50,200))";
/// The costs and alternatives of a report are much code that must not fail either.
const REPORT: &str =
    "$( @ @ @ @ @ @ @ --report report.json $(--no-alternatives @ --no-alternatives @ ))";
/// With the usual threshold, most sizes would run the original loops.
const THREADS: &str =
    "$(--thread-work 0 @ --thread-work 0 @ --thread-work 0 @ $( @ --serial @ --serial))";

const REASSOCIATE: &str = "$( @ --reassociate)";
/// Scripts at random are often illegal, and must then be refused.
const REQUESTS: &str = "$S:(S1 @ S1 @ S2 @ S3) $L:(1 @ 2)
    $STEP:(permute $S 2 1 @ tile $S 1 2 by $(4 @ 7 5) @ reverse $S $L @ skew $S 2 1 @ parallel $S $L
        @ fuse S1 S2 @ fission $S @ shift $S $L by $(1 @ -2) @ scale $S $L by 2)
    $( @ @ @ @ @ @ @ --transform '$STEP$( @ ; $STEP)' @ --transform '$STEP; $STEP; $STEP'
        @ $(--pick $(1 @ 2) @ --memory-budget $(4K @ 1M)))";
const DIALECT: &str = "$( @ @ @ @ @ @ @ @ @ @ $(-fwrapv @ -funsigned-char @ -fno-strict-aliasing))";

/// Options that go with a `strategy` other than the default.
fn variants(strategy: &str) -> &'static str {
    match strategy {
        "--scheduler pluto" => "$( @ --fuse none @ --fuse max @ --goal memory)",
        _ if strategy.contains("--scheduler") => "$( @ @ @ --goal memory)",
        _ => "",
    }
}

/// Most sanitized programs are not optimized by the compiler, which is quickest and keeps every load.
const LEVELS: [&str; 2] = ["-O0", "-O2"];

#[derive(PartialEq)]
pub struct Case {
    pub family: &'static str,
    pub options: String,
    pub surroundings: Surroundings,
    sanitized_level: &'static str,
    dialect: String,
    /// The output is built as if by a compiler without GNU C.
    lacks_gnu_c: bool,
    code: String,
}

impl Case {
    pub fn random(choices: &Choices) -> Case {
        let (family, sketcher, own_options) = *choices.pick(FAMILIES);
        let mut grammar = Grammar::default();
        let mut expand = |text: &str| grammar.expand(text, &choices.part());
        expand(COMMON);
        let sketch = expand(&sketcher(&choices.part()));
        // Half of the programs meet the first strategy, which is the default.
        let is_for_lanes = ["lanes", "channels"].contains(&family);
        let others = if is_for_lanes { 5 } else { 50 };
        let (_, strategy) = STRATEGIES[choices.rarely(others, STRATEGIES.len() - 1)];
        let target = expand(if is_for_lanes || choices.chance(35) { IN_LANES } else { TARGET });
        let mut options = vec![strategy.replace("--thread-work 0", ""), expand(THREADS), target];
        if !strategy.contains("--tile-sizes") {
            options.extend([expand(own_options), expand(TILE_SCALE)]);
        }
        options.push(expand(REPORT));
        let is_default = !strategy.contains("--scheduler") && !strategy.contains("--goal");
        options.push(expand(if is_default { REQUESTS } else { variants(strategy) }));
        let mut surroundings = Surroundings::new(&sketch, &choices.part());
        surroundings.saves_memory = options.iter().any(|option| option.contains("memory"));
        let code = sketch::program(&sketch, &surroundings, &choices.part());
        // A size that `-D` can change has to stay free, so this gives the output no right to stop,
        // unless the size stands in an operand that is not evaluated.
        if choices.chance(50) && code.contains("GREATEST_m") {
            surroundings.build_flags.push("-DGREATEST_m=19");
            surroundings.may_stop |= code.contains("_Generic");
        }
        // The terms of these sums are integers, so a `double` holds them exactly in any order. Under
        // directed rounding, the order decides the sign of a zero.
        if family == "reductions" && !code.contains("float") && !surroundings.rounds() {
            options.push(expand(REASSOCIATE));
        }
        Case {
            family,
            options: options.iter().flat_map(|it| it.split_whitespace()).join(" "),
            surroundings,
            sanitized_level: LEVELS[choices.rarely(12, 1)],
            dialect: expand(DIALECT),
            lacks_gnu_c: choices.chance(8),
            code,
        }
    }

    /// Whether polyloom may answer that what the options ask for cannot be had.
    pub fn is_request(&self) -> bool {
        ["--transform", "--pick", "--memory-budget"].iter().any(|it| self.options.contains(it))
    }

    /// The flags that polyloom and the compiler share.
    fn flags(&self, is_native: bool) -> String {
        let level = match is_native {
            true => NATIVE.join(" "),
            false => format!("{} -fsanitize=address,undefined", self.sanitized_level),
        };
        std::env::var("POLYLOOM_CFLAGS").unwrap_or(format!("{level} {}", self.dialect))
    }

    /// What polyloom is given.
    pub fn to_optimize(&self, is_native: bool) -> Program {
        let program =
            Program { beside: vec![companion("surroundings.h")], ..Program::new(&*self.code, "") };
        let flags = self.flags(is_native);
        program
            .with_flags(flags.split_whitespace())
            .with_flags(self.surroundings.optimize_flags.clone())
    }

    /// What the compiler is given for the original or the output, with the object of the surroundings.
    pub fn to_build(&self, program: &Program, is_native: bool, object: &Path) -> Program {
        let mut program = Program { flags: Vec::new(), ..program.clone() };
        if self.lacks_gnu_c {
            let code = String::from_utf8_lossy(&program.code).replace("#ifdef __GNUC__", "#if 0");
            program.code = code.replace("#if PL_VECTOR_BYTES >=", "#if 0 >=").into();
        }
        program.beside.push(object.into());
        let flags = self.flags(is_native);
        program
            .with_flags(flags.split_whitespace())
            .with_flags(self.surroundings.build_flags.clone())
    }

    /// As a file for `tests/behaviour`.
    pub fn as_file_test(&self, is_native: bool) -> String {
        let options =
            self.options.replace(" --report report.json", "").replace(" --no-alternatives", "");
        let Surroundings { optimize_flags, build_flags, may_stop, .. } = &self.surroundings;
        let header = [
            Some(format!("options: {options}")),
            Some(format!("flags: {}", self.flags(is_native).trim())),
            Some(format!("optimize-flags: {}", optimize_flags.join(" ")).trim().into()),
            Some(format!("build-flags: {}", build_flags.join(" "))),
            Some("beside: surroundings.h surroundings.c".into()),
            may_stop.then(|| "may-stop: yes".into()),
            self.lacks_gnu_c
                .then(|| "The output was built with `#if 0` for `#ifdef __GNUC__`.".into()),
        ];
        header.iter().flatten().map(|line| format!("// {line}\n")).collect::<String>() + &self.code
    }
}
