//! The two sides of a condition, and what is known where they meet again.
//!
//! ```c
//! if (i < n) k = i; else k = n - 1;    /* k is the piecewise function min(i, n - 1) */
//! if (a[i] < 0) k = 0;                 /* data decides, so only a range of k is left */
//! ```

use super::{Binding, Environment, Evaluator, Outcomes, Value};
use crate::ir::ranges::hull;
use crate::ir::region::{Storage, SymbolId};
use crate::ir::syntax::{self, Symbols};
use crate::ir::tree::Expr;
use crate::model::symbolic::{Flow, sets};
use polyloom_isl::{Result, Set};
use std::rc::Rc;

/// A condition whose sides are being walked: first where it holds, and then where it fails.
pub struct Fork<'t> {
    outcomes: Outcomes,
    before: Environment,
    flow: Flow,
    /// The variables and the domain at the end of each side so far.
    ends: Vec<(Environment, Set)>,
    /// A test that shows ranges of variables, and the variables that the sides may change.
    narrowing: Option<(&'t Expr, Symbols)>,
    /// The variables that it has given a range, and that the sides leave alone.
    narrowed: Symbols,
}

impl<'t> Fork<'t> {
    pub fn new(ev: &Evaluator, outcomes: Outcomes) -> Fork<'t> {
        let (before, flow) = (ev.environment(), ev.cx.nest().flow());
        Fork { outcomes, before, flow, ends: Vec::new(), narrowing: None, narrowed: Symbols::new() }
    }

    /// Lets each side learn what a test on data shows of the variables in subscripts.
    pub fn narrow(&mut self, ev: &Evaluator, test: &'t Expr, written: Symbols) {
        let is_subscript = |id| ev.variables.decides_address(id);
        let shows = !self.outcomes.exact
            && !syntax::has_side_effects(test)
            && test.any(&mut |node| node.variable().is_some_and(is_subscript));
        self.narrowing = shows.then_some((test, written));
    }

    pub fn enter(&mut self, ev: &mut Evaluator, holds: bool) -> Result<()> {
        if !holds {
            self.end_side(ev);
        }
        let part = if holds { &self.outcomes.holds } else { &self.outcomes.fails };
        let nest = ev.cx.nest_mut();
        nest.set_conditional(nest.is_conditional() || !self.outcomes.exact);
        nest.set_domain(sets::tidy(&self.flow.domain().intersect(part))?);
        if let Some((test, written)) = &self.narrowing {
            for (symbol, value) in ev.narrowed(test, holds, written) {
                ev.rebind(symbol, value);
                self.narrowed.extend((!written.contains(&symbol)).then_some(symbol));
            }
        }
        Ok(())
    }

    fn end_side(&mut self, ev: &mut Evaluator) {
        self.ends.push((ev.environment(), ev.cx.domain().clone()));
        ev.restore(self.before.clone());
    }

    pub fn join(mut self, ev: &mut Evaluator) -> Result<()> {
        self.end_side(ev);
        let [(yes, after_yes), (no, after_no)] = [&self.ends[0], &self.ends[1]];
        ev.restore(no.clone());
        if ev.cx.nest().jumps() == self.flow.jumps() {
            ev.cx.nest_mut().resume(self.flow.clone());
        } else {
            ev.cx.nest_mut().set_domain(sets::tidy(&after_no.union(after_yes))?);
        }
        for symbol in yes.bindings.keys().chain(no.bindings.keys()).copied().collect::<Symbols>() {
            let sides = [yes, no].map(|side| side.bindings.get(&symbol));
            if !matches!(sides, [Some(yes), Some(no)] if Rc::ptr_eq(yes, no)) {
                let stored = sides.iter().flatten().all(|binding| binding.stored);
                let value = self.joined(ev, symbol, sides).unwrap_or_default();
                ev.bind(symbol, value, stored);
            }
        }
        for symbol in &self.narrowed {
            // Where one side jumps away, what the other has shown stays true.
            let after = match (after_yes.is_empty()?, after_no.is_empty()?) {
                (false, true) => yes,
                (true, false) => no,
                _ => &self.before,
            };
            ev.environment
                .bindings
                .extend(after.bindings.get(symbol).map(|it| (*symbol, it.clone())));
        }
        Ok(())
    }

    fn joined(
        &self,
        ev: &mut Evaluator,
        id: SymbolId,
        sides: [Option<&Rc<Binding>>; 2],
    ) -> Option<Value> {
        let symbol = ev.region.symbol(id);
        let [yes, no] = sides.map(|side| match side {
            Some(binding) => Some(binding.value.clone()),
            // Any other variable may have no value on entry.
            None if symbol.storage == Storage::Parameter => ev.entry_value(id).map(Value::Integer),
            None => None,
        });
        Some(match (yes?, no?) {
            (Value::Integer(yes), Value::Integer(no)) if self.outcomes.exact => {
                let yes = yes.at_depth(ev.cx.depth());
                Value::Integer(ev.cx.choice(&self.outcomes.holds, &yes, &no)?)
            }
            (Value::Pointer(yes), Value::Pointer(no)) => {
                Value::Pointer(ev.either_path(&self.outcomes, yes, &no)?)
            }
            (Value::Between(a, b), Value::Between(c, d)) => Value::Between(a.min(c), b.max(d)),
            (Value::Real(yes), Value::Real(no)) => Value::Real(hull(ev, &yes, &no)),
            (yes, no) => {
                let ty = symbol.ty.as_integer().filter(|_| ev.variables.decides_address(id))?;
                let [yes, no] = [yes, no].map(|side| side.range(&mut ev.cx, ty));
                hull(ev, &yes, &no).into()
            }
        })
    }
}
