//! If-conversion: the branches of a statement in a vectorized loop become selects.
//!
//! ```c
//! if (a[i] > 0) s = s + a[i];   /* becomes */   s = select(a[i] > 0, s + a[i], s);
//! ```
//!
//! A floating-point operation may trap, so gcc will not run one that a branch guards, and it moves
//! operations into the branch that uses them. A choice made with bit masks has no branch. What may
//! be evaluated in both arms, and with which operands, is for `loops::speculation` to say.

use super::actions::{Execution, Item};
use super::inlining;
use crate::ir::tree::{BinaryOp, Callee, ExprKind};
use crate::ir::types::{Rank, TypeKind};
use crate::loops::speculation::{Speculatable, has_select};
use crate::loops::{Code, Indexer, Mask, Name, Op, Value};
use std::cell::Cell;

/// What the statements of an innermost loop that the compiler is to vectorize have in common.
#[derive(Clone, Copy, Default)]
pub struct Vectorized {
    has_floats: bool,
    /// Whether a call of the library keeps the loop scalar.
    has_calls: bool,
}

impl Vectorized {
    pub fn of(body: &Item) -> Vectorized {
        const INSTRUCTIONS: [&str; 7] =
            ["abs", "fabs", "fabsf", "copysign", "copysignf", "fma", "fmaf"];
        let mut found = Vectorized::default();
        for run in body.executions() {
            run.body.code.walk(&mut |node| {
                found.has_floats |= matches!(node.ty.kind, TypeKind::Float(_));
                found.has_calls |= matches!(&node.kind, ExprKind::Call(Callee::Pure(name), _)
                    if !INSTRUCTIONS.contains(&&**name));
            });
        }
        found
    }
}

/// Code with the effect of `code`, which is the statement of `run`.
pub fn convert(
    indexer: &Indexer,
    run: &Execution,
    inside: Vectorized,
    code: Vec<Code>,
) -> Vec<Code> {
    let rules = Speculatable::new(indexer.scop, run.statement);
    let has_guarded_read = || {
        let guarded = run.statement.accesses.iter().filter(|it| it.conditional && !it.writes);
        guarded.into_iter().any(|access| {
            let location = access.node.and_then(|node| run.location(node));
            location.is_some_and(|it| !it.coordinates.is_empty()) && !rules.is_repeated(access)
        })
    };
    let selects = !inside.has_calls && (inside.has_floats || has_guarded_read());
    IfConversion { indexer, rules, selects, flags: Cell::new(0) }.statements(code)
}

struct IfConversion<'a> {
    indexer: &'a Indexer<'a>,
    rules: Speculatable<'a>,
    /// Whether choices become selects. Compilers need none among integers that are already loaded.
    selects: bool,
    /// How many variables hold the results of tests.
    flags: Cell<usize>,
}

