//! Conversions of pointers. An element may be taken as a number of no more bytes, and a pointer to
//! bytes as one to rows of numbers:
//!
//! ```c
//! *(unsigned *)&cell[FLAGS]                   /* a part of cell[FLAGS] */
//! ((float *)((char *)data + y * pitch))[x]    /* ((float *)data)[y * (pitch / 4) + x] */
//! ```
//!
//! Each type makes an array of its own, so the test for overlap keeps the parts of one block apart.

use super::Evaluator;
use crate::ir::tree::{Expr, ExprKind};
use crate::ir::types::{Float, Type, TypeKind};
use crate::ir::{print, syntax};
use crate::model::symbolic::{AccessPath, Hop, Link, Offset, Polynomial, Scoped, polynomial, sets};
use crate::model::{Result, refuse};
use polyloom_isl::PwAff;
use std::rc::Rc;

impl Evaluator<'_> {
    /// A pointer converted to the type `to`.
    pub(super) fn pointer_as(&mut self, mut expr: &Expr, to: &Type) -> Result<AccessPath> {
        while let ExprKind::Cast(_, operand) = &expr.kind
            && operand.ty.target().is_some()
        {
            expr = operand;
        }
        if let Some((own, wanted)) = expr.ty.target().zip(to.target()) {
            let path = self.pointer(expr)?;
            if same_layout(own, wanted) || is_void(own) && is_void(wanted) {
                return Ok(path);
            } else if let Some(path) = self.retyped(path, own, to) {
                return Ok(path);
            }
        }
        let name = syntax::quoted(expr, "a value");
        let reason = format!("{name} is converted to a pointer of another type");
        refuse(expr.span, reason, "convert it before the region")
    }

    /// A pointer to elements of the type `own`, as a pointer of the type `to`.
    fn retyped(&mut self, mut path: AccessPath, own: &Type, to: &Type) -> Option<AccessPath> {
        let wanted = to.target()?;
        if path.links.pop_if(|it| it.hop == Hop::Pun && is_void(&it.ty)).is_some() {
            let element = path.ty(self.region).clone();
            let is_back = same_layout(&element, wanted);
            return if is_back { Some(path) } else { self.retyped(path, &element, to) };
        }
        let is_part = match wanted.bytes() {
            Some(bytes) => Some(bytes) <= own.bytes(),
            // It can only be converted again. A pointer to characters may move meanwhile.
            None => is_void(wanted) && own.bytes() > Some(1),
        };
        if is_part {
            path.links.push(Link { hop: Hop::Pun, ty: wanted.clone(), offset: None });
            return Some(path);
        }
        (is_void(own) || own.bytes() == Some(1)).then(|| self.attempt(|it| it.typed(path, to)))?
    }

    /// A pointer to `void` or to characters, as one of the type `to`.
    fn typed(&mut self, mut path: AccessPath, to: &Type) -> Option<AccessPath> {
        let last = path.links.pop().filter(|it| it.hop == Hop::Through)?;
        path.links.pop_if(|it| matches!(it.hop, Hop::Cast(_)));
        let (wanted, offset) = (to.target()?, last.offset?);
        let is_const = wanted.element().is_const && path.ty(self.region).target()?.is_const;
        let ty: Type = TypeKind::Pointer(nameable(wanted, is_const)?.into()).into();
        let length = |it: &Expr, _| std::result::Result::<_, ()>::Ok(print::text(self.region, it));
        let name = print::declaration(self.region, &ty, "", &length).ok()??;
        let known = match offset.exact()?.as_constant() {
            Some(0) => offset.known.clone(),
            _ => {
                let size = self.size_of(wanted)?;
                self.in_units(&offset.known, size)?
            }
        };
        let offset = Some(Offset { known, node: None, ..offset });
        if !same_layout(path.ty(self.region).target()?, wanted) {
            path.links.push(Link { hop: Hop::Cast(name.into()), ty, offset: None });
        }
        path.links.push(Link { hop: Hop::Through, ty: wanted.clone(), offset });
        path.held_links = if path.indirect { path.links.len() } else { 0 };
        Some(path)
    }

    fn size_of(&mut self, ty: &Type) -> Option<i64> {
        match &ty.kind {
            TypeKind::Void => Some(1),
            TypeKind::Array(element, length) => {
                let length = self.affine(length.as_ref()?)?;
                self.cx.fixed(&length)?.checked_mul(self.size_of(element)?).filter(|&it| it > 0)
            }
            TypeKind::Float(Float::Extended) | TypeKind::Complex(Float::Extended) => None,
            _ => ty.bytes()?.try_into().ok(),
        }
    }

    /// The quotient of a number of bytes. Each term is assumed to be a multiple of the size.
    fn in_units(&mut self, bytes: &Polynomial, size: i64) -> Option<Polynomial> {
        let mut sum = self.cx.constant(0);
        for (monomial, by) in bytes.terms() {
            let term = match monomial.split_last() {
                Some((&last, others)) if sets::content(by).ok()? % size != 0 => {
                    let stride = self.cx.parameters().factor_value(last, self.cx.depth());
                    let stride = self.whole_units(&stride, size)?;
                    let (constant, factors) = self.cx.parameters_mut().factorize(&stride).ok()?;
                    Polynomial::term(polynomial::multiply(others, &factors), by.scale(constant))
                }
                _ => Polynomial::term(monomial.to_vec(), self.whole_units(by, size)?),
            };
            sum = sum.add(&term);
        }
        Some(sum)
    }

    fn whole_units(&mut self, bytes: &PwAff, size: i64) -> Option<PwAff> {
        if sets::content(bytes).ok()? % size != 0 {
            let text = || format!("an offset in bytes is a multiple of {size}");
            self.cx.avoid(&bytes.modulo(size).non_zero_set(), text)?;
        }
        Some(bytes.scale_down(size).floor())
    }
}

