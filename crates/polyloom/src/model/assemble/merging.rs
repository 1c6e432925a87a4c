//! Statements of one loop body that pass values in scalars become one statement.
//!
//! In `d = a[i] - b[j]; sum += d * d;` nothing is gained by scheduling the two apart, and `d` would
//! have to become an array. Merged, it stays a local variable, and every later step has less to do.

use crate::ir::region::SymbolId;
use crate::ir::tree::{Expr, ExprKind, Stmt, StmtKind};
use crate::model::scop::{Access, Afterwards, ArrayId, Body, Scop, Statement, StatementId, Work};
use itertools::Itertools;
use polyloom_isl::Result;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::rc::Rc;

/// The statements from a scalar's first write in a loop body to its last use there.
struct Life {
    scalar: ArrayId,
    statements: RangeInclusive<usize>,
}

pub fn merge(mut scop: Scop) -> Result<Scop> {
    let mut users: BTreeMap<ArrayId, Vec<usize>> = BTreeMap::new();
    for (at, statement) in scop.statements.iter().enumerate() {
        for array in statement.accesses.iter().map(|access| access.array).unique() {
            users.entry(array).or_default().push(at);
        }
    }
    let mut lives = Vec::new();
    for (&array, users) in users.iter().filter(|(array, _)| is_local_scalar(&scop, **array)) {
        lives.extend(lives_of(&scop, array, users)?);
    }
    // Giving up a life gives up the scalar, which may in turn spoil another run.
    let runs = loop {
        let runs = overlapping(&lives);
        let spoilt = runs.iter().flat_map(|(span, scalars)| match cut(&scop, span, scalars) {
            Some(at) => {
                let crossing = lives
                    .iter()
                    .filter(|it| *it.statements.start() < at && at <= *it.statements.end());
                crossing.map(|it| it.scalar).collect()
            }
            None if can_merge(&scop, span, scalars) => BTreeSet::new(),
            None => scalars.clone(),
        });
        let spoilt: BTreeSet<ArrayId> = spoilt.collect();
        if spoilt.is_empty() {
            break runs;
        }
        lives.retain(|life| !spoilt.contains(&life.scalar));
    };
    for (span, scalars) in runs.into_iter().rev() {
        let merged = merged(&scop, &scop.statements[span.clone()], &scalars);
        scop.statements.splice(span, [merged]);
    }
    for (at, statement) in scop.statements.iter_mut().enumerate() {
        statement.origin = StatementId(at);
    }
    Ok(scop)
}

/// Whether the array is an automatic arithmetic variable whose last value nobody needs.
fn is_local_scalar(scop: &Scop, id: ArrayId) -> bool {
    let array = scop.array(id);
    let Some(symbol) = array.symbol.map(|symbol| scop.region.symbol(symbol)) else { return false };
    array.symbol.is_none_or(|it| !scop.region.obligations.partial_sums.contains(&it))
        && symbol.ty.bytes().is_some()
        && !symbol.address_escapes
        && array.afterwards == Afterwards::Dead
}

/// The scalar's lives, if each starts with a plain assignment and lies in one loop body.
fn lives_of(scop: &Scop, scalar: ArrayId, users: &[usize]) -> Result<Vec<Life>> {
    let (mut lives, symbol): (Vec<Life>, _) = (Vec::new(), scop.array(scalar).symbol);
    for &at in users {
        let statement = &scop.statements[at];
        let mut own = statement.accesses.iter().filter(|access| access.array == scalar);
        let Work::Source(body) = &statement.work else { return Ok(Vec::new()) };
        let assigns =
            matches!(&body.code.kind, StmtKind::Expr(expr) if always_assigns(expr, symbol));
        // An access through a pointer needs rewriting, which a local variable does not get.
        let mut names = Vec::new();
        body.code.walk(&mut |node| names.extend(node.variable().map(|_| Some(node.id))));
        if own.clone().any(|access| !names.contains(&access.node)) || statement.depth() == 0 {
            return Ok(Vec::new());
        } else if assigns && own.all(|access| !access.reads) {
            lives.push(Life { scalar, statements: at..=at });
            continue;
        }
        let Some(life) = lives.last_mut() else { return Ok(Vec::new()) };
        for between in &scop.statements[*life.statements.end()..at] {
            let depth = statement.depth();
            if between.depth() != depth
                || between.shared_loops(statement) != depth
                || !between.domain.is_equal(&statement.domain)?
            {
                return Ok(Vec::new());
            }
        }
        life.statements = *life.statements.start()..=at;
    }
    // A value that nothing reads stays an array: as a local variable it would draw a warning.
    Ok(if lives.iter().all(|life| life.statements.start() < life.statements.end()) {
        lives
    } else {
        Vec::new()
    })
}

