//! The cache lines that one run of the loops moves between the levels of memory.
//!
//! What a stream touches is bounded by a box. The box of an iteration in the middle of a loop grows
//! to that of the loop by how far the stream moves in a step. A loop whose iteration fits a cache
//! misses each line of its footprint once; otherwise the misses of its iterations add up.

use super::layout::Layout;
use super::nest::{Nest, Stream};
use super::numeric::Numeric;
use super::walk::Visits;
use crate::loops::{Index, Name};
use crate::target::processor::{ALL_HIT, ALL_MISS, PREFETCHED_STREAMS, UNPREFETCHED_BYTES};
use itertools::Itertools;

/// A [`Layout`] in numbers.
pub struct Shape {
    element_bytes: f64,
    strides: Vec<Option<Numeric>>,
    extents: Vec<Option<Numeric>>,
}

impl Shape {
    pub fn new(layout: &Layout, names: &[Name]) -> Shape {
        let each = |all: &[Option<Index>]| {
            all.iter().map(|it| Some(Numeric::new(it.as_ref()?, names))).collect()
        };
        let Layout { element_bytes, strides, extents, .. } = layout;
        Shape { element_bytes: *element_bytes, strides: each(strides), extents: each(extents) }
    }

    /// In bytes. Rows whose distance is not known follow each other, and have these `sides`.
    fn strides_at(&self, point: &[f64], sides: &[(f64, f64)]) -> Vec<f64> {
        let (mut all, mut dense) = (vec![0.0; self.strides.len()], self.element_bytes);
        for (at, stride) in self.strides.iter().enumerate().rev() {
            all[at] = stride.as_ref().map_or(dense, |it| it.at(point).abs() * self.element_bytes);
            dense = all[at] * sides.get(at).map_or(1.0, |it| it.1);
        }
        all
    }
}

/// Numbers of lines. Those that are written count among the others too.
#[derive(Clone, Copy, Default)]
pub struct Lines {
    pub streamed: f64,
    pub scattered: f64,
    pub written: f64,
}

impl Lines {
    pub fn all(self) -> f64 {
        self.streamed + self.scattered
    }

    fn add(&mut self, other: Lines, times: f64) {
        self.streamed += other.streamed * times;
        self.scattered += other.scattered * times;
        self.written += other.written * times;
    }
}

/// What a stream, or all those of an array, touch.
#[derive(Clone)]
pub struct Patch {
    pub layout: usize,
    /// The middle and the length in each coordinate.
    pub sides: Vec<(f64, f64)>,
    pub lines: Lines,
    periods: Vec<f64>,
}

pub struct Caches {
    pub line_bytes: f64,
    /// In bytes, nearest first.
    pub capacities: Vec<f64>,
}

struct Memory<'a> {
    shapes: &'a [Shape],
    visits: &'a [Visits],
    caches: &'a Caches,
    point: Vec<f64>,
    /// For each layout, the bytes between neighbours in each coordinate.
    strides: Vec<Vec<f64>>,
}

pub struct Traffic {
    /// For each cache, if it starts empty.
    pub misses: Vec<Lines>,
    /// For each array that is touched.
    pub footprints: Vec<Patch>,
}

impl Caches {
    /// The share of lines that the cache at `level` keeps while so many `lines` are touched.
    pub fn kept(&self, lines: f64, level: usize) -> f64 {
        let fill = lines * self.line_bytes / self.capacities[level];
        ((ALL_MISS - fill) / (ALL_MISS - ALL_HIT)).clamp(0.0, 1.0)
    }
}

pub fn traffic(
    root: &Nest,
    shapes: &[Shape],
    visits: &[Visits],
    parameters: &[f64],
    caches: &Caches,
) -> Traffic {
    let strides = shapes.iter().map(|it| it.strides_at(parameters, &[])).collect();
    let mut memory = Memory { shapes, visits, caches, point: parameters.to_vec(), strides };
    if shapes.iter().any(|it| it.strides.iter().any(Option::is_none)) {
        let (patches, _) = memory.repeat(root, 1.0);
        for Patch { layout, sides, .. } in memory.united(&patches) {
            memory.strides[layout] = shapes[layout].strides_at(parameters, &sides);
        }
    }
    let (patches, misses) = memory.repeat(root, 1.0);
    Traffic { misses, footprints: memory.united(&patches) }
}

