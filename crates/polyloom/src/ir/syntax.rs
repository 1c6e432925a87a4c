//! Questions about the shape of expressions and statements.

use super::region::SymbolId;
use super::tree::{BinaryOp, Callee, Expr, ExprKind, Stmt, StmtKind, UnaryOp};
use super::types::{Integer, Rank, Type, TypeKind};
use std::collections::BTreeSet;

pub type Symbols = BTreeSet<SymbolId>;

pub const INT: Integer = Integer { rank: Rank::Int, signed: true, bits: 32 };

pub fn promoted(ty: Integer) -> Integer {
    if ty.rank < Rank::Int { INT } else { ty }
}

/// The type that the usual arithmetic conversions give two integer operands.
pub fn common_type(left: &Expr, right: &Expr) -> Option<Integer> {
    let (left, right) = (promoted(left.ty.as_integer()?), promoted(right.ty.as_integer()?));
    Some(if (left.bits, !left.signed) >= (right.bits, !right.signed) { left } else { right })
}

/// Whether the node is a comparison or a logical operator, and so is 0 or 1.
pub fn is_logical(expr: &Expr) -> bool {
    use BinaryOp::{And, Eq, Ge, Gt, Le, Lt, Ne, Or};
    matches!(
        expr.kind,
        ExprKind::Unary(UnaryOp::Not, _)
            | ExprKind::Binary(Lt | Gt | Le | Ge | Eq | Ne | And | Or, ..)
    )
}

/// What an assignment, `++` or `--` writes.
pub fn target(expr: &Expr) -> Option<&Expr> {
    match &expr.kind {
        ExprKind::Assign(_, target, _) | ExprKind::Step { target, .. } => Some(target),
        _ => None,
    }
}

pub fn is_lvalue(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Member { base, arrow, .. } => *arrow || is_lvalue(base),
        kind => matches!(
            kind,
            ExprKind::Variable(_) | ExprKind::Index(..) | ExprKind::Unary(UnaryOp::Deref, _)
        ),
    }
}

pub fn assigned_variable(expr: &Expr) -> Option<SymbolId> {
    target(expr)?.variable()
}

pub fn has_side_effects(expr: &Expr) -> bool {
    expr.any(&mut Expr::stores)
}

pub fn variables(expr: &Expr) -> Symbols {
    let mut all = Symbols::new();
    expr.each_part(&mut |node| all.extend(node.variable()));
    all
}

pub fn mentions(expr: &Expr, symbols: &Symbols) -> bool {
    expr.any(&mut |node| node.variable().is_some_and(|symbol| symbols.contains(&symbol)))
}

/// Whether two expressions without side effects are the same tree.
pub fn same(a: &Expr, b: &Expr) -> bool {
    use ExprKind::*;
    let same_node = match (&a.kind, &b.kind) {
        (Integer(_, a), Integer(_, b))
        | (Constant(a), Constant(b))
        | (Macro { name: a, .. }, Macro { name: b, .. })
        | (Cast(a, _), Cast(b, _))
        | (Member { field: a, .. }, Member { field: b, .. })
        | (Call(Callee::Pure(a), _), Call(Callee::Pure(b), _)) => a == b,
        (Call(Callee::Helper(a), _), Call(Callee::Helper(b), _)) => a == b,
        (Variable(a), Variable(b)) => a == b,
        (Unary(a, _), Unary(b, _)) => a == b,
        (Binary(a, ..), Binary(b, ..)) => a == b,
        (Index(..), Index(..)) | (Conditional(..), Conditional(..)) => true,
        _ => false,
    };
    let (a, b) = (a.operands(), b.operands());
    same_node && a.len() == b.len() && a.into_iter().zip(b).all(|(a, b)| same(a, b))
}

/// What a comparison shows if it `holds`, or else fails: that one operand is less than the other by
/// at least so much.
pub fn ordering(test: &Expr, holds: bool) -> Option<(&Expr, &Expr, i64)> {
    let ExprKind::Binary(operator, left, right) = &test.kind else { return None };
    match (operator, holds) {
        (BinaryOp::Lt, true) | (BinaryOp::Ge, false) => Some((left, right, 1)),
        (BinaryOp::Le, true) | (BinaryOp::Gt, false) => Some((left, right, 0)),
        (BinaryOp::Gt, true) | (BinaryOp::Le, false) => Some((right, left, 1)),
        (BinaryOp::Ge, true) | (BinaryOp::Lt, false) => Some((right, left, 0)),
        _ => None,
    }
}

