//! A helper's `return` statements become structured code, so that its body can stand in a caller.
//!
//! ```c
//! if (n < 2) return 0; A; return s;     →    if (n < 2) result = 0; else { A; result = s; }
//! for (…) { if (c) return; A; }         →    for (…) { if (c) break; A; }
//! if (x < 0) return 0; return a[x];     →    x < 0 ? 0 : a[x]
//! ```
//!
//! No code is repeated, so a `return` must end a side of its `if`, or leave the last loop.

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
