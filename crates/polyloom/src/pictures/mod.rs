//! What the page draws of a region, as plain numbers.
//!
//! Nothing here is made up for show. Each picture lists or samples the instances of the region's
//! own model, once in the order of the text and once in that of the plan. `spaces` and `lifetimes`
//! list all instances at the small sizes that `sizes` picks, and `tiles` samples them at the real
//! ones. Every listing has a limit, and a picture that exceeds it is made smaller or left out.

mod fusion;
mod instances;
mod lifetimes;
mod sizes;
mod spaces;
#[cfg(test)]
mod tests;
mod tiles;

pub use fusion::FusedGroup;
pub use lifetimes::LiveData;
pub use sizes::Sizes;
pub use spaces::{Dot, Placed, Space};
pub use tiles::{OrderMap, TileMap};

use crate::deps::Dependences;
use crate::model::scop::{Scop, StatementId};
use crate::plan::{Node, Plan};
use crate::schedule::original;
use crate::schedule::tree::Schedule;
use polyloom_isl::{Result, Set};
use std::ops::Range;

/// What the page shows of a modelled region, beyond its entry in the report.
#[derive(Clone, Debug)]
pub struct Illustration {
    /// The new code, without the original loops that may follow it. Empty if there is none.
    pub code: Vec<String>,
    /// The lines of `code` that each copy of a statement takes.
    pub origins: Vec<(Range<usize>, StatementId)>,
    /// Or why there are none.
    pub pictures: std::result::Result<Pictures, String>,
}

#[derive(Clone, Debug)]
pub struct Pictures {
    pub fused: Vec<FusedGroup>,
    /// Each of a few statements that feed one another.
    pub spaces: Vec<Space>,
    pub tiles: Vec<TileMap>,
    /// Absent where the region cannot be run at a small size.
    pub live: Option<LiveData>,
}

/// The same thing as written and as planned.
#[derive(Clone, Debug)]
pub struct Both<T> {
    pub before: T,
    pub after: T,
}

impl<T> Both<T> {
    fn try_map<U>(&self, change: impl Fn(&T) -> Result<U>) -> Result<Both<U>> {
        Ok(Both { before: change(&self.before)?, after: change(&self.after)? })
    }
}

impl<T> Both<Option<T>> {
    fn transpose(self) -> Option<Both<T>> {
        Some(Both { before: self.before?, after: self.after? })
    }
}

/// One way to run a region: `schedule` places the instances, and `plan` orders them.
#[derive(Clone, Copy)]
struct Version<'a> {
    plan: &'a Plan,
    schedule: &'a Schedule,
}

/// A region's own model, and the two versions of it.
struct Region<'a> {
    scop: &'a Scop,
    dependences: &'a Dependences,
    versions: Both<Version<'a>>,
}

impl Region<'_> {
    /// The plan's parameters, which start with the model's, and where the plan holds.
    fn context(&self) -> &Set {
        &self.versions.after.plan.scop.context
    }

    fn domain(&self, statement: StatementId) -> &Set {
        &self.scop.statement(statement).domain
    }
}

/// `planned` is absent for a region that stays as written. `real` names values of parameters.
pub fn draw(
    scop: &Scop,
    dependences: &Dependences,
    planned: Option<(&Plan, &Schedule)>,
    real: &[(String, i64)],
) -> Result<Pictures> {
    let schedule = original::schedule(scop);
    let plan = Plan { scop: scop.clone(), root: Node::from_schedule(scop, &schedule) };
    let before = Version { plan: &plan, schedule: &schedule };
    let after = planned.map_or(before, |(plan, schedule)| Version { plan, schedule });
    let region = Region { scop, dependences, versions: Both { before, after } };
    Ok(Pictures {
        fused: fusion::groups(&region)?,
        spaces: spaces::draw(&region)?,
        tiles: tiles::draw(&region, real)?,
        live: lifetimes::measure(&region)?,
    })
}
