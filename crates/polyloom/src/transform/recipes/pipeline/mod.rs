//! The shape that makes a pipeline fast: stages fused by rows, each stencil in its own inner loop,
//! one overlapped strip of rows per thread, and transposed stores in blocks.
//!
//! The two-phase scheduler, or `rows`, has fused and shifted the stages. After that every dependence points
//! forwards, so a strip needs only rows from before its own. It computes those again in buffers of
//! its own, which is possible for the arrays that have no home and that nothing outside the loop sees.

mod distribute;
mod nest;
mod rows;
mod slabs;

pub use nest::Nest;
pub use rows::Fusion;

use crate::deps::{Dependence, Dependences};
use crate::model::scop::{Scop, StatementId};
use crate::plan::{Leaf, LoopKind, Node, Plan, Threads};
use crate::schedule::tree::Schedule;
use crate::schedule::two_phase::Placement;
use crate::target::tuning::jam::CHAINS;
use crate::target::tuning::pipeline::{
    BLOCK_ROWS, BLOCK_SAMPLES, LARGEST_HALO, SAMPLES_A_HALO, SHORTEST_BLOCK,
};
use crate::transform::retime;
use crate::transform::strips::{self, Height};
use itertools::Itertools;
use nest::{Counter, Margins, parts};
use polyloom_isl::{Dim, Result};
use std::cell::Cell;
use std::collections::BTreeSet;

/// The level of a placement that counts columns.
const COLUMN: usize = 1;

/// When threads are to start for a loop, unless it is too short for them.
pub type Worthwhile<'w> = &'w dyn Fn(&Nest) -> Result<Option<Threads>>;

/// A placed region, indexed for the questions that each loop asks of it. Its plans have no scopes yet.
pub struct Pipeline<'a> {
    pub scop: &'a Scop,
    pub placement: &'a Placement,
    /// Per statement, the dependences that start at it.
    outgoing: Vec<Vec<&'a Dependence>>,
    /// Per array, the statements that access it.
    users: Vec<BTreeSet<StatementId>>,
    /// How many loops over strips have a height of their own so far.
    heights: Cell<usize>,
}

/// The loops around a part of the schedule.
#[derive(Clone, Default)]
struct Around<'w> {
    counters: Vec<Counter>,
    /// Present while a loop inside may still take the threads.
    threads: Option<Worthwhile<'w>>,
}

impl Around<'_> {
    fn with(&self, counters: &[Counter]) -> Self {
        Around { counters: [&self.counters, counters].concat(), ..*self }
    }
}

