//! Skewing: the least multiple of an outer loop that makes a row legal beside it.
//!
//! A dependence that goes back `d` along the row in `s` steps of time needs
//! `slope * s + shift(target) - shift(source) >= d`. For one slope these are difference
//! constraints, whose least solution is given by longest paths.

use super::{Group, Row, paths};
use crate::model::scop::StatementId;
use itertools::Itertools;
use polyloom_isl::{Dim, Result};

/// The longest dependence, in steps or along a row, whose constraints are listed step by step.
/// It bounds the slope too: beyond it, a tile of any useful width would span hardly one step.
const REACH: i64 = 32;

/// A row that no dependence goes back along.
pub struct Face {
    pub row: Row,
    /// How many times the time row has been added.
    pub slope: i64,
}

/// How far back along a row a dependence goes in some number of time steps.
struct Lag {
    ends: (StatementId, StatementId),
    steps: i64,
    distance: i64,
}

/// `base + slope * time + shift`, for the least slope and then the least shift of each statement.
/// Statements that share `depth` loops are shifted alike, so that they can go on sharing them.
/// `None` if a dependence is long, or goes back within one step in a way that no shift mends.
pub fn face(group: &Group, time: &Row, base: &Row, depth: usize) -> Result<Option<Face>> {
    let Some(mut lags) = lags(group, time, base)? else { return Ok(None) };
    for (&a, &b) in base.0.keys().tuple_combinations() {
        let (first, second) = (group.scop.statement(a), group.scop.statement(b));
        if first.shared_loops(second) >= depth && base.is_alike(a, b)? {
            lags.extend([(a, b), (b, a)].map(|ends| Lag { ends, steps: 0, distance: 0 }));
        }
    }
    Ok((0..=REACH).find_map(|slope| {
        let counter =
            |(id, shift)| (id, base.of(id).add(&time.of(id).scale(slope)).add_constant(shift));
        let demands =
            lags.iter().map(|lag| (lag.ends.0, lag.ends.1, lag.distance - slope * lag.steps));
        let shifts = paths::longest(base.0.keys().copied(), demands, i64::MAX)?;
        Some(Face { row: Row(shifts.into_iter().map(counter).collect()), slope })
    }))
}

fn lags(group: &Group, time: &Row, base: &Row) -> Result<Option<Vec<Lag>>> {
    let counters = |id| {
        base.of(id).domain_space().function(&[time.of(id).clone(), base.of(id).clone()]).to_map()
    };
    let mut lags = Vec::new();
    for edge in &group.edges {
        let ends = edge.ends();
        let distances =
            edge.relation.apply_domain(&counters(ends.0)).apply_range(&counters(ends.1)).deltas();
        let [steps, ahead] = [0, 1].map(|at| distances.space().coordinate(at));
        let mut longest = Vec::new();
        for direction in [&steps, &ahead, &ahead.neg()] {
            match distances.max_value(direction).integer()? {
                Some(distance) if distance <= REACH => longest.push(distance),
                _ => return Ok(None),
            }
        }
        for steps in 0..=longest[0] {
            let distance = distances.fix(Dim::Set, 0, steps).max_value(&ahead.neg()).integer()?;
            lags.extend(distance.map(|distance| Lag { ends, steps, distance }));
        }
    }
    Ok(Some(lags))
}
