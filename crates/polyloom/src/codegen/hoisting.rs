//! Computes before a vectorized loop what it does not change: the subscripts that take more than
//! sums, and the calls whose arguments are hidden from the compiler.

use super::libm;
use super::workarounds::folding;
use crate::loops::{Atom, Index, Indexer, Kind, Name, Op, Stmt, Test, Value};
use crate::model::scop::Work;

pub struct Invariants<'a> {
    indexer: &'a Indexer<'a>,
    counter: &'a str,
    subscripts: Vec<(Name, Index)>,
    calls: Vec<(Name, Value)>,
}

impl<'a> Invariants<'a> {
    /// Takes them out of the `body` of the loop of `counter`.
    pub fn take(
        indexer: &'a Indexer,
        counter: &'a str,
        body: &mut [Stmt],
        moves_calls: bool,
    ) -> Self {
        let mut found = Invariants { indexer, counter, subscripts: Vec::new(), calls: Vec::new() };
        body.iter_mut().for_each(|stmt| found.statement(stmt, moves_calls));
        found
    }

    /// The `code` of the loop after their definitions. The loop `runs` at all if that test holds.
    pub fn before(self, runs: Test, mut code: Vec<Stmt>) -> Vec<Stmt> {
        if !self.calls.is_empty() {
            // The original makes no call unless the loop runs.
            code = Kind::If(vec![runs]).around(None, Kind::Calls(self.calls).around(None, code));
        }
        match self.subscripts.is_empty() {
            true => code,
            false => Kind::Subscripts(self.subscripts).around(None, code),
        }
    }

    fn statement(&mut self, stmt: &mut Stmt, moves_calls: bool) {
        if let Kind::Leaf(id, code) = &mut stmt.kind {
            let statement = id.filter(|_| moves_calls).map(|id| self.indexer.scop.statement(id));
            let is_movable = |call: &Value| {
                statement.zip(call.origin).is_some_and(|(statement, call)| {
                    matches!(&statement.work, Work::Source(body) if folding::is_movable(statement, body, call))
                })
            };
            for code in code {
                code.rewrite(&mut |value| {
                    if let Op::Element(address) = &mut value.op {
                        address.coordinates.iter_mut().for_each(|it| self.subscript(it));
                    } else if value.operands.iter().any(|it| it.op == Op::Opaque)
                        && libm::of_value(&self.indexer.scop.region, value).is_inexact
                        && is_movable(value)
                    {
                        self.call(value);
                    }
                });
            }
        }
        let moves_calls = moves_calls && !matches!(stmt.kind, Kind::If(_));
        stmt.body.iter_mut().for_each(|inner| self.statement(inner, moves_calls));
    }

    fn subscript(&mut self, subscript: &mut Index) {
        let has_data = subscript.terms.iter().any(|(atom, _)| matches!(atom, Atom::Data { .. }));
        // The printer rotates these.
        let is_ring = self.indexer.scop.region.dialect.is_uncached && is_row_of_a_ring(subscript);
        if subscript.is_affine() || is_ring || has_data || subscript.mentions(self.counter) {
            return;
        }
        let known = self.subscripts.iter().position(|(_, known)| known == subscript);
        let at = known.unwrap_or_else(|| {
            let is_taken = |name: &str| {
                self.indexer.is_counter(name)
                    || name == self.counter
                    || self.subscripts.iter().any(|(it, _)| **it == *name)
            };
            self.subscripts
                .push((self.indexer.names.local("row_index", &is_taken), subscript.clone()));
            self.subscripts.len() - 1
        });
        *subscript = Index::variable(&self.subscripts[at].0);
    }

    fn call(&mut self, call: &mut Value) {
        if call.any(&|it| matches!(&it.op, Op::Index(index) if index.mentions(self.counter))) {
            return;
        }
        let at = self.calls.iter().position(|(_, known)| known == call).unwrap_or_else(|| {
            let is_taken = |name: &str| self.indexer.is_counter(name) || name == self.counter;
            let name = self.indexer.names.local(&format!("result{}", self.calls.len()), &is_taken);
            self.calls.push((name, call.clone()));
            self.calls.len() - 1
        });
        *call =
            Value { origin: call.origin, ..Op::Result(self.calls[at].0.clone()).of([], &call.ty) };
    }
}

/// Whether it is the remainder of an affine row, or a choice among such and constants.
fn is_row_of_a_ring(subscript: &Index) -> bool {
    match &subscript.terms[..] {
        [(Atom::Remainder(row, _), 1)] => row.is_affine(),
        [(Atom::Select(_, yes, no), 1)] => is_row_of_a_ring(yes) || is_row_of_a_ring(no),
        _ => false,
    }
}
