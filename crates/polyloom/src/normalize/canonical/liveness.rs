//! Which variables may be read before they are assigned, and a walk that rewrites loops with that
//! at hand. Only hidden variables are told truly.

use super::{Pass, edit};
use crate::ir::syntax::{self, Symbols};
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt, StmtKind};

/// A statement in its list.
pub struct Place<'a> {
    pub before: &'a [Stmt],
    pub stmt: &'a Stmt,
    pub after: &'a [Stmt],
    /// What is live after the statement, and after each that follows.
    pub live: &'a [Symbols],
}

pub struct Replacement {
    pub statements: Vec<Stmt>,
    /// How many of the following statements they replace too.
    pub absorbed: usize,
    /// How many of them need no further look.
    pub done: usize,
}

pub type Rule = fn(&mut Pass, &Place) -> Option<Replacement>;

impl Replacement {
    pub fn of(statements: Vec<Stmt>) -> Replacement {
        Replacement { done: statements.len(), statements, absorbed: 0 }
    }
}

impl Pass<'_> {
    /// Applies a rule to each statement, inner ones first. `live` is what is live after the list,
    /// and `jump` where a `break` or `continue` leads.
    pub(super) fn visit(
        &mut self,
        list: &mut Vec<Stmt>,
        live: &Symbols,
        jump: &Symbols,
        rule: Rule,
    ) {
        let mut lives = after_each(list, live, jump);
        for (stmt, live) in list.iter_mut().zip(&lives) {
            let again = syntax::is_loop(stmt).then(|| between_iterations(stmt, live));
            for inner in edit::lists(stmt) {
                self.visit(
                    inner,
                    again.as_ref().unwrap_or(live),
                    again.as_ref().unwrap_or(jump),
                    rule,
                );
            }
        }
        let (mut at, mut is_stale) = (0, true);
        while at < list.len() {
            if std::mem::take(&mut is_stale) {
                lives = after_each(list, live, jump);
            }
            let (before, stmt, after) = (&list[..at], &list[at], &list[at + 1..]);
            match rule(self, &Place { before, stmt, after, live: &lives[at..] }) {
                Some(Replacement { statements, absorbed, done }) => {
                    list.splice(at..=at + absorbed, statements);
                    (at, is_stale) = (at + done, true);
                }
                None => at += 1,
            }
        }
    }
}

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
    live.extend(repeat.expressions().into_iter().flat_map(edit::variables));
    live.extend(
        repeat.children().last().map_or_else(Symbols::new, |it| exposed(syntax::as_list(it))),
    );
    live
}

fn after_each(list: &[Stmt], live: &Symbols, jump: &Symbols) -> Vec<Symbols> {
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

fn before_one(stmt: &Stmt, live: Symbols, jump: &Symbols) -> Symbols {
    let mut live = match &stmt.kind {
        StmtKind::Block(list) => return before_all(list, live, jump),
        StmtKind::Break | StmtKind::Continue => return jump.clone(),
        StmtKind::For { init, .. } => {
            return before_all(init, between_iterations(stmt, &live), jump);
        }
        StmtKind::DoWhile(body, test) => {
            let again = &live | &edit::variables(test);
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
        _ => live.extend(edit::variables(expr)),
    }
}
