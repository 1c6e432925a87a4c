//! The user's loops that a compiler leaves scalar because a store might change their bounds or pointers.
//!
//! ```c
//! for (x = 0; x < image->width; x++) image->data[x] = 0;    /* a byte may be part of anything */
//! ```

use crate::diag::Span;
use crate::ir::region::{Region, Storage};
use crate::ir::syntax;
use crate::ir::tree::{Expr, ExprKind, Stmt, StmtKind, UnaryOp};
use crate::ir::types::Type;
use std::collections::BTreeSet;

/// The innermost loops of the region that are like that.
pub fn loops(region: &Region) -> BTreeSet<Span> {
    let mut found = BTreeSet::new();
    for stmt in &region.body {
        stmt.each_statement(&mut |it| found.extend(reloads(region, it).then_some(it.span)));
    }
    found
}

pub fn reloads(region: &Region, stmt: &Stmt) -> bool {
    let StmtKind::For { condition, body, .. } = &stmt.kind else { return false };
    let (mut stored, mut steering) = (Vec::new(), Vec::from_iter(condition));
    body.walk(&mut |node| {
        stored.extend(syntax::target(node).filter(|it| is_behind_a_pointer(it)).map(|it| &it.ty));
        if let ExprKind::Index(..) | ExprKind::Unary(UnaryOp::Deref, _) = node.kind {
            steering.extend(node.operands());
        }
    });
    let is_in_memory = |node: &Expr| match node.variable().map(|id| region.symbol(id)) {
        Some(symbol) => symbol.storage == Storage::Static && symbol.address_escapes,
        None => is_behind_a_pointer(node),
    };
    let may_change = |store: &&Type, loaded: &Type| {
        let is_alike =
            store.as_integer().zip(loaded.as_integer()).is_some_and(|(a, b)| a.rank == b.rank);
        is_alike || region.dialect.may_change_pointers(store)
    };
    let mut is_feared = |node: &Expr| {
        (syntax::is_pointer(&node.ty) || node.ty.as_integer().is_some())
            && is_in_memory(node)
            && stored.iter().any(|it| may_change(it, &node.ty))
    };
    !body.has_loop() && steering.iter().any(|it| it.any(&mut is_feared))
}

/// Whether it is an lvalue that a pointer without `restrict` leads to.
fn is_behind_a_pointer(lvalue: &Expr) -> bool {
    let base = match &lvalue.kind {
        ExprKind::Member { base, arrow: false, .. } => return is_behind_a_pointer(base),
        ExprKind::Index(base, _) if base.ty.is_array() => return is_behind_a_pointer(base),
        ExprKind::Member { base, .. } | ExprKind::Index(base, _) => base,
        ExprKind::Unary(UnaryOp::Deref, base) => base,
        _ => return false,
    };
    !base.any(&mut |it| it.ty.is_restrict)
}
