//! An object whose address is passed takes the place of what the parameter points to.
//!
//! ```c
//! find(&err)    with    *e = 0; if (e) …    →    err = 0; if (1) …
//! tick(&s[i])   with    p->phase += 1;      →    s[i].phase += 1;
//! ```
//!
//! The address of a local variable is then taken nowhere, and the variable is a plain scalar.

use super::Inliner;
use super::expansion::truth;
use crate::ir::region::SymbolId;
use crate::ir::tree::{BinaryOp, Callee, Expr, ExprKind, Stmt, StmtKind, UnaryOp};

impl Inliner<'_> {
    /// Whether the argument is the address of one object for as long as the call lasts, and can
    /// stand for the parameter in the `body`. If so, its tests for null are decided there.
    pub(super) fn binds_address(
        &self,
        parameter: SymbolId,
        value: &Expr,
        body: &mut Vec<Stmt>,
    ) -> bool {
        let place = match &value.kind {
            ExprKind::Unary(UnaryOp::Address, place) => place,
            _ if value.ty.is_array() => value,
            _ => return false,
        };
        if !self.is_fixed_place(place) || !super::is_small(value) {
            return false;
        }
        let mut decided = body.clone();
        if is_in_variable(place) {
            decided.iter_mut().for_each(|it| decide_tests(it, parameter));
        }
        // Compilers warn of an address in a test or a comparison.
        let mut other_uses = 0;
        for stmt in &decided {
            stmt.walk(&mut |node| {
                let followed = match &node.kind {
                    ExprKind::Index(base, _)
                    | ExprKind::Member { base, .. }
                    | ExprKind::Unary(UnaryOp::Deref, base) => std::slice::from_ref(&**base),
                    ExprKind::Call(Callee::Helper(_) | Callee::Storing(_), arguments) => arguments,
                    _ => &[],
                };
                other_uses += isize::from(node.variable() == Some(parameter));
                other_uses -=
                    followed.iter().filter(|it| it.variable() == Some(parameter)).count() as isize;
            });
        }
        if other_uses == 0 {
            *body = decided;
        }
        other_uses == 0
    }

    fn is_fixed_place(&self, place: &Expr) -> bool {
        let is_fixed = |operand: &Expr| match operand.ty.is_array() {
            true => self.is_fixed_place(operand),
            false => {
                let varies = &mut |it: &Expr| {
                    it.variable().is_some_and(|id| !self.is_hidden(id))
                        || it.ty.as_integer().is_none() && it.ty.target().is_none()
                };
                operand.is_formula() && !operand.any(varies)
            }
        };
        match &place.kind {
            ExprKind::Variable(_) => true,
            ExprKind::Member { base, arrow: false, .. } => self.is_fixed_place(base),
            ExprKind::Member { .. } | ExprKind::Index(..) | ExprKind::Unary(UnaryOp::Deref, _) => {
                place.operands().into_iter().all(is_fixed)
            }
            _ => false,
        }
    }
}

/// What takes the place of `*&x`, `(&x)[0]` or `(&x)->field`.
pub fn folded(expr: &Expr) -> Option<Expr> {
    let base = expr.operands().into_iter().next()?;
    let ExprKind::Unary(UnaryOp::Address, place) = &base.kind else { return None };
    let kind = match &expr.kind {
        ExprKind::Unary(UnaryOp::Deref, _) => place.kind.clone(),
        ExprKind::Index(_, at) if matches!(at.kind, ExprKind::Integer(0, _)) => place.kind.clone(),
        ExprKind::Member { field, .. } => {
            let kind = ExprKind::Member { base: place.clone(), field: field.clone(), arrow: false };
            return Some(Expr::at(kind, expr.ty.clone(), expr.span));
        }
        _ => return None,
    };
    Some(Expr::at(kind, place.ty.clone(), expr.span))
}

fn is_in_variable(place: &Expr) -> bool {
    match &place.kind {
        ExprKind::Member { base, arrow: false, .. } => is_in_variable(base),
        ExprKind::Index(base, _) => base.ty.is_array() && is_in_variable(base),
        _ => place.variable().is_some(),
    }
}

/// Rewrites the tests of a pointer that is not null.
fn decide_tests(stmt: &mut Stmt, pointer: SymbolId) {
    use BinaryOp::{And, Eq, Ne, Or};
    let is_pointer = |it: &Expr| it.variable() == Some(pointer);
    let decide = |test: &mut Expr| {
        if is_pointer(test) {
            *test = Expr { span: test.span, ..truth(true) };
        }
    };
    stmt.each_statement_mut(&mut |stmt| {
        if let StmtKind::If(test, ..) | StmtKind::Require(test) = &mut stmt.kind {
            decide(test);
        }
    });
    stmt.each_expression_mut(&mut |expr| {
        expr.walk_mut(&mut |node| match &mut node.kind {
            ExprKind::Conditional(test, ..) | ExprKind::Unary(UnaryOp::Not, test) => decide(test),
            ExprKind::Binary(And | Or, left, right) => {
                [left, right].into_iter().for_each(|it| decide(it))
            }
            ExprKind::Binary(op @ (Eq | Ne), left, right)
                if is_pointer(left) && right.is_zero() || is_pointer(right) && left.is_zero() =>
            {
                node.kind = truth(*op == Ne).kind;
            }
            _ => {}
        })
    });
}
