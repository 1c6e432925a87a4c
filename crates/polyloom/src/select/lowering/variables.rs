//! Which elements of an innermost loop are worth variables of their own.

use crate::model::scop::{ArrayId, Scop};
use crate::plan::{LoopKind, Node};
use crate::target::tuning::pixels::MOST_COEFFICIENTS;
use crate::transform::Promoter;
use crate::transform::registers::{Held, hold};
use itertools::Itertools;
use polyloom_isl::Result;

/// The independent loop at `depth` around `body`, whose own loops are written out. An element that
/// those update is stored once, after them. The few elements that every iteration reads, such as
/// a filter's coefficients, are read once, before the loop.
pub fn around_windows(promoter: &Promoter, body: Node, depth: usize) -> Result<Node> {
    let scop = promoter.scop;
    let has_home = |held: &Held| scop.array(held.array()).home.is_some();
    let is_accumulator = |held: &Held| {
        // A buffer whose values start here may yet become a variable.
        let mut first = held.references.iter().filter(|it| it.leaf == held.references[0].leaf);
        let starts_outside = has_home(held) || first.any(|it| it.access.reads);
        Ok(starts_outside && is_behind_a_pointer(scop, held.array()) && held.is_updated()?)
    };
    let are_coefficients = |held: &Held| {
        Ok(has_home(held)
            && is_behind_a_pointer(scop, held.array())
            && (2..=MOST_COEFFICIENTS).contains(&held.extents.iter().product())
            && !held.is_written())
    };
    let body = hold(promoter, body, depth + 1, None, is_accumulator)?;
    hold(promoter, body.in_loop(LoopKind::Independent), depth, Some(depth + 1), are_coefficients)
}

/// `root`, which has its buffers, with each sum that an innermost loop keeps in one of them held in
/// a variable, as it was before it was expanded.
pub fn buffered_sums(promoter: &Promoter, root: &Node) -> Result<Node> {
    sums(promoter, root, 0, &[])
}

/// `node` lies in `depth` loops. `arrays` are the buffers in scope that are no variables.
fn sums(promoter: &Promoter, node: &Node, depth: usize, arrays: &[ArrayId]) -> Result<Node> {
    let mut arrays = arrays.to_vec();
    match node {
        Node::Scope(buffers, _) => {
            arrays.extend(buffers.iter().filter(|it| !it.extents.is_empty()).map(|it| it.array));
        }
        Node::Loop(LoopKind::Sequential | LoopKind::Gang(_), body)
            if !arrays.is_empty() && is_straight(body) =>
        {
            let buffered =
                promoter.references(body, |id| arrays.contains(&id.of(promoter.scop).array));
            if !buffered.iter().any(|it| it.access.writes) {
                return Ok(node.clone());
            }
            // Another element of the array may share the sum's cell.
            let is_sum = |held: &Held| {
                let uses = buffered.iter().filter(|it| it.access.array == held.array()).count();
                Ok(uses == held.references.len() && held.is_updated()?)
            };
            return hold(promoter, node.clone(), depth, None, is_sum);
        }
        _ => {}
    }
    let inner = |child| sums(promoter, child, node.depth_inside(depth), &arrays);
    Ok(node.with_children(node.children().iter().map(inner).try_collect()?))
}

/// Whether `node` holds no loop, and no storage but variables.
fn is_straight(node: &Node) -> bool {
    match node {
        Node::Loop(..) | Node::Promotion(..) => false,
        Node::Scope(buffers, _) if buffers.iter().any(|it| !it.extents.is_empty()) => false,
        _ => node.children().iter().all(is_straight),
    }
}

/// Whether the compiler may be unable to tell the array from others.
fn is_behind_a_pointer(scop: &Scop, id: ArrayId) -> bool {
    let (array, is_object) = (scop.array(id), |it| scop.region.symbol(it).ty.is_array());
    array.rank > 0 && (array.home.is_none() || !array.symbol.is_some_and(is_object))
}
