//! The steps from C text to C text, their budgets, and what happens when one fails.

use crate::diag::Fault;
use crate::options::Options;
use crate::report::document::{FORMAT, Report};
use std::path::Path;

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Optimized {
    /// The whole file.
    pub code: Vec<u8>,
    pub report: Report,
}

/// Optimizes `source`, the contents of the file at `path`.
pub fn optimize(_path: &Path, source: &[u8], _options: &Options) -> Result<Optimized, Fault> {
    Ok(Optimized { code: source.to_vec(), report: Report { format: FORMAT, regions: Vec::new() } })
}
