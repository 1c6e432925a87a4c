//! Time tiling for stencils: loops whose steps pass values between nearby points of a grid. See
//! `docs/time-tiling.md`.
//!
//! Time, and one skewed row per axis of the grid, form a band, which bounds the tiles.

mod grid;
mod sheared;
mod tiles;

pub use sheared::Sheared;

use super::{is_short, short_length};
use crate::cost::strides;
use crate::deps::Kind;
use crate::model::scop::{Array, Scop, Statement};
use crate::transform::skew::{self, Face};
use crate::transform::{Fallible, Group, Order, Row};
use grid::Grid;
use itertools::Itertools;
use polyloom_isl::Result;

/// How far diagonally a point may reach for a value of its own sweep.
const MOST_SHEAR: i64 = 3;

pub struct Stencil {
    pub time: Row,
    /// The skewed positions along the grid's outer axes, as many as are permutable with time.
    pub axes: Vec<Row>,
    pub grid: Grid,
    /// Whether each point of the last axis waits for the one before, as in a Gauss-Seidel sweep.
    pub is_recurrent: bool,
}

impl Stencil {
    /// The stencil that the group's next loop steps through time, if it does.
    pub fn find(group: &Group) -> Result<Option<Stencil>> {
        let Some((time, level)) = time(group)? else { return Ok(None) };
        let Some(grid) = Grid::find(group, level)? else { return Ok(None) };
        let axes = skewed_axes(group, &time, &grid)?;
        let Some((last, outer)) = axes.split_last() else { return Ok(None) };
        let line = group.enter(&time)?.enter_all(outer)?;
        let is_recurrent =
            axes.len() == grid.positions.len() && !line.recurrences(last)?.is_empty();
        if is_recurrent && !is_chain(&line, last)? {
            return Ok(None);
        }
        Ok(Some(Stencil { time, axes, grid, is_recurrent }))
    }

    /// A row that leans against the first axis's, so that the two sum to a multiple of time. Their
    /// tiles are diamonds, which start together across the grid. After Bandishti, Pananilath and
    /// Bondhugula, "Tiling Stencil Computations to Maximize Parallelism".
    pub fn diamond(&self, group: &Group) -> Result<Option<Face>> {
        let face = skew::face(group, &self.time, &self.axes[0].scaled(-1), self.grid.depth)?;
        Ok(face.filter(|face| face.slope > 0))
    }

    /// What all arrays hold for one point of the grid.
    pub fn point_bytes(&self, group: &Group) -> u64 {
        let (statements, axes) = (group.statements().collect_vec(), self.grid.positions.len());
        // A further coordinate typically chooses between two time levels.
        let values = |array: &Array| match array.rank > axes && array.home.is_some() {
            true => 2,
            false => u64::from(array.rank == axes),
        };
        // Folding lays several points of the grid on each other.
        let layers = statements.iter().counts_by(|it| it.origin).into_values().max().unwrap_or(1);
        point_bytes(group.scop, &statements, values) * layers as u64
    }
}

/// The next loop and its level in the text, if it is a long one of the text that carries values.
/// The turns of a short loop directly inside, such as over colours, count as steps of their own.
fn time(group: &Group) -> Result<Option<(Row, usize)>> {
    let (rows, body) = group.order.chain();
    let Some(first) = rows.first().filter(|_| rows.len() > 1 || !matches!(body, Order::Leaf(_)))
    else {
        return Ok(None);
    };
    let mut levels = Vec::new();
    for counter in first.0.values() {
        levels.extend(strides::slope(counter)?.iter().positions(|&coefficient| coefficient != 0));
    }
    let member = group.deepest()[0];
    let statement = group.statement(member);
    let Ok(&level) = levels.iter().all_equal_value() else { return Ok(None) };
    let is_shared = group.statements().all(|other| other.shared_loops(statement) > level);
    if !is_shared || !group.carries(first)? || is_short(group, first)? {
        return Ok(None);
    }
    // The order of the text is used inside a step, so a step must be one of the text.
    let written = group.as_written().order.chain().0;
    let mut time = written[level].clone();
    if !group.allows(&time)? {
        return Ok(None);
    }
    if let Some(turn) = written.get(level + 1)
        && let Some(turns) = short_length(group, member, turn)?
    {
        let finer = time.scaled(turns).plus(turn);
        if group.allows(&finer)? {
            time = finer;
        }
    }
    Ok(Some((time, level)))
}

/// Each axis is skewed by time and, if that is not enough, by the axes before it.
fn skewed_axes(group: &Group, time: &Row, grid: &Grid) -> Result<Vec<Row>> {
    let mut axes: Vec<Row> = Vec::new();
    for position in &grid.positions {
        let shears = if axes.is_empty() { 0..=0 } else { 0..=MOST_SHEAR };
        let face = shears.try_find_map(|shear| {
            let base = axes.iter().fold(position.clone(), |base, it| base.plus(&it.scaled(shear)));
            skew::face(group, time, &base, grid.depth)
        });
        let Some(face) = face? else { break };
        axes.push(face.row);
    }
    Ok(axes)
}

/// Whether values pass from point to point along `row`, and not from one point to many.
fn is_chain(line: &Group, row: &Row) -> Result<bool> {
    line.edges.iter().filter(|edge| edge.dependence.kind == Kind::Flow).try_any(|edge| {
        let points = edge.relation.apply_range(&row.of(edge.ends().1).to_map());
        Ok(edge.goes_forward(row)? && points.is_single_valued()?)
    })
}

/// The bytes at one point of the grids that the `statements` use, where each array has so many
/// `values` there.
pub fn point_bytes(scop: &Scop, statements: &[&Statement], values: impl Fn(&Array) -> u64) -> u64 {
    let arrays = statements.iter().flat_map(|it| &it.accesses).map(|access| access.array).unique();
    let bytes = |array: &Array| values(array) * array.element.bytes().unwrap_or(8);
    arrays.map(|id| bytes(scop.array(id))).sum::<u64>().max(1)
}
