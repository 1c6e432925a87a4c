//! A loop's header keeps one counter. What else it steps is done in the body.
//!
//! ```c
//! for (t = 0, k = 1; t < n; t++, k = k + 2, now = t % 2) …
//!     →    for (t = 0; t < n; t++) { k = 1 + t * 2; …; now = (t + 1) % 2; }
//! ```

use super::Pass;
use super::edit::{self, binary};
use super::liveness::{Place, Replacement};
use crate::ir::region::SymbolId;
use crate::ir::syntax;
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt, StmtKind};
use itertools::Itertools;

pub(super) fn run(pass: &mut Pass, place: &Place) -> Option<Replacement> {
    if let StmtKind::Expr(expr) = &place.stmt.kind {
        let compound = compound(expr)?;
        pass.changes += usize::from(pass.decides_address(syntax::assigned_variable(expr)?));
        return Some(Replacement::of(vec![Stmt {
            kind: StmtKind::Expr(compound),
            ..place.stmt.clone()
        }]));
    }
    let StmtKind::For { init, condition: Some(condition), step, body } = &place.stmt.kind else {
        return None;
    };
    let mut list = syntax::as_list(body).to_vec();
    let mut steps =
        step.iter().flat_map(|it| syntax::chain(it, BinaryOp::Comma)).cloned().collect_vec();
    if steps.is_empty() && !syntax::continues(body) {
        let StmtKind::Expr(last) = list.pop()?.kind else { return None };
        edit::variables(&last).is_disjoint(&edit::declared(&list)).then_some(())?;
        steps.push(last);
    }
    let respelled = steps.iter().filter(|it| compound(it).is_some()).count();
    let mut steps = steps.into_iter().map(|it| compound(&it).unwrap_or(it)).collect_vec();
    let tested = edit::variables(condition);
    let is_tested =
        |it: &Expr| syntax::assigned_variable(it).is_some_and(|id| tested.contains(&id));
    let at = steps.iter().positions(is_tested).exactly_one().ok()?;
    let stepper = steps.remove(at);
    let (id, op, amount) = edit::increment(&stepper)?;
    let (counter, mut others) =
        (pass.variable(id), steps.into_iter().map(edit::statement).collect_vec());
    let mut written = pass.written(&[&list[..], &others].concat());
    (pass.is_hidden(id) && written.insert(id) && pass.is_fixed(&amount, &written)).then_some(())?;
    (others.is_empty() || amount.is_formula()).then_some(())?;

    let is_hard = respelled > 0 || edit::jumps(body) || edit::mentioned(&others).contains(&id);
    let is_change = is_hard && !others.is_empty();
    let next = edit::converted(binary(counter.clone(), op, amount.clone()), &counter.ty)?;
    edit::substitute(&mut others[at..], &[(id, next)].into());
    let mut starts = starts(init);
    let is_own = |it: &Stmt| edit::assignment(it).is_some_and(|it| it.0 == id);
    let own =
        starts.iter().position(is_own).filter(|&at| edit::count_writes(&starts[at + 1..], id) == 0);
    let previous = place.before.last().filter(|it| starts.is_empty() && is_own(it));
    let first =
        own.map(|at| &starts[at]).or(previous).and_then(edit::assignment).map(|it| it.1.clone());
    let all_written = &written | &pass.written(&starts);
    let first = first.filter(|it| it.is_formula() && pass.is_fixed(it, &all_written));
    let first = first.and_then(|it| edit::converted(it, &counter.ty));
    pass.make_names_unique(&mut list, place.stmt);

    if let (Some(first), ExprKind::Integer(1, _), Some(_)) =
        (&first, &amount.kind, counter.ty.as_integer())
    {
        let (from, to) = if op == BinaryOp::Add { (first, &counter) } else { (&counter, first) };
        let count = binary(edit::wide(to.clone()), BinaryOp::Sub, edit::wide(from.clone()));
        for at in (0..others.len()).rev() {
            // A second counter that starts in the header is a function of the first.
            let Some((other, op, by)) = others[at].expressions().pop().and_then(edit::increment)
            else {
                continue;
            };
            let start = starts
                .iter()
                .find_position(|it| edit::assignment(it).is_some_and(|it| it.0 == other));
            let Some((place_of_start, (_, value))) =
                start.and_then(|(at, it)| Some((at, edit::assignment(it)?)))
            else {
                continue;
            };
            let variable = pass.variable(other);
            let is_steady = |it: &Expr| edit::is_address(it) && pass.is_fixed(it, &all_written);
            if pass.is_hidden(other)
                && !place.live[0].contains(&other)
                && !tested.contains(&other)
                && edit::count_writes(&list, other) == 0
                && edit::count_mentions(&[&starts[..], &others].concat(), other) == 2
                && is_steady(value)
                && is_steady(&by)
                && let Some(value) = edit::converted(value.clone(), &variable.ty)
            {
                let now = binary(value, op, binary(count.clone(), BinaryOp::Mul, edit::wide(by)));
                let declarations = starts.remove(place_of_start).declared().to_vec();
                let assignment = edit::statement(variable.assigned(now));
                list.splice(0..0, declarations.into_iter().map(edit::declare).chain([assignment]));
                others.remove(at);
                pass.rely_on_counting(&counter, place.stmt);
            }
        }
    }
    (others.is_empty() || !syntax::continues(body)).then_some(())?;
    list.extend(others);
    let init = match first {
        _ if starts.len() == 1 && is_own(&starts[0]) => std::mem::take(&mut starts),
        Some(first) => vec![edit::statement(counter.assigned(first))],
        None => Vec::new(),
    };
    let (condition, step) = (Some(condition.clone()), Some(stepper));
    let kind = StmtKind::For { init, condition, step, body: edit::block(list, body.span).into() };
    let has_scope = !edit::declared(&starts).is_empty();
    starts.push(Stmt { kind, ..place.stmt.clone() });
    pass.changes += usize::from(is_change);
    Some(Replacement::of(if has_scope {
        vec![edit::block(starts, place.stmt.span)]
    } else {
        starts
    }))
}

