//! The cache lines that a part of a plan touches, as unions of boxes.

use super::shadow::Interval;
use std::collections::BTreeMap;
use std::ops::{Add, Mul};

/// Boxes are merged where their hull is at most this much larger than both together.
const SLACK: f64 = 1.05;
/// Further boxes join the last, which bounds the work for a long sequence.
const MOST_PATCHES: usize = 8;

/// A number of cache lines, and how many of them are written.
#[derive(Clone, Copy, Debug, Default)]
pub struct Lines {
    pub all: f64,
    pub written: f64,
}

impl Add for Lines {
    type Output = Lines;
    fn add(self, other: Lines) -> Lines {
        Lines { all: self.all + other.all, written: self.written + other.written }
    }
}

impl Mul<f64> for Lines {
    type Output = Lines;
    fn mul(self, factor: f64) -> Lines {
        Lines { all: self.all * factor, written: self.written * factor }
    }
}

impl std::iter::Sum for Lines {
    fn sum<I: Iterator<Item = Lines>>(each: I) -> Lines {
        each.fold(Lines::default(), Add::add)
    }
}

impl Lines {
    pub fn min(self, other: Lines) -> Lines {
        Lines { all: self.all.min(other.all), written: self.written.min(other.written) }
    }

    pub fn max(self, other: Lines) -> Lines {
        Lines { all: self.all.max(other.all), written: self.written.max(other.written) }
    }
}

/// A piece of memory.
pub struct Store {
    /// The elements in one cache line.
    pub per_line: f64,
    pub layout: Layout,
}

pub enum Layout {
    /// Row-major, with these lengths; infinite where unknown.
    Rows(Vec<f64>),
    /// A buffer or promotion of so many lines, laid out to suit its loops.
    Dense(f64),
}

impl Store {
    /// The lines of a box, on average over its alignments.
    pub fn lines(&self, sides: &[Interval]) -> f64 {
        let (mut run, mut runs, mut pitch) = (1.0, 1.0, 1.0);
        for (at, side) in sides.iter().enumerate().rev() {
            match &self.layout {
                Layout::Dense(_) => run *= side.length(),
                Layout::Rows(lengths) => {
                    if pitch - run < self.per_line {
                        run += pitch * (side.length() - 1.0);
                    } else {
                        runs *= side.length();
                    }
                    pitch *= lengths[at].max(side.length());
                }
            }
        }
        runs * ((run - 1.0) / self.per_line + self.per_line.recip().max(1.0))
    }

    fn capped(&self, lines: Lines) -> Lines {
        match self.layout {
            Layout::Dense(most) => lines.min(Lines { all: most, written: most }),
            Layout::Rows(_) => lines,
        }
    }
}

/// Some of the elements in a box.
#[derive(Clone)]
pub struct Patch {
    pub sides: Vec<Interval>,
    /// The share of the box's lines that is touched.
    pub fill: f64,
    /// Tells apart strided patches that interleave, such as the even and the odd rows.
    pub phase: f64,
}

impl Patch {
    fn hull(&self, other: &Patch) -> Patch {
        let sides = self.sides.iter().zip(&other.sides).map(|(a, b)| a.hull(*b)).collect();
        Patch { sides, fill: self.fill.max(other.fill), phase: self.phase }
    }

    pub fn meets(&self, other: &Patch) -> bool {
        self.sides.iter().zip(&other.sides).all(|(a, b)| a.meets(*b))
    }
}

#[derive(Clone, Default)]
struct Patches(Vec<Patch>);

impl Patches {
    fn add(&mut self, patch: &Patch, store: &Store) {
        let (own, is_full) = (store.lines(&patch.sides), self.0.len() == MOST_PATCHES);
        for (at, known) in self.0.iter_mut().enumerate() {
            let (hull, other) = (known.hull(patch), store.lines(&known.sides));
            let lines = store.lines(&hull.sides);
            let is_close = known.phase == patch.phase && lines <= SLACK * (own + other);
            if is_close || (is_full && at + 1 == MOST_PATCHES) {
                let fill = hull.fill.min((own * patch.fill + other * known.fill) / lines);
                *known = Patch { fill, ..hull };
                return;
            }
        }
        self.0.push(patch.clone());
    }

    fn lines(&self, store: &Store) -> f64 {
        let apart: f64 = self.0.iter().map(|patch| store.lines(&patch.sides) * patch.fill).sum();
        match &self.0[..] {
            [] | [_] => apart,
            [first, rest @ ..] => apart.min(
                store.lines(&rest.iter().fold(first.clone(), |all, next| all.hull(next)).sides),
            ),
        }
    }
}

/// What is touched of one store.
#[derive(Clone, Default)]
pub struct Part {
    all: Patches,
    written: Patches,
    /// As if a buffer never reused a cell.
    pub streamed: Lines,
    pub lines: Lines,
}

impl Part {
    /// Counts the lines of the patches, of which there are known to be at `most` so many.
    fn settle(&mut self, store: &Store, most: Option<Lines>) {
        let lines = Lines { all: self.all.lines(store), written: self.written.lines(store) };
        self.streamed = most.map_or(lines, |most| lines.min(most));
        self.lines = store.capped(self.streamed);
    }

    pub fn unite(&mut self, other: &Part, store: &Store) {
        other.all.0.iter().for_each(|patch| self.all.add(patch, store));
        other.written.0.iter().for_each(|patch| self.written.add(patch, store));
        self.settle(store, Some(self.streamed + other.streamed));
    }

    /// The lines that are in both.
    pub fn overlap(&self, other: &Part, store: &Store) -> Lines {
        let mut both = self.clone();
        both.unite(other, store);
        (self.lines + other.lines + both.lines * -1.0).min(self.lines).min(other.lines)
    }
}

/// By the index of the store.
#[derive(Clone, Default)]
pub struct Footprint(pub BTreeMap<usize, Part>);

impl Footprint {
    /// `touches` are a store, a patch of it, and whether that is written. `most` bounds a store's lines.
    pub fn new(
        stores: &[Store],
        touches: impl Iterator<Item = (usize, Patch, bool)>,
        most: impl Fn(usize) -> Option<Lines>,
    ) -> Footprint {
        let mut parts: BTreeMap<usize, Part> = BTreeMap::new();
        for (store, patch, writes) in touches {
            let part = parts.entry(store).or_default();
            part.all.add(&patch, &stores[store]);
            if writes {
                part.written.add(&patch, &stores[store]);
            }
        }
        parts.iter_mut().for_each(|(&store, part)| part.settle(&stores[store], most(store)));
        Footprint(parts)
    }

    pub fn unite(&mut self, other: &Footprint, stores: &[Store]) {
        for (&store, part) in &other.0 {
            let known = self.0.entry(store).and_modify(|known| known.unite(part, &stores[store]));
            known.or_insert_with(|| part.clone());
        }
    }

    pub fn lines(&self) -> Lines {
        self.0.values().map(|part| part.lines).sum()
    }
}
