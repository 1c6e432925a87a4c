//! The policy of the selection, as one table of rules. The rest of `select` only carries it out.
//!
//! | Question | Rules |
//! |---|---|
//! | Which variants of a region are tried, and which wins? | [`variants`] |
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
mod nests;
pub mod own_threads;
pub mod screening;
pub mod variants;

use super::candidate::{Candidate, Verdict};
use super::stop::Stop;
use super::strategy::{Facts, Strategy};
use crate::codegen::folding::loses_folded_calls;
use crate::cost::sizes::{self, Extent};
use crate::diag::Gain;
use crate::model::scop::{Array, Scop};
use crate::options::Scheduler::{Feautrier, Original, Partition, Pluto, TwoPhase};
use crate::options::{Goal, Scheduler, Tiling};
use crate::target::thresholds::{MOST_FOR_INTEGER_PROGRAMS, MOST_FOR_PLUTO, WORK_FOR_RIVALS};
use crate::transform::recipes::product::has_product;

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
