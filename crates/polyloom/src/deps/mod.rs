//! Exact dependences between the instances of a model's statements.
//!
//! Any order of the instances that keeps the flow, anti and output dependences gives each read the
//! value that it has in the original, and leaves the same values in memory.
//!
//! Every write of a model kills, so each access depends only on the nearest one of its element. Each
//! array is analysed on its own, by isl's dataflow analysis: backwards from a read to the last
//! write, and forwards from a read or a write to the next write.

mod accesses;
mod conflicts;
mod elimination;
mod parts;
mod residues;
mod search;
#[cfg(test)]
mod tests;

pub use accesses::{
    AccessId, accesses_by_array, certain_elements, copyable_elements, exact_relation, is_copyable,
    possible_elements, without_gaps, writes_last,
};
pub use conflicts::{conflicts, relaxed};
pub use parts::of_parts;
pub use search::counters;

use crate::model::scop::{Afterwards, ArrayId, Scop};
use polyloom_isl::{Map, Result, Set};
use search::{Direction, Search};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    /// From a write to the reads that see its value.
    Flow,
    /// From a read to the next write of its element.
    Anti,
    /// From a write to the next write of its element.
    Output,
    /// From a read to the next read of its element. It guides locality, and constrains nothing.
    Input,
    /// From an update to the later ones of its element that commute with it. Either may run first,
    /// but not both at once. Only [`relaxed`] makes these.
    Commuting,
}

/// The pairs of distinct instances that one pair of accesses orders. Never empty.
#[derive(Clone, Debug)]
pub struct Dependence {
    pub kind: Kind,
    pub array: ArrayId,
    pub source: AccessId,
    pub target: AccessId,
    /// Source instances to target instances, within the model's context.
    pub relation: Map,
}

#[derive(Clone, Debug, Default)]
pub struct Dependences {
    /// Flow, anti and output: an order that keeps all of them keeps the results.
    pub ordering: Vec<Dependence>,
    /// The instances of each read that see a value from before the region.
    pub live_in: Vec<(AccessId, Set)>,
    /// The instances of each write whose value may be read after the region.
    pub live_out: Vec<(AccessId, Set)>,
}

impl Dependences {
    pub fn flow(&self) -> impl Iterator<Item = &Dependence> {
        self.ordering.iter().filter(|dependence| dependence.kind == Kind::Flow)
    }

    /// Whether the region reads a value that `array` held before it.
    fn is_live_in(&self, scop: &Scop, array: ArrayId) -> bool {
        self.live_in.iter().any(|(read, _)| read.of(scop).array == array)
    }

    /// Whether nothing that the region leaves in `array` is read afterwards.
    pub fn is_dead(&self, scop: &Scop, array: ArrayId) -> bool {
        match scop.array(array).afterwards {
            Afterwards::Live => false,
            Afterwards::Dead => true,
            Afterwards::DeadUnlessLiveIn => !self.is_live_in(scop, array),
        }
    }

    /// The same dependences, apart by array.
    pub fn by_array(&self, scop: &Scop) -> Vec<Dependences> {
        let mut parts = vec![Dependences::default(); scop.arrays.len()];
        for dependence in &self.ordering {
            parts[dependence.array.0].ordering.push(dependence.clone());
        }
        for entry in &self.live_in {
            parts[entry.0.of(scop).array.0].live_in.push(entry.clone());
        }
        for entry in &self.live_out {
            parts[entry.0.of(scop).array.0].live_out.push(entry.clone());
        }
        parts
    }
}

pub fn analyse(scop: &Scop) -> Result<Dependences> {
    let mut all = Dependences::default();
    for (array, accesses) in scop.array_ids().zip(accesses_by_array(scop)) {
        let part = analyse_array(scop, array, &accesses)?;
        all.ordering.extend(part.ordering);
        all.live_in.extend(part.live_in);
        all.live_out.extend(part.live_out);
    }
    Ok(all)
}

/// The dependences through one array, given all its `accesses`.
pub fn analyse_array(scop: &Scop, array: ArrayId, accesses: &[AccessId]) -> Result<Dependences> {
    let reads = || accesses.iter().copied().filter(|id| id.of(scop).reads);
    let writes: Vec<AccessId> = accesses.iter().copied().filter(|id| id.of(scop).writes).collect();
    let earlier = Search::new(scop, &writes, Direction::Earlier)?;
    let later = Search::new(scop, &writes, Direction::Later)?;
    let mut found = Dependences::default();
    for read in reads() {
        let unmatched = earlier.run(Kind::Flow, read, &read.touched(scop), &mut found.ordering)?;
        if !unmatched.is_empty()? {
            found.live_in.push((read, unmatched.domain().coalesce()));
        }
    }
    for read in reads().filter(|read| !read.of(scop).writes) {
        // Where the instance itself writes the element next, its output dependence takes over.
        let own = writes.iter().filter(|write| write.statement == read.statement);
        let rest = own.fold(read.touched(scop), |rest, own| rest.subtract(&own.of(scop).relation));
        later.run(Kind::Anti, read, &rest, &mut found.ordering)?;
    }
    let dead = found.is_dead(scop, array);
    for &write in &writes {
        let last = later.run(Kind::Output, write, &write.touched(scop), &mut found.ordering)?;
        if !dead && !last.is_empty()? {
            found.live_out.push((write, last.domain().coalesce()));
        }
    }
    Ok(found)
}

/// The input dependences, which cost as much again and which few callers need.
pub fn input(scop: &Scop) -> Result<Vec<Dependence>> {
    let mut found = Vec::new();
    for mut reads in accesses_by_array(scop) {
        reads.retain(|id| id.of(scop).reads);
        let later = Search::new(scop, &reads, Direction::Later)?;
        for &read in &reads {
            later.run(Kind::Input, read, &read.touched(scop), &mut found)?;
        }
    }
    Ok(found)
}
