//! The branches that data steers. The model makes one statement of each, with all that it holds.

use super::{Pass, edit};
use crate::diag::Span;
use crate::ir::syntax::{self, Symbols};
use crate::ir::tree::{Expr, ExprKind, Stmt, StmtKind, UnaryOp};
use crate::ir::types::TypeKind;
use std::collections::BTreeSet;

/// The variables of a region that change with its data.
pub(super) struct Steering {
    changing: Symbols,
    data: Symbols,
}

impl Steering {
    pub fn of(pass: &Pass, body: &[Stmt]) -> Steering {
        let mut steering = Steering { changing: pass.written(body), data: Symbols::new() };
        let mut assignments = Vec::new();
        for stmt in body {
            stmt.walk(&mut |node| {
                assignments.extend(syntax::assigned_variable(node).map(|id| (id, node)))
            });
        }
        while let Some(at) =
            assignments.iter().position(|(_, it)| it.ty.target().is_none() && steering.is_data(it))
        {
            steering.data.insert(assignments.swap_remove(at).0);
        }
        steering
    }

    /// Whether it is an `if` whose test differs from one iteration to the next, and is not affine.
    fn steers(&self, stmt: &Stmt) -> bool {
        matches!(&stmt.kind, StmtKind::If(test, ..) if self.is_data(test))
    }

    /// The variables that the steered branches name, and the loops in them.
    pub fn contents(&self, body: &[Stmt]) -> (Symbols, BTreeSet<Span>) {
        let (mut named, mut loops) = (Symbols::new(), BTreeSet::new());
        let mut pending = Vec::from_iter(body.iter().filter(|it| it.has_loop()));
        while let Some(stmt) = pending.pop() {
            if self.steers(stmt) {
                named.extend(edit::mentioned(std::slice::from_ref(stmt)));
                stmt.each_statement(&mut |it| loops.extend(it.is_loop().then_some(it.span)));
            } else {
                pending.extend(stmt.children());
            }
        }
        (named, loops)
    }

    fn is_data(&self, expr: &Expr) -> bool {
        expr.any(&mut |node| match node.kind {
            ExprKind::Variable(id) if self.data.contains(&id) => true,
            ExprKind::Index(..) | ExprKind::Unary(UnaryOp::Deref, _) | ExprKind::Member { .. } => {
                syntax::mentions(node, &self.changing)
            }
            _ => {
                matches!(node.ty.kind, TypeKind::Float(_)) && syntax::mentions(node, &self.changing)
            }
        })
    }
}