impl IfConversion<'_> {
    /// Every instance reaches these statements.
    fn statements(&mut self, body: Vec<Code>) -> Vec<Code> {
        let convert = |code| match code {
            Code::Block(body) => Code::Block(self.statements(body)),
            Code::Declare(symbol) => {
                self.rules.locals.insert(symbol, false);
                code
            }
            Code::Evaluate(value) => Code::Evaluate(self.assignment(&value).unwrap_or(value)),
            Code::If(..) => self.branch_as_assignment(&code).map_or(code, Code::Evaluate),
            _ => code,
        };
        body.into_iter().map(convert).collect()
    }

    fn assignment(&mut self, assignment: &Value) -> Option<Value> {
        let (&Op::Assign(op), [target, value]) = (&assignment.op, &assignment.operands[..]) else {
            return None;
        };
        let stays = value.has_side_effects() || (op.is_none() && is_extreme(target, value));
        let value = if stays { None } else { self.value(value, &Mask::new()) };
        self.rules.note_set(target);
        Some(target.clone().assigned(op, value?))
    }

    fn branch_as_assignment(&mut self, branch: &Code) -> Option<Value> {
        let (target, value) = self.as_assignment(std::slice::from_ref(branch))?;
        let selects = self.selects && !is_extreme(target, &value);
        let selected = selects.then(|| self.choice(&value, &Mask::new())).flatten();
        self.rules.note_set(target);
        // Even a plain `?:` spares the masked store, which is slow or missing.
        Some(target.clone().assigned(None, selected.or(target.is_in_array().then_some(value))?))
    }

    /// The target and the value of an assignment that does what `body` does.
    fn as_assignment<'c>(&self, body: &'c [Code]) -> Option<(&'c Value, Value)> {
        match body {
            [Code::Evaluate(Value { op: Op::Assign(op), operands, .. })] => {
                let [target, value] = &operands[..] else { return None };
                let is_fixed = self.rules.is_local(target) || self.rules.access(target).is_some();
                (is_fixed && !value.has_side_effects()).then_some(())?;
                let Some(op) = op else { return Some((target, value.converted(&target.ty)?)) };
                let keeps_type = match (&target.ty.kind, &value.ty.kind) {
                    (TypeKind::Float(own), TypeKind::Float(other)) => other <= own,
                    (TypeKind::Float(_), TypeKind::Integer(_)) => true,
                    _ => false,
                };
                let update = Op::Binary(*op).of([target.clone(), value.clone()], &target.ty);
                keeps_type.then_some((target, update))
            }
            [Code::If(test, yes, no)] if !test.has_side_effects() => {
                let (target, yes) = self.as_assignment(yes)?;
                let no = match no.is_empty() {
                    true => self.may_keep(target).then(|| target.clone())?,
                    false => self.as_assignment(no).filter(|no| self.is_same(target, no.0))?.1,
                };
                let is_small =
                    target.ty.as_integer().is_some_and(|it| it.rank < Rank::Int && it.bits < 32);
                let ty = if is_small { Value::int() } else { target.ty.clone() };
                Some((target, Op::Conditional.of([test.clone(), yes, no], &ty)))
            }
            _ => None,
        }
    }

    /// Whether the target may be assigned to itself where the original leaves it alone.
    fn may_keep(&self, target: &Value) -> bool {
        match target.address() {
            None => self.rules.is_local(target) && self.is_speculatable(target),
            Some(address) if address.storage.is_some() => true,
            Some(_) => {
                self.rules.access(target).is_some_and(|access| self.rules.is_repeated(access))
                    && self.rules.may_store_anyway(target)
            }
        }
    }

    fn is_same(&self, first: &Value, second: &Value) -> bool {
        let accesses = self.rules.access(first).zip(self.rules.access(second));
        (self.rules.is_local(first) && first == second)
            || accesses.is_some_and(|(a, b)| self.rules.coincide(a, b))
    }

    fn is_speculatable(&self, value: &Value) -> bool {
        let own = match value.op {
            Op::Helper(id) => {
                let inlined = inlining::call(&self.indexer.scop.region, id, &value.operands);
                inlined.is_some_and(|it| self.is_speculatable(&it))
                    && self.rules.has_harmless_result(value)
            }
            _ => self.rules.allows(value),
        };
        own && value.operands.iter().all(|operand| self.is_speculatable(operand))
    }

    /// `None` if nothing changes. `value` has no side effects. Where the `mask` fails, the original
    /// does not evaluate it.
    fn value(&self, value: &Value, mask: &Mask) -> Option<Value> {
        let whole = match (&value.op, &value.operands[..]) {
            (Op::Conditional, _) if self.selects => self.choice(value, mask),
            (Op::Binary(BinaryOp::And | BinaryOp::Or), [_, right])
                if self.selects && self.is_speculatable(right) =>
            {
                Some(self.truth(value, mask))
            }
            (Op::Helper(id), arguments) if self.selects => {
                let inlined = inlining::call(&self.indexer.scop.region, *id, arguments);
                match mask.is_empty() {
                    true => inlined.filter(chooses_by_floats).and_then(|it| self.value(&it, mask)),
                    false => inlined.map(|inlined| self.improved(&inlined, mask)),
                }
            }
            (Op::Library { name, .. }, [argument]) if &**name == "abs" => self.distance(argument),
            (Op::Unary(_) | Op::Binary(_) | Op::Conditional | Op::Cast(_) | Op::Convert, _)
            | (Op::Library { .. } | Op::Helper(_), _) => self.masked(value, mask),
            _ => return None,
        };
        whole.or_else(|| value.with_operands(|operand| self.value(operand, mask)))
    }

    fn improved(&self, value: &Value, mask: &Mask) -> Value {
        self.value(value, mask).unwrap_or_else(|| value.clone())
    }

    /// An operation that may raise a flag, with operands that cannot where the `mask` fails.
    fn masked(&self, operation: &Value, mask: &Mask) -> Option<Value> {
        (!mask.is_empty() && operation.may_raise()).then_some(())?;
        let or_else = |mut value: Value, spare| {
            value.wrap(Op::Masked(mask.clone(), spare));
            value
        };
        let zeroed = |value: Value| if value.is_literal() { value } else { or_else(value, 0) };
        let divisor =
            operation.operands.get(1).filter(|_| operation.op == Op::Binary(BinaryOp::Div));
        operation.with_operands(|operand| {
            let value = self.improved(operand, mask);
            match divisor.is_some_and(|divisor| std::ptr::eq(divisor, operand)) {
                true if value.is_nonzero() => Some(value),
                true if value.is_float() => Some(or_else(value, 1)),
                true => Some(or_else(zeroed(value).converted(&operation.ty)?, 1)),
                false => Some(if operand.vanishes() { value } else { zeroed(value) }),
            }
        })
    }

    /// A `?:` as a select.
    fn choice(&self, choice: &Value, mask: &Mask) -> Option<Value> {
        let (Op::Conditional, [test, yes, no]) = (&choice.op, &choice.operands[..]) else {
            return None;
        };
        let arm = |arm: &Value| match choice.is_float() && !arm.is_literal() {
            true => arm.converted(&choice.ty),
            false => Some(arm.clone()),
        };
        let arms = [arm(yes)?, arm(no)?];
        // A test of counters alone is constant once the borders are gone.
        let reads_data = test.any(&|it| self.rules.is_local(it) || it.address().is_some());
        if !(reads_data && has_select(&choice.ty) && arms.iter().all(|it| self.is_speculatable(it)))
        {
            // It stays a branch, which changes only if it is itself speculated.
            (!mask.is_empty()).then_some(())?;
            let [yes, no] = arms.map(|arm| self.improved(&arm, mask));
            return Some(Op::Conditional.of([self.truth(test, mask), yes, no], &choice.ty));
        }
        let (test, flag) = (self.truth(test, mask), self.flag(&arms));
        let yes = self.improved(&arms[0], &within(mask, &flag, true));
        let no = self.improved(&arms[1], &within(mask, &flag, false));
        Some(Op::Select(flag).of([test, yes, no], &choice.ty))
    }

    /// A test as 0 or 1, evaluated in full where that is harmless.
    fn truth(&self, test: &Value, mask: &Mask) -> Value {
        match (&test.op, &test.operands[..]) {
            (&Op::Binary(op @ (BinaryOp::And | BinaryOp::Or)), [left, right])
                if self.is_speculatable(right) =>
            {
                let (left, flag) = (self.truth(left, mask), self.flag(&[as_test(right)]));
                let right = self.truth(right, &within(mask, &flag, op == BinaryOp::And));
                Op::Eager(op, flag).of([left, right], &Value::int())
            }
            _ => self.improved(&as_test(test), mask),
        }
    }

    /// A variable for the test that guards the `arms`, if they may raise a flag and so need masks.
    fn flag(&self, arms: &[Value]) -> Option<Name> {
        let raises = |it: &Value| match it.op {
            Op::Library { .. } | Op::Helper(_) => true,
            Op::Conditional => it.operands.iter().any(|it| it.ty.as_integer().is_none()),
            _ => it.may_raise(),
        };
        arms.iter().any(|arm| arm.any(&raises)).then_some(())?;
        Some(self.indexer.local(&format!("when{}", self.flags.replace(self.flags.get() + 1))))
    }

    /// The magnitude of a difference of bytes, without the wider type that C gives it.
    fn distance(&self, difference: &Value) -> Option<Value> {
        let is_byte = |it: &Value| it.ty.as_integer().is_some_and(|it| it.bits == 8 && !it.signed);
        let bytes = &difference.operands;
        (difference.op == Op::Binary(BinaryOp::Sub) && bytes.iter().all(is_byte)).then(|| {
            let bytes = bytes.iter().map(|it| self.improved(it, &Mask::new()));
            Op::Runtime("pl_distance").of(Vec::from_iter(bytes), &Value::int())
        })
    }
}

/// The mask of an arm that runs where the `flag` is as given. An arm without a flag needs none.
fn within(mask: &Mask, flag: &Option<Name>, holds: bool) -> Mask {
    flag.as_ref().map_or(Mask::new(), |flag| [mask.clone(), vec![(flag.clone(), holds)]].concat())
}

/// Whether an element gets the lesser or greater of two values, which is one instruction.
fn is_extreme(target: &Value, value: &Value) -> bool {
    let (Op::Conditional, [test, arms @ ..]) = (&value.op, &value.operands[..]) else {
        return false;
    };
    target.is_in_array() && arms.iter().all(|arm| test.operands.contains(arm))
}

/// With its comparison with zero written out.
fn as_test(value: &Value) -> Value {
    match value.is_truth() {
        true => value.clone(),
        false => Op::Binary(BinaryOp::Ne).of([value.clone(), Value::number(0)], &Value::int()),
    }
}

fn chooses_by_floats(value: &Value) -> bool {
    value.any(&|it| match (&it.op, it.operands.first()) {
        (Op::Conditional, Some(test)) => {
            it.is_float() || test.is_float() || test.operands.iter().any(Value::is_float)
        }
        _ => false,
    })
}
