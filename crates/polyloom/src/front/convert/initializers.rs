//! An initializer as the assignments that it amounts to.

use super::Converter;
use crate::diag::Refusal;
use crate::front::preprocess::Extent;
use crate::front::syntax::{EntityId, Member, Term, TermKind, Ty, TyKind};
use crate::ir::region::SymbolId;
use crate::ir::tree::{Expr, ExprKind};
use itertools::Itertools;

const MAX_ELEMENTS: usize = 256;

/// One step from an aggregate to a part of it, and the type of that part.
#[derive(Clone)]
enum Part<'a> {
    Element(usize, &'a Ty),
    Member(&'a Member),
}

impl<'a> Part<'a> {
    fn ty(&self) -> &'a Ty {
        match self {
            Part::Element(_, ty) => ty,
            Part::Member(member) => &member.ty,
        }
    }
}

/// A part of the variable and its value, which is zero if absent.
type Leaf<'a> = (Vec<Part<'a>>, Option<&'a Term>);

impl<'a> Converter<'a> {
    pub(super) fn initialization(
        &mut self,
        id: EntityId,
        symbol: SymbolId,
    ) -> Result<Vec<Expr>, Refusal> {
        let entity = self.program.entity(id);
        let Some(value) = entity.initializer.as_deref() else { return Ok(Vec::new()) };
        if self.has_constant_member(&entity.ty) {
            let reason = format!("`{}` has a `const` member", entity.name);
            return Err(self.refusal(entity.declarator, reason, "use separate variables"));
        }
        let mut leaves = Vec::new();
        if self.flatten(&entity.ty, Some(value), Vec::new(), &mut leaves).is_none() {
            let reason = format!("the initializer of `{}` is too long or irregular", entity.name);
            let help = "declare it before the loops, or give each row its own braces";
            return Err(self.refusal(value.extent, reason, help));
        }
        let name = Extent { start: entity.scope.start, end: entity.scope.start + 1 };
        let assignments = leaves.into_iter().map(|(path, leaf)| {
            let mut target = self.node(ExprKind::Variable(symbol), &entity.ty, name);
            for part in &path {
                target = self.part_of(target, part, name);
            }
            let ty = path.last().map_or(&entity.ty, Part::ty).decayed();
            let (value, extent) = match leaf {
                Some(leaf) => (self.expr(leaf)?, name.to(leaf.extent)),
                None => (self.integer(0, name), name),
            };
            Ok(self.node(ExprKind::Assign(None, Box::new(target), Box::new(value)), &ty, extent))
        });
        assignments.collect()
    }

    /// No assignment could stand in for the initializer of such a type.
    fn has_constant_member(&self, ty: &Ty) -> bool {
        let TyKind::Record(index) = ty.element().kind else { return false };
        self.program.layouts[index].members.iter().any(|member| {
            member.ty.element().qualifiers.is_const || self.has_constant_member(&member.ty)
        })
    }

    pub(super) fn integer(&mut self, value: usize, extent: Extent) -> Expr {
        let kind = ExprKind::Integer(value as i128, value.to_string().into());
        self.node(kind, &self.site.unit.target.int(), extent)
    }

    fn part_of(&mut self, whole: Expr, part: &Part, extent: Extent) -> Expr {
        let base = Box::new(whole);
        let kind = match part {
            Part::Element(index, _) => {
                ExprKind::Index(base, Box::new(self.integer(*index, extent)))
            }
            Part::Member(member) => {
                ExprKind::Member { base, field: member.name.clone(), arrow: false }
            }
        };
        self.node(kind, part.ty(), extent)
    }

    /// Fails where inner braces are left out, except in `{0}`.
    fn flatten(
        &mut self,
        ty: &'a Ty,
        value: Option<&'a Term>,
        path: Vec<Part<'a>>,
        leaves: &mut Vec<Leaf<'a>>,
    ) -> Option<()> {
        let is_aggregate = matches!(ty.kind, TyKind::Array(..) | TyKind::Record(_));
        let listed = match value.map(|value| (&value.kind, &value.ty.kind, &ty.kind)) {
            Some((TermKind::List(list), ..)) if is_aggregate => match &list[..] {
                [only] if only.is_zero() => &[],
                all => all,
            },
            Some((TermKind::List(list), ..)) => {
                // clang takes two items for the parts of a complex number.
                return self.flatten(ty, list.iter().at_most_one().ok()?, path, leaves);
            }
            None if is_aggregate => &[],
            Some((_, TyKind::Record(given), TyKind::Record(wanted))) if given != wanted => {
                return None;
            }
            Some((_, TyKind::Record(_), TyKind::Record(_))) => {
                leaves.push((path, value));
                return Some(());
            }
            _ => {
                leaves.push((path, value));
                return (!is_aggregate && leaves.len() <= MAX_ELEMENTS).then_some(());
            }
        };
        let parts = self.parts(ty)?;
        (listed.len() <= parts.len()).then_some(())?;
        parts.into_iter().enumerate().try_for_each(|(at, part)| {
            let inner = path.iter().cloned().chain([part.clone()]).collect();
            self.flatten(part.ty(), listed.get(at), inner, leaves)
        })
    }

    fn parts(&mut self, ty: &'a Ty) -> Option<Vec<Part<'a>>> {
        match &ty.kind {
            TyKind::Array(element, Some(length)) => {
                let value = self.evaluator().value(length)?;
                if let Some(text) = self.spelling(length.extent) {
                    self.rely_on_value(&format!("({text})"), value, length.extent);
                }
                let count = usize::try_from(value).ok().filter(|&count| count <= MAX_ELEMENTS)?;
                Some((0..count).map(|index| Part::Element(index, element)).collect())
            }
            TyKind::Record(index) => {
                let layout = &self.program.layouts[*index];
                let is_plain = !layout.is_union && !layout.has_anonymous;
                is_plain.then(|| layout.members.iter().map(Part::Member).collect())
            }
            _ => None,
        }
    }
}
