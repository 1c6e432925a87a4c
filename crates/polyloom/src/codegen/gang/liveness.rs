//! Drops the assignments that nothing uses, and measures what is left.

use crate::loops::{Code, Indexer, Intrinsic, Kind, Op, Register, Simd, Stmt, Value};
use itertools::Itertools;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

/// The register that a statement does nothing but assign.
fn defined(code: &Code) -> Option<(&Rc<Register>, &Value)> {
    let Code::Evaluate(whole @ Value { op: Op::Assign(None), operands, .. }) = code else {
        return None;
    };
    let target = if operands[0].op == Op::Lane { &operands[0].operands[0] } else { &operands[0] };
    // A call may set `errno`.
    let has_effect = operands[1].has_side_effects()
        || operands[1].any(&|it| matches!(it.op, Op::Library { .. } | Op::Helper(_)));
    match &target.op {
        Op::Register(register) if !has_effect => Some((register, whole)),
        _ => None,
    }
}

/// Shows `visit` each statement, but with `is_hot` none on the unlikely side of a test.
fn each_code<'c>(body: &'c [Code], is_hot: bool, visit: &mut impl FnMut(&'c Code)) {
    for code in body {
        visit(code);
        match code {
            Code::If(test, yes, _) if is_hot && test.op == Op::Likely => {
                each_code(yes, is_hot, visit)
            }
            Code::If(_, yes, no) => {
                [yes, no].into_iter().for_each(|it| each_code(it, is_hot, visit))
            }
            Code::Block(body) | Code::While { body, .. } | Code::DoWhile(body, _) => {
                each_code(body, is_hot, visit)
            }
            _ => {}
        }
    }
}

fn each_stmt<'c>(body: &'c [Stmt], visit: &mut impl FnMut(&'c Stmt)) {
    for stmt in body {
        visit(stmt);
        each_stmt(&stmt.body, visit);
    }
}

/// The values of a statement itself, without those of the statements in it.
fn own_values(code: &Code) -> Vec<&Value> {
    match code {
        Code::Evaluate(value) | Code::If(value, ..) | Code::DoWhile(_, value) => vec![value],
        Code::While { test, step, .. } => test.iter().chain(step.as_deref()).collect(),
        _ => Vec::new(),
    }
}

fn each_hot_value(body: &[Stmt], visit: &mut impl FnMut(&Value)) {
    for stmt in body {
        match &stmt.kind {
            Kind::When(test) if test.op != Op::Likely => {}
            Kind::Leaf(_, code) => each_code(code, true, &mut |it| {
                own_values(it).into_iter().for_each(|it| it.visit(visit))
            }),
            _ => each_hot_value(&stmt.body, visit),
        }
    }
}

/// Gives the registers that remain. Subscripts may name the `lane`.
pub fn sweep(body: &mut Vec<Stmt>, lane: &Rc<Register>) -> Vec<Rc<Register>> {
    loop {
        let (mut definitions, mut pending) = (HashMap::<usize, Vec<&Value>>::new(), Vec::new());
        each_stmt(body, &mut |stmt| match &stmt.kind {
            Kind::When(test) => pending.push(test),
            Kind::Leaf(_, code) => each_code(code, false, &mut |code| match defined(code) {
                Some((register, whole)) => definitions.entry(register.id).or_default().push(whole),
                None => pending.extend(own_values(code)),
            }),
            _ => {}
        });
        let mut live = BTreeMap::new();
        while let Some(value) = pending.pop() {
            value.visit(&mut |it| {
                let register = match (&it.op, lane.name.get()) {
                    (Op::Register(register), _) => register,
                    (_, Some(name)) if it.indices().iter().any(|it| it.mentions(name)) => lane,
                    _ => return,
                };
                live.insert(register.id, Rc::clone(register));
                pending.extend(definitions.remove(&register.id).unwrap_or_default());
            });
        }
        // An empty branch goes too, and its test may then be unused.
        if !retain(body, &|it| live.contains_key(&it.id)) {
            return live.into_values().collect();
        }
    }
}

/// Whether anything was dropped.
fn retain(body: &mut Vec<Stmt>, is_live: &impl Fn(&Register) -> bool) -> bool {
    let mut has_dropped = false;
    body.retain_mut(|stmt| {
        has_dropped |= retain(&mut stmt.body, is_live);
        let stays = match &mut stmt.kind {
            Kind::Leaf(id, code) => {
                has_dropped |= retain_code(code, is_live);
                id.is_some() || !code.is_empty()
            }
            Kind::NoteError(_) => true,
            _ => stmt.body.iter().any(|it| {
                it.any(&|it| matches!(&it.kind, Kind::Leaf(_, code) if !code.is_empty()))
            }),
        };
        has_dropped |= !stays;
        stays
    });
    has_dropped
}

