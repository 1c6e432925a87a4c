//! What one iteration of a loop costs, in scalar code and in the vector code that the user's
//! compiler would make of it.
//!
//! The compiler's conditions are those of gcc's and clang's loop vectorizers: an innermost loop with
//! no recurrence but reductions, no call, branches that can become masks, and few enough pairs of
//! pointers to test for overlap. Like them, the model takes the vector code only if it is cheaper.

use super::Role;
use super::counts::Counts;
use super::dataflow::{Access, Cell, Dataflow, Instruction, Object};
use super::layout::Layouts;
use super::operations::Class;
use crate::ir::dialect::{Dialect, Vectorizer};
use crate::loops::{Atom, Index, Loop};
use crate::plan::LoopKind;
use crate::target::prices::Term;
use itertools::Itertools;

/// The most pairs of pointers that a compiler tests for overlap before a loop.
const MOST_OVERLAP_TESTS: usize = 10;
/// Elements up to so many apart are loaded in whole vectors, and shuffled.
const LONGEST_SHUFFLED_STRIDE: f64 = 8.0;
/// The instructions that a processor has waiting at a time.
const WINDOW: f64 = 100.0;
/// From a store to a load of the same element.
const FORWARDING_CYCLES: f64 = 4.0;

/// The costs of a loop's own statements, without the loops inside it.
#[derive(Default)]
pub struct Pace {
    /// Once for each run of the loop.
    pub before: Counts,
    pub leaves: Vec<Leaf>,
    /// The cycles from one iteration to the next, scalar and in vectors.
    pub latency: [f64; 2],
    /// The cycles from one run to the next, if that reads what this one stores.
    pub run_latency: f64,
    pub vectors: Option<Vectors>,
}

#[derive(Clone, Default)]
pub struct Leaf {
    /// Of one scalar iteration, and of one vector iteration.
    pub counts: [Counts; 2],
    /// The nanoseconds that an instance would take with full vectors and free accesses.
    pub least: f64,
    /// How many instances of a statement it is.
    pub instances: f64,
    /// The elements that an instance reads and writes in memory, and the bytes of both.
    pub elements: [f64; 3],
}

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

/// How an address changes from one iteration to the next.
#[derive(Clone, Copy, PartialEq)]
enum Stride {
    Elements(f64),
    Rows,
    Irregular,
}

impl Stride {
    fn is_short(self) -> bool {
        matches!(self, Stride::Elements(step) if step.abs() <= LONGEST_SHUFFLED_STRIDE)
    }
}

/// What the loop carries from one iteration to later ones.
#[derive(Default)]
struct Recurrences {
    cycles: f64,
    /// Of the sums that vector code has to add lane by lane.
    ordered_cycles: f64,
    forbids_vectors: bool,
}

pub struct Compiler<'a> {
    pub dialect: &'a Dialect,
    pub vector_bytes: f64,
    pub layouts: &'a Layouts,
    pub role: Role,
}

