//! The plans of one region with their costs, as many as an allowance of work covers.

use super::alternatives::{Alternative, Traits, alternatives};
use super::candidate::Candidate;
use super::stop::Stop;
use crate::cost::estimate::{Costs, Estimator};
use crate::cost::values::Values;
use crate::options::{Alternatives, Hierarchy, Options};
use crate::pipeline::budget::guarded;
use crate::pipeline::steps::{Subject, is_gain};
use crate::report::explanation::{PlanKind, PlanReport};
use polyloom_isl::work_done;
use std::collections::VecDeque;
use std::rc::Rc;

/// The operations of isl that any file may spend on alternatives: a few tenths of a second.
const BASIC_ALLOWANCE: u64 = 800_000;

/// One way to run a region.
pub struct Entry {
    pub kind: PlanKind,
    pub name: String,
    /// None where the region stays as written.
    pub candidate: Option<Rc<Candidate>>,
    pub costs: Costs,
}

pub struct Weighed {
    /// The plan that the options lead to, then the original if that differs, then the alternatives
    /// that could be made, without duplicates.
    pub entries: Vec<Entry>,
    /// The alternatives that were left out to save time.
    pub untried: Vec<Alternative>,
}

/// The work that a file may still spend on alternatives. It counts operations, not time, so that
/// every run lists the same plans.
pub struct Allowance(u64);

impl Allowance {
    pub fn new(options: &Options) -> Allowance {
        Allowance(if options.alternatives == Alternatives::All {
            u64::MAX
        } else {
            BASIC_ALLOWANCE
        })
    }

    /// Adds a share of the `work` that optimizing a region took.
    pub fn earn(&mut self, work: u64) {
        self.0 = self.0.saturating_add(work / 4);
    }

    /// Runs `steps` unless nothing is left. They may overdraw, since stopping would waste them.
    fn spend<T>(&mut self, steps: impl FnOnce() -> T) -> Option<T> {
        let before = work_done();
        let result = (self.0 > 0).then(steps);
        self.0 = self.0.saturating_sub(work_done() - before);
        result
    }
}

/// A region, and what its costs are estimated for.
pub struct Scales<'a> {
    pub subject: &'a Subject,
    pub hierarchy: &'a Hierarchy,
    pub values: &'a Values,
    pub options: &'a Options,
}

impl Scales<'_> {
    /// `usual` is the plan that the options lead to, and `is_taken` if it replaces the original.
    /// No alternative is verified here: that happens if one is taken.
    pub fn weigh(
        &self,
        usual: &Rc<Candidate>,
        is_taken: bool,
        allowance: &mut Allowance,
    ) -> Result<Weighed, Stop> {
        let Scales { subject, hierarchy, values, options } = *self;
        let Subject { scop, dependences, .. } = subject;
        let (estimator, written) = guarded(options, || {
            let estimator = Estimator::new(scop, dependences, values, hierarchy, options.target)?;
            let written = estimator.costs(&Candidate::as_written(scop, dependences)?.plan)?;
            Ok((estimator, written))
        })?;
        let costs = |candidate: &Candidate| match candidate.runs_at(values)? {
            true => Ok(estimator.costs(&candidate.plan)?),
            false => Ok(written.clone()),
        };
        let mut entries = Vec::new();
        if is_taken {
            let costs = guarded(options, || costs(usual))?;
            entries.push(Entry {
                kind: PlanKind::Usual,
                name: "default".into(),
                candidate: Some(usual.clone()),
                costs,
            });
        }
        let traits = Traits {
            statements: scop.statements.len(),
            scheduler: usual.scheduler,
            has_temporaries: written.storage_bytes > 0,
            has_buffers: entries.iter().any(|usual| usual.costs.storage_bytes > 0),
            has_threads: usual.plan.root.has_threads(),
        };
        let mut pending = VecDeque::from(alternatives(options, traits));
        let (kind, name) = (PlanKind::AsWritten, PlanReport::AS_WRITTEN.into());
        entries.push(Entry { kind, name, candidate: None, costs: written.clone() });
        pending.retain(|_| options.alternatives != Alternatives::None);
        let mut untried = Vec::new();
        while let Some(alternative) = pending.pop_front() {
            let options = alternative.options(options);
            let make = || {
                let candidate = subject.candidate(&options)?;
                Ok((costs(&candidate)?, candidate))
            };
            let is_wanted =
                options.alternatives == Alternatives::All || !alternative.is_long_shot();
            let made = is_wanted.then(|| allowance.spend(|| guarded(&options, make)));
            let Some(made) = made.flatten() else {
                untried.push(alternative);
                continue;
            };
            let Ok((costs, candidate)) = made else { continue };
            if !is_gain(&candidate, &options) || entries.iter().any(|it| it.costs == costs) {
                continue;
            }
            if candidate.plan.root.has_threads()
                && (1..written.storage_bytes).contains(&costs.storage_bytes)
            {
                let is_least =
                    entries.iter().all(|it| costs.storage_bytes < it.costs.storage_bytes);
                pending.insert(
                    if is_least { 0 } else { pending.len() },
                    alternative.without_threads(),
                );
            }
            let (name, candidate) = (alternative.to_string(), Some(Rc::new(candidate)));
            entries.push(Entry { kind: PlanKind::Alternative, name, candidate, costs });
        }
        Ok(Weighed { entries, untried })
    }
}
