//! Misses from footprints: a line is found again if what was touched since its last use fits.

use super::footprint::{Footprint, Layout, Lines, Store};
use std::collections::BTreeMap;

/// Sets fill unevenly, so hits fade out between these shares of the capacity.
const ALL_HIT: f64 = 0.8;
const ALL_MISS: f64 = 1.2;

/// What one execution of a node touches, and what it misses in each cache if that starts empty.
#[derive(Clone, Default)]
pub struct Demand {
    pub footprint: Footprint,
    pub misses: Vec<Lines>,
}

#[derive(Clone, Copy)]
pub struct Caches<'a> {
    pub stores: &'a [Store],
    /// In lines, nearest first.
    pub capacities: &'a [f64],
}

/// The share of lines that survive while `between` lines are touched.
fn surviving(between: f64, capacity: f64) -> f64 {
    ((ALL_MISS - between / capacity) / (ALL_MISS - ALL_HIT)).clamp(0.0, 1.0)
}

fn blend(share: f64, with_reuse: Lines, without: Lines) -> Lines {
    with_reuse * share + without * (1.0 - share)
}

impl Caches<'_> {
    /// Of something that touches each line once.
    pub fn once(self, footprint: Footprint) -> Demand {
        Demand { misses: vec![footprint.lines(); self.capacities.len()], footprint }
    }

    /// Of a loop with this `footprint`. Each sample is an iteration, with the number that it stands for.
    pub fn in_loop(self, footprint: Footprint, samples: &[(&Demand, f64)]) -> Demand {
        let (cold, trips) =
            (footprint.lines(), samples.iter().map(|(_, weight)| weight).sum::<f64>());
        let streamed: Lines = footprint.0.values().map(|part| part.streamed).sum();
        let buffers = footprint
            .0
            .iter()
            .filter(|(store, _)| matches!(self.stores[**store].layout, Layout::Dense(_)));
        let buffers: f64 = buffers.map(|(_, part)| part.lines.all).sum();
        let misses = self.capacities.iter().enumerate().map(|(level, &capacity)| {
            // A ring that is larger than the cache has left it by the time a cell is used again.
            let fresh = blend(surviving(buffers, capacity), cold, streamed) * trips.recip();
            let each = samples.iter().map(|&(body, weight)| {
                let kept = surviving(body.footprint.lines().all, capacity);
                blend(kept, fresh, body.misses[level]) * weight
            });
            each.sum::<Lines>().max(cold)
        });
        Demand { misses: misses.collect(), footprint }
    }

    /// Of `parts` that run one after another.
    pub fn in_sequence(self, parts: &[&Demand]) -> Demand {
        let mut footprint = Footprint::default();
        parts.iter().for_each(|part| footprint.unite(&part.footprint, self.stores));
        let cold = footprint.lines();
        if self.capacities.iter().all(|&capacity| surviving(cold.all, capacity) == 1.0) {
            return self.once(footprint);
        }
        let reuses = self.reuses(parts);
        let misses = self.capacities.iter().enumerate().map(|(level, &capacity)| {
            let saved =
                reuses.iter().map(|&(lines, between)| lines * -surviving(between, capacity));
            let missed: Lines = parts.iter().map(|part| part.misses[level]).chain(saved).sum();
            blend(surviving(cold.all, capacity), cold, missed.max(cold))
        });
        Demand { misses: misses.collect(), footprint }
    }

    /// The lines that each part shares with the last one before it that touched their store, and
    /// the number of lines that are touched in between.
    fn reuses(self, parts: &[&Demand]) -> Vec<(Lines, f64)> {
        let touched_by = |parts: &[&Demand]| {
            let mut largest: BTreeMap<usize, f64> = BTreeMap::new();
            for (&store, part) in parts.iter().flat_map(|part| &part.footprint.0) {
                largest
                    .entry(store)
                    .and_modify(|most| *most = most.max(part.lines.all))
                    .or_insert(part.lines.all);
            }
            largest.values().sum::<f64>()
        };
        let (mut latest, mut reuses) = (BTreeMap::new(), Vec::new());
        for (at, demand) in parts.iter().enumerate() {
            for (&store, part) in &demand.footprint.0 {
                if let Some((before, earlier)) = latest.insert(store, (at, part)) {
                    let between =
                        touched_by(&parts[before..at]).max(touched_by(&parts[before + 1..=at]));
                    reuses.push((part.overlap(earlier, &self.stores[store]), between));
                }
            }
        }
        reuses
    }
}
