//! Time-loop chunking: the steps of a time loop in which it only computes run in a loop of their
//! own.
//!
//! A loop that reports every so often, or swaps its pointers, cannot be a region. But at the top of
//! its body the steps up to the next report can be counted, and run in a loop that can be one.
//! Where pointers are swapped, each of its iterations takes as many steps as bring them back. The
//! user's loop then takes the remaining steps, and so every report comes when it did.
//!
//! ```c
//! for (t = 0; t < n; t++) {           for (t = 0; t < n; t++) {
//!                                       while (!(t % 9 == 0) && (t++, t < n)) turns++;
//!                                       for (turn = 0; turn < turns; turn++) step();
//!   step();                      →      step();
//!   if (t % 9 == 0) report();           if (t % 9 == 0) report();
//! }                                   }
//! ```

mod shares;
mod steps;
mod text;

pub use shares::share;
pub use steps::Steps;

use super::rotation::Rotation;
use super::{Arrangement, BodyKind, admission};
use crate::diag::Span;
use crate::front::Unit;

use crate::ir::effects::{Effects, Object, Write};
use crate::ir::program::Binding;
use crate::ir::region::{Region, SymbolId};
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt, StmtKind, UnaryOp};
use crate::ir::types::{Rank, Type};
use itertools::Itertools;
use std::mem::discriminant;

/// A loop whose counter moves by one from the top of its body to the next time there.
struct TimeLoop<'a> {
    unit: &'a Unit,
    function: usize,
    whole: &'a Stmt,
    condition: &'a Expr,
    advance: &'a Expr,
    counter: SymbolId,
    rises: bool,
    body: &'a Stmt,
    /// The statements of the body that can be in a region.
    work: Vec<&'a Stmt>,
    /// Each other one does nothing unless its condition here holds.
    reports: Vec<&'a Expr>,
    rotation: Option<Rotation>,
    /// The work as regions, if it changes nothing but floating-point numbers, private variables and
    /// the pointers that it exchanges.
    plain_work: Option<Vec<Region>>,
}

/// The chunk of a loop, if that reports or swaps pointers and its quiet steps can be counted.
pub fn arrange<'a>(unit: &'a Unit, function: usize, whole: &'a Stmt) -> Option<Arrangement<'a>> {
    TimeLoop::new(unit, function, whole)?.arrangement()
}

impl<'a> TimeLoop<'a> {
    fn new(unit: &'a Unit, function: usize, whole: &'a Stmt) -> Option<TimeLoop<'a>> {
        let StmtKind::For { condition: Some(condition), step, body, .. } = &whole.kind else {
            return None;
        };
        let StmtKind::Block(list) = &body.kind else { return None };
        let mut list = &list[..];
        let advance = advance(unit, condition, step.as_ref(), &mut list)?;
        let (counter, rises) = stepped(unit, advance)?;
        let rotation = Rotation::of(unit.site(function, whole), whole);
        let may_report = list.iter().any(|one| matches!(one.kind, StmtKind::If(..)));
        ((may_report || rotation.is_some()) && unit.has_nest(body)).then_some(())?;
        let (work, others): (Vec<_>, Vec<_>) =
            list.iter().partition(|one| unit.check(function, one).is_ok());
        let is_hindered = !others.is_empty() || rotation.as_ref().is_some_and(|it| it.period > 1);
        (is_hindered && work.iter().any(|one| unit.has_nest(one))).then_some(())?;

