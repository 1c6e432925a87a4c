//! The rewrites, one module each.

pub mod storage;
