//! Which candidates are tried, and in what order. Which of them is taken is for the cost model.
//!
//! | Question | Rules |
//! |---|---|
//! | Does hoisting or chunking pay? Which variants of a region are tried? | [`variants`] |
//! | Is a variant worth modelling and planning? | [`screening`] |
//! | Are its parts better planned one by one? | [`hidden_nests`] |
//! | How does `auto` plan a model first, and how else? | [`FIRST_STRATEGIES`], [`RIVALS`] |
//! | Which other plans are priced for the report? | [`alternatives`] |

pub mod alternatives;
pub mod hidden_nests;
mod nests;
pub mod own_threads;
pub mod screening;
pub mod variants;

use super::candidate::Candidate;
use super::stop::Stop;
use super::strategy::{Facts, Strategy};
use crate::diag::Gain;
use crate::model::scop::Array;
use crate::options::Scheduler::{Feautrier, Original, Partition, Pluto, Rows, TwoPhase};
use crate::options::{Goal, Scheduler, Tiling};
use crate::target::thresholds::{MOST_FOR_INTEGER_PROGRAMS, MOST_FOR_PLUTO};
use crate::transform::recipes::product::has_product;

type Fits = fn(&Facts) -> Result<bool, Stop>;

/// The first row that fits is taken, and the [`USUAL_STRATEGY`] if none does.
pub const FIRST_STRATEGIES: [(Strategy, Fits); 7] = [
    (by(Original), |it| Ok(!it.region.scop.region.obligations.partial_sums.is_empty())),
    // Time tiles are cut from the order of the text, and gain more than fusion within one step.
    (by(Original), |it| Ok(it.seeks_speed() && it.may_tile() && it.model.has_stencil()?)),
    (Strategy { is_folded: true, ..by(Original) }, |it| Ok(it.seeks_speed() && it.may_tile())),
    (by(Rows), |it| {
        Ok(it.has_temporaries() && !has_product(&it.region.scop)? && it.model.needs_rows(true)?)
    }),
    (by(TwoPhase), |it| {
        Ok(it.has_temporaries() && !(it.seeks_speed() && has_product(&it.region.scop)?))
    }),
    (by(TwoPhase), |it| Ok(it.region.scop.statements.len() > MOST_FOR_PLUTO)),
    (by(Original), |it| Ok(it.seeks_speed() && it.model.is_filters()?)),
];

pub const USUAL_STRATEGY: Strategy = by(Pluto);

type Challenges = fn(&Facts, &Candidate) -> bool;

/// Each is tried where it could differ from the best plan so far, and finish.
pub const RIVALS: [(Strategy, Challenges); 8] = [
    (by(Rows), |it, best| {
        best.scheduler == TwoPhase && it.model.needs_rows(false).unwrap_or(false)
    }),
    (by(TwoPhase), |it, best| best.scheduler == Rows && it.is_small()),
    // Gangs may do more for a fused nest than tiles and jams.
    (Strategy { may_tile: false, ..by(TwoPhase) }, |it, best| {
        let is_it =
            best.scheduler == TwoPhase && !best.gains(Gain::Tiled) && !best.gains(Gain::Jammed);
        it.has_temporaries() && it.may_tile() && best.gains(Gain::Vectorized) && !is_it
    }),
    (by(Pluto), |it, _| it.is_small()),
    (by(Original), |_, best| best.scheduler != Original),
    (Strategy { may_tile: false, ..by(Original) }, |it, best| {
        it.may_tile() && best.notes.iter().any(|note| note.gain != Gain::Threaded)
    }),
    // These two put parallelism before locality.
    (by(Feautrier), may_thread),
    (by(Partition), may_thread),
];

const fn by(scheduler: Scheduler) -> Strategy {
    Strategy { scheduler, is_folded: false, may_tile: true }
}

fn may_thread(facts: &Facts, _: &Candidate) -> bool {
    let is_nest = facts.region.scop.statements.iter().any(|it| it.depth() > 1);
    is_nest && facts.is_small() && !facts.options.serial
}

impl Facts<'_> {
    fn seeks_speed(&self) -> bool {
        self.options.goal == Goal::Speed
    }

    fn may_tile(&self) -> bool {
        self.options.tiling == Tiling::Auto
    }

    fn has_temporaries(&self) -> bool {
        self.region.scop.arrays.iter().any(Array::is_temporary)
    }

    fn is_small(&self) -> bool {
        self.model.scop.statements.len() <= MOST_FOR_INTEGER_PROGRAMS
    }
}
