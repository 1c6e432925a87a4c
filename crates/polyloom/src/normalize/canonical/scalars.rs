//! Scalar replacement of the small arrays and structs that a steered branch uses, or that
//! `aggregates` has chosen.
//!
//! ```c
//! double g[2]; g[0] = a; g[1] = b;    →    double g_0, g_1; g_0 = a; g_1 = b;
//! ```
//!
//! The model keeps a scalar inside one statement, while an array needs storage for every iteration.
//! Each use must name one number or pointer, by constant subscripts and fields.

use super::interpret::State;
use super::{Pass, edit, liveness};
use crate::ir::region::{Storage, SymbolId};
use crate::ir::syntax::{self, Symbols};
use crate::ir::tree::{Expr, ExprKind, Stmt, StmtKind};
use crate::ir::types::{Type, TypeKind};
use std::collections::BTreeMap;

pub(super) const MOST_ELEMENTS: i128 = 16;

/// The subscripts and fields that lead from a variable to one of its numbers.
type Path = Vec<String>;
type Scalars = BTreeMap<SymbolId, BTreeMap<Path, Expr>>;

pub(super) fn run(pass: &mut Pass, body: &mut Vec<Stmt>) {
    let (mut scalars, places) = (Scalars::new(), used_in_parts(pass, body));
    for (&id, parts) in &places {
        let part = |(path, it): (&Path, &Expr)| (path.clone(), variable(pass, id, path, &it.ty));
        scalars.insert(id, parts.iter().map(part).collect());
    }
    // A variable from outside stays if the region reads what it held before, unless it is a struct
    // whose initializer has given every field a value.
    let exposed = liveness::exposed(&substituted(pass, body, &scalars));
    let is_exposed = |it: &Expr| it.variable().is_some_and(|id| exposed.contains(&id));
    let is_outer = |id| pass.region.symbol(id).storage != Storage::Region;
    let is_set = |id| {
        let entity = pass.region.symbol(id).origin.map(|it| pass.unit.program.entity(it));
        let value = entity.filter(|it| !it.ty.is_array()).and_then(|it| it.initializer.as_ref());
        value.is_some_and(|it| matches!(it.kind, ExprKind::List(_)))
    };
    scalars.retain(|&id, parts| !is_outer(id) || is_set(id) || !parts.values().any(is_exposed));
    if scalars.is_empty() {
        return;
    }
    // A field that is never set may be copied along with its struct, but not on its own.
    let declarations = |id: &SymbolId| {
        let (parts, is_outer) = (&places[id], is_outer(*id));
        scalars[id].iter().filter_map(move |(path, it)| {
            let start = if is_outer { parts[path].clone() } else { edit::literal(0) };
            let start = is_exposed(it).then(|| it.clone().assigned(start));
            Some(Stmt::made(StmtKind::Declare(it.variable()?, Vec::from_iter(start)), it.span))
        })
    };
    let mut whole = edit::block(substituted(pass, body, &scalars), pass.region.span);
    whole.each_statement_mut(&mut |stmt| {
        let StmtKind::Block(list) = &mut stmt.kind else { return };
        for stmt in std::mem::take(list) {
            match &stmt.kind {
                StmtKind::Declare(id, values) if scalars.contains_key(id) => {
                    list.extend(declarations(id).chain(values.iter().cloned().map(edit::statement)))
                }
                _ => list.push(stmt),
            }
        }
    });
    let outer = scalars.keys().filter(|&&id| is_outer(id)).flat_map(declarations);
    *body = outer.chain(syntax::as_list(&whole).iter().cloned()).collect();
    let ids: Symbols =
        scalars.values().flat_map(|it| it.values()).flat_map(Expr::variable).collect();
    pass.changing.extend(&ids);
    pass.steered.extend(&ids);
    pass.changes += scalars.len();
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

/// The small variables that are only ever named down to their parts, and a use of each part.
fn used_in_parts(pass: &Pass, body: &[Stmt]) -> Scalars {
    let mut parts = Scalars::new();
    let mut other_uses = BTreeMap::<SymbolId, isize>::new();
    for stmt in body {
        stmt.walk(&mut |node| {
            node.variable().into_iter().for_each(|id| *other_uses.entry(id).or_default() += 1);
            if let Some((id, path)) = part(pass, node) {
                parts.entry(id).or_default().insert(path, node.clone());
                *other_uses.entry(id).or_default() -= 1;
            }
        });
        // The header of a loop has no room for several declarations.
        stmt.each_statement(&mut |stmt| {
            if let StmtKind::For { init, .. } = &stmt.kind {
                edit::declared(init)
                    .into_iter()
                    .for_each(|id| *other_uses.entry(id).or_default() += 1);
            }
        });
    }
    parts.retain(|id, parts| {
        pass.steered.contains(id)
            && is_small(pass, *id)
            && other_uses[id] == 0
            && !pass.addressed.contains(id)
            && parts.len() as i128 <= MOST_ELEMENTS
            && parts.values().all(|it| pass.can_declare(&it.ty))
    });
    parts
}

fn variable(pass: &mut Pass, id: SymbolId, path: &Path, ty: &Type) -> Expr {
    let (whole, number) = (pass.region.symbol(id), pass.region.symbols.len());
    let name = pass.unit.fresh_name(&format!("{}_{}_{number}", whole.name, path.join("_")));
    let id = pass.region.add_symbol(name, ty.decayed(), Storage::Region, whole.span);
    pass.variable(id)
}

fn substituted(pass: &Pass, body: &[Stmt], scalars: &Scalars) -> Vec<Stmt> {
    let mut scalar = |node: &Expr| {
        let (id, path) = part(pass, node)?;
        scalars.get(&id)?.get(&path).cloned()
    };
    let mut body = body.to_vec();
    for stmt in &mut body {
        stmt.each_expression_mut(&mut |expr| _ = edit::rewrite(expr, &mut scalar));
    }
    body
}

/// The variable that a place lies in, if no pointer leads to it.
pub(super) fn root(place: &Expr) -> Option<SymbolId> {
    match &place.kind {
        ExprKind::Member { base, arrow: false, .. } => root(base),
        ExprKind::Index(base, _) if base.ty.is_array() => root(base),
        _ => place.variable(),
    }
}

/// The variable and the path of a node that is one number or pointer in an array or a struct.
fn part(pass: &Pass, node: &Expr) -> Option<(SymbolId, Path)> {
    let is_scalar = node.ty.is_arithmetic() || syntax::is_pointer(&node.ty);
    let id =
        root(node).filter(|_| is_scalar && !node.ty.is_volatile && node.variable().is_none())?;
    Some((id, path(pass, node, id)?))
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
