//! The values of integer constant expressions.

use super::target::Target;
use crate::ir::program::{EntityKind, Program};
use crate::ir::tree::{BinaryOp, Expr, ExprKind, UnaryOp};
use crate::ir::types::{Float, Integer, Rank, Type, TypeKind};

#[derive(Clone, Copy)]
pub struct Evaluator<'a> {
    pub program: &'a Program,
    pub target: &'a Target,
}

impl Evaluator<'_> {
    pub fn value(self, term: &Expr) -> Option<i128> {
        let ty = term.ty.as_integer()?;
        let exact = match &term.kind {
            ExprKind::Integer(value, _) => *value,
            ExprKind::Variable(id) => match self.program.entity(*id).kind {
                EntityKind::Enumerator(value) => value?,
                _ => return None,
            },
            ExprKind::SizeOf(measured, _) => self.size_of(measured)?,
            ExprKind::Cast(_, operand) | ExprKind::Unary(UnaryOp::Plus, operand) => {
                self.value(operand)?
            }
            ExprKind::Unary(UnaryOp::Minus, operand) => -self.value(operand)?,
            ExprKind::Unary(UnaryOp::Complement, operand) => !self.value(operand)?,
            ExprKind::Unary(UnaryOp::Not, operand) => (self.value(operand)? == 0).into(),
            ExprKind::Conditional(test, yes, no) => {
                let (yes, no) = (self.value(yes)?, self.value(no)?);
                if self.value(test)? != 0 { yes } else { no }
            }
            ExprKind::Binary(op, left, right) => self.binary(*op, left, right)?,
            _ => return None,
        };
        Some(wrap(exact, ty))
    }

    fn binary(self, op: BinaryOp, left: &Expr, right: &Expr) -> Option<i128> {
        let (mut a, mut b) = (self.value(left)?, self.value(right)?);
        if !matches!(op, BinaryOp::Shl | BinaryOp::Shr) {
            let common = self.target.common_integer(left.ty.as_integer()?, right.ty.as_integer()?);
            (a, b) = (wrap(a, common), wrap(b, common));
        }
        let shift = u32::try_from(b).ok().filter(|&shift| shift < 64);
        Some(match op {
            BinaryOp::Mul => a.wrapping_mul(b),
            BinaryOp::Div => a.checked_div(b)?,
            BinaryOp::Rem => a.checked_rem(b)?,
            BinaryOp::Add => a + b,
            BinaryOp::Sub => a - b,
            BinaryOp::Shl => a << shift?,
            BinaryOp::Shr => a >> shift?,
            BinaryOp::Lt => (a < b).into(),
            BinaryOp::Gt => (a > b).into(),
            BinaryOp::Le => (a <= b).into(),
            BinaryOp::Ge => (a >= b).into(),
            BinaryOp::Eq => (a == b).into(),
            BinaryOp::Ne => (a != b).into(),
            BinaryOp::BitAnd => a & b,
            BinaryOp::BitXor => a ^ b,
            BinaryOp::BitOr => a | b,
            BinaryOp::And => (a != 0 && b != 0).into(),
            BinaryOp::Or => (a != 0 || b != 0).into(),
            BinaryOp::Comma => return None,
        })
    }

    /// Unknown for a struct or `long double`, whose padding is the compiler's business.
    pub fn size_of(self, ty: &Type) -> Option<i128> {
        match &ty.kind {
            TypeKind::Integer(integer) => Some(integer.bits.div_ceil(8).into()),
            TypeKind::Float(Float::Single) => Some(4),
            TypeKind::Float(Float::Double) | TypeKind::Complex(Float::Single) => Some(8),
            TypeKind::Complex(Float::Double) => Some(16),
            TypeKind::Pointer(_) => Some(self.target.pointer_bytes.into()),
            TypeKind::Array(element, length) => {
                self.size_of(element)?.checked_mul(self.value(length.as_ref()?)?)
            }
            _ => None,
        }
    }
}

fn wrap(value: i128, ty: Integer) -> i128 {
    match ty.rank {
        Rank::Bool => (value != 0).into(),
        _ => value.wrapping_sub(ty.min()).rem_euclid(1 << ty.bits) + ty.min(),
    }
}
