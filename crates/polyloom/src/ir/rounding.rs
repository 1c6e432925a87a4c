//! Where a helper rounds a `double` to a `float`.
//!
//! gcc 12 may drop such a rounding if the `float` is widened again in straight code, which
//! unrolling and fusion make more of. The output can hide a call's result from it, but not what
//! happens inside the call.

use super::Scope;
use super::region::{Region, SymbolId};
use super::syntax;
use super::tree::{BinaryOp, Callee, Expr, ExprKind, Stmt, StmtKind};
use super::types::{Float, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    None,
    /// Only through the result can it be widened.
    ToResult,
    /// The helper may widen it, store it or pass it on, so it has to be inlined.
    Inside,
}

impl Rounding {
    /// Of a helper whose callees are already in the region.
    pub fn of(region: &Region, result: &Type, body: &[Stmt]) -> Rounding {
        let mut survey = Survey { region, result, rounded: Vec::new(), narrows: false };
        body.iter().for_each(|stmt| survey.collect(stmt));
        // A microcontroller has no vectors of doubles.
        if !survey.narrows || region.dialect.is_uncached {
            Rounding::None
        } else if body.iter().any(|stmt| survey.exposes(stmt)) {
            Rounding::Inside
        } else {
            Rounding::ToResult
        }
    }
}

struct Survey<'a> {
    region: &'a Region,
    result: &'a Type,
    /// The variables that may hold a `float` just as it was rounded.
    rounded: Vec<SymbolId>,
    narrows: bool,
}

impl Survey<'_> {
    fn collect(&mut self, stmt: &Stmt) {
        stmt.each_statement(&mut |inner| {
            self.narrows |=
                syntax::returned(inner).is_some_and(|value| narrows(value, self.result));
        });
        stmt.walk(&mut |node| {
            self.narrows |= self.narrows_operand(node) || self.called(node) != Rounding::None;
            if let ExprKind::Assign(_, target, value) = &node.kind
                && (narrows(value, &target.ty) || self.is_rounded(value))
            {
                self.rounded.extend(holder(target));
            }
        });
    }

    fn called(&self, node: &Expr) -> Rounding {
        match node.kind {
            ExprKind::Call(Callee::Helper(id), _) => self.region.helpers[id.0].rounding,
            _ => Rounding::None,
        }
    }

    fn narrows_operand(&self, node: &Expr) -> bool {
        match &node.kind {
            ExprKind::Cast(_, value) | ExprKind::Assign(_, _, value) => narrows(value, &node.ty),
            ExprKind::Call(Callee::Pure(_), arguments) => {
                arguments.iter().any(|it| narrows(it, &node.ty))
            }
            ExprKind::Call(Callee::Helper(id), arguments) => {
                let mut pairs = arguments.iter().zip(&self.region.helpers[id.0].parameters);
                pairs.any(|(value, &id)| narrows(value, &self.region.symbol(id).ty))
            }
            _ => false,
        }
    }

    /// Whether the value may be a rounded `float`, once the compiler has simplified it.
    fn is_rounded(&self, value: &Expr) -> bool {
        let operands = value.operands();
        value.ty.is_float(Float::Single)
            && match &value.kind {
                _ if syntax::is_lvalue(value) => {
                    holder(value).is_some_and(|id| self.rounded.contains(&id))
                }
                ExprKind::Call(Callee::Helper(_), _) => self.called(value) != Rounding::None,
                ExprKind::Binary(op, left, right)
                    if *op != BinaryOp::Comma && varies(left) && varies(right) =>
                {
                    false
                }
                _ => operands.iter().any(|it| narrows(it, &value.ty) || self.is_rounded(it)),
            }
    }

    /// Whether a rounded `float` may be widened other than through the result. A loop that the
    /// compiler cannot write out is compiled as it is in the original.
    fn exposes(&self, stmt: &Stmt) -> bool {
        if let StmtKind::For { condition: Some(test), .. } = &stmt.kind
            && test.operands().iter().all(|side| varies(side))
        {
            return false;
        }
        let returns_wide = self.result.is_float(Float::Double)
            && syntax::returned(stmt).is_some_and(|value| self.is_rounded(value));
        returns_wide
            || stmt.expressions().iter().any(|expr| expr.any(&mut |it| self.exposes_operand(it)))
            || stmt.children().into_iter().any(|child| self.exposes(child))
    }

    fn exposes_operand(&self, node: &Expr) -> bool {
        let operands = node.operands();
        let has_rounded = operands.iter().any(|it| self.is_rounded(it));
        let is_wide = |it: &Expr| it.ty.is_float(Float::Double);
        match &node.kind {
            ExprKind::Call(Callee::Helper(_), _) => {
                has_rounded || self.narrows_operand(node) || self.called(node) == Rounding::Inside
            }
            ExprKind::Assign(_, target, value)
                if !holder(target).is_some_and(|id| self.region.is_automatic(id)) =>
            {
                self.narrows_operand(node) || self.is_rounded(value)
            }
            ExprKind::Assign(None, _, value) => is_wide(node) && self.is_rounded(value),
            _ => has_rounded && (is_wide(node) || operands.into_iter().any(is_wide)),
        }
    }
}

/// The variable that an lvalue is a part of, unless it is reached through a pointer.
fn holder(lvalue: &Expr) -> Option<SymbolId> {
    match &lvalue.kind {
        ExprKind::Member { base, arrow: false, .. } => holder(base),
        ExprKind::Index(base, _) if base.ty.is_array() => holder(base),
        _ => lvalue.variable(),
    }
}

/// Whether a `double` that varies becomes a `float`.
fn narrows(value: &Expr, to: &Type) -> bool {
    to.is_float(Float::Single) && value.ty.is_float(Float::Double) && varies(value)
}

fn varies(value: &Expr) -> bool {
    value.any(&mut |it| matches!(it.kind, ExprKind::Variable(_) | ExprKind::Call(..)))
}
