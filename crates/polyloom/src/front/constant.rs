//! The values of integer constant expressions.

use super::syntax::{EntityKind, Program, Term, TermKind, Ty, TyKind};
use super::target::Target;
use crate::ir::tree::{BinaryOp, UnaryOp};
use crate::ir::types::{Float, Integer, Rank};

#[derive(Clone, Copy)]
pub struct Evaluator<'a> {
    pub program: &'a Program,
    pub target: &'a Target,
}

impl Evaluator<'_> {
    pub fn value(self, term: &Term) -> Option<i128> {
        let ty = term.ty.as_integer()?;
        let exact = match &term.kind {
            TermKind::Integer(value) => *value,
            TermKind::Name(id) => match self.program.entity(*id).kind {
                EntityKind::Enumerator(value) => value?,
                _ => return None,
            },
            TermKind::SizeOf(measured, _) => self.size_of(measured)?,
            TermKind::Cast(_, operand) | TermKind::Unary(UnaryOp::Plus, operand) => {
                self.value(operand)?
            }
            TermKind::Unary(UnaryOp::Minus, operand) => -self.value(operand)?,
            TermKind::Unary(UnaryOp::Complement, operand) => !self.value(operand)?,
            TermKind::Unary(UnaryOp::Not, operand) => (self.value(operand)? == 0).into(),
            TermKind::Conditional(test, yes, no) => {
                let (yes, no) = (self.value(yes)?, self.value(no)?);
                if self.value(test)? != 0 { yes } else { no }
            }
            TermKind::Binary(op, left, right) => self.binary(*op, left, right)?,
            _ => return None,
        };
        Some(wrap(exact, ty))
    }

    fn binary(self, op: BinaryOp, left: &Term, right: &Term) -> Option<i128> {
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
    pub fn size_of(self, ty: &Ty) -> Option<i128> {
        match &ty.kind {
            TyKind::Integer(integer) => Some(integer.bits.div_ceil(8).into()),
            TyKind::Float(Float::Single) => Some(4),
            TyKind::Float(Float::Double) | TyKind::Complex(Float::Single) => Some(8),
            TyKind::Complex(Float::Double) => Some(16),
            TyKind::Pointer(_) => Some(self.target.pointer_bytes.into()),
            TyKind::Array(element, length) => {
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
