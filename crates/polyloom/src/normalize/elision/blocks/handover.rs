//! What the region leaves for later code, and so which blocks outlive it.

use super::{Fate, Walk, member_of};
use crate::ir::region::{Storage, SymbolId};
use crate::ir::syntax::{self};
use crate::ir::tree::{Expr, ExprKind, Stmt, StmtKind, UnaryOp};
use crate::ir::types::TypeKind;
use crate::normalize::elision::sizes;
use itertools::Itertools;

impl Walk<'_> {
    /// Gives the variables that later code needs their values, and so decides each block's fate.
    pub(super) fn hand_on(&mut self, holders: &[(SymbolId, String)]) -> Option<Vec<String>> {
        let (mut declarations, mut handed, mut records) = (Vec::new(), Vec::new(), Vec::new());
        for (origin, name) in holders {
            let id =
                SymbolId(self.region.symbols.iter().position(|it| it.origin == Some(*origin))?);
            let (ty, span) = (self.region.symbol(id).ty.decayed(), self.region.symbol(id).span);
            let zero = if matches!(ty.kind, TypeKind::Record(_)) { "{0}" } else { "0" };
            declarations.push(format!("{} = {zero};", self.declaration(&ty, name)?));
            let holder = self.region.add_symbol(name.clone(), ty, Storage::Local, span);
            self.region.symbols[holder.0].live_after = true;
            match self.pointers.known.get(&id) {
                Some(value) => handed.push((*origin, holder, value.clone())),
                None if !self.fields_of(id).is_empty() => {
                    (!self.has_other_values(id)).then_some(())?;
                    records.push((id, holder));
                }
                None => {
                    let copy = self.variable(holder).assigned(self.variable(id));
                    self.kept.push(Stmt::made(StmtKind::Expr(copy), span));
                }
            }
        }
        for (&id, value) in &self.pointers.known {
            let symbol = self.region.symbol(id).clone();
            if let Some(origin) = symbol.origin.filter(|_| symbol.storage != Storage::Region) {
                self.region.unnamed.push(symbol.name);
                handed.extend(symbol.live_after.then(|| (origin, id, value.clone())));
            }
        }
        for (origin, target, value) in handed {
            // Another of these assignments may come first.
            let is_moved = value.variable().is_some_and(|id| self.pointers.known.contains_key(&id));
            (!is_moved).then_some(())?;
            let fate = if self.site.is_only_released(origin) { Fate::Released } else { Fate::Read };
            self.outlive(&value, fate)?;
            self.afterwards.push(self.variable(target).assigned(value));
        }
        for id in self
            .pointers
            .records
            .iter()
            .copied()
            .filter(|&id| !self.fields_of(id).is_empty())
            .collect_vec()
        {
            let symbol = self.region.symbol(id).clone();
            if symbol.storage != Storage::Region {
                self.region.unnamed.push(symbol.name);
                records.extend(symbol.live_after.then_some((id, id)));
            }
        }
        for (record, target) in records {
            for (_, inner) in self.inner_blocks(record) {
                self.outlive(&self.variable(inner), Fate::Read)?;
            }
            self.store_fields(record, target)?;
        }
        let outliving = self.blocks.iter().filter(|(_, it)| it.fate != Fate::Temporary);
        let outliving = outliving.map(|(&id, _)| id).collect_vec();
        outliving
            .into_iter()
            .try_for_each(|block| self.store_fields(block, block))
            .map(|()| declarations)
    }

    pub(super) fn outlive(&mut self, value: &Expr, fate: Fate) -> Option<()> {
        let Some(id) = self.pointers.block(value) else {
            return (value.is_zero() || value.variable().is_some()).then_some(());
        };
        let header = self.blocks[&id].header;
        let block = self.blocks.get_mut(&id).filter(|it| !it.is_freed || header.is_some())?;
        if block.fate < fate {
            block.fate = fate;
            let inner = self.inner_blocks(id).into_iter().map(|it| it.1);
            for other in inner.chain(header).chain(self.tail_of(id)).collect_vec() {
                self.outlive(&self.variable(other), fate)?;
            }
        }
        Some(())
    }

    /// A size is stored after the loops. Any other number takes a statement of the region, and then
    /// the block is no temporary.
    fn store_fields(&mut self, owner: SymbolId, target: SymbolId) -> Option<()> {
        for (field, id) in self.fields_of(owner) {
            let (variable, is_block) = (self.variable(id), self.blocks.contains_key(&target));
            let place = member_of(self.variable(target), &field, is_block, &variable.ty);
            let formula = self.sizes.formula(self.region, &variable).filter(|it| {
                let is_required = |premise: &Expr| {
                    self.kept.iter().any(
                        |it| matches!(&it.kind, StmtKind::Require(it) if syntax::same(it, premise)),
                    )
                };
                sizes::premises(it).iter().all(is_required)
            });
            if let Some(value) = self.pointers.known.get(&id).cloned().or(formula) {
                (!matches!(value.kind, ExprKind::Unary(UnaryOp::Address, _))).then_some(())?;
                self.afterwards.insert(0, place.assigned(value));
            } else {
                variable.ty.is_arithmetic().then_some(())?;
                self.blocks.entry(owner).and_modify(|it| it.fate = Fate::Read);
                let span = place.span;
                self.stores.push(Stmt::made(StmtKind::Expr(place.assigned(variable)), span));
            }
        }
        Some(())
    }
}
