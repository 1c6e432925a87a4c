//! A plan's storage, traffic, time and energy.

use super::off_chip::OffChip;
use super::storage::{self, Temporaries};
use super::time::{Profile, Role, Usage};
use super::values::Values;
use crate::deps::Dependences;
use crate::loops::Draft;
use crate::model::scop::Scop;
use crate::options::{Hierarchy, MemoryLevel, Target};
use crate::plan::Plan;
use crate::target::machine::Machine;
use crate::target::prices::GIGAHERTZ;
use polyloom_isl::Result;
use serde::{Deserialize, Serialize};

/// Estimates for one run of a region.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Costs {
    /// Of temporaries and buffers, for all threads. Inputs and results are the same in any plan.
    pub storage_bytes: u64,
    /// The most of that storage that is in use at once.
    pub peak_live_bytes: u64,
    /// What the last level reads and writes.
    pub traffic_bytes: u64,
    /// With a scratchpad: what block copies move, and the accesses that go past it.
    #[serde(default)]
    pub off_chip_bytes: Option<u64>,
    /// Nearest first.
    pub levels: Vec<LevelTraffic>,
    /// The work, over the longest chain of it that one thread must run.
    pub parallelism: f64,
    pub seconds: f64,
    pub joules: f64,
}

/// The accesses that reach a level: elements for the first, and whole lines for the others.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LevelTraffic {
    pub name: String,
    pub reads: u64,
    pub writes: u64,
}

/// All that the costs of a region's plans are estimated for.
pub struct Estimator<'a> {
    hierarchy: &'a Hierarchy,
    machine: Machine,
    values: &'a Values,
    temporaries: Temporaries,
}

impl<'a> Estimator<'a> {
    /// `scop` is the region's own model, and `values` are those of its parameters.
    pub fn new(
        scop: &Scop,
        dependences: &Dependences,
        values: &'a Values,
        hierarchy: &'a Hierarchy,
        target: Target,
    ) -> Result<Estimator<'a>> {
        let temporaries = Temporaries::of(scop, dependences, values)?;
        Ok(Estimator { hierarchy, machine: Machine::of(target), values, temporaries })
    }

    /// Of a plan with these loops.
    pub fn costs(&self, plan: &Plan, loops: &Draft, role: Role) -> Result<Costs> {
        let Hierarchy { cores, gigahertz, line_bytes, first_touch_nanoseconds, levels } =
            self.hierarchy;
        let values = self.values.for_plan(plan, *cores)?;
        let storage = storage::storage(plan, &self.temporaries, &values, *cores)?;
        let profile = Profile::new(&plan.scop, loops, &self.machine, role)?;
        let Usage { elements, misses, elapsed, work, span } =
            profile.usage(&self.values.numbers(), self.hierarchy);
        let speedup = (work / elapsed).max(1.0);
        let beyond = misses
            .iter()
            .map(|it| (it.all(), it.written, (it.all() + it.written) * f64::from(*line_bytes)));
        let reaching = [elements.into()].into_iter().chain(beyond);
        let (mut waiting, mut picojoules, mut traffic_bytes) = (0.0, 0.0, 0);
        let mut accesses = Vec::new();
        for (level, (reads, writes, bytes)) in levels.iter().zip(reaching) {
            waiting +=
                bytes / level.gigabytes_per_second / if level.shared { 1.0 } else { speedup };
            picojoules += reads * level.read_picojoules + writes * level.write_picojoules;
            traffic_bytes = bytes.round() as u64;
            accesses.push(LevelTraffic {
                name: level.name.clone(),
                reads: reads.round() as u64,
                writes: writes.round() as u64,
            });
        }
        let nanoseconds = (elapsed * GIGAHERTZ / gigahertz).hypot(waiting)
            + storage.bytes * first_touch_nanoseconds;
        let costs = Costs {
            storage_bytes: storage.bytes as u64,
            peak_live_bytes: storage.peak_live_bytes as u64,
            traffic_bytes,
            off_chip_bytes: None,
            levels: accesses,
            parallelism: rounded((work / span).max(1.0)),
            seconds: rounded(nanoseconds * 1e-9),
            joules: rounded(picojoules * 1e-12),
        };
        let (Some(near), Some(far)) = (self.hierarchy.scratchpad(), levels.last()) else {
            return Ok(costs);
        };

        // No cache stands between a scratchpad and the last level, so the traffic can be counted.
        let traffic = OffChip::of(plan, &values)?;
        let OffChip { copied_bytes, direct_bytes, direct_accesses, .. } = traffic;
        let (reads, writes, _): (f64, f64, f64) = elements.into();
        let lines = copied_bytes.map(|it| it / f64::from(*line_bytes));
        let on_chip = [(reads, 0), (writes, 1)].map(|(all, at)| match plan.scratchpad() {
            Some(_) => (all - direct_accesses[at]).max(0.0) + lines[1 - at],
            None => 0.0,
        });
        let off_chip = [0, 1].map(|at| direct_accesses[at] + lines[at]);
        let counts = |level: &MemoryLevel| match level {
            _ if std::ptr::eq(level, near) => on_chip,
            _ if std::ptr::eq(level, far) => off_chip,
            _ => [0.0; 2],
        };
        let energy = |it: &MemoryLevel| {
            counts(it)[0] * it.read_picojoules + counts(it)[1] * it.write_picojoules
        };
        let reaching = |level: &MemoryLevel| {
            let [reads, writes] = counts(level).map(|it| it.round() as u64);
            LevelTraffic { name: level.name.clone(), reads, writes }
        };
        // Copies overlap the work, and other accesses hold it up.
        let [copying, stalled] =
            [copied_bytes, direct_bytes].map(|it| (it[0] + it[1]) / far.gigabytes_per_second);
        let nanoseconds = (elapsed * GIGAHERTZ / gigahertz).hypot(copying) + stalled;
        let taken = plan.scratchpad_bytes() as u64;
        let bytes = traffic.bytes().round() as u64;
        Ok(Costs {
            storage_bytes: costs.storage_bytes + taken,
            peak_live_bytes: costs.peak_live_bytes + taken,
            traffic_bytes: bytes,
            off_chip_bytes: Some(bytes),
            levels: levels.iter().map(reaching).collect(),
            seconds: rounded(nanoseconds * 1e-9),
            joules: rounded(levels.iter().map(energy).sum::<f64>() * 1e-12),
            ..costs
        })
    }
}

/// To four digits, which is more than an estimate has, and finite, as JSON requires.
fn rounded(value: f64) -> f64 {
    format!("{:.3e}", value.min(f64::from(f32::MAX))).parse().unwrap_or(value)
}
