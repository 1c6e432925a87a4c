//! The walk through a loop of the model, and what it leaves known.

use super::counted::{Counted, iterator_at};
use super::final_values::Source;
use super::scop::SourceLoop;
use super::sets;
use super::syntax;
use super::walker::{LoopId, OpenLoop, Value, Walker};
use super::writes::Writes;
use super::{Result, refuse};
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt, StmtKind};
use crate::ir::types::{Type, TypeKind};
use polyloom_isl::{Dim, Set};
use std::rc::Rc;

/// The time to plan a nest grows with about the fourth power of its depth.
const MOST_NESTED: usize = 16;

impl Walker<'_> {
    pub fn for_loop(&mut self, stmt: &Stmt) -> Result<()> {
        let StmtKind::For { init, .. } = &stmt.kind else { return Ok(()) };
        let id = LoopId::of(stmt);
        if self.depth() >= MOST_NESTED {
            let reason = format!("loops nest more than {MOST_NESTED} deep");
            return refuse(stmt.span, &reason, "mark only the inner ones");
        }
        if self.depth() == 0 {
            self.make_choices_parameters()?;
        }
        if !self.lessons.whole_loops.contains(&id) {
            init.iter().try_for_each(|stmt| self.statement(stmt))?;
            if let Some(counted) = self.counted(stmt, false) {
                self.iterate(stmt, counted)?;
                self.close_scope(init);
                return Ok(());
            }
            self.lessons.whole_loops.insert(id);
        }
        self.draft(stmt.clone())
    }

    /// Makes a parameter of each variable that has several cases, as after `if (x < 0) x = 0`.
    /// Otherwise every bound and subscript would have them too, and the loops would test for them.
    fn make_choices_parameters(&mut self) -> Result<()> {
        for (symbol, binding) in self.bindings.clone() {
            let Value::Integer(value) = &binding.value else { continue };
            if value.products.is_empty() && value.affine.piece_count()? > 1 {
                let mut entry = self.parameters.copy_of(&value.affine)?;
                entry.description.clone_from(&self.region.symbol(symbol).name);
                entry.parameter.name.clone_from(&entry.description);
                let value = self.parameter(entry).map_or(Value::Unknown, Value::Integer);
                self.bind(symbol, value, binding.stored);
            }
        }
        Ok(())
    }

    fn iterate(&mut self, stmt: &Stmt, mut counted: Counted) -> Result<()> {
        let StmtKind::For { condition, step, body, .. } = &stmt.kind else { return Ok(()) };
        let (id, iterator) = (LoopId::of(stmt), counted.iterator);
        let writes = Writes::of_iteration(condition.as_ref(), step.as_ref(), body);
        let (outer, jumps, first_draft) = (self.domain.clone(), self.jumps, self.drafts.len());
        self.watch_variable(iterator, true);
        let first_need = self.needs.len();
        let inductions = self.inductions(stmt, iterator, &counted.domain, &writes);
        let (after, depth) = (self.bindings.clone(), self.depth());
        let count = match (!syntax::breaks(body)).then(|| self.as_nest(id, &counted)).flatten() {
            Some((nest, value)) => {
                self.domain = nest;
                self.bind(iterator, iterator_at(counted.base.as_ref(), value.clone()), false);
                value
            }
            None => {
                self.domain = counted.domain.clone();
                self.bind_iterator(&counted, false);
                counted.count.clone().into()
            }
        };
        self.bind_inductions(&inductions, &count);
        let name = self.region.symbol(iterator).name.clone();
        let source = SourceLoop { iterator: name, counts_down: counted.step < 0, span: stmt.span };
        for _ in depth..self.depth() {
            self.loops.push(OpenLoop { id, source: source.clone(), breaks: Vec::new() });
            self.position.push(0);
        }

        let is_stepper =
            |stmt: &Stmt| matches!(&stmt.kind, StmtKind::Expr(e) if e.id == counted.stepper);
        let statements = match syntax::as_list(body) {
            [rest @ .., last] if is_stepper(last) => rest,
            all => all,
        };
        if !self.lessons.whole_bodies.contains(&id) {
            self.block(statements)?;
        } else if syntax::breaks(body) {
            self.lessons.whole_loops.insert(id);
        } else {
            self.draft(as_one_statement(statements, body))?;
        }
        let others = step.iter().flat_map(|step| syntax::chain(step, BinaryOp::Comma));
        for other in others.filter(|expr| expr.id != counted.stepper) {
            // These run after a `continue` too, and may come after the iterator's own step.
            let unclear = self.jumps != jumps || syntax::mentions(other, &[iterator].into());
            self.lessons.whole_loops.extend(unclear.then_some(id));
            self.expression(other, other.span, None)?;
        }

        self.position.truncate(depth + 1);
        let breaks = self.loops.split_off(depth).into_iter().flat_map(|open| open.breaks);
        if let Some(breaks) = breaks.reduce(|all, next| all.union(&next)) {
            let skipped = breaks.apply(&counted.later());
            self.leave_out(&skipped, first_draft, &writes)?;
            self.keep_first_reads(first_need, &counted.first())?;
            counted.domain = counted.domain.subtract(&skipped.union(&breaks));
        }
        if !counted.domain.is_bounded()? {
            self.lessons.whole_loops.insert(id);
        }
        (self.domain, self.bindings, self.jumps) = (outer, after, jumps);
        if !inductions.is_empty()
            && let Some(trips) = self.attempt(|this| this.trips(&counted))
        {
            self.bind_inductions(&inductions, &trips);
        }
        let counted = Rc::new(counted);
        let exit = match &counted.base {
            None => Value::Exit(counted.clone()),
            Some(base) => match counted.exit() {
                Some(exit) => iterator_at(Some(base), exit.into()),
                None => base.clone().anywhere().map_or(Value::Unknown, Value::Pointer),
            },
        };
        self.bind(iterator, exit, false);
        self.advance();
        self.define(iterator, Source::Loop(id, counted));
        self.advance();
        Ok(())
    }

    /// Takes the iterations that a `break` skips from what the loop's body has drafted.
    fn leave_out(&mut self, skipped: &Set, first_draft: usize, writes: &Writes) -> Result<()> {
        let depth = skipped.dim(Dim::Set)?;
        let without = |set: &Set| sets::without_runs(set, skipped);
        for draft in &mut self.drafts[first_draft..] {
            draft.domain = without(&draft.domain)?;
            for touch in &mut draft.effects.touches {
                touch.domain = without(&touch.domain)?;
            }
        }
        for symbol in writes.counts.keys() {
            for definition in self.definitions.get_mut(symbol).into_iter().flatten() {
                if definition.position.len() > depth
                    && definition.position.starts_with(&self.position)
                {
                    definition.domain = without(&definition.domain)?;
                }
            }
        }
        Ok(())
    }
}

/// A loop's body as a statement of its own, in which `continue` still skips the rest.
fn as_one_statement(statements: &[Stmt], body: &Stmt) -> Stmt {
    let block = Stmt::made(StmtKind::Block(statements.to_vec()), body.span);
    if !syntax::continues(body) {
        return block;
    }
    let int = Type::plain(TypeKind::Integer(super::integers::INT));
    let never =
        Expr { spelling: Some("0".into()), ..Expr::made(ExprKind::Integer(0, "0".into()), &int) };
    Stmt::made(StmtKind::DoWhile(Box::new(block), never), body.span)
}
