//! Whether the user's compiler can vectorize an innermost loop, and with how many lanes.
//!
//! The conditions are those of gcc's and clang's loop vectorizers: no call, branches that can become
//! masks, and few enough pairs of pointers to test for overlap.

use super::dataflow::{Access, Dataflow, Instruction, Object};
use super::operations::Class;
use super::pace::{Compiler, Stride};
use crate::ir::dialect::Vectorizer;
use crate::loops::Loop;
use itertools::Itertools;

/// The most pairs of pointers that a compiler tests for overlap before a loop.
const MOST_OVERLAP_TESTS: usize = 10;

#[derive(Clone, Copy)]
pub struct Vectors {
    pub lanes: f64,
    /// The iterations that the main loop takes at a time.
    pub group: f64,
    /// The lanes of a second loop for what is left over, if there is one.
    pub last_lanes: Option<f64>,
    pub overlap_tests: f64,
    pub has_constant_length: bool,
}

impl Compiler<'_> {
    pub fn vectors(&self, header: &Loop, flow: &Dataflow, strides: &[Stride]) -> Option<Vectors> {
        let dialect = self.dialect;
        let inside = flow.instructions.iter().filter(|it| it.leaf.is_some() && it.times > 0.0);
        let has_masks =
            |bytes: f64| self.has_mask_registers || (self.vector_bytes >= 32.0 && bytes >= 4.0);
        let is_look_up =
            |it: &Instruction| it.access.is_none_or(|at| flow.accesses[at].follows_data);
        let is_obstacle = |it: &Instruction| match it.class {
            _ if it.lanes > 0 => true,
            Class::IntegerDivision | Class::CheckedRoot | Class::Scalar | Class::Call => true,
            Class::Store if it.access.is_none() => true,
            // There is no gather of narrow elements.
            Class::Load if it.bytes < 4.0 && is_look_up(it) => true,
            // Nor is there a masked load of one element for all lanes.
            Class::Load
                if it.is_conditional && it.access.is_some_and(|at| !flow.accesses[at].moves) =>
            {
                true
            }
            Class::Float | Class::Division | Class::VectorCall => {
                it.is_conditional && dialect.trapping_math
            }
            Class::Load | Class::Store => it.is_conditional && !has_masks(it.bytes),
            _ => false,
        };
        let is_barred = header.barrier.is_some() && !dialect.is_clang;
        if flow.has_inner_loop || is_barred || inside.clone().any(is_obstacle) {
            return None;
        }
        let is_reloaded =
            |it: &Access| self.layouts.of(it.cell.object).is_some_and(|it| it.is_reloaded);
        let stores_bytes = inside.clone().any(|it| it.class == Class::Store && it.bytes == 1.0);
        (!stores_bytes || !flow.accesses.iter().any(is_reloaded)).then_some(())?;
        // gcc fills a vector with the narrowest elements, and clang with the widest.
        let width = self.widths(flow).reduce(if dialect.is_clang { f64::max } else { f64::min })?;
        let lanes = (self.vector_bytes / width).floor();
        let overlap_tests =
            if header.independence.is_some() { 0 } else { self.overlap_tests(flow, strides) };
        // No test at run time can tell where a look-up goes.
        let is_feared = |look_up: &Access| {
            let mut written = flow.accesses.iter().filter(|it| it.written.is_some());
            written.any(|it| self.layouts.may_overlap(it.cell.object, look_up.cell.object))
        };
        let mut look_ups = flow.accesses.iter().filter(|it| it.follows_data);
        (header.independence.is_some() || !look_ups.any(is_feared)).then_some(())?;
        let trips = header.last.clone().plus(-1, &header.first).as_number().map(|it| it.abs() + 1);
        let lanes = trips.map_or(lanes, |trips| lanes.min((trips as f64).log2().floor().exp2()));
        let is_allowed = match dialect.vectorizer {
            Vectorizer::Off => false,
            Vectorizer::VeryCheap => {
                overlap_tests == 0 && trips.is_some_and(|it| it as f64 % lanes == 0.0)
            }
            Vectorizer::Full => overlap_tests <= MOST_OVERLAP_TESTS,
        };
        let (group, last_lanes) = match dialect.is_clang && trips.is_none() {
            true if inside.count() <= 12 => (4.0 * lanes, (lanes >= 8.0).then_some(lanes / 2.0)),
            true => (lanes, (lanes >= 16.0).then_some(lanes / 2.0)),
            false => (lanes, (self.vector_bytes >= 32.0).then_some(lanes / 2.0)),
        };
        let overlap_tests = overlap_tests as f64;
        (is_allowed && lanes >= 2.0).then_some(Vectors {
            lanes,
            group,
            last_lanes,
            overlap_tests,
            has_constant_length: trips.is_some(),
        })
    }

    /// The pairs of rows, one of them written, that the compiler cannot tell apart.
    fn overlap_tests(&self, flow: &Dataflow, strides: &[Stride]) -> usize {
        let row = |it: &Access| {
            let (last, outer) = it.cell.coordinates.split_last()?;
            let outer = if self.dialect.is_clang { &[] } else { outer };
            Some((it.cell.object, outer.to_vec(), last.terms.clone()))
        };
        let moving = flow.accesses.iter().zip(strides).filter(|it| *it.1 != Stride::Elements(0.0));
        let rows = moving.filter_map(|(it, _)| Some((row(it)?, it.written.is_some())));
        let rows = rows.sorted_by_key(|it| !it.1).unique_by(|it| it.0.clone()).collect_vec();
        let may_overlap = |a: Object, b: Object| self.layouts.may_overlap(a, b);
        let written = rows.iter().enumerate().filter(|it| it.1.1);
        written
            .map(|(at, a)| rows[at + 1..].iter().filter(|b| may_overlap(a.0.0, b.0.0)).count())
            .sum()
    }

    /// The sizes of the elements that the loop loads and stores.
    pub fn widths(&self, flow: &Dataflow) -> impl Iterator<Item = f64> {
        let moved = flow.instructions.iter().filter(|it| it.leaf.is_some() && it.access.is_some());
        let all = moved.map(|it| it.bytes).collect_vec();
        let none = all.is_empty().then_some(4.0);
        all.into_iter().chain(none)
    }
}
