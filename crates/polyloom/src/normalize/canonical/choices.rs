//! A comparison that picks one of two elements of a small array becomes a choice between them.
//!
//! ```c
//! v = offer[rough[1] < rough[0]];    →    v = rough[1] < rough[0] ? offer[1] : offer[0];
//! ```
//!
//! Both subscripts are then exact, so the elements can be variables, and the choice a mask.

use super::Pass;
use super::edit::{self, literal};
use super::liveness::{Place, Replacement};
use crate::ir::syntax;
use crate::ir::tree::{Expr, ExprKind, StmtKind, UnaryOp};

pub(super) fn run(pass: &mut Pass, place: &Place) -> Option<Replacement> {
    matches!(place.stmt.kind, StmtKind::Expr(_) | StmtKind::Declare(..)).then_some(())?;
    // A choice is no lvalue.
    let mut is_named = |node: &Expr| match &node.kind {
        ExprKind::Unary(UnaryOp::Address, place) => is_pick(place),
        _ => syntax::target(node).is_some_and(is_pick),
    };
    (!place.stmt.expressions().iter().any(|it| it.any(&mut is_named))).then_some(())?;
    let (mut stmt, mut is_changed) = (place.stmt.clone(), false);
    stmt.each_expression_mut(&mut |expr| is_changed |= edit::rewrite(expr, &mut choice));
    pass.changes += usize::from(is_changed);
    is_changed.then(|| Replacement::of(vec![stmt]))
}

/// Whether a truth value subscripts a declared array of numbers that the promotions leave as they are.
fn is_pick(node: &Expr) -> bool {
    let is_promoted = node.ty.as_integer().is_none_or(|it| syntax::promoted(it) == it);
    matches!(&node.kind, ExprKind::Index(array, at) if array.ty.is_array()
        && array.variable().is_some()
        && syntax::is_logical(at)
        && node.ty.is_arithmetic()
        && is_promoted)
}

fn choice(node: &Expr) -> Option<Expr> {
    let ExprKind::Index(array, test) = &node.kind else { return None };
    let element = |at| {
        Expr::at(ExprKind::Index(array.clone(), literal(at).into()), node.ty.clone(), node.span)
    };
    is_pick(node).then(|| {
        Expr::made(
            ExprKind::Conditional(test.clone(), element(1).into(), element(0).into()),
            &node.ty.decayed(),
        )
    })
}
