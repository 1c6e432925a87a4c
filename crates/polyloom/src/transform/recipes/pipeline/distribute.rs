//! Where the loop over the rows of a pipeline is distributed again.

use super::nest::{Nest, Reach, parts};
use crate::model::scop::StatementId;
use crate::schedule::tree::Schedule;
use crate::schedule::two_phase::subscript_slopes;
use crate::transform::Fallible;
use itertools::Itertools;
use polyloom_isl::{MultiAff, Result};
use std::collections::BTreeSet;

/// Undoes a fusion that keeps a loop off the threads and saves no storage. The body is cut where
/// the loop carries a dependence through a user's array, unless a temporary or a dependence that
/// points back crosses there too.
pub fn at_carried_arrays(nest: &Nest) -> Result<Vec<Schedule>> {
    let parts = parts(nest.body);
    // Gap k lies between parts k and k + 1.
    let mut closed = vec![false; parts.len()];
    let mut carried = Vec::new();
    for dependence in nest.dependences() {
        let (from, to) = nest.part_numbers(dependence);
        let is_temporary = nest.pipeline.scop.array(dependence.array).home.is_none();
        match nest.reach(dependence, nest.level)? {
            Reach::Absent => {}
            _ if is_temporary || to < from => closed[from.min(to)..from.max(to)].fill(true),
            Reach::Within(0) => {}
            _ => carried.push(from..to),
        }
    }
    // The fewest cuts: each as late as the first dependence that still needs one allows.
    let mut cuts: Vec<usize> = Vec::new();
    for gaps in carried.into_iter().sorted_by_key(|gaps| gaps.end) {
        if cuts.last().is_none_or(|cut| !gaps.contains(cut)) {
            cuts.extend(gaps.rev().find(|&gap| !closed[gap]));
        }
    }
    let starts = [0].into_iter().chain(cuts.iter().map(|gap| gap + 1)).chain([parts.len()]);
    let runs = starts.sorted().dedup().tuple_windows();
    Ok(runs.map(|(start, end)| Schedule::Sequence(parts[start..end].to_vec())).collect())
}

/// The body of a row loop without the statements that store a column of a user's array for each
/// row and can wait for the end of a tile of rows; and the body of each inner loop with only those.
pub fn transposed_stores(nest: &Nest) -> Result<(Option<Schedule>, Vec<Schedule>)> {
    let (mut delayed, mut stores) = (BTreeSet::new(), Vec::new());
    let children = if nest.loops_inside()? == 1 { parts(nest.body) } else { &[] };
    for child in children {
        let Schedule::Band { body: inner, .. } = child else { continue };
        let own =
            inner.leaves().into_iter().try_filter(|(id, time)| stores_a_column(nest, *id, time))?;
        let own: BTreeSet<_> = own.into_iter().map(|(statement, _)| statement).collect();
        if !own.is_empty() && can_wait(nest, &own)? {
            stores.extend(inner.only(&|statement| own.contains(&statement)));
            delayed.extend(own);
        }
    }
    Ok((nest.body.only(&|statement| !delayed.contains(&statement)), stores))
}

/// Whether the statement writes to a home along which the row loop, not the inner one, has unit stride.
fn stores_a_column(nest: &Nest, statement: StatementId, time: &MultiAff) -> Result<bool> {
    let scop = nest.pipeline.scop;
    for access in scop.statement(statement).accesses.iter().filter(|access| access.writes) {
        if scop.array(access.array).home.as_ref().is_some_and(|home| home.contiguous) {
            let slopes =
                subscript_slopes(access, nest.pipeline.placement.outer_loops[statement.0])?;
            let [_, .., last] = slopes.as_slice() else { continue };
            let moves_last = |level: usize| {
                let loops = time.at(level).coefficients().map(|all| all.inputs);
                loops.map(|loops| loops.iter().zip(last).any(|(&own, &step)| own != 0 && step != 0))
            };
            if moves_last(nest.level)? && !moves_last(nest.level + 1)? {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// Whether all that depends on these statements, which share an inner loop, is one of them at the
/// same pixel. Then they may run later, and their pixels in any order.
fn can_wait(nest: &Nest, statements: &BTreeSet<StatementId>) -> Result<bool> {
    let outgoing = nest.dependences().filter(|it| statements.contains(&it.source.statement));
    outgoing.try_all(|dependence| {
        Ok(match nest.reach(dependence, nest.level)? {
            Reach::Absent => true,
            Reach::Within(0) if statements.contains(&dependence.target.statement) => {
                nest.reach(dependence, nest.level + 1)? == Reach::Within(0)
            }
            _ => false,
        })
    })
}
