//! How often a loop in a helper is taken to run. Its scalar and its vector form must be priced alike.

use crate::ir::syntax;
use crate::ir::tree::{ExprKind, Stmt, StmtKind};
use crate::target::thresholds::HELPER_TRIPS;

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
