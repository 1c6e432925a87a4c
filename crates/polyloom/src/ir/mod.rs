//! The typed tree of a C program.

pub mod dialect;
pub mod region;
pub mod tree;
pub mod types;
