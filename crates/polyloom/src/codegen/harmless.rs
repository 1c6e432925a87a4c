//! Which parts of a statement may be evaluated where the original skips them.

use super::actions::{Run, Store};
use super::{inlining, speculation};
use crate::ir::region::SymbolId;
use crate::ir::tree::{BinaryOp, Callee, Expr, ExprKind, UnaryOp};
use crate::ir::types::{Float, Type, TypeKind};
use crate::model::scop::{Access, Scop};
use std::collections::BTreeMap;

/// The variables that a statement has declared so far, and whether each is certain to have a value.
pub type Locals = BTreeMap<SymbolId, bool>;

pub struct Harmless<'h> {
    pub locals: &'h Locals,
    pub scop: &'h Scop,
    pub run: &'h Run<'h>,
}

impl Harmless<'_> {
    /// Whether `expr` is defined, cheap and without effect in every instance of the statement.
    pub fn expression(&self, expr: &Expr) -> bool {
        if self.run.replaces(expr.id) {
            return self.is_readable(expr) && !is_extended(expr);
        }
        let is_float = is_float(&expr.ty);
        let own = match &expr.kind {
            ExprKind::Integer(..)
            | ExprKind::Constant(_)
            | ExprKind::Macro { .. }
            | ExprKind::Conditional(..)
            | ExprKind::Unary(UnaryOp::Plus | UnaryOp::Not | UnaryOp::Complement, _) => true,
            ExprKind::Variable(symbol) => self.locals.get(symbol).is_none_or(|&is_set| is_set),
            ExprKind::Unary(UnaryOp::Minus, _)
            | ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul, ..) => {
                is_float
                    || expr.ty.as_integer().is_some_and(|it| !it.signed || bits(expr) < it.bits)
            }
            ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor) => {
                is_float || matches!(divisor.kind, ExprKind::Integer(1.., _))
            }
            ExprKind::Binary(BinaryOp::Shr, _, count) => {
                matches!(count.kind, ExprKind::Integer(0..32, _))
            }
            ExprKind::Binary(op, ..) => *op != BinaryOp::Shl,
            // A floating-point value may not fit an integer.
            ExprKind::Cast(_, operand) => is_float || operand.ty.as_integer().is_some(),
            ExprKind::Call(Callee::Pure(name), _) => matches!(&**name, "fabs" | "fabsf"),
            ExprKind::Call(Callee::Helper(id), arguments) => {
                inlining::call(&self.scop.region, *id, arguments)
                    .is_some_and(|it| self.expression(&it))
            }
            _ => false,
        };
        own && !is_extended(expr)
            && !(self.scop.region.dialect.computes_constants && speculation::rounds_constants(expr))
            && (is_float || expr.ty.as_integer().is_some())
            && expr.operands().into_iter().all(|operand| self.expression(operand))
    }

    /// Whether `expr` is an access whose subscripts are known in every instance.
    pub fn is_fixed(&self, expr: &Expr) -> bool {
        self.access(expr).is_some()
    }

    pub fn is_touched_by_every_instance(&self, expr: &Expr) -> bool {
        self.access(expr).is_some_and(|access| self.is_repeated(access))
    }

    pub fn is_same_place(&self, first: &Expr, second: &Expr) -> bool {
        self.access(first).zip(self.access(second)).is_some_and(|(a, b)| self.coincide(a, b))
    }

    /// Whether a node that the model supplies has a value in every instance.
    fn is_readable(&self, expr: &Expr) -> bool {
        let Some(place) = self.run.place(expr.id) else { return true };
        let Some(access) = self.access(expr) else { return false };
        match place.store {
            // These have a cell for every element that may be touched.
            Store::Buffer(_) | Store::Promotion(_) | Store::Loaded(_) => true,
            Store::Home => {
                matches!(expr.kind, ExprKind::Variable(_))
                    || self.is_repeated(access)
                    || self.scop.touches_anyway(self.run.statement, access)
            }
        }
    }

    /// Whether the statement reads an element only if data says so.
    pub fn has_guarded_read(&self) -> bool {
        let mut guarded =
            self.run.statement.accesses.iter().filter(|it| it.conditional && !it.writes);
        guarded.any(|access| {
            let place = access.node.and_then(|node| self.run.place(node));
            place.is_some_and(|place| !place.coordinates.is_empty()) && !self.is_repeated(access)
        })
    }

    /// Whether each instance is certain to touch the access's element.
    fn is_repeated(&self, access: &Access) -> bool {
        let mut accesses = self.run.statement.accesses.iter();
        accesses.any(|other| other.is_certain() && self.coincide(access, other))
    }

    fn access(&self, expr: &Expr) -> Option<&Access> {
        let statement = self.run.statement;
        let access = statement.accesses.iter().find(|access| access.node == Some(expr.id))?;
        let is_total = statement.domain.is_subset(&access.relation.domain()) == Ok(true);
        (is_total && access.affine_subscripts().is_some()).then_some(access)
    }

    fn coincide(&self, a: &Access, b: &Access) -> bool {
        let touched =
            |access: &Access| access.relation.intersect_domain(&self.run.statement.domain);
        (a.array, &a.suffix) == (b.array, &b.suffix) && touched(a).is_equal(&touched(b)) == Ok(true)
    }
}

/// There is no select for such an operand.
fn is_extended(expr: &Expr) -> bool {
    matches!(expr.ty.kind, TypeKind::Float(Float::Extended) | TypeKind::Complex(_))
}

fn is_float(ty: &Type) -> bool {
    matches!(ty.kind, TypeKind::Float(_))
}

/// A number of bits that holds the magnitude of an integer expression.
fn bits(expr: &Expr) -> u32 {
    let Some(ty) = expr.ty.as_integer() else { return u32::MAX };
    match &expr.kind {
        ExprKind::Integer(value, _) => i128::BITS - value.unsigned_abs().leading_zeros(),
        // It may wrap around.
        _ if !ty.signed => ty.bits,
        ExprKind::Unary(UnaryOp::Minus, operand) => bits(operand),
        ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub, a, b) => {
            bits(a).max(bits(b)).saturating_add(1)
        }
        ExprKind::Binary(BinaryOp::Mul, a, b) => bits(a).saturating_add(bits(b)),
        _ => ty.bits,
    }
}
