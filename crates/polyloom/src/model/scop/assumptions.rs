//! What the model takes for granted, to be tested when the output is compiled or run.

use super::{ArrayId, Formula, Lvalue, Stride};
use crate::ir::region::BuildTest;
use crate::ir::tree::ExprId;
use polyloom_isl::{Map, Set};
use std::fmt::Display;

/// Each one is tested only where those before it hold.
#[derive(Clone, Debug)]
pub struct Assumption {
    pub test: Test,
    /// The assumption in words, for the report.
    pub text: String,
}

#[derive(Clone, Debug)]
pub enum Test {
    /// The parameters lie in this set.
    Parameters(Set),
    /// Outside this set of parameters no statement runs, or one leaves its array.
    Running(Set),
    /// This condition on macros holds. The compiler can decide it.
    Condition(Formula),
    /// Tested when the output is compiled.
    Build(BuildTest),
    /// A rule of C that no test could check.
    Language,
    /// The sum of the terms is never less than this.
    AtLeast(Vec<Term>, i64),
    /// The sum of the terms is never more than this.
    AtMost(Vec<Term>, i64),
    /// One of these sums is always negative.
    AnyNegative(Vec<Vec<Term>>),
    /// No two of these overlap where [`Footprint::may_clash`] says that they might.
    Disjoint(Vec<Footprint>),
}

/// A stride, which is not negative, times any one of some numbers.
#[derive(Clone, Debug)]
pub struct Term {
    pub stride: Stride,
    /// From a footprint's row, or else from the empty tuple, to the numbers. They are bounded.
    pub range: Map,
}

/// Memory that the region may touch through one variable, pointer or table of pointers.
#[derive(Clone, Debug)]
pub struct Footprint {
    /// Shared by the footprints of one variable or pointer.
    pub object: usize,
    pub written: bool,
    pub origin: Origin,
    /// The variable or pointer. Its brackets take a row's coordinates.
    pub base: Lvalue,
    /// The rows that are touched: the empty tuple, unless the pointer is taken from a table.
    /// The base can be evaluated at each of them.
    pub rows: Set,
    /// A sum that gives the elements' subscripts. Absent where the base is a variable.
    pub elements: Option<Vec<Term>>,
    /// Where the subscripts have one more term, a stride times what is read from an array.
    pub indices: Option<(Indices, Stride)>,
}

/// Elements of an array that the region reads, whatever its data, and does not write.
#[derive(Clone, Debug)]
pub struct Indices {
    pub array: ArrayId,
    pub elements: Set,
    pub pass: Pass,
    /// For [`Pass::Lists`], the subscripts at which each element's list starts, each as a sum.
    pub starts: Vec<Vec<Term>>,
}

/// How a pass over some elements finds the indices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pass {
    /// They are the elements' values.
    Values,
    /// They run from each element's value up to, but not including, that of the next element.
    Runs,
    /// They are the values in another array, at those runs plus a constant. The region reads them.
    Through(ArrayId, i64),
    /// They run from 0 up to each element's value plus a constant. A footprint with rows has an
    /// element for each, of the same coordinates.
    Counts(i64),
    /// They are what this node reads from another array, in a list for each element. Its last
    /// subscript goes on from the list's start as for [`Pass::Counts`].
    Lists(ArrayId, i64, ExprId),
}

impl Test {
    /// Whether it keeps the original loops in the program.
    pub fn needs_fallback(&self) -> bool {
        matches!(
            self,
            Test::Parameters(_)
                | Test::AtLeast(..)
                | Test::AtMost(..)
                | Test::AnyNegative(_)
                | Test::Disjoint(_)
        )
    }

    /// The indices that it passes over.
    pub fn passes(&self) -> impl Iterator<Item = &Indices> {
        let footprints = if let Test::Disjoint(footprints) = self { &footprints[..] } else { &[] };
        footprints.iter().flat_map(|footprint| &footprint.indices).map(|(indices, _)| indices)
    }
}

impl Indices {
    pub fn reads(&self, array: ArrayId) -> bool {
        self.array == array
            || matches!(self.pass, Pass::Through(other, _) | Pass::Lists(other, ..) if other == array)
    }
}

/// What C's rules say about where a footprint lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// A declared variable.
    Variable,
    /// Behind a pointer that is a parameter of the function.
    Argument,
    /// Behind a `restrict` pointer.
    Restricted,
    /// Behind any other pointer, which may be a copy of a `restrict` one.
    Pointer,
}

impl Origin {
    /// Whether different objects of these origins can lead to the same written memory.
    pub fn may_alias(self, other: Origin) -> bool {
        match (self, other) {
            (Origin::Pointer, _) | (_, Origin::Pointer) => true,
            (Origin::Restricted, _) | (_, Origin::Restricted) => false,
            _ => self == Origin::Argument || other == Origin::Argument,
        }
    }
}

impl Footprint {
    pub fn has_rows(&self) -> bool {
        self.base.count_brackets() > 0
    }

    /// The variable or pointer in C, or else the table that holds the pointers.
    pub fn name(&self) -> String {
        self.base.head().filled(|_| String::new())
    }

    /// The variable or pointer in C, at a row with these coordinates.
    pub fn base_at(&self, row: &[impl Display]) -> String {
        let mut row = row.iter().map(ToString::to_string);
        self.base.filled(|_| row.next().unwrap_or_default())
    }

    /// Whether an overlap of the two is possible, and would make the model wrong. Two rows of one
    /// written footprint must not overlap either.
    pub fn may_clash(&self, other: &Footprint) -> bool {
        self.object != other.object
            && (self.written || other.written)
            && self.origin.may_alias(other.origin)
    }
}
