//! One loop of a placement: its statements, and the distances of their dependences along it.

use super::Pipeline;
use crate::deps::{Dependence, Kind};
use crate::model::scop::{ArrayId, StatementId};
use crate::schedule::tree::Schedule;
use crate::transform::paths;
use itertools::Itertools;
use num_integer::Integer;
use polyloom_isl::{Aff, Coefficients, Dim, MultiAff, Result, Set};
use std::collections::{BTreeMap, BTreeSet};

/// Per statement, how far it runs outside a strip.
pub type Margins = BTreeMap<StatementId, i64>;

pub struct Nest<'a> {
    pub pipeline: &'a Pipeline<'a>,
    pub body: &'a Schedule,
    pub level: usize,
    pub times: BTreeMap<StatementId, &'a MultiAff>,
    /// Per statement, the number of the part of the body that runs it.
    part_of: BTreeMap<StatementId, usize>,
}

/// A loop's counter: that of a level of the schedule, divided and rounded down.
#[derive(Clone, Copy)]
pub struct Counter {
    pub level: usize,
    pub divisor: i64,
}

/// The largest distance of a dependence along a loop, within one iteration of those around it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// The loops around it carry the whole dependence.
    Absent,
    Within(i64),
    Unbounded,
}

impl<'a> Nest<'a> {
    pub fn new(pipeline: &'a Pipeline<'a>, body: &'a Schedule, level: usize) -> Nest<'a> {
        let (mut times, mut part_of) = (BTreeMap::new(), BTreeMap::new());
        for (at, part) in parts(body).iter().enumerate() {
            for (statement, time) in part.leaves() {
                times.insert(statement, time);
                part_of.insert(statement, at);
            }
        }
        Nest { pipeline, body, level, times, part_of }
    }

    /// The parts of the body at which a dependence starts and ends.
    pub fn part_numbers(&self, dependence: &Dependence) -> (usize, usize) {
        (self.part_of[&dependence.source.statement], self.part_of[&dependence.target.statement])
    }

    /// The number of placed loops inside this one, which leaves out filters and channels.
    pub fn loops_inside(&self) -> Result<usize> {
        let mut deepest = 0;
        for (&statement, time) in &self.times {
            let local = self.pipeline.scop.statement(statement).depth()
                - self.pipeline.placement.outer_loops[statement.0];
            deepest = deepest.max(time.dim(Dim::Out)?.saturating_sub(local));
        }
        Ok(deepest.saturating_sub(self.level + 1))
    }

    /// The dependences between the statements inside.
    pub fn dependences(&self) -> impl Iterator<Item = &'a Dependence> {
        let outgoing = self.times.keys().flat_map(|statement| &self.pipeline.outgoing[statement.0]);
        outgoing.copied().filter(|dependence| self.times.contains_key(&dependence.target.statement))
    }

    /// The loop's counter, without a stride that all its statements share.
    pub fn counter(&self) -> Result<Counter> {
        let counters: Vec<Coefficients> =
            self.times.values().map(|it| it.at(self.level).coefficients()).try_collect()?;
        let offset =
            |it: &Coefficients| it.parameters.iter().chain([&it.constant]).copied().collect_vec();
        let slopes = counters.iter().flat_map(|counter| counter.inputs.iter().copied());
        let offsets = counters.iter().map(offset).tuple_windows();
        let differences =
            offsets.flat_map(|(a, b)| a.into_iter().zip(b).map(|(a, b)| a.saturating_sub(b)));
        let divisor = slopes.chain(differences).fold(0, |divisor, entry| entry.gcd(&divisor));
        Ok(Counter { level: self.level, divisor: divisor.max(1) })
    }

    /// How far a dependence reaches along the loop at `level`, where the loops around this nest's
    /// own loop stand still.
    pub fn reach(&self, dependence: &Dependence, level: usize) -> Result<Reach> {
        self.farthest(dependence, &self.distance(dependence, level)?)
    }

