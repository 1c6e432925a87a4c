//! The rewrites, one module each.

pub mod blocking;
mod distribute;
pub mod group;
pub mod inner;
mod interchange;
pub mod lower;
mod parallel;
pub mod rows;
mod split;
pub mod storage;
mod tile;
