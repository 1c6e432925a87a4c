//! The general search: a sequence of backtracking searches, each of which lowers the dimension of
//! one dependence and raises none. It can stop after any of them, and stops when its steps run out.

use super::{Search, candidates};
use crate::schedule::algebra::rank;
use crate::schedule::two_phase::matrix::Matrix;
use itertools::Itertools;
use polyloom_isl::Result;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

/// A step tries one matrix for one statement. Translating a statement costs this many.
pub const TRANSLATION_STEPS: u64 = 100;

/// The steps after which a search starts again with the statements reordered by their conflicts.
const STEPS_PER_ORDER: u64 = 4_000;

const ORDERS_PER_SEARCH: usize = 3;

/// The constraints on one block, and what its searches have learnt.
struct Problem<'a> {
    block: &'a [usize],
    /// The largest dimension allowed to each arc that carries flow.
    limits: BTreeMap<usize, usize>,
    /// By the number of outer loops.
    candidates: BTreeMap<usize, Vec<Matrix>>,
    /// Per vertex, how often it had no matrix left.
    dead_ends: BTreeMap<usize, u64>,
}

enum Outcome {
    Solved,
    Impossible,
    Interrupted,
}

impl Search<'_> {
    /// Improves the placed matrices of a block, larger dependences first.
    pub(super) fn backtrack(&mut self, block: &[usize]) -> Result<()> {
        let arcs = block.iter().flat_map(|&vertex| &self.incident[vertex]).copied();
        let arcs = arcs.filter(|&arc| self.arcs[arc].flows > 0).sorted().dedup().collect_vec();
        if self.excess(arcs.iter().copied()) == 0 || self.steps_left == 0 {
            return Ok(());
        }
        let widths = block.iter().map(|&vertex| self.outer(vertex)).sorted().dedup();
        let candidates =
            widths.map(|width| (width, candidates::general(self.height, width))).collect();
        let mut problem =
            Problem { block, limits: BTreeMap::new(), candidates, dead_ends: BTreeMap::new() };
        for &arc in &arcs {
            while let Some(dimension) = self.dimension(arc)
                && dimension > self.arcs[arc].edge.optimum
                && self.steps_left > 0
            {
                problem.limits =
                    arcs.iter().filter_map(|&it| Some((it, self.dimension(it)?))).collect();
                problem.limits.insert(arc, dimension - 1);
                self.spend(arcs.len() as u64);
                if !self.improve(&mut problem, arc)? {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Searches for matrices within the limits, and keeps the old ones if it finds none.
    fn improve(&mut self, problem: &mut Problem, tightened: usize) -> Result<bool> {
        for _ in 0..ORDERS_PER_SEARCH {
            let order = self.order(problem, tightened);
            let previous =
                order.iter().filter_map(|&vertex| self.placed[vertex].take()).collect_vec();
            let outcome = self.solve(problem, &order, &previous)?;
            if let Outcome::Solved = outcome {
                return Ok(true);
            }
            for (&vertex, matrix) in order.iter().zip(previous) {
                self.placed[vertex] = Some(matrix);
            }
            if let Outcome::Impossible = outcome {
                break;
            }
        }
        Ok(false)
    }

    /// The ends of the tightened arc, then outwards from them, the most troublesome neighbour first.
    fn order(&self, problem: &Problem, tightened: usize) -> Vec<usize> {
        let (source, target) = self.arcs[tightened].ends;
        let mut frontier =
            BinaryHeap::from([source, target].map(|end| (u64::MAX, Reverse(0), end)));
        let mut unordered: BTreeSet<usize> = problem.block.iter().copied().collect();
        let mut order = Vec::new();
        while let Some((_, _, vertex)) = frontier.pop() {
            if unordered.remove(&vertex) {
                order.push(vertex);
                let arcs = self.incident[vertex].iter();
                for &arc in arcs.filter(|it| problem.limits.contains_key(it)) {
                    let next = self.arcs[arc].other_end(vertex);
                    let trouble = problem.dead_ends.get(&next).copied().unwrap_or(0);
                    frontier.push((trouble, Reverse(arc), next));
                }
            }
        }
        order
    }

    /// Backtracking with conflict-directed backjumping. Each vertex tries its previous matrix first.
    fn solve(
        &mut self,
        problem: &mut Problem,
        order: &[usize],
        previous: &[Matrix],
    ) -> Result<Outcome> {
        let level_of: BTreeMap<usize, usize> = order.iter().copied().zip(0..).collect();
        let stop = self.steps_left.saturating_sub(STEPS_PER_ORDER + order.len() as u64);
        let mut tried = vec![0usize; order.len()];
        // Per level, the earlier levels that ruled out one of its matrices.
        let mut culprits = vec![BTreeSet::<usize>::new(); order.len()];
        let mut level = 0;
        while self.steps_left > stop {
            self.spend(1);
            let vertex = order[level];
            let listed = &problem.candidates[&self.outer(vertex)];
            let next =
                tried[level].checked_sub(1).map_or(Some(&previous[level]), |at| listed.get(at));
            tried[level] += 1;
            let Some(matrix) = next else {
                *problem.dead_ends.entry(vertex).or_default() += 1;
                let mut blamed = std::mem::take(&mut culprits[level]);
                let Some(back) = blamed.pop_last() else { return Ok(Outcome::Impossible) };
                culprits[back].extend(blamed);
                for undone in back + 1..=level {
                    (tried[undone], self.placed[order[undone]]) = (0, None);
                    culprits[undone].clear();
                }
                level = back;
                continue;
            };
            if let Some(other) = self.conflict(problem, vertex, matrix) {
                culprits[level].extend(level_of.get(&other));
                continue;
            }
            if !self.allows(vertex, matrix)? {
                continue;
            }
            self.placed[vertex] = Some(matrix.clone());
            let cycle = self.cycle_of[vertex];
            let closed = self.cycles[cycle].iter().all(|&member| self.placed[member].is_some());
            if closed && !self.is_legal(cycle)? {
                let members = self.cycles[cycle].iter().filter(|&&member| member != vertex);
                culprits[level].extend(members.filter_map(|member| level_of.get(member)));
            } else if level + 1 == order.len() {
                return Ok(Outcome::Solved);
            } else {
                level += 1;
            }
        }
        Ok(Outcome::Interrupted)
    }

    /// A placed neighbour with which this matrix would exceed a limit.
    fn conflict(&self, problem: &Problem, vertex: usize, matrix: &Matrix) -> Option<usize> {
        let exceeds = |arc: &&usize| {
            let limit = problem.limits.get(arc);
            limit.is_some_and(|&limit| {
                let variation = self.variation(**arc, vertex, matrix).unwrap_or_default();
                variation.len() > limit && (limit == 0 || rank(variation) > limit)
            })
        };
        self.incident[vertex].iter().find(exceeds).map(|&arc| self.arcs[arc].other_end(vertex))
    }
}
