//! The calls that allocate and free a block, and the type and name that it gets.

use super::{Block, Fate, Walk};
use crate::diag::Span;
use crate::ir::region::{Storage, SymbolId};
use crate::ir::syntax::{self};
use crate::ir::tree::{BinaryOp, Callee, Expr, ExprKind, Stmt, StmtKind};
use crate::ir::types::{Type, TypeKind};
use crate::normalize::elision::sizes;
use itertools::Itertools;
use std::rc::Rc;

impl Walk<'_> {
    pub(super) fn allocate(
        &mut self,
        allocator: Rc<str>,
        arguments: &[Expr],
        span: Span,
    ) -> Option<Expr> {
        let sizes = arguments.iter().map(|it| self.sizes.formula(self.region, it));
        let sizes: Vec<Expr> = sizes.collect::<Option<_>>()?;
        for premise in sizes.iter().flat_map(sizes::premises) {
            let is_same =
                |it: &Stmt| matches!(&it.kind, StmtKind::Require(it) if syntax::same(it, &premise));
            if !self.kept.iter().any(is_same) {
                self.mention(&premise);
                self.kept.push(Stmt::made(StmtKind::Require(Expr { span, ..premise }), span));
            }
        }
        Some(self.add_block(allocator, sizes, None, span))
    }

    fn add_block(
        &mut self,
        allocator: Rc<str>,
        sizes: Vec<Expr>,
        header: Option<SymbolId>,
        span: Span,
    ) -> Expr {
        let ty = Type::from(TypeKind::Pointer(Rc::new(TypeKind::Void.into())));
        let id = self.add("block", ty, Storage::Local, span);
        self.region.symbols[id.0].owns_block = true;
        let (at, fate) = (self.kept.len(), Fate::Temporary);
        let is_freed = header.is_some();
        self.blocks
            .insert(id, Block { allocator, sizes, at, header, is_callers: false, is_freed, fate });
        self.pointers.blocks.insert(id);
        self.most_live = self.most_live.max(self.blocks.values().filter(|it| !it.is_freed).count());
        self.variable(id)
    }

    /// The `p` of `p + 1`, where that is a new struct with pointers and no array.
    pub(super) fn header_before(&self, pointer: &Expr) -> Option<SymbolId> {
        let ExprKind::Binary(BinaryOp::Add, start, by) = &pointer.kind else { return None };
        let header =
            self.pointers.block(start).filter(|_| matches!(by.kind, ExprKind::Integer(1, _)))?;
        let ty = self
            .target_of(header)
            .filter(|it| it.is_same_as(start.ty.target().unwrap_or(&start.ty)))?;
        let is_flat = self.site.program.layout(ty)?.members.iter().all(|it| !it.ty.is_array());
        (is_flat && self.holds_pointer(ty)).then_some(header)
    }

    /// The rest of an allocation is a block of its own. `check` allows no other way past the header.
    pub(super) fn add_tail(&mut self, header: SymbolId, span: Span) -> Option<Expr> {
        self.tail_of(header).is_none().then_some(())?;
        let Block { allocator, sizes, .. } = &self.blocks[&header];
        Some(self.add_block(allocator.clone(), sizes.clone(), Some(header), span))
    }

    pub(super) fn tail_of(&self, header: SymbolId) -> Option<SymbolId> {
        self.blocks.iter().find(|(_, it)| it.header == Some(header)).map(|(&id, _)| id)
    }

    /// The first pointer with a type tells that of the block's elements, and no other may differ.
    pub(super) fn convert(&mut self, block: SymbolId, ty: &Type) -> Option<()> {
        let (own, wanted) = (self.target_of(block)?, ty.target()?);
        match (&own.kind, &wanted.kind) {
            (_, TypeKind::Void) => {}
            (TypeKind::Void, _) => {
                (wanted.is_arithmetic() || matches!(wanted.kind, TypeKind::Record(_)))
                    .then_some(())?;
                self.region.symbols[block.0].ty = TypeKind::Pointer(wanted.decayed().into()).into();
            }
            _ => own.is_same_as(wanted).then_some(())?,
        }
        Some(())
    }

    /// Reports call a block what the region's own function does.
    pub(super) fn name_after(&mut self, block: SymbolId, variable: SymbolId) {
        let field = self.pointers.fields.iter().find(|it| *it.1 == variable).map(|it| it.0.clone());
        let symbol = self.region.symbol(field.as_ref().map_or(variable, |it| it.0));
        let Some(entity) = symbol.origin.map(|id| self.site.entity(id)) else { return };
        let name = [&entity.name].into_iter().chain(field.as_ref().map(|it| &it.1)).join("_");
        self.rename(block, &name, symbol.span, !self.site.is_in_callee(entity.scope.start));
    }

    fn rename(&mut self, block: SymbolId, name: &str, span: Span, is_callers: bool) {
        let Some(own) = self.blocks.get_mut(&block).filter(|it| is_callers || !it.is_callers)
        else {
            return;
        };
        own.is_callers = is_callers;
        let symbol = &mut self.region.symbols[block.0];
        (symbol.name, symbol.span) =
            (self.site.unit.fresh_name(&format!("{name}_{}", block.0)), span);
        for (field, inner) in self.inner_blocks(block) {
            // Blocks may lead to each other, but their numbers cannot rise for ever.
            if inner > block {
                self.rename(inner, &format!("{name}_{field}"), span, is_callers);
            }
        }
    }

    pub(super) fn free(&mut self, pointer: Expr, mut call: Expr) -> Option<()> {
        let mut pointer = pointer.without_casts().clone();
        self.pointers.value(&mut pointer);
        if let Some(block) = self.pointers.block(&pointer) {
            let block = self.blocks.get_mut(&block)?;
            let is_own = block.fate == Fate::Temporary;
            return (is_own && !std::mem::replace(&mut block.is_freed, true)).then_some(());
        } else if self.pointers.truth(&pointer) == Some(false) {
            return Some(());
        }
        (sizes::is_outer(self.region, &pointer) && !self.is_closed).then_some(())?;
        self.mention(&pointer);
        let ty = call.ty.clone();
        call.kind = ExprKind::Call(Callee::Pure("(free)".into()), vec![pointer.cast("void *", ty)]);
        self.afterwards.push(call);
        Some(())
    }
}