/// The statements of a loop's `init`, without commas.
fn starts(init: &[Stmt]) -> Vec<Stmt> {
    let apart = |stmt: &Stmt| match &stmt.kind {
        StmtKind::Expr(expr) => {
            syntax::chain(expr, BinaryOp::Comma).into_iter().cloned().map(edit::statement).collect()
        }
        _ => vec![stmt.clone()],
    };
    init.iter().flat_map(apart).collect()
}

/// `k += step` for `k = k + step`.
fn compound(expr: &Expr) -> Option<Expr> {
    let ExprKind::Assign(None, target, value) = &expr.kind else { return None };
    let (op, by) = match &value.kind {
        ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), old, by)
            if syntax::same(old, target) =>
        {
            (op, by)
        }
        ExprKind::Binary(op @ BinaryOp::Add, by, old) if syntax::same(old, target) => (op, by),
        _ => return None,
    };
    let kind = ExprKind::Assign(Some(*op), target.clone(), by.clone());
    let new = Expr { kind, spelling: None, ..expr.clone() };
    (edit::increment(&new).is_some() && edit::is_address(by)).then_some(new)
}

impl Pass<'_> {
    /// Whether the variable is a pointer or stands in a subscript, and no loop tests it.
    fn decides_address(&self, id: SymbolId) -> bool {
        let has_it = |expr: &Expr| edit::variables(expr).contains(&id);
        let mut tests = |stmt: &Stmt| matches!(&stmt.kind, StmtKind::For { condition: Some(test), .. } if has_it(test));
        let body = &self.source.body;
        let is_address = |it: &Expr| {
            it.ty.target().is_some() || syntax::reaches_memory(it) && syntax::is_lvalue(it)
        };
        edit::count(body, |it| is_address(it) && has_it(it)) > 0
            && !body.iter().any(|it| it.any(&mut tests))
    }
}
