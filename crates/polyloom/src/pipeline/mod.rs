//! From C text to C text. `steps` lists what happens to a file, and `entry` and `details` put the
//! results into the report. A region on which a step fails stays as written.

pub mod across;
pub mod budget;
mod details;
mod entry;
mod footprint;
mod inexact;
pub mod legal_set;
mod sequential;
mod steps;

use crate::diag::Fault;
use crate::options::Options;
use crate::report::document::Report;
use budget::supervised;
use std::path::Path;

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Optimized {
    /// The whole file.
    pub code: Vec<u8>,
    pub report: Report,
}

/// Optimizes `source`, the contents of the file at `path`.
pub fn optimize(path: &Path, source: &[u8], options: &Options) -> Result<Optimized, Fault> {
    options.require_in_range().map_err(Fault::new)?;
    supervised(path, source, options, steps::file)
}
