//! The schedulers. Each takes a region's model and its dependences, and returns a
//! [`Schedule`](tree::Schedule) that runs every instance once and every source before its target.
//!
//! A scheduler only orders instances. It does not tile, thread or change storage, and it does not
//! judge whether its order is worth taking.
//!
//! | Module | What it looks for |
//! |---|---|
//! | `original` | the order of the text |
//! | `pluto` | permutable bands with the shortest dependences |
//! | `feautrier` | the fewest sequential steps |
//! | `partition` | parallelism with the least synchronization |
//! | `two_phase` | regular dependences, and then offsets that fuse |
//! | `user` | the order that the user wrote, if it is legal |
//! | `legal` | the set of all legal one-dimensional schedules |
//!
//! `affine` holds the Farkas and integer-programming code that most of them share, and is the place
//! to start reading. `periodic` cuts statements before they are scheduled, and `notation` and
//! `primitives` describe a schedule to the user.

mod affine;
pub mod algebra;
#[cfg(test)]
mod checks;
mod complete;
mod components;
pub mod feautrier;
pub mod legal;
pub mod notation;
pub mod original;
pub mod partition;
pub mod periodic;
pub mod pluto;
pub mod primitives;
pub mod tree;
pub mod two_phase;
pub mod user;

use crate::diag::Fault;

/// Why a scheduler returned no schedule.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Isl(#[from] polyloom_isl::Error),
    #[error("{0}")]
    NoSchedule(String),
    /// What the user asks for is malformed or illegal.
    #[error(transparent)]
    Request(Box<Fault>),
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Failure {
        Failure::Request(Box::new(fault))
    }
}
