//! The runs that a candidate must get right, and the time that it takes for them.

use crate::cli::error::{self, Error, note, warn};
use crate::cli::harness::program::Program;
use crate::cli::harness::reference::Reference;
use crate::cli::harness::{self, Runs};
use crate::cli::process::{Ending, Execution};
use std::time::Duration;

/// The resolution of the programs' clocks.
const LEAST_SECONDS: f64 = 1e-6;

struct Case<'a> {
    reference: Reference<'a>,
    /// Whether standard output is one number that changes from run to run.
    prints_its_time: bool,
}

pub struct Trial<'a> {
    runs: &'a Runs,
    timed: Vec<Case<'a>>,
    /// The driver's smaller sizes.
    untimed: Vec<Case<'a>>,
    pub original_seconds: f64,
}

pub enum Failure {
    Hung,
    /// With the invocation and the first difference.
    Wrong {
        context: String,
        how: String,
    },
    NotRun(Error),
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Error {
        match failure {
            Failure::Hung => Error::new("the optimized program ran out of time"),
            Failure::Wrong { context, how } => harness::difference(&context, &how),
            Failure::NotRun(error) => error,
        }
    }
}

impl<'a> Trial<'a> {
    pub fn new(original: &'a Program, runs: &'a Runs) -> error::Result<Trial<'a>> {
        let (mut timed, mut untimed, mut original_seconds) = (Vec::new(), Vec::new(), 0.0);
        for invocation in &runs.invocations {
            let Some(mut reference) = Reference::new(runs, original, invocation)? else { continue };
            if invocation.is_preliminary {
                untimed.push(Case { reference, prints_its_time: false });
                continue;
            }
            let again = reference.second()?.clone();
            let [first, second] = [&reference.first, &again].map(printed_seconds);
            let prints_its_time = first.is_some() && second.is_some() && first != second;
            let case = Case { reference, prints_its_time };
            original_seconds += case.seconds(&again);
            timed.push(case);
        }
        if timed.is_empty() {
            return Err(Error::with_help("no run could be timed", harness::GIVE_SIZES));
        }
        Ok(Trial { runs, timed, untimed, original_seconds })
    }

    /// The time after which a run is taken to hang, by the longest of the original's.
    pub fn limit(&self) -> Duration {
        let each = self.timed.iter().map(|case| case.reference.first.usage.elapsed);
        self.runs.limit(each.max().unwrap_or_default())
    }

    /// Compares the results of the runs that are not timed, each killed after `limit`.
    pub fn check(&mut self, program: &Program, limit: Duration) -> Result<(), Failure> {
        self.untimed.iter_mut().try_for_each(|case| case.run(program, limit).map(drop))
    }

    /// The seconds of the timed runs together. Their results are compared every time.
    pub fn time(&mut self, program: &Program, limit: Duration) -> Result<f64, Failure> {
        self.timed.iter_mut().map(|case| case.run(program, limit)).sum()
    }

    /// Tells of all that the comparisons so far have left out.
    pub fn tell_omissions(&self) {
        let mut references = self.untimed.iter().chain(&self.timed).map(|case| &case.reference);
        references.clone().for_each(Reference::warn_if_weak);
        if references.any(|reference| self.runs.has_own_time(&reference.first)) {
            note(harness::TIME_IS_LEFT_OUT);
        }
        if self.runs.tolerance.is_some() {
            note(&format!("numbers were compared{}", self.runs.allowing()));
        }
    }
}

impl Case<'_> {
    /// Gives the seconds of a run that has the right results.
    fn run(&mut self, program: &Program, limit: Duration) -> Result<f64, Failure> {
        let invocation = self.reference.invocation;
        let run = program.run(&invocation.words, Some(limit)).map_err(Failure::NotRun)?;
        match self.reference.difference(&run).map_err(Failure::NotRun)? {
            None => Ok(self.seconds(&run)),
            Some(_) if run.usage.ending == Ending::TimedOut => Err(Failure::Hung),
            Some(how) => Err(Failure::Wrong { context: invocation.context(), how }),
        }
    }

    /// The program's own measurement if it has one, which leaves out making the input.
    fn seconds(&self, run: &Execution) -> f64 {
        let printed = || printed_seconds(run).filter(|_| self.prints_its_time);
        let own = run.kernel_seconds().or_else(printed);
        own.filter(|own| own.is_finite())
            .unwrap_or(run.usage.elapsed.as_secs_f64())
            .max(LEAST_SECONDS)
    }
}

/// Standard output, if that is one number which could be the seconds of a part of the run.
fn printed_seconds(run: &Execution) -> Option<f64> {
    let number = std::str::from_utf8(&run.stdout).ok()?.trim().parse().ok()?;
    (0.0..=run.usage.elapsed.as_secs_f64()).contains(&number).then_some(number)
}

pub fn warn_if_short(seconds: f64) {
    /// Below this, starting threads and filling caches decide the time.
    const SHORT_SECONDS: f64 = 1e-3;
    if seconds < SHORT_SECONDS {
        warn("a run takes under a millisecond: give the sizes that matter with --param or --args");
    }
}
