//! Loops with a counter, and the iterations that they make.

use super::places::Place;
use super::polynomial::Polynomial;
use super::sets;
use super::syntax;
use super::walker::{Value, Walker};
use super::writes::Writes;
use crate::ir::region::SymbolId;
use crate::ir::tree::{BinaryOp, Expr, ExprId, ExprKind, Stmt, StmtKind};
use crate::ir::types::Rank;
use polyloom_isl::{Dim, Map, PwAff, Set};

const LARGEST_STEP: i64 = 1 << 20;

/// A loop whose iterator moves by a constant from a known start. The iterator is the last
/// coordinate of its sets.
pub struct Counted {
    pub iterator: SymbolId,
    /// Where the iterator starts, if it is a pointer. The coordinate counts elements from there.
    pub base: Option<Place>,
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

/// The value of an iterator with this base at a coordinate.
pub fn iterator_at(base: Option<&Place>, coordinate: Polynomial) -> Value {
    let Some(base) = base else { return Value::Integer(coordinate) };
    base.clone().moved(coordinate.into()).map_or(Value::Unknown, |at| Value::Pointer(at.held()))
}

impl Counted {
    /// The iterator on leaving the loop, as a function of the outer ones.
    pub fn exit(&self) -> Option<PwAff> {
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

    /// The points at which the condition is evaluated, if the body runs at `domain`.
    pub fn tested(&self, domain: &Set) -> Set {
        self.unending.subtract(&self.unending.subtract(domain).apply(&self.later())).coalesce()
    }
}

impl Walker<'_> {
    /// The iterations of a loop whose `init` has been walked. With `roughly`, they may be more
    /// than it makes: parts of the condition that depend on data are left out.
    pub fn counted(&mut self, stmt: &Stmt, roughly: bool) -> Option<Counted> {
        let StmtKind::For { condition, step, body, .. } = &stmt.kind else { return None };
        let (condition, step) = (condition.as_ref(), step.as_ref());
        let writes = Writes::of_iteration(condition, step, body);
        syntax::steppers(condition, step, body).into_iter().find_map(|stepper| {
            let outer = (self.bindings.clone(), self.domain.clone());
            let counted = self.attempt(|this| this.counted_by(stepper, stmt, &writes, roughly));
            (self.bindings, self.domain) = outer;
            self.stepped = None;
            counted
        })
    }

