//! Loops that were unrolled or tiled in the source are rolled back into the plain nest.
//!
//! ```c
//! for (i = 0; i + 1 < n; i += 2) {                       for (i = 0; i < n; i++) {
//!   float s0 = 0, s1 = 0;                                  float s0 = 0;
//!   for (k = 0; k < m; k++) {                              for (k = 0; k < m; k++)
//!     s0 += a[i][k] * x[k]; s1 += a[i + 1][k] * x[k];  →     s0 += a[i][k] * x[k];
//!   }                                                      y[i] = s0;
//!   y[i] = s0; y[i + 1] = s1;                            }
//! }
//! for (; i < n; i++) …the same for one row…
//! ```
//!
//! A *strip* is an iteration of a loop with a step of more than one, and a *lane* is an iteration of
//! the plain loop within it. `lanes` shows that each lane does what the first would at its place,
//! and passes nothing to another in a variable. Whether they pass anything in memory is left to the
//! model. This file finds the range that the strips and any tail loop cover.

pub(super) mod forward;
mod lanes;

use super::Pass;
use super::edit::{self, binary, literal};
use super::header::{Bounds, Header};
use super::liveness::{self, Place, Replacement};
use super::terms::{Polynomial, Terms};
use crate::diag::Span;
use crate::ir::syntax::{self, Symbols};
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt, StmtKind};
use lanes::Rolled;
use std::slice::from_ref;

/// A longer body is not looked into.
const MOST_STATEMENTS: usize = 400;
/// Sums of a few numbers up to this fit into 32 bits.
const LARGEST_NARROW: i128 = 1 << 29;

pub struct Strip<'a> {
    header: Header<'a>,
    /// The counter, its first value, and its step.
    at: Polynomial,
    start: Polynomial,
    width: Polynomial,
    ends: Vec<Polynomial>,
}

pub(super) fn run(pass: &mut Pass, place: &Place) -> Option<Replacement> {
    let header = Header::of(pass, place.stmt).filter(|it| it.is_up && !it.has_unit_step())?;
    let mut size = 0;
    header.body.each_statement(&mut |_| size += 1);
    (size <= MOST_STATEMENTS && header.step.is_formula() && !edit::jumps(header.body))
        .then_some(())?;
    let whole = |expr: &Expr| Terms::new(pass).polynomial(expr);
    let (at, width) = (whole(&header.counter), whole(&header.step));
    let start = header.start.as_ref().map_or(at.clone(), whole);
    let mut bounds = Bounds::default();
    bounds.add(pass, &header.counter, header.condition)?;
    let strip = Strip { header, at, start, width, ends: std::mem::take(&mut bounds.ends) };
    strip.width.estimate().is_none_or(|it| it > 1).then_some(())?;

    let header = &strip.header;
    let list = forward::prepared(pass, header, &place.live[0]);
    let rolled = lanes::roll(pass, &strip, &list, &place.live[0])?;
    let mut tests = Tests(rolled.tests.clone());
    tests.at_least(&strip.width, 1)?;
    tests.without_wrapping(&strip, &bounds)?;
    tests.without_wrapping(&strip, &rolled.bounds)?;
    let tail = tail(pass, &strip, &rolled, place, &mut tests);
    let absorbed = usize::from(tail.is_some());
    let condition = tail.or_else(|| strip.condition(pass, &rolled, &place.live[0], &mut tests))?;

    let Rolled { list, is_interleaved, twins, .. } = rolled;
    pass.share_obligations(&twins);
    let (span, mut new) = (place.stmt.span, header.around(list));
    let is_own = |it: &Expr| {
        edit::is_address(it) && edit::variables(it).iter().all(|&id| pass.is_hidden(id))
    };
    if is_interleaved || !is_own(&condition) || !is_own(header.condition) {
        pass.region.obligations.counted.insert(span);
    }
    pass.region.obligations.interleaved.extend(is_interleaved.then_some(span));
    if strip.width.estimate().is_none() {
        pass.tile_sizes
            .extend([header.step.clone(), edit::substituted(&header.step, &pass.definitions)]);
    }
    pass.changes += 1;
    if let StmtKind::For { condition: test, step, .. } = &mut new.kind {
        let up = ExprKind::Step { target: header.counter.clone().into(), up: true, prefix: false };
        (*test, *step) = (Some(condition), Some(Expr::made(up, &header.counter.ty)));
    }
    let statements = edit::require(tests.0, span).into_iter().chain([new]).collect();
    Some(Replacement { absorbed, ..Replacement::of(statements) })
}