impl Compiler<'_> {
    /// `header` is absent for the statements outside all loops. `outer` is the counter of the loop
    /// around, unless that moves this one.
    pub fn pace(
        &self,
        header: Option<&Loop>,
        flow: &Dataflow,
        leaves: usize,
        is_innermost: bool,
        outer: Option<&str>,
    ) -> Pace {
        let strides = flow.accesses.iter().map(|it| self.stride(header, it)).collect_vec();
        let recurrences = header.map(|it| self.recurrences(it, flow)).unwrap_or_default();
        let vectors = header
            .filter(|_| is_innermost && !recurrences.forbids_vectors)
            .and_then(|header| self.vectors(header, flow, &strides));
        // Iterations overlap only as far as the processor looks ahead.
        let count: f64 = flow
            .instructions
            .iter()
            .filter(|it| it.leaf.is_some())
            .map(|it| it.times.min(1.0))
            .sum();
        let path =
            flow.nodes.iter().map(|it| it.depth).fold(0.0, f64::max) * count / (count + WINDOW);
        let mut pace = Pace {
            leaves: vec![Default::default(); leaves],
            latency: [recurrences.cycles.max(path); 2],
            ..Pace::default()
        };
        let is_stored_again = |it: &Access| {
            it.moves && it.written.is_some_and(|value| !flow.nodes[value].chains.is_empty())
        };
        let stays = |it: &Access| {
            outer.is_some_and(|outer| !it.cell.coordinates.iter().any(|it| it.mentions(outer)))
        };
        if flow.accesses.iter().any(|it| is_stored_again(it) && stays(it)) {
            pace.run_latency = 4.0 * FORWARDING_CYCLES;
        }
        let widest = self.widths(flow).fold(1.0, f64::max);
        for instruction in &flow.instructions {
            let stride = instruction.access.map_or(Stride::Irregular, |at| strides[at]);
            let Some(leaf) = instruction.leaf else {
                self.scalar(instruction, Stride::Elements(0.0), &mut pace.before);
                continue;
            };
            let Leaf { counts: [scalar, vector], elements, .. } = &mut pace.leaves[leaf];
            if let Some(at) =
                [Class::Load, Class::Store].iter().position(|it| *it == instruction.class)
            {
                let count = instruction.times * instruction.lanes.max(1) as f64;
                elements[at] += count;
                elements[2] += count * instruction.bytes;
            }
            self.scalar(instruction, stride, scalar);
            if let Some(Vectors { lanes, .. }) = vectors {
                self.vector(instruction, stride, lanes, widest, vector);
            }
            let mut least = Counts::default();
            let lanes = (self.vector_bytes / widest).max(1.0);
            self.vector(instruction, Stride::Elements(1.0), lanes, widest, &mut least);
            pace.leaves[leaf].least += least.nanoseconds_of(&super::counts::ARITHMETIC) / lanes;
        }
        if let Some(Vectors { lanes, group, .. }) = vectors {
            pace.latency[1] = (recurrences.cycles * lanes / group)
                .max(recurrences.ordered_cycles * lanes)
                .max(path);
            let [scalar, vector] = [0, 1].map(|mode| {
                pace.leaves.iter().map(|it| it.counts[mode].nanoseconds()).sum::<f64>()
            });
            // Whether vectors that are put together lane by lane gain is a matter of luck, and a
            // plan must not count on that.
            let is_doubtful = self.role == Role::Plan && strides.iter().any(|it| !it.is_short());
            pace.vectors = vectors.filter(|_| (vector < scalar * lanes) != is_doubtful);
        }
        pace
    }

    fn stride(&self, header: Option<&Loop>, access: &Access) -> Stride {
        let Some(header) = header.filter(|_| access.moves) else { return Stride::Elements(0.0) };
        let (layout, mut elements) = (self.layouts.of(access.cell.object), 0.0);
        for (at, coordinate) in access.cell.coordinates.iter().enumerate() {
            match (slope(coordinate, header), layout.and_then(|it| it.constant_stride(at))) {
                (Some(0), _) => {}
                (Some(slope), Some(stride)) => elements += slope as f64 * stride,
                (_, None) => return Stride::Rows,
                (None, _) => return Stride::Irregular,
            }
        }
        match layout {
            _ if access.follows_data => Stride::Irregular,
            Some(layout) if elements.abs() * layout.element_bytes > 256.0 => Stride::Rows,
            _ => Stride::Elements(elements),
        }
    }

    fn recurrences(&self, header: &Loop, flow: &Dataflow) -> Recurrences {
        let mut found = Recurrences::default();
        let is_free = matches!(header.kind, LoopKind::Independent) && header.partials.is_empty();
        let accesses = flow.accesses.iter().enumerate();
        // Only the last write of a cell reaches the next iteration.
        let writes = accesses.clone().rev().filter(|it| it.1.written.is_some());
        let by_object =
            accesses.filter(|it| it.1.written.is_none()).into_group_map_by(|it| it.1.cell.object);
        for (at, write) in writes.unique_by(|it| &it.1.cell).filter(|_| !is_free) {
            found.forbids_vectors |= write.follows_data;
            let chains = write.written.map_or(&[][..], |number| &flow.nodes[number].chains);
            for &(place, read) in by_object.get(&write.cell.object).into_iter().flatten() {
                let Some(distance) = distance(header, &write.cell, &read.cell) else {
                    found.forbids_vectors |=
                        write.moves && !read.moves && sweeps(header, &write.cell, &read.cell);
                    continue;
                };
                let chain = chains.iter().find(|it| it.access == place);
                match (write.moves, distance, chain) {
                    (true, 0, _) => {}
                    (false, _, Some(chain)) => {
                        let may_regroup = self.dialect.reorders_sums || !header.partials.is_empty();
                        let delay = if self.is_reloaded(write, flow) {
                            2.0 * FORWARDING_CYCLES
                        } else {
                            0.0
                        };
                        found.cycles = found.cycles.max(chain.cycles + delay);
                        found.forbids_vectors |= delay > 0.0;
                        if chain.is_associative && chain.rounds && !may_regroup {
                            found.ordered_cycles = found.ordered_cycles.max(chain.cycles);
                            found.forbids_vectors |= self.dialect.is_clang;
                        }
                        found.forbids_vectors |= !chain.is_associative;
                    }
                    // A value that one iteration leaves for the next is no reduction, and a chain
                    // through two such cells takes two iterations.
                    (false, _, None) => {
                        let cycles = chains.iter().map(|it| it.cycles).fold(0.0, f64::max);
                        found.cycles = found.cycles.max(cycles / 2.0);
                        found.forbids_vectors |= !self.dialect.is_clang || !chains.is_empty();
                    }
                    (true, 1.., Some(chain)) => {
                        let cycles = (chain.cycles + FORWARDING_CYCLES) / distance as f64;
                        found.cycles = found.cycles.max(cycles);
                        found.forbids_vectors |= distance < 8;
                    }
                    // Vector code does each access for all lanes before the next.
                    _ => {
                        found.forbids_vectors |=
                            distance.abs() < 8 && (distance > 0) == (place < at)
                    }
                }
            }
        }
        found
    }

    /// Whether an element that the loop accumulates in has to be loaded anew in each iteration, since
    /// another store might have changed it.
    fn is_reloaded(&self, total: &Access, flow: &Dataflow) -> bool {
        let others =
            flow.accesses.iter().filter(|it| it.written.is_some() && it.cell != total.cell);
        let mut others = others.filter(|it| it.moves);
        !total.cell.coordinates.is_empty()
            && others.any(|it| self.layouts.may_overlap(it.cell.object, total.cell.object))
    }

    /// The sizes of the elements that the loop loads and stores.
    fn widths(&self, flow: &Dataflow) -> impl Iterator<Item = f64> {
        let moved = flow.instructions.iter().filter(|it| it.leaf.is_some() && it.access.is_some());
        let all = moved.map(|it| it.bytes).collect_vec();
        let none = all.is_empty().then_some(4.0);
        all.into_iter().chain(none)
    }

    fn vectors(&self, header: &Loop, flow: &Dataflow, strides: &[Stride]) -> Option<Vectors> {
        let dialect = self.dialect;
        let inside = flow.instructions.iter().filter(|it| it.leaf.is_some() && it.times > 0.0);
        let has_masks = self.vector_bytes >= 32.0;
        let is_obstacle = |it: &Instruction| match it.class {
            _ if it.lanes > 0 => true,
            Class::IntegerDivision | Class::CheckedRoot | Class::Scalar | Class::Call => true,
            Class::Store if it.access.is_none() => true,
            Class::Float | Class::Division | Class::VectorCall => {
                it.is_conditional && dialect.trapping_math
            }
            Class::Load | Class::Store => it.is_conditional && !(has_masks && it.bytes >= 4.0),
            _ => false,
        };
        if flow.has_inner_loop || header.barrier.is_some() || inside.clone().any(is_obstacle) {
            return None;
        }
        // gcc fills a vector with the narrowest elements, and clang with the widest.
        let width = self.widths(flow).reduce(if dialect.is_clang { f64::max } else { f64::min })?;
        let lanes = (self.vector_bytes / width).floor();
        let overlap_tests =
            if header.independence.is_some() { 0 } else { self.overlap_tests(flow, strides) };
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

    fn scalar(&self, instruction: &Instruction, stride: Stride, counts: &mut Counts) {
        let Instruction { class, bytes, lanes, times, .. } = *instruction;
        if lanes > 0 {
            return self.vector(instruction, Stride::Elements(1.0), lanes as f64, bytes, counts);
        }
        let term = match class {
            Class::Index => Term::Index,
            Class::Integer => Term::Integer,
            Class::Select => Term::Select,
            Class::Float | Class::Scalar => Term::Float,
            Class::Division | Class::CheckedRoot => Term::Division,
            Class::Shuffle => Term::Shuffle,
            Class::Branch => Term::Branch,
            Class::Load => Term::Load,
            Class::Store => Term::Store,
            Class::IntegerDivision => Term::IntegerDivision,
            Class::Call | Class::VectorCall => Term::Call,
        };
        // How often data misleads the processor is not known, so a plan is charged more for it.
        let is_doubtful = self.role == Role::Plan && matches!(class, Class::Branch | Class::Select);
        counts[term] += if is_doubtful { 2.0 * times } else { times };
        counts[Term::FarAccess] += if stride == Stride::Rows { times } else { 0.0 };
    }

    /// For so many `lanes`, in a loop whose `widest` element in memory has so many bytes.
    fn vector(
        &self,
        instruction: &Instruction,
        stride: Stride,
        lanes: f64,
        widest: f64,
        counts: &mut Counts,
    ) {
        let Instruction { class, bytes, is_conditional, .. } = *instruction;
        // Both arms of a branch run, and compilers narrow the integers that C has promoted.
        let times = if is_conditional { instruction.times.max(1.0) } else { instruction.times };
        let times = if class == Class::Select { 2.0 * times } else { times };
        let bytes = if class == Class::Integer { bytes.min(2.0 * widest) } else { bytes };
        let registers = times * (bytes * lanes / self.vector_bytes.max(bytes)).max(1.0);
        match (class, stride) {
            (Class::Load | Class::Store, Stride::Elements(step)) if stride.is_short() => {
                let term = match (class, is_conditional) {
                    (Class::Load, _) => Term::VectorLoad,
                    (_, false) => Term::VectorStore,
                    (_, true) => Term::MaskedStore,
                };
                counts[term] +=
                    registers * if is_conditional && class == Class::Load { 2.0 } else { 1.0 };
                counts[Term::Shuffle] += registers * (step - 1.0).abs().min(step.abs()).min(4.0);
                counts[Term::Shuffle] += if bytes < widest.max(2.0) { registers } else { 0.0 };
            }
            (Class::Load | Class::Store, _) => {
                let one = Instruction { lanes: 0, times: times * lanes, ..*instruction };
                self.scalar(&one, stride, counts);
                counts[Term::Shuffle] += times * lanes;
            }
            (Class::Division | Class::CheckedRoot, _) => counts[Term::VectorDivision] += registers,
            (Class::IntegerDivision, _) => counts[Term::IntegerDivision] += times * lanes,
            (Class::Call, _) => counts[Term::Call] += times * lanes,
            (Class::VectorCall, _) => counts[Term::Call] += registers * 1.5,
            (Class::Float, _) => counts[Term::VectorFloat] += registers,
            // The oldest vector units need several instructions for most of these.
            _ if self.vector_bytes < 32.0 => counts[Term::VectorInteger] += 2.0 * registers,
            _ => counts[Term::VectorInteger] += registers,
        }
    }
}

