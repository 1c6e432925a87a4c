//! Where a region's structure leaves the scheduler in doubt, the estimated times decide.

use super::alternatives::MOST_FOR_INTEGER_PROGRAMS;
use super::analysed::Analysed;
use super::candidate::Candidate;
use super::planning;
use super::stop::Stop;
use crate::cost::estimate::Estimator;
use crate::cost::idioms;
use crate::cost::sizes::{self, Extent, TYPICAL_SIZE};
use crate::cost::values::Values;
use crate::deps::Dependences;
use crate::diag::Gain;
use crate::model::scop::Scop;
use crate::options::{Hierarchy, Options, Scheduler};
use crate::target::hierarchy;
use crate::transform::blocking;
use polyloom_isl::Error;

/// The usual plan stays unless another is this many times as fast. Estimated gains of two have
/// been measured as losses.
const CLEAR_GAIN: f64 = 3.0;

/// The typical statement instances of a nest that is worth planning twice.
const LEAST_WORK: i64 = TYPICAL_SIZE * TYPICAL_SIZE / 2;

/// A region, and the model of it that is planned.
pub struct Contest<'a> {
    pub scop: &'a Scop,
    pub dependences: &'a Dependences,
    pub model: &'a Analysed<'a>,
    pub options: &'a Options,
}

impl Contest<'_> {
    /// The fastest of `usual`, its rivals and the original, or `usual` where it has none. The
    /// region's heaviest nest has these `extents`.
    pub fn winner(&self, usual: Candidate, extents: &[Extent]) -> Result<Candidate, Stop> {
        let Contest { scop, dependences, options, .. } = *self;
        let is_heavy = extents.len() > 1 && sizes::volume(extents) >= LEAST_WORK;
        if !is_heavy || self.model.scop.statements.len() > MOST_FOR_INTEGER_PROGRAMS {
            return Ok(usual);
        }
        let rivals = self.rivals(&usual)?;
        if rivals.is_empty() {
            return Ok(usual);
        }
        // The host's own number of cores would make the output depend on where it is made.
        let hierarchy =
            Hierarchy { cores: hierarchy::USUAL_CORES, ..hierarchy::of(options.target) };
        let values = Values::large(scop)?;
        let estimator = Estimator::new(scop, dependences, &values, &hierarchy, options.target)?;
        let mut best = (estimator.costs(&usual.plan)?.seconds / CLEAR_GAIN, usual);
        for candidate in [Candidate::as_written(scop, dependences)?].into_iter().chain(rivals) {
            let seconds = estimator.costs(&candidate.plan)?.seconds;
            if seconds < best.0 {
                best = (seconds, candidate);
            }
        }
        Ok(best.1)
    }

    fn rivals(&self, usual: &Candidate) -> Result<Vec<Candidate>, Stop> {
        let is_more_than_stencil = usual.scheduler == Scheduler::Original
            && usual.gains(Gain::TimeTiled)
            && !usual.gains(Gain::RegisterBlocked)
            && !usual.gains(Gain::Jammed)
            && (blocking::has_product(self.scop)? || idioms::has_long_accumulation(self.scop)?);
        let is_no_pipeline = usual.scheduler == Scheduler::TwoPhase && !usual.gains(Gain::Fused);
        let mut rivals = Vec::new();
        if !self.options.serial && (is_more_than_stencil || !usual.plan.root.has_threads()) {
            // These two put parallelism before locality.
            for scheduler in [Scheduler::Partition, Scheduler::Feautrier] {
                rivals.extend(self.plan(scheduler)?.filter(|it| it.plan.root.has_threads()));
            }
        }
        if is_more_than_stencil || is_no_pipeline {
            rivals.extend(self.plan(Scheduler::Pluto)?);
        }
        Ok(rivals)
    }

    fn plan(&self, scheduler: Scheduler) -> Result<Option<Candidate>, Stop> {
        let options = Options { scheduler, ..self.options.clone() };
        match planning::plan_model(self.scop, self.dependences, self.model, &options) {
            Err(Stop::NoSchedule(_) | Stop::Exhausted(Error::Overflow)) => Ok(None),
            planned => Ok(Some(planned?).filter(|rival| !rival.inflates_a_scalar())),
        }
    }
}
