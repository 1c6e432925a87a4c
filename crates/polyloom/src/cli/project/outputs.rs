//! What a run of the original gives, and whether another build gives the same: its exit status, what
//! it prints, and the files that its command names.

use super::baseline::Baseline;
use super::driver::{Driver, require_success};
use crate::cli::compiler;
use crate::cli::error::{Attempt, Error, Result, WRITE_TEMPORARY, warn, warn_with_note};
use crate::cli::harness::clocks::Clocks;
use crate::cli::harness::comparison;
use crate::cli::harness::tolerance::Tolerance;
use crate::cli::process::Execution;
use itertools::Itertools;
use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, io};

/// A program is taken to hang after this much, plus a multiple of the original's time.
const GRACE: Duration = Duration::from_secs(5);
const SLOWDOWN_ALLOWED: f64 = 5.0;
/// The seconds by which the clocks jump in the further runs of the original.
const CLOCK_STEPS: [u32; 3] = [0, 1, 3001];
const MOST_LINES_LISTED: usize = 5;

/// The programs and libraries of one build, which can be put back without building again.
pub struct Snapshot(Vec<(PathBuf, PathBuf)>);

impl Snapshot {
    pub fn take(driver: &Driver, name: &str, products: &[PathBuf]) -> Result<Snapshot> {
        let copy = |(at, path): (usize, &PathBuf)| {
            let copy = driver.directory.join(format!("{name}-{at}"));
            fs::copy(path, &copy).map(|_| (path.canonicalize().unwrap_or(path.clone()), copy))
        };
        Ok(Snapshot(
            products.iter().enumerate().map(copy).try_collect().or_cannot(WRITE_TEMPORARY)?,
        ))
    }

    pub fn restore(&self) -> Result<()> {
        let restore = |path: &Path, copy: &Path| -> io::Result<()> {
            let draft =
                tempfile::NamedTempFile::new_in(crate::files::directory_of(path))?.into_temp_path();
            fs::copy(copy, &draft)?;
            Ok(draft.persist(path)?)
        };
        self.0.iter().try_for_each(|(path, copy)| {
            restore(path, copy).or_cannot(format!("replace `{}`", path.display()))
        })
    }
}

/// One run, and then each of the files as if another run had printed it.
type Results = Vec<Execution>;

pub struct Outputs<'a> {
    driver: &'a Driver,
    baseline: &'a Baseline,
    pub original: Snapshot,
    files: Vec<PathBuf>,
    first: Results,
    repeats: Vec<Results>,
    tried: usize,
    tolerance: Option<Tolerance>,
    excused: BTreeSet<String>,
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok().filter(fs::Metadata::is_file)?.modified().ok()
}

