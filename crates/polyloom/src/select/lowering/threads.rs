//! Which loop to run on several threads, and from how much work on.

use super::Lowering;
use crate::cost::sizes::{self, Extent, volume};
use crate::cost::strides;
use crate::cost::work;
use crate::diag::Gain;
use crate::plan::{LoopKind, Node, Threads};
use crate::target::thresholds::{
    FEWEST_ITERATIONS, PRODUCT_WORK_TO_START, WORK_TO_START, WORK_TO_WAKE,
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
        let each = group.deepest().into_iter().map(|it| Ok((it, remaining_extents(group, it)?)));
        let each: Vec<_> = each.collect::<Result<_>>()?;
        let heaviest = each.into_iter().rev().max_by_key(|(_, extents)| volume(extents));
        let Some((member, extents)) = heaviest else { return Ok(None) };
        let statement = group.statement(member);
        let is_repeated = extents.len() < statement.depth();
        let usual = match is_repeated {
            true => WORK_TO_WAKE,
            false if product::is_product(group.scop, statement)? => PRODUCT_WORK_TO_START,
            false => WORK_TO_START,
        };
        let minimum_work =
            self.options.thread_work.map_or(usual, i64::from) / work::weight(group.scop, statement);
        let variable = extents.iter().try_filter(|extent| Ok(extent.constant()?.is_none()))?.len();
        // Even unused, a parallel loop costs a call. A single row of work is worth that only where
        // it is all that the region does.
        let is_minor = group.scop.statements.iter().any(|other| other.depth() > extents.len());
        if (variable == 0 || is_minor) && variable < 2 && volume(&extents) < minimum_work {
            return Ok(None);
        }
        let work = extents.iter().map(|extent| extent.formula.to_piecewise()).collect();
        Ok(Some(Threads { uneven: is_uneven(member, row)?, work, minimum_work }))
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

/// Whether the loop typically has enough tiles of this size to share out.
pub fn has_iterations(group: &Group, row: &Row, tile: i64) -> Result<bool> {
    let fewest = FEWEST_ITERATIONS.max(tile + 1);
    group.deepest().into_iter().try_any(|member| group.spans(member, row, fewest))
}

/// The extents of the member's iterators, less one iterator for each loop around the group.
fn remaining_extents(group: &Group, member: &Member) -> Result<Vec<Extent>> {
    let statement = group.statement(member);
    let mut free = vec![true; statement.depth()];
    for counter in member.plain_counters() {
        let slope = strides::slope(counter)?;
        if let Some(at) = (0..free.len()).find(|&at| free[at] && slope[at] != 0) {
            free[at] = false;
        }
    }
    let space = statement.domain.space();
    let extents = (0..free.len())
        .filter(|&at| free[at])
        .map(|at| sizes::extent(group.scop, &statement.domain, &space.coordinate(at)));
    extents.flatten_ok().collect()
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
