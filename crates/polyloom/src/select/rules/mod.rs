//! The policy of the selection, as one table of rules. The rest of `select` only carries it out.
//!
//! | Question | Rules |
//! |---|---|
//! | Does hoisting or chunking pay? | [`repays`] |
//! | Which variants of a region are tried, and which wins? | [`first_variants`] to [`is_better`] |
//! | Is a variant worth modelling and planning? | [`screening`] |
//! | Are its parts better planned one by one? | [`hidden_nests`] |
//! | How does `auto` plan a model first? | [`FIRST_STRATEGIES`] |
//! | Which other schedulers does that plan call for? | [`CHALLENGERS`] |
//! | Does the plan beat the original, and from which sizes on? | [`VETOES`], [`break_even`] |
//! | Which other plans are priced for the report? | [`alternatives`] |
//!
//! The rules judge by structure, since the estimated times are too rough for close calls. Their
//! numbers are in `target::thresholds`.

pub mod alternatives;
mod break_even;
pub mod hidden_nests;
mod idioms;
pub mod own_threads;
pub mod screening;

use super::candidate::{Candidate, Verdict};
use super::stop::Stop;
use super::strategy::{Facts, Strategy};
use super::variant::{Purpose, Variant, planned};
use super::{Decision, OptimizedRegion, budget};
use crate::codegen::folding::loses_folded_calls;
use crate::cost::sizes::{self, Extent};
use crate::diag::Gain;
use crate::front::Unit;
use crate::ir::region::{Pass, Region};
use crate::model::scop::{Array, Scop};
use crate::normalize::Inlined;
use crate::options::Scheduler::{Auto, Feautrier, Original, Partition, Pluto, TwoPhase, User};
use crate::options::{Fuse, Goal, Options, Scheduler, Tiling};
use crate::target::thresholds::{MOST_FOR_INTEGER_PROGRAMS, MOST_FOR_PLUTO, WORK_FOR_RIVALS};
use crate::transform::recipes::product::has_product;
use polyloom_isl::Budget;
use std::collections::VecDeque;
use std::rc::Rc;

/// Whether a plan achieves what the region's frame is for. Otherwise that would only keep more blocks
/// allocated at once, or make the file longer.
pub fn repays(pass: Pass, candidate: &Candidate) -> bool {
    candidate.is_taken()
        && match pass {
            Pass::Hoisting => !candidate.replaced().is_empty(),
            Pass::Chunking => candidate.gains(Gain::TimeTiled),
        }
}

/// The region with its callees inlined, and then as written. A user's schedule names the statements
/// as they are written.
pub fn first_variants(unit: &Unit, region: &Rc<Region>, options: &Options) -> VecDeque<Variant> {
    let inlined = (options.scheduler != User).then(|| unit.inlined(region)).flatten();
    inlined
        .map(inlined_variant)
        .into_iter()
        .chain([Variant::new(Rc::clone(region), None)])
        .collect()
}

fn inlined_variant(inlined: Inlined) -> Variant {
    let mut gains = Vec::new();
    if inlined.is_repeated {
        gains.push(Gain::TimeTiled);
    }
    if inlined.has_inner_loops {
        gains.extend([Gain::RegisterBlocked, Gain::Jammed]);
    }
    let (any_plan, temporaries) = (inlined.has_only_accessors, inlined.temporaries);
    Variant::new(Rc::new(inlined.region), Some(Purpose { any_plan, gains, temporaries }))
}

/// The region as written is planned only if inlining has missed its purpose. The callees are then
/// better off on their own.
pub fn is_worth_trying(variant: &Variant, best: Option<&OptimizedRegion>) -> bool {
    let pays = |best: &OptimizedRegion| {
        let (candidate, purpose) = (&best.candidate, best.variant.purpose.as_ref());
        purpose.filter(|_| candidate.is_taken()).is_some_and(|purpose| {
            purpose.any_plan
                || purpose.gains.iter().any(|&gain| candidate.gains(gain))
                || candidate.replaced().iter().any(|id| purpose.temporaries.contains(id))
        })
    };
    variant.purpose.is_some() || !best.is_some_and(pays)
}

