//! Tests in all the lanes, and choices by them.

use super::builder::{Builder, Lanes, Varying, binary, bytes, integer, lane_type, lanewise, set};
use super::ramps::both;
use super::values::common_type;
use crate::ir::tree::{BinaryOp, UnaryOp};
use crate::ir::types::Type;
use crate::loops::{Op, Simd, Value};

#[derive(Clone)]
pub struct Condition {
    /// Masks, whose lanes are as wide as what was compared.
    pub parts: Vec<Value>,
    /// A scalar that is 1 only if it holds in all lanes, and one for none.
    pub always: Option<Value>,
    pub never: Option<Value>,
}

impl Condition {
    pub fn new(parts: Vec<Value>) -> Condition {
        Condition { parts, always: None, never: None }
    }

    /// Whether it compares ramps. Then the lanes of most gangs agree, and its parts read nothing that changes.
    pub fn is_coherent(&self) -> bool {
        self.always.is_some() && self.never.is_some()
    }

    pub fn negated(&self) -> Condition {
        let not = |it: &Value| match (&it.op, &it.operands[..]) {
            (Op::Unary(UnaryOp::Complement), [inner]) => inner.clone(),
            _ => Op::Unary(UnaryOp::Complement).of([it.clone()], &it.ty),
        };
        let parts = self.parts.iter().map(not).collect();
        Condition { parts, always: self.never.clone(), never: self.always.clone() }
    }
}

pub fn is_comparison(op: BinaryOp) -> bool {
    use BinaryOp::{Eq, Ge, Gt, Le, Lt, Ne};
    matches!(op, Lt | Gt | Le | Ge | Eq | Ne)
}

/// As 0 or 1.
pub fn as_truth(scalar: &Value) -> Value {
    if scalar.is_truth() { scalar.clone() } else { binary(BinaryOp::Ne, scalar, &Value::number(0)) }
}

