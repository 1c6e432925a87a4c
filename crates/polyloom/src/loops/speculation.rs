//! Which operations may run where the original skips them, and which need harmless operands then.
//!
//! A select evaluates both its arms. In the lanes where an arm is not chosen, each of its
//! floating-point operations gets zeros, and a division gets a divisor of one, so that it is exact
//! and raises no flag. With `m = q > 0`:
//!
//! ```c
//! q > 0 ? s / q : 0                                  /* before */
//! select(m, select(m, s, 0) / select(m, q, 1), 0)    /* after */
//! ```
//!
//! If-conversion asks these rules what it may do, and the verifier holds the result to them.

use super::{Op, Value};
use crate::ir::region::SymbolId;
use crate::ir::tree::{BinaryOp, UnaryOp};
use crate::ir::types::{Float, Integer, Rank, Type, TypeKind};
use crate::model::scop::{Access, Scop, Statement};
use std::collections::BTreeMap;

/// The rules at one point of one statement.
#[derive(Clone)]
pub struct Speculatable<'s> {
    pub scop: &'s Scop,
    pub statement: &'s Statement,
    /// The variables that the statement has declared so far, and whether each is certain to be set.
    pub locals: BTreeMap<SymbolId, bool>,
}

impl<'s> Speculatable<'s> {
    pub fn new(scop: &'s Scop, statement: &'s Statement) -> Speculatable<'s> {
        Speculatable { scop, statement, locals: BTreeMap::new() }
    }

    pub fn is_local(&self, value: &Value) -> bool {
        matches!(value.op, Op::Variable(symbol) if self.locals.contains_key(&symbol))
    }

    pub fn note_set(&mut self, target: &Value) {
        if let Op::Variable(symbol) = target.op {
            self.locals.entry(symbol).and_modify(|is_set| *is_set = true);
        }
    }

    /// Whether the value's own operation is defined, cheap and without effect in every instance.
    pub fn allows(&self, value: &Value) -> bool {
        let is_float = value.is_float();
        let own = match (&value.op, &value.operands[..]) {
            (Op::Element(address), _) => self.access(value).is_some_and(|access| {
                // Buffers and promotions have a cell for every element that may be touched.
                address.storage.is_some() || self.exists(access)
            }),
            (Op::Variable(symbol), _) => self.locals.get(symbol).is_none_or(|&is_set| is_set),
            (Op::Integer(..) | Op::Constant(_) | Op::Macro(_) | Op::Index(_), _)
            | (Op::Conditional | Op::Select(_) | Op::Eager(..) | Op::Masked(..), _)
            | (Op::Unary(UnaryOp::Plus | UnaryOp::Not | UnaryOp::Complement), _)
            | (Op::Barrier(_) | Op::Opaque, _) => true,
            (Op::Unary(UnaryOp::Minus), _)
            | (Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul), _) => {
                is_float
                    || value.ty.as_integer().is_some_and(|it| !it.signed || bits(value) < it.bits)
            }
            (Op::Binary(BinaryOp::Div | BinaryOp::Rem), [_, divisor]) => {
                is_float || matches!(divisor.op, Op::Integer(1.., _))
            }
            (Op::Binary(BinaryOp::Shr), [_, count]) => matches!(count.op, Op::Integer(0..32, _)),
            (Op::Binary(op), _) => *op != BinaryOp::Shl,
            // A floating-point value may not fit an integer.
            (Op::Cast(_) | Op::Convert, [operand]) => is_float || operand.ty.as_integer().is_some(),
            (Op::Library { name, .. }, _) => matches!(&**name, "fabs" | "fabsf"),
            _ => false,
        };
        own && self.has_harmless_result(value)
    }

    /// Whether a select can pass the value on, and the compiler computes none of it at run time
    /// that it otherwise would not.
    pub fn has_harmless_result(&self, value: &Value) -> bool {
        let is_real = match value.ty.kind {
            TypeKind::Float(float) => float != Float::Extended,
            TypeKind::Complex(_) => false,
            _ => value.op.is_from_model() || value.ty.as_integer().is_some(),
        };
        is_real && !(self.scop.region.dialect.computes_constants && rounds_constants(value))
    }

    /// Whether `target` may get its own value again where the original skips the store.
    pub fn may_store_anyway(&self, target: &Value) -> bool {
        let mut writes = self.statement.accesses.iter().filter(|it| it.node == target.origin);
        target.address().is_some_and(|address| address.storage.is_some())
            || writes.all(|write| self.scop.may_store_anyway(self.statement, write))
    }

    /// The access that the value stands for, if its subscripts are known in every instance.
    pub fn access(&self, value: &Value) -> Option<&'s Access> {
        let (statement, node) = (self.statement, value.origin?);
        let access = statement.accesses.iter().find(|access| access.node == Some(node))?;
        let is_total = statement.domain.is_subset(&access.relation.domain()) == Ok(true);
        (is_total && access.affine_subscripts().is_some()).then_some(access)
    }

    /// Whether each instance is certain to touch the access's element.
    pub fn is_repeated(&self, access: &Access) -> bool {
        let mut accesses = self.statement.accesses.iter();
        accesses.any(|other| other.is_certain() && self.coincide(access, other))
    }

    pub fn coincide(&self, a: &Access, b: &Access) -> bool {
        let touched = |access: &Access| access.relation.intersect_domain(&self.statement.domain);
        (a.array, &a.suffix) == (b.array, &b.suffix) && touched(a).is_equal(&touched(b)) == Ok(true)
    }

    fn exists(&self, access: &Access) -> bool {
        let symbol = self.scop.array(access.array).symbol;
        symbol.is_some_and(|id| self.scop.region.symbol(id).ty.bytes().is_some())
            || self.is_repeated(access)
            || self.scop.touches_anyway(self.statement, access)
    }
}