impl Strip<'_> {
    /// The condition of a plain loop over just the lanes of the strips.
    fn condition(
        &self,
        pass: &Pass,
        rolled: &Rolled,
        live: &Symbols,
        tests: &mut Tests,
    ) -> Option<Expr> {
        let header = &self.header;
        (rolled.clips.is_empty() || !live.contains(&header.id)).then_some(())?;
        rolled.clips.iter().all(|clip| self.ends.contains(clip)).then_some(())?;
        if let ([end], [], Some(width), Some(_)) =
            (&self.ends[..], &rolled.clips[..], self.width.estimate(), &header.start)
        {
            let length = end.minus(&self.start);
            let mut varying = pass.changing.clone();
            varying.retain(|id| !pass.definitions.contains_key(id));
            // A bound such as `n - 3` leaves the rest to other code. One such as `n` counts on a multiple.
            let is_ragged = match length.estimate() {
                Some(length) => length % width != 0,
                None => end.known_part() <= 1 - width || length.mentions(&varying),
            };
            if is_ragged {
                let strips = binary(
                    length.plus(1, &self.width).offset(-1).expr(),
                    BinaryOp::Div,
                    self.width.expr(),
                );
                let end = binary(
                    self.start.expr(),
                    BinaryOp::Add,
                    binary(strips, BinaryOp::Mul, self.width.expr()),
                );
                return Some(binary(edit::wide(header.counter.clone()), BinaryOp::Lt, end));
            }
        }
        for end in self.ends.iter().filter(|end| !rolled.clips.contains(end)) {
            tests.divides(&self.width, &end.minus(&self.start))?;
        }
        Some(header.condition.clone())
    }
}

/// If the next statement is a loop that does the same for the lanes that the strips leave: its
/// condition, in terms of their counter.
fn tail(
    pass: &mut Pass,
    strip: &Strip,
    rolled: &Rolled,
    place: &Place,
    all: &mut Tests,
) -> Option<Expr> {
    let (header, tail) = (&strip.header, Header::of(pass, place.after.first()?)?);
    let ([end], [], live) = (&strip.ends[..], &rolled.clips[..], &place.live[1]) else {
        return None;
    };
    let are_dead = !live.contains(&header.id) && !live.contains(&tail.id);
    let mut outside = &header.written | &tail.written;
    outside.remove(&tail.id);
    (tail.is_up
        && tail.has_unit_step()
        && !edit::jumps(tail.body)
        && (are_dead || tail.id == header.id))
        .then_some(())?;
    (tail.counter.has_type(&header.counter.ty) && pass.is_fixed(tail.condition, &outside))
        .then_some(())?;
    (tail.id == header.id || !edit::mentioned(tail.list()).contains(&header.id)).then_some(())?;

    let condition = edit::substituted(tail.condition, &[(tail.id, header.counter.clone())].into());
    let (mut bounds, mut tests) = (Bounds::default(), Tests(Vec::new()));
    bounds.add(pass, &header.counter, &condition)?;
    let [last] = &bounds.ends[..] else { return None };
    tests.without_wrapping(strip, &bounds)?;
    let slack = last.minus(end).minus(&strip.width).offset(1);
    match tail.start.as_ref().filter(|it| it.variable() != Some(header.id)) {
        Some(first) => {
            pass.is_fixed(first, &header.written).then_some(())?;
            let first = Terms::new(pass).polynomial(first);
            tests.divides(&strip.width, &first.minus(&strip.start))?;
            tests.at_least(&first.minus(&strip.start), 0)?;
            tests.at_least(&first.minus(end), 0)?;
            tests.at_least(&end.plus(1, &strip.width).minus(&first), 1)?;
            tests.at_least(&last.minus(&first), 0)?;
            tests.0.extend(
                bounds
                    .is_narrow
                    .then(|| binary(first.expr(), BinaryOp::Le, literal(LARGEST_NARROW))),
            );
        }
        None if tail.start.is_none() && tail.id != header.id => return None,
        None if slack.estimate().is_some() => tests.at_least(&slack, 0)?,
        None => {
            tests.divides(&strip.width, &end.minus(&strip.start))?;
            tests.at_least(&last.minus(end), 0)?;
        }
    }

    let mut list = forward::prepared(pass, &tail, live);
    edit::substitute(&mut list, &[(tail.id, header.counter.clone())].into());
    let twins = twins(&rolled.list, &list);
    let is_interleaved = twins.iter().any(|it| pass.region.obligations.interleaved.contains(&it.1));
    let live = &(live | &place.live[0]) - &Symbols::from([header.id, tail.id]);
    let [own, other] =
        [&rolled.list, &list].map(|list| Likeness::of(pass, list, &live, !is_interleaved));
    (own.key == other.key && other.required.iter().all(|it| own.required.contains(it)))
        .then_some(())?;
    pass.share_obligations(&twins);
    all.0.extend(tests.0);
    Some(condition)
}

