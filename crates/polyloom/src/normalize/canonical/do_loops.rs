//! A `do` loop that counts becomes a `for` loop, where its test would also hold on entry.
//!
//! ```c
//! do *out++ = *in++; while (--n);    →    require(n); for (; n; --n) *out++ = *in++;
//! ```

use super::liveness::{Place, Replacement};
use super::{Pass, edit};
use crate::ir::syntax;
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt, StmtKind};

pub(super) fn run(pass: &mut Pass, place: &Place) -> Option<Replacement> {
    let StmtKind::DoWhile(body, test) = &place.stmt.kind else { return None };
    let step = syntax::certain_nodes(test).into_iter().find(|it| it.stores());
    let stepper = step.or_else(|| syntax::as_list(body).last()?.expressions().pop())?;
    let ((id, op, by), mut condition) = (edit::increment(stepper)?, test.clone());
    let counter = pass.variable(id);
    let tested = match stepper.kind {
        ExprKind::Step { prefix: false, .. } => {
            let back = if op == BinaryOp::Add { BinaryOp::Sub } else { BinaryOp::Add };
            edit::binary(counter, back, by.clone())
        }
        _ => counter,
    };
    edit::rewrite(&mut condition, &mut |node| (node.id == stepper.id).then(|| tested.clone()));
    let mut written = pass.written(syntax::as_list(body));
    written.remove(&id);
    let is_plain = |it: &Expr| edit::is_address(it) && pass.is_fixed(it, &written);
    let counts = edit::variables(&condition).contains(&id)
        && edit::count_writes(std::slice::from_ref(place.stmt), id) == 1;
    (counts
        && pass.is_hidden(id)
        && is_plain(&condition)
        && is_plain(&by)
        && !syntax::breaks(body))
    .then_some(())?;
    let (span, first) = (place.stmt.span, edit::require(vec![condition.clone()], place.stmt.span)?);
    let kind = StmtKind::For {
        init: Vec::new(),
        condition: Some(condition),
        step: step.cloned(),
        body: body.clone(),
    };
    pass.region.obligations.counted.insert(span);
    pass.changes += 1;
    Some(Replacement::of(vec![first, Stmt { kind, ..place.stmt.clone() }]))
}
