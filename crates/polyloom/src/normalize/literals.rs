//! A compound literal whose value is taken becomes a variable that is set field by field.
//!
//! ```c
//! return (vec){x, y};    →    vec at3; return at3.x = x, at3.y = y, at3;
//! ```

use super::{Context, records};
use crate::ir::effects::Effects;
use crate::ir::region::Storage;
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt, StmtKind};

pub fn run(context: &mut Context, list: &mut Vec<Stmt>) {
    for mut stmt in std::mem::take(list) {
        statement(context, &mut stmt, list);
        list.push(stmt);
    }
}

/// Adds the declarations that have to come `before` the statement.
fn statement(context: &mut Context, stmt: &mut Stmt, before: &mut Vec<Stmt>) {
    let is_result = matches!(stmt.kind, StmtKind::Return(_));
    for expr in stmt.expressions_mut() {
        context.replace_literals(expr, is_result, before);
    }
    let starts = match &mut stmt.kind {
        StmtKind::Block(list) => return run(context, list),
        StmtKind::For { init, .. } => init.len(),
        _ => 0,
    };
    for (at, child) in stmt.children_mut().into_iter().enumerate() {
        let mut own = Vec::new();
        statement(context, child, if at < starts { before } else { &mut own });
        if !own.is_empty() {
            own.push(child.clone());
            *child = Stmt::made(StmtKind::Block(own), child.span);
        }
    }
}

impl Context<'_> {
    /// `is_value` says that the expression is only copied, so that it need not be an object.
    fn replace_literals(&mut self, expr: &mut Expr, is_value: bool, before: &mut Vec<Stmt>) {
        if is_value && let Some(sequence) = self.literal(expr, before) {
            self.unspellable.insert(expr.extent.start);
            *expr = sequence;
        }
        let takes_values = match &expr.kind {
            ExprKind::SizeOf(..) => return,
            // The variable's padding would go to memory with it.
            ExprKind::Assign(None, target, _) => {
                !records::is_record(&target.ty)
                    || !crate::ir::syntax::reaches_memory(target)
                    || records::unpadded_size(self.site, &target.ty).is_some()
            }
            ExprKind::Conditional(..) | ExprKind::Binary(BinaryOp::Comma, ..) => is_value,
            // As in `(bits){x}.i`.
            ExprKind::Member { base, .. } => {
                is_value && expr.ty.is_arithmetic() && self.is_union(base)
            }
            ExprKind::Binary(..) | ExprKind::Cast(..) => expr.ty.is_arithmetic(),
            kind => matches!(kind, ExprKind::Call(..)),
        };
        let first = usize::from(expr.stores());
        for (at, operand) in expr.operands_mut().into_iter().enumerate() {
            self.replace_literals(operand, takes_values && at >= first, before);
        }
    }

    fn is_union(&self, expr: &Expr) -> bool {
        self.site.program.layout(&expr.ty).is_some_and(|it| it.is_union)
    }

    fn literal(&mut self, expr: &Expr, before: &mut Vec<Stmt>) -> Option<Expr> {
        let (site, ExprKind::Cast(_, list)) = (self.site, &expr.kind) else { return None };
        let ExprKind::List(items) = &list.kind else { return None };
        let is_in_callee = site.is_in_callee(expr.extent.start);
        let definition = match is_in_callee && self.is_union(expr) {
            true => expr.extent,
            false => records::plain(site, &expr.ty)?.1,
        };
        // C leaves the order of the items open.
        let is_unordered = items.len() > 1 && !Effects::of(site.program, list).writes.is_empty();
        (!is_unordered
            && !expr.ty.is_volatile
            && records::is_assignable(site.program, &expr.ty)
            && (is_in_callee || site.can_declare(&expr.ty)))
        .then_some(())?;
        self.assumptions.rely_on(definition).and(self.assumptions.rely_on_type(&expr.ty)).ok()?;
        let storage = if is_in_callee { Storage::Helper } else { Storage::Region };
        let (variable, mut assignments) =
            (self.add(None, expr.ty.decayed(), storage, expr.span), Vec::new());
        self.flatten(variable.clone(), Some(list), &mut assignments)?;
        before.push(Stmt::made(StmtKind::Declare(variable.variable()?, Vec::new()), expr.span));
        Some(
            assignments.into_iter().rfold(variable, |rest, first| {
                first.joined(BinaryOp::Comma, rest, expr.ty.decayed())
            }),
        )
    }
}
