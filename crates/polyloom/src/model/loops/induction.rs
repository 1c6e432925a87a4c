//! Counters and pointers that advance by the same amount in every iteration, as in `*out++`.

use super::{Counted, Loop};
use crate::ir::region::SymbolId;
use crate::ir::syntax::{self, certain_nodes};
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt, StmtKind};
use crate::ir::types::Rank;
use crate::model::evaluate::{Evaluator, Value, Variables};
use crate::model::symbolic::{Context, Polynomial, Scoped, WIDE, sets};
use crate::model::writes::{Writes, addends};
use polyloom_isl::Set;

/// Variables, each with its value before a loop and what every iteration adds to it.
#[derive(Default)]
pub struct Inductions(Vec<(SymbolId, Value, Polynomial)>);

impl Inductions {
    /// Gives the variables the values that they have after `count` iterations.
    pub fn bind(&self, ev: &mut Evaluator, count: &Polynomial) {
        for (symbol, start, advance) in &self.0 {
            if let Some(gain) = ev.cx.product(count, &advance.at_depth(ev.cx.depth())) {
                ev.rebind(*symbol, start.moved(gain));
            }
        }
    }

    /// Gives the variables the values that they have after the loop.
    pub fn bind_afterwards(&self, ev: &mut Evaluator, counted: &Counted) {
        if !self.0.is_empty()
            && let Some(trips) = ev.cx.attempt(|cx| usual_trips(cx, counted))
        {
            self.bind(ev, &trips);
        }
    }
}

impl Loop<'_> {
    /// Forgets what the loop writes, and finds the variables among those that advance steadily.
    pub fn inductions(
        &self,
        ev: &mut Evaluator,
        iterator: SymbolId,
        iterations: &Set,
    ) -> Inductions {
        let Writes { replaced, declared, .. } = &self.writes;
        let stepped = self.writes.symbols().into_iter().filter(|symbol| {
            *symbol != iterator && !replaced.contains(symbol) && !declared.contains(symbol)
        });
        let starts: Vec<_> = stepped.filter_map(|id| Some((id, followed_value(ev, id)?))).collect();
        ev.forget(&self.writes);
        ev.ahead_of(&iterations.params(), |ev| {
            let advance = |(id, _): &(SymbolId, Value)| ev.attempt(|ev| self.advance(ev, *id));
            let mut advances: Vec<_> = starts.iter().map(advance).collect();
            if advances.iter().any(Option::is_none)
                && let Some(all) =
                    ev.aside(|ev| ev.attempt(|ev| self.advances_of_cursors(ev, &starts)))
            {
                advances = all.into_iter().map(Some).collect();
            }
            let steady = starts.into_iter().zip(advances);
            Inductions(steady.filter_map(|((id, start), by)| Some((id, start, by?))).collect())
        })
    }

    /// What each iteration adds to a variable.
    fn advance(&self, ev: &mut Evaluator, symbol: SymbolId) -> Option<Polynomial> {
        let is_skipped = || Writes::of([self.body]).counts.contains_key(&symbol);
        if syntax::breaks(self.body)
            || syntax::continues(self.body) && is_skipped()
            || self.condition.is_some_and(|test| assignments(test, symbol) > 0)
        {
            return None;
        }
        let in_body = advance_in(ev, self.body, symbol)?;
        self.step
            .iter()
            .try_fold(in_body, |sum, step| Some(sum.add(&advance_by(ev, step, symbol)?)))
    }
}

/// The value of a control variable that is hidden.
fn followed_value(ev: &mut Evaluator, id: SymbolId) -> Option<Value> {
    (ev.variables().is_hidden(id) && ev.variables().is_control(id)).then_some(())?;
    match ev.cx.region().symbol(id).ty.as_integer() {
        Some(ty) if ty.rank >= Rank::Int => ev.integer_variable(id).map(Value::Integer),
        _ => {
            let path = ev.pointer_variable(id)?;
            path.links.last()?.offset.as_ref()?.exact()?;
            Some(Value::Pointer(path))
        }
    }
}

/// The number of a loop's iterations, on the assumption that its bounds are not crossed.
pub(super) fn usual_trips(cx: &mut Context, counted: &Counted) -> Option<Polynomial> {
    let trips = counted.trips()?;
    let usual = sets::simplified(&trips, &cx.domain().intersect(&trips.non_zero_set())).ok()?;
    let name = &cx.region().symbol(counted.iterator).name;
    let text = || format!("the loop over `{name}` does not start beyond its bound");
    cx.avoid(&usual.ne_set(&trips), text).map(|()| usual.into())
}

