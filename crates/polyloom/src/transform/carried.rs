//! What a finished loop carries, which decides whether it may be vectorized or threaded.

use super::Fallible;
use crate::deps::{Dependence, Kind};
use crate::ir::region::SymbolId;
use crate::model::scop::{ArrayId, Scop, Statement, StatementId, Work};
use crate::model::writes::Writes;
use crate::plan::{Leaf, Node, Promoted};
use crate::timeline;
use itertools::Itertools;
use polyloom_isl::{Dim, Map, Result, Set};
use std::collections::{BTreeMap, BTreeSet};

pub enum Carries {
    Nothing,
    /// Only dependences that start or end in one iteration. The set holds its times.
    Pivot(Set),
    Recurrence,
}

pub struct Carried<'a> {
    scop: &'a Scop,
    /// Per statement, the dependences that start at it.
    outgoing: BTreeMap<StatementId, Vec<&'a Dependence>>,
}

impl<'a> Carried<'a> {
    pub fn new(scop: &'a Scop, ordering: impl IntoIterator<Item = &'a Dependence>) -> Carried<'a> {
        let mut outgoing: BTreeMap<_, Vec<_>> = BTreeMap::new();
        ordering
            .into_iter()
            .for_each(|it| outgoing.entry(it.source.statement).or_default().push(it));
        Carried { scop, outgoing }
    }

    /// Whether the compiler may be told that the loop at `depth` around `body` is independent.
    pub fn is_vectorizable(&self, body: &Node, depth: usize) -> Result<bool> {
        Ok(!self.has_indexed_scratch(body) && matches!(self.by(body, depth)?, Carries::Nothing))
    }

    /// Whether `body` declares an array, or writes a temporary that it also indexes by data and
    /// that may become one. Such an array is storage that the lanes of a vector would share.
    pub fn has_indexed_scratch(&self, body: &Node) -> bool {
        let statements = body.leaves().into_iter().map(|leaf| self.scop.statement(leaf.statement));
        let is_array = |&symbol: &SymbolId| self.scop.region.symbol(symbol).ty.is_array();
        let declares_array = |statement: &Statement| match &statement.work {
            Work::Source(body) => Writes::of([&body.code]).declared.iter().any(is_array),
            _ => false,
        };
        if statements.clone().any(declares_array) {
            return true;
        }
        let accesses = statements.flat_map(|statement| &statement.accesses);
        let mut scratch = accesses.filter(|access| self.scop.array(access.array).home.is_none());
        let written: BTreeSet<_> =
            scratch.clone().filter(|access| access.writes).map(|access| access.array).collect();
        scratch.any(|it| written.contains(&it.array) && it.affine_subscripts().is_none())
    }

    /// The arrays through which the loop at `depth` around `body` carries a dependence.
    pub fn arrays(&self, body: &Node, depth: usize) -> Result<Vec<ArrayId>> {
        let (leaves, mut found) = (body.leaves(), Vec::new());
        for source in &leaves {
            for dependence in self.outgoing.get(&source.statement).into_iter().flatten() {
                let targets =
                    leaves.iter().filter(|it| it.statement == dependence.target.statement);
                let is_carried = |target: &&Leaf| {
                    let pairs = source
                        .runs
                        .apply_range(&dependence.relation)
                        .apply_range(&target.runs.reverse());
                    Ok(!timeline::together(&pairs, depth)
                        .order_lt(Dim::In, depth, Dim::Out, depth)
                        .is_empty()?)
                };
                if !found.contains(&dependence.array) && targets.try_any(is_carried)? {
                    found.push(dependence.array);
                }
            }
        }
        Ok(found)
    }

    /// What the loop at `depth` around `body` carries.
    pub fn by(&self, body: &Node, depth: usize) -> Result<Carries> {
        let leaves = body.leaves();
        let by_statement = leaves.iter().into_group_map_by(|leaf| leaf.statement);
        let (mut carried, mut candidates) = (Vec::new(), Vec::new());
        for source in &leaves {
            let outgoing = self.outgoing.get(&source.statement).into_iter().flatten();
            for dependence in outgoing.filter(|dependence| !is_between_partials(dependence, source))
            {
                for target in by_statement.get(&dependence.target.statement).into_iter().flatten() {
                    let pairs = source.runs.apply_range(&dependence.relation);
                    let pairs = pairs.apply_range(&target.runs.reverse());
                    for pairs in across_iterations(&pairs, depth)? {
                        let known = candidates.len();
                        candidates.extend(single_iteration(&pairs.domain(), depth)?);
                        candidates.extend(single_iteration(&pairs.range(), depth)?);
                        if candidates.len() == known {
                            return Ok(Carries::Recurrence);
                        }
                        carried.push(pairs);
                    }
                }
            }
        }
        for pivot in candidates.into_iter().unique_by(Set::to_string) {
            let meets =
                |pairs: &Map| pairs.subtract_domain(&pivot).subtract_range(&pivot).is_empty();
            if carried.iter().try_all(meets)? {
                return Ok(Carries::Pivot(pivot));
            }
        }
        Ok(if carried.is_empty() { Carries::Nothing } else { Carries::Recurrence })
    }
}

/// Whether the dependence joins updates of a total, for which a vector's lanes have partial results.
fn is_between_partials(dependence: &Dependence, source: &Leaf) -> bool {
    let is_total = |promoted: &Promoted| {
        promoted.access == dependence.source.index && promoted.slot.dim(Dim::Out) == Ok(0)
    };
    dependence.kind == Kind::Commuting && source.promoted.iter().any(is_total)
}

/// The `pairs` of times that the loop at `depth` parts, without the counters inside it, as convex
/// relations that are not empty.
fn across_iterations(pairs: &Map, depth: usize) -> Result<Vec<Map>> {
    let apart = timeline::together(pairs, depth).order_lt(Dim::In, depth, Dim::Out, depth);
    let outer =
        |pairs: Map, side| Ok(pairs.project_out(side, depth + 1, pairs.dim(side)? - depth - 1));
    let parts = timeline::non_empty_part(&apart)?.basic_maps()?;
    parts.iter().map(|part| outer(outer(part.to_map(), Dim::In)?, Dim::Out)).collect()
}

/// The equation that gives the counter at `depth` throughout `times`, if there is one.
fn single_iteration(times: &Set, depth: usize) -> Result<Option<Set>> {
    for equation in times.affine_hull().remove_divs().constraints()? {
        if equation.expression().coefficient(Dim::In, depth).to_i64()?.abs() == 1 {
            return Ok(Some(equation.to_basic_set().to_set()));
        }
    }
    Ok(None)
}
