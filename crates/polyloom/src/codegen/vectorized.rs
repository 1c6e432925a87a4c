//! What the statements of one loop that the compiler is to vectorize share.

use super::actions::{Item, Job};
use super::bounds::Range;
use super::c::{self, Stmt};
use super::printer::Printer;
use super::sum::Sum;
use crate::ir::tree::{Callee, Expr, ExprKind};
use crate::ir::types::TypeKind;
use crate::plan::LoopKind;
use std::cell::RefCell;

pub struct Vectorized {
    counter: String,
    pub has_floats: bool,
    /// Whether a call of the library keeps the loop scalar.
    pub has_calls: bool,
    /// Whether a call that the loop does not change may run before it. Not so under a test.
    pub moves_calls: bool,
    /// Such calls: the type, the text and the name of each.
    calls: RefCell<Vec<[String; 3]>>,
    /// The subscripts that are computed before the loop, with their names.
    invariants: RefCell<Vec<(Sum, String)>>,
}

impl Vectorized {
    /// `None` unless the loop is independent and innermost.
    pub fn new(
        kind: &LoopKind,
        counter: &str,
        body: &Item,
        moves_calls: bool,
    ) -> Option<Vectorized> {
        if !matches!(kind, LoopKind::Independent) || body.has_loop() {
            return None;
        }
        let (mut has_floats, mut has_calls) = (false, false);
        for action in body.actions() {
            let Job::Run(run) = &action.job else { continue };
            run.body.code.walk(&mut |node| {
                has_floats |= matches!(node.ty.kind, TypeKind::Float(_));
                has_calls |= stays_a_call(node);
            });
        }
        Some(Vectorized {
            counter: counter.into(),
            has_floats,
            has_calls,
            moves_calls,
            calls: RefCell::default(),
            invariants: RefCell::default(),
        })
    }

    /// A name for `subscript` if the loop does not change it, and otherwise the same.
    pub fn hoisted(&self, printer: &Printer, subscript: Sum) -> Sum {
        let text = subscript.to_string();
        if !text.contains('(') || c::words(&text).any(|word| word == self.counter) {
            return subscript;
        }
        let mut invariants = self.invariants.borrow_mut();
        if let Some((_, name)) = invariants.iter().find(|(known, _)| *known == subscript) {
            return Sum::term(name);
        }
        let is_taken =
            |name: &str| printer.is_counter(name) || invariants.iter().any(|(_, it)| it == name);
        let name = printer.unused("row_index", &is_taken);
        invariants.push((subscript, name.clone()));
        Sum::term(name)
    }

    /// A name for the result of `call` if the loop does not change it, and otherwise the same.
    pub fn hoisted_call(&self, printer: &Printer, ty: String, call: String) -> String {
        if !self.moves_calls || c::words(&call).any(|word| word == self.counter) {
            return call;
        }
        let mut calls = self.calls.borrow_mut();
        if let Some([.., name]) = calls.iter().find(|[_, known, _]| *known == call) {
            return name.clone();
        }
        let name = printer.unused(&format!("result{}", calls.len()), &|it| printer.is_counter(it));
        calls.push([ty, call, name.clone()]);
        name
    }

    /// The `code` of the loop over `range`, after the constants that it uses.
    pub fn around(self, printer: &Printer, range: &Range, mut code: Vec<Stmt>) -> Vec<Stmt> {
        let declare =
            |[ty, call, name]: [String; 3]| Stmt::Declare(format!("const {ty} {name} = {call};"));
        let calls: Vec<_> = self.calls.take().into_iter().map(declare).collect();
        if !calls.is_empty() {
            // The original makes no call unless the loop runs.
            let runs = format!("{} <= {}", range.first, range.last);
            code = vec![Stmt::If(runs, [calls, code].concat(), Vec::new())];
        }
        let used = self.invariants.take().into_iter().filter(|(_, name)| c::mentions(&code, name));
        let constants: Vec<_> = used.map(|(value, name)| printer.constant(&name, value)).collect();
        Stmt::scoped([constants, code].concat())
    }
}

/// Whether `node` calls a library function that is no vector instruction.
pub fn stays_a_call(node: &Expr) -> bool {
    let ExprKind::Call(Callee::Pure(name), _) = &node.kind else { return false };
    !matches!(&**name, "abs" | "fabs" | "fabsf" | "copysign" | "copysignf" | "fma" | "fmaf")
}
