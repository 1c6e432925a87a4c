//! What was done to each region, as data and as text.

pub mod document;
