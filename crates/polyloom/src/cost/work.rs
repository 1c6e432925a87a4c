//! How much work a statement is.

use crate::ir::library::MathCalls;
use crate::ir::syntax;
use crate::ir::tree::{BinaryOp, Callee, Expr, ExprKind, Stmt, StmtKind};
use crate::loops::{DATA_DEPENDENT_TRIPS, HELPER_TRIPS};
use crate::model::scop::{Scop, Statement, Work};
use crate::target::thresholds::{CALL_WEIGHT, GREATEST_WEIGHT};
use std::collections::BTreeSet;

/// How many plain instances one of this statement is worth, given the loops and calls inside it.
pub fn weight(scop: &Scop, statement: &Statement) -> i64 {
    let Work::Source(body) = &statement.work else { return 1 };
    // A helper comes after those that it calls.
    let mut helpers = Vec::new();
    for helper in &scop.region.helpers {
        let each = helper.body.iter().map(|stmt| repetitions(stmt, HELPER_TRIPS, &helpers));
        helpers.push(each.max().unwrap_or(1));
    }
    repetitions(&body.code, DATA_DEPENDENT_TRIPS, &helpers)
}

/// The arithmetic in a statement outside its subscripts. A division or a call counts for several.
pub fn operations(statement: &Statement) -> usize {
    let Work::Source(body) = &statement.work else { return 0 };
    let (mut inside, mut count) = (BTreeSet::new(), 0);
    let is_modelled = |node: &Expr| {
        statement.accesses.iter().any(|it| it.node == Some(node.id))
            || body.values.iter().any(|it| it.0 == node.id)
    };
    body.code.walk(&mut |node| {
        if is_modelled(node) {
            node.walk(&mut |part| inside.extend([part.id]));
        }
    });
    body.code
        .walk(&mut |node| count += if inside.contains(&node.id) { 0 } else { operations_of(node) });
    count
}

/// Of one node.
pub fn operations_of(node: &Expr) -> usize {
    match node.kind {
        ExprKind::Call(..) | ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, ..) => 4,
        ExprKind::Binary(..) | ExprKind::Assign(Some(_), ..) | ExprKind::Conditional(..) => 1,
        _ => 0,
    }
}

/// How often the busiest part of some code runs, if each loop without a constant bound makes `trips`.
fn repetitions(code: &Stmt, trips: i64, helpers: &[i64]) -> i64 {
    let children = code.children();
    let mut most = children.iter().map(|it| repetitions(it, trips, helpers)).max().unwrap_or(1);
    if children.is_empty() {
        code.walk(&mut |node| {
            most = most.max(match &node.kind {
                ExprKind::Call(Callee::Helper(id), _) => helpers[id.0],
                ExprKind::Call(Callee::Pure(name), _) if MathCalls::of([&**name]).is_inexact => {
                    CALL_WEIGHT
                }
                _ => 1,
            });
        });
    }
    let constant = |side: &Expr| match side.kind {
        ExprKind::Integer(value @ 2.., _) | ExprKind::Macro { value: value @ 2.., .. } => {
            i64::try_from(value).ok()
        }
        _ => None,
    };
    if let StmtKind::For { condition, .. } = &code.kind {
        let bound = condition.as_ref().and_then(|test| constant(syntax::ordering(test, true)?.1));
        most = most.saturating_mul(bound.unwrap_or(trips));
    }
    most.min(GREATEST_WEIGHT)
}
