//! Loops over one run of a compressed table: `for (k = start[i]; k < start[i + 1]; k++)`.

use super::integers::promoted;
use super::offsets::{Offset, Slack};
use super::syntax;
use super::walker::{Value, Walker};
use super::writes::Writes;
use crate::ir::region::SymbolId;
use crate::ir::tree::{BinaryOp, Expr, ExprId, ExprKind, Stmt, StmtKind};
use polyloom_isl::Set;
use std::rc::Rc;

/// The iterations of a loop whose counter goes from one read up to, but not including, another.
pub struct Run {
    /// The second read.
    pub end: ExprId,
    /// Whether the counter is compared as a signed integer.
    pub is_signed: bool,
    /// Where the loop is reached, whatever the data.
    pub domain: Set,
    /// The nodes that every iteration evaluates.
    pub certain: Vec<ExprId>,
}

/// A plain read plus a constant.
fn shifted_read(offset: &Offset) -> Option<(ExprId, i64)> {
    let index = offset.index()?;
    let is_plain = index.stride == (1, Vec::new()) && index.run.is_none();
    is_plain.then_some(index.node).zip(offset.known.as_constant())
}

fn certain_nodes(body: &Stmt) -> Vec<ExprId> {
    let reached = syntax::as_list(body).iter().take_while(|stmt| !syntax::continues(stmt));
    let expressions = reached.flat_map(|stmt| match &stmt.kind {
        StmtKind::Expr(expr) | StmtKind::If(expr, ..) => std::slice::from_ref(expr),
        StmtKind::Declare(_, assignments) => assignments,
        _ => &[],
    });
    expressions.flat_map(syntax::certain_nodes).map(|node| node.id).collect()
}

impl Walker<'_> {
    /// The counter of such a loop, whose `init` has been walked, with its value in the body.
    pub fn run_counter(&mut self, stmt: &Stmt, writes: &Writes) -> Option<(SymbolId, Value)> {
        let StmtKind::For { condition: Some(test), step: Some(step), body, .. } = &stmt.kind else {
            return None;
        };
        let (counter, bound, gap) = syntax::ordering(test, true)?;
        let (symbol, ty) = syntax::as_variable(counter).zip(counter.ty.as_integer())?;
        let Value::Loaded(mut value) = self.bindings.get(&symbol)?.value.clone() else {
            return None;
        };
        let is_plain = steps_by_one(step, symbol)
            && writes.counts.get(&symbol) == Some(&1)
            && !syntax::mentions(bound, &writes.symbols())
            && !syntax::has_side_effects(test)
            && !syntax::breaks(body);
        (is_plain && !self.conditional && !self.effects.in_helper && self.seeks_ranges())
            .then_some(())?;
        let (_, shift) = shifted_read(&value)?;
        let (end, end_shift) = shifted_read(&self.attempt(|this| this.loaded(bound, ty))?)?;
        let is_signed = promoted(ty).signed;
        let is_exact = is_signed == promoted(bound.ty.as_integer()?).signed
            && (!self.is_ring(ty) || (shift, gap) == (0, 1));
        (is_exact && end_shift + 1 - gap == shift).then_some(())?;
        let Slack::Loaded(index) = &mut value.slack else { return None };
        let (domain, certain) = (self.domain.clone(), certain_nodes(body));
        index.run = Some(Rc::new(Run { end, is_signed, domain, certain }));
        Some((symbol, Value::Loaded(value)))
    }
}

fn steps_by_one(step: &Expr, counter: SymbolId) -> bool {
    let adds_one = match &step.kind {
        ExprKind::Step { up, .. } => *up,
        ExprKind::Assign(Some(BinaryOp::Add), _, by) => matches!(by.kind, ExprKind::Integer(1, _)),
        _ => false,
    };
    adds_one && syntax::assigned_variable(step) == Some(counter)
}
