//! The lexicographic dual simplex method, in exact arithmetic.
//!
//! The state is a point and the edges of a cone at it that contains every solution. All edges are
//! lexicographically positive, so the point is a lower bound; once it breaks no constraint it is
//! the rational optimum. A pivot moves it along one edge, onto a constraint that it broke.

use super::{Form, Variable};
use crate::schedule::algebra::narrow;
use itertools::{EitherOrBoth, Itertools};
use num_integer::Integer;
use polyloom_isl::{Result, checkpoint};
use std::cmp::Ordering;
use std::rc::Rc;

/// A pivot over so many entries takes as long as one unit of the budget.
const ENTRIES_A_UNIT: usize = 25;

/// A direction, as its non-zero entries in the order of the variables.
type Direction = Rc<[(Variable, i64)]>;

#[derive(Clone, Debug)]
pub struct Vertex {
    numerators: Vec<i64>,
    denominator: i64,
    edges: Vec<Direction>,
    /// The constraints of the branches that led here.
    assumed: Vec<Rc<Form>>,
}

impl Vertex {
    pub fn origin(variables: usize) -> Vertex {
        let edges = (0..variables).map(|variable| Rc::from([(variable, 1)])).collect();
        Vertex { numerators: vec![0; variables], denominator: 1, edges, assumed: Vec::new() }
    }

    pub fn with(&self, constraints: Vec<Form>) -> Vertex {
        let mut vertex = self.clone();
        vertex.assumed.extend(constraints.into_iter().map(Rc::new));
        vertex
    }

    /// The rational optimum, unless there is none below `ceiling` or a number overflows.
    pub fn optimum(
        mut self,
        constraints: &[&Form],
        ceiling: Option<&Vertex>,
    ) -> Result<Option<Vertex>> {
        let assumed = self.assumed.clone();
        let forms = || assumed.iter().map(Rc::as_ref).chain(constraints.iter().copied());
        while let Some((at, broken)) = forms().find_position(|form| self.scaled_value(form) < 0) {
            let entries = at + self.edges.iter().map(|it| it.len()).sum::<usize>();
            (0..=entries / ENTRIES_A_UNIT).try_for_each(|_| checkpoint())?;
            if self.pivot(broken).and_then(|()| self.restore_signs()).is_none()
                || ceiling.is_some_and(|ceiling| self.compare(ceiling).is_ge())
            {
                return Ok(None);
            }
        }
        Ok(Some(self))
    }

    pub fn compare(&self, other: &Vertex) -> Ordering {
        let ours = self.numerators.iter().map(|&entry| product(entry, other.denominator));
        ours.cmp(other.numerators.iter().map(|&entry| product(entry, self.denominator)))
    }

    /// Whether every form lies strictly between -1 and 1.
    pub fn is_below_one(&self, forms: &[Form]) -> bool {
        forms.iter().all(|form| self.scaled_value(form).saturating_abs() < self.denominator.into())
    }

    pub fn first_fraction(&self) -> Option<Variable> {
        self.numerators.iter().position(|entry| entry % self.denominator != 0)
    }

    pub fn is_whole(&self, form: &Form) -> bool {
        self.scaled_value(form) % i128::from(self.denominator) == 0
    }

    /// Of a variable or a difference of two, which always fits.
    pub fn floor(&self, form: &Form) -> i64 {
        self.scaled_value(form).div_euclid(self.denominator.into()) as i64
    }

    pub fn integers(self) -> Option<Vec<i64>> {
        (self.denominator == 1).then_some(self.numerators)
    }

    /// The value of `form`, times the denominator.
    fn scaled_value(&self, form: &Form) -> i128 {
        weighted_sum(&form.terms, &self.numerators)
            .saturating_add(product(form.constant, self.denominator))
    }

    fn restore_signs(&mut self) -> Option<()> {
        while let Some(variable) = self.numerators.iter().position(|&entry| entry < 0) {
            self.pivot(&Form::new([(variable, 1)], 0))?;
        }
        Some(())
    }

