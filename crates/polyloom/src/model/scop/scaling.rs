//! Subexpressions that depend on one array element alone.

use super::{Statement, Work};
use crate::ir::tree::{BinaryOp, Expr, ExprId, ExprKind, StmtKind, UnaryOp};
use crate::ir::types::TypeKind;

impl Statement {
    /// The largest node, larger than the read `access` itself, that is floating-point arithmetic in
    /// that read's type on it and on values which are fixed while the region runs. Such a node
    /// cannot trap, and has the same value wherever the element does.
    pub fn scaled_read(&self, access: usize) -> Option<&Expr> {
        let Work::Source(body) = &self.work else { return None };
        if !matches!(body.code.kind, StmtKind::Expr(_)) {
            // A lone expression declares no variable, so each one that it names is fixed or modelled.
            return None;
        }
        let read = self.accesses.get(access).filter(|access| !access.writes)?.node?;
        let (mut largest, mut element) = (None, None);
        body.code.walk(&mut |expr| {
            let is_modelled = |id| {
                self.accesses.iter().any(|access| access.node == Some(id))
                    || body.values.iter().any(|(value, _)| *value == id)
            };
            if expr.id == read {
                element = Some(&expr.ty.kind);
            } else if largest.is_none() && reads(expr, read, &is_modelled) == Some(1) {
                largest = Some(expr);
            }
        });
        largest.filter(|node| matches!((&node.ty.kind, element), (TypeKind::Float(a), Some(TypeKind::Float(b))) if a == b))
    }
}

/// How often `read` stands in `expr`, if all the rest is fixed values and floating-point arithmetic.
fn reads(expr: &Expr, read: ExprId, is_modelled: &dyn Fn(ExprId) -> bool) -> Option<usize> {
    use BinaryOp::{Add, Div, Mul, Sub};
    match expr.kind {
        _ if expr.id == read => Some(1),
        _ if is_modelled(expr.id) => None,
        ExprKind::Integer(..)
        | ExprKind::Constant(_)
        | ExprKind::Macro { .. }
        | ExprKind::Variable(_) => Some(0),
        ExprKind::Binary(Add | Sub | Mul | Div, ..) | ExprKind::Unary(UnaryOp::Minus, _)
            if matches!(expr.ty.kind, TypeKind::Float(_)) =>
        {
            expr.operands().into_iter().map(|operand| reads(operand, read, is_modelled)).sum()
        }
        _ => None,
    }
}
