//! Optimizes C files, then builds and runs both programs, under the sanitizers and as a user would.
//! A test is named `folder::file::strategy::toolchain`.

mod behaviour;
mod header;
mod pattern;
#[path = "../support/mod.rs"]
pub mod support;

use header::{Expectation, Header};
use itertools::Itertools;
use libtest_mimic::{Arguments, Trial};
use polyloom::Status;
use std::fs;
use std::hash::Hasher;
use support::toolchain::{NATIVE, Toolchain};
use support::{Outcome, Program, STRATEGIES};

/// These are also tried without the pragmas and with other toolchains, and built with optimization.
const MAIN_STRATEGIES: [&str; 2] = ["auto", "pluto"];

/// Without a filter or `--include-ignored`, about one test in so many is run.
const SAMPLE_STEP: u64 = 12;

#[derive(Clone)]
struct Test {
    name: String,
    program: Program,
    options: String,
    toolchain: &'static Toolchain,
    expectations: Vec<Expectation>,
    check_repeatable: bool,
    /// A comparison of a program with itself tests nothing, so the output has to differ from it.
    must_rewrite: bool,
}

fn main() -> std::process::ExitCode {
    let mut files: Vec<Vec<Test>> = Vec::new();
    for (folder, sizes) in [("examples/papers", "0 1 2 17 70"), ("examples/workloads", "8 37 100")]
    {
        files.extend(read(folder, sizes).map(example_tests));
    }
    files.extend(read("crates/polyloom/tests/cases", "").map(case_tests));
    files.extend(read("crates/polyloom/tests/files", "").map(header_tests));
    let mut files: Vec<Vec<Trial>> =
        files.into_iter().map(|tests| tests.into_iter().map(Test::trial).collect()).collect();
    for (test, header) in read("crates/polyloom/tests/behaviour", "") {
        files.push(behaviour::trials(&test.name, &test.program, &header));
    }
    // The files take turns, since tests of one file that ran at once would each build what they share.
    let turns = files.into_iter().flat_map(|trials| trials.into_iter().enumerate());
    let trials = turns.sorted_by_key(|&(turn, _)| turn).map(|(_, trial)| trial);
    let arguments = Arguments::from_args();
    let trials = trials.map(|trial| {
        let is_left_out = arguments.filter.is_none() && !is_in_sample(trial.name());
        trial.with_ignored_flag(is_left_out)
    });
    libtest_mimic::run(&arguments, trials.collect()).exit_code()
}

/// By its name alone, so that a new test does not change which others run.
fn is_in_sample(name: &str) -> bool {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(name.as_bytes());
    (hasher.finish() >> 32).is_multiple_of(SAMPLE_STEP)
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
        let beside = header.beside.iter().map(|name| support::companion(name));
        let test = Test {
            name: format!("{suite}::{}", path.file_stem().unwrap().display()),
            program: Program { flags: header.flags.clone(), beside: beside.collect(), ..program },
            options: "--scheduler pluto".into(),
            toolchain: asked.unwrap_or(Toolchain::usual()),
            expectations: header.expectations.clone(),
            check_repeatable: true,
            must_rewrite: !header.expects_no_rewrite(),
        };
        (test, header)
    })
}

/// An example must be rewritten under pluto, with its pragmas and without.
fn example_tests((mut test, header): (Test, Header)) -> Vec<Test> {
    test.expectations.push(Expectation::Statuses(vec![Status::Optimized]));
    let mut tests = test.under_every_strategy(&header);
    tests.extend(native(&test.under_main_strategies(&header), &header));
    test.expectations = vec![Expectation::OptimizedIn("kernel".into())];
    tests.extend(test.unmarked().under_main_strategies(&header));
    tests
}

fn case_tests((mut test, header): (Test, Header)) -> Vec<Test> {
    let mut tests = test.under_every_strategy(&header);
    tests.extend(native(&test.under_main_strategies(&header), &header));
    for (index, toolchain) in Toolchain::all().iter().enumerate().skip(1) {
        let other = Test { toolchain, check_repeatable: false, ..test.clone() };
        let mut both = other.under_main_strategies(&header);
        // The toolchains without OpenMP share the strategies between them.
        if !toolchain.openmp {
            both = vec![both.swap_remove(index / 2 % 2)];
        }
        tests.extend(both);
    }
    test.expectations.clear();
    tests.extend(test.unmarked().under_main_strategies(&header));
    tests
}

