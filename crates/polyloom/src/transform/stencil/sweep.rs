//! The inside of a tile whose rows can be vectorized.
//!
//! A front moves along the first axis, and takes each row through all the tile's time steps
//! while its neighbours are still in the cache.

use super::band::Stencil;
use crate::model::scop::StatementId;
use crate::plan::{LoopKind, Node};
use crate::transform::group::Group;
use crate::transform::lower::{Around, Lowering};
use polyloom_isl::Result;

pub fn build(lowering: &Lowering, tile: &Group, stencil: &Stencil, around: Around) -> Result<Node> {
    let front = (stencil.axes.len() > 1).then(|| stencil.axes[0].row.clone());
    let rows: Vec<_> = front.into_iter().chain([stencil.time.clone()]).collect();
    let step = tile.as_written().enter_all(&rows)?;
    let body = lowering.each(nests(&step, stencil)?.iter().map(|nest| step.only(nest)), around)?;
    Ok(rows.iter().fold(body, |body, _| body.in_loop(LoopKind::Sequential)))
}

/// The statements of one step, in a legal order. They share loops only where they do in the text
/// and cover the same points, so that no loop holds a test.
fn nests(step: &Group, stencil: &Stencil) -> Result<Vec<Vec<StatementId>>> {
    let mut nests: Vec<Vec<StatementId>> = Vec::new();
    for component in step.components() {
        match nests.last_mut() {
            Some(nest) if run_together(step, stencil, nest[0], component[0])? => {
                nest.extend(component)
            }
            _ => nests.push(component),
        }
    }
    Ok(nests)
}

fn run_together(
    step: &Group,
    stencil: &Stencil,
    first: StatementId,
    second: StatementId,
) -> Result<bool> {
    let (a, b) = (step.scop.statement(first), step.scop.statement(second));
    let mut together =
        a.depth() == b.depth() && a.shared_loops(b) == a.depth() && a.domain.is_equal(&b.domain)?;
    for row in stencil.axes.iter().map(|axis| &axis.row).chain([&stencil.time]) {
        together = together && row.of(first).plain_is_equal(row.of(second))?;
    }
    Ok(together)
}
