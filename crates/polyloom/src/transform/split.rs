//! Splitting a loop into the iterations before, during and after a steady stretch.
//!
//! The iterations keep their order, so a split is always legal.

use crate::plan::{Leaf, Node};
use polyloom_isl::{Dim, Result, Set};

/// The bodies of the three loops that replace one. A part in which nothing runs is absent.
pub struct Parts {
    pub before: Option<Node>,
    pub steady: Option<Node>,
    pub after: Option<Node>,
}

/// Splits the loop around `body`. `steady` is a set of its times that, for each time of the loops
/// around it, is one interval or empty.
pub fn around(body: &Node, steady: &Set) -> Result<Parts> {
    let counter = steady.dim(Dim::Set)? - 1;
    let same_outer =
        crate::timeline::together(&steady.space().map_from_set().universe_map(), counter);
    let up_to = steady
        .apply(&same_outer.order_gt(Dim::In, counter, Dim::Out, counter))
        .union(steady)
        .coalesce();
    Ok(Parts {
        before: during(body, &up_to.subtract(steady).coalesce())?,
        steady: during(body, steady)?,
        after: during(body, &up_to.complement().coalesce())?,
    })
}

/// What runs in `node` while the outer counters lie in `times`.
pub fn during(node: &Node, times: &Set) -> Result<Option<Node>> {
    let outer = times.dim(Dim::Set)?;
    node.filter_map_leaves(&mut |leaf| {
        let times = times.add_dims(Dim::Set, leaf.runs.dim(Dim::In)? - outer);
        let runs = crate::timeline::non_empty_part(&leaf.runs.intersect_domain(&times))?.coalesce();
        Ok((!runs.is_empty()?).then(|| Leaf { runs, ..leaf.clone() }))
    })
}

/// The times, without their last `lengths.len()` counters, at which `time` holds for every value
/// of those counters from 0 up to its length. `time` must be convex.
pub fn full(time: &Set, lengths: &[i64]) -> Result<Set> {
    lengths.iter().rev().try_fold(time.clone(), |time, &length| {
        let last = time.dim(Dim::Set)? - 1;
        let at = |value| time.fix(Dim::Set, last, value).project_out(Dim::Set, last, 1);
        Ok(at(0).intersect(&at(length - 1)).remove_redundancies())
    })
}
