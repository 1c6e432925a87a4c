//! The queue of a file's regions, in the order of the text.
//!
//! There is no retry but this queue. The parts of a region that is split or refused go to its
//! front. So does a region whose plan a later step rejects, with that candidate struck out.

mod advice;

use super::rules::variants;
use super::stop::Stop;
use super::tradeoffs::Tradeoffs;
use super::variant::{self, Lineage, Variant};
use super::{Decision, budget, user_schedule};
use crate::diag::{Fault, Refusal, Remark, Span};
use crate::front::Unit;
use crate::ir::region::Region;
use crate::normalize::Unread;
use crate::options::choices::RegionKey;
use crate::options::{Hierarchy, Options, Scheduler};
use polyloom_isl::work_done;
use std::collections::BTreeSet;
use std::rc::Rc;

/// Which region a decision is about.
#[derive(Default)]
pub struct Heading {
    pub function: String,
    pub line: usize,
    pub span: Span,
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
    lineage: Lineage,
    /// Why the regions around it were cut.
    cuts: Vec<Remark>,
    /// The variants whose plans a later step has failed on.
    rejected: Vec<(Variant, Stop)>,
    /// The failure of a plan that the user picked, for which no other may stand in.
    failure: Option<Stop>,
}

pub struct Selector<'a> {
    unit: &'a Unit,
    options: &'a Options,
    /// The region that the user gives a schedule for.
    scheduled: Option<Span>,
    /// The next one last.
    pending: Vec<Result<Task, Unread>>,
    /// The decisions that have earned some regions their frames, with the work that they took.
    ahead: Vec<(Span, Decision, u64)>,
    /// The parts of a region may be refused for the same reason as the whole.
    refusals: BTreeSet<(Span, String)>,
    /// The first refusal of a marked region.
    warning: Option<Refusal>,
    /// How many regions are not refused.
    accepted: usize,
    tradeoffs: Option<Tradeoffs<'a>>,
}