/// Whether values of this type can be chosen between without a branch.
pub fn has_select(ty: &Type) -> bool {
    matches!(
        ty.kind,
        TypeKind::Float(Float::Single | Float::Double)
            | TypeKind::Integer(Integer { rank: Rank::Int, signed: true, .. })
    )
}

/// A number of bits that holds the magnitude of an integer value.
fn bits(value: &Value) -> u32 {
    let Some(ty) = value.ty.as_integer() else { return u32::MAX };
    match (&value.op, &value.operands[..]) {
        (Op::Integer(number, _), _) => i128::BITS - number.unsigned_abs().leading_zeros(),
        // It may wrap around.
        _ if !ty.signed => ty.bits,
        (Op::Unary(UnaryOp::Minus), [operand]) => bits(operand),
        (Op::Binary(BinaryOp::Add | BinaryOp::Sub), [a, b]) => {
            bits(a).max(bits(b)).saturating_add(1)
        }
        (Op::Binary(BinaryOp::Mul), [a, b]) => bits(a).saturating_add(bits(b)),
        _ => ty.bits,
    }
}

/// Whether it is an operation on literals whose result may be inexact.
fn rounds_constants(value: &Value) -> bool {
    let is_rounded =
        |it: &Value| it.is_float() && !it.ty.is_same_as(&value.ty) && !value.ty.widens(&it.ty);
    value.is_float()
        && match value.op {
            Op::Binary(_) => value.is_literal(),
            _ => value.operands.iter().any(|it| it.is_literal() && is_rounded(it)),
        }
}

impl Value {
    /// Whether the compiler computes it, and gets a finite number.
    pub fn is_literal(&self) -> bool {
        match (&self.op, &self.operands[..]) {
            (Op::Integer(..) | Op::Macro(_), _) => true,
            (Op::Constant(text), _) => text.starts_with(|c: char| c.is_ascii_digit() || c == '.'),
            (Op::Binary(BinaryOp::Div), [left, right]) => left.is_literal() && right.is_nonzero(),
            (Op::Unary(UnaryOp::Minus | UnaryOp::Plus) | Op::Cast(_) | Op::Convert, operands)
            | (Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul), operands)
            | (Op::Barrier(_), operands) => operands.iter().all(Value::is_literal),
            _ => false,
        }
    }

    pub fn is_nonzero(&self) -> bool {
        match &self.op {
            Op::Integer(value, _) => *value != 0,
            Op::Constant(text) => {
                text.trim_end_matches(['f', 'F']).parse::<f32>().is_ok_and(f32::is_normal)
            }
            _ => false,
        }
    }

    /// Whether it is a literal, or a vector of one, by which compilers divide with a multiplication.
    pub fn is_power_of_two(&self) -> bool {
        let is_power = |it: f64| (it as f32).is_normal() && it == it.log2().round().exp2();
        match (&self.op, &self.operands[..]) {
            (Op::Integer(value, _), _) => is_power(*value as f64),
            (Op::Constant(text), _) => {
                text.trim_end_matches(['f', 'F']).parse().is_ok_and(is_power)
            }
            (Op::Cast(_) | Op::Convert | Op::Gather(_), lanes) => {
                self.is_float() && lanes.iter().all(Value::is_power_of_two)
            }
            _ => false,
        }
    }

    /// Whether its own operation may raise a floating-point flag.
    pub fn may_raise(&self) -> bool {
        let converts = || self.operands.iter().any(|operand| !operand.ty.is_same_as(&self.ty));
        let computes = match self.op {
            Op::Library { .. } => return converts(),
            Op::Binary(BinaryOp::Comma) => false,
            Op::Binary(_) | Op::Unary(UnaryOp::Not) => true,
            Op::Cast(_) | Op::Convert => converts(),
            _ => false,
        };
        let has_float = self.is_float() || self.operands.iter().any(Value::is_float);
        computes && has_float && !self.is_literal()
    }

    /// Whether an operation yields zero where its operands have been made harmless.
    pub fn vanishes(&self) -> bool {
        let gives_zero = match (&self.op, &self.operands[..]) {
            (Op::Barrier(_) | Op::Opaque, [hidden]) => return hidden.vanishes(),
            (Op::Binary(BinaryOp::Add | BinaryOp::Sub), [a, b]) => {
                !a.is_literal() && !b.is_literal()
            }
            (Op::Binary(BinaryOp::Div), [dividend, _]) => !dividend.is_literal(),
            (op, _) => !matches!(op, Op::Library { .. }),
        };
        gives_zero && self.may_raise() && self.is_float()
    }
}
