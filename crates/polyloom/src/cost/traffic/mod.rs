//! What a plan asks of the processor and of each cache, from a few iterations of each loop.
//!
//! The number of samples does not depend on the sizes, so neither does the time that this takes.

mod caches;
mod footprint;
mod pace;
mod samples;
mod shadow;
mod touch;

use super::values::Values;
use crate::options::Hierarchy;
use crate::plan::{LoopKind, Node, Plan, Promotion};
use crate::timeline;
use caches::{Caches, Demand};
use footprint::{Footprint, Lines, Store};
use itertools::Itertools;
use polyloom_isl::Result;
use shadow::{Interval, Shadows};
use std::ops::Range;
use touch::{Stores, Touch};

const SAMPLES_PER_LOOP: usize = 4;
/// Samples multiply from loop to loop, until they make about this many accesses in all.
const SAMPLED_ACCESSES: usize = 1024;
/// Compilers write out a loop of at most this many iterations, and vectorize the one around it.
const SHORT_LOOP: f64 = 5.0;
const CYCLES_TO_ENTER_LOOP: f64 = 4.0;
const CYCLES_TO_WAKE_THREADS: f64 = 5000.0;

/// Sums over one execution of a node.
#[derive(Clone, Copy, Default)]
pub struct Effort {
    /// Of elements that are not in registers.
    pub reads: f64,
    pub writes: f64,
    pub bytes: f64,
    /// On one core, on the machine's cores, and on any number of them.
    pub cycles: f64,
    pub elapsed: f64,
    pub span: f64,
}

impl Effort {
    /// Of so many reads and writes of elements, in no time.
    fn moving(reads: f64, writes: f64, element_bytes: f64) -> Effort {
        Effort { reads, writes, bytes: (reads + writes) * element_bytes, ..Effort::default() }
    }

    fn add(&mut self, other: Effort, times: f64) {
        self.reads += other.reads * times;
        self.writes += other.writes * times;
        self.bytes += other.bytes * times;
        self.cycles += other.cycles * times;
        self.elapsed += other.elapsed * times;
        self.span += other.span * times;
    }

    fn taking(self, cycles: f64) -> Effort {
        Effort { cycles, elapsed: cycles, span: cycles, ..self }
    }
}

/// The effort of the whole plan, and what misses each level but the last.
pub fn traffic(
    plan: &Plan,
    values: &Values,
    hierarchy: &Hierarchy,
    vector_bytes: u64,
) -> Result<(Effort, Vec<Lines>)> {
    let line_bytes = f64::from(hierarchy.line_bytes);
    let (mut stores, mut leaves) = (Stores::new(values, line_bytes), Vec::new());
    for site in timeline::sites(&plan.scop, &plan.root) {
        let touches = (0..site.statement().accesses.len()).map(|index| stores.touch(&site, index));
        let shadows = Shadows::new(&values.bind(&site.leaf.runs))?;
        leaves.push(Sampled { touches: touches.try_collect()?, shadows });
    }
    let capacities = |sharers: u32| {
        let caches = hierarchy.levels.iter().filter_map(|level| Some((level.bytes?, level.shared)));
        let each = |(bytes, shared)| {
            bytes as f64 / line_bytes / f64::from(if shared { sharers } else { 1 })
        };
        caches.map(each).collect_vec()
    };
    let accesses: usize = leaves.iter().map(|leaf| leaf.touches.len()).sum();
    let walk = Walk {
        leaves,
        stores: stores.all,
        values,
        capacities: [capacities(1), capacities(hierarchy.cores)],
        cores: f64::from(hierarchy.cores),
        vector_bytes: vector_bytes as f64,
    };
    let samples = (SAMPLED_ACCESSES / accesses.max(1)).max(SAMPLES_PER_LOOP);
    let root = Branch::new(&plan.root, &mut 0, 0);
    let one = walk.execute(&root, &Position { counters: Vec::new(), samples, threaded: false })?;
    Ok((one.effort, one.demand.misses))
}

/// A leaf, in numbers.
struct Sampled {
    shadows: Shadows,
    touches: Vec<Touch>,
}

/// A node with its number in preorder, and the numbers of the leaves under it.
struct Branch<'a> {
    node: &'a Node,
    id: usize,
    leaves: Range<usize>,
    children: Vec<Branch<'a>>,
}

