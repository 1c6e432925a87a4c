//! A helper's `return` statements become structured code, so that its body can stand in a caller.
//!
//! ```c
//! if (n < 2) return 0; A; return s;     →    if (n < 2) result = 0; else { A; result = s; }
//! for (…) { if (c) return; A; }         →    for (…) { if (c) break; A; }
//! if (x < 0) return 0; return a[x];     →    x < 0 ? 0 : a[x]
//! ```
//!
//! No code is repeated, so a `return` must end a side of its `if`, or leave the last loop. Any
//! other sets a flag, which the code after it tests.

use super::expansion::{branch, not, statement, truth};
use crate::ir::syntax::{as_list, is_loop};
use crate::ir::tree::{Expr, ExprKind, Stmt, StmtKind};
use crate::ir::types::Type;

/// The statements without `return`. Each value that was returned is left to `deliver`.
pub fn structured(
    list: Vec<Stmt>,
    deliver: &mut dyn FnMut(Expr) -> Option<Stmt>,
) -> Option<Vec<Stmt>> {
    let (mut done, mut rest) = (Vec::new(), list.into_iter());
    while let Some(mut stmt) = rest.next() {
        if !stmt.any(&mut is_return) {
            done.push(stmt);
            continue;
        }
        let (span, rest) = (stmt.span, Vec::from_iter(rest));
        let is_last = rest.iter().all(|it| matches!(it.kind, StmtKind::Return(None)));
        match stmt.kind {
            StmtKind::Return(value) => done.extend(value.and_then(deliver)),
            StmtKind::Block(inner) => done.extend(structured([inner, rest].concat(), deliver)?),
            StmtKind::If(test, yes, no) => {
                let mut sides = [vec![*yes], Vec::from_iter(no.map(|it| *it))];
                match sides.each_ref().map(|side| side.iter().any(always_returns)) {
                    [true, _] => sides[1].extend(rest),
                    [_, true] => sides[0].extend(rest),
                    _ => is_last.then_some(())?,
                }
                let [yes, no] = sides.map(|side| structured(side, deliver));
                let block = |list| Box::new(Stmt::made(StmtKind::Block(list), span));
                let no = Some(no?).filter(|it| !it.is_empty()).map(block);
                done.push(Stmt::made(StmtKind::If(test, block(yes?), no), span));
            }
            _ => {
                (is_last && is_loop(&stmt)).then_some(())?;
                stmt.children_mut().into_iter().try_for_each(as_break)?;
                done.push(stmt);
            }
        }
        break;
    }
    Some(done)
}

/// Likewise for any statements. `flag` is 0 before them, and is absent if nothing would test it.
pub fn flagged(
    list: &[Stmt],
    flag: Option<&Expr>,
    in_loop: bool,
    deliver: &mut dyn FnMut(Expr) -> Option<Stmt>,
) -> Vec<Stmt> {
    let Some(at) = list.iter().position(|it| it.any(&mut is_return)) else { return list.to_vec() };
    let (mut done, mut stmt, rest) = (list[..at].to_vec(), list[at].clone(), &list[at + 1..]);
    let leave = Stmt::made(StmtKind::Break, stmt.span);
    let is_inner_loop = is_loop(&stmt);
    match &mut stmt.kind {
        StmtKind::Return(value) => {
            done.extend(value.take().and_then(deliver));
            done.extend(flag.map(|it| statement(it.clone().assigned(truth(true)))));
            done.extend(in_loop.then_some(leave));
            return done;
        }
        StmtKind::Block(inner) => *inner = flagged(inner, flag, in_loop, deliver),
        _ => {
            for child in stmt.children_mut().into_iter().filter(|it| it.any(&mut is_return)) {
                let inner = flagged(as_list(child), flag, in_loop || is_inner_loop, deliver);
                child.kind = StmtKind::Block(inner);
            }
        }
    }
    done.push(stmt);
    let rest = flagged(rest, flag, in_loop, deliver);
    match flag.cloned() {
        Some(flag) if !in_loop && !rest.is_empty() => {
            done.push(branch(not(flag), rest, Vec::new()))
        }
        flag => {
            let test = flag.filter(|_| in_loop && is_inner_loop);
            done.extend(test.map(|it| branch(it, vec![leave], Vec::new())).into_iter().chain(rest));
        }
    }
    done
}

/// Whether some code has to be skipped after a `return`, besides the rest of its own loop.
pub fn needs_flag(list: &[Stmt], loops: usize) -> bool {
    list.iter().enumerate().filter(|(_, it)| it.any(&mut is_return)).any(|(at, stmt)| {
        let loops = loops + usize::from(is_loop(stmt));
        let is_followed = at + 1 < list.len() && loops == usize::from(is_loop(stmt));
        let inside = match &stmt.kind {
            StmtKind::Return(_) => return loops > 1,
            StmtKind::Block(inner) => needs_flag(inner, loops),
            _ => stmt.children().into_iter().any(|it| needs_flag(as_list(it), loops)),
        };
        is_followed || inside
    })
}

pub fn can_be_structured(body: &[Stmt]) -> bool {
    let early = body.split_last().map_or(body, |(last, rest)| match last.kind {
        StmtKind::Return(_) => rest,
        _ => body,
    });
    !early.iter().any(|it| it.any(&mut is_return))
        || structured(body.to_vec(), &mut |_| None).is_some()
}

/// What statements return that only test and return, where the function's result is a `ty`.
pub fn value(list: &[Stmt], ty: &Type) -> Option<Expr> {
    let (first, rest) = list.split_first()?;
    match &first.kind {
        StmtKind::Return(value) => value.clone(),
        StmtKind::If(test, yes, no) => {
            let arm = |list| {
                let it = value(list, ty).filter(|it| it.ty.bytes().is_some())?;
                Some(if it.has_type(ty) { it } else { it.cast(&ty.specifier()?, ty.clone()) })
            };
            // A narrower result would not be the type of a `?:`.
            (ty.bytes()? >= 4).then_some(())?;
            let (yes, no) = (arm(as_list(yes))?, arm(no.as_deref().map_or(rest, as_list))?);
            let kind = ExprKind::Conditional(test.clone().into(), yes.into(), no.into());
            Some(Expr::at(kind, ty.clone(), first.span))
        }
        _ => None,
    }
}

fn is_return(stmt: &Stmt) -> bool {
    matches!(stmt.kind, StmtKind::Return(_))
}

fn always_returns(stmt: &Stmt) -> bool {
    match &stmt.kind {
        StmtKind::Block(list) => list.iter().any(always_returns),
        StmtKind::If(_, yes, Some(no)) => always_returns(yes) && always_returns(no),
        _ => is_return(stmt),
    }
}

/// Fails for a `return` that has a value or lies in a further loop.
fn as_break(stmt: &mut Stmt) -> Option<()> {
    if matches!(stmt.kind, StmtKind::Return(None)) {
        stmt.kind = StmtKind::Break;
    } else if is_loop(stmt) || is_return(stmt) {
        return (!stmt.any(&mut is_return)).then_some(());
    }
    stmt.children_mut().into_iter().try_for_each(as_break)
}
