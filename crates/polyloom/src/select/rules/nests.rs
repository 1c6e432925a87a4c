//! The loop nests of a region as its text suggests them, found without any integer set.
//!
//! One walk notes which loops move each variable and each address, and how far:
//!
//! ```c
//! for (y = 0; y < h; y++)
//!   for (x = 0; x < w; x++)
//!     for (k = 0; k < 9; k++)
//!       sum += in[y * w + x + k];    /* far along y, near along x and k, and k slides over x */
//! ```
//!
//! All of it is a guess. It decides how much time a region gets, and never what the output computes.

use crate::cost::reloads::reloads;
use crate::cost::sizes::typical_length;
use crate::cost::work;
use crate::ir::library::MathCalls;
use crate::ir::region::{Region, SymbolId};
use crate::ir::syntax;
use crate::ir::tree::{BinaryOp, Callee, Expr, ExprKind, Stmt, StmtKind, UnaryOp};
use crate::ir::types::TypeKind;
use crate::target::effort::{BLOCK_TRIPS, NEAR_STEP, UNKNOWN_TRIPS};
use std::collections::{BTreeMap, BTreeSet};

/// Some loops, by their places in the list that [`of`] gives.
pub type Loops = BTreeSet<usize>;

/// A loop, with what runs in it outside any inner one.
#[derive(Default)]
pub struct Loop {
    /// Itself and those around it, as far out as the model will see them: up to a test on data, or a loop
    /// that does not simply count.
    pub nest: Loops,
    pub trips: f64,
    /// Whether an outer counter decides its number of iterations.
    pub is_triangular: bool,
    pub references: Vec<Reference>,
    /// Whether each iteration adds to the floating-point result of the one before.
    pub has_ordered_sum: bool,
    pub calls_helper: bool,
    /// Whether it assigns an element that moves with it.
    pub stores: bool,
    /// Its arithmetic outside subscripts.
    pub operations: usize,
    /// Whether it has a call, a division of integers, or a branch on data, for which compilers leave it scalar.
    pub defeats_compilers: bool,
    /// Whether a compiler sees a dependence that any plan is rid of.
    pub has_false_recurrence: bool,
}

/// An element of an array.
pub struct Reference {
    pub root: Option<SymbolId>,
    pub address: Motion,
}

/// How a value or an address changes with the loops.
#[derive(Clone, Default)]
pub struct Motion {
    /// The loops that move it by a few elements.
    pub near: Loops,
    /// Those that move it by rows.
    pub far: Loops,
    /// Those that only go over what another one reaches too, as the taps of a filter do.
    pub sliding: Loops,
    /// Whether it is clamped, mirrored or wrapped around.
    pub is_piecewise: bool,
    pub is_data: bool,
}

/// The region's loops in the order of the text.
pub fn of(region: &Region) -> Vec<Loop> {
    let (loops, open, hidden, variables, condition) = Default::default();
    let mut walk = Walk { region, loops, open, hidden, variables, condition };
    region.body.iter().for_each(|stmt| walk.statement(stmt));
    walk.loops
}

impl Motion {
    pub fn loops(&self) -> Loops {
        &self.near | &self.far
    }

    fn with(mut self, other: &Motion) -> Motion {
        self.near.extend(&other.near);
        self.far.extend(&other.far);
        self.sliding.extend(&other.sliding);
        self.is_piecewise |= other.is_piecewise;
        self.is_data |= other.is_data;
        self
    }

    fn by_rows(self) -> Motion {
        Motion { near: Loops::new(), far: self.loops(), is_piecewise: false, ..self }
    }

    /// One of several values, as the `test` decides.
    fn chosen_by(self, test: &Motion) -> Motion {
        let is_piecewise = self.is_piecewise || !test.near.is_empty();
        Motion { is_piecewise, is_data: self.is_data || test.is_data, ..self }
    }
}

