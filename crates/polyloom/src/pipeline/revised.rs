//! Optimizing a file with those revisions of its text that pay.

use super::{Optimized, file};
use crate::diag::Gain;
use crate::front::Unit;
use crate::front::revision::Purpose;
use crate::options::Options;
use crate::target::revised::Revised;
use std::path::Path;

/// Absent if none pays. A revision that misses its purpose would only keep more blocks allocated
/// at once, or make the file longer.
pub fn optimize(path: &Path, source: &[u8], unit: &Unit, options: &Options) -> Option<Optimized> {
    let mut revisions = unit.revisions(options.goal);
    while !revisions.is_empty() {
        let edited = Revised::new(source, unit, &revisions);
        let revised =
            Unit::read(path, &edited.text, options).ok()?.made_of(edited.stretches.clone());
        let (mut optimized, rewrites) =
            file::optimize(&edited.text, &revised, None, options).ok()?;
        let contracting = rewrites.iter().filter(|rewrite| !rewrite.replaced.is_empty());
        let spans: Vec<_> =
            contracting.map(|rewrite| revised.as_saved(rewrite.region.span)).collect();
        let (count, entries) = (revisions.len(), &mut optimized.report.regions);
        revisions.retain(|revision| match revision.purpose {
            Purpose::Contraction => {
                revision.vacated.iter().any(|&one| spans.iter().any(|span| span.contains(one)))
            }
            Purpose::TimeTiling(line) => {
                entries.iter().any(|entry| entry.line == line && entry.gains(Gain::TimeTiled))
            }
        });
        if revisions.len() == count {
            // A loop is not refused for text that the user did not write.
            entries.retain(|entry| entry.place.as_ref().is_none_or(|at| at.start < at.end));
            return Some(Optimized { code: edited.completed(optimized.code), ..optimized });
        }
    }
    None
}
