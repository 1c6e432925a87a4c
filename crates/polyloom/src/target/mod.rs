//! The machine and the compiler that the output is for.

pub mod hierarchy;
pub mod machine;
pub mod prelude;
pub mod print;

pub mod splice;
pub mod thresholds;
