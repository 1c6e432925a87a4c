//! Parsed statements to the region's.

use super::jumps::Exits;
use super::{Converter, MAX_STATEMENT_DEPTH, MAX_STATEMENTS};
use crate::diag::Refusal;
use crate::front::syntax::{EntityId, Statement, StatementKind, Term, TermKind, TyKind};
use crate::ir::tree::{Expr, Stmt, StmtKind};

impl Converter<'_> {
    pub(super) fn statements<'s>(
        &mut self,
        statements: impl IntoIterator<Item = &'s Statement>,
    ) -> Result<Vec<Stmt>, Refusal> {
        self.list(&Vec::from_iter(statements), &Exits::default())
    }

    pub(super) fn stmt(&mut self, statement: &Statement, exits: &Exits) -> Result<Stmt, Refusal> {
        let kind = self.deeper(statement, |this| match this.assertion(statement)? {
            Some(assertion) => Ok(assertion),
            None => this.stmt_kind(statement, exits),
        })?;
        let label = match &statement.kind {
            StatementKind::Labeled(name, _) if !self.site.flow.jumps.contains_key(name) => {
                Some(name.clone())
            }
            _ => None,
        };
        Ok(Stmt { kind, span: self.stream.span(statement.extent), label })
    }

    /// Converts what is inside a statement, unless that is past the limits.
    pub(super) fn deeper<T>(
        &mut self,
        statement: &Statement,
        convert: impl FnOnce(&mut Self) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        if self.statement_depth >= MAX_STATEMENT_DEPTH {
            let reason = format!("statements nest more than {MAX_STATEMENT_DEPTH} deep");
            return Err(self.refusal(statement.extent, reason, "flatten them"));
        }
        self.statement_count += 1;
        if self.statement_count > MAX_STATEMENTS {
            let reason = format!("the region has more than {MAX_STATEMENTS} statements");
            return Err(self.refusal(statement.extent, reason, "split it into smaller regions"));
        }
        self.statement_depth += 1;
        let converted = convert(self);
        self.statement_depth -= 1;
        converted
    }

    fn stmt_kind(&mut self, statement: &Statement, exits: &Exits) -> Result<StmtKind, Refusal> {
        if let Some(body) = self.inlined_stage(statement)? {
            return Ok(body);
        }
        Ok(match &statement.kind {
            StatementKind::Term(term) if does_nothing(term) => StmtKind::Block(Vec::new()),
            StatementKind::Term(term) => match self.block_call(term) {
                Some(loops) => loops,
                None => self.expression_statement(term)?,
            },
            StatementKind::Block(_) => StmtKind::Block(self.list(&statement.children(), exits)?),
            StatementKind::If(test, yes, no) => StmtKind::If(
                self.expr(test)?,
                Box::new(self.stmt(yes, exits)?),
                no.as_ref().map(|no| self.stmt(no, exits).map(Box::new)).transpose()?,
            ),
            StatementKind::For { init, condition, step, body } => StmtKind::For {
                init: self.loop_start(init.as_deref())?,
                condition: self.optional(condition.as_deref())?,
                step: self.optional(step.as_deref())?,
                body: self.loop_body(statement, body, exits)?,
            },
            StatementKind::DoWhile(body, _) if !statement.is_loop() && !body.any(&mut is_jump) => {
                self.stmt_kind(body, exits)?
            }
            StatementKind::DoWhile(body, test) => {
                StmtKind::DoWhile(self.loop_body(statement, body, exits)?, self.expr(test)?)
            }
            StatementKind::Labeled(name, inner) if self.has_only_inner_jumps(name) => {
                self.stmt(inner, exits)?.kind
            }
            StatementKind::Switch(value, body) => self.switch(statement, value, body)?,
            StatementKind::Break if self.loop_depth > 0 => StmtKind::Break,
            StatementKind::Continue if self.loop_depth > 0 => StmtKind::Continue,
            StatementKind::Return(value) if self.in_helper() => {
                StmtKind::Return(self.optional(value.as_ref())?)
            }
            StatementKind::Goto(label) => {
                exits.jump_to(label).ok_or_else(|| self.objection(statement))?
            }
            _ => return Err(self.objection(statement)),
        })
    }

    fn expression_statement(&mut self, term: &Term) -> Result<StmtKind, Refusal> {
        let mut body = self.hoisted(term)?;
        let kind = StmtKind::Expr(self.expr(term)?);
        if body.is_empty() {
            return Ok(kind);
        }
        body.push(Stmt { kind, span: self.stream.span(term.extent), label: None });
        Ok(StmtKind::Block(body))
    }

    fn loop_start(&mut self, init: Option<&Statement>) -> Result<Vec<Stmt>, Refusal> {
        let outer = std::mem::replace(&mut self.inlining.in_loop_head, true);
        let init = self.statements(init);
        self.inlining.in_loop_head = outer;
        init
    }

    fn objection(&self, statement: &Statement) -> Refusal {
        let (reason, help) = objection(&statement.kind);
        self.refusal(statement.extent, reason, help)
    }

    /// Whether every `goto` to the label is in the region or a helper, where it is converted or refused.
    pub(super) fn has_only_inner_jumps(&self, label: &str) -> bool {
        let region = self.stream.span(self.site.extent());
        !self.callers.is_empty()
            || self.site.flow.jumps.get(label).is_none_or(|&jumps| region.contains(jumps))
    }

    fn optional(&mut self, term: Option<&Term>) -> Result<Option<Expr>, Refusal> {
        term.map(|term| self.expr(term)).transpose()
    }

    fn loop_body(
        &mut self,
        repeat: &Statement,
        body: &Statement,
        exits: &Exits,
    ) -> Result<Box<Stmt>, Refusal> {
        self.loop_depth += 1;
        let body = self.steady_body(repeat, body, &exits.of_body(body));
        self.loop_depth -= 1;
        body.map(Box::new)
    }

    pub(super) fn declare(&mut self, id: EntityId) -> Result<StmtKind, Refusal> {
        let entity = self.program.entity(id);
        let has_effect = |length: &Term| {
            length.any(&mut |part| {
                !part.is_computation()
                    && !matches!(part.kind, TermKind::Name(_) | TermKind::Member { .. })
            })
        };
        // A constant whose address goes nowhere may as well be set each time.
        let is_table = entity.ty.element().qualifiers.is_const
            && entity.initializer.is_some()
            && !self.site.address_escapes(id);
        let what = match entity.ty.element() {
            _ if !entity.is_automatic() && !is_table => "is static, or is no variable",
            _ if entity.is_exposed => "has an attribute that polyloom does not model",
            element if element.qualifiers.is_volatile => "is volatile",
            element if matches!(element.kind, TyKind::Other) => "has an unusual type",
            _ if entity.ty.lengths().any(has_effect) => "has a length that is not a plain formula",
            _ => {
                entity.ty.lengths().try_for_each(|length| self.expr(length).map(drop))?;
                let symbol = self.symbol(id, entity.declarator)?;
                // A helper's text stays, and with it a table of any length.
                let stays =
                    is_table && !entity.is_automatic() && entity.ty.is_array() && self.in_helper();
                let assignments = if stays { Vec::new() } else { self.initialization(id, symbol)? };
                return Ok(StmtKind::Declare(symbol, assignments));
            }
        };
        let reason = format!("`{}`, declared among the loops, {what}", entity.name);
        Err(self.refusal(entity.declarator, reason, "declare it before the loops"))
    }
}

/// Such as `(void)0`, which is what a disabled `assert` leaves.
fn does_nothing(term: &Term) -> bool {
    matches!(term.ty.kind, TyKind::Void) && term.is_zero()
}

fn is_jump(statement: &Statement) -> bool {
    matches!(statement.kind, StatementKind::Break | StatementKind::Continue)
}

fn objection(kind: &StatementKind) -> (&'static str, &'static str) {
    match kind {
        StatementKind::Declaration(..) => {
            ("a type is declared among the loops", "declare it before the loops")
        }
        StatementKind::Case(..) => {
            ("a `switch` leads to this label", "write it with `if` and `else`")
        }
        StatementKind::Labeled(..) => {
            ("a `goto` leads to this label", "write the jump as a loop or an `if`")
        }
        StatementKind::Goto(_) => (
            "this `goto` is more than an `else`, `break` or `continue`",
            "write it as a loop or an `if`",
        ),
        StatementKind::Return(_) => {
            ("`return` leaves the loops early", "set a flag, and return after the loops")
        }
        _ => (
            "`break` or `continue` leaves the region",
            "mark the whole loop that it belongs to, or write it as an `if`",
        ),
    }
}
