//! Harmless operands for the floating-point operations of an arm that is not chosen.
//!
//! A select evaluates both its arms. In the lanes where an arm is not chosen, each of its operations
//! gets zeros, and a division gets a divisor of one, so that it is exact and raises no flag:
//! `q > 0 ? s / q : 0` becomes `select(m, spare(m, s, 0) / spare(m, q, 1), 0)` with `m = q > 0`.

use super::printer::Printer;
use super::trees::{converted, int, made, number};
use crate::ir::tree::{BinaryOp, Callee, Expr, ExprKind, UnaryOp};
use crate::ir::types::{Float, Integer, Rank, Type, TypeKind};
use crate::target::prelude::{Definition, INT};

static SELECT: Definition = Definition {
    name: "pl_select",
    needs: &[],
    text: "static inline int pl_select(int pl_test, int pl_a, int pl_b) { return (pl_a & -pl_test) | (pl_b & (pl_test - 1)); }",
};

static SELECT_FLOAT: Definition = Definition {
    name: "pl_select_float",
    needs: &[],
    text: "/* The bits of pl_a if pl_test is 1, and of pl_b if it is 0, with no branch. */
static inline float pl_select_float(int pl_test, float pl_a, float pl_b) {
  union { float pl_value; int pl_bits; } pl_x = {pl_a}, pl_y = {pl_b};
  pl_x.pl_bits = (pl_x.pl_bits & -pl_test) | (pl_y.pl_bits & ~-pl_test);
  return pl_x.pl_value;
}",
};

static SELECT_DOUBLE: Definition = Definition {
    name: "pl_select_double",
    needs: &[&INT],
    text: "/* The bits of pl_a if pl_test is 1, and of pl_b if it is 0, with no branch. */
static inline double pl_select_double(pl_int pl_test, double pl_a, double pl_b) {
  union { double pl_value; pl_int pl_bits; } pl_x = {pl_a}, pl_y = {pl_b};
  pl_x.pl_bits = (pl_x.pl_bits & -pl_test) | (pl_y.pl_bits & ~-pl_test);
  return pl_x.pl_value;
}",
};

static LIVE: Definition = Definition {
    name: "PL_LIVE",
    needs: &[],
    text: "/* Where a result is not used, its operands become harmless, unless the build ignores flags and traps. */
#if defined __NO_TRAPPING_MATH__ || defined __FAST_MATH__
#define PL_LIVE(pl_test) ((void)(pl_test), 1)
#else
#define PL_LIVE(pl_test) (pl_test)
#endif",
};

/// The function that chooses between two values of this type without a branch.
pub fn select(ty: &Type) -> Option<&'static Definition> {
    match ty.kind {
        TypeKind::Float(Float::Single) => Some(&SELECT_FLOAT),
        TypeKind::Float(Float::Double) => Some(&SELECT_DOUBLE),
        TypeKind::Integer(Integer { rank: Rank::Int, signed: true, .. }) => Some(&SELECT),
        _ => None,
    }
}

pub fn call(
    printer: &Printer,
    function: &'static Definition,
    arguments: Vec<Expr>,
    ty: &Type,
) -> Expr {
    made(ExprKind::Call(Callee::Pure(printer.require(function).into()), arguments), ty)
}

fn is_float(expr: &Expr) -> bool {
    matches!(expr.ty.kind, TypeKind::Float(_))
}

/// Whether the compiler computes it, and gets a finite number.
pub fn is_literal(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Integer(..) | ExprKind::Macro { .. } => true,
        ExprKind::Constant(text) => text.starts_with(|c: char| c.is_ascii_digit() || c == '.'),
        ExprKind::Binary(BinaryOp::Div, left, right) => is_literal(left) && is_nonzero(right),
        ExprKind::Unary(UnaryOp::Minus | UnaryOp::Plus, _)
        | ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul, ..)
        | ExprKind::Cast(..) => expr.operands().into_iter().all(is_literal),
        _ => false,
    }
}

/// Whether it is an operation on literals whose result may be inexact.
pub fn rounds_constants(expr: &Expr) -> bool {
    let is_rounded =
        |it: &Expr| is_float(it) && !it.ty.is_same_as(&expr.ty) && !expr.ty.widens(&it.ty);
    is_float(expr)
        && match &expr.kind {
            ExprKind::Binary(..) => is_literal(expr),
            _ => expr.operands().into_iter().any(|it| is_literal(it) && is_rounded(it)),
        }
}

fn is_nonzero(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Integer(value, _) => *value != 0,
        ExprKind::Constant(text) => {
            text.trim_end_matches(['f', 'F']).parse::<f32>().is_ok_and(f32::is_normal)
        }
        _ => false,
    }
}

/// Whether the node's own operation may raise a floating-point flag.
pub fn may_raise(expr: &Expr) -> bool {
    let computes = match &expr.kind {
        ExprKind::Binary(BinaryOp::Comma, ..) => false,
        ExprKind::Binary(..) | ExprKind::Unary(UnaryOp::Not, _) => true,
        ExprKind::Cast(_, operand) => !operand.ty.is_same_as(&expr.ty),
        _ => false,
    };
    computes && (is_float(expr) || expr.operands().into_iter().any(is_float)) && !is_literal(expr)
}

/// Whether an operation yields zero where its operands have been made harmless.
pub fn vanishes(expr: &Expr) -> bool {
    may_raise(expr)
        && is_float(expr)
        && match &expr.kind {
            ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub, a, b) => {
                !is_literal(a) && !is_literal(b)
            }
            ExprKind::Binary(BinaryOp::Div, dividend, _) => !is_literal(dividend),
            _ => true,
        }
}

/// `operand` where `mask` is 1, and zero elsewhere.
pub fn zeroed(printer: &Printer, operand: Expr, mask: &Expr) -> Expr {
    if is_literal(&operand) { operand } else { or_else(printer, operand, mask, 0) }
}

/// The `divisor` of a division in the type `ty` where `mask` is 1, and one elsewhere.
pub fn divisor(printer: &Printer, divisor: Expr, ty: &Type, mask: &Expr) -> Expr {
    if is_nonzero(&divisor) {
        return divisor;
    }
    let real =
        (!is_float(&divisor)).then(|| converted(&zeroed(printer, divisor.clone(), mask), ty));
    or_else(printer, real.flatten().unwrap_or(divisor), mask, 1)
}

fn or_else(printer: &Printer, operand: Expr, mask: &Expr, spare: i128) -> Expr {
    let (ty, live) = (operand.ty.clone(), call(printer, &LIVE, vec![mask.clone()], &int()));
    match select(&ty).filter(|_| is_float(&operand)) {
        Some(select) => call(printer, select, vec![live, operand, number(spare)], &ty),
        None => {
            let bits = made(ExprKind::Unary(UnaryOp::Minus, Box::new(live)), &int());
            made(ExprKind::Binary(BinaryOp::BitAnd, Box::new(operand), Box::new(bits)), &ty)
        }
    }
}
