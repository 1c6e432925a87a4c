//! Verified plans to C: a small tree first, then text, then splicing into the file.

mod actions;
mod bounds;
mod build_checks;
mod c;
mod counters;
mod guards;
mod loops;
mod memory;
pub mod prelude;
mod printer;
pub mod region;
mod source;
pub mod splice;
mod statement;
mod sum;
mod temporaries;
mod threads;
mod vectors;
