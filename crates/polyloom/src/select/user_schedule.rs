//! From a model to a plan, in the order that the user asks for.

use super::analysed::Analysed;
use super::candidate::Candidate;
use super::planning::settle_storage;
use super::stop::Stop;
use crate::deps::Dependences;
use crate::diag::Gain;
use crate::model::scop::Scop;
use crate::options::{Options, Scheduler};
use crate::plan::Plan;
use crate::schedule::user;
use crate::transform::as_given::AsGiven;
use crate::transform::group::Group;
use crate::transform::inner;
use crate::transform::lower::{Around, Lowering};
use crate::transform::storage::{self, Expansion};

/// The model for the sizes that the user assumes.
pub fn assumed<'a>(
    scop: &'a Scop,
    dependences: &'a Dependences,
    options: &Options,
) -> Result<Analysed<'a>, Stop> {
    let narrowed = options.assume.as_ref().map(|condition| user::assuming(scop, condition));
    Analysed::unchanged(scop, dependences).changed(narrowed.transpose()?)
}

pub fn plan(scop: &Scop, dependences: &Dependences, options: &Options) -> Result<Candidate, Stop> {
    let request =
        user::Request::read(scop, options.schedule.as_deref(), options.transform.as_deref())?;
    let model = assumed(scop, dependences, options)?;
    // With private temporaries, a reused scalar forbids no order, and fusion can contract an array.
    let private = storage::expand(&model.scop, &model.dependences, Expansion::Privatize)?;
    let model = model.changed(private)?;
    let pieces = request.split(&model.scop)?;
    settle_storage(scop, dependences, plan_model(&request, &model.changed(pieces)?, options)?)
}

fn plan_model(
    request: &user::Request,
    model: &Analysed,
    options: &Options,
) -> Result<Candidate, Stop> {
    let (scop, dependences) = (&*model.scop, &*model.dependences);
    let user::Steered { schedule, parallel } = request.schedule(scop, dependences)?;

    let (lowering, group) = (Lowering::new(options), Group::new(scop, dependences, &schedule)?);
    lowering.note(&group, Gain::OrderedAsAsked, "the loops are in the order that was asked for");
    let root =
        AsGiven { lowering: &lowering, parallel: &parallel }.lower(&group, Around::default())?;
    let mut plan = inner::clean(&lowering, Plan { scop: scop.clone(), root }, dependences)?;
    plan.root = storage::assign(&plan.scop, dependences, plan.root, options.goal)?;
    Ok(Candidate {
        notes: lowering.into_notes(),
        ..Candidate::new(plan, Scheduler::User, schedule)
    })
}
