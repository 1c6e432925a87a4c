//! C text to regions: preprocessing, parsing, typing, and what is live around a region.

mod accessors;
mod analysis;
mod attributes;
mod constant;
mod convert;
mod dialect;
mod directives;
mod gathering;
pub mod interface;
mod leaps;
mod library;
mod linkage;
mod marks;
mod observable;
mod parse;
mod placement;
mod preprocess;
pub mod revision;
mod rotation;
mod search;
mod stages;
mod syntax;
mod target;
#[cfg(test)]
mod tests;
mod unit;
mod worksharing;

pub(crate) use linkage::may_interpose;
pub use stages::Opened;
pub use unit::{MAX_FILE_BYTES, Unit, Unread, may_have_loops};
