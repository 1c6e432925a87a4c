//! A variable that carries a value into a later iteration is computed afresh there.
//!
//! ```c
//! for (i = 0; i < n; i++) { out[i] = in[i] - before; before = in[i]; }
//!     →    for (i = 0; i < n && i < 1; i++) { out[i] = in[i] - before; before = in[i]; }
//!          for (i = 1; i < n; i++) { float before = in[i - 1]; out[i] = in[i] - before; }
//! ```
//!
//! This undoes predictive commoning. The first iterations stay as they are, unless the statements
//! before the loop give the variables the values of the iterations before the first.

use super::Pass;
use super::edit::{self, Values, binary, substituted};
use super::header::Header;
use super::liveness::{self, Place, Replacement};
use super::terms::Terms;
use crate::ir::region::SymbolId;
use crate::ir::syntax::{self, Symbols};
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt, StmtKind};
use std::collections::{BTreeMap, BTreeSet};
use std::slice::{from_mut, from_ref};

/// The most iterations that a value is carried across, and the most nodes that compute it again.
const LONGEST_WINDOW: i128 = 12;
const MOST_NODES: usize = 200;
const MOST_WRITTEN_OUT: i128 = 3;

/// Indices and pointers, such as that of the previous row.
pub(super) fn addresses(pass: &mut Pass, place: &Place) -> Option<Replacement> {
    rewritten(pass, place, false)
}

/// Values that are read from memory, in an innermost loop.
pub(super) fn elements(pass: &mut Pass, place: &Place) -> Option<Replacement> {
    (place.stmt.count_loops() == 1).then(|| rewritten(pass, place, true))?
}

fn rewritten(pass: &mut Pass, place: &Place, reads: bool) -> Option<Replacement> {
    let header = Header::of(pass, place.stmt).filter(|it| !edit::jumps(it.body))?;
    let start = header.start.clone().filter(|it| it.is_formula() && header.step.is_formula())?;
    let mut carried = &liveness::exposed(header.list()) & &header.written;
    carried.retain(|&id| id != header.id && pass.is_hidden(id));
    (!carried.is_empty()).then_some(())?;
    let mut list = header.list().to_vec();
    pass.make_names_unique(&mut list, place.stmt);
    let mut list = edit::flattened(&list);
    let mut window = earlier_values(pass, &header, &list, &carried);
    let is_primed = is_primed(pass, &header, &start, &window, place.before);
    window.retain(|id, (value, _)| {
        let moves = syntax::mentions(value, &header.written);
        moves && !place.live[0].contains(id) && (reads || edit::is_address(value))
    });
    // Another recurrence of numbers would keep the loop as it is anyway.
    let is_real = |id: SymbolId| {
        pass.variable(id).ty.is_arithmetic() && pass.variable(id).ty.as_integer().is_none()
    };
    let is_held_back = reads && carried.iter().any(|&id| is_real(id) && !window.contains_key(&id));
    let depth = window.values().map(|it| it.1).max().filter(|_| !is_held_back)?;

    let mut statements = Vec::new();
    let mut later = None;
    if !is_primed {
        (header.simple_bound().is_some() && !place.live[0].contains(&header.id)).then_some(())?;
        let (op, test) = if header.is_up {
            (BinaryOp::Add, BinaryOp::Lt)
        } else {
            (BinaryOp::Sub, BinaryOp::Gt)
        };
        Terms::new(pass).polynomial(&header.step).constant().filter(|&it| it > 0)?;
        let after = |count| {
            let way = binary(edit::literal(count), BinaryOp::Mul, header.step.clone());
            edit::converted(binary(start.clone(), op, way), &header.counter.ty)
        };
        let first = after(depth).filter(|_| reads || depth <= MOST_WRITTEN_OUT)?;
        statements = match reads {
            true => vec![shortened(
                pass,
                &header,
                &list,
                binary(header.counter.clone(), test, first.clone()),
            )],
            // The model would not follow an address from one of these iterations to the next.
            false => (0..depth)
                .map(|count| Some(iteration(pass, &header, &list, after(count)?)))
                .collect::<Option<_>>()?,
        };
        later = Some(first);
    }
    let (mut nodes, mut loads) = (BTreeSet::new(), Vec::new());
    for (&id, (value, _)) in &window {
        let (fresh, mut value) = (pass.rename(&mut list, [id]).pop_first()?, value.clone());
        value.renumber(&mut || pass.region.new_id());
        value.walk(&mut |node| nodes.extend([node.id]));
        let assignment = Expr { span: header.body.span, ..pass.variable(fresh).assigned(value) };
        loads.extend([edit::declare(fresh), edit::statement(assignment)]);
    }
    let mut rest = header.around([loads, list].concat());
    if let (StmtKind::For { init, .. }, Some(first)) = (&mut rest.kind, later) {
        init[0].each_expression_mut(&mut |it| *it = header.counter.clone().assigned(first.clone()));
    }
    statements.push(rest);
    if reads {
        pass.note_moved(nodes, &mut statements);
    }
    pass.region.obligations.counted.insert(place.stmt.span);
    pass.changes += 1;
    Some(Replacement::of(statements))
}

/// A copy of the loop that also ends where the `test` fails.
fn shortened(pass: &mut Pass, header: &Header, list: &[Stmt], test: Expr) -> Stmt {
    let mut copy = header.around(list.to_vec());
    if let StmtKind::For { condition: Some(condition), .. } = &mut copy.kind {
        *condition = binary(condition.clone(), BinaryOp::And, test);
    }
    let declared = edit::declared(from_ref(&copy));
    pass.rename(from_mut(&mut copy), declared);
    copy
}

