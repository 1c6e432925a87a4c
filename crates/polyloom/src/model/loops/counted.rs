//! Loops with a counter, and the iterations that they make.

use super::{Inductions, Loop};
use crate::ir::region::SymbolId;
use crate::ir::syntax;
use crate::ir::tree::{BinaryOp, Expr, ExprId, ExprKind};
use crate::ir::types::Rank;
use crate::model::evaluate::{Evaluator, Value};
use crate::model::symbolic::{Context, Polynomial, Scoped, sets};
use polyloom_isl::{Dim, Map, PwAff, Set};
use std::rc::Rc;

const LARGEST_STEP: i64 = 1 << 20;

/// A loop whose iterator moves by a fixed amount from a known start. The last coordinate of its sets
/// is the iterator, or what that is computed from.
pub struct Counted {
    pub iterator: SymbolId,
    base: Option<Base>,
    /// Of the coordinate.
    pub step: i64,
    /// How many iterations come before each.
    pub count: PwAff,
    /// The node that steps the iterator.
    pub stepper: ExprId,
    /// Every value that the iterator would take if the loop never ended.
    unending: Set,
    /// The iterations that its condition allows.
    pub domain: Set,
}

/// An iterator that is `start + unit * coordinate`. For a pointer with a constant step, the coordinate
/// counts elements. Where the start or the step is not affine, as in `at += pitch`, it counts iterations.
struct Base {
    start: Value,
    unit: Polynomial,
}

/// The value of an iterator with this base at a coordinate.
fn iterator_at(cx: &mut Context, base: &Option<Base>, coordinate: Polynomial) -> Value {
    let Some(Base { start, unit }) = base else { return Value::Integer(coordinate) };
    let gain = cx.product(&coordinate, &unit.at_depth(cx.depth()));
    gain.map_or(Value::Unknown, |gain| start.moved(gain))
}

impl Counted {
    /// Gives the iterator the value that it has at a coordinate.
    pub fn bind_at(&self, ev: &mut Evaluator, coordinate: Polynomial, stored: bool) {
        let value = iterator_at(&mut ev.cx, &self.base, coordinate);
        ev.bind(self.iterator, value, stored);
    }

    /// Goes to these points in the loop, at which the iterator is the last coordinate.
    pub fn enter(&self, ev: &mut Evaluator, points: Set, stored: bool) {
        let coordinate = sets::coordinate(&points, sets::depth_of(&self.count) - 1);
        ev.cx.nest_mut().set_domain(points);
        self.bind_at(ev, coordinate.into(), stored);
    }

    /// What so many iterations add to the iterator.
    pub fn gain(&self, cx: &mut Context, trips: &Polynomial) -> Option<Polynomial> {
        let steps = trips.scale(self.step);
        let Some(Base { unit, .. }) = &self.base else { return Some(steps) };
        cx.product(&steps, &unit.at_depth(cx.depth()))
    }

    /// What is known of the iterator after the loop.
    pub fn afterwards(self: &Rc<Self>, cx: &mut Context) -> Value {
        let Some(base) = &self.base else { return Value::Exit(self.clone()) };
        let known = self.last_coordinate().map(|exit| cx.given_checks(&exit));
        let known = known.map(|exit| iterator_at(cx, &self.base, exit.into()));
        match (known.unwrap_or_default(), &base.start) {
            (Value::Unknown, Value::Pointer(start)) => start.clone().anywhere().into(),
            (value, _) => value,
        }
    }

    /// An iterator that is the coordinate, on leaving the loop, as a function of the outer ones.
    pub fn exit(&self) -> Option<PwAff> {
        self.base.is_none().then(|| self.last_coordinate())?
    }

    fn last_coordinate(&self) -> Option<PwAff> {
        let depth = self.domain.dim(Dim::Set).ok()?;
        let after = self.unending.subtract(&self.domain).split_at(depth - 1);
        (if self.step > 0 { after.dim_min(0) } else { after.dim_max(0) }).coalesce().checked().ok()
    }

    /// The number of iterations, as a function of the outer iterators.
    pub fn trips(&self) -> Option<PwAff> {
        let after = self.unending.subtract(&self.domain);
        let counts = self.count.intersect_domain(&after).to_map();
        let counts = counts.project_out(Dim::In, sets::depth_of(&self.count) - 1, 1);
        counts.dim_min(0).coalesce().checked().ok()
    }

    /// The first value of the iterator in each run of the loop, whether or not the body runs.
    pub fn first(&self) -> Set {
        self.unending.subtract(&self.count.non_zero_set())
    }

    pub fn counts_up_from_zero(&self) -> bool {
        let counter = sets::coordinate(&self.domain, sets::depth_of(&self.count) - 1);
        self.count.is_equal(&counter) == Ok(true)
    }

