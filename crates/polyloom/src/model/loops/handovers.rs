//! Pointers that lead to one array in a loop's first iteration, and to another from then on.
//!
//! ```c
//! for (pass = 0; pass < passes; pass++) { blur(to, from); from = to; }
//! ```
//!
//! The body is walked twice, for the first iteration and for the others.

use super::{Counted, Loop};
use crate::ir::region::SymbolId;
use crate::ir::syntax;
use crate::ir::tree::{ExprKind, Stmt, StmtKind};
use crate::model::evaluate::{Evaluator, Value};
use crate::model::symbolic::{AccessPath, Scoped, sets};
use polyloom_isl::Result;

/// Each variable, with its first value and its later one.
pub struct Handovers(Vec<(SymbolId, [AccessPath; 2])>);

impl Loop<'_> {
    /// Call it before the loop's writes are forgotten.
    pub fn handovers(&self, ev: &mut Evaluator) -> Handovers {
        let (body, written) = (syntax::as_list(self.body), self.writes.symbols());
        let one = |(at, stmt): (usize, &Stmt)| {
            let StmtKind::Expr(expr) = &stmt.kind else { return None };
            let ExprKind::Assign(None, target, value) = &expr.kind else { return None };
            let symbol = target.variable().filter(|_| syntax::is_pointer(&target.ty))?;
            let mut is_used_before = false;
            for earlier in &body[..at] {
                earlier.walk(&mut |node| is_used_before |= node.variable() == Some(symbol));
            }
            let is_handover = is_used_before
                && self.writes.counts[&symbol] == 1
                && !self.writes.declared.contains(&symbol)
                && ev.variables().is_hidden(symbol)
                && value.is_formula()
                && !syntax::mentions(value, &written)
                && !syntax::breaks(self.body)
                && !syntax::continues(self.body);
            is_handover.then_some(())?;
            let later = ev.perhaps(true, |ev| ev.attempt(|ev| ev.assigned_pointer(expr)))?;
            Some((symbol, [ev.pointer_variable(symbol)?.held(), later]))
        };
        Handovers(body.iter().enumerate().filter_map(one).collect())
    }
}

impl Handovers {
    /// Whether the first iteration has to be walked apart from the others.
    pub fn peels(&self) -> bool {
        let differ = |[first, later]: &[AccessPath; 2]| {
            later.beyond(first).and_then(|gap| gap.as_constant()) != Some(0)
        };
        self.0.iter().any(|(_, values)| differ(values))
    }

    /// Goes on in the first iteration, or in the others. Unless it peels, it stays in them all.
    pub fn enter(&self, ev: &mut Evaluator, counted: &Counted, is_first: bool) -> Result<()> {
        if self.peels() {
            let (domain, first) = (ev.cx.domain(), counted.first());
            let part = if is_first { domain.intersect(&first) } else { domain.subtract(&first) };
            ev.cx.nest_mut().set_domain(sets::tidy(&part)?);
        }
        for (symbol, values) in &self.0 {
            ev.rebind(*symbol, Value::Pointer(values[usize::from(!is_first)].clone()));
        }
        Ok(())
    }
}
