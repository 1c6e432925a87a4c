//! Integers that go round a short cycle become functions of the loop's counter.
//!
//! ```c
//! for (t = 0; t < n; t++) { …; now = 1 - now; if (++slot == 3) slot = 0; }
//!     →    for (t = 0; t < n; t++) { now = t % 2; slot = t % 3; … }
//! ```
//!
//! The updates are run until the variables are back at their first values, so their spelling does
//! not matter. Those values are guessed from the text before the loop, and then required.

use super::Pass;
use super::edit::{self, binary, literal};
use super::header::Header;
use super::interpret::{State, pinned_macros};
use super::liveness::{self, Place, Replacement};
use crate::ir::region::SymbolId;
use crate::ir::syntax::{self, Symbols};
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt};
use itertools::Itertools;
use std::slice::from_ref;

const LONGEST_PERIOD: usize = 16;

pub(super) fn run(pass: &mut Pass, place: &Place) -> Option<Replacement> {
    let header = Header::of(pass, place.stmt).filter(|it| !syntax::continues(it.body))?;
    let count = header.count(header.counter.clone())?;
    let mut carried = &liveness::exposed(header.list()) & &header.written;
    carried.retain(|&id| id != header.id && is_integer(pass, id));
    (!carried.is_empty()).then_some(())?;
    let mut list = header.list().to_vec();
    pass.make_names_unique(&mut list, place.stmt);
    let (mut list, mut tests, mut afterwards) = (edit::flattened(&list), Vec::new(), Vec::new());
    while let Some(id) = carried.pop_first() {
        let Some(cycle) = Cycle::of(pass, &header, &list, id, place.before) else { continue };
        let Some(new) = cycle.rewritten(pass, &list, &count) else { continue };
        list = new;
        carried.retain(|id| !cycle.carried.contains(id));
        let live = &cycle.carried & &place.live[0];
        let last =
            trips(&header).and_then(|trips| assignments(pass, &live, &cycle.states[0], &trips));
        afterwards.extend(last.into_iter().flatten());
        tests.extend(cycle.tests);
    }
    let require = edit::require(tests, place.stmt.span)?;
    pass.rely_on_counting(&header.counter, place.stmt);
    pass.changes += 1;
    Some(Replacement::of([vec![require, header.around(list)], afterwards].concat()))
}

fn is_integer(pass: &Pass, id: SymbolId) -> bool {
    pass.is_hidden(id) && pass.region.symbol(id).ty.as_integer().is_some()
}

/// Variables that are computed from one another and from constants.
struct Cycle {
    /// Those that pass from one iteration to the next.
    carried: Symbols,
    /// The places in the body of the statements that write them.
    updates: Vec<usize>,
    /// At the start of the body and after each update, the values in each iteration of a period.
    states: Vec<Vec<State>>,
    tests: Vec<Expr>,
}

impl Cycle {
    fn of(
        pass: &Pass,
        header: &Header,
        list: &[Stmt],
        id: SymbolId,
        before: &[Stmt],
    ) -> Option<Cycle> {
        let (mut all, written) = (Symbols::from([id]), pass.written(list));
        let (updates, code) = loop {
            let writes = |it: &Stmt| {
                !edit::is_bare_declaration(it) && !pass.written(from_ref(it)).is_disjoint(&all)
            };
            let updates = list.iter().positions(writes).collect_vec();
            let code = updates.iter().map(|&at| list[at].clone()).collect_vec();
            let (known, named) = (all.len(), edit::mentioned(&code));
            named.iter().all(|&id| id != header.id && is_integer(pass, id)).then_some(())?;
            all.extend(named);
            if all.len() == known {
                break (updates, code);
            }
        };
        let (inputs, mut tests) = (liveness::exposed(&code), pinned_macros(&code));
        (inputs.is_disjoint(&edit::declared(list)) && edit::declared(&code).is_empty())
            .then_some(())?;
        let carried = &(&liveness::exposed(list) & &all) & &written;
        let first =
            State((&inputs | &carried).iter().map(|&id| (id, guess(pass, id, before))).collect());
        for (&id, &value) in &first.0 {
            tests.push(binary(edit::wide(pass.variable(id)), BinaryOp::Eq, literal(value)));
        }
        let (mut state, mut states) = (first.clone(), vec![Vec::new(); code.len() + 1]);
        for _ in 0..LONGEST_PERIOD {
            states[0].push(state.clone());
            for (stmt, after) in code.iter().zip(&mut states[1..]) {
                state.run(stmt)?;
                after.push(state.clone());
            }
            if carried.iter().all(|id| state.0.get(id) == first.0.get(id)) {
                return (states[0].len() > 1).then_some(Cycle { carried, updates, states, tests });
            }
            // Only what is carried comes round again.
            state.0.retain(|id, _| first.0.contains_key(id));
        }
        None
    }

