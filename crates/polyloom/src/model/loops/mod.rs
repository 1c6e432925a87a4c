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
use crate::ir::tree::{Expr, Stmt, StmtKind};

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
}
