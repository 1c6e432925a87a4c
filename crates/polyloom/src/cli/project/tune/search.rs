//! Which choices each hot region tries next, and which of them are kept.
//!
//! A region is judged by the time of its own samples, against those of the original that count for it.
//! A plan that absorbs calls competes with the best plans of the nests in them.

use super::layout::Layout;
use crate::cli::project::attribution::{self, Entry, Map, Place, time_of};
use crate::cli::project::driver::Observed;
use crate::cli::project::rows::Calls;
use crate::cli::project::session::Import;
use crate::cli::project::symbols::Stack;
use crate::cli::tune::space::{Aspect, Features};
use crate::diag::Gain;
use crate::options::Vectorize;
use crate::options::choices::Choices;
use crate::options::focus::{Focus, Shares};
use crate::report::document::{RegionReport, Status};
use itertools::Itertools;
use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::ops::RangeInclusive;
use std::path::PathBuf;

/// Choices must take at most this share of the time of those before them, or of the original's.
const WIN: f64 = 0.93;
/// A plan with this share of the original's time is not compared with the plans of its callees.
const UNRIVALLED: f64 = 0.2;
/// The sampler's step, by which a time may be off.
const BLUR: f64 = 4.0;
/// A region with less of the run tries only its first choices.
const LEAST_SHARE: f64 = 0.03;
/// Samples that lie further apart are taken for those of several nests.
const SPREAD_LINES: usize = 5;
/// A stride or a window up to this is worth a plan of its own.
const MOST_CONSTANT: i64 = 16;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    /// The source that compiles it, as a plan names that.
    pub file: PathBuf,
    pub function: String,
    pub fingerprint: Option<String>,
}

#[derive(Default)]
struct Slot {
    /// Its own file, and its lines there.
    place: (PathBuf, Option<RangeInclusive<usize>>),
    is_refused: bool,
    /// Those of the round at hand.
    current: Choices,
    tried: Vec<Choices>,
    best: Option<Trial>,
    /// It has given way to its parts, which are tuned in its place.
    is_parted: bool,
    /// Its time seems to lie in several nests.
    is_spread: bool,
    /// Its last plan never ran.
    is_idle: bool,
    /// The cost model has turned down a plan of it, so that only a measurement can speak for one.
    is_doubted: bool,
    sizes: BTreeMap<String, i64>,
    constants: BTreeMap<String, i64>,
    share: f64,
    /// Whether its own time has ever shown, and whether a plan around it hid that in the last round.
    is_measured: bool,
    is_absorbed: bool,
}

#[derive(Clone)]
struct Trial {
    choices: Choices,
    /// Its share of the original's time.
    ratio: f64,
    /// The numbers of the original's stacks that count for it, and its mean depth in them.
    covered: Vec<usize>,
    depth: f64,
    features: Features,
    has_plan: bool,
    imports: Vec<Import>,
}

#[derive(Default)]
pub struct Search {
    slots: BTreeMap<Key, Slot>,
    /// The regions that the builds have passed over.
    cold: BTreeSet<Key>,
    /// The regions with new choices in this round.
    changed: Vec<Key>,
    /// Choices from a round that failed, each of which gets a round of its own.
    suspects: VecDeque<(Key, Choices)>,
    rounds: usize,
}

pub struct Winner {
    pub key: Key,
    pub choices: Choices,
    /// Otherwise it gains only by the functions that it takes in.
    pub has_plan: bool,
    /// With paths as a plan has them. They include those of the file's other functions, which it may call.
    pub imports: Vec<Import>,
}

pub struct Winners {
    pub regions: Vec<Winner>,
    /// Those to leave as written.
    pub left: Vec<Key>,
    /// In the milliseconds of a batch.
    pub saved: f64,
}

fn as_written() -> Choices {
    Choices { as_written: true, ..Choices::default() }
}

fn in_parts() -> Choices {
    Choices { in_parts: true, ..Choices::default() }
}

fn key_of(entry: &Entry, layout: &Layout) -> Key {
    let RegionReport { function, fingerprint, .. } = entry.region;
    Key {
        file: layout.name(&entry.compilation.source()),
        function: function.clone(),
        fingerprint: fingerprint.clone(),
    }
}

