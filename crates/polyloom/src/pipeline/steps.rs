//! The steps from a region to the code that replaces it.

use super::budget::within_budget;
use super::dialect;
use super::outcome::{self, Heading, Outcome};
use crate::deps::Dependences;
use crate::diag::Gain;
use crate::front::Opened;
use crate::ir::region::{Region, SymbolId};
use crate::model::scop::Scop;
use crate::options::{Goal, Options, Scheduler};
use crate::select::candidate::Candidate;
use crate::select::stop::Stop;
use crate::select::{choice, hidden_nests, own_threads, planning, prospects, user_schedule};
use crate::target::prelude::Prelude;
use crate::{codegen, deps, model, verify};
use std::rc::Rc;

/// A modelled region.
pub struct Subject {
    pub scop: Scop,
    pub dependences: Dependences,
    /// Whether a plan for it may round differently.
    pub reassociate: bool,
}

/// A region that went through all the steps.
pub struct Treated {
    pub subject: Subject,
    pub candidate: Candidate,
    pub outcome: Outcome,
    /// The operations of isl that all tries took.
    pub work: u64,
}

impl Treated {
    fn replaced(&self) -> &[SymbolId] {
        self.outcome.rewrite.as_ref().map_or(&[], |rewrite| &rewrite.replaced)
    }
}

/// A temporary that relies on the zeros of `calloc` keeps its storage, unless the region writes
/// them itself. That is tried second, since it only adds work where they are not relied on.
pub fn treat(
    heading: &Heading,
    region: &Rc<Region>,
    prelude: &Prelude,
    options: &Options,
) -> Result<Treated, Stop> {
    let steps = |region: &Rc<Region>| {
        within_budget(options, |options| optimize_region(heading, region, prelude, options))
    };
    let before = polyloom_isl::work_done();
    let plain = steps(region)?;
    let cleared =
        region.with_clearing(plain.replaced()).filter(|_| options.scheduler != Scheduler::User);
    let second = cleared.and_then(|cleared| steps(&Rc::new(cleared)).ok());
    let better = second.filter(|second| second.replaced().len() > plain.replaced().len());
    Ok(Treated { work: polyloom_isl::work_done() - before, ..better.unwrap_or(plain) })
}

/// The region with its functions inlined and its pointers held still, if that is what gains. Else
/// its stages are better off on their own.
pub fn treat_opened(
    heading: &Heading,
    region: &Region,
    prelude: &Prelude,
    options: &Options,
) -> Option<Treated> {
    (options.scheduler != Scheduler::User).then_some(())?;
    let Opened { region, temporaries, is_repeated, has_inner_loops, has_only_accessors } =
        heading.unit.opened(region)?;
    (!options.thrifty || prospects::is_worth_modelling(&region, options)).then_some(())?;
    let treated = treat(heading, &Rc::new(region), prelude, options).ok()?;
    let gains = |gain| treated.candidate.gains(gain);
    let pays = (is_repeated && gains(Gain::TimeTiled))
        || (has_inner_loops && (gains(Gain::RegisterBlocked) || gains(Gain::Jammed)))
        || (has_only_accessors && treated.outcome.rewrite.is_some())
        || treated.replaced().iter().any(|id| temporaries.contains(id));
    pays.then_some(treated)
}

/// The steps for one region.
fn optimize_region(
    heading: &Heading,
    region: &Rc<Region>,
    prelude: &Prelude,
    options: &Options,
) -> Result<Treated, Stop> {
    dialect::require_exact_types(region)?;
    let scop = model::build(Rc::clone(region));
    if let Err(model::Failure::Refused(refusal)) = &scop {
        hidden_nests::check_refused(heading.unit, region, refusal, options)?;
    }
    let scop = scop?;
    own_threads::check_reductions(&scop, options.reassociate)?;
    hidden_nests::check_model(heading.unit, &scop, options)?;
    if !prospects::is_worth_planning(&scop, options)? {
        hidden_nests::check_kept(heading.unit, &scop)?;
        return Err(Stop::Unpromising);
    }
    let subject =
        Subject { dependences: deps::analyse(&scop)?, scop, reassociate: options.reassociate };
    let mut candidate = subject.candidate(options)?;
    let wants_threads = !options.serial || region.dialect.forbids_threads;
    if options.scheduler == Scheduler::Auto && options.goal == Goal::Speed && wants_threads {
        own_threads::respect(region, &mut candidate)?;
    }
    if options.scheduler == Scheduler::Auto && codegen::folding::loses_folded_calls(&subject.scop) {
        candidate.notes.clear();
    }
    let outcome = if is_gain(&candidate, options) {
        hidden_nests::check_plan(heading.unit, &subject.scop, &candidate, options)?;
        subject.rewritten(heading, &candidate, prelude)?
    } else {
        hidden_nests::check_kept(heading.unit, &subject.scop)?;
        let mut report = heading.modelled(&subject.scop, &subject.dependences, &candidate)?;
        outcome::keep(&mut report);
        Outcome { report, rewrite: None }
    };
    Ok(Treated { subject, candidate, outcome, work: 0 })
}

/// Whether the plan replaces the original: `auto` must expect a gain.
pub fn is_gain(candidate: &Candidate, options: &Options) -> bool {
    options.scheduler != Scheduler::Auto || !candidate.notes.is_empty()
}

impl Subject {
    pub fn candidate(&self, options: &Options) -> Result<Candidate, Stop> {
        let Subject { scop, dependences, .. } = self;
        match options.scheduler {
            Scheduler::Auto => choice::best(scop, dependences, options),
            Scheduler::User => user_schedule::plan(scop, dependences, options),
            _ => planning::plan(scop, dependences, options),
        }
    }

    pub fn rewritten(
        &self,
        heading: &Heading,
        candidate: &Candidate,
        prelude: &Prelude,
    ) -> Result<Outcome, Stop> {
        let report = heading.modelled(&self.scop, &self.dependences, candidate)?;
        // The plan is checked against the region's own model, whatever models came in between.
        let verified = verify::verify(
            &self.scop,
            &self.dependences,
            candidate.plan.clone(),
            self.reassociate,
        )?;
        let rewrite = codegen::region::rewrite(
            &self.scop,
            &verified,
            prelude,
            &report.reason,
            &candidate.worthwhile,
        )?;
        dialect::require_heap(&rewrite, prelude)?;
        Ok(Outcome { report, rewrite: Some(rewrite) })
    }
}
