//! The loops that fill a promotion's slots, and that copy them back.

use super::actions::{Coordinate, Execution, Item, ItemKind, Job, Location, action};
use super::preparation::Preparation;
use crate::ir::tree::ExprId;
use crate::loops::Store;
use crate::model::scop::{Body, Fields, StatementId, Work};
use crate::plan::{Holds, LoopKind, Node, Promotion, Residence, outer_counters};
use crate::target::tuning::code::SHORT_ROW;
use crate::timeline::together;
use polyloom_isl::{Dim, Map, Result, Set};

impl<'p> Preparation<'p, '_> {
    /// The loops before the `body` if they `load`, or else those after it.
    pub(super) fn copy(
        &self,
        promotion: &Promotion,
        body: &Node,
        lanes: Option<usize>,
        depth: usize,
        load: bool,
    ) -> Result<Item<'p>> {
        let slots = if load || promotion.stores_every_slot() {
            promotion.slots.domain()
        } else {
            self.written(promotion, body, depth)?
        };
        let time = slots.intersect_params(self.context).coalesce();
        if time.is_empty()? {
            return Ok(Item::sequence([]));
        }
        let mut copies = Vec::new();
        for time in whole_rows_apart(promotion, time)? {
            // A row that an edge cuts is no whole vector, whether it is loaded or stored.
            let padding = if promotion.padded { padding(promotion, &time)? } else { Vec::new() };
            let lanes = lanes.filter(|_| padding.is_empty());
            copies.push(self.copy_at(promotion, &promotion.slots, body, lanes, time, load)?);
            for slots in padding.iter().filter(|_| load) {
                let time = slots.domain().coalesce();
                copies.push(self.copy_at(promotion, slots, body, None, time, load)?);
            }
        }
        Ok(Item::sequence(copies))
    }

    /// `time` is the promotion's, followed by each slot to copy. `slots` takes that to an element.
    fn copy_at(
        &self,
        promotion: &Promotion,
        slots: &Map,
        body: &Node,
        lanes: Option<usize>,
        time: Set,
        load: bool,
    ) -> Result<Item<'p>> {
        let depth = time.dim(Dim::Set)? - promotion.extents.len();
        let (space, rank) = (time.space(), promotion.extents.len());
        let element_of_slot = slots.to_function();
        let element = (0..element_of_slot.dim(Dim::Out)?)
            .map(|at| Coordinate::Affine(element_of_slot.at(at)));
        let array = self.location(promotion.array, element.collect(), &time)?;
        let coordinates =
            (0..rank).map(|at| Coordinate::Affine(space.coordinate(depth + at).to_piecewise()));
        let slot = Location {
            array: promotion.array,
            store: Store::Promotion(promotion.id),
            coordinates: coordinates.collect(),
            suffix: Fields::default(),
        };
        let job = if let Holds::Computed(node) = promotion.holds
            && let Some((id, body, read)) = self.reader(promotion, body)
        {
            let run = Execution {
                id,
                statement: self.scop.statement(id),
                body,
                instance: element_of_slot,
                locations: vec![(read, array)],
                values: Vec::new(),
                is_padded: false,
            };
            Job::Fill { run, node, to: slot }
        } else if load {
            Job::Copy { from: array, to: slot }
        } else {
            Job::Copy { from: slot, to: array }
        };
        // Loops are as quick for the rows that an edge cuts, and much shorter.
        let is_written_out = promotion.is_in_registers() && (!promotion.padded || lanes.is_some());
        let kinds = (0..rank).rev().map(|at| match (is_written_out, at + 1 == rank, lanes) {
            (true, true, Some(lanes)) => LoopKind::Lanes(lanes),
            (true, ..) => LoopKind::Unrolled,
            (false, true, _) if promotion.residence == Residence::Planes => LoopKind::Unrolled,
            (false, false, _) if promotion.residence == Residence::Planes => LoopKind::Independent,
            (false, true, _) if !promotion.is_in_registers() => LoopKind::Independent,
            (false, ..) => LoopKind::Sequential,
        });
        let loops = kinds.zip((depth..depth + rank).rev());
        let one = action(None, time.clone(), job)?;
        let loops = loops.fold(one, |body, (kind, depth)| body.in_loop(kind, None, depth));
        Ok(ItemKind::Copy { load, slots: time }.around(None, [loops]))
    }

    /// The promotion's times, each followed by a slot that `body` then writes.
    fn written(&self, promotion: &Promotion, body: &Node, depth: usize) -> Result<Set> {
        let mut written = promotion.slots.space().domain().empty();
        for leaf in body.leaves() {
            let accesses = &self.scop.statement(leaf.statement).accesses;
            for promoted in leaf.promoted.iter().filter(|promoted| {
                promoted.promotion == promotion.id && accesses[promoted.access].writes
            }) {
                let outer = outer_counters(&promoted.slot.domain_space(), depth);
                written = written.union(
                    &leaf.runs.domain().apply(&outer.flat_range_product(&promoted.slot).to_map()),
                );
            }
        }
        let simpler = written.remove_divs();
        Ok(if simpler.is_subset(&written)? { simpler } else { written })
    }

    /// The first statement in `body` that uses the promotion, with the node through which it does.
    fn reader(
        &self,
        promotion: &Promotion,
        body: &Node,
    ) -> Option<(StatementId, &'p Body, ExprId)> {
        body.leaves().into_iter().find_map(|leaf| {
            let promoted =
                leaf.promoted.iter().find(|promoted| promoted.promotion == promotion.id)?;
            let statement = self.scop.statement(leaf.statement);
            let Work::Source(body) = &statement.work else { return None };
            Some((leaf.statement, &**body, statement.accesses[promoted.access].node?))
        })
    }
}

