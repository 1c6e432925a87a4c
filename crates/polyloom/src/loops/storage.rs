//! The variables and arrays that generated code declares, and the addresses of elements.

use super::{Index, Name};
use crate::ir::types::Type;
use crate::model::scop::{ArrayId, Fields};
use std::rc::Rc;

/// An index into `Loops::storages`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StorageId(pub usize);

/// What a plan keeps an element in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Store {
    Home,
    Buffer(ArrayId),
    Promotion(usize),
    /// The value that this promotion was loaded with, where it is stored only if that changed.
    Loaded(usize),
    Staged(usize),
}

/// One declaration.
#[derive(Clone, Debug)]
pub struct Storage {
    pub store: Store,
    pub name: Name,
    pub element: Type,
    /// None for a scalar.
    pub extents: Vec<Index>,
    /// Whether the first coordinate has unit stride, and not the last.
    pub is_column_major: bool,
    pub placement: Placement,
}

#[derive(Clone, Debug)]
pub enum Placement {
    Stack,
    /// In the place of a static temporary, with the specifiers that give it a section and an alignment.
    Static(Vec<String>),
    /// So many bytes into the file's block in the scratchpad.
    Scratchpad(i64),
    /// On the stack, with each row in one vector.
    Vectors(Rc<VectorType>),
    /// In a part of the region's one block.
    Heap {
        part: Name,
        /// What each extent takes in memory: itself if it is a number, and otherwise a constant
        /// that is at least as large.
        lengths: Vec<Index>,
        per_thread: bool,
    },
}

impl Placement {
    pub fn part(&self) -> Option<&Name> {
        if let Placement::Heap { part, .. } = self { Some(part) } else { None }
    }
}

/// A vector type of GNU C.
pub struct VectorType {
    pub name: Name,
    pub element: Type,
    pub lanes: usize,
}

impl std::fmt::Debug for VectorType {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.name)
    }
}

impl PartialEq for VectorType {
    fn eq(&self, other: &VectorType) -> bool {
        self.name == other.name
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    pub array: ArrayId,
    /// Absent for the array's home.
    pub storage: Option<StorageId>,
    pub coordinates: Vec<Index>,
    /// Whether the last coordinate may leave its row, and run on through the rows that follow.
    pub spans_rows: bool,
    /// What follows the element, such as `.re`.
    pub suffix: Fields,
}

impl Storage {
    /// The coordinates that address memory, from the one with the greatest stride. The lane of a
    /// vector is none of them.
    pub fn in_memory_order<'c, T>(&self, coordinates: &'c [T]) -> Vec<&'c T> {
        let lanes = usize::from(matches!(self.placement, Placement::Vectors(_)));
        let own = coordinates.iter().take(self.extents.len() - lanes);
        if self.is_column_major { own.rev().collect() } else { own.collect() }
    }

    /// Of each coordinate but the lane of a vector.
    pub fn strides(&self) -> Vec<Index> {
        let lengths = self.in_memory_order(match &self.placement {
            Placement::Heap { lengths, .. } => lengths,
            _ => &self.extents,
        });
        let after =
            |at| lengths.iter().skip(at + 1).fold(Index::number(1), |all, it| all.times(it));
        let strides = (0..lengths.len()).map(after);
        if self.is_column_major { strides.rev().collect() } else { strides.collect() }
    }

    /// Its size, if that is a constant.
    pub fn bytes(&self) -> Option<i128> {
        let each = i128::from(self.element.bytes()?);
        self.extents.iter().try_fold(each, |all, it| all.checked_mul(it.as_number()?))
    }

    /// Where it ends, if it lies in the scratchpad.
    pub fn scratchpad_end(&self) -> Option<i64> {
        let Placement::Scratchpad(start) = self.placement else { return None };
        start.checked_add(self.bytes()?.try_into().ok()?)
    }

    /// Whether this coordinate runs along rows, of which there are several.
    pub fn is_row(&self, coordinate: usize) -> bool {
        let last = self.extents.len() - 1;
        last > 0 && coordinate == if self.is_column_major { 0 } else { last }
    }

    /// The distance between rows along the last coordinate, if it is constant and they are dense.
    pub fn row_length(&self) -> Option<i64> {
        let [.., row, cell] = &self.strides()[..] else { return None };
        let is_dense =
            cell.as_number() == Some(1) && !matches!(self.placement, Placement::Vectors(_));
        row.as_number().filter(|_| is_dense)?.try_into().ok()
    }
}
