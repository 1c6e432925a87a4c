//! What the processor does in one run of the loops, from a few iterations of each.
//!
//! A loop whose iterations are all alike needs one sample. Any other has its last iteration, which
//! may be a partial tile, and the middles of equal stretches of the rest. So the time that this takes
//! does not depend on the sizes.

use super::counts::{ACCESSES, ARITHMETIC, Counts, RECURRENCE};
use super::nest::{Nest, Part};
use super::numeric::Numeric;
use super::pace::Pace;
use super::vectorizer::Vectors;
use crate::target::prices::Term;
use crate::target::processor::{LOOKAHEAD, PREDICTED_TRIPS};

/// Samples multiply from loop to loop, until there are about this many.
const SAMPLES: f64 = 64.0;
const MOST_STRETCHES: f64 = 4.0;

/// How often a loop starts, its iterations in all, and the runs of its own leaves.
#[derive(Clone, Copy, Default)]
pub struct Visits {
    pub starts: f64,
    pub iterations: f64,
    pub leaves: f64,
}

#[derive(Default)]
pub struct Walk {
    /// The parameters, and the counters of the open loops.
    point: Vec<f64>,
    threads: f64,
    /// Of the busiest thread.
    pub counts: Counts,
    /// The nanoseconds of all threads together, and what they would be with full vectors and free accesses.
    pub work: f64,
    pub least: f64,
    pub instances: f64,
    pub elements: [f64; 3],
    /// For each loop.
    pub visits: Vec<Visits>,
    pub has_woken: bool,
}

/// How many runs of a node a sample stands for.
#[derive(Clone, Copy)]
struct Weight {
    runs: f64,
    /// The share of them that falls to the busiest thread.
    share: f64,
    /// How many samples it may be split into.
    samples: f64,
}

/// What the statements of one loop do in an average iteration, scalar and in vectors.
type Iteration = [Counts; 2];

impl Walk {
    /// Of the region's `root`, which holds so many `loops`.
    pub fn of(root: &Nest, loops: usize, parameters: &[f64], threads: u32) -> Walk {
        let (point, visits) = (parameters.to_vec(), vec![Visits::default(); loops]);
        let mut walk = Walk { point, threads: threads.into(), visits, ..Walk::default() };
        walk.repeat(root, Weight { runs: 1.0, share: 1.0, samples: SAMPLES });
        walk
    }

    /// Generated loops may test and skip the iterations that the user's never reach.
    pub fn drop_idle_iterations(&mut self) {
        let busy = ((self.instances + 1.0) / (self.counts[Term::Iteration] + 1.0)).min(1.0);
        for term in
            [Term::Iteration, Term::Index, Term::LoopStart, Term::LongLoopEnd, Term::Latency]
        {
            self.counts[term] *= busy;
        }
    }

    fn repeat(&mut self, nest: &Nest, outer: Weight) {
        let trips = nest.trips(&self.point);
        self.visits[nest.id].starts += outer.runs;
        self.visits[nest.id].iterations += outer.runs * trips;
        let share = outer.share * self.start_threads(nest, trips, outer);
        let mut average = Iteration::default();
        for (iteration, count, samples) in samples(nest, trips, outer.samples) {
            self.point.push(nest.counter(&self.point, iteration));
            let inner = Weight { runs: outer.runs * count, share, samples };
            self.run(&nest.parts, nest, inner, count / trips, &mut average);
            self.point.pop();
        }
        let counts = one_run(&nest.pace, trips, &average);
        self.counts.add(&counts, outer.runs * share);
        self.work += counts.nanoseconds() * outer.runs;
    }

    /// The `parts` of an iteration that stands for this `fraction` of its loop.
    fn run(
        &mut self,
        parts: &[Part],
        nest: &Nest,
        weight: Weight,
        fraction: f64,
        all: &mut Iteration,
    ) {
        let pace = &nest.pace;
        for part in parts {
            match part {
                Part::Nest(nest) => self.repeat(nest, weight),
                Part::If(test, operations, body) => {
                    all.iter_mut().for_each(|it| it[Term::Index] += operations * fraction);
                    if test.holds(&self.point) {
                        self.run(body, nest, weight, fraction, all);
                    }
                }
                Part::Leaf(at) => {
                    all[0].add(&pace.leaves[*at].counts[0], fraction);
                    if pace.vectors.is_some() {
                        all[1].add(&pace.leaves[*at].counts[1], fraction);
                    }
                    self.visits[nest.id].leaves += weight.runs;
                    self.instances += pace.leaves[*at].instances * weight.runs;
                    self.least += pace.leaves[*at].least * weight.runs;
                    let sums = self.elements.iter_mut().zip(pace.leaves[*at].elements);
                    sums.for_each(|(sum, each)| *sum += each * weight.runs);
                }
            }
        }
    }

