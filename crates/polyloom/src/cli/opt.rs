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
    /// For the benchmark: put the predicted times of a call with these sizes in the report
    #[arg(long, hide = true, value_name = "NAME=N,...", value_parser = call)]
    predict: Vec<Call>,
    /// For the benchmark: run the best plan even where it is predicted to lose
    #[arg(long, hide = true)]
    at_any_size: bool,
    #[command(flatten)]
    input: input::Arguments,
    #[command(flatten)]
    tradeoffs: tradeoffs::Arguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let mut input = arguments.input.load()?;
    arguments.tradeoffs.apply(&mut input.options);
    input.options.explain = arguments.report.is_some() && arguments.predict.is_empty();
    input.options.predictions = arguments.predict.clone();
    if arguments.at_any_size {
        input.options.caution = crate::options::Caution::None;
    }
    let print = |text: &str| output::tell(&printable(text));
    input.options.dump = arguments.dump_after.map(|after| Dump { after, print });
    let mut paths = vec![arguments.output.as_path()];
    paths.extend(arguments.report.as_deref());
    require_distinct(&arguments.input.files(), &paths)?;
    let optimized = input.optimize()?;
    let report = output::json(&optimized.report)?;
    let outputs: Vec<_> = paths.into_iter().zip([&optimized.code[..], report.as_bytes()]).collect();
    output::write_all(&outputs)?;
    input.summarize(&optimized.report);
    Ok(())
}

type Call = Vec<(String, i64)>;

fn call(text: &str) -> std::result::Result<Call, &'static str> {
    let size =
        |it: &str| it.split_once('=').and_then(|(name, n)| Some((name.into(), n.parse().ok()?)));
    text.split(',').map(size).collect::<Option<_>>().ok_or("expected NAME=N,...")
}
