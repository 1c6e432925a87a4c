//! A test on data moves into the loops that it guards, where those run down columns.
//!
//! ```c
//! for (c = 0; c < n; c++)                 for (c = 0; c < n; c++)
//!   if (open[c])                    →       for (r = 1; r < n; r++)
//!     for (r = 1; r < n; r++) …               if (open[c]) …
//! ```
//!
//! The inner loops are then loops of the model, and can be interchanged with the outer one. That
//! pays only if the test often holds, so it is sampled first, which the model can do for integers.

use super::header::Header;
use super::liveness::{self, Place, Replacement};
use super::terms::Terms;
use super::{Pass, edit};
use crate::ir::effects::Effects;
use crate::ir::region::SymbolId;
use crate::ir::syntax::{self, Symbols};
use crate::ir::tree::{BinaryOp, Callee, Expr, ExprId, ExprKind, Stmt, StmtKind};
use std::collections::BTreeSet;
use std::slice::from_ref;

/// A counter that moves an address by no more elements than this runs along a row.
const MOST_CHANNELS: i128 = 4;
/// The iterations at which the test is tried beforehand, as fractions of the loop.
const SAMPLES: [(i128, i128); 4] = [(1, 7), (3, 5), (1, 3), (9, 11)];

pub(super) fn run(pass: &mut Pass, place: &Place) -> Option<Replacement> {
    (place.stmt.count_loops() > 1).then_some(())?;
    let header = Header::of(pass, place.stmt)?;
    let mut list = header.list().to_vec();
    let at = list.iter().position(|it| matches!(it.kind, StmtKind::If(..)) && it.has_loop())?;
    let test = list[at].expressions().pop()?.clone();
    let is_data =
        syntax::reaches_memory(&test) || syntax::mentions(&test, &pass.written(&list[..at]));
    let calls = test.any(&mut |it| matches!(it.kind, ExprKind::Call(Callee::Helper(_), _)));
    let sets_errno =
        !Effects::of(&pass.region, &test).library_calls.iter().all(|it| it.contains("abs"));
    let is_movable = pass.is_fixed(&test, &pass.written(&list[at..=at])) && !calls && !sets_errno;
    (is_data && is_movable && !edit::jumps(&list[at]) && scans_columns(pass, &list[at], header.id))
        .then_some(())?;

    let premise = is_dense(pass, &header, &list[..at], &test)?;
    let again = liveness::between_iterations(place.stmt, &place.live[0]);
    let live = &again | &liveness::exposed(&list[at + 1..]);
    pass.make_names_unique(&mut list[at..=at], place.stmt);
    let sides: Vec<Vec<Stmt>> =
        list[at].children().into_iter().map(|it| edit::flattened(from_ref(it))).collect();
    let (mut nodes, mut new) = (BTreeSet::new(), Vec::new());
    let read_by_sides = liveness::exposed(&list[at..=at]);
    let live = &live | &read_by_sides;
    for (side, test) in sides.iter().zip([test.clone(), edit::not(test)]) {
        new.extend(Sinking { pass, test, live: &live, nodes: &mut nodes }.list(side)?);
    }
    pass.note_moved(nodes, &mut new);
    list.splice(at..=at, new);
    pass.changes += 1;
    Some(Replacement::of(vec![premise, header.around(list)]))
}

/// Requires the test to hold in several of a few iterations. The user's loops skip a column at no
/// cost, and are the faster where few columns pass.
fn is_dense(pass: &Pass, header: &Header, before: &[Stmt], test: &Expr) -> Option<Stmt> {
    let (start, (bound, _)) = (header.start.clone()?, header.simple_bound()?);
    let mut varying = header.written.clone();
    varying.remove(&header.id);
    let is_certain = !syntax::breaks(header.body) && !before.iter().any(edit::jumps);
    (is_certain && header.has_unit_step() && pass.is_fixed(test, &varying)).then_some(())?;
    let at = |counter: Expr, expr: &Expr| edit::substituted(expr, &[(header.id, counter)].into());
    let length = edit::binary(edit::wide(bound.clone()), BinaryOp::Sub, edit::wide(start.clone()));
    let passes = SAMPLES.map(|(part, whole)| {
        let way = edit::binary(length.clone(), BinaryOp::Mul, edit::literal(part));
        let way = edit::binary(way, BinaryOp::Div, edit::literal(whole));
        let counter = edit::binary(edit::wide(start.clone()), BinaryOp::Add, way);
        Some(at(edit::converted(counter, &header.counter.ty)?, test))
    });
    let [a, b, c, d] = passes;
    let either = |a: Option<Expr>, b: Option<Expr>| Some(edit::binary(a?, BinaryOp::Or, b?));
    let runs = at(edit::converted(start.clone(), &header.counter.ty)?, header.condition);
    edit::require(vec![runs, either(a, b)?, either(c, d)?], header.stmt.span)
}

