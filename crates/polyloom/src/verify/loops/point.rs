//! A point in the generated loops: the times at which control reaches it, and what each name means.

use super::cells::Function;
use super::{Proof, require};
use crate::loops::{Atom, Index, Loop, Loops, Name, Op, Storage, StorageId, Store, Test, Value};
use crate::model::scop::{ArrayId, Scop};
use polyloom_isl::{Aff, Dim, Error, PwAff, Result, Set, Space};

/// Stands for the counter of a loop over lanes, which has no name in C.
const LANE: &str = "#lane";

#[derive(Clone)]
pub struct Point<'a> {
    loops: &'a Loops<'a>,
    space: Space,
    reached: Set,
    /// Each coordinate of time, in terms of the variables.
    time: Vec<Index>,
    /// The level and the value of each unrolled loop around the point.
    unrolled: Vec<(usize, i64)>,
    /// Present if only unrolled loops and lanes lie between the point and an outer unrolled loop.
    block: Option<Block>,
    variables: Vec<(Name, Variable<'a>)>,
    storages: Vec<StorageId>,
    /// How many of those were declared outside the innermost concurrent loop.
    shared: usize,
    is_threaded: bool,
    lanes: Option<usize>,
}

/// The times that all the copies of some unrolled loops would reach if they were like this one. To fix
/// the counters of those loops gives the times that this copy reaches.
#[derive(Clone)]
struct Block {
    reached: Set,
    /// How many unrolled loops lie further out.
    outer: usize,
}

