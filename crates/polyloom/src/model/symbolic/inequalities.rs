//! Comparisons of polynomials as sets, also where an iterator is multiplied by a parameter.
//!
//! ```c
//! c * pitch < count * pitch    /* c < count, given that pitch is positive */
//! x + y * w < w * h            /* y < h, given that x is less than w */
//! c * step < n                 /* c < (n - 1 + step) / step, which is a parameter */
//! ```
//!
//! The difference is written as `unit * quotient + rest`. Where `rest` lies in `0..unit`, it is not
//! negative exactly if the quotient is not.

use super::polynomial::{Factor, divide};
use super::{Context, Polynomial, Scoped, sets};
use crate::ir::tree::BinaryOp;
use polyloom_isl::{PwAff, Set};

impl Context<'_> {
    /// Where `a operator b` holds of two exact values.
    pub fn compared(&mut self, operator: BinaryOp, a: &Polynomial, b: &Polynomial) -> Option<Set> {
        let (a, b) = match (self.affine(a), self.affine(b)) {
            (Some(a), Some(b)) => (a.into(), b.into()),
            _ => (a.clone(), b.clone()),
        };
        let one = self.constant(1);
        match operator {
            BinaryOp::Lt => self.at_least_zero(&b.sub(&a).sub(&one)),
            BinaryOp::Gt => self.at_least_zero(&a.sub(&b).sub(&one)),
            BinaryOp::Le => self.at_least_zero(&b.sub(&a)),
            BinaryOp::Ge => self.at_least_zero(&a.sub(&b)),
            BinaryOp::Ne => Some(self.compared(BinaryOp::Eq, &a, &b)?.complement()),
            _ => Some(self.at_least_zero(&a.sub(&b))?.intersect(&self.at_least_zero(&b.sub(&a))?)),
        }
    }

    fn at_least_zero(&mut self, value: &Polynomial) -> Option<Set> {
        if let Some(affine) = self.affine(value) {
            return Some(affine.non_negative_set());
        }
        let varying = value.products.iter().filter(|(_, by)| sets::varies(by));
        let factors = varying.map(|(monomial, _)| monomial).min_by_key(|it| it.len())?.clone();
        let unit = self.parameters.value_of(&(1, factors.clone()), self.depth()).ok()?;
        self.avoid(&unit.neg().non_negative_set(), || "a step is positive".into())?;
        let (quotient, rest) = self.split(value, &factors, &unit)?;
        let whole = self.whole_units(&rest, &unit)?;
        self.at_least_zero(&quotient.add(&whole))
    }

    /// The plain multiples of the unit in the value, and the rest.
    fn split(
        &mut self,
        value: &Polynomial,
        factors: &[Factor],
        unit: &PwAff,
    ) -> Option<(Polynomial, PwAff)> {
        let count =
            if factors.len() == 1 { sets::multiples(&value.affine, unit).ok()? } else { 0 };
        let mut quotient = self.constant(count);
        let mut rest = Polynomial::from(value.affine.sub(&unit.scale(count)));
        for (monomial, by) in &value.products {
            match divide(monomial, factors) {
                Some(left) => quotient = quotient.add(&Polynomial::term(left, by.clone())),
                None => rest = rest.add(&Polynomial::term(monomial.clone(), by.clone())),
            }
        }
        Some((quotient, self.affine(&rest)?))
    }

    /// `rest / unit`, rounded down.
    fn whole_units(&mut self, rest: &PwAff, unit: &PwAff) -> Option<Polynomial> {
        let strays = |count: i64| {
            let over = rest.sub(&unit.scale(count));
            over.non_negative_set().complement().union(&unit.le_set(&over))
        };
        let reached = self.domain().intersect(&unit.add_constant(-1).non_negative_set());
        if let Some(count) =
            [0, -1].into_iter().find(|&it| reached.is_disjoint(&strays(it)) == Ok(true))
        {
            return Some(self.constant(count));
        }
        // Nothing says that another parameter is smaller than the unit.
        if self.parameters.used_by(rest).is_empty() {
            let text = || "a start lies within the first step".into();
            let fits = |&count: &i64| self.attempt(|cx| cx.avoid(&strays(count), text)).is_some();
            let count = [0, -1].into_iter().find(fits)?;
            return Some(self.constant(count));
        }
        let raised = Some(rest.add(unit)).filter(|it| !sets::varies(it))?;
        let text = || "a loop starts at most one step beyond its bound".into();
        self.avoid(&raised.non_negative_set().complement(), text)?;
        let entry = self.parameters.division(BinaryOp::Div, &raised, unit).ok()?;
        Some(self.parameter(entry)?.add(&self.constant(-1)))
    }
}
