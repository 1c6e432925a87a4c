//! The files of `tests/behaviour`: each is optimized under both goals, and built as a user would
//! build it, with each compiler.

use crate::header::{Header, single_spaced};
use crate::support::toolchain::{NATIVE, Toolchain};
use crate::support::{self, OPTIMIZED, ORIGINAL, Outcome, Program};
use itertools::iproduct;
use libtest_mimic::Trial;

const GOALS: [(&str, &str); 2] = [("default", ""), ("memory", "--goal memory")];

struct Test {
    name: String,
    program: Program,
    header: Header,
    options: String,
    toolchain: &'static Toolchain,
}

pub fn trials(name: &str, program: &Program, header: &Header) -> Vec<Trial> {
    let program = Program { flags: NATIVE.map(String::from).into(), ..program.clone() };
    let program = program.with_flags(&header.flags);
    let toolchains = match &header.toolchain {
        Some(asked) => Toolchain::all().iter().filter(|it| it.name == *asked).collect(),
        None => Toolchain::of_each_compiler(),
    };
    let numbered = |(options, number): (&String, usize)| (format!("::{number}"), options.clone());
    let mut variants: Vec<_> = header.options.iter().zip(1..).map(numbered).collect();
    variants.resize(variants.len().max(1), Default::default());
    let mut trials = Vec::new();
    for ((number, options), (goal, asks), toolchain) in iproduct!(variants, GOALS, toolchains) {
        let mut header = header.clone();
        if !asks.is_empty() {
            if options.contains("--goal") {
                continue;
            }
            header.expectations.clear();
        }
        let name = format!("{name}{number}::{goal}::{}", toolchain.name);
        let options = format!("{options} {asks}");
        let test =
            Test { name: name.clone(), program: program.clone(), header, options, toolchain };
        trials.push(Trial::test(name, move || Ok(test.run()?)));
    }
    trials
}

impl Test {
    fn run(&self) -> Outcome {
        let Test { header, options, toolchain, .. } = self;
        let original = self.program.with_flags(&header.build_flags);
        let before = toolchain.observe(ORIGINAL, &original)?;
        let [printed, right] =
            [&before.outputs, &header.prints].map(|it| single_spaced(&it.join(" ")));
        if !right.is_empty() && printed != right {
            return Err(format!("the original prints `{printed}`, not `{right}`"));
        }
        if header.through_cc {
            toolchain.observe_through_cc(&original, options)?.matches(&before, &original.sizes)?;
            return if header.expectations.is_empty() { Ok(()) } else { self.output().map(drop) };
        }
        let output = Program { code: self.output()?.code, ..original };
        match toolchain.observe(OPTIMIZED, &output) {
            Err(why) if header.may_stop && support::is_stop_at_a_check(&why) => Ok(()),
            after => after.and_then(|after| after.matches(&before, &output.sizes)),
        }
        .map_err(|why| output.blamed(&self.name, &why))
    }

    /// What `polyloom opt` writes, if that meets the expectations.
    fn output(&self) -> Outcome<Program> {
        let Test { header, options, toolchain, .. } = self;
        let program = self.program.with_flags(&header.optimize_flags);
        if header.expectations.is_empty() {
            return Ok(program.optimize_briefly(options, toolchain)?.0);
        }
        let rewritten = program.optimize(options, toolchain)?;
        match header.expectations.iter().try_for_each(|expected| expected.check(&rewritten)) {
            Ok(()) => Ok(rewritten.program),
            Err(why) => Err(rewritten.program.blamed(&self.name, &why)),
        }
    }
}
