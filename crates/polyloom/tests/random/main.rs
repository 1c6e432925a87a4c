//! Optimizes random programs, and compares them with their originals under the sanitizers.
//! `POLYLOOM_SEEDS=1000..6000` asks for other seeds. A failure is shrunk and saved as a file test.

mod choices;
mod frame;
mod region;
mod scope;
#[path = "../support/mod.rs"]
pub mod support;

use choices::Sample;
use libtest_mimic::{Arguments, Trial};
use polyloom::Status;
use std::collections::BTreeMap;
use std::process::ExitCode;
use std::sync::Mutex;
use support::toolchain::Toolchain;
use support::{Outcome, Program, STRATEGIES};

const USUAL_SEEDS: &str = "0..32";
/// Each program meets this many strategies, and the next seed goes on with the next ones.
const STRATEGIES_PER_SEED: usize = 2;
const BUDGET: &str = "--time-budget 10";
const OPTIMIZED: &str = "optimized";

/// How many runs came to each end, to show that the programs are not all refused.
static TALLY: Mutex<BTreeMap<String, usize>> = Mutex::new(BTreeMap::new());

fn main() -> ExitCode {
    let seeds = std::env::var("POLYLOOM_SEEDS").unwrap_or(USUAL_SEEDS.into());
    let range =
        seeds.split_once("..").and_then(|(a, b)| Some(a.parse::<usize>().ok()?..b.parse().ok()?));
    let mut trials = vec![Trial::test("shrinking", || Ok(shrinking_keeps_only_the_cause()?))];
    for seed in range.expect("POLYLOOM_SEEDS must be a range, such as 1000..6000") {
        let toolchains = Toolchain::all();
        let toolchain = &toolchains[seed / STRATEGIES.len() % toolchains.len()];
        for turn in seed * STRATEGIES_PER_SEED..(seed + 1) * STRATEGIES_PER_SEED {
            let (strategy, options) = STRATEGIES[turn % STRATEGIES.len()];
            let name = format!("seed-{seed}::{strategy}::{}", toolchain.name);
            let test = Test { name: name.clone(), seed: seed as u64, options, toolchain };
            trials.push(Trial::test(name, move || Ok(test.run()?)));
        }
    }
    let conclusion = libtest_mimic::run(&Arguments::from_args(), trials);
    let tally = TALLY.lock().unwrap();
    tally.iter().for_each(|(end, count)| println!("{count:6} {end}"));
    if conclusion.num_passed >= 20 {
        let optimized = tally.get(OPTIMIZED).copied().unwrap_or(0) as u64;
        assert!(3 * optimized >= conclusion.num_passed, "too few programs were rewritten");
    }
    conclusion.exit_code()
}

struct Test {
    name: String,
    seed: u64,
    options: &'static str,
    toolchain: &'static Toolchain,
}

impl Test {
    fn run(&self) -> Outcome {
        let sample = Sample::new(self.seed, frame::program);
        // A fault of the generator must show even where the optimizer changes nothing.
        self.toolchain.observe("the original", &Program::new(&*sample.value, frame::SIZES))?;
        let mut failure = match self.attempt(&sample.value) {
            Ok(end) => {
                *TALLY.lock().unwrap().entry(end).or_default() += 1;
                return Ok(());
            }
            Err(failure) => failure,
        };
        let code = if std::env::var_os("POLYLOOM_NO_SHRINK").is_some() {
            sample.value
        } else {
            sample.shrink(|code| match self.attempt(code) {
                Err(other) if kind(&other) == kind(&failure) => {
                    failure = other;
                    true
                }
                _ => false,
            })
        };
        let test = format!("// options: {}\n// sizes: {}\n{code}", self.options, frame::SIZES);
        let path = Program::new(test, "").keep_as(&self.name);
        Err(format!("{failure}\nthe program is in {}", path.display()))
    }

    /// On success, what became of the kernel.
    fn attempt(&self, code: &str) -> Outcome<String> {
        let program = Program::new(code, frame::SIZES);
        let rewritten = program.optimize(&format!("{} {BUDGET}", self.options), self.toolchain)?;
        program.behaves_as(&rewritten.program, self.toolchain)?;
        let regions = rewritten.report.regions.iter().filter(|region| region.function == "kernel");
        Ok(match regions.min_by_key(|region| region.status != Status::Optimized) {
            None => "no region".into(),
            Some(region) if region.status == Status::Optimized => OPTIMIZED.into(),
            Some(region) if region.status == Status::Kept => "kept".into(),
            Some(region) => format!("refused: {}", region.reason),
        })
    }
}

fn shrinking_keeps_only_the_cause() -> Outcome {
    let fails = |code: &String| code.contains("% 2 == 0");
    let samples = (0..).map(|seed| Sample::new(seed, frame::program));
    for sample in samples.filter(|sample| fails(&sample.value)).take(5) {
        let code = sample.shrink(fails);
        let region = code.split("#pragma").nth(1).unwrap_or(&code);
        if !fails(&code) || region.lines().count() > 10 {
            return Err(format!("shrunk only to {region}"));
        }
    }
    Ok(())
}

/// The start of a failure's message, so that shrinking does not drift to another fault.
fn kind(failure: &str) -> Vec<&str> {
    failure.split(' ').take(2).collect()
}
