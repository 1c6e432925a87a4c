//! What arrays and pointers were initialized with, for the model to compute with.

use super::Admission;
use crate::ir::program::Binding;
use crate::ir::region::SymbolId;
use crate::ir::tree::{Expr, ExprKind};
use crate::ir::types::{MOST_TABLE_ENTRIES, Type, TypeKind};

impl Admission<'_> {
    pub(super) fn table_or_offset(&mut self, id: SymbolId) -> Option<Expr> {
        if self.site.entity(id).ty.is_array() { self.table(id) } else { self.offset(id) }
    }

    /// The value of a pointer such as `north = grid - w`, so that both lead into one array. An offset
    /// that the loops do not name could not be compared with their subscripts, and `restrict`
    /// says more than the offset does.
    fn offset(&mut self, id: SymbolId) -> Option<Expr> {
        let (site, entity) = (self.site, self.site.entity(id));
        let value = entity.initializer.as_deref()?;
        let is_foreign = &mut |part: &Expr| {
            site.program.variable_of(part).is_some_and(|other| {
                let is_size = site.entity(other).storage().is_some() && part.ty.target().is_none();
                other == id || is_size && !self.symbols.contains_key(&other)
            })
        };
        let is_plain =
            entity.is_automatic() && !entity.ty.is_restrict && entity.ty.stands_for(&value.ty);
        (is_plain && !value.any(is_foreign) && site.starts_as_declared(id)).then_some(())?;
        self.repeated(value)
    }

    /// Lists that nest as the table's type does, with every entry.
    fn table(&mut self, id: SymbolId) -> Option<Expr> {
        let entity = self.site.program.entity(id);
        let (at, element) = (entity.scope.start, entity.ty.element());
        (entity.ty.is_array() && entity.binding == Binding::Fixed).then_some(())?;
        element.as_integer().filter(|_| !element.is_volatile)?;
        let is_constant = element.is_const && self.site.sees(id, self.site.entry());
        (is_constant || self.site.is_unchanged(id, at, at)).then_some(())?;
        self.entries(entity.initializer.as_deref()?, &entity.ty, MOST_TABLE_ENTRIES as i128)
    }

    fn entries(&mut self, value: &Expr, ty: &Type, most: i128) -> Option<Expr> {
        let TypeKind::Array(element, length) = &ty.kind else {
            return value.ty.as_integer().and_then(|_| self.repeated(value));
        };
        let ExprKind::List(items) = &value.kind else { return None };
        let count = self.site.evaluator().value(length.as_ref()?)?;
        ((1..=most).contains(&count) && count == items.len() as i128).then_some(())?;
        // Another build may have more entries, or fewer.
        self.context.assumptions.rely_on(value.extent).ok()?;
        self.context.assumptions.rely_on_type(ty).ok()?;
        let items = items.iter().map(|item| self.entries(item, element, most / count));
        let list = ExprKind::List(items.collect::<Option<_>>()?);
        Some(self.numbered(Expr::at(list, TypeKind::Other.into(), value.span)))
    }
}
