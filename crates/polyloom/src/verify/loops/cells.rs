//! The cell that the plan keeps an element in, and whether an address names it.

use super::point::Point;
use crate::ir::tree::ExprId;
use crate::loops::{Address, Index, Op, Store, Value};
use crate::model::scop::{ArrayId, Fields, Scop};
use itertools::Itertools;
use polyloom_isl::{Coefficients, PwAff, Result, Set};

/// A function of time.
#[derive(Clone)]
pub struct Function {
    pub exact: PwAff,
    /// Present if it is one sum of whole multiples, so that comparing it needs no solver.
    pub linear: Option<Coefficients>,
}

#[derive(Clone)]
pub enum Subscript {
    Affine(Function),
    /// The value of this node.
    Dynamic(ExprId),
}

pub struct Cell {
    pub array: ArrayId,
    pub store: Store,
    pub coordinates: Vec<Subscript>,
    pub suffix: Fields,
    /// Whether it is a slot of a promotion with padding for spare lanes.
    pub is_padded: bool,
}

impl Function {
    pub fn new(exact: PwAff) -> Result<Function> {
        let linear = match &exact.pieces()?[..] {
            [(_, only)] => Some(only.coefficients()?),
            _ => None,
        };
        let is_plain = |it: &Coefficients| it.denominator == 1 && !it.divides();
        Ok(Function { exact, linear: linear.filter(is_plain) })
    }
}

impl Subscript {
    pub fn affine(function: PwAff) -> Result<Subscript> {
        Function::new(function).map(Subscript::Affine)
    }
}

impl Cell {
    pub fn of(
        array: ArrayId,
        store: Store,
        coordinates: impl IntoIterator<Item = PwAff>,
    ) -> Result<Cell> {
        let coordinates = coordinates.into_iter().map(Subscript::affine).try_collect()?;
        Ok(Cell { array, store, coordinates, suffix: Fields::default(), is_padded: false })
    }

    pub fn is_same(&self, other: &Cell, times: &Set) -> Result<bool> {
        let mut same =
            (self.array, self.store, &self.suffix) == (other.array, other.store, &other.suffix);
        for pair in self.coordinates.iter().zip(&other.coordinates) {
            same = same
                && matches!(pair, (Subscript::Affine(a), Subscript::Affine(b))
                    if a.exact.intersect_domain(times).ne_set(&b.exact).is_empty()?);
        }
        Ok(same)
    }

    /// Whether the `value` is this cell wherever `at` is reached. `is_dynamic` tells whether an
    /// index is the value of a node.
    pub fn is_named_by(
        &self,
        value: &Value,
        at: &Point,
        is_dynamic: &dyn Fn(&Index, ExprId) -> Result<bool>,
    ) -> Result<bool> {
        let Some((address, own)) = self.coordinates_of(value, at) else { return Ok(false) };
        let (mut own, mut planned) = (&own[..], &self.coordinates[..]);
        if address.spans_rows {
            // Only the offset from the start of the outer row has to agree.
            let (
                [outer @ .., row, column],
                [planned_outer @ .., Subscript::Affine(a), Subscript::Affine(b)],
            ) = (own, planned)
            else {
                return Ok(false);
            };
            let Some(length) = row_length(at.scop(), at, address) else { return Ok(false) };
            let offset = Function::new(a.exact.scale(length).add(&b.exact))?;
            if !at.equals(&column.clone().plus(length.into(), row), &offset)? {
                return Ok(false);
            }
            (own, planned) = (outer, planned_outer);
        }
        own.iter().zip(planned).try_fold(true, |all, (own, planned)| match planned {
            _ if !all => Ok(false),
            Subscript::Affine(function) => at.equals(own, function),
            Subscript::Dynamic(node) => is_dynamic(own, *node),
        })
    }

    /// The coordinates that `value` has in each lane, if it lies in this cell's storage.
    pub fn coordinates_of<'v>(
        &self,
        value: &'v Value,
        at: &Point,
    ) -> Option<(&'v Address, Vec<Index>)> {
        let address = value.address()?;
        let storage = at.storage(self.store);
        let is_there = (address.array, address.storage, &address.suffix)
            == (self.array, storage, &self.suffix)
            && storage.is_some() != (self.store == Store::Home)
            && address.coordinates.len() == self.coordinates.len();
        let mut coordinates = is_there.then(|| address.coordinates.clone())?;
        if let Op::Vector(_, vector) = &value.op {
            let home = at.scop().array(self.array).home.as_ref();
            let is_dense = match storage {
                Some(id) => !at.declared(id).is_column_major,
                None => home.is_some_and(|home| home.contiguous),
            };
            let last = coordinates.pop().filter(|_| is_dense && self.suffix.is_empty())?;
            coordinates.push(last.plus(1, &at.lane(vector.lanes)?));
        }
        Some((address, coordinates))
    }
}

/// The distance between neighbours along the last coordinate but one, if the rows are dense.
fn row_length(scop: &Scop, at: &Point, address: &Address) -> Option<i64> {
    let array = scop.array(address.array);
    match address.storage {
        Some(id) => at.declared(id).row_length(),
        None => array
            .stride(address.coordinates.len() - 2)
            .filter(|_| array.home.iter().all(|it| it.contiguous)),
    }
}
