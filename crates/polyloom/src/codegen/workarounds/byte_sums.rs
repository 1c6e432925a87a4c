//! Short sums over narrow integers, such as a row of absolute differences.
//!
//! gcc has one instruction for these, but finds it only in a loop, and would unroll the loop first.

use crate::ir::tree::BinaryOp;
use crate::loops::{Code, Kind, Loop, Op, RuntimeName, Stmt, Value};

/// The pragma for a sequential loop that is such a sum, or that only runs a few of them. Written
/// out, that one finds their rows once.
pub fn unrolling(header: &Loop, body: &[Stmt]) -> Option<RuntimeName> {
    match body {
        _ if !matches!(header.trip_count(), Some(8 | 16)) => None,
        [Stmt { kind: Kind::Leaf(Some(_), code), .. }] => {
            is_narrow_sum(code).then_some("PL_ROLLED")
        }
        _ => (Stmt::sole_loop(body)?.1.unrolling == Some("PL_ROLLED")).then_some("PL_UNROLLED"),
    }
}

/// Whether it adds a term that is made from 8-bit or 16-bit elements to an integer.
fn is_narrow_sum(code: &[Code]) -> bool {
    let [Code::Evaluate(Value { op: Op::Assign(op), operands, ty, .. })] = code else {
        return false;
    };
    let is_wide = |value: &Value| match value.ty.as_integer() {
        Some(integer) => value.is_in_array() && integer.bits > 16,
        None => value.ty.bytes().is_some(),
    };
    // A total that wraps around is computed in another type.
    let sum = match &operands[1] {
        Value { op: Op::Convert, operands, .. } => &operands[0],
        plain => plain,
    };
    let term = if *op == Some(BinaryOp::Add) {
        sum
    } else if sum.op == Op::Binary(BinaryOp::Add) {
        if sum.operands[0].op == Op::Convert { &sum.operands[1] } else { sum }
    } else {
        return false;
    };
    ty.as_integer().is_some() && !term.any(&is_wide)
}
