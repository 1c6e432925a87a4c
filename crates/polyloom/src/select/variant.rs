//! The choice among the variants of one region.
//!
//! Each variant is modelled, analysed and planned under a budget of its own. The rules say which
//! variants to start with, which one follows from an outcome, and which outcome is the better.

use super::rules::screening::Allowance;
use super::rules::{hidden_nests, own_threads, screening, variants};
use super::stop::Stop;
use super::{AnalysedRegion, Decision, OptimizedRegion, budget, strategy};
use crate::front::Unit;
use crate::ir::region::{Region, SymbolId};
use crate::model::scop::Scop;
use crate::options::{Goal, Options, Scheduler, Step};
use crate::transform::storage;
use crate::{deps, ir, model};
use polyloom_isl::{Budget, Error, work_done};
use std::fmt;
use std::ops::ControlFlow::{self, Break, Continue};
use std::rc::Rc;

/// A tree that does what the user's region does, and how much effort goes into planning it.
#[derive(Clone)]
pub struct Variant {
    pub region: Rc<Region>,
    /// Present if callees are inlined and exchanged pointers are held still.
    pub purpose: Option<Purpose>,
    /// Whether the region itself writes the zeros that `calloc` put in its temporaries.
    pub is_cleared: bool,
    /// Whether it is planned with no fusion and no tiles.
    pub is_modest: bool,
    /// Whether its loops are rolled, and are otherwise as plain as they can be written.
    pub is_canonical: bool,
}

/// What a plan for a changed tree may achieve that the plans of its callees do not.
#[derive(Clone)]
pub struct Purpose {
    /// No callee has a plan to compete with.
    pub any_plan: bool,
    /// It sees the loops or the constants around the callees.
    pub adds_context: bool,
    /// Their own plans may gain more than threads do.
    pub has_deep_nests: bool,
    /// One of them may give up its storage.
    pub temporaries: Vec<SymbolId>,
}

impl Variant {
    pub fn new(region: Rc<Region>, purpose: Option<Purpose>) -> Variant {
        Variant { region, purpose, is_cleared: false, is_modest: false, is_canonical: false }
    }

    pub fn inlines_nests(&self) -> bool {
        self.purpose.as_ref().is_some_and(|purpose| !purpose.any_plan)
    }

    /// Tells the variants of one region apart.
    fn key(&self) -> [bool; 4] {
        [self.purpose.is_some(), self.is_cleared, self.is_modest, self.is_canonical]
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}, line {}", self.region.function, self.region.line)?;
        let words = ["callees inlined", "temporaries cleared", "no fusion or tiles", "canonical"];
        let mut changes = self.key().into_iter().zip(words).filter(|(is_made, _)| *is_made);
        changes.try_for_each(|(_, words)| write!(out, ", {words}"))
    }
}

/// What a region passes on to the parts that it is cut into.
#[derive(Clone, Copy, Default)]
pub struct Lineage {
    /// Whether the user has marked it.
    pub is_marked: bool,
    /// Whether much work has gone into its inlined nests, to no purpose.
    pub has_tried_inlining: bool,
}

/// The outcome of the best variant of `region`. Later steps have failed on the `rejected` ones.
pub fn choose(
    unit: &Unit,
    region: &Rc<Region>,
    lineage: &mut Lineage,
    rejected: &[(Variant, Stop)],
    options: &Options,
) -> Result<Decision, Stop> {
    let options =
        &Options { serial: options.serial || region.dialect.forbids_threads, ..options.clone() };
    let mut pending = variants::first_variants(unit, region, options);
    pending.retain(|variant| !(lineage.has_tried_inlining && variant.inlines_nests()));
    let mut best = Ok(Decision::Unpromising);
    while let Some(variant) = pending.pop_front() {
        if !variants::is_worth_trying(&variant, planned(&best)) {
            continue;
        }
        let (allowance, before) =
            (screening::allowance(unit, &variant, lineage.is_marked, options), work_done());
        let mut outcome = match rejected.iter().find(|(other, _)| other.key() == variant.key()) {
            Some((_, stop)) => Err(stop.clone()),
            None => canonical(unit, &variant, lineage.is_marked, rejected, options)
                .map_or_else(|| evaluate(unit, &variant, allowance, options), Ok),
        };
        let work = work_done() - before;
        if let Some(next) = variants::next_variant(&variant, &outcome, options) {
            pending.push_front(next);
        } else if variants::speaks_for_the_rest(&variant, &outcome, work) {
            pending.clear();
        }
        if allowance.is_some() && matches!(outcome, Err(Stop::Exhausted(Error::OutOfWork))) {
            outcome = Ok(Decision::Unaffordable);
        }
        lineage.has_tried_inlining |= variants::settles_inlining(&variant, &outcome, work);
        variants::explain_refusal(&variant, &mut outcome, &best);
        // Parts that only the callees' loops have shown to be promising are still tried.
        let loses_parts =
            matches!((&outcome, &best), (Ok(Decision::Unpromising), Ok(Decision::InParts(..))));
        if !loses_parts && variants::is_better(&variant, planned(&outcome), planned(&best)) {
            best = outcome;
        }
    }
    match best {
        Ok(Decision::Unaffordable) => Ok(hidden_nests::if_unaffordable(unit, region)),
        _ => best,
    }
}

pub fn planned(outcome: &Result<Decision, Stop>) -> Option<&OptimizedRegion> {
    outcome.as_ref().ok()?.planned()
}

