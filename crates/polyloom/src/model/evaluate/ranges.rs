//! The ranges of integers that depend on data or are not affine, with polynomials as their bounds.
//!
//! They give a subscript's range for the overlap test. The method is that of [`crate::ir::ranges`]:
//!
//! ```c
//! x < 0 ? 0 : x >= w ? w - 1 : x    /* from 0 to w - 1, given that w is positive */
//! y * h / rows                      /* what the division gives at the first and the last y */
//! ```
//!
//! An end that no polynomial gives is taken from the constant bounds, where those are close.

use super::{Evaluator, Value};
use crate::ir::ranges::{self, Bound, Fact, GREATEST, Knowledge, LEAST, Order, Range, constants};
use crate::ir::region::{FunctionId, Region, SymbolId};
use crate::ir::syntax::{self, Symbols};
use crate::ir::tree::{BinaryOp, Callee, Expr, ExprKind};
use crate::ir::types::{Integer, Type, TypeKind};
use crate::model::symbolic::{Context, ORDINARY_SIZE, Polynomial, Scoped, sets};
use crate::model::walk;
use std::collections::BTreeMap;

/// A wider interval says nothing of use about a table.
const WIDEST: i128 = 1 << 20;

type Limits = Range<Polynomial>;

fn is_narrow([low, high]: [i128; 2]) -> bool {
    (0..=WIDEST).contains(&(high - low))
}

impl<'a> Knowledge<'a> for Evaluator<'a> {
    fn region(&self) -> &'a Region {
        self.region
    }

    fn interval(&mut self, node: &Expr) -> Option<[i128; 2]> {
        let ends = match &node.kind {
            ExprKind::Macro { name, value, overridable } => {
                let value = i64::try_from(*value).ok()?;
                self.cx.assume_macro(name, value, *overridable);
                [value; 2]
            }
            ExprKind::Variable(symbol) => match self.value(*symbol)? {
                Value::Between(low, high) => [*low, *high],
                Value::Integer(value) => [value.as_constant()?; 2],
                _ => return None,
            },
            ExprKind::Binary(BinaryOp::Shr, left, _) if self.has_closer_range(left) => {
                return node.ty.as_integer().map(|ty| [ty.min(), ty.max()]);
            }
            _ => return None,
        };
        Some(ends.map(i128::from))
    }

    fn nested<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.descend()?;
        let result = evaluate(self);
        self.nesting -= 1;
        Some(result)
    }
}

impl<'a> Bound<Evaluator<'a>> for Polynomial {
    const SPLITS_TESTS: bool = true;

    fn known(ev: &mut Evaluator, expr: &Expr, _: &[Fact<Self>]) -> Option<Limits> {
        let Some(ty) = expr.ty.as_integer() else { return Some(Limits::default()) };
        let exact = ev.attempt(|ev| ev.integer(expr).and_then(|it| ev.cx.exact(it, ty, expr)))?;
        Some([Some(exact.clone()), Some(exact)])
    }

    fn node(ev: &mut Evaluator, expr: &Expr, facts: &[Fact<Self>]) -> Option<Limits> {
        use BinaryOp::{Add, Div, Mul, Rem, Shr, Sub};
        let ty = expr.ty.as_integer()?;
        match &expr.kind {
            ExprKind::Variable(symbol) => Some(ev.value(*symbol)?.clone().range(&mut ev.cx, ty)),
            ExprKind::Binary(operator @ (Add | Sub | Mul | Rem | Div | Shr), left, right) => ev
                .attempt(|ev| {
                    let [a, b] = [left, right].map(|it| ranges::range_as(ev, it, &expr.ty, facts));
                    operation(&mut ev.cx, *operator, [a, b], right, ty)
                }),
            ExprKind::Call(Callee::Helper(id), arguments)
                if ev.variables.is_self_contained(*id) =>
            {
                ev.returned_range(*id, arguments, facts)
            }
            ExprKind::Call(Callee::Pure(name), arguments) => ev.rounded(name, arguments.first()?),
            _ => None,
        }
    }

