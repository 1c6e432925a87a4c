//! Sinks the fill of a line buffer's padding into the loop that reuses the buffer.
//!
//! ```c
//! for (k = 0; k < n + 2; k++) line[k] = 0;         for (y) {
//! for (y) {                                   →      line[0] = 0; line[n + 1] = 0;
//!   for (x) line[x + 1] = in[y][x]; … }              for (x) line[x + 1] = in[y][x]; … }
//! ```
//!
//! Each iteration then reads only what it has written, and can have a line of its own. A new
//! instance writes an element only where the original reads the fill's value from it later in that
//! iteration. So it stores what the element already holds, and the fill is left without readers.

use super::webs::differ;
use crate::deps::{Dependence, Dependences, Kind};
use crate::model::assumptions::{Assumption, Test};
use crate::model::scop::{Afterwards, Body, Scop, Statement, StatementId, Subscript, Work};
use crate::timeline::together;
use crate::transform::Fallible;
use itertools::Itertools;
use polyloom_isl::{Dim, Result, Set};
use std::rc::Rc;

/// The padding at each end, and room for the cases of a rounding.
const MOST_PIECES: usize = 4;
/// Padding that exists only where some parameter is less than this is left to the original loops.
const LEAST_SIZE: i64 = 3;

/// A model of the same region with its fills sunk, or `None` if there are none to sink.
pub fn sink(scop: &Scop, dependences: &Dependences) -> Result<Option<Scop>> {
    let (mut gone, mut added, mut tiny) = (Vec::new(), Vec::new(), scop.space.empty());
    for id in scop.statement_ids().filter(|&id| is_fill(scop, scop.statement(id))) {
        if let Some((copies, sizes)) = sunk(scop, dependences, id)? {
            gone.push(id);
            added.extend(copies);
            tiny = tiny.union(&sizes);
        }
    }
    if gone.is_empty() {
        return Ok(None);
    }
    let stays = scop.statement_ids().filter(|id| !gone.contains(id));
    let mut statements = stays.map(|id| scop.statement(id).clone()).collect_vec();
    // A copy moves the loops beside it, so those inside them go first.
    for (depth, copy) in added.into_iter().sorted_by_key(|it| it.0).rev() {
        let inside = statements.iter_mut().filter(|it| it.depth() > depth);
        inside
            .filter(|it| it.position[..=depth] == copy.position[..=depth])
            .for_each(|it| it.position[depth + 1] += 1);
        statements.push(copy);
    }
    statements.sort_by(|a, b| a.position.cmp(&b.position));
    statements.iter_mut().enumerate().for_each(|(at, it)| it.origin = StatementId(at));
    let mut sunk = Scop { statements, ..scop.clone() };
    if !tiny.is_empty()? {
        let allowed = tiny.complement().coalesce();
        sunk.context = scop.context.intersect(&allowed).coalesce();
        let text = "a line buffer has room between its paddings".into();
        sunk.assumptions.push(Assumption { test: Test::Parameters(allowed), text });
    }
    Ok(Some(sunk))
}

/// Whether it only stores a constant in a temporary.
fn is_fill(scop: &Scop, statement: &Statement) -> bool {
    let (Work::Source(body), [write]) = (&statement.work, &statement.accesses[..]) else {
        return false;
    };
    let value =
        body.assignments().and_then(|all| all.into_iter().exactly_one().ok()?.operands().pop());
    let array = scop.array(write.array);
    // A conversion or an operation might raise a flag.
    value.is_some_and(|it| it.is_computation() && it.operands().is_empty())
        && array.rank > 0
        && array.afterwards == Afterwards::Dead
        && !write.reads
        && write.affine_subscripts().is_some()
}

/// Copies of a statement, each at the start of a loop at some depth, and the sizes that they leave out.
type Sunk = (Vec<(usize, Statement)>, Set);

