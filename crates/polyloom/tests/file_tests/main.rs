//! Optimizes C files, then builds and runs both programs under the sanitizers.
//! A test is named `folder::file::strategy::toolchain`.

mod behaviour;
mod header;
#[path = "../support/mod.rs"]
pub mod support;

use header::{Expectation, Header};
use libtest_mimic::{Arguments, Trial};
use polyloom::Status;
use std::fs;
use support::toolchain::Toolchain;
use support::{Outcome, Program, STRATEGIES};

/// These are also tried without the pragmas and with other toolchains, and built with optimization.
const MAIN_STRATEGIES: [&str; 2] = ["auto", "pluto"];

/// Each file meets one of these in a usual run, which keeps that short.
const STRATEGIES_IN_TURN: [&str; 3] = ["original", "memory", "small-tiles"];

#[derive(Clone)]
struct Test {
    name: String,
    program: Program,
    options: String,
    toolchain: &'static Toolchain,
    expectations: Vec<Expectation>,
    check_repeatable: bool,
    /// It runs only under `--include-ignored`.
    is_extra: bool,
}

fn main() -> std::process::ExitCode {
    let mut tests = Vec::new();
    for (folder, sizes) in [("examples/papers", "0 1 2 17 70"), ("examples/workloads", "8 37 100")]
    {
        tests.extend(read(folder, sizes).flat_map(|(test, _)| example_tests(test)));
    }
    // The workloads take the longest to build.
    for test in tests.iter_mut().filter(|test| test.name.starts_with("workloads")) {
        test.is_extra |=
            ["partition", "feautrier", "unmarked::pluto"].iter().any(|it| test.name.ends_with(it));
    }
    tests.extend(read("crates/polyloom/tests/cases", "").flat_map(|(test, _)| case_tests(test)));
    for (test, header) in read("crates/polyloom/tests/files", "") {
        tests.extend(header_tests(&test, &header));
    }
    let trial = |test: Test| {
        let (name, is_extra) = (format!("{}::{}", test.name, test.toolchain.name), test.is_extra);
        Trial::test(name, move || Ok(test.run()?)).with_ignored_flag(is_extra)
    };
    let mut trials: Vec<_> = tests.into_iter().map(trial).collect();
    for (test, header) in read("crates/polyloom/tests/behaviour", "") {
        trials.extend(behaviour::trials(&test.name, &test.program, &header));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// Each C file of a folder, as a test of what its header expects under the pluto scheduler.
fn read(folder: &'static str, sizes: &'static str) -> impl Iterator<Item = (Test, Header)> {
    let entries = fs::read_dir(support::workspace().join(folder)).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "c"));
    paths.sort();
    paths.into_iter().map(move |path| {
        let code = fs::read(&path).unwrap();
        let header = Header::parse(&code).unwrap_or_else(|why| panic!("{path:?}: {why}"));
        let program = Program::new(code, header.sizes.as_deref().unwrap_or(sizes));
        let asked = Toolchain::all().iter().find(|it| Some(&it.name) == header.toolchain.as_ref());
        let suite = folder.rsplit('/').next().unwrap();
        let beside = header.beside.iter().map(|name| path.with_file_name("beside").join(name));
        let test = Test {
            name: format!("{suite}::{}", path.file_stem().unwrap().display()),
            program: Program { flags: header.flags.clone(), beside: beside.collect(), ..program },
            options: "--scheduler pluto".into(),
            toolchain: asked.unwrap_or(Toolchain::usual()),
            expectations: header.expectations.clone(),
            check_repeatable: true,
            is_extra: false,
        };
        (test, header)
    })
}

/// An example must be rewritten under pluto, with its pragmas and without.
fn example_tests(mut test: Test) -> Vec<Test> {
    test.expectations.push(Expectation::Statuses(vec![Status::Optimized]));
    let mut tests = test.under_every_strategy();
    test.expectations = vec![Expectation::OptimizedIn("kernel".into())];
    tests.extend(test.unmarked().under_main_strategies());
    tests
}

fn case_tests(mut test: Test) -> Vec<Test> {
    let mut tests = test.under_every_strategy();
    for (index, toolchain) in Toolchain::all().iter().enumerate().skip(1) {
        let other = Test { toolchain, check_repeatable: false, ..test.clone() };
        let mut both = other.under_main_strategies();
        // The toolchains without OpenMP share the strategies between them.
        if !toolchain.openmp {
            both = vec![both.swap_remove(index / 2 % 2)];
        }
        tests.extend(both);
    }
    test.expectations.clear();
    let unmarked = test.unmarked().under_main_strategies().into_iter();
    tests.extend(unmarked.map(|test| Test { is_extra: test.name.ends_with("pluto"), ..test }));
    tests
}

fn header_tests(test: &Test, header: &Header) -> Vec<Test> {
    let with = |(index, options): (usize, &String)| Test {
        name: format!("{}::{}", test.name, index + 1),
        options: options.clone(),
        check_repeatable: index == 0,
        ..test.clone()
    };
    match &header.options[..] {
        [] => vec![test.clone()],
        options => options.iter().enumerate().map(with).collect(),
    }
}

impl Test {
    /// The expectations hold only for the options that they were stated for.
    fn under(&self, &(strategy, options): &(&str, &str)) -> Test {
        let mut program = self.program.clone();
        if !MAIN_STRATEGIES.contains(&strategy) {
            program.flags.insert(0, "-O0".into());
        }
        let turn = STRATEGIES_IN_TURN.iter().position(|&other| other == strategy);
        Test {
            name: format!("{}::{strategy}", self.name),
            is_extra: turn.is_some_and(|turn| turn != self.name.len() % STRATEGIES_IN_TURN.len()),
            program,
            options: options.into(),
            expectations: if options == self.options { self.expectations.clone() } else { vec![] },
            check_repeatable: self.check_repeatable && strategy == "auto",
            ..self.clone()
        }
    }

    fn under_every_strategy(&self) -> Vec<Test> {
        STRATEGIES.iter().map(|strategy| self.under(strategy)).collect()
    }

    fn under_main_strategies(&self) -> Vec<Test> {
        let main = STRATEGIES.iter().filter(|(name, _)| MAIN_STRATEGIES.contains(name));
        main.map(|strategy| self.under(strategy)).collect()
    }

    fn unmarked(self) -> Test {
        let (name, program) = (format!("{}::unmarked", self.name), self.program.unmarked());
        Test { name, program, check_repeatable: false, ..self }
    }

    fn run(&self) -> Outcome {
        if self.expectations.is_empty() && !self.check_repeatable {
            let (rewritten, _) = self.program.optimize_briefly(&self.options, self.toolchain)?;
            let outcome = self.program.behaves_as(&rewritten, self.toolchain);
            return outcome.map_err(|why| self.failure(&why, &rewritten));
        }
        let optimize = || self.program.optimize(&self.options, self.toolchain);
        let rewritten = optimize()?;
        let check = || {
            self.program.behaves_as(&rewritten.program, self.toolchain)?;
            self.expectations.iter().try_for_each(|expected| expected.check(&rewritten))?;
            if self.check_repeatable {
                let again = optimize()?;
                if again.program.code != rewritten.program.code || again.json != rewritten.json {
                    return Err("a second run gave other bytes".into());
                }
            }
            Ok(())
        };
        check().map_err(|why: String| self.failure(&why, &rewritten.program))
    }

    fn failure(&self, why: &str, output: &Program) -> String {
        format!("{why}\nthe output is in {}", output.keep_as(&self.name).display())
    }
}