    fn completed(ev: &mut Evaluator, expr: &Expr, range: Limits) -> Limits {
        let Some(ty) = expr.ty.as_integer().filter(|_| range.iter().any(Option::is_none)) else {
            return range;
        };
        let narrow = ev.between(expr, &expr.ty).map(|[low, high]| Value::Between(low, high));
        let ([least, greatest], [low, high]) =
            (range, narrow.unwrap_or_default().range(&mut ev.cx, ty));
        [least.or(low), greatest.or(high)]
    }

    fn converted(ev: &mut Evaluator, expr: &Expr, range: Limits, to: &Type) -> Limits {
        match (expr.ty.as_integer(), to.as_integer()) {
            (Some(from), Some(to)) => {
                kept_by(&mut ev.cx, range, [from.min() < to.min(), to.max() < from.max()], to)
            }
            (_, to) => to.and_then(|to| ev.truncated(expr, to)).unwrap_or_default(),
        }
    }

    fn outer(ev: &mut Evaluator, end: usize, a: &Self, b: &Self) -> Option<Self> {
        let sign = if end == LEAST { 1 } else { -1 };
        Some(ev.cx.attempt(|cx| lesser(cx, a.scale(sign), b.scale(sign)))?.scale(sign))
    }

    fn ordered(ev: &mut Evaluator, order: Order, facts: &[Fact<Self>]) -> Limits {
        let Order { small, large, gap, .. } = order;
        let sides = [(small, large, GREATEST, -gap), (large, small, LEAST, gap)];
        ranges::reversed(sides.map(|(of, other, end, gap)| {
            let ty = syntax::common_type(small, large)?;
            (ty.min() <= of.ty.as_integer()?.min()).then_some(())?;
            let mut range: Limits =
                ranges::range_as(ev, other, &TypeKind::Integer(ty).into(), facts);
            Some(range[end].take()?.add(&ev.cx.constant(gap)))
        }))
    }
}

impl From<Limits> for Value {
    fn from(range: Limits) -> Value {
        match (range.each_ref().map(|end| end.as_ref()?.as_constant()), &range) {
            ([Some(low), Some(high)], _) if is_narrow([low.into(), high.into()]) => {
                Value::Between(low, high)
            }
            (_, [None, None]) => Value::Unknown,
            _ => Value::Limited(range),
        }
    }
}

impl Value {
    /// That of a variable of type `ty` which is bound to the value.
    pub(super) fn range(self, cx: &mut Context, ty: Integer) -> Limits {
        let [least, greatest] = match self {
            Value::Between(low, high) => [low, high].map(|end| Some(cx.constant(end))),
            Value::Limited(range) => range,
            Value::Integer(value) => {
                let value = Some(value.at_depth(cx.depth()));
                kept_by(cx, [value.clone(), value], [cx.is_ring(ty), false], ty)
            }
            _ => Limits::default(),
        };
        let least = least.or_else(|| (!ty.signed).then(|| cx.constant(0)));
        [least, greatest].map(|end| Some(end?.at_depth(cx.depth())))
    }
}

