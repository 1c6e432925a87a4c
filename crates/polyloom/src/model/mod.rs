//! Regions to their polyhedral model.
//!
//! One walk over the region evaluates its integers and pointers symbolically and drafts the
//! statements; the drafts' places then become arrays. The walk is optimistic. Where a later part
//! shows that an earlier guess was wrong, it notes that in [`Lessons`] and starts again.

mod alignment;
mod arithmetic;
mod arrays;
mod assemble;
pub mod assumptions;
mod calls;
mod certainty;
pub mod conditions;
mod constant_rows;
mod counted;
mod display;
mod effects;
mod final_values;
mod flat_loops;
mod footprints;
mod induction;
mod integers;
mod intervals;
mod limits;
mod loads;
mod loops;
mod lvalues;
mod merging;
mod needs;
pub mod neighbours;
mod offsets;
mod overlap;
mod owners;
mod parameters;
mod passes;
mod places;
mod polynomial;
mod ranges;
mod reals;
pub mod reduction;
mod runs;
mod scaling;
pub mod scop;
mod sets;
mod shapes;
mod speculation;
mod spelling;
mod statements;
pub mod steering;
pub mod syntax;
#[cfg(test)]
mod tests;
mod touches;
mod walker;
pub mod writes;

pub use sets::below;

use crate::diag::{Refusal, Span};
use crate::ir::region::Region;
use scop::Scop;
use std::rc::Rc;
use walker::{Lessons, Walker};

/// Each walk but the last teaches something new, and real code needs two or three.
const MOST_WALKS: usize = 24;

#[derive(Clone, Debug)]
pub enum Failure {
    /// The span is that of the construct at fault.
    Refused(Refusal),
    Isl(polyloom_isl::Error),
}

impl From<polyloom_isl::Error> for Failure {
    fn from(error: polyloom_isl::Error) -> Failure {
        Failure::Isl(error)
    }
}

type Result<T> = std::result::Result<T, Failure>;

fn refuse<T>(span: Span, reason: impl Into<String>, help: impl Into<String>) -> Result<T> {
    Err(Failure::Refused(Refusal::new(span, reason, help)))
}

pub fn build(region: Rc<Region>) -> Result<Scop> {
    let mut lessons = Lessons::default();
    for _ in 0..MOST_WALKS {
        let mut walker = Walker::new(&region, lessons.clone())?;
        let walked = walker.block(&region.body);
        if walker.lessons == lessons {
            let outcome = walked.and_then(|()| walker.assemble(&region));
            if walker.lessons == lessons {
                return Ok(merging::merge(outcome?)?);
            }
        }
        lessons = walker.lessons;
    }
    refuse(
        region.span,
        "too many of the region's variables depend on one another's loops",
        "mark smaller regions, or declare each counter in its own loop",
    )
}
