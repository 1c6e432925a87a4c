//! Expressions in all the lanes, with C's conversions written out.

use super::builder::{Builder, Lanes, Varying, binary, bytes, cast, integer, lane_type, lanewise};
use super::conditions::is_comparison;
use super::ramps::wrapping;
use crate::ir::tree::{BinaryOp, UnaryOp};
use crate::ir::types::{Rank, Type, TypeKind};
use crate::loops::{Index, Intrinsic, Op, Simd, Value};

/// The type in which C computes on the two.
pub fn common_type(a: &Type, b: &Type) -> Option<Type> {
    let key = |ty: &Type| {
        (ty.as_integer().is_none(), bytes(ty), ty.as_integer().is_some_and(|it| !it.signed))
    };
    [lane_type(a)?, lane_type(b)?].into_iter().max_by_key(key)
}

impl Builder<'_> {
    /// Whether it has one value in all lanes, and no effect.
    pub fn is_uniform(&self, value: &Value) -> bool {
        !value.has_side_effects()
            && !value.any(&|it| match (self.variables.key(it), &it.op) {
                (Some(key), _) => !self.is_uniform_variable(key),
                (_, Op::Index(index)) => self.moves(index),
                (_, Op::Element(address)) => {
                    address.storage.is_some_and(|it| self.widened.contains_key(&it))
                        || address.coordinates.iter().any(|it| self.moves(it))
                }
                _ => false,
            })
    }

    /// A uniform value, computed once. It is harmless even if no lane runs.
    pub fn scalar(&mut self, value: &Value) -> Option<Value> {
        let mut scalar = self.in_lane(value, 0, &Index::default())?;
        if self.is_occupied() {
            return Some(scalar);
        }
        let mut is_total = true;
        scalar.rewrite(&mut |it| {
            let is_integer = it.ty.as_integer().is_some()
                && it.operands.iter().all(|it| it.ty.as_integer().is_some());
            match (&it.op, &it.operands[..]) {
                _ if it.is_literal() => {
                    is_total &= !self.source.indexer.scop.region.dialect.computes_constants
                }
                (Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul)), [a, b])
                    if is_integer =>
                {
                    *it = wrapping(*op, a, b, &it.ty);
                }
                (Op::Register(_) | Op::Variable(_) | Op::Constant(_) | Op::Index(_), _) => {}
                (Op::Element(address), _)
                    if address.storage.is_some() && address.coordinates.is_empty() => {}
                (Op::Binary(BinaryOp::Div | BinaryOp::Rem | BinaryOp::Shr), [_, by]) => {
                    is_total &=
                        is_integer && by.as_constant().is_some_and(|it| (1..32).contains(&it));
                }
                (Op::Binary(BinaryOp::Shl) | Op::Unary(UnaryOp::Minus | UnaryOp::Deref), _) => {
                    is_total = false
                }
                (Op::Binary(_) | Op::Unary(_) | Op::Conditional | Op::Cast(_) | Op::Convert, _) => {
                    is_total &= is_integer
                }
                _ => is_total = false,
            }
        });
        if is_total { Some(scalar) } else { self.if_occupied(scalar) }
    }

    pub fn value(&mut self, value: &Value) -> Option<Lanes> {
        self.has_room().then_some(())?;
        if value.ty.target().is_some() && value.target().is_none() {
            return self.prepared(value).map(Lanes::Address);
        } else if self.is_uniform(value) {
            return self.scalar(value).map(Lanes::Uniform);
        } else if let Some(key) = self.variables.key(value) {
            return self.read(key);
        }
        let ty = &value.ty;
        match (&value.op, &value.operands[..]) {
            (Op::Element(_) | Op::Subscript | Op::Member { .. } | Op::Unary(UnaryOp::Deref), _) => {
                let place = self.prepared(value)?;
                self.load(&place)
            }
            (Op::Index(index), _) => self.index(index, ty),
            (Op::Assign(op), [target, source]) => {
                let source = self.value(source)?;
                self.assignment(target, *op, source).map(|(_, new)| new)
            }
            (Op::Step { up, prefix }, [target]) => {
                let op = if *up { BinaryOp::Add } else { BinaryOp::Sub };
                let (old, new) =
                    self.assignment(target, Some(op), Lanes::Uniform(Value::number(1)))?;
                if *prefix { Some(new) } else { old }
            }
            (Op::Binary(BinaryOp::Comma), [first, second]) => {
                self.value(first).and_then(|_| self.value(second))
            }
            _ if value.is_truth() => self.condition(value).map(|it| self.truth(&it)),
            (Op::Conditional | Op::Select(_), [test, yes, no]) => self.choice([test, yes, no], ty),
            (Op::Binary(op), [left, right]) => {
                let (left, right) = (self.value(left)?, self.value(right)?);
                self.arithmetic(*op, left, right)
            }
            (Op::Unary(op), [only]) => {
                let only = self.value(only)?;
                let only = self.converted(only, ty)?;
                self.unary(*op, only)
            }
            (Op::Cast(_) | Op::Convert, [only]) if matches!(ty.kind, TypeKind::Void) => {
                self.value(only)
            }
            (Op::Cast(_) | Op::Convert, [only]) => {
                self.value(only).and_then(|it| self.converted(it, ty))
            }
            // These steer the compiler's own vectorizer.
            (Op::Masked(..) | Op::Barrier(_) | Op::Opaque, [only]) => self.value(only),
            (Op::Library { .. } | Op::Helper(_) | Op::Runtime(_), _) => self.call(value),
            _ => None,
        }
    }

    /// The target's value before, if it is read, and after.
    fn assignment(
        &mut self,
        target: &Value,
        op: Option<BinaryOp>,
        source: Lanes,
    ) -> Option<(Option<Lanes>, Lanes)> {
        let key = self.variables.key(target);
        let place = if key.is_some() { target.clone() } else { self.prepared(target)? };
        let (old, new) = match op {
            Some(op) => {
                let old = if let Some(key) = key { self.read(key)? } else { self.load(&place)? };
                let old = self.kept(old);
                (Some(old.clone()), self.arithmetic(op, old, source)?)
            }
            None => (None, source),
        };
        let new = self.converted(new, &target.ty)?;
        let new = match key {
            Some(key) => self.assign(key, new).and_then(|()| self.read(key))?,
            None => {
                let new = self.kept(new);
                self.store(&place, new.clone()).map(|()| new)?
            }
        };
        Some((old, new))
    }

    /// The value as it is now.
    pub fn kept(&mut self, value: Lanes) -> Lanes {
        match value {
            Lanes::Uniform(scalar) => Lanes::Uniform(self.keep("t", scalar)),
            Lanes::Varying(it) if it.ramp.is_none() => {
                Lanes::Varying(Varying { parts: self.keep_all("t", it.parts), ..it })
            }
            other => other,
        }
    }

    pub fn converted(&mut self, value: Lanes, to: &Type) -> Option<Lanes> {
        let from = value.ty().clone();
        let value = match value {
            Lanes::Address(pointer) => {
                return to.stands_for(&from).then_some(Lanes::Address(pointer));
            }
            _ if from.is_same_as(to) => return Some(value),
            Lanes::Uniform(scalar) => {
                let converted = scalar.converted(to)?;
                let is_total = !converted.may_raise();
                return if is_total { Some(converted) } else { self.if_occupied(converted) }
                    .map(Lanes::Uniform);
            }
            Lanes::Varying(_) if to.as_integer().is_some_and(|it| it.rank == Rank::Bool) => {
                let test =
                    self.comparison(BinaryOp::Ne, value, Lanes::Uniform(Value::number(0)))?;
                let truth = self.truth(&test);
                return self
                    .varying(truth)
                    .map(|it| Lanes::Varying(Varying { ty: to.clone(), ..it }));
            }
            Lanes::Varying(value) => value,
        };
        let element = lane_type(to)?;
        if let Some((own, wanted)) = from.as_integer().zip(to.as_integer()) {
            let holds_all = wanted.min() <= own.min() && own.max() <= wanted.max();
            let ramp = value.ramp.map(|it| if holds_all { it } else { self.within(it, to) });
            let mut parts: Vec<Value> =
                value.parts.iter().map(|it| self.resized(it, &element)).collect();
            if wanted.bits < 32 && !holds_all {
                parts =
                    parts.iter().map(|it| self.truncated(it, wanted.bits, wanted.signed)).collect();
            }
            return Some(Lanes::Varying(Varying {
                parts,
                ty: to.clone(),
                ramp,
                vanishes: value.vanishes,
            }));
        }
        let value = self.harmless(Lanes::Varying(value), 0)?;
        // Only signed lanes of 32 bits have instructions that convert them.
        let has_instruction = [&value.parts[0].ty, &element]
            .iter()
            .all(|it| it.as_integer().is_none_or(|it| it.signed && it.bits == 32));
        let mut parts = Vec::new();
        for part in &value.parts {
            parts.push(match has_instruction && bytes(&part.ty) >= bytes(&element) {
                true => self.simd(Simd::Convert, [part.clone()], &element),
                false if has_instruction => {
                    let part = self.keep("t", part.clone());
                    self.simd(Simd::Widen, [part], &element)
                }
                false => {
                    let part = self.keep("t", part.clone());
                    let lanes = (0..self.shape.lanes)
                        .map(|it| cast(&self.lane_of(&part, &Index::number(it as i128)), &element));
                    self.gather(lanes.collect(), &element)
                }
            });
        }
        self.converted(
            Lanes::Varying(Varying { parts, ty: element, ramp: None, vanishes: value.vanishes }),
            to,
        )
    }

    /// The low bits of each lane, as a small integer has them.
    fn truncated(&self, part: &Value, bits: u32, signed: bool) -> Value {
        if !signed {
            return lanewise(BinaryOp::BitAnd, part, &Value::number((1 << bits) - 1));
        }
        let spare = Value::number((32 - bits).into());
        let raised = lanewise(BinaryOp::Shl, &self.bits(part, &integer(4, false)), &spare);
        lanewise(BinaryOp::Shr, &self.bits(&raised, &part.ty), &spare)
    }

    fn unary(&mut self, op: UnaryOp, only: Lanes) -> Option<Lanes> {
        match op {
            UnaryOp::Plus => Some(only),
            UnaryOp::Minus if only.ty().as_integer().is_some() => {
                self.arithmetic(BinaryOp::Sub, Lanes::Uniform(Value::number(0)), only)
            }
            UnaryOp::Minus | UnaryOp::Complement => {
                let only = self.varying(only)?;
                let parts =
                    only.parts.iter().map(|it| Op::Unary(op).of([it.clone()], &it.ty)).collect();
                let vanishes = only.vanishes.filter(|_| op == UnaryOp::Minus);
                Some(Lanes::Varying(Varying { vanishes, ..Varying::new(parts, &only.ty) }))
            }
            _ => None,
        }
    }

    /// Two operands of one type as vectors, on which a floating-point operation is harmless.
    pub fn operands(&mut self, left: Lanes, right: Lanes, divides: bool) -> Option<[Varying; 2]> {
        // A mask on such a divisor would turn a multiplication into a division.
        let scales = divides && matches!(&right, Lanes::Uniform(it) if it.is_power_of_two());
        match left.ty().as_integer() {
            Some(_) => Some([self.varying(left)?, self.varying(right)?]),
            None if scales => Some([self.harmless(left, 0)?, self.varying(right)?]),
            None => Some([self.harmless(left, 0)?, self.harmless(right, divides.into())?]),
        }
    }

    pub fn arithmetic(&mut self, op: BinaryOp, left: Lanes, right: Lanes) -> Option<Lanes> {
        let shifts = matches!(op, BinaryOp::Shl | BinaryOp::Shr);
        let ty = if shifts { lane_type(left.ty())? } else { common_type(left.ty(), right.ty())? };
        let (left, right) = (self.converted(left, &ty)?, self.converted(right, &ty)?);
        (!is_comparison(op)).then_some(())?;
        let constant = match (&left, &right) {
            (Lanes::Uniform(left), Lanes::Uniform(right)) => {
                return self.scalar(&binary(op, left, right)).map(Lanes::Uniform);
            }
            (_, Lanes::Uniform(right)) => right.as_constant(),
            _ => None,
        };
        let Some(own) = ty.as_integer() else {
            let [left, right] = self.operands(left, right, op == BinaryOp::Div)?;
            let vanishes = match op {
                BinaryOp::Mul => left.vanishes.or(right.vanishes),
                BinaryOp::Div => left.vanishes,
                _ => left.vanishes.filter(|_| left.vanishes == right.vanishes),
            };
            let parts =
                left.parts.iter().zip(&right.parts).map(|(a, b)| operation(op, a, b)).collect();
            return Some(Lanes::Varying(Varying { vanishes, ..Varying::new(parts, &ty) }));
        };
        if matches!(op, BinaryOp::Div | BinaryOp::Rem) && constant.is_none_or(|it| it <= 0) {
            return self.quotient(op, left, right);
        }
        let is_in_range = constant.is_some_and(|it| (0..own.bits.into()).contains(&it));
        let right = match shifts && !is_in_range {
            true => self.arithmetic(
                BinaryOp::BitAnd,
                right,
                Lanes::Uniform(Value::number((own.bits - 1).into())),
            )?,
            false => right,
        };
        let [left, right] = self.operands(left, right, false)?;
        let ramp = left
            .ramp
            .as_ref()
            .zip(right.ramp.as_ref())
            .and_then(|(a, b)| self.combined(op, a, b, &ty));
        // A lane that does not run may overflow.
        let may_overflow =
            matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Shl);
        let through = integer(bytes(&ty), own.signed && (self.masks.is_empty() || !may_overflow));
        let part = |(a, b)| {
            self.bits(&operation(op, &self.bits(a, &through), &self.bits(b, &through)), &ty)
        };
        let parts = left.parts.iter().zip(&right.parts).map(part).collect();
        Some(Lanes::Varying(Varying { ramp, ..Varying::new(parts, &ty) }))
    }

    /// An integer division, or its remainder, by something other than a positive constant.
    fn quotient(&mut self, op: BinaryOp, left: Lanes, right: Lanes) -> Option<Lanes> {
        let (left, right) = (self.harmless(left, 0)?, self.harmless(right, 1)?);
        let (ty, count) = (left.ty.clone(), Value::number(self.shape.lanes as i128));
        let pairs = self.keep_all("t", left.parts).into_iter().zip(self.keep_all("t", right.parts));
        let part = |(a, b): (Value, Value)| {
            if !ty.is_same_as(&Value::int()) {
                let lanes = (0..self.shape.lanes).map(|it| Index::number(it as i128));
                let each =
                    lanes.map(|it| binary(op, &self.lane_of(&a, &it), &self.lane_of(&b, &it)));
                return self.gather(each.collect(), &ty);
            }
            let divide = Simd::Intrinsic(Intrinsic::Quotient, "PL_QUOTIENT");
            let quotient = self.simd(divide, [count.clone(), a.clone(), b.clone()], &ty);
            match op {
                BinaryOp::Div => quotient,
                _ => lanewise(BinaryOp::Sub, &a, &lanewise(BinaryOp::Mul, &quotient, &b)),
            }
        };
        Some(Lanes::Varying(Varying::new(pairs.map(part).collect(), &ty)))
    }
}

/// An operator on two vectors. One that repeats a scalar is written as that.
fn operation(op: BinaryOp, left: &Value, right: &Value) -> Value {
    let shared = |it: &Value| {
        let is_splat =
            matches!(it.op, Op::Gather(_)) && it.operands.windows(2).all(|it| it[0] == it[1]);
        is_splat.then(|| cast(&it.operands[0], &it.ty))
    };
    match (shared(left), shared(right)) {
        (_, Some(right)) => lanewise(op, left, &right),
        (Some(left), None) => lanewise(op, &left, right),
        (None, None) => lanewise(op, left, right),
    }
}
