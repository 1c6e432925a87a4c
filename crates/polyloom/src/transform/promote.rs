//! Promotion: some accesses go to a working copy of their elements, packed or in registers.
//!
//! ```c
//! for (i) for (k) s[i] += b[k][j];                                /* before */
//! for (k) copy[k] = b[k][j];  for (i) for (k) s[i] += copy[k];    /* after */
//! ```
//!
//! The caller gives each access a slot, as a function of its leaf's time. During one execution of
//! the promotion a slot must stand for one element, and no other access may conflict with those.

use super::retime;
use crate::deps::AccessId;
use crate::model::scop::{Access, Scop};
use crate::plan::{Node, Promoted, Promotion, outer_counters};
use polyloom_isl::{Aff, Map, MultiAff, Result, Space};
use std::cell::Cell;

/// One access of one leaf of a node.
#[derive(Clone)]
pub struct Reference<'a> {
    /// The leaf's number in the node.
    pub leaf: usize,
    pub id: AccessId,
    pub access: &'a Access,
    /// The leaf's [`crate::plan::Leaf::runs`].
    pub runs: Map,
    /// The leaf's time to the slot, which has no coordinates at first.
    pub slot: MultiAff,
}

impl<'a> Reference<'a> {
    pub fn time(&self) -> Space {
        self.runs.space().domain()
    }

    pub fn through(&self, slot: &[Aff]) -> Reference<'a> {
        Reference { slot: self.time().function(slot), ..self.clone() }
    }

    /// The leaf's time to the element.
    pub fn elements(&self) -> Map {
        self.runs.apply_range(&self.access.relation)
    }

    /// The leaf's time to that of a promotion at `depth`, followed by the slot.
    pub fn cell(&self, depth: usize) -> Map {
        outer_counters(&self.time(), depth).flat_range_product(&self.slot).to_map()
    }

    /// The time of a promotion at `depth` followed by a slot, to the elements that go through it.
    pub fn footprint(&self, depth: usize) -> Map {
        self.elements().apply_domain(&self.cell(depth)).coalesce()
    }
}

/// Makes the promotions of one plan, each with an id of its own.
pub struct Promoter<'a> {
    pub scop: &'a Scop,
    next_id: Cell<usize>,
}

impl<'a> Promoter<'a> {
    pub fn new(scop: &'a Scop) -> Promoter<'a> {
        Promoter { scop, next_id: Cell::new(0) }
    }

    /// The `wanted` accesses in `node`, in order.
    pub fn references(&self, node: &Node, wanted: impl Fn(AccessId) -> bool) -> Vec<Reference<'a>> {
        let mut found = Vec::new();
        for (leaf, own) in node.leaves().into_iter().enumerate() {
            for (index, access) in self.scop.statement(own.statement).accesses.iter().enumerate() {
                let id = AccessId { statement: own.statement, index };
                if wanted(id) {
                    let (runs, slot) = (own.runs.clone(), own.runs.space().domain().function(&[]));
                    found.push(Reference { leaf, id, access, runs, slot });
                }
            }
        }
        found
    }

    /// Sends some `references` in `node`, which are of one array, to a new promotion with these
    /// `slots`. It is loaded, and stored if one of them writes. The caller puts it around `node`.
    pub fn promote(
        &self,
        node: &mut Node,
        references: &[Reference],
        extents: &[i64],
        slots: Map,
    ) -> Result<Promotion> {
        let (promotion, mut numbers) = (self.next_id.replace(self.next_id.get() + 1), 0..);
        let promoted =
            |it: &Reference| Promoted { access: it.id.index, promotion, slot: it.slot.clone() };
        *node = retime::map_leaves(node, |leaf| {
            let (number, mut leaf) = (numbers.next(), leaf.clone());
            leaf.promoted
                .extend(references.iter().filter(|it| Some(it.leaf) == number).map(promoted));
            Ok(leaf)
        })?;
        let store = references.iter().any(|it| it.access.writes);
        Ok(Promotion {
            store,
            ..Promotion::new(promotion, references[0].access.array, extents, slots)
        })
    }

    /// As [`Promoter::promote`] at `depth`, for `references` with one footprint and no slot outside it.
    pub fn pack(
        &self,
        node: &mut Node,
        references: &[Reference],
        extents: &[i64],
        depth: usize,
    ) -> Result<Promotion> {
        self.promote(node, references, extents, references[0].footprint(depth))
    }
}

/// Whether the access names one whole element, and the generated code can send it elsewhere.
pub fn is_promotable(scop: &Scop, access: &Access) -> bool {
    let array = scop.array(access.array);
    access.node.is_some()
        && access.suffix.is_empty()
        && access.affine_subscripts().is_some()
        && array.element.bytes().is_some()
        && array.home.as_ref().is_none_or(|home| home.movable)
}

/// Whether the access is promotable and always happens, so that its element is known to exist.
pub fn is_plain(scop: &Scop, access: &Access) -> bool {
    is_promotable(scop, access) && !access.conditional
}
