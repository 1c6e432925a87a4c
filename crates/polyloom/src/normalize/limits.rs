//! Bounds on the size of a region, far above real code, which keep every later step quick.

use crate::diag::Refusal;
use crate::ir::tree::{Stmt, StmtKind};

pub const MAX_STATEMENT_DEPTH: usize = 200;
/// Of every kind but declarations, those of helpers included.
const MAX_STATEMENTS: usize = 4000;

/// Adds the statements to `count`, and stops at the first that is past a limit.
pub fn check(list: &[Stmt], count: &mut usize) -> Result<(), Refusal> {
    list.iter().try_for_each(|stmt| check_at(stmt, 0, count))
}

fn check_at(stmt: &Stmt, depth: usize, count: &mut usize) -> Result<(), Refusal> {
    if depth >= MAX_STATEMENT_DEPTH {
        let reason = format!("statements nest more than {MAX_STATEMENT_DEPTH} deep");
        return Err(Refusal::new(stmt.span, reason, "flatten them"));
    }
    *count += usize::from(!matches!(stmt.kind, StmtKind::Declaration(..) | StmtKind::Declare(..)));
    if *count > MAX_STATEMENTS {
        let reason = format!("the region has more than {MAX_STATEMENTS} statements");
        return Err(Refusal::new(stmt.span, reason, "split it into smaller regions"));
    }
    stmt.children().into_iter().try_for_each(|child| check_at(child, depth + 1, count))
}
