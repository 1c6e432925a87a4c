//! Which loop of each statement runs down the rows of a pipeline's images, and which along them.
//!
//! An axis starts as one coordinate of the last image that is written. It spreads from an array to
//! the iterator in that subscript, and from there to the other arrays that the statement touches:
//!
//! ```c
//! for (x) for (y) line[x][y + 2] = half[y / 2][x];    /* rows: line's second, y, half's first × 2 */
//! ```
//!
//! A clamped or mirrored subscript counts as its bulk. All of this is a guess, on which only the
//! quality of a fusion depends.

use crate::deps::{AccessId, accesses_by_array};
use crate::model::scop::{Access, Afterwards, ArrayId, Scop, Statement, StatementId};
use crate::target::tuning::storage::MOST_TAPS;
use crate::transform::Fallible;
use itertools::Itertools;
use num_integer::Integer;
use polyloom_isl::{Aff, Dim, PwAff, Result};
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, VecDeque};

/// The slope that an axis starts with, so that images of several times its size have whole ones.
const UNIT: i64 = 48;
/// Greater numbers could overflow, and belong to no image.
const LARGEST: i64 = 1 << 24;

/// Where the instances of a statement, or the elements of an array, lie along an axis.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Position {
    /// The iterator or coordinate that moves it. Absent at a border.
    pub along: Option<usize>,
    pub slope: i64,
    /// A multiple of each parameter, and then a constant.
    pub offsets: Vec<i64>,
}

/// One position for each statement that has any.
pub type Axis = BTreeMap<StatementId, Position>;

/// `(slopes · instance + offsets · (parameters, 1)) / denominator`
struct Linear {
    slopes: Vec<i64>,
    offsets: Vec<i64>,
    denominator: i64,
}

pub struct Images<'a> {
    scop: &'a Scop,
    /// By array, and none for one that is only read.
    accesses: Vec<Vec<AccessId>>,
    subscripts: BTreeMap<AccessId, Vec<Option<Linear>>>,
    /// The write of the last image, and its coordinates that are long.
    last: AccessId,
    pub coordinates: Vec<usize>,
}

impl Position {
    pub fn function(&self, statement: &Statement) -> Aff {
        let slopes =
            (0..statement.depth()).map(|at| self.slope * i64::from(self.along == Some(at)));
        let (parameters, constant) = self.offsets.split_at(self.offsets.len() - 1);
        Aff::new(&statement.domain.space(), &slopes.collect_vec(), parameters, constant[0])
    }

    pub fn shift(&mut self, by: i64) {
        self.offsets.iter_mut().rev().take(1).for_each(|constant| *constant += by);
    }
}

impl<'a> Images<'a> {
    /// Absent unless something of two long dimensions is written.
    pub fn find(scop: &'a Scop) -> Result<Option<Images<'a>>> {
        let mut accesses = accesses_by_array(scop);
        accesses
            .iter_mut()
            .filter(|all| !all.iter().any(|id| id.of(scop).writes))
            .for_each(Vec::clear);
        let writes = accesses.iter().flatten().filter(|id| id.of(scop).writes);
        let is_live = |id: &AccessId| scop.array(id.of(scop).array).afterwards == Afterwards::Live;
        let mut found = None;
        for &write in writes.sorted_by_key(|id| (is_live(id), id.statement)).rev() {
            let coordinates = long_coordinates(scop, write.of(scop))?;
            if coordinates.len() >= 2 {
                found = Some((write, coordinates));
                break;
            }
        }
        let Some((last, coordinates)) = found else { return Ok(None) };
        let mut subscripts = BTreeMap::new();
        for (statement, own) in accesses.iter().flatten().into_group_map_by(|id| id.statement) {
            let windows = sliding_iterators(scop.statement(statement))?;
            for &id in own {
                let each = id.of(scop).subscripts.iter();
                let each = each.map(|it| it.as_affine().map_or(Ok(None), |it| bulk(it, &windows)));
                subscripts.insert(id, each.try_collect()?);
            }
        }
        Ok(Some(Images { scop, accesses, subscripts, last, coordinates }))
    }

    /// The write of the last image.
    pub fn last(&self) -> &'a Access {
        self.last.of(self.scop)
    }

