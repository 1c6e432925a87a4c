//! A constant that only one branch uses is assigned in that branch.
//!
//! ```c
//! sum = 0; if (j != i) { … sum += … }    →    if (j != i) { sum = 0; … sum += … }
//! ```
//!
//! The variable then lives in statements of one domain, which the model can merge.

use super::liveness::{Place, Replacement};
use super::{Pass, edit};
use crate::ir::tree::StmtKind;
use std::slice::from_ref;

pub(super) fn run(pass: &mut Pass, place: &Place) -> Option<Replacement> {
    let (id, value) = edit::assignment(place.stmt)?;
    let is_constant = value.is_formula() && edit::variables(value).is_empty();
    (is_constant && pass.steered.contains(&id) && pass.is_hidden(id)).then_some(())?;
    let at = place.after.iter().position(|it| edit::count_mentions(from_ref(it), id) > 0)?;
    let (between, mut branch) = (&place.after[..at], place.after[at].clone());
    let StmtKind::If(test, yes, None) = &mut branch.kind else { return None };
    let is_alone = !edit::variables(test).contains(&id) && !place.live[at + 1].contains(&id);
    (is_alone && !between.iter().any(edit::jumps) && place.stmt.label.is_none()).then_some(())?;
    let assignment = edit::statement(place.stmt.expressions().pop()?.clone());
    edit::lists(yes).pop()?.insert(0, assignment);
    let declarations = place.stmt.declared().iter().map(|&id| edit::declare(id));
    let statements = declarations.chain(between.iter().cloned()).chain([branch]).collect();
    Some(Replacement { statements, absorbed: at + 1, done: 0 })
}
