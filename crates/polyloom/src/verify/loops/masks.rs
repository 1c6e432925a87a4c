//! That what a statement evaluates in both arms of a choice is harmless.
//!
//! The walk derives from the selects around each value the mask under which the original evaluates
//! it. It takes nothing from the generator's word for what is speculated.

use super::{Proof, require};
use crate::ir::tree::BinaryOp;
use crate::loops::speculation::{Speculatable, has_select};
use crate::loops::{Code, Mask, Name, Op, Value};
use crate::model::scop::{Scop, Statement};

pub fn check(scop: &Scop, statement: &Statement, code: &[Code]) -> Proof {
    Check { rules: Speculatable::new(scop, statement), flags: Vec::new() }.statements(code)
}

/// When the original evaluates a value.
#[derive(Clone, PartialEq)]
enum Live {
    /// Whenever the generated code does.
    Always,
    Where(Mask),
    /// Under a test that no flag keeps.
    Unknown,
}

struct Check<'c> {
    rules: Speculatable<'c>,
    flags: Vec<&'c Name>,
}

impl<'c> Check<'c> {
    fn statements(&mut self, body: &'c [Code]) -> Proof {
        for code in body {
            match code {
                Code::Declare(symbol) => _ = self.rules.locals.insert(*symbol, false),
                Code::Block(body) => self.statements(body)?,
                Code::If(test, yes, no) => {
                    self.value(test, &Live::Always)?;
                    let before = self.rules.locals.clone();
                    self.statements(yes)?;
                    let after = std::mem::replace(&mut self.rules.locals, before);
                    self.statements(no)?;
                    for (symbol, is_set) in &mut self.rules.locals {
                        *is_set &= after.get(symbol) == Some(&true);
                    }
                }
                Code::Evaluate(value) => {
                    self.value(value, &Live::Always)?;
                    value.target().inspect(|target| self.rules.note_set(target));
                }
                _ => code.values().into_iter().try_for_each(|it| self.value(it, &Live::Always))?,
            }
        }
        Ok(())
    }

    fn value(&mut self, value: &'c Value, live: &Live) -> Proof {
        let name = &self.rules.statement.name;
        if *live != Live::Always {
            require!(self.rules.allows(value), "{name} speculates an operation that may fail");
            let is_division = value.op == Op::Binary(BinaryOp::Div);
            let mut operands = value.operands.iter().enumerate();
            require!(
                !value.may_raise()
                    || operands.all(|(at, it)| is_harmless(it, is_division && at == 1)),
                "{name} speculates an operation on operands that may raise a flag"
            );
        }
        let (flag, polarities) = match &value.op {
            Op::Masked(mask, _) => {
                require!(
                    *live == Live::Where(mask.clone()),
                    "an operand in {name} has the wrong mask"
                );
                (&None, None)
            }
            Op::Select(flag) => (flag, Some([true, false])),
            Op::Eager(op, flag) => (flag, Some([*op == BinaryOp::And; 2])),
            _ => (&None, None),
        };
        let Some(polarities) = polarities else {
            return value.operands.iter().try_for_each(|operand| self.value(operand, live));
        };
        let tests = if matches!(value.op, Op::Select(_)) { 1 } else { 2 };
        require!(
            has_select(&value.ty) && value.operands.iter().take(tests).all(Value::is_truth),
            "a select of {name} has a test that is not 0 or 1"
        );
        require!(
            flag.iter().all(|it| !self.flags.contains(&it)),
            "two selects of {name} share a flag"
        );
        self.flags.extend(flag);
        let mut operands = value.operands.iter();
        operands.next().map_or(Ok(()), |test| self.value(test, live))?;
        for (arm, holds) in operands.zip(polarities) {
            let inner = match (live, flag.clone().map(|flag| vec![(flag, holds)])) {
                (Live::Always, Some(own)) => Live::Where(own),
                (Live::Where(outer), Some(own)) => Live::Where([outer.clone(), own].concat()),
                _ => Live::Unknown,
            };
            self.value(arm, &inner)?;
        }
        Ok(())
    }
}

/// Whether an operand is exact where it is not live: one for a divisor, and otherwise zero or a
/// literal. Its own mask is checked when the walk gets there.
fn is_harmless(operand: &Value, is_divisor: bool) -> bool {
    match operand.op {
        Op::Masked(_, 0) => !is_divisor,
        Op::Masked(_, 1) => is_divisor && operand.is_float(),
        _ if is_divisor => operand.is_nonzero(),
        _ => operand.is_literal() || operand.vanishes(),
    }
}
