//! Nests that lie inside one statement of the model, because data controls the loop or branch around
//! them. No plan reaches them there, but they can be regions of their own:
//!
//! ```c
//! while (error > limit) {           // the whole loop is one statement
//!     for (i = 1; i < n; i++) ...   // this nest becomes a region
//! }
//! ```
//!
//! Each rule applies at one stage of the selection, and gives the parts if it splits the region.

use crate::diag::{Gain, Refusal, Remark, Span};
use crate::front::Unit;
use crate::ir::region::Region;
use crate::ir::tree::{BinaryOp, Expr, Stmt, StmtKind};
use crate::ir::{obstacles, syntax};
use crate::model::scop::{Array, Scop, Statement, Work};
use crate::options::{Goal, Options, Scheduler};
use crate::select::Decision;
use crate::select::candidate::{Candidate, Verdict};
use crate::timeline;
use itertools::Itertools;

/// Splits where the text shows that [`if_modelled`] would, which saves modelling the whole.
pub fn if_read(unit: &Unit, region: &Region, options: &Options) -> Option<Decision> {
    let has_temporary = region.symbols.iter().any(|it| it.temporary.is_some());
    (options.scheduler != Scheduler::User && !(has_temporary && options.goal == Goal::Memory))
        .then_some(())?;
    let (hidden, others): (Vec<&Stmt>, Vec<&Stmt>) =
        region.body.iter().partition(|it| tests_no_counter(it));
    let least = others.into_iter().map(nesting).max().unwrap_or(0) + usize::from(has_temporary);
    let code = hidden.into_iter().find(|it| nesting(it) >= least && hides_a_counted_loop(it))?;
    split(unit, region, code)
}

/// Splits a region that has spent its allowance into its nests, each of which earns its own. A single
/// nest is not tried again without its outer loops, since the cause mostly lies in its body.
pub fn if_unaffordable(unit: &Unit, region: &Region) -> Decision {
    let apart = |region: &Region| unit.split(region, Span::default());
    let mut pending = apart(region);
    while let [only] = &pending[..] {
        pending = apart(only);
    }
    pending.reverse();
    let mut parts = Vec::new();
    while let Some(part) = pending.pop() {
        match part.body.iter().filter(|stmt| stmt.has_loop()).count() {
            0 | 1 => parts.push(part),
            _ => pending.extend(apart(&part).into_iter().rev()),
        }
    }
    let text = "planning these loops together takes more work than they are likely to repay".into();
    match parts.is_empty() {
        true => Decision::Unaffordable,
        false => Decision::InParts(parts, Some(Remark { span: region.span, text })),
    }
}

/// Splits where the model is refused for something in a loop that data controls. That loop is often
/// the cause, since all that it changes depends on data.
pub fn if_refused(
    unit: &Unit,
    region: &Region,
    refusal: &Refusal,
    options: &Options,
) -> Option<Decision> {
    (options.scheduler != Scheduler::User).then_some(())?;
    let holder = |code: &&Stmt| code.span.contains(refusal.span);
    let outermost = region.body.iter().find(holder);
    std::iter::successors(outermost, |&code| code.children().into_iter().find(holder))
        .filter(|code| is_data_dependent(code) && hides_a_counted_loop(code))
        .find_map(|code| split(unit, region, code))
}

/// Splits where a statement outside all the region's loops holds its deepest nest.
pub fn if_modelled(unit: &Unit, scop: &Scop, options: &Options) -> Option<Decision> {
    let has_temporary = scop.arrays.iter().any(Array::is_temporary);
    if options.scheduler == Scheduler::User || (has_temporary && options.goal == Goal::Memory) {
        return None;
    }
    let deepest = scop.statements.iter().map(Statement::depth).max().unwrap_or(0);
    // A temporary may pass between the nests on both sides, which a split would part.
    let least = deepest + usize::from(has_temporary);
    split_at_first(unit, scop, |statement, code| statement.depth() == 0 && nesting(code) >= least)
}

