//! `polyloom explain`: what `opt` would do, why, and what else it could do.

use super::error::Result;
use super::{input, output, tradeoffs};
use crate::report::account::account;

#[derive(clap::Args)]
pub struct Arguments {
    /// Print the document that `opt --report` writes
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: input::Arguments,
    #[command(flatten)]
    tradeoffs: tradeoffs::Arguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let mut input = arguments.input.load()?;
    arguments.tradeoffs.apply(&mut input.options)?;
    input.options.explain = true;
    let report = input.optimize()?.report;
    if arguments.json {
        output::print(output::json(&report)?)
    } else {
        output::print(account(&report, input.file(), input.detail))
    }
}
