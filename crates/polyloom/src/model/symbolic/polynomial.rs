//! Integers that are affine in the iterators, with products of parameters as coefficients.

use super::sets;
use itertools::Itertools;
use polyloom_isl::{PwAff, Set};
use std::cell::LazyCell;
use std::collections::BTreeMap;

/// A function of the parameters that something is multiplied by. `Parameters` keeps them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Factor(pub usize);

/// A product of factors, sorted.
pub type Monomial = Vec<Factor>;

/// A constant times a monomial, such as a stride.
pub type Multiple = (i64, Monomial);

pub const ONE: Multiple = (1, Vec::new());

/// `affine`, plus each monomial times its function. All the functions have one depth.
#[derive(Clone, Debug)]
pub struct Polynomial {
    pub affine: PwAff,
    pub products: BTreeMap<Monomial, PwAff>,
}

impl From<PwAff> for Polynomial {
    fn from(affine: PwAff) -> Polynomial {
        Polynomial { affine, products: BTreeMap::new() }
    }
}

impl Polynomial {
    pub fn term(monomial: Monomial, function: PwAff) -> Polynomial {
        if monomial.is_empty() {
            return function.into();
        }
        let affine = function.domain_space().constant(0).to_piecewise();
        Polynomial { affine, products: BTreeMap::from([(monomial, function)]) }
    }

    /// The products, and then the affine part under the empty monomial.
    pub fn terms(&self) -> impl Iterator<Item = (&[Factor], &PwAff)> {
        let products = self.products.iter().map(|(monomial, by)| (monomial.as_slice(), by));
        products.chain([([].as_slice(), &self.affine)])
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.products.is_empty().then(|| sets::as_constant(&self.affine))?
    }

    pub fn varies(&self) -> bool {
        self.terms().any(|(_, function)| sets::varies(function))
    }

    /// Whether an iterator is multiplied by a parameter, so that no affine function has its value.
    pub fn has_varying_product(&self) -> bool {
        self.products.values().any(sets::varies)
    }

    pub fn map(&self, change: impl Fn(&PwAff) -> PwAff) -> Polynomial {
        let products = self.products.iter().map(|(monomial, by)| (monomial.clone(), change(by)));
        let products = products.filter(|(_, by)| sets::as_constant(by) != Some(0)).collect();
        Polynomial { affine: change(&self.affine), products }
    }

    pub fn at_depth(&self, depth: usize) -> Polynomial {
        self.map(|function| sets::at_depth(function, depth))
    }

    pub fn scale(&self, factor: i64) -> Polynomial {
        self.map(|function| function.scale(factor))
    }

    pub fn add(&self, other: &Polynomial) -> Polynomial {
        self.combine(other, PwAff::add)
    }

    pub fn sub(&self, other: &Polynomial) -> Polynomial {
        self.add(&other.scale(-1))
    }

    pub fn plainly_equals(&self, other: &Polynomial) -> bool {
        self.sub(other).as_constant() == Some(0)
    }

    /// This polynomial on the set, and `other` outside it.
    pub fn or_else(&self, set: &Set, other: &Polynomial) -> Polynomial {
        self.combine(other, |yes, no| sets::choose(set, yes, no))
    }

    /// Combines the two term by term, at the greater of their depths.
    fn combine(&self, other: &Polynomial, with: impl Fn(&PwAff, &PwAff) -> PwAff) -> Polynomial {
        let depth = sets::depth_of(&self.affine).max(sets::depth_of(&other.affine));
        let (left, right) = (self.at_depth(depth), other.at_depth(depth));
        let mut sum = Polynomial::from(with(&left.affine, &right.affine));
        let zero = LazyCell::new(|| left.affine.domain_space().constant(0).to_piecewise());
        for monomial in left.products.keys().merge(right.products.keys()).dedup() {
            let [a, b] =
                [&left, &right].map(|side| side.products.get(monomial).unwrap_or_else(|| &zero));
            sum.products.insert(monomial.clone(), with(a, b));
        }
        sum.map(PwAff::clone)
    }
}

pub fn multiply(left: &[Factor], right: &[Factor]) -> Monomial {
    let mut product = [left, right].concat();
    product.sort();
    product
}

/// The exact quotient, if there is one.
pub fn divide(dividend: &[Factor], divisor: &[Factor]) -> Option<Monomial> {
    let mut quotient = dividend.to_vec();
    for factor in divisor {
        quotient.remove(quotient.iter().position(|other| other == factor)?);
    }
    Some(quotient)
}
