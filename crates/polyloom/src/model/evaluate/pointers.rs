//! Lvalues and pointers as access paths, and what is known of their subscripts.
//!
//! A pointer must lead into one array, which the text shows. Its subscript is a polynomial, plus a
//! part that data decides: one between two bounds, a multiple of one read, or any at all.

use super::{Evaluator, Outcomes, Value};
use crate::ir::region::{Symbol, SymbolId};
use crate::ir::syntax;
use crate::ir::tree::{BinaryOp, Expr, ExprKind, UnaryOp};
use crate::ir::types::{Integer, Type, TypeKind};
use crate::model::symbolic::{AccessPath, Constraint, Hop, Link, LoadedIndex, Offset, Pick, Slack};
use crate::model::symbolic::{Multiple, ONE, Polynomial, Scoped, WIDE, polynomial};
use crate::model::{Result, refuse};
use itertools::Itertools;
use polyloom_isl::Set;
use std::rc::Rc;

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

impl Evaluator<'_> {
    /// Follows a pointer or enters an array, of type `ty`, that is kept at `path`.
    fn first_element(&self, mut path: AccessPath, ty: &Type) -> Option<AccessPath> {
        let hop = if ty.is_array() { Hop::Element } else { Hop::Through };
        let offset = Offset { implied: true, ..self.cx.constant(0).into() };
        path.links.push(Link { hop, ty: ty.target()?.clone(), offset: Some(offset) });
        Some(path)
    }

    pub fn path(&mut self, expr: &Expr) -> Result<AccessPath> {
        match &expr.kind {
            ExprKind::Variable(symbol) => Ok(AccessPath::variable(*symbol)),
            ExprKind::Unary(UnaryOp::Deref, pointer) => self.pointer(pointer),
            ExprKind::Index(base, index) => {
                let (base_path, offset) = (self.pointer(base)?, self.offset(index));
                base_path.moved(offset).map_or_else(|| unknown_target(base), Ok)
            }
            ExprKind::Member { base, field, arrow } => {
                let mut path = if *arrow { self.pointer(base)? } else { self.path(base)? };
                let holder = if *arrow { base.ty.target() } else { Some(&base.ty) };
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
                path.links.push(Link { hop, ty, offset: None });
                Ok(path)
            }
            _ => unknown_target(expr),
        }
    }

    /// The lvalue that a pointer variable points to here.
    pub fn pointer_variable(&mut self, id: SymbolId) -> Option<AccessPath> {
        let symbol = self.region.symbol(id);
        match self.value(id) {
            Some(Value::Pointer(path)) => Some(path.clone().at_depth(self.cx.depth())),
            Some(_) => None,
            None if !syntax::is_pointer(&symbol.ty) || !self.variables.can_follow(id) => None,
            None if !self.variables.is_outer(id) => None,
            None => {
                if let Some(path) = self.defined_pointer(symbol) {
                    return Some(path);
                }
                let path = self.first_element(AccessPath::variable(id), &symbol.ty)?;
                let moves = self.cx.is_constrained(&Constraint::Moving(id));
                if moves { path.anywhere() } else { Some(path) }
            }
        }
    }

    /// What a pointer that lies at a fixed offset from another points to. The user may have declared
    /// just one of them dead.
    fn defined_pointer(&mut self, symbol: &Symbol) -> Option<AccessPath> {
        let value = symbol.definition.as_ref()?;
        let fate = |it: &Symbol| it.temporary.as_ref().map(|it| it.persists);
        let path = self.on_entry(|this| {
            let path = this.pointer_as(value, &symbol.ty).ok()?;
            let is_exact = path.offsets().all(|offset| offset.exact().is_some());
            (is_exact && fate(this.region.symbol(path.root)) == fate(symbol)).then_some(path)
        });
        path.map(AccessPath::held)
    }

    /// The lvalue that a pointer or array expression points to.
    pub(super) fn pointer(&mut self, expr: &Expr) -> Result<AccessPath> {
        let path = match &expr.kind {
            ExprKind::Variable(symbol) if !expr.ty.is_array() => {
                let local = self.statement_writes.contains(symbol);
                self.pointer_variable(*symbol).map(|path| AccessPath { local, ..path })
            }
            ExprKind::Variable(_)
            | ExprKind::Index(..)
            | ExprKind::Member { .. }
            | ExprKind::Unary(UnaryOp::Deref, _) => {
                let holder = self.path(expr)?;
                // A pointer variable that is reached by its address may have any value.
                let followed = !holder.links.is_empty() || expr.ty.is_array();
                self.first_element(holder, &expr.ty).filter(|_| followed)
            }
            ExprKind::Unary(UnaryOp::Address, operand) => Some(self.path(operand)?),
            ExprKind::Binary(operator @ (BinaryOp::Add | BinaryOp::Sub), left, right) => {
                let (base, by) =
                    if left.ty.target().is_some() { (left, right) } else { (right, left) };
                self.stepped_pointer(base, *operator, by)?
            }
            ExprKind::Cast(_, operand) => Some(self.pointer_as(operand, &expr.ty)?),
            ExprKind::Step { target, .. } => self.pointer(target)?.anywhere(),
            ExprKind::Conditional(test, yes, no) if !syntax::has_side_effects(expr) => {
                let outcomes = self.outcomes(test, false);
                let [yes, no] =
                    [(yes, &outcomes.holds), (no, &outcomes.fails)].map(|(side, part)| {
                        self.perhaps(!outcomes.exact, |this| {
                            this.within(part, |this| this.pointer(side))
                        })
                    });
                self.either_path(&outcomes, yes?, &no?)
            }
            _ => None,
        };
        path.map_or_else(|| unknown_target(expr), Ok)
    }

    fn stepped_pointer(
        &mut self,
        base: &Expr,
        operator: BinaryOp,
        by: &Expr,
    ) -> Result<Option<AccessPath>> {
        let (path, offset) = (self.pointer(base)?, self.offset(by));
        Ok(path.moved(Offset::from(self.cx.constant(0)).combined(operator, offset)))
    }

    /// The lvalue that an assignment, `++` or `--` makes its pointer target point to.
    pub fn assigned_pointer(&mut self, expr: &Expr) -> Option<AccessPath> {
        let path = match &expr.kind {
            ExprKind::Assign(None, target, value) => self.pointer_as(value, &target.ty).ok(),
            ExprKind::Assign(Some(operator), target, by) => {
                self.stepped_pointer(target, *operator, by).ok()?
            }
            ExprKind::Step { target, up, .. } => {
                let by = self.cx.constant(if *up { 1 } else { -1 }).into();
                self.pointer(target).ok()?.moved(by)
            }
            _ => None,
        };
        path.map(AccessPath::held)
    }

    /// `yes` where the condition holds and otherwise `no`, if they differ in subscripts only.
    pub(super) fn either_path(
        &self,
        outcomes: &Outcomes,
        yes: AccessPath,
        no: &AccessPath,
    ) -> Option<AccessPath> {
        (yes.key() == no.key()).then_some(())?;
        let mut path = yes.at_depth(self.cx.depth()).held();
        for (offset, other) in path.offsets_mut().zip(no.offsets()) {
            let chosen = offset.exact().zip(other.exact()).and_then(|(yes, no)| {
                (outcomes.exact || yes.plainly_equals(no))
                    .then(|| self.cx.choice(&outcomes.holds, yes, no))?
            });
            offset.implied &= other.implied;
            match chosen {
                Some(known) => offset.known = known,
                None => offset.slack = Slack::Any,
            }
        }
        Some(path)
    }

    /// How many elements one pointer is beyond another, if both lead into one row.
    pub(super) fn distance(&mut self, to: &Expr, from: &Expr) -> Option<Polynomial> {
        self.pointer(to).ok()?.beyond(&self.pointer_as(from, &to.ty).ok()?)
    }

    /// Where a pointer is the `function`, or else null. One that has moved is null only if it started so.
    pub(super) fn points_to(&mut self, pointer: &Expr, function: Option<&str>) -> Option<Set> {
        (!syntax::has_side_effects(pointer)).then_some(())?;
        let mut holder = self.pointer(pointer).ok()?;
        let Some(links) = holder.pointer_links().checked_sub(1) else {
            // A variable that is defined elsewhere may be weak, and so have no address.
            let is_own = self.region.symbol(holder.root).storage.is_automatic();
            return is_own.then(|| self.cx.domain().space().empty());
        };
        let is_part = function.is_none() && holder.links.len() > links + 1;
        holder.links.truncate(links);
        let same = self.pointer_test(holder, pointer.span, function)?;
        // A program that takes a row or a field from a pointer means that not to be null.
        let text = || "a pointer whose elements have parts is not null".into();
        let is_assumed = is_part && self.attempt(|this| this.cx.avoid(&same, text)).is_some();
        Some(if is_assumed { same.space().empty() } else { same })
    }

    /// Whether arithmetic in the type is exact, or at least wraps as addresses do.
    fn suits_addresses(&self, ty: Integer) -> bool {
        !self.cx.is_ring(ty) || ty.bits == 64
    }

    /// What is known of an expression that is added to a pointer.
    fn offset(&mut self, expr: &Expr) -> Offset {
        let mut offset = Offset { slack: Slack::Any, ..self.cx.constant(0).into() };
        let Some(ty) = expr.ty.as_integer() else { return offset };
        if syntax::has_side_effects(expr) {
            // It stays in the text, whatever its value.
        } else if let Some(known) = self.attempt(|this| this.converted(expr, WIDE)) {
            offset = known.into();
        } else if let ExprKind::Binary(operator @ (BinaryOp::Add | BinaryOp::Sub), left, right) =
            &expr.kind
            && self.suits_addresses(ty)
        {
            offset = self.offset(left).combined(*operator, self.offset(right));
        } else if let Some(ends) = self.between(expr, &expr.ty) {
            offset.slack = Slack::Within(ends.map(|end| self.cx.constant(end)).into());
        } else if let Some(loaded) = self.attempt(|this| this.loaded(expr, ty)) {
            offset = loaded;
        } else if let Some(ends) = self.attempt(|this| {
            let [least, greatest] = this.range_of(expr, &expr.ty);
            Some([least?, greatest?])
        }) {
            offset.pick = self.attempt(|this| this.pick(expr, &ends)).map(Rc::new);
            offset.slack = Slack::Within(ends.into());
        }
        let local = syntax::mentions(expr, &self.statement_writes);
        Offset { node: Some(expr.id), local, ..offset }
    }

    /// A subscript that lies between the `ends`, as a multiple of a node that a size bounds.
    fn pick(&mut self, expr: &Expr, ends: &[Polynomial; 2]) -> Option<Pick> {
        let (node, stride, ends) = match &expr.kind {
            ExprKind::Binary(BinaryOp::Mul, a, b)
                if self.suits_addresses(expr.ty.as_integer()?) =>
            {
                let (node, stride) = [(a, b), (b, a)].into_iter().find_map(|(node, by)| {
                    (!syntax::mentions(by, &self.statement_writes)).then_some(())?;
                    Some((&**node, self.attempt(|this| this.stride(by))?))
                })?;
                let [least, greatest] = self.range_of(node, &node.ty);
                (node, stride, [least?, greatest?])
            }
            _ => (expr, ONE, ends.clone()),
        };
        ends[1].as_constant().is_none().then_some(())?;
        let [least, greatest] = ends.map(|end| self.cx.affine(&end.at_depth(self.cx.depth())));
        let mut nodes = Vec::new();
        node.walk(&mut |it| nodes.push(it.id));
        Some(Pick { nodes, stride, ends: [least?, greatest?] })
    }

    fn stride(&mut self, expr: &Expr) -> Option<Multiple> {
        let value = self.converted(expr, WIDE)?;
        self.as_stride(&value)
    }

    /// The polynomial as one product of sizes and a positive constant.
    fn as_stride(&mut self, value: &Polynomial) -> Option<Multiple> {
        (!value.varies()).then_some(())?;
        let terms = self.cx.factors(value)?.into_iter().filter(|(constant, _)| *constant != 0);
        terms.exactly_one().ok().filter(|(constant, _)| *constant > 0)
    }

    /// The expression, converted to a type, as a multiple of one read of an array plus a known part.
    pub fn loaded(&mut self, expr: &Expr, to: Integer) -> Option<Offset> {
        let from = expr.ty.as_integer()?;
        (to.bits == 64 || (to.min() <= from.min() && from.max() <= to.max())).then_some(())?;
        match &expr.kind {
            ExprKind::Index(..) | ExprKind::Member { .. } | ExprKind::Unary(UnaryOp::Deref, _) => {
                let is_wide = from.bits > 32;
                let index =
                    LoadedIndex { node: expr.id, stride: ONE, is_wide, segment: None, count: None };
                Some(Offset { slack: Slack::Loaded(index), ..self.cx.constant(0).into() })
            }
            ExprKind::Variable(symbol) => match self.value(*symbol)? {
                Value::Loaded(offset) => {
                    Some(Offset { known: offset.known.at_depth(self.cx.depth()), ..offset.clone() })
                }
                _ => None,
            },
            ExprKind::Cast(_, operand) => self.loaded(operand, from),
            ExprKind::Binary(operator, left, right) if self.suits_addresses(from) => {
                let (read, known) = match self.attempt(|this| this.converted(right, WIDE)) {
                    Some(known) => (left, known),
                    None if *operator != BinaryOp::Sub => (right, self.converted(left, WIDE)?),
                    None => return None,
                };
                let read = self.loaded(read, from)?;
                match operator {
                    BinaryOp::Add | BinaryOp::Sub => Some(read.combined(*operator, known.into())),
                    BinaryOp::Mul => self.scaled(read, &known),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn scaled(&mut self, read: Offset, by: &Polynomial) -> Option<Offset> {
        let Slack::Loaded(mut index) = read.slack else { return None };
        (!index.is_wide).then_some(())?;
        let (constant, monomial) = &self.as_stride(by)?;
        let constant = index.stride.0.checked_mul(*constant).filter(|&all| all < 1 << 20)?;
        index.stride = (constant, polynomial::multiply(&index.stride.1, monomial));
        Some(Offset { slack: Slack::Loaded(index), ..self.cx.product(&read.known, by)?.into() })
    }
}
