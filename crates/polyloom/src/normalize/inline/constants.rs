//! Constant folding in the copy of a helper, once constants stand for its parameters.
//!
//! ```c
//! pitch = 0 ? w : 1;                   →    pitch = 1;
//! v = (float *)0 != NULL ? p[i] : 0;   →    v = (float)0;
//! ```
//!
//! A macro stays symbolic, since another build may give it another value.

use crate::front::site::Site;
use crate::ir::effects::Effects;
use crate::ir::region::Region;
use crate::ir::syntax::{self, Symbols, is_pointer};
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt, UnaryOp};
use itertools::Itertools;

/// Whether it is an integer that literals and macros give.
pub fn is_constant(expr: &Expr) -> bool {
    !expr.any(&mut |part| !part.is_computation() || part.ty.as_integer().is_none())
}

/// The value of a constant without macros.
pub fn value(site: Site, expr: &Expr) -> Option<i128> {
    is_constant(expr).then(|| site.evaluator().value(expr))?
}

/// The outcome of a test whose operands are folded.
pub fn truth(site: Site, test: &Expr) -> Option<bool> {
    use BinaryOp::{And, Eq, Ne, Or};
    let is_null = |it: &Expr| it.is_zero() && is_pointer(&it.ty);
    match &test.kind {
        _ if is_null(test) => Some(false),
        ExprKind::Unary(UnaryOp::Not, operand) => truth(site, operand).map(|it| !it),
        ExprKind::Binary(op @ (Eq | Ne), a, b) if a.is_zero() && b.is_zero() => Some(*op == Eq),
        ExprKind::Binary(op @ (And | Or), first, second) => match truth(site, first)? {
            outcome if outcome == (*op == Or) => Some(outcome),
            _ => truth(site, second),
        },
        _ => value(site, test).map(|it| it != 0),
    }
}

/// What takes the place of a node that constants decide.
pub fn folded(site: Site, expr: &Expr) -> Option<Expr> {
    if syntax::is_logical(expr) {
        let outcome = i128::from(truth(site, expr)?);
        let kind = ExprKind::Integer(outcome, outcome.to_string().into());
        return Some(Expr::at(kind, expr.ty.clone(), expr.span));
    }
    let ExprKind::Conditional(test, yes, no) = &expr.kind else { return None };
    let arm = Expr::clone(if truth(site, test)? { yes } else { no });
    match expr.ty.bytes().and(arm.ty.bytes()) {
        Some(_) if !arm.has_type(&expr.ty) => {
            Some(arm.cast(&expr.ty.specifier()?, expr.ty.clone()))
        }
        _ => expr.ty.stands_for(&arm.ty).then_some(arm),
    }
}

/// The variables that one assignment sets, and that nothing reaches by address.
pub fn assigned_once(region: &Region, body: &[Stmt]) -> Symbols {
    let (mut all, addressed) = (Vec::new(), Effects::of_statements(region, body).addressed);
    body.iter().for_each(|it| it.walk(&mut |node| all.extend(syntax::assigned_variable(node))));
    let counts = all.into_iter().counts().into_iter();
    counts.filter(|(id, count)| *count == 1 && !addressed.contains(id)).map(|it| it.0).collect()
}
