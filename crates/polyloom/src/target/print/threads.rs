//! OpenMP directives.

use super::lines::Line;
use super::printer::Printer;
use crate::loops::Index;
use itertools::Itertools;
use polyloom_isl::{PwAff, Result};

/// `#pragma omp` and these words, for a build with threads.
pub fn directive(printer: &Printer, words: &str) -> Line {
    Line::Directive(format!(
        "#ifdef {}\n#pragma omp {words}\n#endif",
        printer.require("PL_THREADED")
    ))
}

/// The directive that starts the `construct` on the region's team.
pub fn start(
    printer: &Printer,
    construct: &str,
    clauses: impl IntoIterator<Item = String>,
) -> Line {
    let words = [construct.into()].into_iter().chain(clauses);
    directive(printer, &words.chain([printer.require("PL_KEEP_FLAGS")]).join(" "))
}

/// The test that the product of `factors` is at least `minimum`, unless it is a constant.
pub fn reaches(printer: &Printer, factors: &[PwAff], minimum: i64) -> Result<Option<String>> {
    // In floating point, because the product of sizes may not fit in an integer.
    let test = |(product, minimum)| format!("(double){product} >= {minimum}");
    Ok(bound(printer, factors, minimum)?.map(test))
}

/// The two sides of that test, with the constant factors divided out.
pub fn bound(printer: &Printer, factors: &[PwAff], minimum: i64) -> Result<Option<(String, i128)>> {
    let factors: Vec<Index> =
        factors.iter().map(|factor| printer.indexer.value(factor)).try_collect()?;
    let known = factors.iter().filter_map(Index::as_number).fold(1, i128::saturating_mul).max(1);
    let unknown = factors.iter().filter(|factor| factor.as_number().is_none());
    let product = unknown.map(|factor| printer.operand(factor)).join(" * ");
    Ok((!product.is_empty()).then(|| (product, i128::from(minimum) / known)))
}