/// Whether the variable is a target of `a = b = …`. One that is assigned on a side of `?:` keeps
/// its old value in some instances.
fn always_assigns(expr: &Expr, variable: Option<SymbolId>) -> bool {
    let ExprKind::Assign(None, target, value) = &expr.kind else { return false };
    target.variable() == variable || always_assigns(value, variable)
}

fn overlapping(lives: &[Life]) -> Vec<(RangeInclusive<usize>, BTreeSet<ArrayId>)> {
    let lives = lives.iter().map(|life| (life.statements.clone(), BTreeSet::from([life.scalar])));
    let joined = lives.sorted_by_key(|(span, _)| *span.start()).coalesce(|a, b| {
        if b.0.start() <= a.0.end() {
            Ok((*a.0.start()..=*a.0.end().max(b.0.end()), &a.1 | &b.1))
        } else {
            Err((a, b))
        }
    });
    joined.collect()
}

/// The statement before which the update of a grid in place is best cut: one that reads the new element
/// back, or adds to a total, which would keep the rows from running as a wavefront. The statements of a
/// marked region are named in schedules, and stay as they are numbered.
fn cut(scop: &Scop, span: &RangeInclusive<usize>, scalars: &BTreeSet<ArrayId>) -> Option<usize> {
    let accesses =
        |at: usize| scop.statements[at].accesses.iter().filter(|it| !scalars.contains(&it.array));
    let reads_neighbour = |write: &Access| {
        let mut reads =
            span.clone().flat_map(accesses).filter(|it| it.reads && it.array == write.array);
        scop.array(write.array).rank > 1
            && reads.any(|it| it.relation.is_equal(&write.relation) == Ok(false))
    };
    let (store, write) = span
        .clone()
        .filter(|_| !scop.region.marked)
        .find_map(|at| Some((at, accesses(at).find(|it| it.writes && reads_neighbour(it))?)))?;
    let is_total = |it: &Access| it.writes && scop.array(it.array).rank == 0;
    let reads_back =
        span.clone().find(|&at| at > store && accesses(at).any(|it| it.array == write.array));
    let sums = span.clone().find(|&at| accesses(at).any(is_total));
    // A total before the store is cut off on both sides.
    reads_back.or(sums.map(|at| if at == *span.start() { at + 1 } else { at }))
}

/// Whether the statements read before they write as one, and can declare the scalars at their start.
fn can_merge(scop: &Scop, span: &RangeInclusive<usize>, scalars: &BTreeSet<ArrayId>) -> bool {
    let statements = &scop.statements[span.clone()];
    let declared: Vec<SymbolId> =
        scalars.iter().filter_map(|&scalar| scop.array(scalar).symbol).collect();
    let hides = |other: SymbolId| {
        let name = &scop.region.symbol(other).name;
        declared.iter().any(|&own| own != other && scop.region.symbol(own).name == *name)
    };
    let (mut written, mut fits) = (BTreeSet::new(), true);
    for statement in statements {
        let accesses = statement.accesses.iter().filter(|access| !scalars.contains(&access.array));
        fits &= accesses.clone().all(|access| !written.contains(&access.array));
        fits &= accesses
            .clone()
            .filter_map(|access| scop.array(access.array).symbol)
            .all(|symbol| !hides(symbol));
        written.extend(accesses.filter(|access| access.writes).map(|access| access.array));
        let Work::Source(body) = &statement.work else { return false };
        // A label is there so that a schedule can name the statement.
        fits &= statement.name == format!("S{}", statement.origin.0 + 1);
        body.code.walk(&mut |expr| {
            fits &= !matches!(expr.kind, ExprKind::Variable(symbol) if hides(symbol))
        });
    }
    fits
}

fn merged(scop: &Scop, statements: &[Statement], scalars: &BTreeSet<ArrayId>) -> Statement {
    let span =
        statements.iter().fold(statements[0].span, |span, statement| span.to(statement.span));
    let symbols = scalars.iter().filter_map(|&scalar| scop.array(scalar).symbol);
    let mut code =
        symbols.map(|symbol| Stmt::made(StmtKind::Declare(symbol, Vec::new()), span)).collect_vec();
    let mut values = Vec::new();
    for statement in statements {
        if let Work::Source(body) = &statement.work {
            code.push(body.code.clone());
            values.extend(body.values.iter().cloned());
        }
    }
    let accesses = statements.iter().flat_map(|statement| &statement.accesses);
    Statement {
        span,
        accesses: accesses.filter(|access| !scalars.contains(&access.array)).cloned().collect(),
        work: Work::Source(Rc::new(Body { code: Stmt::made(StmtKind::Block(code), span), values })),
        ..statements[0].clone()
    }
}