fn header_tests((test, header): (Test, Header)) -> Vec<Test> {
    let with = |(index, options): (usize, &String)| Test {
        name: format!("{}::{}", test.name, index + 1),
        options: options.clone(),
        check_repeatable: index == 0,
        ..test.clone()
    };
    let mut tests = match &header.options[..] {
        [] => vec![test.clone()],
        options => options.iter().enumerate().map(with).collect(),
    };
    tests.extend(native(&tests, &header));
    tests
}

/// Each test again with the flags of a real build. The compilers take turns, unless the header
/// names one, and the length of the name spreads the first turn among them.
fn native(tests: &[Test], header: &Header) -> Vec<Test> {
    let compilers = Toolchain::of_each_compiler().into_iter().cycle().skip(tests[0].name.len());
    let again = |(test, in_turn): (&Test, _)| Test {
        name: format!("{}::native", test.name),
        program: test.program.with_flags(NATIVE),
        toolchain: if header.toolchain.is_some() { test.toolchain } else { in_turn },
        expectations: Vec::new(),
        check_repeatable: false,
        ..test.clone()
    };
    tests.iter().zip(compilers).map(again).collect()
}

impl Test {
    /// The expectations hold only for the options that they were stated for.
    fn under(&self, &(strategy, options): &(&str, &str), header: &Header) -> Test {
        let mut program = self.program.clone();
        if !MAIN_STRATEGIES.contains(&strategy) {
            program.flags.insert(0, "-O0".into());
        }
        let name = format!("{}::{strategy}", self.name);
        let may_keep = header.kept_under.iter().any(|it| name.ends_with(&format!("::{it}")));
        Test {
            name,
            program,
            options: options.into(),
            expectations: if options == self.options { self.expectations.clone() } else { vec![] },
            check_repeatable: self.check_repeatable && strategy == "auto",
            must_rewrite: self.must_rewrite && !may_keep,
            ..self.clone()
        }
    }

    fn under_every_strategy(&self, header: &Header) -> Vec<Test> {
        STRATEGIES.iter().map(|strategy| self.under(strategy, header)).collect()
    }

    fn under_main_strategies(&self, header: &Header) -> Vec<Test> {
        let main = STRATEGIES.iter().filter(|(name, _)| MAIN_STRATEGIES.contains(name));
        main.map(|strategy| self.under(strategy, header)).collect()
    }

    fn unmarked(self) -> Test {
        let (name, program) = (format!("{}::unmarked", self.name), self.program.unmarked());
        Test { name, program, check_repeatable: false, ..self }
    }

    fn trial(self) -> Trial {
        Trial::test(format!("{}::{}", self.name, self.toolchain.name), move || Ok(self.run()?))
    }

    fn run(&self) -> Outcome {
        if self.expectations.is_empty() && !self.check_repeatable {
            let (output, _) = self.program.optimize_briefly(&self.options, self.toolchain)?;
            return self.compare(&output).map_err(|why| output.blamed(&self.name, &why));
        }
        let optimize = || self.program.optimize(&self.options, self.toolchain);
        let rewritten = optimize()?;
        let check = || {
            self.expectations.iter().try_for_each(|expected| expected.check(&rewritten))?;
            self.compare(&rewritten.program)?;
            if self.check_repeatable {
                let again = optimize()?;
                if again.program.code != rewritten.program.code || again.json != rewritten.json {
                    return Err("a second run gave other bytes".into());
                }
            }
            Ok(())
        };
        check().map_err(|why: String| rewritten.program.blamed(&self.name, &why))
    }

    fn compare(&self, output: &Program) -> Outcome {
        if self.must_rewrite && output.code == self.program.code {
            return Err("nothing was rewritten, and the header does not allow for that".into());
        }
        self.program.behaves_as(output, self.toolchain)
    }
}
