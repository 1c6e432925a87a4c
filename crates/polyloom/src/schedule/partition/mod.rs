//! Lim and Lam's affine partitioning: parallelism with the least synchronization.
//!
//! A *space partition* has `θ_T(t) = θ_S(s)` on every dependence, so its iterations never
//! communicate. Where there is none, the strongly connected components run in sequence with a
//! barrier between them. Within one component a *time partition* has `θ_T(t) ≥ θ_S(s)`, and k
//! independent ones give k - 1 degrees of pipelined parallelism. See `docs/partitioning.md`.

#[cfg(test)]
mod tests;

use super::Failure;
use super::affine::band::Search;
use super::affine::group::Group;
use super::tree::Schedule;
use crate::deps::Dependences;
use crate::model::scop::Scop;

/// The method itself has no bound; this one keeps the search and the generated bounds finite.
const COEFFICIENT_BOUND: u32 = 64;

#[derive(Clone, Debug)]
pub struct Partitioned {
    pub schedule: Schedule,
    /// The highest rank of a space partition that no barrier precedes or encloses.
    pub communication_free: usize,
    /// The highest rank of a time partition, less one.
    pub pipelined: usize,
}

pub fn schedule(scop: &Scop, deps: &Dependences) -> Result<Partitioned, Failure> {
    partition(&Group::new(scop, deps)?)
}

/// Tries the kinds of partition in the order of what they cost in synchronization.
fn partition(group: &Group) -> Result<Partitioned, Failure> {
    if let Some(schedule) = group.unconstrained()? {
        let communication_free = group.members[0].missing();
        return Ok(Partitioned { schedule, communication_free, pipelined: 0 });
    }
    let islands = group.islands();
    if islands.len() != 1 {
        return one_after_another(&islands);
    }

    let time = Search::new(group, COEFFICIENT_BOUND);
    let mut space = time.clone();
    space.forbid_communication();
    let band = space.band_of_all_loops()?;
    if !band.is_empty() {
        let inner = partition(&group.below(&band)?)?;
        let schedule = Schedule::band(band.len(), inner.schedule);
        return Ok(Partitioned { schedule, communication_free: band.len(), ..inner });
    }

    let components = group.components();
    if components.len() > 1 {
        return Ok(Partitioned { communication_free: 0, ..one_after_another(&components)? });
    }

    let mut band = time.band_of_all_loops()?;
    if band.is_empty() {
        band.push(group.original_loop()?);
    }
    let inner = partition(&group.below(&band)?)?;
    Ok(Partitioned {
        schedule: Schedule::band(band.len(), inner.schedule),
        communication_free: 0,
        pipelined: inner.pipelined.max(band.len() - 1),
    })
}

fn one_after_another(groups: &[Group]) -> Result<Partitioned, Failure> {
    let parts = groups.iter().map(partition).collect::<Result<Vec<_>, _>>()?;
    Ok(Partitioned {
        communication_free: parts.iter().map(|part| part.communication_free).fold(0, usize::max),
        pipelined: parts.iter().map(|part| part.pipelined).fold(0, usize::max),
        schedule: Schedule::sequence(parts.into_iter().map(|part| part.schedule).collect()),
    })
}
