//! Short sums over narrow integers, such as a row of absolute differences.
//!
//! gcc has one instruction for these, but finds it only in a loop, and would unroll the loop first.

use super::actions::{Item, Job};
use super::bounds::Range;
use super::c::Stmt;
use crate::ir::tree::{BinaryOp, Expr, ExprKind, StmtKind};
use crate::target::prelude::Definition;

pub static ROLLED: Definition = Definition {
    name: "PL_ROLLED",
    needs: &[],
    text: r#"#if !defined __clang__ && defined __GNUC__ && __GNUC__ >= 8
#define PL_ROLLED _Pragma("GCC unroll 1")
#else
#define PL_ROLLED
#endif"#,
};

pub static UNROLLED: Definition = Definition {
    name: "PL_UNROLLED",
    needs: &[],
    text: r#"#if !defined __clang__ && defined __GNUC__ && __GNUC__ >= 8
#define PL_UNROLLED _Pragma("GCC unroll 16")
#else
#define PL_UNROLLED
#endif"#,
};

/// Whether a loop with this `code` only runs a few such sums. Written out, it finds their rows once.
pub fn is_block(code: &[Stmt], range: &Range) -> bool {
    matches!(code, [Stmt::Directive(mark), _] if mark.starts_with(ROLLED.name)) && is_vector(range)
}

fn is_vector(range: &Range) -> bool {
    let length = range.first.as_number().zip(range.last.as_number()).map(|(a, b)| b - a + 1);
    matches!(length, Some(8 | 16)) && range.step == 1
}

/// Whether a loop adds a vector's worth of terms, made from 8-bit or 16-bit elements, to an integer.
pub fn is_short(body: &Item, range: &Range) -> bool {
    let Item::Action(action) = body else { return false };
    let Job::Run(run) = &action.job else { return false };
    let StmtKind::Expr(Expr { kind: ExprKind::Assign(op, sum, value), .. }) = &run.body.code.kind
    else {
        return false;
    };
    let adds =
        *op == Some(BinaryOp::Add) || matches!(value.kind, ExprKind::Binary(BinaryOp::Add, ..));
    let mut is_narrow = true;
    value.walk(&mut |node| {
        let is_element = run.place(node.id).is_some_and(|place| !place.coordinates.is_empty());
        is_narrow &= node.ty.as_integer().is_some_and(|ty| !is_element || ty.bits <= 16)
            || node.ty.bytes().is_none();
    });
    is_vector(range) && adds && is_narrow && sum.ty.as_integer().is_some()
}
