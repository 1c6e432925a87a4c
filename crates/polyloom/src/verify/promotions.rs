//! That a promoted access has the effect of the access that it stands for.
//!
//! During the body nothing else writes the cells that the promotion holds, nor reads those that it
//! stores. So reading at the start, and writing at the end, cannot be told from doing so in place.

use super::buffers::{Cells, are_positive, points};
use super::{Proof, Rejection, Storage, require};
use crate::deps::{accesses_by_array, certain_elements, exact_relation};
use crate::model::below;
use crate::model::scop::Scop;
use crate::plan::{LoopKind, Node, Promotion, outer_counters};
use crate::timeline::{Use, together};
use itertools::Itertools;
use polyloom_isl::{Dim, Map};

/// Checks every promotion of the storage's array around its uses.
pub fn check(original: &Scop, storage: &Storage, cells: &Cells) -> Proof {
    let around = storage.uses.iter().flat_map(|one| one.site.path.iter().map(move |a| (one, a)));
    for (one, ancestor) in around.unique_by(|(_, ancestor)| ancestor.id) {
        let Node::Promotion(promotion, _) = ancestor.node else { continue };
        if promotion.array != one.access.array {
            continue;
        }
        let mut copy = WorkingCopy {
            storage,
            cells,
            promotion,
            depth: ancestor.depth,
            slots: promotion.slots.intersect_params(&one.site.scop.context),
            promoted: Vec::new(),
            unpromoted: Vec::new(),
        };
        for one in storage.uses.iter().filter(|one| one.site.is_inside(ancestor.id)) {
            let mut promoted = one.site.leaf.promoted.iter();
            match promoted.find(|promoted| {
                (promoted.access, promoted.promotion) == (one.id.index, promotion.id)
            }) {
                Some(promoted) => {
                    let slot =
                        one.site.prefix(copy.depth).flat_range_product(&promoted.slot.to_map());
                    copy.promoted.push((one, slot.intersect_domain(&one.elements.domain())));
                }
                None => copy.unpromoted.push(one),
            }
        }
        copy.check_slots()?;
        copy.check_load(original)?;
        copy.check_padding()?;
        copy.check_store()?;
        copy.check_isolation()?;
    }
    Ok(())
}

struct WorkingCopy<'a> {
    storage: &'a Storage<'a>,
    cells: &'a Cells,
    promotion: &'a Promotion,
    depth: usize,
    /// The promotion's slots, within the context.
    slots: Map,
    /// Each with its times to the promotion's time followed by the slot.
    promoted: Vec<(&'a Use<'a>, Map)>,
    /// The other uses in the body.
    unpromoted: Vec<&'a Use<'a>>,
}

