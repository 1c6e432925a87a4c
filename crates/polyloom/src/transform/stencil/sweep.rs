//! The inside of a tile whose rows can be vectorized.

use super::band::Stencil;
use super::skew;
use crate::model::scop::StatementId;
use crate::plan::{LoopKind, Node};
use crate::transform::group::Group;
use crate::transform::lower::{Around, Lowering};
use polyloom_isl::{Dim, Result};

/// A front moves along the first axis, and takes each row through all the tile's time steps while
/// its neighbours are still in the cache.
pub fn build(lowering: &Lowering, tile: &Group, stencil: &Stencil, around: Around) -> Result<Node> {
    if stencil.grid.positions.len() == 1 {
        return steps(lowering, tile, stencil, around);
    }
    let front = tile.enter(&stencil.axes[0])?;
    Ok(steps(lowering, &front, stencil, around)?.in_loop(LoopKind::Sequential))
}

/// The loop over time, around the loops of the text.
pub fn steps(
    lowering: &Lowering,
    group: &Group,
    stencil: &Stencil,
    around: Around,
) -> Result<Node> {
    let step = group.as_written().enter(&stencil.time)?;
    let body = lowering.each(nests(&step, stencil)?.iter().map(|nest| step.only(nest)), around)?;
    Ok(body.in_loop(LoopKind::Sequential))
}

/// The statements of one step, in a legal order. They share loops only where they do in the text
/// and cover the same points, so that no loop holds a test.
fn nests(step: &Group, stencil: &Stencil) -> Result<Vec<Vec<StatementId>>> {
    let mut nests: Vec<Vec<StatementId>> = Vec::new();
    for component in step.components() {
        let earliest =
            nests.iter().rposition(|nest| waits_for(step, &component, nest)).unwrap_or(0);
        let mut home = None;
        for (at, nest) in nests.iter().enumerate().skip(earliest) {
            if run_together(step, stencil, nest[0], component[0])? {
                home = Some(at);
            }
        }
        match home {
            Some(at) => nests[at].extend(component),
            None => nests.push(component),
        }
    }
    Ok(nests)
}

fn waits_for(step: &Group, later: &[StatementId], earlier: &[StatementId]) -> bool {
    step.edges.iter().any(|edge| earlier.contains(&edge.ends().0) && later.contains(&edge.ends().1))
}

fn run_together(
    step: &Group,
    stencil: &Stencil,
    first: StatementId,
    second: StatementId,
) -> Result<bool> {
    let (a, b, depth) =
        (step.scop.statement(first), step.scop.statement(second), stencil.grid.depth);
    if a.shared_loops(b) < depth {
        return Ok(false);
    }
    let [own, other] = [a, b]
        .map(|statement| statement.domain.project_out(Dim::Set, depth, statement.depth() - depth));
    let mut together = own.is_equal(&other)?;
    for row in &stencil.axes {
        together = together && skew::same_function(row, first, second)?;
    }
    Ok(together)
}
