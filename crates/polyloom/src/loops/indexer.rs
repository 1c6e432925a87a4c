//! isl's functions and sets as indices and tests, over the parameters and the open counters.

use super::{Atom, Index, Name, Names, Test};
use crate::model::scop::{Scop, Stride};
use itertools::Itertools;
use polyloom_isl::{Aff, BasicSet, Dim, Error, PwAff, Result, Set};
use std::cell::RefCell;

pub struct Indexer<'a> {
    pub scop: &'a Scop,
    pub names: Names<'a>,
    /// The constant that holds each parameter.
    pub parameters: Vec<Name>,
    /// What each coordinate of a function's or set's argument stands for.
    counters: RefCell<Vec<Index>>,
}

impl<'a> Indexer<'a> {
    pub fn new(scop: &'a Scop, names: Names<'a>) -> Indexer<'a> {
        let parameters = scop.parameters.iter().map(|it| names.fresh(&it.name)).collect();
        Indexer { scop, names, parameters, counters: RefCell::default() }
    }

    /// For people and for estimates: the parameters have their own names.
    pub fn named(scop: &'a Scop) -> Indexer<'a> {
        let parameters = scop.parameters.iter().map(|it| it.name.as_str().into()).collect();
        Indexer { scop, names: Names::new(&|_| false), parameters, counters: RefCell::default() }
    }

    pub fn parameter(&self, index: usize) -> Index {
        Index::variable(&self.parameters[index])
    }

    /// Runs `build` with one more coordinate, which stands for `counter`.
    pub fn with_counter<T>(&self, counter: Index, build: impl FnOnce() -> T) -> T {
        self.counters.borrow_mut().push(counter);
        let built = build();
        self.counters.borrow_mut().pop();
        built
    }

    pub fn is_counter(&self, name: &str) -> bool {
        self.counters.borrow().iter().any(|counter| counter.mentions(name))
    }

    /// A name like `hint` that hides no open counter.
    pub fn local(&self, hint: &str) -> Name {
        self.names.local(hint, &|name| self.is_counter(name))
    }

    pub fn strided(&self, index: &Index, stride: &Stride) -> Index {
        let factors = stride.parameters.iter().map(|&at| self.parameter(at));
        factors.fold(index.clone(), |product, by| product.times(&by)).scaled(stride.constant.into())
    }

    /// An integer-valued function.
    pub fn affine(&self, function: &Aff) -> Result<Index> {
        let (numerator, denominator) = self.fraction(function)?;
        Ok(numerator.exact_quotient(denominator))
    }

    /// A function's numerator and its positive denominator.
    fn fraction(&self, function: &Aff) -> Result<(Index, i128)> {
        let coefficients = function.coefficients()?;
        let nonzero = |factors: Vec<i64>| {
            factors.into_iter().map(i128::from).enumerate().filter(|&(_, factor)| factor != 0)
        };
        let mut sum = Index::number(coefficients.constant.into());
        for (at, factor) in nonzero(coefficients.inputs) {
            let unbound = || Error::Failed(format!("{function} names a loop that is not open"));
            sum = sum.plus(factor, self.counters.borrow().get(at).ok_or_else(unbound)?);
        }
        for (at, factor) in nonzero(coefficients.parameters) {
            let name = function.domain_space().name(Dim::Param, at);
            let index = self.scop.parameters.iter().position(|p| Some(&p.name) == name.as_ref());
            let unknown = || Error::Failed(format!("{function} names an unknown parameter"));
            sum = sum.plus(factor, &self.parameter(index.ok_or_else(unknown)?));
        }
        for (at, factor) in nonzero(coefficients.divisions) {
            let (dividend, divisor) = self.fraction(&function.division(at))?;
            let times = -factor / divisor;
            // times * (e - m * floor(e / m)) reads better, and is no slower, as a remainder.
            sum = if factor % divisor == 0 && sum.holds(times, &dividend) {
                sum.plus(-times, &dividend).plus(times, &dividend.remainder(divisor))
            } else {
                sum.plus(factor, &dividend.floor(divisor))
            };
        }
        Ok((sum, coefficients.denominator.into()))
    }

    /// A function's value where it is defined. Elsewhere the result is some other number.
    pub fn value(&self, function: &PwAff) -> Result<Index> {
        let pieces = function.pieces()?;
        let Some(((_, last), others)) = pieces.split_last() else { return Ok(Index::default()) };
        // A fraction is a whole number only on its own piece, so it cannot be compared elsewhere.
        let is_whole = |piece: &Aff| piece.coefficients().is_ok_and(|it| it.denominator == 1);
        if let [(on_first, first)] = others
            && is_whole(first)
            && is_whole(last)
        {
            let on_last = &pieces[1].0;
            for (low, high, greatest) in [(first, last, false), (last, first, true)] {
                if on_first.is_disjoint(&high.lt_set(low))?
                    && on_last.is_disjoint(&low.lt_set(high))?
                {
                    let values = vec![self.affine(first)?, self.affine(last)?];
                    return Ok(Index::extreme(values, greatest).unwrap_or_default());
                }
            }
        }
        let (mut value, mut remaining) = (self.affine(last)?, pieces[others.len()].0.clone());
        for (set, piece) in others.iter().rev() {
            remaining = remaining.union(set).coalesce();
            let tests = self.tests(&set.gist(&remaining))?;
            value = Atom::Select(tests, self.affine(piece)?, value).into();
        }
        Ok(value)
    }

    /// Tests that all hold exactly on the set.
    pub fn tests(&self, set: &Set) -> Result<Vec<Test>> {
        let parts = set.compute_divs().coalesce().compute_divs().basic_sets()?;
        let parts = parts.iter().map(|part| self.conjunction(part));
        let mut parts: Vec<Vec<Test>> = parts.flatten_ok().try_collect()?;
        Ok(match parts.len() {
            _ if parts.iter().any(Vec::is_empty) => Vec::new(),
            1 => parts.remove(0),
            _ => vec![Test::AnyOf(parts)],
        })
    }

    /// Absent if a constraint is plainly false.
    fn conjunction(&self, set: &BasicSet) -> Result<Option<Vec<Test>>> {
        let mut tests = Vec::new();
        for constraint in set.constraints()? {
            let (sum, _) = self.fraction(&constraint.expression())?;
            let equality = constraint.is_equality()?;
            match sum.as_number() {
                Some(value) if value == 0 || (value > 0 && !equality) => {}
                Some(_) => return Ok(None),
                None if equality => tests.push(Test::Zero(sum)),
                // isl also lists the bounds that define each division.
                None if set.dim(Dim::Div)? > 0
                    && constraint.to_basic_set().to_set().complement().is_empty()? => {}
                None => tests.push(Test::NonNegative(sum)),
            }
        }
        Ok(Some(tests))
    }
}
