//! C text to regions: preprocessing, parsing, typing, and what is live around a region.

pub mod region;
pub mod tree;
pub mod types;
