//! The order and direction of the common space's dimensions. Turning all statements together
//! changes no dependence's regularity, so this is the choice among equally regular placements.

use super::graph::Graph;
use super::matrix::Matrix;
use super::translate::{Translation, translate};
use crate::deps::Kind;
use crate::model::scop::{Access, Subscript};
use crate::options::Goal;
use crate::schedule::algebra::{Vector, dot, is_zero};
use itertools::Itertools;
use polyloom_isl::Result;

/// The most orders that are ranked, and the most that are translated.
const RANKED: usize = 24;
const TRANSLATED: usize = 12;

/// How much more often a statement is taken to run for each outer loop that it has.
const WEIGHT_PER_LOOP: i64 = 8;

/// The best legal translation of `linear`, turned as a whole. For speed, unit stride on the user's
/// arrays decides, and then irregularity and self-reuse innermost. For memory, the fewest live
/// values come before both.
pub fn best<'a>(
    graph: &'a Graph,
    vertices: &[usize],
    linear: &[Matrix],
    goal: Goal,
) -> Result<Option<Translation<'a>>> {
    let height = linear.first().map_or(0, |matrix| matrix.rows.len());
    let walks: Vec<Walk> = vertices.iter().map(|&vertex| Walk::new(graph, vertex)).try_collect()?;
    let ascent = |level: usize| -> i64 {
        walks.iter().zip(linear).map(|(walk, it)| dot(&walk.ascent, &signs(&it.rows[level]))).sum()
    };
    let ascending = (0..height).map(|level| if ascent(level) < 0 { -1 } else { 1 }).collect_vec();
    let irregular = irregular_levels(graph, vertices, linear, height);
    let cost = |order: &Vec<usize>| {
        let jumps =
            walks.iter().zip(linear).map(|(walk, matrix)| walk.jumps_innermost(matrix, order));
        (jumps.sum::<i64>(), order.iter().map(|&level| irregular[level]).collect_vec())
    };
    let orders = (0..height).permutations(height).take(RANKED).sorted_by_cached_key(cost);
    let directions = [ascending, vec![1; height]].into_iter().dedup().collect_vec();
    let unturned = ((0..height).collect(), vec![1; height]);
    let turns = orders.cartesian_product(directions).take(TRANSLATED).chain([unturned]).unique();
    let mut best: Option<Translation> = None;
    for (order, signs) in turns {
        let turned = linear.iter().map(|matrix| matrix.reordered(&order, &signs)).collect_vec();
        let Some(found) = translate(graph, vertices, &turned, goal)? else { continue };
        if goal == Goal::Speed {
            return Ok(Some(found));
        }
        if best.as_ref().is_none_or(|best| found.live < best.live) {
            best = Some(found);
        }
    }
    Ok(best)
}

fn signs(vector: &[i64]) -> Vector {
    vector.iter().map(|entry| entry.signum()).collect()
}

/// Per dimension, the flow dependences whose distance varies along it.
fn irregular_levels(
    graph: &Graph,
    vertices: &[usize],
    linear: &[Matrix],
    height: usize,
) -> Vec<usize> {
    let matrix = |vertex: usize| &linear[vertices.partition_point(|&other| other < vertex)];
    let mut counts = vec![0; height];
    let edges = graph.edges_within(vertices).into_iter().map(|at| &graph.edges[at]);
    for edge in edges.filter(|edge| edge.kind == Kind::Flow) {
        let variation = graph.variation(edge, matrix(edge.source), matrix(edge.target));
        for (level, count) in counts.iter_mut().enumerate() {
            *count += usize::from(variation.iter().any(|direction| direction[level] != 0));
        }
    }
    counts
}

/// How each outer loop of a statement walks the arrays whose layout is the user's.
struct Walk {
    /// The weight of the accesses that it moves across rows. A read weighs more than a write,
    /// because a transposed store can be blocked.
    jumps: Vector,
    /// The weight of those that it moves up through memory, less those that it moves down.
    ascent: Vector,
}

impl Walk {
    fn new(graph: &Graph, vertex: usize) -> Result<Walk> {
        let loops = &graph.vertices[vertex];
        let weight = WEIGHT_PER_LOOP.pow(loops.outer.min(8) as u32);
        let mut walk =
            Walk { jumps: vec![0; loops.outer], ascent: loops.directions[..loops.outer].to_vec() };
        let accesses = graph.statement(vertex).accesses.iter();
        let accesses = accesses.filter(|access| graph.scop.array(access.array).home.is_some());
        for access in accesses.unique_by(|access| (access.array, access.writes)) {
            let slopes = subscript_slopes(access, loops.outer)?;
            for at in 0..loops.outer {
                if let Some(first) = slopes.iter().position(|slope| slope[at] != 0) {
                    let weight = weight * if access.reads { 3 } else { 2 };
                    walk.jumps[at] += weight * i64::from(first + 1 < slopes.len());
                    walk.ascent[at] += weight * slopes[first][at].signum();
                }
            }
        }
        Ok(walk)
    }

    fn jumps_innermost(&self, matrix: &Matrix, order: &[usize]) -> i64 {
        let innermost =
            order.iter().rev().map(|&level| &matrix.rows[level]).find(|row| !is_zero(row));
        let loops = innermost.into_iter().flatten().zip(&self.jumps);
        loops.filter(|(entry, _)| **entry != 0).map(|(_, jumps)| jumps).sum()
    }
}

/// How each affine subscript grows with the first `outer` loops, leaving out those that do not.
pub fn subscript_slopes(access: &Access, outer: usize) -> Result<Vec<Vector>> {
    let mut slopes = Vec::new();
    for subscript in &access.subscripts {
        let Subscript::Affine(value) = subscript else { continue };
        let mut slope = vec![0; outer];
        for (_, piece) in value.pieces()? {
            let terms = piece.coefficients()?.inputs;
            let unknown = slope.iter_mut().zip(terms).filter(|(known, _)| **known == 0);
            unknown.for_each(|(it, term)| *it = term);
        }
        if !is_zero(&slope) {
            slopes.push(slope);
        }
    }
    Ok(slopes)
}
