//! From C text to C text: each region of a file takes the `steps`, or stays as written if one fails.

pub mod budget;
mod details;
mod dialect;
mod file;
mod illustration;
pub mod legal_set;
mod outcome;
mod revised;
mod sequential;
mod steered;
pub mod steps;
mod survey;

use crate::diag::Fault;
use crate::front::Unit;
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
    supervised(path, source, options, |path, source, options| {
        let unit = Unit::read(path, source, options)?;
        let target = if options.target_from_flags { unit.vector_unit() } else { options.target };
        let serial = options.serial || unit.dialect().forbids_threads;
        let options = &Options { target, serial, ..options.clone() };
        let steered = steered::span(&unit, options)?;
        let revised = steered.is_none().then(|| revised::optimize(path, source, &unit, options));
        match revised.flatten() {
            Some(optimized) => Ok(optimized),
            None => Ok(file::optimize(source, &unit, steered, options)?.0),
        }
    })
}
