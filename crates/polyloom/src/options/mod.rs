//! What the user can choose.

pub mod choices;
mod dump;
pub mod focus;
mod hierarchy;
pub mod project;
pub mod ranges;

pub use dump::{Dump, Step};
pub use hierarchy::{Hierarchy, MemoryLevel};

use choices::{Choices, RegionKey};
use focus::Focus;
use project::Imported;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::time::Duration;

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The C compiler and any arguments that belong to it, as in `$CC`.
    pub compiler: Vec<OsString>,
    /// The flags that the file is compiled with.
    pub flags: Vec<OsString>,
    /// The caller has the compiler check the file, so polyloom need not.
    pub(crate) known_to_compile: bool,
    /// The output is built only without OpenMP and OpenACC, so their pragmas mean nothing.
    pub(crate) lacks_openmp: bool,
    /// The functions that nothing calls, whose loops are not worth planning.
    pub(crate) unused_functions: Vec<String>,
    /// Plan an unmarked region only if its structure promises a large gain, as `polyloom cc` does.
    pub(crate) selective: bool,
    pub(crate) focus: Focus,
    pub(crate) imported: Imported,
    /// The file is read for the sake of another, which may take in any of its functions.
    pub(crate) is_for_import: bool,
    /// The values of parameters in a real run, at which a plan must gain.
    pub(crate) seen: BTreeMap<String, i64>,
    /// Variables that a plan may take for these constants, behind a run-time test.
    pub(crate) constants: BTreeMap<String, i64>,
    pub(crate) caution: Caution,
    /// Calls to predict the times of: values of the parameters, and of `threads`.
    pub(crate) predictions: Vec<Vec<(String, i64)>>,
    pub scheduler: Scheduler,
    /// The order of one region, as affine maps in isl's notation.
    pub schedule: Option<String>,
    /// A script of loop transformations for that region, applied after `schedule`.
    pub transform: Option<String>,
    /// That region's function or one of its lines. Needed only where there are several.
    pub region: Option<String>,
    /// A condition on that region's parameters, for which its order must be legal.
    pub assume: Option<String>,
    pub goal: Goal,
    /// Emit no threads.
    pub serial: bool,
    /// Reorder floating-point sums, products, minima and maxima, which changes how they round.
    pub reassociate: bool,
    /// The fewest statement instances for which a loop starts threads; by default the cost model's.
    pub thread_work: Option<u32>,
    /// The processor to tune for.
    pub target: Target,
    /// Tune instead for the vector unit that the flags let the compiler use.
    pub(crate) target_from_flags: bool,
    pub fuse: Fuse,
    pub vectorize: Vectorize,
    /// The largest magnitude of a coefficient in Pluto's search.
    pub coefficient_bound: u32,
    pub tiling: Tiling,
    /// Run fused image pipelines in overlapped strips of so many columns.
    pub strip_width: Option<u32>,
    /// Automatic tile sizes in percent of the cost model's: the outer loops', and the innermost's.
    pub tile_scale: [u32; 2],
    /// The rows and vectors of results that a product keeps in registers.
    pub register_block: Option<[u32; 2]>,
    /// The rows, columns and terms of a product's cache tile, before rounding to whole blocks.
    pub block_tile: Option<[u32; 3]>,
    /// The most that the arrays of a region's new code may take of the stack.
    pub stack_budget: Option<u64>,
    /// What single regions do differently.
    pub(crate) by_region: BTreeMap<RegionKey, Choices>,
    /// Arrays whose contents the user does not need after any region.
    pub dead: Vec<String>,
    /// The operations of the integer set library that one region may take.
    pub work_budget: u64,
    /// The processor time that one region may take.
    pub time_budget: Duration,
    /// Whether the report also gives the model, and the costs of several plans. That takes longer.
    pub explain: bool,
    /// Which plans those are, besides the usual one and the original.
    pub alternatives: Alternatives,
    /// Whether an explained region also gets the figures of the page.
    pub(crate) illustrate: bool,
    /// Values of parameters, by name, at which costs are estimated. The output is right for any.
    pub sizes: Vec<(String, i64)>,
    /// What costs are estimated for; by default the target's. A scratchpad in it also shapes the code.
    pub hierarchy: Option<Hierarchy>,
    /// The most that a plan may take of the scratchpad, if not all of it.
    pub(crate) scratchpad_share: Option<u64>,
    /// Why a region cannot have the scratchpad to itself, if that is so.
    pub(crate) scratchpad_rival: Option<&'static str>,
    pub selection: Selection,
    pub(crate) dump: Option<Dump>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Scheduler {
    /// Choose per region, and keep the original where no gain is expected
    Auto,
    /// Keep the order of the text
    Original,
    /// Tilable bands with the shortest dependences
    Pluto,
    /// Regular dependences first, then fusion with shifting
    TwoPhase,
    /// The stages of a pipeline in one loop over the rows of its images
    Rows,
    /// Partitions that communicate least
    Partition,
    /// The least latency
    Feautrier,
    /// What [`Options::schedule`] and [`Options::transform`] say; chosen by giving either
    #[value(skip)]
    User,
}