/// The slots in whole rows, and the others, where rows are short. Compilers copy a row of constant
/// length in a few moves, and any other by a loop or a call that takes several times as long.
fn whole_rows_apart(promotion: &Promotion, slots: Set) -> Result<Vec<Set>> {
    let is_packed = promotion.residence == Residence::Array;
    let may_be_cut = (is_packed || promotion.padded) && slots.basic_set_count()? == 1;
    let Some(length) = row_length(promotion)?.filter(|&length| may_be_cut && length <= SHORT_ROW)
    else {
        return Ok(vec![slots]);
    };
    let last = slots.dim(Dim::Set)? - 1;
    let reach = |at| slots.fix(Dim::Set, last, at).eliminate(Dim::Set, last, 1);
    let whole = reach(0).intersect(&reach(length - 1)).gist(&slots);
    let parts = [slots.intersect(&whole).remove_redundancies(), slots.subtract(&whole).coalesce()];
    let is_split = !parts[0].is_empty()? && parts[1].basic_set_count()? == 1;
    Ok(if is_split { parts.into() } else { vec![slots] })
}

/// The rest of each row of `slots`, to the element of the last slot before, or else of the first.
fn padding(promotion: &Promotion, slots: &Set) -> Result<Vec<Map>> {
    let (last, length) = (slots.dim(Dim::Set)? - 1, row_length(promotion)?.unwrap_or(0));
    let row = together(&slots.space().map_from_set().universe_map(), last).intersect_range(slots);
    let cells = row.domain().lower_bound(Dim::Set, last, 0).upper_bound(Dim::Set, last, length - 1);
    let others = row.intersect_domain(&cells.subtract(slots));
    let after = others.order_gt(Dim::In, last, Dim::Out, last).lexmax();
    let before = others.subtract_domain(&after.domain()).lexmin();
    let mut parts = Vec::new();
    for nearest in [after, before] {
        let elements = nearest.apply_range(&promotion.slots).coalesce();
        if !elements.is_empty()? {
            parts.push(elements);
        }
    }
    Ok(parts)
}

fn row_length(promotion: &Promotion) -> Result<Option<i64>> {
    Ok(promotion.extents.last().map(|last| last.max_value().integer()).transpose()?.flatten())
}

/// The length of the vectors that hold the promotion's slots, if vectors do.
pub fn vector_length(promotion: &Promotion, body: &Node) -> Result<Option<usize>> {
    fn lanes(node: &Node) -> Option<usize> {
        match node {
            Node::Loop(LoopKind::Lanes(lanes), _) => Some(*lanes),
            _ => node.children().iter().find_map(lanes),
        }
    }
    let length = if promotion.is_in_registers() { row_length(promotion)? } else { None };
    Ok(lanes(body).filter(|&lanes| length == i64::try_from(lanes).ok()))
}
