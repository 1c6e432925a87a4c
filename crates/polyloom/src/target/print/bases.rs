//! Holds in variables the pointers that an innermost loop would load again after each store.
//!
//! ```c
//! for (x = 0; x < w; x++) image->data[x] = 0;    →    unsigned char *const data_ = image->data;
//!                                                      for (x = 0; x < w; x++) data_[x] = 0;
//! ```
//!
//! To a compiler, a store of a byte may change any pointer in memory, so it leaves the loop scalar.
//! The model knows that the region changes none of them.

use super::lines::Line;
use super::printer::Printer;
use crate::loops::{Address, Atom, Code, Index, Kind, Loop, Name, Op, Stmt, Test, Value};
use crate::model::scop::Lvalue;
use polyloom_isl::Result;
use std::cell::RefCell;

/// The pointers that are held at the current place, by their text.
#[derive(Default)]
pub struct Bases(RefCell<Vec<(String, Name)>>);

impl Bases {
    /// The loop that `print` gives, after the declarations of its pointers.
    pub fn around(
        &self,
        printer: &Printer,
        header: &Loop,
        body: &[Stmt],
        print: impl FnOnce() -> Result<Vec<Line>>,
    ) -> Result<Vec<Line>> {
        let scop = printer.scop;
        let is_feared = |it: &Value| {
            let target = it.target().filter(|it| it.is_in_array());
            target.is_some_and(|it| scop.region.dialect.may_change_pointers(&it.ty))
        };
        if header.kind.is_threaded()
            || body.iter().any(Stmt::has_loop)
            || !body.iter().flat_map(Stmt::values).any(|it| it.any(&is_feared))
        {
            return print();
        }
        let (mut certain, mut lines) = (Vec::new(), Vec::new());
        body.iter().for_each(|it| in_statement(it, &mut certain));
        for address in certain.into_iter().filter(|it| scop.has_loaded_base(it.array)) {
            let Some((base, rows, _)) = split(printer, address) else { continue };
            let varies = |it: &Index| {
                it.mentions(&header.counter)
                    || it.terms.iter().any(|(atom, _)| matches!(atom, Atom::Data { .. }))
            };
            if rows.iter().any(varies) || self.name(&base).is_some() {
                continue;
            }
            let array = scop.array(address.array);
            let is_own = |it: &Address| split(printer, it).is_some_and(|it| it.0 == base);
            let is_store = |it: &Value| it.target().and_then(Value::address).is_some_and(is_own);
            let is_written = body.iter().flat_map(Stmt::values).any(|it| it.any(&is_store));
            let is_held = |name: &str| self.0.borrow().iter().any(|it| *it.1 == *name);
            let is_taken = |name: &str| is_held(name) || printer.indexer.is_counter(name);
            let name = printer.indexer.names.local(&format!("{}_row", array.name), &is_taken);
            let qualifier = if is_written { "" } else { "const " };
            let element = printer.type_name(&array.element)?;
            lines.push(Line::Declare(format!("{qualifier}{element} *const {name} = {base};")));
            self.0.borrow_mut().push((base, name));
        }
        let code = print();
        self.0.borrow_mut().clear();
        if lines.is_empty() {
            return code;
        }
        // The pointers need not exist unless the loop runs.
        let [first, last] = [&header.first, &header.last].map(Index::clone);
        let runs = if header.counts_down {
            Test::Ordered(last, first)
        } else {
            Test::Ordered(first, last)
        };
        Ok(Line::guarded(&printer.tests(&[runs]), [lines, code?].concat()))
    }

    /// The element at home, if its pointer is held.
    pub fn element(&self, printer: &Printer, address: &Address) -> Option<String> {
        (!self.0.borrow().is_empty()).then_some(())?;
        let (base, _, offset) = split(printer, address)?;
        Some(format!("{}[{}]", self.name(&base)?, printer.index(&offset)))
    }

    fn name(&self, base: &str) -> Option<Name> {
        self.0.borrow().iter().find(|it| it.0 == base).map(|it| it.1.clone())
    }
}

/// What stands before the last brackets of a number at home, the coordinates in that, and what
/// stands between those brackets.
fn split<'a>(printer: &Printer, address: &'a Address) -> Option<(String, &'a [Index], Index)> {
    let array = printer.scop.array(address.array);
    let is_plain = address.storage.is_none() && address.suffix.is_empty() && !address.spans_rows;
    let home = array.home.as_ref().filter(|_| is_plain && array.element.is_arithmetic())?;
    let (strides, steps) = (home.last_brackets()?, &home.element.steps);
    let (rows, own) =
        address.coordinates.split_at(address.coordinates.len().checked_sub(strides.len())?);
    let base = Lvalue { steps: steps[..steps.len() - 1].to_vec(), ..home.element.clone() };
    Some((printer.filled(&base, rows), rows, printer.offset(strides, own.iter())))
}

/// Adds the addresses that every run of the statement touches.
fn in_statement<'a>(stmt: &'a Stmt, found: &mut Vec<&'a Address>) {
    match &stmt.kind {
        Kind::Leaf(_, code) => code.iter().for_each(|it| in_code(it, found)),
        Kind::Scope(_) | Kind::Block | Kind::Unrolled | Kind::At(_) => {
            stmt.body.iter().for_each(|it| in_statement(it, found))
        }
        _ => {}
    }
}

fn in_code<'a>(code: &'a Code, found: &mut Vec<&'a Address>) {
    match code {
        Code::Evaluate(value) | Code::If(value, ..) => in_value(value, found),
        Code::Block(body) => body.iter().for_each(|it| in_code(it, found)),
        _ => {}
    }
}

fn in_value<'a>(value: &'a Value, found: &mut Vec<&'a Address>) {
    let is_lazy = value.op.branches() && !matches!(value.op, Op::Select(_) | Op::Eager(..));
    let certain = value.operands.iter().take(if is_lazy { 1 } else { usize::MAX });
    certain.for_each(|it| in_value(it, found));
    if let Op::Element(address) = &value.op {
        found.push(address);
    }
}
