//! What the cost model takes a processor to be like, beside its [prices](super::prices). These are
//! typical figures of recent desktop and server cores. They are not fitted.

/// The instructions that it has waiting at a time.
pub const WINDOW: f64 = 100.0;
/// The nanoseconds of work that it looks ahead, and so overlaps with a recurrence.
pub const LOOKAHEAD: f64 = 16.0;
/// From a store to a load of the same element.
pub const FORWARDING_CYCLES: f64 = 4.0;
/// It predicts the end of a loop of up to about so many iterations.
pub const PREDICTED_TRIPS: f64 = 48.0;
/// In units of a branch's price: a misprediction, and an average instruction.
pub const BRANCHES_A_MISPREDICTION: f64 = 16.0;
pub const BRANCHES_AN_INSTRUCTION: f64 = 0.5;
/// Elements up to so many apart are loaded in whole vectors, and shuffled.
pub const LONGEST_SHUFFLED_STRIDE: f64 = 8.0;

/// Sets fill unevenly, so hits fade out between these shares of a cache's capacity.
pub const ALL_HIT: f64 = 0.8;
pub const ALL_MISS: f64 = 1.3;
/// It prefetches so many streams, each after its first few lines.
pub const PREFETCHED_STREAMS: f64 = 16.0;
pub const UNPREFETCHED_BYTES: f64 = 256.0;
/// Of the last cache, which other programs and machines use too.
pub const OWN_SHARE: f64 = 0.4;
/// The share of the time for memory's traffic that more threads do not shorten.
pub const SHARED_BANDWIDTH: f64 = 0.3;

pub const PAGE_BYTES: f64 = 4096.0;
/// The pages whose addresses it remembers.
pub const TRANSLATED_PAGES: f64 = 2048.0;
