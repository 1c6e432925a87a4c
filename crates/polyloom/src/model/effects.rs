//! What one statement of the model reads and writes, whatever control flow it holds.

use super::conditions::Outcomes;
use super::syntax::{self, Symbols, is_lvalue};
use super::touches::{Part, Touch};
use super::walker::{Value, Walker};
use super::writes::Writes;
use super::{Result, refuse};
use crate::ir::region::SymbolId;
use crate::ir::tree::{BinaryOp, Callee, Expr, ExprId, ExprKind, Stmt, StmtKind, UnaryOp};
use crate::ir::types::TypeKind;
use polyloom_isl::PwAff;

#[derive(Default)]
pub struct Effects {
    pub touches: Vec<Touch>,
    pub values: Vec<(ExprId, PwAff)>,
    /// Variables that the text names other than in an access: as a pointer, or by address.
    pub named: Vec<(SymbolId, Option<Part>)>,
    /// The variables that the statement has written on every path to here.
    pub surely_written: Symbols,
    pub written: Symbols,
    pub declared: Symbols,
    pub depth: usize,
    pub jumps: usize,
    pub inside: Option<Part>,
    pub in_helper: bool,
}

impl Walker<'_> {
    /// The effects of `code` as one statement. Afterwards the bindings are those that it leaves.
    pub fn effects_of(&mut self, code: &Stmt) -> Result<Effects> {
        let (writes, domain) = (Writes::of([code]), self.domain.clone());
        let (written, depth, jumps) = (writes.symbols(), self.depth(), self.jumps);
        self.effects =
            Effects { written, declared: writes.declared, depth, jumps, ..Effects::default() };
        self.visit_statement(code)?;
        (self.domain, self.conditional, self.jumps) = (domain, false, jumps);
        let effects = std::mem::take(&mut self.effects);
        for symbol in &effects.declared {
            self.bindings.remove(symbol);
        }
        Ok(effects)
    }

    pub fn visit_statement(&mut self, stmt: &Stmt) -> Result<()> {
        match &stmt.kind {
            StmtKind::Expr(expr) => match &expr.kind {
                ExprKind::Call(Callee::Helper(id), arguments) if !self.self_contained[id.0] => {
                    self.visit_call(expr, *id, arguments, true)
                }
                // A helper's text is never rewritten, so its parts may be looked at one by one.
                _ if self.effects.in_helper => {
                    let parts = syntax::chain(expr, BinaryOp::Comma);
                    parts.into_iter().try_for_each(|part| {
                        self.with_steps_apart(part).iter().try_for_each(|it| self.visit(it))
                    })
                }
                _ => self.visit(expr),
            },
            StmtKind::Require(test) => self.require(test, stmt.span),
            StmtKind::Declare(symbol, assignments) => {
                self.check_lengths(*symbol)?;
                self.bind(*symbol, Value::Unknown, true);
                assignments.iter().try_for_each(|expr| self.visit(expr))
            }
            StmtKind::Block(body) => body.iter().try_for_each(|stmt| self.visit_statement(stmt)),
            StmtKind::If(test, yes, no) => {
                self.branch_with_limits(test, &Writes::of([stmt]).symbols(), |this, holds| {
                    let side = if holds { Some(yes) } else { no.as_ref() };
                    side.map_or(Ok(()), |side| this.visit_statement(side))
                })
            }
            StmtKind::For { init, condition, step, body } => {
                init.iter().try_for_each(|stmt| self.visit_statement(stmt))?;
                self.visit_loop(stmt, condition.as_ref(), step.as_ref(), body)
            }
            StmtKind::DoWhile(body, test) => self.visit_loop(stmt, None, Some(test), body),
            StmtKind::Break | StmtKind::Continue | StmtKind::Return(_) => {
                if let StmtKind::Return(Some(value)) = &stmt.kind {
                    self.note_result(value);
                    self.visit(value)?;
                }
                self.jump();
                Ok(())
            }
            _ => unreachable!("a region holds only normalized statements"),
        }
    }

    /// The lengths of an array are evaluated where it is declared, and are never rewritten.
    pub fn check_lengths(&self, id: SymbolId) -> Result<()> {
        let symbol = self.region.symbol(id);
        let types = std::iter::successors(Some(&symbol.ty), |ty| syntax::pointee(ty));
        let changing = |node: &Expr| {
            syntax::as_variable(node).is_some_and(|used| self.writes.counts.contains_key(&used))
        };
        for ty in types {
            if let TypeKind::Array(_, Some(length)) = &ty.kind
                && (syntax::any(length, &changing) || syntax::has_side_effects(length))
            {
                return refuse(
                    symbol.span,
                    format!("the length of `{}` changes within the region", symbol.name),
                    "declare it with the greatest length that it needs",
                );
            }
        }
        Ok(())
    }

    fn visit_loop(
        &mut self,
        stmt: &Stmt,
        condition: Option<&Expr>,
        step: Option<&Expr>,
        body: &Stmt,
    ) -> Result<()> {
        let (domain, conditional, jumps) = (self.domain.clone(), self.conditional, self.jumps);
        let (counted, first_touch) = (self.counted(stmt, true), self.effects.touches.len());
        let writes = Writes::of_iteration(condition, step, body);
        let stored: Symbols =
            writes.symbols().into_iter().filter(|&at| self.is_stored(at)).collect();
        // Loops in a statement do store their iterators.
        let forget = |this: &mut Self| {
            this.forget(&writes);
            for &symbol in &stored {
                let value = this.bindings.get(&symbol).map(|binding| binding.value.clone());
                this.bind(symbol, value.unwrap_or(Value::Unknown), true);
            }
        };
        let (bindings, run) = (self.bindings.clone(), self.run_counter(stmt, &writes));
        let inductions = match &counted {
            Some(counted) if self.effects.in_helper => {
                self.inductions(stmt, counted.iterator, &counted.domain, &writes)
            }
            _ => Vec::new(),
        };
        forget(self);
        let (unknown, written) = (self.bindings.clone(), self.effects.surely_written.clone());
        // Every test of a run's counter reads what the first does.
        self.conditional |= run.is_none();
        let stepping = condition.is_some_and(syntax::has_side_effects);
        let inner = match &counted {
            Some(counted) if !stepping => {
                self.domain = counted.tested(&counted.domain);
                self.bind_iterator(counted, true);
                condition.map_or(Ok(()), |test| self.visit(test))?;
                counted.domain.clone()
            }
            _ => {
                condition.map_or(Ok(()), |test| self.visit(test))?;
                counted.as_ref().map_or(domain.clone(), |counted| counted.domain.clone())
            }
        };
        (self.domain, self.conditional) = (inner.clone(), true);
        if let Some((counter, value)) = run {
            self.bind(counter, value, true);
        }
        if let Some(counted) = &counted {
            self.bind_iterator(counted, true);
            self.bind_inductions(&inductions, &counted.count.clone().into());
        }
        self.visit_statement(body)?;
        // A `continue` reaches the step from anywhere in the body.
        (self.domain, self.bindings, self.effects.surely_written) =
            (inner, unknown, written.clone());
        step.map_or(Ok(()), |step| self.visit(step))?;
        (self.domain, self.bindings, self.effects.surely_written) = (domain, bindings, written);
        forget(self);
        self.effects.touches[first_touch..].iter_mut().for_each(|touch| touch.doubtful = true);
        self.conditional = conditional || (self.effects.in_helper && self.jumps != jumps);
        Ok(())
    }

    pub fn visit(&mut self, expr: &Expr) -> Result<()> {
        match &expr.kind {
            ExprKind::Member { base, arrow: false, .. } if !is_lvalue(base) => self.visit(base),
            _ if is_lvalue(expr) && syntax::is_array(&expr.ty) => self.visit_named(expr),
            ExprKind::Unary(UnaryOp::Address, operand) => self.visit_named(operand),
            _ if is_lvalue(expr) => self.visit_lvalue(expr, true, false),
            ExprKind::Assign(operator, target, source) => {
                self.visit_assignment(expr, target, Some(source), operator.is_some())
            }
            ExprKind::Step { target, .. } => self.visit_assignment(expr, target, None, true),
            ExprKind::Call(Callee::Storing(_), arguments) => {
                arguments.iter().try_for_each(|argument| match &argument.kind {
                    ExprKind::Unary(UnaryOp::Address, target) => {
                        self.visit_assignment(expr, target, None, false)
                    }
                    _ => self.visit(argument),
                })
            }
            ExprKind::Conditional(test, yes, no) => self.visit_choice(test, [Some(yes), Some(no)]),
            ExprKind::Binary(BinaryOp::And, test, yes) => {
                self.visit_choice(test, [Some(yes), None])
            }
            ExprKind::Binary(BinaryOp::Or, test, no) => self.visit_choice(test, [None, Some(no)]),
            ExprKind::Call(Callee::Helper(id), arguments) if !self.self_contained[id.0] => {
                self.visit_call(expr, *id, arguments, false)
            }
            _ => expr.operands().into_iter().try_for_each(|operand| self.visit(operand)),
        }
    }

    fn visit_choice(&mut self, test: &Expr, sides: [Option<&Expr>; 2]) -> Result<()> {
        let matters = |side: &Expr| syntax::reaches_memory(side) || syntax::has_side_effects(side);
        if !sides.into_iter().flatten().any(matters) {
            return [test]
                .into_iter()
                .chain(sides.into_iter().flatten())
                .try_for_each(|e| self.visit(e));
        }
        let outcomes: Outcomes = self.outcomes(test, false);
        self.visit(test)?;
        self.branch(&outcomes, |this, holds| {
            sides[usize::from(!holds)].map_or(Ok(()), |side| this.visit(side))
        })
    }

    fn visit_assignment(
        &mut self,
        expr: &Expr,
        target: &Expr,
        source: Option<&Expr>,
        reads: bool,
    ) -> Result<()> {
        let variable = syntax::as_variable(target);
        let followed = variable.filter(|symbol| self.steering.contains(symbol));
        let value = followed.and_then(|_| self.assigned_value(expr));
        source.map_or(Ok(()), |source| self.visit(source))?;
        self.visit_lvalue(target, reads, true)?;
        if let Some(symbol) = variable {
            self.bind(symbol, value.unwrap_or(Value::Unknown), true);
            self.effects.surely_written.insert(symbol);
        }
        Ok(())
    }

    fn assigned_value(&mut self, expr: &Expr) -> Option<Value> {
        let Some(ty) = expr.ty.as_integer() else {
            let real = self.assigned_real(expr).map(Value::Real);
            return real.or_else(|| self.assigned_pointer(expr).map(Value::Pointer));
        };
        self.attempt(|this| this.assigned_integer(expr)).map(Value::Integer).or_else(|| {
            let ExprKind::Assign(None, _, source) = &expr.kind else { return None };
            let symbol = syntax::assigned_variable(expr)?;
            self.between(source, ty).or_else(|| {
                let loaded = self.attempt(|this| this.loaded(source, ty)).map(Value::Loaded);
                let is_address = self.addressing.contains(&symbol);
                loaded.or_else(|| is_address.then(|| Value::limited(self.limits(source, ty))))
            })
        })
    }
}
