//! `polyloom opt`: C in, C out.

use super::error::Result;
use super::paths::require_distinct;
use super::{input, output, tradeoffs};
use crate::options::{Dump, Step};
use crate::report::source::printable;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// Where to write the optimized file; - is standard output
    #[arg(short, long, value_name = "OUT.c", default_value = "-")]
    output: PathBuf,
    /// Where to write what was done to each region, as JSON
    #[arg(long, value_name = "REPORT.json")]
    report: Option<PathBuf>,
    /// Print the result of this step on standard error
    #[arg(long, value_enum, value_name = "STEP")]
    dump_after: Option<Step>,
    #[command(flatten)]
    input: input::Arguments,
    #[command(flatten)]
    tradeoffs: tradeoffs::Arguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let mut input = arguments.input.load()?;
    arguments.tradeoffs.apply(&mut input.options)?;
    input.options.explain = arguments.report.is_some();
    let print = |text: &str| output::tell(&printable(text));
    input.options.dump = arguments.dump_after.map(|after| Dump { after, print });
    let mut paths = vec![arguments.output.as_path()];
    paths.extend(arguments.report.as_deref());
    require_distinct(&arguments.tradeoffs.files_with(&arguments.input), &paths)?;
    let optimized = input.optimize()?;
    let report = output::json(&optimized.report)?;
    let outputs: Vec<_> = paths.into_iter().zip([&optimized.code[..], report.as_bytes()]).collect();
    output::write_all(&outputs)?;
    input.summarize(&optimized.report);
    Ok(())
}