struct Walk<'a> {
    region: &'a Region,
    loops: Vec<Loop>,
    open: Vec<usize>,
    /// How many of those are in no nest with the loops inside.
    hidden: usize,
    variables: BTreeMap<SymbolId, Motion>,
    /// The tests around the current place, inside the innermost loop.
    condition: Option<Motion>,
}

impl Walk<'_> {
    fn innermost(&mut self) -> Option<&mut Loop> {
        self.open.last().map(|&at| &mut self.loops[at])
    }

    fn statement(&mut self, stmt: &Stmt) {
        match &stmt.kind {
            StmtKind::For { init, condition, step, body } => {
                let id = self.loops.len();
                let (outer, hidden) = (self.condition.take(), self.hidden);
                if outer.as_ref().is_some_and(|test| test.is_data) {
                    self.hidden = self.open.len();
                }
                init.iter().for_each(|stmt| self.statement(stmt));
                self.repeat(init, condition.as_ref(), step.as_ref(), body);
                (self.condition, self.hidden) = (outer, hidden);
                if let Some(own) = self.loops.get_mut(id) {
                    own.has_false_recurrence =
                        reloads(self.region, stmt) || reads_ahead_of_its_store(body);
                }
            }
            StmtKind::DoWhile(body, test) if stmt.is_loop() => {
                self.repeat(&[], Some(test), None, body)
            }
            StmtKind::If(test, ..) => {
                let test = self.value(test).with(&self.condition.clone().unwrap_or_default());
                self.innermost().into_iter().for_each(|it| it.defeats_compilers |= test.is_data);
                let outer = self.condition.replace(test);
                stmt.children().into_iter().for_each(|side| self.statement(side));
                self.condition = outer;
            }
            _ => {
                stmt.expressions().into_iter().for_each(|expr| drop(self.value(expr)));
                stmt.children().into_iter().for_each(|child| self.statement(child));
            }
        }
    }

    fn repeat(&mut self, init: &[Stmt], test: Option<&Expr>, step: Option<&Expr>, body: &Stmt) {
        let (id, steppers) = (self.loops.len(), syntax::steppers(test, step, body));
        let start = init
            .iter()
            .flat_map(Stmt::expressions)
            .flat_map(|it| syntax::chain(it, BinaryOp::Comma));
        let range = steppers.first().zip(test).and_then(|(it, test)| Range::of(it, start, test));
        let (is_counted, hidden) = (range.is_some() && !syntax::breaks(body), self.hidden);
        let mut new = Loop { trips: UNKNOWN_TRIPS, ..Loop::default() };
        if let Some(range) = range {
            let last = self.value(range.bound).loops();
            let first = self.variables.entry(range.counter).or_default();
            new.is_triangular = first.loops() != last;
            let is_window = !new.is_triangular && !last.is_empty();
            if new.is_triangular {
                *first = Motion { is_data: first.is_data, ..Motion::default() };
            } else if !first.near.is_empty() {
                first.sliding.insert(id);
            }
            new.trips = self.trips(&range, is_window);
        }
        self.open.push(id);
        if !is_counted {
            self.hidden = self.open.len();
        }
        self.loops.push(Loop { nest: self.open[self.hidden..].iter().copied().collect(), ..new });

        // A variable that the loop steps moves with it from the start of the body.
        let (mut all, mut own) = (Vec::new(), Vec::new());
        body.walk(&mut |node| all.extend(self.stepped(node)));
        let direct = syntax::as_list(body).iter().filter(|stmt| !stmt.has_loop());
        for expr in direct.flat_map(Stmt::expressions).chain(test).chain(step) {
            expr.walk(&mut |node| own.extend(self.stepped(node)));
        }
        for &(symbol, _) in all.iter().chain(&own) {
            let Motion { near, far, .. } = self.variables.entry(symbol).or_default();
            if own.contains(&(symbol, true)) { near } else { far }.insert(id);
        }
        self.statement(body);
        self.open.pop();
        self.hidden = hidden;
        for motion in self.variables.values_mut() {
            motion.near.remove(&id);
            motion.far.remove(&id);
        }
    }

    /// Both ends of a window move with the same outer loops.
    fn trips(&self, range: &Range, is_window: bool) -> f64 {
        let moves =
            |id| is_window && self.variables.get(&id).is_some_and(|it| !it.loops().is_empty());
        let known = |expr: Option<&Expr>| constant(self.region, expr?, &moves);
        let length = match (known(range.start), known(Some(range.bound))) {
            (Some(start), Some(bound)) => (bound - start).abs(),
            _ if is_window || range.is_block() => BLOCK_TRIPS,
            _ => UNKNOWN_TRIPS,
        };
        let length = length + f64::from(range.is_inclusive);
        (length / known(range.step).unwrap_or(1.0).abs().max(1.0)).max(1.0)
    }

    /// The integer or pointer that the node adds to, and whether it adds little.
    fn stepped(&self, node: &Expr) -> Option<(SymbolId, bool)> {
        let is_near = match &node.kind {
            ExprKind::Step { .. } => true,
            ExprKind::Assign(Some(BinaryOp::Add | BinaryOp::Sub), _, by) => self.is_small(by),
            ExprKind::Assign(None, target, value) => self.is_small(increment(target, value)?),
            _ => return None,
        };
        let is_index = node.ty.as_integer().is_some() || syntax::is_pointer(&node.ty);
        syntax::assigned_variable(node).filter(|_| is_index).map(|symbol| (symbol, is_near))
    }

    fn is_small(&self, expr: &Expr) -> bool {
        constant(self.region, expr, &|_| false).is_some_and(|value| value.abs() <= NEAR_STEP)
    }

    /// Notes the references that the expression makes. For a pointer or an array, gives its address.
    fn value(&mut self, expr: &Expr) -> Motion {
        let motion = self.motion(expr);
        let is_float = matches!(expr.ty.kind, TypeKind::Float(_));
        let defeats_compilers = match &expr.kind {
            ExprKind::Call(Callee::Pure(name), _) => {
                !MathCalls::of([&**name]).is_inexact && !name.contains("abs")
            }
            ExprKind::Call(..) => true,
            ExprKind::Conditional(..) => is_float,
            ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, _, by) => {
                !is_float && constant(self.region, by, &|_| false).is_none()
            }
            _ => false,
        };
        if let Some(around) = self.innermost().filter(|_| motion.is_data || is_float) {
            around.operations += work::operations_of(expr);
            around.defeats_compilers |= defeats_compilers;
        }
        motion
    }

    fn motion(&mut self, expr: &Expr) -> Motion {
        match &expr.kind {
            ExprKind::Variable(symbol) => self.variables.get(symbol).cloned().unwrap_or_default(),
            _ if syntax::is_lvalue(expr) => {
                let address = self.reference(expr);
                let is_data = !address.loops().is_empty() && expr.ty.target().is_none();
                Motion { is_data: is_data || address.is_data, ..address }
            }
            ExprKind::Unary(UnaryOp::Address, place) => self.address(place),
            ExprKind::Assign(operator, target, source) => {
                self.assignment(target, source, operator.is_some())
            }
            ExprKind::Step { target, .. } => self.assignment(target, target, true),
            ExprKind::Binary(operator, left, right) => {
                let (a, b) = (self.value(left), self.value(right));
                match operator {
                    BinaryOp::Add | BinaryOp::Sub => self.sum(a, &b),
                    BinaryOp::Mul if self.is_small(left) || self.is_small(right) => a.with(&b),
                    BinaryOp::Mul | BinaryOp::Shl => a.with(&b).by_rows(),
                    // A parity or a slot of a short ring goes nowhere.
                    BinaryOp::Rem | BinaryOp::BitAnd if self.is_small(right) => {
                        Motion { is_data: a.is_data, ..b }
                    }
                    BinaryOp::Rem | BinaryOp::BitAnd => a.clone().with(&b).chosen_by(&a),
                    _ => a.with(&b),
                }
            }
            ExprKind::Conditional(test, yes, no) => {
                let test = self.value(test);
                self.value(yes).with(&self.value(no)).chosen_by(&test)
            }
            kind => {
                let operands = expr.operands().into_iter();
                let all = operands.fold(Motion::default(), |all, it| all.with(&self.value(it)));
                let ExprKind::Call(callee, _) = kind else { return all };
                self.innermost()
                    .into_iter()
                    .for_each(|it| it.calls_helper |= matches!(callee, Callee::Helper(_)));
                all.clone().chosen_by(&all)
            }
        }
    }

    /// Where both terms move a little, the shorter loop slides over the longer.
    fn sum(&self, left: Motion, right: &Motion) -> Motion {
        let overlaps = !left.near.is_empty() && !right.near.is_empty();
        let mut sum = left.with(right);
        let longest = sum
            .near
            .iter()
            .rev()
            .max_by(|&&a, &&b| self.loops[a].trips.total_cmp(&self.loops[b].trips));
        sum.sliding.extend(sum.near.iter().filter(|&it| overlaps && Some(it) != longest));
        sum
    }

    fn assignment(&mut self, target: &Expr, source: &Expr, is_update: bool) -> Motion {
        let (new, old) = (self.value(source), self.value(target));
        let moves =
            target.variable().is_none() && self.open.last().is_some_and(|it| old.near.contains(it));
        self.innermost().into_iter().for_each(|it| it.stores |= moves);
        let is_update = is_update || increment(target, source).is_some();
        if is_update && matches!(target.ty.kind, TypeKind::Float(_)) {
            let is_fixed = target.variable().is_some()
                || self.open.last().is_some_and(|it| !old.loops().contains(it));
            self.innermost().into_iter().for_each(|it| it.has_ordered_sum |= is_fixed);
        }
        let value = match &self.condition {
            Some(test) => old.with(&new).chosen_by(test),
            None if is_update => old.with(&new),
            None => new,
        };
        self.variables.extend(target.variable().map(|symbol| (symbol, value.clone())));
        value
    }

    fn reference(&mut self, lvalue: &Expr) -> Motion {
        let address = self.address(lvalue);
        let is_element = lvalue.ty.target().is_none() && !address.loops().is_empty();
        if let Some(around) = self.innermost().filter(|_| is_element) {
            around.references.push(Reference { root: root(lvalue), address: address.clone() });
        }
        address
    }

    fn address(&mut self, lvalue: &Expr) -> Motion {
        match &lvalue.kind {
            ExprKind::Index(base, index) => {
                let (start, index) = (self.value(base), self.value(index));
                if let TypeKind::Array(_, Some(length)) = &base.ty.kind {
                    for &at in index.near.iter().filter(|_| !index.is_data && !index.is_piecewise) {
                        self.loops[at].trips = self.loops[at].trips.min(typical_length(length));
                    }
                }
                let is_pixel =
                    matches!(&lvalue.ty.kind, TypeKind::Array(_, Some(it)) if self.is_small(it));
                let is_row = lvalue.ty.target().is_some() && !is_pixel;
                start.with(&if is_row { index.by_rows() } else { index })
            }
            ExprKind::Member { base, arrow: false, .. } => self.address(base),
            ExprKind::Member { base, .. } | ExprKind::Unary(UnaryOp::Deref, base) => {
                self.value(base)
            }
            _ => Motion::default(),
        }
    }
}

