//! What the original program does on one invocation, against which other versions are judged.
//!
//! A difference is checked against more runs of the original. A coarse time can come out the same in
//! each, so the last ones have clocks that jump: what changes then is a measurement, not a result.

use super::Runs;
use super::comparison::{self, Line};
use super::measure::measured;
use super::program::{Invocation, Program};
use crate::cli::error::{Result, warn, warn_with_note};
use crate::cli::process::Execution;
use itertools::Itertools;
use std::collections::BTreeSet;

/// The seconds by which the clocks jump in each further run. The last changes hours and minutes too.
const CLOCK_STEPS: [u32; 3] = [0, 1, 3001];
const MOST_LINES_LISTED: usize = 10;

pub struct Reference<'a> {
    pub invocation: &'a Invocation,
    pub first: Execution,
    runs: &'a Runs,
    original: &'a Program,
    repeats: Vec<Execution>,
    /// How many of the `CLOCK_STEPS` have been tried.
    tried: usize,
    excused: BTreeSet<Line>,
}

impl<'a> Reference<'a> {
    /// Absent if the original fails at made-up sizes.
    pub fn new(
        runs: &'a Runs,
        original: &'a Program,
        invocation: &'a Invocation,
    ) -> Result<Option<Reference<'a>>> {
        let Some(first) = runs.of_original(original, invocation)? else { return Ok(None) };
        let (repeats, tried, excused) = Default::default();
        Ok(Some(Reference { invocation, first, runs, original, repeats, tried, excused }))
    }

    /// A second run with true clocks.
    pub fn second(&mut self) -> Result<&Execution> {
        if self.tried == 0 {
            self.repeat()?;
        }
        Ok(&self.repeats[0])
    }

    fn repeat(&mut self) -> Result<()> {
        let (words, step) = (&self.invocation.words, CLOCK_STEPS[self.tried]);
        if step == 0 {
            self.repeats.push(self.original.run(words, self.runs.timeout)?);
        } else if let Some(clocks) = self.runs.clocks() {
            let limit = self.runs.limit(self.first.usage.elapsed);
            let run =
                measured(&self.original.executable, words, &clocks.variables(step), Some(limit))?;
            self.repeats.extend(comparison::correspond(&self.first, &run).then_some(run));
        }
        self.tried += 1;
        Ok(())
    }

    /// The first difference of another version's `run`, if it has any.
    pub fn difference(&mut self, run: &Execution) -> Result<Option<String>> {
        loop {
            let may_excuse =
                self.tried < CLOCK_STEPS.len() && comparison::correspond(&self.first, run);
            match comparison::compare(&self.first, &self.repeats, run, self.runs.tolerance) {
                Ok(excused) => {
                    self.excused.extend(excused);
                    return Ok(None);
                }
                Err(_) if may_excuse => self.repeat()?,
                Err(how) => return Ok(Some(how)),
            }
        }
    }

    /// Warns where being the same as the original has said less than it seems to.
    pub fn warn_if_weak(&self) {
        let (context, count) = (self.invocation.context(), self.excused.len());
        if count > 0 {
            let title = format!(
                "what changes with the clock, or from run to run of the original, could not be \
                 compared{context}"
            );
            let more = count.checked_sub(MOST_LINES_LISTED).filter(|&more| more > 0);
            let lines = self.excused.iter().take(MOST_LINES_LISTED).map(Line::to_string);
            let more = more.map(|more| format!("and {more} more lines"));
            warn_with_note(&title, &lines.chain(more).join("\n"));
        }
        if !self.first.succeeded() {
            warn(&format!("both programs {}{context}", self.first.usage.ending));
        } else if comparison::count_results(&self.first) == 0 {
            warn(
                "only the exit status was compared: have the program print its results, or a hash",
            );
        }
    }
}
