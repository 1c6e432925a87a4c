//! The range of an integer that is computed from counters but is not affine, such as `y * h / rows`
//! or `i * (i + 1) / 2`. Each end is what the operation gives at the ends of its operands.

use super::limits::{GREATEST, LEAST, Limits};
use super::needs::Need;
use super::polynomial::Polynomial;
use super::walker::Walker;
use super::{sets, syntax};
use crate::ir::tree::{BinaryOp, Expr};

impl Walker<'_> {
    /// Ranges cost parameters and tests, so they are sought only once a walk has missed them.
    pub fn seeks_ranges(&mut self) -> bool {
        self.could_range = true;
        self.lessons.wants_ranges
    }

    /// Whether the expression is a counter times a size, as in the fixed-point `(x * step) >> 16`.
    /// Its type then says far less than its range.
    pub fn has_closer_range(&mut self, expr: &Expr) -> bool {
        let mut is_product = false;
        if !syntax::reaches_memory(expr) {
            self.attempt(|this| {
                is_product = this.integer(expr)?.products.values().any(sets::varies);
                None::<()>
            });
        }
        is_product && self.seeks_ranges()
    }

    /// Limits that hold for all the current iterations at once.
    pub fn overall(&mut self, limits: Limits) -> Option<[Polynomial; 2]> {
        let [Some(least), Some(greatest)] = limits else { return None };
        (self.seeks_ranges() && self.domain.is_bounded().ok()?).then_some(())?;
        Some([self.extreme(&least, LEAST)?, self.extreme(&greatest, GREATEST)?])
    }

    fn extreme(&mut self, value: &Polynomial, end: usize) -> Option<Polynomial> {
        let (depth, mut sum) = (self.depth(), self.constant(0));
        for (monomial, by) in value.at_depth(depth).terms() {
            let mut by = by.clone();
            if sets::varies(&by) {
                let signs = self.not_negative(monomial, &self.domain.params()).ok()?;
                self.needs.extend(signs.into_iter().map(Need::Other));
                let values = sets::values(&by, &self.domain).as_range();
                let extreme = if end == LEAST { values.dim_min(0) } else { values.dim_max(0) };
                by = sets::simplified(&sets::at_depth(&extreme, depth), &self.domain).ok()?;
            }
            sum = sum.add(&Polynomial::term(monomial.to_vec(), by));
        }
        Some(sum)
    }

    /// The range of `dividend / by` or `dividend >> by`, where `by` is the value of `source`.
    pub fn quotient_range(
        &mut self,
        operator: BinaryOp,
        dividend: Limits,
        by: &Polynomial,
        source: &Expr,
    ) -> Option<Limits> {
        let (ends, divisor) = (self.overall(dividend)?, self.affine(by)?);
        let constant = self.fixed(&divisor);
        Some(ends.map(|end| {
            let value = self.affine(&end)?;
            let quotient = match (operator, constant) {
                (BinaryOp::Shr, Some(bits @ 0..=40)) => value.scale_down(1 << bits).floor(),
                (BinaryOp::Shr, _) => return None,
                (_, Some(constant)) if constant <= 0 => return None,
                // The other end needs the divisor to be positive.
                _ if end.as_constant() == Some(0) => value,
                _ => self.divided(operator, &value, &divisor, source)?,
            };
            Some(quotient.into())
        }))
        .filter(|ends| ends.iter().all(Option::is_some))
    }

    /// The range of a product whose factors both vary, and are assumed not to be negative.
    pub fn product_range(&mut self, left: Limits, right: Limits) -> Option<Limits> {
        let (left, right) = (self.overall(left)?, self.overall(right)?);
        for least in [&left[LEAST], &right[LEAST]] {
            self.require_not_negative(least)?;
        }
        Some([LEAST, GREATEST].map(|end| self.product(&left[end], &right[end])))
    }
}
