//! Subscripts: the part that the walk knows, and what it knows of the part that data decides.

use super::integers::WIDE;
use super::polynomial::{self, Monomial, Polynomial};
use super::runs::Run;
use super::syntax;
use super::walker::{Value, Walker};
use crate::ir::tree::{BinaryOp, Expr, ExprId, ExprKind, UnaryOp};
use crate::ir::types::Integer;
use std::rc::Rc;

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

#[derive(Clone)]
pub enum Slack {
    None,
    /// The least and the greatest value.
    Within(Box<[Polynomial; 2]>),
    Loaded(Index),
    Any,
}

/// What a node reads from an array, times a stride.
#[derive(Clone)]
pub struct Index {
    pub node: ExprId,
    pub stride: (i64, Monomial),
    /// Whether it has so many bits that a multiple of it may overflow.
    is_wide: bool,
    /// Present where the read only starts a run, and the index is anywhere in that.
    pub run: Option<Rc<Run>>,
}

impl From<Polynomial> for Offset {
    fn from(known: Polynomial) -> Offset {
        Offset { known, slack: Slack::None, node: None, implied: false, local: false }
    }
}

impl Offset {
    pub fn exact(&self) -> Option<&Polynomial> {
        matches!(self.slack, Slack::None).then_some(&self.known)
    }

    /// The read that supplies the part which depends on data.
    pub fn index(&self) -> Option<&Index> {
        if let Slack::Loaded(index) = &self.slack { Some(index) } else { None }
    }

    /// This one, with `other` added or subtracted.
    pub fn combined(&self, operator: BinaryOp, other: Offset) -> Offset {
        let other = if operator == BinaryOp::Sub { other.negated() } else { other };
        let slack = match (self.slack.clone(), other.slack) {
            (Slack::None, slack) | (slack, Slack::None) => slack,
            (Slack::Within(a), Slack::Within(b)) => {
                Slack::Within([0, 1].map(|end| a[end].add(&b[end])).into())
            }
            _ => Slack::Any,
        };
        let from_zero = self.exact().and_then(Polynomial::as_constant) == Some(0);
        Offset {
            known: self.known.add(&other.known),
            slack,
            node: other.node.filter(|_| from_zero),
            implied: false,
            local: self.local || other.local,
        }
    }

    fn negated(self) -> Offset {
        let slack = match self.slack {
            Slack::Within(ends) => Slack::Within([1, 0].map(|end| ends[end].scale(-1)).into()),
            Slack::None => Slack::None,
            Slack::Loaded(_) | Slack::Any => Slack::Any,
        };
        Offset { known: self.known.scale(-1), slack, node: None, ..self }
    }
}

impl Walker<'_> {
    /// Whether arithmetic in the type is exact, or at least wraps as addresses do.
    fn suits_addresses(&self, ty: Integer) -> bool {
        !self.is_ring(ty) || ty.bits == 64
    }

    /// What is known of an expression that is added to a pointer.
    pub fn offset(&mut self, expr: &Expr) -> Offset {
        let mut offset = Offset { slack: Slack::Any, ..self.constant(0).into() };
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
        } else if let Some(Value::Between(low, high)) = self.between(expr, ty) {
            offset.slack = Slack::Within([low, high].map(|end| self.constant(end)).into());
        } else if let Some(loaded) = self.attempt(|this| this.loaded(expr, ty)) {
            offset = loaded;
        } else if let Some(ends) = self.attempt(|this| this.both_limits(expr)) {
            offset.slack = Slack::Within(ends.into());
        }
        let local = syntax::mentions(expr, &self.effects.written);
        Offset { node: Some(expr.id), local, ..offset }
    }

    /// The expression, converted to a type, as a multiple of one read of an array plus a known part.
    pub fn loaded(&mut self, expr: &Expr, to: Integer) -> Option<Offset> {
        let from = expr.ty.as_integer()?;
        (to.bits == 64 || (to.min() <= from.min() && from.max() <= to.max())).then_some(())?;
        match &expr.kind {
            ExprKind::Index(..) | ExprKind::Member { .. } | ExprKind::Unary(UnaryOp::Deref, _) => {
                let (stride, is_wide) = ((1, Vec::new()), from.bits > 32);
                let index = Index { node: expr.id, stride, is_wide, run: None };
                Some(Offset { slack: Slack::Loaded(index), ..self.constant(0).into() })
            }
            ExprKind::Variable(symbol) => match &self.bindings.get(symbol)?.value {
                Value::Loaded(offset) => {
                    Some(Offset { known: offset.known.at_depth(self.depth()), ..offset.clone() })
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
        (!index.is_wide && !by.varies()).then_some(())?;
        let mut terms = self.factors(by)?;
        terms.retain(|(constant, _)| *constant != 0);
        let [(constant @ 1.., monomial)] = &terms[..] else { return None };
        let constant = index.stride.0.checked_mul(*constant).filter(|&all| all < 1 << 20)?;
        index.stride = (constant, polynomial::multiply(&index.stride.1, monomial));
        Some(Offset { slack: Slack::Loaded(index), ..self.product(&read.known, by)?.into() })
    }
}
