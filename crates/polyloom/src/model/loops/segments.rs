//! Loops over one segment of a compressed table: `for (k = start[i]; k < start[i + 1]; k++)`.

use super::Loop;
use crate::ir::region::SymbolId;
use crate::ir::syntax::{self, promoted};
use crate::ir::tree::{BinaryOp, Expr, ExprId, ExprKind, Stmt, StmtKind};
use crate::model::evaluate::{Evaluator, Value};
use crate::model::symbolic::{Offset, Scoped, Segment, Slack};
use std::rc::Rc;

impl Loop<'_> {
    /// The counter of such a loop, whose `init` has been walked, with its value in the body.
    pub fn segment_counter(&self, ev: &mut Evaluator) -> Option<(SymbolId, Value)> {
        let (test, step) = self.condition.zip(self.step)?;
        let (counter, bound, gap) = syntax::ordering(test, true)?;
        let (symbol, ty) = counter.variable().zip(counter.ty.as_integer())?;
        let Value::Loaded(mut value) = ev.value(symbol)?.clone() else { return None };
        let is_plain = steps_by_one(step, symbol)
            && self.writes.counts.get(&symbol) == Some(&1)
            && !syntax::mentions(bound, &self.writes.symbols())
            && !syntax::has_side_effects(test)
            && !syntax::breaks(self.body);
        (is_plain && !ev.cx.nest().is_conditional() && ev.cx.seeks_ranges()).then_some(())?;
        let (_, shift) = shifted_read(&value)?;
        let (end, end_shift) = shifted_read(&ev.attempt(|ev| ev.loaded(bound, ty))?)?;
        let is_signed = promoted(ty).signed;
        let is_exact = is_signed == promoted(bound.ty.as_integer()?).signed
            && (!ev.cx.is_ring(ty) || (shift, gap) == (0, 1));
        (is_exact && end_shift + 1 - gap == shift).then_some(())?;
        let Slack::Loaded(index) = &mut value.slack else { return None };
        let (domain, certain) = (ev.cx.domain().clone(), certain_nodes(self.body));
        index.segment = Some(Rc::new(Segment { end, is_signed, domain, certain }));
        Some((symbol, Value::Loaded(value)))
    }
}

/// A plain read plus a constant.
fn shifted_read(offset: &Offset) -> Option<(ExprId, i64)> {
    let (index, shift) = offset.as_shifted_index()?;
    index.segment.is_none().then_some((index.node, shift))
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

fn steps_by_one(step: &Expr, counter: SymbolId) -> bool {
    let adds_one = match &step.kind {
        ExprKind::Step { up, .. } => *up,
        ExprKind::Assign(Some(BinaryOp::Add), _, by) => matches!(by.kind, ExprKind::Integer(1, _)),
        _ => false,
    };
    adds_one && syntax::assigned_variable(step) == Some(counter)
}
