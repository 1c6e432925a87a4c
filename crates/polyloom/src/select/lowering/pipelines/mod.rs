//! Which pipelines run by rows, by columns or by blocks, and which of their loops take threads.

#[cfg(test)]
mod tests;

use super::{Lowered, Lowering, threads, variables};
use crate::cost::sizes::extent;
use crate::cost::work;
use crate::deps::Dependences;
use crate::diag::Gain;
use crate::model::scop::{Scop, StatementId};
use crate::options::{Goal, Options};
use crate::plan::{LoopKind, Plan, Threads};
use crate::schedule::two_phase::{self, Placement};
use crate::target::thresholds::FEWEST_ROWS;
use crate::transform::recipes::pipeline::{Nest, Pipeline, Worthwhile};
use crate::transform::recipes::product;
use polyloom_isl::Result;

/// The loops of a placement, if speed is the goal and the region is a pipeline of images or of signals.
pub fn lower_pipeline(
    scop: &Scop,
    deps: &Dependences,
    placement: &Placement,
    options: &Options,
) -> Result<Option<Lowered>> {
    if options.goal != Goal::Speed || product::has_product(scop)? {
        return Ok(None);
    }
    let Some(Plan { scop: shaped, root }) = shape(scop, deps, placement, options)? else {
        return Ok(None);
    };
    let deepest = placement.schedule.leaves().into_iter().map(|(id, _)| id).rev();
    let deepest = deepest.max_by_key(|&id| scop.statement(id).depth());
    let finished = |at: Lowering| {
        at.note_at(deepest, Gain::Fused, "stages fused by rows");
        if root.has_threads() {
            at.note_at(deepest, Gain::Threaded, "each thread takes a strip of rows");
        }
        variables::buffered_sums(at.promoter, &at.finish(&root, deps)?)
    };
    Lowering::run(shaped, options, finished).map(Some)
}

/// The plan with no scopes yet.
fn shape(
    scop: &Scop,
    deps: &Dependences,
    placement: &Placement,
    options: &Options,
) -> Result<Option<Plan>> {
    let threads: Worthwhile = &|nest| worthwhile(nest, options);
    let kind =
        |threads| if options.serial { LoopKind::Sequential } else { LoopKind::Parallel(threads) };
    if placement.outer_loops.iter().max() == Some(&1) {
        // Only the placement for memory shifts stages against each other in the innermost loop.
        let placement = two_phase::schedule(scop, deps, Goal::Memory)?;
        return Pipeline::new(scop, deps, &placement)
            .by_blocks(None, |nest| Ok(threads(nest)?.map(kind)));
    }
    if !placement.is_pipeline {
        return Ok(None);
    }
    let pipeline = Pipeline::new(scop, deps, placement);
    let strips = |nest: &Nest| Ok(threads(nest)?.map_or(LoopKind::Sequential, kind));
    if let Some(width) = options.strip_width
        && let Some(plan) = pipeline.by_columns(width.into(), strips)?
    {
        return Ok(Some(plan));
    }
    pipeline.by_rows((!options.serial).then_some(threads)).map(Some)
}

/// The condition for starting threads, unless the loop is too short for them.
fn worthwhile(nest: &Nest, options: &Options) -> Result<Option<Threads>> {
    let scop = nest.pipeline.scop;
    let depth = |statement: StatementId| {
        (nest.pipeline.placement.outer_loops[statement.0], scop.statement(statement).depth())
    };
    let Some((&deepest, time)) = nest.times.iter().max_by_key(|(statement, _)| depth(**statement))
    else {
        return Ok(None);
    };
    let mut extents = Vec::new();
    for counter in time.outputs()? {
        let Some(extent) = extent(scop, &scop.statement(deepest).domain, &counter)? else {
            return Ok(None);
        };
        extents.push(extent);
    }
    let (around, extents) = extents.split_at(nest.level);
    if extents.first().is_some_and(|rows| rows.typical < FEWEST_ROWS) {
        return Ok(None);
    }
    // The stages that are as deep run about as often.
    let stages = nest.times.keys().filter(|&&stage| depth(stage) == depth(deepest));
    let weight = stages.map(|&stage| work::weight(scop, scop.statement(stage))).sum();
    Ok(Some(threads::repaying(options, around, extents, weight, false)))
}