/// `auto` follows a variant that runs out of budget with a modest one. A temporary that relies on
/// the zeros of `calloc` keeps its storage unless the region writes them itself, so a plan that
/// leaves such a temporary is followed by the variant with its clearing.
pub fn next_variant(
    last: &Variant,
    outcome: &Result<Decision, Stop>,
    options: &Options,
) -> Option<Variant> {
    if matches!(outcome, Err(Stop::Exhausted(_))) && options.scheduler == Auto && !last.is_modest {
        return Some(Variant { is_modest: true, ..last.clone() });
    }
    let plain = planned(outcome).filter(|_| !last.is_cleared && options.scheduler != User)?;
    let region = Rc::new(last.region.with_clearing(&plain.candidate.replaced())?);
    Some(Variant { is_cleared: true, ..Variant::new(region, last.purpose.clone()) })
}

/// Clearing only adds work unless it frees another temporary. Any other variant is tried because
/// the best so far will not do.
pub fn is_better(
    variant: &Variant,
    new: Option<&OptimizedRegion>,
    best: Option<&OptimizedRegion>,
) -> bool {
    let replaced = |it: Option<&OptimizedRegion>| it.map(|it| it.candidate.replaced().len());
    !variant.is_cleared || replaced(new) > replaced(best)
}

/// `auto` keeps half of the budget for the modest variant.
pub fn share_of_budget(options: &Options) -> Budget {
    let whole = budget::of(options);
    match options.scheduler {
        Auto => Budget { work: whole.work / 2, time: whole.time / 2 },
        _ => whole,
    }
}

pub fn options_for(variant: &Variant, options: &Options) -> Options {
    match variant.is_modest {
        true => Options { fuse: Fuse::None, tiling: Tiling::Off, ..options.clone() },
        false => options.clone(),
    }
}

type Fits = fn(&Facts) -> Result<bool, Stop>;

/// The first row that fits is taken, and the [`USUAL_SCHEDULER`] if none does.
pub const FIRST_STRATEGIES: [(Strategy, Fits); 7] = [
    // Time tiles are cut from the order of the text, and gain more than fusion within one step.
    (by(Original), |it| Ok(it.seeks_speed() && it.may_tile() && it.model.has_stencil()?)),
    (Strategy { is_folded: true, ..by(Original) }, |it| Ok(it.seeks_speed() && it.may_tile())),
    (by(TwoPhase), is_pipeline),
    (by(TwoPhase), |it| Ok(it.scop().statements.len() > MOST_FOR_PLUTO)),
    (by(Original), |it| Ok(it.seeks_speed() && it.model.is_filters()?)),
    (by(Original), |it| Ok(it.seeks_speed() && idioms::is_binning(it.scop())?)),
    (Strategy { may_tile: false, ..by(Original) }, |it| {
        Ok(it.may_tile() && idioms::needs_its_loops(it.scop())? && !idioms::is_binning(it.scop())?)
    }),
];

pub const USUAL_SCHEDULER: Scheduler = Pluto;

const fn by(scheduler: Scheduler) -> Strategy {
    Strategy { scheduler, is_folded: false, may_tile: true }
}

fn is_pipeline(facts: &Facts) -> Result<bool, Stop> {
    let has_temporaries = facts.scop().arrays.iter().any(Array::is_temporary);
    Ok(has_temporaries && !(facts.seeks_speed() && has_product(facts.scop())?))
}

/// What another scheduler's plan is to the best one so far.
pub enum Standing {
    None,
    /// It is taken if it is estimated to be clearly faster.
    Rival,
    /// It is taken, and the rivals of the old plan are forgotten.
    Replacement,
}

type Challenge = fn(&Facts, &Candidate) -> Result<Standing, Stop>;

/// Each row sees the plan that the rows before it have left.
pub const CHALLENGERS: [(Scheduler, Challenge); 5] = [
    (Pluto, if_no_pipeline),
    (Original, if_inflated),
    (Pluto, |facts, best| Ok(rival_if(is_more_than_stencil(facts, best)?))),
    // These two put parallelism before locality.
    (Feautrier, if_short_of_threads),
    (Partition, if_short_of_threads),
];

fn rival_if(condition: bool) -> Standing {
    if condition { Standing::Rival } else { Standing::None }
}

