//! Where on the grid each statement of a time loop works: at the element that it writes.

use crate::cost::sizes::{self, Extent};
use crate::cost::strides;
use crate::model::scop::{Access, ArrayId, Statement, StatementId};
use crate::target::tuning::SHORT_LOOP;
use crate::transform::{Group, Row};
use itertools::Itertools;
use polyloom_isl::{Aff, Dim, Result};
use std::collections::BTreeMap;

pub struct Grid {
    /// Per axis, each statement's position, give or take a constant. The contiguous axis is last.
    pub positions: Vec<Row>,
    /// Of the first axis.
    pub length: Extent,
    /// How many loops of the text enclose the work on one point.
    pub depth: usize,
}

/// A subscript that follows a long loop inside the time loop.
#[derive(Clone)]
struct Axis {
    subscript: usize,
    iterator: usize,
    /// Whether the text walks it downwards.
    descends: bool,
    extent: Extent,
}

impl Grid {
    /// `time` is the level of the time loop in the text. `None` unless every statement has a place.
    pub fn find(group: &Group, time: usize) -> Result<Option<Grid>> {
        let statements = group.statements().collect_vec();
        let mut by_array: BTreeMap<ArrayId, Vec<Axis>> = BTreeMap::new();
        for statement in &statements {
            for write in statement.accesses.iter().filter(|access| access.writes) {
                let axes = axes(group, statement, write, time)?;
                let known = by_array.entry(write.array).or_default();
                if axes.len() > known.len() {
                    *known = axes;
                }
            }
        }
        let widest = by_array.values().rev().max_by_key(|axes| axes.len());
        let Some(model) = widest.filter(|axes| !axes.is_empty()).cloned() else { return Ok(None) };
        by_array.retain(|_, axes| axes.len() == model.len());

        let mut positions = Vec::new();
        for (at, axis) in model.iter().enumerate() {
            let mut row = BTreeMap::new();
            for (member, statement) in group.members.iter().zip(&statements) {
                let mut writes = statement.accesses.iter().filter(|access| access.writes);
                let Some(write) = writes.find(|write| by_array.contains_key(&write.array)) else {
                    continue;
                };
                let Some(position) = subscript(write, by_array[&write.array][at].subscript)? else {
                    return Ok(None);
                };
                row.insert(member.statement, if axis.descends { position.neg() } else { position });
            }
            follow_readers(group, &mut row)?;
            if row.len() < statements.len() {
                return Ok(None);
            }
            positions.push(folded(group, Row(row))?);
        }
        let depth = model.iter().map(|axis| axis.iterator + 1).max().unwrap_or(0);
        Ok(Some(Grid { positions, length: model[0].extent.clone(), depth }))
    }
}

fn axes(group: &Group, statement: &Statement, write: &Access, time: usize) -> Result<Vec<Axis>> {
    let mut axes = Vec::new();
    for at in 0..write.subscripts.len() {
        let Some(function) = subscript(write, at)? else { return Ok(Vec::new()) };
        let slope = strides::slope(&function)?;
        for iterator in (time + 1..slope.len()).filter(|&iterator| slope[iterator] != 0) {
            let counter = statement.domain.space().coordinate(iterator);
            let extent = sizes::extent(group.scop, &statement.domain, &counter)?;
            if let Some(extent) = extent.filter(|extent| extent.typical > SHORT_LOOP) {
                let descends = (slope[iterator] < 0) != statement.loops[iterator].counts_down;
                axes.push(Axis { subscript: at, iterator, descends, extent });
                break;
            }
        }
    }
    Ok(axes)
}

/// Any one piece of a subscript, without the offset of a moving one. If the other pieces lie far
/// from it, dependences will look long and rule the stencil out.
fn subscript(access: &Access, at: usize) -> Result<Option<Aff>> {
    let Some(subscripts) = access.affine_subscripts() else { return Ok(None) };
    let Some((_, function)) = subscripts[at].pieces()?.into_iter().next() else { return Ok(None) };
    let moves = function.involves_dims(Dim::In, 0, function.dim(Dim::In)?)?;
    Ok(Some(match function.constant().integer()? {
        Some(offset) if moves && offset.unsigned_abs() <= SHORT_LOOP as u64 => {
            function.add_constant(-offset)
        }
        _ => function,
    }))
}

/// Places each statement that writes no grid, such as the amplitude of a source, with its reader.
fn follow_readers(group: &Group, row: &mut BTreeMap<StatementId, Aff>) -> Result<()> {
    for edge in group.edges.iter().rev() {
        let (source, target) = edge.ends();
        let (writer, reader) = (group.scop.statement(source), group.scop.statement(target));
        let Some(position) = row.get(&target).filter(|_| !row.contains_key(&source)) else {
            continue;
        };
        let shared = writer.shared_loops(reader);
        let outer = position.drop_dims(Dim::In, shared, reader.depth() - shared);
        row.insert(source, outer.add_dims(Dim::In, writer.depth() - shared).checked()?);
    }
    Ok(())
}

/// Where a statement has been cut in halves along the axis, the far half runs back over the near one.
fn folded(group: &Group, row: Row) -> Result<Row> {
    let statement = |id: StatementId| group.scop.statement(id);
    let covered = |id| statement(id).domain.apply(&row.of(id).to_map());
    let mut folded = row.clone();
    for (&near, &far) in row.0.keys().cartesian_product(row.0.keys()) {
        if near == far
            || statement(near).origin != statement(far).origin
            || statement(near).depth() != statement(far).depth()
        {
            continue;
        }
        let pairs = covered(near).map_to(&covered(far));
        if pairs.is_subset(&pairs.order_lt(Dim::In, 0, Dim::Out, 0))? {
            let whole = statement(near).domain.union(&statement(far).domain).coalesce();
            let Some(extent) = sizes::extent(group.scop, &whole, row.of(far))? else { continue };
            let length = extent.formula.coefficients()?;
            let length = Aff::new(&whole.space(), &[], &length.parameters, length.constant);
            folded.0.insert(far, length.sub(row.of(far)));
        }
    }
    Ok(folded)
}
