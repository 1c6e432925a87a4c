//! The pixels of a row and their channels become one loop, where the number of channels is no constant.
//!
//! ```c
//! for (x = 1; x < w - 1; x++)                   for (q = 0; q < (w - 2) * n; q++)
//!   for (c = 0; c < n; c++)                →      … p[n + q - n] …
//!     … p[(x - 1) * n + c] …
//! ```
//!
//! A few channels fill no vector, but a row of them does. Temporaries keep their loops, since a fusion
//! needs their subscripts to be affine.

use super::Pass;
use super::collapse::Collapse;
use super::edit::{self, binary, literal, wide};
use super::header::Header;
use super::liveness::{Place, Replacement};
use crate::ir::syntax::{self, Symbols};
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt, StmtKind};
use itertools::Itertools;
use std::slice::from_ref;

/// For a loop over rows.
pub(super) fn run(pass: &mut Pass, place: &Place) -> Option<Replacement> {
    let rows = Header::of(pass, place.stmt).filter(|it| it.body.count_loops() > 1)?;
    let is_temporary = |id| pass.region.symbol(id).temporary.is_some();
    (!edit::mentioned(from_ref(place.stmt)).into_iter().any(is_temporary)).then_some(())?;
    let (at, pixels) =
        rows.list().iter().enumerate().filter(|it| it.1.has_loop()).exactly_one().ok()?;
    let live = super::liveness::between_iterations(place.stmt, &place.live[0]);
    let live = &live | &edit::mentioned(&rows.list()[at + 1..]);
    let mut list = rows.list().to_vec();
    list[at] = collapsed(pass, pixels, &live)?;
    pass.changes += 1;
    Some(Replacement::of(vec![rows.around(list)]))
}

fn collapsed(pass: &mut Pass, stmt: &Stmt, live: &Symbols) -> Option<Stmt> {
    let pixels = Header::of(pass, stmt).filter(is_plain)?;
    let [channels] = pixels.list() else { return None };
    let channels = Header::of(pass, channels).filter(is_plain)?;
    let (count, end) = (channels.simple_bound().filter(|it| it.1 == 1)?.0, pixels.simple_bound()?);
    let (first, counters) = (pixels.start.clone()?, Symbols::from([pixels.id, channels.id]));
    let interleaved = &pass.region.obligations.interleaved;
    let is_open = channels.start.as_ref()?.is_zero()
        && !edit::variables(count).is_empty()
        && pass.is_fixed(count, &pixels.written)
        && [count, end.0, &first].into_iter().all(is_size)
        && [stmt, channels.stmt].iter().all(|it| !interleaved.contains(&it.span))
        && live.is_disjoint(&counters)
        && edit::mentioned(channels.list()).is_superset(&counters);
    // Deeper nests, and those with long loops inside, are tiled or blocked instead.
    (is_open && !channels.body.any(&mut is_long) && !pass.product_depths.contains_key(&stmt.span))
        .then_some(())?;

    let (mut body, mut loads) = (channels.list().to_vec(), Vec::new());
    forward(pass, &mut body, &counters, &mut loads);
    let counter = pass.variable_like(channels.id, wide(literal(0)).ty);
    let skipped = binary(wide(first.clone()), BinaryOp::Mul, wide(count.clone()));
    let position = binary(counter.clone(), BinaryOp::Add, skipped);
    Collapse::new(pass, [&pixels, &channels], count, &position)?.rewrite(&mut body)?;

    let trips = binary(pixels.count(end.0.clone())?, BinaryOp::Add, literal((1 - end.1).into()));
    // Each of these has to be a parameter, so nothing in the loops changes it.
    let sizes = loads.into_iter().chain([count.clone(), end.0.clone()]);
    let tests = sizes.map(|it| binary(wide(it), BinaryOp::Le, literal(syntax::INT.max())));
    let (span, id) = (stmt.span, counter.variable()?);
    let premise = edit::require(tests.collect(), span);
    let step = ExprKind::Step { target: counter.clone().into(), up: true, prefix: false };
    let all = StmtKind::For {
        init: vec![Stmt::made(
            StmtKind::Declare(id, vec![counter.clone().assigned(literal(0))]),
            span,
        )],
        condition: Some(binary(
            counter.clone(),
            BinaryOp::Lt,
            binary(trips.clone(), BinaryOp::Mul, wide(count.clone())),
        )),
        step: Some(Expr::made(step, &counter.ty)),
        body: edit::block(body, channels.body.span).into(),
    };
    pass.region.obligations.counted.insert(span);
    pass.region.obligations.channels.insert(channels.stmt.span);
    pass.changing.insert(id);
    let [has_pixels, has_channels] =
        [trips, count.clone()].map(|it| binary(it, BinaryOp::Gt, literal(0)));
    let all = edit::block(premise.into_iter().chain([Stmt::made(all, span)]).collect(), span);
    Some(Stmt::made(
        StmtKind::If(binary(has_pixels, BinaryOp::And, has_channels), all.into(), None),
        span,
    ))
}

/// Whether it counts up by ones, in a type that cannot wrap around before its bound.
fn is_plain(header: &Header) -> bool {
    let is_signed = |it: &Expr| it.ty.as_integer().is_some_and(|it| syntax::promoted(it).signed);
    let is_safe = |(bound, gap): (&Expr, i64)| {
        is_signed(bound) && is_signed(&header.counter)
            || gap == 1
                && header.start.as_ref().is_some_and(Expr::is_zero)
                && bound.ty.is_same_as(&header.counter.ty)
    };
    let holds = |(bound, _): (&Expr, i64)| bound.ty.bytes() <= header.counter.ty.bytes();
    header.is_up
        && header.has_unit_step()
        && !edit::jumps(header.body)
        && header.simple_bound().is_some_and(|it| is_safe(it) && holds(it))
}

/// Whether it is a loop whose bound is no constant.
fn is_long(stmt: &Stmt) -> bool {
    let StmtKind::For { condition: Some(test), .. } = &stmt.kind else { return stmt.is_loop() };
    edit::variables(test).len() > 1
}

/// Whether it computes an integer from variables and their fields.
fn is_size(value: &Expr) -> bool {
    let is_part = |it: &Expr| {
        it.is_computation() || matches!(it.kind, ExprKind::Variable(_) | ExprKind::Member { .. })
    };
    value.ty.as_integer().is_some() && !value.any(&mut |it| !is_part(it))
}

/// Replaces the variables that only name a subscript by its formula, and collects the fields in those.
fn forward(pass: &Pass, body: &mut Vec<Stmt>, counters: &Symbols, loads: &mut Vec<Expr>) {
    let mut at = 0;
    while at < body.len() {
        let (written, rest) = (pass.written(&body[at + 1..]), &body[at]);
        let formula = edit::assignment(rest).filter(|(id, value)| {
            rest.declared() == [*id]
                && pass.is_hidden(*id)
                && !written.contains(id)
                && is_size(value)
                && syntax::mentions(value, counters)
                && pass.is_fixed(value, &written)
        });
        let Some((id, value)) = formula
            .and_then(|(id, it)| Some((id, edit::converted(it.clone(), &pass.variable(id).ty)?)))
        else {
            at += 1;
            continue;
        };
        value.walk(&mut |it| {
            let is_field =
                matches!(it.kind, ExprKind::Member { .. }) && it.ty.as_integer().is_some();
            loads.extend(is_field.then(|| it.clone()));
        });
        body.remove(at);
        edit::substitute(&mut body[at..], &[(id, value)].into());
    }
}
