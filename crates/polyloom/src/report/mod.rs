//! What was done to each region, as data and as text.

pub mod diagnostic;
pub mod document;
pub mod summary;
