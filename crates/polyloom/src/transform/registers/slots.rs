//! Which accesses of a nest can share registers, and the promotions that give them those.

use crate::model::scop::{Access, Array, Scop, Statement};
use crate::plan::Residence;
use crate::plan::{Leaf, Node, Promoted, Promotion};
use crate::timeline;
use crate::transform::lower::Lowering;
use crate::transform::promote::is_promotable;
use itertools::Itertools;
use polyloom_isl::{Dim, Map, MultiAff, Result};

/// One access of one leaf.
pub struct Use<'a> {
    pub leaf: usize,
    index: usize,
    statement: &'a Statement,
    pub access: &'a Access,
    /// The leaf's time to the element.
    elements: Map,
    /// The leaf's time to the slot.
    slot: MultiAff,
    pub extents: Vec<i64>,
    /// The times at which the leaf runs, to the promotion's time followed by the slot.
    pub place: Map,
    /// The promotion's time followed by a slot, to the elements that would share it.
    pub slots: Map,
}

pub struct Promoting<'a> {
    pub lowering: &'a Lowering<'a>,
    pub scop: &'a Scop,
    /// The number of loops around the promotions.
    pub depth: usize,
    /// The counters from this one on choose the slot. Without any, a promotion holds one element.
    pub unrolled: Option<usize>,
}

impl<'a> Promoting<'a> {
    /// `node` inside one promotion for each array that can have one, if the uses that it would hold
    /// are `wanted`.
    pub fn around(
        &self,
        mut node: Node,
        wanted: impl Fn(&Array, &[&Use]) -> Result<bool>,
    ) -> Result<Node> {
        let uses = self.uses(&node)?.into_iter().into_group_map_by(|one| one.access.array);
        let mut promotions = Vec::new();
        for (id, uses) in uses.into_iter().sorted_by_key(|(id, _)| *id) {
            let array = self.scop.array(id);

            let (held, others) = sharing_slots(self.scop, &uses)?;
            // A lone element whose updates commute would count as their total, which nothing else may use.
            let is_mixed =
                self.unrolled.is_none() && !held.iter().map(|one| one.access.commutes).all_equal();
            let may_store = |one: &&Use| {
                !one.access.writes || self.scop.may_store_anyway(one.statement, one.access)
            };
            if held.is_empty()
                || is_mixed
                || !wanted(array, &held)?
                || !held.iter().all(may_store)
                || self.conflict(&held, &others)?
            {
                continue;
            }
            let (promotion, mut leaves) = (self.lowering.promotion_id(), 0..);
            let with_promotion = &mut |leaf: &Leaf| -> Result<_> {
                let (at, mut leaf) = (leaves.next(), leaf.clone());
                let promoted =
                    |one: &&Use| Promoted { access: one.index, promotion, slot: one.slot.clone() };
                leaf.promoted.extend(held.iter().filter(|one| Some(one.leaf) == at).map(promoted));
                Ok(Some(leaf))
            };
            node = node.filter_map_leaves(with_promotion)?.unwrap_or(node);
            let store = held.iter().any(|one| one.access.writes);
            let copy = Promotion::new(promotion, id, &held[0].extents, held[0].slots.clone());
            promotions.push(Promotion { store, residence: Residence::Registers, ..copy });
        }
        Ok(node.in_promotions(promotions))
    }

    /// The accesses of the arrays that have no promotion yet.
    fn uses(&self, node: &Node) -> Result<Vec<Use<'a>>> {
        let (mut uses, mut promoted) = (Vec::new(), Vec::new());
        for (at, leaf) in node.leaves().into_iter().enumerate() {
            let statement = self.scop.statement(leaf.statement);
            let accesses = &statement.accesses;
            promoted.extend(leaf.promoted.iter().map(|one| accesses[one.access].array));
            let (times, time) = (leaf.runs.domain(), leaf.runs.space().domain());
            let counters = (0..time.dim(Dim::Set)?).map(|at| time.coordinate(at)).collect_vec();
            let inner = self.unrolled.map_or(&[][..], |first| &counters[first..]);
            let (mut slot, mut extents) = (Vec::new(), Vec::new());
            for counter in inner {
                let first = times.min_value(counter).integer()?.unwrap_or(0);
                slot.push(counter.add_constant(-first));
                extents.push(times.max_value(counter).integer()?.unwrap_or(0) - first + 1);
            }
            let slot = time.function(&slot);
            let place = time.function(&counters[..self.depth]).flat_range_product(&slot).to_map();
            let place = place.intersect_domain(&times);
            for (index, access) in accesses.iter().enumerate() {
                let elements = leaf.runs.apply_range(&access.relation);
                let (slot, extents, place) = (slot.clone(), extents.clone(), place.clone());
                let slots = elements.apply_domain(&place).coalesce();
                uses.push(Use {
                    leaf: at,
                    index,
                    statement,
                    access,
                    elements,
                    slot,
                    extents,
                    place,
                    slots,
                });
            }
        }
        uses.retain(|one| !promoted.contains(&one.access.array));
        Ok(uses)
    }

    /// Whether one of the `others` would go past the promotion to an element that it holds.
    fn conflict(&self, held: &[&Use], others: &[&Use]) -> Result<bool> {
        let stores = held.iter().any(|one| one.access.writes);
        for other in others.iter().filter(|other| stores || other.access.writes) {
            let clashes = held[0].slots.apply_range(&other.elements.reverse());
            if !timeline::together(&clashes, self.depth).is_empty()? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// The uses that have the same one element per slot as the first that has any, and the others.
fn sharing_slots<'u, 'a>(
    scop: &Scop,
    uses: &'u [Use<'a>],
) -> Result<(Vec<&'u Use<'a>>, Vec<&'u Use<'a>>)> {
    let is_plain = |one: &Use| is_promotable(scop, one.access);
    let (mut held, mut others, mut model) = (Vec::new(), Vec::new(), None);
    // An access that data decides on may join, but does not show that the element exists.
    for one in uses.iter().filter(|one| is_plain(one) && !one.access.conditional) {
        if one.slots.is_single_valued()? {
            model = Some(one);
            break;
        }
    }
    for one in uses {
        match model.filter(|model| is_plain(one) && model.extents == one.extents) {
            Some(model) if model.slots.is_equal(&one.slots)? => held.push(one),
            _ => others.push(one),
        }
    }
    Ok((held, others))
}