    /// The axis of a coordinate of the last image. Only the parameters that `are_sizes` are in its offsets.
    pub fn axis(&self, coordinate: usize, are_sizes: &[bool]) -> Result<Axis> {
        let scop = self.scop;
        let offsets = vec![0; scop.parameters.len() + 1];
        let start = Position { along: Some(coordinate), slope: UNIT, offsets };
        let mut arrays = BTreeMap::from([(self.last().array, start)]);
        // The parts of one output may lie anywhere in it, so the user's arrays are followed last.
        let (mut temporaries, mut others) = (VecDeque::new(), VecDeque::from([self.last().array]));
        let (mut axis, mut borders) = (Axis::new(), Axis::new());
        let mut first = self.of_statement(self.last, &arrays[&self.last().array])?;
        loop {
            let found = if let Some(position) = first.take() {
                vec![(self.last.statement, position)]
            } else if let Some(array) = temporaries.pop_front() {
                self.users(array, &arrays[&array], &axis)?
            } else if let Some(next) = self.beside(&axis) {
                vec![next]
            } else if let Some(array) = others.pop_front() {
                self.users(array, &arrays[&array], &axis)?
            } else {
                break;
            };
            for (statement, position) in found {
                if position.along.is_none() {
                    borders.entry(statement).or_insert(position);
                } else if let Entry::Vacant(place) = axis.entry(statement) {
                    for (array, own) in self.of_arrays(statement, place.insert(position)) {
                        let is_temporary = scop.array(array).afterwards != Afterwards::Live;
                        let pending = if is_temporary { &mut temporaries } else { &mut others };
                        pending.extend((!arrays.contains_key(&array)).then_some(array));
                        arrays.entry(array).or_insert(own);
                    }
                }
            }
        }
        borders.append(&mut axis);
        Ok(reduced(borders, are_sizes))
    }

    /// The positions that an array gives the statements which have none, its writers first.
    fn users(
        &self,
        array: ArrayId,
        own: &Position,
        axis: &Axis,
    ) -> Result<Vec<(StatementId, Position)>> {
        let unplaced = self.accesses[array.0].iter().filter(|id| !axis.contains_key(&id.statement));
        let mut found = Vec::new();
        for &id in unplaced.sorted_by_key(|id| !id.of(self.scop).writes) {
            found.extend(self.of_statement(id, own)?.map(|it| (id.statement, it)));
        }
        Ok(found)
    }

    /// A statement that only shares its loop with one on the axis, and the position of that.
    fn beside(&self, axis: &Axis) -> Option<(StatementId, Position)> {
        axis.iter().find_map(|(&id, position)| {
            let next = [id.0.checked_sub(1), Some(id.0 + 1)].into_iter().flatten().map(StatementId);
            let shares = |other: &StatementId| {
                let shared = self
                    .scop
                    .statements
                    .get(other.0)
                    .map(|it| it.shared_loops(self.scop.statement(id)));
                !axis.contains_key(other) && shared > position.along
            };
            next.into_iter().find(shares).map(|other| (other, position.clone()))
        })
    }

    /// The position of a statement, given one of its accesses and the position of that array.
    fn of_statement(&self, id: AccessId, array: &Position) -> Result<Option<Position>> {
        let subscript = array.along.and_then(|at| self.subscripts[&id].get(at)?.as_ref());
        let Some(Linear { slopes, offsets, denominator }) = subscript else { return Ok(None) };
        let moving = slopes.iter().positions(|&slope| slope != 0).collect_vec();
        let along = match moving[..] {
            [] | [_] => moving.first().copied(),
            _ => {
                let statement = self.scop.statement(id.statement);
                let long =
                    moving.into_iter().try_filter(|&at| is_long(self.scop, statement, at))?;
                let around = statement.shared_loops(self.scop.statement(self.last.statement));
                let rank = |&at: &usize| (!self.is_written_alone(id.statement, at), at < around);
                let Some(at) = long.into_iter().min_by_key(rank) else { return Ok(None) };
                Some(at)
            }
        };
        let slope = along.map_or(0, |at| array.slope * slopes[at]);
        let offsets = offsets.iter().zip(&array.offsets);
        let offsets = offsets.map(|(own, base)| base + array.slope * own / denominator).collect();
        Ok(modest(Position { along, slope: slope / denominator, offsets })
            .filter(|_| slope % denominator == 0))
    }

