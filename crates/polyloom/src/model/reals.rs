//! The range of a subscript that comes from floating-point arithmetic on counters, as in
//! `in[(int)(x * scale)]`.
//!
//! Rounding never reverses an order. So each end is the user's own expression, in its own types,
//! at one end of the counters. It is kept as C, and becomes a parameter when it becomes an integer.
//!
//! The original may never compute those ends, so the emitter turns traps off and restores the flags
//! around them. Their operands are volatile, which keeps the compiler from computing them earlier.

use super::limits::{GREATEST, LEAST, Limits};
use super::needs::Need;
use super::parameters::Entry;
use super::polynomial::Polynomial;
use super::spelling::{Style, operand};
use super::walker::{Value, Walker};
use super::{sets, syntax};
use crate::ir::region::SymbolId;
use crate::ir::tree::{BinaryOp, Callee, Expr, ExprKind, UnaryOp};
use crate::ir::types::{Float, Integer, Rank, Type, TypeKind};
use itertools::Itertools;

const LONGEST_TEXT: usize = 800;

/// The functions that round to a whole number, without their suffixes.
const ROUNDINGS: [&str; 6] = ["floor", "ceil", "trunc", "round", "rint", "nearbyint"];

#[derive(Clone, PartialEq)]
struct End {
    /// C that binds like a cast.
    text: String,
    /// Conditions without which it is no bound.
    provisos: Vec<String>,
}

/// The least and the greatest value.
#[derive(Clone)]
pub struct Reals([End; 2]);

impl End {
    fn with(&self, other: &End, text: String) -> End {
        let provisos = self.provisos.iter().chain(&other.provisos).unique().cloned().collect();
        End { text, provisos }
    }

    /// Its value, if it is written as a number.
    fn literal(&self) -> Option<f64> {
        let bare = self.text.trim_start_matches("(float)").trim_start_matches("(double)");
        bare.starts_with(|c: char| c.is_ascii_digit()).then_some(())?;
        bare.trim_end_matches('f').parse().ok()
    }

    fn is_zero(&self) -> bool {
        self.literal() == Some(0.0)
    }
}

impl Reals {
    fn fixed(text: String) -> Reals {
        let end = End { text, provisos: Vec::new() };
        Reals([end.clone(), end])
    }

    fn is_fixed(&self) -> bool {
        self.0[LEAST] == self.0[GREATEST]
    }

    /// After an operation that keeps the order.
    fn map(self, change: impl Fn(&str) -> String) -> Reals {
        Reals(self.0.map(|end| End { text: change(&end.text), ..end }))
    }

    fn reversed(self) -> Reals {
        let Reals([least, greatest]) = self;
        Reals([greatest, least])
    }

    fn converted(self, to: &Type) -> Option<Reals> {
        let TypeKind::Float(Float::Single | Float::Double) = to.kind else { return None };
        let name = Type::plain(to.kind.clone()).specifier()?;
        Some(self.map(|text| format!("({name}){text}")))
    }

    /// The range of a value that has one or the other. Zero is taken to be the lesser.
    pub fn or(self, other: Reals) -> Reals {
        Reals([(LEAST, "<="), (GREATEST, ">=")].map(|(end, beats)| {
            let (a, b) = (&self.0[end], &other.0[end]);
            let (a, b) = if b.is_zero() == (end == LEAST) { (b, a) } else { (a, b) };
            let test = format!("{} {beats} {}", a.text, b.text);
            let mut joined = a.with(b, a.text.clone());
            if a.is_zero() != b.is_zero() {
                joined.provisos.push(test);
            } else if a.text != b.text && !a.is_zero() {
                joined.text = format!("({test} ? {} : {})", a.text, b.text);
            }
            joined
        }))
    }

    fn combined(self, operator: BinaryOp, other: Reals) -> Option<Reals> {
        let (sign, left, mut right) = match operator {
            BinaryOp::Add => ('+', self, other),
            BinaryOp::Sub => ('-', self, other.reversed()),
            BinaryOp::Mul if self.is_fixed() => ('*', other, self),
            BinaryOp::Mul if other.is_fixed() => ('*', self, other),
            BinaryOp::Div if other.is_fixed() => ('/', self, other),
            _ => return None,
        };
        if matches!(sign, '*' | '/') && !left.is_fixed() && right.0[LEAST].literal().is_none() {
            right.0.iter_mut().for_each(|by| by.provisos.push(format!("{} > 0", by.text)));
        }
        Some(Reals([LEAST, GREATEST].map(|end| {
            let (a, b) = (&left.0[end], &right.0[end]);
            a.with(b, format!("({} {sign} {})", a.text, b.text))
        })))
    }
}

