//! `polyloom check`: builds the original and the optimized program, runs both and compares them.
//!
//! A short run may never reach the optimized loops, which start only above some size. So it is
//! repeated with a version that takes them at any size.

use super::error::{Error, Result};
use super::harness::program::Program;
use super::harness::reference::Reference;
use super::harness::runner::{Runner, Words};
use super::harness::{self, GIVE_SIZES, Runs, TIME_IS_LEFT_OUT, difference};
use super::output;
use super::process::Execution;
use crate::report::document::Status;
use std::time::Duration;

const TOO_SHORT_TO_TIME: Duration = Duration::from_millis(5);
const SHORTEST_KERNEL_SECONDS: f64 = 1e-4;
/// A longer run is taken to be above the sizes from which the optimized loops run.
const MAY_FALL_BACK: Duration = Duration::from_millis(250);
const GIVE_RUNNER: &str = "name a command that runs them with --runner, as in `--runner qemu-arm`";
const NOT_TIMED: &str = "no times are given, since those under a runner need not be the target's";

#[derive(clap::Args)]
#[group(id = "check")]
pub struct Arguments {
    /// Run the programs of a cross build through this command, such as qemu-arm
    #[arg(long, value_name = "COMMAND", value_parser = Words::parse)]
    runner: Option<Words>,
    #[command(flatten)]
    program: harness::Arguments,
}

pub fn run(Arguments { runner, program: arguments }: &Arguments) -> Result<()> {
    let is_timed = runner.is_none();
    let runner = runner.as_ref().map(Runner::new).transpose()?;
    let (mut input, mut builder) = arguments.load(runner, GIVE_RUNNER)?;
    let optimized = input.optimize()?;
    input.summarize(&optimized.report);
    let rewritten = optimized.report.regions.iter().filter(|it| it.status == Status::Optimized);
    let (runs, original) = arguments.runs(&mut builder, &input, &rewritten.collect::<Vec<_>>())?;
    let shipped = optimized.code;
    let optimized = builder.build("optimized", &shipped)?;
    let mut references = Vec::new();
    for invocation in &runs.invocations {
        let Some(mut reference) = Reference::new(&runs, &original, invocation)? else { continue };
        let after = alike(&runs, &mut reference, &optimized)?;
        let table = if is_timed { table(&reference.first, &after) } else { String::new() };
        output::print(format!("same results{}{}\n{table}", runs.allowing(), invocation.context()))?;
        references.push(reference);
    }
    if references.iter().any(|reference| runs.has_own_time(&reference.first)) {
        output::print(format!("  {TIME_IS_LEFT_OUT}\n"))?;
    }
    if !is_timed && !references.is_empty() {
        output::print(format!("  {NOT_TIMED}\n"))?;
    }
    // At small sizes the output runs the original loops, which would compare them with themselves.
    let is_short =
        |reference: &Reference| !is_timed || reference.first.usage.elapsed < MAY_FALL_BACK;
    if references.iter().any(is_short) {
        input.options.caution = crate::options::Caution::AtAnySize;
        let eager = input.optimize()?.code;
        if eager != shipped {
            let eager = builder.build("optimized", &eager)?;
            for reference in references.iter_mut().filter(|reference| is_short(reference)) {
                alike(&runs, reference, &eager)?;
            }
        }
    }
    references.iter().for_each(Reference::warn_if_weak);
    (!references.is_empty())
        .then_some(())
        .ok_or_else(|| Error::with_help("no run could be compared", GIVE_SIZES))
}

/// Runs the optimized program, and fails unless it behaves as the original did.
fn alike(runs: &Runs, reference: &mut Reference, optimized: &Program) -> Result<Execution> {
    let limit = runs.limit(reference.first.usage.elapsed);
    let after = optimized.run(&reference.invocation.words, Some(limit))?;
    let context = runs.allowing() + &reference.invocation.context();
    reference.difference(&after)?.map_or(Ok(after), |how| Err(difference(&context, &how)))
}

/// The times and the memory of two runs, unless they are too short to time.
fn table(before: &Execution, after: &Execution) -> String {
    let row = |name: &str, unit: &str, digits: usize, [old, new]: [f64; 2], better, worse| {
        let (ratio, word) = if old >= new { (old / new, better) } else { (new / old, worse) };
        let change = if ratio.is_finite() { format!("{ratio:.2}x {word}") } else { String::new() };
        format!("  {name:<12}{old:>10.digits$} {unit:<3}{new:>10.digits$} {unit:<3}  {change}\n")
    };
    let is_instant = before.kernel_seconds().is_some_and(|it| it < SHORTEST_KERNEL_SECONDS);
    if is_instant || before.usage.elapsed.max(after.usage.elapsed) < TOO_SHORT_TO_TIME {
        return String::new();
    }
    let mut text = format!("{:>26}{:>14}\n", "original", "optimized");
    if let Some(seconds) = before.kernel_seconds().zip(after.kernel_seconds()) {
        text += &row("kernel", "s", 4, seconds.into(), "faster", "slower");
    }
    let usage = [before.usage, after.usage];
    text += &row("whole run", "s", 4, usage.map(|u| u.elapsed.as_secs_f64()), "faster", "slower");
    let mebibytes = usage.map(|usage| usage.peak_bytes as f64 / f64::from(1 << 20));
    text + &row("peak memory", "MiB", 1, mebibytes, "less", "more")
}
