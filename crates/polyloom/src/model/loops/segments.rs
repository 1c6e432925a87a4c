//! Loops whose bounds are read from tables: over a segment, `for (k = start[i]; k < start[i + 1]; k++)`,
//! and ragged ones, `for (k = 0; k < length[i]; k++)`.

use super::Loop;
use crate::ir::region::SymbolId;
use crate::ir::syntax::{self, promoted};
use crate::ir::tree::{BinaryOp, Expr, ExprId, ExprKind, Stmt, StmtKind};
use crate::ir::types::Rank;
use crate::model::evaluate::{Evaluator, Value};
use crate::model::symbolic::{Count, LoadedIndex, Offset, Scoped, Segment, Slack};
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

    /// Likewise for a ragged loop. It may also end earlier, at a further test or a `break`.
    pub fn ragged_counter(&self, ev: &mut Evaluator) -> Option<(SymbolId, Value)> {
        let (test, step) = self.condition.zip(self.step)?;
        let (counter, bound, gap) = syntax::ordering(syntax::chain(test, BinaryOp::And)[0], true)?;
        let (symbol, ty) = counter.variable().zip(counter.ty.as_integer())?;
        let Value::Integer(start) = ev.value(symbol)? else { return None };
        let start = start.as_constant().filter(|&start| start >= 0)?;
        let mut steps = syntax::chain(step, BinaryOp::Comma).into_iter();
        let is_plain = steps.any(|it| steps_by_one(it, symbol))
            && ty.rank >= Rank::Int
            && self.writes.counts.get(&symbol) == Some(&1)
            && !syntax::mentions(bound, &self.writes.symbols())
            && !syntax::has_side_effects(test);
        (is_plain && !ev.cx.nest().is_conditional() && ev.cx.seeks_ranges()).then_some(())?;
        let common = syntax::common_type(counter, bound)?;
        let read = ev.attempt(|ev| ev.loaded(bound, bound.ty.as_integer()?))?;
        let ((_, shift), index) = shifted_read(&read).zip(read.index())?;
        let may_wrap = (!common.signed || ev.cx.is_ring(ty)) && (shift, gap) != (0, 1);
        // A huge bound is a way to say that only the other tests count.
        let may_be_huge = index.is_wide && !self.runs_to_its_bound();
        (!may_wrap && !may_be_huge && (!ev.cx.is_ring(ty) || ty.bits >= common.bits || start == 0))
            .then_some(())?;
        let count = Some(Count { excess: shift - gap - start, is_signed: common.signed });
        let slack = Slack::Loaded(LoadedIndex { count, ..index.clone() });
        Some((symbol, Value::Loaded(Offset { slack, ..ev.cx.constant(start).into() })))
    }

    /// Whether it has one test, and nothing in it jumps.
    pub fn runs_to_its_bound(&self) -> bool {
        use StmtKind::{Break, Continue, Return};
        self.condition.is_some_and(|test| syntax::chain(test, BinaryOp::And).len() == 1)
            && !self.body.any(&mut |it| matches!(it.kind, Break | Continue | Return(_)))
    }
}

/// A plain read plus a constant.
fn shifted_read(offset: &Offset) -> Option<(ExprId, i64)> {
    let (index, shift) = offset.as_shifted_index()?;
    (index.segment.is_none() && index.count.is_none()).then_some((index.node, shift))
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
