//! New expression trees from the user's.

use crate::ir::tree::{Expr, ExprKind};
use crate::ir::types::{Integer, Rank, Type, TypeKind};

/// A node that is not the user's.
pub fn made(kind: ExprKind, ty: &Type) -> Expr {
    Expr::made(kind, ty)
}

/// `expr` with the operands that `change` gives a value for replaced. `None` if there is none.
pub fn with_operands(expr: &Expr, mut change: impl FnMut(&Expr) -> Option<Expr>) -> Option<Expr> {
    let changed: Vec<_> = expr.operands().into_iter().map(&mut change).collect();
    changed.iter().any(Option::is_some).then_some(())?;
    let mut kind = expr.kind.clone();
    let operands: Vec<&mut Expr> = match &mut kind {
        ExprKind::Unary(_, only) | ExprKind::Cast(_, only) => vec![only],
        ExprKind::Binary(_, left, right) => vec![left, right],
        ExprKind::Conditional(test, yes, no) => vec![test, yes, no],
        ExprKind::Call(_, arguments) => arguments.iter_mut().collect(),
        _ => return None,
    };
    for (operand, changed) in operands.into_iter().zip(changed) {
        if let Some(changed) = changed {
            *operand = changed;
        }
    }
    Some(made(kind, &expr.ty))
}

/// `value` in the type `to`, if both are real numbers.
pub fn converted(value: &Expr, to: &Type) -> Option<Expr> {
    match (&value.ty.kind, &to.kind) {
        (TypeKind::Integer(a), TypeKind::Integer(b)) if a == b => Some(value.clone()),
        (TypeKind::Float(a), TypeKind::Float(b)) if a == b => Some(value.clone()),
        (TypeKind::Integer(_) | TypeKind::Float(_), TypeKind::Integer(_) | TypeKind::Float(_)) => {
            // The user's name for the type may mean something else here.
            let name = Type::plain(to.kind.clone()).specifier()?;
            Some(made(ExprKind::Cast(name.into(), Box::new(value.clone())), to))
        }
        _ => None,
    }
}

pub fn int() -> Type {
    Type::plain(TypeKind::Integer(Integer { rank: Rank::Int, signed: true, bits: 32 }))
}

pub fn number(value: i128) -> Expr {
    made(ExprKind::Integer(value, value.to_string().into()), &int())
}
