//! From a model to a plan, by one named scheduler.

use super::analysed::Analysed;
use super::candidate::Candidate;
use super::stop::Stop;
use crate::deps::{self, Dependences};
use crate::diag::{Gain, Note, Remark};
use crate::model::scop::{Scop, StatementId};
use crate::options::{Fuse, Goal, Options, Scheduler, Tiling};
use crate::plan::{Node, Plan};
use crate::report::document::Parallelism;
use crate::schedule::periodic::Cut;
use crate::schedule::tree::Schedule;
use crate::schedule::{feautrier, original, partition, pluto, two_phase};
use crate::transform::as_given::AsGiven;
use crate::transform::group::Group;
use crate::transform::lower::{Around, Lowering};
use crate::transform::{blocking, inner, reduction, registers, rows, storage};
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
#[allow(dead_code)]
pub fn plan_as_given(
    model: &Analysed,
    schedule: Schedule,
    parallel: &[(StatementId, Aff)],
    options: &Options,
) -> Result<Candidate, Stop> {
    let (scop, dependences) = (&*model.scop, &*model.dependences);
    let (lowering, group) = (Lowering::new(options), Group::new(scop, dependences, &schedule)?);
    lowering.note(&group, Gain::OrderedAsAsked, "the loops are in the order that was asked for");
    let root = AsGiven { lowering: &lowering, parallel }.lower(&group, Around::default())?;
    let mut plan = inner::clean(&lowering, Plan { scop: scop.clone(), root }, dependences)?;
    plan.root = storage::assign(&plan.scop, dependences, plan.root, options.goal)?;
    Ok(Candidate {
        notes: lowering.into_notes(),
        ..Candidate::new(plan, Scheduler::User, schedule)
    })
}

fn plan_expanded(model: &Analysed, options: &Options) -> Result<Candidate, Stop> {
    let (scop, dependences) = (&*model.scop, &*model.dependences);
    let (mut remarks, mut parallelism, mut latency) = (Vec::new(), None, None);
    let lowering = Lowering::new(options);
    let (mut shaped, mut parallel_loops) = (None, None);
    let schedule = match options.scheduler {
        Scheduler::Auto | Scheduler::Original | Scheduler::User => original::schedule(scop),
        Scheduler::Pluto => {
            pluto::schedule(scop, dependences, options.fuse, options.coefficient_bound)?
        }
        Scheduler::TwoPhase => {
            let placement = two_phase::schedule(scop, dependences, options.goal)?;
            if options.goal == Goal::Speed && !blocking::has_product(scop)? {
                shaped = rows::shape(scop, dependences, &placement, options)?;
            }
            remarks = placement.blocked;
            placement.schedule
        }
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
    let has_buffers = scop.arrays.iter().any(|array| array.home.is_none());
    let is_frugal = options.goal == Goal::Memory && has_buffers;
    // The schedule keeps the order of all updates. Only the rewrites after it give some of that up.
    let unordered = match is_frugal || shaped.is_some() {
        true => None,
        false => reduction::unordered(scop, dependences, options)?,
    };
    let scop = unordered.as_ref().unwrap_or(scop);
    let dependences = &*deps::relaxed(scop, dependences)?;
    let mut plan = if is_frugal {
        // Tiles, threads and distribution would each multiply what is live at once.
        Plan { scop: scop.clone(), root: Node::from_schedule(scop, &schedule) }
    } else {
        let group = Group::new(scop, dependences, &schedule)?;
        let plan = match shaped {
            Some(plan) => {
                lowering.note(&group, Gain::Fused, "stages fused by rows");
                if plan.root.has_threads() {
                    lowering.note(&group, Gain::Threaded, "each thread takes a strip of rows");
                }
                plan
            }
            None => Plan { scop: scop.clone(), root: lowering.lower(&group, Around::default())? },
        };
        inner::clean(&lowering, plan, dependences)?
    };
    // Buffers come last, since their sizes follow from the final order.
    plan.root = storage::assign(&plan.scop, dependences, plan.root, options.goal)?;
    if !is_frugal {
        plan.root = registers::buffered_sums(&lowering, &plan.scop, &plan.root, 0, &[])?;
    }
    Ok(Candidate {
        notes: lowering.into_notes(),
        remarks,
        parallelism,
        latency,
        parallel_loops,
        ..Candidate::new(plan, options.scheduler, schedule)
    })
}
