//! That a promotion is filled and stored as the plan says.
//!
//! Its loads cover its slots, and with padding the rest of their rows. Its stores cover exactly the
//! slots that its body writes. Each copy names the slots that it claims to handle, and `coverage`
//! holds its loops to that claim.

use super::accesses::origin;
use super::cells::{Cell, Subscript};
use super::outline::{Outline, whole};
use super::point::Point;
use super::{Proof, Rejection, require};
use crate::ir::tree::BinaryOp;
use crate::loops::{Code, Op, Store, Value};
use crate::model::below;
use crate::plan::{Holds, Node, Promotion, outer_counters};
use crate::timeline::{graph, together};
use itertools::Itertools;
use polyloom_isl::{Dim, PwAff, Result, Set};

#[derive(Clone, Copy)]
pub struct Copy<'a> {
    node: usize,
    promotion: &'a Promotion,
    pub load: bool,
    slots: &'a Set,
}

impl<'a> Copy<'a> {
    pub fn new(
        outline: &Outline<'a>,
        node: Option<usize>,
        load: bool,
        slots: &'a Set,
    ) -> Proof<Self> {
        match node.map(|node| (node, outline.node(node))) {
            Some((node, Node::Promotion(promotion, _))) => {
                Ok(Copy { node, promotion, load, slots })
            }
            _ => Err(Rejection::Wrong("a copy lies in no promotion".into())),
        }
    }

    /// That the code moves one slot's element.
    pub fn check_leaf(&self, outline: &Outline, at: &Point, code: &[Code]) -> Proof {
        let Promotion { id, array, extents, .. } = self.promotion;
        let (space, depth) = (self.slots.space(), outline.depth(self.node));
        let coordinates =
            || (depth..depth + extents.len()).map(|at| space.coordinate(at).to_piecewise());
        let slot = Cell::of(*array, Store::Promotion(*id), coordinates())?;
        let first = Cell::of(*array, Store::Loaded(*id), coordinates())?;
        let element = whole(self.promotion.slots.to_function())?;
        let element = (0..element.dim(Dim::Out)?).map(|at| Subscript::affine(element.at(at)));
        let element = outline.cell(self.node, *array, element.try_collect()?, self.slots)?;

        let keeps_first = self.keeps_first_value(outline);
        let is_right = match (self.load, code) {
            (true, [Code::Evaluate(whole)]) => match (keeps_first, assignment(whole)) {
                (false, _) => self.is_load(whole, &slot, &element, at)?,
                (true, Some((before, load))) => {
                    is_stored(before, &first, at)? && self.is_load(load, &slot, &element, at)?
                }
                (true, None) => false,
            },
            (false, [Code::If(test, store, none)]) if none.is_empty() => {
                matches!(&test.operands[..], [now, before] if test.op == Op::Binary(BinaryOp::Ne)
                    && is_moved(now, &slot, at)? && is_moved(before, &first, at)?)
                    && is_store(store, &slot, &element, at)?
            }
            (false, store) => !keeps_first && is_store(store, &slot, &element, at)?,
            _ => false,
        };
        require!(
            is_right,
            "a promotion of `{}` copies the wrong element",
            outline.scop.array(*array).name
        );
        Ok(())
    }

    /// Whether it may be stored only if it has changed, since the original might not store it.
    fn keeps_first_value(&self, outline: &Outline) -> bool {
        outline.leaves(self.node).any(|(_, leaf)| {
            let own = leaf
                .cells
                .iter()
                .filter(|(.., cell)| cell.store == Store::Promotion(self.promotion.id));
            own.into_iter().any(|(access, ..)| {
                access.writes && !leaf.scop.may_store_anyway(leaf.statement, access)
            })
        })
    }

    fn is_load(&self, load: &Value, slot: &Cell, element: &Cell, at: &Point) -> Result<bool> {
        let Some((target, value)) = assignment(load) else { return Ok(false) };
        let mut reads = Vec::new();
        match self.promotion.holds {
            Holds::Computed(node) if origin(value) == Some(node) => addresses(value, &mut reads),
            Holds::Computed(_) => {}
            _ => reads.push(value),
        }
        let [read] = reads[..] else { return Ok(false) };
        let is_padding =
            self.promotion.padded && !self.slots.is_subset(&self.promotion.slots.domain())?;
        Ok(is_stored(target, slot, at)?
            && if is_padding {
                self.is_in_row(read, element, at)?
            } else {
                is_moved(read, element, at)?
            })
    }

