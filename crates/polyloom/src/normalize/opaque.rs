//! Functions that hold what only their own text can name: a static variable, a type or a string.
//!
//! ```c
//! float gamma_of(int v) { static float table[256]; … return table[v]; }
//! float from_bits(int i) { union { int i; float f; } u = {i}; return u.f; }
//! ```
//!
//! The model follows what such a function reads and writes, but its calls stay calls.

use super::strings;
use crate::front::site::Site;
use crate::ir::program::{EntityKind, Function};
use crate::ir::region::{Storage, SymbolId};
use crate::ir::tree::{Expr, ExprKind, Stmt, StmtKind};

pub fn must_stay_a_call(site: Site, function: &Function) -> bool {
    let is_own = |&id: &SymbolId| {
        let entity = site.entity(id);
        is_lasting(site, id)
            || entity.kind == EntityKind::Typedef
            || entity.initializer.as_deref().is_some_and(|it| it.any(&mut is_unnameable(site)))
            || entity.initializer.as_deref().is_some_and(strings::is_string)
    };
    function.body.any(&mut |stmt: &Stmt| {
        matches!(stmt.kind, StmtKind::Declaration(_, true))
            || stmt.declared().iter().any(is_own)
            || stmt.expressions().iter().any(|it| it.any(&mut is_unnameable(site)))
    })
}

/// Whether it is a static variable without linkage whose value may pass from call to call. Only its
/// name may lead to it, since no test outside its function could take its address.
pub fn is_lasting(site: Site, id: SymbolId) -> bool {
    let entity = site.entity(id);
    site.storage(id) == Some(Storage::Static)
        && !entity.has_linkage
        && site.is_in_callee(entity.scope.start)
        && !site.address_escapes(id)
        && !(entity.ty.element().is_const && entity.initializer.is_some())
}

fn is_unnameable(site: Site) -> impl FnMut(&Expr) -> bool {
    move |node| match &node.kind {
        ExprKind::Index(base, _) => strings::is_string(base),
        ExprKind::Cast(..) => site.program.layout(&node.ty).is_some_and(|it| it.is_union),
        _ => false,
    }
}
