//! The project as its compiler alone builds it: its sources, its time, and where that goes.

use super::attribution::{self, time_of};
use super::driver::{Built, Driver, Observed, Repeats, require_success};
use super::session::Orders;
use super::symbols::Frame;
use crate::cli::error::{Error, Result, warn};
use crate::options::focus::Shares;
use itertools::Itertools;

/// A batch is at least this long, unless that takes more than so many runs.
const BATCH_SECONDS: f64 = 0.4;
const MOST_RUNS: usize = 20;
/// The noise of a longer run evens out by itself.
const LONG_SECONDS: f64 = 3.0;
const FEWEST_MILLISECONDS: f64 = 40.0;

pub struct Baseline {
    pub built: Built,
    pub observed: Observed,
    pub repeats: Repeats,
    pub shares: Shares,
}

impl Baseline {
    pub fn new(driver: &Driver) -> Result<Baseline> {
        driver.tell("building without polyloom's rewrites");
        let built = driver.build(Orders::default(), None)?;
        driver.tell("running that");
        let run = |variables: &[_]| {
            let run = driver.run(variables, None)?;
            require_success("the run", &run).map(|()| run)
        };
        let mut repeats = Repeats { batches: 1, runs: 1 };
        let mut observed = driver.observe(&built, repeats, run)?;
        if observed.seconds < LONG_SECONDS {
            let runs = ((BATCH_SECONDS / observed.seconds).ceil() as usize).clamp(1, MOST_RUNS);
            repeats = Repeats { batches: 2, runs };
            observed = driver.observe(&built, repeats, run)?;
        }
        let has_lines = observed
            .stacks
            .iter()
            .flat_map(|it| &it.frames)
            .any(|it| matches!(it, Frame::Line { .. }));
        if !has_lines {
            let help = "the run must take some time in a program that the build makes, links dynamically and does not strip";
            return Err(Error::with_help("no sample of the run lies in the project's code", help));
        } else if time_of(&observed.stacks) < FEWEST_MILLISECONDS {
            warn("the run is too short to sample well: give it a larger input");
        }
        let shares = shares(&observed);
        Ok(Baseline { built, observed, repeats, shares })
    }
}

fn shares(observed: &Observed) -> Shares {
    let (mut shares, all) =
        (Shares::new(), observed.stacks.iter().map(|it| it.milliseconds).sum::<u32>());
    for stack in &observed.stacks {
        for (function, _, line) in attribution::lines(stack).unique() {
            *shares.entry(function.into()).or_default().entry(line).or_default() +=
                stack.milliseconds;
        }
    }
    for share in shares.values_mut().flat_map(|it| it.values_mut()) {
        *share = (f64::from(*share) * 1000.0 / f64::from(all)).round() as u32;
    }
    shares
}
