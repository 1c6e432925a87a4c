//! That each leaf is reached at exactly the times at which the plan runs it.
//!
//! A leaf stands once in the loops, or once in each copy of an unrolled loop and on each side of a
//! test for GNU C. Where it stands, it must be reached at all the times that belong to those copies
//! and at no other. Where it is missing, no time may belong to them.

use super::outline::Outline;
use super::point::Point;
use super::{Proof, Rejection, require};
use polyloom_isl::{Dim, Set};
use std::collections::{BTreeMap, BTreeSet};

/// The leaves that have been met, by their nodes. The leaf of a copy has none.
pub type Met = BTreeSet<Option<usize>>;

pub struct Coverage<'a> {
    outline: &'a Outline<'a>,
    met: Met,
    /// Inside a copy, the times of its one leaf.
    copy: Option<&'a Set>,
    /// For each leaf, the sets that were last compared for all copies, and whether they are equal.
    compared: BTreeMap<Option<usize>, ([Set; 2], bool)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reached {
    Exactly,
    /// Also in the other lanes of a vector of which the plan runs some.
    WithSpareLanes,
}

impl<'a> Coverage<'a> {
    pub fn new(outline: &'a Outline<'a>) -> Coverage<'a> {
        Coverage { outline, met: Met::new(), copy: None, compared: BTreeMap::new() }
    }

    /// The leaves below a node, or that of the copy, with their names and times.
    fn leaves(&self, node: Option<usize>) -> Vec<(Option<usize>, &'a str, &'a Set)> {
        if let Some(slots) = self.copy {
            return vec![(None, "a copy", slots)];
        }
        let leaves = node.into_iter().flat_map(|node| self.outline.leaves(node));
        let transfers = node.into_iter().flat_map(|node| self.outline.transfers(node));
        let transfers = transfers.map(|(id, times)| (Some(id), "a wait or a copy", times));
        leaves
            .map(|(id, leaf)| (Some(id), &*leaf.statement.name, &leaf.times))
            .chain(transfers)
            .collect()
    }

    /// Notes that the leaf at `node` stands at this point.
    pub fn reach(&mut self, node: Option<usize>, at: &Point) -> Proof<Reached> {
        let [(id, name, times)] = self.leaves(node)[..] else {
            return Err(Rejection::Wrong("a leaf stands for none that the plan runs".into()));
        };
        self.met.insert(id);
        require!(times.dim(Dim::Set)? == at.depth(), "{name} is not in the loops of the plan");
        if let Some(sets) = at.for_all_copies(times)
            && self.are_equal(id, sets)?
        {
            return Ok(Reached::Exactly);
        }
        let (planned, reached) = (at.own(times), at.reached());
        if planned.plain_is_equal(reached)? {
            return Ok(Reached::Exactly);
        }
        require!(planned.is_subset(reached)?, "the loops skip instances of {name}");
        if reached.is_subset(&planned)? {
            return Ok(Reached::Exactly);
        }
        require!(
            id.is_some()
                && at.has_lanes()
                && reached.is_subset(&planned.eliminate(Dim::Set, at.depth() - 1, 1))?,
            "the loops run {name} at times that the plan lacks"
        );
        Ok(Reached::WithSpareLanes)
    }

    fn are_equal(&mut self, leaf: Option<usize>, sets: [Set; 2]) -> Proof<bool> {
        if let Some((known, are_equal)) = self.compared.get(&leaf)
            && known[0].plain_is_equal(&sets[0])?
            && known[1].plain_is_equal(&sets[1])?
        {
            return Ok(*are_equal);
        }
        let are_equal = sets[0].is_equal(&sets[1])?;
        self.compared.insert(leaf, (sets, are_equal));
        Ok(are_equal)
    }

    /// That the leaves below an unrolled loop run at no other `values` of its counter.
    pub fn require_among(&self, node: Option<usize>, at: &Point, values: &[i64]) -> Proof {
        for (id, name, times) in self.leaves(node) {
            let (mut rest, mut left) = (at.own(times), times.space().empty());
            for run in values.chunk_by(|a, b| a + 1 == *b) {
                left = left.union(&rest.upper_bound(Dim::Set, at.depth(), run[0] - 1));
                rest = rest.lower_bound(Dim::Set, at.depth(), run[run.len() - 1] + 1);
            }
            require!(
                left.is_empty()? && rest.is_empty()? || self.is_idle(id)?,
                "an unrolled loop skips instances of {name}"
            );
        }
        Ok(())
    }

    pub fn begin(&mut self) -> Met {
        std::mem::take(&mut self.met)
    }

    /// Every leaf below `node` has been met since [`Coverage::begin`], or has nothing to do here.
    pub fn end(&mut self, outer: Met, node: Option<usize>, at: &Point) -> Proof {
        let met = std::mem::replace(&mut self.met, outer);
        for (id, name, times) in self.leaves(node) {
            require!(
                met.contains(&id) || at.own(times).is_empty()? || self.is_idle(id)?,
                "the loops lack {name}"
            );
            self.met.insert(id);
        }
        Ok(())
    }

    /// From now on the leaf is that of a copy with these times, or with `None` again the plan's.
    pub fn set_copy(&mut self, slots: Option<&'a Set>) {
        self.copy = slots;
    }

    fn is_idle(&self, leaf: Option<usize>) -> Proof<bool> {
        let leaf = leaf.and_then(|id| self.outline.leaf(id).ok());
        leaf.map_or(Ok(false), |it| Ok(it.changes_nothing()?))
    }
}
