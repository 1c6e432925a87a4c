//! The control flow that the model follows, and the drafts of the statements under it.

use super::effects::Effects;
use super::final_values::Source;
use super::needs::{Need, PASSES_CHECKS};
use super::scop::SourceLoop;
use super::syntax;
use super::walker::{Declaration, Value, Walker};
use super::{Result, refuse};
use crate::diag::Span;
use crate::ir::region::SymbolId;
use crate::ir::tree::{BinaryOp, Expr, Stmt, StmtKind};
use polyloom_isl::Set;
use std::rc::Rc;

pub struct Draft {
    pub code: Stmt,
    pub loops: Vec<SourceLoop>,
    pub position: Vec<usize>,
    pub domain: Set,
    pub effects: Effects,
    /// It only gives this variable a value that the walk follows, so it may not be needed.
    pub defines: Option<SymbolId>,
}

impl Walker<'_> {
    /// Walks statements that form one scope.
    pub fn block(&mut self, body: &[Stmt]) -> Result<()> {
        body.iter().try_for_each(|stmt| self.statement(stmt))?;
        self.close_scope(body);
        Ok(())
    }

    pub fn close_scope(&mut self, body: &[Stmt]) {
        for stmt in body {
            if let StmtKind::Declare(symbol, _) = stmt.kind {
                self.bindings.remove(&symbol);
            }
        }
    }

    pub fn statement(&mut self, stmt: &Stmt) -> Result<()> {
        if self.domain.is_empty()? {
            return Ok(());
        }
        match &stmt.kind {
            StmtKind::Expr(expr) => self.expression(expr, stmt.span, stmt.label.clone()),
            StmtKind::Declare(symbol, assignments) => self.declaration(*symbol, assignments, stmt),
            StmtKind::Block(body) => self.block(body),
            StmtKind::If(test, yes, no) => {
                let outcomes =
                    self.attempt(|this| Some(this.outcomes(test, true)).filter(|it| it.exact));
                let Some(outcomes) = outcomes else { return self.undivided(stmt) };
                self.branch(&outcomes, |this, holds| {
                    let side = if holds { Some(yes) } else { no.as_ref() };
                    side.map_or(Ok(()), |side| this.statement(side))
                })
            }
            StmtKind::Require(test) => self.require(test, stmt.span),
            StmtKind::For { .. } => self.for_loop(stmt),
            StmtKind::Break | StmtKind::Continue => {
                if let (StmtKind::Break, Some(open)) = (&stmt.kind, self.loops.last_mut()) {
                    open.breaks.push(self.domain.clone());
                }
                self.jump();
                Ok(())
            }
            _ => self.undivided(stmt),
        }
    }

    /// Assumes that an assertion never fails, so that the original loops run if it would.
    pub fn require(&mut self, test: &Expr, span: Span) -> Result<()> {
        let first_need = self.needs.len();
        let assumed = self.attempt(|this| {
            let fails = Some(this.outcomes(test, true)).filter(|outcomes| outcomes.exact)?.fails;
            this.avoid(&fails, || PASSES_CHECKS.into())
        });
        if self.needs[first_need..].iter().any(|need| matches!(need, Need::Avoid { .. })) {
            self.drop_reads_after_check()?;
        }
        let reason = "data or an iterator decides whether this check ends the program";
        let help = "make the check before the loops; for `assert`, build with -DNDEBUG";
        assumed.map_or_else(|| refuse(span, reason, help), Ok)
    }

    /// Drafts an expression's comma-separated parts as statements.
    pub fn expression(
        &mut self,
        expr: &Expr,
        span: Span,
        mut label: Option<Rc<str>>,
    ) -> Result<()> {
        let parts = syntax::chain(expr, BinaryOp::Comma);
        for &part in &parts {
            let span = if parts.len() == 1 { span } else { part.span };
            for part in self.with_steps_apart(part) {
                self.draft(Stmt { label: label.take(), ..Stmt::made(StmtKind::Expr(part), span) })?;
            }
        }
        Ok(())
    }

    fn declaration(&mut self, symbol: SymbolId, assignments: &[Expr], stmt: &Stmt) -> Result<()> {
        self.check_lengths(symbol)?;
        let within = self.loops.last().map(|open| open.id);
        self.declarations.insert(symbol, Declaration { depth: self.depth(), within });
        self.bind(symbol, Value::Unknown, true);
        let alone = |expr: &Expr| Stmt::made(StmtKind::Expr(expr.clone()), stmt.span);
        match assignments {
            [] => Ok(()),
            [only] => self.expression(only, stmt.span, None),
            _ => {
                let kind = StmtKind::Block(assignments.iter().map(alone).collect());
                self.draft(Stmt::made(kind, stmt.span))
            }
        }
    }

    /// Makes one statement of code that data steers, or else of the loop that it jumps out of.
    pub fn undivided(&mut self, stmt: &Stmt) -> Result<()> {
        match self.loops.last() {
            Some(open) if syntax::breaks(stmt) => self.lessons.whole_loops.extend([open.id]),
            Some(open) if syntax::continues(stmt) => self.lessons.whole_bodies.extend([open.id]),
            _ => {}
        }
        self.draft(stmt.clone())
    }

    pub fn draft(&mut self, code: Stmt) -> Result<()> {
        let effects = self.effects_of(&code)?;
        // Both sides of a condition on data may load one pointer.
        for touch in effects.touches.iter().filter(|touch| touch.conditional && !touch.doubtful) {
            let mut holder = touch.place.clone();
            holder.links.truncate(holder.pointer_links().saturating_sub(1));
            self.within(&touch.domain, |this| this.note_access(&holder));
        }
        let mut defines = None;
        if let StmtKind::Expr(expr) = &code.kind
            && let Some(symbol) = syntax::assigned_variable(expr)
            && !expr.operands().into_iter().any(syntax::has_side_effects)
        {
            let source = match self.bindings.get(&symbol).map(|binding| &binding.value) {
                Some(Value::Integer(value)) => Some(Source::Integer(value.clone())),
                Some(Value::Pointer(_)) => Some(Source::Pointer),
                _ => None,
            };
            if let Some(source) = source {
                self.define(symbol, source);
                defines = Some(symbol);
            }
        }
        self.drafts.push(Draft {
            code,
            loops: self.loops.iter().map(|open| open.source.clone()).collect(),
            position: self.position.clone(),
            domain: self.domain.clone(),
            effects,
            defines,
        });
        self.advance();
        Ok(())
    }

    pub fn advance(&mut self) {
        self.position.last_mut().into_iter().for_each(|place| *place += 1);
    }
}