    fn rewritten(&self, pass: &Pass, list: &[Stmt], count: &Expr) -> Option<Vec<Stmt>> {
        let mut new = list.to_vec();
        for (&at, states) in self.updates.iter().zip(&self.states[1..]).rev() {
            new.splice(at..=at, assignments(pass, &pass.written(&list[at..=at]), states, count)?);
        }
        Some([assignments(pass, &self.carried, &self.states[0], count)?, new].concat())
    }
}

/// Gives the variables the values that they have after `count` iterations.
fn assignments(pass: &Pass, ids: &Symbols, states: &[State], count: &Expr) -> Option<Vec<Stmt>> {
    let assignment = |id: &SymbolId| {
        let values = states.iter().map(|it| it.0.get(id).copied()).collect::<Option<Vec<_>>>()?;
        Some(edit::statement(pass.variable(*id).assigned(closed_form(&values, count)?)))
    };
    ids.iter().map(assignment).collect()
}

/// `least + scale * ((count * stride + phase) % period)`, if the values are that.
fn closed_form(values: &[i128], count: &Expr) -> Option<Expr> {
    let levels = values.iter().copied().sorted().dedup().collect_vec();
    let [least, second, ..] = levels[..] else { return Some(literal(values[0])) };
    let (scale, period) = (second - least, levels.len() as i128);
    let phase = (values[0] - least) / scale;
    let stride = ((values[1] - least) / scale - phase).rem_euclid(period);
    let value = |at: usize| least + scale * ((at as i128 * stride + phase) % period);
    (0..2 * values.len()).all(|at| value(at) == values[at % values.len()]).then_some(())?;
    let steps = [
        (BinaryOp::Mul, stride, 1),
        (BinaryOp::Add, phase, 0),
        (BinaryOp::Rem, period, 0),
        (BinaryOp::Mul, scale, 1),
        (BinaryOp::Add, least, 0),
    ];
    let steps = steps.into_iter().filter(|(_, by, neutral)| by != neutral);
    Some(steps.fold(count.clone(), |value, (op, by, _)| binary(value, op, literal(by))))
}

/// How many iterations the loop makes.
fn trips(header: &Header) -> Option<Expr> {
    let (bound, gap) = header.simple_bound().filter(|_| !syntax::breaks(header.body))?;
    let is_signed = |it: &Expr| it.ty.as_integer().is_some_and(|it| it.signed);
    let is_exact = is_signed(&header.counter) == is_signed(bound) && (gap == 1 || is_signed(bound));
    (is_exact && bound.is_formula()).then_some(())?;
    let trips = binary(header.count(bound.clone())?, BinaryOp::Add, literal(1 - i128::from(gap)));
    let (runs, ty) = (binary(trips.clone(), BinaryOp::Gt, literal(0)), trips.ty.clone());
    Some(Expr::made(ExprKind::Conditional(runs.into(), trips.into(), literal(0).into()), &ty))
}

/// The constant that the text last gives a variable before the loop, or else 0.
fn guess(pass: &Pass, id: SymbolId, before: &[Stmt]) -> i128 {
    let (program, mut state) = (&pass.unit.program, State::default());
    if let Some(origin) = pass.region.symbol(id).origin {
        let mut last =
            program.entity(origin).initializer.as_deref().and_then(|it| pass.constant(it));
        let start = pass.region.span.start;
        for function in
            program.functions.iter().filter(|it| it.body.span.contains(pass.region.span))
        {
            function.body.walk(&mut |node| match &node.kind {
                ExprKind::Assign(None, target, value)
                    if target.variable() == Some(origin) && node.span.end <= start =>
                {
                    last = pass.constant(value).or(last);
                }
                _ => {}
            });
        }
        state.0.extend(last.map(|value| (id, value)));
    }
    let outermost = pass.source.body.iter().take_while(|it| !it.has_loop());
    outermost
        .chain(before)
        .filter(|it| edit::assignment(it).is_some())
        .for_each(|it| _ = state.run(it));
    state.0.get(&id).copied().unwrap_or(0)
}
