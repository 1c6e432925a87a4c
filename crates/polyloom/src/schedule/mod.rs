//! The schedulers: one module per method, over shared Farkas, ILP and graph code.

pub mod original;
pub mod tree;
pub mod two_phase;
