//! Loops that fold a position back into its range, as functions of where they start.
//!
//! ```c
//! while (at < 0 || at >= n) at = at < 0 ? -at - 1 : 2 * n - at - 1;
//! ```
//!
//! Such a loop does nothing in the interior, and goes round once at a border. Its first turns are
//! followed exactly. That it needs no more is assumed, so the original loops run for a line that is
//! shorter than its filter.

use super::helpers::Call;
use super::{Evaluator, Value};
use crate::ir::region::SymbolId;
use crate::ir::syntax;
use crate::ir::tree::{Expr, Stmt, StmtKind};
use crate::model::symbolic::{Polynomial, Scoped, sets};
use crate::model::writes::Writes;
use itertools::Itertools;
use std::mem::{replace, take};

/// One for each end of the range, which some loops try in turn, and one to find it reached.
const MOST_TURNS: usize = 3;

impl Evaluator<'_> {
    /// The one variable that a loop of the region's own sets, and its value afterwards.
    pub fn folded(&mut self, stmt: &Stmt) -> Option<(SymbolId, Value)> {
        matches!(stmt.kind, StmtKind::For { .. }).then_some(())?;
        let symbol = Writes::of([stmt]).symbols().into_iter().exactly_one().ok()?;
        let mut reaches_memory =
            |it: &Stmt| it.expressions().into_iter().any(syntax::reaches_memory);
        let is_position =
            self.variables.decides_address(symbol) && self.variables.is_hidden(symbol);
        (is_position && !stmt.any(&mut reaches_memory)).then_some(())?;
        let mut call = Call { parts: self.cx.domain().basic_set_count().ok()?, ..Call::default() };
        let follow = |this: &mut Self| {
            this.run_loop(stmt, &mut call).and_then(|()| this.integer_variable(symbol))
        };
        Some((symbol, Value::Integer(self.aside(|this| this.attempt(follow))?)))
    }

    pub(super) fn run_loop(&mut self, stmt: &Stmt, call: &mut Call) -> Option<()> {
        let StmtKind::For { init, condition, step, body } = &stmt.kind else { return None };
        init.iter().try_for_each(|start| self.run(start, call))?;
        let outer = take(&mut call.exits);
        self.run_turns(condition.as_ref(), step.as_ref(), body, call)?;
        let exits = replace(&mut call.exits, outer);
        let writes = Writes::of_iteration(condition.as_ref(), step.as_ref(), body);
        let reached =
            exits.iter().fold(self.cx.domain().space().empty(), |all, it| all.union(&it.1));
        self.cx.nest_mut().set_domain(sets::tidy(&reached).ok()?);
        let mut values = Vec::new();
        for &symbol in writes.symbols().difference(&writes.declared) {
            let mut value: Option<Polynomial> = None;
            for (environment, points) in &exits {
                self.restore(environment.clone());
                let own = self.integer_variable(symbol)?;
                value = Some(match value {
                    Some(others) => self.cx.choice(&points.gist(&reached), &own, &others)?,
                    None => own,
                });
            }
            values.push((symbol, value.map_or(Value::Unknown, Value::Integer)));
        }
        values.into_iter().for_each(|(symbol, value)| self.bind(symbol, value, true));
        Some(())
    }

    /// Notes the exits of as few turns as everyday calls get by with.
    fn run_turns(
        &mut self,
        condition: Option<&Expr>,
        step: Option<&Expr>,
        body: &Stmt,
        call: &mut Call,
    ) -> Option<()> {
        let entry = self.cx.domain().clone();
        for turn in 0..=MOST_TURNS {
            let mut left = self.cx.domain().clone();
            if let Some(test) = condition {
                let holds = self.condition(test)?;
                call.exits.push((self.environment(), sets::tidy(&left.subtract(&holds)).ok()?));
                left = sets::tidy(&left.intersect(&holds)).ok()?;
            }
            self.cx.nest_mut().set_domain(entry.clone());
            let text = || "a position is not far outside its range".into();
            // The first turn of a loop without a condition only finds the interior.
            let has_folded = turn > usize::from(condition.is_none());
            if left.is_empty().ok()?
                || has_folded && self.attempt(|this| this.cx.avoid(&left, text)).is_some()
            {
                call.exits.retain(|(_, points)| points.is_empty() != Ok(true));
                // What follows runs only at the exits.
                self.cx.nest_mut().jump();
                return Some(());
            }
            self.cx.nest_mut().set_domain(left);
            self.run(body, call)?;
            step.map_or(Some(()), |step| self.run_assignment(step, call))?;
        }
        None
    }
}