    /// Each iteration to those after it in the same run of the loop.
    pub fn later(&self) -> Map {
        let last = self.unending.dim(Dim::Set).unwrap_or(1) - 1;
        let all = self.unending.space().map_from_set().universe_map();
        let same_run = (0..last).fold(all, |map, at| map.equate(Dim::In, at, Dim::Out, at));
        let order = if self.step > 0 { Map::order_lt } else { Map::order_gt };
        order(&same_run, Dim::In, last, Dim::Out, last)
    }

    /// The points at which the condition is evaluated.
    pub fn tested(&self) -> Set {
        self.unending
            .subtract(&self.unending.subtract(&self.domain).apply(&self.later()))
            .coalesce()
    }
}

impl Loop<'_> {
    /// The iterations of a loop whose `init` has been walked. With `roughly`, they may be more
    /// than it makes: parts of the condition that depend on data are left out.
    pub fn counted(&self, ev: &mut Evaluator, roughly: bool) -> Option<Counted> {
        (!self.is_do).then_some(())?;
        syntax::steppers(self.condition, self.step, self.body).into_iter().find_map(|stepper| {
            ev.aside(|ev| ev.attempt(|ev| self.counted_by(ev, stepper, roughly)))
        })
    }

    /// Every value that a rising counter may take, if data only staggers its start, as in
    /// `for (x = left + (pattern >> y & 1); x < right; x += 2)`. The loop skips some of them.
    pub fn staggered(&self, ev: &mut Evaluator) -> Option<Counted> {
        let stepper = self.step.filter(|_| !self.is_do)?;
        let ExprKind::Assign(Some(BinaryOp::Add), counter, by) = &stepper.kind else { return None };
        let (id, ty) = counter.variable().zip(counter.ty.as_integer())?;
        let least = match ev.value(id)?.clone() {
            Value::Between(least, _) => ev.cx.constant(least),
            Value::Limited([least, _]) => least?,
            _ => return None,
        };
        let is_bound = |test: &Expr| {
            syntax::ordering(test, true).is_some_and(|(small, large, _)| {
                small.variable() == Some(id)
                    && syntax::common_type(small, large).is_some_and(|it| it.signed)
                    && !syntax::mentions(large, &self.writes.symbols())
            })
        };
        let is_plain = matches!(by.kind, ExprKind::Integer(1..=64, _))
            && !ev.cx.is_ring(ty)
            && syntax::chain(self.condition?, BinaryOp::And).into_iter().all(is_bound);
        is_plain.then_some(())?;
        let kind = ExprKind::Step { target: counter.clone(), up: true, prefix: false };
        let by_one = Expr { kind, ..stepper.clone() };
        ev.aside(|ev| {
            ev.rebind(id, Value::Integer(least));
            ev.perhaps(true, |ev| ev.attempt(|ev| self.counted_by(ev, &by_one, true)))
        })
    }

    fn counted_by(&self, ev: &mut Evaluator, stepper: &Expr, roughly: bool) -> Option<Counted> {
        let iterator = syntax::assigned_variable(stepper)?;
        (self.writes.counts.get(&iterator) == Some(&1)).then_some(())?;
        let symbol = ev.cx.region().symbol(iterator);
        let first = match symbol.ty.as_integer() {
            Some(ty) if ty.rank == Rank::Bool => return None,
            Some(_) => Value::Integer(ev.integer_variable(iterator)?),
            None => Value::Pointer(ev.pointer_variable(iterator)?),
        };
        let (outer, depth) = (ev.cx.domain().clone(), ev.cx.depth());
        let (mut base, start) = match &first {
            Value::Integer(start) => (None, ev.cx.affine(start)),
            _ => {
                let base = Base { start: first.clone(), unit: ev.cx.constant(1) };
                (Some(base), Some(ev.cx.constant(0).affine))
            }
        };

        // As in `for (i = 0, j = n - 1; i < j; i++, j--)`.
        let others = self.writes.symbols().into_iter().filter(|&other| other != iterator).collect();
        let tests_others = self.condition.is_some_and(|test| syntax::mentions(test, &others));
        let inductions = if tests_others {
            self.inductions(ev, iterator, &outer)
        } else {
            Inductions::default()
        };
        ev.forget(&self.writes);
        let line = outer.add_dims(Dim::Set, 1);
        let (counter, mark) = (sets::coordinate(&line, depth), ev.cx.mark());
        ev.cx.nest_mut().set_domain(line.clone());
        let current = iterator_at(&mut ev.cx, &base, counter.clone().into());
        ev.bind(iterator, current, false);
        let next = ev.ahead_of(&outer.params(), |ev| match &first {
            Value::Pointer(first) => ev.assigned_pointer(stepper)?.beyond(first),
            _ => ev.assigned_integer(stepper),
        })?;
        let unit = Some(next.sub(&counter.clone().into())).filter(|it| !it.varies())?;
        let step = ev.cx.affine(&unit)?;
        let step = ev.cx.fixed(&step);
        step.is_none_or(|step| (1..=LARGEST_STEP).contains(&step.abs())).then_some(())?;
        let (mut start, step) = match start.zip(step) {
            Some((start, step)) => (sets::at_depth(&start, depth + 1), step),
            None if symbol.ty.as_integer().is_some_and(|ty| ty.rank < Rank::Int) => return None,
            None => {
                base = Some(Base { start: first, unit: unit.at_depth(0) });
                let current = iterator_at(&mut ev.cx, &base, counter.clone().into());
                ev.bind(iterator, current, false);
                (sets::constant(&line, 0), 1)
            }
        };

        let in_condition = |test: &&Expr| test.any(&mut |node| node.id == stepper.id);
        if let Some(test) = self.condition.filter(in_condition) {
            // The coordinate is what the body sees. The condition may name the iterator only there.
            let ExprKind::Step { prefix, .. } = stepper.kind else { return None };
            let mut skippable = |node: &Expr| {
                matches!(
                    node.kind,
                    ExprKind::Conditional(..) | ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..)
                )
            };
            (base.is_none() && !test.any(&mut skippable)).then_some(())?;
            start = start.add_constant(step);
            ev.bind_step(stepper.id, counter.add_constant(if prefix { 0 } else { -step }));
            ev.bind(iterator, Value::Unknown, false);
        }
        let travelled = counter.sub(&start).scale(step.signum());
        let mut unending = sets::tidy(&line.intersect(&travelled.non_negative_set())).ok()?;
        if step.abs() > 1 {
            let on_step = travelled.modulo(step.abs()).eq_set(&sets::constant(&line, 0));
            unending = unending.intersect(&on_step).coalesce();
        }
        ev.cx.nest_mut().set_domain(unending.clone());
        let count = travelled.scale_down(step.abs()).floor();
        inductions.bind(ev, &count.clone().into());
        let holds = ev.perhaps(false, |ev| self.holds(ev, roughly))?;
        let (stepper, domain) = (stepper.id, unending.intersect(&holds));
        let mut counted = Counted { iterator, base, step, count, stepper, unending, domain };
        ev.cx.keep_first_reads(mark, &counted.first()).ok()?;
        if only_ends(&holds, depth, step).ok()? {
            ev.cx.limit_needs(mark, || counted.tested());
        } else {
            let ended = counted.unending.subtract(&holds);
            counted.domain = counted.domain.subtract(&ended.apply(&counted.later()));
            let ends = ended.project_out(Dim::Set, depth, 1);
            if roughly || !syntax::breaks(self.body) || !ends.is_empty().ok()? {
                counted.domain = counted.domain.intersect(&ends.add_dims(Dim::Set, 1));
                ev.cx.limit_needs(mark, || counted.tested());
                ev.cx.nest_mut().set_domain(outer);
                let text = || format!("the loop over `{}` reaches its bound", symbol.name);
                ev.cx.avoid(&ends.complement(), text)?;
            }
        }
        counted.domain = sets::tidy(&counted.domain).ok()?;
        Some(counted)
    }

    /// Where the condition holds. With `roughly`, where it may.
    fn holds(&self, ev: &mut Evaluator, roughly: bool) -> Option<Set> {
        let mut holds = ev.cx.domain().space().universe();
        let parts = self.condition.map_or(Vec::new(), |test| syntax::chain(test, BinaryOp::And));
        let is_only_test = parts.len() == 1 && !roughly;
        for part in parts {
            let mark = ev.cx.mark();
            let test = |ev: &mut Evaluator| {
                ev.condition(part).or_else(|| ev.pointer_bound(part, is_only_test))
            };
            match ev.within(&holds, test) {
                Some(part) => holds = holds.intersect(&part),
                None if roughly => {
                    ev.cx.roll_back(mark);
                    ev.cx.nest_mut().set_conditional(true);
                }
                None => return None,
            }
        }
        Some(holds)
    }
}

/// Whether a condition that holds at some value of the iterator, which is coordinate `at`, holds
/// at all earlier ones and fails at some later one.
fn only_ends(holds: &Set, at: usize, step: i64) -> polyloom_isl::Result<bool> {
    let [part] = &holds.compute_divs().basic_sets()?[..] else { return Ok(false) };
    let mut ends = false;
    for constraint in part.constraints()? {
        let expression = constraint.expression();
        if expression.involves_dims(Dim::In, at, 1)? {
            let numbers = expression.coefficients()?;
            if constraint.is_equality()?
                || numbers.inputs[at].signum() == step.signum()
                || numbers.divisions.iter().any(|&by| by != 0)
            {
                return Ok(false);
            }
            ends = true;
        }
    }
    Ok(ends)
}
