//! The control flow that the model follows, and the drafts of the statements under it.
//!
//! A counted loop adds a coordinate to the domain, and an affine condition cuts the domain. Code
//! that data steers is one statement, with all that it holds:
//!
//! ```c
//! for (i = 0; i < n; i++)        /* a loop of the model */
//!   if (i > 0)                   /* a part of the domain */
//!     if (a[i] < 0) a[i] = 0;    /* one statement */
//! ```

mod definitions;
mod references;

pub use definitions::Definitions;
pub use references::{References, returned_ranges};

use super::evaluate::{Evaluator, Fork, Value};
use super::loops::{Counted, Loop, flat, with_steps_apart};
use super::scop::SourceLoop;
use super::symbolic::{Constraint, LoopId, MemoryRef, Polynomial, Scoped, Site, sets};
use super::writes::Writes;
use super::{Result, refuse};
use crate::diag::Span;
use crate::ir::region::SymbolId;
use crate::ir::syntax::{self, Symbols};
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt, StmtKind};
use crate::ir::types::TypeKind;
use definitions::Source;
use std::collections::BTreeMap;
use std::rc::Rc;

/// The time to plan a nest grows with about the fourth power of its depth.
const MOST_NESTED: usize = 16;
/// A body with more statements that store elements has been unrolled or generated, as a sorting network
/// is. Nothing is gained by ordering them one by one, and that takes quadratic time.
const MOST_STORES: usize = 48;

/// A statement, before it is known whether the model needs it and which arrays it accesses.
pub struct Draft {
    pub code: Stmt,
    pub site: Site,
    pub references: References,
    /// It only gives this variable a value that the walk follows, so it may not be needed.
    pub defines: Option<SymbolId>,
}

/// A variable declared in the region, outside any statement of the model.
#[derive(Clone, Copy)]
pub struct Declaration {
    pub depth: usize,
    pub within: Option<LoopId>,
}

/// A draft, and one of its references.
pub type RefId = (usize, usize);

/// What a walk over a region finds.
#[derive(Default)]
pub struct Walk {
    drafts: Vec<Draft>,
    declarations: BTreeMap<SymbolId, Declaration>,
    definitions: Definitions,
    outcomes: BTreeMap<SymbolId, Polynomial>,
}

/// Afterwards each variable has its value on entry to the region again.
pub fn walk(ev: &mut Evaluator, body: &[Stmt]) -> Result<Walk> {
    let variables = ev.variables();
    let (found, last) = ev.aside(|ev| {
        let mut walker = Walker { ev, found: Walk::default() };
        walker.block(body)?;
        let hidden = variables.live_out().filter(|&id| variables.is_hidden(id));
        let last: Vec<_> =
            hidden.filter_map(|id| Some((id, walker.ev.value(id)?.clone()))).collect();
        Result::Ok((walker.found, last))
    })?;
    let outcome = |(id, value): (SymbolId, Value)| match value {
        Value::Integer(value) => Some((id, value)),
        Value::Pointer(path) => Some((id, path.beyond(&ev.pointer_variable(id)?)?)),
        _ => None,
    };
    let outcomes = last.into_iter().filter_map(outcome).filter(|(_, it)| !it.varies()).collect();
    Ok(Walk { outcomes, ..found })
}

impl Walk {
    /// In the order of the text.
    pub fn drafts(&self) -> &[Draft] {
        &self.drafts
    }

    pub fn references(&self) -> impl Iterator<Item = (RefId, &MemoryRef)> + Clone {
        self.drafts.iter().enumerate().flat_map(|(at, draft)| {
            draft.references.all.iter().enumerate().map(move |(index, it)| ((at, index), it))
        })
    }

    pub fn references_mut(&mut self) -> impl Iterator<Item = &mut MemoryRef> {
        self.drafts.iter_mut().flat_map(|draft| &mut draft.references.all)
    }

    /// What the region leaves in an integer, or adds to a pointer, if the walk has followed that.
    pub fn outcome(&self, symbol: SymbolId) -> Option<&Polynomial> {
        self.outcomes.get(&symbol)
    }

