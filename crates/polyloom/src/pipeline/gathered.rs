//! Optimizing a file with the nests of its pipelines brought together.

use super::{Optimized, optimize_unit};
use crate::emit::moves::Moved;
use crate::front::Unit;
use crate::options::Options;
use std::path::Path;

/// Absent if no gathering pays. One pays if a region across it takes a temporary's storage away;
/// any other would only keep more blocks allocated at once.
pub fn optimize(path: &Path, source: &[u8], unit: &Unit, options: &Options) -> Option<Optimized> {
    let mut gatherings = unit.gatherings();
    while !gatherings.is_empty() {
        let moved = Moved::new(source, unit, &gatherings);
        let gathered = Unit::read(path, &moved.text, options).ok()?.made_of(moved.stretches);
        let (optimized, rewrites) = optimize_unit(&moved.text, &gathered, None, options).ok()?;
        let contracting = rewrites.iter().filter(|rewrite| !rewrite.replaced.is_empty());
        let spans: Vec<_> =
            contracting.map(|rewrite| gathered.as_saved(rewrite.region.span)).collect();
        let count = gatherings.len();
        gatherings.retain(|gathering| {
            gathering.statements().any(|one| spans.iter().any(|span| span.contains(one)))
        });
        if gatherings.len() == count {
            return Some(optimized);
        }
    }
    None
}