/// What a loop's body does, whatever its private variables are called.
struct Likeness {
    key: String,
    /// What it assumes, each with the place of the assumption.
    required: Vec<(usize, String)>,
}

impl Likeness {
    fn of(pass: &mut Pass, list: &[Stmt], live: &Symbols, forwards_loads: bool) -> Likeness {
        let mut list = list.to_vec();
        let live = live | &liveness::exposed(&list);
        if forwards_loads {
            pass.visit(&mut list, &live, &live, forward::load);
        }
        let mut terms = Terms::new(pass);
        terms.anonymous = lanes::private(pass, &list, &live);
        let (mut required, mut loops, mut bare) =
            (Vec::new(), 0, edit::block(list, Span::default()));
        let mut tests = Vec::new();
        bare.each_statement_mut(&mut |stmt| {
            loops += usize::from(stmt.is_loop());
            if let StmtKind::Require(test) = &stmt.kind {
                tests.push((loops, test.clone()));
                stmt.kind = StmtKind::Block(Vec::new());
            }
        });
        let key = terms.statements(from_ref(&bare));
        required.extend(tests.iter().map(|(at, test)| (*at, terms.key(test))));
        Likeness { key, required }
    }
}

/// The loops in some code that stays, each with its like in a copy that goes.
fn twins(kept: &[Stmt], gone: &[Stmt]) -> Vec<(Span, Span)> {
    let [kept, gone] = [kept, gone].map(|list| {
        let mut spans = Vec::new();
        for stmt in list {
            stmt.each_statement(&mut |it| spans.extend(syntax::is_loop(it).then_some(it.span)));
        }
        spans
    });
    kept.into_iter().zip(gone).collect()
}

impl Pass<'_> {
    fn share_obligations(&mut self, twins: &[(Span, Span)]) {
        let obligations = &mut self.region.obligations;
        for loops in [&mut obligations.counted, &mut obligations.interleaved] {
            for (kept, gone) in twins {
                loops.extend(loops.contains(gone).then_some(*kept));
            }
        }
    }
}

/// What is assumed of the sizes. Each method fails if its test would in this build.
struct Tests(Vec<Expr>);

impl Tests {
    fn at_least(&mut self, value: &Polynomial, least: i128) -> Option<()> {
        if value.constant().is_none() && !(least == 0 && value.is_never_negative()) {
            self.0.push(binary(value.expr(), BinaryOp::Ge, literal(least)));
        }
        value.estimate().is_none_or(|it| it >= least).then_some(())
    }

    fn divides(&mut self, width: &Polynomial, length: &Polynomial) -> Option<()> {
        if !width.constant().is_some_and(|it| length.is_multiple_of(it)) {
            let rest = binary(length.expr(), BinaryOp::Rem, width.expr());
            self.0.push(binary(rest, BinaryOp::Eq, literal(0)));
        }
        length.estimate().zip(width.estimate()).is_none_or(|(a, b)| a % b == 0).then_some(())
    }

    fn without_wrapping(&mut self, strip: &Strip, bounds: &Bounds) -> Option<()> {
        let own = Symbols::from([strip.header.id]);
        let mut parts = Vec::new();
        for value in &bounds.unsigned {
            let rest = match value.slope(strip.header.id) {
                -1 => Some(value.plus(1, &strip.at)).filter(|it| strip.ends.contains(it))?,
                slope @ (0 | 1) => value.plus(-slope, &strip.at),
                _ => return None,
            };
            (!rest.mentions(&own)).then_some(())?;
            parts.extend([rest, strip.start.clone(), strip.width.clone()]);
        }
        for (at, part) in parts.iter().enumerate() {
            if !parts[..at].contains(part) {
                self.at_least(part, 0)?;
                if bounds.is_narrow {
                    self.at_least(&Polynomial::from(LARGEST_NARROW).minus(part), 0)?;
                }
            }
        }
        Some(())
    }
}