    /// Counts the start of a parallel loop, and gives the share of its busiest thread.
    fn start_threads(&mut self, nest: &Nest, trips: f64, outer: Weight) -> f64 {
        let Some(sharing) = nest.sharing.as_ref().filter(|_| self.threads > 0.0) else {
            return 1.0;
        };
        let product = |factors: &[Numeric]| {
            factors.iter().map(|it| it.at(&self.point).max(0.0)).product::<f64>()
        };
        let wakes =
            self.threads > 1.0 && sharing.thresholds.iter().all(|it| product(&it.0) >= it.1);
        self.counts[if wakes { Term::Wake } else { Term::SoleThread }] += outer.runs;
        self.has_woken |= wakes;
        let mut pieces = trips.max(1.0);
        if let Some(inner) = nest.children().first().filter(|_| sharing.is_collapsed) {
            self.point.push(nest.counter(&self.point, 0.0));
            pieces *= inner.trips(&self.point).max(1.0);
            self.point.pop();
        }
        self.counts[if wakes { Term::Claim } else { Term::SoleClaim }] +=
            if sharing.is_dynamic { pieces * outer.runs } else { 0.0 };
        match (wakes, sharing.is_dynamic) {
            (false, _) => 1.0,
            // One thread ends half an iteration after the others.
            (true, true) => (self.threads.recip() + 0.5 / pieces).min(1.0),
            (true, false) => (pieces / self.threads).ceil() / pieces,
        }
    }
}

/// Some iterations of a loop, each with how many it stands for and the samples that it may take.
fn samples(nest: &Nest, trips: f64, allowed: f64) -> Vec<(f64, f64, f64)> {
    if !nest.is_uneven || allowed < 2.0 || trips <= 1.0 {
        return (trips > 0.0)
            .then(|| (((trips - 1.0) / 2.0).floor(), trips, allowed))
            .into_iter()
            .collect();
    }
    let even_share = allowed.powf((nest.uneven_levels as f64).recip());
    let (rest, mut all) = (trips - 1.0, Vec::new());
    let stretches = (even_share / 2.0).round().clamp(1.0, MOST_STRETCHES / 2.0) * 2.0;
    let stretches = ((stretches / nest.period).ceil() * nest.period).min(rest);
    let length = rest / stretches;
    for at in 0..stretches as usize {
        // Each remainder of the counter has its turn.
        let middle = ((at as f64 + 0.5) * length).floor();
        let shift = if length >= 2.0 { (middle - at as f64).rem_euclid(nest.period) } else { 0.0 };
        all.push((middle - shift, length, allowed * length / trips));
    }
    all.push((rest, 1.0, allowed / trips));
    all
}

/// The nanoseconds of a loop without others in it, if each statement runs in every iteration.
pub fn in_full(pace: &Pace, trips: f64) -> f64 {
    let mut all = Iteration::default();
    for leaf in &pace.leaves {
        all.iter_mut().zip(&leaf.counts).for_each(|(sum, own)| sum.add(own, 1.0));
    }
    one_run(pace, trips, &all).nanoseconds()
}

/// One run of a loop's own statements, given their average iteration.
fn one_run(pace: &Pace, trips: f64, [scalar, vector]: &Iteration) -> Counts {
    let (mut in_vectors, mut left, mut steps) = (0.0, trips, 0.0);
    if let Some(Vectors { lanes, group, last_lanes, .. }) = pace.vectors {
        steps = (trips / group).floor();
        (in_vectors, left) = (steps * group / lanes, trips % group);
        if let Some(last_lanes) = last_lanes {
            let more = (left / last_lanes).floor();
            (in_vectors, steps, left) = (in_vectors + more, steps + more, left % last_lanes);
        }
    }
    let mut counts = Counts::default();
    counts.add(scalar, left);
    counts.add(vector, in_vectors);
    counts[Term::Iteration] += steps + left;
    // The recurrences of short runs overlap with those of the next.
    let busy = counts.nanoseconds();
    let cycles = left * pace.latency[0] + in_vectors * pace.latency[1];
    counts[Term::Latency] =
        (cycles * busy / (busy + LOOKAHEAD)).max(pace.run_latency * trips.min(1.0));
    counts.overlap([ARITHMETIC, ACCESSES, RECURRENCE], 3);
    counts.add(&pace.before, if trips > 0.0 { 1.0 } else { 0.0 });
    counts[Term::LoopStart] += 1.0;
    counts[Term::LongLoopEnd] += ((steps + left) / PREDICTED_TRIPS - 0.5).clamp(0.0, 1.0);
    if let Some(vectors) = pace.vectors.filter(|_| in_vectors > 0.0) {
        counts[Term::VectorLoopStart] += f64::from(!vectors.has_constant_length);
        counts[Term::Index] += 3.0 * vectors.overlap_tests;
    }
    counts
}
