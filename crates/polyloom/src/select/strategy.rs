//! The choice among the ways to plan one model.
//!
//! A scheduler that the user names makes one plan. `auto` starts with the first strategy whose rule
//! fits the model. The rules then look at that plan, and name other schedulers: as replacements,
//! which are taken at once, or as rivals, which are taken if their estimated time is far shorter.

use super::analysed::Analysed;
use super::candidate::Candidate;
use super::rules::{self, Standing};
use super::stop::Stop;
use super::{AnalysedRegion, planning, user_schedule};
use crate::cost::estimate::Estimator;
use crate::cost::sizes;
use crate::cost::values::Values;
use crate::options::{Goal, Hierarchy, Options, Scheduler, Tiling};
use crate::schedule::periodic::Cut;
use crate::target::hierarchy;
use crate::target::thresholds::CLEAR_GAIN;
use polyloom_isl::Error;

/// How a model is planned.
#[derive(Clone, Copy)]
pub struct Strategy {
    pub scheduler: Scheduler,
    /// Whether periodic stencils are first cut in halves. It fits only a model that has some.
    pub is_folded: bool,
    pub may_tile: bool,
}

/// What the rules look at.
pub struct Facts<'a> {
    pub region: &'a AnalysedRegion,
    /// The model that is planned.
    pub model: Analysed<'a>,
    pub options: Options,
}

/// The plan that the options lead to, with its verdict.
pub fn plan(region: &AnalysedRegion, options: &Options) -> Result<Candidate, Stop> {
    match options.scheduler {
        Scheduler::Auto => best(region, options),
        Scheduler::User => user_schedule::plan(&region.scop, &region.dependences, options),
        _ => planning::plan(&region.scop, &region.dependences, options),
    }
}

fn best(region: &AnalysedRegion, options: &Options) -> Result<Candidate, Stop> {
    let AnalysedRegion { scop, dependences } = region;
    let model = Analysed::expanded(scop, dependences, options.goal)?;
    let mut facts = Facts { region, model, options: options.clone() };
    let scheduler = facts.adopt_first_strategy()?;
    let (mut best, mut rivals) = (facts.plan(scheduler)?, Vec::new());
    for (scheduler, standing) in rules::CHALLENGERS {
        match standing(&facts, &best)? {
            Standing::None => {}
            Standing::Rival => rivals.push(scheduler),
            Standing::Replacement => (best, rivals) = (facts.plan(scheduler)?, Vec::new()),
        }
    }
    let extents = match options.goal {
        Goal::Speed => sizes::heaviest(scop, scop.statements.iter().map(|it| &it.domain))?,
        Goal::Memory => Vec::new(),
    };
    if rules::repays_rivals(&facts, &extents) {
        best = facts.fastest(best, &rivals)?;
    }
    best.verdict = rules::verdict(&facts, &best, &extents)?;
    Ok(best)
}

impl Facts<'_> {
    /// Changes the model and the options as the first strategy that fits says, and gives its scheduler.
    fn adopt_first_strategy(&mut self) -> Result<Scheduler, Stop> {
        for (strategy, fits) in rules::FIRST_STRATEGIES {
            if !fits(self)? {
                continue;
            }
            if strategy.is_folded {
                let Some(folded) = self.model.folded(Cut::OuterAxes)? else { continue };
                self.model = folded;
            }
            if !strategy.may_tile {
                self.options.tiling = Tiling::Off;
            }
            return Ok(strategy.scheduler);
        }
        Ok(rules::USUAL_SCHEDULER)
    }

    fn plan(&self, scheduler: Scheduler) -> Result<Candidate, Stop> {
        let AnalysedRegion { scop, dependences } = self.region;
        let options = Options { scheduler, ..self.options.clone() };
        planning::plan_model(scop, dependences, &self.model, &options)
    }

    /// `usual`, unless a rival or the original is clearly faster. Of equals, the last rival wins.
    fn fastest(&self, usual: Candidate, rivals: &[Scheduler]) -> Result<Candidate, Stop> {
        let mut candidates = Vec::new();
        for &scheduler in rivals.iter().rev() {
            match self.plan(scheduler) {
                Err(Stop::NoSchedule(_) | Stop::Exhausted(Error::Overflow)) => {}
                planned => candidates.extend(Some(planned?).filter(rules::is_fit_rival)),
            }
        }
        if candidates.is_empty() {
            return Ok(usual);
        }
        let (AnalysedRegion { scop, dependences }, target) = (self.region, self.options.target);
        // The host's own number of cores would make the output depend on where it is made.
        let hierarchy = Hierarchy { cores: hierarchy::USUAL_CORES, ..hierarchy::of(target) };
        let values = Values::large(scop)?;
        let estimator = Estimator::new(scop, dependences, &values, &hierarchy, target)?;
        let mut best = (estimator.costs(&usual.plan)?.seconds / CLEAR_GAIN, usual);
        for candidate in [Candidate::as_written(scop, dependences)?].into_iter().chain(candidates) {
            let seconds = estimator.costs(&candidate.plan)?.seconds;
            if seconds < best.0 {
                best = (seconds, candidate);
            }
        }
        Ok(best.1)
    }
}
