//! The sizes below which the original loops are as fast as a plan.

use crate::cost::sizes::{self, Extent};
use crate::cost::strides;
use crate::cost::work;
use crate::diag::Gain;
use crate::model::neighbours::{are_light, side_by_side};
use crate::model::scop::{Scop, Statement};
use crate::options::Options;
use crate::plan::{LoopKind, Plan, Threshold};
use crate::select::candidate::{Candidate, Verdict};
use crate::target::machine::Machine;
use crate::target::thresholds::{LEAST_WORK, NEAR_BYTES, SHORTEST_ROW, WORK_TO_START};
use crate::timeline;
use crate::transform::recipes::stencil::point_bytes;
use itertools::Itertools;
use polyloom_isl::{PwAff, Result};

/// The thresholds that the output tests, unless constant sizes settle the matter. The region's
/// heaviest nest has these `extents`.
pub fn verdict(candidate: &Candidate, extents: &[Extent], options: &Options) -> Result<Verdict> {
    let scop = &candidate.plan.scop;
    let deepest = scop.deepest();
    let only = |gain| candidate.gains_only(&[gain, Gain::Threaded]);
    // Time tiles save nothing while the grid is in the cache, and jamming little where the text
    // already runs two sums side by side.
    let has_pair = deepest.iter().tuple_windows().any(|(a, b)| side_by_side(a, b));
    let gains_little = only(Gain::TimeTiled) || has_pair && only(Gain::Jammed);
    let usual = if gains_little { 2 * WORK_TO_START } else { LEAST_WORK };
    let minimum = options.thread_work.map_or(usual, |work| usual.min(work.into()));
    let minimum = minimum / deepest.iter().map(|it| work::weight(scop, it)).max().unwrap_or(1);
    // Only threads on a plane make up for the bounds of time tiles in a grid that the cache holds.
    let is_plane = extents.len() == 3;
    let needs_large_grid = only(Gain::TimeTiled)
        && candidate.gains(Gain::TimeTiled)
        && (extents.len() > 3 || is_plane && !candidate.gains(Gain::Threaded));
    let points = if needs_large_grid { points_in_cache(scop, &deepest, options) } else { 0 };
    let grid = extents.get(1..).unwrap_or_default();
    if extents.iter().all(|extent| extent.formula.is_constant() == Ok(true)) {
        return Ok(match sizes::volume(extents) >= minimum && sizes::volume(grid) >= points {
            true => Verdict::Profitable(Vec::new()),
            false => Verdict::Unprofitable("the loops are too short"),
        });
    }
    let mut thresholds = Vec::new();
    if minimum > 0 && !options.at_any_size {
        thresholds.push(on_volume(extents, minimum));
        thresholds.extend((points > 0).then(|| on_volume(grid, points)));
        // Where all sides are one size, the threshold of work says more.
        let sides = extents.iter().map(|it| it.formula.coefficients().map(|all| all.parameters));
        if !sides.process_results(|mut sides| sides.all_equal())? {
            let long = |length| Threshold { factors: vec![length], minimum: SHORTEST_ROW };
            thresholds.extend(decisive_length(candidate, extents)?.map(long));
        }
    }
    Ok(Verdict::Profitable(thresholds))
}

fn on_volume(extents: &[Extent], minimum: i64) -> Threshold {
    Threshold { factors: extents.iter().map(|it| it.formula.to_piecewise()).collect(), minimum }
}

/// How many points of the grids that the `deepest` statements sweep stay near a core.
fn points_in_cache(scop: &Scop, deepest: &[&Statement], options: &Options) -> i64 {
    let bytes = point_bytes(scop, deepest, |it| u64::from(it.rank > 1 && it.home.is_some()));
    let near = Machine::of(options.target).cache_bytes[1].max(NEAR_BYTES);
    options.thread_work.map_or(i64::MAX, i64::from).min((near / bytes) as i64)
}

/// Whether the test for overlap reads an index for each instance of the deepest statements, which
/// do little more than that themselves.
pub fn is_tested_at_length(scop: &Scop) -> bool {
    let deepest = &scop.deepest();
    let mut passes = scop.assumptions.iter().flat_map(|assumption| assumption.test.passes());
    let is_as_deep = |rank| deepest.iter().all(|statement| statement.depth() <= rank);
    passes.any(|indices| is_as_deep(scop.array(indices.array).rank)) && are_light(deepest)
}

/// The length that the plan's order of loops takes to be great, if there is one.
fn decisive_length(candidate: &Candidate, extents: &[Extent]) -> Result<Option<PwAff>> {
    let gains = |gains: &[Gain]| gains.iter().any(|&gain| candidate.gains(gain));
    if gains(&[Gain::Interchanged, Gain::RegisterBlocked])
        || gains(&[Gain::Tiled]) && gains(&[Gain::Jammed])
    {
        return longest_row(&candidate.plan, extents.len());
    }
    // Plain tiles need both their sides.
    let sides = extents.iter().rev().take(2).filter(|it| it.constant() == Ok(None));
    let shortest = sides.map(|side| side.formula.to_piecewise()).reduce(|a, b| a.min(&b));
    Ok(shortest.filter(|_| gains(&[Gain::Tiled])))
}

/// The longest of the deepest statements' innermost loops, unless one has a constant length, or
/// they are all the `sides` of the work, so that one must be long.
fn longest_row(plan: &Plan, sides: usize) -> Result<Option<PwAff>> {
    let innermost = timeline::sites(&plan.scop, &plan.root).into_iter().filter_map(|site| {
        let level = site.loops.iter().rposition(|(_, kind)| !matches!(kind, LoopKind::Unrolled))?;
        let is_vector = matches!(site.loops[level].1, LoopKind::Independent | LoopKind::Lanes(_));
        Some((site.leaf, level, is_vector))
    });
    let deepest =
        innermost.max_set_by_key(|(leaf, ..)| plan.scop.statement(leaf.statement).depth());
    let vectors_first = deepest.into_iter().sorted_by_key(|(.., is_vector)| !is_vector);
    let mut lengths = Vec::new();
    for (leaf, level, _) in vectors_first.unique_by(|(leaf, ..)| leaf.statement) {
        let domain = &plan.scop.statement(leaf.statement).domain;
        let Some((_, instance)) = leaf.runs.to_function().pieces()?.pop() else { continue };
        let slopes: Vec<_> = instance.outputs()?.iter().map(strides::slope).try_collect()?;
        let Some(moved) = slopes.iter().rposition(|slope| slope[level] != 0) else {
            return Ok(None);
        };
        match sizes::extent(&plan.scop, domain, &domain.space().coordinate(moved))? {
            Some(extent) if extent.constant()?.is_none() => lengths.push(extent.formula),
            _ => return Ok(None),
        }
    }
    let lengths = lengths.iter().unique_by(|length| length.to_string()).map(|it| it.to_piecewise());
    let lengths = lengths.collect_vec();
    let is_implied = lengths.len() >= sides;
    Ok(lengths.into_iter().reduce(|a, b| a.max(&b)).filter(|_| !is_implied))
}
