//! A short loop that a small table ends, or gives offsets in rows to, is written out.
//!
//! ```c
//! int hop[3] = {1, w, 0};
//! for (k = 0; (o = hop[k]) != 0; k++) s += p[o];    →    o = 1; s += p[o]; o = w; s += p[o]; o = 0;
//! ```
//!
//! A table that is declared before the region is required to hold what its initializer says.

use super::Pass;
use super::edit::{self, binary, literal};
use super::interpret::{State, pinned_macros};
use super::liveness::{Place, Replacement};
use crate::ir::region::{Storage, SymbolId};
use crate::ir::syntax;
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt, StmtKind, UnaryOp};
use crate::ir::types::TypeKind;
use std::collections::BTreeMap;
use std::slice::from_ref;

const MOST_TRIPS: usize = 9;
const MOST_NODES: usize = 2000;
/// What a size in a table is taken for, to guess where the table ends.
const SOME_SIZE: i128 = 1000;

pub(super) fn run(pass: &mut Pass, place: &Place) -> Option<Replacement> {
    let StmtKind::For { init, condition: Some(condition), step: Some(step), body } =
        &place.stmt.kind
    else {
        return None;
    };
    let steps = syntax::chain(step, BinaryOp::Comma);
    let (id, ..) = edit::increment(steps[0])?;
    let (mut list, own) = (syntax::as_list(body).to_vec(), from_ref(place.stmt));
    let mut tables = BTreeMap::new();
    for table in edit::mentioned(own) {
        tables.extend(entries(pass, table).map(|it| (table, it)));
    }
    let is_entry = |it: &Expr, test: &dyn Fn(&[Option<Expr>]) -> bool| match &it.kind {
        ExprKind::Index(table, at) => {
            edit::variables(at).contains(&id)
                && table.variable().and_then(|it| tables.get(&it)).is_some_and(|it| test(it))
        }
        _ => false,
    };
    // The model reads a table of constants itself.
    let has_sizes =
        |all: &[Option<Expr>]| all.iter().flatten().any(|it| !edit::variables(it).is_empty());
    let is_driven = condition.any(&mut |it| is_entry(it, &|_| true))
        || edit::count(&list, |it| is_entry(it, &has_sizes)) > 0;
    (is_driven && pass.is_hidden(id) && !body.has_loop() && !edit::jumps(body)).then_some(())?;
    (edit::count_writes(own, id) == 1 + edit::count_writes(init, id)).then_some(())?;
    pass.make_names_unique(&mut list, place.stmt);
    list.extend(steps.iter().map(|&it| edit::statement(it.clone())));

    let mut state = State::default();
    for start in
        init.iter().flat_map(Stmt::expressions).flat_map(|it| syntax::chain(it, BinaryOp::Comma))
    {
        if edit::variables(start).contains(&id)
            && start.any(&mut |it| syntax::assigned_variable(it) == Some(id))
        {
            State::value(&mut state, start).filter(|_| edit::variables(start).len() == 1)?;
        }
    }
    let mut tests = pinned_macros(&[init, &[edit::statement(steps[0].clone())][..]].concat());
    let (mut statements, counter) = (init.clone(), pass.variable(id));
    for _ in 0..=MOST_TRIPS {
        let now = edit::converted(literal(*state.0.get(&id)?), &counter.ty)?;
        let mut read = |node: &Expr| {
            let ExprKind::Index(table, at) = &node.kind else { return None };
            let (all, index) = (tables.get(&table.variable()?)?, state.clone().value(at)?);
            let entry = edit::converted(all.get(usize::try_from(index).ok()?)?.clone()?, &node.ty)?;
            tests.extend(pinned_macros(&[edit::statement((**at).clone())]));
            if pass.region.symbol(table.variable()?).storage != Storage::Region {
                let stored =
                    Expr::made(ExprKind::Index(table.clone(), literal(index).into()), &node.ty);
                tests.push(binary(stored, BinaryOp::Eq, entry.clone()));
            }
            Some(entry)
        };
        let mut test = condition.clone();
        edit::rewrite(&mut test, &mut read);
        let (assignment, test) = apart(edit::substituted(&test, &[(id, now.clone())].into()))?;
        statements.extend(assignment);
        let sizes = edit::variables(&test);
        (test.is_formula() && sizes.is_disjoint(&pass.changing)).then_some(())?;
        if State(sizes.into_iter().map(|id| (id, SOME_SIZE)).collect()).value(&test)? == 0 {
            tests.push(edit::not(test));
            (edit::count(&statements, |_| true) <= MOST_NODES).then_some(())?;
            let all = edit::require(tests, place.stmt.span).into_iter().chain(statements).collect();
            pass.changes += 1;
            return Some(Replacement::of(vec![edit::block(all, place.stmt.span)]));
        }
        let (mut copy, declared) = (list.clone(), edit::declared(&list));
        let mut stepping = copy.split_off(list.len() - steps.len());
        copy.iter_mut()
            .for_each(|it| it.each_expression_mut(&mut |it| _ = edit::rewrite(it, &mut read)));
        edit::substitute(&mut copy, &[(id, now)].into());
        pass.rename(&mut copy, declared);
        state.value(steps[0])?;
        // As a constant, the counter goes wherever nothing reads it.
        let next = edit::converted(literal(*state.0.get(&id)?), &counter.ty)?;
        stepping[0] = edit::statement(counter.clone().assigned(next));
        statements.extend(copy.into_iter().chain(stepping));
        tests.push(test);
    }
    None
}

