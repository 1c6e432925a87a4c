//! Scalar replacement: the elements that a nest uses again and again are held in variables.
//!
//! ```c
//! for (j) s[i] += a[i][j];                       /* before */
//! t = s[i];  for (j) t += a[i][j];  s[i] = t;    /* after */
//! ```
//!
//! A compiler cannot do this where it has to assume that other pointers reach the element, and gcc
//! forgets `restrict` inside a parallel region. This module finds for itself where it is legal.

use super::promote::{Reference, is_plain, is_promotable};
use super::{Fallible, Promoter};
use crate::model::scop::{ArrayId, Scop};
use crate::plan::{Node, Promotion, Residence};
use crate::timeline;
use itertools::Itertools;
use polyloom_isl::{Dim, Map, Result};

/// The accesses of one array that could share variables.
pub struct Held<'a> {
    pub references: Vec<Reference<'a>>,
    pub extents: Vec<i64>,
    depth: usize,
    slots: Map,
}

impl Held<'_> {
    pub fn array(&self) -> ArrayId {
        self.references[0].access.array
    }

    pub fn is_read(&self) -> bool {
        self.references.iter().any(|it| it.access.reads)
    }

    pub fn is_written(&self) -> bool {
        self.references.iter().any(|it| it.access.writes)
    }

    /// Whether one access writes its slot more than once.
    pub fn is_updated(&self) -> Result<bool> {
        let cells = |it: &Reference| it.cell(self.depth).intersect_domain(&it.runs.domain());
        let writes = self.references.iter().filter(|it| it.access.writes);
        writes.try_any(|write| Ok(!cells(write).is_injective()?))
    }

    /// Whether slots that differ in their first coordinate may hold one element.
    pub fn repeats_elements(&self) -> Result<bool> {
        let (same_element, depth) = (self.slots.apply_range(&self.slots.reverse()), self.depth);
        let at_once = timeline::together(&same_element, depth);
        Ok(!at_once.order_lt(Dim::In, depth, Dim::Out, depth).is_empty()?)
    }

    /// Whether the variables would give the same results, given the `others` accesses of the array.
    fn is_legal(&self, scop: &Scop, others: &[Reference]) -> Result<bool> {
        let may_store = |it: &Reference| {
            !it.access.writes || scop.may_store_anyway(scop.statement(it.id.statement), it.access)
        };
        let is_apart = |other: &Reference| {
            let clashes = self.slots.apply_range(&other.elements().reverse());
            timeline::together(&clashes, self.depth).is_empty()
        };
        let rivals = others.iter().filter(|other| self.is_written() || other.access.writes);
        Ok(self.references.iter().all(may_store) && rivals.try_all(is_apart)?)
    }
}

/// `node`, which lies in `depth` loops, inside a promotion to variables for each array that has none
/// yet, can have one, and is `wanted`. The loops from the depth `unrolled` on are written out, and
/// their counters choose the variable. Without any, a promotion holds one element.
pub fn hold(
    promoter: &Promoter,
    mut node: Node,
    depth: usize,
    unrolled: Option<usize>,
    wanted: impl Fn(&Held) -> Result<bool>,
) -> Result<Node> {
    let scop = promoter.scop;
    let mut taken = Vec::new();
    for leaf in node.leaves() {
        let accesses = &scop.statement(leaf.statement).accesses;
        taken.extend(leaf.promoted.iter().map(|it| accesses[it.access].array));
    }
    let references = promoter.references(&node, |id| !taken.contains(&id.of(scop).array));
    let by_array = references.into_iter().into_group_map_by(|it| it.access.array);
    let mut promotions = Vec::new();
    for (_, references) in by_array.into_iter().sorted_by_key(|(array, _)| *array) {
        let Some((held, others)) = sharing_slots(scop, &references, depth, unrolled)? else {
            continue;
        };
        // A lone element whose updates commute would count as their total, which nothing else may use.
        let is_mixed =
            unrolled.is_none() && !held.references.iter().map(|it| it.access.commutes).all_equal();
        if !is_mixed && wanted(&held)? && held.is_legal(scop, &others)? {
            let copy = promoter.promote(&mut node, &held.references, &held.extents, held.slots)?;
            promotions.push(Promotion { residence: Residence::Registers, ..copy });
        }
    }
    Ok(node.in_promotions(promotions))
}

/// The references that have the same one element per slot as the first that has any, and the others.
fn sharing_slots<'a>(
    scop: &Scop,
    references: &[Reference<'a>],
    depth: usize,
    unrolled: Option<usize>,
) -> Result<Option<(Held<'a>, Vec<Reference<'a>>)>> {
    let alone: Vec<Held> = references.iter().map(|it| alone(it, depth, unrolled)).try_collect()?;
    // An access that data decides on may join, but does not show that the element exists.
    let plain = alone.iter().filter(|it| is_plain(scop, it.references[0].access));
    let model = plain.try_find_map(|it| Ok(it.slots.is_single_valued()?.then_some(it)))?;
    let Some(model) = model else { return Ok(None) };
    let (mut held, mut others) = (None::<Held>, Vec::new());
    let (extents, slots) = (model.extents.clone(), model.slots.clone());
    for one in alone {
        let shares = is_promotable(scop, one.references[0].access)
            && one.extents == extents
            && slots.is_equal(&one.slots)?;
        match &mut held {
            _ if !shares => others.extend(one.references),
            Some(held) => held.references.extend(one.references),
            None => held = Some(one),
        }
    }
    Ok(held.map(|held| (held, others)))
}

/// The reference in variables of its own.
fn alone<'a>(reference: &Reference<'a>, depth: usize, unrolled: Option<usize>) -> Result<Held<'a>> {
    let (times, time) = (reference.runs.domain(), reference.time());
    let count = time.dim(Dim::Set)?;
    let (mut slot, mut extents) = (Vec::new(), Vec::new());
    for counter in (unrolled.unwrap_or(count)..count).map(|at| time.coordinate(at)) {
        let first = times.min_value(&counter).integer()?.unwrap_or(0);
        slot.push(counter.add_constant(-first));
        extents.push(times.max_value(&counter).integer()?.unwrap_or(0) - first + 1);
    }
    let reference = reference.through(&slot);
    Ok(Held { slots: reference.footprint(depth), references: vec![reference], extents, depth })
}