impl Slot {
    /// Its choices in a round in which it tries nothing new.
    fn resting(&self, winner: Option<&Winner>) -> Choices {
        let usual = || {
            if self.is_refused || self.is_absorbed && !self.is_measured {
                Choices::default()
            } else {
                as_written()
            }
        };
        self.is_parted.then(in_parts).or(winner.map(|it| it.choices.clone())).unwrap_or_else(usual)
    }

    /// The real sizes come first, then the real strides, and then the neighbours of the best so far.
    fn untried(&self, has_threads: bool) -> Option<Choices> {
        (!self.is_refused && !self.is_absorbed && !self.is_parted && self.share >= LEAST_SHARE)
            .then_some(())?;
        let sized = Choices {
            sizes: self.sizes.clone(),
            at_any_size: self.is_doubted,
            ..Choices::default()
        };
        let pinned = Choices { constants: self.constants.clone(), ..sized.clone() };
        let (base, features) = self
            .best
            .as_ref()
            .map_or((pinned.clone(), Features::default()), |it| (it.choices.clone(), it.features));
        let with =
            |vectorize, base: &Choices| Choices { vectorize: Some(vectorize), ..base.clone() };
        // Only then do the nests that its plan absorbs show what their own plans gain.
        let apart = self
            .best
            .as_ref()
            .filter(|it| it.depth >= 1.0 && it.ratio > UNRIVALLED)
            .map(|_| as_written());
        let others = apart.into_iter().chain([
            with(Vectorize::Always, &pinned),
            sized,
            with(Vectorize::Always, &base),
        ]);
        let parts = (self.is_spread && self.best.is_none()).then(in_parts);
        let first = parts
            .clone()
            .filter(|_| self.is_idle)
            .into_iter()
            .chain([pinned.clone()])
            .chain(parts)
            .chain(others);
        let aspects = Aspect::ALL
            .into_iter()
            .filter(|&it| it != Aspect::AsWritten && (has_threads || it != Aspect::Threads));
        let neighbours = aspects.flat_map(|it| it.neighbours(&base, features, &Choices::default()));
        first
            .chain(neighbours)
            .chain([with(Vectorize::Never, &base)])
            .find(|it| !self.tried.contains(it))
    }
}

impl Search {
    /// Gives the regions their next choices, and tells them in words. Absent if none has any left.
    pub fn next_round(&mut self, original: &[Stack], has_threads: bool) -> Option<String> {
        let winners = self.winners(original).regions;
        self.rounds += 1;
        let new = match self.suspects.pop_front() {
            Some(suspect) => vec![suspect],
            None => self
                .slots
                .iter()
                .filter_map(|(key, slot)| Some((key.clone(), slot.untried(has_threads)?)))
                .collect(),
        };
        self.changed = new.iter().map(|it| it.0.clone()).collect();
        for (key, slot) in &mut self.slots {
            let own = new.iter().find(|it| it.0 == *key).map(|it| it.1.clone());
            slot.tried.extend(own.clone());
            slot.current =
                own.unwrap_or_else(|| slot.resting(winners.iter().find(|it| it.key == *key)));
        }
        let words = |(key, choices): &(Key, Choices)| {
            let names = toml::Table::try_from(choices).unwrap_or_default();
            let mut names = names.iter().map(|(name, value)| {
                if value.is_table() { name.clone() } else { format!("{name} = {value}") }
            });
            format!(
                "{} with {}",
                key.function,
                Some(names.join(", ")).filter(|it| !it.is_empty()).unwrap_or("the default".into())
            )
        };
        match &new[..] {
            [] if self.rounds == 1 => {
                Some("the hot nests, with the functions of other files that they call".into())
            }
            [] => None,
            [first, others @ ..] => Some(
                words(first)
                    + &Some(others.len())
                        .filter(|&it| it > 0)
                        .map_or(String::new(), |it| format!(", and {it} more")),
            ),
        }
    }

    pub fn current(&self) -> Vec<(Key, Choices)> {
        self.slots.iter().map(|(key, slot)| (key.clone(), slot.current.clone())).collect()
    }

