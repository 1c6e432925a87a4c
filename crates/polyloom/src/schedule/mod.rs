//! The schedulers: one module per method, over shared Farkas, ILP and graph code.

mod affine;
#[cfg(test)]
mod checks;
pub mod complete;
pub mod feautrier;
pub mod legal;
pub mod original;
pub mod partition;
pub mod periodic;
pub mod pluto;
pub mod tree;
pub mod two_phase;

/// Why a scheduler returned no schedule.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Isl(#[from] polyloom_isl::Error),
    #[error("{0}")]
    NoSchedule(String),
}
