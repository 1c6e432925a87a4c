//! The real laboratory: it optimizes, compiles and runs candidates, and shows the progress.

use super::describe;
use super::search::Laboratory;
use super::space::{self, Features};
use super::trial::{Failure, Trial};
use crate::cli::error::{Attempt, Error, Result, warn};
use crate::cli::harness::program::{Builder, Program};
use crate::cli::input::Input;
use crate::cli::output;
use crate::cli::process::Interruption;
use crate::diag::Gain;
use crate::options::Options;
use crate::options::choices::{Choices, RegionKey};
use crate::pipeline::legal_set::with_legal_set;
use crate::pipeline::{self, Optimized};
use crate::report::document::{RegionReport, Report, Status};
use crate::report::source::printable;
use crate::report::summary::Detail;
use indicatif::{ProgressBar, ProgressStyle};
use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

/// A step may take this long plus a multiple of what it took for the default.
const RUN_GRACE: Duration = Duration::from_secs(1);
const RUN_FACTOR: u32 = 3;
const BUILD_GRACE: Duration = Duration::from_secs(5);
const BUILD_FACTOR: u32 = 5;

pub struct Candidate {
    program: Program,
    report: Report,
    /// Its choices in words; absent for the default.
    name: Option<String>,
}

#[derive(Default)]
pub struct Tally {
    pub built: usize,
    pub wrong: usize,
    pub hung: usize,
}

pub struct Workshop<'a> {
    input: &'a Input,
    builder: Builder,
    trial: Trial<'a>,
    regions: &'a [RegionKey],
    start: Instant,
    /// The processor time for a region, and the time for a run of the default and of any other.
    planning_limit: Duration,
    default_limit: Duration,
    run_limit: Duration,
    /// Hashes of the C of all candidates so far.
    seen: HashSet<u64>,
    hasher: RandomState,
    progress: ProgressBar,
    speed_up: f64,
    tally: Tally,
    interruption: Interruption,
    /// A failure of the default, after which no comparison means anything.
    fatal: Option<Error>,
}

impl<'a> Workshop<'a> {
    /// The budget began at `start`, and optimizing the default took `planning`.
    pub fn new(
        input: &'a Input,
        builder: Builder,
        trial: Trial<'a>,
        regions: &'a [RegionKey],
        start: Instant,
        planning: Duration,
    ) -> Workshop<'a> {
        let default_limit = trial.limit();
        Workshop {
            input,
            builder,
            trial,
            regions,
            start,
            planning_limit: BUILD_GRACE + planning * BUILD_FACTOR,
            default_limit,
            run_limit: default_limit,
            seen: HashSet::new(),
            hasher: RandomState::new(),
            progress: ProgressBar::hidden(),
            speed_up: 1.0,
            tally: Tally::default(),
            interruption: Interruption::default(),
            fatal: None,
        }
    }

    /// Builds and checks the default, and sets the limits for all others by it. Returns it with
    /// its seconds, and what a run takes from the budget.
    pub fn calibrate(&mut self, default: Optimized) -> Result<(Candidate, f64, Duration)> {
        self.seen.insert(self.hasher.hash_one(&default.code));
        let building = Instant::now();
        let program = self.builder.build("optimized", &default.code)?;
        self.builder.limit = Some(BUILD_GRACE + building.elapsed() * BUILD_FACTOR);
        self.trial.check(&program, self.default_limit)?;
        let running = Instant::now();
        let seconds = self.trial.time(&program, self.default_limit)?;
        let cost = running.elapsed();
        self.run_limit = self.default_limit.min(RUN_GRACE + cost * RUN_FACTOR);
        Ok((Candidate { program, report: default.report, name: None }, seconds, cost))
    }

    /// From here on Ctrl-C only ends the search, and a terminal shows a bar.
    pub fn open(&mut self, budget: Duration) -> Result<()> {
        self.interruption = Interruption::listen().or_cannot("listen for Ctrl-C")?;
        if self.input.detail != Detail::Warnings {
            let style = ProgressStyle::with_template("{bar:24} {prefix} {wide_msg}");
            self.progress = ProgressBar::new(budget.as_millis().try_into().unwrap_or(u64::MAX))
                .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        }
        Ok(())
    }

    /// With the signal that interrupted the search, if any.
    pub fn close(self) -> Result<(Tally, Option<u8>)> {
        self.progress.finish_and_clear();
        self.trial.tell_omissions();
        self.fatal.map_or(Ok((self.tally, self.interruption.signal())), Err)
    }

    fn update(&self, name: Option<&str>) {
        let (elapsed, built, speed_up) = (self.elapsed(), self.tally.built, self.speed_up);
        self.progress.set_position(elapsed.as_millis() as u64);
        self.progress
            .set_prefix(format!("{} s, {built} built, best {speed_up:.2}x", elapsed.as_secs()));
        if let Some(name) = name {
            self.progress.set_message(name.replace('\n', "; "));
        }
    }

    fn log(&self, name: &str, what: &str) {
        if self.input.detail == Detail::Everything {
            self.progress
                .suspend(|| output::tell(&format!("{what}: {}\n", name.replace('\n', "; "))));
        }
    }

    /// The code for `choices`, if they can all be carried out.
    fn optimize(&self, choices: &[Choices]) -> Option<Optimized> {
        let Input { path, source, options, .. } = self.input;
        let by_region = self.regions.iter().cloned().zip(choices.iter().cloned()).collect();
        let time_budget = options.time_budget.min(self.planning_limit);
        let options = Options { by_region, time_budget, ..options.clone() };
        let start = Instant::now();
        let optimized = pipeline::optimize(path, source, &options).ok()?;
        // At half of its time `auto` falls back on other code than a replay would give.
        let is_in_time = start.elapsed() < self.planning_limit / 2;
        let mut refused = optimized.report.regions.iter().filter(|it| it.status == Status::Refused);
        let is_followed =
            !refused.any(|it| it.key().is_some_and(|key| self.regions.contains(&key)));
        (is_in_time && is_followed).then_some(optimized)
    }

    fn entry<'c>(&self, candidate: &'c Candidate, region: usize) -> Option<&'c RegionReport> {
        candidate.report.regions.iter().find(|it| it.key().as_ref() == Some(&self.regions[region]))
    }

    fn reject(&mut self, name: Option<&str>, failure: Failure) {
        // Ctrl-C also ends the program that is running, which is no fault of the program's.
        if self.is_interrupted() {
            return;
        }
        let Some(name) = name else {
            self.fatal = Some(failure.into());
            return;
        };
        match failure {
            Failure::Hung => {
                self.tally.hung += 1;
                self.log(name, "ran out of time");
            }
            Failure::Wrong { context, how } => {
                self.tally.wrong += 1;
                let title =
                    format!("dropped a candidate whose results differ{context}\n{name}\n{how}");
                self.progress.suspend(|| warn(&printable(&title)));
            }
            Failure::NotRun(_) => self.log(name, "could not be run"),
        }
    }
}

