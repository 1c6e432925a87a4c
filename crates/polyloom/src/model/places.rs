//! Lvalues and pointers as paths from a variable.

use super::conditions::Outcomes;
use super::effects::Touch;
use super::integers::WIDE;
use super::parameters::Entry;
use super::polynomial::Polynomial;
use super::spelling::Style;
use super::syntax::{self, pointee};
use super::walker::{Value, Walker};
use super::{Result, refuse};
use crate::front::region::{Storage, SymbolId};
use crate::front::tree::{BinaryOp, Expr, ExprId, ExprKind, UnaryOp};
use crate::front::types::{Integer, Type, TypeKind};
use polyloom_isl::Set;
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

/// A subscript: `known`, plus what `slack` allows.
#[derive(Clone)]
pub struct Offset {
    pub known: Polynomial,
    pub slack: Slack,
    /// The node that has its value.
    pub node: Option<ExprId>,
    /// Whether it is the 0 that `*` and `->` imply.
    pub implied: bool,
    /// Whether it names a variable that the current statement writes, and so must stay in the text.
    pub local: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Slack {
    None,
    Between(i64, i64),
    /// What this node reads from an array.
    Loaded(ExprId),
    Any,
}

/// The condition under which parameters are loaded through one pointer.
pub struct Load {
    reached: Set,
    /// As C, unless it always holds.
    guard: Option<String>,
}

impl Offset {
    pub fn exact(&self) -> Option<&Polynomial> {
        (self.slack == Slack::None).then_some(&self.known)
    }

    fn negated(self) -> Offset {
        let slack = match self.slack {
            Slack::Between(low, high) => Slack::Between(-high, -low),
            Slack::None => Slack::None,
            Slack::Loaded(_) | Slack::Any => Slack::Any,
        };
        Offset { known: self.known.scale(-1), slack, node: None, ..self }
    }

    fn add(&self, other: Offset) -> Offset {
        let slack = match (self.slack, other.slack) {
            (Slack::None, slack) | (slack, Slack::None) => slack,
            (Slack::Between(a, b), Slack::Between(c, d)) => Slack::Between(a + c, b + d),
            _ => Slack::Any,
        };
        let from_zero = self.exact().and_then(Polynomial::as_constant) == Some(0);
        let node = other.node.filter(|_| from_zero);
        Offset {
            known: self.known.add(&other.known),
            slack,
            node,
            implied: false,
            local: self.local || other.local,
        }
    }
}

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
            Some(offset) => *offset = offset.add(by),
            None => by.exact()?.as_constant().filter(|&by| by == 0).map(drop)?,
        }
        Some(self)
    }
}

/// Whether elements of the two types have one size and layout.
fn same_layout(a: &Type, b: &Type) -> bool {
    match (&a.kind, &b.kind) {
        (TypeKind::Integer(a), TypeKind::Integer(b)) => a == b,
        (TypeKind::Float(a), TypeKind::Float(b)) | (TypeKind::Complex(a), TypeKind::Complex(b)) => {
            a == b
        }
        (TypeKind::Record(a), TypeKind::Record(b)) => a == b,
        (TypeKind::Pointer(a), TypeKind::Pointer(b)) => same_layout(a, b),
        (TypeKind::Array(a, Some(first)), TypeKind::Array(b, Some(second))) => {
            let same_length = first.spelling.is_some() && first.spelling == second.spelling;
            same_layout(a, b) && (same_length || Rc::ptr_eq(first, second))
        }
        _ => false,
    }
}

fn unknown_target<T>(expr: &Expr) -> Result<T> {
    refuse(
        expr.span,
        format!("it is not known which array {} points into", syntax::quoted(expr, "this pointer")),
        "subscript the array itself, or set the pointer outside the region",
    )
}

