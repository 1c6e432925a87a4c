//! The check that what is loaded on entry to the region stays the same while it runs.

use crate::ir::region::SymbolId;
use crate::ir::types::TypeKind;
use crate::model::symbolic::{AccessPath, Constraint, Context, Hop, Key, Link, MemoryRef};
use crate::model::walk::Walk;
use crate::model::{Result, refuse};
use itertools::Itertools;
use std::collections::BTreeSet;

/// Checks that the region writes no integer that it took for a parameter, and no pointer that
/// it follows out of memory.
pub fn check_loads(cx: &mut Context, walk: &Walk) -> Result<()> {
    let references = walk.references().map(|(_, reference)| reference);
    let stores = references.clone().filter(|reference| reference.writes).collect_vec();
    let written: BTreeSet<Key> = stores.iter().map(|store| store.path.own_key()).collect();
    // Whether a write covers the object at the end of the hops.
    let changes = |root: SymbolId, hops: &[Hop]| {
        let from = hops.iter().rposition(|hop| *hop == Hop::Through).map_or(0, |at| at + 1);
        !hops.is_empty()
            && (from..=hops.len()).any(|length| written.contains(&(root, hops[..length].to_vec())))
    };
    let stale = cx.watched().iter().map(|load| &load.path).filter(|path| {
        changes(path.root, &path.key().1) || may_be_redirected(cx, path, path.links.len(), &stores)
    });
    cx.constrain(stale.map(|path| Constraint::Written(path.key())).collect_vec());
    for reference in references.chain(cx.watched()) {
        let (root, hops) = reference.path.key();
        if hops.iter().positions(|hop| *hop == Hop::Through).any(|at| changes(root, &hops[..at])) {
            let name = &cx.region().symbol(root).name;
            let reason = format!("this follows a pointer in `{name}` that the region also changes");
            return refuse(reference.span, reason, "set or swap the pointers outside the region");
        }
    }
    Ok(())
}

/// Whether the address of the first `links` of a path is made from a pointer or subscript that
/// one of the stores may set under another name. On entry it may then lead anywhere, and the
/// test for overlap comes too late.
pub fn may_be_redirected(
    cx: &Context,
    path: &AccessPath,
    links: usize,
    stores: &[&MemoryRef],
) -> bool {
    let (links, region) = (&path.links[..links], cx.region());
    let is_held = region.symbol(path.root).address_escapes;
    let last_held = links.iter().rposition(|link| link.hop == Hop::Through);
    let holders = last_held.filter(|&at| at > 0 || is_held).map(|at| &links[..at]);
    let mut subscripts = links.iter().flat_map(|link| &link.offset);
    let has_loaded_subscript = subscripts.any(|it| cx.parameters().is_loaded(&it.known.affine));
    stores.iter().any(|store| {
        let (root, ty) = (region.symbol(store.path.root), store.path.ty(region));
        let is_shared = match store.path.pointer_links() {
            0 => root.address_escapes,
            1 => !root.owns_block && !root.ty.is_restrict,
            _ => true,
        };
        let is_holder = |link: &Link| link.ty.is_same_as(ty);
        is_shared
            && match ty.kind {
                TypeKind::Pointer(_) => holders.is_some(),
                TypeKind::Record(_) => holders.is_some_and(|all| all.iter().any(is_holder)),
                TypeKind::Integer(_) => has_loaded_subscript,
                _ => false,
            }
    })
}
