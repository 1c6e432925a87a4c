//! Calls of helpers: the values of their parameters, and the results of those like `clamp`.

use super::{Environment, Evaluator, Fork, Outcomes, Saved, Value};
use crate::ir::region::{FunctionId, Storage, SymbolId};
use crate::ir::syntax;
use crate::ir::tree::{Expr, Stmt, StmtKind};
use crate::ir::types::Integer;
use crate::model::symbolic::{Polynomial, Scoped};
use polyloom_isl::Set;

/// Early returns may split the points that go on into this many parts. A helper with more is no `clamp`
/// or `mirror`, and each further test would take longer than the last.
const MOST_PATHS: usize = 4;

/// Code that is being followed.
#[derive(Default)]
pub(super) struct Call {
    /// Absent for the region's own code.
    pub result: Option<Integer>,
    /// What it returns, and at which points.
    pub returns: Vec<(Set, Polynomial)>,
    /// The parts of the domain at its start.
    pub parts: usize,
    /// The variables and the points at each exit from the innermost loop.
    pub exits: Vec<(Environment, Set)>,
}

impl Evaluator<'_> {
    /// Goes into a helper with its parameters bound to the values, unless that is too much work.
    /// To resume what this returns is to leave it.
    pub fn enter_helper(&mut self, id: FunctionId, values: Vec<Value>) -> Option<Saved> {
        let saved = self.save();
        self.descend()?;
        for (&parameter, value) in self.region.helpers[id.0].parameters.iter().zip(values) {
            self.bind(parameter, value, true);
        }
        Some(saved)
    }

    /// What is known of the value that `argument` gives a helper's parameter.
    pub fn argument(&mut self, parameter: SymbolId, argument: &Expr) -> Value {
        let ty = &self.region.symbol(parameter).ty;
        let Some(to) = ty.as_integer() else { return self.pointer_as(argument, ty).ok().into() };
        let exact = self.attempt(|this| this.converted(argument, to));
        exact.map_or_else(|| self.inexact(parameter, argument, false), Value::Integer)
    }

    /// The integer that a call returns, if data decides nothing in the helper and its loops end soon.
    pub(super) fn call(&mut self, id: FunctionId, arguments: &[Expr]) -> Option<Polynomial> {
        let helper = &self.region.helpers[id.0];
        let result = helper.result.as_integer()?;
        if helper.parameters.len() != arguments.len()
            || arguments.iter().any(syntax::has_side_effects)
        {
            return None;
        }
        let mut values = Vec::new();
        for (&parameter, argument) in helper.parameters.iter().zip(arguments) {
            values.push(match self.region.symbol(parameter).ty.as_integer() {
                Some(to) => Value::Integer(self.converted(argument, to)?),
                None => self.argument(parameter, argument),
            });
        }
        let parts = self.cx.domain().basic_set_count().ok()?;
        let (saved, mut call) = (
            self.enter_helper(id, values)?,
            Call { result: Some(result), parts, ..Call::default() },
        );
        let followed = helper.body.iter().try_for_each(|stmt| self.run(stmt, &mut call));
        let always_returns = followed.is_some() && self.cx.domain().is_empty() == Ok(true);
        self.resume(saved);
        always_returns.then_some(())?;
        let ((_, last), cx) = (call.returns.pop()?, &self.cx);
        let mut earlier = call.returns.iter().rev();
        earlier.try_fold(last, |rest, (at, value)| cx.choice(&at.gist(cx.domain()), value, &rest))
    }

    /// Follows one statement of a helper.
    pub(super) fn run(&mut self, stmt: &Stmt, call: &mut Call) -> Option<()> {
        match &stmt.kind {
            StmtKind::Expr(expr) => self.run_assignment(expr, call),
            StmtKind::Declare(symbol, assignments) => {
                self.bind(*symbol, Value::Unknown, true);
                assignments.iter().try_for_each(|expr| self.run_assignment(expr, call))
            }
            StmtKind::Block(body) => body.iter().try_for_each(|stmt| self.run(stmt, call)),
            StmtKind::If(test, yes, no) => {
                (self.cx.domain().basic_set_count().ok()? <= MOST_PATHS * call.parts)
                    .then_some(())?;
                let outcomes = Outcomes::exactly(self.condition(test)?);
                let mut fork = Fork::new(self, outcomes);
                for (holds, side) in [(true, Some(yes)), (false, no.as_ref())] {
                    fork.enter(self, holds).ok()?;
                    side.map_or(Some(()), |side| self.run(side, call))?;
                }
                fork.join(self).ok()
            }
            StmtKind::Require(test) if call.result.is_some() => self.require(test, stmt.span).ok(),
            StmtKind::Return(Some(value)) => {
                let value = self.converted(value, call.result?)?;
                call.returns.push((self.cx.domain().clone(), value));
                self.cx.nest_mut().jump();
                Some(())
            }
            StmtKind::For { .. } => self.run_loop(stmt, call),
            StmtKind::Break => {
                call.exits.push((self.environment(), self.cx.domain().clone()));
                self.cx.nest_mut().jump();
                Some(())
            }
            _ => None,
        }
    }

    pub(super) fn run_assignment(&mut self, expr: &Expr, call: &Call) -> Option<()> {
        let symbol = syntax::assigned_variable(expr)?;
        let is_own = self.region.symbol(symbol).storage == Storage::Helper;
        (is_own || call.result.is_none()).then_some(())?;
        let value = self.assigned_integer(expr)?;
        self.bind(symbol, Value::Integer(value), true);
        Some(())
    }
}
