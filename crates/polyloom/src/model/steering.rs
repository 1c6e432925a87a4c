//! Which variables and helpers of a region the walk has to follow.

use super::syntax::{
    Symbols, assigned_variable, children, each_statement, is_pointer, reaches_memory,
};
use crate::ir::region::{FunctionId, Region, Storage, SymbolId};
use crate::ir::tree::{Callee, Expr, ExprKind, Stmt, StmtKind};
use std::collections::{BTreeMap, BTreeSet};

/// For each helper, whether it and all that it calls name nothing but their own plain variables,
/// and demand nothing of them.
pub fn self_contained_helpers(region: &Region) -> Vec<bool> {
    let mut contained = vec![true; region.helpers.len()];
    loop {
        let outside = |node: &Expr| match node.kind {
            ExprKind::Variable(symbol) => {
                region.symbol(symbol).storage != Storage::Helper || is_pointer(&node.ty)
            }
            ExprKind::Call(Callee::Helper(FunctionId(callee)), _) => !contained[callee],
            _ => is_pointer(&node.ty) || node.ty.is_volatile,
        };
        let next = region.helpers.iter().map(|helper| {
            let mut found = false;
            helper.body.iter().for_each(|stmt| stmt.walk(&mut |node| found |= outside(node)));
            for stmt in &helper.body {
                each_statement(stmt, &mut |it| found |= matches!(it.kind, StmtKind::Require(_)));
            }
            !found
        });
        let next: Vec<bool> = next.collect();
        if next == contained {
            return contained;
        }
        contained = next;
    }
}

/// The variables whose values may decide an address or the flow of control, and those of them that
/// may decide an address. The others are not worth following, and stay as the user wrote them.
pub fn steering_variables(region: &Region, self_contained: &[bool]) -> (Symbols, Symbols) {
    let (mut addresses, mut tests): (Vec<&Expr>, Vec<&Expr>) = Default::default();
    let mut sources: BTreeMap<SymbolId, Vec<&Expr>> = BTreeMap::new();
    for stmt in region.body.iter().chain(region.helpers.iter().flat_map(|helper| &helper.body)) {
        each_statement(stmt, &mut |inner| match &inner.kind {
            StmtKind::If(test, ..) | StmtKind::Require(test) => tests.push(test),
            StmtKind::For { condition, step, .. } => tests.extend(condition.iter().chain(step)),
            _ => {}
        });
        stmt.walk(&mut |node| {
            if let Some(symbol) = assigned_variable(node) {
                sources.entry(symbol).or_default().push(node);
            }
            match &node.kind {
                ExprKind::Index(_, index) => addresses.push(index),
                ExprKind::Conditional(test, yes, no)
                    if reaches_memory(yes) || reaches_memory(no) =>
                {
                    tests.push(test);
                }
                ExprKind::Call(Callee::Helper(callee), arguments) if !self_contained[callee.0] => {
                    addresses.extend(arguments);
                }
                _ if is_pointer(&node.ty) => addresses.push(node),
                _ => {}
            }
        });
    }
    let (mut symbols, mut called) = (Symbols::new(), BTreeSet::new());
    let [addressing, steering] = [addresses, tests].map(|mut pending| {
        while let Some(expr) = pending.pop() {
            expr.walk(&mut |node| match node.kind {
                ExprKind::Variable(symbol) if symbols.insert(symbol) => {
                    pending.extend(sources.remove(&symbol).unwrap_or_default());
                }
                ExprKind::Call(Callee::Helper(id), _) if called.insert(id) => {
                    let body = region.helpers[id.0].body.iter();
                    body.for_each(|stmt| pending.extend(results(stmt)));
                }
                _ => {}
            });
        }
        symbols.clone()
    });
    (steering, addressing)
}

fn results(stmt: &Stmt) -> Vec<&Expr> {
    match &stmt.kind {
        StmtKind::Return(value) => value.iter().collect(),
        _ => children(stmt).into_iter().flat_map(results).collect(),
    }
}
