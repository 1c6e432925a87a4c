//! Working copies of the elements that one leaf uses.

use super::lower::Lowering;
use crate::model::scop::{Access, Scop};
use crate::plan::{Leaf, Promoted, Promotion, outer_counters};

use polyloom_isl::{Map, MultiAff, Result};

/// A loaded promotion at `depth`, through which the leaf now makes these accesses of one element.
pub fn promotion(
    lowering: &Lowering,
    scop: &Scop,
    leaf: &mut Leaf,
    accesses: &[usize],
    depth: usize,
    slot: &MultiAff,
    extents: &[i64],
) -> Result<Promotion> {
    let id = lowering.promotion_id();
    leaf.promoted.extend(accesses.iter().map(|&access| Promoted {
        access,
        promotion: id,
        slot: slot.clone(),
    }));
    let access = &scop.statement(leaf.statement).accesses[accesses[0]];
    let outer = outer_counters(&slot.domain_space(), depth);
    let slots: Map = leaf
        .runs
        .apply_range(&access.relation)
        .apply_domain(&outer.flat_range_product(slot).to_map());
    Ok(Promotion::new(id, access.array, extents, slots.coalesce()))
}

/// Whether the access names one whole element, and the emitter can send it elsewhere.
pub fn is_promotable(scop: &Scop, access: &Access) -> bool {
    let array = scop.array(access.array);
    access.node.is_some()
        && access.suffix.is_empty()
        && access.affine_subscripts().is_some()
        && array.element.bytes().is_some()
        && array.home.as_ref().is_none_or(|home| home.movable)
}
