//! Which scheduler suits a region.

use super::analysed::Analysed;
use super::candidate::Candidate;
use super::contest::Contest;
use super::planning;
use super::stop::Stop;
use super::thresholds;
use crate::cost::idioms::{self, Keep};
use crate::cost::sizes;
use crate::deps::Dependences;
use crate::diag::Gain;
use crate::model::scop::{Array, Scop};
use crate::options::{Goal, Options, Scheduler, Tiling};
use crate::schedule::periodic::Cut;
use crate::transform::blocking;

/// Pluto's integer programs grow too fast beyond this many statements.
const MOST_FOR_PLUTO: usize = 48;

/// The plan of the scheduler that suits the region's structure. It has no notes if the original
/// is as good, and otherwise says from how much work on it is better.
pub fn best(scop: &Scop, dependences: &Dependences, options: &Options) -> Result<Candidate, Stop> {
    let (model, mut scheduler) = approach(scop, dependences, options)?;
    let mut options = options.clone();
    if scheduler == Scheduler::Pluto {
        match idioms::to_keep(scop)? {
            Some(Keep::Order) if options.goal == Goal::Speed => scheduler = Scheduler::Original,
            Some(Keep::Loops) if options.tiling == Tiling::Auto => {
                (scheduler, options.tiling) = (Scheduler::Original, Tiling::Off)
            }
            _ => {}
        }
    }
    let plan = |scheduler| {
        planning::plan_model(scop, dependences, &model, &Options { scheduler, ..options.clone() })
    };
    let mut candidate = plan(scheduler)?;
    let is_no_pipeline = scheduler == Scheduler::TwoPhase
        && options.goal == Goal::Speed
        && !candidate.gains(Gain::Fused)
        && !candidate.gains(Gain::Contracted);
    if is_no_pipeline && scop.statements.len() <= MOST_FOR_PLUTO && idioms::to_keep(scop)?.is_none()
    {
        candidate = plan(Scheduler::Pluto)?;
    }
    if scheduler != Scheduler::Original && candidate.inflates_a_scalar() {
        candidate = plan(Scheduler::Original)?;
    }
    if options.goal == Goal::Memory {
        return Ok(candidate);
    }
    let extents = sizes::heaviest(scop, scop.statements.iter().map(|statement| &statement.domain))?;
    let contest = Contest { scop, dependences, model: &model, options: &options };
    let mut candidate = contest.winner(candidate, &extents)?;
    thresholds::set(&mut candidate, &extents, &options)?;
    Ok(candidate)
}

/// The model to plan, and the scheduler for it.
fn approach<'a>(
    scop: &'a Scop,
    dependences: &'a Dependences,
    options: &Options,
) -> Result<(Analysed<'a>, Scheduler), Stop> {
    let model = Analysed::expanded(scop, dependences, options.goal)?;
    // Time tiles are cut from the order of the text, and gain more than fusion within one step.
    if options.goal == Goal::Speed && options.tiling == Tiling::Auto {
        if model.has_stencil()? {
            return Ok((model, Scheduler::Original));
        }
        if let Some(folded) = model.folded(Cut::OuterAxes)? {
            return Ok((folded, Scheduler::Original));
        }
    }
    let has_temporaries = scop.arrays.iter().any(Array::is_temporary);
    let is_pipeline =
        has_temporaries && (options.goal == Goal::Memory || !blocking::has_product(scop)?);
    let scheduler = if is_pipeline || scop.statements.len() > MOST_FOR_PLUTO {
        Scheduler::TwoPhase
    } else if options.goal == Goal::Speed && model.is_filters()? {
        Scheduler::Original
    } else {
        Scheduler::Pluto
    };
    Ok((model, scheduler))
}
