//! The updates that make a nest a product, and the factors that the text loads ahead of them.
//!
//! ```c
//! e = a[i][k];                                  for (j = 0; j < n; j++)
//! for (j = 0; j < n; j++)                  →      c[i][j] += a[i][k] * b[k][j];
//!   c[i][j] += e * b[k][j];
//! ```
//!
//! The product then has an operand that can be packed, and no longer shares a variable with the
//! statements beside it, so that those can be split off.

use super::header::Header;
use super::liveness::{Place, Replacement};
use super::{Pass, edit};
use crate::diag::Span;
use crate::ir::region::SymbolId;
use crate::ir::syntax::{self, Symbols};
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt, StmtKind, UnaryOp};
use itertools::Itertools;
use std::collections::{BTreeMap, BTreeSet};
use std::slice::from_ref;

/// Rows, columns and terms.
pub(super) const LOOPS: usize = 3;

/// For each loop around a product's update, the most loops that lie around such an update in it.
pub(super) fn depths(body: &[Stmt]) -> BTreeMap<Span, usize> {
    let mut search = Search::default();
    body.iter().for_each(|stmt| _ = search.visit(stmt, 0));
    search.depths
}

#[derive(Default)]
struct Search {
    /// The counters that each variable has last been computed from.
    counters: BTreeMap<SymbolId, Symbols>,
    depths: BTreeMap<Span, usize>,
}

impl Search {
    /// Gives the depth of the deepest product in a statement that lies in `depth` loops.
    fn visit(&mut self, stmt: &Stmt, depth: usize) -> Option<usize> {
        if let StmtKind::For { step, body, .. } = &stmt.kind {
            let steps = step.iter().flat_map(|it| syntax::chain(it, BinaryOp::Comma));
            let own: Symbols = steps.filter_map(syntax::assigned_variable).collect();
            self.counters.extend(own.iter().map(|&id| (id, own.clone())));
            let deepest = self.visit(body, depth + 1);
            self.depths.extend(deepest.map(|it| (stmt.span, it)));
            return deepest;
        }
        let own = update(stmt).filter(|(_, term)| self.has_two_operands(term)).map(|_| depth);
        if let Some((id, value)) = edit::assignment(stmt) {
            self.counters.insert(id, self.counters_in(value));
        }
        stmt.children().into_iter().filter_map(|it| self.visit(it, depth)).chain(own).max()
    }

    fn counters_in(&self, expr: &Expr) -> Symbols {
        edit::variables(expr)
            .iter()
            .filter_map(|id| self.counters.get(id))
            .flatten()
            .copied()
            .collect()
    }

    /// Whether two factors each move with a loop that leaves the other alone. A filter's do not.
    fn has_two_operands(&self, term: &Expr) -> bool {
        let factors = syntax::chain(term.without_casts(), BinaryOp::Mul);
        let counters = factors.into_iter().map(|it| self.counters_in(it)).collect_vec();
        counters.iter().tuple_combinations().any(|(a, b)| !a.is_subset(b) && !b.is_subset(a))
    }
}

/// The target and the term of `target += term`, however spelled, if that is a product with an element.
fn update(stmt: &Stmt) -> Option<(&Expr, &Expr)> {
    use BinaryOp::{Add, Mul, Sub};
    let StmtKind::Expr(Expr { kind: ExprKind::Assign(op, target, value), .. }) = &stmt.kind else {
        return None;
    };
    let term = match (op, &value.kind) {
        (Some(Add | Sub), _) => value,
        (None, ExprKind::Binary(Add | Sub, old, term)) if syntax::same(old, target) => term,
        (None, ExprKind::Binary(Add, term, old)) if syntax::same(old, target) => term,
        _ => return None,
    };
    let is_product = matches!(term.without_casts().kind, ExprKind::Binary(Mul, ..));
    (is_product && target.ty.is_arithmetic() && syntax::reaches_memory(term))
        .then_some((target, term))
}

