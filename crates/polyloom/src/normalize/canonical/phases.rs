//! An unsigned accumulator that wraps around, as the phase of an oscillator does, is computed from
//! the counter.
//!
//! ```c
//! for (i = 0; i < n; i++) { out[i] = sine[d->phase >> 22]; d->phase += d->step; }
//!     →    start = d->phase, step = d->step;
//!          for (i = 0; i < n; i++) { phase = start + i * step; out[i] = sine[phase >> 22]; }
//!          d->phase = start + n * step;
//! ```
//!
//! That is exact modulo the range of the type. The model follows a variable that does not wrap.

use super::Pass;
use super::edit::{self, binary, literal};
use super::header::Header;
use super::liveness::{Place, Replacement};
use crate::ir::region::Storage;
use crate::ir::syntax;
use crate::ir::tree::{BinaryOp, Callee, Expr, ExprKind, Stmt, StmtKind, UnaryOp};
use crate::ir::types::{Rank, RecordId, Type, TypeKind};
use std::collections::BTreeSet;
use std::slice::{from_mut, from_ref};

pub(super) fn run(pass: &mut Pass, place: &Place) -> Option<Replacement> {
    let header = Header::of(pass, place.stmt).filter(|it| it.is_up && !edit::jumps(it.body))?;
    let (bound, gap) = header.simple_bound().filter(|_| !place.live[0].contains(&header.id))?;
    let (count, trips) = (header.count(header.counter.clone())?, header.count(bound.clone())?);
    let (at, sum, step) = header.list().iter().enumerate().find_map(|(at, stmt)| {
        let StmtKind::Expr(expr) = &stmt.kind else { return None };
        let ExprKind::Assign(Some(BinaryOp::Add), sum, step) = &expr.kind else { return None };
        is_accumulator(pass, &header, sum, step).then_some((at, &**sum, &**step))
    })?;
    let (ty, span) = (sum.ty.decayed(), place.stmt.span);
    let own = |value: Expr| edit::converted(value, &ty);
    let (count, mut step) = (own(count)?, own(step.clone())?);
    let trips = own(binary(trips, BinaryOp::Add, literal(1 - i128::from(gap))))?;
    let first = edit::converted(header.start.clone()?, &header.counter.ty)?;
    let runs = edit::substituted(header.condition, &[(header.id, first)].into());

    let [start, stride, last, now] = ["start", "step", "last", "phase"].map(|word| {
        let name = pass.unit.fresh_name(&format!("{word}_{}", pass.region.symbols.len()));
        let id = pass.region.add_symbol(name, ty.clone(), Storage::Region, span);
        pass.variable(id)
    });
    let after =
        |count| binary(start.clone(), BinaryOp::Add, binary(count, BinaryOp::Mul, stride.clone()));
    let declared = |variable: &Expr, value| {
        let assignment = Expr { span, ..variable.clone().assigned(value) };
        Some(Stmt::made(StmtKind::Declare(variable.variable()?, vec![assignment]), span))
    };
    let mut list = header.list().to_vec();
    list[at] =
        edit::statement(now.clone().assigned(binary(now.clone(), BinaryOp::Add, stride.clone())));
    for stmt in &mut list {
        let mut current = |node: &Expr| syntax::same(node, sum).then(|| now.clone());
        stmt.each_expression_mut(&mut |it| _ = edit::rewrite(it, &mut current));
    }
    list.insert(0, declared(&now, after(count))?);
    let (mut repeat, mut moved) = (header.around(list), BTreeSet::new());
    let mut entry = sum.clone();
    for value in [&mut step, &mut entry] {
        value.renumber(&mut || pass.region.new_id());
        value.walk(&mut |node| moved.extend([node.id]));
    }
    let mut statements =
        vec![declared(&start, entry)?, declared(&stride, step)?, declared(&last, after(trips))?];
    pass.note_moved(moved, from_mut(&mut repeat));
    statements.extend([repeat, edit::statement(sum.clone().assigned(last))]);
    pass.region.obligations.counted.insert(span);
    pass.changes += 1;
    let guarded = StmtKind::If(runs, edit::block(statements, span).into(), None);
    Some(Replacement::of(vec![Stmt::made(guarded, span)]))
}

