//! Elements that a loop uses again and again, held in registers while it runs.
//!
//! A compiler cannot do this where it has to assume that other pointers reach the element, and gcc
//! forgets `restrict` inside a parallel region.

mod slots;

use super::lower::Lowering;
use crate::model::scop::{Access, Array, ArrayId, Scop};
use crate::model::syntax;
use crate::plan::{LoopKind, Node};
use crate::timeline;
use itertools::Itertools;
use polyloom_isl::{Dim, Result};
use slots::{Promoting, Use};

/// More coefficients than this would not stay in registers.
const MOST_COEFFICIENTS: i64 = 32;

/// `nest` is a loop at `depth` around an unrolled loop. Each copy's own element
/// is promoted, if the loop does not move it.
pub fn promote(lowering: &Lowering, scop: &Scop, nest: Node, depth: usize) -> Result<Node> {
    let is_own = |_: &Array, held: &[&Use]| {
        let same_element = held[0].slots.apply_range(&held[0].slots.reverse());
        let shared =
            timeline::together(&same_element, depth).order_lt(Dim::In, depth, Dim::Out, depth);
        Ok(held.iter().any(|one| one.access.reads) && shared.is_empty()?)
    };
    Promoting { lowering, scop, depth, unrolled: Some(depth + 1) }.around(nest, is_own)
}

/// `nest` is a loop at `depth` around unrolled loops. The few elements that it
/// reads in every iteration, such as a filter's coefficients, are read once before it.
pub fn coefficients(lowering: &Lowering, scop: &Scop, nest: Node, depth: usize) -> Result<Node> {
    let is_wanted = |array: &Array, held: &[&Use]| {
        let count: i64 = held[0].extents.iter().product();
        Ok(array.home.is_some()
            && is_behind_a_pointer(scop, array)
            && (2..=MOST_COEFFICIENTS).contains(&count)
            && held.iter().all(|one| !one.access.writes))
    };
    Promoting { lowering, scop, depth, unrolled: Some(depth + 1) }.around(nest, is_wanted)
}

/// `body` lies in `depth` loops. An element that its unrolled loops update is stored once, after them.
pub fn accumulators(lowering: &Lowering, scop: &Scop, body: Node, depth: usize) -> Result<Node> {
    let is_wanted = |array: &Array, held: &[&Use]| {
        // A buffer whose values start here may yet become a variable.
        let mut first = held.iter().filter(|one| one.leaf == held[0].leaf);
        let starts_outside = array.home.is_some() || first.any(|one| one.access.reads);
        Ok(starts_outside && is_behind_a_pointer(scop, array) && is_updated(held)?)
    };
    Promoting { lowering, scop, depth, unrolled: None }.around(body, is_wanted)
}

/// `node`, which lies in `depth` loops and has its buffers, with each sum that an innermost loop
/// keeps in one of them held in a variable, as it was before it was expanded. `arrays` are the
/// buffers in scope that are no variables.
pub fn buffered_sums(
    lowering: &Lowering,
    scop: &Scop,
    node: &Node,
    depth: usize,
    arrays: &[ArrayId],
) -> Result<Node> {
    let mut arrays = arrays.to_vec();
    match node {
        Node::Scope(buffers, _) => {
            arrays.extend(buffers.iter().filter(|it| !it.extents.is_empty()).map(|it| it.array));
        }
        Node::Loop(LoopKind::Sequential, body) if !arrays.is_empty() && is_straight(body) => {
            let statements = body.leaves().into_iter().map(|leaf| scop.statement(leaf.statement));
            let accesses = statements.flat_map(|statement| &statement.accesses).collect_vec();
            let is_sum = |access: &&Access| access.writes && arrays.contains(&access.array);
            if !accesses.iter().any(is_sum) {
                return Ok(node.clone());
            }
            // Another element of the array may share the sum's cell.
            let is_wanted = |_: &Array, held: &[&Use]| {
                let array = held[0].access.array;
                let uses = accesses.iter().filter(|access| access.array == array).count();
                Ok(arrays.contains(&array) && uses == held.len() && is_updated(held)?)
            };
            return Promoting { lowering, scop, depth, unrolled: None }
                .around(node.clone(), is_wanted);
        }
        _ => {}
    }
    let depth = node.depth_inside(depth);
    let inner = |child| buffered_sums(lowering, scop, child, depth, &arrays);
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

/// Whether one of the uses writes its slot more than once in one execution of the promotion.
fn is_updated(held: &[&Use]) -> Result<bool> {
    let writes = held.iter().filter(|one| one.access.writes);
    writes.map(|one| one.place.is_injective()).process_results(|mut once| !once.all(|it| it))
}

/// Whether the compiler may be unable to tell the array from others.
fn is_behind_a_pointer(scop: &Scop, array: &Array) -> bool {
    let is_object = |symbol| syntax::is_array(&scop.region.symbol(symbol).ty);
    array.rank > 0 && (array.home.is_none() || !array.symbol.is_some_and(is_object))
}
