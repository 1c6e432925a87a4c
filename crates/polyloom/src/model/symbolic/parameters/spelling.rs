//! Functions of the parameters as formulas in the user's own names, and parameters derived from others.

use super::{Entry, LARGEST, Parameters};
use crate::ir::print::binary_token;
use crate::ir::tree::BinaryOp::{self, Add, And, Div, Eq, Ge, Gt, Le, Lt, Mul, Or, Rem, Shl, Sub};
use crate::model::scop::formula::{Formula, Operator, Scalar};
use crate::model::symbolic::sets;
use itertools::Itertools;
use polyloom_isl::{Aff, PwAff, Result, Set};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// C that computes in 64 bits.
    Code,
    /// For the report.
    Words,
}

impl Parameters {
    /// The entry of a parameter that equals a function of others.
    pub fn copy_of(&self, value: &PwAff) -> Result<Entry> {
        let mut entry = self.derived(std::slice::from_ref(value), Mul, |only| only[0].clone())?;
        (entry.parameter.known_value, entry.range) =
            (self.known_value(value), self.range_of(value));
        Ok(entry)
    }

    /// The entry of a product. It is computed as unsigned, because the original may never form it.
    pub(super) fn product_of(&self, factors: &[PwAff]) -> Result<Entry> {
        self.derived(factors, Mul, |factors| {
            let factors = factors.iter().map(|factor| factor.cast(Scalar::UnsignedLongLong));
            Formula::join(Mul, factors).unwrap_or_default().grouped().cast(Scalar::LongLong)
        })
    }

    /// The entry of `1 << exponent`, where that is between 0 and 40.
    pub fn power_of_two(&self, exponent: &PwAff) -> Result<Entry> {
        let operands = [sets::constant(&exponent.domain(), 1), exponent.clone()];
        let entry = self.derived(&operands, Shl, |operands| {
            let by = &operands[1];
            let fits = by.binary(Ge, 0).binary(And, by.binary(Le, 40));
            fits.choose(Formula::from("1LL").binary(Shl, by.clone()), 1).grouped()
        })?;
        Ok(Entry { range: (1, 1 << 40), ..entry })
    }

    /// The entry of `a / b` or `a % b`, where `b` is positive.
    pub fn division(&self, operator: BinaryOp, a: &PwAff, b: &PwAff) -> Result<Entry> {
        let entry = self.derived(&[a.clone(), b.clone()], operator, |it| {
            it[1].binary(Gt, 0).choose(it[0].binary(operator, it[1].clone()), 0).grouped()
        })?;
        let (least, greatest) = self.range_of(a);
        Ok(Entry { range: (least.min(0), greatest.max(0)), ..entry })
    }

    /// The entry of a 64-bit parameter that `code` computes from the formulas of `operands`.
    fn derived(
        &self,
        operands: &[PwAff],
        operator: BinaryOp,
        code: impl FnOnce(&[Formula]) -> Formula,
    ) -> Result<Entry> {
        let spell = |style| -> Result<Vec<Formula>> {
            operands.iter().map(|value| Ok(self.spell(value, style)?.operand())).collect()
        };
        let description = match operands {
            [only] => self.spell(only, Style::Words)?.to_string(),
            _ => spell(Style::Words)?.iter().join(&format!(" {} ", binary_token(operator))),
        };
        let mut value = code(&spell(Style::Code)?);
        let sizes = operands.iter().flat_map(|value| self.tests_before(value)).unique();
        if let Some(sizes) = Formula::join(And, sizes) {
            value = sizes.choose(value, 0).grouped();
        }
        let mut entry = Entry::new(&description, value, None);
        entry.operands = operands.iter().flat_map(|value| self.used_by(value)).collect();
        entry.parameter.may_raise =
            entry.operands.iter().any(|&at| self.entries[at].parameter.may_raise);
        Ok(entry)
    }