impl<'a> Pipeline<'a> {
    pub fn new(scop: &'a Scop, deps: &'a Dependences, placement: &'a Placement) -> Pipeline<'a> {
        let mut outgoing = vec![Vec::new(); scop.statements.len()];
        deps.ordering.iter().for_each(|it| outgoing[it.source.statement.0].push(it));
        let mut users = vec![BTreeSet::new(); scop.arrays.len()];
        for statement in scop.statement_ids() {
            for access in &scop.statement(statement).accesses {
                users[access.array.0].insert(statement);
            }
        }
        Pipeline { scop, placement, outgoing, users, heights: Cell::new(0) }
    }

    /// Row after row. The first loop that can take `threads` does, in overlapped strips if need be.
    pub fn by_rows(&self, threads: Option<Worthwhile>) -> Result<Plan> {
        let root =
            self.node(&self.placement.schedule, 0, &Around { counters: Vec::new(), threads })?;
        let plan =
            strips::declare_heights(Plan { scop: self.scop.clone(), root }, self.heights.get())?;
        self.finished(plan)
    }

    fn finished(&self, plan: Plan) -> Result<Plan> {
        match self.placement.chains.is_empty() {
            true => Ok(plan),
            false => Ok(Plan { root: slabs::without_tests(&plan.root, 0)?, ..plan }),
        }
    }

    /// In overlapped strips of `width` columns, whose loops are of the `kind` given. Each runs through
    /// all rows, so its rings are as narrow as it is. `None` if no nest can be cut so.
    pub fn by_columns(
        &self,
        width: i64,
        kind: impl Fn(&Nest) -> Result<LoopKind>,
    ) -> Result<Option<Plan>> {
        let (mut nodes, mut is_any_cut) = (Vec::new(), false);
        for part in parts(&self.placement.schedule) {
            let mut node = self.node(part, 0, &Around::default())?;
            if let Schedule::Band { body, .. } = part
                && let nest = Nest::new(self, body, 0)
                && nest.times.values().all(|time| time.dim(Dim::Out).is_ok_and(|it| it > COLUMN))
                && let Some(before) = nest.margins(COLUMN, 1, width)?
                && let Some(after) = nest.margins(COLUMN, -1, width)?
            {
                let cover = |id| (nest.times[&id].at(COLUMN), [before[&id], after[&id]]);
                let strip = strips::overlapped(self.scop, &node, 0, Height::Fixed(width), cover)?;
                (node, is_any_cut) = (strip.in_loop(kind(&nest)?), true);
            }
            nodes.push(node);
        }
        let plan = || self.finished(Plan { scop: self.scop.clone(), root: Node::sequence(nodes) });
        is_any_cut.then(plan).transpose()
    }

    /// For signals, which have no rows: overlapped blocks of samples take their place. A block runs
    /// every stage in a loop of its own, so its buffers are short and need no modulo. `None` unless
    /// some stage filters a temporary, and every loop can run in blocks and is given a `kind`. Blocks of a
    /// given `length` need no filter.
    pub fn by_blocks(
        &self,
        length: Option<i64>,
        kind: impl Fn(&Nest) -> Result<Option<LoopKind>>,
    ) -> Result<Option<Plan>> {
        let (mut nodes, mut overlaps) = (Vec::new(), length.is_some());
        for part in parts(&self.placement.schedule) {
            let Schedule::Band { body, .. } = part else {
                nodes.push(Node::from_schedule(self.scop, part));
                continue;
            };
            let nest = Nest::new(self, body, 0);
            let Some(kind) = kind(&nest)? else { return Ok(None) };
            let Some(halos) = nest.margins(0, 1, LARGEST_HALO)? else { return Ok(None) };
            if nest.dependences().map(|it| nest.part_numbers(it)).any(|(from, to)| to < from) {
                return Ok(None);
            }
            overlaps |= halos.values().any(|&halo| halo > 0);
            let stage =
                |it| self.rows(&Nest::new(self, it, 0), &Around::default(), LoopKind::Sequential);
            // Without vectors, a filter's sum is better off in a variable than in a buffer.
            let nest_of =
                |it: &Schedule| it.leaves().first().map(|it| self.scop.statement(it.0).position[0]);
            let is_whole = self.scop.region.dialect.is_uncached;
            // Without a cache to fill, a block is just long enough to make its overlap cheap.
            let widest = halos.values().copied().max().unwrap_or(0);
            let samples = if is_whole {
                (widest * SAMPLES_A_HALO).max(SHORTEST_BLOCK)
            } else {
                BLOCK_SAMPLES
            };
            let samples = length.unwrap_or(samples);
            let runs = parts(body).chunk_by(|a, b| is_whole && nest_of(a) == nest_of(b));
            let runs = runs.map(|it| Schedule::sequence(it.to_vec())).collect_vec();
            let stages = Node::Sequence(runs.iter().map(stage).try_collect()?);
            nodes.push(
                self.in_strips(&nest, &stages, 0, Height::Fixed(samples), &halos)?.in_loop(kind),
            );
        }
        Ok(overlaps.then(|| Plan { scop: self.scop.clone(), root: Node::Sequence(nodes) }))
    }

    fn node(&self, schedule: &Schedule, level: usize, around: &Around) -> Result<Node> {
        match schedule {
            Schedule::Band { body, .. } => self.threaded(&Nest::new(self, body, level), around),
            Schedule::Sequence(children) => Ok(Node::Sequence(
                children.iter().map(|it| self.node(it, level, around)).try_collect()?,
            )),
            Schedule::Leaf { statement, time } => {
                let domain = &self.scop.statement(*statement).domain;
                let counter = |it: &Counter| time.at(it.level).scale_down(it.divisor).floor();
                let counters = around.counters.iter().map(counter).collect_vec();
                Ok(Node::Leaf(Leaf::new(*statement, domain, &domain.space().function(&counters))))
            }
        }
    }

    /// The nest's loop, on several threads if it is the first that can be, whole or in parts.
    fn threaded(&self, nest: &Nest, around: &Around) -> Result<Node> {
        let plain = |nest: &Nest| self.rows(nest, around, LoopKind::Sequential);
        let Some(worthwhile) = around.threads else { return plain(nest) };
        if nest.loops_inside()? == 0 {
            return plain(nest);
        }
        if let Some(shared) = self.shared(nest, around, worthwhile)? {
            return Ok(shared);
        }
        let bodies = distribute::at_carried_arrays(nest)?;
        let parts =
            bodies.iter().filter(|_| bodies.len() > 1).map(|it| Nest::new(self, it, nest.level));
        let shared = parts.map(|part| Ok((self.shared(&part, around, worthwhile)?, part)));
        let shared: Vec<_> = shared.collect::<Result<_>>()?;
        if shared.iter().all(|(node, _)| node.is_none()) {
            return plain(nest);
        }
        let loops = shared.into_iter().map(|(node, part)| node.map_or_else(|| plain(&part), Ok));
        Ok(Node::Sequence(loops.try_collect()?))
    }

    /// The nest's loop on several threads, as it is or in overlapped strips.
    fn shared(&self, nest: &Nest, around: &Around, worthwhile: Worthwhile) -> Result<Option<Node>> {
        let Some(threads) = worthwhile(nest)? else { return Ok(None) };
        let Some(halos) = nest.margins(nest.level, 1, LARGEST_HALO)? else { return Ok(None) };
        let inside = Around { threads: None, ..around.clone() };
        if halos.values().all(|&halo| halo == 0) {
            return self.rows(nest, &inside, LoopKind::Parallel(threads)).map(Some);
        }
        let number = self.heights.replace(self.heights.get() + 1);
        let rows = self.rows(nest, &inside, LoopKind::Sequential)?;
        let strip =
            self.in_strips(nest, &rows, around.counters.len(), Height::Parameter(number), &halos)?;
        let height = self.scop.parameters.len() + number;
        let overlapping = halos.values().filter(|&&halo| halo > 0).count() as i64;
        let halo = halos.values().sum::<i64>() / overlapping;
        Ok(Some(strip.in_loop(LoopKind::Strips { height, halo, threads })))
    }

    fn in_strips(
        &self,
        nest: &Nest,
        node: &Node,
        depth: usize,
        height: Height,
        halos: &Margins,
    ) -> Result<Node> {
        let cover = |id| (nest.times[&id].at(nest.level), [halos[&id], 0]);
        strips::overlapped(self.scop, node, depth, height, cover)
    }

    /// The nest's loop. If it stores columns, it is tiled, and each tile ends with those stores,
    /// their loops interchanged.
    fn rows(&self, nest: &Nest, around: &Around, kind: LoopKind) -> Result<Node> {
        let (row, inner) = (nest.counter()?, nest.level + 1);
        // Slabs and blocks of rows take memory, for the sake of pipelined arithmetic and of caches.
        if self.scop.region.dialect.is_uncached {
            return Ok(self.node(nest.body, inner, &around.with(&[row]))?.in_loop(kind));
        }
        let jammable = slabs::jammable(nest)?;
        if jammable.contains(&true) {
            return Ok(self.slab(nest, around, &jammable)?.in_loop(kind));
        }
        let (rest, stores) = distribute::transposed_stores(nest)?;
        if stores.is_empty() {
            return Ok(self.node(nest.body, inner, &around.with(&[row]))?.in_loop(kind));
        }
        let tiles = Counter { divisor: row.divisor * BLOCK_ROWS, ..row };
        let (tile, mut parts) = (Around { threads: None, ..around.with(&[tiles]) }, Vec::new());
        if let Some(rest) = rest {
            parts.push(self.node(&rest, inner, &tile.with(&[row]))?.in_loop(LoopKind::Sequential));
        }
        for store in &stores {
            let column = Nest::new(self, store, inner).counter()?;
            let store = self.node(store, inner + 1, &tile.with(&[column, row]))?;
            parts.push(retime::in_sequential_loops(store, 2));
        }
        Ok(Node::Sequence(parts).in_loop(kind))
    }

    /// The body of the loop over a nest's slabs.
    fn slab(&self, nest: &Nest, around: &Around, jammable: &[bool]) -> Result<Node> {
        let (row, inner) = (nest.counter()?, nest.level + 1);
        let around = Around { threads: None, ..around.clone() };
        let slab = around.with(&[Counter { divisor: row.divisor * CHAINS, ..row }, row]);
        let each = parts(nest.body).iter().zip(jammable).collect_vec();
        let mut nodes = Vec::new();
        for run in each.chunk_by(|a, b| !a.1 && !b.1) {
            let (mut body, mut counters) = (run[0].0, vec![row]);
            if !run[0].1 {
                let stages = run.iter().map(|it| self.node(it.0, inner, &slab));
                nodes.push(Node::Sequence(stages.try_collect()?).in_loop(LoopKind::Sequential));
                continue;
            }
            while let Schedule::Band { body: inside, .. } = body {
                counters.push(Counter { level: nest.level + counters.len(), divisor: 1 });
                body = inside;
            }
            let leaves = self.node(body, nest.level + counters.len(), &around.with(&counters))?;
            nodes.push(slabs::jammed(&leaves, around.counters.len(), counters.len() - 1)?);
        }
        Ok(Node::Sequence(nodes))
    }
}
