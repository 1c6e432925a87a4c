//! Feautrier's schedules: as few sequential steps as possible, with everything in a step parallel.
//!
//! Each loop of time is the lexicographic minimum of `(Σo, Σu, w)`, with o either 0 or 1 per edge,
//! such that
//!
//! ```text
//! θ_T(t) - θ_S(s) ≥ 1 - o    on every edge, and
//! 0 ≤ θ_S(x) ≤ u·p + w       on every statement's domain.
//! ```
//!
//! So it satisfies as many edges as it can, and then ends as early as it can. The edges that it
//! leaves open are scheduled inside it. See `docs/farkas-schedules.md`.

#[cfg(test)]
mod tests;

use super::Failure;
use super::affine::farkas::Generators;
use super::affine::group::Group;
use super::affine::ilp::{Form, Program};
use super::affine::row::{Hyperplane, Row};
use super::affine::unknowns::{Ceiling, Unknowns};
use super::notation::sum_text;
use super::tree::Schedule;
use crate::deps::Dependences;
use crate::model::scop::Scop;
use itertools::Itertools;

/// The method itself has no bound; this one keeps the search and the generated bounds finite.
const COEFFICIENT_BOUND: i64 = 256;

#[derive(Clone, Debug)]
pub struct Timed {
    pub schedule: Schedule,
    /// The last value that time can have, counting from 0: `n`, or `(n - 1, 2*m)` where time has
    /// several dimensions. It holds where no parameter is negative.
    pub latency: String,
    /// The most parallel loops that a statement has inside its time loops.
    pub parallel_loops: usize,
}

pub fn schedule(scop: &Scop, deps: &Dependences) -> Result<Timed, Failure> {
    let mut summary = Summary::default();
    let schedule = summary.order(&Group::new(scop, deps)?, 0)?;
    let text = |bound: &Option<Row>| {
        let Some(bound) = bound else { return "unknown".to_owned() };
        let names = scop.parameters.iter().map(|parameter| &parameter.name);
        sum_text(bound.parameters.iter().copied().zip(names), bound.constant)
    };
    let latency = match &summary.bounds[..] {
        [] => "0".to_owned(),
        [only] => text(only),
        several => format!("({})", several.iter().map(text).join(", ")),
    };
    Ok(Timed { schedule, latency, parallel_loops: summary.parallel_loops })
}

#[derive(Default)]
struct Summary {
    /// Per dimension of time, a bound on all its loops. A loop taken from the text has none.
    bounds: Vec<Option<Row>>,
    parallel_loops: usize,
}

impl Summary {
    fn order(&mut self, group: &Group, dimension: usize) -> Result<Schedule, Failure> {
        if let Some(schedule) = group.unconstrained()? {
            self.parallel_loops = self.parallel_loops.max(group.members[0].missing());
            return Ok(schedule);
        }
        let components = group.components();
        // Across components, one loop is worth having only if it is the whole schedule.
        let may_leave = if components.len() == 1 { group.edges.len() - 1 } else { 0 };
        let step = if group.edges.is_empty() { None } else { least_latency(group, may_leave)? };
        let (plane, bound) = match step {
            Some((plane, bound)) => (plane, Some(group.sizes.literal(&bound))),
            None if components.len() == 1 => (group.original_loop()?, None),
            None if group.edges.is_empty() => return self.order_each(&components, dimension),
            None => {
                let last = i64::try_from(components.len() - 1).unwrap_or(i64::MAX);
                let parameters = vec![0; group.scop.parameters.len()];
                self.record(dimension, Some(Row { constant: last, parameters, iterators: vec![] }));
                return self.order_each(&components, dimension + 1);
            }
        };
        self.record(dimension, bound);
        if plane.values().all(|row| row.support() == 0) && components.len() > 1 {
            return self.order_each(&components, dimension + 1);
        }
        Ok(Schedule::band(1, self.order(&group.below(&[plane])?, dimension + 1)?))
    }

    fn order_each(&mut self, groups: &[Group], dimension: usize) -> Result<Schedule, Failure> {
        Ok(Schedule::sequence(
            groups.iter().map(|group| self.order(group, dimension)).try_collect()?,
        ))
    }

    fn record(&mut self, dimension: usize, bound: Option<Row>) {
        let Some(known) = self.bounds.get_mut(dimension) else { return self.bounds.push(bound) };
        *known = known.take().zip(bound).map(|(a, b)| Row {
            constant: a.constant.max(b.constant),
            parameters: a.parameters.iter().zip(&b.parameters).map(|(a, b)| *a.max(b)).collect(),
            iterators: Vec::new(),
        });
    }
}

/// Of the legal rows that satisfy the most edges, the one that ends first, and a bound on it.
/// `None` if it leaves more than `may_leave` edges open.
fn least_latency(group: &Group, may_leave: usize) -> Result<Option<(Hyperplane, Row)>, Failure> {
    let mut program = Program::default();
    let left = program.variable();
    program.require(Form::new([(left, -1)], may_leave.try_into().unwrap_or(i64::MAX)));
    let latency = Ceiling::new(&mut program, group.parameters());
    let open = group.edges.iter().map(|_| program.variable()).collect_vec();
    program.define(left, open.iter().map(|&is_open| (is_open, 1)));
    let unknowns = Unknowns::new(&mut program, group);
    unknowns.limit(&mut program, COEFFICIENT_BOUND);
    for (edge, &is_open) in group.edges.iter().zip(&open) {
        program.require(Form::new([(is_open, -1)], 1));
        for pair in &edge.generators.all {
            let minus_delay = Form::new([(is_open, pair[0])], -pair[0]);
            program.require(unknowns.distance(edge, pair).add(&minus_delay));
        }
    }
    for (id, statement) in group.statements() {
        for part in statement.domain.intersect_params(&group.scop.context).basic_sets()? {
            for instance in Generators::of(&part, &group.sizes)?.typical {
                let time = unknowns.time(id, &instance);
                latency.cover(&mut program, &instance, &time);
                program.require(time);
            }
        }
    }
    Ok(program.minimum()?.map(|solution| (unknowns.value(&solution), latency.value(&solution))))
}
