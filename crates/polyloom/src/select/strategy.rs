//! The choice among the ways to plan one model.
//!
//! A scheduler that the user names makes one plan. `auto` starts with the strategy that the model's
//! structure suggests, and prices its plan against the original. While that leaves much to gain it
//! prices other strategies too, within a bound on the work. The best plan is taken where it is
//! predicted to gain more than the prediction's error, and otherwise the region stays as written.

use super::analysed::Analysed;
use super::candidate::{Candidate, Verdict};
use super::pricing::{IsTaken, Priced, Pricing};
use super::rules::{self, own_threads};
use super::stop::Stop;
use super::{AnalysedRegion, budget, planning, scanning, scratchpad, user_schedule};
use crate::codegen::folding::loses_folded_calls;
use crate::diag::{Gain, Remark};
use crate::options::{Caution, Goal, Options, Scheduler, Tiling, Vectorize};
use crate::plan::BreakEven;
use crate::schedule::periodic::Cut;
use crate::target::prices::MARGIN;
use crate::target::thresholds::{
    HEADROOM_FOR_RIVALS, MOST_EFFORT_FOR_RIVALS, WORK_BESIDE_GANGS, WORK_FOR_RIVALS,
};
use polyloom_isl::{Budget, work_done, work_left};

/// How a model is planned.
#[derive(Clone, Copy, PartialEq, Eq)]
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
    pub options: &'a Options,
}

/// The plan that the options lead to, with its verdict.
pub fn plan(
    region: &AnalysedRegion,
    options: &Options,
    is_taken: IsTaken,
) -> Result<Candidate, Stop> {
    let Some(available) = scratchpad::available(options) else {
        return without_scratchpad(region, options, is_taken);
    };
    let staged = match options.scheduler {
        Scheduler::Auto => {
            let model = Analysed::expanded(&region.scop, &region.dependences, Goal::Speed)?;
            scratchpad::plan(&Facts { region, model, options }, &available)?
        }
        _ => Err("only `--scheduler auto` plans for it"),
    };
    let mut candidate = match staged {
        Ok(candidate) => candidate,
        Err(cause) => {
            // Threads might call a function that does use it.
            let serial = Options { serial: true, ..options.clone() };
            let mut candidate = without_scratchpad(region, &serial, is_taken)?;
            let text = format!("the scratchpad is not used, since {cause}");
            candidate.remarks.push(Remark { span: region.scop.region.span, text });
            candidate
        }
    };
    if options.scheduler == Scheduler::Auto && loses_folded_calls(&region.scop) {
        candidate.verdict = Verdict::Unprofitable("the compiler folds calls in the original");
    }
    if !options.serial || region.scop.region.dialect.forbids_threads {
        own_threads::check_kept_threaded(&candidate)?;
    }
    Ok(candidate)
}

fn without_scratchpad(
    region: &AnalysedRegion,
    options: &Options,
    is_taken: IsTaken,
) -> Result<Candidate, Stop> {
    let AnalysedRegion { scop, dependences } = region;
    match options.scheduler {
        Scheduler::Auto => {}
        Scheduler::User => return user_schedule::plan(scop, dependences, options),
        _ => return planning::plan(scop, dependences, options),
    }
    let model = Analysed::expanded(scop, dependences, options.goal)?;
    let mut facts = Facts { region, model, options };
    let first = facts.first_strategy()?;
    let mut best = match options.goal {
        Goal::Speed => facts.fastest(first, is_taken)?,
        Goal::Memory if scop.region.dialect.is_uncached => scanning::smallest(&facts, is_taken)?,
        Goal::Memory => facts.smallest(first)?,
    };
    if options.goal == Goal::Memory {
        scanning::require_saving(&best)?;
    }
    if loses_folded_calls(scop) {
        best.verdict = Verdict::Unprofitable("the compiler folds calls in the original");
    }
    Ok(best)
}

