//! The region that the user gives a schedule for, and its plan in that order.

use super::analysed::Analysed;
use super::candidate::Candidate;
use super::planning;
use super::stop::Stop;
use crate::deps::Dependences;
use crate::diag::{Fault, Span};
use crate::front::Unit;
use crate::ir::region::Region;
use crate::model::scop::Scop;
use crate::options::Options;
use crate::schedule::user;
use crate::transform::storage::{self, Expansion};
use itertools::Itertools;

/// `None` if the user gives no order.
pub fn span(unit: &Unit, options: &Options) -> Result<Option<Span>, Fault> {
    let is_asked = options.has_user_schedule();
    if !is_asked && (options.region.is_some() || options.assume.is_some()) {
        return Err(Fault::new("--region and --assume need a --schedule or a --transform"));
    }
    is_asked.then(|| Ok(region(unit, options)?.span)).transpose()
}

/// The one region that [`Options::region`] admits.
pub fn region(unit: &Unit, options: &Options) -> Result<Region, Fault> {
    let regions = unit.regions().into_iter().map(|found| match found {
        Ok(region) => {
            (region.function.clone(), region.line..=unit.line_of(region.span.end), Ok(region))
        }
        Err(unread) => (unread.function, unread.line..=unread.line, Err(unread.refusal)),
    });
    let regions = regions.collect_vec();
    let mut known =
        regions.iter().map(|(function, lines, _)| format!("{} in `{function}`", lines.start()));
    let help = format!("choose one with --region; there are regions at line {}", known.join(", "));
    if regions.is_empty() {
        return Err(Fault::new("the file has no loops to schedule"));
    }
    let admitted = regions.into_iter().filter(|(function, lines, _)| {
        options.region.as_ref().is_none_or(|wanted| {
            wanted == function || wanted.parse().is_ok_and(|line| lines.contains(&line))
        })
    });
    match admitted.at_most_one() {
        Ok(Some((_, _, region))) => {
            region.map_err(|refusal| Stop::Refused(refusal).fault(Span::default()))
        }
        Ok(None) => Err(Fault::new("no region matches --region").with_help(help)),
        Err(_) => Err(Fault::new("there are several regions").with_help(help)),
    }
}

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
    let model = model.changed(pieces)?;
    let given = request.schedule(&model.scop, &model.dependences)?;
    let candidate = planning::plan_as_given(&model, given.schedule, &given.parallel, options)?;
    planning::settle_storage(scop, dependences, candidate)
}
