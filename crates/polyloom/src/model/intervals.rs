//! Constant bounds on integers that depend on data, such as the subscript of a table.

use super::integers::{common, operation_type};
use super::syntax;
use super::walker::{Value, Walker};
use crate::ir::region::SymbolId;
use crate::ir::tree::{BinaryOp, Callee, Expr, ExprKind, Stmt, StmtKind};
use crate::ir::types::Integer;
use std::collections::BTreeMap;

/// A wider interval says nothing of use about a table.
const WIDEST: i128 = 1 << 20;

type Interval = (i128, i128);

/// What conditions and calls have shown about variables, beyond their bindings.
type Facts = BTreeMap<SymbolId, Interval>;

pub fn is_narrow(low: i128, high: i128) -> bool {
    (0..=WIDEST).contains(&(high - low))
}

fn hull(a: Interval, b: Interval) -> Interval {
    (a.0.min(b.0), a.1.max(b.1))
}

/// The interval after conversion to the type.
fn fitted(interval: Interval, ty: Integer) -> Interval {
    let fits = ty.min() <= interval.0 && interval.1 <= ty.max();
    if fits { interval } else { (ty.min(), ty.max()) }
}

impl Walker<'_> {
    /// The least and greatest values of the expression converted to a type, if they are close.
    pub fn between(&mut self, expr: &Expr, ty: Integer) -> Option<Value> {
        if syntax::has_side_effects(expr) {
            return None;
        }
        self.attempt(|this| {
            let (low, high) = this.interval_as(expr, ty, &Facts::new());
            let bounds = i64::try_from(low).ok().zip(i64::try_from(high).ok());
            bounds.filter(|_| is_narrow(low, high))
        })
        .map(|(low, high)| Value::Between(low, high))
    }

    fn interval_as(&mut self, expr: &Expr, ty: Integer, facts: &Facts) -> Interval {
        self.interval(expr, facts).map_or((ty.min(), ty.max()), |interval| fitted(interval, ty))
    }

    /// Absent only for an expression that is no integer.
    fn interval(&mut self, expr: &Expr, facts: &Facts) -> Option<Interval> {
        let ty = expr.ty.as_integer()?;
        let interval = match &expr.kind {
            ExprKind::Integer(value, _) => Some((*value, *value)),
            ExprKind::Macro { name, value, overridable } => {
                i64::try_from(*value).ok().map(|value| {
                    let (name, overridable) = (name.to_string(), *overridable);
                    self.needs.push(super::needs::Need::Pin { name, value, overridable });
                    (value.into(), value.into())
                })
            }
            ExprKind::Variable(symbol) => {
                facts.get(symbol).copied().or_else(|| match &self.bindings.get(symbol)?.value {
                    Value::Between(low, high) => Some(((*low).into(), (*high).into())),
                    Value::Integer(value) => value.as_constant().map(|at| (at.into(), at.into())),
                    _ => None,
                })
            }
            ExprKind::Cast(_, operand) => self.interval(operand, facts),
            _ if super::conditions::is_logical(expr) => Some((0, 1)),
            ExprKind::Binary(BinaryOp::Shr, left, _) if self.has_closer_range(left) => None,
            ExprKind::Binary(operator, left, right) => {
                self.operation(*operator, left, right, facts)
            }
            ExprKind::Conditional(test, yes, no) => self.nested(|this| {
                let [if_true, if_false] = [true, false].map(|holds| this.given(test, holds, facts));
                hull(this.interval_as(yes, ty, &if_true), this.interval_as(no, ty, &if_false))
            }),
            ExprKind::Call(Callee::Pure(name), arguments) if &**name == "abs" => {
                let (low, high) = self.interval_as(arguments.first()?, ty, facts);
                Some((0, high.max(-low)))
            }
            ExprKind::Call(Callee::Helper(id), arguments) => {
                let helper = &self.region.helpers[id.0];
                let mut inner = Facts::new();
                for (&parameter, argument) in helper.parameters.iter().zip(arguments) {
                    if let Some(ty) = self.region.symbol(parameter).ty.as_integer() {
                        inner.insert(parameter, self.interval_as(argument, ty, facts));
                    }
                }
                self.nested(|this| this.returned(&helper.body, ty, inner)).flatten()
            }
            _ => None,
        };
        Some(interval.map_or((ty.min(), ty.max()), |interval| fitted(interval, ty)))
    }

    fn operation(
        &mut self,
        operator: BinaryOp,
        left: &Expr,
        right: &Expr,
        facts: &Facts,
    ) -> Option<Interval> {
        let ty = operation_type(operator, left, right)?;
        let (a, b) = (self.interval_as(left, ty, facts), self.interval_as(right, ty, facts));
        let corners = |apply: fn(i128, i128) -> Option<i128>| {
            let corners = [(a.0, b.0), (a.0, b.1), (a.1, b.0), (a.1, b.1)].into_iter();
            let values: Option<Vec<i128>> = corners.map(|(a, b)| apply(a, b)).collect();
            values?.into_iter().map(|value| (value, value)).reduce(hull)
        };
        match operator {
            BinaryOp::Add => corners(i128::checked_add),
            BinaryOp::Sub => corners(i128::checked_sub),
            BinaryOp::Mul => corners(i128::checked_mul),
            BinaryOp::Div if b.0 > 0 => corners(i128::checked_div),
            BinaryOp::Rem if b.0 > 0 => Some((a.0.clamp(1 - b.1, 0), a.1.clamp(0, b.1 - 1))),
            BinaryOp::Shl if b.0 >= 0 && b.1 < 48 => corners(|a, b| a.checked_mul(1 << b)),
            BinaryOp::Shr if b.0 >= 0 && b.1 < 64 => corners(|a, b| Some(a >> b)),
            BinaryOp::BitAnd => {
                [a, b].into_iter().filter(|side| side.0 >= 0).map(|side| (0, side.1)).min()
            }
            BinaryOp::BitOr | BinaryOp::BitXor if a.0 >= 0 && b.0 >= 0 => {
                Some((0, (1 << (128 - a.1.max(b.1).leading_zeros())) - 1))
            }
            _ => None,
        }
    }

    /// The facts, and what follows from a comparison of a variable holding or failing.
    fn given(&mut self, test: &Expr, holds: bool, facts: &Facts) -> Facts {
        let mut known = facts.clone();
        let Some((small, large, gap)) = syntax::ordering(test, holds) else { return known };
        let gap = i128::from(gap);
        let Some((a, b)) = self.interval(small, facts).zip(self.interval(large, facts)) else {
            return known;
        };
        let types = small.ty.as_integer().zip(large.ty.as_integer());
        if types.is_some_and(|(x, y)| common(x, y).signed || a.0.min(b.0) >= 0) {
            known.extend(syntax::as_variable(small).zip(Some((a.0, (b.1 - gap).clamp(a.0, a.1)))));
            known.extend(syntax::as_variable(large).zip(Some(((a.0 + gap).clamp(b.0, b.1), b.1))));
        }
        known
    }

    /// What a helper returns, if it consists of `if (…) return …;` statements and a last `return`.
    fn returned(&mut self, body: &[Stmt], ty: Integer, facts: Facts) -> Option<Interval> {
        let (first, rest) = body.split_first()?;
        match &first.kind {
            StmtKind::Return(Some(value)) if !syntax::has_side_effects(value) => {
                Some(self.interval_as(value, ty, &facts))
            }
            StmtKind::If(test, yes, no) if !syntax::has_side_effects(test) => {
                let [if_true, if_false] =
                    [true, false].map(|holds| self.given(test, holds, &facts));
                let yes = self.returned(syntax::as_list(yes), ty, if_true)?;
                let no = no.as_deref().map_or(rest, syntax::as_list);
                Some(hull(yes, self.returned(no, ty, if_false)?))
            }
            _ => None,
        }
    }
}
