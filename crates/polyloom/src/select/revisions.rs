//! The choice among the revisions of a file's text, such as hoisted allocations and chunked time loops.
//!
//! The file is decided with all its revisions made. Those that miss their purpose would only keep
//! more blocks allocated at once, or make the file longer, so they are dropped and it is decided again.

use super::{Selector, rules};
use crate::diag::Fault;
use crate::front::Unit;
use crate::options::Options;
use crate::target::revised::Revised;
use std::path::Path;

/// The text with the revisions that pay, which may be none, and the selector for its regions.
pub fn choose<'a>(
    path: &Path,
    source: &[u8],
    unit: Unit,
    options: &'a Options,
) -> Result<(Revised, Selector<'a>), Fault> {
    let mut revisions =
        if options.has_user_schedule() { Vec::new() } else { unit.revisions(options.goal) };
    while !revisions.is_empty() {
        let (revised, count) = (Revised::new(source, &unit, &revisions), revisions.len());
        let Ok(selector) = decided(path, &revised, options) else { break };
        revisions.retain(|revision| {
            selector.planned().any(|region| rules::achieves(revision, &selector.unit(), region))
        });
        if revisions.len() == count {
            return Ok((revised, selector));
        }
    }
    Ok((Revised::new(source, &unit, &[]), Selector::new(unit, options)?))
}

fn decided<'a>(
    path: &Path,
    revised: &Revised,
    options: &'a Options,
) -> Result<Selector<'a>, Fault> {
    let unit = Unit::read(path, &revised.text, options)?.made_of(revised.stretches.clone());
    Selector::new(unit, options)?.decide_ahead()
}
