//! C's integer operators and conversions on polynomials.
//!
//! Signed arithmetic is exact, since overflow is undefined. Unsigned and narrow arithmetic is done
//! as in a ring: its result is only congruent to C's, and is required to be in range at the moment
//! it is compared, divided or widened. So `a[i + k]` with `size_t i` and negative `k` costs nothing.

use super::needs::{Bounded, Cause, Need};
use super::parameters::LARGEST;
use super::{Constraint, Context, Entry, Multiple, Polynomial, polynomial, sets};
use crate::ir::syntax;
use crate::ir::tree::{BinaryOp, Expr};
use crate::ir::types::{Integer, Rank};
use polyloom_isl::{Aff, PwAff, Set};

pub const WIDE: Integer = Integer { rank: Rank::LongLong, signed: true, bits: 64 };
pub const MOST_PIECES: usize = 24;

/// A macro up to this size that multiplies an iterator is a block size, not the length of a row.
const SMALL_MULTIPLIER: i64 = 64;
/// Larger multiples of an iterator are hashes, not addresses.
const LARGEST_COEFFICIENT: i64 = 1 << 26;
/// `%` by a parameter is followed where the dividend is less than this many times the divisor.
const MOST_WRAPS: i64 = 4;
/// The pieces of such a remainder are those that divisors from this size up need.
const ORDINARY_DIVISOR: i64 = 64;

