//! A long sum over many arrays becomes several statements, which keep its order.
//!
//! ```c
//! b[i] = c0[i] * x0[i] + c1[i] * x1[i] + … ;    →    s = c0[i] * x0[i] + …;  s = s + …;  b[i] = s + …;
//! ```
//!
//! A processor follows only a few streams at a time, and more than that evict each other from its first
//! cache. A plan can run each of the statements as a pass of its own.

use super::liveness::{Place, Replacement};
use super::{Pass, edit};
use crate::ir::region::Storage;
use crate::ir::syntax;
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt, StmtKind};
use std::collections::BTreeSet;

/// What a processor prefetches at a time.
const MOST_STREAMS: usize = 16;
/// The lines of its first cache whose addresses may agree within a page.
const CACHE_WAYS: usize = 8;

pub(super) fn run(pass: &mut Pass, place: &Place) -> Option<Replacement> {
    let StmtKind::For { body, .. } = &place.stmt.kind else { return None };
    let [only @ Stmt { kind: StmtKind::Expr(whole), label: None, .. }] =
        syntax::as_list(body).iter().filter(|it| !is_address(pass, it)).collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let ExprKind::Assign(op, target, value) = &whole.kind else { return None };
    let acts = &mut |it: &Expr| it.stores() || matches!(it.kind, ExprKind::Call(..));
    (streams(pass, value).len() > MOST_STREAMS
        && value.ty.is_arithmetic()
        && syntax::reaches_memory(target)
        && !target.any(acts)
        && !value.any(acts))
    .then_some(())?;
    let (mut first, mut terms) = (&**value, Vec::new());
    while let ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), left, right) = &first.kind
        && left.has_type(&value.ty)
    {
        terms.push((*op, &**right));
        first = left;
    }
    (terms.len() > MOST_STREAMS / 2).then_some(())?;
    let name = pass.unit.fresh_name(&format!("sum_{}", pass.region.symbols.len()));
    let id = pass.region.add_symbol(name, value.ty.decayed(), Storage::Region, whole.span);
    let (sum, mut statements) = (pass.variable(id), vec![edit::declare(id)]);
    let (mut open, mut touched) = (first.clone(), streams(pass, first));
    for (op, term) in terms.into_iter().rev() {
        // The sum itself and the result take a way each.
        if touched.union(&streams(pass, term)).count() + 2 > CACHE_WAYS {
            let done = std::mem::replace(&mut open, sum.clone());
            statements.push(edit::statement(sum.clone().assigned(done)));
            touched.clear();
        }
        touched.extend(streams(pass, term));
        open = open.joined(op, term.clone(), value.ty.clone());
    }
    let last = ExprKind::Assign(*op, target.clone(), open.into());
    statements.push(edit::statement(Expr::at(last, whole.ty.clone(), whole.span)));
    let mut changed = place.stmt.clone();
    let list = edit::lists(&mut changed).pop()?;
    let at = list.iter().position(|it| it.span == only.span && !is_address(pass, it))?;
    list.splice(at..=at, statements);
    pass.region.obligations.partial_sums.insert(id);
    pass.changes += 1;
    Some(Replacement::of(vec![changed]))
}

/// Whether the statement only declares a variable, or works out a subscript.
fn is_address(pass: &Pass, stmt: &Stmt) -> bool {
    edit::is_bare_declaration(stmt)
        || edit::assignment(stmt).is_some_and(|(id, it)| pass.is_hidden(id) && it.is_formula())
}

/// The arrays that it reads, each as its variable, fields and constant subscripts.
fn streams(pass: &Pass, value: &Expr) -> BTreeSet<String> {
    fn name(pass: &Pass, array: &Expr) -> Option<String> {
        Some(match &array.kind {
            ExprKind::Variable(id) => id.0.to_string(),
            ExprKind::Member { field, .. } => {
                format!("{}.{field}", name(pass, array.operands()[0])?)
            }
            // `constant` would take the region's variables for the program's.
            ExprKind::Index(rows, at) if !at.is_formula() || !syntax::variables(at).is_empty() => {
                name(pass, rows)?
            }
            ExprKind::Index(rows, at) => match pass.constant(at) {
                Some(at) => format!("{}[{at}]", name(pass, rows)?),
                _ => name(pass, rows)?,
            },
            _ => return None,
        })
    }
    let mut all = BTreeSet::new();
    value.any(&mut |node| {
        if let ExprKind::Index(array, at) = &node.kind
            && node.ty.is_arithmetic()
            && !syntax::variables(at).is_empty()
        {
            all.extend(name(pass, array));
        }
        false
    });
    all
}