/// A copy of the body, for a value of the counter that the loop is required to reach.
fn iteration(pass: &mut Pass, header: &Header, list: &[Stmt], counter: Expr) -> Stmt {
    let (mut copy, values) = (list.to_vec(), Values::from([(header.id, counter)]));
    edit::substitute(&mut copy, &values);
    pass.rename(&mut copy, edit::declared(list));
    let (test, span) = (substituted(header.condition, &values), header.stmt.span);
    edit::block(edit::require(vec![test], span).into_iter().chain(copy).collect(), span)
}

/// Each variable's value on entry to an iteration, and how many iterations back that comes from.
type Window = BTreeMap<SymbolId, (Expr, i128)>;

fn earlier_values(pass: &Pass, header: &Header, list: &[Stmt], carried: &Symbols) -> Window {
    let back = |id: SymbolId, op, by| {
        let op = if op == BinaryOp::Add { BinaryOp::Sub } else { BinaryOp::Add };
        edit::converted(binary(pass.variable(id), op, by), &pass.variable(id).ty).map(|it| (id, it))
    };
    let own = back(
        header.id,
        if header.is_up { BinaryOp::Add } else { BinaryOp::Sub },
        header.step.clone(),
    );
    // What each variable that steps steadily was an iteration ago.
    let mut ago: Values = own.into_iter().collect();
    let written = pass.written(list);
    for stmt in list {
        if let StmtKind::Expr(expr) = &stmt.kind
            && let Some((id, op, by)) = edit::increment(expr)
            && carried.contains(&id)
            && edit::count_writes(list, id) == 1
            && by.is_formula()
            && pass.is_fixed(&by, &(&written | &header.written))
        {
            ago.extend(back(id, op, by));
        }
    }
    let (last, mut window) = (values_after(pass, list), Window::new());
    for _ in 0..LONGEST_WINDOW {
        for id in carried.iter().filter(|id| !ago.contains_key(id)) {
            let Some(value) = last.get(id).filter(|_| !window.contains_key(id)) else { continue };
            let mut unknown = written.clone();
            unknown.retain(|id| !ago.contains_key(id) && !window.contains_key(id));
            let depths =
                edit::variables(value).into_iter().filter_map(|it| Some(window.get(&it)?.1));
            let depth = 1 + depths.max().unwrap_or(0);
            let known = window.iter().map(|(&id, it)| (id, it.0.clone())).collect();
            let earlier = substituted(&substituted(value, &known), &ago);
            if pass.is_fixed(value, &unknown)
                && depth <= LONGEST_WINDOW
                && edit::size(&earlier) <= MOST_NODES
            {
                window.insert(*id, (earlier, depth));
            }
        }
    }
    window
}

/// The values that the statements leave in variables, in terms of those before them. Memory is
/// taken not to change.
fn values_after(pass: &Pass, list: &[Stmt]) -> Values {
    let (mut values, mut unknown) = (Values::new(), Symbols::new());
    for stmt in list {
        let stepped = stmt.expressions().pop().filter(|_| matches!(stmt.kind, StmtKind::Expr(_)));
        let stepped = stepped
            .and_then(edit::increment)
            .map(|(id, op, by)| (id, binary(pass.variable(id), op, by)));
        let assigned =
            stepped.or_else(|| edit::assignment(stmt).map(|(id, value)| (id, value.clone())));
        let known = assigned.and_then(|(id, value)| {
            let calls = value.any(&mut |node| matches!(node.kind, ExprKind::Call(..)));
            (pass.is_hidden(id) && pass.is_fixed(&value, &unknown) && !calls).then_some(())?;
            let value = edit::converted(substituted(&value, &values), &pass.variable(id).ty)?;
            (edit::size(&value) <= MOST_NODES).then_some((id, value))
        });
        for id in pass.written(from_ref(stmt)) {
            values.remove(&id);
            unknown.insert(id);
        }
        if let Some((id, value)) = known {
            unknown.remove(&id);
            values.insert(id, value);
        }
    }
    values
}

/// Whether the assignments right before the loop already give the variables their values in the
/// first iteration.
fn is_primed(pass: &Pass, header: &Header, start: &Expr, window: &Window, before: &[Stmt]) -> bool {
    let is_quiet = |stmt: &&Stmt| {
        let assigns = edit::assignment(stmt)
            .is_some_and(|(id, it)| pass.is_hidden(id) && pass.is_fixed(it, &Symbols::new()));
        let calls = edit::count(from_ref(stmt), |it| matches!(it.kind, ExprKind::Call(..))) > 0;
        assigns && !calls || edit::is_bare_declaration(stmt)
    };
    let run = &before[before.len() - before.iter().rev().take_while(is_quiet).count()..];
    let values = values_after(pass, run);
    let mut unknown = pass.written(run);
    unknown.retain(|id| !values.contains_key(id));
    let Some(start) = edit::converted(start.clone(), &header.counter.ty) else { return false };
    window.iter().all(|(id, (value, _))| {
        let first = substituted(value, &[(header.id, start.clone())].into());
        let key = |expr: &Expr| Terms::new(pass).key(expr);
        pass.is_fixed(&first, &unknown)
            && values.get(id).map(key) == Some(key(&substituted(&first, &values)))
    })
}
