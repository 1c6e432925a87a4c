//! How often, and in what way, some code assigns to each variable by its name.
//!
//! The analysis of loops needs these counts. What code may write at all is told by
//! [`crate::ir::effects`].

use crate::ir::region::SymbolId;
use crate::ir::syntax::{Symbols, assigned_variable, mentions, steppers};
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt, StmtKind, UnaryOp};
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Writes {
    /// How many assignments each has. To take its address counts as one.
    pub counts: BTreeMap<SymbolId, usize>,
    /// Those with an assignment that does more than add to them.
    pub replaced: Symbols,
    pub declared: Symbols,
    /// Those that might be the iterator of a loop in the code.
    pub counters: Symbols,
}

impl Writes {
    pub fn of<'a>(statements: impl IntoIterator<Item = &'a Stmt>) -> Writes {
        let mut writes = Writes::default();
        for stmt in statements {
            stmt.walk(&mut |node| writes.note(node));
            stmt.each_statement(&mut |inner| writes.note_statement(inner));
        }
        writes
    }

    /// What is written from one test of a loop's condition to the next.
    pub fn of_iteration(condition: Option<&Expr>, step: Option<&Expr>, body: &Stmt) -> Writes {
        let mut writes = Writes::of([body]);
        condition.into_iter().chain(step).for_each(|expr| expr.walk(&mut |node| writes.note(node)));
        writes
    }

    fn note(&mut self, node: &Expr) {
        let symbol = match &node.kind {
            ExprKind::Unary(UnaryOp::Address, operand) => operand.variable(),
            _ => assigned_variable(node),
        };
        let Some(symbol) = symbol else { return };
        *self.counts.entry(symbol).or_default() += 1;
        if !matches!(node.kind, ExprKind::Step { .. }) && addends(node).is_none() {
            self.replaced.insert(symbol);
        }
    }

    fn note_statement(&mut self, stmt: &Stmt) {
        match &stmt.kind {
            StmtKind::Declare(symbol, _) => self.declared.extend([*symbol]),
            StmtKind::For { condition, step, body, .. } => {
                let steppers = steppers(condition.as_ref(), step.as_ref(), body);
                self.counters.extend(steppers.into_iter().filter_map(assigned_variable));
            }
            _ => {}
        }
    }

    pub fn symbols(&self) -> Symbols {
        self.counts.keys().copied().collect()
    }
}

/// What `v += e`, `v = v + e - f` or `v = &v[e]` adds to its variable, each part with its sign.
pub fn addends(assignment: &Expr) -> Option<Vec<(&Expr, i64)>> {
    let ExprKind::Assign(operator, target, value) = &assignment.kind else { return None };
    let mut parts = match operator {
        Some(BinaryOp::Add) => return Some(vec![(value, 1)]),
        Some(BinaryOp::Sub) => return Some(vec![(value, -1)]),
        Some(_) => return None,
        None => terms(value, 1),
    };
    let own = Some(target.variable()?);
    parts.remove(parts.iter().position(|(part, sign)| *sign == 1 && part.variable() == own)?);
    let is_amount =
        |part: &Expr| part.ty.as_integer().is_some() && !mentions(part, &own.into_iter().collect());
    parts.iter().all(|(part, _)| is_amount(part)).then_some(parts)
}

/// A sum goes from left to right, so its other operands are computed in their own types.
fn terms(sum: &Expr, sign: i64) -> Vec<(&Expr, i64)> {
    match &sum.kind {
        ExprKind::Binary(operator @ (BinaryOp::Add | BinaryOp::Sub), left, right)
            if left.ty.is_same_as(&sum.ty)
                || sum.ty.as_integer().is_none() && left.ty.target().is_some() =>
        {
            let last = (&**right, if *operator == BinaryOp::Add { sign } else { -sign });
            [terms(left, sign), vec![last]].concat()
        }
        ExprKind::Unary(UnaryOp::Address, operand) => match &operand.kind {
            ExprKind::Index(base, index) => vec![(base, sign), (index, sign)],
            _ => vec![(sum, sign)],
        },
        _ => vec![(sum, sign)],
    }
}
