//! A walk that rewrites statements, with the live variables at hand.

use super::{Pass, edit};
use crate::ir::liveness::after_each;
use crate::ir::syntax::{self, Symbols};
use crate::ir::tree::Stmt;

pub use crate::ir::liveness::{before, between_iterations, exposed};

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
