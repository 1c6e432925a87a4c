//! The sizes at which the selection changes its mind. None of them affects what the output computes.
//!
//! Work is counted in statement instances. The figures are from timings on desktop processors.

// What is taken for a number that is not known until the program runs.

/// The value of a size.
pub const TYPICAL_SIZE: i64 = 1000;
/// That of the channels of a pixel.
pub const USUAL_CHANNELS: f64 = 3.0;
/// The plain instances that a call of the math library counts for.
pub const CALL_WEIGHT: i64 = 25;
/// The most plain instances that one statement with such loops counts for.
pub const GREATEST_WEIGHT: i64 = 2048;

// The work that repays threads. The times are of GNU OpenMP on two cores of a virtual machine.

/// A plain instance, in vectors and from the second cache.
const PICOSECONDS_AN_INSTANCE: i64 = 200;
/// The least work for one more thread that has to be created or woken from sleep, which takes 100 µs.
pub const WORK_TO_START: i64 = 100_000_000 / PICOSECONDS_AN_INSTANCE;
/// The same for one that still spins after the last loop, which takes 3 µs.
pub const WORK_TO_WAKE: i64 = 3_000_000 / PICOSECONDS_AN_INSTANCE;
/// So many terms of a register-blocked product take the time of a plain instance.
pub const TERMS_AN_INSTANCE: i64 = 8;
/// Strips are few enough that at most one part in so many is computed again.
pub const ROWS_A_RECOMPUTED_ROW: i64 = 8;
/// Fewer iterations than this cannot be shared out evenly.
pub const FEWEST_ITERATIONS: i64 = 4;
/// A pipeline's loop of fewer iterations leaves the threads to the next one inside.
pub const FEWEST_ROWS: i64 = 8;

// What the cost model takes for granted.

/// A macro up to this size is a filter's taps or a block's side, whose loops a compiler may write out.
pub const LARGEST_FOLDED_MACRO: i64 = 32;
/// An allocator hands larger blocks back to the system, so that each call maps their pages anew.
pub const MAPPED_BYTES: f64 = (32 << 20) as f64;

// How gains are weighed against losses.

/// A slowdown is this much worse than a gain of the same factor is good.
pub const WEIGHT_OF_LOSS: f64 = 8.0;
/// A worse prediction counts as this one, so that no single point decides.
pub const WORST_SPEEDUP: f64 = 0.4;
/// What a bound must add to the score to be worth a test.
pub const LEAST_SCORE: f64 = 0.05;
/// What a plan costs at any size just by being there, as a share of the time: a compiler does less
/// for the code around it. A single loop inside another suffers most.
pub const BURDEN: f64 = 0.004;
pub const BURDEN_IN_A_LOOP: f64 = 0.06;
/// Whoever shapes a plan may have timed it, so it runs wherever it is not predicted to lose clearly.
pub const TRUST_IN_THE_USER: f64 = 2.0;

// When other plans are tried.

/// The best plan so far must take this many times as long as a perfect one.
pub const HEADROOM_FOR_RIVALS: f64 = 3.0;
/// The operations of isl that the rivals of any plan may take: a few hundredths of a second.
pub const WORK_FOR_RIVALS: u64 = 150_000;
/// What Pluto may take once a plan in gangs gains. Its integer programs have no useful bound.
pub const WORK_BESIDE_GANGS: u64 = 3_000_000;
/// Where far more is to be gained, they may take up to this many times as much.
pub const MOST_EFFORT_FOR_RIVALS: f64 = 8.0;
/// Estimates that differ by less than this factor count as equal.
pub const NOISE: f64 = 1.1;

// What takes too long to plan.

/// Pluto's integer programs grow too fast beyond this many statements.
pub const MOST_FOR_PLUTO: usize = 48;
/// Beyond this many, no scheduler that solves integer programs is run for a second plan.
pub const MOST_FOR_INTEGER_PROGRAMS: usize = 24;
/// Beyond this many, each plan takes seconds, and the only alternative is that of least storage.
pub const MOST_FOR_ALL_SHAPES: usize = 48;
/// The operations of isl that any file may spend on alternatives: a few tenths of a second.
pub const WORK_FOR_ALTERNATIVES: u64 = 800_000;
