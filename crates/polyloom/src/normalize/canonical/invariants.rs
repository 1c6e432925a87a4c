//! Calls of the math library that give the same in every iteration of a nest move before it.
//!
//! ```c
//! for (y = 0; y < h; y++) {                     double nu = exp(-1 / sigma);
//!   double nu = exp(-1 / sigma);           →    for (y = 0; y < h; y++)
//!   for (x = 1; x < w; x++) …                     for (x = 1; x < w; x++) …
//! }
//! ```
//!
//! A routine for one line computes its coefficients so. The loop is required to run, so the flags
//! and `errno` end the same.

use super::header::Header;
use super::liveness::{self, Place, Replacement};
use super::{Pass, edit};
use crate::ir::effects::Effects;
use crate::ir::library::{self, MathCalls};
use crate::ir::region::SymbolId;
use crate::ir::syntax::{self, Symbols};
use crate::ir::tree::{Callee, Expr, ExprKind, Stmt, StmtKind};
use std::slice::from_ref;

pub(super) fn run(pass: &mut Pass, place: &Place) -> Option<Replacement> {
    let is_call = |it: &Expr| matches!(it.kind, ExprKind::Call(Callee::Pure(_), _));
    (place.stmt.count_loops() > 1 && edit::count(from_ref(place.stmt), is_call) > 0)
        .then_some(())?;
    let header = Header::of(pass, place.stmt).filter(|it| !edit::jumps(it.body))?;
    let runs = header.runs(pass)?;
    let mut list = header.list().to_vec();
    (!list.iter().any(|it| it.any(&mut |it| it.label.is_some()))).then_some(())?;
    pass.make_names_unique(&mut list, place.stmt);
    let list = edit::flattened(&list);

    let moves = invariant(pass, &header, &list);
    let part =
        |side| list.iter().zip(&moves).filter(move |it| *it.1 == side).map(|it| it.0.clone());
    let (moved, mut rest): (Vec<Stmt>, Vec<Stmt>) = (part(true).collect(), part(false).collect());
    (sets_errno(pass, &moved) && !sets_errno(pass, &rest)).then_some(())?;
    let written = pass.written(&moved);
    let declarations =
        rest.extract_if(.., |it| it.declared().iter().any(|id| written.contains(id)));
    let mut all: Vec<Stmt> = declarations.collect();
    all.extend(edit::require(vec![runs], place.stmt.span));
    all.extend(moved);
    all.push(header.around(rest));
    pass.changes += 1;
    Some(Replacement::of(vec![edit::block(all, place.stmt.span)]))
}

/// Whether each statement of a loop's body gives its variables the same values in all iterations.
fn invariant(pass: &Pass, header: &Header, list: &[Stmt]) -> Vec<bool> {
    let (mut moves, own) =
        (list.iter().map(is_arithmetic).collect::<Vec<_>>(), edit::declared(list));
    let (writes, exposed) =
        (list.iter().map(|it| pass.written(from_ref(it))), liveness::exposed(list));
    let writes: Vec<Symbols> = writes.collect();
    let names: Vec<Symbols> = list.iter().map(|it| edit::mentioned(from_ref(it))).collect();
    let is_free = |at: usize, moves: &[bool]| {
        let stay =
            || (0..list.len()).filter(|&it| !moves[it] && !edit::is_bare_declaration(&list[it]));
        let is_fixed = |id: &SymbolId| {
            *id != header.id && pass.is_hidden(*id) && stay().all(|it| !writes[it].contains(id))
        };
        // What stays sees only the last value of a variable that moves.
        let is_own = |id: &SymbolId| {
            own.contains(id)
                && !exposed.contains(id)
                && stay().all(|it| it > at || !names[it].contains(id))
        };
        names[at].iter().all(is_fixed) && writes[at].iter().all(is_own)
    };
    while let Some(at) = (0..list.len()).find(|&at| moves[at] && !is_free(at, &moves)) {
        moves[at] = false;
    }
    moves
}

/// Whether it only assigns to variables what it computes from variables.
fn is_arithmetic(stmt: &Stmt) -> bool {
    let mut is_other = |node: &Expr| match &node.kind {
        ExprKind::Variable(_) => !node.ty.is_arithmetic(),
        ExprKind::Call(Callee::Pure(name), _) => {
            library::pure_result(library::bare(name)).is_none()
        }
        _ => !node.is_computation() && syntax::assigned_variable(node).is_none(),
    };
    matches!(stmt.kind, StmtKind::Expr(_) | StmtKind::If(..) | StmtKind::Block(_))
        && !stmt.expressions().into_iter().any(|it| it.any(&mut is_other))
        && stmt.children().into_iter().all(is_arithmetic)
}

fn sets_errno(pass: &Pass, list: &[Stmt]) -> bool {
    let effects = Effects::of_statements(&pass.region, list);
    let calls = MathCalls::of(effects.library_calls.iter().map(String::as_str));
    calls.sets_edom || calls.sets_erange
}
