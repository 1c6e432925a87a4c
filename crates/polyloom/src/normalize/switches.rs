//! A `switch` whose cases do not fall through becomes a chain of `if` statements.
//!
//! ```c
//! switch (k) { case 0: case 1: A; break; default: B; }    →    if (k == 0 || k == 1) A; else B;
//! ```

use super::limits::MAX_STATEMENT_DEPTH;
use crate::front::site::Site;
use crate::ir::effects::has_effect;
use crate::ir::tree::{BinaryOp, Expr, Stmt, StmtKind};
use crate::ir::types::Integer;

/// Consecutive labels, and the statements from there to the `break`.
#[derive(Default)]
struct Arm<'s> {
    values: Vec<&'s Expr>,
    is_default: bool,
    body: Vec<&'s Stmt>,
}

pub fn run(site: Site, body: &mut [Stmt]) {
    for stmt in body {
        stmt.each_statement_mut(&mut |stmt| {
            if let Some(kind) = chain(site, stmt) {
                stmt.kind = kind;
            }
        });
    }
}

fn chain(site: Site, whole: &Stmt) -> Option<StmtKind> {
    let StmtKind::Switch(value, body) = &whole.kind else { return None };
    let (target, mut arms) = (&site.unit.target, arms(body)?);
    let promoted = value.ty.as_integer().map(|integer| target.promote(integer));
    let fits = |case: &&Expr| {
        let known = promoted.zip(site.evaluator().value(case));
        known.is_some_and(|(ty, value)| (Integer::min(ty)..=Integer::max(ty)).contains(&value))
    };
    let cases = || arms.iter().flat_map(|arm| &arm.values);
    let is_plain = cases().count() < MAX_STATEMENT_DEPTH && cases().all(fits);
    // The loops of different cases are better off in regions of their own.
    (is_plain && !has_effect(site.program, value) && !body.has_loop()).then_some(())?;
    arms.sort_by_key(|arm| arm.is_default);
    let boxed = |kind| Box::new(Stmt::made(kind, whole.span));
    let equals = |&case: &&Expr| value.clone().joined(BinaryOp::Eq, case.clone(), target.int());
    let chain = arms.iter().rfold(None, |rest, arm| {
        let block = StmtKind::Block(arm.body.iter().copied().cloned().collect());
        let tests = arm.values.iter().filter(|_| !arm.is_default).map(equals);
        Some(match tests.reduce(|left, right| left.joined(BinaryOp::Or, right, target.int())) {
            Some(test) => StmtKind::If(test, boxed(block), rest.map(boxed)),
            None => block,
        })
    });
    Some(chain.unwrap_or(StmtKind::Block(Vec::new())))
}

fn arms(body: &Stmt) -> Option<Vec<Arm<'_>>> {
    let StmtKind::Block(statements) = &body.kind else { return None };
    let mut arms: Vec<Arm> = Vec::new();
    let mut is_closed = true;
    for mut statement in statements {
        if matches!(statement.kind, StmtKind::Case(..)) {
            is_closed.then(|| arms.push(Arm::default()))?;
        } else if is_closed {
            return None;
        }
        let arm = arms.last_mut()?;
        while let StmtKind::Case(value, inner) = &statement.kind {
            arm.values.extend(value);
            arm.is_default |= value.is_none();
            statement = inner;
        }
        let is_last = |last: &Stmt| matches!(last.kind, StmtKind::Break) || leaves(last);
        // A block that does not end the arm keeps its braces, and so its names to itself.
        let mut parts = match &statement.kind {
            StmtKind::Declaration(..) => return None,
            StmtKind::Block(inner) if inner.last().is_some_and(is_last) => inner.iter().collect(),
            _ => vec![statement],
        };
        let breaks = parts.pop_if(|last| matches!(last.kind, StmtKind::Break)).is_some();
        is_closed = breaks || parts.last().is_some_and(|last| leaves(last));
        (!parts.iter().any(|part| breaks_out(part))).then_some(())?;
        arm.body.extend(parts);
    }
    Some(arms)
}

fn leaves(statement: &Stmt) -> bool {
    matches!(statement.kind, StmtKind::Continue | StmtKind::Return(_))
}

fn breaks_out(statement: &Stmt) -> bool {
    match statement.kind {
        StmtKind::Break => true,
        StmtKind::Switch(..) => false,
        _ => statement.children().into_iter().any(breaks_out),
    }
}