    fn counted_by(
        &mut self,
        stepper: &Expr,
        stmt: &Stmt,
        writes: &Writes,
        roughly: bool,
    ) -> Option<Counted> {
        let StmtKind::For { condition, body, .. } = &stmt.kind else { return None };
        let iterator = syntax::assigned_variable(stepper)?;
        (writes.counts.get(&iterator) == Some(&1)).then_some(())?;
        let (base, start) = match self.region.symbol(iterator).ty.as_integer() {
            Some(ty) if ty.rank == Rank::Bool => return None,
            Some(_) => (None, self.integer_variable(iterator)?),
            None => (Some(self.pointer_variable(iterator)?), self.constant(0)),
        };
        let (outer, depth) = (self.domain.clone(), self.depth());
        let mut start = sets::at_depth(&self.affine(&start)?, depth + 1);

        // As in `for (i = 0, j = n - 1; i < j; i++, j--)`.
        let others = writes.symbols().into_iter().filter(|&other| other != iterator).collect();
        let tests_others = condition.as_ref().is_some_and(|test| syntax::mentions(test, &others));
        let inductions =
            if tests_others { self.inductions(stmt, iterator, &outer, writes) } else { Vec::new() };
        self.forget(writes);
        self.domain = outer.add_dims(Dim::Set, 1);
        let counter = sets::coordinate(&self.domain, depth);
        self.bind(iterator, iterator_at(base.as_ref(), counter.clone().into()), false);
        let first_need = self.needs.len();
        let next = self.ahead_of(&outer.params(), |this| match &base {
            Some(base) => this.assigned_pointer(stepper)?.beyond(base),
            None => this.assigned_integer(stepper),
        })?;
        let step = self.affine(&next)?.sub(&counter);
        let step = self.fixed(&step).filter(|step| (1..=LARGEST_STEP).contains(&step.abs()))?;

        let in_condition = |test: &&Expr| syntax::any(test, &|node| node.id == stepper.id);
        if let Some(test) = condition.as_ref().filter(in_condition) {
            // The coordinate is what the body sees. The condition may name the iterator only there.
            let ExprKind::Step { prefix, .. } = stepper.kind else { return None };
            let skippable = |node: &Expr| {
                matches!(
                    node.kind,
                    ExprKind::Conditional(..) | ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..)
                )
            };
            (base.is_none() && !syntax::any(test, &skippable)).then_some(())?;
            start = start.add_constant(step);
            self.stepped = Some((stepper.id, counter.add_constant(if prefix { 0 } else { -step })));
            self.bind(iterator, Value::Unknown, false);
        }
        let travelled = counter.sub(&start).scale(step.signum());
        let mut unending =
            sets::tidy(&self.domain.intersect(&travelled.non_negative_set())).ok()?;
        if step.abs() > 1 {
            let on_step = travelled.modulo(step.abs()).eq_set(&self.constant(0).affine);
            unending = unending.intersect(&on_step).coalesce();
        }
        self.domain = unending.clone();
        let count = travelled.scale_down(step.abs()).floor();
        self.bind_inductions(&inductions, &count.clone().into());
        let holds = self.loop_condition(condition.as_ref(), roughly)?;
        let mut counted = Counted {
            iterator,
            base,
            step,
            count,
            stepper: stepper.id,
            domain: unending.intersect(&holds),
            unending,
        };
        self.keep_first_reads(first_need, &counted.first()).ok()?;
        if !only_ends(&holds, depth, step).ok()? {
            let ended = counted.unending.subtract(&holds);
            counted.domain = counted.domain.subtract(&ended.apply(&counted.later()));
            let ends = ended.project_out(Dim::Set, depth, 1);
            if roughly || !syntax::breaks(body) || !ends.is_empty().ok()? {
                counted.domain = counted.domain.intersect(&ends.add_dims(Dim::Set, 1));
                if self.needs.len() > first_need {
                    self.limit_needs(first_need, &counted.tested(&counted.domain));
                }
                self.domain = outer;
                let name = &self.region.symbol(iterator).name;
                self.avoid(&ends.complement(), || {
                    format!("the loop over `{name}` reaches its bound")
                })?;
            }
        } else if self.needs.len() > first_need {
            self.limit_needs(first_need, &counted.tested(&counted.domain));
        }
        counted.domain = sets::tidy(&counted.domain).ok()?;
        Some(counted)
    }

    fn loop_condition(&mut self, condition: Option<&Expr>, roughly: bool) -> Option<Set> {
        let (mut holds, conditional) = (self.domain.space().universe(), self.conditional);
        for part in condition.into_iter().flat_map(|test| syntax::chain(test, BinaryOp::And)) {
            let needs = self.needs.len();
            let is_only_test = condition.is_some_and(|test| test.id == part.id) && !roughly;
            let test = |this: &mut Self| {
                this.condition(part).or_else(|| this.pointer_bound(part, is_only_test))
            };
            match self.within(&holds, test) {
                Some(part) => holds = holds.intersect(&part),
                None if roughly => {
                    self.needs.truncate(needs);
                    self.conditional = true;
                }
                None => return None,
            }
        }
        self.conditional = conditional;
        Some(holds)
    }

    pub fn bind_iterator(&mut self, counted: &Counted, stored: bool) {
        let counter = sets::coordinate(&self.domain, self.depth() - 1);
        self.bind(counted.iterator, iterator_at(counted.base.as_ref(), counter.into()), stored);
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