impl<'a> Branch<'a> {
    fn new(node: &'a Node, nodes: &mut usize, first_leaf: usize) -> Branch<'a> {
        let id = std::mem::replace(nodes, *nodes + 1);
        let (mut end, mut children) =
            (first_leaf + usize::from(matches!(node, Node::Leaf(_))), Vec::new());
        for child in node.children() {
            let child = Branch::new(child, nodes, end);
            end = child.leaves.end;
            children.push(child);
        }
        Branch { node, id, leaves: first_leaf..end, children }
    }

    fn has_loop(&self) -> bool {
        matches!(self.node, Node::Loop(..)) || self.children.iter().any(Branch::has_loop)
    }
}

struct Position {
    counters: Vec<f64>,
    /// How many may still be taken, as a product over the loops inside.
    samples: usize,
    threaded: bool,
}

/// One execution of a node.
#[derive(Default)]
struct Execution {
    effort: Effort,
    demand: Demand,
    /// Per leaf under the node.
    instances: Vec<f64>,
    has_long_loop: bool,
}

struct Walk<'a> {
    leaves: Vec<Sampled>,
    stores: Vec<Store>,
    values: &'a Values,
    /// What one thread has of each cache: alone, and among others.
    capacities: [Vec<f64>; 2],
    cores: f64,
    vector_bytes: f64,
}