/// Puts the value of a factor in place of its variable.
pub(super) fn factors(pass: &mut Pass, place: &Place) -> Option<Replacement> {
    let (id, value) = edit::assignment(place.stmt)?;
    let ty = pass.variable(id).ty;
    (ty.is_arithmetic() && is_scaled_copy(value) && syntax::reaches_memory(value)).then_some(())?;
    let user = place.after.iter().find_map(|it| multiplies_by(pass, it, id))?;
    let moved = &pass.region.obligations.moved_reads;
    (!value.any(&mut |node| moved.iter().any(|it| it.nodes.contains(&node.id)))).then_some(())?;
    let count =
        1 + place.after.iter().rposition(|it| edit::count_mentions(from_ref(it), id) > 0)?;
    let mut rest = place.after[..count].to_vec();
    let written = pass.written(&rest);
    let array = |element: &Expr| {
        let mut named = edit::variables(element);
        named.retain(|&id| pass.variable(id).ty.target().is_some());
        named
    };
    let stores =
        |it: &Expr| syntax::target(it).is_some_and(|it| !array(it).is_disjoint(&array(value)));
    let is_local = pass.is_hidden(id) && !place.live[count].contains(&id) && !written.contains(&id);
    let is_plain = !rest.iter().any(edit::jumps) && edit::count(&rest, stores) == 0;
    (is_local
        && is_plain
        && pass.is_fixed(value, &written)
        && !edit::variables(value).contains(&id))
    .then_some(())?;
    // A computation may raise a flag, so it must still take place.
    let is_computed = !(edit::is_copy(value) && value.has_type(&ty));
    let premise =
        if is_computed { edit::require(vec![user.runs(pass)?], place.stmt.span) } else { None };
    let value = edit::converted(value.clone(), &ty)?;

    // Its names must mean the same in the statements that it moves into.
    let name = |id: &SymbolId| &pass.region.symbol(*id).name;
    let hidden = edit::declared(&rest);
    edit::variables(&value)
        .iter()
        .all(|own| hidden.iter().all(|it| name(it) != name(own)))
        .then_some(())?;
    let mut nodes = BTreeSet::new();
    for stmt in &mut rest {
        stmt.each_expression_mut(&mut |expr| {
            edit::rewrite(expr, &mut |node| {
                let mut copy = (node.variable() == Some(id)).then(|| value.clone())?;
                copy.renumber(&mut || pass.region.new_id());
                copy.walk(&mut |node| nodes.extend([node.id]));
                Some(copy)
            });
        });
    }
    pass.note_moved(nodes, &mut rest);
    pass.changes += 1;
    let declarations = place.stmt.declared().iter().map(|&id| edit::declare(id));
    let statements = declarations.chain(premise).chain(rest).collect();
    Some(Replacement { statements, absorbed: count, done: 0 })
}

/// Whether it is an element, or a product of elements, variables and constants.
fn is_scaled_copy(value: &Expr) -> bool {
    match &value.kind {
        ExprKind::Binary(BinaryOp::Mul, ..)
        | ExprKind::Cast(..)
        | ExprKind::Unary(UnaryOp::Minus, _) => value.operands().into_iter().all(is_scaled_copy),
        _ => edit::is_copy(value) || value.operands().is_empty() && value.is_computation(),
    }
}

/// The header of a product's loop, every iteration of which multiplies the variable into an element.
fn multiplies_by<'a>(pass: &Pass, stmt: &'a Stmt, id: SymbolId) -> Option<Header<'a>> {
    (stmt.is_loop() && *pass.product_depths.get(&stmt.span)? >= LOOPS).then_some(())?;
    let header = Header::of(pass, stmt).filter(|it| !edit::jumps(it.body))?;
    let is_user = |(target, term): (&Expr, &Expr)| {
        let mut factors = syntax::chain(term.without_casts(), BinaryOp::Mul).into_iter();
        target.variable().is_none() && factors.any(|it| it.without_casts().variable() == Some(id))
    };
    header.list().iter().filter_map(update).any(is_user).then_some(header)
}