    pub fn declaration(&self, symbol: SymbolId) -> Option<Declaration> {
        self.declarations.get(&symbol).copied()
    }

    pub fn definitions(&self) -> &Definitions {
        &self.definitions
    }
}

struct Walker<'e, 'a> {
    ev: &'e mut Evaluator<'a>,
    found: Walk,
}

impl Walker<'_, '_> {
    /// Walks statements that form one scope.
    fn block(&mut self, body: &[Stmt]) -> Result<()> {
        body.iter().try_for_each(|stmt| self.statement(stmt))?;
        close_scope(self.ev, body);
        Ok(())
    }

    fn statement(&mut self, stmt: &Stmt) -> Result<()> {
        if self.ev.cx.domain().is_empty()? {
            return Ok(());
        }
        match &stmt.kind {
            StmtKind::Expr(expr) => self.expression(expr, stmt.span, stmt.label.clone()),
            StmtKind::Declare(symbol, assignments) => self.declare(*symbol, assignments, stmt.span),
            StmtKind::Block(body) => self.block(body),
            StmtKind::If(test, yes, no) => {
                let outcomes =
                    self.ev.attempt(|ev| Some(ev.outcomes(test, true)).filter(|it| it.exact));
                let Some(outcomes) = outcomes else { return self.undivided(stmt) };
                let mut fork = Fork::new(self.ev, outcomes);
                for (holds, side) in [(true, Some(yes)), (false, no.as_ref())] {
                    fork.enter(self.ev, holds)?;
                    side.map_or(Ok(()), |side| self.statement(side))?;
                }
                Ok(fork.join(self.ev)?)
            }
            StmtKind::Require(test) => self.ev.require(test, stmt.span),
            StmtKind::For { init, .. } => self.for_loop(stmt, init),
            StmtKind::Break | StmtKind::Continue => {
                if matches!(stmt.kind, StmtKind::Break) {
                    self.ev.cx.nest_mut().note_break();
                }
                self.ev.cx.nest_mut().jump();
                Ok(())
            }
            _ => self.undivided(stmt),
        }
    }

    /// Drafts an expression's comma-separated parts as statements.
    fn expression(&mut self, expr: &Expr, span: Span, mut label: Option<Rc<str>>) -> Result<()> {
        let parts = syntax::chain(expr, BinaryOp::Comma);
        for &part in &parts {
            let span = if parts.len() == 1 { span } else { part.span };
            for part in with_steps_apart(self.ev, part) {
                let code = Stmt::made(StmtKind::Expr(part), span);
                self.draft(Stmt { label: label.take(), ..code })?;
            }
        }
        Ok(())
    }

    fn declare(&mut self, symbol: SymbolId, assignments: &[Expr], span: Span) -> Result<()> {
        references::declare(self.ev, symbol)?;
        let (depth, within) = (self.ev.cx.depth(), self.ev.cx.nest().innermost());
        self.found.declarations.insert(symbol, Declaration { depth, within });
        let alone = |expr: &Expr| Stmt::made(StmtKind::Expr(expr.clone()), span);
        match assignments {
            [] => Ok(()),
            all if self.ev.variables().is_table(symbol) => {
                let entries = self.ev.table(all);
                self.draft(Stmt::made(StmtKind::Block(all.iter().map(alone).collect()), span))?;
                self.found.drafts.last_mut().into_iter().for_each(|it| it.defines = Some(symbol));
                self.ev.rebind(symbol, entries.unwrap_or_default());
                Ok(())
            }
            [only] => self.expression(only, span, None),
            all => self.draft(Stmt::made(StmtKind::Block(all.iter().map(alone).collect()), span)),
        }
    }

    /// Makes one statement of code that data steers, or else of the loop that it jumps out of.
    fn undivided(&mut self, stmt: &Stmt) -> Result<()> {
        self.ev.cx.constrain(match self.ev.cx.nest().innermost() {
            Some(id) if syntax::breaks(stmt) => Some(Constraint::WholeLoop(id)),
            Some(id) if syntax::continues(stmt) => Some(Constraint::WholeBody(id)),
            _ => None,
        });
        self.draft(stmt.clone())
    }

