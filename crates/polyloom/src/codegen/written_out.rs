//! Loops that leave no loop in the code: unrolled ones, and the lanes of vectors.

use super::actions::{Item, Job};
use super::c::Stmt;
use super::loops::{Nest, credited, untested};
use super::sum::Sum;
use super::{updates, vectors};
use itertools::Itertools;
use polyloom_isl::{Dim, Error, Result, Set};

impl Nest<'_> {
    pub(super) fn unrolled(
        &mut self,
        times: &Set,
        body: &Item,
        context: &Set,
    ) -> Result<Vec<Stmt>> {
        let depth = context.dim(Dim::Set)?;
        let values = times.coordinate_range(depth)?;
        let values = values.ok_or_else(|| Error::Failed(format!("cannot unroll {times}")))?;
        // What all copies need is tested once.
        let shared = times
            .remove_dims(Dim::Set, depth, 1)
            .remove_unknown_divs()
            .unshifted_simple_hull()
            .to_set();
        let shared = shared.gist(context);
        let (printer, context) = (self.printer, context.intersect(&shared).add_dims(Dim::Set, 1));
        self.guarded(&shared, |nest| {
            let copy = |value: i64| {
                let here = context.fix(Dim::Set, depth, value);
                printer.with_counter(Sum::number(value.into()), || nest.item(body, &here))
            };
            values.map(copy).flatten_ok().collect()
        })
    }

    /// The body as vector statements, if each of its actions can run in all lanes or in none.
    pub(super) fn across_lanes(
        &self,
        body: &Item,
        lanes: usize,
        context: &Set,
    ) -> Result<Option<Vec<Stmt>>> {
        match body {
            Item::Sequence(children) => {
                let parts: Vec<_> = children
                    .iter()
                    .map(|child| self.across_lanes(child, lanes, context))
                    .try_collect()?;
                Ok(parts.into_iter().collect::<Option<Vec<_>>>().map(|parts| parts.concat()))
            }
            Item::Action(action) => {
                let Some(untested) = untested(action, context)? else {
                    return Ok(Some(Vec::new()));
                };
                let lane = context.dim(Dim::Set)? - 1;
                let untested = match &action.job {
                    Job::Run(run) if run.is_padded => {
                        action.times[lane + 1].eliminate(Dim::Set, lane, 1).gist(context)
                    }
                    _ => untested,
                };
                let errors = self.errors.filter(|errors| errors.may_fail(body));
                if untested.involves_dims(Dim::Set, lane, 1)?
                    || errors.is_some_and(|errors| errors.is_timed)
                    || matches!(&action.job, Job::Run(run) if updates::has_own_form(self.printer, run))
                {
                    return Ok(None);
                }
                let statement =
                    vectors::job(self.site(context), &self.vector_types, &action.job, lanes)?;
                let guards = self.printer.conditions(&untested)?;
                let note = Vec::from_iter(errors.map(|errors| errors.untimed(self.threaded)));
                Ok(statement
                    .map(|it| Stmt::guarded(&guards, [credited(action, it), note].concat())))
            }
            _ => Ok(None),
        }
    }
}