impl Facts<'_> {
    /// The first that fits. The model is folded if that is part of it.
    fn first_strategy(&mut self) -> Result<Strategy, Stop> {
        for (strategy, fits) in rules::FIRST_STRATEGIES {
            if !fits(self)? {
                continue;
            }
            if strategy.is_folded {
                let Some(folded) = self.model.folded(Cut::OuterAxes)? else { continue };
                self.model = folded;
            }
            if strategy.scheduler == Scheduler::Rows
                && let Some(bounded) = self.model.with_bounded_windows()?
            {
                self.model = bounded;
            }
            return Ok(Strategy { is_folded: false, ..strategy });
        }
        Ok(rules::USUAL_STRATEGY)
    }

    /// A plan that turns a scalar into a plane gives way to one in the order of the text.
    pub fn plan(&self, strategy: Strategy) -> Result<Candidate, Stop> {
        let AnalysedRegion { scop, dependences } = self.region;
        let tiling = if strategy.may_tile { self.options.tiling.clone() } else { Tiling::Off };
        let options = Options { scheduler: strategy.scheduler, tiling, ..self.options.clone() };
        let candidate = planning::plan_model(scop, dependences, &self.model, &options)?;
        match strategy.scheduler != Scheduler::Original && candidate.inflates_a_scalar() {
            true => self.plan(Strategy { scheduler: Scheduler::Original, ..strategy }),
            false => Ok(candidate),
        }
    }

    fn smallest(&self, first: Strategy) -> Result<Candidate, Stop> {
        let candidate = self.plan(first)?;
        let verdict = match candidate.notes.is_empty() {
            true => Verdict::Unprofitable("no transformation applies"),
            false => Verdict::Profitable(BreakEven::always()),
        };
        Ok(Candidate { verdict, ..candidate })
    }

    /// The plan with gangs around other loops, if it has any and gains.
    fn in_gangs(&self, pricing: &Pricing) -> Result<Option<Priced>, Stop> {
        let (AnalysedRegion { scop, dependences }, options) = (self.region, self.options);
        if !pricing.has_vectors() || options.is_shaped() && options.vectorize == Vectorize::Auto {
            return Ok(None);
        }
        let budget = Budget { work: work_left() / 2, time: options.time_budget };
        let priced = budget::within(budget, || {
            planning::plan_in_gangs(scop, dependences, &self.model, options)?
                .map(|it| pricing.price(it))
                .transpose()
        });
        match priced {
            Err(Stop::Exhausted(_)) => Ok(None),
            other => Ok(other?.filter(|it| {
                it.candidate.has_gangs()
                    && (it.score > 0.0 || options.vectorize == Vectorize::Always)
            })),
        }
    }

    /// The first strategy's plan or the one in gangs, whichever gains more. The latter wins where the
    /// model cannot tell, since it depends less on what the compiler makes of it.
    fn opening(&self, first: Strategy, pricing: &Pricing) -> Result<Priced, Stop> {
        let is_forced = self.options.vectorize == Vectorize::Always;
        let first_plan = || pricing.price(self.plan(first)?);
        if first.scheduler == Scheduler::Rows && !is_forced {
            let priced = first_plan()?;
            // Where fusion by rows saves memory, any gain in time is enough for it.
            if priced.score > 0.0 && priced.candidate.gains(Gain::Contracted) {
                return Ok(priced);
            }
            let in_gangs = self.in_gangs(pricing)?;
            return Ok(in_gangs.filter(|it| MARGIN * it.score >= priced.score).unwrap_or(priced));
        }
        let in_gangs = match self.in_gangs(pricing)? {
            None => return first_plan(),
            Some(in_gangs) if is_forced => return Ok(in_gangs),
            Some(in_gangs) => in_gangs,
        };
        // A plan in hand is not lost to one that takes too long.
        let is_search = first.scheduler == Scheduler::Pluto;
        let work = (work_left() / 10 * 9).min(if is_search { WORK_BESIDE_GANGS } else { u64::MAX });
        match budget::within(Budget { work, time: self.options.time_budget }, first_plan) {
            Ok(priced) if priced.score > MARGIN * in_gangs.score => Ok(priced),
            // Packed panels avoid the conflict misses of a walk down columns, which the model does not see.
            Ok(priced) if priced.score > 0.0 && priced.candidate.gains(Gain::RegisterBlocked) => {
                Ok(priced)
            }
            Ok(_) | Err(Stop::NoSchedule(_) | Stop::Exhausted(_)) => Ok(in_gangs),
            Err(stop) => Err(stop),
        }
    }

    fn fastest(&self, first: Strategy, is_taken: IsTaken) -> Result<Candidate, Stop> {
        let (options, start) = (self.options, work_done());
        let pipeline = (first.scheduler == Scheduler::Rows).then_some(&*self.model.scop);
        let pricing = Pricing::new(self.region, pipeline, options, is_taken)?;
        let mut best = self.opening(first, &pricing)?;
        // The rivals together may take as long again, and longer the more there is to gain. Most of
        // the budget has to stay for verifying the winner.
        let effort = (best.headroom / HEADROOM_FOR_RIVALS).clamp(1.0, MOST_EFFORT_FOR_RIVALS);
        let allowed = (work_done() - start).max(WORK_FOR_RIVALS) as f64 * effort;
        let end = work_done() + (allowed as u64).min(work_left() / 3);
        for (rival, fits) in rules::RIVALS {
            let work = end.saturating_sub(work_done());
            // A plan that needs threads to gain may gain more without its other rewrites.
            let is_wanted =
                best.headroom >= HEADROOM_FOR_RIVALS || best.needs_threads() && !rival.may_tile;
            if !is_wanted
                || work == 0
                || options.is_shaped()
                || options.vectorize == Vectorize::Always
                || rival == first
                || !fits(self, &best.candidate)
            {
                continue;
            }
            let budget = Budget { work, time: options.time_budget };
            match budget::within(budget, || pricing.price(self.plan(rival)?)) {
                Ok(priced) if beats(&priced, &best) => best = priced,
                Ok(_) | Err(Stop::NoSchedule(_) | Stop::Exhausted(_)) => {}
                Err(stop) => return Err(stop),
            }
        }
        let caution = if options.thread_work == Some(0) || options.vectorize == Vectorize::Always {
            Caution::None
        } else {
            options.caution
        };
        best.candidate.verdict = match (best.break_even.take(), caution) {
            (Some(break_even), Caution::Full) => Verdict::Profitable(break_even),
            (Some(_), _) => Verdict::Profitable(BreakEven::always()),
            (None, Caution::None) if !best.candidate.notes.is_empty() => {
                Verdict::Profitable(BreakEven::always())
            }
            (None, _) => Verdict::Unprofitable("it gains less than the cost model's error"),
        };
        // A build that forbids polyloom's threads may still run the user's.
        if !options.serial || self.region.scop.region.dialect.forbids_threads {
            own_threads::check_kept_threaded(&best.candidate)?;
        }
        let predictions = pricing.predictions(&best)?;
        Ok(Candidate { predictions, ..best.candidate })
    }
}

/// Of two plans that the model cannot tell apart, the one that the structure suggests stays. A rival
/// has to gain more over all sizes, and must not buy that with the large ones.
fn beats(rival: &Priced, best: &Priced) -> bool {
    let lead = if best.needs_threads() { 0.9 } else { MARGIN };
    rival.score > MARGIN * best.score && rival.headroom * lead < best.headroom
}