/// A function of `math.h` without the suffix for its type.
fn is_named(name: &str, stem: &str) -> bool {
    name.strip_prefix(stem).is_some_and(|suffix| matches!(suffix, "" | "f" | "l"))
}

fn is_real_variable(node: &Expr) -> bool {
    syntax::as_variable(node).is_some() && node.ty.as_integer().is_none()
}

impl Walker<'_> {
    /// What an assignment gives a floating-point variable that a subscript comes from.
    pub fn assigned_real(&mut self, expr: &Expr) -> Option<Reals> {
        let ExprKind::Assign(None, target, source) = &expr.kind else { return None };
        self.addressing.contains(&syntax::as_variable(target)?).then_some(())?;
        matches!(target.ty.kind, TypeKind::Float(_)).then_some(())?;
        self.sought(|this| this.real_as(source, &target.ty), source)
    }

    /// The limits of a floating-point expression that is converted to an integer type.
    pub fn truncated(&mut self, expr: &Expr, to: Integer) -> Limits {
        let is_float = matches!(expr.ty.kind, TypeKind::Float(_)) && to.rank != Rank::Bool;
        if is_float { self.whole_limits(expr, "(long long)") } else { Limits::default() }
    }

    /// The limits of a call such as `lrint(x)`.
    pub fn rounded(&mut self, call: &Expr) -> Limits {
        match &call.kind {
            ExprKind::Call(Callee::Pure(name), arguments)
                if ["lrint", "lround"].iter().any(|stem| is_named(name, stem)) =>
            {
                arguments.first().map(|it| self.whole_limits(it, name)).unwrap_or_default()
            }
            _ => Limits::default(),
        }
    }

    /// What a comparison with a fixed value shows of a floating-point variable.
    pub fn narrowed_real(&mut self, test: &Expr, holds: bool) -> Option<(SymbolId, Value)> {
        let (small, large, _) = syntax::ordering(test, holds)?;
        [(small, large, GREATEST), (large, small, LEAST)].into_iter().find_map(|(of, by, end)| {
            let symbol = syntax::as_variable(of)?;
            let Value::Real(mut range) = self.bindings.get(&symbol)?.value.clone() else {
                return None;
            };
            let limit = self.sought(|this| this.real_as(by, &of.ty).filter(Reals::is_fixed), by)?;
            let mut limit = limit.0[end].clone();
            // A comparison with a NaN fails, and shows nothing.
            let is_number = format!("!__builtin_isnan({})", limit.text);
            limit
                .provisos
                .extend((!holds && syntax::any(by, &is_real_variable)).then_some(is_number));
            range.0[end] = limit;
            Some((symbol, Value::Real(range)))
        })
    }

    fn sought<T>(&mut self, seek: impl FnOnce(&mut Self) -> Option<T>, of: &Expr) -> Option<T> {
        let is_pure = !syntax::reaches_memory(of) && !syntax::has_side_effects(of);
        (is_pure && self.seeks_ranges()).then(|| self.attempt(seek))?
    }

    /// The limits of what a cast or function makes of the expression.
    fn whole_limits(&mut self, expr: &Expr, conversion: &str) -> Limits {
        let Some(Reals(ends)) = self.sought(|this| this.real(expr), expr) else {
            return Limits::default();
        };
        let name = expr.spelling.as_deref().unwrap_or("subscript");
        [(LEAST, "least"), (GREATEST, "greatest")]
            .map(|(end, word)| self.whole(&ends[end], conversion, &format!("{word} {name}"), end))
    }

    /// A parameter that fails the test of its size if the end is no bound, or is out of range.
    fn whole(&mut self, end: &End, conversion: &str, name: &str, at: usize) -> Option<Polynomial> {
        let End { text, provisos } = end;
        if provisos.is_empty() && end.is_zero() {
            return Some(self.constant(0));
        }
        let tests = provisos.iter().cloned().chain([format!("{text} > -2e9 && {text} < 2e9")]);
        let tests = tests.unique().join(" && ");
        let value = format!("({tests} ? {conversion}({text}) : 1LL << 62)");
        let mut entry = Entry::new(name, value, None);
        // Which bound of a clamp usually wins depends on it.
        entry.parameter.known_value = (at == LEAST).then_some(0);
        entry.parameter.may_raise = true;
        self.parameter(entry)
    }

    fn real_as(&mut self, expr: &Expr, to: &Type) -> Option<Reals> {
        let range = self.real(expr)?;
        if expr.ty.is_same_as(to) { Some(range) } else { range.converted(to) }
    }

    fn real(&mut self, expr: &Expr) -> Option<Reals> {
        if expr.ty.as_integer().is_some() {
            return self.integer_as_real(expr);
        }
        // The x87 has flags of its own.
        matches!(expr.ty.kind, TypeKind::Float(Float::Single | Float::Double)).then_some(())?;
        let range = match &expr.kind {
            ExprKind::Constant(text) => {
                let text = expr.spelling.as_ref().unwrap_or(text);
                let is_plain = text.chars().all(|c| c.is_alphanumeric() || c == '.');
                Reals::fixed(if is_plain { text.to_string() } else { operand(text) })
            }
            ExprKind::Variable(symbol) => match self.bindings.get(symbol).map(|it| &it.value) {
                Some(Value::Real(range)) => range.clone(),
                None if self.has_entry_value(*symbol) => {
                    self.watch_variable(*symbol, false);
                    let ty = Type::plain(expr.ty.kind.clone()).specifier()?;
                    Reals::fixed(format!("(volatile {ty}){{{}}}", self.region.symbol(*symbol).name))
                }
                _ => return None,
            },
            ExprKind::Cast(_, operand) => self.real_as(operand, &expr.ty)?,
            ExprKind::Unary(UnaryOp::Minus, operand) => {
                self.real(operand)?.reversed().map(|text| format!("(-{text})"))
            }
            ExprKind::Binary(operator, left, right) => {
                self.real(left)?.combined(*operator, self.real(right)?)?
            }
            ExprKind::Conditional(test, yes, no) => {
                let [yes, no] = [(yes, true), (no, false)].map(|(side, holds)| {
                    let outer = self.bindings.clone();
                    if let Some((symbol, value)) = self.narrowed_real(test, holds) {
                        self.bind(symbol, value, true);
                    }
                    let range = self.real_as(side, &expr.ty);
                    self.bindings = outer;
                    range
                });
                yes?.or(no?)
            }
            ExprKind::Call(Callee::Pure(name), arguments) => self.real_call(name, arguments)?,
            _ => return None,
        };
        let size =
            |end: &End| end.provisos.iter().chain([&end.text]).map(String::len).sum::<usize>();
        range.0.iter().all(|end| size(end) <= LONGEST_TEXT).then_some(range)
    }

    fn real_call(&mut self, name: &str, arguments: &[Expr]) -> Option<Reals> {
        match arguments {
            [only] if ROUNDINGS.iter().any(|stem| is_named(name, stem)) => {
                Some(self.real(only)?.map(|text| format!("{name}({text})")))
            }
            [a, b] if is_named(name, "fmin") || is_named(name, "fmax") => {
                let (a, b) = (self.real(a)?, self.real(b)?);
                Some(Reals([LEAST, GREATEST].map(|end| {
                    let (a, b) = (&a.0[end], &b.0[end]);
                    a.with(b, format!("{name}({}, {})", a.text, b.text))
                })))
            }
            _ => None,
        }
    }

    fn integer_as_real(&mut self, expr: &Expr) -> Option<Reals> {
        let limits = self.limits(expr, expr.ty.as_integer()?);
        let [least, greatest] = self.overall(limits)?.map(|end| {
            let value = self.affine(&end)?;
            let text = self.parameters.spell(&value, Style::Code).ok()?;
            let text = match sets::as_constant(&value) {
                Some(_) => operand(&text),
                None => format!("(volatile long long){{{text}}}"),
            };
            // A size that is too great for a parameter may read as a small one.
            let used = self.parameters.used_by(&value);
            let tests = self.magnitude_tests(&used).ok()?;
            self.needs.extend(tests.into_iter().map(Need::Other));
            Some(End { text, provisos: self.parameters.tests_before(&value) })
        });
        Some(Reals([least?, greatest?]))
    }
}
