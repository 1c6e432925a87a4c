//! `polyloom check`: builds the original and the optimized program, runs both and compares them.

use super::comparison::{self, Verdict};
use super::error::{Error, Result, warn};
use super::input::Input;
use super::process::{Ending, Run};
use super::program::{Builder, Invocation, Program};
use super::settings::seconds;
use super::tolerance::Tolerance;
use super::{driver, input, output};
use crate::report::diagnostic::printable;
use crate::report::document::{RegionReport, Status};
use std::time::Duration;

/// The optimized program is taken to hang after this much, plus a multiple of the original's time.
const GRACE: Duration = Duration::from_secs(30);
const SLOWDOWN_ALLOWED: u32 = 50;
const TOO_SHORT_TO_TIME: Duration = Duration::from_millis(5);
pub const GIVE_SIZES: &str = "give the sizes with --param, or write a `main`";

#[derive(clap::Args)]
pub struct Arguments {
    /// The arguments of one run, split as by a shell; repeat it for more runs
    #[arg(long = "args", value_name = "ARGUMENTS", allow_hyphen_values = true)]
    #[arg(value_parser = Invocation::parse, conflicts_with = "driver")]
    invocations: Vec<Invocation>,
    /// Give up on a run after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// With --reassociate, the relative difference that printed numbers may show
    #[arg(long, value_name = "RATIO", default_value_t, requires = "reassociate")]
    tolerance: Tolerance,
    #[command(flatten)]
    driver: driver::Arguments,
    #[command(flatten)]
    input: input::Arguments,
}

/// The ways in which the programs are run.
pub struct Runs {
    pub invocations: Vec<Invocation>,
    /// Whether they are those of a driver.
    pub are_made_up: bool,
    pub timeout: Option<Duration>,
    /// Absent where the results must be the same to the last bit.
    pub tolerance: Option<Tolerance>,
}

impl Arguments {
    pub fn load(&self) -> Result<(Input, Builder)> {
        let mut input = self.input.load()?;
        let builder = Builder::new(&mut input)?;
        if !builder.has_threads() && !input.options.serial {
            warn("the compiler has no OpenMP, so the programs run on one thread");
        }
        Ok((input, builder))
    }

    /// Gives the `builder` a driver for the functions of `regions`, if it needs one.
    pub fn runs(
        &self,
        builder: &mut Builder,
        input: &Input,
        regions: &[&RegionReport],
    ) -> Result<Runs> {
        let (made_up, given) = match &self.invocations[..] {
            [] => (self.driver.install(builder, input, regions)?, vec![Invocation::default()]),
            given => (None, given.to_vec()),
        };
        let are_made_up = made_up.is_some();
        Ok(Runs {
            invocations: made_up.unwrap_or(given),
            are_made_up,
            timeout: self.timeout,
            tolerance: input.options.reassociate.then_some(self.tolerance),
        })
    }
}

impl Runs {
    /// Runs the original program. There is nothing to compare if it fails at made-up sizes.
    pub fn of_original(&self, original: &Program, invocation: &Invocation) -> Result<Option<Run>> {
        let run = original.run(&invocation.words, self.timeout)?;
        let ended = format!("the original program {}{}", run.usage.ending, context(invocation));
        match run.usage.ending {
            // A function need not be defined at the sizes that were made up for it.
            _ if self.are_made_up && !run.succeeded() => {
                warn(&format!("{ended}; skipped"));
                Ok(None)
            }
            Ending::Signal(_) | Ending::TimedOut => Err(Error::new(&ended)),
            Ending::Exit(_) => Ok(Some(run)),
        }
    }

    /// The time after which the optimized program is killed, where the `original` took so long.
    pub fn limit(&self, original: Duration) -> Duration {
        self.timeout.unwrap_or(GRACE + original * SLOWDOWN_ALLOWED)
    }

    /// Runs the optimized program, and fails unless it behaves as the original did `before`.
    fn alike(
        &self,
        original: &Program,
        before: &Run,
        optimized: &Program,
        invocation: &Invocation,
    ) -> Result<Run> {
        let (words, context) = (&invocation.words, context(invocation));
        let after = optimized.run(words, Some(self.limit(before.usage.elapsed)))?;
        let verdict = if comparison::identical(before, &after) {
            Verdict::Same { ignored_lines: 0 }
        } else {
            comparison::compare(before, &original.run(words, self.timeout)?, &after, self.tolerance)
        };
        match verdict {
            Verdict::Different(how) => {
                return Err(difference(&(allowing(self.tolerance) + &context), &how));
            }
            Verdict::Same { ignored_lines } => warn_if_weak(before, ignored_lines, &context),
        }
        Ok(after)
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let (input, mut builder) = arguments.load()?;
    let optimized = input.optimize()?;
    input.summarize(&optimized.report);
    let rewritten = optimized.report.regions.iter().filter(|it| it.status == Status::Optimized);
    let runs = arguments.runs(&mut builder, &input, &rewritten.collect::<Vec<_>>())?;
    let original = builder.build("original", &input.source)?;
    let optimized = builder.build("optimized", &optimized.code)?;
    let mut compared = 0;
    for invocation in &runs.invocations {
        let Some(before) = runs.of_original(&original, invocation)? else { continue };
        let after = runs.alike(&original, &before, &optimized, invocation)?;
        output::print(table(invocation, &before, &after, runs.tolerance))?;
        compared += 1;
    }
    (compared > 0)
        .then_some(())
        .ok_or_else(|| Error::with_help("no run could be compared", GIVE_SIZES))
}

pub fn context(Invocation { text, words }: &Invocation) -> String {
    if words.is_empty() { String::new() } else { format!(" with `{}`", printable(text)) }
}

fn allowing(tolerance: Option<Tolerance>) -> String {
    tolerance.map_or(String::new(), |most| format!(" at a tolerance of {most}"))
}

pub fn difference(context: &str, how: &str) -> Error {
    Error::with_note(&format!("the results differ{context}"), how)
}

/// Warns where being the same as the `original` says less than it seems to.
pub fn warn_if_weak(original: &Run, ignored_lines: usize, context: &str) {
    if ignored_lines > 0 {
        warn(&format!(
            "{ignored_lines} of the lines of standard output changed between two runs of the \
             original, and could not be compared"
        ));
    }
    let compared = comparison::lines(&original.stdout).len() - ignored_lines;
    if !original.succeeded() {
        warn(&format!("both programs {}{context}", original.usage.ending));
    } else if compared == 0 && original.stderr.is_empty() {
        warn("only the exit status was compared: have the program print its results, or a hash");
    }
}

fn table(
    invocation: &Invocation,
    before: &Run,
    after: &Run,
    tolerance: Option<Tolerance>,
) -> String {
    let row = |name: &str, unit: &str, digits: usize, [old, new]: [f64; 2], better, worse| {
        let (ratio, word) = if old >= new { (old / new, better) } else { (new / old, worse) };
        let change = if ratio.is_finite() { format!("{ratio:.2}x {word}") } else { String::new() };
        format!("  {name:<12}{old:>10.digits$} {unit:<3}{new:>10.digits$} {unit:<3}  {change}\n")
    };
    let mut text = format!("same results{}{}\n", allowing(tolerance), context(invocation));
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
