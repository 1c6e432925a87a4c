//! The table of a project: a row for each hot nest, from the samples and probes of two builds.

use super::attribution::{self, Entry, Map, Place, likeness, time_of};
use super::baseline::Baseline;
use super::driver::{Built, Observed};
use super::session::Compilation;
use super::symbols::{Frame, Stack};
use crate::options::focus::LEAST_HOT_SHARE;
use crate::report::document::{RegionReport, Status};
use crate::report::profile::{self, Nest, Profile, Size};
use crate::target::probes::{Event, Record};
use itertools::Itertools;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// A shorter time is mostly the sampler's own step.
const LEAST_MILLISECONDS: f64 = 4.0;
const LEFT_BY_PLAN: &str = "the plan leaves it as written";
const OUTSIDE_LOOPS: &str = "the time is spent outside any loop that polyloom has read";
const TUNE_AGAIN: &str = "if it has changed since the plan was made, run `polyloom tune` again";
const TUNE: &str = "`polyloom tune` plans it in full, at these sizes";

/// What the probes of one nest have logged.
pub struct Calls<'a>(Vec<&'a Record>);

impl<'a> Calls<'a> {
    pub fn of(region: &RegionReport, records: &'a [Record]) -> Calls<'a> {
        Calls(
            records
                .iter()
                .filter(|it| it.site.line == region.line && it.site.function == region.function)
                .collect(),
        )
    }

    fn count(&self, event: Event) -> u64 {
        self.0.iter().filter(|it| it.event == event).map(|it| it.calls).sum()
    }

    /// The share that ran the new loops, if the nest has any.
    pub fn fast_path(&self) -> Option<f64> {
        let [entered, fell_back, too_small] =
            [Event::Entered, Event::FellBack, Event::TooSmall].map(|it| self.count(it));
        (entered + too_small > 0)
            .then(|| entered.saturating_sub(fell_back) as f64 / (entered + too_small) as f64)
    }

    pub fn sizes(&self) -> Vec<Size> {
        let all = self.0.iter().flat_map(|it| &it.sizes);
        let size = |name: &String| {
            let (least, most) =
                all.clone().filter(|it| it.0 == *name).map(|it| it.1).minmax().into_option()?;
            Some(Size { name: name.clone(), least, most })
        };
        all.clone().map(|it| &it.0).unique().filter_map(size).collect()
    }

    /// The sizes that most of the work is likely to be done at.
    pub fn usual_sizes(&self) -> Vec<(String, i64)> {
        let calls =
            self.0.iter().filter(|it| it.event == Event::Entered).map(|it| (&it.sizes, it.calls));
        let work = |(sizes, calls): &(&Vec<(String, i64)>, u64)| {
            sizes.iter().map(|it| (it.1 as f64).max(1.0).ln()).sum::<f64>() + (*calls as f64).ln()
        };
        let each = calls.into_grouping_map().sum().into_iter().sorted();
        each.max_by(|a, b| work(a).total_cmp(&work(b))).map_or(Vec::new(), |it| it.0.clone())
    }
}

struct Rows<'a> {
    map: Map<'a>,
    baseline: &'a Baseline,
    built: &'a Built,
    observed: &'a Observed,
    after: HashMap<Place, Vec<usize>>,
    is_tuned: bool,
}

/// Compares what was `built` and `observed` with the baseline. `is_tuned` if that build had a project's plan.
pub fn profile(baseline: &Baseline, built: &Built, observed: &Observed, is_tuned: bool) -> Profile {
    let map = Map::new(&built.compilations);
    let (before, after) = (map.sorted(&baseline.observed.stacks), map.sorted(&observed.stacks));
    let rows = Rows { map, baseline, built, observed, after, is_tuned };
    let nests = before.into_iter().sorted().map(|(place, stacks)| rows.row(&place, &stacks));
    let hot = nests.filter(|it| it.share * 1000.0 >= f64::from(LEAST_HOT_SHARE));
    Profile {
        format: profile::FORMAT,
        original_seconds: baseline.observed.seconds,
        optimized_seconds: observed.seconds,
        nests: hot.sorted_by(|a, b| b.share.total_cmp(&a.share)).collect(),
    }
}

