//! Tests that end the program if they fail: `assert`, and `if (…) { …; abort(); }`.

use super::Converter;
use crate::diag::Refusal;
use crate::front::library;
use crate::front::syntax::{Statement, StatementKind, Term, TermKind};
use crate::ir::tree::{BinaryOp, ExprKind, StmtKind, UnaryOp};

/// A condition, and the outcome with which the program goes on.
type Demand<'t> = (&'t Term, bool);

impl Converter<'_> {
    /// Outside loops and helpers such a test is better left between two regions.
    pub(super) fn assertion(&mut self, statement: &Statement) -> Result<Option<StmtKind>, Refusal> {
        let is_repeated = self.loop_depth > 0 || !self.callers.is_empty();
        let Some((test, holds)) = is_repeated.then(|| self.demand(statement)).flatten() else {
            return Ok(None);
        };
        let mut condition = self.expr(test)?;
        if !holds {
            let negation = ExprKind::Unary(UnaryOp::Not, Box::new(condition));
            condition = self.node(negation, &self.site.unit.target.int(), test.extent);
        }
        Ok(Some(StmtKind::Require(condition)))
    }

    fn demand<'t>(&self, statement: &'t Statement) -> Option<Demand<'t>> {
        match &statement.kind {
            StatementKind::If(test, yes, None) if self.ends_program(yes) => Some((test, false)),
            StatementKind::If(test, yes, Some(no)) if self.ends_program(no) => {
                matches!(&yes.kind, StatementKind::Block(body) if body.is_empty())
                    .then_some((test, true))
            }
            StatementKind::Term(term) => self.demand_of_macro(term),
            _ => None,
        }
    }

    /// The forms that C libraries give `assert`.
    fn demand_of_macro<'t>(&self, term: &'t Term) -> Option<Demand<'t>> {
        match &term.without_casts().kind {
            TermKind::Binary(BinaryOp::Comma, first, last) => {
                let is_idle = matches!(first.without_casts().kind, TermKind::SizeOf(..));
                is_idle.then(|| self.demand_of_macro(last))?
            }
            TermKind::Statements(block) => match block.children()[..] {
                [only] => self.demand(only),
                _ => None,
            },
            TermKind::Conditional(test, yes, no) if yes.is_zero() => {
                self.never_returns(no).then_some((test, true))
            }
            TermKind::Conditional(test, yes, no) if no.is_zero() => {
                self.never_returns(yes).then_some((test, false))
            }
            TermKind::Binary(BinaryOp::Or, test, otherwise) => {
                self.never_returns(otherwise).then_some((test, true))
            }
            _ => None,
        }
    }

    /// Whether it is expression statements, of which the last does not return.
    fn ends_program(&self, statement: &Statement) -> bool {
        let is_plain = |it: &Statement| matches!(it.kind, StatementKind::Term(_));
        match &statement.kind {
            StatementKind::Term(term) => self.never_returns(term),
            StatementKind::Block(body) => {
                body.iter().all(is_plain) && body.last().is_some_and(|last| self.ends_program(last))
            }
            _ => false,
        }
    }

    fn never_returns(&self, term: &Term) -> bool {
        match &term.without_casts().kind {
            TermKind::Call(callee, _) => library::name_of(callee, self.program, self.stream)
                .is_some_and(library::ends_program),
            TermKind::Binary(BinaryOp::Comma, first, last) => {
                self.never_returns(first) || self.never_returns(last)
            }
            _ => false,
        }
    }
}
