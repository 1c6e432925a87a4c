//! A variable that a loop tests, and steps somewhere in its body, is stepped once at the end.
//!
//! ```c
//! while (p < end) { *p++ = a; *p++ = b; }    →    for (; p < end; p += 2) { *p = a; *(p + 1) = b; }
//! ```
//!
//! That makes it the loop's iterator. Each step must be by a literal, and be made in every iteration.

use super::Context;
use crate::ir::region::SymbolId;
use crate::ir::syntax::{self, Symbols};
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt, StmtKind, UnaryOp};
use crate::ir::types::{Rank, Type};

/// So that the sum of a body's steps is an `int` on any target.
const LARGEST_OFFSET: i128 = 1 << 12;

pub fn run(context: &mut Context, list: &mut [Stmt]) {
    let mut addressed = Symbols::new();
    for stmt in list.iter() {
        stmt.walk(&mut |node| {
            if let ExprKind::Unary(UnaryOp::Address, operand) = &node.kind {
                addressed.extend(operand.variable());
            }
        });
    }
    for stmt in list {
        stmt.each_statement_mut(&mut |stmt| _ = move_steps(context, stmt, &addressed));
    }
}

fn move_steps(context: &mut Context, stmt: &mut Stmt, addressed: &Symbols) -> Option<()> {
    let (test, step, body) = match &stmt.kind {
        StmtKind::For { condition: Some(test), step, body, .. } => (test, step.as_ref(), &**body),
        StmtKind::DoWhile(body, test) => (test, None, &**body),
        _ => return None,
    };
    let tested = syntax::variables(test);
    let mut steppers = syntax::steppers(Some(test), step, body).into_iter();
    let has_iterator =
        steppers.any(|it| syntax::assigned_variable(it).is_some_and(|id| tested.contains(&id)));
    let mut has_label = |it: &Stmt| {
        matches!(it.kind, StmtKind::Goto(_) | StmtKind::Labeled(..) | StmtKind::Case(..))
    };
    let jumps = syntax::breaks(body) || syntax::continues(body) || body.any(&mut has_label);
    (!has_iterator && !jumps && !syntax::has_side_effects(test)).then_some(())?;

    let (mut variables, seen) = (Vec::new(), &*context);
    test.walk(&mut |node| variables.extend(is_counter(seen, node).then_some(node)));
    let (moved, mut body) = variables.into_iter().find_map(|variable| {
        let (id, mut body) =
            (variable.variable().filter(|it| !addressed.contains(it))?, body.clone());
        let variable = Expr::at(variable.kind.clone(), variable.ty.clone(), variable.span);
        let mut moved = Moved { context: seen, id, variable, offset: 0, respelled: Vec::new() };
        moved.is_plain(&body).then(|| moved.certain(&mut body))??;
        (moved.offset != 0).then_some((moved, body))
    })?;
    let (op, amount) = moved.amount();
    let Expr { ty, span, .. } = moved.variable.clone();
    let kind = ExprKind::Assign(Some(op), moved.variable.into(), amount.into());
    let (stepper, respelled) = (Expr::at(kind, ty, span), moved.respelled);
    context.unspellable.extend(respelled);
    match &mut stmt.kind {
        StmtKind::For { step, body: own, .. } => {
            *step = Some(match step.take() {
                Some(old) => {
                    let ty = old.ty.clone();
                    stepper.joined(BinaryOp::Comma, old, ty)
                }
                None => stepper,
            });
            **own = body;
        }
        StmtKind::DoWhile(own, _) => {
            let last = Stmt::made(StmtKind::Expr(stepper), span);
            body.kind = StmtKind::Block([syntax::as_list(&body), &[last]].concat());
            **own = body;
        }
        _ => {}
    }
    Some(())
}

/// Whether it is a pointer or an integer of full width, which only its name leads to.
fn is_counter(context: &Context, node: &Expr) -> bool {
    let site = context.site;
    let is_hidden = |id: SymbolId| {
        id.0 < site.program.entities.len()
            && site.entity(id).is_automatic()
            && !site.address_escapes(id)
    };
    let is_wide = node.ty.as_integer().is_some_and(|it| it.rank >= Rank::Int);
    (is_wide || syntax::is_pointer(&node.ty))
        && !node.ty.is_volatile
        && node.variable().is_some_and(is_hidden)
}

/// A walk through one iteration, in which the variable keeps the value that it had at the start.
struct Moved<'a, 'b> {
    context: &'a Context<'b>,
    id: SymbolId,
    variable: Expr,
    /// What the original has added to it so far.
    offset: i128,
    /// The first tokens of the nodes that are replaced.
    respelled: Vec<usize>,
}

