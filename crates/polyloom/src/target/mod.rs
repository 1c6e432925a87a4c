//! The machine and the compiler that the output is for.
//!
//! `machine` and `hierarchy` describe the processor. `tuning` and `thresholds` hold the numbers that
//! loops are shaped and chosen by. `print` turns checked loops into C, with the definitions of
//! `runtime`, and `splice` puts that into the user's file.

pub mod effort;
pub mod hierarchy;
pub mod machine;
pub mod prices;
pub mod print;
pub mod probes;
pub mod processor;
pub mod runtime;
pub mod splice;
pub mod thresholds;
pub mod tuning;
