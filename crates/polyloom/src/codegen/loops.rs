//! The loop nest of a plan, as a C tree.

use super::actions::{Action, Item, Job};
use super::annotation;
use super::bounds::{self, Range};
use super::byte_sums;
use super::c::Stmt;
use super::captures::Captures;
use super::counters::CounterNames;
use super::errors::Errors;
use super::header::{Header, Team};
use super::memory::Memory;
use super::partials::{self, Partial};
use super::printer::Printer;
use super::statement::Site;
use super::sum::Sum;

use super::unjammed;
use super::vectorized::Vectorized;
use super::vectors::{self, VectorTypes};

use crate::plan::LoopKind;
use itertools::Itertools;
use polyloom_isl::{Dim, Result, Set};

pub struct Nest<'a> {
    pub printer: &'a Printer<'a>,
    pub memory: Memory<'a>,
    pub vector_types: VectorTypes,
    names: CounterNames,
    captures: Captures,
    /// Set inside an innermost loop that the compiler is to vectorize.
    vectorized: Option<Vectorized>,
    pub dialect: Dialect,
    /// Whether the code is inside a loop that starts threads.
    pub threaded: bool,
    /// The header of the latest loop, if it is a parallel one inside another.
    nested_parallel: Option<String>,
    pub errors: Option<&'a Errors<'a>>,
    /// Whether the innermost loop notes the failures of its statements, once it has ended.
    notes_errors_later: bool,
    /// The name of the zero that hides arguments from the compiler.
    pub zero: String,
    rounds_products: bool,
}

/// Which side of a test for GNU C is being written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Common,
    Gnu,
    Portable,
}

