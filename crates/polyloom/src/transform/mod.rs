//! Mechanisms that rewrite loops, and recipes that compose them.
//!
//! A mechanism is told what to do, and states what must hold for that to be legal. It reads no
//! option, weighs nothing and reports nothing: `select::lowering` does all three. The verifier
//! checks the finished plan, so a broken precondition costs the plan and never the result.
//!
//! Loops are placed from the outside in. A [`Group`] holds the statements whose inner loops
//! are still open, and a [`crate::plan::Node`] the loops that are finished. Some mechanisms work on
//! the one and some on the other.
//!
//! | Mechanism | On a group | On finished loops |
//! |---|---|---|
//! | interchange | [`Group::with_order`] | [`retime::interchange`] |
//! | distribute, fuse | [`Group::components`], [`fuse`] | |
//! | skew, shift | [`skew`] | [`retime::shift`] |
//! | tile, strip-mine | [`tile`] | [`retime::strip_mine`], [`strips`] |
//! | split an index set | [`Group::during`] | [`split`] |
//! | unroll, and jam | [`jam`] | [`retime::unroll`] |
//! | reassociate | [`reassociate`] | |
//! | promote | | [`promote`], [`registers`] |
//! | vectorize, thread | [`Group::carries`] | [`carried`] |
//! | expand, contract | | [`storage`] |
//! | copy through a scratchpad | | [`staging`] |

pub mod carried;
mod fallible;
pub mod fuse;
mod group;
pub mod jam;
mod measure;
mod order;
mod paths;
mod promote;
pub mod reassociate;
pub mod recipes;
pub mod registers;
pub mod retime;
mod skew;
pub mod split;
pub mod staging;
pub mod storage;
mod strips;
#[cfg(test)]
mod tests;
pub mod tile;

pub use fallible::Fallible;
pub use group::{Edge, Group, Member};
pub use order::{Band, Order, Row};
pub use promote::Promoter;
pub use tile::Tiles;
