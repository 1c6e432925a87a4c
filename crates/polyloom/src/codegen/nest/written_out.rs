//! Loops that leave no loop in the code: unrolled ones, and the lanes of vectors.

use super::{Nest, leaf, untested};
use crate::codegen::actions::{Item, ItemKind};
use crate::codegen::{errors, updates, vectors};
use crate::loops::{Index, Kind, Stmt};
use itertools::Itertools;
use polyloom_isl::{Dim, Error, Result, Set};

impl Nest<'_> {
    pub(super) fn unrolled(
        &mut self,
        item: &Item,
        times: &Set,
        context: &Set,
    ) -> Result<Vec<Stmt>> {
        let depth = context.dim(Dim::Set)?;
        let values = times.coordinate_range(depth)?;
        let values = values.ok_or_else(|| Error::Failed(format!("cannot unroll {times}")))?;
        // What all copies need is tested once.
        let outer = times.remove_dims(Dim::Set, depth, 1).remove_unknown_divs();
        let shared = outer.unshifted_simple_hull().to_set().gist(context);
        let context = context.intersect(&shared).add_dims(Dim::Set, 1);
        let copy = |value: i64| {
            self.iteration(
                item,
                None,
                Index::number(value.into()),
                &context.fix(Dim::Set, depth, value),
            )
        };
        let copies = values.map(copy).flatten_ok().try_collect()?;
        self.guarded(&shared, Kind::Unrolled.around(item.node, copies))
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
        let Some(mut untested) = untested(action, context)? else { return Ok(Some(Vec::new())) };
        let (lane, run) = (context.dim(Dim::Set)? - 1, action.job.as_run());
        if run.is_some_and(|run| run.is_padded) {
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