    /// Whether `read` is the element of some slot in the same row, which therefore exists.
    fn is_in_row(&self, read: &Value, element: &Cell, at: &Point) -> Result<bool> {
        let Some((_, own)) = element.coordinates_of(read, at) else { return Ok(false) };
        let own: Vec<PwAff> = own.iter().map(|index| at.function(index)).try_collect()?;
        let planned = element.coordinates.iter().filter_map(|it| match it {
            Subscript::Affine(function) => Some(&function.exact),
            Subscript::Dynamic(_) => None,
        });
        let space = self.slots.space();
        let cells = graph(&space, planned).intersect_domain(&self.promotion.slots.domain());
        let row = together(&space.map_from_set().universe_map(), at.depth() - 1);
        graph(&space, &own).intersect_domain(at.reached()).is_subset(&row.apply_range(&cells))
    }
}

/// That the `copies` in the body of a node are all that it needs, and no more.
pub fn check_all(outline: &Outline, node: Option<usize>, at: &Point, copies: &[Copy]) -> Proof {
    let Some((node, Node::Promotion(promotion, _))) = node.map(|it| (it, outline.node(it))) else {
        return Ok(());
    };
    let (name, none) =
        (&outline.scop.array(promotion.array).name, promotion.slots.space().domain().empty());
    let loaded = if promotion.load { with_padding(promotion)? } else { none.clone() };
    let stored = if promotion.store { written(outline, node, promotion) } else { none.clone() };
    for (load, planned, verb) in [(true, loaded, "loads"), (false, stored, "stores")] {
        let own = copies.iter().filter(|copy| copy.load == load);
        let own = own.fold(none.clone(), |all, copy| all.union(copy.slots));
        let [own, planned] = [own, planned].map(|it| at.own(&it.intersect_params(outline.context)));
        let is_same = own.plain_is_equal(&planned)? || own.is_equal(&planned)?;
        require!(is_same, "a promotion {verb} other slots of `{name}` than the plan");
    }
    Ok(())
}

fn with_padding(promotion: &Promotion) -> Result<Set> {
    let slots = promotion.slots.domain();
    let Some(length) = promotion.extents.last().filter(|_| promotion.padded) else {
        return Ok(slots);
    };
    let last = slots.dim(Dim::Set)? - 1;
    Ok(slots
        .eliminate(Dim::Set, last, 1)
        .intersect(&below(&slots.space().coordinate(last).to_piecewise(), length)))
}

/// The promotion's times, each followed by a slot that its body then writes.
fn written(outline: &Outline, node: usize, promotion: &Promotion) -> Set {
    if promotion.stores_every_slot() {
        return promotion.slots.domain();
    }
    let mut written = promotion.slots.space().domain().empty();
    for (_, leaf) in outline.leaves(node) {
        for promoted in leaf.leaf.promoted.iter().filter(|it| it.promotion == promotion.id) {
            if leaf.statement.accesses[promoted.access].writes {
                let time = outer_counters(&leaf.times.space(), outline.depth(node));
                written = written
                    .union(&leaf.times.apply(&time.flat_range_product(&promoted.slot).to_map()));
            }
        }
    }
    written
}

fn is_store(code: &[Code], slot: &Cell, element: &Cell, at: &Point) -> Result<bool> {
    let [Code::Evaluate(store)] = code else { return Ok(false) };
    let Some((target, value)) = assignment(store) else { return Ok(false) };
    Ok(is_stored(target, element, at)? && is_moved(value, slot, at)?)
}

/// Whether `target` is the cell, in all lanes if there are any.
pub fn is_stored(target: &Value, cell: &Cell, at: &Point) -> Result<bool> {
    let has_lanes = matches!(target.op, Op::Vector(..));
    Ok(has_lanes == at.has_lanes() && cell.is_named_by(target, at, &|_, _| Ok(false))?)
}

/// Whether `value` is what the cell holds.
pub fn is_moved(value: &Value, cell: &Cell, at: &Point) -> Result<bool> {
    let Op::Gather(_) = value.op else { return cell.is_named_by(value, at, &|_, _| Ok(false)) };
    let mut lanes = value.operands.iter().enumerate();
    let is_whole = at.lane(value.operands.len()).is_some();
    lanes.try_fold(is_whole, |all, (lane, it)| Ok(all && is_moved(it, cell, &at.in_lane(lane))?))
}

fn assignment(value: &Value) -> Option<(&Value, &Value)> {
    value.operands.iter().collect_tuple().filter(|_| value.op == Op::Assign(None))
}

fn addresses<'v>(value: &'v Value, found: &mut Vec<&'v Value>) {
    found.extend(value.address().map(|_| value));
    value.operands.iter().for_each(|operand| addresses(operand, found));
}
