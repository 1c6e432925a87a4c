//! How much work a statement is, and how much work repays threads.

use crate::ir::tree::{Callee, Expr, ExprKind, Stmt, StmtKind};
use crate::model::scop::{Scop, Statement, Work};
use crate::model::syntax;

/// The statement instances that repay creating threads.
pub const WORK_TO_START: i64 = 1 << 20;
/// The same for a pipeline, where the instances of one stage are counted for all.
pub const STAGE_WORK_TO_START: i64 = 1 << 16;
/// A term of a register-blocked product takes a fraction of the time of other instances.
pub const PRODUCT_WORK_TO_START: i64 = 16 * WORK_TO_START;
/// The statement instances that repay waking threads that exist.
pub const WORK_TO_WAKE: i64 = 1 << 15;
/// Fewer iterations than this cannot be shared out evenly.
pub const FEWEST_ITERATIONS: i64 = 4;
/// A pipeline's loop of fewer iterations leaves the threads to the next one inside.
pub const FEWEST_ROWS: i64 = 8;

/// The iterations taken for a loop that data steers, which may be short, and for one in a helper,
/// which usually runs along a row.
const STEERED_TRIPS: i64 = 32;
const HELPER_TRIPS: i64 = 512;
const GREATEST_WEIGHT: i64 = 2048;

/// How many plain instances one of this statement is worth, given the loops inside it.
pub fn weight(scop: &Scop, statement: &Statement) -> i64 {
    let Work::Source(body) = &statement.work else { return 1 };
    // A helper comes after those that it calls.
    let mut helpers = Vec::new();
    for helper in &scop.region.helpers {
        let each = helper.body.iter().map(|stmt| repetitions(stmt, HELPER_TRIPS, &helpers));
        helpers.push(each.max().unwrap_or(1));
    }
    repetitions(&body.code, STEERED_TRIPS, &helpers)
}

/// How often the busiest part of some code runs, if each loop without a constant bound makes `trips`.
fn repetitions(code: &Stmt, trips: i64, helpers: &[i64]) -> i64 {
    let children = syntax::children(code);
    let mut most = children.iter().map(|it| repetitions(it, trips, helpers)).max().unwrap_or(1);
    if children.is_empty() {
        code.walk(&mut |node| {
            if let ExprKind::Call(Callee::Helper(id), _) = node.kind {
                most = most.max(helpers[id.0]);
            }
        });
    }
    let constant = |side: &Expr| match side.kind {
        ExprKind::Integer(value @ 2.., _) | ExprKind::Macro { value: value @ 2.., .. } => {
            i64::try_from(value).ok()
        }
        _ => None,
    };
    if let StmtKind::For { condition, .. } = &code.kind {
        let bound = condition.as_ref().and_then(|test| constant(syntax::ordering(test, true)?.1));
        most = most.saturating_mul(bound.unwrap_or(trips));
    }
    most.min(GREATEST_WEIGHT)
}
