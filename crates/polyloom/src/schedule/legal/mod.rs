//! The convex set of the legal one-dimensional schedules.
//!
//! A schedule is legal if `θ_T(t) - θ_S(s) - 1 ≥ 0` on every dependence. By Farkas' lemma each
//! generator of a dependence turns that into one linear constraint on the coefficients.
//!
//! A point of the set gives, statement by statement, the coefficients of the iterators, those of
//! the parameters, and the constant. See `docs/farkas-schedules.md`.

mod points;
#[cfg(test)]
mod tests;

pub use points::Points;

use super::Failure;
use super::affine::edge;
use super::affine::row::Row;
use super::affine::sizes::Sizes;
use super::algebra::Vector;
use super::notation::{self, sum_text};
use crate::deps::Dependences;
use crate::model::scop::{Scop, Statement};
use itertools::Itertools;
use polyloom_isl::Aff;
use std::collections::BTreeSet;

pub struct LegalSet<'a> {
    scop: &'a Scop,
    /// For each statement, where its coefficients stand in a point.
    places: Vec<Row<usize>>,
    /// Forms that are at least 0: a constant, then a factor per coefficient.
    constraints: Vec<Vector>,
}

impl<'a> LegalSet<'a> {
    /// The schedules under which every dependence has a distance of at least 1, for all values of
    /// the parameters in the context.
    pub fn new(scop: &'a Scop, deps: &Dependences) -> Result<LegalSet<'a>, Failure> {
        let (mut places, mut dimension) = (Vec::new(), 0);
        for statement in &scop.statements {
            let parameters = dimension + statement.depth();
            let constant = parameters + scop.parameters.len();
            let iterators = (dimension..parameters).collect();
            places.push(Row { iterators, parameters: (parameters..constant).collect(), constant });
            dimension = constant + 1;
        }
        let mut constraints = BTreeSet::new();
        for edge in edge::ordering(deps, &Sizes::default())? {
            for pair in &edge.generators.all {
                let mut form = vec![0_i64; 1 + dimension];
                form[0] = -pair[0];
                let (source, target) = (&places[edge.source.0], &places[edge.target.0]);
                for (&place, factor) in target.distance_from(source, pair) {
                    form[1 + place] = form[1 + place].saturating_add(factor);
                }
                constraints.insert(form);
            }
        }
        Ok(LegalSet { scop, places, constraints: constraints.into_iter().collect() })
    }

    /// The names of a point's coordinates, such as `S1.i`, `S1.n` and `S1.const`.
    pub fn coefficient_names(&self) -> Vec<String> {
        let of = |statement: &Statement| {
            let names = self.variable_names(statement).into_iter().chain(["const".into()]);
            names.map(|name| format!("{}.{name}", statement.name)).collect_vec()
        };
        self.scop.statements.iter().flat_map(of).collect()
    }

    /// The coordinates of a point that belong to iterators.
    pub fn iterator_coefficients(&self, point: &[i64]) -> Vec<i64> {
        self.places.iter().flat_map(|row| &row.iterators).map(|&place| point[place]).collect()
    }

    /// The constraints, with none that the others imply, or `None` if no schedule is legal.
    pub fn constraints(&self) -> Result<Option<Vec<String>>, Failure> {
        let names = self.coefficient_names();
        let space = polyloom_isl::Space::with_parameters::<&str>(&[])?.tuple(names.len());
        let set = self.constraints.iter().fold(space.basic_universe(), |set, form| {
            let form = Aff::new(&space, &form[1..], &[], form[0]);
            set.intersect(&form.ge_basic_set(&space.constant(0)))
        });
        if set.is_empty()? {
            return Ok(None);
        }
        let forms = set.remove_redundancies().relaxation()?;
        let text = |form: &Vector, relation: &str| {
            let terms = |sign: i64| form[1..].iter().map(move |x| (x * sign).max(0)).zip(&names);
            format!("{} {relation} {}", sum_text(terms(1), 0), sum_text(terms(-1), -form[0]))
        };
        let equalities = forms.equalities.iter().map(|form| text(form, "="));
        let inequalities = forms.inequalities.iter().map(|form| text(form, ">="));
        Ok(Some(equalities.sorted().chain(inequalities.sorted()).collect()))
    }

    /// The points with no coordinate larger than `bound` in magnitude.
    pub fn within(&self, bound: u32) -> Result<Points, Failure> {
        let dimension = self.places.last().map_or(0, |last| last.constant + 1);
        Points::new(&self.constraints, dimension, bound.into())
    }

    /// One of the points as a user would write it: `{ S1[i] -> [0]; S2[i, k] -> [k + 1] }`.
    pub fn describe(&self, point: &[i64]) -> String {
        let maps = self.rows(point).map(|(statement, row)| {
            let names = self.variable_names(statement);
            let factors = row.iterators.iter().chain(&row.parameters).copied();
            let time = sum_text(factors.zip(&names), row.constant);
            format!("{}[{}] -> [{time}]", statement.name, names[..statement.depth()].join(", "))
        });
        notation::union(self.scop, &maps.collect_vec())
    }

    fn rows(&self, point: &[i64]) -> impl Iterator<Item = (&Statement, Row)> {
        self.scop.statements.iter().zip(self.places.iter().map(|row| row.map(|&at| point[at])))
    }

    /// The iterators, then the parameters.
    fn variable_names(&self, statement: &Statement) -> Vec<String> {
        let parameters = self.scop.parameters.iter().map(|one| one.name.clone());
        notation::iterators(self.scop, statement).into_iter().chain(parameters).collect()
    }
}