impl Evaluator<'_> {
    /// The constant bounds of the expression converted to a type, if they are close.
    pub(super) fn between(&mut self, expr: &Expr, to: &Type) -> Option<[i64; 2]> {
        (!syntax::has_side_effects(expr)).then_some(())?;
        self.attempt(|this| {
            let [low, high] =
                constants::interval(this, expr, to, &[]).filter(|&it| is_narrow(it))?;
            Some([low.try_into().ok()?, high.try_into().ok()?])
        })
    }

    /// The range of the expression converted to an integer type.
    pub fn range_of(&mut self, expr: &Expr, to: &Type) -> Limits {
        match syntax::has_side_effects(expr) {
            true => Limits::default(),
            false => self.perhaps(true, |this| ranges::range_as(this, expr, to, &[])),
        }
    }

    /// Whether the expression is a counter times a size, as in the fixed-point `(x * step) >> 16`.
    /// Its type then says far less than its range.
    fn has_closer_range(&mut self, expr: &Expr) -> bool {
        let mark = self.cx.mark();
        let value = (!syntax::reaches_memory(expr)).then(|| self.integer(expr)).flatten();
        self.cx.roll_back(mark);
        value.is_some_and(|value| value.has_varying_product()) && self.cx.seeks_ranges()
    }

    fn returned_range(
        &mut self,
        id: FunctionId,
        arguments: &[Expr],
        facts: &[Fact<Polynomial>],
    ) -> Option<Limits> {
        let parameters = self.region.helpers[id.0].parameters.iter();
        let values = parameters.zip(arguments).map(|(&parameter, argument)| {
            let ty = &self.region.symbol(parameter).ty;
            let Some(integer) = ty.as_integer() else { return Value::Unknown };
            let exact = self.attempt(|this| this.converted(argument, integer));
            exact.map_or_else(|| ranges::range_as(self, argument, ty, facts).into(), Value::Integer)
        });
        let values = values.collect();
        let returned = walk::returned_ranges(self, id, values)?;
        returned.into_iter().reduce(|a, b| ranges::hull(self, &a, &b))
    }

    /// The variables in subscripts whose ranges a test narrows. A table's subscript or a read index is
    /// better known as it is, unless it is `written`, as when it is being clamped, or the test bounds
    /// the index at both ends.
    pub fn narrowed(
        &mut self,
        test: &Expr,
        holds: bool,
        written: &Symbols,
    ) -> BTreeMap<SymbolId, Value> {
        let facts: Vec<Fact<Polynomial>> = ranges::given(self, test, holds, &[]);
        let narrowed = facts.iter().filter_map(|fact| {
            let id = fact.of.variable().filter(|&id| self.variables.decides_address(id))?;
            let has_end =
                |end| facts.iter().any(|it| it.end == end && it.of.variable() == Some(id));
            match self.value(id)? {
                Value::Unknown | Value::Limited(_) => {}
                Value::Between(..) | Value::Loaded(_) if written.contains(&id) => {}
                Value::Loaded(_) if has_end(LEAST) && has_end(GREATEST) => {}
                _ => return None,
            }
            Some((id, ranges::range(self, fact.of, &facts).into()))
        });
        let mut narrowed: BTreeMap<_, _> = narrowed.collect();
        let facts = ranges::given(self, test, holds, &[]);
        narrowed.extend(facts.iter().filter_map(|fact| self.narrowed_real(fact)));
        narrowed.extend(self.tested_reals(test, holds));
        narrowed
    }
}

/// The range, if it lies within the type at each end at which the value may leave it.
fn kept_by(cx: &mut Context, range: Limits, may_leave: [bool; 2], ty: Integer) -> Limits {
    let fits = cx.attempt(|cx| {
        let mut ends = range.iter().zip(may_leave).filter(|&(_, may_leave)| may_leave);
        ends.try_for_each(|(end, _)| cx.require_in(end.as_ref()?, ty, "an integer"))
    });
    fits.map_or_else(Limits::default, |()| range)
}

/// The range of an operation in a type, whose right operand is `source`.
fn operation(
    cx: &mut Context,
    operator: BinaryOp,
    [a, b]: [Limits; 2],
    source: &Expr,
    ty: Integer,
) -> Option<Limits> {
    let range = match (operator, fixed(&a), fixed(&b)) {
        (BinaryOp::Add, ..) => ranges::end_by_end(&a, &b, |_, a, b| Some(a.add(b))),
        (BinaryOp::Sub, ..) => {
            ranges::end_by_end(&a, &ranges::reversed(b), |_, a, b| Some(a.sub(b)))
        }
        (BinaryOp::Div | BinaryOp::Shr, _, by) => quotient(cx, operator, a, &by?, source)?,
        (BinaryOp::Rem, _, by) => {
            let greatest = not_negative(cx, &by?)?.add(&cx.constant(-1));
            let least = match a[LEAST].as_ref().and_then(Polynomial::as_constant) {
                Some(0..) => cx.constant(0),
                _ => greatest.scale(-1),
            };
            return Some([Some(least), Some(greatest)]);
        }
        (_, _, Some(by)) => scaled(cx, a, &by)?,
        (_, Some(by), None) => scaled(cx, b, &by)?,
        (_, None, None) => {
            let (a, b) = (overall(cx, a)?, overall(cx, b)?);
            not_negative(cx, &a[LEAST]).and_then(|_| not_negative(cx, &b[LEAST]))?;
            [LEAST, GREATEST].map(|end| cx.product(&a[end], &b[end]))
        }
    };
    Some(kept_by(cx, range, [cx.is_ring(ty); 2], ty))
        .filter(|ends| ends.iter().any(Option::is_some))
}

