//! One outer loop around nests that pass a temporary, so that only a slab of it exists at a time.

use super::group::{Group, Order, Row};
use super::lower::{Around, Lowering};
use super::parallel;
use crate::model::scop::StatementId;
use crate::options::{Fuse, Tiling};
use crate::plan::{LoopKind, Node, Threads};
use itertools::Itertools;
use polyloom_isl::Result;

/// The rows of a slab: enough to repay packing a product's other operand, and whole register blocks.
pub const SLAB_ROWS: i64 = 240;
/// The search for a common loop tries every loop of every nest.
const MOST_NESTS: usize = 12;

/// The group, a sequence of nests, with a run of them fused in a loop that carries nothing.
pub fn apply(lowering: &Lowering, group: &Group, around: Around) -> Result<Option<Node>> {
    let Order::Sequence(children) = &group.order else { return Ok(None) };
    if around.tiled
        || around.fused
        || lowering.options.fuse == Fuse::None
        || lowering.options.tiling != Tiling::Auto
    {
        return Ok(None);
    }
    let statements = children.iter().map(Order::statements).collect_vec();
    let child_of =
        |id: StatementId| statements.iter().position(|own| own.contains(&id)).unwrap_or(0);
    let passing =
        group.edges.iter().filter(|edge| group.scop.array(edge.dependence.array).home.is_none());
    let spans = passing.map(|edge| {
        (
            child_of(edge.ends().0),
            child_of(edge.ends().1),
            group.scop.array(edge.dependence.array).rank,
        )
    });
    let spans = spans.filter(|&(first, last, rank)| first < last && rank > 1).sorted();
    let runs = spans.coalesce(|a, b| {
        if b.0 <= a.1 { Ok((a.0, a.1.max(b.1), a.2.max(b.2))) } else { Err((a, b)) }
    });
    for (first, last, rank) in runs.filter(|(first, last, _)| last - first < MOST_NESTS) {
        let run = group.only(&statements[first..=last].concat());
        let Some(row) = common_row(&run, &statements[first..=last], Row(Default::default()))?
        else {
            continue;
        };
        // One plane of a deeper temporary is work enough.
        let height = if rank > 2 + group.depth() { 1 } else { SLAB_ROWS };
        if !parallel::has_iterations(&run, &row, height)? {
            continue;
        }
        let threads = if around.threaded { None } else { parallel::threads(lowering, &run, &row)? };
        let kind = threads.map_or(LoopKind::Sequential, |threads| {
            LoopKind::Parallel(Threads { uneven: true, ..threads })
        });
        lowering.note(&run, "fused", "nests share their outer loop, and pass a slab at a time");
        let rest = |part: &[Vec<StatementId>]| lowering.lower(&group.only(&part.concat()), around);
        let fused = lowering.place(
            &run,
            &row.tiles(height),
            kind,
            run.order.clone(),
            Around { fused: true, ..around },
        )?;
        return Ok(Some(Node::Sequence(vec![
            rest(&statements[..first])?,
            fused,
            rest(&statements[last + 1..])?,
        ])));
    }
    Ok(None)
}

/// Extends `row` by one outer loop of each nest, such that no dependence crosses its iterations.
fn common_row(run: &Group, nests: &[Vec<StatementId>], row: Row) -> Result<Option<Row>> {
    let Some((nest, later)) = nests.split_first() else { return Ok(Some(row)) };
    for own in run.only(nest).band()?.0 {
        let joined = Row(row.0.clone().into_iter().chain(own.0).collect());
        let so_far = run.only(&joined.0.keys().copied().collect_vec());
        if so_far.allows(&joined)?
            && !so_far.carries(&joined)?
            && let Some(whole) = common_row(run, later, joined)?
        {
            return Ok(Some(whole));
        }
    }
    Ok(None)
}
