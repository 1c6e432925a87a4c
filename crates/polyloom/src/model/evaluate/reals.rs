//! The range of a subscript that comes from floating-point arithmetic on counters, as in
//! `in[(int)(x * scale)]`.
//!
//! Rounding never reverses an order. So each bound is the user's own expression, in its own types,
//! at one end of the counters. It is a formula, and becomes a parameter when it becomes an integer.
//!
//! The original may never compute those bounds, so generated code turns traps off and restores the flags
//! around them. Their operands are volatile, which keeps the compiler from computing them earlier.

use super::ranges::overall;
use super::{Evaluator, Value};
use crate::ir::ranges::{self, Bound, Fact, GREATEST, LEAST, Order, Range, end_by_end, reversed};
use crate::ir::region::SymbolId;
use crate::ir::syntax;
use crate::ir::tree::BinaryOp::{self, Add, And, Div, Ge, Gt, Le, Lt, Mul, Shl, Sub};
use crate::ir::tree::{Callee, Expr, ExprKind, UnaryOp};
use crate::ir::types::{Float, Integer, Rank, Type, TypeKind};
use crate::model::scop::formula::{Formula, Operator, Scalar};
use crate::model::symbolic::{Entry, Polynomial, Scoped, Style, sets};
use itertools::Itertools;

/// The most characters of a bound and its provisos.
const LONGEST: usize = 800;

/// The functions that round to a whole number, without their suffixes.
const ROUNDINGS: [&str; 6] = ["floor", "ceil", "trunc", "round", "rint", "nearbyint"];

#[derive(Clone, PartialEq)]
pub struct Real {
    /// It binds like a cast.
    value: Formula,
    /// Conditions without which it is no bound.
    provisos: Vec<Formula>,
}

impl Real {
    fn with(&self, other: &Real, value: Formula) -> Real {
        Real {
            value,
            provisos: self.provisos.iter().chain(&other.provisos).unique().cloned().collect(),
        }
    }

    fn is_zero(&self) -> bool {
        self.value.as_literal() == Some(0.0)
    }
}

fn point(value: Formula) -> Range<Real> {
    let bound = Some(Real { value, provisos: Vec::new() });
    [bound.clone(), bound]
}

fn is_point([least, greatest]: &Range<Real>) -> bool {
    least == greatest
}

fn if_bounded(range: Range<Real>) -> Option<Range<Real>> {
    range.iter().all(Option::is_some).then_some(range)
}

/// The range after an operation that keeps the order.
fn mapped(range: Range<Real>, change: impl Fn(&Formula) -> Formula) -> Range<Real> {
    range.map(|end| end.map(|end| Real { value: change(&end.value), ..end }))
}

fn combined(operator: BinaryOp, a: Range<Real>, b: Range<Real>) -> Option<Range<Real>> {
    let (a, mut b) = match operator {
        Add => (a, b),
        Sub => (a, reversed(b)),
        Mul if is_point(&a) => (b, a),
        Mul | Div if is_point(&b) => (a, b),
        _ => return None,
    };
    if matches!(operator, Mul | Div) && !is_point(&a) {
        for by in b.iter_mut().flatten().filter(|by| by.value.as_literal().is_none()) {
            by.provisos.push(by.value.binary(Gt, 0));
        }
    }
    Some(end_by_end(&a, &b, |_, a, b| {
        Some(a.with(b, a.value.binary(operator, b.value.clone()).grouped()))
    }))
}

/// Absent for `long double` too, since the x87 has flags of its own.
fn scalar(ty: &Type) -> Option<Scalar> {
    match ty.kind {
        TypeKind::Float(Float::Single) => Some(Scalar::Float),
        TypeKind::Float(Float::Double) => Some(Scalar::Double),
        _ => None,
    }
}

/// Whether it is one of these functions of `math.h`, with any suffix for its type.
fn is_among(name: &str, stems: &[&str]) -> bool {
    stems.iter().any(|stem| matches!(name.strip_prefix(stem), Some("" | "f" | "l")))
}

impl<'a> Bound<Evaluator<'a>> for Real {
    fn known(ev: &mut Evaluator, expr: &Expr, facts: &[Fact<Real>]) -> Option<Range<Real>> {
        match expr.ty.as_integer() {
            Some(_) => Some(ev.aside(|ev| ev.integer_as_real(expr, facts)).unwrap_or_default()),
            None => scalar(&expr.ty).is_none().then(Range::default),
        }
    }