/// The one value in the range, if it is the same throughout the region.
fn fixed([least, greatest]: &Limits) -> Option<Polynomial> {
    let (least, greatest) = (least.as_ref()?, greatest.as_ref()?);
    (greatest.plainly_equals(least) && !least.varies()).then(|| least.clone())
}

/// The factor, which is assumed not to be negative.
fn not_negative<'p>(cx: &mut Context, factor: &'p Polynomial) -> Option<&'p Polynomial> {
    let negative = cx.affine(factor)?.non_negative_set().complement();
    cx.avoid(&negative, || "a factor in a subscript is not negative".into()).map(|()| factor)
}

fn scaled(cx: &mut Context, range: Limits, by: &Polynomial) -> Option<Limits> {
    not_negative(cx, by)?;
    Some(range.map(|end| cx.product(&end?, by)))
}

/// The range of `dividend / by` or `dividend >> by`, where `by` is the value of `source`.
fn quotient(
    cx: &mut Context,
    operator: BinaryOp,
    dividend: Limits,
    by: &Polynomial,
    source: &Expr,
) -> Option<Limits> {
    let (ends, divisor) = (overall(cx, dividend)?, cx.affine(by)?);
    let constant = cx.fixed(&divisor);
    let range = ends.map(|end| {
        let value = cx.affine(&end)?;
        let quotient = match (operator, constant) {
            (BinaryOp::Shr, Some(bits @ 0..=40)) => value.scale_down(1 << bits).floor(),
            (BinaryOp::Shr, _) => return None,
            _ if constant.is_some_and(|by| by <= 0) => return None,
            // The other end needs the divisor to be positive.
            _ if end.as_constant() == Some(0) => value,
            _ => cx.divided(operator, &value, &divisor, source)?,
        };
        Some(quotient.into())
    });
    range.iter().all(Option::is_some).then_some(range)
}

/// Where one of them is the lesser in every ordinary call, that is assumed.
fn lesser(cx: &mut Context, a: Polynomial, b: Polynomial) -> Option<Polynomial> {
    let gap = b.sub(&a);
    let is_total = gap.terms().all(|(_, by)| cx.domain().is_subset(&by.domain()) == Ok(true));
    (is_total && !gap.has_varying_product()).then_some(())?;
    let gap = cx.affine(&gap)?;
    for (candidate, margin) in [(&a, gap.clone()), (&b, gap.neg())] {
        let beaten = margin.non_negative_set().complement();
        let reached = cx.domain().intersect(&beaten).params();
        if cx.parameters().ordinary(&reached, ORDINARY_SIZE).ok()?.is_empty().ok()? {
            cx.avoid(&beaten, || "the bounds of a clamp are in order".into())?;
            return Some(candidate.clone());
        }
    }
    cx.choice(&gap.non_negative_set(), &a, &b)
}

/// Bounds that hold for all the current iterations at once.
pub(super) fn overall(cx: &mut Context, range: Limits) -> Option<[Polynomial; 2]> {
    let [Some(least), Some(greatest)] = range else { return None };
    (cx.seeks_ranges() && cx.domain().is_bounded().ok()?).then_some(())?;
    Some([extreme(cx, &least, LEAST)?, extreme(cx, &greatest, GREATEST)?])
}

fn extreme(cx: &mut Context, value: &Polynomial, end: usize) -> Option<Polynomial> {
    let (depth, mut sum) = (cx.depth(), cx.constant(0));
    for (monomial, by) in value.at_depth(depth).terms() {
        let mut by = by.clone();
        if sets::varies(&by) {
            cx.assume_not_negative(monomial, &cx.domain().params()).ok()?;
            let values = sets::values(&by, cx.domain()).as_range();
            let extreme = if end == LEAST { values.dim_min(0) } else { values.dim_max(0) };
            by = sets::simplified(&sets::at_depth(&extreme, depth), cx.domain()).ok()?;
        }
        sum = sum.add(&Polynomial::term(monomial.to_vec(), by));
    }
    Some(sum)
}
