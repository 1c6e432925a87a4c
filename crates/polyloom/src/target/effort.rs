//! How much work goes into an unmarked region. Work is counted in operations of isl, of which a
//! processor does about two million a second.

use super::thresholds::TYPICAL_SIZE;

// What the text of a loop is taken to mean.

/// The iterations of a loop whose bounds are not constant.
pub const UNKNOWN_TRIPS: f64 = TYPICAL_SIZE as f64;
/// Those of one block of a loop that is tiled by hand.
pub const BLOCK_TRIPS: f64 = 32.0;
/// A loop with fewer is a window or a pixel's channels, which compilers write out.
pub const LONG_TRIPS: f64 = 16.0;
/// The longest step that stays among neighbouring elements.
pub const NEAR_STEP: f64 = 4.0;
/// A smaller array stays in the first caches in any order.
pub const FEWEST_ELEMENTS: f64 = 16384.0;
/// How often a nest must touch each element for blocking to pay.
pub const LEAST_REUSE: f64 = 5.0;
/// A body with fewer operations waits for memory, whatever its vectors.
pub const FEWEST_OPERATIONS: usize = 4;
/// One with this many is a kernel, even in a single loop.
pub const HEAVY_BODY: usize = 16;

// What that is worth.

/// For each iteration that a plan may speed up. A plan then repays its making in a few hundred calls.
pub const WORK_PER_ITERATION: f64 = 0.6;
/// Threads make an iteration of any loop that much faster, and a single loop may be of any length.
pub const WORK_FOR_THREADS: f64 = 300_000.0;
/// The most for one body in up to three long loops, however long it runs.
pub const MOST_WORK_PER_BODY: f64 = 2_000_000.0;
/// A function earns at most as much as this many regions that each make up all of it.
pub const NESTS_IN_A_FUNCTION: f64 = 3.0;
/// No plan can be made with less.
pub const LEAST_WORK: f64 = 100_000.0;
/// What the model and its dependences may take of all that. They take less on most regions that gain,
/// so this ends the others early.
pub const ANALYSIS_SHARE: f64 = 0.2;
/// A region of many nests whose model takes more is mostly copies and special cases.
pub const MOST_ANALYSIS: f64 = 1_500_000.0;
/// `opt` and `--thorough` add this much for each region, and have a share of their own.
pub const THOROUGH_WORK: f64 = 12_000_000.0;
pub const THOROUGH_ANALYSIS_SHARE: f64 = 0.1;
/// A function that a profile has found hot gets this much instead.
pub const HOT_WORK: f64 = 30_000_000.0;
/// A model that fails after this much work is not built again with the accessors left as calls.
pub const DEAR_FAILURE: u64 = 100_000;
/// Nests that were inlined in vain for this much work are not inlined again in the region's parts.
pub const DEAR_INLINING: u64 = 600_000;
