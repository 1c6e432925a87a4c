//! Lvalues and pointers as paths from a variable.

use super::conditions::Outcomes;
use super::offsets::{Offset, Slack};
use super::polynomial::Polynomial;
use super::syntax::{self, pointee};
use super::walker::{Value, Walker};
use super::{Result, refuse};
use crate::ir::region::{Storage, SymbolId};
use crate::ir::tree::{BinaryOp, Expr, ExprKind, UnaryOp};
use crate::ir::types::{Type, TypeKind};
use polyloom_isl::{Dim, PwAff};
use std::rc::Rc;

/// An lvalue. A pointer is the place that it points to.
#[derive(Clone)]
pub struct Place {
    pub root: SymbolId,
    pub links: Vec<Link>,
    /// Whether the text reaches it through a variable other than the root.
    pub indirect: bool,
    /// Whether the current statement writes that variable, which must then stay in the text.
    pub local: bool,
}

#[derive(Clone)]
pub struct Link {
    pub hop: Hop,
    /// The type of what it leads to.
    pub ty: Type,
    /// Present unless it is a field.
    pub offset: Option<Offset>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hop {
    Field(Rc<str>),
    /// A member of a union or a bit-field, which may share its bytes with its neighbours.
    SharedField(Rc<str>),
    /// An element of an array.
    Element,
    /// An element of what a pointer points to.
    Through,
}

/// A place without its subscripts.
pub type Key = (SymbolId, Vec<Hop>);

impl Place {
    pub fn variable(root: SymbolId) -> Place {
        Place { root, links: Vec::new(), indirect: false, local: false }
    }

    pub fn key(&self) -> Key {
        (self.root, self.links.iter().map(|link| link.hop.clone()).collect())
    }

    /// How many links there are up to and including the last that follows a pointer.
    pub fn pointer_links(&self) -> usize {
        self.links.iter().rposition(|link| link.hop == Hop::Through).map_or(0, |at| at + 1)
    }

    /// The link that picks an element of a flexible array member, which lies beyond its struct.
    pub fn flexible_member(&self) -> Option<usize> {
        let from = Some(self.pointer_links()).filter(|&links| links > 0)?;
        let is_open = |link: &Link| matches!(link.ty.kind, TypeKind::Array(_, None));
        let field = self.links[from..].iter().position(|it| it.offset.is_none() && is_open(it))?;
        Some(from + field + 1).filter(|&at| at < self.links.len())
    }

    /// In `a[start + j]`, where data decides `start` and `j` is the last of `depth` iterators, the
    /// text runs along a row. The other iterators then seem to change it.
    pub fn changes_row(&self, depth: usize) -> Vec<bool> {
        let offset = self.links.iter().rev().find_map(|link| link.offset.as_ref());
        let runs_along = offset.filter(|it| it.exact().is_none()).is_some_and(|offset| {
            let affine = &offset.known.affine;
            depth > 0 && affine.involves_dims(Dim::In, depth - 1, 1) == Ok(true)
        });
        if runs_along { vec![true; depth - 1] } else { Vec::new() }
    }

    pub fn follows_same_pointers(&self, other: &Place) -> bool {
        let same = |(a, b): (&Link, &Link)| {
            let apart =
                |(a, b): (&Offset, &Offset)| a.exact()?.add(&b.exact()?.scale(-1)).as_constant();
            a.hop == b.hop
                && a.offset
                    .as_ref()
                    .zip(b.offset.as_ref())
                    .is_none_or(|both| apart(both) == Some(0))
        };
        let links = self.pointer_links();
        (self.root, links) == (other.root, other.pointer_links())
            && self.links.iter().zip(&other.links).take(links.saturating_sub(1)).all(same)
    }

    /// How many elements this pointer is beyond another, if both lead into one row.
    pub fn beyond(&self, other: &Place) -> Option<Polynomial> {
        (self.key() == other.key()).then_some(())?;
        let mut gaps = self.links.iter().zip(&other.links).map(|(own, other)| {
            let Some((own, other)) = own.offset.as_ref().zip(other.offset.as_ref()) else {
                return Some(None);
            };
            Some(Some(own.exact()?.add(&other.exact()?.scale(-1)).map(PwAff::coalesce)))
        });
        let last = gaps.next_back()???;
        let is_level = |gap: Option<Polynomial>| gap.is_none_or(|gap| gap.as_constant() == Some(0));
        gaps.all(|gap| gap.is_some_and(is_level)).then_some(last)
    }

    fn offsets(&mut self) -> impl Iterator<Item = &mut Offset> {
        self.links.iter_mut().filter_map(|link| link.offset.as_mut())
    }

    pub fn at_depth(mut self, depth: usize) -> Place {
        self.offsets().for_each(|offset| offset.known = offset.known.at_depth(depth));
        self
    }