/// A condition without its assignment, if it has one, and that as a statement.
fn apart(mut test: Expr) -> Option<(Option<Stmt>, Expr)> {
    let found = syntax::certain_nodes(&test).into_iter().find(|it| it.stores()).cloned();
    edit::rewrite(&mut test, &mut |node| match &node.kind {
        ExprKind::Assign(None, target, value)
            if Some(node.id) == found.as_ref().map(|it| it.id) =>
        {
            edit::converted((**value).clone(), &target.ty).filter(|_| target.variable().is_some())
        }
        _ => None,
    });
    (!syntax::has_side_effects(&test)).then(|| (found.map(edit::statement), test))
}

/// What a short array of integers starts with, as far as that can be told, if nothing changes it.
fn entries(pass: &Pass, id: SymbolId) -> Option<Vec<Option<Expr>>> {
    let symbol = pass.region.symbol(id);
    (symbol.ty.is_array() && symbol.ty.target()?.as_integer().is_some()).then_some(())?;
    let is_steady = |it: &Expr| it.is_formula() && edit::variables(it).is_disjoint(&pass.changing);
    let mut all = Vec::new();
    if symbol.storage == Storage::Region {
        let mut others = edit::block(pass.source.body.clone(), pass.region.span);
        others.each_statement_mut(&mut |stmt| {
            if stmt.declared() == [id] {
                all = stmt.expressions().iter().map(|it| it.operands().pop().cloned()).collect();
                stmt.kind = StmtKind::Block(Vec::new());
            }
        });
        (!pass.addressed.contains(&id) && !pass.written(&[others]).contains(&id)).then_some(())?;
    } else {
        let initializer = pass.unit.program.entity(symbol.origin?).initializer.as_deref()?;
        let (ExprKind::List(items), false) = (&initializer.kind, pass.changing.contains(&id))
        else {
            return None;
        };
        all.extend(items.iter().take(MOST_TRIPS + 1).map(|it| admitted(pass, it)));
        let TypeKind::Array(_, Some(length)) = &symbol.ty.kind else { return Some(all) };
        let is_longer = State::default().value(length).is_some_and(|it| it > items.len() as i128);
        all.extend((is_longer && all.len() == items.len()).then(|| Some(literal(0))));
    }
    Some(all.into_iter().map(|it| it.filter(is_steady)).collect())
}

/// A formula of the program in terms of the region's variables.
fn admitted(pass: &Pass, term: &Expr) -> Option<Expr> {
    if let Some(value) = pass.constant(term) {
        return Some(literal(value));
    }
    match &term.kind {
        ExprKind::Variable(origin) => {
            let id = pass.region.symbols.iter().position(|it| it.origin == Some(*origin))?;
            let is_outer =
                !matches!(pass.region.symbols[id].storage, Storage::Region | Storage::Helper);
            Some(pass.variable(SymbolId(id))).filter(|it| is_outer && it.ty.as_integer().is_some())
        }
        ExprKind::Unary(UnaryOp::Minus, operand) => {
            Some(binary(literal(0), BinaryOp::Sub, admitted(pass, operand)?))
        }
        ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul), left, right) => {
            Some(binary(admitted(pass, left)?, *op, admitted(pass, right)?))
        }
        _ => None,
    }
}
