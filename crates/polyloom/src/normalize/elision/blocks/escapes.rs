//! The check that the walk has seen every way to a block.

use super::{Walk, variables_written};
use crate::ir::effects::Effects;
use crate::ir::library::manages_memory;
use crate::ir::region::{Storage, SymbolId};
use crate::ir::syntax::{self, is_pointer};
use crate::ir::tree::{Expr, ExprKind};
use crate::ir::types::{Type, TypeKind};

impl Walk<'_> {
    /// That the kept statements neither allocate, nor let an address get away, nor go round the
    /// variables that stand for fields.
    pub(super) fn check(&self) -> Option<()> {
        let effects = Effects::of_statements(&*self.region, &self.kept);
        let changed = &variables_written(&effects) | &effects.addressed;
        let has_fields =
            |id| self.pointers.fields.keys().any(|it| it.0 == id) || self.tail_of(id).is_some();
        let is_hidden = |id: SymbolId| {
            let symbol = self.region.symbol(id);
            symbol.storage == Storage::Helper || self.is_private(id) && !symbol.live_after
        };
        let holds_address = |ty: &Type| match ty.element().kind {
            TypeKind::Record(_) => self.holds_pointer(ty.element()),
            _ => is_pointer(ty),
        };
        let is_block = |it: &&Expr| self.pointers.block(it).is_some();
        let is_unfit = |node: &Expr| match &node.kind {
            ExprKind::Assign(_, target, _) if holds_address(&target.ty) => {
                !target.variable().is_some_and(is_hidden)
            }
            ExprKind::Cast(_, operand) if node.ty.is_arithmetic() => operand.ty.target().is_some(),
            ExprKind::Variable(id) if self.blocks.contains_key(id) => {
                !node.ty.stands_for(&self.region.symbol(*id).ty) || !is_typed(&node.ty)
            }
            ExprKind::Member { .. } => {
                self.pointers.field(node).is_some_and(|it| self.pointers.fields.contains_key(&it))
            }
            // The tests before the loops cannot look at a block.
            ExprKind::Conditional(test, ..) if is_block(&&**test) => true,
            _ if syntax::is_logical(node) => node.operands().iter().any(is_block),
            _ => false,
        };
        let is_whole = |node: &Expr| {
            let mut operands = node.operands().into_iter().filter_map(Expr::variable);
            !matches!(node.kind, ExprKind::Member { .. }) && operands.any(has_fields)
        };
        let called = self.region.helpers.iter().filter(|it| effects.calls.contains(&it.name));
        let mut is_fit = true;
        for stmt in self.kept.iter().chain(called.flat_map(|it| &it.body)) {
            stmt.walk(&mut |node| is_fit &= !is_unfit(node) && !is_whole(node));
            is_fit &= !stmt.any(&mut |it| it.expressions().iter().any(is_block));
        }
        (is_fit
            && !effects.library_calls.iter().any(|it| manages_memory(it))
            && changed.is_disjoint(&self.unchanging))
        .then_some(())
    }
}

fn is_typed(pointer: &Type) -> bool {
    pointer.target().is_some_and(|it| !matches!(it.kind, TypeKind::Void))
}
