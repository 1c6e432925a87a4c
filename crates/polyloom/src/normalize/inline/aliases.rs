//! What a call may reach of the variables around it, and so which operands commute.

use super::Inliner;
use crate::ir::effects::{Effects, Object};
use crate::ir::region::{Storage, SymbolId};
use crate::ir::tree::Expr;

impl Inliner<'_> {
    /// Whether only its name leads to the variable, so that no call reads or writes it.
    pub(super) fn is_hidden(&self, id: SymbolId) -> bool {
        self.region.symbol(id).storage.is_automatic() && !self.is_reachable(id)
    }

    fn is_reachable(&self, id: SymbolId) -> bool {
        self.region.symbol(id).address_escapes || self.addressed.contains(&id)
    }

    /// Whether the order of two evaluations cannot matter.
    pub(super) fn commute(&self, first: &Expr, second: &Expr) -> bool {
        let [first, second] = [first, second].map(|it| Effects::of(&self.region, it));
        let spares = |writer: &Effects, other: &Effects| {
            let touched =
                other.reads.iter().copied().chain(other.writes.iter().map(|it| it.object));
            writer.writes_only(|written| !touched.clone().any(|it| self.may_alias(written, it)))
        };
        spares(&first, &second) && spares(&second, &first)
    }

    fn may_alias(&self, written: Object, other: Object) -> bool {
        let symbol = |id| self.region.symbol(id);
        let is_restricted =
            |id| symbol(id).ty.is_restrict && symbol(id).storage == Storage::Parameter;
        match (written, other) {
            (Object::Variable(a), Object::Variable(b)) => a == b,
            (_, Object::Variable(id))
                if symbol(id).ty.element().is_const && symbol(id).storage != Storage::Region =>
            {
                false
            }
            (Object::Variable(id), Object::Target(pointer))
            | (Object::Target(pointer), Object::Variable(id))
                if symbol(pointer).storage != Storage::Region =>
            {
                // An address that is only lent to calls is in no pointer of the caller's.
                let mut uses = symbol(id).origin.iter().flat_map(|&it| self.site.unit.uses.of(it));
                symbol(id).address_escapes
                    || self.addressed.contains(&id) && !symbol(pointer).storage.is_automatic()
                    || uses.any(|it| !it.through && it.kind.spreads())
            }
            (Object::Variable(id), _) | (_, Object::Variable(id)) => self.is_reachable(id),
            (Object::Target(a), Object::Target(b)) => {
                a == b || !(is_restricted(a) && is_restricted(b))
            }
            _ => true,
        }
    }
}
