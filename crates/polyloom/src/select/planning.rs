//! From a model to a plan, by one named scheduler.

use super::analysed::Analysed;
use super::candidate::Candidate;
use super::lowering::{self, Lowered};
use super::stop::Stop;
use crate::deps::Dependences;
use crate::diag::{Gain, Note, Parallelism, Remark};
use crate::model::scop::{Scop, StatementId};
use crate::options::{Fuse, Options, Scheduler, Tiling};
use crate::schedule::periodic::Cut;
use crate::schedule::tree::Schedule;
use crate::schedule::{feautrier, original, partition, pluto, two_phase};
use crate::transform::recipes::pipeline::Fusion;
use crate::transform::storage;
use polyloom_isl::Aff;

pub fn plan(scop: &Scop, dependences: &Dependences, options: &Options) -> Result<Candidate, Stop> {
    // Expansion comes first, so that no scheduler is held back by a reused scalar.
    let mut model = Analysed::expanded(scop, dependences, options.goal)?;
    if options.scheduler == Scheduler::Pluto && options.tiling != Tiling::Off {
        model = model.folded(Cut::EveryAxis)?.unwrap_or(model);
    }
    let candidate = plan_model(scop, dependences, &model, options)?;
    // Other schedulers and `--fuse none` are asked for whatever storage they take.
    if options.scheduler == Scheduler::Pluto
        && options.fuse == Fuse::Smart
        && candidate.inflates_a_scalar()
    {
        let fused = Options { fuse: Fuse::Max, ..options.clone() };
        let fused = plan_model(scop, dependences, &model, &fused)?;
        return Ok(if fused.inflates_a_scalar() { candidate } else { fused });
    }
    Ok(candidate)
}

/// Plans `model`, which has been made from the region's own `scop`.
pub fn plan_model(
    scop: &Scop,
    dependences: &Dependences,
    model: &Analysed,
    options: &Options,
) -> Result<Candidate, Stop> {
    settle_storage(scop, dependences, plan_expanded(model, options)?)
}

/// The plan that runs loops around others in the lanes of vectors, if there are such loops.
pub fn plan_in_gangs(
    scop: &Scop,
    dependences: &Dependences,
    model: &Analysed,
    options: &Options,
) -> Result<Option<Candidate>, Stop> {
    let (schedule, options) =
        (original::schedule(&model.scop), Options { tiling: Tiling::Off, ..options.clone() });
    let lowered = lowering::lower_in_gangs(&model.scop, &model.dependences, &schedule, &options)?;
    let candidate = lowered.map(|Lowered { plan, notes }| Candidate {
        notes,
        ..Candidate::new(plan, Scheduler::Original, schedule)
    });
    candidate.map(|it| settle_storage(scop, dependences, it)).transpose()
}

/// Drops the buffers that save nothing over the arrays of the region's own `scop`, and notes the rest.
pub fn settle_storage(
    scop: &Scop,
    dependences: &Dependences,
    mut candidate: Candidate,
) -> Result<Candidate, Stop> {
    candidate.plan = storage::return_home(scop, candidate.plan)?;
    for array in storage::contracted(scop, dependences, &candidate.plan)? {
        let array = scop.array(array);
        let (span, text) = (scop.declaration(array), format!("`{}` is contracted", array.name));
        candidate.notes.push(Note { gain: Gain::Contracted, remark: Remark { span, text } });
    }
    Ok(candidate)
}

/// Plans `model` in the order that the user gave. The counters of the loops that the user wants
/// threaded are `parallel`. The storage is not settled yet.
pub fn plan_as_given(
    model: &Analysed,
    schedule: Schedule,
    parallel: &[(StatementId, Aff)],
    options: &Options,
) -> Result<Candidate, Stop> {
    let Lowered { plan, notes } =
        lowering::lower_as_given(&model.scop, &model.dependences, &schedule, parallel, options)?;
    Ok(Candidate { notes, ..Candidate::new(plan, Scheduler::User, schedule) })
}

fn plan_expanded(model: &Analysed, options: &Options) -> Result<Candidate, Stop> {
    let (scop, dependences) = (&*model.scop, &*model.dependences);
    let (mut remarks, mut parallelism, mut latency) = (Vec::new(), None, None);
    let (mut pipeline, mut parallel_loops) = (None, None);
    let schedule = match options.scheduler {
        Scheduler::Auto | Scheduler::Original | Scheduler::User => original::schedule(scop),
        Scheduler::Pluto => {
            pluto::schedule(scop, dependences, options.fuse, options.coefficient_bound)?
        }
        Scheduler::TwoPhase => {
            let placement = two_phase::schedule(scop, dependences, options.goal)?;
            pipeline = lowering::lower_pipeline(scop, dependences, &placement, options)?;
            remarks = placement.blocked;
            placement.schedule
        }
        Scheduler::Rows => match Fusion::find(scop, dependences)? {
            Some(fusion) => {
                if let Some(bounded) = Analysed::bounded(&fusion)? {
                    return plan_expanded(&bounded, options);
                }
                let placement = fusion.placement()?;
                pipeline = lowering::lower_pipeline(scop, dependences, &placement, options)?;
                placement.schedule
            }
            None => original::schedule(scop),
        },
        Scheduler::Partition => {
            let partition::Partitioned { schedule, communication_free, pipelined } =
                partition::schedule(scop, dependences)?;
            parallelism = Some(Parallelism { communication_free, pipelined });
            schedule
        }
        Scheduler::Feautrier => {
            let timed = feautrier::schedule(scop, dependences)?;
            latency = Some(timed.latency);
            parallel_loops = Some(timed.parallel_loops);
            timed.schedule
        }
    };
    let Lowered { plan, notes } =
        pipeline.map_or_else(|| lowering::lower(scop, dependences, &schedule, options), Ok)?;
    Ok(Candidate {
        notes,
        remarks,
        parallelism,
        latency,
        parallel_loops,
        ..Candidate::new(plan, options.scheduler, schedule)
    })
}
