//! The two-phase scheduler, which places all statements in one common space, at `Ax + b`.
//!
//! A dependence is *regular* if its distance in that space is constant, so that each value is used
//! a fixed time after it is made. The `linear` phase chooses each statement's matrix A so that the
//! distances vary in as few dimensions as possible, and `orient` turns the whole space for unit
//! stride. The `translate` phase then chooses the offsets b that are legal and bring each consumer
//! closest to its producer.
//!
//! ```c
//! for (i = 0; i < n; i++) t[i] = f(a[i]);            // A =  1, b = 0
//! for (j = 0; j < n; j++) c[j] = g(t[n - 1 - j]);    // A = -1, b = n - 1
//! ```
//!
//! Here the distance becomes 0, and the two loops fuse. `translate` fails where it finds no legal
//! offsets, so a poor choice of matrices can cost fusion but not correctness.
//!
//! This follows Verdoolaege, Bruynooghe, Catthoor and Janssens, "Two-Phase Global Loop
//! Transformations". See `docs/two-phase.md`.

mod graph;
mod hull;
mod linear;
mod matrix;
mod orient;
mod regularity;
#[cfg(test)]
pub mod tests;
mod translate;

pub use orient::subscript_slopes;
pub use regularity::{regularity, regularity_of};

use super::tree::Schedule;
use super::{components, original};
use crate::deps::{Dependences, Kind};
use crate::diag::Remark;
use crate::model::scop::{Scop, StatementId};
use crate::options::Goal;
use graph::{Edge, Graph};
use itertools::Itertools;
use polyloom_isl::Result;
use std::collections::BTreeMap;

#[derive(Clone, Debug)]
pub struct Placement {
    /// Every band has one loop. For speed, only pointwise statements share an innermost loop.
    pub schedule: Schedule,
    /// Why nests that exchange values were not fused.
    pub blocked: Vec<Remark>,
    /// Per statement, how many of its loops were placed. The rest are short, and are its last
    /// loops in the schedule, in their own order.
    pub outer_loops: Vec<usize>,
    /// Whether the deepest nests pass images of two or more dimensions to each other, each element
    /// to a few instances only.
    pub is_pipeline: bool,
    /// The statements of recurrences along a row, each with the level of its loop over rows. Only
    /// fusion by rows tells them.
    pub chains: BTreeMap<StatementId, usize>,
}

/// A legal schedule. What cannot be fused stays in separate nests.
pub fn schedule(scop: &Scop, deps: &Dependences, goal: Goal) -> Result<Placement> {
    let graph = Graph::new(scop, deps)?;
    let (schedule, blocking) = match place(&graph, goal)? {
        Some(placed) => placed,
        None => (original::schedule(scop), Vec::new()),
    };
    let outer_loops = graph.vertices.iter().map(|vertex| vertex.outer).collect_vec();
    let deepest = outer_loops.iter().copied().max().unwrap_or(0);
    let passes_image = |edge: &Edge| {
        let whole = edge.optimum == 0 && edge.directions.dimension() == deepest;
        edge.kind == Kind::Flow && whole && graph.crosses_nests(edge)
    };
    let is_pipeline = deepest >= 2 && graph.edges.iter().any(passes_image);
    let blocking = blocking.into_iter().sorted_by_key(|edge| (edge.target, edge.source, edge.kind));
    let blocking = blocking.dedup_by(|a, b| (a.source, a.target) == (b.source, b.target));
    let blocked = blocking.map(|edge| remark(&graph, edge)).collect();
    Ok(Placement { schedule, blocked, outer_loops, is_pipeline, chains: BTreeMap::new() })
}

/// Both phases on each connected component, and the edges that blocked a fusion.
fn place<'a>(graph: &'a Graph, goal: Goal) -> Result<Option<(Schedule, Vec<&'a Edge>)>> {
    let (mut nests, mut blocking) = (Vec::new(), Vec::new());
    let ends = graph.edges.iter().map(|edge| (edge.source, edge.target));
    for vertices in components::connected(graph.vertices.len(), ends) {
        let height = vertices.iter().map(|&vertex| graph.vertices[vertex].outer).max().unwrap_or(0);
        let linear = linear::search(graph, &vertices, height)?;
        let mut placed = None;
        if linear.len() == vertices.len() {
            placed = orient::best(graph, &vertices, &linear, goal)?;
        }
        if placed.is_none() {
            let written = vertices.iter().map(|&vertex| graph.vertices[vertex].as_written(height));
            placed = translate::translate(graph, &vertices, &written.collect_vec(), goal)?;
        }
        let Some(placed) = placed else { return Ok(None) };
        nests.push(placed.schedule);
        blocking.extend(placed.blocking);
    }
    Ok(Some((Schedule::sequence(nests), blocking)))
}

fn remark(graph: &Graph, edge: &Edge) -> Remark {
    let (source, target) = (graph.statement(edge.source), graph.statement(edge.target));
    let (earlier, later, array) = (&source.name, &target.name, &graph.scop.array(edge.array).name);
    let cause = match edge.kind {
        Kind::Flow if edge.optimum > 0 => {
            format!("it reads each element of `{array}` throughout a loop")
        }
        Kind::Flow => {
            format!("no legal order was found in which it reads `{array}` soon after it is written")
        }
        _ => format!("it would overwrite `{array}` before {earlier} is done with it"),
    };
    Remark {
        span: target.span,
        text: format!("{later} is not fully fused with {earlier}: {cause}"),
    }
}
