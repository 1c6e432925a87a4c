//! The loops of the user's schedule, in the user's order.
//!
//! They are neither interchanged, fused, distributed nor jammed. They gain threads, and tiles if
//! the user gave sizes.

use super::{Lowering, tiles};
use crate::model::scop::StatementId;
use crate::plan::{Node, Threads};
use crate::transform::{Group, Order};
use itertools::Itertools;
use polyloom_isl::{Aff, Dim, Result};

/// `parallel` are the counters of the loops that the user wants threaded. With none, cost decides.
pub fn lower(mut at: Lowering, group: &Group, parallel: &[(StatementId, Aff)]) -> Result<Node> {
    let (row, body) = match &group.order {
        Order::Leaf(_) => return Ok(group.unchanged()),
        Order::Sequence(_) => {
            let parts = group.parts().into_iter().map(|part| lower(at, &part, parallel));
            return Ok(Node::sequence(parts.try_collect()?));
        }
        Order::Loop(row, body) => (row, body),
    };
    at.tiled |= row.0.values().any(|counter| counter.dim(Dim::Div) != Ok(0));
    if !at.tiled
        && let Some(tiles) = tiles::given(at, group, |at, tile| lower(at, tile, parallel))?
    {
        return Ok(tiles);
    }
    let is_asked = |(id, counter): &(StatementId, Aff)| {
        row.0.get(id).is_some_and(|own| own.plain_is_equal(counter) == Ok(true))
    };
    let threads = if parallel.is_empty() {
        at.threads(group, row, 1)?
    } else {
        let is_threaded =
            !at.options.serial && parallel.iter().any(is_asked) && !group.carries(row)?;
        is_threaded.then(Threads::default)
    };
    let (kind, at) = at.start(group, threads);
    Ok(lower(at, &group.with_order((**body).clone()).enter(row)?, parallel)?.in_loop(kind))
}
