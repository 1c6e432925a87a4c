//! The queue of a file's regions, in the order of the text.
//!
//! There is no retry but this queue. The parts of a region that is split or refused go to its
//! front. So does a region whose plan a later step rejects, with that candidate struck out.

use super::stop::Stop;
use super::tradeoffs::Tradeoffs;
use super::variant::{self, Variant};
use super::{Decision, OptimizedRegion, budget, user_schedule};
use crate::diag::{Fault, Refusal, Remark, Span};
use crate::front::{Unit, Unread};
use crate::ir::region::Region;
use crate::options::choices::RegionKey;
use crate::options::{Hierarchy, Options, Scheduler};
use polyloom_isl::work_done;
use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

/// Which region a decision is about.
#[derive(Default)]
pub struct Heading {
    pub function: String,
    pub line: usize,
    pub marked: bool,
    /// Absent for loops that could not be read.
    pub fingerprint: Option<String>,
    /// The loops and branches that it was taken out of, and why.
    pub enclosing: Vec<Remark>,
    /// What goes back into the queue if the decision is rejected.
    task: Option<Task>,
}

/// A region that waits for its decision.
struct Task {
    region: Rc<Region>,
    /// Whether the user marked it, or a region that it was cut from.
    marked: bool,
    /// Why those regions were cut.
    cuts: Vec<Remark>,
    /// The variants whose plans a later step has failed on.
    rejected: Vec<(Variant, Stop)>,
    /// The failure of a plan that the user picked, for which no other may stand in.
    failure: Option<Stop>,
}

pub struct Selector<'a> {
    unit: Rc<Unit>,
    options: &'a Options,
    /// The region that the user gives a schedule for.
    scheduled: Option<Span>,
    /// The next one last.
    pending: Vec<Result<Task, Unread>>,
    /// The decisions that were made ahead. They come after all that is pending.
    decided: VecDeque<(Heading, Decision)>,
    /// The parts of a region may be refused for the same reason as the whole.
    refusals: BTreeSet<(Span, String)>,
    /// The first refusal of a marked region.
    warning: Option<Refusal>,
    /// How many regions are not refused.
    accepted: usize,
    tradeoffs: Option<Tradeoffs<'a>>,
}

impl<'a> Selector<'a> {
    pub fn new(unit: Unit, options: &'a Options) -> Result<Selector<'a>, Fault> {
        let task = |region| Task::new(region, false, &[]);
        Ok(Selector {
            options,
            scheduled: user_schedule::span(&unit, options)?,
            pending: unit.regions().into_iter().rev().map(|found| found.map(task)).collect(),
            unit: Rc::new(unit),
            decided: VecDeque::new(),
            refusals: BTreeSet::new(),
            warning: None,
            accepted: 0,
            tradeoffs: Tradeoffs::new(options),
        })
    }

    pub fn unit(&self) -> Rc<Unit> {
        Rc::clone(&self.unit)
    }

    /// The next region with its decision. It fails where a user's schedule cannot be followed.
    pub fn select(&mut self) -> Result<Option<(Heading, Decision)>, Fault> {
        while let Some(next) = self.pending.pop() {
            let Some((heading, decision)) = self.decide(next)? else { continue };
            let Decision::Refused { refusal, .. } = &decision else {
                self.accepted += 1;
                return Ok(Some((heading, decision)));
            };
            let span = self.unit.as_saved(refusal.span);
            if heading.marked {
                self.warning.get_or_insert_with(|| Refusal { span, ..refusal.clone() });
            }
            // A loop is not refused for text that the user did not write.
            if !self.unit.is_revised() || span.start < span.end {
                return Ok(Some((heading, decision)));
            }
        }
        Ok(self.decided.pop_front())
    }

    /// Takes back the last decision, whose plan a later step has failed on. The region comes next.
    pub fn reject(&mut self, heading: Heading, decision: Decision, stop: Stop) {
        let (Some(mut task), Decision::Planned(optimized)) = (heading.task, decision) else {
            return;
        };
        match optimized.is_picked() {
            true => task.failure = Some(stop),
            false => task.rejected.push((optimized.variant, stop)),
        }
        self.accepted -= 1;
        self.pending.push(Ok(task));
    }

    /// The machine that any costs are for. It fails if the options ask for what the file lacks.
    pub fn finish(&self) -> Result<Option<Hierarchy>, Fault> {
        let finish = |it: &Tradeoffs| it.finish(self.accepted > 0, self.warning.as_ref());
        self.tradeoffs.as_ref().map(finish).transpose()
    }

    /// Decides the whole file now. That holds all its models at once, so it is not the rule.
    pub(super) fn decide_ahead(mut self) -> Result<Selector<'a>, Fault> {
        self.decided =
            std::iter::from_fn(|| self.select().transpose()).collect::<Result<_, _>>()?;
        self.finish().and(Ok(self))
    }