impl Builder<'_> {
    /// The mask of a comparison, one of whose operands may be a scalar.
    pub fn compared(&self, op: BinaryOp, left: &Value, right: &Value) -> Value {
        self.simd(Simd::Bits, [lanewise(op, left, right)], &integer(bytes(&left.ty), true))
    }

    /// The mask with lanes as wide as those of `element`.
    pub fn fitted(&mut self, mask: &Value, element: &Type) -> Value {
        self.resized(mask, &integer(bytes(element), true))
    }

    pub fn blend(&mut self, mask: &Value, yes: &Value, no: &Value) -> Value {
        let mask = self.fitted(mask, &yes.ty);
        self.simd(Simd::Blend, [mask, yes.clone(), no.clone()], &yes.ty)
    }

    /// The test as it is now.
    pub fn frozen(&mut self, test: Condition) -> Condition {
        match test.is_coherent() && test.parts.iter().all(|it| it.is_small()) {
            true => test,
            false => Condition { parts: self.keep_all("mask", test.parts), ..test },
        }
    }

    pub fn conjunction(&mut self, left: &Condition, right: &Condition) -> Condition {
        let pairs = left.parts.iter().zip(&right.parts);
        let parts =
            pairs.map(|(a, b)| lanewise(BinaryOp::BitAnd, &self.fitted(a, &b.ty), b)).collect();
        let always =
            left.always.clone().zip(right.always.clone()).and_then(|(a, b)| both(Some(a), Some(b)));
        let never = left
            .never
            .as_ref()
            .zip(right.never.as_ref())
            .map(|(a, b)| binary(BinaryOp::BitOr, a, b));
        let [always, never] = [always, never].map(|it| it.map(|it| self.keep("all", it)));
        Condition { parts, always, never }
    }

    pub fn condition(&mut self, test: &Value) -> Option<Condition> {
        match (&test.op, &test.operands[..]) {
            _ if self.is_uniform(test) => {
                let scalar = self.scalar(&as_truth(test))?;
                Some(self.shared_condition(scalar))
            }
            (Op::Unary(UnaryOp::Not), [inner]) => Some(self.condition(inner)?.negated()),
            (Op::Binary(op @ (BinaryOp::And | BinaryOp::Or)) | Op::Eager(op, _), [left, right]) => {
                // `a || b` is `!(!a && !b)`.
                let turned = |it: Condition| if *op == BinaryOp::Or { it.negated() } else { it };
                let left = self.condition(left).map(turned)?;
                let left = self.frozen(left);
                let right = self.under(&left, |it| it.condition(right).map(turned))?;
                Some(turned(self.conjunction(&left, &right)))
            }
            (Op::Binary(op), [left, right]) if is_comparison(*op) => {
                let (left, right) = (self.value(left)?, self.value(right)?);
                self.comparison(*op, left, right)
            }
            _ => {
                let value = self.value(test)?;
                self.comparison(BinaryOp::Ne, value, Lanes::Uniform(Value::number(0)))
            }
        }
    }

    fn shared_condition(&mut self, scalar: Value) -> Condition {
        let always = self.keep("all", scalar);
        let never = self.keep("all", Op::Unary(UnaryOp::Not).of([always.clone()], &Value::int()));
        let part = self.splat(Op::Unary(UnaryOp::Minus).of([always.clone()], &Value::int()));
        Condition { parts: vec![part; self.shape.parts], always: Some(always), never: Some(never) }
    }

    pub fn comparison(&mut self, op: BinaryOp, left: Lanes, right: Lanes) -> Option<Condition> {
        let ty = common_type(left.ty(), right.ty())?;
        let (left, right) = (self.converted(left, &ty)?, self.converted(right, &ty)?);
        let [left, right] = self.operands(left, right, false)?;
        let parts =
            left.parts.iter().zip(&right.parts).map(|(a, b)| self.compared(op, a, b)).collect();
        let known = left.ramp.zip(right.ramp).map(|(a, b)| self.outcomes_of(op, &a, &b));
        let [always, never] = known.map_or([None, None], |it| it.map(Some));
        Some(Condition { parts, always, never })
    }

    /// The test as 0 or 1.
    pub fn truth(&mut self, test: &Condition) -> Lanes {
        let int = Value::int();
        let one = |it| lanewise(BinaryOp::BitAnd, &self.fitted(it, &int), &Value::number(1));
        Lanes::Varying(Varying::new(test.parts.iter().map(one).collect(), &int))
    }

    /// Both values have one type.
    pub fn selected(&mut self, test: &Condition, yes: Lanes, no: Lanes) -> Option<Varying> {
        let (yes, no) = (self.varying(yes)?, self.varying(no)?);
        let ramp = self.chosen(test, yes.ramp.as_ref(), no.ramp.as_ref());
        let each = itertools::izip!(&test.parts, &yes.parts, &no.parts);
        let parts = each.map(|(mask, yes, no)| self.blend(mask, yes, no)).collect();
        Some(Varying { ramp, ..Varying::new(parts, &yes.ty) })
    }

    /// `test ? yes : no`.
    pub fn choice(&mut self, [test, yes, no]: [&Value; 3], ty: &Type) -> Option<Lanes> {
        lane_type(ty)?;
        let result = self.own_variable("t", ty)?;
        let arms = [yes, no].map(|it| [set(&result, it.clone())]);
        let is_work = arms.iter().any(|it| self.load_of(it).is_work());
        if is_work && self.is_uniform(test) {
            self.branch(test, [&arms[0], &arms[1]])?;
            return self.read(self.variables.key(&result)?);
        }
        let test = self.condition(test)?;
        let test = self.frozen(test);
        if is_work && test.is_coherent() {
            self.fork(&test, &arms[0], &arms[1])?;
            return self.read(self.variables.key(&result)?);
        }
        let mut arm = |test: &Condition, arm: &Value| {
            self.under(test, |it| it.value(arm).and_then(|value| it.converted(value, ty)))
        };
        let (yes, no) = (arm(&test, yes)?, arm(&test.negated(), no)?);
        self.selected(&test, yes, no).map(Lanes::Varying)
    }
}