/// What the header of a loop says of its counter.
struct Range<'a> {
    counter: SymbolId,
    start: Option<&'a Expr>,
    bound: &'a Expr,
    is_inclusive: bool,
    /// Absent for `++` and `--`.
    step: Option<&'a Expr>,
}

impl<'a> Range<'a> {
    fn of(
        stepper: &'a Expr,
        mut init: impl Iterator<Item = &'a Expr>,
        test: &'a Expr,
    ) -> Option<Range<'a>> {
        let counter = syntax::assigned_variable(stepper)?;
        let has_counter = |expr: &&Expr| syntax::mentions(expr, &[counter].into());
        let test = syntax::chain(test, BinaryOp::And).into_iter().find(has_counter)?;
        let bound = test.operands().into_iter().find(|it| !has_counter(it)).unwrap_or(test);
        let start = init.find(|it| syntax::assigned_variable(it) == Some(counter));
        let step = match &stepper.kind {
            ExprKind::Assign(_, target, by) => Some(increment(target, by).unwrap_or(by)),
            _ => None,
        };
        let is_inclusive = matches!(syntax::ordering(test, true), Some((_, _, 0)));
        Some(Range {
            counter,
            start: start.and_then(|it| it.operands().pop()),
            bound,
            is_inclusive,
            step,
        })
    }

    /// Whether it is one block of a loop that is tiled by hand: `i = first; i < min(first + size, n)`.
    fn is_block(&self) -> bool {
        let Some(first) = self.start.and_then(Expr::variable) else { return false };
        let is_least = matches!(self.bound.kind, ExprKind::Conditional(..) | ExprKind::Call(..));
        is_least && syntax::mentions(self.bound, &[first].into())
    }
}