    /// Fails if no point of the cone satisfies `broken`, or a number overflows.
    fn pivot(&mut self, broken: &Form) -> Option<()> {
        let mut normal = vec![0; self.numerators.len()];
        broken.terms.iter().for_each(|&(variable, factor)| normal[variable] = factor);
        let mut slopes = Vec::new();
        for (at, edge) in self.edges.iter().enumerate() {
            match weighted_sum(edge, &normal) {
                0 => {}
                slope => slopes.push((at, narrow(slope)?)),
            }
        }
        let rising = slopes.iter().filter(|(_, slope)| *slope > 0);
        let &(chosen, rise) =
            rising.min_by(|a, b| compare_steps(&self.edges[a.0], a.1, &self.edges[b.0], b.1))?;
        let along = Rc::clone(&self.edges[chosen]);
        self.advance(&along, -narrow(self.scaled_value(broken))?, rise)?;
        for (at, slope) in slopes.into_iter().filter(|(at, _)| *at != chosen) {
            self.edges[at] = combine(rise, &self.edges[at], -slope, &along)?;
        }
        Some(())
    }

    /// Adds `shortfall / rise` times `direction` to the numerators.
    fn advance(&mut self, direction: &Direction, shortfall: i64, rise: i64) -> Option<()> {
        let common = shortfall.gcd(&rise);
        let (steps, scale) = (shortfall / common, rise / common);
        if scale > 1 {
            for entry in self.numerators.iter_mut().chain([&mut self.denominator]) {
                *entry = narrow(product(*entry, scale))?;
            }
        }
        for &(variable, entry) in direction.iter() {
            let sum = i128::from(self.numerators[variable]) + product(entry, steps);
            self.numerators[variable] = narrow(sum)?;
        }
        let divisor = common_divisor(self.denominator, self.numerators.iter().copied());
        if divisor > 1 {
            let entries = self.numerators.iter_mut().chain([&mut self.denominator]);
            entries.for_each(|entry| *entry /= divisor);
        }
        Some(())
    }
}

fn product(a: i64, b: i64) -> i128 {
    i128::from(a) * i128::from(b)
}

fn weighted_sum(weights: &[(Variable, i64)], values: &[i64]) -> i128 {
    let mut sum: i128 = 0;
    for &(variable, weight) in weights {
        if values[variable] != 0 {
            sum = sum.saturating_add(product(weight, values[variable]));
        }
    }
    sum
}

fn common_divisor(first: i64, mut rest: impl Iterator<Item = i64>) -> i64 {
    let shared = rest.try_fold(first, |divisor, entry| (divisor != 1).then(|| divisor.gcd(&entry)));
    shared.unwrap_or(1)
}

/// The entries of two directions side by side, wherever either has one.
fn paired(a: &Direction, b: &Direction) -> impl Iterator<Item = (Variable, i64, i64)> {
    a.iter().merge_join_by(b.iter(), |a, b| a.0.cmp(&b.0)).map(|pair| match pair {
        EitherOrBoth::Both(a, b) => (a.0, a.1, b.1),
        EitherOrBoth::Left(a) => (a.0, a.1, 0),
        EitherOrBoth::Right(b) => (b.0, 0, b.1),
    })
}

/// Compares `a / a_rise` with `b / b_rise`.
fn compare_steps(a: &Direction, a_rise: i64, b: &Direction, b_rise: i64) -> Ordering {
    let mut orders = paired(a, b).map(|(_, a, b)| product(a, b_rise).cmp(&product(b, a_rise)));
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

/// The shortest direction along `x * a + y * b`.
fn combine(x: i64, a: &Direction, y: i64, b: &Direction) -> Option<Direction> {
    let mut sums = Vec::with_capacity(a.len() + b.len());
    for (variable, a, b) in paired(a, b) {
        match narrow(product(x, a) + product(y, b))? {
            0 => {}
            sum => sums.push((variable, sum)),
        }
    }
    let divisor = common_divisor(0, sums.iter().map(|sum| sum.1));
    if divisor > 1 {
        sums.iter_mut().for_each(|sum| sum.1 /= divisor);
    }
    Some(sums.into())
}
