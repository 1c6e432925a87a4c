//! What the math functions that some code calls can do besides giving their results.

use crate::ir::effects::Effects;
use crate::ir::library::MathCalls;
use crate::ir::region::Region;
use crate::ir::tree::{Callee, Expr, ExprKind, Stmt};
use crate::loops::{Op, Value};

/// Those in helpers count too.
pub fn in_code<'r>(region: &Region, code: impl IntoIterator<Item = &'r Stmt>) -> MathCalls {
    MathCalls::of(Effects::of_statements(region, code).library_calls.iter().map(String::as_str))
}

/// Of the function that `node` calls, without those in its arguments.
pub fn of_node(region: &Region, node: &Expr) -> MathCalls {
    match &node.kind {
        ExprKind::Call(Callee::Helper(id), _) => in_code(region, &region.helpers[id.0].body),
        ExprKind::Call(Callee::Pure(name) | Callee::Storing(name), _) => MathCalls::of([&**name]),
        _ => MathCalls::default(),
    }
}

pub fn of_value(region: &Region, value: &Value) -> MathCalls {
    match &value.op {
        Op::Helper(id) => in_code(region, &region.helpers[id.0].body),
        Op::Library { name, .. } => MathCalls::of([&**name]),
        _ => MathCalls::default(),
    }
}

/// Whether the value that `errno` ends with depends on the order of the calls.
pub fn sets_two_codes(region: &Region) -> bool {
    let calls = in_code(region, &region.body);
    calls.sets_edom && calls.sets_erange
}

pub fn sets_errno<'r>(region: &Region, code: impl IntoIterator<Item = &'r Stmt>) -> bool {
    let calls = in_code(region, code);
    calls.sets_edom || calls.sets_erange
}