/// Whether the loop shifts the `sum` for its leading bits, and changes it only by adding the `step`.
fn is_accumulator(pass: &Pass, header: &Header, sum: &Expr, step: &Expr) -> bool {
    let (list, is_sum) = (header.list(), |node: &Expr| syntax::same(node, sum));
    let is_shifted =
        |it: &Expr| matches!(&it.kind, ExprKind::Binary(BinaryOp::Shr, value, _) if is_sum(value));
    let is_invariant = |it: &Expr| {
        pass.is_fixed(it, &header.written)
            && !it.any(&mut |it| matches!(it.kind, ExprKind::Call(..)) || is_sum(it))
    };
    sum.ty.as_integer().is_some_and(|it| !it.signed && it.rank >= Rank::Int)
        && step.ty.as_integer().is_some()
        && is_invariant(step)
        && edit::count(list, is_shifted) > 0
        && edit::count(list, |it| syntax::target(it).is_some_and(is_sum)) == 1
        && !header.condition.any(&mut |it| is_sum(it))
        && match sum.variable() {
            Some(id) => pass.is_hidden(id) && !edit::declared(list).contains(&id),
            None => sum.operands().into_iter().all(is_invariant) && has_one_name(pass, header, sum),
        }
}

/// Whether it is a field that the loop can reach only by this text, or through a pointer from
/// outside the region, which the test for overlap rules out.
fn has_one_name(pass: &Pass, header: &Header, sum: &Expr) -> bool {
    let ExprKind::Member { base, field, .. } = &sum.kind else { return false };
    let TypeKind::Record(id) = base.ty.target().unwrap_or(&base.ty).kind else { return false };
    let (region, record) = (&pass.region, &pass.region.records[id.0]);
    let is_namesake =
        |it: &Expr| matches!(&it.kind, ExprKind::Member { field: own, .. } if own == field);
    let may_hold = |it: &Expr| may_contain(pass, &it.ty, id);
    let selected = edit::count(
        from_ref(header.stmt),
        |it| matches!(&it.kind, ExprKind::Member { base, arrow: false, .. } if may_hold(base)),
    );
    let may_alias = |it: &Expr| match &it.kind {
        ExprKind::Call(Callee::Helper(id), _) => {
            let effects = &region.helpers[id.0].summary.effects;
            !(effects.reads.is_empty() && effects.writes.is_empty())
        }
        _ => is_namesake(it) && !syntax::same(it, sum),
    };
    let mut takes_address = |it: &Expr| matches!(&it.kind, ExprKind::Unary(UnaryOp::Address, place) if is_namesake(place));
    let mut definitions = region.symbols.iter().flat_map(|it| &it.definition);
    let in_union = sum.any(&mut |it| {
        let holder = it.ty.target().unwrap_or(&it.ty);
        matches!(holder.kind, TypeKind::Record(id) if region.records[id.0].is_union)
    });
    record.members.contains(field)
        && !in_union
        && edit::count(from_ref(header.stmt), may_hold) == selected
        && edit::count(from_ref(header.stmt), may_alias) == 0
        && !pass.source.body.iter().any(|it| {
            it.any(&mut |it| it.expressions().iter().any(|it| it.any(&mut takes_address)))
        })
        && !definitions.any(|it| it.any(&mut takes_address))
}

/// Whether an object of the type is or may contain a struct of this kind.
fn may_contain(pass: &Pass, ty: &Type, inner: RecordId) -> bool {
    let Some(layout) = pass.unit.program.layout(ty) else { return false };
    matches!(ty.kind, TypeKind::Record(id) if id == inner)
        || layout.has_anonymous
        || layout.members.iter().any(|it| may_contain(pass, it.ty.element(), inner))
}
