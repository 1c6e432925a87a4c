//! Keeps gcc 12 from dropping the rounding of a `double` to a `float` that is then widened again.
//!
//! It does so where it makes a vector of two neighbours in straight code, as in the last iterations
//! of a loop or in two channels. Unrolling and fusion make such code of `sum += 0.3 * a[i]`. So the
//! `float` is combined with a zero that the compiler cannot see.

use crate::ir::types::{Float, Type, TypeKind};
use crate::loops::{Op, Value};
use crate::model::scop::Scop;

/// Hides the result of a cast or an assignment that narrows, unless nothing can read it back.
pub fn shield(scop: &Scop, value: &mut Value) {
    // A microcontroller has no vectors of doubles.
    if scop.region.dialect.is_uncached || !is(&value.ty, Float::Single) {
        return;
    }
    let is_read = |target: &Value| {
        let mut accesses = scop.statements.iter().flat_map(|it| &it.accesses);
        target.address().is_none_or(|own| accesses.any(|it| it.reads && it.array == own.array))
    };
    let rounded = |wide: Value| {
        let mut narrow = Op::Convert.of([wide], &Type::plain(value.ty.kind.clone()));
        narrow.wrap(Op::Opaque);
        narrow
    };
    match (&value.op, &value.operands[..]) {
        (Op::Cast(_) | Op::Convert, [wide]) if needs_rounding(scop, wide) => value.wrap(Op::Opaque),
        (Op::Assign(op), [target, wide]) if is(&wide.ty, Float::Double) && is_read(target) => {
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

/// Whether it is a `double` that varies, and no `float` which a buffer holds in a wider type.
fn needs_rounding(scop: &Scop, value: &Value) -> bool {
    let is_widened =
        value.address().is_some_and(|it| is(&scop.array(it.array).element, Float::Single));
    is(&value.ty, Float::Double) && !is_widened && !value.is_literal()
}

fn is(ty: &Type, float: Float) -> bool {
    matches!(ty.kind, TypeKind::Float(own) if own == float)
}
