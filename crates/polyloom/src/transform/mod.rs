//! The rewrites, one module each.

pub mod as_given;
pub mod blocking;
mod distribute;
mod fuse;
pub mod group;
pub mod inner;
mod interchange;
mod jam;
pub mod lower;
mod order;
mod parallel;
mod paths;
mod promote;
pub mod recipes;
pub mod reduction;
pub mod registers;
pub mod rows;
mod sink;
mod split;
pub mod stencil;
pub mod storage;
mod tile;
mod transpose;
