//! How often a loop inside a statement is taken to run. Its scalar and its vector form must be priced alike.

use super::{Op, Value};
use crate::ir::syntax;
use crate::ir::tree::{ExprKind, Stmt, StmtKind};

/// The iterations of a loop that data controls, which may be short.
pub const DATA_DEPENDENT_TRIPS: i64 = 32;
/// The iterations of a loop in a helper, which usually runs along a row.
pub const HELPER_TRIPS: i64 = 512;

/// Of a loop with this test before its body.
pub fn usual_trips(test: Option<&Value>) -> usize {
    let bound = test.and_then(|it| match (&it.op, &it.operands.last()?.op) {
        (Op::Trips(most), _) => Some(*most),
        (_, Op::Integer(bound @ 2.., _)) => usize::try_from(*bound).ok(),
        _ => None,
    });
    bound.unwrap_or(DATA_DEPENDENT_TRIPS as usize)
}

pub fn helper_trips(repeat: &Stmt) -> usize {
    // A loop without a counter mostly brings a value into range.
    let StmtKind::For { condition, step: Some(_), .. } = &repeat.kind else { return 1 };
    let bound = condition.as_ref().and_then(|it| syntax::ordering(it, true));
    match bound.map(|it| &it.1.kind) {
        Some(ExprKind::Integer(value, _) | ExprKind::Macro { value, .. }) => {
            usize::try_from(*value).unwrap_or(0).max(1)
        }
        _ => HELPER_TRIPS as usize,
    }
}