    /// The regions with a plan, of those that were decided ahead.
    pub(super) fn planned(&self) -> impl Iterator<Item = &OptimizedRegion> {
        self.decided.iter().filter_map(|(_, decision)| decision.planned())
    }

    /// Absent where there is nothing to tell of the region itself.
    fn decide(&mut self, next: Result<Task, Unread>) -> Result<Option<(Heading, Decision)>, Fault> {
        let mut task = match next {
            Ok(task) => task,
            Err(Unread { function, line, marked, refusal }) => {
                let heading = Heading { function, line, marked, ..Heading::default() };
                return Ok(Some((heading, Decision::Refused { refusal, is_internal: false })));
            }
        };
        let region = Rc::clone(&task.region);
        let (function, fingerprint) = (region.function.clone(), self.unit.fingerprint(region.span));
        let key = RegionKey { function, fingerprint };
        let outcome = match self.options_for(&task, &key) {
            Some(options) => self.outcome(&task, &options),
            None => Ok(Decision::Excluded),
        };
        let around = task.cuts.iter().filter(|cut| cut.span.contains(region.span));
        let heading = Heading {
            function: key.function,
            line: region.line,
            // A part that is tried again in parts of its own earns no warning.
            marked: if outcome.is_ok() { task.marked } else { region.marked },
            fingerprint: Some(key.fingerprint),
            enclosing: around.cloned().collect(),
            task: None,
        };
        match outcome {
            Ok(Decision::InParts(parts, cut)) => {
                let is_new = |cut: &Remark| task.cuts.iter().all(|known| known.span != cut.span);
                task.cuts.extend(cut.filter(is_new));
                self.queue(parts, &task);
                Ok(None)
            }
            Ok(decision) => Ok(Some((Heading { task: Some(task), ..heading }, decision))),
            Err(stop) if self.scheduled == Some(region.span) => Err(stop.fault(region.span)),
            Err(stop) => {
                let (refusal, is_internal) = (stop.refusal(region.span), stop.is_internal());
                if !region.marked && matches!(stop, Stop::Refused(_)) {
                    self.queue(self.unit.split(&region, refusal.span), &task);
                }
                let is_new = self.refusals.insert((refusal.span, refusal.reason.clone()));
                Ok(is_new.then_some((heading, Decision::Refused { refusal, is_internal })))
            }
        }
    }

    /// Absent for a region that the user's plan file leaves as written.
    fn options_for(&self, task: &Task, key: &RegionKey) -> Option<Options> {
        let options = match self.options.by_region.get(key) {
            _ if self.scheduled == Some(task.region.span) => {
                Options { scheduler: Scheduler::User, ..self.options.clone() }
            }
            Some(choices) if choices.as_written => return None,
            Some(choices) => choices.apply(self.options),
            None => self.options.clone(),
        };
        Some(Options { thrifty: options.thrifty && !task.marked, ..options })
    }

    fn outcome(&mut self, task: &Task, options: &Options) -> Result<Decision, Stop> {
        if let Some(stop) = &task.failure {
            return Err(stop.clone());
        }
        let before = work_done();
        let mut outcome = variant::choose(&self.unit, &task.region, &task.rejected, options)?;
        if let Decision::Planned(optimized) = &mut outcome
            && let Some(tradeoffs) = &mut self.tradeoffs
        {
            tradeoffs.weigh(optimized, work_done() - before)?;
            if optimized.is_picked() {
                optimized.budget = budget::of(options);
            }
        }
        Ok(outcome)
    }

    fn queue(&mut self, parts: Vec<Region>, whole: &Task) {
        let tasks = parts.into_iter().map(|part| Task::new(part, whole.marked, &whole.cuts));
        self.pending.extend(tasks.rev().map(Ok));
    }
}

impl Task {
    fn new(region: Region, is_in_marked: bool, cuts: &[Remark]) -> Task {
        Task {
            marked: is_in_marked || region.marked,
            region: Rc::new(region),
            cuts: cuts.to_vec(),
            rejected: Vec::new(),
            failure: None,
        }
    }
}