    fn draft(&mut self, code: Stmt) -> Result<()> {
        let folded = self.ev.folded(&code);
        let (references, site) = (References::of(self.ev, &code)?, self.ev.cx.nest().site());
        let assigned = match (&code.kind, folded) {
            (_, Some((symbol, value))) => {
                self.ev.rebind(symbol, value);
                Some(symbol)
            }
            (StmtKind::Expr(expr), _) => syntax::assigned_variable(expr)
                .filter(|_| !expr.operands().into_iter().any(syntax::has_side_effects)),
            _ => None,
        };
        let mut defines = None;
        if let Some(symbol) = assigned
            && let Some(source) = self.ev.value(symbol).and_then(Source::of)
        {
            self.found.definitions.add(symbol, self.ev.cx.nest().site(), source);
            defines = Some(symbol);
        }
        self.found.drafts.push(Draft { code, site, references, defines });
        self.ev.cx.nest_mut().advance();
        Ok(())
    }

    fn for_loop(&mut self, stmt: &Stmt, init: &[Stmt]) -> Result<()> {
        if self.ev.cx.depth() >= MOST_NESTED {
            let reason = format!("loops nest more than {MOST_NESTED} deep");
            return refuse(stmt.span, &reason, "mark only the inner ones");
        } else if self.ev.cx.depth() == 0 {
            self.ev.make_choices_parameters(false)?;
        }
        let whole = Constraint::WholeLoop(LoopId::of(stmt));
        if let Some(parts) = Loop::of(stmt).filter(|_| !self.ev.cx.is_constrained(&whole)) {
            init.iter().try_for_each(|stmt| self.statement(stmt))?;
            if self.ev.cx.depth() == 0 {
                self.ev.make_choices_parameters(true)?;
            }
            if let Some(counted) = parts.counted(self.ev, false) {
                self.iterate(stmt, &parts, counted)?;
                close_scope(self.ev, init);
                return Ok(());
            }
            self.ev.cx.constrain([whole]);
        }
        self.draft(stmt.clone())
    }

    fn iterate(&mut self, stmt: &Stmt, parts: &Loop, mut counted: Counted) -> Result<()> {
        let (id, iterator) = (LoopId::of(stmt), counted.iterator);
        self.ev.watch_variable(iterator, true);
        let (mark, first_draft, depth) =
            (self.ev.cx.mark(), self.found.drafts.len(), self.ev.cx.depth());
        let handovers = parts.handovers(self.ev);
        let inductions = parts.inductions(self.ev, iterator, &counted.domain);
        let may_split = !syntax::breaks(parts.body) && !handovers.peels();
        let rows = if may_split { flat::as_nest(&mut self.ev.cx, id, &counted) } else { None };
        let unreadable =
            if rows.is_some() { Constraint::FlatLoop(id) } else { Constraint::WholeLoop(id) };
        let saved = self.ev.save();
        if let Some((nest, value)) = rows {
            self.ev.cx.nest_mut().set_domain(nest);
            counted.bind_at(self.ev, value.clone(), false);
            inductions.bind(self.ev, &value);
        } else {
            counted.enter(self.ev, counted.domain.clone(), false);
            inductions.bind(self.ev, &counted.count.clone().into());
        }
        let name = self.ev.cx.region().symbol(iterator).name.clone();
        let source = SourceLoop {
            iterator: name,
            counts_down: counted.step < 0,
            stride: i128::from(counted.step).abs(),
            span: stmt.span,
        };
        self.ev.cx.nest_mut().open(id, &source);
        for is_first in [true, false].into_iter().take(1 + usize::from(handovers.peels())) {
            let start = self.ev.save();
            handovers.enter(self.ev, &counted, is_first)?;
            self.iteration(id, parts, &counted)?;
            self.ev.resume(start);
        }
        self.ev.resume(saved);

        if let Some(breaks) = self.ev.cx.nest_mut().close(depth) {
            let skipped = breaks.apply(&counted.later());
            for draft in &mut self.found.drafts[first_draft..] {
                let inner = draft.references.all.iter_mut().map(|it| &mut it.domain);
                for domain in inner.chain([&mut draft.site.domain]) {
                    *domain = sets::without_outer(domain, &skipped)?;
                }
            }
            self.found.definitions.leave_out(self.ev.cx.nest().position(), &skipped)?;
            self.ev.cx.keep_first_reads(mark, &counted.first())?;
            counted.domain = counted.domain.subtract(&skipped.union(&breaks));
        }
        self.ev.cx.constrain((!counted.domain.is_bounded()?).then_some(Constraint::WholeLoop(id)));
        inductions.bind_afterwards(self.ev, &counted);
        let counted = Rc::new(counted);
        let exit = counted.afterwards(&mut self.ev.cx);
        self.ev.bind(iterator, exit, false);
        self.ev.cx.nest_mut().advance();
        self.found.definitions.add(
            iterator,
            self.ev.cx.nest().site(),
            Source::Loop(counted, unreadable),
        );
        self.ev.cx.nest_mut().advance();
        Ok(())
    }

