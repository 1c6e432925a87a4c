//! What the original program does on one invocation, against which other versions are judged.
//!
//! A difference is checked against more runs of the original. A coarse time can come out the same in
//! each, so the last ones have clocks that jump: what changes then is a measurement, not a result.

use super::comparison::{self, Line, Verdict};
use super::error::{Result, warn, warn_with_note};
use super::process::Run;
use super::program::{Invocation, Program};
use super::runs::{Runs, context};
use itertools::Itertools;
use std::collections::BTreeSet;

/// The seconds by which the clocks jump in each further run. The last changes hours and minutes too.
const CLOCK_STEPS: [u32; 3] = [0, 1, 3001];
const MOST_LINES_LISTED: usize = 10;

pub struct Reference<'a> {
    pub invocation: &'a Invocation,
    pub first: Run,
    runs: &'a Runs,
    original: &'a Program,
    repeats: Vec<Run>,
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
        let (repeats, excused) = Default::default();
        let first = runs.of_original(original, invocation)?;
        Ok(first.map(|first| Reference {
            invocation,
            first,
            runs,
            original,
            repeats,
            tried: 0,
            excused,
        }))
    }

    /// A second run with true clocks.
    pub fn second(&mut self) -> Result<&Run> {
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
            let run = self.original.run_with_clocks(words, limit, clocks, step)?;
            self.repeats.extend(comparison::correspond(&self.first, &run).then_some(run));
        }
        self.tried += 1;
        Ok(())
    }

    /// The first difference of another version's `run`, if it has any.
    pub fn difference(&mut self, run: &Run) -> Result<Option<String>> {
        loop {
            match comparison::compare(&self.first, &self.repeats, run, self.runs.tolerance) {
                Verdict::Same(excused) => {
                    self.excused.extend(excused);
                    return Ok(None);
                }
                Verdict::Different(how)
                    if self.tried == CLOCK_STEPS.len()
                        || !comparison::correspond(&self.first, run) =>
                {
                    return Ok(Some(how));
                }
                Verdict::Different(_) => self.repeat()?,
            }
        }
    }

    /// Warns where being the same as the original has said less than it seems to.
    pub fn warn_if_weak(&self) {
        let (context, count) = (context(self.invocation), self.excused.len());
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
