//! Counters and pointers that advance by the same amount in every iteration, as in `*out++`.

use super::counted::Counted;
use super::integers::WIDE;
use super::polynomial::Polynomial;
use super::sets;
use super::syntax::{self, certain_nodes};
use super::walker::{Value, Walker};
use super::writes::Writes;
use crate::ir::region::{Storage, SymbolId};
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt, StmtKind};
use crate::ir::types::Rank;
use polyloom_isl::Set;

/// A variable's value before a loop, and what each iteration adds to it.
pub struct Induction {
    symbol: SymbolId,
    start: Value,
    advance: Polynomial,
}

/// Replaces a `++`, `--` or assignment in an expression by its variable, and says whether it was there.
fn remove_step(expr: &mut Expr, step: &Expr) -> bool {
    let found = match &mut expr.kind {
        ExprKind::Step { target, .. } | ExprKind::Assign(_, target, _) if expr.id == step.id => {
            *expr = (**target).clone();
            return true;
        }
        ExprKind::Member { base: only, .. }
        | ExprKind::Unary(_, only)
        | ExprKind::Step { target: only, .. }
        | ExprKind::Cast(_, only)
        | ExprKind::Conditional(only, ..) => remove_step(only, step),
        ExprKind::Index(left, right)
        | ExprKind::Binary(_, left, right)
        | ExprKind::Assign(_, left, right) => remove_step(left, step) || remove_step(right, step),
        ExprKind::Call(_, arguments) => {
            arguments.iter_mut().any(|argument| remove_step(argument, step))
        }
        _ => false,
    };
    expr.spelling = expr.spelling.take().filter(|_| !found);
    found
}

