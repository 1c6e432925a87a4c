//! Slabs of rows, for the stages that are recurrences along a row.
//!
//! ```c
//! for (y) { A(y); for (x) s[y] += t[y][x]; B(y); }                      /* before */
//! for (y0 += 8) { for (y) A(y); for (x) { s[y0] += …; s[y0 + 1] += …; … } for (y) B(y); }
//! ```
//!
//! The chains of a slab's rows then hide each other's latency.

use super::nest::{Nest, Reach, parts};
use crate::plan::{LoopKind, Node};
use crate::target::tuning::jam::CHAINS;
use crate::transform::{retime, split};
use itertools::Itertools;
use polyloom_isl::Result;

/// For each part of a nest's body, whether the rows of a slab can advance through it together.
pub fn jammable(nest: &Nest) -> Result<Vec<bool>> {
    let chains = &nest.pipeline.placement.chains;
    let is_chain = |id| chains.get(&id) == Some(&nest.level);
    let each = parts(nest.body).iter().map(|part| part.leaves().iter().all(|it| is_chain(it.0)));
    let mut jammable = each.collect_vec();
    for dependence in nest.dependences() {
        let (from, to) = nest.part_numbers(dependence);
        if to <= from && jammable[to..=from].contains(&true) {
            let reach = nest.reach(dependence, nest.level)?;
            if !matches!(reach, Reach::Absent | Reach::Within(0)) {
                jammable[to..=from].fill(false);
            }
        }
    }
    Ok(jammable)
}

/// The `count` loops of a chain, whose leaves lie in the loop over rows at `depth`, as a part of
/// the body of the loop over slabs.
pub fn jammed(leaves: &Node, depth: usize, count: usize) -> Result<Node> {
    let body = retime::strip_mine(leaves, depth, count + 1, &[(0, CHAINS)])?;
    let body = retime::map_runs(&body, |leaf| Ok(leaf.runs.coalesce()))?;
    Ok(retime::in_sequential_loops(body.in_loop(LoopKind::Unrolled), count))
}

/// `node`, at `depth`, with the rows written out only in the slabs that have them all. That is
/// known once any strips are cut.
pub fn without_tests(node: &Node, depth: usize) -> Result<Node> {
    let (Node::Loop(LoopKind::Sequential, inner), [only]) = (node, node.children()) else {
        let children = node.children().iter().map(|it| without_tests(it, node.depth_inside(depth)));
        return Ok(node.with_children(children.try_collect()?));
    };
    let Node::Loop(LoopKind::Unrolled, body) = &**inner else {
        return Ok(without_tests(only, depth + 1)?.in_loop(LoopKind::Sequential));
    };
    let edge = |body| Ok(retime::in_sequential_loops(body, 2));
    let whole = body
        .leaves()
        .into_iter()
        .map(|leaf| split::full(&leaf.runs.domain().coalesce(), &[CHAINS]));
    let whole: Vec<_> = whole.try_collect()?;
    match whole.into_iter().reduce(|all, next| all.intersect(&next)) {
        Some(steady) if !steady.is_empty()? => split::around(body, &steady.coalesce())?
            .build(edge, |body| {
                Ok(retime::in_loops(body, &[LoopKind::Sequential, LoopKind::Unrolled]))
            }),
        _ => edge(Node::clone(body)),
    }
}
