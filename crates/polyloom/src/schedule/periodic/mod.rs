//! Index-set splitting for stencils on a ring or torus.
//!
//! A dependence that wraps around an axis is as long as the axis, and no skew makes it short. Its
//! two ends mirror each other about the middle, though. Cut there, the halves can be scheduled in
//! opposite directions, which folds the ring and makes every dependence short.

#[cfg(test)]
mod tests;

use super::affine::edge::Edge;
use super::affine::group::Group;
use super::affine::ilp::{Form, Program};
use super::affine::row::Row;
use super::affine::unknowns::Signed;
use super::algebra::unit;
use crate::deps::{self, Dependences};
use crate::model::scop::{Scop, Statement};
use itertools::Itertools;
use polyloom_isl::Result;
use std::collections::BTreeMap;

/// The widest stencil: how far a dependence reaches along an axis, apart from wrapping.
const REACH: i64 = 16;

/// Each cut doubles the statements.
const MOST_CUTS: usize = 3;

/// Which of the axes that wrap are cut.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cut {
    EveryAxis,
    /// Not the innermost of several, whose rows then stay whole and untiled.
    OuterAxes,
}

/// The model with each statement of a periodic stencil cut in the middle of the axes that
/// wrap, and its dependences, or `None` if there is no such stencil.
pub fn split(scop: &Scop, deps: &Dependences, which: Cut) -> Result<Option<(Scop, Dependences)>> {
    let mut cuts = BTreeMap::new();
    for component in Group::new(scop, deps)?.components() {
        let depth = component.statements().map(|(_, statement)| statement.depth()).max();
        let deepest = component.statements().filter(|(_, it)| Some(it.depth()) == depth);
        let stencil = component.select(&deepest.map(|(id, _)| id).collect());
        let found = folds(&stencil, depth.unwrap_or(0), which)?;
        if !found.is_empty() {
            cuts.extend(stencil.ids().into_iter().map(|id| (id, found.clone())));
        }
    }
    if cuts.is_empty() {
        return Ok(None);
    }
    let (mut statements, mut wholes) = (Vec::new(), Vec::new());
    for id in scop.statement_ids() {
        match cuts.get(&id) {
            Some(cuts) => statements.extend(pieces(scop.statement(id), cuts)?),
            None => statements.push(scop.statement(id).clone()),
        }
        wholes.resize(statements.len(), id.0);
    }
    let split = Scop { statements, ..scop.clone() };
    let dependences = deps::of_parts(&split, &wholes, deps)?;
    Ok(Some((split, dependences)))
}

/// One row per axis that wraps, which is non-negative on its first half. There are none unless
/// the outermost loop is time and folding leaves every axis short.
fn folds(stencil: &Group, depth: usize, which: Cut) -> Result<Vec<Row>> {
    let axis = |index| Axis { parameters: stencil.parameters(), depth, index };
    let time = axis(0);
    if depth < 2 || !stencil.edges.iter().any(|edge| time.exceeds(edge, 0)) {
        return Ok(Vec::new());
    }
    let mut cuts = Vec::new();
    let whole = usize::from(which == Cut::OuterAxes && depth > 2);
    for axis in (1..depth - whole).map(axis) {
        let edges = stencil.edges.iter().map(AsRef::as_ref);
        let long = edges.filter(|edge| axis.exceeds(edge, REACH)).collect_vec();
        if long.is_empty() {
            continue;
        }
        // A recurrence along the axis within one step forbids running either half backwards.
        let sweeps = |edge: &Edge| {
            edge.source == edge.target && !time.exceeds(edge, 0) && axis.exceeds(edge, 0)
        };
        match axis.mirror(&long)? {
            Some(cut) if !stencil.edges.iter().any(|edge| sweeps(edge)) => {
                cuts.push(stencil.sizes.literal(&cut));
            }
            _ => return Ok(Vec::new()),
        }
    }
    Ok(if cuts.len() <= MOST_CUTS { cuts } else { Vec::new() })
}

/// One iterator of statements that have the same depth.
struct Axis {
    parameters: usize,
    depth: usize,
    index: usize,
}

impl Axis {
    /// The iterator at the source and at the target of a generator.
    fn ends(&self, pair: &[i64]) -> (i64, i64) {
        let at = 1 + self.parameters + self.index;
        (pair[at], pair[at + self.depth])
    }

    fn exceeds(&self, edge: &Edge, distance: i64) -> bool {
        edge.generators.typical.iter().any(|pair| {
            let (source, target) = self.ends(pair);
            source.abs_diff(target) > distance.saturating_mul(pair[0]).unsigned_abs()
        })
    }

    /// The row `v - 2x`, for the function `v` of the parameters that is closest to the sum of the
    /// two ends of every pair.
    fn mirror(&self, edges: &[&Edge]) -> Result<Option<Row>> {
        let mut program = Program::default();
        let error = program.variable();
        program.require(Form::new([(error, -1)], REACH));
        let parameters = (0..self.parameters).map(|_| Signed::new(&mut program)).collect();
        let sum = Row { parameters, constant: Signed::new(&mut program), iterators: Vec::new() };
        for pair in edges.iter().flat_map(|edge| &edge.generators.typical) {
            let (source, target) = self.ends(pair);
            let terms = sum.entries().zip(pair).flat_map(|(unknown, &x)| unknown.times(-x));
            let excess = Form::new(terms, source.saturating_add(target));
            let allowed = Form::new([(error, pair[0])], 0);
            program.require(allowed.add(&excess));
            program.require(allowed.add(&excess.negated()));
        }
        let iterators = unit(self.depth, self.index, -2);
        let solution = program.minimum()?;
        Ok(solution
            .map(|solution| Row { iterators, ..sum.map(|unknown| unknown.value(&solution)) }))
    }
}

fn pieces(statement: &Statement, cuts: &[Row]) -> Result<Vec<Statement>> {
    let zero = statement.domain.space().constant(0);
    let mut domains = vec![statement.domain.clone()];
    for cut in cuts.iter().map(|cut| cut.function(statement)) {
        let halves = [cut.ge_set(&zero), cut.lt_set(&zero)];
        domains = domains.iter().cartesian_product(&halves).map(|(a, b)| a.intersect(b)).collect();
    }
    let mut pieces = Vec::new();
    for domain in domains {
        if !domain.is_empty()? {
            let name = format!("{}_{}", statement.name, pieces.len() + 1);
            pieces.push(Statement { name, ..statement.restricted(&domain) });
        }
    }
    Ok(pieces)
}
