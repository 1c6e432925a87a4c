//! Sends a temporary that did not shrink back to the user's storage, which is already mapped.

use super::bounds::Estimate;
use super::footprint::{buffers_by_array, extents, is_smaller};
use crate::deps::{self, AccessId, Kind, accesses_by_array};
use crate::model::scop::{ArrayId, Scop, Work};
use crate::plan::{Buffer, LoopKind, Node, Plan, Promotion};
use crate::timeline::{self, Site};
use crate::transform::Fallible;
use itertools::Itertools;
use polyloom_isl::{Dim, Result};
use std::collections::BTreeMap;

/// `plan`, which has its buffers, without those that are about as large as the array of
/// `original` that they stand for, where the plan's order lets that array serve.
pub fn return_home(original: &Scop, plan: Plan) -> Result<Plan> {
    let sites = timeline::sites(&plan.scop, &plan.root);
    let estimate = Estimate::new(&plan.scop, &sites);
    let leaves = timeline::sites_by_statement(&plan.scop, &sites);
    let (before, now) = (accesses_by_array(original), accesses_by_array(&plan.scop));
    let mut candidates: BTreeMap<ArrayId, Vec<ArrayId>> = BTreeMap::new();
    for (array, buffers) in buffers_by_array(&plan.root) {
        let Some(home) = home_of(original, &plan.scop, &now[array.0])? else { continue };
        let Some(whole) = extents(original, home, &before[home.0], &estimate) else { continue };
        let sizes = buffers.iter().map(|buffer| buffer.extents.clone()).collect_vec();
        if !is_smaller(&sizes, &whole, &estimate)? && keep_rows(&buffers)? {
            candidates.entry(home).or_default().push(array);
        }
    }
    let mut scop = plan.scop.clone();
    let mut returned = BTreeMap::new();
    for (home, arrays) in candidates {
        let moved = arrays.iter().flat_map(|array| &now[array.0]).copied();
        let together = moved.clone().chain(now[home.0].iter().copied()).sorted().collect_vec();
        if can_share(&plan.scop, home, &together, &leaves)? {
            moved.for_each(|id| scop.statements[id.statement.0].accesses[id.index].array = home);
            returned.extend(arrays.into_iter().map(|array| (array, home)));
        }
    }
    Ok(Plan { scop, root: without_buffers(&plan.root, &returned) })
}

/// The user's array from which `accesses`, those of one array of `scop`, moved with their
/// subscripts unchanged.
fn home_of(original: &Scop, scop: &Scop, accesses: &[AccessId]) -> Result<Option<ArrayId>> {
    let mut homes = Vec::new();
    for id in accesses {
        let statement = scop.statement(id.statement);
        if matches!(statement.work, Work::WriteBack(_)) {
            return Ok(None);
        }
        let before = AccessId { statement: statement.origin, ..*id }.of(original);
        let from = original.array(before.array);
        // A scalar among them is an accumulator that lives in the array's elements.
        if from.rank > 0 {
            let unchanged = from.home.is_some()
                && from.rank == scop.array(id.of(scop).array).rank
                && id.touched(scop).is_subset(&before.relation)?;
            homes.push(unchanged.then_some(before.array));
        }
    }
    Ok(homes.into_iter().all_equal_value().ok().flatten())
}

/// Whether the buffers' rows are the array's. A transposed one pays for itself in unit strides.
fn keep_rows(buffers: &[&Buffer]) -> Result<bool> {
    let innermost = buffers.iter().filter_map(|buffer| buffer.layout.last());
    innermost
        .try_all(|index| index.involves_dims(Dim::In, index.dim(Dim::In)?.saturating_sub(1), 1))
}

/// Whether the `leaves`, by statement, run `accesses` in an order that lets them all use `home`.
fn can_share(
    scop: &Scop,
    home: ArrayId,
    accesses: &[AccessId],
    leaves: &[Vec<&Site>],
) -> Result<bool> {
    let pairs = |a: AccessId, b: AccessId| {
        leaves[a.statement.0].iter().cartesian_product(&leaves[b.statement.0])
    };
    let writes = accesses.iter().filter(|id| id.of(scop).writes).flat_map(|&id| pairs(id, id));
    let runs_once = |(a, b): (&&Site, &&Site)| {
        a.preceding(&a.runs.apply_range(&b.runs.reverse()), b, 0)?.is_empty()
    };
    if !writes.try_all(runs_once)? {
        return Ok(false);
    }
    let dependences = deps::analyse_array(scop, home, accesses)?;
    dependences.ordering.iter().filter(|one| one.kind != Kind::Flow).try_all(|reuse| {
        pairs(reuse.source, reuse.target).try_all(|(source, target)| {
            let times = source.pairs(&reuse.relation, target);
            Ok(target.preceding(&times.reverse(), source, 0)?.is_empty()?
                && source.concurrent(&times, target, 0)?.is_empty()?)
        })
    })
}

fn without_buffers(node: &Node, homes: &BTreeMap<ArrayId, ArrayId>) -> Node {
    let children = node.children().iter().map(|child| without_buffers(child, homes));
    match node.with_children(children.collect()) {
        Node::Scope(mut buffers, body) => {
            buffers.retain(|buffer| !homes.contains_key(&buffer.array));
            if buffers.is_empty() { *body } else { Node::Scope(buffers, body) }
        }
        Node::Promotion(promotion, body) => {
            let array = homes.get(&promotion.array).copied().unwrap_or(promotion.array);
            Node::Promotion(Promotion { array, ..promotion }, body)
        }
        Node::Loop(LoopKind::Gang(ordered), body) => body.in_loop(LoopKind::Gang(
            ordered.iter().map(|it| *homes.get(it).unwrap_or(it)).collect(),
        )),
        other => other,
    }
}
