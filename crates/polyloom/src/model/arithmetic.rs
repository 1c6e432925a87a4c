//! C's binary operators on polynomials.

use super::integers::{MOST_PIECES, WIDE, operation_type};
use super::needs::Need;
use super::parameters::LARGEST;
use super::polynomial::{self, Monomial, Polynomial};
use super::walker::Walker;
use super::{sets, syntax};
use crate::ir::tree::{BinaryOp, Expr};
use crate::ir::types::Integer;
use polyloom_isl::{Aff, PwAff};

/// A macro up to this size that multiplies an iterator is a block size, not the length of a row.
const SMALL_MULTIPLIER: i64 = 64;
/// Larger multiples of an iterator are hashes, not addresses.
const LARGEST_COEFFICIENT: i64 = 1 << 26;
/// `%` by a parameter is followed where the dividend is less than this many times the divisor.
const MOST_WRAPS: i64 = 4;
/// The pieces of such a remainder are those that divisors from this size up need.
const ORDINARY_DIVISOR: i64 = 64;

impl Walker<'_> {
    /// The value of `left operator right`, and its type.
    pub fn arithmetic(
        &mut self,
        operator: BinaryOp,
        left: &Expr,
        right: &Expr,
    ) -> Option<(Polynomial, Integer)> {
        let ty = operation_type(operator, left, right)?;
        let shifts = matches!(operator, BinaryOp::Shl | BinaryOp::Shr);
        let a = self.converted(left, ty)?;
        let b = self.converted(right, if shifts { WIDE } else { ty })?;
        let value = match operator {
            BinaryOp::Add => a.add(&b),
            BinaryOp::Sub => a.add(&b.scale(-1)),
            BinaryOp::Mul => self.product(&a, &b)?,
            BinaryOp::Shl => {
                let power = self.power_of_two(&b, right)?;
                self.product(&a, &power.into())?
            }
            BinaryOp::BitAnd => self.masked(&a, &b).or_else(|| self.masked(&b, &a))?.into(),
            BinaryOp::Shr => {
                let (a, power) = (self.exact_affine(a, ty, left)?, self.power_of_two(&b, right)?);
                match sets::as_constant(&power) {
                    Some(power) => a.scale_down(power).floor().into(),
                    None => {
                        self.avoid(&a.non_negative_set().complement(), || {
                            format!("{} is not negative", syntax::quoted(left, "a shifted value"))
                        })?;
                        self.divided(BinaryOp::Div, &a, &power, right)?.into()
                    }
                }
            }
            BinaryOp::Div | BinaryOp::Rem => {
                let (a, b) = (self.exact_affine(a, ty, left)?, self.exact_affine(b, ty, right)?);
                self.divided(operator, &a, &b, right)?.into()
            }
            _ => return None,
        };
        Some((value, ty))
    }

    /// The value of a function that is constant, or that macros decide.
    pub fn fixed(&mut self, value: &PwAff) -> Option<i64> {
        sets::as_constant(value).or_else(|| self.pin(value))
    }

    fn masked(&mut self, value: &Polynomial, mask: &Polynomial) -> Option<PwAff> {
        let mask = self.affine(mask)?;
        let (mask, value) = (self.fixed(&mask)?, self.affine(value)?);
        let low_bits =
            |mask: i64| (0..LARGEST_COEFFICIENT).contains(&mask) && mask & (mask + 1) == 0;
        if low_bits(mask) {
            Some(value.modulo(mask + 1))
        } else {
            low_bits(!mask).then(|| value.sub(&value.modulo(-mask)))
        }
    }

    fn power_of_two(&mut self, exponent: &Polynomial, source: &Expr) -> Option<PwAff> {
        let exponent = self.affine(exponent).filter(|exponent| !sets::varies(exponent))?;
        if let Some(exponent) = self.fixed(&exponent) {
            return (0..=40).contains(&exponent).then(|| self.constant(1 << exponent).affine);
        }
        let text = format!("{} is between 0 and 40", syntax::quoted(source, "a shift"));
        let bad = self.domain.intersect(&sets::outside(&exponent, 0, 40)).params();
        self.needs.push(Need::Avoid { bad, reached: None, text });
        let operands = [self.constant(1).affine, exponent];
        let code = |c: &[String]| format!("({0} >= 0 && {0} <= 40 ? 1LL << {0} : 1)", c[1]);
        let mut entry = self.parameters.derived(&operands, "<<", code).ok()?;
        entry.range = (1, 1 << 40);
        Some(self.parameter(entry)?.affine)
    }

    /// C's quotient or remainder.
    pub fn divided(
        &mut self,
        operator: BinaryOp,
        a: &PwAff,
        b: &PwAff,
        divisor: &Expr,
    ) -> Option<PwAff> {
        let quotient = operator == BinaryOp::Div;
        if let Some(constant) = self.fixed(b) {
            (constant != 0).then_some(())?;
            let size = self.constant(constant.abs()).affine;
            let value = match quotient {
                true => a.truncated_quotient(&size).scale(constant.signum()),
                false => a.truncated_remainder(&size),
            };
            return sets::simplified(&value, &self.parameters.possible(&self.domain)).ok();
        }
        if sets::varies(b) || (quotient && sets::varies(a)) {
            return None;
        }
        self.avoid(&b.neg().non_negative_set(), || {
            format!("{} is positive", syntax::quoted(divisor, "a divisor"))
        })?;
        if sets::varies(a) {
            return self.wrapped(a, b, divisor);
        }
        let sign = if quotient { "/" } else { "%" };
        let code = |c: &[String]| format!("({1} > 0 ? {0} {sign} {1} : 0)", c[0], c[1]);
        let mut entry = self.parameters.derived(&[a.clone(), b.clone()], sign, code).ok()?;
        let (least, greatest) = self.parameters.range_of(a);
        entry.range = (least.min(0), greatest.max(0));
        Some(self.parameter(entry)?.affine)
    }

    /// `a % b` for a positive parameter `b`, where `a` goes round only a few times.
    fn wrapped(&mut self, a: &PwAff, b: &PwAff, divisor: &Expr) -> Option<PwAff> {
        let large = b.add_constant(-ORDINARY_DIVISOR).non_negative_set();
        let beyond = |wraps: i64| b.scale(wraps).le_set(a);
        let usual = self.domain.intersect(&large);
        let proved = (1..=MOST_WRAPS).find(|&wraps| usual.is_disjoint(&beyond(wraps)) == Ok(true));
        let wraps = proved.or_else(|| {
            // In `(i + shift) % n` with `i < n`, the iterators alone go round at most once.
            let [(_, dividend)] = &a.pieces().ok()?[..] else { return None };
            let inputs = dividend.coefficients().ok()?.inputs;
            let moving = Aff::new(&usual.space(), &inputs, &[], 0).to_piecewise();
            usual.is_disjoint(&b.le_set(&moving)).ok()?.then_some(MOST_WRAPS - 1)
        })?;
        self.avoid(&beyond(wraps).union(&a.le_set(&b.neg())), || {
            let divisor = syntax::quoted(divisor, "a divisor");
            format!("what is reduced modulo {divisor} is less than {wraps} times it")
        })?;
        let value = (1..wraps).fold(a.clone(), |value, wrap| {
            sets::choose(&beyond(wrap), &a.sub(&b.scale(wrap)), &value)
        });
        sets::simplified(&value, &self.domain.intersect(&b.add_constant(-1).non_negative_set()))
            .ok()
    }

    pub fn product(&mut self, left: &Polynomial, right: &Polynomial) -> Option<Polynomial> {
        let swap = right.varies() || left.as_constant().is_some();
        let (value, by) = if swap { (right, left) } else { (left, right) };
        if by.varies() {
            return None;
        }
        let varies = value.varies();
        let small = self.parameters.known_value(&by.affine).filter(|_| by.products.is_empty());
        let constant = by.as_constant().or_else(|| {
            small.filter(|size| varies && size.abs() <= SMALL_MULTIPLIER)?;
            self.pin(&by.affine)
        });
        let product = match constant {
            Some(constant) => value.scale(constant),
            None => {
                let value = if varies { value.clone() } else { self.in_factors(value)? };
                let mut sum = self.constant(0);
                for (constant, monomial) in self.factors(by)? {
                    for (other, function) in value.terms() {
                        let monomial = polynomial::multiply(&monomial, other);
                        sum = sum.add(&Polynomial::term(monomial, function.scale(constant)));
                    }
                }
                sum
            }
        };
        let modest = |by: &PwAff| {
            let limit = if sets::as_constant(by).is_some() { LARGEST } else { LARGEST_COEFFICIENT };
            sets::content(by).is_ok_and(|content| content <= limit)
        };
        let fits = product.terms().all(|(monomial, by)| monomial.len() <= 6 && modest(by));
        (fits && product.products.len() <= MOST_PIECES).then_some(product)
    }

    /// A polynomial of the parameters as a sum of constants times monomials.
    pub fn factors(&mut self, value: &Polynomial) -> Option<Vec<(i64, Monomial)>> {
        let terms = value.terms().map(|(monomial, by)| {
            let (constant, rest) = self.parameters.factorize(by).ok()?;
            Some((constant, polynomial::multiply(monomial, &rest)))
        });
        terms.collect()
    }

    fn in_factors(&mut self, value: &Polynomial) -> Option<Polynomial> {
        let terms = self.factors(value)?.into_iter();
        Some(terms.fold(self.constant(0), |sum, (constant, monomial)| {
            sum.add(&Polynomial::term(monomial, self.constant(constant).affine))
        }))
    }
}