/// A region whose stages did not fuse was no pipeline. Its plan may still be worth keeping, for a
/// contraction or for an idiom.
fn if_no_pipeline(facts: &Facts, best: &Candidate) -> Result<Standing, Stop> {
    if !facts.seeks_speed() || best.scheduler != TwoPhase || best.gains(Gain::Fused) {
        return Ok(Standing::None);
    }
    let scop = facts.scop();
    let is_in_doubt = best.gains(Gain::Contracted)
        || scop.statements.len() > MOST_FOR_PLUTO
        || idioms::is_binning(scop)?
        || idioms::needs_its_loops(scop)?;
    Ok(if is_in_doubt { Standing::Rival } else { Standing::Replacement })
}

fn if_inflated(_: &Facts, best: &Candidate) -> Result<Standing, Stop> {
    let is_inflated = best.scheduler != Original && best.inflates_a_scalar();
    Ok(if is_inflated { Standing::Replacement } else { Standing::None })
}

fn if_short_of_threads(facts: &Facts, best: &Candidate) -> Result<Standing, Stop> {
    let is_short = !best.plan.root.has_threads() || is_more_than_stencil(facts, best)?;
    Ok(rival_if(is_short && !facts.options.serial))
}

/// Whether the plan has time tiles, and does nothing for a product or a long sum inside them.
fn is_more_than_stencil(facts: &Facts, best: &Candidate) -> Result<bool, Stop> {
    Ok(best.scheduler == Original
        && best.gains(Gain::TimeTiled)
        && !best.gains(Gain::RegisterBlocked)
        && !best.gains(Gain::Jammed)
        && (has_product(facts.scop())? || idioms::has_long_accumulation(facts.scop())?))
}

/// Whether a region whose heaviest nest has these `extents` is worth planning again.
pub fn repays_rivals(facts: &Facts, extents: &[Extent]) -> bool {
    let is_heavy = extents.len() > 1 && sizes::volume(extents) >= WORK_FOR_RIVALS;
    facts.seeks_speed()
        && is_heavy
        && facts.model.scop.statements.len() <= MOST_FOR_INTEGER_PROGRAMS
}

pub fn is_fit_rival(rival: &Candidate) -> bool {
    let is_for_threads = matches!(rival.scheduler, Partition | Feautrier);
    (!is_for_threads || rival.plan.root.has_threads()) && !rival.inflates_a_scalar()
}

type Veto = fn(&Facts, &Candidate) -> bool;

/// The reasons why a plan is no better than the original at any size.
const VETOES: [(&str, Veto); 4] = [
    ("no transformation applies", |_, plan| plan.gains_only(&[])),
    ("the test for overlap costs what the threads save", |facts, plan| {
        facts.seeks_speed()
            && plan.gains_only(&[Gain::Threaded])
            && break_even::is_tested_at_length(&plan.plan.scop)
    }),
    ("the user's pragmas already give these threads", |facts, plan| {
        facts.wants_threads() && plan.gains_only(&[Gain::Threaded]) && own_threads::cover(plan)
    }),
    ("the compiler folds calls in the original", |facts, _| loses_folded_calls(facts.scop())),
];

/// Whether `auto`'s plan replaces the original. The region's heaviest nest has these `extents`.
pub fn verdict(facts: &Facts, plan: &Candidate, extents: &[Extent]) -> Result<Verdict, Stop> {
    if facts.wants_threads() {
        own_threads::check_kept_threaded(plan)?;
    }
    Ok(match VETOES.iter().find(|(_, holds)| holds(facts, plan)) {
        Some((reason, _)) => Verdict::Unprofitable(reason),
        None if facts.seeks_speed() => break_even::verdict(plan, extents, &facts.options)?,
        None => Verdict::Profitable(Vec::new()),
    })
}

impl Facts<'_> {
    fn scop(&self) -> &Scop {
        &self.region.scop
    }

    fn seeks_speed(&self) -> bool {
        self.options.goal == Goal::Speed
    }

    fn may_tile(&self) -> bool {
        self.options.tiling == Tiling::Auto
    }

    /// A build that forbids polyloom's threads may still run the user's.
    fn wants_threads(&self) -> bool {
        self.seeks_speed() && (!self.options.serial || self.scop().region.dialect.forbids_threads)
    }
}
