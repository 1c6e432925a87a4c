//! The test, on entry to a function, that its sizes may be large enough for a region's new loops.
//!
//! It only picks one of two functions that do the same. So it need not be exact, but it must be
//! quick, and harmless for any sizes: it computes in integers that wrap.

use super::printer::Printer;
use super::threads;
use crate::loops::words;
use crate::plan::{BreakEven, Threshold};
use crate::target::splice::EntryTest;
use itertools::Itertools;
use polyloom_isl::Result;

/// Absent if any sizes may do.
pub fn test(printer: &Printer, sizes: &BreakEven) -> Result<Option<EntryTest>> {
    let mut alternatives = Vec::new();
    for thresholds in sizes.alone.iter().chain(&sizes.shared) {
        let tests = thresholds.iter().map(|it| reaches(printer, it)).flatten_ok();
        let tests: Vec<String> = tests.try_collect()?;
        alternatives.push(match &tests[..] {
            [] => return Ok(None),
            [only] => only.clone(),
            all => format!("({})", all.join(" && ")),
        });
    }
    let condition = alternatives.iter().unique().join(" || ");
    let named = printer.indexer.parameters.iter().zip(&printer.scop.parameters);
    let used = named.filter(|(name, _)| words(&condition).contains(&&***name));
    let sizes = used.map(|(name, it)| (name.to_string(), it.value.to_string())).collect_vec();
    Ok((!sizes.is_empty()).then_some(EntryTest { sizes, condition }))
}

fn reaches(printer: &Printer, least: &Threshold) -> Result<Option<String>> {
    let bound = threads::bound(printer, &least.factors, least.minimum)?.filter(|it| it.1 > 0);
    Ok(bound.map(|(product, minimum)| format!("1ULL * {product} >= {minimum}")))
}
