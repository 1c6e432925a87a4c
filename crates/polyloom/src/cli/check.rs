//! `polyloom check`: builds the original and the optimized program, runs both and compares them.

use super::comparison::{self, Verdict};
use super::error::{Error, Result, warn};
use super::process::{Ending, Run};
use super::program::{Builder, Program};
use super::settings::seconds;
use super::{compiler, input, output};
use crate::report::diagnostic::printable;
use std::ffi::OsString;
use std::time::Duration;

/// The optimized program is taken to hang after this much, plus a multiple of the original's time.
const GRACE: Duration = Duration::from_secs(30);
const SLOWDOWN_ALLOWED: u32 = 50;

#[derive(clap::Args)]
pub struct Arguments {
    /// The arguments of one run, split as by a shell; repeat it for more runs
    #[arg(long = "args", value_name = "ARGUMENTS", allow_hyphen_values = true)]
    #[arg(value_parser = Invocation::parse)]
    invocations: Vec<Invocation>,
    /// Give up on a run after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    #[command(flatten)]
    input: input::Arguments,
}

#[derive(Clone, Default)]
pub struct Invocation {
    pub text: String,
    pub words: Vec<OsString>,
}

impl Invocation {
    pub fn parse(text: &str) -> std::result::Result<Invocation, &'static str> {
        let words = compiler::split(text.as_bytes()).ok_or("a quote is not closed")?;
        Ok(Invocation { text: text.into(), words })
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let mut input = arguments.input.load()?;
    let builder = Builder::new(&mut input)?;
    if !builder.has_threads() && !input.options.serial {
        warn("the compiler has no OpenMP, so the programs run on one thread");
    }
    let optimized = input.optimize()?;
    input.summarize(&optimized.report);
    let original = builder.build("original", &input.source)?;
    let optimized = builder.build("optimized", &optimized.code)?;
    let (given, default) = (&arguments.invocations[..], [Invocation::default()]);
    for invocation in if given.is_empty() { &default } else { given } {
        let [before, after] = run_both(&original, &optimized, invocation, arguments.timeout)?;
        output::print(table(invocation, &before, &after))?;
    }
    Ok(())
}

/// Fails unless the two behave alike.
fn run_both(
    original: &Program,
    optimized: &Program,
    Invocation { text, words }: &Invocation,
    timeout: Option<Duration>,
) -> Result<[Run; 2]> {
    let context = if words.is_empty() { String::new() } else { format!(" with `{text}`") };
    let before = original.run(words, timeout)?;
    if let ending @ (Ending::Signal(_) | Ending::TimedOut) = before.usage.ending {
        return Err(Error::new(&format!("the original program {ending}{context}")));
    }
    let limit = timeout.unwrap_or(GRACE + before.usage.elapsed * SLOWDOWN_ALLOWED);
    let after = optimized.run(words, Some(limit))?;
    let mut compared = comparison::lines(&before.stdout).len();
    if !comparison::identical(&before, &after) {
        match comparison::compare(&before, &original.run(words, timeout)?, &after) {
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
    Ok([before, after])
}

fn table(invocation: &Invocation, before: &Run, after: &Run) -> String {
    let row = |name: &str, unit: &str, digits: usize, [old, new]: [f64; 2], better, worse| {
        let (ratio, word) = if old >= new { (old / new, better) } else { (new / old, worse) };
        let change = if ratio.is_finite() { format!("{ratio:.2}x {word}") } else { String::new() };
        format!("  {name:<12}{old:>10.digits$} {unit:<3}{new:>10.digits$} {unit:<3}  {change}\n")
    };
    let mut text = match &invocation.words[..] {
        [] => "same results\n".to_owned(),
        _ => format!("same results with `{}`\n", printable(&invocation.text)),
    };
    text += &format!("{:>26}{:>14}\n", "original", "optimized");
    if let Some(seconds) = before.kernel_seconds().zip(after.kernel_seconds()) {
        text += &row("kernel", "s", 4, seconds.into(), "faster", "slower");
    }
    let usage = [before.usage, after.usage];
    text += &row("whole run", "s", 4, usage.map(|u| u.elapsed.as_secs_f64()), "faster", "slower");
    let mebibytes = usage.map(|usage| usage.peak_bytes as f64 / f64::from(1 << 20));
    text + &row("peak memory", "MiB", 1, mebibytes, "less", "more")
}
