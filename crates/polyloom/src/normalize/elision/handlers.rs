//! A test for a null pointer, with whatever it then does, becomes a `Require`. That is settled
//! before the new loops run, and where it fails the statements run as written.
//!
//! ```c
//! if (!(p = malloc(n))) goto fail;    →    p = malloc(n); Require(!!p);
//! p->w = w, p->h = h;                 →    p->w = w; p->h = h;
//! ```

use crate::front::site::Site;
use crate::ir::effects::has_effect;
use crate::ir::syntax::{self, is_pointer};
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt, StmtKind, UnaryOp};

/// Rewrites the statements that lie in no loop or branch.
pub fn run(site: Site, body: &mut Vec<Stmt>) {
    list(site, body);
    // What only the handlers jumped to goes with them.
    let jumps = body.iter().any(|it| it.any(&mut |it| matches!(it.kind, StmtKind::Goto(_))));
    let end = body.iter().position(|it| matches!(it.kind, StmtKind::Return(_)));
    body.truncate(end.filter(|_| !jumps).map_or(body.len(), |at| at + 1));
}

fn list(site: Site, body: &mut Vec<Stmt>) {
    for mut stmt in std::mem::take(body) {
        let span = stmt.span;
        match &mut stmt.kind {
            StmtKind::Block(inner) => list(site, inner),
            StmtKind::Expr(expr) if matches!(expr.kind, ExprKind::Binary(BinaryOp::Comma, ..)) => {
                // The commas of an `assert` belong together.
                let parts = syntax::chain(expr, BinaryOp::Comma);
                if parts.iter().all(|it| has_effect(site.program, it)) {
                    let statement = |it: &Expr| Stmt::made(StmtKind::Expr(it.clone()), it.span);
                    body.extend(parts.into_iter().map(statement));
                    continue;
                }
            }
            StmtKind::If(test, handler, None) if !may_go_on(site, handler) => {
                if let Some(kinds) = requirements(site, test) {
                    body.extend(kinds.into_iter().map(|kind| Stmt::made(kind, span)));
                    continue;
                }
            }
            _ => {}
        }
        body.push(stmt);
    }
}

/// Whether it is the usual way on for a null pointer, as a default value is, and no handler.
fn may_go_on(site: Site, handler: &Stmt) -> bool {
    syntax::as_list(handler).last().is_none_or(|last| match &last.kind {
        StmtKind::Return(_) | StmtKind::Goto(_) | StmtKind::Break | StmtKind::Continue => false,
        StmtKind::Expr(it) => {
            !matches!(it.without_casts().kind, ExprKind::Call(..)) || site.unit.has_nest(last)
        }
        _ => true,
    })
}

/// Statements after which the test is known to have failed.
fn requirements(site: Site, test: &Expr) -> Option<Vec<StmtKind>> {
    match &test.kind {
        ExprKind::Binary(BinaryOp::Or, first, second) => {
            Some([requirements(site, first)?, requirements(site, second)?].concat())
        }
        ExprKind::Binary(BinaryOp::And, first, _) if first.null_tested().is_some() => {
            requirements(site, first)
        }
        _ => {
            let tested = test.null_tested().filter(|it| is_pointer(&it.ty))?;
            let (assignment, pointer) = match &tested.kind {
                ExprKind::Assign(None, target, _) => (Some(tested), &**target),
                _ => (None, tested),
            };
            (!has_effect(site.program, pointer)).then_some(())?;
            let not = |operand: Expr| {
                let kind = ExprKind::Unary(UnaryOp::Not, operand.into());
                Expr::at(kind, site.unit.target.int(), test.span)
            };
            let requirement = StmtKind::Require(not(not(pointer.clone())));
            Some(assignment.cloned().map(StmtKind::Expr).into_iter().chain([requirement]).collect())
        }
    }
}