    /// Whether the body that has the drafts from `first` on is better off as one statement.
    fn is_too_long(&self, first: usize) -> bool {
        let own = self.found.drafts[first..]
            .iter()
            .filter(|it| it.site.loops.len() == self.ev.cx.depth());
        let stores =
            |it: &&Draft| it.references.all.iter().any(|it| it.writes && !it.path.links.is_empty());
        !self.ev.cx.region().marked && own.filter(stores).count() > MOST_STORES
    }

    /// Walks a loop's body and its step, without the step of the iterator.
    fn iteration(&mut self, id: LoopId, parts: &Loop, counted: &Counted) -> Result<()> {
        let (jumps, start) = (self.ev.cx.nest().jumps(), self.ev.save());
        let statements = match syntax::as_list(parts.body) {
            [rest @ .., Stmt { kind: StmtKind::Expr(last), .. }] if last.id == counted.stepper => {
                rest
            }
            all => all,
        };
        if !self.ev.cx.is_constrained(&Constraint::WholeBody(id)) {
            let first = self.found.drafts.len();
            self.block(statements)?;
            self.ev.cx.constrain(self.is_too_long(first).then_some(Constraint::WholeBody(id)));
        } else if syntax::breaks(parts.body) {
            self.ev.cx.constrain([Constraint::WholeLoop(id)]);
        } else {
            self.draft(as_one_statement(statements, parts.body))?;
        }
        let others = parts.step.iter().flat_map(|step| syntax::chain(step, BinaryOp::Comma));
        let mut unknown = Symbols::from([counted.iterator]);
        let has_jumped = self.ev.cx.nest().jumps() != jumps;
        if has_jumped {
            // The steps run after a `continue` too, with whatever the body has done until then.
            self.ev.resume(start);
            unknown.extend(Writes::of([parts.body]).symbols());
        }
        for other in others.filter(|expr| expr.id != counted.stepper) {
            // They may also come after the iterator's own step.
            if has_jumped && syntax::breaks(parts.body) || syntax::mentions(other, &unknown) {
                self.ev.cx.constrain([Constraint::WholeLoop(id)]);
            }
            self.expression(other, other.span, None)?;
        }
        Ok(())
    }
}

fn close_scope(ev: &mut Evaluator, body: &[Stmt]) {
    for stmt in body {
        if let StmtKind::Declare(symbol, _) = stmt.kind {
            ev.unbind(symbol);
        }
    }
}

/// A loop's body as a statement of its own, in which `continue` still skips the rest.
fn as_one_statement(statements: &[Stmt], body: &Stmt) -> Stmt {
    let block = Stmt::made(StmtKind::Block(statements.to_vec()), body.span);
    if !syntax::continues(body) {
        return block;
    }
    let zero = Expr::made(ExprKind::Integer(0, "0".into()), &TypeKind::Integer(syntax::INT).into());
    let never = Expr { spelling: Some("0".into()), ..zero };
    Stmt::made(StmtKind::DoWhile(Box::new(block), never), body.span)
}
