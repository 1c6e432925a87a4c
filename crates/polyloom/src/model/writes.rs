//! How often, and in what way, some code assigns to each variable by its name.
//!
//! The analysis of loops needs these counts. What code may write at all is told by
//! [`crate::ir::effects`].

use crate::ir::region::SymbolId;
use crate::ir::syntax::{Symbols, assigned_variable, steppers};
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt, StmtKind, UnaryOp};
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Writes {
    /// How many assignments each has. To take its address counts as one.
    pub counts: BTreeMap<SymbolId, usize>,
    /// Those with an assignment other than `++`, `--`, `+=` and `-=`.
    pub replaced: Symbols,
    pub declared: Symbols,
    /// Those that might be the iterator of a loop in the code.
    pub counters: Symbols,
}

impl Writes {
    pub fn of<'a>(statements: impl IntoIterator<Item = &'a Stmt>) -> Writes {
        let mut writes = Writes::default();
        for stmt in statements {
            stmt.walk(&mut |node| writes.note(node));
            stmt.each_statement(&mut |inner| writes.note_statement(inner));
        }
        writes
    }

    /// What is written from one test of a loop's condition to the next.
    pub fn of_iteration(condition: Option<&Expr>, step: Option<&Expr>, body: &Stmt) -> Writes {
        let mut writes = Writes::of([body]);
        condition.into_iter().chain(step).for_each(|expr| expr.walk(&mut |node| writes.note(node)));
        writes
    }

    fn note(&mut self, node: &Expr) {
        let symbol = match &node.kind {
            ExprKind::Unary(UnaryOp::Address, operand) => operand.variable(),
            _ => assigned_variable(node),
        };
        let Some(symbol) = symbol else { return };
        *self.counts.entry(symbol).or_default() += 1;
        let steps = matches!(
            node.kind,
            ExprKind::Step { .. } | ExprKind::Assign(Some(BinaryOp::Add | BinaryOp::Sub), ..)
        );
        if !steps {
            self.replaced.insert(symbol);
        }
    }

    fn note_statement(&mut self, stmt: &Stmt) {
        match &stmt.kind {
            StmtKind::Declare(symbol, _) => self.declared.extend([*symbol]),
            StmtKind::For { condition, step, body, .. } => {
                let steppers = steppers(condition.as_ref(), step.as_ref(), body);
                self.counters.extend(steppers.into_iter().filter_map(assigned_variable));
            }
            _ => {}
        }
    }

    pub fn symbols(&self) -> Symbols {
        self.counts.keys().copied().collect()
    }
}