/// Whether a statement reads further along an array than an earlier one has stored, as in
/// `a[i] = …; b[i] = a[i + 1];`.
fn reads_ahead_of_its_store(body: &Stmt) -> bool {
    let (mut stored, mut found) = (Vec::new(), false);
    for stmt in syntax::as_list(body).iter().filter(|it| !it.has_loop()) {
        let earlier = stored.len();
        stmt.walk(&mut |node| {
            if let ExprKind::Index(array, at) = &node.kind {
                found |= stored[..earlier].iter().any(|&(own, place): &(&Expr, &Expr)| {
                    syntax::same(own, array) && increment(place, at).is_some()
                });
            } else if let Some(ExprKind::Index(array, at)) = syntax::target(node).map(|it| &it.kind)
            {
                stored.push((array, at));
            }
        });
    }
    found
}

/// The `step` of `target = target + step`, or of `target = step + target`.
fn increment<'a>(target: &Expr, value: &'a Expr) -> Option<&'a Expr> {
    match &value.kind {
        ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub, old, step) if syntax::same(old, target) => {
            Some(step)
        }
        ExprKind::Binary(BinaryOp::Add, step, old) if syntax::same(old, target) => Some(step),
        _ => None,
    }
}

/// The variable that an lvalue or a pointer starts from.
fn root(expr: &Expr) -> Option<SymbolId> {
    expr.variable().or_else(|| root(expr.operands().first()?))
}

/// The value in this build, where the text gives it.
fn constant(region: &Region, expr: &Expr, is_zero: &dyn Fn(SymbolId) -> bool) -> Option<f64> {
    let of = |expr| constant(region, expr, is_zero);
    match &expr.kind {
        ExprKind::Integer(value, _) | ExprKind::Macro { value, .. } => Some(*value as f64),
        ExprKind::Variable(id) if is_zero(*id) => Some(0.0),
        ExprKind::Variable(id) => of(region.symbol(*id).definition.as_ref()?),
        ExprKind::Cast(_, operand) => of(operand),
        ExprKind::Unary(UnaryOp::Minus, operand) => Some(-of(operand)?),
        ExprKind::Binary(operator, left, right) => {
            let (left, right) = (of(left)?, of(right)?);
            match operator {
                BinaryOp::Add => Some(left + right),
                BinaryOp::Sub => Some(left - right),
                BinaryOp::Mul => Some(left * right),
                BinaryOp::Div if right != 0.0 => Some((left / right).trunc()),
                BinaryOp::Shl => Some(left * right.exp2()),
                _ => None,
            }
        }
        _ => None,
    }
}