/// Whether an inner loop steps from row to row of an array along which the `outer` counter runs.
fn scans_columns(pass: &Pass, code: &Stmt, outer: SymbolId) -> bool {
    code.any(&mut |stmt| {
        let Some(inner) = Header::of(pass, stmt) else { return false };
        let is_scan = |node: &Expr| {
            let ExprKind::Index(_, index) = &node.kind else { return false };
            let is_near = |id| {
                (1..=MOST_CHANNELS).contains(&Terms::new(pass).polynomial(index).slope(id).abs())
            };
            node.ty.target().is_none()
                && is_near(outer)
                && !is_near(inner.id)
                && edit::variables(node).contains(&inner.id)
        };
        let is_revisited = |node: &Expr| {
            let named = syntax::target(node).map(edit::variables).unwrap_or_default();
            named.contains(&inner.id) && !named.contains(&outer)
        };
        edit::count(inner.list(), is_scan) > 0 && edit::count(inner.list(), is_revisited) == 0
    })
}

struct Sinking<'s, 'a> {
    pass: &'s mut Pass<'a>,
    test: Expr,
    /// The variables whose values matter where the test fails.
    live: &'s Symbols,
    /// Those of the copies of the test.
    nodes: &'s mut BTreeSet<ExprId>,
}

impl Sinking<'_, '_> {
    fn list(&mut self, list: &[Stmt]) -> Option<Vec<Stmt>> {
        let mut new = Vec::new();
        // Declarations stay outside the tests, so that their scopes are what they were.
        let (declarations, list): (Vec<Stmt>, Vec<Stmt>) =
            list.iter().cloned().partition(edit::is_bare_declaration);
        let is_sized = |&id: &SymbolId| {
            self.pass.variable(id).ty.lengths().all(|it| edit::variables(it).is_empty())
        };
        edit::declared(&declarations).iter().all(is_sized).then_some(())?;
        let stays_outside = |it: &Stmt| {
            it.is_loop() || edit::assignment(it).is_some_and(|(id, it)| self.is_harmless(id, [it]))
        };
        let runs: Vec<_> = list
            .chunk_by(|a, b| !stays_outside(a) && !stays_outside(b))
            .map(|it| (it, stays_outside(&it[0])))
            .collect();
        // What runs where the test fails must not read what is only computed where it holds.
        let guarded: Symbols =
            runs.iter().filter(|it| !it.1).flat_map(|it| self.pass.written(it.0)).collect();
        for (run, is_outside) in runs {
            let is_defined = |it: &Expr| self.pass.is_fixed(it, &guarded);
            new.push(match &run[0] {
                stmt if stmt.is_loop() => {
                    let header = Header::of(self.pass, stmt).filter(|it| !edit::jumps(it.body))?;
                    let parts = [header.start.as_ref()?, header.simple_bound()?.0, &header.step];
                    (self.is_harmless(header.id, parts) && parts.into_iter().all(is_defined))
                        .then_some(())?;
                    self.pass.region.obligations.counted.insert(stmt.span);
                    header.around(self.list(header.list())?)
                }
                stmt if is_outside => edit::assignment(stmt)
                    .is_some_and(|it| is_defined(it.1))
                    .then(|| stmt.clone())?,
                _ => {
                    let mut test = self.test.clone();
                    test.renumber(&mut || self.pass.region.new_id());
                    test.walk(&mut |node| self.nodes.extend([node.id]));
                    let span = run[0].span.to(run[run.len() - 1].span);
                    Stmt::made(
                        StmtKind::If(test, edit::block(run.to_vec(), span).into(), None),
                        span,
                    )
                }
            });
        }
        Some([declarations, new].concat())
    }

    /// Whether the variable may be computed from these where the test fails.
    fn is_harmless<const N: usize>(&self, id: SymbolId, values: [&Expr; N]) -> bool {
        let mut divides =
            |it: &Expr| matches!(it.kind, ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, ..));
        let is_index = self.pass.variable(id).ty.as_integer().is_some()
            || syntax::is_pointer(&self.pass.variable(id).ty);
        is_index
            && self.pass.is_hidden(id)
            && !self.live.contains(&id)
            && values.into_iter().all(|it| edit::is_address(it) && !it.any(&mut divides))
    }
}