    /// This pointer as a variable holds it, away from the nodes that computed it.
    pub fn held(mut self) -> Place {
        self.offsets().for_each(|offset| (offset.node, offset.local) = (None, false));
        Place { indirect: true, local: false, ..self }
    }

    /// This pointer after it has moved by some unknown number of elements.
    pub fn anywhere(mut self) -> Option<Place> {
        let offset = self.links.last_mut()?.offset.as_mut()?;
        (offset.slack, offset.implied) = (Slack::Any, false);
        Some(self.held())
    }

    pub fn moved(mut self, by: Offset) -> Option<Place> {
        match self.links.last_mut().and_then(|link| link.offset.as_mut()) {
            Some(offset) => *offset = offset.combined(BinaryOp::Add, by),
            None => by.exact()?.as_constant().filter(|&by| by == 0).map(drop)?,
        }
        Some(self)
    }
}

/// Whether elements of the two types have one size and layout.
fn same_layout(a: &Type, b: &Type) -> bool {
    match (&a.kind, &b.kind) {
        (TypeKind::Pointer(a), TypeKind::Pointer(b)) => same_layout(a, b),
        (TypeKind::Array(a, Some(first)), TypeKind::Array(b, Some(second))) => {
            let same_length = first.spelling.is_some() && first.spelling == second.spelling;
            same_layout(a, b) && (same_length || Rc::ptr_eq(first, second))
        }
        (TypeKind::Array(..), _) => false,
        _ => a.is_same_as(b),
    }
}

/// The type of a struct's last member. Older programs give a flexible one the length 0 or 1.
fn flexible(mut ty: Type) -> Type {
    if let TypeKind::Array(_, length) = &mut ty.kind {
        length.take_if(|length| {
            matches!(length.kind, ExprKind::Integer(..=1, _) | ExprKind::Macro { value: ..=1, .. })
        });
    }
    ty
}

fn unknown_target<T>(expr: &Expr) -> Result<T> {
    refuse(
        expr.span,
        format!("it is not known which array {} points into", syntax::quoted(expr, "this pointer")),
        "subscript the array itself, or set the pointer outside the region",
    )
}

impl Walker<'_> {
    /// Follows a pointer or enters an array, of type `ty`, that is kept at `place`.
    fn first_element(&self, mut place: Place, ty: &Type) -> Option<Place> {
        let hop = if syntax::is_array(ty) { Hop::Element } else { Hop::Through };
        let offset = Offset { implied: true, ..self.constant(0).into() };
        place.links.push(Link { hop, ty: pointee(ty)?.clone(), offset: Some(offset) });
        Some(place)
    }

    pub fn place(&mut self, expr: &Expr) -> Result<Place> {
        match &expr.kind {
            ExprKind::Variable(symbol) => Ok(Place::variable(*symbol)),
            ExprKind::Unary(UnaryOp::Deref, pointer) => self.pointer(pointer),
            ExprKind::Index(base, index) => {
                let (base_place, offset) = (self.pointer(base)?, self.offset(index));
                base_place.moved(offset).map_or_else(|| unknown_target(base), Ok)
            }
            ExprKind::Member { base, field, arrow } => {
                let mut place = if *arrow { self.pointer(base)? } else { self.place(base)? };
                let holder = if *arrow { pointee(&base.ty) } else { Some(&base.ty) };
                let record = holder.and_then(|holder| match holder.kind {
                    TypeKind::Record(id) => Some(&self.region.records[id.0]),
                    _ => None,
                });
                let own_bytes = record.is_some_and(|it| !it.is_union && it.members.contains(field));
                let hop = if own_bytes { Hop::Field } else { Hop::SharedField }(field.clone());
                let mut ty = expr.ty.clone();
                if *arrow && record.is_some_and(|record| record.members.last() == Some(field)) {
                    ty = flexible(ty);
                }
                place.links.push(Link { hop, ty, offset: None });
                Ok(place)
            }
            _ => unknown_target(expr),
        }
    }

    /// The place that a pointer variable points to here.
    pub fn pointer_variable(&mut self, id: SymbolId) -> Option<Place> {
        let symbol = self.region.symbol(id);
        match self.bindings.get(&id).map(|binding| &binding.value) {
            Some(Value::Pointer(place)) => Some(place.clone().at_depth(self.depth())),
            Some(_) => None,
            None if !syntax::is_pointer(&symbol.ty) || !self.can_follow(id) => None,
            None if matches!(symbol.storage, Storage::Region | Storage::Helper) => None,
            None => {
                let place = self.first_element(Place::variable(id), &symbol.ty)?;
                if self.lessons.moving.contains(&id) { place.anywhere() } else { Some(place) }
            }
        }
    }

