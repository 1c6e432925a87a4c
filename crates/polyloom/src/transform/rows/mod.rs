//! The shape that makes a pipeline fast: stages fused by rows, each stencil in its own inner loop,
//! one overlapped strip of rows per thread, and transposed stores in blocks.

mod columns;
mod height;
mod nest;
mod signal;
mod split;
#[cfg(test)]
mod tests;
mod threads;
mod transposed;

use crate::deps::{Dependence, Dependences};
use crate::model::scop::{Scop, StatementId};
use crate::options::Options;
use crate::plan::{Leaf, LoopKind, Node, Plan};
use crate::schedule::tree::Schedule;
use crate::schedule::two_phase::Placement;
use itertools::Itertools;
use nest::Nest;
use polyloom_isl::{Aff, Dim, Map, MultiAff, Result};
use std::collections::{BTreeMap, BTreeSet};
use threads::Threading;

/// The rows that are collected before they are stored transposed: a few cache lines of each column.
const BLOCK_ROWS: i64 = 64;

/// The loops of a placement that was made for speed, with no scopes yet. `None` unless the region
/// is a pipeline of images or of signals.
pub fn shape(
    scop: &Scop,
    deps: &Dependences,
    placement: &Placement,
    options: &Options,
) -> Result<Option<Plan>> {
    if placement.outer_loops.iter().max() == Some(&1) {
        return signal::shape(scop, deps, options);
    }
    if !placement.is_pipeline {
        return Ok(None);
    }
    let mut shaper = Shaper { region: Region::new(scop, deps, placement, options), heights: 0 };
    if let Some(width) = options.strip_width
        && let Some(root) = columns::strips(&mut shaper, &placement.schedule, width.into())?
    {
        return Ok(Some(Plan { scop: scop.clone(), root }));
    }
    let root = shaper.node(
        &placement.schedule,
        0,
        &Around { threads: !options.serial, ..Around::default() },
    )?;
    height::declare(Plan { scop: scop.clone(), root }, shaper.heights).map(Some)
}

/// A placed region, indexed for the questions that each loop asks of it.
struct Region<'a> {
    scop: &'a Scop,
    options: &'a Options,
    outer_loops: &'a [usize],
    /// Per statement, the dependences that start at it.
    outgoing: Vec<Vec<&'a Dependence>>,
    /// Per array, the statements that access it.
    users: Vec<BTreeSet<StatementId>>,
}

impl<'a> Region<'a> {
    fn new(
        scop: &'a Scop,
        deps: &'a Dependences,
        placement: &'a Placement,
        options: &'a Options,
    ) -> Region<'a> {
        let mut outgoing = vec![Vec::new(); scop.statements.len()];
        deps.ordering.iter().for_each(|it| outgoing[it.source.statement.0].push(it));
        let mut users = vec![BTreeSet::new(); scop.arrays.len()];
        for statement in scop.statement_ids() {
            for access in &scop.statement(statement).accesses {
                users[access.array.0].insert(statement);
            }
        }
        Region { scop, options, outer_loops: &placement.outer_loops, outgoing, users }
    }
}

/// A loop's counter: that of a level of the schedule, divided and rounded down.
#[derive(Clone, Copy)]
struct Counter {
    level: usize,
    divisor: i64,
}

/// A loop over strips, which has no level in the schedule.
struct Strips {
    /// The number of loops around it.
    depth: usize,
    /// The level that it divides.
    level: usize,
    height: Height,
    /// Per statement, the rows before the strip's first that it computes again.
    halos: BTreeMap<StatementId, i64>,
}

#[derive(Clone, Copy)]
enum Height {
    /// Chosen at run time. This is its number among the plan's heights, and the loop counts rows.
    Parameter(usize),
    /// The loop counts strips.
    Fixed(i64),
}

/// The loops around a part of the schedule.
#[derive(Clone, Default)]
struct Around<'a> {
    counters: Vec<Counter>,
    strips: Option<&'a Strips>,
    /// Whether a loop inside may still take the threads.
    threads: bool,
}

impl Around<'_> {
    fn with(&self, counters: &[Counter]) -> Self {
        Around { counters: [&self.counters, counters].concat(), ..*self }
    }
}

struct Shaper<'a> {
    region: Region<'a>,
    heights: usize,
}

