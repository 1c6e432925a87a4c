//! Parsed types to the region's.

use super::Converter;
use crate::front::preprocess::Extent;
use crate::front::syntax::{EntityKind, Qualifiers, Term, Ty, TyKind};
use crate::ir::tree::Expr;
use crate::ir::types::{Record, RecordId, Type, TypeKind};
use std::rc::Rc;

impl Converter<'_> {
    pub(super) fn ty(&mut self, ty: &Ty) -> Type {
        let kind = match &ty.kind {
            TyKind::Void => TypeKind::Void,
            TyKind::Integer(integer) => TypeKind::Integer(*integer),
            TyKind::Float(float) => TypeKind::Float(*float),
            TyKind::Complex(float) => TypeKind::Complex(*float),
            TyKind::Pointer(target) => TypeKind::Pointer(Rc::new(self.ty(target))),
            TyKind::Array(element, length) => TypeKind::Array(
                Rc::new(self.ty(element)),
                length.as_ref().and_then(|length| self.length(length)),
            ),
            TyKind::Record(index) => TypeKind::Record(self.record(*index)),
            TyKind::Function(_) => TypeKind::Function,
            TyKind::Other => TypeKind::Other,
        };
        self.reliance.note_type(&kind);
        let spelling = ty.written.filter(|_| self.spells).and_then(|at| self.type_spelling(at));
        let Qualifiers { is_const, is_volatile, is_restrict } = ty.qualifiers;
        Type { kind, spelling, is_const, is_volatile, is_restrict }
    }

    /// A macro or typedef for the specifiers, or `char`, which no other name means.
    fn type_spelling(&mut self, written: Extent) -> Option<Rc<str>> {
        let tokens = self.stream.slice(written);
        let meaning = self.program.find(&tokens.first()?.text, written.start);
        let typedef = meaning.filter(|&id| self.program.entity(id).kind == EntityKind::Typedef);
        if typedef.is_some_and(|id| !self.program.is_visible(id, self.site.extent())) {
            return None;
        }
        let is_char = tokens.len() == 1 && tokens[0].is("char");
        self.reliance.has_plain_char |= is_char;
        let is_named = typedef.is_some() || is_char || self.calls_of(written).next().is_some();
        is_named.then(|| self.text(written)).flatten()
    }

    /// Absent where no expression gives the length any longer, as after `n` of `a[n]` has changed.
    fn length(&mut self, length: &Term) -> Option<Rc<Expr>> {
        if let Some(known) = self.lengths.get(&length.extent) {
            return known.clone();
        }
        self.lengths.insert(length.extent, None);
        let expr = match self.is_inner(length.extent.start) {
            true => self.expr(length).ok(),
            // An array may be declared without its length, and defined further down.
            false if length.extent.start >= self.site.extent().end => None,
            false => self.outer_term(length),
        };
        let expr = expr.map(Rc::new);
        self.lengths.insert(length.extent, expr.clone());
        expr
    }

    /// Whether the region can name each struct or union in the type.
    pub(super) fn can_declare(&self, ty: &Ty) -> bool {
        ty.levels().all(|level| {
            let TyKind::Record(index) = level.kind else { return true };
            let name = self.program.layouts[index].name.as_deref().unwrap_or_default();
            self.program.find(name, self.site.extent().start).is_some_and(|id| {
                let entity = self.program.entity(id);
                matches!(entity.kind, EntityKind::Tag | EntityKind::Typedef)
                    && matches!(entity.ty.kind, TyKind::Record(other) if other == index)
                    && self.program.is_visible(id, self.site.extent())
            })
        })
    }

    fn record(&mut self, index: usize) -> RecordId {
        if let Some(&known) = self.record_ids.get(&index) {
            return known;
        }
        let (id, layout) = (RecordId(self.records.len()), &self.program.layouts[index]);
        self.record_ids.insert(index, id);
        let (name, is_union) = (layout.name.clone(), layout.is_union);
        let whole = layout.members.iter().filter(|member| !member.is_bit_field);
        let members = whole.map(|member| member.name.clone()).collect();
        self.records.push(Record { name, is_union, members });
        id
    }
}