    /// Takes note of the regions of a build. Those that are new have had the default choices.
    pub fn meet(&mut self, map: &Map, layout: &Layout, shares: &Shares) {
        let focus = Focus { shares: Some(shares.clone()), ..Focus::default() };
        for entry in &map.entries {
            let (key, region) = (key_of(entry, layout), entry.region);
            let (lines, is_refused) =
                (region.line..=region.last_line, region.status == Status::Refused);
            if !focus.is_hot(&region.function, lines.clone()) {
                self.cold.insert(key);
            } else if !self.slots.contains_key(&key) {
                let place = (entry.file.clone(), Some(lines));
                self.changed.extend((region.status == Status::Optimized).then(|| key.clone()));
                self.slots.insert(
                    key,
                    Slot { place, is_refused, tried: vec![Choices::default()], ..Slot::default() },
                );
            }
        }
    }

    /// After a round that gave no build, or other results.
    pub fn reject(&mut self) {
        if self.changed.len() > 1 {
            self.suspects.extend(
                self.changed.iter().map(|key| (key.clone(), self.slots[key].current.clone())),
            );
        }
    }

    pub fn learn(&mut self, map: &Map, layout: &Layout, original: &[Stack], observed: &Observed) {
        let (before, after) = (map.sorted(original), map.sorted(&observed.stacks));
        let time = |all: &HashMap<Place, Vec<usize>>, stacks: &[Stack], at: usize| {
            time_of(all.get(&Place::Nest(at)).into_iter().flatten().map(|&it| &stacks[it]))
        };
        let nests = original
            .iter()
            .map(|stack| attribution::lines(stack).map(|it| map.around(it)).collect_vec())
            .collect_vec();
        let whole: f64 = original.iter().map(|it| f64::from(it.milliseconds)).sum();
        let by_key = map
            .entries
            .iter()
            .enumerate()
            .map(|(at, entry)| (key_of(entry, layout), at))
            .sorted()
            .chunk_by(|it| it.0.clone());
        let mut met = BTreeSet::new();
        for (key, group) in &by_key {
            let (Some(slot), numbers) =
                (self.slots.get_mut(&key), group.map(|it| it.1).collect_vec())
            else {
                continue;
            };
            let Entry { region, compilation, .. } = map.entries[numbers[0]];
            let is_within = |nest: &Option<usize>| nest.is_some_and(|it| numbers.contains(&it));
            let inside = original.iter().zip(&nests).filter(|it| it.1.iter().any(is_within));
            let is_optimized = |nest: &Option<usize>| {
                nest.is_some_and(|it| map.entries[it].region.status == Status::Optimized)
            };
            let mut callers =
                inside.clone().map(|it| it.1.iter().rev().take_while(|it| !is_within(it)));
            slot.is_absorbed = callers.all(|mut it| it.any(is_optimized));
            slot.share =
                slot.share.max(inside.map(|it| f64::from(it.0.milliseconds)).sum::<f64>() / whole);
            let calls = Calls::of(region, &observed.records);
            let constants = calls
                .sizes()
                .into_iter()
                .filter(|it| it.least == it.most && it.most.abs() <= MOST_CONSTANT);
            if slot.sizes.is_empty() {
                (slot.sizes, slot.constants) = (
                    calls.usual_sizes().into_iter().collect(),
                    constants.map(|it| (it.name, it.most)).collect(),
                );
            }
            let [old, new] = [(&before, original), (&after, &observed.stacks)]
                .map(|(all, stacks)| numbers.iter().map(|&at| time(all, stacks, at)).sum::<f64>());
            let lines = original.iter().zip(&nests).filter_map(|(stack, nests)| {
                attribution::lines(stack).zip(nests).find(|it| is_within(it.1))
            });
            slot.is_spread = lines
                .map(|it| it.0.2)
                .minmax()
                .into_option()
                .is_some_and(|(first, last)| last - first > SPREAD_LINES);
            slot.is_idle = calls.fast_path() == Some(0.0) && region.status == Status::Optimized;
            slot.is_doubted |= region.status == Status::Kept && !slot.current.as_written;
            let has_imports = compilation.imports.iter().any(|it| it.caller == region.function);
            let imports = compilation.imports.iter().filter(|_| has_imports);
            slot.is_measured |= !slot.is_absorbed;
            let covered = numbers
                .iter()
                .filter_map(|&at| before.get(&Place::Nest(at)))
                .flatten()
                .copied()
                .collect_vec();
            let depths = covered.iter().filter_map(|&at| nests[at].iter().rposition(is_within));
            let gains = |gain: Gain| region.reason.split(", ").any(|it| it == gain.to_string());
            let trial = Trial {
                choices: slot.current.clone(),
                ratio: (new + BLUR) / (old + BLUR),
                depth: depths.sum::<usize>() as f64 / covered.len().max(1) as f64,
                covered,
                features: Features {
                    is_threaded: gains(Gain::Threaded),
                    is_tiled: gains(Gain::Tiled) || gains(Gain::TimeTiled),
                    is_blocked: gains(Gain::RegisterBlocked),
                },
                has_plan: region.status == Status::Optimized,
                imports: imports
                    .map(|it| Import {
                        path: layout.name(&compilation.resolve(&it.path)),
                        ..it.clone()
                    })
                    .collect(),
            };
            match &mut slot.best {
                // Luck may have flattered it, so a second look counts as much as the first.
                Some(best) if best.choices == trial.choices && old > 0.0 => {
                    best.ratio = (best.ratio + trial.ratio) / 2.0
                }
                best if !slot.is_idle
                    && (trial.has_plan
                        || region.status != Status::Optimized
                            && compilation
                                .imports
                                .iter()
                                .any(|it| it.caller == region.function && it.gains_anyway))
                    && trial.ratio < WIN * best.as_ref().map_or(1.0, |it| it.ratio) =>
                {
                    *best = Some(trial)
                }
                _ => {}
            }
            met.insert(key);
        }
        // One that has gained as a whole stays whole.
        for (_, slot) in self.slots.iter_mut().filter(|(key, slot)| {
            !met.contains(key) && slot.best.is_none() && !slot.current.as_written
        }) {
            let (file, lines) = &slot.place;
            let is_part = |it: &Entry| {
                it.file == *file
                    && lines.as_ref().is_some_and(|own| {
                        own.contains(&it.region.line) && own.contains(&it.region.last_line)
                    })
            };
            slot.is_parted = map.entries.iter().any(is_part);
        }
    }

