//! Loops that run through a whole image, as `for (i = 0; i < w * h; i++)` does, split into rows.
//!
//! Where other loops subscript the same arrays by row and column, this gives all one shape.

use super::Counted;
use crate::model::scop::Formula;
use crate::model::symbolic::polynomial::multiply;
use crate::model::symbolic::{
    Constraint, Context, LoopId, Monomial, Multiple, ONE, Polynomial, sets,
};
use polyloom_isl::{Dim, Set};

/// Has the next walk split the loops that these parameters bound into dimensions of these lengths.
/// The first request for a bound decides.
pub fn request_rows(cx: &mut Context, bounds: &[usize], lengths: &[Multiple]) {
    for &bound in bounds {
        let parameters = cx.parameters();
        let Some((product, _)) = parameters.as_product(bound) else { continue };
        if requested(cx).all(|(other, _)| other != product) {
            let formulas = |monomial: &Monomial| {
                monomial.iter().map(|&factor| parameters.factor_formula(factor).clone()).collect()
            };
            let lengths = lengths.iter().map(|(constant, it)| (*constant, formulas(it))).collect();
            cx.constrain([Constraint::Rows(product.clone(), lengths)]);
        }
    }
}

/// The same for the loops of so many iterations, and rows of a constant length.
pub fn request_constant_rows(cx: &mut Context, trips: i64, length: i64) {
    if requested(cx).all(|(other, _)| *other != trips.to_string()) {
        cx.constrain([Constraint::Rows(trips.to_string(), vec![(length, Vec::new())])]);
    }
}

fn requested<'c>(cx: &'c Context) -> impl Iterator<Item = (&'c String, &'c [(i64, Vec<Formula>)])> {
    cx.constraints().iter().filter_map(|constraint| match constraint {
        Constraint::Rows(product, lengths) => Some((product, &lengths[..])),
        _ => None,
    })
}

/// The iterations of a flat loop as a nest, and the iterator's value in it.
pub fn as_nest(cx: &mut Context, id: LoopId, counted: &Counted) -> Option<(Set, Polynomial)> {
    if requested(cx).next().is_none() || cx.is_constrained(&Constraint::FlatLoop(id)) {
        return None;
    }
    let (lengths, depth) = (nest_lengths(cx, counted)?, cx.depth());
    let mut domain = cx.domain().add_dims(Dim::Set, lengths.len());
    let (mut iterator, mut stride) = (Polynomial::from(sets::constant(&domain, 0)), ONE);
    for (at, length @ (constant, monomial)) in lengths.iter().enumerate().rev() {
        let counter = sets::coordinate(&domain, depth + at);
        let length = cx.parameters_mut().value_of(length, depth + lengths.len()).ok()?;
        domain = domain.intersect(&counter.non_negative_set()).intersect(&counter.lt_set(&length));
        iterator = iterator.add(&Polynomial::term(stride.1.clone(), counter.scale(stride.0)));
        stride = (stride.0 * constant, multiply(&stride.1, monomial));
    }
    cx.assume_not_negative(&stride.1, &cx.domain().params()).ok()?;
    Some((domain, iterator))
}

/// The lengths of the nest, if the loop counts from 0 to a multiple of a product with known rows.
fn nest_lengths(cx: &Context, counted: &Counted) -> Option<Vec<Multiple>> {
    let (trips, parameters) =
        (counted.trips().filter(|_| counted.counts_up_from_zero())?, cx.parameters());
    let trips = sets::simplified(&trips, &trips.non_zero_set()).ok()?;
    if let Some(trips) =
        sets::finite(&trips.max_value()).filter(|&it| sets::finite(&trips.min_value()) == Some(it))
    {
        let length = requested(cx).find(|it| *it.0 == trips.to_string())?.1.first()?.0;
        return Some(vec![(trips / length, Monomial::new()), (length, Monomial::new())]);
    }
    let [bound] = parameters.used_by(&trips)[..] else { return None };
    let (product, factors) = parameters.as_product(bound)?;
    let (mut constant, mut rest) = (sets::content(&trips).ok()?, factors.clone());
    let multiple = parameters.function(bound, cx.depth()).ok()?.scale(constant);
    trips.is_equal(&multiple).ok()?.then_some(())?;
    let mut lengths = Vec::new();
    for (wanted, formulas) in requested(cx).find(|(other, _)| *other == product)?.1.iter().rev() {
        let mut monomial = Monomial::new();
        for formula in formulas {
            let at =
                rest.iter().position(|&factor| parameters.factor_formula(factor) == formula)?;
            monomial.push(rest.remove(at));
        }
        monomial.sort();
        let share = num_integer::gcd(constant, *wanted);
        constant /= share;
        lengths.insert(0, (share, monomial));
    }
    if constant > 1 || !rest.is_empty() {
        lengths.insert(0, (constant, rest));
    }
    (lengths.len() > 1).then_some(lengths)
}
