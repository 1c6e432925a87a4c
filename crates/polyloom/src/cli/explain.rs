//! `polyloom explain`: what `opt` would do, why, and what else it could do.

use super::error::Result;
use super::paths::require_distinct;
use super::{focus, input, output, tradeoffs};
use crate::report::account::account;
use crate::report::overview::overview;
use crate::report::page::page;
use crate::report::summary::Detail;
use std::path::PathBuf;

const REGION_HELP: &str = "Show only the region at this line, or those of this function; \
    with --schedule or --transform, the region to steer";

#[derive(clap::Args)]
#[command(mut_arg("region", |region| region.help(REGION_HELP)))]
pub struct Arguments {
    /// Show only the regions of these functions
    #[arg(long = "function", value_name = "NAME", value_delimiter = ',')]
    functions: Vec<String>,
    /// Show each region's statements, schedule, dependences and arrays, and all the estimates
    #[arg(long, conflicts_with_all = ["json", "html"])]
    details: bool,
    /// Print the document that `opt --report` writes
    #[arg(long)]
    json: bool,
    /// Write a page with the code and figures, in place of the text; - is standard output
    #[arg(long, value_name = "OUT.html", conflicts_with = "json")]
    html: Option<PathBuf>,
    #[command(flatten)]
    input: input::Arguments,
    #[command(flatten)]
    tradeoffs: tradeoffs::Arguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let mut input = arguments.input.load()?;
    arguments.tradeoffs.apply(&mut input.options);
    input.options.explain = true;
    input.options.illustrate = arguments.html.is_some();
    let read = arguments.input.files();
    require_distinct(&read, arguments.html.as_deref().as_slice())?;
    let is_steered = input.options.has_user_schedule();
    let region = input.options.region.take_if(|_| !is_steered);
    // The whole file is planned, so that the numbers of the plans are those that `--pick` takes.
    let mut report = input.optimize()?.report;
    let functions = &arguments.functions;
    report.regions = focus::chosen(report.regions, functions, region.as_deref(), input.file())?;
    if let Some(path) = &arguments.html {
        output::write_all(&[(path, page(&report, input.file()).as_bytes())])?;
        input.summarize(&report);
        Ok(())
    } else if arguments.json {
        output::print(output::json(&report)?)
    } else if arguments.details || input.detail == Detail::Everything {
        output::print(account(&report, input.file(), input.detail))
    } else {
        output::print(overview(&report, input.file()))
    }
}