    pub fn winners(&self, original: &[Stack]) -> Winners {
        let (mut ratios, mut regions) = (vec![1.0; original.len()], Vec::new());
        let weight = |at: usize| f64::from(original[at].milliseconds);
        let trials = self.slots.iter().filter_map(|(key, slot)| Some((key, slot.best.as_ref()?)));
        for (key, trial) in trials.sorted_by(|a, b| a.1.depth.total_cmp(&b.1.depth)) {
            let Trial { choices, ratio, covered, has_plan, imports, .. } = trial.clone();
            let [without, plain] = [true, false].map(|is_scaled| {
                covered
                    .iter()
                    .map(|&at| weight(at) * if is_scaled { ratios[at] } else { 1.0 })
                    .sum::<f64>()
            });
            if ratio * plain < WIN * without {
                covered.iter().for_each(|&at| ratios[at] = ratio);
                regions.push(Winner { key: key.clone(), choices, has_plan, imports });
            }
        }
        let parted = self.slots.iter().filter(|it| it.1.is_parted);
        regions.extend(parted.map(|(key, _)| Winner {
            key: key.clone(),
            choices: in_parts(),
            has_plan: false,
            imports: Vec::new(),
        }));
        let open = self
            .slots
            .iter()
            .filter(|(_, slot)| !slot.is_refused && !slot.is_parted)
            .map(|it| it.0);
        let cold = self.cold.iter().filter(|key| !self.slots.contains_key(key));
        let left =
            open.chain(cold).filter(|key| !regions.iter().any(|it| it.has_plan && it.key == **key));
        let [saved, whole] = [true, false].map(|is_saved| {
            (0..original.len())
                .map(|at| weight(at) * if is_saved { 1.0 - ratios[at] } else { 1.0 })
                .sum::<f64>()
        });
        Winners { left: left.cloned().collect(), regions, saved: saved / whole * time_of(original) }
    }
}
