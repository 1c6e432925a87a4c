//! What the user's own OpenMP pragmas ask of a plan that drops them.

use crate::diag::{Refusal, Span};
use crate::ir::tree::ExprId;
use crate::model::reduction::{Operator, Update};
use crate::model::scop::Scop;
use crate::select::candidate::Candidate;
use crate::select::stop::Stop;
use crate::timeline::{Site, sites};

/// Refuses a loop whose `reduction` clause means more than its statements do when they run in order.
pub fn check_reductions(scop: &Scop, reassociate: bool) -> Result<(), Stop> {
    let region = &scop.region;
    for shared in &region.shared_loops {
        for (operator, name) in &shared.reductions {
            let is_declared = |update: &Update| {
                clause_of(update.operator) == &**operator && (update.is_exact() || reassociate)
            };
            let mut folded: Vec<ExprId> = Vec::new();
            for statement in &scop.statements {
                let accesses = statement
                    .updates(scop)
                    .into_iter()
                    .filter(is_declared)
                    .flat_map(|it| it.accesses);
                folded.extend(accesses.filter_map(|at| statement.accesses[at].node));
            }
            let mut has_other_use = false;
            for stmt in &region.body {
                stmt.walk(&mut |node| {
                    let is_named =
                        node.variable().is_some_and(|id| *region.symbol(id).name == **name);
                    has_other_use |=
                        is_named && shared.span.contains(node.span) && !folded.contains(&node.id);
                });
            }
            if has_other_use {
                let reason =
                    format!("this loop does more with `{name}` than its `reduction` clause says");
                let help = "delete the pragma to let polyloom choose the parallel loops";
                return Err(Stop::Refused(Refusal::new(shared.span, reason, help)));
            }
        }
    }
    Ok(())
}

fn clause_of(operator: Operator) -> &'static str {
    match operator {
        Operator::Sum => "+",
        Operator::Product => "*",
        Operator::And => "&",
        Operator::Or => "|",
        Operator::Xor => "^",
        Operator::Least => "min",
        Operator::Greatest => "max",
    }
}

/// Refuses a plan that runs the deepest statements of one of the user's threaded loops on one thread.
pub fn check_kept_threaded(candidate: &Candidate) -> Result<(), Stop> {
    let scop = &candidate.plan.scop;
    let is_threaded = |site: &Site| site.loops.iter().any(|(_, kind)| kind.is_threaded());
    for span in threaded_loops(scop) {
        let sites = sites(scop, &candidate.plan.root);
        let own = sites.iter().filter(|site| span.contains(site.statement().span));
        if let Some((_, false)) = own.map(|it| (it.statement().depth(), is_threaded(it))).max() {
            let reason = "polyloom would run this threaded loop on one thread";
            let help = "delete its pragma if that is acceptable";
            return Err(Stop::Refused(Refusal::new(span, reason, help)));
        }
    }
    Ok(())
}

fn threaded_loops(scop: &Scop) -> impl Iterator<Item = Span> {
    scop.region.shared_loops.iter().filter(|shared| shared.is_threaded).map(|shared| shared.span)
}
