//! The optimizer's options as command-line arguments.

use super::plan_file::PlanFile;
use super::values::{bytes, seconds, sizes};
use crate::options::ranges::{
    MOST_BLOCK, MOST_BLOCK_TILE, MOST_COEFFICIENT, MOST_PERCENT, MOST_TILE,
};
use crate::options::{Fuse, Goal, Options, Scheduler, Target, Tiling, Vectorize};
use crate::report::summary::Detail;
use clap::{Args, value_parser};
use std::path::PathBuf;
use std::time::Duration;

#[derive(Args)]
#[command(next_help_heading = "Optimizer options")]
pub struct Settings {
    /// How to order the statements; a named scheduler rewrites all that it can model
    #[arg(long, value_enum, default_value_t = Options::default().scheduler)]
    scheduler: Scheduler,
    /// What to minimize
    #[arg(long, value_enum, default_value_t = Options::default().goal)]
    goal: Goal,
    /// Emit no threads
    #[arg(long)]
    serial: bool,
    /// Reorder floating-point sums, products, minima and maxima; results may round differently
    #[arg(long)]
    reassociate: bool,
    /// The fewest statement instances for which a loop starts threads [default: by the cost model]
    #[arg(long, value_name = "N", conflicts_with = "serial")]
    thread_work: Option<u32>,
    /// The processor to tune for; the output is right on any
    #[arg(long, value_enum, default_value_t = Options::default().target)]
    target: Target,
    /// Which loops get vector code of polyloom's own
    #[arg(long, value_enum, default_value_t = Options::default().vectorize)]
    vectorize: Vectorize,
    /// Which nests the pluto scheduler fuses
    #[arg(long, value_enum, default_value_t = Options::default().fuse)]
    fuse: Fuse,
    /// The largest magnitude of a coefficient in the pluto scheduler's search
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=i64::from(MOST_COEFFICIENT)))]
    #[arg(default_value_t = Options::default().coefficient_bound)]
    coefficient_bound: u32,
    /// Tile sizes, outermost loop first; the last serves any further loops
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    #[arg(value_parser = value_parser!(u32).range(1..=i64::from(MOST_TILE)))]
    tile_sizes: Vec<u32>,
    /// Do not tile
    #[arg(long, conflicts_with = "tile_sizes")]
    no_tile: bool,
    /// Run fused image pipelines in overlapped strips of columns, whose buffers are that narrow
    #[arg(long, value_name = "COLUMNS", value_parser = value_parser!(u32).range(1..=i64::from(MOST_TILE)))]
    strip_width: Option<u32>,
    /// Scale the automatic tile sizes, in percent: the outer loops' and the innermost's
    #[arg(long, value_name = "OUTER,INNER", value_parser = sizes::<2, MOST_PERCENT>)]
    #[arg(conflicts_with_all = ["tile_sizes", "no_tile"])]
    tile_scale: Option<[u32; 2]>,
    /// The results that a product keeps in registers [default: by the target]
    #[arg(long, value_name = "ROWS,VECTORS", value_parser = sizes::<2, MOST_BLOCK>)]
    #[arg(conflicts_with_all = ["tile_sizes", "no_tile"])]
    register_block: Option<[u32; 2]>,
    /// A product's cache tile, rounded to whole register blocks [default: by the target]
    #[arg(long, value_name = "ROWS,COLUMNS,TERMS", value_parser = sizes::<3, MOST_BLOCK_TILE>)]
    #[arg(conflicts_with_all = ["tile_sizes", "no_tile"])]
    block_tile: Option<[u32; 3]>,
    /// The most that a region's new arrays may take of the stack [default: by the target and the flags]
    #[arg(long, value_name = "BYTES", value_parser = bytes)]
    stack_budget: Option<u64>,
    /// The memories that costs are estimated for; a scratchpad among them shapes the code [default: those of --target]
    #[arg(long, value_name = "FILE.toml")]
    pub hierarchy: Option<PathBuf>,
    /// Replay the choices that `polyloom tune` saved for each region
    #[arg(long, value_name = "FILE.plan")]
    pub plan: Option<PathBuf>,
    /// Arrays whose contents are not needed after any region
    #[arg(long, value_name = "ARRAY,...", value_delimiter = ',')]
    dead: Vec<String>,
    /// Operations on integer sets after which a region stays as written
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    #[arg(default_value_t = Options::default().work_budget)]
    work_budget: u64,
    /// Processor time after which a region stays as written
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    #[arg(default_value = Options::default().time_budget.as_secs().to_string())]
    time_budget: Duration,
    /// Tell of every region, with its assumptions and remarks
    #[arg(short, long)]
    verbose: bool,
    /// Print only warnings and errors
    #[arg(short, long, conflicts_with = "verbose")]
    quiet: bool,
}

impl Settings {
    /// With the default compiler and no flags.
    pub fn options(&self) -> super::error::Result<Options> {
        let tiling = match &self.tile_sizes[..] {
            [] if self.no_tile => Tiling::Off,
            [] => Tiling::Auto,
            sizes => Tiling::Sizes(sizes.to_vec()),
        };
        Ok(Options {
            hierarchy: self.hierarchy.as_deref().map(super::hierarchy_file::read).transpose()?,
            scheduler: self.scheduler,
            goal: self.goal,
            serial: self.serial,
            reassociate: self.reassociate,
            thread_work: self.thread_work,
            target: self.target,
            fuse: self.fuse,
            vectorize: self.vectorize,
            coefficient_bound: self.coefficient_bound,
            tiling,
            strip_width: self.strip_width,
            tile_scale: self.tile_scale.unwrap_or(Options::default().tile_scale),
            register_block: self.register_block,
            block_tile: self.block_tile,
            stack_budget: self.stack_budget,
            dead: self.dead.clone(),
            work_budget: self.work_budget,
            time_budget: self.time_budget,
            ..Options::default()
        })
    }

    pub fn plan(&self) -> super::error::Result<Option<PlanFile>> {
        self.plan.as_deref().map(PlanFile::read).transpose()
    }

    /// The detail that was asked for, if any.
    pub fn detail(&self) -> Option<Detail> {
        self.verbose.then_some(Detail::Everything).or(self.quiet.then_some(Detail::Warnings))
    }
}