/// Splits where the region would stay as written although it hides a nest.
fn if_kept(unit: &Unit, scop: &Scop) -> Option<Decision> {
    split_at_first(unit, scop, |statement, code| statement.depth() <= 1 || nesting(code) > 1)
}

/// Also splits where `auto` gains only elsewhere, and leaves one plain loop around a hidden nest.
pub fn if_planned(unit: &Unit, scop: &Scop, candidate: &Candidate) -> Option<Decision> {
    if !candidate.is_taken() {
        return if_kept(unit, scop);
    }
    if matches!(candidate.verdict, Verdict::Requested) || candidate.gains(Gain::Contracted) {
        return None;
    }
    let plan = &candidate.plan;
    split_at_first(unit, scop, |statement, code| {
        let is_threaded = |site: &timeline::Site| {
            site.statement().origin == statement.origin
                && site.loops.iter().any(|(_, kind)| kind.is_threaded())
        };
        statement.depth() == 1
            && nesting(code) > 1
            && !timeline::sites(&plan.scop, &plan.root).iter().any(is_threaded)
    })
}

/// Splits at the first statement that hides a nest and `matters`.
fn split_at_first(
    unit: &Unit,
    scop: &Scop,
    matters: impl Fn(&Statement, &Stmt) -> bool,
) -> Option<Decision> {
    scop.statements.iter().find_map(|statement| {
        let Work::Source(body) = &statement.work else { return None };
        (hides_a_counted_loop(&body.code) && matters(statement, &body.code)).then_some(())?;
        split(unit, &scop.region, without_declarations(&body.code))
    })
}

/// The parts around and inside `code`, if there are any.
fn split(unit: &Unit, region: &Region, code: &Stmt) -> Option<Decision> {
    let parts = unit.split(region, code.span);
    let what = if code.is_loop() { "how often this loop runs" } else { "whether this code runs" };
    let text = match obstacles::in_control(region, code) {
        why if why.is_data() => {
            format!("data decides {what}, so only the loops in it can be planned")
        }
        why => format!("only the loops in it can be planned: {what} is not known, since {why}"),
    };
    (!parts.is_empty()).then_some(Decision::InParts(parts, Some(Remark { span: code.span, text })))
}

/// Whether its text shows that it is a loop which does not simply count.
fn is_data_dependent(code: &Stmt) -> bool {
    let StmtKind::For { condition, body, .. } = &code.kind else { return code.is_loop() };
    let is_plain = |test: &Expr| syntax::chain(test, BinaryOp::And).len() == 1;
    !has_counter(code) || syntax::breaks(body) || !condition.as_ref().is_some_and(is_plain)
}

/// Whether it is a loop whose test names nothing that it steps.
fn tests_no_counter(code: &Stmt) -> bool {
    let StmtKind::For { condition: Some(test), step, body, .. } = &code.kind else {
        return code.is_loop() && !has_counter(code);
    };
    let steppers = syntax::steppers(Some(test), step.as_ref(), body);
    !syntax::mentions(test, &steppers.into_iter().filter_map(syntax::assigned_variable).collect())
}

fn hides_a_counted_loop(code: &Stmt) -> bool {
    code.children().into_iter().any(|inner| inner.any(&mut has_counter))
}

fn has_counter(code: &Stmt) -> bool {
    let StmtKind::For { condition, step, body, .. } = &code.kind else { return false };
    !syntax::steppers(condition.as_ref(), step.as_ref(), body).is_empty()
}

/// The most loops around any place in the code, itself included.
fn nesting(code: &Stmt) -> usize {
    let inside = code.children().into_iter().map(nesting).max();
    usize::from(code.is_loop()) + inside.unwrap_or(0)
}

/// A statement of the model starts with the declarations of the counters that only it uses.
fn without_declarations(code: &Stmt) -> &Stmt {
    let is_declaration = |part: &&Stmt| matches!(part.kind, StmtKind::Declare(..));
    let parts = syntax::as_list(code).iter().filter(|part| !is_declaration(part));
    parts.exactly_one().unwrap_or(code)
}