/// How far `auto` heeds the cost model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Caution {
    Full,
    /// A plan that is taken runs at all sizes, so that `check` can test it there.
    AtAnySize,
    /// The best plan also runs if it gains nowhere, so that it can be timed.
    None,
}

/// As on the command line.
impl fmt::Display for Scheduler {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = clap::ValueEnum::to_possible_value(self);
        out.write_str(value.as_ref().map_or("user", |value| value.get_name()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Goal {
    /// The shortest running time
    Speed,
    /// The least storage
    Memory,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Fuse {
    /// Fuse nests of one depth that share data
    Smart,
    /// Fuse whatever can be fused
    Max,
    /// Give each strongly connected component its own nest
    None,
}

/// Where `auto` writes vector code of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Vectorize {
    /// Where it is predicted to beat the compiler's, unless the build turns vectors off
    Auto,
    /// For every loop that can have it
    Always,
    /// Leave all vectors to the compiler, but for the blocks of products
    Never,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Target {
    /// This machine
    Native,
    /// x86-64 with 128-bit vectors
    Sse2,
    /// x86-64 with 256-bit vectors
    Avx2,
    /// x86-64 with 512-bit vectors
    Avx512,
    /// 64-bit Arm
    Neon,
    /// A core with no vector unit
    Scalar,
    /// A microcontroller, with no vector unit and no cache
    Mcu,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tiling {
    Auto,
    Off,
    /// Per loop of a band, outermost first. The last size serves any further loops.
    Sizes(Vec<u32>),
}

impl Options {
    pub(crate) fn has_scratchpad(&self) -> bool {
        self.hierarchy.as_ref().is_some_and(|it| it.scratchpad().is_some())
    }

    pub(crate) fn is_for_speed_alone(&self) -> bool {
        self.goal == Goal::Speed && !self.has_scratchpad()
    }

    pub(crate) fn has_user_schedule(&self) -> bool {
        self.schedule.is_some() || self.transform.is_some()
    }

    /// Whether the user, or a plan that was tuned, says how the loops are to be cut.
    pub(crate) fn is_shaped(&self) -> bool {
        let sizes = self.register_block.is_some()
            || self.block_tile.is_some()
            || self.strip_width.is_some();
        sizes
            || self.tile_scale != [100; 2]
            || matches!(self.tiling, Tiling::Sizes(_))
            || self.fuse != Fuse::Smart
    }

    /// An automatic tile size under `tile_scale`.
    pub(crate) fn scaled(&self, size: i64, is_innermost: bool) -> i64 {
        (size * i64::from(self.tile_scale[usize::from(is_innermost)]) / 100).max(1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Alternatives {
    None,
    /// The most promising, for a fraction of the work that optimizing takes.
    Quick,
    All,
}

/// How to choose among the plans that the report lists.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Selection {
    /// The plan that the other options lead to.
    Usual,
    /// These points of the Pareto fronts, and the usual plan for any other region.
    Points(Vec<usize>),
    /// The fastest plan whose storage is at most so many bytes.
    Within(u64),
}

impl Default for Options {
    fn default() -> Options {
        Options {
            compiler: vec!["cc".into()],
            flags: Vec::new(),
            known_to_compile: false,
            lacks_openmp: false,
            unused_functions: Vec::new(),
            selective: false,
            focus: Focus::default(),
            imported: Imported::default(),
            is_for_import: false,
            seen: BTreeMap::new(),
            constants: BTreeMap::new(),
            caution: Caution::Full,
            predictions: Vec::new(),
            scheduler: Scheduler::Auto,
            schedule: None,
            transform: None,
            region: None,
            assume: None,
            goal: Goal::Speed,
            serial: false,
            reassociate: false,
            thread_work: None,
            target: Target::Native,
            target_from_flags: false,
            fuse: Fuse::Smart,
            vectorize: Vectorize::Auto,
            coefficient_bound: 16,
            tiling: Tiling::Auto,
            strip_width: None,
            tile_scale: [100; 2],
            register_block: None,
            block_tile: None,
            stack_budget: None,
            by_region: BTreeMap::new(),
            dead: Vec::new(),
            work_budget: 400_000_000,
            time_budget: Duration::from_secs(60),
            explain: false,
            alternatives: Alternatives::Quick,
            illustrate: false,
            sizes: Vec::new(),
            hierarchy: None,
            scratchpad_share: None,
            scratchpad_rival: None,
            selection: Selection::Usual,
            dump: None,
        }
    }
}
