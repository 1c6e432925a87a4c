//! Statements that the text runs side by side, and what they gain by staying so.

use super::{Statement, Work};
use crate::ir::syntax;
use crate::ir::tree::{BinaryOp, Callee, ExprKind, Stmt};

/// The operations that a processor fits into the wait for one step of a recurrence.
const HIDDEN_OPERATIONS: usize = 16;
const DIVISION: usize = 4;

/// Whether the two have the same innermost loop.
pub fn side_by_side(a: &Statement, b: &Statement) -> bool {
    a.shared_loops(b) == a.depth().max(b.depth())
}

/// Whether the `riders` cost nothing in the loop of a `recurrence`, where the text has them. In a
/// loop of their own they would be a further pass over memory, however well it ran.
pub fn ride_along(riders: &[&Statement], recurrence: &[&Statement]) -> bool {
    let is_beside = |rider: &&Statement| recurrence.iter().all(|it| side_by_side(rider, it));
    riders.iter().all(is_beside) && are_light(riders)
}

/// Whether the statements together compute so little that waiting for their operands takes longer.
pub fn are_light(statements: &[&Statement]) -> bool {
    let cost = |statement: &&Statement| match &statement.work {
        Work::Source(body) => operations(&body.code),
        Work::WriteBack(_) => 0,
    };
    statements.iter().map(cost).sum::<usize>() <= HIDDEN_OPERATIONS
}

/// The arithmetic in `code`, apart from subscripts. A call or a loop counts as too much to hide.
fn operations(code: &Stmt) -> usize {
    let mut count = if code.count_loops() > 0 { HIDDEN_OPERATIONS + 1 } else { 0 };
    code.walk(&mut |node| {
        count += match &node.kind {
            ExprKind::Call(Callee::Pure(name), _) if name.contains("abs") => 1,
            ExprKind::Call(..) => HIDDEN_OPERATIONS + 1,
            ExprKind::Binary(..)
                if !syntax::reaches_memory(node) && node.ty.as_integer().is_some() =>
            {
                0
            }
            ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, ..) => DIVISION,
            ExprKind::Binary(..) | ExprKind::Conditional(..) | ExprKind::Assign(Some(_), ..) => 1,
            _ => 0,
        };
    });
    count
}
