//! Proves the [`Obligations`] of a rewritten tree on its model.
//!
//! Tiles and unroll-and-jam run the instances of a nest in some lexicographic order of its counters,
//! their tile numbers and the places in the text. So two accesses to one element keep their order
//! if none of these decreases from the first to the second.

use super::scop::{Access, Scop, Statement, Work};
use super::{Result, refuse};
use crate::ir::obligations::{MovedReads, Obligations};
use crate::ir::tree::{ExprId, Stmt};
use itertools::Itertools;
use polyloom_isl::{Dim, Map};
use std::collections::{BTreeMap, BTreeSet};

pub fn check(scop: Scop) -> Result<Scop> {
    let Obligations { counted, interleaved, moved_reads, .. } = &scop.region.obligations;
    let mut hides = |stmt: &Stmt| stmt.is_loop() && counted.contains(&stmt.span);
    let holds = !scop.statements.iter().filter_map(code).any(|code| code.any(&mut hides))
        && moved_reads.iter().all(|moved| is_unwritten(&scop, moved))
        && (interleaved.is_empty() || may_interleave(&scop)?);
    match holds {
        true => Ok(scop),
        false => refuse(scop.region.span, "the loops differ from their plain form", "keep them"),
    }
}

fn code(statement: &Statement) -> Option<&Stmt> {
    if let Work::Source(body) = &statement.work { Some(&body.code) } else { None }
}

fn nodes(statement: &Statement) -> Vec<ExprId> {
    let mut nodes = Vec::new();
    code(statement).into_iter().for_each(|code| code.walk(&mut |node| nodes.push(node.id)));
    nodes
}

fn is_unwritten(scop: &Scop, moved: &MovedReads) -> bool {
    let arrays = |among: &BTreeSet<ExprId>, writes: bool| {
        let near =
            scop.statements.iter().filter(|it| nodes(it).iter().any(|it| among.contains(it)));
        let accesses = near.flat_map(|it| &it.accesses).filter(|it| it.writes || !writes);
        let own = accesses.filter(|it| it.node.is_none_or(|node| among.contains(&node)));
        own.map(|it| it.array).collect::<BTreeSet<_>>()
    };
    arrays(&moved.nodes, false).is_disjoint(&arrays(&moved.across, true))
}

fn may_interleave(scop: &Scop) -> Result<bool> {
    let (mut places, mut count) = (BTreeMap::new(), 0usize);
    for stmt in &scop.region.body {
        stmt.each_statement(&mut |stmt| {
            count += 1;
            for expr in stmt.expressions() {
                expr.walk(&mut |node| places.extend([(node.id, count)]));
            }
        });
    }
    let place = |statement: &Statement, access: &Access| {
        let own = access.node.map_or_else(|| nodes(statement), |node| vec![node]);
        own.iter().filter_map(|it| places.get(it)).minmax().into_option()
    };
    for (first, second) in scop.statements.iter().cartesian_product(&scop.statements) {
        let shared = &first.loops[..first.shared_loops(second)];
        let is_interleaved = |span| scop.region.obligations.interleaved.contains(span);
        let levels = shared.iter().positions(|it| is_interleaved(&it.span)).collect_vec();
        let Some(&outermost) = levels.first() else { continue };
        let ordered = |pairs: &Map, at: usize, forward: bool| match shared[at].counts_down {
            down if down == forward => pairs.order_gt(Dim::In, at, Dim::Out, at),
            _ => pairs.order_lt(Dim::In, at, Dim::Out, at),
        };
        // The loops inside a statement have no coordinates.
        let hides_loops = [first, second].into_iter().filter_map(code).any(Stmt::has_loop);
        for (a, b) in first.accesses.iter().cartesian_product(&second.accesses) {
            if a.array != b.array || !(a.writes || b.writes) {
                continue;
            }
            let meet =
                a.relation.apply_range(&b.relation.reverse()).intersect_params(&scop.context);
            let meet = (0..outermost).fold(meet, |map, at| map.equate(Dim::In, at, Dim::Out, at));
            let follows = place(first, a).zip(place(second, b)).is_some_and(|(a, b)| a.1 <= b.0);
            for &level in &levels {
                let across = ordered(&meet, level, true);
                if across.is_empty()? {
                    continue;
                } else if hides_loops || !follows {
                    return Ok(false);
                }
                for at in outermost..shared.len() {
                    if !ordered(&across, at, false).is_empty()? {
                        return Ok(false);
                    }
                }
            }
        }
    }
    Ok(true)
}
