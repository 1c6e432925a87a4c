//! Code without jumps, since lanes cannot jump apart.
//!
//! ```c
//! if (c) continue; rest;                   /* becomes */  if (c) {} else { rest; }
//! if (c) { if (d) continue; x; } rest;     /* becomes */  if (c) { if (d) skip = 1; else x; } if (!skip) rest;
//! ```

use super::builder::set;
use crate::ir::region::{Region, Storage};
use crate::ir::tree::{Expr, Stmt, StmtKind, UnaryOp};
use crate::loops::{Code, Op, Value, helper_trips};

/// The variables that are set where an iteration of a loop is cut short, and where it is the last.
pub struct Exits {
    pub skip: Value,
    pub done: Value,
}

pub fn breaks(code: &Code) -> bool {
    leaves(code, &|it| matches!(it, Code::Break))
}

pub fn continues(code: &Code) -> bool {
    leaves(code, &|it| matches!(it, Code::Continue))
}

fn leaves(code: &Code, is_jump: &impl Fn(&Code) -> bool) -> bool {
    match code {
        Code::Block(body) => body.iter().any(|it| leaves(it, is_jump)),
        Code::If(_, yes, no) => yes.iter().chain(no).any(|it| leaves(it, is_jump)),
        _ => is_jump(code),
    }
}

pub fn always_jumps(body: &[Code]) -> bool {
    body.iter().any(|code| match code {
        Code::Block(body) => always_jumps(body),
        Code::If(_, yes, no) => always_jumps(yes) && always_jumps(no),
        _ => matches!(code, Code::Break | Code::Continue),
    })
}

/// The body of a loop without its own `break` and `continue`.
pub fn structured(body: &[Code], exits: &Exits) -> Vec<Code> {
    let is_jump = |it: &Code| matches!(it, Code::Break | Code::Continue);
    let Some(at) = body.iter().position(|it| leaves(it, &is_jump)) else { return body.to_vec() };
    let (rest, raise) = (&body[at + 1..], |flag| set(flag, Value::number(1)));
    let followed = |arm: &[Code]| structured(&[arm, rest].concat(), exits);
    let tail = match &body[at] {
        Code::Block(inner) => followed(inner),
        Code::If(test, yes, no) if always_jumps(yes) || always_jumps(no) => {
            vec![Code::If(test.clone(), followed(yes), followed(no))]
        }
        Code::If(test, yes, no) => {
            let goes_on = Op::Unary(UnaryOp::Not).of([exits.skip.clone()], &Value::int());
            let own = Code::If(test.clone(), structured(yes, exits), structured(no, exits));
            vec![own, Code::If(goes_on, structured(rest, exits), Vec::new())]
        }
        Code::Break => vec![raise(&exits.done), raise(&exits.skip)],
        _ => vec![raise(&exits.skip)],
    };
    [&body[..at], &tail].concat()
}

/// A helper's body as that of a loop which runs once, and which each `return` breaks out of. `None`
/// if a name in it may mean something else at the call.
pub fn of_helper(
    region: &Region,
    body: &[Stmt],
    result: &Value,
    has_returned: &Value,
) -> Option<Vec<Code>> {
    let all = |body: &[Stmt]| of_helper(region, body, result, has_returned);
    let one = |stmt: &Stmt| all(std::slice::from_ref(stmt));
    let value = |expr: &Expr| portable(region, &Value::as_written(expr).ok()?);
    let optional = |expr: &Option<Expr>| expr.as_ref().map_or(Some(None), |it| value(it).map(Some));
    let mut code = Vec::new();
    for stmt in body {
        match &stmt.kind {
            StmtKind::Expr(expr) => code.push(Code::Evaluate(value(expr)?)),
            StmtKind::Declare(symbol, initial) => {
                code.push(Code::Declare(*symbol));
                code.extend(
                    initial
                        .iter()
                        .map(|it| value(it).map(Code::Evaluate))
                        .collect::<Option<Vec<_>>>()?,
                );
            }
            StmtKind::Block(body) => code.push(Code::Block(all(body)?)),
            StmtKind::If(test, yes, no) => {
                code.push(Code::If(
                    value(test)?,
                    one(yes)?,
                    no.as_deref().map_or(Some(Vec::new()), one)?,
                ));
            }
            StmtKind::For { init, condition, step, body } => {
                let (test, step) = (optional(condition)?, optional(step)?.map(Box::new));
                let test = test.unwrap_or(Value::number(1));
                let test = Some(Op::Trips(helper_trips(stmt)).of([test], &Value::int()));
                code.push(Code::Block(
                    [all(init)?, vec![Code::While { test, step, body: one(body)? }]].concat(),
                ));
            }
            StmtKind::DoWhile(body, test) => code.push(Code::DoWhile(one(body)?, value(test)?)),
            StmtKind::Return(Some(returned)) => {
                code.extend([
                    set(result, value(returned)?),
                    set(has_returned, Value::number(1)),
                    Code::Break,
                ]);
            }
            StmtKind::Break => code.push(Code::Break),
            StmtKind::Continue => code.push(Code::Continue),
            _ => return None,
        }
        let is_loop = matches!(stmt.kind, StmtKind::For { .. } | StmtKind::DoWhile(..));
        if is_loop && stmt.any(&mut |it| matches!(it.kind, StmtKind::Return(_))) {
            code.push(Code::If(has_returned.clone(), vec![Code::Break], Vec::new()));
        }
    }
    Some(code)
}

fn portable(region: &Region, value: &Value) -> Option<Value> {
    let operands: Vec<Value> =
        value.operands.iter().map(|it| portable(region, it)).collect::<Option<_>>()?;
    let is_number = |text: &str| text.starts_with(|c: char| c.is_ascii_digit() || c == '.');
    match &value.op {
        Op::Cast(_) => return operands[0].converted(&value.ty),
        Op::Integer(number, text) if !is_number(text) => {
            return Value::number(*number).converted(&value.ty);
        }
        Op::Constant(text) => (is_number(text) || text.starts_with("__builtin_")).then_some(())?,
        Op::Variable(id) if region.symbol(*id).storage != Storage::Helper => {
            let namesakes = region
                .symbols
                .iter()
                .filter(|it| it.storage != Storage::Helper && it.name == region.symbol(*id).name);
            (namesakes.count() == 1).then_some(())?;
        }
        _ => {}
    }
    Some(value.op.clone().of(operands, &value.ty))
}