impl Walk<'_> {
    fn caches(&self, threaded: bool) -> Caches<'_> {
        Caches { stores: &self.stores, capacities: &self.capacities[usize::from(threaded)] }
    }

    fn execute(&self, branch: &Branch, at: &Position) -> Result<Execution> {
        match branch.node {
            Node::Leaf(_) => Ok(self.leaf(branch, at)),
            Node::Loop(kind, _) => self.repeat(branch, kind, at),
            Node::Scope(..) => self.execute(&branch.children[0], at),
            Node::Promotion(promotion, _) => self.promotion(branch, promotion, at),
            Node::Sequence(_) => {
                let parts: Vec<Execution> =
                    branch.children.iter().map(|child| self.execute(child, at)).try_collect()?;
                let demands = parts.iter().map(|one| &one.demand).collect_vec();
                let mut all = Execution {
                    demand: self.caches(at.threaded).in_sequence(&demands),
                    ..Execution::default()
                };
                for one in parts {
                    all.effort.add(one.effort, 1.0);
                    all.instances.extend(one.instances);
                    all.has_long_loop |= one.has_long_loop;
                }
                Ok(all)
            }
        }
    }

    /// What the leaves under `branch` touch, given how many `instances` each runs. `targets` gives
    /// the stores that count for an access, and whether each is written.
    fn footprint(
        &self,
        branch: &Branch,
        at: &Position,
        instances: &[f64],
        targets: impl Fn(&Touch) -> [Option<(usize, bool)>; 2],
        most: impl Fn(usize) -> Option<Lines>,
    ) -> Footprint {
        let mut touches = Vec::new();
        for (leaf, &count) in self.leaves[branch.leaves.clone()].iter().zip(instances) {
            let Some(sides) = leaf.shadows.instances(&at.counters).filter(|_| count > 0.0) else {
                continue;
            };
            for touch in &leaf.touches {
                touches.extend(targets(touch).into_iter().flatten().map(|(store, writes)| {
                    (
                        store,
                        touch.patch(&sides, count.max(1.0), self.stores[store].per_line),
                        writes,
                    )
                }));
            }
        }
        Footprint::new(&self.stores, touches.into_iter(), most)
    }

    fn leaf(&self, branch: &Branch, at: &Position) -> Execution {
        let Sampled { shadows, touches } = &self.leaves[branch.leaves.start];
        let count = shadows.instances(&at.counters).map_or(0.0, |_| shadows.density);
        let mut each = Effort::default().taking(pace::instance_cycles(touches));
        for touch in touches.iter().filter(|touch| touch.nearest_store().is_some()) {
            each.add(
                Effort::moving(touch.reads.into(), touch.writes.into(), touch.element_bytes),
                1.0,
            );
        }
        let footprint =
            self.footprint(branch, at, &[count], |touch| targets(branch, touch), |_| None);
        let mut one = Execution {
            demand: self.caches(at.threaded).once(footprint),
            instances: vec![count],
            ..Execution::default()
        };
        one.effort.add(each, count);
        one
    }

    /// The body, between the copies in and out.
    fn promotion(
        &self,
        branch: &Branch,
        promotion: &Promotion,
        at: &Position,
    ) -> Result<Execution> {
        let mut one = self.execute(&branch.children[0], at)?;
        let is_own =
            |touch: &Touch| touch.detour.as_ref().is_some_and(|detour| detour.node == branch.id);
        let copy = |is_made: bool, writes: bool| {
            let targets = |touch: &Touch| {
                let ends = [
                    touch.store.map(|home| (home, writes)),
                    touch.nearest_store().map(|own| (own, !writes)),
                ];
                if is_made && is_own(touch) { ends } else { [None; 2] }
            };
            let footprint = self.footprint(branch, at, &one.instances, targets, |_| None);
            self.caches(at.threaded).once(footprint)
        };
        let (load, store) = (copy(promotion.load, false), copy(promotion.store, true));
        one.demand = self.caches(at.threaded).in_sequence(&[&load, &one.demand, &store]);
        let mut touches = self.leaves[branch.leaves.clone()].iter().flat_map(|leaf| &leaf.touches);
        let element_bytes =
            touches.find(|touch| is_own(touch)).map_or(1.0, |touch| touch.element_bytes);
        let cells = self.values.product(&promotion.extents)?.min(one.instances.iter().sum());
        let (loads, stores) = (f64::from(promotion.load), f64::from(promotion.store));
        let both = loads + stores;
        let (reads, writes) =
            if promotion.is_in_registers() { (loads, stores) } else { (both, both) };
        let each = Effort::moving(reads, writes, element_bytes);
        one.effort.add(each.taking(each.bytes / self.vector_bytes.max(element_bytes)), cells);
        Ok(one)
    }

    fn repeat(&self, branch: &Branch, kind: &LoopKind, at: &Position) -> Result<Execution> {
        let (body, leaves) = (&branch.children[0], &self.leaves[branch.leaves.clone()]);
        let samples = self.samples(branch, kind, at);
        let is_parallel = match kind {
            LoopKind::Parallel(threads) => {
                self.values.product(&threads.work)? >= threads.minimum_work as f64
            }
            other => matches!(other, LoopKind::Strips { .. }),
        };
        let threaded = at.threaded || is_parallel;
        let inside = |value: f64| Position {
            counters: [&at.counters[..], &[value]].concat(),
            samples: at.samples / samples.len(),
            threaded,
        };
        let parts: Vec<Execution> =
            samples.iter().map(|&(value, _)| self.execute(body, &inside(value))).try_collect()?;
        let mut all = Execution { instances: vec![0.0; leaves.len()], ..Execution::default() };
        for (one, &(_, weight)) in parts.iter().zip(&samples) {
            all.effort.add(one.effort, weight);
            all.instances
                .iter_mut()
                .zip(&one.instances)
                .for_each(|(sum, each)| *sum += each * weight);
            all.has_long_loop |= one.has_long_loop;
        }
        let demands = parts
            .iter()
            .zip(&samples)
            .map(|(one, &(_, weight))| (&one.demand, weight))
            .collect_vec();
        // The box around a skewed loop may hold far more than its iterations touch.
        let most = |store: usize| {
            let each = demands.iter().filter_map(|(body, weight)| {
                Some(body.footprint.0.get(&store)?.streamed * *weight)
            });
            Some(each.sum())
        };
        let footprint =
            self.footprint(branch, at, &all.instances, |touch| targets(branch, touch), most);
        all.demand = self.caches(threaded).in_loop(footprint, &demands);

        let trips: f64 = samples.iter().map(|(_, weight)| weight).sum();
        let each = all.effort.cycles / trips.max(1.0);
        match kind {
            LoopKind::Lanes(_) => (all.effort, all.has_long_loop) = (all.effort.taking(each), true),
            LoopKind::Unrolled => {}
            _ if trips > SHORT_LOOP && !all.has_long_loop => {
                let counters = inside(samples[0].0).counters;
                let cycles = pace::loop_cycles(
                    leaves,
                    &self.stores,
                    &counters,
                    self.vector_bytes,
                    (trips, each),
                );
                (all.effort, all.has_long_loop) =
                    (all.effort.taking(cycles + CYCLES_TO_ENTER_LOOP), true);
            }
            _ => {}
        }
        if is_parallel && trips > 0.0 {
            let rounds = (trips / self.cores).ceil();
            let waking = if self.cores > 1.0 { CYCLES_TO_WAKE_THREADS } else { 0.0 };
            all.effort.elapsed = all.effort.elapsed * rounds / trips + waking;
            all.effort.span /= trips;
            all.has_long_loop = true;
        }
        Ok(all)
    }

    fn samples(&self, branch: &Branch, kind: &LoopKind, at: &Position) -> Vec<(f64, f64)> {
        let leaves = &self.leaves[branch.leaves.clone()];
        let ranges = leaves.iter().filter_map(|leaf| leaf.shadows.next(&at.counters)).collect_vec();
        if let (LoopKind::Strips { height, .. }, Some(starts)) =
            (kind, ranges.iter().copied().reduce(Interval::hull))
        {
            // A strip that starts up to its height before the first row still holds a row.
            let strips = (starts.length() / self.values.0[*height] as f64 - 1.0)
                .round()
                .clamp(1.0, self.cores);
            return vec![(((starts.first + starts.last) / 2.0).floor(), strips)];
        }
        let varies = branch.children[0].has_loop() && !matches!(kind, LoopKind::Unrolled);
        samples::samples(
            &ranges,
            if varies && at.samples >= SAMPLES_PER_LOOP { SAMPLES_PER_LOOP } else { 1 },
        )
    }
}

/// The stores that an access under `branch` touches there. A promotion inside is filled from the array.
fn targets(branch: &Branch, touch: &Touch) -> [Option<(usize, bool)>; 2] {
    let home = touch.store.map(|store| (store, touch.writes));
    let Some(detour) = &touch.detour else { return [home, None] };
    let is_inside = detour.node > branch.id;
    [home.filter(|_| is_inside), detour.store.map(|store| (store, touch.writes || is_inside))]
}
