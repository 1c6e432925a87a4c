//! The range of a subscript that comes from floating-point data, which tests have bounded.
//!
//! ```c
//! if (t < 0 || t >= n - 1) continue;
//! sum += line[(int)t];                  /* from 0 to n - 2 */
//! ```
//!
//! A NaN may pass the tests, but C does not define its conversion. So the range holds for the
//! conversion of the variable itself, and for nothing that is computed from it.

use super::{Evaluator, Value};
use crate::ir::ranges::{self, Order, Range};
use crate::ir::region::SymbolId;
use crate::ir::tree::{Callee, Expr, ExprKind};
use crate::ir::types::TypeKind;
use crate::model::scop::Formula;
use crate::model::symbolic::{Polynomial, Scoped, sets};
use itertools::Itertools;

/// A `float` holds every integer up to this.
const EXACT: i64 = 1 << 24;

impl Evaluator<'_> {
    /// The floating-point variables of which nothing is known but that a test bounds them at both ends.
    pub(super) fn tested_reals(&mut self, test: &Expr, holds: bool) -> Vec<(SymbolId, Value)> {
        let orders = ranges::orders(test, holds, true);
        let pairs = orders.iter().cartesian_product(&orders);
        pairs.filter_map(|(low, high)| self.attempt(|this| this.between_tests(low, high))).collect()
    }

    fn between_tests(&mut self, low: &Order, high: &Order) -> Option<(SymbolId, Value)> {
        let id = low.large.variable().filter(|&id| high.small.variable() == Some(id))?;
        let is_sought = matches!(low.large.ty.kind, TypeKind::Float(_))
            && self.variables.decides_address(id)
            && matches!(self.value(id)?, Value::Unknown)
            && self.cx.seeks_ranges();
        is_sought.then_some(())?;
        let (least, bound) = (self.whole_number(low.small)?, self.whole_number(high.large)?);
        // A negative number is truncated upwards, perhaps to the bound.
        let gap = if least.as_constant().is_some_and(|it| it >= 0) { high.gap } else { 0 };
        Some((id, Value::Tested([Some(least), Some(bound.add(&self.cx.constant(-gap)))])))
    }

    /// The value of a bound, if that is an integer which the comparison does not round.
    fn whole_number(&mut self, bound: &Expr) -> Option<Polynomial> {
        let value = match &bound.kind {
            _ if bound.ty.as_integer().is_some() => {
                self.perhaps(true, |this| this.affine(bound))?
            }
            _ if !matches!(bound.ty.kind, TypeKind::Float(_)) => return None,
            ExprKind::Cast(_, operand) => return self.whole_number(operand),
            ExprKind::Constant(text) => {
                let value = Formula::from(&**text).as_literal().filter(|it| it.fract() == 0.0)?;
                self.cx.constant(value.min(2.0 * EXACT as f64) as i64).affine
            }
            _ => return None,
        };
        let text = || "the bound of a floating-point subscript is at most 2^24".into();
        self.cx.avoid(&sets::outside(&value, -EXACT, EXACT), text)?;
        Some(value.into())
    }

    /// The range of such a variable, or of its `floor`, after conversion to an integer.
    pub(super) fn tested_range(&self, expr: &Expr) -> Option<Range<Polynomial>> {
        let operand = match &expr.kind {
            // `floorf` would first round a `double`.
            ExprKind::Call(Callee::Pure(name), arguments)
                if &**name == "floor"
                    || &**name == "floorf" && expr.ty.is_same_as(&arguments.first()?.ty) =>
            {
                arguments.first().filter(|it| it.ty.bytes() <= expr.ty.bytes())?
            }
            _ => expr,
        };
        let Value::Tested(range) = self.value(operand.variable()?)? else { return None };
        Some(range.clone().map(|end| Some(end?.at_depth(self.cx.depth()))))
    }
}
