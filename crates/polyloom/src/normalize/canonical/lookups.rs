//! A look-up through a pointer to a row becomes one in the array itself.
//!
//! ```c
//! row = table + y * w; for (…) sum += row[bin[i]];
//!     →    at = y * w; row = table + at; for (…) sum += table[at + bin[i]];
//! ```
//!
//! A subscript that data decides stays in the text. So would the pointer, and with it all the loops
//! in its scope would be one statement.

use super::Pass;
use super::edit::{self, binary, wide};
use super::liveness::{Place, Replacement};
use crate::ir::region::SymbolId;
use crate::ir::syntax::{self, Symbols};
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt, StmtKind, UnaryOp};
use crate::ir::types::TypeKind;

pub(super) fn run(pass: &mut Pass, place: &Place) -> Option<Replacement> {
    let (id, value) = edit::assignment(place.stmt).filter(|it| place.stmt.declared() == [it.0])?;
    let (base, offset) = base_and_offset(value)?;
    let pointer = pass.variable(id);
    (place.after.iter().any(Stmt::has_loop) && pointer.ty.stands_for(&base.ty)).then_some(())?;
    let written = pass.written(place.after);
    // The model refuses a region that changes a pointer in memory which it follows.
    let mut is_computed =
        |it: &Expr| !matches!(it.kind, ExprKind::Variable(_) | ExprKind::Member { .. });
    let is_steady = pass.is_hidden(id)
        && !written.contains(&id)
        && pass.is_fixed(base, &written)
        && !base.any(&mut is_computed)
        && !syntax::has_side_effects(offset);
    let data = data_variables(place.after);
    (is_steady && edit::count(place.after, |it| looked_up(it, id, &data).is_some()) > 0)
        .then_some(())?;

    let mut rest = place.after.to_vec();
    let offset = wide(offset.clone());
    let at = pass.variable_like(id, offset.ty.decayed());
    for stmt in &mut rest {
        stmt.each_expression_mut(&mut |expr| {
            edit::rewrite(expr, &mut |node| {
                let index = wide(looked_up(node, id, &data)?.clone());
                let index = Expr { span: index.span, ..binary(at.clone(), BinaryOp::Add, index) };
                Some(Expr::made(ExprKind::Index(base.clone().into(), index.into()), &node.ty))
            });
        });
    }
    pass.make_names_unique(&mut rest, place.stmt);
    let declared = |variable: Expr, value| {
        let (id, span) = (variable.variable()?, place.stmt.span);
        Some(Stmt::made(
            StmtKind::Declare(id, vec![Expr { span, ..variable.assigned(value) }]),
            span,
        ))
    };
    let moved = binary(base.clone(), BinaryOp::Add, at.clone());
    let statements = [vec![declared(at, offset)?, declared(pointer, moved)?], rest].concat();
    pass.changes += 1;
    Some(Replacement { statements, absorbed: place.after.len(), done: 2 })
}

/// The parts of `base + offset` or `&base[offset]`.
fn base_and_offset(pointer: &Expr) -> Option<(&Expr, &Expr)> {
    let (base, offset) = match &pointer.kind {
        ExprKind::Binary(BinaryOp::Add, base, offset) => (base, offset),
        ExprKind::Unary(UnaryOp::Address, element) => match &element.kind {
            ExprKind::Index(base, offset) => (base, offset),
            _ => return None,
        },
        _ => return None,
    };
    offset.ty.as_integer().map(|_| (&**base, &**offset))
}

/// The subscript, if the node subscripts the pointer with data.
fn looked_up<'e>(node: &'e Expr, pointer: SymbolId, data: &Symbols) -> Option<&'e Expr> {
    let ExprKind::Index(base, index) = &node.kind else { return None };
    (base.variable() == Some(pointer) && is_data(index, data)).then_some(index)
}

/// A declared array does not count, since it may be a table of offsets that the model reads.
fn is_data(value: &Expr, data: &Symbols) -> bool {
    value.any(&mut |node| match &node.kind {
        ExprKind::Index(base, _) | ExprKind::Unary(UnaryOp::Deref, base) => !base.ty.is_array(),
        ExprKind::Variable(id) => data.contains(id),
        _ => matches!(node.ty.kind, TypeKind::Float(_)),
    })
}

/// The numbers that the statements compute from data or in floating point.
fn data_variables(list: &[Stmt]) -> Symbols {
    let mut data = Symbols::new();
    loop {
        let known = data.len();
        for stmt in list {
            stmt.walk(&mut |node| {
                let id = syntax::assigned_variable(node).filter(|_| node.ty.is_arithmetic());
                data.extend(id.filter(|_| is_data(node, &data)));
            });
        }
        if data.len() == known {
            return data;
        }
    }
}
