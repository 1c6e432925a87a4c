//! Scratch arrays that are carved out of one block.
//!
//! ```c
//! double *a = malloc(2 * n * sizeof *a), *b = a + n;
//! ```
//!
//! Neither pointer is the only way to its elements. But all are dead where no copy of the block's
//! address is used to read them.

use super::site::Site;
use crate::ir::effects::{Object, Use, UseKind, pointee};
use crate::ir::region::SymbolId;
use crate::ir::syntax;
use crate::ir::tree::ExprKind;
use itertools::Itertools;
use std::collections::BTreeSet;

/// A longer chain of pointers may be a cycle.
const MOST_PARTS: usize = 32;

impl Site<'_> {
    /// Whether a pointer leads into a block of this function's that nothing reads after the site.
    pub(super) fn is_in_dead_block(&self, id: SymbolId) -> bool {
        let mut sources = std::iter::successors(Some(id), |&it| self.source(it)).take(MOST_PARTS);
        let Some(owner) = sources.find(|&it| self.only_allocates(it)) else { return false };
        let uses = &self.unit.uses;
        let (mut pending, mut seen) = (vec![owner], BTreeSet::from([owner]));
        while let Some(pointer) = pending.pop() {
            let mut is_harmless = |one: &Use| match one.kind {
                UseKind::CopyTo(copy) => {
                    pending.extend(seen.insert(copy).then_some(copy));
                    true
                }
                UseKind::Pass if !self.holds(one.at) && uses.is_entrusted(pointer, true) => false,
                kind => !(kind.spreads() || kind.may_read() && self.is_later(owner, one)),
            };
            let mut contents = uses.of(pointer).iter().filter(|one| one.through);
            if !self.is_own_pointer(pointer) || !contents.all(&mut is_harmless) {
                return false;
            }
        }
        // A later run of the site might read through one pointer what it wrote through another.
        seen.len() > 1
            && seen.contains(&id)
            && self.repeated(self.entity(owner).scope.start).is_none()
    }

    fn is_own_pointer(&self, id: SymbolId) -> bool {
        syntax::is_pointer(&self.entity(id).ty)
            && self.unit.is_private(id)
            && !self.unit.uses.is_named_unseen(id)
            && !self.function.parameters.contains(&id)
    }

    /// What gives a pointer a value other than null.
    fn settings(&self, id: SymbolId) -> impl Iterator<Item = &Use> {
        let all = self.unit.uses.of(id).iter();
        all.filter(|one| !one.through && one.kind.may_write() && one.kind != UseKind::Clear)
    }

    fn only_allocates(&self, id: SymbolId) -> bool {
        self.settings(id).map(|one| one.kind).all_equal_value() == Ok(UseKind::Allocate)
    }

    /// The pointer from which this one gets its only value.
    fn source(&self, id: SymbolId) -> Option<SymbolId> {
        self.settings(id).exactly_one().ok()?;
        let mut values = Vec::from_iter(self.entity(id).initializer.as_deref());
        self.function.body.walk(&mut |node| match &node.kind {
            ExprKind::Assign(None, target, value) if target.variable() == Some(id) => {
                values.push(value)
            }
            _ => {}
        });
        match pointee(values.into_iter().filter(|it| !it.is_zero()).exactly_one().ok()?) {
            Object::Target(source) => Some(source),
            _ => None,
        }
    }
}