/// What one iteration adds to a coordinate, unless that varies.
fn slope(coordinate: &Index, header: &Loop) -> Option<i128> {
    let step = header.step.as_number().unwrap_or(1) * if header.counts_down { -1 } else { 1 };
    let mut moving = coordinate.terms.iter().filter(|(atom, _)| atom.mentions(&header.counter));
    moving.try_fold(0, |sum, (atom, factor)| match atom {
        Atom::Variable(_) => Some(sum + factor * step),
        _ => None,
    })
}

/// How many iterations after it is written a cell is read, if there is such a number.
fn distance(header: &Loop, written: &Cell, read: &Cell) -> Option<i128> {
    (written.fields == read.fields).then_some(())?;
    let mut found = None;
    for (written, read) in written.coordinates.iter().zip(&read.coordinates) {
        let gap = written.clone().plus(-1, read).as_number()?;
        match slope(written, header).unwrap_or(1) {
            0 => (gap == 0).then_some(())?,
            slope => (gap % slope == 0 && *found.get_or_insert(gap / slope) == gap / slope)
                .then_some(())?,
        }
    }
    Some(found.unwrap_or(0))
}

/// Whether a loop that writes along a row is likely to pass an element of it that it also reads. It
/// is not if that element's subscript bounds the loop.
fn sweeps(header: &Loop, written: &Cell, read: &Cell) -> bool {
    let Some(((_, row), (fixed, own))) =
        written.coordinates.split_last().zip(read.coordinates.split_last())
    else {
        return false;
    };
    let bounds = |(atom, _): &(Atom, i128)| matches!(atom, Atom::Variable(it) if header.first.mentions(it) || header.last.mentions(it));
    row == own && !fixed.terms.is_empty() && !fixed.terms.iter().any(bounds)
}