/// What a statement adds to a variable, if that depends on nothing that has been forgotten.
pub(super) fn advance_in(ev: &mut Evaluator, stmt: &Stmt, symbol: SymbolId) -> Option<Polynomial> {
    let zero = ev.cx.constant(0);
    match &stmt.kind {
        _ if !Writes::of([stmt]).counts.contains_key(&symbol) => Some(zero),
        StmtKind::Expr(expr) => advance_by(ev, expr, symbol),
        StmtKind::Declare(_, all) => {
            all.iter().try_fold(zero, |sum, expr| Some(sum.add(&advance_by(ev, expr, symbol)?)))
        }
        StmtKind::Block(body) => {
            body.iter().try_fold(zero, |sum, stmt| Some(sum.add(&advance_in(ev, stmt, symbol)?)))
        }
        StmtKind::If(test, yes, Some(no)) if assignments(test, symbol) == 0 => {
            let (yes, no) = (advance_in(ev, yes, symbol)?, advance_in(ev, no, symbol)?);
            yes.plainly_equals(&no).then_some(yes)
        }
        StmtKind::For { init, .. } if !Writes::of(init).counts.contains_key(&symbol) => {
            let inner = Loop::of(stmt)?;
            let counted =
                ev.aside(|ev| initialize(ev, init).and_then(|()| inner.counted(ev, false)))?;
            let each = ev.ahead_of(&counted.domain.params(), |ev| {
                ev.aside(|ev| {
                    ev.forget(&inner.writes);
                    inner.advance(ev, symbol)
                })
            })?;
            let trips = usual_trips(&mut ev.cx, &counted)?;
            ev.cx.product(&trips, &each)
        }
        _ => None,
    }
}

/// Follows the `init` of a loop, if it only assigns to variables.
pub(super) fn initialize(ev: &mut Evaluator, init: &[Stmt]) -> Option<()> {
    for stmt in init {
        let assignments = match &stmt.kind {
            StmtKind::Expr(expr) => syntax::chain(expr, BinaryOp::Comma),
            StmtKind::Declare(_, own) => own.iter().collect(),
            _ => return None,
        };
        for expr in assignments {
            (!expr.operands().into_iter().any(syntax::has_side_effects)).then_some(())?;
            let value = match expr.ty.as_integer() {
                Some(_) => ev.assigned_integer(expr).map_or(Value::Unknown, Value::Integer),
                None => ev.assigned_pointer(expr).into(),
            };
            ev.bind(syntax::assigned_variable(expr)?, value, true);
        }
    }
    Some(())
}

fn advance_by(ev: &mut Evaluator, expr: &Expr, symbol: SymbolId) -> Option<Polynomial> {
    let mut steps = certain_nodes(expr);
    steps.retain(|node| syntax::assigned_variable(node) == Some(symbol));
    (steps.len() == assignments(expr, symbol)).then_some(())?;
    steps.into_iter().try_fold(ev.cx.constant(0), |sum, step| {
        if let ExprKind::Step { up, .. } = step.kind {
            return Some(sum.add(&ev.cx.constant(if up { 1 } else { -1 })));
        }
        let ty = step.ty.as_integer().unwrap_or(WIDE);
        addends(step)?.into_iter().try_fold(sum, |sum, (amount, sign)| {
            Some(sum.add(&ev.converted(amount, ty)?.scale(sign)))
        })
    })
}

/// An expression statement as a sequence of them, in which each `++` and `--` of a variable
/// whose value is known stands alone: `*p++ = 0` is `*p = 0` and then `p++`. So does an
/// assignment to a subscript's variable, as in `a[k += n] = 0`.
pub fn with_steps_apart(ev: &mut Evaluator, expr: &Expr) -> Vec<Expr> {
    let (mut before, mut rest, mut after) = (Vec::new(), expr.clone(), Vec::new());
    for node in certain_nodes(expr).into_iter().skip(1) {
        if let (ExprKind::Step { prefix, .. }, Some(symbol)) =
            (&node.kind, syntax::assigned_variable(node))
            && mentions(expr, symbol) == 1
            && followed_value(ev, symbol).is_some()
            && remove_step(&mut rest, node)
        {
            if *prefix { &mut before } else { &mut after }.push(node.clone());
        }
    }
    while let Some(assignment) = inner_assignment(ev.variables(), &rest).cloned()
        && remove_step(&mut rest, &assignment)
    {
        before.push(assignment);
    }
    [before, vec![rest], after].concat()
}

/// One that may be made before all else in the expression. A comma would order it.
fn inner_assignment<'e>(variables: &Variables, expr: &'e Expr) -> Option<&'e Expr> {
    let mut is_comma = |node: &Expr| matches!(node.kind, ExprKind::Binary(BinaryOp::Comma, ..));
    let found = certain_nodes(expr).into_iter().skip(1).find(|node| {
        let ExprKind::Assign(_, target, value) = &node.kind else { return false };
        let is_free = |id| {
            variables.decides_address(id)
                && variables.is_hidden(id)
                && mentions(expr, id) == mentions(node, id)
        };
        target.variable().is_some_and(is_free)
            && target.ty.as_integer().is_some()
            && !syntax::has_side_effects(value)
    });
    found.filter(|_| !expr.any(&mut is_comma))
}

/// Replaces a `++`, `--` or assignment in an expression by its variable, and says whether it was there.
fn remove_step(expr: &mut Expr, step: &Expr) -> bool {
    if let Some(target) = syntax::target(expr).filter(|_| expr.id == step.id) {
        *expr = target.clone();
        return true;
    }
    let found = expr.operands_mut().into_iter().any(|operand| remove_step(operand, step));
    expr.spelling = expr.spelling.take().filter(|_| !found);
    found
}

fn assignments(expr: &Expr, symbol: SymbolId) -> usize {
    count(expr, |node| syntax::assigned_variable(node) == Some(symbol))
}

fn mentions(expr: &Expr, symbol: SymbolId) -> usize {
    count(expr, |node| node.variable() == Some(symbol))
}

fn count(expr: &Expr, test: impl Fn(&Expr) -> bool) -> usize {
    let mut count = 0;
    expr.walk(&mut |node| count += usize::from(test(node)));
    count
}