/// Gives each nest that a plan leaves as written the reason that a `survey` of all the hot ones has found.
pub fn explain(table: &mut Profile, survey: &Profile) {
    for nest in table.nests.iter_mut().filter(|it| it.reason == LEFT_BY_PLAN) {
        let holds =
            |it: &&Nest| it.file == nest.file && it.line <= nest.line && nest.line <= it.last_line;
        let Some(known) = survey.nests.iter().filter(holds).max_by_key(|it| it.line) else {
            // The survey has read every hot function, so tuning again would find no more.
            nest.help = None;
            if nest.status.is_none() {
                nest.reason = OUTSIDE_LOOPS.into();
            }
            continue;
        };
        *nest = Nest { share: nest.share, speed_up: None, fast_path: None, ..known.clone() };
        if nest.status == Some(Status::Optimized) {
            (nest.status, nest.reason, nest.help) = (
                Some(Status::Kept),
                "none of the plans that were tried measured faster".into(),
                None,
            );
        }
    }
    // The parts of one nest of the survey have all become that nest.
    let same = |it: &Nest| (it.file.clone(), it.line, it.function.clone(), it.reason.clone());
    let mut merged: Vec<Nest> = Vec::new();
    for nest in std::mem::take(&mut table.nests) {
        match merged.iter_mut().find(|it| nest.speed_up.is_none() && same(it) == same(&nest)) {
            Some(first) => first.share += nest.share,
            None => merged.push(nest),
        }
    }
    merged.sort_by(|a, b| b.share.total_cmp(&a.share));
    table.nests = merged;
}

/// As short as it can be from the current directory.
fn shown(path: &Path) -> String {
    let [here, path] = [Path::new("."), path].map(|it| it.canonicalize().unwrap_or(it.into()));
    path.strip_prefix(here).unwrap_or(&path).display().to_string()
}

/// The value that over half of the stacks' time has.
fn prevailing<T: Clone + Eq + std::hash::Hash>(
    stacks: &[&Stack],
    value: impl Fn(&Stack) -> Option<T>,
) -> Option<T> {
    let all: u32 = stacks.iter().map(|it| it.milliseconds).sum();
    let times = stacks
        .iter()
        .filter_map(|it| Some((value(it)?, it.milliseconds)))
        .into_grouping_map()
        .sum();
    times.into_iter().find(|it| 2 * it.1 > all).map(|it| it.0)
}