        let mut found = TimeLoop {
            unit,
            function,
            whole,
            condition,
            advance,
            counter,
            rises,
            body,
            work,
            reports: Vec::new(),
            rotation,
            plain_work: None,
        };
        found.plain_work = found.plain_work();
        let stores_numbers = found.plain_work.is_some();
        (!found.assigns(counter) && found.is_loop_invariant(condition, stores_numbers))
            .then_some(())?;
        for other in others {
            // A check in an earlier statement may be what keeps the test from trapping.
            let earlier = found.work.iter().filter(|it| it.extent.end <= other.extent.start);
            let is_checked = Effects::of_statements(&unit.program, earlier.copied()).hazards.exits;
            let StmtKind::If(test, _, None) = &other.kind else { return None };
            let mut prefixes = std::iter::successors(Some(test), |test| match &test.kind {
                ExprKind::Binary(BinaryOp::And, first, _) => Some(first),
                _ => None,
            });
            let known = prefixes.find(|test| {
                found.is_loop_invariant(test, stores_numbers)
                    && !(is_checked && Effects::of(&unit.program, test).hazards.traps)
            })?;
            found.reports.push(known);
        }
        Some(found)
    }

    fn plain_work(&self) -> Option<Vec<Region>> {
        let exchanges = self.rotation.iter().flat_map(|it| it.exchanges.keys()).collect_vec();
        let rest = self.work.iter().filter(|one| !exchanges.contains(&&one.extent));
        let regions = rest.map(|one| {
            let site = self.unit.site(self.function, one);
            let region = admission::region(site, Span::default(), None, BodyKind::Helper).ok()?;
            let is_private = |id| {
                let symbol = region.symbol(id);
                symbol.storage.is_automatic() && !symbol.address_escapes
            };
            let is_plain = |it: &Write| {
                it.is_floating || matches!(it.object, Object::Variable(id) if is_private(id))
            };
            Effects::of_statements(&region, &region.body)
                .writes
                .iter()
                .all(is_plain)
                .then_some(region)
        });
        regions.collect()
    }

    /// Whether the conditions can be tested ahead only if no exported function is replaced.
    fn trusts_exports(&self) -> bool {
        let program = &self.unit.program;
        let is_exported = |id| program.entity(id).binding == Binding::Exported;
        let mut named = self.work.iter().flat_map(|it| program.named(&self.unit.stream, it.extent));
        let mut tests = self.reports.iter().chain([&self.condition]);
        (named.any(is_exported) || self.plain_work.iter().flatten().any(|it| it.trusts_exports))
            && !tests.all(|test| self.is_loop_invariant(test, false))
    }

    /// Whether the work assigns a variable by name, or exchanges it in a function that it calls.
    fn assigns(&self, id: SymbolId) -> bool {
        let mut copies = self.rotation.iter().flat_map(|it| it.exchanges.values().flatten());
        copies.any(|&(target, _)| target == id)
            || self.work.iter().any(|one| !self.unit.uses.changes_within(id, one.extent).is_empty())
    }

    /// Whether an object that is reached through a pointer may be a variable that the work assigns.
    fn may_be_assigned(&self, object: &Expr) -> bool {
        let Unit { program, stream, .. } = self.unit;
        let site = self.unit.site(self.function, &program.functions[self.function].body);
        let exchanged = self.rotation.iter().flat_map(|it| it.variables.iter().copied());
        program.named(stream, self.body.extent).chain(exchanged).any(|id| {
            discriminant(&program.entity(id).ty.kind) == discriminant(&object.ty.kind)
                && !object.ty.is_array()
                && site.address_escapes(id)
                && self.assigns(id)
        })
    }

    /// Whether a condition can be tested ahead of the work, for later values of the counter.
    fn is_loop_invariant(&self, test: &Expr, stores_numbers: bool) -> bool {
        let unit = self.unit;
        let is_steady = |id: SymbolId, is_apart| {
            let is_outer = unit.program.entity(id).scope.start < self.body.extent.start;
            is_outer
                && !self.assigns(id)
                && (unit.is_private(id) || unit.program.entity(id).ty.is_const || is_apart)
        };
        let may_change = &mut |part: &Expr| {
            let is_apart = stores_numbers && !self.may_overlap_number(part);
            part.ty.is_volatile
                || match part.kind {
                    ExprKind::Variable(id) => {
                        unit.program.variable_of(part).is_some() && !is_steady(id, is_apart)
                    }
                    ExprKind::Member { .. }
                    | ExprKind::Index(..)
                    | ExprKind::Unary(UnaryOp::Deref, _) => !is_apart || self.may_be_assigned(part),
                    _ => !part.is_computation() && !std::ptr::eq(part, self.advance),
                }
        };
        !test.any(may_change)
    }

    /// Whether C lets a store of a floating-point number change the object.
    fn may_overlap_number(&self, object: &Expr) -> bool {
        let is_union = |ty: &Type| self.unit.program.layout(ty).is_some_and(|it| it.is_union);
        let is_in_union = object.parts().first().is_some_and(|base| base.ty.levels().any(is_union));
        let is_other =
            object.ty.as_integer().map_or(!object.ty.is_arithmetic(), |it| it.rank != Rank::Char);
        self.unit.dialect().types_alias || is_in_union || !is_other
    }
}

/// The private integer that a term steps, and whether it rises.
fn stepped(unit: &Unit, term: &Expr) -> Option<(SymbolId, bool)> {
    let (target, up) = match &term.kind {
        ExprKind::Step { target, up, .. } => (target, *up),
        ExprKind::Assign(Some(op @ (BinaryOp::Add | BinaryOp::Sub)), target, by) => {
            let is_one = matches!(by.kind, ExprKind::Integer(1, _))
                && unit.stream.expansions_in(by.extent).is_empty();
            (is_one.then_some(target)?, *op == BinaryOp::Add)
        }
        _ => return None,
    };
    let is_integer = target.ty.as_integer().is_some_and(|ty| ty.rank != Rank::Bool);
    Some((unit.program.variable_of(target).filter(|&id| is_integer && unit.is_private(id))?, up))
}

/// What moves a loop's counter: its third clause, the start of its condition as in `while (n--)`,
/// or its last statement, which then leaves the list.
fn advance<'a>(
    unit: &Unit,
    condition: &'a Expr,
    step: Option<&'a Expr>,
    list: &mut &'a [Stmt],
) -> Option<&'a Expr> {
    let first = match &condition.kind {
        ExprKind::Binary(_, left, _) => left,
        _ => condition,
    };
    step.or(stepped(unit, first).map(|_| first)).or_else(|| {
        let StmtKind::Expr(last) = &list.split_off_last()?.kind else { return None };
        Some(last)
    })
}
