//! Selects, masked operands and hidden arguments as C. All three work on the bits of a value, so
//! they have no branch and raise no flag.

use super::lines::Line;
use super::operators::Printed;
use super::printer::Printer;
use super::value::{Values, malformed};
use crate::ir::print::Binding;
use crate::ir::tree::{BinaryOp, UnaryOp};
use crate::ir::types::{Float, Type, TypeKind};
use crate::loops::{Definition, Mask, Name, Op, Value};
use crate::target::prelude::INT;
use polyloom_isl::Result;

static SELECT: Definition = Definition {
    name: "pl_select",
    needs: &[],
    text: "static inline int pl_select(int pl_test, int pl_a, int pl_b) { return (pl_a & -pl_test) | (pl_b & (pl_test - 1)); }",
};

static SELECT_FLOAT: Definition = Definition {
    name: "pl_select_float",
    needs: &[],
    text: "/* The bits of pl_a if pl_test is 1, and of pl_b if it is 0, with no branch. */
static inline float pl_select_float(int pl_test, float pl_a, float pl_b) {
  union { float pl_value; int pl_bits; } pl_x = {pl_a}, pl_y = {pl_b};
  pl_x.pl_bits = (pl_x.pl_bits & -pl_test) | (pl_y.pl_bits & ~-pl_test);
  return pl_x.pl_value;
}",
};

static SELECT_DOUBLE: Definition = Definition {
    name: "pl_select_double",
    needs: &[&INT],
    text: "/* The bits of pl_a if pl_test is 1, and of pl_b if it is 0, with no branch. */
static inline double pl_select_double(pl_int pl_test, double pl_a, double pl_b) {
  union { double pl_value; pl_int pl_bits; } pl_x = {pl_a}, pl_y = {pl_b};
  pl_x.pl_bits = (pl_x.pl_bits & -pl_test) | (pl_y.pl_bits & ~-pl_test);
  return pl_x.pl_value;
}",
};

static LIVE: Definition = Definition {
    name: "PL_LIVE",
    needs: &[],
    text: "/* Where a result is not used, its operands become harmless, unless the build ignores flags and traps. */
#if defined __NO_TRAPPING_MATH__ || defined __FAST_MATH__
#define PL_LIVE(pl_test) ((void)(pl_test), 1)
#else
#define PL_LIVE(pl_test) (pl_test)
#endif",
};

static ZERO: Definition = Definition {
    name: "pl_unknown_zero",
    needs: &[&INT],
    text: "/* What is combined with it is hidden from the compiler, which cannot evaluate it on its own. */
static inline pl_int pl_unknown_zero(void) {
#ifndef __FAST_MATH__
  volatile
#endif
  pl_int pl_zero = 0;
  return pl_zero;
}",
};

static HIDE_FLOAT: Definition = Definition {
    name: "pl_hide_float",
    needs: &[&INT],
    text: "static inline float pl_hide_float(float pl_a, pl_int pl_zero) {
  union { float pl_value; int pl_bits; } pl_x = {pl_a};
  pl_x.pl_bits ^= (int)pl_zero;
  return pl_x.pl_value;
}",
};

static HIDE_DOUBLE: Definition = Definition {
    name: "pl_hide_double",
    needs: &[&INT],
    text: "static inline double pl_hide_double(double pl_a, pl_int pl_zero) {
  union { double pl_value; pl_int pl_bits; } pl_x = {pl_a};
  pl_x.pl_bits ^= pl_zero;
  return pl_x.pl_value;
}",
};

/// Declares `zero`, the name that masks and hidden arguments use.
pub fn declare_zero(printer: &Printer, zero: &str) -> Line {
    printer.constant(zero, format!("{}()", printer.require(&ZERO)))
}

/// The value, whose `operands` are printed.
pub fn print(values: &Values, value: &Value, operands: &[Printed]) -> Result<Printed> {
    let call = |it, arguments: &[Printed]| Printed::call(&values.printer.require(it), arguments);
    let zero = Printed::primary(values.zero);
    let [select, hide] = match value.ty.kind {
        TypeKind::Float(Float::Single) => [Some(&SELECT_FLOAT), Some(&HIDE_FLOAT)],
        TypeKind::Float(Float::Double) => [Some(&SELECT_DOUBLE), Some(&HIDE_DOUBLE)],
        _ => [None, None],
    };
    Ok(match (&value.op, operands) {
        (Op::Select(flag), [test, yes, no]) => keeping(flag, test, |test| {
            call(select.unwrap_or(&SELECT), &[test, yes.clone(), no.clone()])
        }),
        (Op::Eager(op, flag), [left, right]) => {
            let op = if *op == BinaryOp::And { BinaryOp::BitAnd } else { BinaryOp::BitOr };
            keeping(flag, left, |left| left.binary(op, right))
        }
        (Op::Masked(mask, spare), [operand]) => {
            let live = call(&LIVE, &[holds(mask, &zero).ok_or_else(|| malformed(value))?]);
            match select {
                Some(select) => call(select, &[live, operand.clone(), Printed::primary(spare)]),
                None => operand.binary(BinaryOp::BitAnd, &live.unary(UnaryOp::Minus)),
            }
        }
        (Op::Opaque, [operand]) => {
            let ty = values.printer.type_name(&Type::plain(value.ty.kind.clone()))?;
            match hide {
                Some(hide) => call(hide, &[operand.clone(), zero]),
                None if value.ty.as_integer().is_some() => {
                    operand.binary(BinaryOp::BitXor, &zero).cast(&ty)
                }
                None => {
                    let text = format!(
                        "*(volatile {ty} *)&({ty}){{{}}}",
                        operand.bound(Binding::Assignment)
                    );
                    Printed { text, binding: Binding::Prefix }
                }
            }
        }
        _ => return Err(malformed(value)),
    })
}

/// What `join` makes of a test, which is first put in the `flag` if there is one.
fn keeping(flag: &Option<Name>, test: &Printed, join: impl FnOnce(Printed) -> Printed) -> Printed {
    match flag.as_ref().map(Printed::primary) {
        Some(flag) => flag.assign(None, test).binary(BinaryOp::Comma, &join(flag.clone())),
        None => join(test.clone()),
    }
}

/// Whether the mask holds, as 0 or 1. If clang saw that a select and a mask inside it have one
/// test, it would drop the mask, so each flag is combined with the `zero`.
fn holds(mask: &Mask, zero: &Printed) -> Option<Printed> {
    let one = |(flag, is_set): &(Name, bool)| {
        let set = Printed::primary(flag).binary(BinaryOp::BitXor, &zero.cast("int"));
        if *is_set { set } else { set.binary(BinaryOp::BitXor, &Printed::primary(1)) }
    };
    mask.iter().map(one).reduce(|outer, inner| outer.binary(BinaryOp::BitAnd, &inner))
}