fn sunk(scop: &Scop, dependences: &Dependences, id: StatementId) -> Result<Option<Sunk>> {
    let fill = scop.statement(id);
    let flows = dependences.flow().filter(|it| it.source.statement == id);
    let around = |flow: &&Dependence| {
        let reader = scop.statement(flow.target.statement);
        let depth = fill.shared_loops(reader);
        reader.position[..=depth].to_vec()
    };
    let usual = (0..scop.parameters.len())
        .fold(scop.context.clone(), |set, at| set.lower_bound(Dim::Param, at, LEAST_SIZE));
    let (mut copies, mut tiny) = (Vec::new(), scop.space.empty());
    for (position, flows) in
        flows.into_group_map_by(around).into_iter().sorted_by(|a, b| a.0.cmp(&b.0))
    {
        let (depth, reader) = (position.len() - 1, scop.statement(flows[0].target.statement));
        let stays = |flow: &&Dependence| flow.relation.is_subset(&together(&flow.relation, depth));
        if reader.depth() <= depth
            || !is_scratch(scop, dependences, fill, &position)?
            || !flows.iter().try_all(stays)?
        {
            return Ok(None);
        }
        let mut all = scop.space.tuple(fill.depth() + 1).empty();
        for flow in flows {
            let inner = flow.relation.dim(Dim::Out)? - depth - 1;
            let iterations = flow.relation.project_out(Dim::Out, depth + 1, inner).project_out(
                Dim::Out,
                0,
                depth,
            );
            all = all.union(&iterations.move_dims(Dim::In, depth, Dim::Out, 0, 1).domain());
        }
        let mut pieces = Vec::new();
        for piece in all.coalesce().basic_sets()?.iter().map(|it| it.to_set()) {
            if !usual.is_empty()? && piece.params().is_disjoint(&usual)? {
                tiny = tiny.union(&piece.params());
            } else {
                pieces.push(piece);
            }
        }
        if pieces.len() > MOST_PIECES {
            return Ok(None);
        }
        for domain in pieces {
            copies.push((depth, copy(fill, reader, depth, domain.remove_redundancies())?));
        }
    }
    Ok((!copies.is_empty()).then_some((copies, tiny)))
}

/// Whether the iterations of the loop at `position` overwrite each other's elements of the filled
/// array, and read none of each other's values.
fn is_scratch(
    scop: &Scop,
    dependences: &Dependences,
    fill: &Statement,
    position: &[usize],
) -> Result<bool> {
    let depth = position.len() - 1;
    let is_inside = |id| {
        let statement: &Statement = scop.statement(id);
        statement.depth() > depth && statement.position.starts_with(position)
    };
    let own = dependences.ordering.iter().filter(|it| {
        it.array == fill.accesses[0].array
            && is_inside(it.source.statement)
            && is_inside(it.target.statement)
    });
    let is_carried = |kind: Kind| {
        own.clone()
            .filter(|it| it.kind == kind)
            .try_any(|it| differ(&together(&it.relation, depth), depth))
    };
    Ok(is_carried(Kind::Output)? && !is_carried(Kind::Flow)?)
}

/// The fill with these instances, at the start of the `reader`'s loop at `depth`.
fn copy(fill: &Statement, reader: &Statement, depth: usize, domain: Set) -> Result<Statement> {
    let before = domain.space().identity().drop_dims(Dim::Out, depth, 1);
    let mut copy = Statement { domain, ..fill.clone() };
    copy.loops.insert(depth, reader.loops[depth].clone());
    copy.position.splice(depth..=depth, [reader.position[depth], 0]);
    for access in &mut copy.accesses {
        access.relation = access.relation.preimage_domain(&before).intersect_domain(&copy.domain);
        access.changes_row.clear();
        for subscript in &mut access.subscripts {
            if let Subscript::Affine(value) = subscript {
                *value = value.pullback(&before);
            }
        }
    }
    if let Work::Source(body) = &mut copy.work {
        let values = body.values.iter().map(|(node, value)| (*node, value.pullback(&before)));
        *body = Rc::new(Body { code: body.code.clone(), values: values.collect() });
    }
    copy.domain.clone().checked().map(|_| copy)
}