impl Shaper<'_> {
    fn node(&mut self, schedule: &Schedule, level: usize, around: &Around) -> Result<Node> {
        match schedule {
            Schedule::Band { body, .. } => self.threaded(body, level, around),
            Schedule::Sequence(children) => Ok(Node::Sequence(
                children.iter().map(|it| self.node(it, level, around)).try_collect()?,
            )),
            Schedule::Leaf { statement, time } => {
                Ok(Node::Leaf(self.leaf(*statement, time, around)?))
            }
        }
    }

    /// The loop at `level` around `body`, on several threads if it is the first that can be.
    fn threaded(&mut self, body: &Schedule, level: usize, around: &Around) -> Result<Node> {
        let nest = Nest::new(&self.region, body, level);
        if !around.threads || nest.loops_inside()? == 0 {
            return self.rows(body, level, around, LoopKind::Sequential);
        }
        let threading = threads::choose(&nest)?;
        if threading.is_none() {
            let bodies = split::at_carried_arrays(&nest, body)?;
            let choose = |body| threads::choose(&Nest::new(&self.region, body, level));
            let threadings: Vec<_> =
                bodies.iter().filter(|_| bodies.len() > 1).map(choose).try_collect()?;
            if threadings.iter().any(Option::is_some) {
                let loops = bodies
                    .iter()
                    .zip(threadings)
                    .map(|(body, it)| self.run(body, level, around, it));
                return Ok(Node::Sequence(loops.try_collect()?));
            }
        }
        self.run(body, level, around, threading)
    }

    fn run(
        &mut self,
        body: &Schedule,
        level: usize,
        around: &Around,
        threading: Option<Threading>,
    ) -> Result<Node> {
        let inside = Around { threads: false, ..around.clone() };
        match threading {
            None => self.rows(body, level, around, LoopKind::Sequential),
            Some(Threading::Parallel(threads)) => {
                self.rows(body, level, &inside, LoopKind::Parallel(threads))
            }
            Some(Threading::Strips(halos)) => {
                let number = self.heights;
                let strips = Strips {
                    depth: around.counters.len(),
                    level,
                    height: Height::Parameter(number),
                    halos,
                };
                self.heights += 1;
                let rows = self.rows(
                    body,
                    level,
                    &Around { strips: Some(&strips), ..inside },
                    LoopKind::Sequential,
                )?;
                Ok(rows.in_loop(LoopKind::Strips {
                    height: self.region.scop.parameters.len() + number,
                }))
            }
        }
    }

    /// The loop at `level` around `body`. If it stores columns, it runs in blocks, and each block
    /// ends with those stores, their loops interchanged.
    fn rows(
        &mut self,
        body: &Schedule,
        level: usize,
        around: &Around,
        kind: LoopKind,
    ) -> Result<Node> {
        let nest = Nest::new(&self.region, body, level);
        let row = nest.counter()?;
        let Some((rest, stores)) = transposed::separate(&nest, body)? else {
            return Ok(self.node(body, level + 1, &around.with(&[row]))?.in_loop(kind));
        };
        let block = Around {
            threads: false,
            ..around.with(&[Counter { divisor: row.divisor * BLOCK_ROWS, ..row }])
        };
        let mut parts = Vec::new();
        if let Some(rest) = rest {
            parts.push(
                self.node(&rest, level + 1, &block.with(&[row]))?.in_loop(LoopKind::Sequential),
            );
        }
        for store in &stores {
            let column = Nest::new(&self.region, store, level + 1).counter()?;
            let store = self.node(store, level + 2, &block.with(&[column, row]))?;
            parts.push(store.in_loop(LoopKind::Sequential).in_loop(LoopKind::Sequential));
        }
        Ok(Node::Sequence(parts).in_loop(kind))
    }

    fn leaf(&self, statement: StatementId, time: &MultiAff, around: &Around) -> Result<Leaf> {
        let domain = &self.region.scop.statement(statement).domain;
        let counter = |it: &Counter| time.at(it.level).scale_down(it.divisor).floor();
        let counters = around.counters.iter().map(counter).collect_vec();
        let mut leaf = Leaf::new(statement, domain, &domain.space().function(&counters));
        if let Some(strips) = around.strips {
            leaf.runs = self.in_strips(
                &leaf.runs,
                &time.at(strips.level),
                strips,
                strips.halos[&statement],
            )?;
        }
        Ok(leaf)
    }

    /// `runs` with the strip among its counters: each instance runs in every strip whose
    /// rows, or the `halo` before them, hold its `row`.
    fn in_strips(&self, runs: &Map, row: &Aff, strips: &Strips, halo: i64) -> Result<Map> {
        let scop = self.region.scop;
        let space = match strips.height {
            Height::Parameter(number) => height::space(scop, number + 1)?,
            Height::Fixed(_) => scop.space.clone(),
        };
        let pair = space.tuple(2);
        let (counter, own) = (pair.coordinate(0), pair.coordinate(1));
        let (start, height) = match strips.height {
            Height::Parameter(number) => (counter, pair.parameter(scop.parameters.len() + number)),
            Height::Fixed(rows) => (counter.scale(rows), pair.constant(rows)),
        };
        let covered =
            start.add_constant(-halo).le_set(&own).intersect(&own.lt_set(&start.add(&height)));
        let covered = covered.intersect(&pair.constant(0).lt_set(&height)).split_at(1);
        let instances = covered.apply_range(&row.align_params(&space).to_map().reverse());
        let after = runs.dim(Dim::In)? - strips.depth;
        let instances = instances.insert_dims(Dim::In, 0, strips.depth).add_dims(Dim::In, after);
        Ok(runs.align_params(&space).insert_dims(Dim::In, strips.depth, 1).intersect(&instances))
    }
}
