//! The order of the text, as a schedule. Each loop becomes a band of its own, so nothing is
//! claimed to be permutable.

use super::tree::Schedule;
use crate::deps;
use crate::model::scop::{Scop, StatementId};
use itertools::Itertools;

pub fn schedule(scop: &Scop) -> Schedule {
    let mut statements = scop.statement_ids().collect_vec();
    statements.sort_by_key(|&id| &scop.statement(id).position);
    below(scop, &statements, 0)
}

/// The schedule of `statements`, which share `depth` loops.
fn below(scop: &Scop, statements: &[StatementId], depth: usize) -> Schedule {
    let share_a_loop = |a: &StatementId, b: &StatementId| {
        scop.statement(*a).shared_loops(scop.statement(*b)) > depth
    };
    let children = statements.chunk_by(share_a_loop).map(|group| {
        let first = scop.statement(group[0]);
        if first.depth() > depth {
            Schedule::band(1, below(scop, group, depth + 1))
        } else {
            Schedule::Leaf { statement: group[0], time: deps::counters(first) }
        }
    });
    Schedule::sequence(children.collect())
}
