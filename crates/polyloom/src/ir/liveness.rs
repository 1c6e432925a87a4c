//! Which variables may be read before they are assigned, in the trees of a region.
//!
//! It goes by names, so it tells the truth only of variables that no pointer or helper can see.

use super::syntax::{self, Symbols, variables};
use super::tree::{BinaryOp, Expr, ExprKind, Stmt, StmtKind};

/// The variables whose values on entry the statements may read.
pub fn exposed(list: &[Stmt]) -> Symbols {
    before_all(list, Symbols::new(), &Symbols::new())
}

/// What is live before statements that do not jump away, given what is live after them.
pub fn before(list: &[Stmt], live: Symbols) -> Symbols {
    before_all(list, live, &Symbols::new())
}

/// What may be live at the end of a loop's body, given what is live after the loop.
pub fn between_iterations(repeat: &Stmt, live: &Symbols) -> Symbols {
    let mut live = live.clone();
    live.extend(repeat.expressions().into_iter().flat_map(variables));
    live.extend(
        repeat.children().last().map_or_else(Symbols::new, |it| exposed(syntax::as_list(it))),
    );
    live
}

/// What is live after each statement. `jump` is what is live where a `break` or `continue` leads.
pub fn after_each(list: &[Stmt], live: &Symbols, jump: &Symbols) -> Vec<Symbols> {
    let mut lives = vec![live.clone()];
    for stmt in list.iter().skip(1).rev() {
        lives.push(before_one(stmt, lives[lives.len() - 1].clone(), jump));
    }
    lives.reverse();
    lives
}

fn before_all(list: &[Stmt], live: Symbols, jump: &Symbols) -> Symbols {
    list.iter().rfold(live, |live, stmt| before_one(stmt, live, jump))
}

pub fn before_one(stmt: &Stmt, live: Symbols, jump: &Symbols) -> Symbols {
    let mut live = match &stmt.kind {
        StmtKind::Block(list) => return before_all(list, live, jump),
        StmtKind::Break | StmtKind::Continue => return jump.clone(),
        StmtKind::For { init, .. } => {
            return before_all(init, between_iterations(stmt, &live), jump);
        }
        StmtKind::DoWhile(body, test) => {
            let again = &live | &variables(test);
            return before_one(body, again.clone(), &again);
        }
        StmtKind::If(_, yes, no) => {
            let otherwise = no.iter().fold(live.clone(), |live, no| before_one(no, live, jump));
            &before_one(yes, live, jump) | &otherwise
        }
        _ => live,
    };
    stmt.expressions().into_iter().rev().for_each(|expr| before_expression(expr, &mut live));
    stmt.declared().iter().for_each(|id| _ = live.remove(id));
    live
}

fn before_expression(expr: &Expr, live: &mut Symbols) {
    match (&expr.kind, syntax::assigned_variable(expr)) {
        (ExprKind::Binary(BinaryOp::Comma, first, last), _) => {
            [last, first].into_iter().for_each(|part| before_expression(part, live));
        }
        (ExprKind::Assign(None, _, value), Some(id)) => {
            live.remove(&id);
            before_expression(value, live);
        }
        _ => live.extend(variables(expr)),
    }
}
