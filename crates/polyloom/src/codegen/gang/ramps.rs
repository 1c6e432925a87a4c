//! Integers that step evenly from lane to lane, so that an access with such a subscript is one load.
//!
//! ```c
//! at = x + dx;  if (at < 0) at = 0;     /* steps by 1, given that x + dx >= 0 in the first lane */
//! ```
//!
//! A ramp is worked out in 64-bit scalars beside the vectors. Whichever is not used is dropped.

use super::builder::{Builder, binary, cast, integer};
use super::conditions::Condition;
use super::indices::is_steadier;
use crate::ir::tree::BinaryOp;
use crate::ir::types::Type;
use crate::loops::{Op, Value};

/// It keeps the last lane close to the first.
pub const STEEPEST: i128 = 1 << 16;
/// The magnitude up to which a ramp follows a 64-bit integer.
const LARGEST: i128 = 1 << 61;

#[derive(Clone)]
pub struct Ramp {
    pub first: Value,
    pub step: i128,
    /// 1 where the lanes do step so. Absent if they always do.
    pub given: Option<Value>,
}

/// That both hold, where an absent test always does.
pub fn both(a: Option<Value>, b: Option<Value>) -> Option<Value> {
    a.into_iter().chain(b).reduce(|a, b| binary(BinaryOp::BitAnd, &a, &b))
}

fn wide(number: i128) -> Value {
    Op::Integer(number, format!("{number}LL").into()).of([], &integer(8, true))
}

/// The operation in the unsigned type, which cannot overflow.
pub fn wrapping(op: BinaryOp, left: &Value, right: &Value, ty: &Type) -> Value {
    let unsigned = integer(ty.bytes().unwrap_or(8).max(4), false);
    cast(&binary(op, &cast(left, &unsigned), &cast(right, &unsigned)), ty)
}

impl Builder<'_> {
    /// Of a uniform integer that has been kept.
    pub fn flat_ramp(&mut self, scalar: &Value) -> Option<Ramp> {
        let ty = scalar.ty.as_integer()?;
        let ramp = Ramp { first: cast(scalar, &integer(8, true)), step: 0, given: None };
        Some(if ty.bits == 64 && !scalar.is_literal() {
            self.within(ramp, &scalar.ty)
        } else {
            ramp
        })
        .filter(|_| scalar.as_constant().is_none_or(|it| it.abs() < LARGEST))
        .filter(|_| {
            ty.bits < 64
                || !scalar.is_literal()
                || scalar.as_constant().is_some_and(|it| it >= 0 || ty.signed)
        })
    }

    /// The ramp, where the type has the values of all its lanes.
    pub fn within(&mut self, ramp: Ramp, ty: &Type) -> Ramp {
        let (least, most) = ty.as_integer().map_or((0, 0), |it| (it.min(), it.max()));
        let reach = ramp.step * (self.shape.width() - 1);
        let low = binary(BinaryOp::Ge, &ramp.first, &wide(least.max(-LARGEST) - reach.min(0)));
        let high = binary(BinaryOp::Le, &ramp.first, &wide(most.min(LARGEST) - reach.max(0)));
        let given = both(ramp.given, both(Some(low), Some(high))).map(|it| self.keep("steps", it));
        Ramp { given, ..ramp }
    }

    /// Of `left op right` in the type `ty`.
    pub fn combined(&mut self, op: BinaryOp, left: &Ramp, right: &Ramp, ty: &Type) -> Option<Ramp> {
        let constant =
            |it: &Ramp| it.first.as_constant().filter(|by| it.step == 0 && by.abs() <= STEEPEST);
        let (step, op, by) = match op {
            BinaryOp::Add => (left.step + right.step, op, right.first.clone()),
            BinaryOp::Sub => (left.step - right.step, op, right.first.clone()),
            BinaryOp::Mul if constant(right).is_none() => {
                return constant(left).and_then(|_| self.combined(op, right, left, ty));
            }
            BinaryOp::Mul => (left.step * constant(right)?, op, right.first.clone()),
            BinaryOp::Shl => {
                let factor = 1 << constant(right).filter(|it| (0..16).contains(it))?;
                (left.step * factor, BinaryOp::Mul, wide(factor))
            }
            _ => return None,
        };
        let own = ty.as_integer().filter(|_| step.abs() <= STEEPEST)?;
        // A product of a 64-bit value could come back into range after it has wrapped around, which C's does too.
        let first = self.keep("first", wrapping(op, &left.first, &by, &integer(8, true)));
        let given = both(left.given.clone(), right.given.clone()).map(|it| self.keep("steps", it));
        let (ramp, dialect) =
            (Ramp { first, step, given }, &self.source.indexer.scop.region.dialect);
        // A signed sum does not overflow in a lane that runs, and the others do not matter.
        let is_exact = own.signed && own.bits < 64 && !dialect.signed_wraps;
        Some(if is_exact { ramp } else { self.within(ramp, ty) })
    }

    /// Tests which show that `left op right` holds in all lanes, and in none.
    pub fn outcomes_of(&mut self, op: BinaryOp, left: &Ramp, right: &Ramp) -> [Value; 2] {
        let reach = (left.step - right.step) * (self.shape.width() - 1);
        let gap =
            self.keep("gap", wrapping(BinaryOp::Sub, &left.first, &right.first, &integer(8, true)));
        let above = |least: i128| binary(BinaryOp::Ge, &gap, &wide(least - reach.min(0)));
        let below = |most: i128| binary(BinaryOp::Le, &gap, &wide(most - reach.max(0)));
        let equal = binary(BinaryOp::BitAnd, &above(0), &below(0));
        let unequal = binary(BinaryOp::BitOr, &above(1), &below(-1));
        let outcomes = match op {
            BinaryOp::Lt => [below(-1), above(0)],
            BinaryOp::Le => [below(0), above(1)],
            BinaryOp::Gt => [above(1), below(0)],
            BinaryOp::Ge => [above(0), below(-1)],
            BinaryOp::Eq => [equal, unequal],
            _ => [unequal, equal],
        };
        let given = both(left.given.clone(), right.given.clone());
        outcomes.map(|it| self.keep("all", both(given.clone(), Some(it.clone())).unwrap_or(it)))
    }

    /// Of `yes` where the test holds and `no` elsewhere.
    pub fn chosen(
        &mut self,
        test: &Condition,
        yes: Option<&Ramp>,
        no: Option<&Ramp>,
    ) -> Option<Ramp> {
        let (yes, no, always, never) = (yes?, no?, test.always.clone()?, test.never.clone()?);
        let [first, second] = [(yes, &always), (no, &never)]
            .map(|(it, test)| both(it.given.clone(), Some(test.clone())));
        let (ramp, given) = if yes.step == no.step {
            let start = Op::Conditional
                .of([always, yes.first.clone(), no.first.clone()], &integer(8, true));
            let ramp = Ramp { first: self.keep("first", start), ..yes.clone() };
            (ramp, binary(BinaryOp::BitOr, &first?, &second?))
        } else if is_steadier(yes.step, no.step) {
            (yes.clone(), first?)
        } else {
            (no.clone(), second?)
        };
        Some(Ramp { given: Some(self.keep("steps", given)), ..ramp })
    }
}
