//! Verified plans to C: a small tree first, then text, then splicing into the file.

mod actions;
mod bounds;
mod branchless;
mod build_checks;
mod byte_sums;
mod c;
mod captures;
mod counters;
mod guards;
mod harmless;
mod inlining;
mod loops;
mod memory;
pub mod moves;
pub mod prelude;
mod printer;
mod reduction;
pub mod region;
mod source;
pub mod splice;
mod statement;
mod sum;
mod temporaries;
mod threads;
mod vectorized;
mod vectors;
