//! `polyloom opt`: C in, C out.

use super::error::{Attempt, Result};
use super::{input, output};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// Where to write the optimized file; - is standard output
    #[arg(short, long, value_name = "OUT.c", default_value = "-")]
    output: PathBuf,
    /// Where to write what was done to each region, as JSON
    #[arg(long, value_name = "REPORT.json")]
    report: Option<PathBuf>,
    #[command(flatten)]
    input: input::Arguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let input = arguments.input.load()?;
    let mut paths = vec![arguments.output.as_path()];
    paths.extend(arguments.report.as_deref());
    output::require_distinct(&input.path, &paths)?;
    input.plan.iter().try_for_each(|plan| output::require_distinct(plan.path(), &paths))?;
    let optimized = input.optimize()?;
    let report = serde_json::to_string_pretty(&optimized.report).or_cannot("write the report")?;
    let report = report + "\n";
    let outputs: Vec<_> = paths.into_iter().zip([&optimized.code[..], report.as_bytes()]).collect();
    output::write_all(&outputs)?;
    input.summarize(&optimized.report);
    Ok(())
}