fn retain_code(body: &mut Vec<Code>, is_live: &impl Fn(&Register) -> bool) -> bool {
    let mut has_dropped = false;
    for mut code in std::mem::take(body) {
        let stays = match &mut code {
            Code::Block(inner) => {
                has_dropped |= retain_code(inner, is_live);
                body.append(inner);
                continue;
            }
            Code::If(test, yes, no) => {
                has_dropped |= retain_code(yes, is_live) | retain_code(no, is_live);
                !(yes.is_empty() && no.is_empty()) || test.has_side_effects()
            }
            Code::DoWhile(body, _) => {
                has_dropped |= retain_code(body, is_live);
                true
            }
            Code::While { body, test, .. } => {
                has_dropped |= retain_code(body, is_live);
                !body.is_empty() || !test.as_ref().is_some_and(|it| matches!(it.op, Op::Trips(_)))
            }
            _ => defined(&code).is_none_or(|(register, _)| is_live(register)),
        };
        has_dropped |= !stays;
        body.extend(stays.then_some(code));
    }
    has_dropped
}

pub fn name(indexer: &Indexer, registers: &[Rc<Register>]) {
    let unnamed = registers.iter().filter(|it| it.name.get().is_none());
    for (hint, all) in unnamed
        .into_group_map_by(|it| it.hint.trim_end_matches('_'))
        .into_iter()
        .sorted_by_key(|it| it.0)
    {
        for (at, register) in all.iter().enumerate() {
            let numbered = if all.len() > 1 { format!("{hint}{}", at + 1) } else { hint.into() };
            register.name.get_or_init(|| indexer.names.fresh(&numbered));
        }
    }
}

pub fn holds(body: &[Stmt], test: &dyn Fn(&Value) -> bool) -> bool {
    body.iter().flat_map(Stmt::values).any(|it| it.any(&test))
}

fn is_operation(value: &Value) -> bool {
    !value.operands.is_empty()
        && !matches!(
            value.op,
            Op::Simd(Simd::Bits | Simd::Intrinsic(Intrinsic::Live, _), _)
                | Op::Assign(None)
                | Op::Convert
        )
        || value.is_in_array()
}

/// The operations that the compiler has to translate.
pub fn size(body: &[Stmt]) -> usize {
    let mut size = 0;
    body.iter()
        .flat_map(Stmt::values)
        .for_each(|it| it.visit(&mut |it| size += usize::from(is_operation(it))));
    size
}

/// The bytes of the widest lane that is usually computed.
pub fn widest_lane(body: &[Stmt]) -> u64 {
    let mut widest = 0;
    each_hot_value(body, &mut |it| {
        widest = widest.max(it.vector().and(it.ty.bytes()).unwrap_or(0))
    });
    widest
}

/// The usual vector operations and accesses of the largest loop that holds no other and is no copy, or 0 if there is none.
pub fn largest_inner_loop(body: &[Stmt]) -> usize {
    let mut largest = 0;
    let mut measure = |body: &[Stmt]| {
        let (mut size, mut computes) = (0, false);
        each_hot_value(body, &mut |it| {
            size += usize::from(is_operation(it) && (it.vector().is_some() || it.is_in_array()));
            computes |= matches!(it.op, Op::Lanewise(_));
        });
        largest = largest.max(if computes { size } else { 0 });
    };
    each_stmt(body, &mut |stmt| match &stmt.kind {
        Kind::For(_) if !stmt.body.iter().any(Stmt::has_loop) => measure(&stmt.body),
        Kind::Leaf(_, code) => each_code(code, true, &mut |code| {
            // Only a loop over single lanes has a step.
            if let Code::While { body, step: None, .. } = code {
                measure(&[Kind::Leaf(None, body.clone()).alone(None)]);
            }
        }),
        _ => {}
    });
    largest
}

/// Whether the inner loops that compute all gather elements whose places are no data.
pub fn crosses_rows(body: &[Stmt]) -> bool {
    let mut found = Vec::new();
    each_stmt(body, &mut |stmt| {
        let (mut gathers, mut computes) = (false, false);
        if matches!(stmt.kind, Kind::For(_)) && !stmt.body.iter().any(Stmt::has_loop) {
            each_hot_value(&stmt.body, &mut |it| {
                let is_far = |it: &Value| it.is_in_array() && it.operands.is_empty();
                gathers |= matches!(it.op, Op::Gather(_)) && it.operands.iter().all(is_far);
                computes |= matches!(it.op, Op::Lanewise(_));
            });
        }
        found.extend(computes.then_some(gathers));
    });
    found.into_iter().all_equal_value() == Ok(true)
}
