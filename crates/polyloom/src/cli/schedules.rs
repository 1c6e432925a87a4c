//! `polyloom schedules`: the legal one-dimensional schedules of a region.

use super::error::{Error, Result};
use super::input::{self, Input};
use super::output;
use super::paths::require_distinct;
use crate::diag::Fault;
use crate::pipeline::legal_set::with_legal_set;
use crate::schedule::Failure;
use crate::schedule::legal::LegalSet;
use itertools::Itertools;
use std::num::NonZeroU128;
use std::path::PathBuf;

const MOST_LISTED: usize = 100_000;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("points").requires("bound"))]
pub struct Arguments {
    /// The largest magnitude of a coefficient
    #[arg(long, value_name = "B")]
    bound: Option<u32>,
    /// Print only the number of legal schedules within the bound
    #[arg(long, group = "points")]
    count: bool,
    /// Print them all, numbered from 1, in the notation of --schedule
    #[arg(long, group = "points")]
    list: bool,
    /// Write the C for the one with this number
    #[arg(long, value_name = "K", group = "points")]
    emit: Option<NonZeroU128>,
    /// Where to write it; - is standard output
    #[arg(short, long, value_name = "OUT.c", default_value = "-", requires = "emit")]
    #[arg(conflicts_with_all = ["count", "list"])]
    output: PathBuf,
    #[command(flatten)]
    input: input::Arguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let mut input = arguments.input.load()?;
    if input.options.transform.is_some() && arguments.emit.is_none() {
        let title = "--transform does not change which schedules are legal";
        return Err(Error::with_help(title, "with --emit, it is applied after the schedule"));
    }
    if input.options.schedule.is_some() {
        let help = "`polyloom opt --schedule` applies a schedule of your own";
        return Err(Error::with_help("`schedules` takes no --schedule", help));
    }
    let (Some(bound), Some(number)) = (arguments.bound, arguments.emit) else {
        let Arguments { bound, count, list, .. } = *arguments;
        return output::print(ask(&input, move |set| describe(set, bound, count, list))?);
    };
    require_distinct(&arguments.input.files(), &[&arguments.output])?;
    input.options.schedule = Some(ask(&input, move |set| {
        let points = set.within(bound)?;
        let count = points.count();
        let missing = || {
            Fault::new(format!("there is no schedule {number}: {count} are legal within the bound"))
        };
        Ok(set.describe(&points.get(number.get() - 1).ok_or_else(missing)?))
    })?);
    let optimized = input.optimize()?;
    output::write_all(&[(&arguments.output, &optimized.code)])?;
    input.summarize(&optimized.report);
    Ok(())
}

type Answer = std::result::Result<String, Failure>;

fn ask(
    input: &Input,
    question: impl Fn(&LegalSet) -> Answer + Send + Sync + 'static,
) -> Result<String> {
    with_legal_set(&input.path, &input.source, &input.options, question)
        .map_err(|fault| input.error(&fault))
}

/// What is printed where no schedule is to be emitted.
fn describe(set: &LegalSet, bound: Option<u32>, count: bool, list: bool) -> Answer {
    let Some(bound) = bound else { return constraints(set) };
    let points = set.within(bound)?;
    Ok(if count {
        format!("{}\n", points.count())
    } else if list {
        let numbered = (1..).zip(points.list(MOST_LISTED)?);
        numbered.map(|(number, point)| format!("{number}: {}\n", set.describe(&point))).collect()
    } else {
        let (constraints, count) = (constraints(set)?, points.count());
        format!("{constraints}legal schedules with coefficients in [-{bound}, {bound}]: {count}\n")
    })
}

fn constraints(set: &LegalSet) -> Answer {
    let verdict = match set.constraints()? {
        None => "no one-dimensional schedule is legal".into(),
        Some(lines) if lines.is_empty() => "every one-dimensional schedule is legal".into(),
        Some(lines) => format!("legal where:\n  {}", lines.iter().join("\n  ")),
    };
    Ok(format!("coefficients: {}\n{verdict}\n", set.coefficient_names().join(", ")))
}
