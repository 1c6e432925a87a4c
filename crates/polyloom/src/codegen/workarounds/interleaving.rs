//! Strided accesses that meet within one iteration.
//!
//! Compilers gather the accesses of a stride, such as `a[2 * j]` and `a[2 * j + 1]`, into one wide
//! load or store. In an annotated loop, gcc moves those past any access whose address it cannot
//! relate to them, even in the same iteration. clang moves loads up and stores down past anything.

use crate::codegen::actions::{Action, Coordinate, Execution, Item, Job, Location};
use crate::ir::syntax;
use crate::ir::tree::{Expr, ExprKind, Stmt, StmtKind};
use crate::ir::types::TypeKind;
use crate::loops::Store;
use crate::model::scop::{ArrayId, Scop};
use crate::timeline::{graph, together};
use itertools::Itertools;
use polyloom_isl::{Aff, Dim, Map, Result};

/// The compilers that an annotation could lead to change a loop's results.
pub enum Misled {
    None,
    Clang,
    All,
}

/// For the loop at `depth`, with this `step`, around `body`.
pub fn misled(scop: &Scop, body: &Item, depth: usize, step: i64) -> Result<Misled> {
    let references = body.actions().into_iter().enumerate().flat_map(references);
    let mut worst = Misled::None;
    for (_, references) in &references.sorted_by_key(|it| it.array).chunk_by(|it| it.array) {
        let references = references.collect_vec();
        if !references.iter().any(|reference| reference.writes) {
            continue;
        }
        let addresses: Vec<_> = references.iter().map(|it| it.address(depth)).try_collect()?;
        let is_dense = |at: usize| {
            step == 1
                && addresses[at].as_ref().is_some_and(|it| references[at].is_dense(scop, it, depth))
        };
        let dense = (0..references.len()).map(is_dense).collect_vec();
        let writes = references.iter().positions(|reference| reference.writes);
        for (a, b) in writes.cartesian_product(0..references.len()) {
            let (write, other) = (&references[a], &references[b]);
            if write.store() != other.store() || dense[a] && dense[b] {
                continue;
            }
            let pairs = write.cells()?.apply_range(&other.cells()?.reverse());
            let meetings = together(&pairs, depth + 1);
            if meetings.is_empty()? {
                continue;
            }
            if a != b && !are_related(&addresses[a], &addresses[b])? {
                return Ok(Misled::All);
            }
            let counters = pairs.dim(Dim::In)?.min(pairs.dim(Dim::Out)?);
            if !((a == b || other.is_read_before(write))
                && meetings.is_subset(&together(&pairs, counters))?)
            {
                worst = Misled::Clang;
            }
        }
    }
    Ok(worst)
}

/// Whether the loop stores to every second element of a row, or fewer, and to no other of the array.
/// There is no instruction that scatters elements of under four bytes.
pub fn scatters(scop: &Scop, body: &Item, depth: usize, step: i64) -> Result<bool> {
    let references = body.actions().into_iter().enumerate().flat_map(references);
    let writes = references.filter(|it| it.writes).sorted_by_key(|it| it.array).collect_vec();
    for same_array in writes.chunk_by(|a, b| a.array == b.array) {
        if let [only] = same_array
            && scop.array(only.array).element.bytes().is_some_and(|it| it >= 4)
            && let Some(last) = only.address(depth)?.and_then(|mut all| all.pop())
            && last
                .coefficient(Dim::In, depth)
                .to_i64()
                .is_ok_and(|it| it.saturating_mul(step).abs() > 1)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// One access of one action.
struct MemoryRef<'t> {
    /// The action's number in the order of the code.
    turn: usize,
    action: &'t Action<'t>,
    array: ArrayId,
    /// Absent where the access prints as written.
    location: Option<&'t Location>,
    /// From a statement's instances to the elements. Absent in a copy.
    relation: Option<&'t Map>,
    writes: bool,
}

fn references<'t>((turn, action): (usize, &'t Action<'t>)) -> Vec<MemoryRef<'t>> {
    let copied = |location: &'t Location, writes| MemoryRef {
        turn,
        action,
        array: location.array,
        location: Some(location),
        relation: None,
        writes,
    };
    match &action.job {
        Job::Copy { from, to } => vec![copied(from, false), copied(to, true)],
        Job::Fill { .. } | Job::Transfer(..) => Vec::new(),
        Job::Run(run) => {
            let accesses = run.statement.accesses.iter().map(|access| MemoryRef {
                turn,
                action,
                array: access.array,
                location: access.node.and_then(|node| run.location(node)),
                relation: Some(&access.relation),
                writes: access.writes,
            });
            accesses.collect()
        }
    }
}