impl Moved<'_, '_> {
    /// For a statement that every iteration runs.
    fn certain(&mut self, stmt: &mut Stmt) -> Option<()> {
        if let StmtKind::Expr(Expr {
            kind: ExprKind::Binary(BinaryOp::Comma, left, right), ..
        }) = &stmt.kind
        {
            let alone = |it: &Expr| Stmt::made(StmtKind::Expr(it.clone()), it.span);
            stmt.kind = StmtKind::Block(vec![alone(left), alone(right)]);
        }
        match &mut stmt.kind {
            StmtKind::Block(list) => list.iter_mut().try_for_each(|it| self.certain(it)),
            StmtKind::Expr(expr) if self.step_in(expr).is_some() => {
                self.offset += self.step_in(expr)?;
                self.respelled.push(expr.extent.start);
                stmt.kind = StmtKind::Block(Vec::new());
                (self.offset.abs() <= LARGEST_OFFSET).then_some(())
            }
            StmtKind::Expr(_) | StmtKind::Declare(..) => {
                stmt.expressions_mut().into_iter().try_for_each(|expr| {
                    let mut mentions = 0;
                    expr.walk(&mut |node| mentions += usize::from(self.is_it(node)));
                    let mut certain = syntax::certain_nodes(expr).into_iter();
                    let may_step = mentions == 1 && certain.any(|it| self.step_in(it).is_some());
                    self.replace(expr, may_step)
                })
            }
            _ => {
                let mut outcome = Some(());
                stmt.each_expression_mut(&mut |it| outcome = outcome.and(self.replace(it, false)));
                outcome
            }
        }
    }

    /// Whether the variable stands only in ordinary expressions: in no type, and under no `sizeof`.
    fn is_plain(&self, stmt: &Stmt) -> bool {
        let own = Symbols::from([self.id]);
        let is_in = |ty: &Type| ty.lengths().any(|it| syntax::mentions(it, &own));
        let mut is_plain = true;
        stmt.walk(&mut |node| {
            is_plain &= match &node.kind {
                ExprKind::Statements(_) => false,
                ExprKind::SizeOf(..) | ExprKind::Other(..) => !syntax::mentions(node, &own),
                _ => !is_in(&node.ty),
            }
        });
        let entities = &self.context.site.program.entities;
        let mut sizes = |it: &Stmt| {
            it.declared().iter().filter_map(|id| entities.get(id.0)).any(|it| is_in(&it.ty))
        };
        is_plain && !stmt.any(&mut sizes)
    }

    fn is_it(&self, node: &Expr) -> bool {
        node.variable() == Some(self.id)
    }

    /// What the node adds to the variable, if it is a step by a literal.
    fn step_in(&self, node: &Expr) -> Option<i128> {
        syntax::target(node).filter(|it| self.is_it(it))?;
        match &node.kind {
            ExprKind::Step { up, .. } => Some(if *up { 1 } else { -1 }),
            ExprKind::Assign(Some(op @ (BinaryOp::Add | BinaryOp::Sub)), _, by) => match by.kind {
                ExprKind::Integer(by, _) => Some(if *op == BinaryOp::Add { by } else { -by }),
                _ => None,
            }
            .filter(|_| by.ty.as_integer().is_some_and(|it| it.signed && it.rank == Rank::Int)),
            _ => None,
        }
    }

    /// Fails at a write of the variable, unless that is a step and `may_step`.
    fn replace(&mut self, node: &mut Expr, may_step: bool) -> Option<()> {
        let value = if let Some(by) = self.step_in(node).filter(|_| may_step) {
            let before = self.value();
            self.offset += by;
            (self.offset.abs() <= LARGEST_OFFSET).then_some(())?;
            if matches!(node.kind, ExprKind::Step { prefix: false, .. }) {
                before
            } else {
                self.value()
            }
        } else if syntax::assigned_variable(node) == Some(self.id) {
            return None;
        } else if self.is_it(node) && self.offset != 0 {
            self.value()
        } else {
            // An operand of a comma that no longer steps would draw a warning.
            let may_step = may_step && !matches!(node.kind, ExprKind::Binary(BinaryOp::Comma, ..));
            return node.operands_mut().into_iter().try_for_each(|it| self.replace(it, may_step));
        };
        self.respelled.push(node.extent.start);
        *node = Expr { span: node.span, ..value };
        Some(())
    }

    /// The value that the variable has here in the original.
    fn value(&self) -> Expr {
        let (variable, (op, amount)) = (self.variable.clone(), self.amount());
        if self.offset == 0 {
            variable
        } else {
            variable.joined(op, amount, self.variable.ty.decayed())
        }
    }

    fn amount(&self) -> (BinaryOp, Expr) {
        let op = if self.offset < 0 { BinaryOp::Sub } else { BinaryOp::Add };
        (op, self.context.integer(self.offset.unsigned_abs() as usize, self.variable.span))
    }
}
