//! `polyloom check`: builds the original and the optimized program, runs both and compares them.

use super::comparison::{self, Verdict};
use super::error::{Error, Result, warn};
use super::process::{Ending, Run};
use super::program::{Builder, Invocation, Program};
use super::settings::seconds;
use super::{driver, input, output};
use crate::report::diagnostic::printable;
use std::time::Duration;

/// The optimized program is taken to hang after this much, plus a multiple of the original's time.
const GRACE: Duration = Duration::from_secs(30);
const SLOWDOWN_ALLOWED: u32 = 50;
const TOO_SHORT_TO_TIME: Duration = Duration::from_millis(5);

#[derive(clap::Args)]
pub struct Arguments {
    /// The arguments of one run, split as by a shell; repeat it for more runs
    #[arg(long = "args", value_name = "ARGUMENTS", allow_hyphen_values = true)]
    #[arg(value_parser = Invocation::parse, conflicts_with = "driver")]
    invocations: Vec<Invocation>,
    /// Give up on a run after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    #[command(flatten)]
    driver: driver::Arguments,
    #[command(flatten)]
    input: input::Arguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let mut input = arguments.input.load()?;
    let mut builder = Builder::new(&mut input)?;
    if !builder.has_threads() && !input.options.serial {
        warn("the compiler has no OpenMP, so the programs run on one thread");
    }
    let optimized = input.optimize()?;
    input.summarize(&optimized.report);
    let made_up = match &arguments.invocations[..] {
        [] => arguments.driver.install(&mut builder, &input, &optimized.report)?,
        _ => None,
    };
    let original = builder.build("original", &input.source)?;
    let optimized = builder.build("optimized", &optimized.code)?;
    let (given, default) = (&arguments.invocations[..], [Invocation::default()]);
    let invocations = made_up.as_deref().unwrap_or(if given.is_empty() { &default } else { given });
    let mut compared = 0;
    for invocation in invocations {
        let before = original.run(&invocation.words, arguments.timeout)?;
        let ended = format!("the original program {}{}", before.usage.ending, context(invocation));
        match before.usage.ending {
            // A function need not be defined at the sizes that were made up for it.
            _ if made_up.is_some() && !before.succeeded() => warn(&format!("{ended}; skipped")),
            Ending::Signal(_) | Ending::TimedOut => return Err(Error::new(&ended)),
            Ending::Exit(_) => {
                let after =
                    run_alike(&original, &before, &optimized, invocation, arguments.timeout)?;
                output::print(table(invocation, &before, &after))?;
                compared += 1;
            }
        }
    }
    let help = "give the sizes with --param, or write a `main`";
    (compared > 0).then_some(()).ok_or_else(|| Error::with_help("no run could be compared", help))
}

fn context(Invocation { text, words }: &Invocation) -> String {
    if words.is_empty() { String::new() } else { format!(" with `{}`", printable(text)) }
}

/// Runs the optimized program, and fails unless it behaves as the original did `before`.
fn run_alike(
    original: &Program,
    before: &Run,
    optimized: &Program,
    invocation: &Invocation,
    timeout: Option<Duration>,
) -> Result<Run> {
    let (words, context) = (&invocation.words, context(invocation));
    let limit = timeout.unwrap_or(GRACE + before.usage.elapsed * SLOWDOWN_ALLOWED);
    let after = optimized.run(words, Some(limit))?;
    let mut compared = comparison::lines(&before.stdout).len();
    if !comparison::identical(before, &after) {
        match comparison::compare(before, &original.run(words, timeout)?, &after) {
            Verdict::Different(how) => {
                return Err(Error::with_note(&format!("the results differ{context}"), &how));
            }
            Verdict::Same { ignored_lines: 0 } => {}
            Verdict::Same { ignored_lines } => {
                compared -= ignored_lines;
                warn(&format!(
                    "{ignored_lines} of the lines of standard output changed between two runs of \
                     the original, and could not be compared"
                ));
            }
        }
    }
    if !before.succeeded() {
        warn(&format!("both programs {}{context}", before.usage.ending));
    } else if compared == 0 && before.stderr.is_empty() {
        warn("only the exit status was compared: have the program print its results, or a hash");
    }
    Ok(after)
}

fn table(invocation: &Invocation, before: &Run, after: &Run) -> String {
    let row = |name: &str, unit: &str, digits: usize, [old, new]: [f64; 2], better, worse| {
        let (ratio, word) = if old >= new { (old / new, better) } else { (new / old, worse) };
        let change = if ratio.is_finite() { format!("{ratio:.2}x {word}") } else { String::new() };
        format!("  {name:<12}{old:>10.digits$} {unit:<3}{new:>10.digits$} {unit:<3}  {change}\n")
    };
    let mut text = format!("same results{}\n", context(invocation));
    if before.usage.elapsed.max(after.usage.elapsed) < TOO_SHORT_TO_TIME {
        return text;
    }
    text += &format!("{:>26}{:>14}\n", "original", "optimized");
    if let Some(seconds) = before.kernel_seconds().zip(after.kernel_seconds()) {
        text += &row("kernel", "s", 4, seconds.into(), "faster", "slower");
    }
    let usage = [before.usage, after.usage];
    text += &row("whole run", "s", 4, usage.map(|u| u.elapsed.as_secs_f64()), "faster", "slower");
    let mebibytes = usage.map(|usage| usage.peak_bytes as f64 / f64::from(1 << 20));
    text + &row("peak memory", "MiB", 1, mebibytes, "less", "more")
}
