//! The loop nest of a plan: a loop, a test or a declaration for each item, from the outside in.

mod scopes;
mod written_out;

use super::actions::{Action, Item, ItemKind, Job};
use super::bounds::{self, Range};
use super::counters::CounterNames;
use super::errors::{self, Errors};
use super::gang::{self, Source};
use super::hoisting::Invariants;
use super::if_conversion::Vectorized;
use super::memory::Memory;
use super::statement::Site;
use super::workarounds::{annotation, byte_sums, masked_groups, unjammed};
use crate::loops::{Code, Index, Indexer, Kind, Loop, Stmt, Storage, Test, VectorType};
use crate::plan::LoopKind;
use itertools::Itertools;
use polyloom_isl::{Dim, Result, Set};
use std::rc::Rc;
use written_out::FullBlock;

pub struct Nest<'a> {
    indexer: &'a Indexer<'a>,
    memory: Memory<'a>,
    names: CounterNames<'a>,
    errors: Option<Errors<'a>>,
    rounds_products: bool,
    /// Of the registers that gangs are written for. Without any there are none.
    vector_bytes: u64,
    around: Surroundings,
    full_block: Option<FullBlock>,
}

/// What the enclosing statements mean for the code inside them.
#[derive(Clone, Copy, Default)]
struct Surroundings {
    /// The side of a test for GNU C.
    dialect: Option<Dialect>,
    is_threaded: bool,
    vectorized: Option<Vectorized>,
    is_in_gang: bool,
    /// Whether the innermost loop notes the failures of its statements, once it has ended.
    notes_errors_later: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Dialect {
    Gnu,
    Portable,
}

impl<'a> Nest<'a> {
    pub fn new(
        indexer: &'a Indexer<'a>,
        errors: Option<Errors<'a>>,
        rounds_products: bool,
        vector_bytes: u64,
    ) -> Self {
        let (memory, names) = (Memory::new(indexer), CounterNames::new(indexer.scop));
        let (around, full_block) = Default::default();
        Nest { indexer, memory, names, errors, rounds_products, vector_bytes, around, full_block }
    }

    pub fn use_scratchpad(&mut self) {
        self.memory.has_scratchpad = true;
    }

    pub fn into_declarations(self) -> (Vec<Storage>, Vec<Rc<VectorType>>) {
        self.memory.into_declarations()
    }

    /// `context` is what the enclosing code ensures of the parameters and the open counters.
    pub fn item(&mut self, item: &Item, context: &Set) -> Result<Vec<Stmt>> {
        if !matches!(item.kind, ItemKind::Promotion(..)) {
            return self.unguarded(item, context);
        }
        // What the copies and the body all need is tested once.
        let depth = context.dim(Dim::Set)?;
        let times = item.actions().into_iter().map(|action| action.times[depth].clone());
        let Some(times) = times.reduce(|all, next| all.union(&next)) else { return Ok(Vec::new()) };
        let shared = times.coalesce().unshifted_simple_hull().to_set().gist(context);
        let body = self.unguarded(item, &context.intersect(&shared))?;
        self.guarded(&shared, body)
    }

    fn unguarded(&mut self, item: &Item, context: &Set) -> Result<Vec<Stmt>> {
        match &item.kind {
            ItemKind::When(times) => {
                let times = times.add_dims(Dim::Set, context.dim(Dim::Set)? - times.dim(Dim::Set)?);
                let known = context.intersect(&times).remove_unknown_divs().simple_hull().to_set();
                let body = self.children(item, &known.intersect(context))?;
                self.guarded(&times.gist(context), body)
            }
            ItemKind::Promotion(_, Some(_)) | ItemKind::Loop(LoopKind::Lanes(_))
                if self.around.dialect.is_none() =>
            {
                let sides = [Dialect::Gnu, Dialect::Portable].map(|dialect| {
                    let around = Surroundings { dialect: Some(dialect), ..self.around };
                    let body = self.within(around, |nest| nest.unguarded(item, context))?;
                    Ok(Stmt { kind: Kind::Block, node: None, body })
                });
                let sides: Vec<Stmt> = sides.into_iter().collect::<Result<_>>()?;
                let is_empty = sides.iter().all(|side| side.body.is_empty());
                Ok(Kind::Dialects.around(item.node, if is_empty { Vec::new() } else { sides }))
            }
            ItemKind::Loop(kind) => self.scan(item, kind, context),
            ItemKind::Sequence => self.children(item, context),
            ItemKind::Scope(buffers) => self.scope(item, buffers, context),
            ItemKind::Staging(buffers) => self.staging(item, buffers, context),
            ItemKind::Promotion(promotion, lanes) => {
                self.promotion(item, promotion, *lanes, context)
            }
            ItemKind::Copy { load, slots } => {
                let copy = Kind::Copy { load: *load, slots: slots.clone() };
                Ok(copy.around(None, self.children(item, context)?))
            }
            ItemKind::Action(action) => {
                let Some(untested) = self.untested(action, context)? else { return Ok(Vec::new()) };
                let context = context.intersect(&untested);
                if let Job::Transfer(planned, array) = action.job {
                    let transfer = Box::new(self.site(&context).transfer(planned, array)?);
                    return self
                        .guarded(&untested, vec![Kind::Transfer(transfer).alone(item.node)]);
                }
                let mut body = vec![leaf(item, action, self.site(&context).job(&action.job)?)];
                if let Some(errors) = self.errors.filter(|_| !self.around.notes_errors_later) {
                    body.extend(errors.after(self.site(&context), action)?);
                }
                self.guarded(&untested, body)
            }
        }
    }