    fn is_written_alone(&self, statement: StatementId, iterator: usize) -> bool {
        let writes = self.own(statement).filter(|(id, _)| id.of(self.scop).writes);
        let mut subscripts = writes.flat_map(|(_, all)| all).flatten();
        subscripts.any(|it| it.slopes.iter().positions(|&slope| slope != 0).eq([iterator]))
    }

    /// The positions of the arrays that a statement moves through along the axis.
    fn of_arrays(&self, statement: StatementId, own: &Position) -> Vec<(ArrayId, Position)> {
        let position = |(at, subscript): (usize, &Option<Linear>)| {
            let Linear { slopes, offsets, denominator } = subscript.as_ref()?;
            let speed = Some(slopes[own.along?]).filter(|&it| it != 0)?;
            (own.slope * denominator % speed == 0).then_some(())?;
            let offsets = offsets.iter().zip(&own.offsets);
            let offsets = offsets.map(|(offset, base)| base - own.slope * offset / speed).collect();
            modest(Position { along: Some(at), slope: own.slope * denominator / speed, offsets })
        };
        let each = self.own(statement).filter_map(|(id, subscripts)| {
            Some((id.of(self.scop).array, subscripts.iter().enumerate().find_map(position)?))
        });
        each.collect()
    }

    fn own(
        &self,
        statement: StatementId,
    ) -> impl Iterator<Item = (&AccessId, &Vec<Option<Linear>>)> {
        self.subscripts
            .range(AccessId { statement, index: 0 }..AccessId { statement, index: usize::MAX })
    }
}

/// Whether some statement goes down a column of a user's array as it goes along its own row.
pub fn transposes(scop: &Scop, rows: &Axis, columns: &Axis) -> Result<bool> {
    rows.iter().try_any(|(id, row)| {
        let Some((row, column)) = row.along.zip(columns.get(id).and_then(|it| it.along)) else {
            return Ok(false);
        };
        let accesses = scop.statement(*id).accesses.iter();
        accesses.filter(|it| scop.array(it.array).home.is_some()).try_any(|access| {
            let moving = |iterator: usize| -> Result<Option<usize>> {
                let moves = |&at: &usize| {
                    access.subscripts[at].as_affine().map_or(Ok(false), |it| {
                        Ok(bulk(it, &[])?.is_some_and(|it| it.slopes[iterator] != 0))
                    })
                };
                Ok((0..access.subscripts.len()).try_filter(moves)?.pop())
            };
            Ok(moving(column)?.zip(moving(row)?).is_some_and(|(column, row)| column < row))
        })
    })
}

fn modest(position: Position) -> Option<Position> {
    let is_modest = position.offsets.iter().chain([&position.slope]).all(|it| it.abs() <= LARGEST);
    is_modest.then_some(position)
}

/// The axis with the least whole slopes. The shifts will make up for the other parameters.
fn reduced(mut axis: Axis, are_sizes: &[bool]) -> Axis {
    let mut divisor = 0;
    for Position { slope, offsets, .. } in axis.values_mut() {
        divisor = divisor.gcd(slope);
        for (offset, &is_size) in offsets.iter_mut().zip(are_sizes) {
            *offset *= i64::from(is_size);
            divisor = divisor.gcd(offset);
        }
    }
    for Position { slope, offsets, .. } in axis.values_mut() {
        offsets.iter_mut().chain([slope]).for_each(|it| *it = it.div_euclid(divisor.max(1)));
    }
    axis
}

