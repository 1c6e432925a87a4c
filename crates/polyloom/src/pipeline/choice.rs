//! Which scheduler suits a region.

use super::planning::{self, Candidate};
use super::stop::Stop;
use crate::deps::Dependences;
use crate::model::scop::{Afterwards, Array, Scop};
use crate::options::{Goal, Options, Scheduler};
use crate::transform::blocking;

/// Pluto's integer programs grow too fast beyond this many statements.
const MOST_FOR_PLUTO: usize = 48;

pub fn best(scop: &Scop, dependences: &Dependences, options: &Options) -> Result<Candidate, Stop> {
    let is_temporary = |array: &Array| {
        array.rank > 0 && array.home.is_some() && array.afterwards != Afterwards::Live
    };
    let has_temporaries = scop.arrays.iter().any(is_temporary);
    let is_pipeline =
        has_temporaries && (options.goal == Goal::Memory || !blocking::has_product(scop)?);
    let scheduler = if is_pipeline || scop.statements.len() > MOST_FOR_PLUTO {
        Scheduler::TwoPhase
    } else {
        Scheduler::Pluto
    };
    planning::plan(scop, dependences, &Options { scheduler, ..options.clone() })
}
