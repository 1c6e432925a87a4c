//! Regions to their polyhedral model.

pub mod assumptions;
pub mod scop;
