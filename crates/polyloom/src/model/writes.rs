//! The variables that some code assigns to.

use super::syntax::{Symbols, as_variable, assigned_variable, each_statement, steppers};
use crate::ir::region::{Region, Storage, SymbolId};
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt, StmtKind, UnaryOp};
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Writes {
    /// How many assignments each has. To take its address counts as one.
    pub counts: BTreeMap<SymbolId, usize>,
    /// Those with an assignment other than `++`, `--`, `+=` and `-=`.
    pub replaced: Symbols,
    pub addressed: Symbols,
    pub declared: Symbols,
    /// Those that might be the iterator of a loop in the code.
    pub counters: Symbols,
}

impl Writes {
    pub fn of<'a>(statements: impl IntoIterator<Item = &'a Stmt>) -> Writes {
        let mut writes = Writes::default();
        for stmt in statements {
            stmt.walk(&mut |node| writes.note(node));
            each_statement(stmt, &mut |inner| writes.note_statement(inner));
        }
        writes
    }

    /// What a helper assigns outside itself changes unseen, just as if its address were taken.
    pub fn of_region(region: &Region) -> Writes {
        let in_helpers = || region.helpers.iter().flat_map(|helper| &helper.body);
        let mut writes = Writes::of(region.body.iter().chain(in_helpers()));
        let assigned = Writes::of(in_helpers()).symbols().into_iter();
        writes
            .addressed
            .extend(assigned.filter(|&id| region.symbol(id).storage != Storage::Helper));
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
            ExprKind::Unary(UnaryOp::Address, operand) => {
                as_variable(operand).inspect(|symbol| self.addressed.extend([*symbol]))
            }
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
