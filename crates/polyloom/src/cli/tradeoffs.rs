//! The arguments that costs are estimated with, and that choose a plan by its costs.

use super::values;
use crate::options::{Alternatives, Options, Selection};

#[derive(clap::Args)]
#[group(id = "tradeoffs")]
#[command(next_help_heading = "Cost options")]
pub struct Arguments {
    /// The value of a size, for estimates only [default: a macro's own, or else 1000]
    #[arg(long, value_name = "NAME=VALUE", value_delimiter = ',', value_parser = values::binding)]
    param: Vec<(String, i64)>,
    /// Estimate only the usual plan and the original
    #[arg(long)]
    no_alternatives: bool,
    /// Estimate every other plan too, however long that takes; --memory-budget implies it
    #[arg(long, conflicts_with = "no_alternatives")]
    all_alternatives: bool,
    /// Take these points of the Pareto fronts that `explain` lists, at most one per region
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    #[arg(value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1..))]
    pick: Vec<usize>,
    /// Take the fastest plan whose temporaries and buffers fit, as in 64K or 2M
    #[arg(long, value_name = "BYTES", value_parser = values::bytes, conflicts_with = "pick")]
    memory_budget: Option<u64>,
}

impl Arguments {
    pub fn apply(&self, options: &mut Options) {
        options.sizes = self.param.clone();
        options.alternatives = if self.no_alternatives {
            Alternatives::None
        } else if self.all_alternatives || self.memory_budget.is_some() {
            Alternatives::All
        } else {
            Alternatives::Quick
        };
        options.selection = match self.memory_budget {
            Some(bytes) => Selection::Within(bytes),
            None if self.pick.is_empty() => Selection::Usual,
            None => Selection::Points(self.pick.clone()),
        };
    }
}
