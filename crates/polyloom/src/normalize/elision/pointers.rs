//! Pointers whose values are known, and the fields of new structs, taken out of the trees.
//!
//! A pointer variable is *known* while it holds a block, null, the address of a variable, or the
//! value that an outer pointer had on entry. Its assignments then go, and the value takes the place
//! of each use. A field that the outermost statements set is a variable from then on:
//!
//! ```c
//! p = malloc(…); p->w = n; q = p;    →    w_1 = n;
//! for (…) q->cell[y * q->w + x] = …       for (…) block->cell[y * w_1 + x] = …
//! ```

use crate::ir::region::SymbolId;
use crate::ir::syntax::{self, is_pointer};
use crate::ir::tree::{BinaryOp, Expr, ExprKind, UnaryOp};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

#[derive(Default)]
pub struct Pointers {
    pub known: BTreeMap<SymbolId, Expr>,
    /// For a block or one of the `records`, and the name of a field, the variable.
    pub fields: BTreeMap<(SymbolId, Rc<str>), SymbolId>,
    pub blocks: BTreeSet<SymbolId>,
    /// The struct variables that may be the headers of blocks.
    pub records: BTreeSet<SymbolId>,
}

impl Pointers {
    pub fn block(&self, pointer: &Expr) -> Option<SymbolId> {
        pointer.variable().filter(|id| self.blocks.contains(id))
    }

    pub fn record(&self, place: &Expr) -> Option<SymbolId> {
        place.variable().filter(|id| self.records.contains(id))
    }

    /// The block or record and the name of the field, if that is what the node selects.
    pub fn field(&self, expr: &Expr) -> Option<(SymbolId, Rc<str>)> {
        let ExprKind::Member { base, field, arrow } = &expr.kind else { return None };
        let owner = match (&base.kind, arrow) {
            (ExprKind::Unary(UnaryOp::Address, place), true) => self.record(place),
            (_, true) => self.block(base),
            (ExprKind::Unary(UnaryOp::Deref, pointer), false) => self.block(pointer),
            (_, false) => self.record(base),
        };
        Some((owner?, field.clone()))
    }

    /// Rewrites a node whose value is taken. Says whether anything changed.
    pub fn value(&self, expr: &mut Expr) -> bool {
        let mut is_changed = self.place(expr);
        // A null pointer may stand where the text follows it, which only a variable can.
        if let Some(value) = expr.variable().and_then(|id| self.known.get(&id))
            && !value.is_zero()
        {
            // A block has no type until it is converted.
            let ty = if self.block(value).is_some() { &expr.ty } else { &value.ty };
            *expr = Expr { span: expr.span, ty: ty.clone(), ..value.clone() };
            is_changed = true;
        }
        is_changed
    }

    /// Likewise for a node that is assigned, or whose address is taken.
    pub fn place(&self, expr: &mut Expr) -> bool {
        let has_place = syntax::target(expr).is_some()
            || matches!(expr.kind, ExprKind::Unary(UnaryOp::Address, _));
        let mut is_changed = false;
        for (at, operand) in expr.operands_mut().into_iter().enumerate() {
            is_changed |=
                if has_place && at == 0 { self.place(operand) } else { self.value(operand) };
        }
        let variable = match &expr.kind {
            ExprKind::Unary(UnaryOp::Deref, pointer) => match &pointer.kind {
                ExprKind::Unary(UnaryOp::Address, place) if place.ty.is_same_as(&expr.ty) => {
                    place.variable()
                }
                _ => None,
            },
            _ => self.field(expr).and_then(|field| self.fields.get(&field).copied()),
        };
        if let Some(id) = variable {
            (expr.kind, is_changed) = (ExprKind::Variable(id), true);
        } else if let Some(outcome) = syntax::is_logical(expr).then(|| self.truth(expr)).flatten() {
            let value = i128::from(outcome);
            (expr.kind, is_changed) = (ExprKind::Integer(value, value.to_string().into()), true);
        }
        expr.spelling.take_if(|_| is_changed);
        is_changed
    }

    /// The outcome of a rewritten test that has no effect, if known pointers decide it.
    pub fn truth(&self, test: &Expr) -> Option<bool> {
        use BinaryOp::{And, Eq, Ne, Or};
        let pointer = |it: &Expr| is_pointer(&it.ty).then(|| self.truth(it)).flatten();
        match &test.kind {
            ExprKind::Integer(value, text) if **text == value.to_string() => Some(*value != 0),
            ExprKind::Variable(id) if self.blocks.contains(id) => Some(true),
            ExprKind::Variable(id) => self.known.get(id).filter(|it| it.is_zero()).map(|_| false),
            ExprKind::Unary(UnaryOp::Address, place) => place.variable().map(|_| true),
            ExprKind::Cast(_, operand) if is_pointer(&test.ty) => self.truth(operand),
            ExprKind::Unary(UnaryOp::Not, operand) => self.truth(operand).map(|it| !it),
            ExprKind::Binary(op @ (Eq | Ne), left, right) => {
                let other = if left.is_zero() { right } else { right.is_zero().then_some(left)? };
                pointer(other).map(|is_set| is_set == (*op == Ne))
            }
            ExprKind::Binary(op @ (And | Or), first, second) => match self.truth(first)? {
                outcome if outcome == (*op == Or) => Some(outcome),
                _ => self.truth(second),
            },
            _ => None,
        }
    }
}
