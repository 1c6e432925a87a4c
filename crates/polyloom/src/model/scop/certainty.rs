//! What may be done to an element where data decides whether the original accesses it.

use super::{Access, Afterwards, Array, Scop, Statement};
use crate::ir::region::Storage;
use crate::ir::types::TypeKind;

impl Scop {
    /// Whether the region is certain to touch all of the access's elements, which therefore exist.
    pub fn touches_anyway(&self, statement: &Statement, access: &Access) -> bool {
        self.covers(statement, access, |_| true)
    }

    /// Whether the elements of a write may get their own values again where the original skips it.
    /// Otherwise they could be read-only, or in use by another thread of the user's.
    pub fn may_store_anyway(&self, statement: &Statement, write: &Access) -> bool {
        let array = self.array(write.array);
        if !write.conditional || self.is_private(array) {
            return true;
        }
        // A build that allows new stores takes any declared object that is assigned to be writable.
        let is_declared = self.region.dialect.allows_store_races
            && array.symbol.is_some_and(|id| self.region.symbol(id).ty.element().is_arithmetic());
        self.covers(statement, write, |other| {
            (other.writes || is_declared)
                && (other.suffix.is_empty() || other.suffix == write.suffix)
        })
    }

    /// Whether it is declared as a static array of numbers, so that all of it exists.
    pub fn is_static_array(&self, array: &Array) -> bool {
        array.symbol.map(|id| self.region.symbol(id)).is_some_and(|symbol| {
            symbol.storage == Storage::Static
                && symbol.ty.is_array()
                && symbol.ty.element().is_arithmetic()
        })
    }

    /// Whether the array is writable, and no other thread can reach it.
    fn is_private(&self, array: &Array) -> bool {
        let is_own = array.symbol.map(|id| self.region.symbol(id)).is_some_and(|symbol| {
            match &symbol.ty.kind {
                TypeKind::Pointer(block) if array.rank > 0 => {
                    symbol.owns_block && block.element().is_arithmetic()
                }
                _ => {
                    !matches!(symbol.storage, Storage::Static | Storage::Enclosed)
                        && !symbol.address_escapes
                        && symbol.ty.element().is_arithmetic()
                }
            }
        });
        is_own || array.home.is_none() || array.afterwards != Afterwards::Live
    }

    /// Whether the accesses that are certain and `count` touch all elements of `access`.
    fn covers(
        &self,
        statement: &Statement,
        access: &Access,
        count: impl Fn(&Access) -> bool,
    ) -> bool {
        let elements = |it: &Access, domain| it.relation.intersect_domain(domain).range();
        let mut doubtful = elements(access, &statement.domain).intersect_params(&self.context);
        for statement in &self.statements {
            let others = statement.accesses.iter().filter(|it| it.array == access.array);
            for other in others.filter(|it| it.is_certain() && count(it)) {
                doubtful = doubtful.subtract(&elements(other, &statement.domain));
            }
        }
        doubtful.is_empty() == Ok(true)
    }
}

impl Access {
    /// Whether it touches every element of its relation.
    pub fn is_certain(&self) -> bool {
        !self.conditional && self.node.is_some() && self.affine_subscripts().is_some()
    }
}
