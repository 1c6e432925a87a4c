//! How much work a statement is.

use crate::ir::library::MathCalls;
use crate::ir::syntax;
use crate::ir::tree::{Callee, Expr, ExprKind, Stmt, StmtKind};
use crate::model::scop::{Scop, Statement, Work};
use crate::target::thresholds::{CALL_WEIGHT, DATA_DEPENDENT_TRIPS, GREATEST_WEIGHT, HELPER_TRIPS};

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
