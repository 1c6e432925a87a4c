//! Runs the two versions of a program in turn, at one size and number of threads.

use crate::optimizer::Prediction;
use crate::prepare::{self, Built};
use crate::program::Point;
use crate::sizes::Class;
use crate::{Arguments, Result, store};
use itertools::Itertools;
use serde::Serialize;
use std::path::Path;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// A speed-up below this is measured again, at more length.
pub const SLOWER: f64 = 0.9;
const ROUNDS: usize = 3;
/// No round starts after this.
const PATIENCE: Duration = Duration::from_millis(90);

#[derive(Serialize)]
pub struct Draw {
    pub seed: u64,
    pub family: &'static str,
    pub compiler: &'static str,
    pub level: &'static str,
    pub openmp: bool,
    pub class: Class,
    pub sizes: [u64; 3],
    pub threads: u32,
    pub files: Vec<PathBuf>,
    pub summary: String,
    pub outcome: Outcome,
    /// Those of both executables.
    pub arguments: Option<String>,
    /// Of a call of the original and of the output.
    pub seconds: Option<[f64; 2]>,
    /// The measurement that `seconds` replaced.
    pub first_seconds: Option<[f64; 2]>,
    pub prediction: Option<Prediction>,
    pub is_wholly_priced: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Timed,
    /// Both versions ran without being timed.
    Checked,
    /// The program was not rewritten.
    Kept,
    /// A single call overflows, or meets subnormal numbers.
    Unclean,
    /// Only earlier timings were asked for, and there is none.
    Untimed,
    Failed,
}

impl Draw {
    pub fn speedup(&self) -> Option<f64> {
        self.seconds.map(|[original, output]| original / output)
    }
}

pub fn draws(built: &Built, arguments: &Arguments) -> Vec<Draw> {
    let Built { seed, program, optimized, .. } = built;
    let measure = |(index, (point, threads)): (usize, (&Point, u32))| {
        let mut draw = Draw {
            seed: *seed,
            family: program.family,
            compiler: program.compiler,
            level: program.level,
            openmp: program.openmp,
            class: point.class,
            sizes: point.sizes,
            threads,
            files: built.versions.iter().flatten().map(|it| it.with_extension("c")).collect(),
            summary: optimized.summary(),
            outcome: Outcome::Kept,
            arguments: None,
            seconds: None,
            first_seconds: None,
            prediction: optimized.prediction(index),
            is_wholly_priced: optimized.is_wholly_priced(),
        };
        match &built.versions {
            None => draw.files.push(built.folder.join("kernel.c")),
            Some(versions) => {
                let race = Race { built, versions, point, threads };
                draw.outcome = race.run(&mut draw, arguments).unwrap_or_else(|error| {
                    eprintln!("error: seed {seed}: {error}");
                    Outcome::Failed
                });
            }
        }
        draw
    };
    let wanted = program.draws().enumerate().filter(|(_, (point, _))| arguments.wants(point.class));
    wanted.map(measure).collect()
}

struct Race<'a> {
    built: &'a Built,
    versions: &'a [PathBuf; 2],
    point: &'a Point,
    threads: u32,
}

impl Race<'_> {
    fn run(&self, draw: &mut Draw, arguments: &Arguments) -> Result<Outcome> {
        let key = store::key((self.versions[1].file_name(), self.point.sizes, self.threads));
        let timings = self.built.folder.join(format!("timed-{key}.json"));
        if arguments.cached && !timings.exists() {
            return Ok(Outcome::Untimed);
        }
        let calls = self.built.clean_calls(self.point)?;
        if calls == 0 {
            return Ok(Outcome::Unclean);
        }
        if arguments.check {
            return self.round("hash", calls).map(|_| Outcome::Checked);
        }
        draw.arguments = Some(format!("time {calls} {}", self.point.sizes.iter().join(" ")));
        let timings: Vec<[f64; 2]> = store::value(timings, || {
            let first = self.time(calls, 1)?;
            let second = (first[0] / first[1] < SLOWER).then(|| self.time(calls, 3)).transpose()?;
            Ok(second.into_iter().chain([first]).collect())
        })?;
        (draw.seconds, draw.first_seconds) = (timings.first().copied(), timings.get(1).copied());
        Ok(Outcome::Timed)
    }

    /// The round with the median ratio. A shared processor changes its pace within a second, so only
    /// times that were taken side by side are compared.
    fn time(&self, calls: u64, effort: u32) -> Result<[f64; 2]> {
        let (start, mut rounds) = (Instant::now(), Vec::new());
        while rounds.len() % 2 == 0
            || rounds.len() < ROUNDS * effort as usize && start.elapsed() < PATIENCE * effort
        {
            let [original, output] = self.round("time", calls)?.map(|it| it.trim().parse::<f64>());
            rounds.push([original?, output?]);
        }
        rounds.sort_by(|a, b| (a[0] / a[1]).total_cmp(&(b[0] / b[1])));
        Ok(rounds[rounds.len() / 2])
    }

    /// Runs both versions and compares their hashes. Gives what each prints after its hash.
    fn round(&self, mode: &str, calls: u64) -> Result<[String; 2]> {
        let command =
            |version: &Path| prepare::command(version, mode, calls, self.point, self.threads);
        let original = store::output(&mut command(&self.versions[0]))?;
        let output = store::output(&mut command(&self.versions[1]))?;
        if original.lines().next() != output.lines().next() && !self.built.program.may_reorder() {
            // The compiler may have miscompiled the original. The screener has no vectors.
            let plain = store::output(&mut command(&self.built.folder.join("screener")))?;
            if plain.lines().next() != output.lines().next() {
                return Err(format!("other results from {:?}", command(&self.versions[1])).into());
            }
        }
        Ok([original, output].map(|printed| printed.lines().skip(1).collect()))
    }
}
