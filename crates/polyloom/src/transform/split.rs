//! Index-set splitting: a loop becomes the iterations before, during and after a steady stretch.
//!
//! ```c
//! for (x = 0; x < n; x++) b[x] = a[max(x - 1, 0)];      /* before */
//! b[0] = a[0]; for (x = 1; x < n; x++) b[x] = a[x - 1]; /* after */
//! ```
//!
//! The iterations keep their order, so a split is always legal.

use crate::plan::{Leaf, Node};
use crate::timeline;
use itertools::Itertools;
use polyloom_isl::{Aff, Dim, Map, Result, Set};

/// The bodies of the three loops that replace one. A part in which nothing runs is absent.
pub struct Parts {
    pub before: Option<Node>,
    pub steady: Option<Node>,
    pub after: Option<Node>,
}

impl Parts {
    /// The loops that `steady` makes of that part, between those that `edge` makes of the others.
    pub fn build(
        self,
        edge: impl Fn(Node) -> Result<Node>,
        steady: impl Fn(Node) -> Result<Node>,
    ) -> Result<Node> {
        let loops = [self.before.map(&edge), self.steady.map(steady), self.after.map(&edge)];
        Ok(Node::sequence(loops.into_iter().flatten().try_collect()?))
    }
}

/// Splits the loop around `body`. For each time of the loops around it, the steady stretch reaches
/// from its first time in `steady` to its last.
pub fn around(body: &Node, steady: &Set) -> Result<Parts> {
    let counter = steady.dim(Dim::Set)? - 1;
    let same_outer = timeline::together(&steady.space().map_from_set().universe_map(), counter);
    let earlier = steady.apply(&same_outer.order_gt(Dim::In, counter, Dim::Out, counter));
    let up_to = earlier.union(steady).coalesce().remove_redundancies();
    let is_convex = steady.basic_set_count()? <= 1 && steady.remove_divs().is_subset(steady)?;
    let steady = &if is_convex {
        steady.clone()
    } else {
        let later = steady.apply(&same_outer.order_lt(Dim::In, counter, Dim::Out, counter));
        let gaps = earlier.intersect(&later).subtract(steady);
        if gaps.is_empty()? { steady.clone() } else { steady.union(&gaps).coalesce() }
    };
    let before = during(body, &up_to)?;
    Ok(Parts {
        before: before.map(|before| outside(&before, steady)).transpose()?.flatten(),
        steady: during(body, steady)?,
        after: outside(body, &up_to)?,
    })
}

/// Splits the loop at `depth` around `body` at the bounds of the convex set `steady`. Unlike
/// [`around`], this keeps the parts convex where `steady` may be empty.
pub fn at_bounds(body: &Node, steady: &Set, depth: usize) -> Result<Parts> {
    let mut started = steady.space().universe();
    for position in positions(steady, depth, |factor| factor > 0)? {
        started = started.intersect(&position.ge_set(&steady.space().constant(0)));
    }
    Ok(Parts {
        before: during(body, &started.complement().coalesce())?,
        steady: during(body, &steady.intersect(&started))?,
        after: during(body, &started.subtract(steady).coalesce())?,
    })
}

/// How far the counter at `depth` lies above each lower bound that holds throughout `times`, for
/// the bounds in which it has a `suitable` factor.
pub fn positions(times: &Set, depth: usize, suitable: fn(i64) -> bool) -> Result<Vec<Aff>> {
    let mut positions = Vec::new();
    for bound in times.simple_hull().constraints()? {
        let factor = bound.expression().coefficient(Dim::In, depth).to_i64()?;
        if suitable(factor.abs()) && (factor > 0 || bound.is_equality()?) {
            positions.push(bound.expression().scale(factor.signum()));
        }
    }
    Ok(positions)
}

/// The values of the outer `count` counters at which something in `body` may run.
pub fn times(body: &Node, count: usize) -> Result<Option<Set>> {
    let mut distinct: Vec<Set> = Vec::new();
    for leaf in body.leaves() {
        let time = leaf.runs.domain();
        let time = time.remove_dims(Dim::Set, count, time.dim(Dim::Set)? - count).remove_divs();
        if !distinct.last().map_or(Ok(false), |last| last.plain_is_equal(&time))? {
            distinct.push(time);
        }
    }
    Ok(distinct.into_iter().tree_reduce(|a, b| a.union(&b)))
}

/// What runs in `node` while the outer counters lie in `times`.
pub fn during(node: &Node, times: &Set) -> Result<Option<Node>> {
    restricted(node, times, Map::intersect_domain)
}

/// What runs in `node` while the outer counters do not lie in `times`.
fn outside(node: &Node, times: &Set) -> Result<Option<Node>> {
    // Only the constraints that a leaf can violate cut it into pieces.
    restricted(node, times, |runs, times| runs.subtract_domain(&times.gist(&runs.domain())))
}

fn restricted(
    node: &Node,
    times: &Set,
    restrict: impl Fn(&Map, &Set) -> Map,
) -> Result<Option<Node>> {
    let outer = times.dim(Dim::Set)?;
    node.filter_map_leaves(&mut |leaf| {
        let times = times.add_dims(Dim::Set, leaf.runs.dim(Dim::In)? - outer);
        let runs = timeline::non_empty_part(&restrict(&leaf.runs, &times))?.coalesce();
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
