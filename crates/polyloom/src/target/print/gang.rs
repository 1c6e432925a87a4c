//! Gangs as C with the vector types of GNU C, before the scalar loop that takes what they leave.
//!
//! ```c
//! pl_int i_ = 0;
//! #if PL_VECTOR_BYTES >= 32
//! for (; i_ + 7 < n_; i_ += 8) { /* vector code */ }
//! #endif
//! for (; i_ < n_; i_++) { /* scalar code */ }
//! ```

use super::lines::Line;
use super::printer::Printer;
use super::value::{Values, malformed};
use crate::ir::operators::{Binding, Printed};
use crate::ir::tree::{BinaryOp, UnaryOp};
use crate::loops::{Gang, Index, Inexact, Loop, Simd, Test, Value, VectorType};
use itertools::Itertools;
use polyloom_isl::Result;

/// The header of a loop that takes so many iterations at a time, from where its counter stands.
pub fn head(printer: &Printer, header: &Loop, width: i128) -> String {
    let (counter, sign) = (&header.counter, if header.counts_down { -1 } else { 1 });
    let last_lane = Index::variable(counter).plus(sign * (width - 1), &header.step);
    let [low, high] =
        if header.counts_down { [&header.last, &last_lane] } else { [&last_lane, &header.last] };
    let test = printer.tests(&[Test::Ordered(low.clone(), high.clone())]).concat();
    let operator = if header.counts_down { "-=" } else { "+=" };
    format!("for (; {test}; {counter} {operator} {})", printer.index(&header.step.scaled(width)))
}

/// The loop of a gang around its printed `body`.
pub fn around(printer: &Printer, header: &Loop, gang: &Gang, body: Vec<Line>) -> Result<Vec<Line>> {
    let mut typed = Vec::new();
    for register in &gang.registers {
        let vector = register.vector.as_ref().map(|it| Ok(it.name.to_string()));
        typed.push((
            vector.unwrap_or_else(|| printer.type_name(&register.ty))?,
            register.name.get(),
        ));
    }
    let by_type = typed.into_iter().into_group_map().into_iter().sorted();
    let declarations = by_type.flat_map(|(ty, names)| {
        let lines = names
            .chunks(12)
            .map(|it| Line::Declare(format!("{ty} {};", it.iter().flatten().join(", "))));
        lines.collect_vec()
    });
    let code =
        vec![Line::Block(head(printer, header, gang.width), declarations.chain(body).collect())];
    let code = if gang.overlaps { overlapping(printer, header, gang.width, code) } else { code };
    let code = match gang.inexact {
        Inexact::Kept => code,
        Inexact::Required => Line::guarded(&[printer.require("PL_IS_INEXACT")], code),
        Inexact::Restored => {
            let flags = printer.fresh("flags");
            let [hold, restore] = ["PL_HOLD_FLAGS", "PL_RESTORE_FLAGS"]
                .map(|it| format!("{}({flags});", printer.require(it)));
            Line::scoped([vec![Line::Declare(hold)], code, vec![Line::Plain(restore)]].concat())
        }
    };
    let test = format!("#if {} >= {}", printer.require("PL_VECTOR_BYTES"), gang.vector_bytes);
    Ok([vec![Line::Directive(test)], code, vec![Line::Directive("#endif".into())]].concat())
}

/// A gang's loop, and then the same once more for the iterations at the end, if there are enough.
fn overlapping(printer: &Printer, header: &Loop, width: i128, mut code: Vec<Line>) -> Vec<Line> {
    let (counter, start) = (&header.counter, header.last.clone().offset(1 - width));
    let is_due = [
        Test::Ordered(Index::variable(counter), header.last.clone()),
        Test::Ordered(header.first.clone(), start.clone()),
    ];
    let back = Line::Plain(format!("{counter} = {};", printer.index(&start)));
    let leave = Line::Plain("break;".into());
    code.push(Line::If(printer.tests(&is_due).join(" && "), vec![back], vec![leave]));
    vec![Line::Block("for (;;)".into(), code)]
}

/// The value, whose `operands` are printed.
pub fn operation(
    values: &Values,
    value: &Value,
    op: &Simd,
    vector: &VectorType,
    operands: &[Printed],
) -> Result<Printed> {
    let name = &vector.name;
    Ok(match (op, operands) {
        (Simd::Bits, [only]) => only.cast(name),
        (Simd::Convert, [only]) => {
            Printed::call("__builtin_convertvector", &[only.clone(), Printed::primary(name)])
        }
        // gcc finds one instruction for this, and several for its own builtin.
        (Simd::Widen, [only]) => {
            let lanes = (0..vector.lanes).map(|it| only.subscript(&Printed::primary(it)).text);
            Printed::primary(format!("({name}){{{}}}", lanes.format(", ")))
        }
        (Simd::Shuffle(lanes), both) => {
            let all = both.iter().cloned().chain(lanes.iter().map(Printed::primary)).collect_vec();
            Printed::call("__builtin_shufflevector", &all)
        }
        (Simd::Blend, [mask, yes, no]) => {
            let bits = value.operands[0].vector().ok_or_else(|| malformed(value))?;
            let cast = |it: &Printed, to| if bits.name == *name { it.clone() } else { it.cast(to) };
            let yes = cast(yes, &bits.name).binary(BinaryOp::BitAnd, mask);
            let no =
                cast(no, &bits.name).binary(BinaryOp::BitAnd, &mask.unary(UnaryOp::Complement));
            cast(&yes.binary(BinaryOp::BitOr, &no), name)
        }
        (Simd::At, [first]) => Printed {
            text: format!("*({name} *)&{}", first.bound(Binding::Prefix)),
            binding: Binding::Prefix,
        },
        (Simd::Intrinsic(_, name), all) => macro_call(&values.printer.require(name), all),
        _ => return Err(malformed(value)),
    })
}

/// The commas between a vector's lanes must not part a macro's arguments.
pub fn macro_call(name: &str, arguments: &[Printed]) -> Printed {
    let shielded = |it: &Printed| {
        if it.text.contains('{') { Printed::primary(format!("({})", it.text)) } else { it.clone() }
    };
    Printed::call(name, &arguments.iter().map(shielded).collect_vec())
}