impl Walker<'_> {
    /// An expression statement as a sequence of them, in which each `++` and `--` of a variable
    /// whose value is known stands alone: `*p++ = 0` is `*p = 0` and then `p++`. So does an
    /// assignment to a subscript's variable, as in `a[k += n] = 0`.
    pub fn with_steps_apart(&mut self, expr: &Expr) -> Vec<Expr> {
        let (mut before, mut rest, mut after) = (Vec::new(), expr.clone(), Vec::new());
        for node in certain_nodes(expr).into_iter().skip(1) {
            let (ExprKind::Step { prefix, .. }, Some(symbol)) =
                (&node.kind, syntax::assigned_variable(node))
            else {
                continue;
            };
            if mentions(expr, symbol) == 1
                && self.followed_value(symbol).is_some()
                && remove_step(&mut rest, node)
            {
                if *prefix { &mut before } else { &mut after }.push(node.clone());
            }
        }
        while let Some(assignment) = self.inner_assignment(&rest).cloned()
            && remove_step(&mut rest, &assignment)
        {
            before.push(assignment);
        }
        [before, vec![rest], after].concat()
    }

    /// One that may be made before all else in the expression. A comma would order it.
    fn inner_assignment<'e>(&self, expr: &'e Expr) -> Option<&'e Expr> {
        let is_comma = |node: &Expr| matches!(node.kind, ExprKind::Binary(BinaryOp::Comma, ..));
        let found = certain_nodes(expr).into_iter().skip(1).find(|node| {
            let ExprKind::Assign(_, target, value) = &node.kind else { return false };
            let is_free = |id| {
                self.addressing.contains(&id)
                    && self.is_hidden(id)
                    && mentions(expr, id) == mentions(node, id)
            };
            syntax::as_variable(target).is_some_and(is_free)
                && target.ty.as_integer().is_some()
                && !syntax::has_side_effects(value)
        });
        found.filter(|_| !syntax::any(expr, &is_comma))
    }

    /// Whether no helper or pointer can see the variable.
    fn is_hidden(&self, id: SymbolId) -> bool {
        let symbol = self.region.symbol(id);
        !symbol.address_escapes && symbol.storage != Storage::Static && self.can_follow(id)
    }

    /// The value of a variable that steers, and is hidden.
    fn followed_value(&mut self, id: SymbolId) -> Option<Value> {
        let symbol = self.region.symbol(id);
        (self.is_hidden(id) && self.steering.contains(&id)).then_some(())?;
        match symbol.ty.as_integer() {
            Some(ty) if ty.rank >= Rank::Int => self.integer_variable(id).map(Value::Integer),
            _ => {
                let place = self.pointer_variable(id)?;
                place.links.last()?.offset.as_ref()?.exact()?;
                Some(Value::Pointer(place))
            }
        }
    }

    /// Forgets what a loop writes, and finds the variables among those that advance steadily.
    pub fn inductions(
        &mut self,
        stmt: &Stmt,
        iterator: SymbolId,
        iterations: &Set,
        writes: &Writes,
    ) -> Vec<Induction> {
        let stepped = writes.symbols().into_iter().filter(|symbol| {
            *symbol != iterator
                && !writes.replaced.contains(symbol)
                && !writes.declared.contains(symbol)
        });
        let starts: Vec<_> =
            stepped.filter_map(|symbol| Some((symbol, self.followed_value(symbol)?))).collect();
        self.forget(writes);
        self.ahead_of(&iterations.params(), |this| {
            let inductions = starts.into_iter().filter_map(|(symbol, start)| {
                let advance = this.attempt(|this| this.advance_per_iteration(stmt, symbol))?;
                Some(Induction { symbol, start, advance })
            });
            inductions.collect()
        })
    }

    /// Gives the variables the values that they have after `count` iterations.
    pub fn bind_inductions(&mut self, inductions: &[Induction], count: &Polynomial) {
        for Induction { symbol, start, advance } in inductions {
            let Some(gain) = self.product(count, &advance.at_depth(self.depth())) else { continue };
            let value = match start {
                Value::Integer(start) => Some(Value::Integer(start.add(&gain))),
                Value::Pointer(start) => {
                    start.clone().moved(gain.into()).map(|at| Value::Pointer(at.held()))
                }
                _ => None,
            };
            self.bind(*symbol, value.unwrap_or(Value::Unknown), self.is_stored(*symbol));
        }
    }

    /// The number of a loop's iterations, on the assumption that its bounds are not crossed.
    pub fn trips(&mut self, counted: &Counted) -> Option<Polynomial> {
        let trips = counted.trips()?;
        let usual = sets::simplified(&trips, &self.domain.intersect(&trips.non_zero_set())).ok()?;
        let name = &self.region.symbol(counted.iterator).name;
        self.avoid(&usual.ne_set(&trips), || {
            format!("the loop over `{name}` does not start beyond its bound")
        })?;
        Some(usual.into())
    }

    fn advance_per_iteration(&mut self, stmt: &Stmt, symbol: SymbolId) -> Option<Polynomial> {
        let StmtKind::For { condition, step, body, .. } = &stmt.kind else { return None };
        if syntax::breaks(body)
            || syntax::continues(body)
            || condition.iter().any(|test| assignments(test, symbol) > 0)
        {
            return None;
        }
        let in_body = self.advance_in(body, symbol)?;
        step.iter().try_fold(in_body, |sum, step| Some(sum.add(&self.advance_by(step, symbol)?)))
    }

    /// What a statement adds to a variable, if that depends on nothing that has been forgotten.
    fn advance_in(&mut self, stmt: &Stmt, symbol: SymbolId) -> Option<Polynomial> {
        let zero = self.constant(0);
        match &stmt.kind {
            _ if !Writes::of([stmt]).counts.contains_key(&symbol) => Some(zero),
            StmtKind::Expr(expr) => self.advance_by(expr, symbol),
            StmtKind::Declare(_, assignments) => assignments
                .iter()
                .try_fold(zero, |sum, expr| Some(sum.add(&self.advance_by(expr, symbol)?))),
            StmtKind::Block(body) => body
                .iter()
                .try_fold(zero, |sum, stmt| Some(sum.add(&self.advance_in(stmt, symbol)?))),
            StmtKind::For { init, .. } if !Writes::of(init).counts.contains_key(&symbol) => {
                let bindings = self.bindings.clone();
                let counted = self.counted_from(init, stmt);
                self.bindings = bindings;
                let counted = counted?;
                let each = self.ahead_of(&counted.domain.params(), |this| {
                    this.advance_per_iteration(stmt, symbol)
                })?;
                let trips = self.trips(&counted)?;
                self.product(&trips, &each)
            }
            _ => None,
        }
    }

    fn counted_from(&mut self, init: &[Stmt], stmt: &Stmt) -> Option<Counted> {
        let mut assignments = Vec::new();
        for stmt in init {
            match &stmt.kind {
                StmtKind::Expr(expr) => assignments.extend(syntax::chain(expr, BinaryOp::Comma)),
                StmtKind::Declare(_, own) => assignments.extend(own),
                _ => return None,
            }
        }
        for expr in assignments {
            (!expr.operands().into_iter().any(syntax::has_side_effects)).then_some(())?;
            let value = self.assigned_integer(expr).map_or(Value::Unknown, Value::Integer);
            self.bind(syntax::assigned_variable(expr)?, value, true);
        }
        self.counted(stmt, false)
    }

    fn advance_by(&mut self, expr: &Expr, symbol: SymbolId) -> Option<Polynomial> {
        let mut steps = certain_nodes(expr);
        steps.retain(|node| syntax::assigned_variable(node) == Some(symbol));
        (steps.len() == assignments(expr, symbol)).then_some(())?;
        steps.into_iter().try_fold(self.constant(0), |sum, step| {
            let (amount, up) = match &step.kind {
                ExprKind::Step { up, .. } => (self.constant(1), *up),
                ExprKind::Assign(operator, _, amount) => {
                    (self.converted(amount, WIDE)?, *operator == Some(BinaryOp::Add))
                }
                _ => return None,
            };
            Some(sum.add(&amount.scale(if up { 1 } else { -1 })))
        })
    }
}

fn assignments(expr: &Expr, symbol: SymbolId) -> usize {
    count(expr, |node| syntax::assigned_variable(node) == Some(symbol))
}

fn mentions(expr: &Expr, symbol: SymbolId) -> usize {
    count(expr, |node| syntax::as_variable(node) == Some(symbol))
}

fn count(expr: &Expr, test: impl Fn(&Expr) -> bool) -> usize {
    let mut count = 0;
    expr.walk(&mut |node| count += usize::from(test(node)));
    count
}
