//! Optimizes random programs, and compares them with their originals: those of even seeds under
//! the sanitizers, and the others at `-O3 -march=native`.
//! `POLYLOOM_SEEDS=1000..6000` asks for other seeds. A failure is shrunk and saved as a file test.

mod arrays;
mod case;
mod choices;
mod families;
mod frame;
mod grammar;
mod nests;
mod scope;
mod sketch;
#[path = "../support/mod.rs"]
pub mod support;
mod surroundings;
mod temporaries;

use case::Case;
use choices::Sample;
use libtest_mimic::{Arguments, Trial};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::Mutex;
use support::toolchain::Toolchain;
use support::{Outcome, Program};

const USUAL_SEEDS: std::ops::Range<u64> = 0..32;
const BUDGET: &str = "--time-budget 10";
const PASSED: &str = "passed";
const REWRITTEN: &str = "rewritten";
const REWRITTEN_NATIVE: &str = "rewritten and built at -O3";

/// How many programs met each rewrite and surrounding, to show what the run has tested.
static TALLY: Mutex<BTreeMap<String, usize>> = Mutex::new(BTreeMap::new());

fn main() -> ExitCode {
    let directory = tempfile::tempdir().unwrap();
    let object = compile_surroundings(directory.path());
    let mut trials = vec![Trial::test("shrinking", || Ok(shrinking_keeps_only_the_cause()?))];
    for seed in support::seeds(USUAL_SEEDS) {
        let toolchains = Toolchain::all();
        // Most programs are built with OpenMP.
        let toolchain = &toolchains[[0, 2, 0, 1, 0, 2, 3][seed as usize % 7] % toolchains.len()];
        let family = Sample::new(seed, Case::random).value.family;
        let is_native = seed % 2 == 1;
        let build = if is_native { "native" } else { "sanitized" };
        let name = format!("seed-{seed}::{family}::{build}::{}", toolchain.name);
        let test = Test { name: name.clone(), seed, toolchain, is_native, object: object.clone() };
        trials.push(Trial::test(name, move || Ok(test.run()?)));
    }
    let conclusion = libtest_mimic::run(&Arguments::from_args(), trials);
    let tally = TALLY.lock().unwrap();
    tally.iter().for_each(|(name, count)| println!("{count:6} {name}"));
    let [rewritten, native] = [REWRITTEN, REWRITTEN_NATIVE].map(|it| *tally.get(it).unwrap_or(&0));
    let passed = tally.get(PASSED).copied().unwrap_or(0);
    if passed > 0 {
        println!(
            "Of {passed} programs that passed, {rewritten} were rewritten, {native} of them at -O3."
        );
    }
    assert!(passed < 20 || 3 * rewritten >= passed, "too few programs were rewritten");
    conclusion.exit_code()
}

/// All programs share one object, which is quicker than compiling its source with each.
fn compile_surroundings(directory: &Path) -> PathBuf {
    let object = directory.join("surroundings.o");
    let mut command = Command::new(&Toolchain::usual().compiler);
    command.args(["-O1", "-c"]).arg(support::companion("surroundings.c")).arg("-o").arg(&object);
    support::succeed("the compiler of the surroundings", &mut command).unwrap();
    object
}

struct Test {
    name: String,
    seed: u64,
    toolchain: &'static Toolchain,
    is_native: bool,
    object: PathBuf,
}

impl Test {
    fn run(&self) -> Outcome {
        let sample = Sample::new(self.seed, Case::random);
        let mut failure = match self.attempt(&sample.value) {
            Ok(mut rewrites) => {
                rewrites.insert(PASSED.into());
                let mut tally = TALLY.lock().unwrap();
                rewrites.into_iter().for_each(|name| *tally.entry(name).or_default() += 1);
                return Ok(());
            }
            Err(failure) => failure,
        };
        let case = if std::env::var_os("POLYLOOM_NO_SHRINK").is_some() {
            sample.value
        } else {
            sample.shrink(|case| match self.attempt(case) {
                Err(other) if kind(&other) == kind(&failure) => {
                    failure = other;
                    true
                }
                _ => false,
            })
        };
        let account: String = failure.lines().map(|line| format!("// > {line}\n")).collect();
        let file = case.as_file_test(self.is_native);
        let path =
            Program::new(format!("// toolchain: {}\n{file}{account}", self.toolchain.name), "")
                .keep_as(&self.name);
        Err(format!("{failure}\nthe program is in {}", path.display()))
    }

    /// On success, the rewrites that the kernel met, and the surroundings that they were tried in.
    fn attempt(&self, case: &Case) -> Outcome<BTreeSet<String>> {
        let program = case.to_optimize(self.is_native);
        let options = format!("{} {BUDGET}", case.options);
        let (rewritten, messages) = match program.optimize_briefly(&options, self.toolchain) {
            Err(failure) if case.is_request() && is_refusal(&failure) => {
                return Ok(["request refused".into()].into());
            }
            outcome => outcome?,
        };
        let [before, after] =
            [&program, &rewritten].map(|it| case.to_build(it, self.is_native, &self.object));
        match before.behaves_as(&after, self.toolchain) {
            Err(failure) if case.surroundings.may_stop && support::is_stop_at_a_check(&failure) => {
                return Ok(["stopped at a check".into()].into());
            }
            // A sum in overlapping arrays can overflow, and clang's conversion of `size_t` to `float` can trap.
            Err(failure) if case.surroundings.traps() && is_trap_of_the_original(&failure) => {
                return Ok(["the original traps".into()].into());
            }
            outcome => outcome?,
        }
        let summaries = messages.lines().filter_map(|line| line.split_once(" kernel: optimized: "));
        let mut met: BTreeSet<_> =
            summaries.flat_map(|(_, labels)| labels.split(", ")).map(String::from).collect();
        if !met.is_empty() {
            met.extend(case.surroundings.names().chain([REWRITTEN.into()]));
            met.extend(self.is_native.then(|| REWRITTEN_NATIVE.into()));
        }
        Ok(met)
    }
}

fn shrinking_keeps_only_the_cause() -> Outcome {
    let fails =
        |case: &Case| case.family == "nests" && case.as_file_test(false).contains("% 2 == 0");
    let samples = (0..).map(|seed| Sample::new(seed, Case::random));
    for sample in samples.filter(|sample| fails(&sample.value)).take(3) {
        let case = sample.shrink(fails);
        let code = case.as_file_test(false);
        let region = code.split("#pragma").nth(1).unwrap_or(&code);
        if !fails(&case) || region.lines().count() > 12 {
            return Err(format!("shrunk only to {region}"));
        }
    }
    Ok(())
}

fn is_refusal(failure: &str) -> bool {
    failure.starts_with("polyloom exited with status 1:") && !failure.contains(support::OWN_FAULT)
}

fn is_trap_of_the_original(failure: &str) -> bool {
    let signs = ["was killed by signal 8", "AddressSanitizer: FPE"];
    failure.starts_with("the original,") && signs.iter().any(|it| failure.contains(it))
}

/// The start of a failure's message, so that shrinking does not drift to another fault.
fn kind(failure: &str) -> Vec<&str> {
    failure.split(' ').take(2).collect()
}
