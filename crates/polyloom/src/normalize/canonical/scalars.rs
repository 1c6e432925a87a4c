//! Scalar replacement of the small arrays and structs that a steered branch uses.
//!
//! ```c
//! double g[2]; g[0] = a; g[1] = b;    →    double g_0, g_1; g_0 = a; g_1 = b;
//! ```
//!
//! The model keeps a scalar inside one statement, while an array needs storage for every iteration.
//! Each use must name one number, by constant subscripts and fields.

use super::interpret::State;
use super::{Pass, edit, liveness};
use crate::ir::region::{Storage, SymbolId};
use crate::ir::syntax::Symbols;
use crate::ir::tree::{Expr, ExprKind, Stmt, StmtKind};
use crate::ir::types::{Type, TypeKind};
use std::collections::BTreeMap;

const MOST_ELEMENTS: i128 = 16;

/// The subscripts and fields that lead from a variable to one of its numbers.
type Path = Vec<String>;

pub(super) fn run(pass: &mut Pass, body: &mut Vec<Stmt>) {
    for id in pass.steered.clone() {
        if is_small(pass, id)
            && let Some(new) = replaced(pass, body, id)
        {
            *body = new;
            pass.changes += 1;
        }
    }
}

/// Whether it is a short array or a struct that only the region uses, and only by its name.
pub(super) fn is_small(pass: &Pass, id: SymbolId) -> bool {
    let symbol = pass.region.symbol(id);
    let is_dead = match symbol.storage {
        Storage::Region => true,
        Storage::Local if symbol.ty.is_array() => {
            symbol.temporary.as_ref().is_some_and(|it| !it.persists)
        }
        Storage::Local => !symbol.live_after,
        _ => false,
    };
    let is_aggregate = matches!(symbol.ty.kind, TypeKind::Array(..) | TypeKind::Record(_));
    is_aggregate
        && is_dead
        && !symbol.address_escapes
        && elements(&symbol.ty).is_some_and(|count| count <= MOST_ELEMENTS)
}

fn elements(ty: &Type) -> Option<i128> {
    match &ty.kind {
        TypeKind::Array(element, length) => {
            State::default().value(length.as_ref()?)?.checked_mul(elements(element)?)
        }
        _ => Some(1),
    }
}

fn replaced(pass: &mut Pass, body: &[Stmt], id: SymbolId) -> Option<Vec<Stmt>> {
    let (mut parts, mut count) = (BTreeMap::<Path, Type>::new(), 0);
    for stmt in body {
        stmt.walk(&mut |node| {
            if let Some(path) = number(pass, node, id) {
                parts.insert(path, node.ty.clone());
                count += 1;
            }
        });
    }
    let is_whole = count == edit::count_mentions(body, id) && !pass.addressed.contains(&id);
    (is_whole && (1..=MOST_ELEMENTS as usize).contains(&parts.len())).then_some(())?;
    let scalars: BTreeMap<Path, Expr> = (parts.into_iter())
        .map(|(path, ty)| (path, pass.variable_like(id, Type { is_const: false, ..ty })))
        .collect();
    let ids: Symbols = scalars.values().filter_map(Expr::variable).collect();
    let declarations = || ids.iter().copied().map(edit::declare);

    let mut whole = edit::block(body.to_vec(), pass.region.span);
    whole.each_expression_mut(&mut |expr| {
        edit::rewrite(expr, &mut |node| scalars.get(&number(pass, node, id)?).cloned());
    });
    whole.each_statement_mut(&mut |stmt| {
        if let StmtKind::Block(list) = &mut stmt.kind
            && let Some(at) = list.iter().position(|it| it.declared() == [id])
        {
            let values: Vec<_> = list[at].expressions().into_iter().cloned().collect();
            list.splice(at..=at, declarations().chain(values.into_iter().map(edit::statement)));
        }
    });
    let StmtKind::Block(list) = whole.kind else { return None };
    // A declaration in the header of a loop is still there.
    (!edit::declared(&list).contains(&id) && liveness::exposed(&list).is_disjoint(&ids))
        .then_some(())?;
    let is_outer = pass.region.symbol(id).storage != Storage::Region;
    pass.changing.extend(&ids);
    pass.steered.extend(&ids);
    Some(declarations().filter(|_| is_outer).chain(list).collect())
}

/// The path of a node that is one number in the variable.
fn number(pass: &Pass, node: &Expr, id: SymbolId) -> Option<Path> {
    (node.ty.is_arithmetic() && !node.ty.is_volatile).then(|| path(pass, node, id))?
}

fn path(pass: &Pass, node: &Expr, id: SymbolId) -> Option<Path> {
    let (base, step) = match &node.kind {
        ExprKind::Variable(own) => return (*own == id).then(Vec::new),
        ExprKind::Index(base, at) => {
            let TypeKind::Array(_, Some(length)) = &base.ty.kind else { return None };
            // Another build may give a macro another value.
            (!at.any(&mut |it| matches!(it.kind, ExprKind::Macro { .. }))).then_some(())?;
            let [at, length] = [&**at, length].map(|it| State::default().value(it));
            (base, at.filter(|at| (0..length.unwrap_or(0)).contains(at))?.to_string())
        }
        ExprKind::Member { base, field, arrow: false } => {
            let TypeKind::Record(record) = base.ty.kind else { return None };
            let record = &pass.region.records[record.0];
            (!record.is_union && record.members.contains(field)).then_some(())?;
            (base, field.to_string())
        }
        _ => return None,
    };
    Some([path(pass, base, id)?, vec![step]].concat())
}