    fn node(ev: &mut Evaluator, expr: &Expr, facts: &[Fact<Real>]) -> Option<Range<Real>> {
        let mut range = |operand| if_bounded(ranges::range(ev, operand, facts));
        Some(match &expr.kind {
            ExprKind::Constant(text) => {
                let text = &**expr.spelling.as_ref().unwrap_or(text);
                let is_plain = text.chars().all(|c| c.is_alphanumeric() || c == '.');
                point(if is_plain { text.into() } else { Formula::from(text).operand() })
            }
            ExprKind::Unary(UnaryOp::Minus, operand) => {
                mapped(reversed(range(operand)?), |value| value.under(Operator::Minus).grouped())
            }
            ExprKind::Binary(operator, a, b) => combined(*operator, range(a)?, range(b)?)?,
            ExprKind::Call(Callee::Pure(name), arguments) => match &arguments[..] {
                [only] if is_among(name, &ROUNDINGS) => {
                    mapped(range(only)?, |value| value.under(Operator::Call(name.clone())))
                }
                [a, b] if is_among(name, &["fmin", "fmax"]) => {
                    end_by_end(&range(a)?, &range(b)?, |_, a, b| {
                        let values = [a.value.clone(), b.value.clone()];
                        Some(a.with(b, Formula::new(Operator::Call(name.clone()), values)))
                    })
                }
                _ => return None,
            },
            ExprKind::Variable(id) => match ev.value(*id) {
                Some(Value::Real(range)) => range.clone(),
                None if ev.variables.has_entry_value(*id) => {
                    ev.watch_variable(*id, false);
                    let name = Formula::from(&*ev.region.symbol(*id).name);
                    point(name.under(Operator::Volatile(scalar(&expr.ty)?)))
                }
                _ => return None,
            },
            _ => return None,
        })
    }

    fn completed(_: &mut Evaluator, _: &Expr, range: Range<Real>) -> Range<Real> {
        let is_short = |end: &Real| {
            let parts = end.provisos.iter().chain([&end.value]);
            parts.map(|part| part.to_string().len()).sum::<usize>() <= LONGEST
        };
        range.map(|end| end.filter(is_short))
    }

    fn converted(_: &mut Evaluator, expr: &Expr, range: Range<Real>, to: &Type) -> Range<Real> {
        match scalar(to) {
            _ if expr.ty.is_same_as(to) => range,
            Some(to) => mapped(range, |value| value.cast(to)),
            None => Range::default(),
        }
    }

    /// Zero is taken to be the lesser.
    fn outer(_: &mut Evaluator, end: usize, a: &Real, b: &Real) -> Option<Real> {
        let (a, b) = if b.is_zero() == (end == LEAST) { (b, a) } else { (a, b) };
        let beats = a.value.binary(if end == LEAST { Le } else { Ge }, b.value.clone());
        let mut joined = a.with(b, a.value.clone());
        if a.is_zero() != b.is_zero() {
            joined.provisos.push(beats);
        } else if a.value != b.value && !a.is_zero() {
            joined.value = beats.choose(a.value.clone(), b.value.clone()).grouped();
        }
        Some(joined)
    }

    /// Only a variable that has a range gets a fact, and only from a fixed value.
    fn ordered(ev: &mut Evaluator, order: Order, facts: &[Fact<Real>]) -> Range<Real> {
        let mut is_real_variable =
            |node: &Expr| node.variable().is_some() && node.ty.as_integer().is_none();
        let mut bound = |of: &Expr, by: &Expr| {
            matches!(ev.value(of.variable()?)?, Value::Real(_)).then_some(())?;
            let [bound, _] = ev.sought(by, |ev| {
                if_bounded(ranges::range_as(ev, by, &of.ty, facts)).filter(is_point)
            })?;
            let mut bound = bound?;
            // A comparison with a NaN fails, and shows nothing.
            if !order.holds && by.any(&mut is_real_variable) {
                let is_nan = bound.value.under(Operator::Call("__builtin_isnan".into()));
                bound.provisos.push(is_nan.under(Operator::Not));
            }
            Some(bound)
        };
        match bound(order.small, order.large) {
            None => [bound(order.large, order.small), None],
            greatest => [None, greatest],
        }
    }
}

