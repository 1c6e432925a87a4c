//! Recognising a stencil: a band in which every dependence is short and every row carries some.

use crate::cost::sizes::{self, Extent};
use crate::cost::strides::{self, Motion};
use crate::model::scop::StatementId;
use crate::transform::group::{Edge, Group, Member, Order, Row};
use crate::transform::interchange;
use itertools::Itertools;
use polyloom_isl::{Dim, Result, Set};

/// The longest dependence of a stencil, in any row of its band.
const REACH: i64 = 64;

pub struct Stencil {
    pub time: Row,
    /// The axis along which memory is contiguous comes last.
    pub axes: Vec<Axis>,
    /// What the band encloses.
    pub body: Order,
    pub reaches: Vec<Reach>,
    /// Whether each point of the last axis waits for the one before, as in a Gauss-Seidel sweep.
    pub is_recurrent: bool,
    /// What all arrays hold for one point of the grid.
    pub point_bytes: u64,
}

pub struct Axis {
    /// The position along the axis, skewed by time.
    pub row: Row,
    pub extent: Extent,
}

/// How far one statement's results travel along the first axis's row in a number of time steps.
pub struct Reach {
    pub ends: (StatementId, StatementId),
    pub steps: i64,
    pub distance: i64,
}

impl Stencil {
    pub fn find(group: &Group) -> Result<Option<Stencil>> {
        let (rows, body) = group.band()?;
        let Some(member) = group.deepest().into_iter().next().filter(|_| rows.len() > 1) else {
            return Ok(None);
        };
        let Some(placed) = placed_rows(group, member, &rows)? else { return Ok(None) };
        let (iterators, rows): (Vec<_>, Vec<_>) = placed.into_iter().unzip();
        let Some(reaches) = reaches(group, &rows)? else { return Ok(None) };
        let mut axes = Vec::new();
        for (row, &iterator) in rows.iter().zip(&iterators) {
            let position = member.domain.space().coordinate(iterator);
            let extent = sizes::extent(group.scop, &group.statement(member).domain, &position)?;
            let Some(extent) = extent.filter(|extent| extent.typical > 1) else { return Ok(None) };
            axes.push(Axis { row: row.clone(), extent });
        }
        let time = axes.remove(0).row;
        let (outer, last) = rows.split_at(axes.len());
        let is_recurrent = !interchange::recurrent(&group.enter_all(outer)?, &last[0])?.is_empty();
        Ok(Some(Stencil {
            point_bytes: point_bytes(group, axes.len()),
            time,
            axes,
            body,
            reaches,
            is_recurrent,
        }))
    }
}

/// The rows, time first, each with the iterator that it stands for. `None` unless each row has
/// its own iterator and carries a dependence.
fn placed_rows(group: &Group, member: &Member, rows: &[Row]) -> Result<Option<Vec<(usize, Row)>>> {
    let mut placed = Vec::new();
    for (at, row) in rows.iter().enumerate() {
        let iterator = strides::slope(row.of(member.statement))?
            .iter()
            .rposition(|&coefficient| coefficient != 0);
        let (Some(iterator), true) = (iterator, group.carries(row)?) else { return Ok(None) };
        let motions = interchange::motions(group, member, rows, at)?.unwrap_or_default();
        placed.push((
            iterator,
            motions.iter().filter(|&&motion| motion == Motion::Far).count(),
            row.clone(),
        ));
    }
    placed.sort_by_key(|(iterator, ..)| *iterator);
    placed[1..].sort_by_key(|(_, far, _)| std::cmp::Reverse(*far));
    let is_distinct = placed.iter().map(|(iterator, ..)| iterator).all_unique();
    Ok(is_distinct.then(|| placed.into_iter().map(|(iterator, _, row)| (iterator, row)).collect()))
}

/// `None` if some dependence is long in some row.
fn reaches(group: &Group, rows: &[Row]) -> Result<Option<Vec<Reach>>> {
    let mut reaches = Vec::new();
    for edge in &group.edges {
        let distances = distances(edge, rows);
        let longest = |set: &Set, row| set.max_value(&set.space().coordinate(row)).integer();
        let each: Vec<_> = (0..rows.len()).map(|row| longest(&distances, row)).try_collect()?;
        if each.iter().any(|distance| distance.is_none_or(|distance| distance > REACH)) {
            return Ok(None);
        }
        for steps in 0..=each[0].unwrap_or(0) {
            let distance = longest(&distances.fix(Dim::Set, 0, steps), 1)?;
            reaches.extend(distance.map(|distance| Reach { ends: edge.ends(), steps, distance }));
        }
    }
    Ok(Some(reaches))
}

fn distances(edge: &Edge, rows: &[Row]) -> Set {
    let counters = |id| {
        let outputs = rows.iter().map(|row| row.of(id).clone()).collect_vec();
        outputs[0].domain_space().function(&outputs).to_map()
    };
    let (source, target) = edge.ends();
    edge.relation.apply_domain(&counters(source)).apply_range(&counters(target)).deltas()
}

fn point_bytes(group: &Group, axes: usize) -> u64 {
    let statements =
        group.deepest().into_iter().map(|member| group.statement(member)).collect_vec();
    let arrays = statements
        .iter()
        .flat_map(|statement| &statement.accesses)
        .map(|access| access.array)
        .unique();
    let grids = arrays
        .map(|id| group.scop.array(id))
        .filter(|array| array.home.is_some() && array.rank >= axes);
    // A further coordinate typically chooses between two time levels.
    let bytes: u64 = grids
        .map(|array| array.element.bytes().unwrap_or(8) * if array.rank > axes { 2 } else { 1 })
        .sum();
    // Folding lays several points of the grid on each other.
    let layers =
        statements.iter().counts_by(|statement| statement.origin).into_values().max().unwrap_or(1);
    bytes.max(1) * layers as u64
}
