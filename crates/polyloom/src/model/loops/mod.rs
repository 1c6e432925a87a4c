//! The iterations of a loop, and the values that its variables have in each.
//!
//! A loop of the model has an iterator that moves by a fixed amount from a known start. Its iterations
//! are the values up to the first at which the condition fails. Other variables that advance by the
//! same amount in every iteration become functions of the iterator, and the rest are forgotten.

mod counted;
mod cursors;
pub mod flat;
mod handovers;
mod induction;
mod segments;

pub use counted::Counted;
pub use induction::{Inductions, with_steps_apart};

use super::writes::Writes;
use crate::ir::syntax;
use crate::ir::tree::{Expr, ExprKind, Stmt, StmtKind};
use itertools::Itertools;

/// The parts of a loop that run again and again.
pub struct Loop<'s> {
    /// What is tested before each iteration.
    pub condition: Option<&'s Expr>,
    /// What follows each iteration. For a `do` loop, that is its test.
    pub step: Option<&'s Expr>,
    pub body: &'s Stmt,
    /// What is written from one test of the condition to the next.
    pub writes: Writes,
    is_do: bool,
}

impl<'s> Loop<'s> {
    pub fn of(stmt: &'s Stmt) -> Option<Loop<'s>> {
        let (condition, step, body, is_do) = match &stmt.kind {
            StmtKind::For { condition, step, body, .. } => {
                (condition.as_ref(), step.as_ref(), body, false)
            }
            StmtKind::DoWhile(body, test) => (None, Some(test), body, true),
            _ => return None,
        };
        Some(Loop {
            condition,
            step,
            body,
            writes: Writes::of_iteration(condition, step, body),
            is_do,
        })
    }

    /// If there is just one way out of the loop, the tests right before it, with their outcomes.
    pub fn only_exit(&self) -> Option<Vec<(&'s Expr, bool)>> {
        let is_true = |test: &Expr| matches!(test.kind, ExprKind::Integer(1, _));
        let tests = match self.condition.filter(|test| !is_true(test)) {
            Some(test) => (!syntax::breaks(self.body)).then(|| vec![(test, false)])?,
            None => (!self.is_do).then(|| before_break(self.body))??,
        };
        tests.iter().all(|(test, _)| !syntax::has_side_effects(test)).then_some(tests)
    }
}

/// The tests that lead to the only `break` of a body, if nothing runs between them.
fn before_break(code: &Stmt) -> Option<Vec<(&Expr, bool)>> {
    let breaking = |it: &&Stmt| syntax::breaks(it);
    let only = syntax::as_list(code).iter().filter(breaking).exactly_one().ok()?;
    match &only.kind {
        StmtKind::Break => Some(Vec::new()),
        StmtKind::If(test, yes, _) => {
            let side = only.children().into_iter().filter(breaking).exactly_one().ok()?;
            syntax::breaks(syntax::as_list(side).first()?).then_some(())?;
            Some([vec![(test, std::ptr::eq(side, &**yes))], before_break(side)?].concat())
        }
        _ => None,
    }
}
