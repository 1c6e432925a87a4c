//! The header of a loop with one integer counter, and the bounds in its condition.

use super::terms::{Polynomial, Terms, fits};
use super::{Pass, edit};
use crate::ir::region::SymbolId;
use crate::ir::syntax::{self, Symbols};
use crate::ir::tree::{BinaryOp, Callee, Expr, ExprKind, Stmt, StmtKind};

/// Only the step writes the counter, and nothing in the loop changes what else the header names.
pub struct Header<'a> {
    pub stmt: &'a Stmt,
    pub id: SymbolId,
    pub counter: Expr,
    /// Absent if the counter goes on from where it is.
    pub start: Option<Expr>,
    pub condition: &'a Expr,
    pub is_up: bool,
    /// What is added or subtracted.
    pub step: Expr,
    pub body: &'a Stmt,
    /// What the body writes or declares, and the counter.
    pub written: Symbols,
}

/// What a condition says of a counter that rises.
#[derive(Default)]
pub struct Bounds {
    /// It is less than each.
    pub ends: Vec<Polynomial>,
    /// That is so only if these, which are computed or compared without a sign, do not wrap around.
    pub unsigned: Vec<Polynomial>,
    /// Whether any of them has fewer than 64 bits.
    pub is_narrow: bool,
}

impl<'a> Header<'a> {
    pub(super) fn of(pass: &Pass, stmt: &'a Stmt) -> Option<Header<'a>> {
        let StmtKind::For { init, condition: Some(condition), step: Some(step), body } = &stmt.kind
        else {
            return None;
        };
        let (id, op, step) = edit::increment(step)?;
        let (counter, mut written) = (pass.variable(id), pass.written(syntax::as_list(body)));
        let is_plain = counter.ty.as_integer().is_some() && pass.is_hidden(id);
        (is_plain && pass.is_fixed(condition, &written) && written.insert(id)).then_some(())?;
        let start = match &init[..] {
            [] => None,
            [only] => {
                let (_, value) = edit::assignment(only).filter(|it| it.0 == id)?;
                pass.is_fixed(value, &written).then_some(())?;
                Some(match value.kind {
                    ExprKind::Integer(0..=0xffff, _) => value.clone(),
                    _ => edit::converted(value.clone(), &counter.ty)?,
                })
            }
            _ => return None,
        };
        let is_up = op == BinaryOp::Add;
        pass.is_fixed(&step, &written).then_some(())?;
        Some(Header { stmt, id, counter, start, condition, is_up, step, body, written })
    }

    pub fn list(&self) -> &'a [Stmt] {
        syntax::as_list(self.body)
    }

    pub fn has_unit_step(&self) -> bool {
        matches!(self.step.kind, ExprKind::Integer(1, _))
    }

    /// How many iterations come before the one at `at`, for a unit step.
    pub fn count(&self, at: Expr) -> Option<Expr> {
        let start = self.start.clone().filter(|it| self.has_unit_step() && it.is_formula())?;
        let (from, to) = if self.is_up { (start, at) } else { (at, start) };
        Some(edit::binary(edit::wide(to), BinaryOp::Sub, edit::wide(from)))
    }

    /// The test whether the loop runs at all, if that is the same throughout the region.
    pub(super) fn runs(&self, pass: &Pass) -> Option<Expr> {
        let start = edit::converted(self.start.clone()?, &self.counter.ty)?;
        let test = edit::substituted(self.condition, &[(self.id, start)].into());
        let test = edit::substituted(&test, &pass.definitions);
        pass.is_fixed(&test, &pass.changing).then_some(test)
    }

    /// The same loop around other statements.
    pub fn around(&self, list: Vec<Stmt>) -> Stmt {
        let mut stmt = self.stmt.clone();
        if let StmtKind::For { body, .. } = &mut stmt.kind {
            **body = edit::block(list, self.body.span);
        }
        stmt
    }

    /// The one bound of the condition, and by how much the counter stays clear of it.
    pub fn simple_bound(&self) -> Option<(&'a Expr, i64)> {
        let (small, large, gap) = syntax::ordering(self.condition, true)?;
        let (own, bound) = if self.is_up { (small, large) } else { (large, small) };
        let is_simple =
            own.variable() == Some(self.id) && !edit::variables(bound).contains(&self.id);
        (is_simple && bound.ty.as_integer().is_some()).then_some((bound, gap))
    }
}