fn is_void(ty: &Type) -> bool {
    matches!(ty.kind, TypeKind::Void)
}

/// Whether elements of the two types have one size and layout.
fn same_layout(a: &Type, b: &Type) -> bool {
    match (&a.kind, &b.kind) {
        (TypeKind::Pointer(a), TypeKind::Pointer(b)) => same_layout(a, b),
        (TypeKind::Array(a, Some(first)), TypeKind::Array(b, Some(second))) => {
            let is_constant = !first.any(&mut |it| !it.is_computation());
            let same_length = first.spelling.is_some() && first.spelling == second.spelling
                || is_constant && syntax::same(first, second);
            same_layout(a, b) && (same_length || Rc::ptr_eq(first, second))
        }
        (TypeKind::Array(..), _) => false,
        _ => a.is_same_as(b),
    }
}

/// The type in words that mean it throughout the region. Every name of a number gives the same.
fn nameable(ty: &Type, is_const: bool) -> Option<Type> {
    let (kind, spelling) = match &ty.kind {
        _ if ty.is_volatile => return None,
        TypeKind::Array(element, Some(length)) => {
            let mut varies = |it: &Expr| match it.kind {
                ExprKind::Macro { .. } => it.spelling.is_none(),
                ExprKind::Integer(_, ref text) => !text.starts_with(|c: char| c.is_ascii_digit()),
                _ => !matches!(it.kind, ExprKind::Binary(..)),
            };
            (!length.any(&mut varies)).then_some(())?;
            (TypeKind::Array(nameable(element, is_const)?.into(), Some(length.clone())), None)
        }
        TypeKind::Record(_) => (ty.kind.clone(), Some(ty.spelling.clone()?)),
        TypeKind::Void => (TypeKind::Void, None),
        kind => (ty.is_arithmetic().then(|| kind.clone())?, None),
    };
    Some(Type { spelling, is_const: is_const && !ty.is_array(), ..Type::plain(kind) })
}