    fn children(&mut self, item: &Item, context: &Set) -> Result<Vec<Stmt>> {
        item.children.iter().map(|child| self.item(child, context)).flatten_ok().collect()
    }

    /// What must still be tested before the action, or `None` if it cannot run in `context`.
    fn untested(&self, action: &Action, context: &Set) -> Result<Option<Set>> {
        if self.full_block.is_some() {
            return Ok(Some(context.space().universe()));
        }
        let time = &action.times[action.times.len() - 1];
        let untested = time.gist(context);
        Ok((untested.plain_is_universe()? || !time.is_disjoint(context)?).then_some(untested))
    }

    /// The `body` under the tests for these `times`.
    fn guarded(&self, times: &Set, body: Vec<Stmt>) -> Result<Vec<Stmt>> {
        Ok(Kind::If(self.indexer.tests(times)?).around(None, body))
    }

    fn within<T>(&mut self, around: Surroundings, build: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.around, around);
        let built = build(self);
        self.around = outer;
        built
    }

    fn site<'s>(&'s self, context: &'s Set) -> Site<'s> {
        let Nest { indexer, rounds_products, .. } = *self;
        Site {
            indexer,
            memory: &self.memory,
            context,
            vectorized: self.around.vectorized,
            rounds_products,
        }
    }

    fn scan(&mut self, item: &Item, kind: &LoopKind, context: &Set) -> Result<Vec<Stmt>> {
        let depth = context.dim(Dim::Set)?;
        match *kind {
            LoopKind::Unrolled if self.around.dialect != Some(Dialect::Portable) => {
                return self.unrolled(item, context);
            }
            LoopKind::Lanes(lanes) if self.around.dialect == Some(Dialect::Gnu) => {
                let all = context.add_dims(Dim::Set, 1).lower_bound(Dim::Set, depth, 0);
                let all = all.upper_bound(Dim::Set, depth, lanes as i64 - 1);
                if let Some(body) = self.across_lanes(&item.children[0], lanes, &all)? {
                    return Ok(Kind::Lanes(lanes).around(item.node, body));
                }
            }
            _ => {}
        }
        let Some(times) = live_times(item, context)? else { return Ok(Vec::new()) };
        let range = bounds::range(self.indexer, &times, context)?;
        let code = match range.first == range.last && !matches!(kind, LoopKind::Strips { .. }) {
            true => self.iteration(item, item.node, range.first.clone(), &range.inside)?,
            false => self.repeated(item, kind, &range, depth)?,
        };
        Ok(Kind::If(range.guards).around(None, code))
    }

    /// The body of a loop at one value of its counter.
    fn iteration(
        &mut self,
        item: &Item,
        node: Option<usize>,
        at: Index,
        inside: &Set,
    ) -> Result<Vec<Stmt>> {
        let body = self.indexer.with_counter(at.clone(), || self.children(item, inside))?;
        Ok(Kind::At(at).around(node, body))
    }

