//! What one iteration of a loop costs, in scalar code and in the vector code that the user's
//! compiler would make of it. Like a compiler, the model takes the vector code only if it is cheaper.

use super::Role;
use super::counts::Counts;
use super::dataflow::{Access, Dataflow, Instruction};
use super::layout::Layouts;
use super::operations::Class;
use super::recurrences::slope;
use super::vectorizer::Vectors;
use crate::ir::dialect::Dialect;
use crate::loops::Loop;
use crate::target::prices::Term;
use crate::target::processor::{FORWARDING_CYCLES, LONGEST_SHUFFLED_STRIDE, WINDOW};
use itertools::Itertools;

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

/// How an address changes from one iteration to the next.
#[derive(Clone, Copy, PartialEq)]
pub enum Stride {
    Elements(f64),
    Rows,
    Irregular,
}

impl Stride {
    fn is_short(self) -> bool {
        matches!(self, Stride::Elements(step) if step.abs() <= LONGEST_SHUFFLED_STRIDE)
    }
}

pub struct Compiler<'a> {
    pub dialect: &'a Dialect,
    pub vector_bytes: f64,
    /// Whether any access can have a mask at little cost, as under AVX-512. gcc often fails to use
    /// that in generated loops, so only the original is credited with it.
    pub has_mask_registers: bool,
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
        may_have_vectors: bool,
        outer: Option<&str>,
    ) -> Pace {
        let strides = flow.accesses.iter().map(|it| self.stride(header, it)).collect_vec();
        let recurrences = header.map(|it| self.recurrences(it, flow)).unwrap_or_default();
        let vectors = header
            .filter(|_| may_have_vectors && !recurrences.forbids_vectors)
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
        let path = path.max(flow.inner_cycles);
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
                let (instruction, stride) = self.with_gaps(instruction, stride, flow);
                self.vector(&instruction, stride, lanes, widest, vector);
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

    /// Where the loop leaves out some of the interleaved elements, it loads them all the same, and stores
    /// the others one by one.
    fn with_gaps(
        &self,
        own: &Instruction,
        stride: Stride,
        flow: &Dataflow,
    ) -> (Instruction, Stride) {
        let (Some(at), Stride::Elements(step)) = (own.access, stride) else {
            return (*own, stride);
        };
        let access = &flow.accesses[at];
        let is_beside = |other: &&Access| {
            let [a, b] = [access, other].map(|it| &it.cell.coordinates);
            let mut gaps = a.iter().zip(b).map(|(a, b)| a.clone().plus(-1, b).as_number());
            self.layouts.lines_of(access.cell.object) == self.layouts.lines_of(other.cell.object)
                && access.written.is_some() == other.written.is_some()
                && gaps.next_back().flatten().is_some_and(|it| (it.abs() as f64) < step.abs())
                && gaps.all(|it| it == Some(0))
        };
        if step.abs() <= 1.0 || !stride.is_short() {
            return (*own, stride);
        }
        let members = flow.accesses.iter().filter(is_beside).count().max(1) as f64;
        match own.class {
            _ if members >= step.abs() => (*own, stride),
            Class::Store => (*own, Stride::Irregular),
            _ => (Instruction { times: own.times * step.abs() / members, ..*own }, stride),
        }
    }

    fn scalar(&self, instruction: &Instruction, stride: Stride, counts: &mut Counts) {
        let Instruction { class, bytes, lanes, times, .. } = *instruction;
        if lanes > 0 {
            // Vector code of our own says where it needs a mask.
            let own = Instruction { is_conditional: false, ..*instruction };
            return self.vector(&own, Stride::Elements(1.0), lanes as f64, bytes, counts);
        }
        let term = match class {
            Class::Index => Term::Index,
            Class::Integer => Term::Integer,
            Class::Select => Term::Select,
            Class::Float | Class::Scalar => Term::Float,
            Class::Division | Class::CheckedRoot => Term::Division,
            Class::Shuffle => Term::Shuffle,
            Class::Branch | Class::Misprediction => Term::Branch,
            Class::Load => Term::Load,
            Class::Store => Term::Store,
            Class::MaskedStore => Term::MaskedStore,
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
                    (_, true) if !self.has_mask_registers => Term::MaskedStore,
                    _ => Term::VectorStore,
                };
                counts[term] +=
                    registers * if is_conditional && class == Class::Load { 2.0 } else { 1.0 };
                // Compilers take three shuffles for two where elements cross the halves of a register.
                let crossing =
                    if self.vector_bytes >= 32.0 && step.abs() > 1.0 { 1.5 } else { 1.0 };
                counts[Term::Shuffle] +=
                    crossing * registers * (step - 1.0).abs().min(step.abs()).min(4.0);
                counts[Term::Shuffle] += if bytes < widest.max(2.0) { registers } else { 0.0 };
            }
            (Class::Load | Class::Store, _) => {
                let one = Instruction { lanes: 0, times: times * lanes, ..*instruction };
                self.scalar(&one, stride, counts);
                counts[Term::Shuffle] += times * lanes;
            }
            (Class::Division | Class::CheckedRoot, _) => counts[Term::VectorDivision] += registers,
            (Class::MaskedStore, _) => counts[Term::MaskedStore] += registers,
            (Class::Misprediction, _) => {}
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
