//! Helpers that compute integers, such as `clamp` and `min`, evaluated symbolically.

use super::conditions::Outcomes;
use super::polynomial::Polynomial;
use super::syntax;
use super::walker::{Value, Walker};
use crate::front::region::{FunctionId, Storage, SymbolId};
use crate::front::tree::{Expr, Stmt, StmtKind};
use crate::front::types::Integer;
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

    /// What is known of the value that `argument` gives a helper's parameter.
    pub fn argument(&mut self, parameter: SymbolId, argument: &Expr) -> Value {
        let ty = &self.region.symbol(parameter).ty;
        let value = match ty.as_integer() {
            Some(to) => (self.attempt(|this| this.converted(argument, to)).map(Value::Integer))
                .or_else(|| self.between(argument, to)),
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

    /// Notes that control does not reach the next statement.
    pub fn jump(&mut self) {
        self.jumps += 1;
        self.domain = self.domain.space().empty();
    }
}