    /// The place that a pointer or array expression points to.
    pub fn pointer(&mut self, expr: &Expr) -> Result<Place> {
        let place = match &expr.kind {
            ExprKind::Variable(symbol) if !syntax::is_array(&expr.ty) => {
                let local = self.effects.written.contains(symbol);
                self.pointer_variable(*symbol).map(|place| Place { local, ..place })
            }
            ExprKind::Variable(_)
            | ExprKind::Index(..)
            | ExprKind::Member { .. }
            | ExprKind::Unary(UnaryOp::Deref, _) => {
                let holder = self.place(expr)?;
                // A pointer variable that is reached by its address may have any value.
                let followed = !holder.links.is_empty() || syntax::is_array(&expr.ty);
                self.first_element(holder, &expr.ty).filter(|_| followed)
            }
            ExprKind::Unary(UnaryOp::Address, operand) => Some(self.place(operand)?),
            ExprKind::Binary(operator @ (BinaryOp::Add | BinaryOp::Sub), left, right) => {
                let (base, by) =
                    if pointee(&left.ty).is_some() { (left, right) } else { (right, left) };
                self.stepped_pointer(base, *operator, by)?
            }
            ExprKind::Cast(_, operand) => Some(self.pointer_as(operand, &expr.ty)?),
            ExprKind::Step { target, .. } => self.pointer(target)?.anywhere(),
            ExprKind::Conditional(test, yes, no) if !syntax::has_side_effects(expr) => {
                let outcomes = self.outcomes(test, false);
                let conditional = self.conditional;
                self.conditional |= !outcomes.exact;
                let yes = self.within(&outcomes.holds, |this| this.pointer(yes));
                let no = self.within(&outcomes.fails, |this| this.pointer(no));
                self.conditional = conditional;
                self.either_place(&outcomes, yes?, &no?)
            }
            _ => None,
        };
        place.map_or_else(|| unknown_target(expr), Ok)
    }

    fn stepped_pointer(
        &mut self,
        base: &Expr,
        operator: BinaryOp,
        by: &Expr,
    ) -> Result<Option<Place>> {
        let (place, offset) = (self.pointer(base)?, self.offset(by));
        Ok(place.moved(Offset::from(self.constant(0)).combined(operator, offset)))
    }

    /// A pointer converted to the type `to`, which must not change what an element is.
    pub fn pointer_as(&mut self, expr: &Expr, to: &Type) -> Result<Place> {
        if pointee(&expr.ty).zip(pointee(to)).is_some_and(|(a, b)| same_layout(a, b)) {
            return self.pointer(expr);
        }
        refuse(
            expr.span,
            format!(
                "{} is converted to a pointer of another type",
                syntax::quoted(expr, "a value")
            ),
            "convert it before the region",
        )
    }

    /// The place that an assignment, `++` or `--` makes its pointer target point to.
    pub fn assigned_pointer(&mut self, expr: &Expr) -> Option<Place> {
        let place = match &expr.kind {
            ExprKind::Assign(None, target, value) => self.pointer_as(value, &target.ty).ok(),
            ExprKind::Assign(Some(operator), target, by) => {
                self.stepped_pointer(target, *operator, by).ok()?
            }
            ExprKind::Step { target, up, .. } => {
                let by = self.constant(if *up { 1 } else { -1 }).into();
                self.pointer(target).ok()?.moved(by)
            }
            _ => None,
        };
        place.map(Place::held)
    }

    /// `yes` where the condition holds and otherwise `no`, if they differ in subscripts only.
    pub fn either_place(&self, outcomes: &Outcomes, yes: Place, no: &Place) -> Option<Place> {
        (yes.key() == no.key()).then_some(())?;
        let mut place = yes.at_depth(self.depth()).held();
        for (offset, other) in place.offsets().zip(no.links.iter().flat_map(|link| &link.offset)) {
            let chosen = offset.exact().zip(other.exact()).and_then(|(yes, no)| {
                let same = yes.add(&no.scale(-1)).as_constant() == Some(0);
                (same || outcomes.exact).then(|| self.choice(&outcomes.holds, yes, no))?
            });
            offset.implied &= other.implied;
            match chosen {
                Some(known) => offset.known = known,
                None => offset.slack = Slack::Any,
            }
        }
        Some(place)
    }

    /// How many elements one pointer is beyond another, if both lead into one row.
    pub fn distance(&mut self, to: &Expr, from: &Expr) -> Option<Polynomial> {
        self.pointer(to).ok()?.beyond(&self.pointer_as(from, &to.ty).ok()?)
    }
}

/// Appends the selection of a field to an lvalue's text, with `->` for `[0].`.
pub fn push_field(text: &mut String, name: &str) {
    *text = match text.strip_suffix("[0]") {
        Some(pointer) => format!("{pointer}->{name}"),
        None => format!("{text}.{name}"),
    };
}
