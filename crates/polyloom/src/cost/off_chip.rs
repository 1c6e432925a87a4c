//! The traffic that leaves a scratchpad: block copies, and each access that goes past it.

use super::storage::element_bytes;
use super::values::Values;
use crate::plan::staging::{Direction, is_on_chip};
use crate::plan::{Node, Plan};
use crate::timeline::{self, Use};
use polyloom_isl::{Map, Result};

/// Pairs hold what is read, and then what is written.
#[derive(Clone, Copy, Default)]
pub struct OffChip {
    pub copied_bytes: [f64; 2],
    /// A copy down a column counts once for each element.
    pub copies: f64,
    /// What the statements reach themselves. No cache is taken to help them.
    pub direct_bytes: [f64; 2],
    pub direct_accesses: [f64; 2],
}

impl OffChip {
    pub fn of(plan: &Plan, values: &Values) -> Result<OffChip> {
        let (scop, mut traffic) = (&plan.scop, OffChip::default());
        let count = |relation: &Map| values.bind(relation).pairs().estimated_count();
        let staged = plan.root.staged();
        for transfer in plan.root.transfers() {
            let Some(block) = &transfer.block else { continue };
            let Some(own) = staged.iter().find(|it| it.id == block.staged) else { continue };
            let times = transfer.times.intersect_params(&values.point(&scop.space));
            let elements = count(&block.elements(&times)?)?;
            let length = own.buffer.extents.last().map(|it| values.of(it)).transpose()?;
            traffic.copies += if length == Some(1) { elements } else { count(&times.as_range())? };
            traffic.copied_bytes[usize::from(transfer.direction == Direction::Drain)] +=
                elements * element_bytes(scop.array(own.buffer.array));
        }
        let sites = timeline::sites(scop, &plan.root);
        let mut runs = std::collections::BTreeMap::new();
        for one in timeline::uses_by_array(scop, &sites).iter().flatten() {
            if !is_direct(plan, one) {
                continue;
            }
            let own = runs
                .entry(one.site.id())
                .or_insert_with(|| count(&one.site.runs.domain().as_range()));
            let (runs, bytes) = (own.clone()?, element_bytes(scop.array(one.access.array)));
            // The model takes any write that data may skip for a read too.
            let reads = one.access.reads && !(one.access.writes && one.access.conditional);
            for (at, happens) in [reads, one.access.writes].into_iter().enumerate() {
                traffic.direct_accesses[at] += if happens { runs } else { 0.0 };
                traffic.direct_bytes[at] += if happens { runs * bytes } else { 0.0 };
            }
        }
        Ok(traffic)
    }

    pub fn bytes(&self) -> f64 {
        self.copied_bytes.iter().chain(&self.direct_bytes).sum()
    }
}

/// Whether the access reaches memory outside the scratchpad. Scalars, and temporaries of a few
/// bytes, count as registers.
pub fn is_direct(plan: &Plan, one: &Use) -> bool {
    let (scop, array) = (&plan.scop, one.access.array);
    let buffer = one.site.path.iter().rev().find_map(|ancestor| match ancestor.node {
        Node::Scope(buffers, _) => buffers.iter().find(|it| it.array == array),
        _ => None,
    });
    let is_near = buffer.is_some_and(|it| {
        it.extents.is_empty()
            || it.bytes(scop).is_some_and(|bytes| plan.scratchpad().is_some() || !is_on_chip(bytes))
    });
    let is_in_registers =
        one.site.promotion_of(one.id.index).is_some_and(|it| it.1.is_in_registers());
    scop.array(array).rank > 0 && !is_near && !is_in_registers && one.staged().is_none()
}
