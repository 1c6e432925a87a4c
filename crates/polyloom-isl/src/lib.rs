//! A thin safe wrapper of isl, the integer set library.
//!
//! Each thread has one isl context, and objects stay on the thread that made them. An operation
//! borrows its operands and returns a new object. One that fails returns a poisoned object, which
//! poisons whatever is made from it; every query returns a [`Result`], and is an error on a
//! poisoned object. Methods have the names and meanings of the isl manual.

#[macro_use]
mod binding;

mod aff;
mod budget;
mod context;
mod flow;
mod linear;
mod map;
mod piecewise;
mod points;
mod set;
mod space;
mod supervisor;
mod val;

pub use aff::{Aff, Coefficients, MultiAff};
pub use budget::{Budget, checkpoint, with_budget, work_done, work_left};
pub use context::{Error, Result};
pub use flow::{LastSources, PlacedAccess};
pub use linear::Relaxation;
pub use map::{BasicMap, Map};
pub use piecewise::{PwAff, PwMultiAff};
pub use set::{BasicSet, Constraint, Set};
pub use space::{Dim, Space};
pub use supervisor::supervise;
pub use val::Val;
