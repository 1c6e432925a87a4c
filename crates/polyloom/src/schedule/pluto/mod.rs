//! Pluto with negative coefficients: tilable bands with the shortest dependences.
//!
//! Each strongly connected component gets the widest band that `affine::band` finds, and `fusion`
//! decides which components share one. What a band leaves open is scheduled inside it in the same
//! way. A component with no band takes its next loop from the text, so there is always a schedule.
//!
//! This follows Bondhugula and Cohen, "Handling Negative Coefficients in Automatic Transformation
//! Schedules". See `docs/pluto.md`.

mod fusion;
#[cfg(test)]
mod tests;

use super::Failure;
use super::affine::edge;
use super::affine::group::Group;
use super::tree::Schedule;
use crate::deps::Dependences;
use crate::model::scop::Scop;
use crate::options::Fuse;
use fusion::Nest;
use itertools::Itertools;

/// A legal schedule in which no coefficient of an iterator or parameter exceeds the bound.
pub fn schedule(
    scop: &Scop,
    deps: &Dependences,
    fuse: Fuse,
    coefficient_bound: u32,
) -> Result<Schedule, Failure> {
    Pluto { fuse, coefficient_bound }.finish(&region(scop, deps)?)
}

fn region<'a>(scop: &'a Scop, deps: &Dependences) -> Result<Group<'a>, Failure> {
    let group = Group::new(scop, deps)?;
    Ok(Group { shared_reads: edge::shared_reads(scop, &group.sizes)?, ..group })
}

#[derive(Clone, Copy)]
pub(super) struct Pluto {
    pub fuse: Fuse,
    pub coefficient_bound: u32,
}

impl Pluto {
    /// Schedules what the loops around `group` leave open.
    pub fn finish(self, group: &Group) -> Result<Schedule, Failure> {
        match group.unconstrained()? {
            Some(schedule) => Ok(schedule),
            None => self.finish_nests(&self.nests(group)?),
        }
    }

    /// Each band gives some statement a row that it missed or is a loop of the text that has not
    /// been used, so the recursion ends. A nest with no band is one finished statement.
    fn finish_nests(self, nests: &[Nest]) -> Result<Schedule, Failure> {
        let parts = nests.iter().map(|Nest { group, band }| {
            Ok::<_, Failure>(Schedule::band(band.len(), self.finish(&group.below(band)?)?))
        });
        Ok(Schedule::sequence(parts.try_collect()?))
    }
}
