//! Nests that lie inside one statement of the model, because data steers the loop or branch around
//! them. No plan reaches them there, but they can be regions of their own.

use super::candidate::Candidate;
use super::stop::Stop;
use crate::diag::{Gain, Refusal, Remark};
use crate::front::Unit;
use crate::ir::region::Region;
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt, StmtKind};
use crate::model::scop::{Array, Scop, Statement, Work};
use crate::model::syntax;
use crate::options::{Goal, Options, Scheduler};
use crate::timeline;
use itertools::Itertools;

/// Stops where a statement outside all the region's loops holds its deepest nest.
pub fn check_model(unit: &Unit, scop: &Scop, options: &Options) -> Result<(), Stop> {
    let has_temporary = scop.arrays.iter().any(Array::is_temporary);
    if options.scheduler == Scheduler::User || (has_temporary && options.goal == Goal::Memory) {
        return Ok(());
    }
    let deepest = scop.statements.iter().map(Statement::depth).max().unwrap_or(0);
    // A temporary may pass between the nests on both sides, which a split would part.
    let least = deepest + usize::from(has_temporary);
    check(unit, scop, |statement, code| statement.depth() == 0 && nesting(code) >= least)
}

/// Stops where the region would stay as written although it hides a nest.
pub fn check_kept(unit: &Unit, scop: &Scop) -> Result<(), Stop> {
    check(unit, scop, |statement, code| statement.depth() <= 1 || nesting(code) > 1)
}

/// Stops where `auto` gains only elsewhere, and leaves one plain loop around a hidden nest.
pub fn check_plan(
    unit: &Unit,
    scop: &Scop,
    candidate: &Candidate,
    options: &Options,
) -> Result<(), Stop> {
    if options.scheduler != Scheduler::Auto || candidate.gains(Gain::Contracted) {
        return Ok(());
    }
    let plan = &candidate.plan;
    check(unit, scop, |statement, code| {
        let is_threaded = |site: &timeline::Site| {
            site.statement().origin == statement.origin
                && site.loops.iter().any(|(_, kind)| kind.is_threaded())
        };
        statement.depth() == 1
            && nesting(code) > 1
            && !timeline::sites(&plan.scop, &plan.root).iter().any(is_threaded)
    })
}

fn check(
    unit: &Unit,
    scop: &Scop,
    matters: impl Fn(&Statement, &Stmt) -> bool,
) -> Result<(), Stop> {
    for statement in &scop.statements {
        let Work::Source(body) = &statement.work else { continue };
        if hides_a_counted_loop(&body.code)
            && matters(statement, &body.code)
            && !unit.split(&scop.region, statement.span).is_empty()
        {
            return Err(stop(without_declarations(&body.code)));
        }
    }
    Ok(())
}

/// Stops where the model is refused for something in a loop that data steers. That loop is often
/// the cause, since all that it changes depends on data.
pub fn check_refused(
    unit: &Unit,
    region: &Region,
    refusal: &Refusal,
    options: &Options,
) -> Result<(), Stop> {
    let mut around = region.body.iter().collect_vec();
    while let Some(code) = around.iter().find(|code| code.span.contains(refusal.span)) {
        if options.scheduler != Scheduler::User
            && is_steered(code)
            && hides_a_counted_loop(code)
            && !unit.split(region, code.span).is_empty()
        {
            return Err(stop(code));
        }
        around = syntax::children(code);
    }
    Ok(())
}

fn stop(code: &Stmt) -> Stop {
    let steered = if repeats(code) { "how often this loop runs" } else { "whether this code runs" };
    let text = format!("data decides {steered}, so only the loops in it can be planned");
    Stop::HidesNests(Remark { span: code.span, text })
}

/// Whether its text shows that it is a loop which does not simply count.
fn is_steered(code: &Stmt) -> bool {
    let StmtKind::For { condition, step, body, .. } = &code.kind else { return repeats(code) };
    let is_plain = |test: &Expr| syntax::chain(test, BinaryOp::And).len() == 1;
    syntax::steppers(condition.as_ref(), step.as_ref(), body).is_empty()
        || syntax::breaks(body)
        || !condition.as_ref().is_some_and(is_plain)
}

fn hides_a_counted_loop(code: &Stmt) -> bool {
    syntax::children(code).into_iter().any(|inner| match &inner.kind {
        StmtKind::For { condition, step, body, .. }
            if !syntax::steppers(condition.as_ref(), step.as_ref(), body).is_empty() =>
        {
            true
        }
        _ => hides_a_counted_loop(inner),
    })
}

/// The most loops around any place in the code, itself included.
fn nesting(code: &Stmt) -> usize {
    let inside = syntax::children(code).into_iter().map(nesting).max();
    usize::from(repeats(code)) + inside.unwrap_or(0)
}

fn repeats(code: &Stmt) -> bool {
    match &code.kind {
        StmtKind::DoWhile(_, test) => !matches!(test.kind, ExprKind::Integer(0, _)),
        _ => syntax::is_loop(code),
    }
}

/// A statement of the model starts with the declarations of the counters that only it uses.
fn without_declarations(code: &Stmt) -> &Stmt {
    let is_declaration = |part: &&Stmt| matches!(part.kind, StmtKind::Declare(..));
    let parts = syntax::as_list(code).iter().filter(|part| !is_declaration(part));
    parts.exactly_one().unwrap_or(code)
}
