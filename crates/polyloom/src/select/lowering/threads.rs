//! Which loop to run on several threads, and from how much work on.

use super::Lowering;
use crate::cost::sizes::{self, Extent, volume};
use crate::cost::strides;
use crate::cost::work;
use crate::diag::Gain;
use crate::options::Options;
use crate::plan::{LoopKind, Node, Threads, Threshold};
use crate::target::thresholds::{
    FEWEST_ITERATIONS, TERMS_AN_INSTANCE, WORK_TO_START, WORK_TO_WAKE,
};
use crate::transform::recipes::product;
use crate::transform::{Fallible, Group, Member, Row};
use itertools::Itertools;
use polyloom_isl::Result;

impl Lowering<'_> {
    /// The threads for the tiles of `row` as the group's next loop, if it may and should have them.
    pub fn threads(self, group: &Group, row: &Row, tile: i64) -> Result<Option<Threads>> {
        if self.can_share(group, row, tile)? { self.worthwhile(group, row) } else { Ok(None) }
    }

    /// Whether the threads are free, and `row` has enough independent tiles of this size for them.
    pub fn can_share(self, group: &Group, row: &Row, tile: i64) -> Result<bool> {
        Ok(self.may_thread && !group.carries(row)? && has_iterations(group, row, tile)?)
    }

    /// From how much work on threads pay for `row`, or its tiles. `None` if they never would.
    pub fn worthwhile(self, group: &Group, row: &Row) -> Result<Option<Threads>> {
        let each = group.deepest().into_iter().map(|it| Ok((it, extents(group, it)?)));
        let each: Vec<_> = each.collect::<Result<_>>()?;
        let heaviest = each.into_iter().rev().max_by_key(|(_, [_, extents])| volume(extents));
        let Some((member, [around, extents])) = heaviest else { return Ok(None) };
        let statement = group.statement(member);
        let is_product =
            (around.is_empty() || self.blocked) && product::is_product(group.scop, statement)?;
        let weight = work::weight(group.scop, statement);
        let threads = repaying(self.options, &around, &extents, weight, is_product);
        let variable = extents.iter().try_filter(|extent| Ok(extent.constant()?.is_none()))?.len();
        // Even unused, a parallel loop costs a call. A single row of work is worth that only where
        // it is all that the region does.
        let is_minor = group.scop.statements.iter().any(|other| other.depth() > extents.len());
        if (variable == 0 || is_minor) && variable < 2 && volume(&extents) < threads.minimum_work {
            return Ok(None);
        }
        Ok(Some(Threads { uneven: is_uneven(member, row)?, ..threads }))
    }

    /// The kind of a loop with these `threads` or none, and what holds inside it.
    pub fn start(self, group: &Group, threads: Option<Threads>) -> (LoopKind, Self) {
        let Some(threads) = threads else { return (LoopKind::Sequential, self) };
        self.note(group, Gain::Threaded, "iterations run on several threads");
        (LoopKind::Parallel(threads), Lowering { may_thread: false, ..self })
    }

    /// The loop `row` around the group.
    pub fn place(self, group: &Group, row: &Row, threads: Option<Threads>) -> Result<Node> {
        let (kind, inside) = self.start(group, threads);
        Ok(inside.lower(&group.enter(row)?)?.in_loop(kind))
    }
}

/// The threads for loops with these `extents` inside those `around`, at a `weight` an instance.
pub fn repaying(
    options: &Options,
    around: &[Extent],
    extents: &[Extent],
    weight: i64,
    is_product: bool,
) -> Threads {
    let least = |for_one: i64| {
        let usual = 2 * for_one * if is_product { TERMS_AN_INSTANCE } else { 1 };
        options.thread_work.map_or(usual, i64::from) / weight
    };
    let lengths = |all: &[Extent]| all.iter().map(|it| it.formula.to_piecewise()).collect_vec();
    let overall = (!around.is_empty() && options.thread_work.is_none()).then(|| Threshold {
        factors: [lengths(around), lengths(extents)].concat(),
        minimum: least(WORK_TO_START),
    });
    let minimum_work = least(if around.is_empty() { WORK_TO_START } else { WORK_TO_WAKE });
    Threads { uneven: false, work: lengths(extents), minimum_work, overall }
}

/// Whether the loop typically has enough tiles of this size to share out.
pub fn has_iterations(group: &Group, row: &Row, tile: i64) -> Result<bool> {
    let fewest = FEWEST_ITERATIONS.max(tile + 1);
    group.deepest().into_iter().try_any(|member| group.spans(member, row, fewest))
}

/// The extents of one of the member's iterators for each loop around the group, and of the others.
fn extents(group: &Group, member: &Member) -> Result<[Vec<Extent>; 2]> {
    let statement = group.statement(member);
    let mut free = vec![true; statement.depth()];
    for counter in member.plain_counters() {
        let slope = strides::slope(counter)?;
        if let Some(at) = (0..free.len()).find(|&at| free[at] && slope[at] != 0) {
            free[at] = false;
        }
    }
    let space = statement.domain.space();
    let mut extents = [Vec::new(), Vec::new()];
    for (at, is_free) in free.into_iter().enumerate() {
        let extent = sizes::extent(group.scop, &statement.domain, &space.coordinate(at))?;
        extents[usize::from(is_free)].extend(extent);
    }
    Ok(extents)
}

/// Whether a bound ties an iterator that the row moves to another iterator, as in a triangle.
fn is_uneven(member: &Member, row: &Row) -> Result<bool> {
    let slope = strides::slope(row.of(member.statement))?;
    let mut uneven = slope.iter().filter(|&&coefficient| coefficient != 0).count() > 1;
    for constraint in member.domain.remove_divs().simple_hull().constraints()? {
        let bound = strides::slope(&constraint.expression())?;
        let ties = bound.iter().filter(|&&coefficient| coefficient != 0).count() > 1;
        uneven |= ties && bound.iter().zip(&slope).any(|(a, b)| *a != 0 && *b != 0);
    }
    Ok(uneven)
}
