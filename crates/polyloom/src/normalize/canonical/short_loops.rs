//! Short loops in a branch that data steers are written out, so that their subscripts are exact.
//!
//! ```c
//! if (near) for (d = 0; d < 2; d++) f[i][d] += g[d];
//!     →    if (near) { f[i][0] += g[0]; f[i][1] += g[1]; }
//! ```
//!
//! So are the short loops that fill a small array for such a branch. `scalars` then takes the array
//! apart, and all of it can be one statement of the model.

use super::edit::{self, literal};
use super::header::Header;
use super::interpret::{State, pinned_macros};
use super::liveness::{Place, Replacement};
use super::{Pass, scalars};
use crate::ir::syntax;
use crate::ir::tree::{ExprKind, Stmt};
use std::slice::from_ref;

const MOST_TRIPS: usize = 9;
/// Of all the copies of one loop's body.
const MOST_NODES: usize = 600;

pub(super) fn run(pass: &mut Pass, place: &Place) -> Option<Replacement> {
    let header = Header::of(pass, place.stmt).filter(|it| !it.body.has_loop())?;
    let mut picks_element = |stmt: &Stmt| {
        stmt.expressions().into_iter().any(|expr| {
            expr.any(&mut |node| match &node.kind {
                ExprKind::Index(array, at) if edit::variables(at).contains(&header.id) => {
                    let mut named = edit::variables(array).into_iter();
                    named.any(|id| pass.steered.contains(&id) && scalars::is_small(pass, id))
                }
                _ => false,
            })
        })
    };
    (pass.steered_loops.contains(&place.stmt.span) || header.body.any(&mut picks_element))
        .then_some(())?;
    (!edit::jumps(header.body) && !header.body.any(&mut |it| it.label.is_some())).then_some(())?;

    let children = place.stmt.children();
    let (start, step) = (children[0], place.stmt.expressions().pop()?);
    header.start.as_ref()?;
    let (mut state, mut values) = (State::default(), Vec::new());
    state.run(start)?;
    while state.value(header.condition)? != 0 {
        values.push(edit::converted(literal(state.0[&header.id]), &header.counter.ty)?);
        (values.len() <= MOST_TRIPS).then_some(())?;
        state.value(step)?;
    }
    let size = values.len() * edit::count(header.list(), |_| true);
    (!values.is_empty() && size <= MOST_NODES).then_some(())?;

    let parts =
        [start.clone(), edit::statement(header.condition.clone()), edit::statement(step.clone())];
    let mut statements = Vec::from_iter(edit::require(pinned_macros(&parts), place.stmt.span));
    for value in values {
        let mut copy = syntax::as_list(header.body).to_vec();
        edit::substitute(&mut copy, &[(header.id, value)].into());
        let declared = edit::declared(from_ref(header.body));
        pass.rename(&mut copy, declared);
        statements.extend(copy);
    }
    if start.declared().is_empty() && place.live[0].contains(&header.id) {
        let last = edit::converted(literal(state.0[&header.id]), &header.counter.ty)?;
        statements.push(edit::statement(header.counter.clone().assigned(last)));
    }
    pass.changes += 1;
    Some(Replacement::of(statements))
}
