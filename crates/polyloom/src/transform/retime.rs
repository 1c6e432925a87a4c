//! New counters for finished loops: interchange, shifting, strip-mining and collapsing.
//!
//! Each function takes the body of the loops that it changes, and returns the body of those that
//! replace them. `depth` is the number of loops around the first. Only the times of the leaves
//! change, by a substitution of the old counters, so the body must hold no scope or promotion.

use crate::plan::{Leaf, LoopKind, Node, Promoted};
use itertools::Itertools;
use polyloom_isl::{Aff, Dim, Map, MultiAff, Result, Set, Space};

/// `body` inside loops of these `kinds`, the first outermost.
pub fn in_loops(body: Node, kinds: &[LoopKind]) -> Node {
    kinds.iter().cloned().rfold(body, Node::in_loop)
}

pub fn in_sequential_loops(body: Node, count: usize) -> Node {
    in_loops(body, &vec![LoopKind::Sequential; count])
}

/// `node` with all its loops written out. They must have constant bounds.
pub fn unroll(node: &Node) -> Node {
    match node {
        Node::Loop(_, body) => unroll(body).in_loop(LoopKind::Unrolled),
        _ => node.with_children(node.children().iter().map(unroll).collect()),
    }
}

/// The same tree with each leaf replaced, in order.
pub fn map_leaves(node: &Node, mut change: impl FnMut(&Leaf) -> Result<Leaf>) -> Result<Node> {
    let changed = node.filter_map_leaves(&mut |leaf| change(leaf).map(Some))?;
    Ok(changed.unwrap_or(Node::Sequence(Vec::new())))
}

/// The same tree with new [`Leaf::runs`].
pub fn map_runs(node: &Node, mut runs: impl FnMut(&Leaf) -> Result<Map>) -> Result<Node> {
    map_leaves(node, |leaf| Ok(Leaf { runs: runs(leaf)?, ..leaf.clone() }))
}

/// The points of `set` whose coordinates from `first` on count from 0 up to these `lengths`.
pub fn boxed(set: Set, first: usize, lengths: &[i64]) -> Set {
    (first..).zip(lengths).fold(set, |set, (at, length)| {
        set.lower_bound(Dim::Set, at, 0).upper_bound(Dim::Set, at, length - 1)
    })
}

/// Puts `new` counters in place of the `old` ones from `depth` on. `values` gives the old ones as
/// functions of a leaf's new time.
pub fn substitute(
    body: &Node,
    depth: usize,
    (old, new): (usize, usize),
    values: impl Fn(&Space) -> Result<Vec<Aff>>,
) -> Result<Node> {
    map_leaves(body, |leaf| {
        let count = leaf.runs.dim(Dim::In)? - old + new;
        let time = leaf.runs.space().tuple(count);
        let mut counters = (0..count).map(|at| time.coordinate(at)).collect_vec();
        counters.splice(depth..depth + new, values(&time)?);
        let before = time.function(&counters);
        let promoted = |it: &Promoted| Promoted { slot: it.slot.pullback(&before), ..*it };
        Ok(Leaf {
            statement: leaf.statement,
            runs: leaf.runs.preimage_domain(&before),
            promoted: leaf.promoted.iter().map(promoted).collect(),
        })
    })
}

/// Permutes some loops, which must form a band. The one that was `k`th becomes `places[k]`th.
pub fn interchange(body: &Node, depth: usize, places: &[usize]) -> Result<Node> {
    let counters = |time: &Space| Ok(places.iter().map(|at| time.coordinate(depth + at)).collect());
    substitute(body, depth, (places.len(), places.len()), counters)
}

/// From the times after [`interchange`] of the last loops to those before.
pub fn permutation(time: &Space, depth: usize, places: &[usize]) -> MultiAff {
    let counters = (0..depth).chain(places.iter().map(|at| depth + at));
    time.function(&counters.map(|at| time.coordinate(at)).collect_vec())
}

/// Makes a loop count from 0 and not from `first`, a function of its time that does not involve its
/// own counter.
pub fn shift(body: &Node, depth: usize, first: &Aff) -> Result<Node> {
    substitute(body, depth, (1, 1), |time| {
        let first = first.add_dims(Dim::In, time.dim(Dim::Set)? - depth - 1);
        Ok(vec![time.coordinate(depth).add(&first)])
    })
}

/// Strip-mines some of `count` loops, which then count strips. Each of the `inner` loops names the
/// loop that it divides and its own length, counts from 0, and goes inside all the `count`. That is
/// an interchange, so they must form a band. A loop may be divided again: `[(0, 2), (0, 4)]` makes
/// `x` into `8 a + 4 b + c`.
///
/// The new counters are coordinates and not quotients, which keeps every later set free of divisions.
pub fn strip_mine(body: &Node, depth: usize, count: usize, inner: &[(usize, i64)]) -> Result<Node> {
    let body = substitute(body, depth, (count, count + inner.len()), |time| {
        let mut counters = (depth..depth + count).map(|at| time.coordinate(at)).collect_vec();
        for (at, &(divided, length)) in (depth + count..).zip(inner) {
            counters[divided] = counters[divided].scale(length).add(&time.coordinate(at));
        }
        Ok(counters)
    })?;
    let lengths = inner.iter().map(|&(_, length)| length).collect_vec();
    map_runs(&body, |leaf| {
        let times = leaf.runs.space().domain().universe();
        Ok(leaf.runs.intersect_domain(&boxed(times, depth + count, &lengths)))
    })
}

/// Puts a loop over tiles of `size` iterations around a loop, which keeps its counter.
pub fn tile(body: &Node, depth: usize, size: i64) -> Result<Node> {
    map_runs(body, |leaf| {
        let runs = leaf.runs.insert_dims(Dim::In, depth, 1);
        let time = runs.space().domain();
        let (start, own) = (time.coordinate(depth).scale(size), time.coordinate(depth + 1));
        let inside = start.le_set(&own).intersect(&own.lt_set(&start.add_constant(size)));
        Ok(runs.intersect_domain(&inside))
    })
}

/// Makes one loop of two, of which the second counts from 0 up to `length`. `None` if it would
/// have gaps.
pub fn collapse(body: &Node, depth: usize, length: i64) -> Result<Option<Node>> {
    let mut is_gapless = true;
    let collapsed = map_runs(body, |leaf| {
        let time = leaf.runs.space().domain();
        let counter = time.coordinate(depth).scale(length).add(&time.coordinate(depth + 1));
        let after = time.identity().set_at(depth, &counter).drop_dims(Dim::Out, depth + 1, 1);
        let runs = leaf.runs.apply_domain(&after.to_map());
        let range = runs.domain().remove_divs();
        is_gapless &= range.is_subset(&runs.domain())?;
        Ok(runs.intersect_domain(&range))
    })?;
    Ok(is_gapless.then_some(collapsed))
}
