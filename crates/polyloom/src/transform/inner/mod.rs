//! Clean innermost loops, made from a finished loop tree.

use super::lower::Lowering;
use crate::deps::{Dependence, Dependences};
use crate::model::scop::StatementId;
use crate::plan::{LoopKind, Node, Plan};
use crate::timeline;
use itertools::Itertools;
use polyloom_isl::{Dim, Result};
use std::collections::HashMap;

/// Marks each innermost loop that carries no dependence.
pub fn clean(_lowering: &Lowering, plan: Plan, dependences: &Dependences) -> Result<Plan> {
    let between = dependences
        .ordering
        .iter()
        .into_group_map_by(|one| (one.source.statement, one.target.statement));
    Ok(Plan { root: mark(&between, &plan.root, 0)?, ..plan })
}

type Between<'d> = HashMap<(StatementId, StatementId), Vec<&'d Dependence>>;

fn mark(between: &Between, node: &Node, depth: usize) -> Result<Node> {
    match node {
        Node::Loop(LoopKind::Sequential, body)
            if !has_loop(body) && !carries(between, body, depth)? =>
        {
            Ok(Node::Loop(LoopKind::Independent, body.clone()))
        }
        _ => {
            let depth = depth + usize::from(matches!(node, Node::Loop(..)));
            Ok(node.with_children(
                node.children().iter().map(|child| mark(between, child, depth)).try_collect()?,
            ))
        }
    }
}

fn has_loop(node: &Node) -> bool {
    matches!(node, Node::Loop(kind, _) if !matches!(kind, LoopKind::Unrolled))
        || node.children().iter().any(has_loop)
}

fn carries(between: &Between, body: &Node, depth: usize) -> Result<bool> {
    let leaves = body.leaves();
    for (source, target) in leaves.iter().cartesian_product(&leaves) {
        for dependence in between.get(&(source.statement, target.statement)).into_iter().flatten() {
            let pairs =
                source.runs.apply_range(&dependence.relation).apply_range(&target.runs.reverse());
            if !timeline::together(&pairs, depth)
                .order_lt(Dim::In, depth, Dim::Out, depth)
                .is_empty()?
            {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
