//! The regularity of a schedule, for the report and for comparing schedules.
//!
//! The *dependence polytope* is the set of a dependence's distances. Its dimension is 0 where the
//! distance is constant. Under affine times it is the rank of the differences between target and
//! source, over the directions in which the dependence extends.

use super::hull;
use crate::deps::{Dependence, Dependences};
use crate::model::scop::{ArrayId, Scop, StatementId};
use crate::schedule::algebra::{Kernel, Vector, combine, dot, rank};
use crate::schedule::original;
use crate::schedule::tree::Schedule;
use itertools::Itertools;
use polyloom_isl::{Coefficients, Dim, MultiAff, Result};
use std::collections::BTreeMap;

/// The dimension of the set of a flow dependence's distances, for fixed sizes. Times are padded
/// with trailing zeros to one length.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DependenceRegularity {
    pub source: StatementId,
    pub target: StatementId,
    pub array: ArrayId,
    /// In the order of the text.
    pub before: usize,
    pub after: usize,
    /// The least under any one-to-one placement of the two statements, legal or not.
    pub bound: usize,
}

/// One entry per flow dependence between different statements.
pub fn regularity(
    scop: &Scop,
    deps: &Dependences,
    schedule: &Schedule,
) -> Result<Vec<DependenceRegularity>> {
    let flows = deps.flow().filter(|flow| flow.source.statement != flow.target.statement);
    regularity_of(scop, flows, schedule)
}

/// One entry per dependence. The bound holds for those that flow.
pub fn regularity_of<'a>(
    scop: &Scop,
    dependences: impl IntoIterator<Item = &'a Dependence>,
    schedule: &Schedule,
) -> Result<Vec<DependenceRegularity>> {
    let written = original::schedule(scop);
    let [before, after] = [&written, schedule].map(|it| BTreeMap::from_iter(it.leaves()));
    let measure = |flow: &Dependence| {
        let (source, target) = (flow.source.statement, flow.target.statement);
        let split = scop.statement(source).depth();
        let equalities = hull::equalities(&flow.relation.pairs())?;
        let kernel = Kernel::of(split + scop.statement(target).depth(), equalities.basis());
        let directions = kernel.basis();
        let under = |times: &BTreeMap<_, &MultiAff>| {
            dimension(flow, directions, split, [times[&source], times[&target]])
        };
        Ok(DependenceRegularity {
            source,
            target,
            array: flow.array,
            before: under(&before)?,
            after: under(&after)?,
            bound: directions.len() - rank(directions.iter().map(|direction| &direction[..split])),
        })
    };
    dependences.into_iter().map(measure).collect()
}

/// `directions` span the affine hull of the dependence, whose source has `split` coordinates.
fn dimension(
    flow: &Dependence,
    directions: &[Vector],
    split: usize,
    times: [&MultiAff; 2],
) -> Result<usize> {
    let (source, target) = (&times[0].coefficients()?, &times[1].coefficients()?);
    let length = source.len().max(target.len());
    if source.iter().chain(target).all(|it| it.denominator == 1 && !it.divides()) {
        let image = |counters: &[Coefficients], direction: &[i64]| {
            let counters = counters.iter().map(|counter| dot(&counter.inputs, direction));
            counters.pad_using(length, |_| 0).collect_vec()
        };
        let halves = directions.iter().map(|direction| direction.split_at(split));
        return Ok(rank(
            halves.map(|(from, to)| combine(1, &image(target, to), -1, &image(source, from))),
        ));
    }
    let [from, to] = [(times[0], source.len()), (times[1], target.len())].map(|(time, given)| {
        let longer = time.to_map().add_dims(Dim::Out, length - given);
        (given..length).fold(longer, |map, at| map.fix(Dim::Out, at, 0))
    });
    let distances = flow.relation.apply_domain(&from).apply_range(&to).deltas();
    Ok(hull::equalities(&distances)?.free(length).count())
}