    fn farthest(&self, dependence: &Dependence, distance: &Aff) -> Result<Reach> {
        let most = self.tied(dependence)?.max_value(distance);
        if most.is_nan()? {
            return Ok(Reach::Absent);
        }
        Ok(most.integer().ok().flatten().map_or(Reach::Unbounded, Reach::Within))
    }

    /// How far each statement must run before a strip along `level`, or after it if the `side` is
    /// -1, for the strip to need nothing from there. `None` unless only private temporaries pass
    /// between strips, and no further than `most`.
    pub fn margins(&self, level: usize, side: i64, most: i64) -> Result<Option<Margins>> {
        let private = self.private_arrays()?;
        let writes_shared = |statement: &StatementId| {
            let accesses = &self.pipeline.scop.statement(*statement).accesses;
            accesses.iter().any(|access| access.writes && !private.contains(&access.array))
        };
        // These may not run outside their own strip.
        let mut pinned = self.times.keys().copied().filter(writes_shared).collect_vec();
        let mut demands = Vec::new();
        for dependence in self.dependences() {
            let (source, target) = (dependence.source.statement, dependence.target.statement);
            let is_private = private.contains(&dependence.array);
            if is_private && dependence.kind != Kind::Flow {
                continue;
            }
            match self.farthest(dependence, &self.distance(dependence, level)?.scale(side))? {
                Reach::Absent => {}
                Reach::Within(distance) if is_private => demands.push((target, source, distance)),
                Reach::Within(0) => pinned.extend([source, target]),
                _ => return Ok(None),
            }
        }
        // Readers come after their sources, so this order settles in few rounds.
        let margins = paths::longest(self.times.keys().copied(), demands.into_iter().rev(), most);
        Ok(margins.filter(|margins| pinned.iter().all(|statement| margins[statement] == 0)))
    }

    /// The arrays whose values all live and die within one execution of the loop.
    fn private_arrays(&self) -> Result<BTreeSet<ArrayId>> {
        let scop = self.pipeline.scop;
        let accesses = self.times.keys().flat_map(|&statement| &scop.statement(statement).accesses);
        let confined = accesses.map(|access| access.array).unique().filter(|&array| {
            let mut users = self.pipeline.users[array.0].iter();
            scop.array(array).home.is_none() && users.all(|user| self.times.contains_key(user))
        });
        let mut private: BTreeSet<ArrayId> = confined.collect();
        for flow in self.dependences().filter(|dependence| dependence.kind == Kind::Flow) {
            if private.contains(&flow.array) && self.is_carried_outside(flow)? {
                private.remove(&flow.array);
            }
        }
        Ok(private)
    }

    /// Whether a loop around this one carries some of the dependence.
    fn is_carried_outside(&self, dependence: &Dependence) -> Result<bool> {
        Ok(self.level > 0 && !dependence.relation.pairs().is_subset(&self.tied(dependence)?)?)
    }

    /// The pairs that fall in one execution of the loop.
    fn tied(&self, dependence: &Dependence) -> Result<Set> {
        (0..self.level).try_fold(dependence.relation.pairs(), |pairs, level| {
            Ok(pairs
                .intersect(&self.distance(dependence, level)?.eq_set(&pairs.space().constant(0))))
        })
    }

    /// As a function of a pair. A placement's counters are affine, with whole coefficients.
    fn distance(&self, dependence: &Dependence, level: usize) -> Result<Aff> {
        let counter = |statement| self.times[&statement].at(level).coefficients();
        let (from, to) =
            (counter(dependence.source.statement)?, counter(dependence.target.statement)?);
        let slope = from.inputs.iter().map(|entry| -entry).chain(to.inputs).collect_vec();
        let offset =
            to.parameters.iter().zip(from.parameters).map(|(to, from)| to - from).collect_vec();
        let pair = self.pipeline.scop.space.tuple(slope.len());
        Ok(Aff::new(&pair, &slope, &offset, to.constant - from.constant))
    }
}

/// What the body of a loop runs, in order.
pub fn parts(body: &Schedule) -> &[Schedule] {
    match body {
        Schedule::Sequence(children) => children,
        only => std::slice::from_ref(only),
    }
}
