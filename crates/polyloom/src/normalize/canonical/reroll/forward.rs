//! Forward substitution, so that copies of a body compare equal however they name their parts.
//!
//! ```c
//! float *r0 = a + i * n, *r1 = r0 + n;  s1 += r1[k];    →    s1 += (a + i * n + n)[k];
//! ```

use super::super::header::Header;
use super::super::liveness::{self, Place, Replacement};
use super::super::{Pass, edit};
use crate::ir::region::SymbolId;
use crate::ir::syntax::{self, Symbols};
use crate::ir::tree::{Callee, Expr, ExprKind, Stmt, StmtKind};
use std::slice::from_ref;

const MOST_NODES: usize = 64;

/// A loop's body, flat and without variables for addresses and bounds. `live` is what is live after
/// the loop.
pub(in crate::normalize::canonical) fn prepared(
    pass: &mut Pass,
    header: &Header,
    live: &Symbols,
) -> Vec<Stmt> {
    let mut list = header.list().to_vec();
    pass.make_names_unique(&mut list, header.stmt);
    let (mut list, live) =
        (edit::flattened(&list), liveness::between_iterations(header.stmt, live));
    pass.visit(&mut list, &live, &live, address);
    edit::drop_unused_declarations(&mut list);
    list
}

fn address(pass: &mut Pass, place: &Place) -> Option<Replacement> {
    let (id, value) = edit::assignment(place.stmt)?;
    let ty = pass.variable(id).ty;
    let is_formula = |it: &Expr| match &it.kind {
        ExprKind::Call(Callee::Helper(id), arguments) => {
            let effects = &pass.region.helpers[id.0].summary.effects;
            let is_quiet = effects.reads.is_empty()
                && effects.writes.is_empty()
                && effects.library_calls.is_empty();
            is_quiet
                && !effects.hazards.exits
                && it.ty.as_integer().is_some()
                && arguments.iter().all(edit::is_address)
        }
        _ => edit::is_address(it),
    };
    let (mut value, mut rest) =
        (edit::converted(value.clone(), &ty).filter(is_formula)?, place.after);
    // As in `end = first + 8; if (end > n) end = n;`.
    if let [Stmt { kind: StmtKind::If(test, yes, None), .. }, others @ ..] = rest
        && let Some((_, other)) = edit::assignment(syntax::alone(yes)).filter(|it| it.0 == id)
        && ty.as_integer().is_some_and(|it| it.bits >= 32)
        && edit::is_address(test)
        && edit::is_address(other)
    {
        let [test, other] =
            [test, other].map(|it| edit::substituted(it, &[(id, value.clone())].into()));
        let choice =
            ExprKind::Conditional(test.into(), edit::converted(other, &ty)?.into(), value.into());
        (value, rest) = (Expr::made(choice, &ty.decayed()), others);
    }
    let is_shared = |id: &SymbolId| !pass.is_hidden(*id) && !pass.variable(*id).ty.is_array();
    let is_local_array = |id: &SymbolId| {
        pass.variable(*id).ty.is_array() && pass.region.symbol(*id).temporary.is_some()
    };
    let named = edit::variables(&value);
    (edit::size(&value) <= MOST_NODES && !named.iter().any(is_local_array)).then_some(())?;
    // The model does not follow a variable that it cannot see all writes of.
    (!named.iter().any(|id| is_shared(id) && pass.changing.contains(id))).then_some(())?;
    substituted(pass, place, id, value, rest, &pass.written(rest))
}

/// A variable that only takes an element to the statement that uses it.
pub(super) fn load(pass: &mut Pass, place: &Place) -> Option<Replacement> {
    let (id, value) = edit::assignment(place.stmt)?;
    let user = place.after.iter().position(|it| edit::count_mentions(from_ref(it), id) > 0)?;
    let (between, [last, later @ ..]) = place.after.split_at(user) else { return None };
    let is_quiet = |it: &Stmt| {
        edit::is_bare_declaration(it)
            || edit::assignment(it).is_some_and(|(id, it)| pass.is_hidden(id) && edit::is_copy(it))
    };
    let StmtKind::Expr(Expr { kind: ExprKind::Assign(_, target, source), .. }) = &last.kind else {
        return None;
    };
    let is_plain = edit::is_copy(value)
        && value.has_type(&pass.variable(id).ty)
        && between.iter().all(is_quiet);
    let has_effects = [target, source].into_iter().any(|it| syntax::has_side_effects(it));
    (is_plain && !has_effects && edit::count_mentions(later, id) == 0).then_some(())?;
    let mut written = pass.written(between);
    written.extend(target.variable().filter(|&it| it == id));
    substituted(pass, place, id, value.clone(), place.after, &written)
}

fn substituted(
    pass: &Pass,
    place: &Place,
    id: SymbolId,
    value: Expr,
    rest: &[Stmt],
    written: &Symbols,
) -> Option<Replacement> {
    let mut sizes = Symbols::new();
    rest.iter()
        .for_each(|it| it.walk(&mut |it| sizes.extend(it.ty.lengths().flat_map(edit::variables))));
    let is_dead = !place.live.last()?.contains(&id) && !rest.iter().any(edit::jumps);
    let is_local = is_dead && pass.is_hidden(id) && !written.contains(&id) && !sizes.contains(&id);
    (is_local && pass.is_fixed(&value, written)).then_some(())?;
    let mut statements = rest.to_vec();
    edit::substitute(&mut statements, &[(id, value)].into());
    Some(Replacement { statements, absorbed: place.after.len(), done: 0 })
}