impl Memory<'_> {
    /// The patches of one run of a loop, and the misses of all its runs.
    fn repeat(&mut self, nest: &Nest, stretch: f64) -> (Vec<Patch>, Vec<Lines>) {
        let Visits { starts, iterations, leaves } = self.visits[nest.id];
        let [iterations, leaves] = [iterations, leaves].map(|it| it * stretch);
        let (trips, middle) = ((iterations / starts).max(1.0), self.middle(nest));
        self.point.push(nest.counter(&self.point, middle));
        let mut patches = nest.streams.iter().map(|it| self.patch(it)).collect_vec();
        patches
            .iter_mut()
            .for_each(|it| it.lines.add(it.lines, (leaves / iterations).clamp(1e-6, 1.0) - 1.0));
        let mut misses = vec![Lines::default(); self.caches.capacities.len()];
        let own = total(&self.united(&patches));
        misses.iter_mut().for_each(|it| it.add(own, iterations));
        for (child, stretch) in self.children(nest) {
            let (mut inner, missed) = self.repeat(child, stretch);
            // What only a few iterations do adds little to the footprint of an average one.
            let share = (4.0 * self.visits[child.id].starts / iterations).min(1.0);
            inner.iter_mut().for_each(|it| it.lines.add(it.lines, share - 1.0));
            patches.extend(inner);
            misses.iter_mut().zip(missed).for_each(|(sum, more)| sum.add(more, 1.0));
        }
        self.point.pop();
        let once = total(&self.united(&patches)).all();
        if trips > 1.0 {
            let steps = (trips / 8.0).ceil();
            let [here, later] = [middle, middle + steps].map(|at| {
                let mut anchors = Vec::new();
                self.anchors(nest, at, &mut anchors);
                anchors
            });
            let mut moves = here.into_iter().zip(later).map(|(a, b)| (b - a).abs() / steps);
            for patch in &mut patches {
                self.sweep(patch, &moves.by_ref().take(patch.sides.len()).collect_vec(), trips);
            }
        }
        if nest.streams.iter().map(|it| it.layout).unique().count() as f64 > PREFETCHED_STREAMS {
            for Patch { lines, .. } in &mut patches[..nest.streams.len()] {
                (lines.streamed, lines.scattered) = (0.0, lines.all());
            }
        }
        let footprint = total(&self.united(&patches));
        for (level, missed) in misses.iter_mut().enumerate() {
            let share = self.caches.kept(once, level);
            missed.add(*missed, -share);
            missed.add(footprint, starts * share);
        }
        (patches, misses)
    }

    fn middle(&self, nest: &Nest) -> f64 {
        ((nest.trips(&self.point) - 1.0).max(0.0) / 2.0).floor()
    }

    /// Those that ever run. What an innermost gang leaves of its loop goes on along the same rows, so the
    /// gang stands for that too, and is stretched by a factor.
    fn children<'n>(&self, nest: &'n Nest) -> Vec<(&'n Nest, f64)> {
        let mut children = nest.children();
        children.retain(|it| self.visits[it.id].iterations > 0.0);
        let length = |it: &Nest| self.visits[it.id].iterations * it.step.at(&self.point).abs();
        let is_rest = |a: &&Nest, b: &&Nest| {
            a.is_gang
                && a.counter == b.counter
                && a.children().is_empty()
                && b.children().is_empty()
        };
        let whole = |parts: &[&'n Nest]| match parts {
            [only] => (*only, 1.0),
            _ => (parts[0], parts.iter().map(|it| length(it)).sum::<f64>() / length(parts[0])),
        };
        children.chunk_by(is_rest).map(whole).collect()
    }

    /// The coordinates of all streams in an `iteration` of the loop, in the middle of those inside it.
    fn anchors(&mut self, nest: &Nest, iteration: f64, found: &mut Vec<f64>) {
        self.point.push(nest.counter(&self.point, iteration));
        let coordinates = nest.streams.iter().flat_map(|it| &it.coordinates);
        found.extend(coordinates.map(|it| it.value.at(&self.point)));
        for (child, _) in self.children(nest) {
            self.anchors(child, (child.trips(&self.point) - 1.0).max(0.0) / 2.0, found);
        }
        self.point.pop();
    }

    fn patch(&self, stream: &Stream) -> Patch {
        let coordinates = stream.coordinates.iter();
        let extent =
            |at: usize| Some(self.shapes[stream.layout].extents.get(at)?.as_ref()?.at(&self.point));
        let periods = coordinates.clone().enumerate();
        let periods = periods.map(|(at, it)| {
            it.period.min(extent(at).filter(|_| !it.spans_rows).unwrap_or(it.period)).max(1.0)
        });
        let periods = periods.collect_vec();
        let sides = coordinates.zip(&periods).map(|(it, period)| {
            (it.value.at(&self.point) + (it.spread - 1.0) / 2.0, it.spread.min(*period))
        });
        let sides = sides.collect_vec();
        let streamed = self.lines(stream.layout, &sides);
        let written = if stream.is_written { streamed } else { 0.0 };
        Patch {
            layout: stream.layout,
            sides,
            lines: Lines { streamed, scattered: 0.0, written },
            periods,
        }
    }

    /// Grows the patch of one iteration to that of so many `trips`, each of which `moves` it.
    fn sweep(&self, patch: &mut Patch, moves: &[f64], trips: f64) {
        let (runs_before, run) = self.runs(patch.layout, &patch.sides);
        for ((side, by), period) in patch.sides.iter_mut().zip(moves).zip(&patch.periods) {
            side.1 = (side.1 + by * (trips - 1.0)).min(*period);
        }
        let growth = (self.lines(patch.layout, &patch.sides) / patch.lines.all()).clamp(1.0, trips);
        patch.lines.add(patch.lines, growth - 1.0);
        // With too many runs to follow, the prefetcher finds each only after its first lines.
        let (runs, _) = self.runs(patch.layout, &patch.sides);
        if runs_before <= PREFETCHED_STREAMS && runs > PREFETCHED_STREAMS {
            let scattered = patch.lines.all() * (UNPREFETCHED_BYTES / run).min(1.0);
            (patch.lines.streamed, patch.lines.scattered) =
                (patch.lines.all() - scattered, scattered);
        }
    }

    fn lines(&self, layout: usize, sides: &[(f64, f64)]) -> f64 {
        let (runs, bytes) = self.runs(layout, sides);
        runs * (1.0 + (bytes - self.shapes[layout].element_bytes) / self.caches.line_bytes)
    }

    /// The unbroken runs of lines in a box, and the bytes of each.
    fn runs(&self, layout: usize, sides: &[(f64, f64)]) -> (f64, f64) {
        let apart = |at: usize| self.strides[layout].get(at).copied().unwrap_or(f64::INFINITY);
        let (mut run, mut runs) = (self.shapes[layout].element_bytes, 1.0);
        let mut add = |at: usize| match apart(at) {
            bytes if bytes <= run + self.caches.line_bytes => run += bytes * (sides[at].1 - 1.0),
            _ => runs *= sides[at].1,
        };
        match sides.len() > 1 && apart(0) < apart(sides.len() - 1) {
            true => (0..sides.len()).for_each(&mut add),
            false => (0..sides.len()).rev().for_each(&mut add),
        }
        (runs, run)
    }

    /// One patch for each array. It has the lines of the box around those of its streams, unless
    /// these lie apart.
    fn united(&self, patches: &[Patch]) -> Vec<Patch> {
        let sorted = patches.iter().sorted_by_key(|it| it.layout).collect_vec();
        let unite = |group: &[&Patch]| {
            let (mut all, mut most) = (group[0].clone(), group[0].lines);
            for patch in &group[1..] {
                for ((a, b), period) in all.sides.iter_mut().zip(&patch.sides).zip(&all.periods) {
                    let first = (a.0 - a.1 / 2.0).min(b.0 - b.1 / 2.0);
                    let last = (a.0 + a.1 / 2.0).max(b.0 + b.1 / 2.0);
                    *a = ((first + last) / 2.0, (last - first).min(*period));
                }
                all.lines.add(patch.lines, 1.0);
                most.written = most.written.max(patch.lines.written);
            }
            if group.len() > 1 {
                let share = (self.lines(all.layout, &all.sides) / all.lines.all()).min(1.0);
                all.lines.add(all.lines, share - 1.0);
                all.lines.written = all.lines.written.max(most.written).min(all.lines.all());
            }
            all
        };
        sorted.chunk_by(|a, b| a.layout == b.layout).map(unite).collect()
    }
}

pub fn total(patches: &[Patch]) -> Lines {
    let mut sum = Lines::default();
    patches.iter().for_each(|it| sum.add(it.lines, 1.0));
    sum
}
