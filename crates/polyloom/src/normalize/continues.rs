//! What a `continue` skips goes under the condition that it is not taken.
//!
//! ```c
//! if (c) continue; rest           →    if (!c) { rest }
//! if (c) { A; continue; } rest    →    if (c) { A } else { rest }
//! ```
//!
//! A test on data then steers only what follows it, and not the whole body of its loop. No code is
//! repeated, so a `continue` stays where several ways lead past it.

use crate::ir::syntax;
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt, StmtKind, UnaryOp};
use crate::ir::types::{Type, TypeKind};

/// Each nests the rest of the body one level deeper.
const MOST_PER_BODY: usize = 16;

pub fn run(list: &mut [Stmt]) {
    for stmt in list {
        stmt.each_statement_mut(&mut |stmt| {
            if let StmtKind::For { body, .. } = &mut stmt.kind
                && (1..=MOST_PER_BODY).contains(&count(body))
                && let Some(list) = structured(syntax::as_list(body).to_vec())
            {
                body.kind = StmtKind::Block(list);
            }
        });
    }
}

fn count(stmt: &Stmt) -> usize {
    match stmt.kind {
        StmtKind::Continue => 1,
        _ if syntax::is_loop(stmt) => 0,
        _ => stmt.children().into_iter().map(count).sum(),
    }
}

/// The last statements of an iteration, without their `continue`s.
fn structured(mut list: Vec<Stmt>) -> Option<Vec<Stmt>> {
    let Some(at) = list.iter().position(syntax::continues) else { return Some(list) };
    let rest = list.split_off(at + 1);
    let stmt = list.pop()?;
    let span = rest.iter().fold(stmt.span, |all, next| all.to(next.span));
    let block = |list| Box::new(Stmt::made(StmtKind::Block(list), span));
    let joined = |side: Option<&Stmt>| match side {
        Some(side) if always_continues(side) => structured(syntax::as_list(side).to_vec()),
        Some(side) => structured(followed(side, &rest)?),
        None => structured(rest.clone()),
    };
    let kind = match &stmt.kind {
        StmtKind::Continue => return rest.is_empty().then_some(list),
        StmtKind::Block(_) => StmtKind::Block(joined(Some(&stmt))?),
        StmtKind::If(test, yes, no) => {
            let (test, yes) = if no.is_none() { merged(test, yes) } else { (test.clone(), &**yes) };
            let one_goes_on = always_continues(yes) || no.as_deref().is_some_and(always_continues);
            (one_goes_on || rest.is_empty()).then_some(())?;
            match (joined(Some(yes))?, joined(no.as_deref())?) {
                (yes, no) if no.is_empty() => StmtKind::If(test, block(yes), None),
                (yes, no) if yes.is_empty() => StmtKind::If(negated(test), block(no), None),
                (yes, no) => StmtKind::If(test, block(yes), Some(block(no))),
            }
        }
        _ => return None,
    };
    list.push(Stmt { label: stmt.label, ..Stmt::made(kind, span) });
    Some(list)
}

/// The statements of `first` and then the `rest`, unless `first` declares names that could hide theirs.
fn followed(first: &Stmt, rest: &[Stmt]) -> Option<Vec<Stmt>> {
    let own = syntax::as_list(first);
    (rest.is_empty() || own.iter().all(|it| it.declared().is_empty())).then(|| [own, rest].concat())
}

fn always_continues(stmt: &Stmt) -> bool {
    match &stmt.kind {
        StmtKind::Continue => true,
        StmtKind::Block(list) => list.last().is_some_and(always_continues),
        StmtKind::If(_, yes, Some(no)) => always_continues(yes) && always_continues(no),
        _ => false,
    }
}

/// `if (a) if (b) …` as `if (a && b) …`
fn merged<'a>(test: &Expr, yes: &'a Stmt) -> (Expr, &'a Stmt) {
    match &syntax::alone(yes).kind {
        StmtKind::If(inner, yes, None) => {
            merged(&test.clone().joined(BinaryOp::And, inner.clone(), int()), yes)
        }
        _ => (test.clone(), yes),
    }
}

/// A comparison is not reversed, since that would be wrong for a NaN.
fn negated(test: Expr) -> Expr {
    let span = test.span;
    Expr::at(ExprKind::Unary(UnaryOp::Not, test.into()), int(), span)
}

fn int() -> Type {
    TypeKind::Integer(syntax::INT).into()
}
