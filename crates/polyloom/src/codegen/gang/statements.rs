//! Control flow in all the lanes. What is uniform stays a branch or a loop, and what varies becomes a mask.

use super::branches::values;
use super::builder::{Builder, Lanes, binary, likely};
use super::jumps::{self, Exits};
use super::together::{self, Piece};
use super::variables::Key;
use crate::ir::tree::{BinaryOp, UnaryOp};
use crate::loops::{Atom, Code, Index, Kind, Loop, Op, Stmt, StorageId, Test, Value, usual_trips};
use crate::plan::LoopKind;
use crate::target::tuning::gang::{LONG_INNER_LOOP, LONGEST_UNROLLED};
use itertools::Itertools;

fn not(test: Value) -> Value {
    Op::Unary(UnaryOp::Not).of([test], &Value::int())
}

impl Builder<'_> {
    pub fn statements(&mut self, body: &[Stmt]) -> Option<()> {
        let touched: Vec<_> = body.iter().map(|it| self.ordered_in(it.values())).collect();
        for (run, is_serial) in super::lanes::runs(&touched) {
            match &body[run] {
                [only] if !is_serial => self.statement(only)?,
                all => self.serial_leaves(all)?,
            }
        }
        Some(())
    }

    fn statement(&mut self, stmt: &Stmt) -> Option<()> {
        let Stmt { kind, body, .. } = stmt;
        match kind {
            Kind::For(_) if !self.ordered_in(stmt.values()).is_empty() => None,
            Kind::For(header) => self.counted(header, stmt),
            Kind::If(tests) => self.guarded(tests, stmt),
            Kind::Scope(storages) => self.scope(storages, body),
            Kind::Leaf(id, code) => {
                self.statement = id.map(|it| self.source.indexer.scop.statement(it));
                self.may_speculate.clear();
                self.code.push(Kind::Leaf(*id, Vec::new()).alone(None));
                self.block(code)
            }
            Kind::NoteError(_) => {
                self.code.push(stmt.clone());
                Some(())
            }
            Kind::At(_) | Kind::Unrolled | Kind::Copy { .. } | Kind::Block => self.statements(body),
            Kind::Lanes(_)
            | Kind::Transfer(_)
            | Kind::Dialects
            | Kind::Subscripts(_)
            | Kind::Calls(_)
            | Kind::When(_) => None,
        }
    }

    fn scope(&mut self, storages: &[StorageId], body: &[Stmt]) -> Option<()> {
        let mut arrays = Vec::new();
        for &id in storages {
            let storage = self.memory.storage(id);
            if storage.extents.is_empty() {
                self.declare(Key::Storage(id), &storage.name, &storage.element)?;
                continue;
            }
            let wide = self.memory.widened(id, self.shape.width(), self.source.is_threaded)?;
            arrays.push(StorageId(self.memory.count() + self.storages.len()));
            self.widened.insert(id, *arrays.last()?);
            self.storages.push(wide);
        }
        if arrays.is_empty() {
            return self.statements(body);
        }
        let body = self.capture(|it| it.statements(body))?;
        self.code.extend(Kind::Scope(arrays).around(None, body));
        Some(())
    }

    fn guarded(&mut self, tests: &[Test], stmt: &Stmt) -> Option<()> {
        let (varying, uniform): (Vec<_>, Vec<_>) =
            tests.iter().cloned().partition(|it| self.decides(it));
        let assigned = self.variables.targets(stmt.values());
        let body = self.capture(|it| it.where_tests(&varying, stmt))?;
        self.code.extend(Kind::If(uniform).around(None, body));
        self.forget(&assigned);
        Some(())
    }

    /// The body of `stmt` in the lanes where the tests hold.
    fn where_tests(&mut self, tests: &[Test], stmt: &Stmt) -> Option<()> {
        if tests.is_empty() {
            return self.statements(&stmt.body);
        }
        let test = self.tests(tests);
        let test = self.frozen(test);
        // An equation picks a single iteration. Most gangs pass any other test of the counters whole.
        let is_equation = tests.iter().any(|it| matches!(it, Test::Zero(_)));
        let is_rare = test.is_coherent() && self.masks.is_empty();
        let always = test.always.clone().filter(|_| is_rare && !is_equation);
        if let Some(always) = &always {
            let (assigned, body) = (
                self.variables.targets(stmt.values()),
                self.capture(|it| it.statements(&stmt.body))?,
            );
            self.forget(&assigned);
            self.code.extend(Kind::When(likely(always.clone())).around(None, body));
        }
        let body = self.capture(|this| {
            this.under(&test, |this| {
                let (any, mask) = (this.any_runs()?, this.masks.last_mut()?);
                (mask.is_occupied, mask.leaves_domain) = (true, true);
                let body = this.capture(|it| it.statements(&stmt.body))?;
                this.code.extend(Kind::When(likely(any)).around(None, body));
                Some(())
            })
        })?;
        let settled = always.into_iter().chain(test.never.filter(|_| is_rare));
        match settled.reduce(|a, b| binary(BinaryOp::BitOr, &a, &b)) {
            Some(settled) => self.code.extend(Kind::When(not(settled)).around(None, body)),
            None => self.code.extend(body),
        }
        Some(())
    }

    /// A loop of the plan. Where its bounds vary, it covers those of all lanes, and each lane tests its own.
    fn counted(&mut self, header: &Loop, stmt: &Stmt) -> Option<()> {
        (header.partials.is_empty() && header.shared_levels == 0).then_some(())?;
        let short = header
            .trip_count()
            .filter(|&it| it <= LONGEST_UNROLLED && !stmt.body.iter().any(Stmt::has_loop));
        if let Some(trips) = short {
            let step = if header.counts_down { -1 } else { 1 };
            return (0..trips).try_for_each(|at| {
                let value = header.first.clone().offset(at * step);
                self.statements(
                    &stmt
                        .body
                        .iter()
                        .map(|it| it.substituted(&header.counter, &value))
                        .collect::<Vec<_>>(),
                )
            });
        }
        let [low, high] = if header.counts_down {
            [&header.last, &header.first]
        } else {
            [&header.first, &header.last]
        };
        let (low, high) = (self.pieces(low, true)?, self.pieces(high, false)?);
        let (slope, counter) =
            (self.slope_of_counter(&low, &high), Index::variable(&header.counter));
        let starts = if header.counts_down { &high } else { &low };
        (header.step.as_number() == Some(1) || starts.iter().all(|it| it.1 == slope))
            .then_some(())?;
        let mut tests = Vec::new();
        let [low, high] = [(low, 1), (high, -1)].map(|(pieces, sign): (_, i128)| {
            let widened = pieces.into_iter().map(|(bound, own)| {
                tests.extend(
                    (own != slope)
                        .then(|| Test::NonNegative(counter.clone().plus(-1, &bound).scaled(sign))),
                );
                bound.offset(sign * (sign * (own - slope) * (self.shape.width() - 1)).min(0))
            });
            Index::extreme(widened.collect(), sign > 0)
        });
        let [first, last] = if header.counts_down { [high?, low?] } else { [low?, high?] };
        let assigned = self.variables.targets(stmt.values());
        self.forget_before_loop(&assigned);
        let known = self.slopes.len();
        self.slopes.extend((slope != 0).then(|| (header.counter.clone(), slope)));
        let body = self.capture(|it| it.where_tests(&tests, stmt))?;
        self.slopes.truncate(known);
        self.forget(&assigned);
        let own = Loop {
            first,
            last,
            kind: LoopKind::Sequential,
            independence: None,
            unrolling: None,
            gangs: Vec::new(),
            ..header.clone()
        };
        self.code.extend(Kind::For(Box::new(own)).around(None, body));
        Some(())
    }

    /// What an inner loop's counter adds from lane to lane, given the pieces of its bounds. It keeps pace
    /// with the two that lie closest together, as a window's do, since the others are tested in each lane.
    /// Those as far apart as the gang's own loop is long are the borders of an image.
    fn slope_of_counter(&self, low: &[(Index, i128)], high: &[(Index, i128)]) -> i128 {
        let own = self.source.header;
        let pairs = low.iter().cartesian_product(high).filter(|(low, high)| low.1 == high.1);
        let length = |(low, high): &(&(Index, i128), &(Index, i128))| {
            let length = high.0.clone().plus(-1, &low.0);
            let names = self.source.indexer.parameters.iter().filter(|it| length.mentions(it));
            let is_image =
                names.into_iter().any(|it| own.first.mentions(it) || own.last.mentions(it));
            // Any other length is taken to be that of a wide window.
            (is_image, length.as_number().unwrap_or(LONG_INNER_LOOP.into()), low.1 == 0)
        };
        pairs.min_by_key(length).map_or(0, |(low, _)| low.1)
    }

    /// The indices whose greatest or least a bound is, each with its slope.
    fn pieces(&self, bound: &Index, greatest: bool) -> Option<Vec<(Index, i128)>> {
        if let Some(slope) = self.exact_slope(bound) {
            return Some(vec![(bound.clone(), slope)]);
        }
        let (atom, a, b) =
            bound.terms.iter().find_map(|(atom, factor)| match (atom, factor, greatest) {
                (Atom::Max(a, b), 1, true) | (Atom::Min(a, b), 1, false) => Some((atom, a, b)),
                _ => None,
            })?;
        let rest = bound.clone().plus(-1, &atom.clone().into());
        let [a, b] = [a, b].map(|it| self.pieces(&rest.clone().plus(1, it), greatest));
        Some([a?, b?].concat())
    }

    pub fn block(&mut self, body: &[Code]) -> Option<()> {
        let touched: Vec<_> = body.iter().map(|it| self.ordered_in(it.values())).collect();
        for (run, is_serial) in super::lanes::runs(&touched) {
            let is_ordered = !touched[run.start].is_empty();
            match &body[run] {
                [only] if !is_serial && (!is_ordered || self.may_enter(only)) => {
                    self.code(only, &[])?
                }
                all => self.serial(all)?,
            }
        }
        Some(())
    }

    /// Whether the ordered accesses in the code all lie in one part of it.
    fn may_enter(&self, code: &Code) -> bool {
        match code {
            Code::Block(_) => true,
            Code::DoWhile(_, test) => test.as_constant() == Some(0),
            Code::If(test, yes, no) => {
                let [yes, no] = [yes, no].map(|it| self.ordered_in(values(it)));
                self.ordered_in([test]).is_empty() && yes.is_disjoint(&no)
            }
            _ => false,
        }
    }

    /// Nothing reads the `dying` variables after it.
    fn code(&mut self, code: &Code, dying: &[Key]) -> Option<()> {
        match code {
            Code::Evaluate(value) => self.value(value).map(drop),
            Code::Declare(id) => {
                let symbol = self.source.indexer.scop.region.symbol(*id);
                self.declare(Key::Symbol(*id), &symbol.name, &symbol.ty)
            }
            Code::Block(body) => match &body[..] {
                [init @ .., last @ Code::While { .. }]
                    if self.ordered_in(values(body)).is_empty() =>
                {
                    self.block(init)?;
                    let declared = init.iter().filter_map(|it| {
                        if let Code::Declare(id) = it { Some(Key::Symbol(*id)) } else { None }
                    });
                    self.code(last, &declared.collect::<Vec<_>>())
                }
                _ => self.block(body),
            },
            Code::If(test, yes, no) if self.is_uniform(test) => self.branch(test, [yes, no]),
            Code::If(test, yes, no) => {
                let test = self.condition(test)?;
                let test = self.frozen(test);
                self.fork(&test, yes, no)
            }
            Code::DoWhile(body, test) if test.as_constant() == Some(0) => self.once(body),
            Code::DoWhile(body, test) => self.repeated(None, body, None, Some(test), dying),
            Code::While { test, step, body } => {
                self.repeated(test.as_ref(), body, step.as_deref(), None, dying)
            }
            Code::DeclareVector(..) | Code::Break | Code::Continue => None,
        }
    }

    /// One whose test is uniform.
    pub fn branch(&mut self, test: &Value, arms: [&[Code]; 2]) -> Option<()> {
        let test = self.scalar(test)?;
        let [yes, no] = arms.map(|arm| self.side(arm, |it| it.block(arm)));
        self.emit(Code::If(test, yes?, no?));
        Some(())
    }

    /// A new variable of the vectorizer's that is 0.
    pub fn flag(&mut self) -> Option<Value> {
        self.named(Lanes::Uniform(Value::number(0)))
    }

    /// The body of a loop that never repeats.
    pub fn once(&mut self, body: &[Code]) -> Option<()> {
        let exits = Exits { skip: self.flag()?, done: self.flag()? };
        self.block(&jumps::structured(body, &exits))
    }

    /// A loop inside a statement, with a test `before` or `after` its body.
    fn repeated(
        &mut self,
        before: Option<&Value>,
        body: &[Code],
        step: Option<&Value>,
        after: Option<&Value>,
        dying: &[Key],
    ) -> Option<()> {
        let mut trips = usual_trips(before);
        let before = match before {
            Some(Value { op: Op::Trips(_), operands, .. }) => {
                operands.first().filter(|it| it.as_constant() != Some(1))
            }
            _ => before,
        };
        let done = self.flag()?;
        let goes_on = body.iter().any(jumps::breaks).then(|| not(done.clone()));
        let mut assigned =
            self.variables.targets(values(body).chain(before).chain(step).chain(after));
        assigned.extend(self.variables.key(&done));
        self.forget_before_loop(&assigned);
        let is_uniform =
            before.iter().chain(&after).copied().chain(&goes_on).all(|it| self.is_uniform(it));
        let pieces = together::pieces(body).filter(|_| !is_uniform).map(|body| {
            let [first, last] = [before, after].map(|it| it.cloned().map(Piece::Exit));
            let step = step.map(|it| Piece::Work(Code::Evaluate(it.clone())));
            first.into_iter().chain(body).chain(step).chain(last).collect::<Vec<_>>()
        });
        if let Some(pieces) = pieces.filter(|it| self.may_run_together(it)) {
            // Some lanes end early, and others later than is usual.
            self.together(&pieces, trips.div_ceil(2))?;
            trips -= trips / 4;
            self.forget_before_loop(&assigned);
        }
        let iteration = |this: &mut Self, before: Option<&Value>| {
            if !is_uniform {
                this.refresh()?;
            }
            before.map_or(Some(()), |it| this.leave_unless(it, is_uniform))?;
            let exits = Exits { skip: this.flag()?, done: done.clone() };
            this.block(&jumps::structured(body, &exits))?;
            goes_on.as_ref().map_or(Some(()), |it| this.leave_unless(it, is_uniform))?;
            step.map_or(Some(()), |it| this.value(it).map(drop))?;
            after.map_or(Some(()), |it| this.leave_unless(it, is_uniform))
        };
        // With no lane to run, a test might never fail.
        let any = if self.is_occupied() { None } else { Some(self.any_runs()?) };
        self.masks.last_mut().into_iter().for_each(|it| it.is_occupied = true);
        let code = self.capture_code(|this| {
            let (test, body) = match is_uniform {
                true => (
                    before.map_or(Some(None), |it| this.scalar(it).map(Some))?,
                    this.capture_code(|it| iteration(it, None))?,
                ),
                false => this.while_any(|this| {
                    dying.iter().for_each(|it| this.confine(*it));
                    Some((None, this.capture_code(|it| iteration(it, before))?))
                })?,
            };
            let test = Some(Op::Trips(trips).of([test.unwrap_or(Value::number(1))], &Value::int()));
            this.emit(Code::While { test, step: None, body });
            Some(())
        })?;
        self.masks.last_mut().into_iter().for_each(|it| it.is_occupied = any.is_none());
        self.forget(&assigned);
        self.emit(
            any.map_or(Code::Block(code.clone()), |it| Code::If(likely(it), code, Vec::new())),
        );
        Some(())
    }

    fn leave_unless(&mut self, test: &Value, is_uniform: bool) -> Option<()> {
        let goes_on = if is_uniform && self.is_uniform(test) {
            self.scalar(test)?
        } else if is_uniform {
            // The body has made it vary, so the next round takes the other way.
            self.misjudge(test);
            return None;
        } else {
            let test = self.condition(test)?;
            self.narrow(&test)?;
            self.any_runs()?
        };
        self.emit(Code::If(likely(goes_on), Vec::new(), vec![Code::Break]));
        Some(())
    }
}