impl Walker<'_> {
    pub fn exact_offset(known: Polynomial) -> Offset {
        Offset { known, slack: Slack::None, node: None, implied: false, local: false }
    }

    /// Follows a pointer or enters an array, of type `ty`, that is kept at `place`.
    fn first_element(&self, mut place: Place, ty: &Type) -> Option<Place> {
        let hop = if syntax::is_array(ty) { Hop::Element } else { Hop::Through };
        let offset = Offset { implied: true, ..Self::exact_offset(self.constant(0)) };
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
                let own_bytes = holder.is_some_and(|holder| {
                    let TypeKind::Record(id) = holder.kind else { return false };
                    let record = &self.region.records[id.0];
                    !record.is_union && record.members.contains(field)
                });
                let hop = if own_bytes { Hop::Field } else { Hop::SharedField }(field.clone());
                place.links.push(Link { hop, ty: expr.ty.clone(), offset: None });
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
                let yes = self.within(&outcomes.holds, |this| this.pointer(yes))?;
                let no = self.within(&outcomes.fails, |this| this.pointer(no))?;
                self.either_place(&outcomes, yes, &no)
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
        Ok(place.moved(if operator == BinaryOp::Sub { offset.negated() } else { offset }))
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
                let by = Self::exact_offset(self.constant(if *up { 1 } else { -1 }));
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

    /// What is known of an expression that is added to a pointer.
    fn offset(&mut self, expr: &Expr) -> Offset {
        let mut offset = Offset { slack: Slack::Any, ..Self::exact_offset(self.constant(0)) };
        let Some(ty) = expr.ty.as_integer() else { return offset };
        if syntax::has_side_effects(expr) {
            // It stays in the text, whatever its value.
        } else if let Some(known) = self.attempt(|this| this.converted(expr, WIDE)) {
            offset = Self::exact_offset(known);
        } else if let ExprKind::Binary(operator @ (BinaryOp::Add | BinaryOp::Sub), left, right) =
            &expr.kind
            && (ty.signed || ty.bits == 64)
        {
            let (left, right) = (self.offset(left), self.offset(right));
            offset = left.add(if *operator == BinaryOp::Sub { right.negated() } else { right });
        } else if let Some(Value::Between(low, high)) = self.between(expr, ty) {
            offset.slack = Slack::Between(low, high);
        } else if let Some(node) = self.loaded(expr, ty) {
            offset.slack = Slack::Loaded(node);
        }
        Offset {
            node: Some(expr.id),
            local: syntax::mentions(expr, &self.effects.written),
            ..offset
        }
    }

    /// The read of an array whose value the expression still has after conversion to a type.
    pub fn loaded(&self, expr: &Expr, to: Integer) -> Option<ExprId> {
        let from = expr.ty.as_integer()?;
        (to.min() <= from.min() && from.max() <= to.max()).then_some(())?;
        match &expr.kind {
            ExprKind::Index(..) | ExprKind::Member { .. } | ExprKind::Unary(UnaryOp::Deref, _) => {
                Some(expr.id)
            }
            ExprKind::Variable(symbol) => match self.bindings.get(symbol)?.value {
                Value::Loaded(node) => Some(node),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn watch_variable(&mut self, symbol: SymbolId, writes: bool) {
        let declared = self.region.symbol(symbol);
        if declared.address_escapes {
            let touch = Touch::new(Place::variable(symbol), declared.span, self.domain.clone());
            self.watched.push(Touch { writes, ..touch });
        }
    }

    /// An integer in memory that the region does not change, such as `image->width`, as a parameter.
    pub fn load(&mut self, expr: &Expr) -> Option<Polynomial> {
        let place = self.place(expr).ok()?;
        let storage = self.region.symbol(place.root).storage;
        if matches!(storage, Storage::Region | Storage::Helper | Storage::ThreadLocal)
            || place.links.is_empty()
            || self.lessons.variable.contains(&place.key())
        {
            return None;
        }
        let (code, pointers) = self.fixed_lvalue(&place, Style::Code)?;
        let (words, _) = self.fixed_lvalue(&place, Style::Words)?;
        let subscripted = place.links.iter().flat_map(|link| &link.offset).any(|at| !at.implied);
        let guard = match pointers.last() {
            _ if subscripted => self.exact_guard(&code)?,
            Some(pointer) => self.struct_guard(pointer, &pointers)?,
            None => None,
        };
        let value = guard.map_or(code.clone(), |guard| format!("(({guard}) ? {code} : 0)"));
        let touch = Touch::new(place, expr.span, self.domain.clone());
        self.watched.push(Touch { doubtful: self.conditional, ..touch });
        self.parameter(Entry::new(&words, value, expr.ty.as_integer()))
    }

    /// A condition under which the original reads `lvalue`, and which holds wherever this code runs.
    fn exact_guard(&mut self, lvalue: &str) -> Option<Option<String>> {
        let reached = self.domain.params().coalesce();
        let loads = self.loads.entry(lvalue.into()).or_default();
        if let Some(load) = loads.iter().find(|load| reached.is_subset(&load.reached) == Ok(true)) {
            return Some(load.guard.clone());
        }
        if self.conditional {
            return None;
        }
        let guard = match reached.plain_is_universe().ok()? {
            true => None,
            false => Some(self.parameters.spell_set(&reached, Style::Code).ok()?),
        };
        loads.push(Load { reached, guard: guard.clone() });
        Some(guard)
    }

    /// A condition under which the fields behind `pointer` can be read. So that each field is one
    /// parameter there is one for all uses: that of the first, or else that no pointer is null.
    fn struct_guard(&mut self, pointer: &str, pointers: &[String]) -> Option<Option<String>> {
        if !self.lessons.loaded_early.contains(pointer) {
            let guard = self.exact_guard(pointer);
            if guard.is_some() && self.loads[pointer].len() == 1 {
                return guard;
            }
            self.lessons.loaded_early.insert(pointer.into());
        }
        Some(Some(pointers.join(" && ")))
    }

    /// The text of a place whose subscripts are fixed, and of each pointer followed on the way.
    fn fixed_lvalue(&mut self, place: &Place, style: Style) -> Option<(String, Vec<String>)> {
        let (mut text, mut pointers) = (self.region.symbol(place.root).name.clone(), Vec::new());
        for link in &place.links {
            if link.hop == Hop::Through {
                pointers.push(text.clone());
            }
            match (&link.hop, &link.offset) {
                (Hop::Field(name) | Hop::SharedField(name), _) => push_field(&mut text, name),
                (_, offset) => {
                    let known = offset.as_ref()?.exact().filter(|known| !known.varies())?;
                    let subscript = self.affine(known)?;
                    text += &format!("[{}]", self.parameters.spell(&subscript, style).ok()?);
                }
            }
        }
        Some((text, pointers))
    }
}

/// Appends the selection of a field to an lvalue's text, with `->` for `[0].`.
pub fn push_field(text: &mut String, name: &str) {
    *text = match text.strip_suffix("[0]") {
        Some(pointer) => format!("{pointer}->{name}"),
        None => format!("{text}.{name}"),
    };
}
