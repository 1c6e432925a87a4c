//! The forms of updates that run in another order: they cannot overflow, and have no branch.
//!
//! ```c
//! if (x[i] > top) top = x[i];   /* becomes */   top = x[i] > top ? x[i] : top;
//! sum += x[i];                  /* becomes */   sum = (int)((unsigned)sum + (unsigned)x[i]);
//! ```

use super::actions::Execution;
use super::statement::Site;
use crate::ir::syntax::{alone, has_side_effects};
use crate::ir::tree::{BinaryOp, ExprKind, Stmt, StmtKind};
use crate::ir::types::Rank;
use crate::loops::speculation::Speculatable;
use crate::loops::{Op, Value, wrapping};
use crate::model::reduction::Update;
use crate::model::scop::Scop;
use polyloom_isl::Result;

/// Whether the update as written could overflow in another order.
fn may_overflow(update: &Update) -> bool {
    let total = &update.target.ty;
    let wraps = total.as_integer().is_some_and(|own| {
        let mut terms = update.terms.iter().filter_map(|(_, term)| term.as_ref()?.ty.as_integer());
        !own.signed && own.rank >= Rank::Int && terms.all(|term| term.bits <= own.bits)
    });
    !wraps && wrapping(update.operator, total).is_some()
}

/// Whether the statement must be as [`reformed`] has it, and not be reshaped for vectors.
pub fn has_own_form(scop: &Scop, run: &Execution) -> bool {
    let updates = run.statement.unordered_updates(scop);
    updates.iter().any(|one| may_overflow(one) || one.is_exact() && one.operator.is_extreme())
}

/// The assignment that replaces `stmt`, if it is such an update and is not written in such a form.
pub fn reformed(site: Site, run: &Execution, stmt: &Stmt) -> Result<Option<Value>> {
    let (scop, lower) = (site.indexer.scop, |expr| site.value(run, expr));
    let updates = run.statement.unordered_updates(scop);
    // gcc does not see a sum in one that is both converted and guarded, so the guard goes to its terms.
    let (guard, code) = match &stmt.kind {
        StmtKind::If(test, yes, None) if !has_side_effects(test) => (Some(test), alone(yes)),
        _ => (None, stmt),
    };
    let is_guarded_sum = |it: &&Update| {
        std::ptr::eq(it.code, code)
            && may_overflow(it)
            && matches!(it.terms[..], [(BinaryOp::Add | BinaryOp::Sub, _)])
    };
    let own = updates.iter().find(|update| std::ptr::eq(update.code, stmt));
    let guard = guard.filter(|_| own.is_none());
    let Some(update) = own.or_else(|| updates.iter().find(is_guarded_sum)) else {
        return Ok(None);
    };
    let (target, total) = (lower(update.target)?, &update.target.ty);
    let is_branch = matches!(stmt.kind, StmtKind::If(..));
    if is_branch && !Speculatable::new(scop, run.statement).may_store_anyway(&target) {
        return Ok(None);
    }
    let keeping = |test, value| Op::Conditional.of([test, value, target.clone()], total);
    let value = if let [(comparison, Some(term))] = update.terms[..]
        && update.operator.is_extreme()
        && update.is_exact()
    {
        // Compilers see a minimum or maximum only where both copies of the term are the same text.
        let term = lower(term)?;
        keeping(Op::Binary(comparison).of([term.clone(), target.clone()], &Value::int()), term)
    } else if let (StmtKind::If(test, yes, _), None) = (&stmt.kind, guard)
        && let StmtKind::Expr(assignment) = &alone(yes).kind
        && let ExprKind::Assign(_, _, value) = &assignment.kind
    {
        keeping(lower(test)?, lower(value)?)
    } else if let Some(unsigned) = wrapping(update.operator, total).filter(|_| may_overflow(update))
    {
        let widened = |value| Op::Convert.of([value], &unsigned);
        let mut value = widened(target.clone());
        for (operator, term) in &update.terms {
            let term = term.map(lower).transpose()?;
            let term =
                term.map_or(guard.map_or(Value::number(1), |_| widened(Value::number(1))), widened);
            let term = match guard.map(lower).transpose()? {
                Some(test) => {
                    Op::Conditional.of([test, term, widened(Value::number(0))], &unsigned)
                }
                None => term,
            };
            value = Op::Binary(*operator).of([value, term], &unsigned);
        }
        Op::Convert.of([value], total)
    } else {
        return Ok(None);
    };
    Ok(Some(target.assigned(None, value)))
}
