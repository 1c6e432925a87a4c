//! The vectorizer: from a loop's scalar code to that of a gang, in the manner of Pharr and Mark,
//! "ispc: A SPMD Compiler for High-Performance CPU Programming".
//!
//! ```c
//! for (i = 0; i < n; i++)                  for (i = 0; i + 7 < n; i += 8)
//!   for (j = 0; j < n; j++)                  for (j = 0; j < n; j++) {
//!     if (a[i] < b[j]) s += b[j];              m = a[i : 8] < b[j];  s = blend(m, s + b[j], s);
//!                                            }
//! ```
//!
//! Each lane does the operations of one iteration, in their order, so the bits stay. A value is
//! *uniform* if all lanes share it, and is then computed once. Otherwise it is *varying*, and takes a
//! few vectors, its *parts*, which hide each other's latency. A test that varies becomes a *mask*.
//!
//! | File | Job |
//! |---|---|
//! | `builder` | registers, vector types and the code so far |
//! | `statements`, `branches`, `jumps`, `together` | control flow |
//! | `variables`, `masks` | the state of the lanes |
//! | `values`, `calls`, `conditions` | expressions |
//! | `indices`, `ramps` | integers that step evenly from lane to lane |
//! | `memory`, `held` | loads and stores |
//! | `groups`, `transposes` | those of interleaved elements |
//! | `lanes` | what runs lane by lane |
//! | `repeats` | whether the last gang may overlap the one before |
//! | `liveness` | dropping what nothing uses |
//!
//! A step that cannot be vectorized gives `None`, and the loop then stays scalar.

mod branches;
mod builder;
mod calls;
mod conditions;
mod groups;
mod held;
mod indices;
mod jumps;
mod lanes;
mod liveness;
mod masks;
mod memory;
mod ramps;
mod repeats;
mod statements;
mod together;
mod transposes;
mod values;
mod variables;

use super::memory::Memory;
use crate::ir::dialect::Vectorizer;
use crate::ir::tree::BinaryOp;
use crate::loops::{
    Code, Gang, Index, Indexer, Inexact, Intrinsic, Kind, Loop, Op, Simd, Stmt, Storage, Value,
};
use crate::plan::LoopKind;
use crate::target::tuning::gang::{MOST_OPERATIONS, MOST_PARTS, OPERATIONS_IN_FLIGHT, SHARE};
use builder::{Builder, Shape};
use std::collections::HashSet;

/// Each round learns of variables that vary. Chains of them are short.
const MOST_ROUNDS: usize = 8;

/// The loop that is vectorized.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub indexer: &'a Indexer<'a>,
    pub header: &'a Loop,
    pub body: &'a [Stmt],
    pub vector_bytes: u64,
    pub is_threaded: bool,
}

/// Vector code, and the declarations that it adds to the region's.
struct Attempt {
    gang: Gang,
    storages: Vec<Storage>,
}

/// The loop's gangs, the widest first. Each takes what the one before leaves.
pub fn gangs(source: Source, memory: &mut Memory) -> Vec<Gang> {
    let shape = (!suits_the_compiler(source)).then(|| shape(source, memory));
    let Some(shape) = shape.flatten() else { return Vec::new() };
    let (mut gangs, is_whole) =
        (Vec::new(), source.header.trip_count().is_some_and(|it| it % shape.width() == 0));
    // An iteration with loops of its own is long, so few of them may be left to the scalar loop.
    for parts in [shape.parts, 1].into_iter().take(1 + usize::from(shape.parts > 1 && !is_whole)) {
        if let Some(Attempt { gang, storages }) =
            attempt(source, memory, Shape { parts, ..shape }, true)
        {
            liveness::name(source.indexer, &gang.registers);
            memory.add(storages);
            gangs.push(gang);
        }
    }
    let may_overlap = !is_whole && source.header.step.as_number() == Some(1);
    if let Some(last) = gangs.last_mut().filter(|_| may_overlap && !source.header.counts_down) {
        last.overlaps = repeats::is_idempotent(source);
    }
    gangs
}

