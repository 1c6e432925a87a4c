//! Structs that hold pointers to blocks, as a variable for each member.

use super::{Walk, member_of};
use crate::ir::effects::has_effect;
use crate::ir::region::{Storage, SymbolId};
use crate::ir::syntax::{self, is_pointer};
use crate::ir::tree::{Expr, ExprKind, Stmt, StmtKind};
use crate::ir::types::{Type, TypeKind};
use itertools::Itertools;

impl Walk<'_> {
    /// An assignment to or from a record as one for each member that has a value, the pointers last.
    pub(super) fn memberwise(&self, place: &Expr, value: &Expr) -> Option<Vec<Expr>> {
        let mut value = value.clone();
        self.pointers.value(&mut value);
        let source = self.pointers.record(&value);
        (source.or(self.pointers.record(place)).is_some()
            && syntax::is_lvalue(&value)
            && !has_effect(&*self.region, &value))
        .then_some(())?;
        let layout =
            self.site.program.layout(&place.ty).filter(|it| !it.is_union && !it.has_anonymous)?;
        let is_whole = source.is_none_or(|id| self.has_other_values(id));
        let mut copies = Vec::new();
        for member in layout.members.iter().sorted_by_key(|it| is_pointer(&it.ty)) {
            let is_plain = member.ty.innermost().is_arithmetic()
                && member.ty.levels().all(|it| !it.is_array() && !it.is_volatile)
                && !member.is_bit_field;
            is_plain.then_some(())?;
            let known = source.and_then(|id| self.pointers.fields.get(&(id, member.name.clone())));
            if known.is_some() || is_whole {
                let ty =
                    known.map_or(self.spelled(&member.ty), |&id| self.region.symbol(id).ty.clone());
                let [to, from] =
                    [place, &value].map(|it| member_of(it.clone(), &member.name, false, &ty));
                copies.push(to.assigned(from));
            }
        }
        Some(copies)
    }

    /// A program's type of numbers and pointers as the region names it.
    fn spelled(&self, ty: &Type) -> Type {
        let kind = match &ty.kind {
            TypeKind::Pointer(target) => TypeKind::Pointer(self.spelled(target).into()),
            other => other.clone(),
        };
        let spelling = ty.written.and_then(|at| self.site.type_spelling(at));
        Type { spelling, is_const: ty.is_const, ..Type::plain(kind) }
    }

    /// Whether a record may hold values in the members that have not become variables.
    pub(super) fn has_other_values(&self, record: SymbolId) -> bool {
        let mut is_named = self.region.symbol(record).storage != Storage::Region;
        self.kept
            .iter()
            .for_each(|it| it.walk(&mut |node| is_named |= node.variable() == Some(record)));
        is_named
    }

    /// Makes a variable of a field, unless it shares its bytes.
    pub(super) fn replace_field(&mut self, place: &mut Expr) {
        let Some((block, name)) = self.pointers.field(place) else { return };
        let ty = &self.region.symbol(block).ty;
        let TypeKind::Record(id) = ty.target().unwrap_or(ty).kind else { return };
        let record = &self.region.records[id.0];
        let is_plain = !record.is_union
            && record.members.contains(&name)
            && !self.site.program.layouts[id.0].has_anonymous;
        if is_plain && (place.ty.is_arithmetic() || is_pointer(&place.ty)) {
            let variable = self.add(&name, place.ty.decayed(), Storage::Region, place.span);
            self.kept.push(Stmt::made(StmtKind::Declare(variable, Vec::new()), place.span));
            self.pointers.fields.insert((block, name), variable);
            place.kind = ExprKind::Variable(variable);
        }
    }
}
