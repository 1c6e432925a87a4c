//! Loops that leave no loop in the code: unrolled ones, and the lanes of vectors.

use super::{Nest, leaf, live_times};
use crate::codegen::actions::{Item, ItemKind};
use crate::codegen::{errors, updates, vectors};
use crate::loops::{Index, Kind, Stmt};
use crate::plan::LoopKind;
use itertools::Itertools;
use polyloom_isl::{Dim, Error, Result, Set};
use std::ops::RangeInclusive;

/// A perfect nest of such loops whose actions run at all its points. One comparison shows that, where
/// each copy would take several.
pub(super) struct FullBlock {
    depth: usize,
    /// The values of each counter, outermost first.
    sides: Vec<RangeInclusive<i64>>,
}

impl FullBlock {
    /// The block of the loop `item`, whose counter has these `values`.
    fn of(item: &Item, values: &RangeInclusive<i64>, context: &Set) -> Result<Option<FullBlock>> {
        let (depth, actions) = (context.dim(Dim::Set)?, item.actions());
        let (mut sides, mut inner) = (vec![values.clone()], &item.children[0]);
        while let ItemKind::Loop(kind) = &inner.kind {
            let level = depth + sides.len();
            let side = match *kind {
                LoopKind::Lanes(lanes) => Some(0..=lanes as i64 - 1),
                LoopKind::Unrolled => actions[0].times[level + 1].coordinate_range(level)?,
                _ => None,
            };
            let Some(side) = side else { return Ok(None) };
            sides.push(side);
            inner = &inner.children[0];
        }
        if !has_only_actions(inner) {
            return Ok(None);
        }
        let outer = context.add_dims(Dim::Set, sides.len());
        let block = sides.iter().zip(depth..).fold(outer.clone(), |block, (side, at)| {
            block.lower_bound(Dim::Set, at, *side.start()).upper_bound(Dim::Set, at, *side.end())
        });
        for action in actions {
            if !action.times[depth + sides.len()].intersect(&outer).is_equal(&block)? {
                return Ok(None);
            }
        }
        Ok(Some(FullBlock { depth, sides }))
    }
}

fn has_only_actions(item: &Item) -> bool {
    matches!(item.kind, ItemKind::Action(_) | ItemKind::Sequence)
        && item.children.iter().all(has_only_actions)
}

impl Nest<'_> {
    pub(super) fn unrolled(&mut self, item: &Item, context: &Set) -> Result<Vec<Stmt>> {
        let depth = context.dim(Dim::Set)?;
        if let Some(block) = &self.full_block {
            return self.copies(item, block.sides[depth - block.depth].clone(), context);
        }
        let Some(times) = live_times(item, context)? else { return Ok(Vec::new()) };
        let values = times.coordinate_range(depth)?;
        let values = values.ok_or_else(|| Error::Failed(format!("cannot unroll {times}")))?;
        // What all copies need is tested once.
        let outer = times.remove_dims(Dim::Set, depth, 1).remove_unknown_divs();
        let shared = outer.unshifted_simple_hull().to_set().gist(context);
        let context = context.intersect(&shared);
        self.full_block = FullBlock::of(item, &values, &context)?;
        let copies = self.copies(item, values, &context);
        self.full_block = None;
        self.guarded(&shared, copies?)
    }

    fn copies(
        &mut self,
        item: &Item,
        values: RangeInclusive<i64>,
        context: &Set,
    ) -> Result<Vec<Stmt>> {
        let (depth, context) = (context.dim(Dim::Set)?, context.add_dims(Dim::Set, 1));
        let copy = |value: i64| {
            let inside = context.fix(Dim::Set, depth, value);
            self.iteration(item, None, Index::number(value.into()), &inside)
        };
        Ok(Kind::Unrolled.around(item.node, values.map(copy).flatten_ok().try_collect()?))
    }

    /// The body as vector statements, if each of its actions can run in all lanes or in none.
    pub(super) fn across_lanes(
        &self,
        body: &Item,
        lanes: usize,
        context: &Set,
    ) -> Result<Option<Vec<Stmt>>> {
        let action = match &body.kind {
            ItemKind::Action(action) => action,
            ItemKind::Sequence => {
                let parts = body.children.iter().map(|it| self.across_lanes(it, lanes, context));
                return Ok(parts.collect::<Result<Option<Vec<_>>>>()?.map(|parts| parts.concat()));
            }
            _ => return Ok(None),
        };
        let Some(mut untested) = self.untested(action, context)? else {
            return Ok(Some(Vec::new()));
        };
        let (lane, run) = (context.dim(Dim::Set)? - 1, action.job.as_run());
        if self.full_block.is_none() && run.is_some_and(|run| run.is_padded) {
            untested = action.times[lane + 1].eliminate(Dim::Set, lane, 1).gist(context);
        }
        let errors = self.errors.filter(|errors| errors.may_fail(body));
        if untested.involves_dims(Dim::Set, lane, 1)?
            || errors.is_some_and(|errors| errors.is_timed)
            || run.is_some_and(|run| updates::has_own_form(self.indexer.scop, run))
        {
            return Ok(None);
        }
        let Some(code) = vectors::job(self.site(context), &action.job, lanes)? else {
            return Ok(None);
        };
        let note = errors.map(|_| errors::untimed());
        self.guarded(&untested, [leaf(body, action, code)].into_iter().chain(note).collect())
            .map(Some)
    }
}
