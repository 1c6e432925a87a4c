//! Unroll-and-jam: several iterations of an outer loop advance together through the inner one.
//!
//! ```c
//! for (i) for (j) S(i, j);                             /* before */
//! for (i += 2) for (j) { S(i, j); S(i + 1, j); }       /* after, where both run */
//! ```

use super::{Band, Group, Promoter, registers, retime, split};
use crate::plan::{LoopKind, Node};
use polyloom_isl::{Dim, Result, Set};

/// The body of the loop over groups of `factor` iterations of the outer loop. The `band` has two
/// loops, and encloses none. Each copy keeps in a register an element that is its own throughout.
///
/// Where only some copies run, they are a loop: innermost if `jams_edges`, and otherwise around
/// the inner loop, which is then free of tests.
pub fn unroll_and_jam(
    promoter: &Promoter,
    group: &Group,
    band: &Band,
    factor: i64,
    jams_edges: bool,
) -> Result<Node> {
    let depth = group.depth();
    let body = retime::map_runs(&group.leaves(band)?, |leaf| Ok(leaf.runs.detect_equalities()))?;
    let body = retime::strip_mine(&body, depth, 2, &[(0, factor)])?;
    let body = retime::map_runs(&body, |leaf| Ok(leaf.runs.coalesce()))?;
    let edge = |body: Node| {
        let body = if jams_edges { body } else { retime::interchange(&body, depth + 1, &[1, 0])? };
        Ok(retime::in_sequential_loops(body, 2))
    };
    let steady = |body: Node| {
        let nest = retime::in_loops(body, &[LoopKind::Sequential, LoopKind::Unrolled]);
        let own = |held: &registers::Held| Ok(held.is_read() && !held.repeats_elements()?);
        registers::hold(promoter, nest, depth + 1, Some(depth + 2), own)
    };
    split::around(&body, &steady_times(group, &body, factor)?)?.build(edge, steady)
}

/// The times of the inner loop at which each statement that spans both loops runs in every copy,
/// and if possible no other statement does.
fn steady_times(group: &Group, body: &Node, factor: i64) -> Result<Set> {
    let copy = group.depth() + 2;
    let mut steady = group.scop.space.tuple(copy).universe();
    let mut sporadic: Vec<Set> = Vec::new();
    for leaf in body.leaves() {
        let times = leaf.runs.domain().coalesce();
        let whole = split::full(&times, &[factor])?;
        if group.is_deepest(leaf.statement) && times.basic_set_count()? == 1 && !whole.is_empty()? {
            steady = steady.intersect(&whole);
        } else {
            sporadic.push(times.project_out(Dim::Set, copy, 1));
        }
    }
    let without =
        sporadic.iter().fold(steady.clone(), |steady, times| steady.subtract(times)).coalesce();
    let steady = if without.basic_set_count()? == 1 { without } else { steady };
    Ok(if steady.plain_is_universe()? { steady.space().empty() } else { steady })
}
