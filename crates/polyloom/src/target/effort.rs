//! Which unmarked regions repay planning in a build.

use super::thresholds::TYPICAL_SIZE;

/// A smaller array stays in the first caches in any order, and the loops over it are short.
pub const FEWEST_ELEMENTS: f64 = 16384.0;
/// Of statements times parameters, with which the time to plan grows.
pub const LARGEST_MODEL: usize = 100;
/// A body of at most this many statements is quick to plan.
pub const FEW_STATEMENTS: usize = 6;
/// The typical work that repays planning a longer body.
pub const WORK_FOR_LONG_BODIES: i64 = TYPICAL_SIZE * TYPICAL_SIZE / 4;
/// Triangles take the longest to plan. A factorization with its substitutions has fewer than this.
pub const MOST_STATEMENTS_IN_A_SOLVER: usize = 16;
/// A better order in memory gains less than reuse does, so it is sought only in simple nests.
pub const MOST_PARAMETERS_TO_REORDER: usize = 5;
pub const MOST_STORES_TO_REORDER: usize = 2;
/// A nest with more running counters in its subscripts is taken to be tuned by hand.
pub const MOST_RUNNING_SUBSCRIPTS: usize = 2;
