//! A source-to-source polyhedral loop optimizer for C.

#[doc(hidden)]
pub mod cli;
mod cost;
mod deps;
mod diag;
mod emit;
mod front;
mod model;
mod options;
mod pipeline;
mod plan;
mod report;
mod schedule;
#[cfg(test)]
mod testing;
mod transform;
mod verify;