impl<'a> Outputs<'a> {
    /// The original must be the one that is built. It also writes the `named` files.
    pub fn new(
        driver: &'a Driver,
        baseline: &'a Baseline,
        named: &[PathBuf],
        tolerance: Option<Tolerance>,
    ) -> Result<Outputs<'a>> {
        let original = Snapshot::take(driver, "original", &baseline.observed.products)?;
        let words = compiler::split(driver.run.as_bytes()).unwrap_or_default();
        let parts = words.iter().flat_map(|it| {
            it.as_bytes().split(|byte| b"<>=;&|".contains(byte)).chain([it.as_bytes()])
        });
        let files = parts
            .map(|it| PathBuf::from(OsStr::from_bytes(it)))
            .chain(named.iter().cloned())
            .unique()
            .collect_vec();
        let (first, repeats, tried, excused) = Default::default();
        let mut outputs = Outputs {
            driver,
            baseline,
            original,
            files,
            first,
            repeats,
            tried,
            tolerance,
            excused,
        };
        let before = outputs.files.iter().map(|it| modified(it)).collect_vec();
        let mut first = outputs.results(&[])?;
        require_success("the run", &first[0])?;
        let is_written = outputs
            .files
            .iter()
            .zip(before)
            .map(|(it, before)| modified(it) != before)
            .collect_vec();
        first = first
            .into_iter()
            .zip([true].iter().chain(&is_written))
            .filter(|it| *it.1)
            .map(|it| it.0)
            .collect();
        outputs.files =
            outputs.files.into_iter().zip(is_written).filter(|it| it.1).map(|it| it.0).collect();
        if let Some(missing) = named.iter().find(|it| !outputs.files.contains(it)) {
            return Err(Error::new(&format!("the run does not write `{}`", missing.display())));
        } else if outputs.files.is_empty() && comparison::count_results(&first[0]) == 0 {
            warn(
                "only the exit status can be compared: name the run's output files with --compare",
            );
        }
        Ok(Outputs { first, ..outputs })
    }

    fn results(&self, variables: &[(OsString, OsString)]) -> Result<Results> {
        let before = self.files.iter().map(|it| modified(it)).collect_vec();
        let limit =
            GRACE + Duration::from_secs_f64(self.baseline.observed.seconds * SLOWDOWN_ALLOWED);
        let run = self.driver.run(variables, Some(limit))?;
        let files = self.files.iter().zip(before).map(|(path, before)| {
            let stdout = (modified(path) != before)
                .then(|| fs::read(path).ok())
                .flatten()
                .unwrap_or_default();
            Execution { usage: run.usage, stdout, stderr: Vec::new() }
        });
        let files = files.collect_vec();
        Ok([run].into_iter().chain(files).collect())
    }

    /// Runs what is built, and gives its first difference from the original if it has any.
    pub fn run(
        &mut self,
        variables: &[(OsString, OsString)],
    ) -> Result<std::result::Result<Execution, String>> {
        let mut results = self.results(variables)?;
        loop {
            match self.compare(&results) {
                Ok(excused) => {
                    self.excused.extend(excused);
                    return Ok(Ok(results.swap_remove(0)));
                }
                Err(_) if self.tried < CLOCK_STEPS.len() && results[0].succeeded() => {
                    self.repeat()?
                }
                Err(how) => return Ok(Err(how)),
            }
        }
    }

    fn compare(&self, results: &Results) -> std::result::Result<Vec<String>, String> {
        let mut excused = Vec::new();
        for (at, (first, other)) in self.first.iter().zip(results).enumerate() {
            let repeats = self.repeats.iter().map(|it| it[at].clone()).collect_vec();
            let named = |text: String| match at.checked_sub(1) {
                Some(file) => text.replacen(
                    "standard output",
                    &format!("`{}`", self.files[file].display()),
                    1,
                ),
                None => text,
            };
            let lines =
                comparison::compare(first, &repeats, other, self.tolerance).map_err(named)?;
            excused.extend(lines.iter().map(|it| named(it.to_string())));
        }
        Ok(excused)
    }

    /// Runs the original again, to see what varies by itself or with the clock.
    fn repeat(&mut self) -> Result<()> {
        let (step, built) = (
            CLOCK_STEPS[self.tried],
            Snapshot::take(self.driver, "aside", &self.baseline.observed.products)?,
        );
        self.tried += 1;
        let clocks = (step > 0)
            .then(|| Clocks::build(&self.baseline.built.compilations[0].compiler))
            .flatten();
        self.original.restore()?;
        let results = self.results(&clocks.as_ref().map_or(Vec::new(), |it| it.variables(step)));
        built.restore()?;
        let results = results?;
        if step == 0 && !self.first.iter().zip(&results).all(|(a, b)| comparison::correspond(a, b))
        {
            let help = "make the run repeatable, so that other builds can be compared with it";
            return Err(Error::with_help(
                "two runs of the original end differently, or give other numbers of lines",
                help,
            ));
        }
        self.repeats.extend(comparison::correspond(&self.first[0], &results[0]).then_some(results));
        Ok(())
    }

    /// Tells what was compared, and what could not be.
    pub fn tell(&self) {
        let files = self.files.iter().map(|it| format!(", `{}`", it.display())).join("");
        let tolerance = self
            .tolerance
            .map_or(String::new(), |it| format!(", with numbers at a tolerance of {it}"));
        self.driver.tell(&format!(
            "compared with the original: the exit status, the output{files}{tolerance}"
        ));
        if !self.excused.is_empty() {
            let more = self
                .excused
                .len()
                .checked_sub(MOST_LINES_LISTED)
                .filter(|&it| it > 0)
                .map(|it| format!("and {it} more lines"));
            let lines = self.excused.iter().take(MOST_LINES_LISTED).cloned().chain(more).join("\n");
            warn_with_note(
                "what changes with the clock, or from run to run of the original, could not be compared",
                &lines,
            );
        }
    }
}