impl Evaluator<'_> {
    /// What is known of the expression after conversion to a floating type.
    pub(super) fn real_value(&mut self, expr: &Expr, to: &Type) -> Option<Value> {
        matches!(to.kind, TypeKind::Float(_)).then_some(())?;
        self.sought(expr, |ev| if_bounded(ranges::range_as(ev, expr, to, &[]))).map(Value::Real)
    }

    /// The floating-point variable of a fact, with its new range.
    pub(super) fn narrowed_real(&self, fact: &Fact<Real>) -> Option<(SymbolId, Value)> {
        let symbol = fact.of.variable()?;
        let Value::Real(mut range) = self.value(symbol)?.clone() else { return None };
        range[fact.end] = Some(fact.bound.clone());
        Some((symbol, Value::Real(range)))
    }

    /// The range of a floating-point expression that is converted to an integer type.
    pub(super) fn truncated(&mut self, expr: &Expr, to: Integer) -> Option<Range<Polynomial>> {
        (matches!(expr.ty.kind, TypeKind::Float(_)) && to.rank != Rank::Bool).then_some(())?;
        self.tested_range(expr)
            .or_else(|| self.as_integers(expr, |value| value.grouped().cast(Scalar::LongLong)))
    }

    /// The range of a call such as `lrint(x)`.
    pub(super) fn rounded(&mut self, name: &str, argument: &Expr) -> Option<Range<Polynomial>> {
        is_among(name, &["lrint", "lround"]).then_some(())?;
        self.as_integers(argument, |value| value.under(Operator::Call(name.into())))
    }

    fn sought<T>(&mut self, of: &Expr, seek: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let is_pure = !syntax::reaches_memory(of) && !syntax::has_side_effects(of);
        (is_pure && self.cx.seeks_ranges()).then(|| self.attempt(seek))?
    }

    /// The range of what a cast or function makes of the expression. Each end is a parameter that
    /// fails the test of its size if it is no bound, or is out of range.
    fn as_integers(
        &mut self,
        expr: &Expr,
        convert: impl Fn(&Formula) -> Formula,
    ) -> Option<Range<Polynomial>> {
        let range = self.sought(expr, |ev| if_bounded(ranges::range(ev, expr, &[])))?;
        let (name, limit) = (expr.spelling.as_deref().unwrap_or("subscript"), Formula::from("2e9"));
        // Which bound of a clamp usually wins depends on the guess.
        Some([(LEAST, "least", Some(0)), (GREATEST, "greatest", None)].map(|(end, word, guess)| {
            let bound @ Real { value, provisos } = range[end].as_ref()?;
            if provisos.is_empty() && bound.is_zero() {
                return Some(self.cx.constant(0));
            }
            let (above, below) =
                (value.binary(Gt, limit.under(Operator::Minus)), value.binary(Lt, limit.clone()));
            let tests = provisos.iter().unique().cloned().chain([above, below]);
            let too_large = Formula::from("1LL").binary(Shl, 62);
            let value = Formula::join(And, tests)?.choose(convert(value), too_large).grouped();
            self.cx.parameter(Entry::of_real(&format!("{word} {name}"), value, guess))
        }))
    }

    /// The facts go into the variables, where the parts of the integer that are real find them.
    fn integer_as_real(&mut self, expr: &Expr, facts: &[Fact<Real>]) -> Option<Range<Real>> {
        for fact in facts {
            let (symbol, value) = self.narrowed_real(fact)?;
            self.rebind(symbol, value);
        }
        let (range, cx) = (self.range_of(expr, &expr.ty), &mut self.cx);
        Some(overall(cx, range)?.map(|end| {
            let function = cx.affine(&end)?;
            let parameters = cx.parameters();
            let value = parameters.spell(&function, Style::Code).ok()?;
            let value = match sets::as_constant(&function) {
                Some(_) => value.operand(),
                None => value.under(Operator::Volatile(Scalar::LongLong)),
            };
            let provisos = parameters.tests_before(&function);
            // A size that is too great for a parameter may read as a small one.
            cx.assume(parameters.magnitude_tests(&parameters.used_by(&function)).ok()?);
            Some(Real { value, provisos })
        }))
    }
}
