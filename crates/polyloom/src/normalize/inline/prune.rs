//! Drops the helpers that nothing calls any longer, with their variables, and closes the gaps in
//! the ids.

use crate::ir::effects::Summary;
use crate::ir::region::{Region, SymbolId};
use crate::ir::tree::{Callee, Expr, ExprKind, Stmt, StmtKind};
use crate::ir::types::Type;
use std::collections::BTreeSet;

/// `named` are further ids of the region's own variables.
pub fn run(region: &mut Region, named: &mut [SymbolId]) {
    let mut called = BTreeSet::new();
    add_calls(region, &region.body, &mut called);
    let mut gone = Gone { symbols: Vec::new(), helpers: Vec::new() };
    for (id, helper) in region.helpers.iter().enumerate().filter(|(id, _)| !called.contains(id)) {
        gone.helpers.push(id);
        gone.symbols.extend(&helper.parameters);
        helper
            .body
            .iter()
            .for_each(|stmt| stmt.each_statement(&mut |it| gone.symbols.extend(it.declared())));
    }
    gone.symbols.sort();
    let mut ids = 0..;
    region.helpers.retain(|_| ids.next().is_some_and(|id| called.contains(&id)));
    let mut ids = (0..).map(SymbolId);
    region
        .symbols
        .retain(|_| ids.next().is_some_and(|id| gone.symbols.binary_search(&id).is_err()));
    region.body.iter_mut().for_each(|stmt| gone.statement(stmt));
    region
        .preamble
        .iter_mut()
        .flat_map(|it| &mut it.arrays)
        .chain(named)
        .for_each(|id| gone.symbol(id));
    for symbol in &mut region.symbols {
        gone.ty(&mut symbol.ty);
        symbol.definition.iter_mut().for_each(|value| gone.expr(value));
        symbol
            .temporary
            .iter_mut()
            .flat_map(|it| &mut it.clearing)
            .for_each(|loops| gone.statement(loops));
    }
    // A helper comes after those that it calls.
    for at in 0..region.helpers.len() {
        let helper = &mut region.helpers[at];
        gone.ty(&mut helper.result);
        helper.parameters.iter_mut().for_each(|id| gone.symbol(id));
        helper.body.iter_mut().for_each(|stmt| gone.statement(stmt));
        let helper = &region.helpers[at];
        region.helpers[at].summary = Summary::new(region, &helper.parameters, [], &helper.body);
    }
}

/// Adds the helpers that some statements call, at any depth.
fn add_calls(region: &Region, list: &[Stmt], called: &mut BTreeSet<usize>) {
    for stmt in list {
        stmt.walk(&mut |node| {
            if let ExprKind::Call(Callee::Helper(id), _) = node.kind
                && called.insert(id.0)
            {
                add_calls(region, &region.helpers[id.0].body, called);
            }
        });
    }
}

/// The ids that go, in order.
struct Gone {
    symbols: Vec<SymbolId>,
    helpers: Vec<usize>,
}

impl Gone {
    fn symbol(&self, id: &mut SymbolId) {
        id.0 -= self.symbols.partition_point(|gone| gone < id);
    }

    fn statement(&self, stmt: &mut Stmt) {
        stmt.each_statement_mut(&mut |inner| {
            if let StmtKind::Declare(id, _) = &mut inner.kind {
                self.symbol(id);
            }
            inner.expressions_mut().into_iter().for_each(|expr| self.expr(expr));
        });
    }

    fn expr(&self, expr: &mut Expr) {
        expr.walk_mut(&mut |node| {
            self.ty(&mut node.ty);
            match &mut node.kind {
                ExprKind::Variable(id) => self.symbol(id),
                ExprKind::Call(Callee::Helper(id), _) => {
                    id.0 -= self.helpers.partition_point(|&gone| gone < id.0)
                }
                _ => {}
            }
        });
    }

    fn ty(&self, ty: &mut Type) {
        ty.lengths_mut().into_iter().for_each(|length| self.expr(length));
    }
}