impl WorkingCopy<'_> {
    fn scop(&self) -> &Scop {
        self.storage.uses[0].site.scop
    }

    /// The promotion's time followed by a slot, to its first `depth` counters.
    fn time(&self, depth: usize) -> Map {
        outer_counters(&self.slots.space().domain(), depth).to_map()
    }

    /// The promotion's time followed by a slot, to the storage's point that it stands for.
    fn points(&self) -> Map {
        self.time(self.storage.depth).flat_range_product(&self.slots)
    }

    fn check_slots(&self) -> Proof {
        let (scop, name) = (self.scop(), self.storage.name);
        require!(
            are_positive(&self.promotion.extents, &scop.context)?,
            "a promotion of `{name}` may be empty"
        );
        require!(self.slots.is_single_valued()?, "a slot stands for two elements of `{name}`");
        let space = self.slots.space().domain();
        for (at, extent) in self.promotion.extents.iter().enumerate() {
            let inside = below(&space.coordinate(self.depth + at).to_piecewise(), extent);
            require!(
                self.slots.intersect_domain(&inside.complement()).is_empty()?,
                "a promotion of `{name}` has slots beyond its extents"
            );
        }
        for (one, slot) in &self.promoted {
            let named = one.access.node.is_some() && one.access.suffix.is_empty();
            require!(
                named
                    && exact_relation(scop, one.id).is_some()
                    && one.elements.is_subset(&slot.apply_range(&self.slots))?,
                "{} uses a slot that does not stand for its element of `{name}`",
                one.site.statement().name
            );
        }
        Ok(())
    }

    fn check_load(&self, original: &Scop) -> Proof {
        let name = self.storage.name;
        if self.promotion.load {
            let exist = match self.storage.buffer {
                Some(_) => self.cells.inside.clone(),
                None => {
                    let accesses = accesses_by_array(original).swap_remove(self.promotion.array.0);
                    certain_elements(
                        original,
                        original.array(self.promotion.array),
                        accesses.into_iter(),
                    )
                }
            };
            require!(
                self.points().intersect_range(&exist.complement()).is_empty()?,
                "a promotion loads elements of `{name}` that may not exist"
            );
            return Ok(());
        }
        for (reader, slot) in self.promoted.iter().filter(|(one, _)| one.access.reads) {
            let mut unfilled = slot.domain();
            for (writer, written) in self.promoted.iter().filter(|(one, _)| one.access.writes) {
                let same_slot = written.apply_range(&slot.reverse());
                let filled = writer.site.preceding(&same_slot, reader.site, self.depth)?;
                unfilled = unfilled.subtract(&filled.range());
            }
            require!(
                unfilled.is_empty()?,
                "{} reads a slot of `{name}` that nothing has filled",
                reader.site.statement().name
            );
        }
        Ok(())
    }

    /// The lanes that a vector loop has to spare reach only the rest of the rows that are loaded.
    fn check_padding(&self) -> Proof {
        if !self.promotion.padded {
            return Ok(());
        }
        let name = self.storage.name;
        let Some(length) = self.promotion.extents.last().filter(|_| self.promotion.load) else {
            return Err(Rejection::Wrong(format!("a padded promotion loads no rows of `{name}`")));
        };
        let (slots, last) = (self.slots.domain(), self.slots.dim(Dim::In)? - 1);
        let in_row = below(&slots.space().coordinate(last).to_piecewise(), length);
        let rows = slots.eliminate(Dim::Set, last, 1).intersect(&in_row);
        for (one, _) in &self.promoted {
            let Some(&(_, &LoopKind::Lanes(lanes))) = one.site.loops.last() else { continue };
            let (times, lane) = (one.site.runs.domain(), one.site.depth() - 1);
            let all = times.eliminate(Dim::Set, lane, 1).lower_bound(Dim::Set, lane, 0);
            let spare = all.upper_bound(Dim::Set, lane, lanes as i64 - 1).subtract(&times);
            for promoted in
                one.site.leaf.promoted.iter().filter(|it| it.promotion == self.promotion.id)
            {
                let slot = one.site.prefix(self.depth).flat_range_product(&promoted.slot.to_map());
                let reached = spare.apply(&slot);
                require!(
                    reached.is_subset(&rows)? && reached.is_disjoint(&slots)?,
                    "a spare lane reaches more than the padding of a promotion of `{name}`"
                );
            }
        }
        Ok(())
    }

    fn check_store(&self) -> Proof {
        let name = self.storage.name;
        let writes = self.promoted.iter().filter(|(one, _)| one.access.writes);
        let Some(written) = writes.map(|(_, slot)| slot.range()).reduce(|a, b| a.union(&b)) else {
            require!(
                !self.promotion.store,
                "a promotion stores `{name}`, which its body does not write"
            );
            return Ok(());
        };
        require!(self.promotion.store, "a promotion never stores what is written to `{name}`");
        for (one, _) in self.promoted.iter().filter(|(one, _)| one.access.writes) {
            // A total is stored only if it has changed.
            let is_total = self.promotion.extents.is_empty() && one.access.commutes.is_some();
            require!(
                is_total || self.scop().may_store_anyway(one.site.statement(), one.access),
                "a promotion stores elements of `{name}` that may be read-only, or another thread's"
            );
        }
        require!(
            !self.promotion.stores_every_slot() || self.slots.domain().is_subset(&written)?,
            "a promotion stores elements of `{name}` that its body does not write"
        );
        let cells = self.points().apply_range(&self.cells.of);
        require!(
            self.time(self.depth).flat_range_product(&cells).is_injective()?,
            "two slots of a promotion that is written stand for one cell of `{name}`"
        );
        Ok(())
    }

    fn check_isolation(&self) -> Proof {
        let (name, scope) = (self.storage.name, self.storage.depth);
        let held = self.points().apply_range(&self.cells.of);
        let clashes = |one: &Use| {
            let cells = points(one, scope).apply_range(&self.cells.of);
            held.apply_range(&cells.reverse())
        };
        for one in self.unpromoted.iter().filter(|one| one.access.writes || self.promotion.store) {
            require!(
                together(&clashes(one), self.depth).is_empty()?,
                "{} goes past a promotion to elements of `{name}` that the promotion holds",
                one.site.statement().name
            );
        }
        // Stores are among the body's own writes, which race with nothing. Loads may be wider, but
        // not those of registers that are stored: `check_store` has shown that the body writes them all.
        let is_wider =
            self.promotion.load && !(self.promotion.store && self.promotion.is_in_registers());
        let Some((inner, _)) = self.promoted.first().filter(|_| is_wider) else {
            return Ok(());
        };
        let concurrent =
            (scope..self.depth).filter(|&level| inner.site.loops[level].1.is_concurrent());
        for level in concurrent {
            let writes = self.storage.uses.iter().filter(|one| one.access.writes);
            for one in writes.filter(|one| one.site.is_inside(inner.site.loops[level].0)) {
                let pairs =
                    clashes(one).project_out(Dim::In, self.depth, self.promotion.extents.len());
                let pairs =
                    together(&pairs.add_dims(Dim::In, inner.site.depth() - self.depth), level);
                require!(
                    inner.site.advancing(&pairs, one.site, level).is_empty()?
                        && one.site.advancing(&pairs.reverse(), inner.site, level).is_empty()?,
                    "a promotion loads elements of `{name}` while {} writes them",
                    one.site.statement().name
                );
            }
        }
        Ok(())
    }
}