    /// The conditions under which no arithmetic on these parameters overflows. They are also assumed.
    pub fn size_tests(&self, used: Vec<usize>) -> Vec<Formula> {
        let wide = used.into_iter().map(|at| &self.entries[at]).filter(|entry| entry.is_wide());
        let test = |entry: &Entry| {
            let value = entry.parameter.value.operand().cast(Scalar::UnsignedLongLong);
            match entry.range.0 {
                0 => value.binary(Le, LARGEST),
                _ => value.binary(Add, LARGEST).binary(Le, 2 * LARGEST),
            }
        };
        wide.map(test).collect()
    }

    /// Those that the formula of a function needs. A parameter on its own takes no arithmetic.
    pub fn tests_before(&self, value: &PwAff) -> Vec<Formula> {
        self.as_parameter(value)
            .map_or_else(|| self.size_tests(self.used_by(value)), |_| Vec::new())
    }

    pub fn spell(&self, function: &PwAff, style: Style) -> Result<Formula> {
        let affine = |function| match self.spell_fraction(function, style)? {
            (sum, 1) => Ok(sum),
            (sum, denominator) => Ok(sum.grouped().binary(Div, denominator)),
        };
        let pieces = function.pieces()?;
        let Some(((_, last), others)) = pieces.split_last() else { return Ok(0.into()) };
        others.iter().fold(affine(last), |rest: Result<Formula>, (set, value)| {
            Ok(self.spell_set(set, style)?.grouped().choose(affine(value)?, rest?))
        })
    }

    /// A condition that holds exactly on a set of parameters.
    pub fn spell_set(&self, set: &Set, style: Style) -> Result<Formula> {
        let mut alternatives = Vec::new();
        for part in set.compute_divs().basic_sets()? {
            let mut tests = Vec::new();
            for constraint in part.constraints()? {
                let (sum, _) = self.spell_fraction(&constraint.expression(), style)?;
                tests.push(sum.binary(if constraint.is_equality()? { Eq } else { Ge }, 0));
            }
            alternatives.push(Formula::join(And, tests).unwrap_or(1.into()));
        }
        Ok(match alternatives.as_slice() {
            [only] => only.clone(),
            all => Formula::join(Or, all.iter().map(Formula::grouped)).unwrap_or(0.into()),
        })
    }

    fn spell_fraction(&self, function: &Aff, style: Style) -> Result<(Formula, i64)> {
        let numbers = function.coefficients()?;
        let indices = self.indices(&function.domain_space());
        // In the order of the table, so that equal functions have equal formulas.
        let parameters = indices.into_iter().zip(numbers.parameters).sorted();
        let mut terms = Vec::new();
        for (index, by) in parameters.filter(|term| term.1 != 0) {
            let Entry { parameter, description, .. } = &self.entries[index];
            let value = match style {
                Style::Code => parameter.value.operand().cast(Scalar::LongLong),
                Style::Words if description.contains(' ') => {
                    Formula::from(&**description).grouped()
                }
                Style::Words => Formula::from(&**description),
            };
            terms.push((by, Some(value)));
        }
        for (at, &by) in numbers.divisions.iter().enumerate().filter(|term| *term.1 != 0) {
            let (sum, divisor) = self.spell_fraction(&function.division(at), style)?;
            let is_rounded_up = sum.grouped().binary(Rem, divisor).binary(Lt, 0).grouped();
            let floor = match style {
                Style::Code => sum.grouped().binary(Div, divisor).binary(Sub, is_rounded_up),
                Style::Words => sum.operand().binary(Div, divisor),
            };
            terms.push((by, Some(floor.grouped())));
        }
        terms.extend((numbers.constant != 0).then_some((numbers.constant, None)));
        let sum = terms.into_iter().fold(None, |sum: Option<Formula>, (by, value)| {
            let size = Formula::new(Operator::Number(by.unsigned_abs()), []);
            let term = match value {
                None => size,
                Some(value) if by.unsigned_abs() == 1 => value,
                Some(value) => size.binary(Mul, value),
            };
            Some(match sum {
                Some(sum) => sum.binary(if by < 0 { Sub } else { Add }, term),
                None if by < 0 => term.under(Operator::Minus),
                None => term,
            })
        });
        Ok((sum.unwrap_or(0.into()), numbers.denominator))
    }
}
