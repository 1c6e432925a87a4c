//! Bounds that the sizes put on integers that depend on data, such as a clamped coordinate.
//!
//! They give a subscript's range for the overlap test. A bound is on the value itself, never on
//! something congruent to it.

use super::integers::common;
use super::needs::ORDINARY_SIZE;
use super::polynomial::Polynomial;
use super::walker::{Value, Walker};
use super::{Result, sets, syntax};
use crate::ir::region::{FunctionId, SymbolId};
use crate::ir::tree::{BinaryOp, Callee, Expr, ExprKind, UnaryOp};
use crate::ir::types::Integer;
use std::collections::BTreeMap;

/// The least and the greatest value, where they are known.
pub type Limits = [Option<Polynomial>; 2];

pub const LEAST: usize = 0;
pub const GREATEST: usize = 1;

/// What a condition has shown: one limit of an expression.
#[derive(Clone)]
struct Fact<'e> {
    of: &'e Expr,
    end: usize,
    limit: Polynomial,
}

impl Walker<'_> {
    pub fn both_limits(&mut self, expr: &Expr) -> Option<[Polynomial; 2]> {
        let [least, greatest] = self.limits(expr, expr.ty.as_integer()?);
        Some([least?, greatest?])
    }

    /// Those of the expression after conversion to a type.
    pub fn limits(&mut self, expr: &Expr, to: Integer) -> Limits {
        if syntax::has_side_effects(expr) {
            return Limits::default();
        }
        // Parts of it may be skipped, so nothing that it loads is certain.
        let conditional = std::mem::replace(&mut self.conditional, true);
        let limits = self.limits_as(expr, to, &[]);
        self.conditional = conditional;
        limits
    }

    fn limits_as(&mut self, expr: &Expr, to: Integer, facts: &[Fact]) -> Limits {
        let Some(from) = expr.ty.as_integer() else { return self.truncated(expr, to) };
        let limits = self.own_limits(expr, from, facts);
        self.kept_by(limits, [from.min() < to.min(), to.max() < from.max()], to)
    }

    /// The limits, if they lie within the type at each end at which the value may leave it.
    fn kept_by(&mut self, limits: Limits, may_leave: [bool; 2], ty: Integer) -> Limits {
        let fits = self.attempt(|this| {
            let mut ends = limits.iter().zip(may_leave).filter(|&(_, may_leave)| may_leave);
            ends.try_for_each(|(limit, _)| this.require_in(limit.as_ref()?, ty, "an integer"))
        });
        fits.map_or_else(Limits::default, |()| limits)
    }

    fn own_limits(&mut self, expr: &Expr, ty: Integer, facts: &[Fact]) -> Limits {
        let exact = self.attempt(|this| {
            let value = this.integer(expr)?;
            this.exact(value, ty, expr)
        });
        if exact.is_some() {
            return [exact.clone(), exact];
        }
        let found = match &expr.kind {
            ExprKind::Variable(symbol) => {
                let value = self.bindings.get(symbol).map(|binding| binding.value.clone());
                value.map(|value| self.limits_of(value, ty))
            }
            ExprKind::Cast(_, operand) => Some(self.limits_as(operand, ty, facts)),
            ExprKind::Binary(operator, left, right) => {
                self.attempt(|this| this.operation_limits(*operator, [left, right], ty, facts))
            }
            ExprKind::Conditional(test, yes, no) => self.nested(|this| {
                let [yes, no] = [(yes, true), (no, false)].map(|(side, holds)| {
                    let facts = [facts, &this.shown_by(test, holds, facts)].concat();
                    this.limits_as(side, ty, &facts)
                });
                this.either_limits(yes, no)
            }),
            ExprKind::Call(Callee::Helper(id), arguments) if self.self_contained[id.0] => {
                self.returned_limits(*id, arguments, facts)
            }
            ExprKind::Call(Callee::Pure(_), _) => Some(self.rounded(expr)),
            _ => None,
        };
        let mut limits = found.unwrap_or_default();
        if limits.iter().any(Option::is_none) {
            let narrow = self.between(expr, ty).unwrap_or(Value::Unknown);
            let ([least, greatest], [low, high]) = (limits, self.limits_of(narrow, ty));
            limits = [least.or(low), greatest.or(high)];
        }
        for fact in facts.iter().filter(|fact| syntax::same(fact.of, expr)) {
            limits[fact.end] = Some(fact.limit.clone());
        }
        limits
    }

    /// Those of a variable of type `ty` that is bound to the value.
    pub fn limits_of(&mut self, value: Value, ty: Integer) -> Limits {
        let [least, greatest] = match value {
            Value::Between(low, high) => [low, high].map(|end| Some(self.constant(end))),
            Value::Limited(limits) => limits,
            Value::Integer(value) => {
                let value = Some(value.at_depth(self.depth()));
                self.kept_by([value.clone(), value], [self.is_ring(ty), false], ty)
            }
            _ => Limits::default(),
        };
        let least = least.or_else(|| (!ty.signed).then(|| self.constant(0)));
        [least, greatest].map(|limit| Some(limit?.at_depth(self.depth())))
    }

    fn operation_limits(
        &mut self,
        operator: BinaryOp,
        operands: [&Expr; 2],
        ty: Integer,
        facts: &[Fact],
    ) -> Option<Limits> {
        use BinaryOp::{Add, Div, Mul, Rem, Shr, Sub};
        matches!(operator, Add | Sub | Mul | Rem | Div | Shr).then_some(())?;
        let [mut a, mut b] = operands.map(|operand| self.limits_as(operand, ty, facts));
        let sum = |a: &Limits, b: &Limits| {
            [LEAST, GREATEST].map(|end| Some(a[end].as_ref()?.add(b[end].as_ref()?)))
        };
        let limits = match operator {
            Add => sum(&a, &b),
            Sub => sum(&a, &[GREATEST, LEAST].map(|end| Some(b[end].as_ref()?.scale(-1)))),
            Div | Shr => self.quotient_range(operator, a, fixed(&b)?, operands[1])?,
            Mul if fixed(&a).or(fixed(&b)).is_none() => self.product_range(a, b)?,
            _ => {
                if operator == Mul && fixed(&b).is_none() {
                    std::mem::swap(&mut a, &mut b);
                }
                let by = fixed(&b)?;
                self.require_not_negative(by)?;
                if operator == Rem {
                    return Some(self.remainder_limits(&a, by));
                }
                a.map(|limit| self.product(&limit?, by))
            }
        };
        Some(self.kept_by(limits, [self.is_ring(ty); 2], ty))
            .filter(|ends| ends.iter().any(Option::is_some))
    }

    pub fn require_not_negative(&mut self, factor: &Polynomial) -> Option<()> {
        let negative = self.affine(factor)?.non_negative_set().complement();
        self.avoid(&negative, || "a factor in a subscript is not negative".into())
    }

    fn remainder_limits(&self, dividend: &Limits, divisor: &Polynomial) -> Limits {
        let greatest = divisor.add(&self.constant(-1));
        let least = match dividend[LEAST].as_ref().and_then(Polynomial::as_constant) {
            Some(0..) => self.constant(0),
            _ => greatest.scale(-1),
        };
        [Some(least), Some(greatest)]
    }

    fn returned_limits(
        &mut self,
        id: FunctionId,
        arguments: &[Expr],
        facts: &[Fact],
    ) -> Option<Limits> {
        let helper = &self.region.helpers[id.0];
        let values = helper.parameters.iter().zip(arguments).map(|(&parameter, argument)| {
            let Some(ty) = self.region.symbol(parameter).ty.as_integer() else {
                return Value::Unknown;
            };
            let exact = self.attempt(|this| this.converted(argument, ty)).map(Value::Integer);
            exact.unwrap_or_else(|| Value::limited(self.limits_as(argument, ty, facts)))
        });
        let values = values.collect();
        let results =
            Results { ty: helper.result.as_integer()?, depth: self.depth(), each: vec![] };
        let outer = self.results.replace(results);
        let walked = self.visit_helper(id, values);
        let results = std::mem::replace(&mut self.results, outer)?;
        walked?.ok()?;
        results.each.into_iter().reduce(|a, b| self.either_limits(a, b))
    }

    /// Notes what the helper returns here, if its limits are being sought.
    pub fn note_result(&mut self, value: &Expr) {
        let Some(mut results) = self.results.take() else { return };
        let is_outside_loops = results.depth == self.depth();
        results.each.push(match is_outside_loops {
            true => self.limits(value, results.ty),
            false => Limits::default(),
        });
        self.results = Some(results);
    }

    /// The limits of a value that has one or the other.
    pub fn either_limits(&mut self, a: Limits, b: Limits) -> Limits {
        [(LEAST, 1), (GREATEST, -1)].map(|(end, sign)| {
            let (a, b) = (a[end].as_ref()?.scale(sign), b[end].as_ref()?.scale(sign));
            Some(self.attempt(|this| this.lesser(a, b))?.scale(sign))
        })
    }

    /// Where one of them is the lesser in every ordinary call, that is assumed.
    fn lesser(&mut self, a: Polynomial, b: Polynomial) -> Option<Polynomial> {
        let gap = b.add(&a.scale(-1));
        let is_total = gap.terms().all(|(_, by)| self.domain.is_subset(&by.domain()) == Ok(true));
        (is_total && !gap.products.values().any(sets::varies)).then_some(())?;
        let gap = self.affine(&gap)?;
        for (candidate, margin) in [(&a, gap.clone()), (&b, gap.neg())] {
            let beaten = margin.non_negative_set().complement();
            let reached = self.domain.intersect(&beaten).params();
            if self.parameters.ordinary(&reached, ORDINARY_SIZE).ok()?.is_empty().ok()? {
                self.avoid(&beaten, || "the bounds of a clamp are in order".into())?;
                return Some(candidate.clone());
            }
        }
        self.choice(&gap.non_negative_set(), &a, &b)
    }

    /// What follows from the comparisons in a condition, if it holds or if it fails.
    fn shown_by<'e>(&mut self, test: &'e Expr, holds: bool, facts: &[Fact]) -> Vec<Fact<'e>> {
        match (&test.kind, holds) {
            (ExprKind::Unary(UnaryOp::Not, operand), _) => self.shown_by(operand, !holds, facts),
            (ExprKind::Binary(BinaryOp::And, left, right), true)
            | (ExprKind::Binary(BinaryOp::Or, left, right), false) => {
                [left, right].map(|part| self.shown_by(part, holds, facts)).concat()
            }
            _ => self.shown_by_comparison(test, holds, facts).unwrap_or_default(),
        }
    }

    fn shown_by_comparison<'e>(
        &mut self,
        test: &'e Expr,
        holds: bool,
        facts: &[Fact],
    ) -> Option<Vec<Fact<'e>>> {
        let (small, large, gap) = syntax::ordering(test, holds)?;
        let ty = common(small.ty.as_integer()?, large.ty.as_integer()?);
        let sides = [(small, large, GREATEST, -gap), (large, small, LEAST, gap)];
        let shown = sides.into_iter().filter_map(|(of, other, end, gap)| {
            (ty.min() <= of.ty.as_integer()?.min()).then_some(())?;
            let limit = self.limits_as(other, ty, facts)[end].take()?;
            Some(Fact { of, end, limit: limit.add(&self.constant(gap)) })
        });
        Some(shown.collect())
    }

    /// Walks the sides of an `if` on data, each with what the test shows of the variables in
    /// subscripts. The `if` may change the variables that are `written`.
    pub fn branch_with_limits(
        &mut self,
        test: &Expr,
        written: &syntax::Symbols,
        mut side: impl FnMut(&mut Self, bool) -> Result<()>,
    ) -> Result<()> {
        let outcomes = self.outcomes(test, false);
        self.visit(test)?;
        let tests_subscript = !outcomes.exact
            && !syntax::has_side_effects(test)
            && syntax::mentions(test, &self.addressing);
        let (before, mut open) = (self.bindings.clone(), Vec::new());
        let mut changed = syntax::Symbols::new();
        self.branch(&outcomes, |this, holds| {
            let narrowed =
                if tests_subscript { this.narrowed(test, holds, written) } else { BTreeMap::new() };
            for (symbol, value) in narrowed {
                this.bind(symbol, value, this.is_stored(symbol));
                changed.insert(symbol);
            }
            side(this, holds)?;
            if tests_subscript && !this.domain.is_empty()? {
                open.push(this.bindings.clone());
            }
            Ok(())
        })?;
        // Where one side jumps away, what the other has shown stays true.
        let after = if let [only] = &open[..] { only } else { &before };
        for symbol in changed.difference(written) {
            self.bindings.extend(after.get(symbol).map(|binding| (*symbol, binding.clone())));
        }
        Ok(())
    }

    /// A table's subscript or a read index is better known as it is, unless it is being clamped.
    fn narrowed(
        &mut self,
        test: &Expr,
        holds: bool,
        written: &syntax::Symbols,
    ) -> BTreeMap<SymbolId, Value> {
        let conditional = std::mem::replace(&mut self.conditional, true);
        let facts = self.shown_by(test, holds, &[]);
        let narrowed = facts.iter().filter_map(|fact| {
            let symbol = syntax::as_variable(fact.of).filter(|it| self.addressing.contains(it))?;
            match self.bindings.get(&symbol)?.value {
                Value::Unknown | Value::Limited(_) => {}
                Value::Between(..) | Value::Loaded(_) if written.contains(&symbol) => {}
                _ => return None,
            }
            let limits = self.own_limits(fact.of, fact.of.ty.as_integer()?, &facts);
            Some((symbol, Value::limited(limits)))
        });
        let mut narrowed: BTreeMap<_, _> = narrowed.collect();
        narrowed.extend(self.narrowed_real(test, holds));
        self.conditional = conditional;
        narrowed
    }
}

/// What a helper has been seen to return.
pub struct Results {
    ty: Integer,
    /// Of the call.
    depth: usize,
    each: Vec<Limits>,
}

impl Value {
    pub fn limited(limits: Limits) -> Value {
        let constants = limits.each_ref().map(|limit| limit.as_ref()?.as_constant());
        match (constants, &limits) {
            ([Some(low), Some(high)], _)
                if super::intervals::is_narrow(low.into(), high.into()) =>
            {
                Value::Between(low, high)
            }
            (_, [None, None]) => Value::Unknown,
            _ => Value::Limited(limits),
        }
    }
}

/// The one value between the limits, if it is the same throughout the region.
fn fixed([least, greatest]: &Limits) -> Option<&Polynomial> {
    let (least, greatest) = (least.as_ref()?, greatest.as_ref()?);
    (greatest.add(&least.scale(-1)).as_constant() == Some(0) && !least.varies()).then_some(least)
}
