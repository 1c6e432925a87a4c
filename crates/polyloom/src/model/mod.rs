//! Regions to their polyhedral model.
//!
//! The model runs the same instances on the same elements as the region does, wherever its
//! assumptions hold. It is built in layers, each of which uses only those before it:
//!
//! | Module | Its job |
//! |---|---|
//! | `scop` | The result, and the questions that later steps ask of it. |
//! | `symbolic` | Polynomials, parameters and access paths, and what must be assumed to compute with them. |
//! | `evaluate` | The value of an expression, given those of the variables. |
//! | `loops` | The iterations of a loop, and the variables that advance with it. |
//! | `walk` | The statements under the control flow that is affine, and their memory references. |
//! | `arrays` | The references gathered into arrays, with their dimensions recovered. |
//! | `overlap` | The tests that different arrays do not overlap. |
//! | `assemble` | The statements that are needed, their accesses, and one list of parameters. |
//! | `slices` | The parts of an array that meet only for unusual parameters, as arrays of their own. |
//! | `obligations` | The proof of what a rewritten tree takes for granted about memory. |
//! | `scopes` | Declarations for scalars that a first model shows to be shared for no reason. |
//!
//! There are two exceptions. An iterator's value after its loop is found from the loop on demand,
//! and the range of what a helper returns is found by walking its body.
//!
//! The walk is optimistic. Where a later part shows that an earlier guess was wrong, it adds to the
//! [`RestartConstraints`] and starts again.

mod arrays;
mod assemble;
mod declared;
mod evaluate;
mod loops;
mod obligations;
mod overlap;
pub mod scop;
mod scopes;
mod slices;
mod symbolic;
#[cfg(test)]
mod tests;
mod walk;
pub mod writes;

pub use evaluate::Variables;
pub use scop::{assumptions, neighbours, reduction};
pub use symbolic::sets::{below, length_around};

use crate::diag::{Refusal, Span};
use crate::ir::region::Region;
use evaluate::Evaluator;
use scop::Scop;
use std::rc::Rc;
use symbolic::{Context, RestartConstraints};

/// Each walk but the last adds a constraint, and real code needs two or three.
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
    let variables = Variables::of(&region);
    let scop = as_declared(&region, &variables)?;
    let Some(narrowed) = scopes::narrowed(&scop, &variables).map(Rc::new) else { return Ok(scop) };
    // A new block may hide the step of a `while` loop.
    let depth = |scop: &Scop| scop.statements.iter().map(|it| it.depth()).max();
    match as_declared(&narrowed, &Variables::of(&narrowed)) {
        Ok(other) if depth(&other) >= depth(&scop) => Ok(other),
        Ok(_) | Err(Failure::Refused(_)) => Ok(scop),
        failure => failure,
    }
}

fn as_declared(region: &Rc<Region>, variables: &Variables) -> Result<Scop> {
    let mut constraints = RestartConstraints::default();
    for _ in 0..MOST_WALKS {
        let known = constraints.count();
        let mut ev = Evaluator::new(Context::new(region, constraints)?, variables);
        let mut walked = walk::walk(&mut ev, &region.body);
        walked.iter_mut().for_each(|walk| arrays::carry_rows(&mut ev, walk));
        if ev.cx.constraints().count() == known {
            let outcome = walked.and_then(|walk| assemble::assemble(&mut ev, region, &walk));
            if ev.cx.constraints().count() == known {
                let scop = slices::separate(assemble::merge(outcome?)?)?;
                return obligations::check(declared::bounded(scop)?);
            }
        }
        constraints = ev.cx.constraints().clone();
    }
    refuse(
        region.span,
        "too many of the region's variables depend on one another's loops",
        "mark smaller regions, or declare each counter in its own loop",
    )
}