#[derive(Clone)]
enum Variable<'a> {
    /// The level of its loop, and -1 if that counts down or else 1.
    Counter(usize, i64),
    Subscript(&'a Index),
    /// With the times at which the call is made.
    Result(&'a Value, Set),
    Storage,
}

impl Block {
    fn deeper(&self, level: usize, first: i64, last: i64) -> Block {
        let from = self.reached.add_dims(Dim::Set, 1).lower_bound(Dim::Set, level, first);
        Block { reached: from.upper_bound(Dim::Set, level, last), ..*self }
    }
}

fn fixed(times: &Set, counters: &[(usize, i64)]) -> Set {
    counters.iter().fold(times.clone(), |set, &(level, value)| set.fix(Dim::Set, level, value))
}

impl<'a> Point<'a> {
    pub fn start(loops: &'a Loops<'a>, context: &Set) -> Point<'a> {
        let reached = context.from_params();
        let (time, unrolled, variables, storages) = Default::default();
        let (space, shared, is_threaded, lanes) = (reached.space(), 0, false, None);
        Point {
            loops,
            space,
            reached,
            time,
            unrolled,
            block: None,
            variables,
            storages,
            shared,
            is_threaded,
            lanes,
        }
    }

    pub fn scop(&self) -> &'a Scop {
        &self.loops.plan.scop
    }

    pub fn depth(&self) -> usize {
        self.time.len()
    }

    pub fn reached(&self) -> &Set {
        &self.reached
    }

    /// Those of the `times` that belong to this copy of each unrolled loop around the point.
    pub fn own(&self, times: &Set) -> Set {
        fixed(times, &self.unrolled)
    }

    /// Two sets whose equality implies that of `own(times)` and `reached()`. They are the same for all
    /// the copies of unrolled loops that have no tests of their own.
    pub fn for_all_copies(&self, times: &Set) -> Option<[Set; 2]> {
        let Block { reached, outer } = self.block.as_ref()?;
        Some([fixed(times, &self.unrolled[..*outer]), reached.clone()])
    }

    pub fn where_all(&self, tests: &[Test]) -> Result<Point<'a>> {
        if tests.is_empty() {
            return Ok(self.clone());
        }
        Ok(Point {
            reached: self.reached.intersect(&self.all(tests)?),
            block: None,
            ..self.clone()
        })
    }

    /// The point inside a loop whose counter goes from `first` in steps of `step`.
    pub fn in_loop(&self, header: &Loop, first: &Index, step: &Index) -> Proof<Point<'a>> {
        let sign = if header.counts_down { -1 } else { 1 };
        let counter = Index::variable(&header.counter);
        require!(
            !first.mentions(&header.counter) && !header.last.mentions(&header.counter),
            "the bounds of `{}` depend on itself",
            header.counter
        );
        let mut inside = self.deeper(counter.scaled(sign.into()));
        inside.name(&header.counter, Variable::Counter(self.depth(), sign))?;
        let done = counter.clone().plus(-1, first).scaled(sign.into());
        let left = header.last.clone().plus(-1, &counter).scaled(sign.into());
        let mut range = inside.non_negative(&done)?.intersect(&inside.non_negative(&left)?);
        let step = step.as_number().filter(|&step| step > 0);
        require!(step.is_some(), "`{}` does not advance by a number", header.counter);
        if let Some(step) = step.filter(|&step| step > 1) {
            range = range.intersect(&inside.zero(&Atom::Remainder(done, step).into())?);
        }
        inside.reached = inside.reached.intersect(&range);
        Ok(inside)
    }

    /// The point inside one iteration of a loop.
    pub fn at(&self, value: &Index) -> Result<Point<'a>> {
        let mut inside = self.deeper(value.clone());
        let counter = inside.space.coordinate(self.depth()).to_piecewise();
        inside.reached = inside.reached.intersect(&counter.eq_set(&inside.function(value)?));
        Ok(inside)
    }

    /// The point inside one copy of an unrolled loop. `values` are those of all copies, in order.
    pub fn unrolled(&self, value: i64, values: &[i64]) -> Result<Point<'a>> {
        let mut inside = self.deeper(Index::number(value.into()));
        let own = || Block { reached: self.reached.clone(), outer: self.unrolled.len() };
        let block = self.block.clone().unwrap_or_else(own);
        let (first, last) = (value.min(values[0]), value.max(values[values.len() - 1]));
        inside.block = Some(block.deeper(self.depth(), first, last));
        inside.reached = inside.reached.fix(Dim::Set, self.depth(), value).checked()?;
        inside.unrolled.push((self.depth(), value));
        Ok(inside)
    }

    pub fn in_lanes(&self, lanes: usize) -> Proof<Point<'a>> {
        let (level, mut inside) = (self.depth(), self.deeper(Index::variable(&LANE.into())));
        inside.name(&LANE.into(), Variable::Counter(level, 1))?;
        let from_zero = inside.reached.lower_bound(Dim::Set, level, 0);
        inside.reached = from_zero.upper_bound(Dim::Set, level, lanes as i64 - 1);
        inside.block = self.block.as_ref().map(|block| block.deeper(level, 0, lanes as i64 - 1));
        inside.lanes = Some(lanes);
        inside.begin_concurrency(false);
        Ok(inside)
    }

    pub fn has_lanes(&self) -> bool {
        self.lanes.is_some()
    }

    /// The number of the lane, if the innermost loop has so many.
    pub fn lane(&self, lanes: usize) -> Option<Index> {
        self.time.last().filter(|_| self.lanes == Some(lanes)).cloned()
    }

    /// The same point for one of the lanes alone.
    pub fn in_lane(&self, lane: usize) -> Point<'a> {
        let (mut one, level) = (self.clone(), self.depth() - 1);
        (one.time[level], one.lanes, one.block) = (Index::number(lane as i128), None, None);
        one.reached = one.reached.fix(Dim::Set, level, lane as i64);
        one
    }

    fn deeper(&self, coordinate: Index) -> Point<'a> {
        let (space, reached) =
            (self.space.add_dims(Dim::Set, 1), self.reached.add_dims(Dim::Set, 1));
        let time = self.time.iter().cloned().chain([coordinate]).collect();
        Point { space, reached, time, lanes: None, block: None, ..self.clone() }
    }

    pub fn with_subscripts(&self, subscripts: &'a [(Name, Index)]) -> Proof<Point<'a>> {
        let mut inside = self.clone();
        for (name, index) in subscripts {
            self.function(index)?;
            inside.name(name, Variable::Subscript(index))?;
        }
        Ok(inside)
    }

    pub fn with_calls(&self, calls: &'a [(Name, Value)]) -> Proof<Point<'a>> {
        let mut inside = self.clone();
        for (name, call) in calls {
            let may_change = |part: &Value| match &part.op {
                Op::Index(index) => self.function(index).is_err(),
                _ => part.address().is_some() || part.target().is_some(),
            };
            require!(!call.any(&may_change), "`{name}` is computed before a loop that changes it");
            inside.name(name, Variable::Result(call, self.reached.clone()))?;
        }
        Ok(inside)
    }

    /// The call whose result has this name, if each time that it is made leads here.
    pub fn call(&self, name: &str) -> Result<Option<&'a Value>> {
        let Some(Variable::Result(call, made)) = self.variable(name) else { return Ok(None) };
        let outer = made.dim(Dim::Set)?;
        let used = self.reached.project_out(Dim::Set, outer, self.depth() - outer);
        Ok(made.is_subset(&used)?.then_some(call))
    }

    pub fn begin_concurrency(&mut self, is_threaded: bool) {
        (self.shared, self.is_threaded) = (self.storages.len(), self.is_threaded || is_threaded);
    }

    pub fn is_threaded(&self) -> bool {
        self.is_threaded
    }

    /// Whether concurrent iterations see the same storage.
    pub fn is_shared(&self, storage: StorageId) -> bool {
        self.storages[..self.shared].contains(&storage)
    }

    pub fn declare(&mut self, storage: StorageId) -> Proof {
        self.storages.push(storage);
        self.name(&self.declared(storage).name, Variable::Storage)
    }

    pub fn declared(&self, storage: StorageId) -> &'a Storage {
        &self.loops.storages[storage.0]
    }

    pub fn in_scope(&self) -> impl Iterator<Item = &'a Storage> {
        self.storages.iter().map(|&id| self.declared(id))
    }

    pub fn staged_array(&self, id: usize) -> Option<ArrayId> {
        self.loops.plan.root.staged().iter().find(|it| it.id == id).map(|it| it.buffer.array)
    }

    /// The innermost declaration for a store.
    pub fn storage(&self, store: Store) -> Option<StorageId> {
        self.storages.iter().copied().rfind(|&id| self.declared(id).store == store)
    }

    fn name(&mut self, name: &Name, meaning: Variable<'a>) -> Proof {
        let is_free =
            self.variable(name).is_none() && !self.loops.indexer.parameters.contains(name);
        require!(is_free, "`{name}` hides another variable");
        self.variables.push((name.clone(), meaning));
        Ok(())
    }

    fn variable(&self, name: &str) -> Option<&Variable<'a>> {
        self.variables.iter().find(|(own, _)| **own == *name).map(|(_, meaning)| meaning)
    }

    /// Whether `index` has the value of the function wherever that is defined and the point is reached.
    pub fn equals(&self, index: &Index, planned: &Function) -> Result<bool> {
        if let Some(linear) = &planned.linear {
            let parameters = self.loops.indexer.parameters.iter().map(Index::variable);
            let terms = linear.inputs.iter().zip(self.time.iter().cloned());
            let terms = terms.chain(linear.parameters.iter().zip(parameters));
            let difference =
                terms.fold(index.clone(), |rest, (&by, term)| rest.plus((-by).into(), &term));
            if difference.as_number() == Some(linear.constant.into()) {
                return Ok(true);
            }
        }
        let difference = planned.exact.sub(&self.function(index)?);
        difference.intersect_domain(&self.reached).non_zero_set().is_empty()
    }

    /// The same for a function of the parameters.
    pub fn is_parametric(&self, index: &Index, planned: &PwAff) -> Result<bool> {
        let planned = planned.project_domain_on_params().insert_domain(&self.space);
        self.equals(index, &Function::new(planned)?)
    }

    /// What C computes for the index, as a function of time.
    pub fn function(&self, index: &Index) -> Result<PwAff> {
        let number = |value: i128| i64::try_from(value).map_err(|_| Error::Overflow);
        let parameters = &self.loops.indexer.parameters;
        let (mut of_time, mut of_parameters) = (vec![0; self.depth()], vec![0; parameters.len()]);
        let mut others = Vec::new();
        for (atom, factor) in &index.terms {
            let (factor, of) = (number(*factor)?, |index| self.function(index));
            let other = match atom {
                Atom::Variable(name) => {
                    match (self.variable(name), parameters.iter().position(|it| it == name)) {
                        (Some(Variable::Subscript(index)), _) => of(index)?,
                        (Some(&Variable::Counter(level, sign)), _) => {
                            of_time[level] += sign * factor;
                            continue;
                        }
                        (None, Some(at)) => {
                            of_parameters[at] += factor;
                            continue;
                        }
                        _ => return Err(Error::Failed(format!("`{name}` is no integer in scope"))),
                    }
                }
                Atom::Quotient(a, by) => of(a)?.truncated_quotient(&of(&Index::number(*by))?),
                Atom::Floor(a, by) => of(a)?.scale_down(number(*by)?).floor(),
                Atom::Remainder(a, by) => of(a)?.modulo(number(*by)?),
                Atom::Min(a, b) => of(a)?.min(&of(b)?),
                Atom::Max(a, b) => of(a)?.max(&of(b)?),
                Atom::Select(tests, a, b) => {
                    let holds = self.all(tests)?;
                    of(a)?
                        .intersect_domain(&holds)
                        .union_add(&of(b)?.intersect_domain(&holds.complement()))
                }
                Atom::Product(..) | Atom::Data { .. } => {
                    return Err(Error::Failed("a bound or subscript is not affine".into()));
                }
            };
            others.push(other.scale(factor));
        }
        let linear = Aff::new(&self.space, &of_time, &of_parameters, number(index.constant)?);
        Ok(others.iter().fold(linear.to_piecewise(), |sum, other| sum.add(other)))
    }

    fn all(&self, tests: &[Test]) -> Result<Set> {
        tests.iter().try_fold(self.space.universe(), |all, test| {
            Ok(all.intersect(&match test {
                Test::NonNegative(index) => self.non_negative(index)?,
                Test::Zero(index) => self.zero(index)?,
                Test::Ordered(a, b) => self.non_negative(&b.clone().plus(-1, a))?,
                Test::AnyOf(lists) => lists
                    .iter()
                    .try_fold(self.space.empty(), |any, it| Ok(any.union(&self.all(it)?)))?,
            }))
        })
    }

    fn zero(&self, index: &Index) -> Result<Set> {
        Ok(self.function(index)?.eq_set(&self.space.constant(0).to_piecewise()))
    }

    /// Extremes and floors are taken apart first, since a bound is then a plain conjunction:
    /// `min(a, b) >= x` is `a >= x && b >= x`, and `floor(a / k) >= x` is `a >= k * x`.
    fn non_negative(&self, index: &Index) -> Result<Set> {
        let without =
            |(atom, factor): &(Atom, i128)| index.clone().plus(-factor, &atom.clone().into());
        let is_extreme = |(atom, _): &&(Atom, i128)| matches!(atom, Atom::Min(..) | Atom::Max(..));
        if let Some(term @ (atom @ (Atom::Min(a, b) | Atom::Max(a, b)), factor)) =
            index.terms.iter().find(is_extreme)
        {
            let [a, b] = [a, b].map(|it| self.non_negative(&without(term).plus(*factor, it)));
            let needs_both = matches!(atom, Atom::Min(..)) == (*factor > 0);
            return Ok(if needs_both { a?.intersect(&b?) } else { a?.union(&b?) });
        }
        let mut others = index.terms.iter().filter(|(atom, _)| !matches!(atom, Atom::Variable(_)));
        if let (Some(term @ (Atom::Floor(dividend, by), factor @ (1 | -1))), None) =
            (others.next(), others.next())
        {
            let slack = if *factor < 0 { by - 1 } else { 0 };
            return self
                .non_negative(&without(term).scaled(*by).plus(*factor, dividend).offset(slack));
        }
        Ok(self.function(index)?.non_negative_set())
    }
}
