//! What became of the storage of the user's arrays, for the report.

use super::bounds::{Estimate, window};
use super::webs;
use crate::deps::{AccessId, Dependences, accesses_by_array};
use crate::model::scop::{Afterwards, ArrayId, Scop, Work};
use crate::plan::{Buffer, Node, Plan};
use crate::timeline;
use itertools::Itertools;
use polyloom_isl::{PwAff, Result};
use std::collections::{BTreeMap, BTreeSet};

/// The storage of one array that the region writes. A size is the product of some extents, each a
/// function of the parameters, and counts elements.
#[derive(Clone, Debug)]
pub struct Footprint {
    /// In the region's own model.
    pub array: ArrayId,
    /// As declared, or else as far as the region reaches. `None` if neither is known.
    pub before: Option<Vec<PwAff>>,
    /// The extents of each buffer that now holds some of its values. A thread has its own copy of
    /// those inside a parallel loop.
    pub after: Vec<Vec<PwAff>>,
    /// Whether the user's storage is still used.
    pub at_home: bool,
    /// Why it is no smaller, if so.
    pub blocked: Option<String>,
}

/// One entry per array of `original` that is written and is no scalar. `dependences` are its own.
pub fn footprints(
    original: &Scop,
    dependences: &Dependences,
    plan: &Plan,
) -> Result<Vec<Footprint>> {
    measure(original, dependences, plan, |_| true)
}

/// The user's arrays whose storage `plan` replaces by much less.
pub fn contracted(original: &Scop, dependences: &Dependences, plan: &Plan) -> Result<Vec<ArrayId>> {
    // The reach of an array can take long to find, so those that stay at home are spared it.
    let moved = measure(original, dependences, plan, |at_home| !at_home)?.into_iter();
    let shrunk = moved.filter(|it| it.blocked.is_none() && original.array(it.array).home.is_some());
    Ok(shrunk.map(|footprint| footprint.array).collect())
}

fn measure(
    original: &Scop,
    dependences: &Dependences,
    plan: &Plan,
    is_wanted: impl Fn(bool) -> bool,
) -> Result<Vec<Footprint>> {
    let estimate = Estimate::new(&plan.scop, &timeline::sites(&plan.scop, &plan.root));
    let (buffers, destinations) = (buffers_by_array(&plan.root), destinations(original, plan));
    let mut found = Vec::new();
    let per_array = accesses_by_array(original).into_iter().zip(dependences.by_array(original));
    for (array, (accesses, own)) in original.array_ids().zip(per_array) {
        let places = &destinations[array.0];
        let at_home = places.contains(&array) && original.array(array).home.is_some();
        let is_written = accesses.iter().any(|id| id.of(original).writes);
        if original.array(array).rank == 0 || !is_written || !is_wanted(at_home) {
            continue;
        }
        let held = places.iter().filter_map(|place| buffers.get(place)).flatten();
        let after = held.map(|buffer| buffer.extents.clone()).collect_vec();
        // A scalar that is declared in a loop has a coordinate for it only in the model.
        let symbol = original.array(array).symbol.map(|symbol| original.region.symbol(symbol));
        let before = match symbol.and_then(|symbol| symbol.ty.bytes()) {
            Some(_) if after.iter().all(Vec::is_empty) => continue,
            Some(_) => Some(Vec::new()),
            None => extents(original, array, &accesses, &estimate),
        };
        let shrunk =
            before.as_ref().map_or(Ok(true), |before| is_smaller(&after, before, &estimate))?;
        let blocked = match (after.is_empty(), shrunk) {
            (true, _) => Some(why_at_home(original, array, &accesses, &own)),
            (false, false) if original.array(array).home.is_some() => {
                Some(why_whole(original, &own))
            }
            _ => None,
        };
        found.push(Footprint { array, before, after, at_home, blocked });
    }
    Ok(found)
}

/// For each array of `original`, those of the plan's model that hold some of its values.
fn destinations(original: &Scop, plan: &Plan) -> Vec<BTreeSet<ArrayId>> {
    let mut destinations = vec![BTreeSet::new(); original.arrays.len()];
    for statement in &plan.scop.statements {
        let origin = &original.statement(statement.origin).accesses;
        match statement.work {
            Work::Source(_) => {
                origin.iter().zip(&statement.accesses).for_each(|(before, after)| {
                    destinations[before.array.0].insert(after.array);
                })
            }
            Work::WriteBack(index) => {
                destinations[origin[index].array.0].extend([origin[index].array])
            }
        }
    }
    destinations
}

pub fn buffers_by_array(root: &Node) -> BTreeMap<ArrayId, Vec<&Buffer>> {
    let mut buffers: BTreeMap<_, Vec<_>> = BTreeMap::new();
    let mut pending = vec![root];
    while let Some(node) = pending.pop() {
        if let Node::Scope(own, _) = node {
            own.iter().for_each(|buffer| buffers.entry(buffer.array).or_default().push(buffer));
        }
        pending.extend(node.children().iter().rev());
    }
    buffers
}

/// Whether each of the sizes `after` is at most half the size `before`. Leaving out a border is
/// no contraction.
pub fn is_smaller(after: &[Vec<PwAff>], before: &[PwAff], estimate: &Estimate) -> Result<bool> {
    // A declared length that is a number also limits the sizes that the region is run at.
    let longest = before.iter().map(|one| estimate.of(one)).fold_ok(1, i64::max)?;
    let size = |extents: &[PwAff]| {
        let mut lengths = extents.iter().map(|one| estimate.of(one));
        lengths.fold_ok(1, |size: i64, length| size.saturating_mul(length.min(longest)))
    };
    Ok(after.iter().map(|one| size(one)).fold_ok(0, i64::max)? <= size(before)? / 2)
}

/// The extents of `array` as declared, or else as far as `accesses` reach.
pub fn extents(
    scop: &Scop,
    array: ArrayId,
    accesses: &[AccessId],
    estimate: &Estimate,
) -> Option<Vec<PwAff>> {
    let touched = accesses.iter().map(|id| id.touched(scop).range());
    let touched = touched.reduce(|all, next| all.union(&next))?;
    let extents = scop.array(array).extents.iter().enumerate().map(|(at, declared)| {
        let reached = || window(&touched, 0, &touched.space().coordinate(at), estimate).ok();
        declared.clone().or_else(|| reached().map(|window| window.extent))
    });
    extents.collect()
}

fn why_at_home(scop: &Scop, array: ArrayId, accesses: &[AccessId], own: &Dependences) -> String {
    if scop.array(array).afterwards == Afterwards::Live {
        "its values may be read after the region".into()
    } else if let Some(obstacle) = webs::obstacle(scop, array, accesses) {
        obstacle.into()
    } else if let Some((read, _)) = own.live_in.first() {
        format!("{} reads values from before the region", scop.statement(read.statement).name)
    } else {
        "the chosen plan leaves it in place".into()
    }
}

fn why_whole(scop: &Scop, own: &Dependences) -> String {
    let name = |id: AccessId| &scop.statement(id.statement).name;
    match own.flow().max_by_key(|flow| flow.target.statement.0.abs_diff(flow.source.statement.0)) {
        Some(flow) => format!(
            "most of what {} writes is live at once, until {} reads it",
            name(flow.source),
            name(flow.target)
        ),
        None => "concurrent iterations write its elements".into(),
    }
}
