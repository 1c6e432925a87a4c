//! A variable that a loop's header computes afresh for every iteration is declared in the body.
//!
//! ```c
//! for (int t = 0, now = t % 2; t < n; t++, now = t % 2) …
//!     →    for (int t = 0; t < n; t++) { int now = t % 2; … }
//! ```

use crate::front::site::Site;
use crate::ir::syntax::{self, Symbols};
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt, StmtKind};

pub fn run(site: Site, list: &mut [Stmt]) {
    list.iter_mut().for_each(|stmt| inside(site, stmt));
}

fn inside(site: Site, stmt: &mut Stmt) {
    stmt.children_mut().into_iter().for_each(|child| inside(site, child));
    let StmtKind::For { init, condition: Some(condition), step: Some(step), body } = &mut stmt.kind
    else {
        return;
    };
    // The last of the declarations and of the steps come right before the condition.
    while let ExprKind::Binary(BinaryOp::Comma, rest, last) = &step.kind
        && let Some(declaration) = init.pop_if(|it| can_sink(site, it, condition, rest, last))
    {
        *step = Expr::clone(rest);
        let statements = [&[declaration], syntax::as_list(body)].concat();
        **body = Stmt::made(StmtKind::Block(statements), body.span);
    }
}

/// Whether the `last` step repeats the declaration, and only the body uses the variable.
fn can_sink(site: Site, declaration: &Stmt, condition: &Expr, rest: &Expr, last: &Expr) -> bool {
    let StmtKind::Declare(id, first) = &declaration.kind else { return false };
    let ([Expr { kind: ExprKind::Assign(None, _, value), .. }], ExprKind::Assign(None, _, again)) =
        (&first[..], &last.kind)
    else {
        return false;
    };
    // The value is no longer computed after the last iteration, so that must not show.
    let mut is_more_than_integers =
        |node: &Expr| node.ty.as_integer().is_none() || node.ty.is_volatile;
    syntax::assigned_variable(last) == Some(*id)
        && syntax::same(value, again)
        && !site.address_escapes(*id)
        && !condition.any(&mut |node| matches!(node.kind, ExprKind::Call(..)))
        && !last.any(&mut is_more_than_integers)
        && ![condition, value].into_iter().any(syntax::has_side_effects)
        && ![condition, rest, value].iter().any(|it| syntax::mentions(it, &Symbols::from([*id])))
}