impl Bounds {
    /// Adds what the `test` says of the counter, unless it says anything else.
    pub(super) fn add(&mut self, pass: &Pass, counter: &Expr, test: &Expr) -> Option<()> {
        let (own, itself) = (edit::variables(counter), Terms::new(pass).polynomial(counter));
        for part in syntax::chain(test, BinaryOp::And) {
            let (small, large, gap) = syntax::ordering(part, true)?;
            let low = Terms::new(pass).polynomial(small);
            for high in self.least(pass, large)? {
                let end = high.minus(&low).plus(1, &itself).offset(1 - i128::from(gap));
                (!end.mentions(&own)).then_some(())?;
                self.note(&[small, large, counter], [&low, &high])?;
                self.ends.extend((!self.ends.contains(&end)).then_some(end));
            }
        }
        Some(())
    }

    /// Fails unless the `operands` are integers.
    fn note<const N: usize>(&mut self, operands: &[&Expr], values: [&Polynomial; N]) -> Option<()> {
        for operand in operands {
            let ty = syntax::promoted(operand.ty.as_integer()?);
            self.unsigned.extend(values.into_iter().filter(|_| !ty.signed).cloned());
            self.is_narrow |= !ty.signed && ty.bits < 64;
        }
        Some(())
    }

    /// The values that the expression is the least of.
    fn least(&mut self, pass: &Pass, expr: &Expr) -> Option<Vec<Polynomial>> {
        let whole = |expr: &Expr| Terms::new(pass).polynomial(expr);
        let mut chooses =
            |it: &Expr| matches!(it.kind, ExprKind::Conditional(..) | ExprKind::Call(..));
        expr.ty.as_integer()?;
        let all = match &expr.kind {
            _ if !expr.any(&mut chooses) => vec![whole(expr)],
            ExprKind::Cast(_, operand) if fits(&operand.ty, &expr.ty) => {
                self.least(pass, operand)?
            }
            ExprKind::Binary(BinaryOp::Add, a, b) => {
                let (a, b) = (self.least(pass, a)?, self.least(pass, b)?);
                (a.len() == 1 || b.len() == 1).then_some(())?;
                a.iter().flat_map(|a| b.iter().map(|b| a.plus(1, b))).collect()
            }
            ExprKind::Binary(BinaryOp::Sub, a, b) => {
                self.note(&[b], [&whole(b)])?;
                self.least(pass, a)?.iter().map(|a| a.minus(&whole(b))).collect()
            }
            ExprKind::Conditional(test, yes, no) => {
                let Some((small, large, gap)) = syntax::ordering(test, true) else {
                    return Some(vec![whole(expr)]);
                };
                // The test holds where `no - yes` is at least the threshold.
                let excess = whole(large).minus(&whole(small)).minus(&whole(no).minus(&whole(yes)));
                if !matches!(excess.constant().map(|it| i128::from(gap) - it), Some(0 | 1)) {
                    return Some(vec![whole(expr)]);
                }
                self.note(&[small, large], [&whole(small), &whole(large)])?;
                [self.least(pass, yes)?, self.least(pass, no)?].concat()
            }
            _ => match result_of_call(pass, expr) {
                Some(result) => self.least(pass, &result)?,
                None => vec![whole(expr)],
            },
        };
        all.iter().try_for_each(|value| self.note(&[expr], [value]))?;
        Some(all)
    }
}

/// What a call returns, if the function only chooses among formulas.
fn result_of_call(pass: &Pass, call: &Expr) -> Option<Expr> {
    let ExprKind::Call(Callee::Helper(id), arguments) = &call.kind else { return None };
    let helper = &pass.region.helpers[id.0];
    let values = helper.parameters.iter().zip(arguments).map(|(&id, argument)| {
        Some((id, edit::converted(argument.clone(), &pass.region.symbol(id).ty)?))
    });
    let (values, result): (edit::Values, _) =
        (values.collect::<Option<_>>()?, returned(&helper.body)?);
    let is_closed =
        result.is_formula() && edit::variables(&result).iter().all(|it| values.contains_key(it));
    edit::converted(edit::substituted(&result, &values), &helper.result).filter(|_| is_closed)
}

fn returned(body: &[Stmt]) -> Option<Expr> {
    let (first, rest) = body.split_first()?;
    match &first.kind {
        StmtKind::Return(value) => value.clone(),
        StmtKind::If(test, yes, no) => {
            let yes = returned(syntax::as_list(yes))?;
            let no = returned(no.as_deref().map_or(rest, syntax::as_list))?;
            let ty = no.has_type(&yes.ty).then(|| yes.ty.decayed())?;
            Some(Expr::made(ExprKind::Conditional(test.clone().into(), yes.into(), no.into()), &ty))
        }
        _ => None,
    }
}