/// Whether it is plain arithmetic along rows, in a build that vectorizes that.
fn suits_the_compiler(source: Source) -> bool {
    let counter = &source.header.counter;
    let is_obstacle = |it: &Value| match &it.op {
        Op::Library { .. } | Op::Helper(_) | Op::Conditional | Op::Select(_) | Op::Eager(..) => {
            true
        }
        Op::Binary(BinaryOp::Div | BinaryOp::Rem) => !it.is_float() && !it.operands[1].is_literal(),
        Op::Element(address) => {
            let is_along_a_row = address.coordinates.split_last().is_none_or(|(last, outer)| {
                let rest = last.clone().plus(-1, &Index::variable(counter));
                !(last.mentions(counter) && rest.mentions(counter)
                    || outer.iter().any(|it| it.mentions(counter)))
            });
            !(is_along_a_row && it.operands.is_empty() && address.suffix.is_empty())
        }
        _ => false,
    };
    fn is_straight(code: &Code) -> bool {
        matches!(code, Code::Evaluate(_) | Code::Declare(_))
            || matches!(code, Code::Block(body) if body.iter().all(is_straight))
    }
    let branches = |it: &Stmt| {
        matches!(it.kind, Kind::If(_))
            || matches!(&it.kind, Kind::Leaf(_, code) if !code.iter().all(is_straight))
    };
    source.indexer.scop.region.dialect.vectorizer == Vectorizer::Full
        && source.header.independence.is_some()
        && source.header.step.as_number() == Some(1)
        && !source.body.iter().any(|it| it.any(&branches))
        && !liveness::holds(source.body, &is_obstacle)
}

/// As many lanes as the widest type allows, and enough parts to keep the processor busy while an inner
/// loop waits for its last iteration.
fn shape(source: Source, memory: &Memory) -> Option<Shape> {
    let mut shape = Shape { lanes: source.vector_bytes as usize / 4, parts: 1 };
    let has_doubles = liveness::holds(source.body, &|it| {
        it.is_float() && it.is_in_array() && it.ty.bytes() == Some(8)
    });
    let mut body =
        if has_doubles { None } else { Some(attempt(source, memory, shape, false)?.gang.body) };
    if body.as_ref().is_none_or(|it| liveness::widest_lane(it) > 4) {
        shape.lanes /= 2;
        body = attempt(source, memory, shape, false).map(|it| it.gang.body);
    }
    let trips = source.header.trip_count().unwrap_or(i128::MAX);
    // The next run of a short loop, such as a wavefront, waits for this one.
    let is_short = matches!(&source.header.kind, LoopKind::Gang(ordered) if ordered.is_empty())
        && trips <= SHARE.into();
    let body = body?;
    let operations = match liveness::largest_inner_loop(&body) {
        0 if is_short => liveness::size(&body).min(OPERATIONS_IN_FLIGHT / 2),
        inner => inner,
    };
    // More rows at a time than the first cache has ways would evict each other.
    let crosses_rows = liveness::crosses_rows(&body);
    let fits = |parts: &usize| {
        (*parts == 1
            || !crosses_rows && operations > 0 && parts * operations <= OPERATIONS_IN_FLIGHT)
            && (parts * shape.lanes) as i128 <= trips
    };
    let parts = [MOST_PARTS, MOST_PARTS / 2, 1].into_iter().find(fits)?;
    Some(Shape { parts, ..shape })
}

/// One that is not final only measures the body, so it leaves interleaved elements as they are.
fn attempt(source: Source, memory: &Memory, shape: Shape, is_final: bool) -> Option<Attempt> {
    let mut varying = HashSet::new();
    for _ in 0..MOST_ROUNDS {
        let mut builder = Builder::new(source, memory, shape, varying)?;
        let outcome = builder.iteration();
        if builder.variables.has_misjudged() {
            varying = builder.variables.varying;
            continue;
        }
        outcome?;
        let mut body = std::mem::take(&mut builder.code);
        if is_final {
            liveness::sweep(&mut body, &builder.lane);
            builder.group(&mut body);
        }
        let registers = liveness::sweep(&mut body, &builder.lane);
        (liveness::size(&body) <= MOST_OPERATIONS).then_some(())?;
        let (width, vector_bytes) = (shape.width(), source.vector_bytes);
        let gang =
            Gang { width, overlaps: false, vector_bytes, registers, inexact: inexact(&body), body };
        return Some(Attempt { gang, storages: builder.storages });
    }
    None
}

fn inexact(body: &[Stmt]) -> Inexact {
    let divides =
        |it: &Value| matches!(it.op, Op::Simd(Simd::Intrinsic(Intrinsic::Quotient, _), _));
    let may_raise = |it: &Value| it.is_float() || matches!(it.op, Op::Helper(_));
    match [&divides as &dyn Fn(&Value) -> bool, &may_raise].map(|it| liveness::holds(body, it)) {
        [false, _] => Inexact::Kept,
        [true, false] => Inexact::Restored,
        [true, true] => Inexact::Required,
    }
}
