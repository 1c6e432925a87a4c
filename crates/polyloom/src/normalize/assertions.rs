//! A test that ends the program if it fails becomes a `Require`, and a disabled `assert` nothing.
//!
//! ```c
//! assert(n > 0);                          →    Require(n > 0)
//! if (k < 0) { puts("bad"); abort(); }    →    Require(!(k < 0))
//! ```
//!
//! Outside loops and helpers such a test stays, since it is better left between two regions.

use super::BodyKind;
use crate::front::site::Site;
use crate::ir::effects::{ends_program, never_returns};
use crate::ir::program::Program;
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt, StmtKind, UnaryOp};
use crate::ir::types::TypeKind;

/// A condition, and the outcome with which the program goes on.
type Demand<'t> = (&'t Expr, bool);

pub fn run(site: Site, body: &mut [Stmt], kind: BodyKind) {
    body.iter_mut().for_each(|stmt| statement(site, stmt, kind != BodyKind::Region));
}

fn statement(site: Site, stmt: &mut Stmt, is_repeated: bool) {
    stmt.kind = match is_repeated.then(|| demand(site.program, stmt)).flatten() {
        Some((test, true)) => StmtKind::Require(test.clone()),
        Some((test, false)) => {
            let negation = ExprKind::Unary(UnaryOp::Not, test.clone().into());
            StmtKind::Require(Expr::at(negation, site.unit.target.int(), test.span))
        }
        None if does_nothing(stmt) => StmtKind::Block(Vec::new()),
        None => {
            let is_loop = matches!(stmt.kind, StmtKind::For { .. } | StmtKind::DoWhile(..));
            let mut children = stmt.children_mut();
            children
                .pop()
                .into_iter()
                .for_each(|last| statement(site, last, is_repeated || is_loop));
            return children.into_iter().for_each(|child| statement(site, child, is_repeated));
        }
    };
}

/// Such as `(void)0`, which is what a disabled `assert` leaves.
fn does_nothing(stmt: &Stmt) -> bool {
    matches!(&stmt.kind, StmtKind::Expr(it) if matches!(it.ty.kind, TypeKind::Void) && it.is_zero())
}

fn demand<'t>(program: &Program, statement: &'t Stmt) -> Option<Demand<'t>> {
    match &statement.kind {
        StmtKind::If(test, yes, None) if ends_program(program, yes) => Some((test, false)),
        StmtKind::If(test, yes, Some(no)) if ends_program(program, no) => {
            matches!(&yes.kind, StmtKind::Block(body) if body.is_empty()).then_some((test, true))
        }
        StmtKind::Expr(term) => demand_of_macro(program, term),
        _ => None,
    }
}

/// The forms that C libraries give `assert`.
fn demand_of_macro<'t>(program: &Program, term: &'t Expr) -> Option<Demand<'t>> {
    match &term.without_casts().kind {
        ExprKind::Binary(BinaryOp::Comma, first, last) => {
            let is_idle = matches!(first.without_casts().kind, ExprKind::SizeOf(..));
            is_idle.then(|| demand_of_macro(program, last))?
        }
        ExprKind::Statements(block) => match block.children()[..] {
            [only] => demand(program, only),
            _ => None,
        },
        ExprKind::Conditional(test, yes, no) if yes.is_zero() => {
            never_returns(program, no).then_some((test, true))
        }
        ExprKind::Conditional(test, yes, no) if no.is_zero() => {
            never_returns(program, yes).then_some((test, false))
        }
        ExprKind::Binary(BinaryOp::Or, test, otherwise) => {
            never_returns(program, otherwise).then_some((test, true))
        }
        _ => None,
    }
}
