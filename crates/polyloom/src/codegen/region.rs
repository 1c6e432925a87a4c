//! The three steps from a verified plan to C.

use crate::model::scop::Scop;
use crate::plan::Threshold;
use crate::target::prelude::Prelude;
use crate::target::splice::Rewrite;
use crate::verify::{Rejection, Verified};

pub fn rewrite(
    original: &Scop,
    verified: &Verified,
    prelude: &Prelude,
    summary: &str,
    worthwhile: &[Threshold],
) -> Result<Rewrite, Rejection> {
    let checked =
        crate::verify::check_loops(super::generate(original, verified, prelude.is_taken)?)?;
    Ok(crate::target::print::region(&checked, prelude, summary, worthwhile)?)
}