impl<'a> Nest<'a> {
    pub fn new(
        printer: &'a Printer<'a>,
        errors: Option<&'a Errors<'a>>,
        rounds_products: bool,
    ) -> Result<Nest<'a>> {
        Ok(Nest {
            printer,
            memory: Memory::new(printer),
            vector_types: VectorTypes::default(),
            names: CounterNames::new(printer.scop)?,
            captures: Captures::new(printer),
            vectorized: None,
            dialect: Dialect::Common,
            threaded: false,
            nested_parallel: None,
            errors,
            notes_errors_later: false,
            zero: printer.fresh("zero"),
            rounds_products,
        })
    }

    /// `context` is what the enclosing code ensures of the parameters and the open counters.
    pub fn item(&mut self, item: &Item, context: &Set) -> Result<Vec<Stmt>> {
        if let Item::Promotion { body, .. } = item {
            // What the copies and the body all need is tested once.
            let depth = context.dim(Dim::Set)?;
            let times = body.actions().into_iter().map(|action| action.times[depth].clone());
            let Some(times) = times.reduce(|all, next| all.union(&next)) else {
                return Ok(Vec::new());
            };
            let shared = times.coalesce().unshifted_simple_hull().to_set().gist(context);
            return self.guarded(&shared, |nest| nest.unguarded(item, &context.intersect(&shared)));
        }
        self.unguarded(item, context)
    }

    fn unguarded(&mut self, item: &Item, context: &Set) -> Result<Vec<Stmt>> {
        match item {
            Item::When(times, body) => {
                let times = times.add_dims(Dim::Set, context.dim(Dim::Set)? - times.dim(Dim::Set)?);
                let known = context.intersect(&times).remove_unknown_divs().simple_hull().to_set();
                self.guarded(&times.gist(context), |nest| {
                    nest.item(body, &known.intersect(context))
                })
            }
            Item::Promotion { lanes: Some(_), .. } | Item::Loop(LoopKind::Lanes(_), _)
                if self.dialect == Dialect::Common =>
            {
                let mut written_in = |dialect| {
                    self.dialect = dialect;
                    self.unguarded(item, context)
                };
                let (gnu, portable) = (written_in(Dialect::Gnu)?, written_in(Dialect::Portable)?);
                self.dialect = Dialect::Common;
                Ok(if gnu == portable { gnu } else { vectors::for_gnu_c(gnu, portable) })
            }
            Item::Loop(kind, body) => self.scan(kind, body, context),
            Item::Sequence(children) => {
                children.iter().map(|child| self.item(child, context)).flatten_ok().collect()
            }
            Item::Scope(buffers, body) => self.scope(buffers, body, context),
            Item::Promotion { promotion, lanes, body } => {
                self.promotion(promotion, *lanes, body, context)
            }
            Item::Action(action) => {
                let Some(untested) = untested(action, context)? else { return Ok(Vec::new()) };
                let context = context.intersect(&untested);
                self.guarded(&untested, |nest| {
                    let mut code = credited(action, nest.site(&context).job(&action.job)?);
                    if let Some(errors) = nest.errors.filter(|_| !nest.notes_errors_later) {
                        code.extend(errors.after(nest.site(&context), action, nest.threaded)?);
                    }
                    Ok(code)
                })
            }
        }
    }

    /// What `write` gives, under the tests for these `times`.
    pub fn guarded(
        &mut self,
        times: &Set,
        write: impl FnOnce(&mut Self) -> Result<Vec<Stmt>>,
    ) -> Result<Vec<Stmt>> {
        let is_tested = !times.plain_is_universe()?;
        let inside = self.vectorized.as_mut().filter(|_| is_tested);
        let before = inside.map(|inside| std::mem::replace(&mut inside.moves_calls, false));
        let code = write(self)?;
        if let Some((inside, before)) = self.vectorized.as_mut().zip(before) {
            inside.moves_calls = before;
        }
        Ok(Stmt::guarded(&self.printer.conditions(times)?, code))
    }

    pub fn site<'s>(&'s self, context: &'s Set) -> Site<'s> {
        Site {
            printer: self.printer,
            memory: &self.memory,
            context,
            vectorized: self.vectorized.as_ref(),
            zero: &self.zero,
            rounds_products: self.rounds_products,
        }
    }

    fn scan(&mut self, kind: &LoopKind, body: &Item, context: &Set) -> Result<Vec<Stmt>> {
        let (depth, actions) = (context.dim(Dim::Set)?, body.actions());
        let sets = actions.iter().map(|action| &action.times[depth + 1]).collect_vec();
        let Some(times) = bounds::live_union(&sets, context)? else { return Ok(Vec::new()) };
        match *kind {
            LoopKind::Unrolled if self.dialect != Dialect::Portable => {
                return self.unrolled(&times, body, context);
            }
            LoopKind::Lanes(lanes) if self.dialect == Dialect::Gnu => {
                let all = context
                    .add_dims(Dim::Set, 1)
                    .lower_bound(Dim::Set, depth, 0)
                    .upper_bound(Dim::Set, depth, lanes as i64 - 1);
                if let Some(statements) = self.across_lanes(body, lanes, &all)? {
                    return Ok(statements);
                }
            }
            _ => {}
        }
        let range = bounds::range(self.printer, &times, context)?;
        let code = match range.first == range.last && !matches!(kind, LoopKind::Strips { .. }) {
            true => {
                self.printer.with_counter(range.first.clone(), || self.item(body, &range.inside))?
            }
            false => self.repeated(kind, body, &range, depth)?,
        };
        Ok(Stmt::guarded(&range.guards, code))
    }

    /// The loop at `depth` over `range`.
    fn repeated(
        &mut self,
        kind: &LoopKind,
        body: &Item,
        range: &Range,
        depth: usize,
    ) -> Result<Vec<Stmt>> {
        let (printer, actions) = (self.printer, body.actions());
        let (counter, is_reversed) = self.names.choose(printer, &actions, depth);
        let starts_threads = !self.threaded && kind.is_threaded();
        let partials = match starts_threads || matches!(kind, LoopKind::Independent) {
            true => partials::enter(printer, &mut self.memory, &actions)?,
            false => Vec::new(),
        };
        let has_lanes = !starts_threads && !partials.iter().all(Partial::is_exact);
        // A loop that runs an iterator backwards counts down, where its bounds read as well that way.
        let is_plain = |bound: &Sum| !bound.to_string().contains('(');
        let down = is_reversed
            && !has_lanes
            && is_plain(&range.first)
            && is_plain(&range.last)
            && !matches!(kind, LoopKind::Strips { .. });
        let value = if down { Sum::term(&counter).negated() } else { Sum::term(&counter) };
        self.threaded |= starts_threads;
        let is_timed = self.errors.is_some_and(|errors| errors.is_timed);
        self.vectorized = Vectorized::new(kind, &counter, body, !is_timed)
            .filter(|_| self.dialect != Dialect::Portable);
        let errors = self.errors.filter(|it| !is_timed && !starts_threads && it.may_fail(body));
        let note = errors.filter(|_| !body.has_loop()).map(|it| it.untimed(self.threaded));
        let was_later = self.notes_errors_later;
        self.notes_errors_later |= note.is_some();
        let mut code = printer.with_counter(value, || self.item(body, &range.inside))?;
        self.notes_errors_later = was_later;
        self.threaded &= !starts_threads;
        let vectorized = self.vectorized.take();
        for _ in &partials {
            self.memory.leave();
        }
        if code.is_empty() {
            return Ok(code);
        }
        if matches!(kind, LoopKind::Sequential) && unjammed::is_at_risk(printer.scop, body) {
            code.insert(0, Stmt::Line(format!("{};", printer.require(&unjammed::NO_JAM))));
        }
        let sum_mark = match kind {
            LoopKind::Sequential if byte_sums::is_short(body, range) => Some(&byte_sums::ROLLED),
            LoopKind::Sequential if byte_sums::is_block(&code, range) => Some(&byte_sums::UNROLLED),
            _ => None,
        };
        let copies = starts_threads.then(|| self.memory.constants()).and_then(|constants| {
            let is_fixed = |name: &str| constants.contains(name) || printer.is_plain_counter(name);
            self.captures.clause(&code, is_fixed)
        });
        let is_independent = has_lanes || matches!(kind, LoopKind::Independent);
        let annotation = match is_independent {
            true => annotation::independent(printer, body, depth, range.step)?,
            false => None,
        };
        let header = Header { printer, counter: &counter, down, range };
        let (head, nested) = (header.text(kind), self.nested_parallel.take());
        let mut code = match kind {
            _ if has_lanes => {
                partials::in_lanes(printer, &partials, (&counter, range), annotation, code)
            }
            LoopKind::Parallel(sharing) if !partials.is_empty() => {
                partials::on_threads(printer, &partials, sharing, copies, Stmt::Block(head, code))?
            }
            _ if starts_threads => {
                vec![
                    header.directive(kind, Team { copies, nested }, &code)?,
                    Stmt::Block(head, code),
                ]
            }
            _ => {
                self.nested_parallel = matches!(kind, LoopKind::Parallel(_)).then(|| head.clone());
                let code = annotation.into_iter().chain([Stmt::Block(head, code)]);
                partials::on_its_own(&partials, code.collect())
            }
        };
        if let Some(mark) = sum_mark {
            code.insert(0, Stmt::Directive(printer.require(mark)));
        }
        if let Some(vectorized) = vectorized {
            code = vectorized.around(printer, range, code);
        }
        code.extend(note);
        Ok(code)
    }
}

/// The action's `code`, marked with the user's statement that it runs, if there is one.
pub fn credited(action: &Action, code: Vec<Stmt>) -> Vec<Stmt> {
    match &action.job {
        Job::Run(run) if !code.is_empty() => vec![Stmt::Credited(run.statement.origin, code)],
        _ => code,
    }
}

/// What must still be tested before the action, or `None` if it cannot run in `context`.
pub fn untested(action: &Action, context: &Set) -> Result<Option<Set>> {
    let time = &action.times[action.times.len() - 1];
    Ok((!time.is_disjoint(context)?).then(|| time.gist(context)))
}