/// Whether the expression has a subscript, a dereference or a call that could hold one.
pub fn reaches_memory(expr: &Expr) -> bool {
    expr.any(&mut |node| {
        matches!(
            node.kind,
            ExprKind::Index(..)
                | ExprKind::Unary(UnaryOp::Deref, _)
                | ExprKind::Member { arrow: true, .. }
                | ExprKind::Call(Callee::Helper(_), _)
        )
    })
}

pub fn is_pointer(ty: &Type) -> bool {
    matches!(ty.kind, TypeKind::Pointer(_))
}

/// The operands of a chain of `operator`, left to right.
pub fn chain(expr: &Expr, operator: BinaryOp) -> Vec<&Expr> {
    match &expr.kind {
        ExprKind::Binary(found, left, right) if *found == operator => {
            [chain(left, operator), chain(right, operator)].concat()
        }
        _ => vec![expr],
    }
}

/// The expression and all its parts that are evaluated whenever it is.
pub fn certain_nodes(expr: &Expr) -> Vec<&Expr> {
    let operands = match &expr.kind {
        ExprKind::Conditional(test, ..)
        | ExprKind::Binary(BinaryOp::And | BinaryOp::Or, test, _) => vec![&**test],
        _ => expr.operands(),
    };
    [expr].into_iter().chain(operands.into_iter().flat_map(certain_nodes)).collect()
}

/// The expression for a message: its spelling in quotes, or else `otherwise`.
pub fn quoted(expr: &Expr, otherwise: &str) -> String {
    expr.spelling.as_ref().map_or(otherwise.into(), |text| format!("`{text}`"))
}

pub fn is_loop(stmt: &Stmt) -> bool {
    matches!(stmt.kind, StmtKind::For { .. } | StmtKind::DoWhile(..))
}

/// Whether the statement holds a `break` of a loop around it.
pub fn breaks(stmt: &Stmt) -> bool {
    matches!(stmt.kind, StmtKind::Break)
        || !is_loop(stmt) && stmt.children().into_iter().any(breaks)
}

/// Whether the statement holds a `continue` of a loop around it.
pub fn continues(stmt: &Stmt) -> bool {
    matches!(stmt.kind, StmtKind::Continue)
        || !is_loop(stmt) && stmt.children().into_iter().any(continues)
}

/// The statement without braces around it.
pub fn alone(code: &Stmt) -> &Stmt {
    match &code.kind {
        StmtKind::Block(body) if body.len() == 1 => alone(&body[0]),
        _ => code,
    }
}

/// The value of a statement that only returns one.
pub fn returned(code: &Stmt) -> Option<&Expr> {
    match &alone(code).kind {
        StmtKind::Return(value) => value.as_ref(),
        _ => None,
    }
}

/// A loop's body as a list.
pub fn as_list(stmt: &Stmt) -> &[Stmt] {
    match &stmt.kind {
        StmtKind::Block(body) => body,
        _ => std::slice::from_ref(stmt),
    }
}

/// The expressions that may step a loop's iterator, most likely first.
pub fn steppers<'a>(
    condition: Option<&'a Expr>,
    step: Option<&'a Expr>,
    body: &'a Stmt,
) -> Vec<&'a Expr> {
    let mut found = Vec::new();
    condition.into_iter().for_each(|test| {
        test.walk(&mut |node| {
            found.extend(matches!(node.kind, ExprKind::Step { .. }).then_some(node))
        });
    });
    if found.is_empty() {
        found.extend(step.into_iter().flat_map(|step| chain(step, BinaryOp::Comma)));
    }
    if let Some(Stmt { kind: StmtKind::Expr(last), .. }) = as_list(body).last()
        && found.is_empty()
        && !continues(body)
    {
        found.push(last);
    }
    found.retain(|expr| assigned_variable(expr).is_some());
    found.sort_by_key(|expr| {
        let iterator = assigned_variable(expr).into_iter().collect();
        !condition.is_some_and(|test| mentions(test, &iterator))
    });
    found
}
