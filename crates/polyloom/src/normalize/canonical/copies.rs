//! Copy propagation for the variables that scalar replacement makes.
//!
//! ```c
//! r_x = a + b; v_x = r_x; s = v_x * v_x;    →    r_x = a + b; s = r_x * r_x;
//! ```
//!
//! Each struct that is passed or returned leaves such copies, and each would be a statement of the model.

use super::Pass;
use super::edit::{self, Values};
use crate::ir::region::{Storage, SymbolId};
use crate::ir::syntax;
use crate::ir::tree::Stmt;
use std::collections::BTreeMap;

/// How a list uses a variable.
#[derive(Default)]
struct Usage {
    mentions: usize,
    writes: usize,
    first_mention: usize,
    last_write: Option<usize>,
}

fn usages(list: &[Stmt]) -> BTreeMap<SymbolId, Usage> {
    let mut all = BTreeMap::<SymbolId, Usage>::new();
    for (at, stmt) in list.iter().enumerate() {
        stmt.walk(&mut |node| {
            let Some(id) = node.variable().or(syntax::assigned_variable(node)) else { return };
            let usage = all.entry(id).or_insert(Usage { first_mention: at, ..Usage::default() });
            match node.stores() {
                true => (usage.writes, usage.last_write) = (usage.writes + 1, Some(at)),
                false => usage.mentions += 1,
            }
        });
    }
    all
}

fn is_in_length(pass: &Pass, id: SymbolId) -> bool {
    let mut lengths = pass.region.symbols.iter().flat_map(|it| it.ty.lengths());
    lengths.any(|it| edit::variables(it).contains(&id))
}

/// The variables from `first` on are new, so that no declaration hides them.
pub(super) fn propagate(pass: &Pass, body: &mut Vec<Stmt>, first: SymbolId) {
    let mut totals = usages(body).into_iter().map(|(id, it)| (id, it.mentions)).collect();
    in_list(pass, body, first, &mut totals);
}

fn in_list(
    pass: &Pass,
    list: &mut Vec<Stmt>,
    first: SymbolId,
    totals: &mut BTreeMap<SymbolId, usize>,
) {
    for stmt in list.iter_mut() {
        edit::lists(stmt).into_iter().for_each(|inner| in_list(pass, inner, first, totals));
    }
    let (usages, mut values, mut places) = (usages(list), Values::new(), 0..);
    let mut moved = Vec::new();
    list.retain(|stmt| {
        let (at, Some((copy, value))) = (places.next(), edit::assignment(stmt)) else {
            return true;
        };
        let Some(original) = value.variable().filter(|&id| id >= first && id != copy) else {
            return true;
        };
        let own = &usages[&copy];
        let symbol = pass.region.symbol(copy);
        let is_number = symbol.storage == Storage::Region && symbol.ty.is_arithmetic();
        let is_alias = (copy >= first
            || is_number && pass.is_hidden(copy) && !is_in_length(pass, copy))
            && value.has_type(&pass.region.symbol(copy).ty)
            && (own.writes, Some(own.first_mention), own.mentions) == (1, at, totals[&copy])
            && usages[&original].last_write < at;
        if is_alias {
            let root = values.get(&original).unwrap_or(value).clone();
            moved.extend(root.variable().map(|id| (id, own.mentions)));
            values.insert(copy, root);
        }
        !is_alias
    });
    // The original takes over the copy's mentions, but for the two in the statement that goes.
    for (id, mentions) in moved {
        totals.entry(id).and_modify(|it| *it = (*it + mentions).saturating_sub(2));
    }
    edit::substitute(list, &values);
}