impl<'a> Selector<'a> {
    pub fn new(unit: &'a Unit, options: &'a Options) -> Result<Selector<'a>, Fault> {
        let mut selector = Selector {
            unit,
            options,
            scheduled: user_schedule::span(unit, options)?,
            pending: Vec::new(),
            ahead: Vec::new(),
            refusals: BTreeSet::new(),
            warning: None,
            accepted: 0,
            tradeoffs: Tradeoffs::new(unit, options),
        };
        let kept = if options.has_user_schedule() { Vec::new() } else { selector.rearranged() };
        for entry in unit.regions_around(kept).into_iter().rev() {
            let parts = entry.as_ref().err().map_or(Vec::new(), |it| unit.split_mark(it));
            let lineage = Lineage { is_marked: !parts.is_empty(), ..Lineage::default() };
            let entries = if parts.is_empty() { vec![entry] } else { parts };
            let task = |region| Task::new(region, lineage, &[]);
            selector.pending.extend(entries.into_iter().rev().map(|it| it.map(task)));
        }
        Ok(selector)
    }

    /// The regions with hoisted allocations or chunked time loops that repay their frames. They are
    /// planned first, since the others depend on them.
    fn rearranged(&mut self) -> Vec<Region> {
        let (mut pending, mut kept) =
            (self.unit.rearranged(self.options.goal), Vec::<Region>::new());
        pending.retain(|region| !self.unit.is_in_team(region.span));
        pending.reverse();
        while let Some(region) = pending.pop() {
            let is_apart = |other: &Region| {
                let shares_mark = region.marked && other.line == region.line;
                !shares_mark
                    && (other.span.end <= region.span.start || region.span.end <= other.span.start)
            };
            let (mut task, before) =
                (Task::new(region.clone(), Lineage::default(), &[]), work_done());
            let key = self.key(&region);
            let is_whole = !self.is_parted(&key) && kept.iter().all(is_apart);
            let options = self.options_for(&task, &key).filter(|_| is_whole);
            let Some((options, frame)) = options.zip(region.frame.as_ref()) else { continue };
            match variant::choose(self.unit, &task.region, &mut task.lineage, &[], &options) {
                Ok(decision)
                    if decision
                        .planned()
                        .is_some_and(|it| variants::repays(frame.pass, &it.candidate)) =>
                {
                    self.ahead.push((region.span, decision, work_done() - before));
                    kept.push(region);
                }
                Ok(Decision::InParts(_, Some(Remark { span, .. })))
                | Err(Stop::Refused(Refusal { span, .. })) => {
                    pending.extend(self.unit.rearranged_around(&region, span).into_iter().rev());
                }
                _ => {}
            }
        }
        kept
    }

    fn key(&self, region: &Region) -> RegionKey {
        let function = self.options.imported.original(&region.function).into();
        RegionKey { function, fingerprint: self.unit.fingerprint(region) }
    }

    fn is_parted(&self, key: &RegionKey) -> bool {
        self.options.by_region.get(key).is_some_and(|it| it.in_parts)
    }

    /// The next region with its decision. It fails where a user's schedule cannot be followed.
    pub fn select(&mut self) -> Result<Option<(Heading, Decision)>, Fault> {
        while let Some(next) = self.pending.pop() {
            let Some((heading, decision)) = self.decide(next)? else { continue };
            match &decision {
                Decision::Refused { refusal, .. } if heading.marked => {
                    self.warning.get_or_insert_with(|| refusal.clone());
                }
                Decision::Refused { .. } => {}
                _ => self.accepted += 1,
            }
            return Ok(Some((heading, decision)));
        }
        Ok(None)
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

    /// Absent where there is nothing to tell of the region itself.
    fn decide(&mut self, next: Result<Task, Unread>) -> Result<Option<(Heading, Decision)>, Fault> {
        let mut task = match next {
            Ok(task) => task,
            Err(Unread { function, line, span, marked, refusal }) => {
                let function = self.options.imported.original(&function).into();
                let heading = Heading { function, line, span, marked, ..Heading::default() };
                return Ok(Some((heading, Decision::Refused { refusal, is_internal: false })));
            }
        };
        let region = Rc::clone(&task.region);
        let key = self.key(&region);
        let options = self.options_for(&task, &key);
        let outcome = match &options {
            Some(_) if self.is_parted(&key) => {
                Ok(Decision::InParts(self.unit.split(&region, Span::default()), None))
            }
            Some(options) => self.outcome(&mut task, options),
            None => Ok(Decision::Excluded),
        };
        let around = task.cuts.iter().filter(|cut| cut.span.contains(region.span));
        let heading = Heading {
            function: key.function,
            line: region.line,
            span: region.span,
            // A part that is tried again in parts of its own earns no warning.
            marked: if outcome.is_ok() { task.lineage.is_marked } else { region.marked },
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
                Ok(options.filter(|_| is_new).map(|options| {
                    let refusal =
                        advice::checked(self.unit, &region, task.lineage, &options, refusal);
                    (heading, Decision::Refused { refusal, is_internal })
                }))
            }
        }
    }

    /// Absent for a region that the user's plan file or profile leaves as written.
    fn options_for(&self, task: &Task, key: &RegionKey) -> Option<Options> {
        let (focus, region) = (&self.options.focus, &task.region);
        let lines = self.unit.presumed_lines(region.line, region.span);
        (!focus.skips_cold || task.lineage.is_marked || focus.is_hot(&key.function, lines))
            .then_some(())?;
        let options = match self.options.by_region.get(key) {
            _ if self.scheduled == Some(task.region.span) => {
                Options { scheduler: Scheduler::User, ..self.options.clone() }
            }
            Some(choices) if choices.as_written => return None,
            Some(choices) => choices.apply(self.options),
            None => self.options.clone(),
        };
        let serial = options.serial || task.region.dialect.forbids_threads;
        let scratchpad_rival = match &task.region {
            _ if !options.has_scratchpad() => None,
            it if self.unit.is_in_team(it.span) => {
                Some("the threads around the region would share it")
            }
            it if self.unit.serves_a_hook(&it.function) => Some("the hooks call this function"),
            _ => None,
        };
        let selective = options.selective && !focus.functions.contains(&key.function);
        Some(Options { serial, scratchpad_rival, selective, ..options })
    }

    fn outcome(&mut self, task: &mut Task, options: &Options) -> Result<Decision, Stop> {
        if let Some(stop) = &task.failure {
            return Err(stop.clone());
        }
        let before = work_done();
        let ahead = self
            .ahead
            .iter()
            .position(|it| task.region.frame.is_some() && it.0 == task.region.span);
        let (mut outcome, work) = match ahead.map(|at| self.ahead.swap_remove(at)) {
            Some((_, outcome, work)) => (outcome, work),
            None => (
                variant::choose(
                    self.unit,
                    &task.region,
                    &mut task.lineage,
                    &task.rejected,
                    options,
                )?,
                work_done() - before,
            ),
        };
        if let Decision::Planned(optimized) = &mut outcome
            && let Some(tradeoffs) = &mut self.tradeoffs
        {
            tradeoffs.weigh(optimized, work)?;
            if optimized.is_picked() {
                optimized.budget = budget::of(options);
            }
        }
        Ok(outcome)
    }

    fn queue(&mut self, parts: Vec<Region>, whole: &Task) {
        let tasks = parts.into_iter().map(|part| Task::new(part, whole.lineage, &whole.cuts));
        self.pending.extend(tasks.rev().map(Ok));
    }
}

impl Task {
    fn new(region: Region, lineage: Lineage, cuts: &[Remark]) -> Task {
        Task {
            lineage: Lineage { is_marked: lineage.is_marked || region.marked, ..lineage },
            region: Rc::new(region),
            cuts: cuts.to_vec(),
            rejected: Vec::new(),
            failure: None,
        }
    }
}
