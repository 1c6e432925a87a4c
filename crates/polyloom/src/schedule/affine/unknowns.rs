//! The coefficients of one hyperplane as variables of an integer program.
//!
//! The program minimizes its variables in the order in which they are made, and none may be
//! negative. So an objective is made before the coefficients, and each coefficient is a difference
//! of two variables.

use super::edge::Edge;
use super::group::{Group, Member};
use super::ilp::{Form, Program, Variable};
use super::row::{Hyperplane, Row};
use crate::model::scop::StatementId;
use std::collections::BTreeMap;

/// An integer of either sign, as a difference. Minimizing both parts minimizes its magnitude.
#[derive(Clone, Copy, Debug)]
pub struct Signed {
    positive: Variable,
    negative: Variable,
}

impl Signed {
    pub fn new(program: &mut Program) -> Signed {
        Signed::preferring_the_first(program, 1)[0]
    }

    /// Several, in the order that lets a tie go to the first one being positive.
    fn preferring_the_first(program: &mut Program, count: usize) -> Vec<Signed> {
        let mut fresh = || (0..count).map(|_| program.variable()).collect::<Vec<_>>();
        let parts = fresh().into_iter().zip(fresh().into_iter().rev());
        let all: Vec<_> = parts.map(|(negative, positive)| Signed { positive, negative }).collect();
        all.iter().for_each(|signed| program.pair(signed.positive, signed.negative));
        all
    }

    pub fn times(self, factor: i64) -> [(Variable, i64); 2] {
        [(self.positive, factor), (self.negative, -factor)]
    }

    fn magnitude_times(self, factor: i64) -> [(Variable, i64); 2] {
        [(self.positive, factor), (self.negative, factor)]
    }

    pub fn value(self, solution: &[i64]) -> i64 {
        solution[self.positive] - solution[self.negative]
    }

    pub fn limit(self, program: &mut Program, magnitude: i64) {
        program.require(Form::new(self.magnitude_times(-1), magnitude));
    }
}

/// The bound `u·parameters + w`, as an objective: first the sum of `u`, then `w`.
#[derive(Clone, Debug)]
pub struct Ceiling(Row<Variable>);

impl Ceiling {
    pub fn new(program: &mut Program, parameters: usize) -> Ceiling {
        let (total, constant) = (program.variable(), program.variable());
        let parameters: Vec<_> = (0..parameters).map(|_| program.variable()).collect();
        program.define(total, parameters.iter().map(|&factor| (factor, 1)));
        Ceiling(Row { constant, parameters, iterators: Vec::new() })
    }

    /// Requires the bound to be at least `value` at one generator.
    pub fn cover(&self, program: &mut Program, generator: &[i64], value: &Form) {
        let bound = Form::new(self.0.entries().copied().zip(generator.iter().copied()), 0);
        program.require(bound.add(&value.negated()));
    }

    pub fn value(&self, solution: &[i64]) -> Row {
        self.0.map(|&variable| solution[variable])
    }
}

#[derive(Clone, Debug)]
pub struct Unknowns(BTreeMap<StatementId, Row<Signed>>);

impl Unknowns {
    /// Adds the coefficients to `program`, after the objectives that it has. Ties between those go
    /// to the least coefficients, the outermost loops of the text, the least shifts by parameters,
    /// the directions of the text, and the least constant shifts, in that order.
    pub fn new(program: &mut Program, group: &Group) -> Unknowns {
        let totals = [(); 5].map(|()| program.variable());
        let [mut parametric, mut size, mut inwardness, mut reversal, mut shift] =
            [(); 5].map(|()| Vec::new());
        let mut rows = BTreeMap::new();
        for (id, statement) in group.statements() {
            let iterators = Signed::preferring_the_first(program, statement.depth());
            let parameters = Signed::preferring_the_first(program, group.parameters());
            let constant = Signed::new(program);
            for ((factor, source), level) in iterators.iter().zip(&statement.loops).zip(0..) {
                size.extend(factor.magnitude_times(1));
                inwardness.extend(factor.magnitude_times(level * level));
                let backward = if source.counts_down { factor.positive } else { factor.negative };
                reversal.push((backward, 2));
            }
            parametric.extend(parameters.iter().flat_map(|factor| factor.magnitude_times(1)));
            reversal.extend(parameters.iter().map(|factor| (factor.negative, 1)));
            shift.extend(constant.magnitude_times(1));
            rows.insert(id, Row { constant, parameters, iterators });
        }
        for (total, terms) in
            totals.into_iter().zip([size, inwardness, parametric, reversal, shift])
        {
            program.define(total, terms);
        }
        Unknowns(rows)
    }

    pub fn row(&self, id: StatementId) -> &Row<Signed> {
        &self.0[&id]
    }

    /// Bounds the magnitude of every coefficient but the constants.
    pub fn limit(&self, program: &mut Program, magnitude: i64) {
        let factors = self.0.values().flat_map(|row| row.entries().skip(1));
        factors.for_each(|factor| factor.limit(program, magnitude));
    }

    /// The statement's time at a generator of its domain.
    pub fn time(&self, id: StatementId, generator: &[i64]) -> Form {
        let terms = self.row(id).entries().zip(generator);
        Form::new(terms.flat_map(|(unknown, &factor)| unknown.times(factor)), 0)
    }

    /// The edge's distance `θ_T(t) - θ_S(s)` at one of its generators `(q, p, s, t)`. By Farkas'
    /// lemma, the distance is never negative on the edge if this form is not at any generator.
    pub fn distance(&self, edge: &Edge, pair: &[i64]) -> Form {
        let terms = self.row(edge.target).distance_from(self.row(edge.source), pair);
        Form::new(terms.flat_map(|(unknown, factor)| unknown.times(factor)), 0)
    }

    /// Requires the member's row to be independent of those that it has, which excludes zero: its
    /// products with a basis of their null space are the digits of a number that is not zero.
    pub fn require_independent(&self, program: &mut Program, member: &Member) {
        let (factors, basis) = (&self.row(member.id).iterators, member.free.basis());
        let digits = basis.iter().map(|vector| {
            Form::new(factors.iter().zip(vector).flat_map(|(unknown, &x)| unknown.times(x)), 0)
        });
        program.require_non_zero(digits.collect());
        // Implied, but it leads the relaxation to the plain loops, which usually ends the search.
        let involved = (0..factors.len()).filter(|&at| basis.iter().any(|vector| vector[at] != 0));
        program.require(Form::new(involved.flat_map(|at| factors[at].magnitude_times(1)), -1));
    }

    pub fn value(&self, solution: &[i64]) -> Hyperplane {
        self.0.iter().map(|(&id, row)| (id, row.map(|unknown| unknown.value(solution)))).collect()
    }
}
