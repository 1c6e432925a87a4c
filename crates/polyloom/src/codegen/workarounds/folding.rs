//! Keeps the compiler from evaluating math calls that the original leaves to the library.
//!
//! Unrolling, peeling and fusion can make an argument constant. The compiler would then compute
//! `tanhf(0.3f)` itself, correctly rounded, where the library may be off in the last bit. So each
//! argument that varies is combined with a zero that the compiler cannot see. That is plain
//! arithmetic, so it still shares equal calls and moves them out of loops.

use crate::codegen::libm;
use crate::ir::region::{Region, Storage};
use crate::ir::syntax;
use crate::ir::tree::{Callee, Expr, ExprId, ExprKind, StmtKind};
use crate::loops::{Op, Value};
use crate::model::scop::{ArrayId, Body, Scop, Statement, Work};
use polyloom_isl::{Dim, PwAff};
use std::collections::BTreeSet;

/// Hides the arguments that vary, if the value is a call whose result may be inexact.
pub fn shield(region: &Region, value: &mut Value) {
    if !libm::of_value(region, value).is_inexact {
        return;
    }
    let varies = |part: &Value| match part.op {
        Op::Variable(symbol) => region.symbol(symbol).storage == Storage::Region,
        _ => part.op.is_from_model(),
    };
    let hidden = value.operands.iter_mut().filter(|it| it.ty.bytes().is_some() && it.any(&varies));
    hidden.for_each(|argument| argument.wrap(Op::Opaque));
}

/// Whether each instance of the statement makes the call, and it reads nothing but iterators and
/// variables that the region leaves alone. Such a call may run once, before a loop.
pub fn is_movable(statement: &Statement, body: &Body, call: ExprId) -> bool {
    let StmtKind::Expr(whole) = &body.code.kind else { return false };
    let certain = syntax::certain_nodes(whole).into_iter().find(|node| node.id == call);
    let Some(call) = certain else { return false };
    let is_access = |node: &Expr| statement.accesses.iter().any(|it| it.node == Some(node.id));
    let is_helper = |node: &Expr| matches!(node.kind, ExprKind::Call(Callee::Helper(_), _));
    let helpers_use_memory = statement.accesses.iter().any(|access| access.node.is_none());
    call.ty.bytes().is_some()
        && !call.any(&mut |node| {
            node.stores() || is_access(node) || (is_helper(node) && helpers_use_memory)
        })
}

/// Whether the compiler may write out a short window of the original and fold a call in it, where
/// the new loops would then be worse: they would make the call for every element, or be likely to
/// get other bits than the same build of the original.
pub fn loses_folded_calls(scop: &Scop) -> bool {
    let region = &scop.region;
    let has_order = libm::sets_two_codes(region);
    let mut known = None;
    let depth = scop.deepest().first().map_or(0, |deepest| deepest.depth());
    for statement in &scop.statements {
        let Work::Source(body) = &statement.work else { continue };
        let mut calls = Vec::new();
        body.code.walk(&mut |it| calls.extend(libm::of_node(region, it).is_inexact.then_some(it)));
        let is_slow = |call: &Expr| {
            statement.depth() == depth && (has_order || !is_movable(statement, body, call.id))
        };
        calls.retain(|&call| libm::of_node(region, call).is_rough || is_slow(call));
        if calls.is_empty() {
            continue;
        }
        let known = known.get_or_insert_with(|| known_arrays(scop));
        for call in calls {
            let mut inputs = Vec::new();
            call.walk(&mut |node| inputs.extend(is_known(scop, statement, known, node)));
            if !inputs.is_empty() && inputs.into_iter().all(|is_known| is_known) {
                return true;
            }
        }
    }
    false
}

/// The constant tables, and the variables that are computed from those and from windows alone.
fn known_arrays(scop: &Scop) -> BTreeSet<ArrayId> {
    let is_candidate = |&id: &ArrayId| {
        let array = scop.array(id);
        let storage = array.symbol.map(|symbol| scop.region.symbol(symbol).storage);
        let is_table = storage == Some(Storage::Static) && array.element.is_const;
        is_table || array.rank == 0 || array.home.is_none()
    };
    let mut known: BTreeSet<ArrayId> = scop.array_ids().filter(is_candidate).collect();
    loop {
        let count = known.len();
        for statement in &scop.statements {
            let mut reads = statement.accesses.iter().filter(|access| access.reads);
            let mut values = statement.values_outside_subscripts().into_iter();
            if !reads.all(|it| known.contains(&it.array))
                || !values.all(|it| is_window(scop, statement, it))
            {
                for write in statement.accesses.iter().filter(|access| access.writes) {
                    known.remove(&write.array);
                }
            }
        }
        if known.len() == count {
            return known;
        }
    }
}

/// For a node that varies with the instance, whether it is constant once windows are written out.
fn is_known(
    scop: &Scop,
    statement: &Statement,
    known: &BTreeSet<ArrayId>,
    node: &Expr,
) -> Option<bool> {
    let Work::Source(body) = &statement.work else { return None };
    let value = body.values.iter().find(|(id, _)| *id == node.id);
    let access = statement.accesses.iter().find(|access| access.node == Some(node.id));
    let value = value.map(|(_, value)| is_window(scop, statement, value));
    value.or(access.map(|access| known.contains(&access.array)))
}

/// Whether the function depends only on loops that are short and of constant length.
fn is_window(scop: &Scop, statement: &Statement, function: &PwAff) -> bool {
    let most = scop.region.dialect.most_peeled;
    (0..statement.depth()).all(|level| {
        let values = statement.domain.coordinate_range(level);
        function.involves_dims(Dim::In, level, 1) == Ok(false)
            || values.is_ok_and(|all| {
                all.is_some_and(|all| all.end().saturating_sub(*all.start()) < most)
            })
    })
}
