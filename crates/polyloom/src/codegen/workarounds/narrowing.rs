//! Keeps gcc 12 from dropping the rounding of a `double` to a `float` that is then widened again.
//!
//! It does so where it makes a vector of two neighbours in straight code, as in the last iterations
//! of a loop or in two channels. Unrolling and fusion make such code of `sum += 0.3 * a[i]`. So the
//! `float` is combined with a zero that the compiler cannot see. A helper that widens it itself has
//! been inlined: see `ir::rounding`.

use crate::ir::rounding::Rounding;
use crate::ir::types::{Float, Type, TypeKind};
use crate::loops::{Op, Value};
use crate::model::scop::Scop;

/// Hides the result of a cast, an assignment or a call that narrows, unless nothing can read it back.
pub fn shield(scop: &Scop, value: &mut Value) {
    // A microcontroller has no vectors of doubles.
    if scop.region.dialect.is_uncached {
        return;
    }
    if let Op::Helper(id) = value.op {
        let parameters = scop.region.helpers[id.0].parameters.iter();
        for (argument, &id) in value.operands.iter_mut().zip(parameters) {
            if scop.region.symbol(id).ty.is_float(Float::Single) && needs_rounding(scop, argument) {
                *argument = rounded(argument.clone());
            }
        }
    }
    if !value.ty.is_float(Float::Single) {
        return;
    }
    let is_read = |target: &Value| {
        let mut accesses = scop.statements.iter().flat_map(|it| &it.accesses);
        target.address().is_none_or(|own| accesses.any(|it| it.reads && it.array == own.array))
    };
    match (&value.op, &value.operands[..]) {
        (Op::Cast(_) | Op::Convert, [wide]) if needs_rounding(scop, wide) => value.wrap(Op::Opaque),
        (Op::Helper(id), _) if scop.region.helpers[id.0].rounding != Rounding::None => {
            value.wrap(Op::Opaque);
        }
        (Op::Assign(op), [target, wide]) if wide.ty.is_float(Float::Double) && is_read(target) => {
            match *op {
                None if needs_rounding(scop, wide) => value.operands[1] = rounded(wide.clone()),
                Some(op) if !target.has_side_effects() => {
                    let result = Op::Binary(op).of([target.clone(), wide.clone()], &wide.ty);
                    *value = target.clone().assigned(None, rounded(result));
                }
                _ => {}
            }
        }
        _ => {}
    }
}

fn rounded(wide: Value) -> Value {
    let mut narrow = Op::Convert.of([wide], &Type::plain(TypeKind::Float(Float::Single)));
    narrow.wrap(Op::Opaque);
    narrow
}

/// Whether it is a `double` that varies, and no `float` which a buffer holds in a wider type.
fn needs_rounding(scop: &Scop, value: &Value) -> bool {
    let is_widened =
        value.address().is_some_and(|it| scop.array(it.array).element.is_float(Float::Single));
    value.ty.is_float(Float::Double) && !is_widened && !value.is_literal()
}
