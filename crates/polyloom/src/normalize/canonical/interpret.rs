//! Runs code on known integers. It gives up where a value would wrap around.

use super::edit;
use crate::ir::region::SymbolId;
use crate::ir::syntax;
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt, StmtKind, UnaryOp};
use crate::ir::types::Rank;
use std::collections::BTreeMap;

#[derive(Clone, Default)]
pub struct State(pub BTreeMap<SymbolId, i128>);

impl State {
    pub fn run(&mut self, stmt: &Stmt) -> Option<()> {
        match &stmt.kind {
            StmtKind::Expr(_) | StmtKind::Declare(..) => {
                stmt.expressions().into_iter().try_for_each(|expr| self.value(expr).map(drop))
            }
            StmtKind::Block(list) => list.iter().try_for_each(|stmt| self.run(stmt)),
            StmtKind::If(test, yes, no) => match self.value(test)? {
                0 => no.iter().try_for_each(|no| self.run(no)),
                _ => self.run(yes),
            },
            _ => None,
        }
    }

    pub fn value(&mut self, expr: &Expr) -> Option<i128> {
        let value = match &expr.kind {
            ExprKind::Integer(value, _) | ExprKind::Macro { value, .. } => *value,
            ExprKind::Variable(id) => *self.0.get(id)?,
            ExprKind::Cast(_, operand) | ExprKind::Unary(UnaryOp::Plus, operand) => {
                self.value(operand)?
            }
            ExprKind::Unary(UnaryOp::Minus, operand) => -self.value(operand)?,
            ExprKind::Unary(UnaryOp::Complement, operand) => !self.value(operand)?,
            ExprKind::Unary(UnaryOp::Not, operand) => (self.value(operand)? == 0).into(),
            ExprKind::Conditional(test, yes, no) => {
                let side = if self.value(test)? != 0 { yes } else { no };
                self.value(side)?
            }
            ExprKind::Binary(op, left, right) | ExprKind::Assign(Some(op), left, right) => {
                self.binary(*op, left, right)?
            }
            ExprKind::Assign(None, _, value) => self.value(value)?,
            ExprKind::Step { target, up, .. } => self.value(target)? + if *up { 1 } else { -1 },
            _ => return None,
        };
        let ty = expr.ty.as_integer()?;
        let value = if ty.rank == Rank::Bool { (value != 0).into() } else { value };
        (ty.min()..=ty.max()).contains(&value).then_some(())?;
        let Some(target) = syntax::target(expr) else { return Some(value) };
        let old = self.0.insert(target.variable()?, value);
        if matches!(expr.kind, ExprKind::Step { prefix: false, .. }) { old } else { Some(value) }
    }

    fn binary(&mut self, op: BinaryOp, left: &Expr, right: &Expr) -> Option<i128> {
        let a = self.value(left)?;
        if op == BinaryOp::And && a == 0 || op == BinaryOp::Or && a != 0 {
            return Some((a != 0).into());
        }
        let b = self.value(right)?;
        (syntax::common_type(left, right)?.signed || a.min(b) >= 0).then_some(())?;
        Some(match op {
            BinaryOp::Mul => a.checked_mul(b)?,
            BinaryOp::Div => a.checked_div(b)?,
            BinaryOp::Rem => a.checked_rem(b)?,
            BinaryOp::Add => a + b,
            BinaryOp::Sub => a - b,
            BinaryOp::Shl => (0..31).contains(&b).then(|| a << b)?,
            BinaryOp::Shr => (0..31).contains(&b).then(|| a >> b)?,
            BinaryOp::Lt => (a < b).into(),
            BinaryOp::Gt => (a > b).into(),
            BinaryOp::Le => (a <= b).into(),
            BinaryOp::Ge => (a >= b).into(),
            BinaryOp::Eq => (a == b).into(),
            BinaryOp::Ne => (a != b).into(),
            BinaryOp::BitAnd => a & b,
            BinaryOp::BitXor => a ^ b,
            BinaryOp::BitOr => a | b,
            BinaryOp::And | BinaryOp::Or => (b != 0).into(),
            BinaryOp::Comma => b,
        })
    }
}

/// Tests that the macros in the statements have the values that a run has taken for them.
pub fn pinned_macros(list: &[Stmt]) -> Vec<Expr> {
    let mut tests = Vec::new();
    for stmt in list {
        stmt.walk(&mut |node| {
            if let ExprKind::Macro { value, .. } = node.kind {
                tests.push(edit::binary(node.clone(), BinaryOp::Eq, edit::literal(value)));
            }
        });
    }
    tests
}
