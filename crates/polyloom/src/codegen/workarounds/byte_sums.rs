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

/// Whether the code has such a sum of absolute differences of bytes. A gang would compute it in
/// 32 bits, and take several times as long.
pub fn has_distances(body: &[Stmt]) -> bool {
    let is_distance = |value: &Value| match (&value.op, &value.operands[..]) {
        (Op::Runtime("pl_distance"), _) => true,
        (Op::Library { name, .. }, [difference]) if &**name == "abs" => {
            let is_byte = |it: &Value| it.ty.bytes() == Some(1);
            difference.op == Op::Binary(BinaryOp::Sub) && difference.operands.iter().all(is_byte)
        }
        _ => false,
    };
    let is_sum = |stmt: &Stmt| {
        matches!(&stmt.kind, Kind::For(header) if header.unrolling == Some("PL_ROLLED"))
            && stmt.values().into_iter().any(|it| it.any(&is_distance))
    };
    body.iter().any(|it| it.any(&is_sum))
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