impl Context<'_> {
    pub fn constant(&self, value: i64) -> Polynomial {
        sets::constant(self.domain(), value).into()
    }

    pub fn literal(&self, value: i128) -> Option<Polynomial> {
        // The top of the 64-bit range is congruent to small negative numbers.
        let value = value as i64;
        (value.unsigned_abs() <= LARGEST.unsigned_abs()).then(|| self.constant(value))
    }

    pub fn parameter(&mut self, entry: Entry) -> Option<Polynomial> {
        let index = self.parameters.add(entry);
        Some(self.parameters.function(index, self.depth()).ok()?.into())
    }

    /// 1 on the set and 0 outside it.
    pub fn indicator(&self, set: &Set) -> Option<Polynomial> {
        Some(sets::simplified(&set.indicator(), self.domain()).ok()?.into())
    }

    /// Whether arithmetic in the type wraps around.
    pub fn is_ring(&self, ty: Integer) -> bool {
        !ty.signed || ty.rank < Rank::Int || self.region.dialect.signed_wraps
    }

    /// The value of `source` after conversion from one type to another.
    pub fn convert(
        &mut self,
        value: Polynomial,
        from: Integer,
        to: Integer,
        source: &Expr,
    ) -> Option<Polynomial> {
        if to.rank == Rank::Bool && from.rank != Rank::Bool {
            let holds = self.exact_affine(value, from, source)?.non_zero_set();
            return self.indicator(&holds);
        }
        if to.bits > from.bits {
            self.exact(value, from, source)
        } else if self.is_ring(to) || to.bits == 64 || (from.signed && from.bits == to.bits) {
            Some(value)
        } else {
            self.in_range(value, to, source)
        }
    }

    /// The value of type `ty` that `value` is congruent to.
    pub fn exact(&mut self, value: Polynomial, ty: Integer, source: &Expr) -> Option<Polynomial> {
        if self.is_ring(ty) { self.in_range(value, ty, source) } else { Some(value) }
    }

    pub fn exact_affine(&mut self, value: Polynomial, ty: Integer, source: &Expr) -> Option<PwAff> {
        let value = self.affine(&value)?.into();
        Some(self.exact(value, ty, source)?.affine)
    }

    fn in_range(&mut self, value: Polynomial, ty: Integer, source: &Expr) -> Option<Polynomial> {
        if let Some(constant) = value.as_constant() {
            let wrapped = (i128::from(constant) - ty.min()).rem_euclid(1 << ty.bits) + ty.min();
            return self.literal(wrapped).filter(|_| wrapped <= LARGEST.into());
        }
        self.require_in(&value, ty, &syntax::quoted(source, "an integer"))?;
        Some(value)
    }

    /// Needs a value, which the report calls `what`, to lie in the range of a type.
    pub fn require_in(&mut self, value: &Polynomial, ty: Integer, what: &str) -> Option<()> {
        let range = (ty.min().max(-(1 << 62)) as i64, ty.max().min(1 << 62) as i64);
        let text = || format!("{what} does not wrap around");
        if value.has_varying_product() {
            // A product in fewer bits than an `int` has is meant to wrap.
            (ty.rank >= Rank::Int).then_some(())?;
            let (value, domain) = (value.clone(), self.domain().clone());
            let is_open = !domain.is_bounded().ok()?;
            self.needs.push(Need::Within(Bounded { value, domain, is_open, range, text: text() }));
        } else {
            let affine = self.affine(value)?;
            self.avoid(&sets::outside(&affine, range.0, range.1), text)?;
        }
        Some(())
    }

    /// The polynomial as an affine function, with new parameters for products of old ones.
    pub fn affine(&mut self, value: &Polynomial) -> Option<PwAff> {
        let (mut sum, depth) = (value.affine.clone(), sets::depth_of(&value.affine));
        for (monomial, by) in &value.products {
            sum = sum.add(&if sets::varies(by) {
                monomial.iter().try_fold(by.clone(), |product, &factor| {
                    Some(product.scale(self.pin(&self.parameters.factor_value(factor, 0))?))
                })?
            } else {
                let (constant, rest) = self.parameters.factorize(by).ok()?;
                self.parameters
                    .value_of(&(constant, polynomial::multiply(monomial, &rest)), depth)
                    .ok()?
            });
        }
        Some(sum)
    }

    /// `yes` on the set and `no` outside it.
    pub fn choice(&self, set: &Set, yes: &Polynomial, no: &Polynomial) -> Option<Polynomial> {
        let chosen = yes.or_else(set, no);
        let chosen = chosen.map(|by| sets::simplified(by, self.domain()).unwrap_or(by.clone()));
        (chosen.affine.piece_count().ok()? <= MOST_PIECES).then_some(chosen)
    }

    /// The result of an operator that computes in a type, given the values of its operands.
    pub fn operation(
        &mut self,
        operator: BinaryOp,
        [(a, left), (b, right)]: [(Polynomial, &Expr); 2],
        ty: Integer,
    ) -> Option<Polynomial> {
        Some(match operator {
            BinaryOp::Add => a.add(&b),
            BinaryOp::Sub => a.sub(&b),
            BinaryOp::Mul => self.product(&a, &b)?,
            BinaryOp::Shl => {
                let power = self.power_of_two(&b, right)?;
                self.product(&a, &power.into())?
            }
            BinaryOp::BitAnd => self.masked(&a, &b).or_else(|| self.masked(&b, &a))?.into(),
            BinaryOp::BitXor => {
                let (a, b) = (self.bit(&a)?, self.bit(&b)?);
                a.add(&b).modulo(2).into()
            }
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
        })
    }

    /// The value of a function that is constant, or that macros decide.
    pub fn fixed(&mut self, value: &PwAff) -> Option<i64> {
        sets::as_constant(value).or_else(|| self.pin(value))
    }

    /// The value in this build of a function of macros, which from now on stand for their values.
    fn pin(&mut self, function: &PwAff) -> Option<i64> {
        let value = self.parameters.known_value(function)?;
        // The next walk takes their values from the start, and notes the need.
        self.constrain(self.parameters.macros_in(function)?.into_iter().map(Constraint::Pinned));
        Some(value)
    }

    /// The value, if it is sure to be 0 or 1.
    fn bit(&mut self, value: &Polynomial) -> Option<PwAff> {
        let value = self.affine(value)?;
        let others = self.domain().intersect(&sets::outside(&value, 0, 1));
        self.parameters.is_impossible(&others).ok()?.then_some(value)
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
        let bad = self.domain().intersect(&sets::outside(&exponent, 0, 40)).params();
        self.exclude(Cause::Value, bad, text);
        Some(self.parameter(self.parameters.power_of_two(&exponent).ok()?)?.affine)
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
            return sets::simplified(&value, &self.parameters.possible(self.domain())).ok();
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
        Some(self.parameter(self.parameters.division(operator, a, b).ok()?)?.affine)
    }

    /// `a % b` for a positive parameter `b`, where `a` goes round only a few times.
    fn wrapped(&mut self, a: &PwAff, b: &PwAff, divisor: &Expr) -> Option<PwAff> {
        let large = b.add_constant(-ORDINARY_DIVISOR).non_negative_set();
        let beyond = |wraps: i64| b.scale(wraps).le_set(a);
        let usual = self.domain().intersect(&large);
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
        sets::simplified(&value, &self.domain().intersect(&b.add_constant(-1).non_negative_set()))
            .ok()
    }

    pub fn product(&mut self, left: &Polynomial, right: &Polynomial) -> Option<Polynomial> {
        if let Some((a, b)) = left.as_constant().zip(right.as_constant()) {
            return a
                .checked_mul(b)
                .filter(|it| it.unsigned_abs() <= LARGEST.unsigned_abs())
                .map(|it| self.constant(it));
        }
        let swap = right.varies() || left.as_constant().is_some();
        let (value, by) = if swap { (right, left) } else { (left, right) };
        if by.varies() {
            return None;
        }
        let varies = value.varies();
        let constant = by.as_constant().or_else(|| {
            (varies && by.products.is_empty()).then_some(())?;
            self.parameters.known_value(&by.affine).filter(|it| it.abs() <= SMALL_MULTIPLIER)?;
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
    pub fn factors(&mut self, value: &Polynomial) -> Option<Vec<Multiple>> {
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