/// The decision for the variant's canonical form, if that has a plan which is taken. The order of the
/// text, and a schedule that names its loops, are the user's own. So are the tiles where nothing is priced.
fn canonical(
    unit: &Unit,
    written: &Variant,
    is_marked: bool,
    rejected: &[(Variant, Stop)],
    options: &Options,
) -> Option<Decision> {
    let may_differ = !matches!(options.scheduler, Scheduler::User | Scheduler::Original);
    (may_differ && !written.is_modest).then_some(())?;
    let region =
        budget::guarded(options, || Ok(unit.canonical(&written.region, &options.constants)))
            .ok()??;
    let is_as_fast =
        region.obligations.baseline.is_none() && region.obligations.moved_reads.is_empty();
    (options.goal == Goal::Speed || is_as_fast).then_some(())?;
    let variant = Variant { region: Rc::new(region), is_canonical: true, ..written.clone() };
    rejected.iter().all(|(other, _)| other.key() != variant.key()).then_some(())?;
    let allowance = screening::allowance(unit, &variant, is_marked, options);
    let outcome = evaluate(unit, &variant, allowance, options);
    match (planned(&outcome).map(|it| &it.candidate), &outcome) {
        (Some(candidate), _) if candidate.is_taken() => return outcome.ok(),
        (Some(candidate), _) => options.dump(Step::Plan, || (&variant, candidate)),
        (_, Err(stop)) => {
            options.dump(Step::Plan, || (&variant, stop.refusal(variant.region.span).reason + "\n"))
        }
        _ => {}
    }
    None
}

fn evaluate(
    unit: &Unit,
    variant: &Variant,
    allowance: Option<Allowance>,
    options: &Options,
) -> Result<Decision, Stop> {
    let region = &variant.region;
    if variant.purpose.is_none() && !region.marked && region.count_loops() == 0 {
        return Ok(Decision::InParts(Vec::new(), None));
    } else if allowance.is_some_and(|it| it.work == 0) {
        return Ok(Decision::Unpromising);
    }
    options.dump(Step::Normalize, || (variant, ir::print::region(region)));
    screening::require_exact_types(region)?;
    screening::require_plain_calls(region)?;
    screening::require_visible_roundings(region)?;
    if let Some(parts) = hidden_nests::if_read(unit, region, options) {
        return Ok(parts);
    }
    let (share, before) = (variants::share_of_budget(options), work_done());
    let allowance = allowance.filter(|it| it.work < share.work);
    let at_most =
        |work: u64| Budget { work: work.min(allowance.map_or(work, |it| it.work)), ..share };
    let mut outcome = budget::within(at_most(share.work), || {
        let early = allowance.map_or(share.work, |it| it.analysis);
        match budget::within(at_most(early), || analyse(unit, variant, options)) {
            Ok(Continue(analysed)) => plan(unit, variant, analysed, options),
            Ok(Break(decision)) => Ok(decision),
            Err(Stop::Exhausted(Error::OutOfWork)) if allowance.is_some() => {
                Ok(Decision::Unaffordable)
            }
            Err(stop) => Err(stop),
        }
    })?;
    if let Decision::Planned(optimized) = &mut outcome {
        // To give up now would waste the plan, so the later steps have an allowance of their own.
        optimized.budget = at_most(share.work.saturating_sub(work_done() - before));
    }
    Ok(outcome)
}

/// Models a variant and finds its dependences, unless it gives way to its parts.
fn analyse(
    unit: &Unit,
    variant: &Variant,
    options: &Options,
) -> Result<ControlFlow<Decision, AnalysedRegion>, Stop> {
    let region = &variant.region;
    let scop = match model::build(Rc::clone(region)) {
        Err(model::Failure::Refused(refusal)) => {
            let parts = hidden_nests::if_refused(unit, region, &refusal, options);
            return parts.map(Break).ok_or(Stop::Refused(refusal));
        }
        built => built?,
    };
    options.dump(Step::Model, || (variant, &scop));
    own_threads::check_reductions(&scop, options.reassociate)?;
    Ok(match hidden_nests::if_modelled(unit, &scop, options) {
        Some(parts) => Break(parts),
        None => Continue(with_dependences(scop, options)?),
    })
}

/// A line buffer's padding is sunk only for the schedulers that fuse through one.
fn with_dependences(scop: Scop, options: &Options) -> Result<AnalysedRegion, Stop> {
    let dependences = deps::analyse(&scop)?;
    if matches!(options.scheduler, Scheduler::Auto | Scheduler::Rows)
        && let Some(scop) = storage::sink_fills(&scop, &dependences)?
    {
        return Ok(AnalysedRegion { dependences: deps::analyse(&scop)?, scop });
    }
    Ok(AnalysedRegion { scop, dependences })
}

fn plan(
    unit: &Unit,
    variant: &Variant,
    analysed: AnalysedRegion,
    options: &Options,
) -> Result<Decision, Stop> {
    let is_taken = |name: &str| unit.is_taken(name);
    let candidate = strategy::plan(&analysed, &variants::options_for(variant, options), &is_taken)?;
    if let Some(parts) = hidden_nests::if_planned(unit, &analysed.scop, &candidate) {
        return Ok(parts);
    }
    Ok(Decision::Planned(Box::new(OptimizedRegion {
        analysed,
        candidate,
        options: options.clone(),
        budget: variants::share_of_budget(options),
        estimates: None,
        variant: variant.clone(),
    })))
}
