//! Selects, masked operands and hidden arguments as C. All three work on the bits of a value, so
//! they have no branch and raise no flag.

use super::lines::Line;
use super::printer::Printer;
use super::value::{Values, malformed};
use crate::ir::operators::Printed;
use crate::ir::print::Binding;
use crate::ir::tree::{BinaryOp, UnaryOp};
use crate::ir::types::{Float, Type, TypeKind};
use crate::loops::{Mask, Name, Op, Value};
use polyloom_isl::Result;

/// Declares `zero`, the name that masks and hidden arguments use.
pub fn declare_zero(printer: &Printer, zero: &str) -> Line {
    let (spare, int) = (printer.require("PL_SPARE"), printer.int());
    Line::Declare(format!("{spare} const {int} {zero} = {}();", printer.require("pl_unknown_zero")))
}

/// The value, whose `operands` are printed.
pub fn print(values: &Values, value: &Value, operands: &[Printed]) -> Result<Printed> {
    let call = |it, arguments: &[Printed]| Printed::call(&values.printer.require(it), arguments);
    let zero = Printed::primary(values.zero);
    let [select, hide] = match value.ty.kind {
        TypeKind::Float(Float::Single) => [Some("pl_select_float"), Some("pl_hide_float")],
        TypeKind::Float(Float::Double) => [Some("pl_select_double"), Some("pl_hide_double")],
        _ => [None, None],
    };
    Ok(match (&value.op, operands) {
        (Op::Select(flag), [test, yes, no]) => keeping(flag, test, |test| {
            call(select.unwrap_or("pl_select"), &[test, yes.clone(), no.clone()])
        }),
        (Op::Eager(op, flag), [left, right]) => {
            let op = if *op == BinaryOp::And { BinaryOp::BitAnd } else { BinaryOp::BitOr };
            keeping(flag, left, |left| left.binary(op, right))
        }
        (Op::Masked(mask, spare), [operand]) => {
            let live = call("PL_LIVE", &[holds(mask, &zero).ok_or_else(|| malformed(value))?]);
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
