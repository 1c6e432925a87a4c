//! The code of a leaf as C. A subtree that holds nothing generated keeps the user's spelling.

use super::bases::Bases;
use super::lines::Line;
use super::printer::Printer;
use super::rings::Rings;
use super::{gang, masks};
use crate::ir::operators::{Binding, binary_token};
use crate::ir::operators::{Printed, binary_binding};
use crate::loops::{Address, Code, Index, Name, Op, Placement, Storage, Value};
use itertools::Itertools;
use polyloom_isl::{Error, Result};

#[derive(Clone, Copy)]
pub struct Values<'a> {
    pub printer: Printer<'a>,
    pub storages: &'a [Storage],
    /// The name of a zero that the compiler cannot see.
    pub zero: &'a str,
    pub held: Option<&'a Held>,
}

/// The pointers that the loops around the current place keep in variables.
#[derive(Default)]
pub struct Held {
    pub bases: Bases,
    pub rings: Rings,
}

impl<'a> Values<'a> {
    /// For values that hold nothing generated.
    pub fn plain(printer: Printer<'a>) -> Values<'a> {
        Values { printer, storages: &[], zero: "", held: None }
    }

    /// The `code`, after the declaration of the flags that it uses.
    pub fn leaf(&self, code: &[Code]) -> Result<Vec<Line>> {
        fn flags(value: &Value) -> Vec<&Name> {
            let own = if let Op::Select(flag) | Op::Eager(_, flag) = &value.op {
                flag.as_ref()
            } else {
                None
            };
            own.into_iter().chain(value.operands.iter().flat_map(flags)).collect()
        }
        let flags = code.iter().flat_map(Code::values).flat_map(flags);
        let flags = flags.sorted_by_key(|flag| (flag.len(), *flag)).dedup().join(", ");
        let declaration = (!flags.is_empty()).then(|| Line::Declare(format!("int {flags};")));
        Ok(Line::scoped(declaration.into_iter().chain(self.statements(code)?).collect()))
    }

    fn statements(&self, body: &[Code]) -> Result<Vec<Line>> {
        body.iter().map(|code| self.statement(code)).flatten_ok().collect()
    }

    fn statement(&self, code: &Code) -> Result<Vec<Line>> {
        let symbol = |id| self.printer.scop.region.symbol(id);
        // An assignment in a condition gets the parentheses that compilers ask for.
        let test = |test| self.text(test, Binding::Conditional);
        Ok(vec![match code {
            Code::Evaluate(value) => Line::Plain(self.text(value, Binding::Comma)? + ";"),
            Code::Declare(id) => {
                Line::Declare(self.printer.declaration(&symbol(*id).ty, &symbol(*id).name)? + ";")
            }
            Code::DeclareVector(id, vector, value) => {
                let value = self.text(value, Binding::Assignment)?;
                Line::Declare(format!("{} {} = {value};", vector.name, symbol(*id).name))
            }
            Code::Block(body) => Line::Block(String::new(), self.statements(body)?),
            Code::If(condition, yes, no) => {
                Line::If(test(condition)?, self.statements(yes)?, self.statements(no)?)
            }
            Code::While { test: condition, step, body } => {
                let condition = condition.as_ref().map(test).transpose()?.unwrap_or_default();
                let step = step.as_ref().map(|it| self.text(it, Binding::Comma)).transpose()?;
                Line::Block(
                    format!("for (; {condition}; {})", step.unwrap_or_default()),
                    self.statements(body)?,
                )
            }
            Code::DoWhile(body, condition) => {
                let end = Line::Plain(format!("while ({});", test(condition)?));
                return Ok(vec![Line::Block("do".into(), self.statements(body)?), end]);
            }
            Code::Break => Line::Plain("break;".into()),
            Code::Continue => Line::Plain("continue;".into()),
        }])
    }

    /// The value, in parentheses unless it binds at least as tightly as `needed`.
    pub fn text(&self, value: &Value, needed: Binding) -> Result<String> {
        Ok(self.value(value)?.bound(needed))
    }

    fn value(&self, value: &Value) -> Result<Printed> {
        if let Some(spelling) = &value.spelling
            && !value.any(&|part| part.op.is_generated())
        {
            return Ok(Printed { text: spelling.to_string(), binding: binding(&value.op) });
        }
        let operands: Vec<Printed> =
            value.operands.iter().map(|it| self.value(it)).try_collect()?;
        let (printer, region) = (self.printer, &self.printer.scop.region);
        Ok(match (&value.op, &operands[..]) {
            (Op::Integer(_, text) | Op::Constant(text) | Op::Macro(text) | Op::Result(text), _) => {
                Printed::primary(text)
            }
            (Op::Variable(symbol), _) => Printed::primary(&region.symbol(*symbol).name),
            (Op::Subscript, [base, index]) => base.subscript(index),
            (Op::Member { field, arrow }, [base]) => base.member(field, *arrow),
            (Op::Unary(op), [only]) => only.unary(*op),
            (Op::Binary(op), [left, right]) => left.binary(*op, right),
            (Op::Assign(op), [_, right]) if matches!(value.operands[0].op, Op::Vector(..)) => {
                self.vector(&value.operands[0], "")?.assign(*op, right)
            }
            (Op::Assign(op), [target, right]) => target.assign(*op, right),
            (Op::Step { up, prefix }, [target]) => target.step(*up, *prefix),
            (Op::Conditional, [test, yes, no]) => test.conditional(yes, no),
            (Op::Cast(name), [only]) => only.cast(name),
            (Op::Convert, [only]) => only.cast(&printer.type_name(&value.ty)?),
            (Op::Library { name, .. }, all) => gang::macro_call(name, all),
            (Op::Helper(id), all) => Printed::call(&region.helpers[id.0].name, all),
            (Op::Runtime(it) | Op::Barrier(it), all) => gang::macro_call(&printer.require(it), all),
            (Op::Index(index), _) => {
                Printed::primary(printer.operand(index)).cast(&printer.type_name(&value.ty)?)
            }
            (Op::Element(address), data) => {
                let text = Values { printer: printer.with_data(data), ..*self }.element(address)?;
                let binding =
                    if text.starts_with('*') { Binding::Prefix } else { Binding::Postfix };
                Printed { text, binding }
            }
            (Op::Vector(..), _) => self.vector(value, "const ")?,
            (Op::Gather(vector), lanes) => {
                let lanes = lanes.iter().map(|lane| lane.bound(Binding::Prefix)).join(", ");
                Printed::primary(format!("({}){{{lanes}}}", vector.name))
            }
            (Op::Lanewise(op), [left, right]) => {
                let [left, right] = [left, right].map(|it| it.bound(Binding::Prefix));
                Printed::primary(format!("({left} {} {right})", binary_token(*op)))
            }
            (Op::Register(register), _) => {
                Printed::primary(register.name.get().ok_or_else(|| malformed(value))?)
            }
            (Op::Simd(op, vector), all) => gang::operation(self, value, op, vector, all)?,
            (Op::Lane, [register, lane]) => register.subscript(lane),
            (Op::Likely, [test]) => {
                Printed::call("__builtin_expect", &[test.clone(), Printed::primary(1)])
            }
            (Op::Trips(_), [test]) => test.clone(),
            _ => masks::print(self, value, &operands)?,
        })
    }

    /// A register if the value is one, and otherwise memory seen as a vector.
    fn vector(&self, value: &Value, qualifier: &str) -> Result<Printed> {
        let Op::Vector(address, vector) = &value.op else { return self.value(value) };
        let storage = address.storage.map(|id| &self.storages[id.0]);
        if let Some(storage) = storage.filter(|it| matches!(it.placement, Placement::Vectors(_)))
            && address.coordinates.last() == Some(&Index::default())
        {
            return Ok(Printed::primary(self.cell(storage, &address.coordinates)));
        }
        let data: Vec<Printed> = value.operands.iter().map(|it| self.value(it)).try_collect()?;
        let element =
            Values { printer: self.printer.with_data(&data), ..*self }.element(address)?;
        let text = format!("*({qualifier}{} *)&{element}", vector.name);
        Ok(Printed { text, binding: Binding::Prefix })
    }

    pub fn element(&self, address: &Address) -> Result<String> {
        let (printer, array) = (self.printer, address.array);
        let held = self.held.and_then(|held| match address.storage {
            Some(id) => held.rings.cell(&printer, id, &self.storages[id.0], &address.coordinates),
            None => held.bases.element(&printer, address),
        });
        if let Some(held) = held {
            return Ok(format!("{held}{}", address.suffix));
        }
        let home = printer.scop.array(array).home.as_ref();
        let ends_flat = home.and_then(|it| it.last_brackets()).is_some_and(|it| it.len() > 1);
        let element =
            match (address.storage.map(|id| &self.storages[id.0]), &address.coordinates[..]) {
                (
                    Some(storage @ Storage { placement: Placement::Vectors(_), .. }),
                    all @ [.., lane],
                ) => {
                    format!("{}[{}]", self.cell(storage, all), printer.index(lane))
                }
                (Some(storage), all) => self.cell(storage, all),
                // C has no subscript beyond the end of a row, but a pointer into the row may go on.
                (None, [row @ .., offset]) if address.spans_rows && !ends_flat => {
                    let first =
                        printer.home_element(array, &[row, &[Index::default()]].concat())?;
                    format!("(&{first})[{}]", printer.index(offset))
                }
                (None, all) => printer.home_element(array, all)?,
            };
        Ok(format!("{element}{}", address.suffix))
    }

    /// The variable, or the element or vector of the array.
    fn cell(&self, storage: &Storage, coordinates: &[Index]) -> String {
        if coordinates.is_empty() {
            return storage.name.to_string();
        }
        let terms = coordinates.iter().zip(storage.strides());
        let offset =
            terms.fold(Index::default(), |sum, (at, stride)| sum.plus(1, &at.times(&stride)));
        format!("{}[{}]", storage.name, self.printer.index(&offset))
    }
}

/// Of one of the user's operations.
fn binding(op: &Op) -> Binding {
    match op {
        Op::Binary(op) => binary_binding(*op),
        Op::Assign(_) => Binding::Assignment,
        Op::Conditional => Binding::Conditional,
        Op::Unary(_) | Op::Cast(_) | Op::Step { prefix: true, .. } => Binding::Prefix,
        _ => Binding::Postfix,
    }
}

pub fn malformed(value: &Value) -> Error {
    Error::Failed(format!("{:?} has the wrong operands", value.op))
}
