//! Calls of helpers: what they touch, and the values of those like `clamp` that compute integers.

use super::conditions::Outcomes;
use super::polynomial::Polynomial;
use super::walker::{Value, Walker};
use super::{Failure, Result, refuse, syntax};
use crate::ir::region::{FunctionId, Storage, SymbolId};
use crate::ir::tree::{Expr, Stmt, StmtKind};
use crate::ir::types::Integer;
use itertools::Itertools;
use polyloom_isl::Set;

/// Deeper calls are recursion.
const DEEPEST: usize = 12;

impl Walker<'_> {
    /// Runs `evaluate` one level deeper in helpers or definitions, unless that is too much work.
    pub fn nested<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.fuel = self.fuel.checked_sub(1).filter(|_| self.nesting < DEEPEST)?;
        self.nesting += 1;
        let result = evaluate(self);
        self.nesting -= 1;
        Some(result)
    }

    /// Adds what a call touches to the statement's effects. Only a call that `stands_alone` may
    /// write, since all other code takes an expression's calls to have no effect.
    pub fn visit_call(
        &mut self,
        call: &Expr,
        id: FunctionId,
        arguments: &[Expr],
        stands_alone: bool,
    ) -> Result<()> {
        let helper = &self.region.helpers[id.0];
        let pure = !arguments.iter().any(syntax::has_side_effects);
        let values = helper.parameters.iter().zip(arguments).map(|(&parameter, argument)| {
            if pure { self.argument(parameter, argument) } else { Value::Unknown }
        });
        let values = values.collect();
        arguments.iter().try_for_each(|argument| self.visit(argument))?;
        let (name, first) = (&helper.name, self.effects.touches.len());
        let fault = match self.visit_helper(id, values) {
            None => format!("`{name}` is recursive, or calls too many other functions"),
            Some(Err(Failure::Refused(refusal))) if self.effects.in_helper => refusal.reason,
            Some(Err(Failure::Refused(refusal))) => format!("in `{name}`, {}", refusal.reason),
            Some(outcome) => {
                outcome?;
                let may_write = stands_alone && self.admits_writing_call();
                let touches = &mut self.effects.touches[first..];
                touches.iter_mut().for_each(|touch| touch.span = call.span);
                let write = touches.iter().find(|touch| touch.writes && !may_write);
                let Some(write) = write else { return Ok(()) };
                let changed = &self.region.symbol(write.place.root).name;
                format!("`{name}` has a side effect on `{changed}`")
            }
        };
        refuse(call.span, fault, "move the call out of the loops, or write its body in its place")
    }

    /// What a helper touches cannot be kept elsewhere. Loops beside the call are then better off in
    /// regions of their own, unless the user has said otherwise.
    fn admits_writing_call(&self) -> bool {
        let loops = self.region.count_loops();
        self.region.marked || loops == self.loops.iter().map(|open| open.id).dedup().count()
    }

    /// Visits a helper's body with its parameters bound to the values, unless that is too much work.
    pub fn visit_helper(&mut self, id: FunctionId, values: Vec<Value>) -> Option<Result<()>> {
        let helper = &self.region.helpers[id.0];
        let outer = (self.bindings.clone(), self.domain.clone(), self.conditional, self.jumps);
        let in_helper = std::mem::replace(&mut self.effects.in_helper, true);
        helper
            .parameters
            .iter()
            .zip(values)
            .for_each(|(&name, value)| self.bind(name, value, true));
        let walked =
            self.nested(|this| helper.body.iter().try_for_each(|stmt| this.visit_statement(stmt)));
        (self.bindings, self.domain, self.conditional, self.jumps) = outer;
        self.effects.in_helper = in_helper;
        walked
    }

    /// What is known of the value that `argument` gives a helper's parameter.
    pub fn argument(&mut self, parameter: SymbolId, argument: &Expr) -> Value {
        let ty = &self.region.symbol(parameter).ty;
        let value = match ty.as_integer() {
            Some(to) => (self.attempt(|this| this.converted(argument, to)).map(Value::Integer))
                .or_else(|| self.between(argument, to))
                .or_else(|| {
                    self.addressing
                        .contains(&parameter)
                        .then(|| Value::limited(self.limits(argument, to)))
                }),
            None => self.pointer_as(argument, ty).ok().map(|place| Value::Pointer(place.held())),
        };
        value.unwrap_or(Value::Unknown)
    }

    pub fn call(&mut self, id: FunctionId, arguments: &[Expr]) -> Option<Polynomial> {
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
        let outer = (self.bindings.clone(), self.domain.clone(), self.jumps, self.conditional);
        helper
            .parameters
            .iter()
            .zip(values)
            .for_each(|(&name, value)| self.bind(name, value, true));
        let mut returns = Vec::new();
        let finished = self.nested(|this| {
            helper.body.iter().try_for_each(|stmt| this.run(stmt, result, &mut returns))?;
            this.domain.is_empty().ok()?.then_some(())
        });
        (self.bindings, self.domain, self.jumps, self.conditional) = outer;
        finished??;
        let (_, last) = returns.pop()?;
        returns
            .iter()
            .rev()
            .try_fold(last, |rest, (at, value)| self.choice(&at.gist(&self.domain), value, &rest))
    }

    /// Follows one statement of a helper, and notes where it returns what.
    fn run(
        &mut self,
        stmt: &Stmt,
        result: Integer,
        returns: &mut Vec<(Set, Polynomial)>,
    ) -> Option<()> {
        match &stmt.kind {
            StmtKind::Expr(expr) => self.run_assignment(expr),
            StmtKind::Declare(symbol, assignments) => {
                self.bind(*symbol, Value::Unknown, true);
                assignments.iter().try_for_each(|expr| self.run_assignment(expr))
            }
            StmtKind::Block(body) => {
                body.iter().try_for_each(|stmt| self.run(stmt, result, returns))
            }
            StmtKind::If(test, yes, no) => {
                let (outcomes, mut followed) = (Outcomes::exactly(self.condition(test)?), true);
                let walked = self.branch(&outcomes, |this, holds| {
                    let side = if holds { Some(yes) } else { no.as_ref() };
                    followed &= side.is_none_or(|side| this.run(side, result, returns).is_some());
                    Ok(())
                });
                (followed && walked.is_ok()).then_some(())
            }
            StmtKind::Require(test) => self.require(test, stmt.span).ok(),
            StmtKind::Return(Some(value)) => {
                let value = self.converted(value, result)?;
                returns.push((self.domain.clone(), value));
                self.jump();
                Some(())
            }
            _ => None,
        }
    }

    fn run_assignment(&mut self, expr: &Expr) -> Option<()> {
        let symbol = syntax::assigned_variable(expr)?;
        (self.region.symbol(symbol).storage == Storage::Helper).then_some(())?;
        let value = self.assigned_integer(expr)?;
        self.bind(symbol, Value::Integer(value), true);
        Some(())
    }
}