    /// The loop at `depth` over `range`.
    fn repeated(
        &mut self,
        item: &Item,
        kind: &LoopKind,
        range: &Range,
        depth: usize,
    ) -> Result<Vec<Stmt>> {
        let (indexer, inner, outer) = (self.indexer, &item.children[0], self.around);
        let starts_threads = !outer.is_threaded && kind.is_threaded();
        let is_independent = matches!(kind, LoopKind::Independent);
        let mut header = self.header(item, kind, range, depth, starts_threads || is_independent)?;
        let is_vectorized = is_independent
            && !inner.has_loop()
            && outer.dialect != Some(Dialect::Portable)
            && !outer.is_in_gang;
        let is_gang = matches!(kind, LoopKind::Gang(_));
        let is_timed = self.errors.is_some_and(|errors| errors.is_timed);
        let notes_errors = !(is_timed || starts_threads || inner.has_loop())
            && self.errors.is_some_and(|errors| errors.may_fail(inner));
        let around = Surroundings {
            is_threaded: outer.is_threaded || starts_threads,
            vectorized: is_vectorized.then(|| Vectorized::of(inner)),
            is_in_gang: outer.is_in_gang || is_gang,
            notes_errors_later: outer.notes_errors_later || notes_errors,
            ..outer
        };
        let time = Index::variable(&header.counter).scaled(if header.counts_down { -1 } else { 1 });
        let mut body = indexer
            .with_counter(time, || self.within(around, |nest| nest.item(inner, &range.inside)))?;
        self.memory.leave(header.partials.len());
        if body.is_empty() {
            return Ok(body);
        }
        match kind {
            LoopKind::Sequential | LoopKind::Gang(_) => {
                header.barrier = unjammed::barrier(indexer.scop, inner);
                header.unrolling = byte_sums::unrolling(&header, &body);
            }
            LoopKind::Independent => {
                header.independence =
                    annotation::independent(indexer.scop, inner, depth, range.step)?;
            }
            _ if starts_threads => header.shared_levels = shared_levels(&header, &body),
            _ => {}
        }
        header.barrier =
            header.barrier.or_else(|| masked_groups::barrier(indexer.scop, &header, &body));
        let counter = header.counter.clone();
        let hoists = is_vectorized
            || indexer.scop.region.dialect.is_uncached && !inner.has_loop() && !kind.is_threaded();
        let invariants = hoists
            .then(|| Invariants::take(indexer, &counter, &mut body, is_vectorized && !is_timed));
        if (is_gang || is_vectorized)
            && self.vector_bytes > 0
            && !self.errors.is_some_and(|errors| is_timed && errors.may_fail(inner))
            && !outer.is_in_gang
            && header.partials.is_empty()
            && !byte_sums::has_distances(&body)
        {
            let (vector_bytes, is_threaded) = (self.vector_bytes, outer.is_threaded);
            let source =
                Source { indexer, header: &header, body: &body, vector_bytes, is_threaded };
            header.gangs = gang::gangs(source, &mut self.memory);
        }
        let mut code = Kind::For(Box::new(header)).around(item.node, body);
        if let Some(invariants) = invariants {
            code = invariants.before(Test::Ordered(range.first.clone(), range.last.clone()), code);
        }
        code.extend(notes_errors.then(errors::untimed));
        Ok(code)
    }

    /// The counter and its values. The partial results of a loop that `is_concurrent` come into scope.
    fn header(
        &mut self,
        item: &Item,
        kind: &LoopKind,
        range: &Range,
        depth: usize,
        is_concurrent: bool,
    ) -> Result<Loop> {
        let (counter, is_reversed) = self.names.choose(self.indexer, &item.actions(), depth);
        let partials = if is_concurrent { self.partials(item)? } else { Vec::new() };
        let has_lanes = !kind.is_threaded() && partials.iter().any(|(_, is_exact)| !is_exact);
        let (mut first, mut last) = (range.first.clone(), range.last.clone());
        let (mut step, mut counts_down) = (Index::number(range.step.into()), false);
        if let LoopKind::Strips { height, .. } = kind {
            // The first strip that holds anything is then a whole one.
            step = self.indexer.parameter(*height);
            first = first.plus(1, &step).offset(-1);
        } else if is_reversed && !has_lanes && first.is_affine() && last.is_affine() {
            // A loop that runs an iterator backwards counts down, where its bounds read as well so.
            (first, last, counts_down) = (first.scaled(-1), last.scaled(-1), true);
        }
        Ok(Loop {
            counter,
            first,
            last,
            step,
            counts_down,
            kind: kind.clone(),
            shared_levels: 0,
            partials: partials.into_iter().map(|(partial, _)| partial).collect(),
            independence: None,
            unrolling: None,
            barrier: None,
            gangs: Vec::new(),
        })
    }
}

/// A perfectly nested parallel loop with bounds of its own is shared out too.
fn shared_levels(outer: &Loop, body: &[Stmt]) -> usize {
    let is_parallel = |header: &Loop| matches!(header.kind, LoopKind::Parallel(_));
    let collapses = Stmt::sole_loop(body).is_some_and(|(_, inner)| {
        is_parallel(inner)
            && ![&inner.first, &inner.last].iter().any(|it| it.mentions(&outer.counter))
    });
    1 + usize::from(collapses && is_parallel(outer) && outer.partials.is_empty())
}

fn leaf(item: &Item, action: &Action, code: Vec<Code>) -> Stmt {
    Kind::Leaf(action.job.as_run().map(|run| run.id), code).alone(item.node)
}

/// The times of a loop at which something in it may run, if there are any in `context`.
fn live_times(item: &Item, context: &Set) -> Result<Option<Set>> {
    let (depth, actions) = (context.dim(Dim::Set)?, item.actions());
    let sets = actions.iter().map(|action| &action.times[depth + 1]).collect_vec();
    let has_transfers = actions.iter().any(|it| matches!(it.job, Job::Transfer(..)));
    bounds::live_union(&sets, context, !has_transfers || sets.len() == 1)
}