fn long_coordinates(scop: &Scop, access: &Access) -> Result<Vec<usize>> {
    if access.subscripts.len() < 2 || access.affine_subscripts().is_none() {
        return Ok(Vec::new());
    }
    let elements = access.relation.range().intersect_params(&scop.context);
    // A border is one row, wherever that lies.
    let apart = elements.map_to(&elements).deltas();
    (0..access.subscripts.len())
        .try_filter(|&at| Ok(!apart.lower_bound(Dim::Set, at, MOST_TAPS).is_empty()?))
}

fn is_long(scop: &Scop, statement: &Statement, iterator: usize) -> Result<bool> {
    let range = statement.domain.intersect_params(&scop.context).coordinate_range(iterator)?;
    Ok(range.is_none_or(|it| it.end().saturating_sub(*it.start()) >= MOST_TAPS))
}

/// The pairs of an iterator and an outer one that bounds it on both sides, as in a window.
fn sliding_iterators(statement: &Statement) -> Result<Vec<(usize, usize)>> {
    let rows = statement.domain.remove_divs().unshifted_simple_hull().relaxation()?.inequalities;
    let bounds = rows.iter().filter_map(|row| {
        let slopes = row[row.len() - statement.depth()..].iter().enumerate();
        let ((outer, from), (inner, own)) = slopes.filter(|it| *it.1 != 0).collect_tuple()?;
        (*from == -own).then_some((inner, outer, own.signum()))
    });
    let bounds = bounds.collect_vec();
    let closed = bounds.iter().filter(|it| it.2 > 0 && bounds.contains(&(it.0, it.1, -1)));
    Ok(closed.map(|it| (it.0, it.1)).unique().collect())
}

/// The piece of a subscript that moves forwards, without its roundings.
fn bulk(subscript: &PwAff, windows: &[(usize, usize)]) -> Result<Option<Linear>> {
    let pieces: Vec<Option<Linear>> =
        subscript.pieces()?.iter().map(|it| linear(&it.1)).try_collect()?;
    let rank = |it: &Linear| {
        let parameters = it.offsets.iter().rev().skip(1).filter(|&&offset| offset != 0).count();
        let outermost = it.slopes.iter().find(|&&slope| slope != 0);
        (outermost.is_none(), outermost.is_some_and(|&slope| slope < 0), parameters)
    };
    let mut best = pieces.into_iter().flatten().min_by_key(rank);
    if let Some(Linear { slopes, .. }) = &mut best {
        windows
            .iter()
            .for_each(|&(inner, outer)| slopes[outer] += std::mem::take(&mut slopes[inner]));
    }
    Ok(best)
}

fn linear(function: &Aff) -> Result<Option<Linear>> {
    let all = function.coefficients()?;
    let (mut slopes, mut offsets) = (all.inputs.clone(), all.parameters.clone());
    offsets.push(all.constant);
    let mut denominator = all.denominator;
    for (at, &factor) in all.divisions.iter().enumerate().filter(|it| *it.1 != 0) {
        let quotient = function.division(at).coefficients()?;
        if quotient.divides()
            || [factor, quotient.denominator, denominator].iter().any(|it| it.abs() > UNIT)
        {
            return Ok(None);
        }
        let scale = factor * denominator / all.denominator;
        let terms = quotient.inputs.iter().chain(&quotient.parameters).chain([&quotient.constant]);
        for (own, term) in slopes.iter_mut().chain(&mut offsets).zip(terms) {
            *own =
                own.saturating_mul(quotient.denominator).saturating_add(term.saturating_mul(scale));
        }
        denominator *= quotient.denominator;
    }
    let is_modest = slopes
        .iter()
        .chain(&offsets)
        .chain([&denominator])
        .all(|it| it.unsigned_abs() <= LARGEST as u64);
    Ok(is_modest.then_some(Linear { slopes, offsets, denominator }))
}
