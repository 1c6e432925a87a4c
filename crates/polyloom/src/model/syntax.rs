//! [`crate::ir::syntax`] under its old path, with the functions that are now methods of the tree.

pub use crate::ir::syntax::*;

use crate::ir::region::SymbolId;
use crate::ir::tree::{Expr, Stmt};
use crate::ir::types::Type;

pub fn as_variable(expr: &Expr) -> Option<SymbolId> {
    expr.variable()
}

pub fn any(expr: &Expr, test: &impl Fn(&Expr) -> bool) -> bool {
    expr.any(&mut |node| test(node))
}

pub fn is_array(ty: &Type) -> bool {
    ty.is_array()
}

pub fn children(stmt: &Stmt) -> Vec<&Stmt> {
    stmt.children()
}

pub fn each_statement<'a>(stmt: &'a Stmt, visit: &mut impl FnMut(&'a Stmt)) {
    stmt.each_statement(visit)
}