impl Rows<'_> {
    fn row(&self, place: &Place, numbers: &[usize]) -> Nest {
        let all = &self.baseline.observed.stacks;
        let stacks = numbers.iter().map(|&at| &all[at]).collect_vec();
        let [own, whole] = [stacks.clone(), all.iter().collect()]
            .map(|it| it.iter().map(|it| f64::from(it.milliseconds)).sum::<f64>());
        let row = match place {
            Place::Nest(at) => self.nest(*at, &stacks),
            Place::Function(function, file) => self.function(function, file, &stacks),
            Place::Outside(name) => Nest {
                function: name.clone(),
                reason: "it is not the project's code".into(),
                ..Nest::default()
            },
        };
        let callee = prevailing(&stacks, |stack| {
            let own = attribution::lines(stack).next().map(|it| it.0.to_string());
            let (Frame::Line { function: leaf, .. } | Frame::Other(leaf)) = stack.frames.first()?;
            [own, Some(leaf.clone())].into_iter().flatten().find(|it| *it != row.function)
        });
        Nest { share: own / whole, callee, ..row }
    }

    fn function(&self, function: &str, file: &Path, stacks: &[&Stack]) -> Nest {
        let compilations =
            self.built.compilations.iter().filter(|it| it.path.file_name() == file.file_name());
        let compilation = compilations.max_by_key(|it| likeness(file, &it.source()));
        let line =
            stacks.iter().filter_map(|it| attribution::lines(it).next()).map(|it| it.2).counts();
        let (reason, help) = match compilation.map(|it| it.skipped.as_deref()) {
            Some(Some(reason)) if reason.contains("ask for speed") => {
                (format!("its file is skipped: {reason}"), Some("build with -O2 or -O3"))
            }
            _ if self.is_tuned => (LEFT_BY_PLAN.into(), Some(TUNE_AGAIN)),
            Some(Some(reason)) => (format!("its file is skipped: {reason}"), None),
            _ => (OUTSIDE_LOOPS.into(), None),
        };
        Nest {
            file: Some(shown(file)),
            line: line.into_iter().max_by_key(|&(line, count)| (count, line)).map(|it| it.0),
            function: function.into(),
            reason,
            help: help.map(Into::into),
            ..Nest::default()
        }
    }

    fn nest(&self, at: usize, stacks: &[&Stack]) -> Nest {
        let Entry { file, region, compilation } = &self.map.entries[at];
        let calls = Calls::of(region, &self.observed.records);
        let [entered, fell_back, too_small] =
            [Event::Entered, Event::FellBack, Event::TooSmall].map(|it| calls.count(it));
        let row = Nest {
            file: Some(shown(file)),
            line: Some(region.line),
            last_line: Some(region.last_line),
            function: region.function.clone(),
            fingerprint: region.fingerprint.clone(),
            calls: Some(entered + too_small).filter(|&it| it > 0),
            sizes: calls.sizes(),
            usual_sizes: calls.usual_sizes(),
            status: Some(region.status),
            reason: region.reason.clone(),
            ..Nest::default()
        };
        if region.status != Status::Optimized {
            let (reason, help) = self.obstacle(at, stacks);
            return Nest { reason, help, ..row };
        }
        let after = self
            .after
            .get(&Place::Nest(at))
            .into_iter()
            .flatten()
            .map(|&at| &self.observed.stacks[at]);
        let speed_up = time_of(stacks.iter().copied()).max(LEAST_MILLISECONDS)
            / time_of(after).max(LEAST_MILLISECONDS);
        let fast_path = calls.fast_path();
        let help = match fast_path {
            Some(share) if share < 0.5 && too_small > fell_back => {
                Some("its calls are too small to gain; `polyloom tune` plans for their size".into())
            }
            Some(share) if share < 0.5 => {
                Some(format!("one of its tests fails: {}", tests(region)))
            }
            _ if speed_up < 1.1 && !self.is_tuned => {
                Some("`polyloom tune` tries other plans, and keeps only one that is faster".into())
            }
            _ => None,
        };
        Nest {
            speed_up: Some(speed_up),
            fast_path,
            help,
            reason: with_imports(region, compilation),
            ..row
        }
    }

    /// Why a nest stays as written, and what to change.
    fn obstacle(&self, at: usize, stacks: &[&Stack]) -> (String, Option<String>) {
        let Entry { file, region, .. } = &self.map.entries[at];
        // What refuses a loop just around it is the better answer, since that left it on its own.
        let is_around = |it: &&Entry| {
            it.file == *file
                && it.region.status == Status::Refused
                && it.region.last_line >= region.last_line
                && (region.line.saturating_sub(3)..=region.line).contains(&it.region.line)
        };
        let refused =
            self.map.entries.iter().rfind(is_around).filter(|_| region.status == Status::Kept);
        let cause = refused.map_or(*region, |it| it.region);
        let place = cause
            .place
            .filter(|it| it.line != region.line)
            .map(|it| format!("at line {}, ", it.line));
        let reason = place.unwrap_or_default() + &cause.reason;
        let other_file = |stack: &Stack| {
            let nests = attribution::lines(stack).filter_map(|it| self.map.around(it));
            let mut frames = attribution::lines(stack).map(|it| it.1.to_owned());
            let caller =
                nests.skip_while(|&it| it != at).nth(1).map(|it| self.map.entries[it].file.clone());
            let callee = frames.next().filter(|it| it.extension().is_some_and(|it| it == "c"));
            [callee, caller]
                .into_iter()
                .flatten()
                .find(|it: &PathBuf| it.file_name() != file.file_name())
        };
        let is_refused = cause.status == Status::Refused;
        let help = match (prevailing(stacks, other_file), &cause.help) {
            _ if cause.reason == LEFT_BY_PLAN => Some(TUNE_AGAIN.into()),
            _ if self.is_tuned => cause.help.clone().filter(|_| is_refused),
            (_, Some(help)) if help.contains("define the function in this file") => {
                Some("`polyloom tune` takes the function in, if it is in the project".into())
            }
            // No other file's code lifts any other refusal.
            (_, Some(help)) if is_refused && !help.contains("#pragma scop") => Some(help.clone()),
            (Some(other), _) => Some(format!(
                "`polyloom tune` plans it together with the code in {}",
                shown(&other)
            )),
            (_, Some(help)) if help.contains("#pragma scop") => Some(TUNE.into()),
            (_, None) => Some(TUNE.into()),
            (_, help) => help.clone(),
        };
        (reason, help)
    }
}

/// Those of a region's assumptions that the sizes or the data can break.
fn tests(region: &RegionReport) -> String {
    region.assumptions.iter().filter(|it| !it.contains(" has type ")).join("; ")
}

fn with_imports(region: &RegionReport, compilation: &Compilation) -> String {
    let imports = compilation.imports.iter().filter(|it| it.caller == region.function);
    match imports.filter_map(|it| it.path.file_name()).unique().collect_vec()[..] {
        [] => region.reason.clone(),
        [only] => format!("{}, with the code of {}", region.reason, only.display()),
        ref all => format!("{}, with the code of {} other files", region.reason, all.len()),
    }
}