impl MemoryRef<'_> {
    fn store(&self) -> Store {
        self.location.map_or(Store::Home, |location| location.store)
    }

    /// The coordinates as they print, less what the loops inside that at `depth` add.
    fn address(&self, depth: usize) -> Result<Option<Vec<Aff>>> {
        let Some(location) = self.location else { return Ok(None) };
        let mut address = Vec::new();
        for coordinate in &location.coordinates {
            let Coordinate::Affine(function) = coordinate else { return Ok(None) };
            let [(_, only)] = &function.pieces()?[..] else { return Ok(None) };
            address.push(only.drop_dims(Dim::In, depth + 1, only.dim(Dim::In)? - depth - 1));
        }
        Ok(Some(address))
    }

    /// Whether the loop at `depth` takes it from one number to its neighbour, with no gap.
    fn is_dense(&self, scop: &Scop, address: &[Aff], depth: usize) -> bool {
        let Some((last, outer)) = address.split_last() else { return true };
        let array = scop.array(self.array);
        let moves = |function: &Aff| function.involves_dims(Dim::In, depth, 1) != Ok(false);
        matches!(array.element.kind, TypeKind::Integer(_) | TypeKind::Float(_))
            && (self.store() != Store::Home || array.home.as_ref().is_some_and(|it| it.contiguous))
            && !outer.iter().any(moves)
            && !moves(&last.set_coefficient(Dim::In, depth, 0))
            && last.coefficient(Dim::In, depth).to_i64().is_ok_and(|step| step.abs() == 1)
    }

    /// Whether it only reads, and does so before `write` at the same counters.
    fn is_read_before(&self, write: &MemoryRef) -> bool {
        let writes_last = |run: &Execution| writes_last(&run.body.code);
        !self.writes
            && (self.turn < write.turn
                || self.turn == write.turn && self.action.job.as_run().is_some_and(writes_last))
    }

    /// Each of its times to the cells that it may touch.
    fn cells(&self) -> Result<Map> {
        let times = &self.action.times[self.action.times.len() - 1];

        if let (Some(run), Some(relation), Store::Home) =
            (self.action.job.as_run(), self.relation, self.store())
        {
            let iterators =
                (0..run.instance.dim(Dim::Out)?).map(|at| run.instance.at(at)).collect_vec();
            return Ok(graph(&times.space(), &iterators)
                .intersect_domain(times)
                .apply_range(relation));
        }
        let nothing = graph(&times.space(), []).intersect_domain(times);
        let coordinates = self.location.iter().flat_map(|location| &location.coordinates);
        Ok(coordinates.fold(nothing, |cells, next| match next {
            Coordinate::Affine(function) => cells.flat_range_product(&function.to_map()),
            Coordinate::Dynamic(_) => cells.add_dims(Dim::Out, 1),
        }))
    }
}

/// Whether two addresses differ by constants, so that the compiler sees whether they meet.
fn are_related(first: &Option<Vec<Aff>>, second: &Option<Vec<Aff>>) -> Result<bool> {
    let (Some(first), Some(second)) = (first, second) else { return Ok(false) };
    first.iter().zip(second).try_fold(true, |all, (a, b)| Ok(all && a.sub(b).is_constant()?))
}

/// Whether `code` is one assignment, perhaps under tests, that reads all it needs before it stores.
fn writes_last(code: &Stmt) -> bool {
    match &syntax::alone(code).kind {
        StmtKind::Expr(Expr { kind: ExprKind::Assign(_, _, value), .. }) => {
            !syntax::has_side_effects(value)
        }
        StmtKind::If(test, yes, None) => !syntax::has_side_effects(test) && writes_last(yes),
        _ => false,
    }
}