impl Laboratory for Workshop<'_> {
    type Program = Candidate;

    fn elapsed(&self) -> Duration {
        self.start.elapsed()
    }

    fn is_interrupted(&self) -> bool {
        self.interruption.signal().is_some() || self.fatal.is_some()
    }

    fn build(&mut self, choices: &[Choices]) -> Option<Candidate> {
        let name = describe(self.regions, choices);
        self.update(Some(&name));
        let Some(Optimized { code, report }) = self.optimize(choices) else {
            self.log(&name, "does not apply");
            return None;
        };
        if self.is_interrupted() || !self.seen.insert(self.hasher.hash_one(&code)) {
            return None;
        }
        let Ok(program) = self.builder.build("optimized", &code) else {
            self.log(&name, "does not build");
            return None;
        };
        self.tally.built += 1;
        let checked = self.trial.check(&program, self.run_limit);
        checked.map_err(|failure| self.reject(Some(&name), failure)).ok()?;
        Some(Candidate { program, report, name: Some(name) })
    }

    fn time(&mut self, candidate: &Candidate) -> Option<f64> {
        self.update(None);
        let name = candidate.name.as_deref();
        let limit = if name.is_some() { self.run_limit } else { self.default_limit };
        let timed = self.trial.time(&candidate.program, limit);
        let seconds = timed.map_err(|failure| self.reject(name, failure)).ok()?;
        self.log(name.unwrap_or("the default"), &format!("{seconds:.6} s"));
        Some(seconds)
    }

    fn features(&self, candidate: &Candidate, region: usize) -> Features {
        let gains = |gain| self.entry(candidate, region).is_some_and(|entry| entry.gains(gain));
        Features {
            is_threaded: gains(Gain::Threaded),
            is_tiled: gains(Gain::Tiled) || gains(Gain::TimeTiled),
            is_blocked: gains(Gain::RegisterBlocked),
        }
    }

    fn schedules(&self, candidate: &Candidate, region: usize) -> Vec<String> {
        let Input { path, source, options, .. } = self.input;
        let region = self.entry(candidate, region).map(|entry| entry.line.to_string());
        let options = Options { region, time_budget: self.planning_limit, ..options.clone() };
        with_legal_set(path, source, &options, space::schedules).unwrap_or_default()
    }

    fn announce(&mut self, speed_up: f64) {
        self.speed_up = speed_up;
    }
}
