//! From C text to C text. `steps` lists what happens to a file, and `entry` and `details` put the
//! results into the report. A region on which a step fails stays as written.

pub mod budget;
mod details;
mod entry;
pub mod legal_set;
mod revised;
mod sequential;
mod steps;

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
        let revised =
            (!options.has_user_schedule()).then(|| revised::optimize(path, source, &unit, options));
        revised.flatten().map_or_else(|| Ok(steps::file(source, &unit, options)?.0), Ok)
    })
}

mod file {
    use super::*;

    pub fn optimize(
        source: &[u8],
        unit: &Unit,
        _: Option<()>,
        options: &Options,
    ) -> Result<(Optimized, Vec<steps::Rewritten>), Fault> {
        steps::file(source, unit, options)
    }
}
