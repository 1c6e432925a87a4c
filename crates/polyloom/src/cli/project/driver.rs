//! Runs the user's commands: the build under a session's orders, and the program under the sampler.

use super::sampler::Sampler;
use super::session::{self, Compilation, Orders, Session};
use super::symbols::{self, Stack};
use crate::cli::error::{Attempt, Error, Result, WRITE_TEMPORARY};
use crate::cli::output;
use crate::cli::process::{self, Execution, Interruption};
use crate::files::scratch::Scratch;
use crate::report::source::{decode, printable};
use crate::target::probes::Record;
use itertools::Itertools;
use std::cell::OnceCell;
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant, SystemTime};

/// A file system may round the time of a file down by this much.
const CLOCK_SLACK: Duration = Duration::from_secs(2);
/// Of a failing command's output.
const LINES_SHOWN: usize = 60;

pub struct Driver {
    build: OsString,
    pub run: OsString,
    pub directory: PathBuf,
    pub interruption: Interruption,
    is_quiet: bool,
    pub start: Instant,
    sampler: OnceCell<Sampler>,
    _scratch: Scratch,
}

pub struct Built {
    pub session: Session,
    pub compilations: Vec<Compilation>,
    pub took: Duration,
    began: SystemTime,
}

/// Some runs of one build, in batches of the same length.
pub struct Observed {
    pub stacks: Vec<Stack>,
    pub records: Vec<Record>,
    /// The programs and libraries that were sampled, and that the build has made.
    pub products: Vec<PathBuf>,
    /// The least time of a run.
    pub seconds: f64,
}

/// So many batches of so many runs.
#[derive(Clone, Copy)]
pub struct Repeats {
    pub batches: usize,
    pub runs: usize,
}

impl Driver {
    pub fn new(build: &OsString, run: &OsString, is_quiet: bool) -> Result<Driver> {
        let scratch = Scratch::new().or_cannot(WRITE_TEMPORARY)?;
        Ok(Driver {
            build: build.clone(),
            run: run.clone(),
            directory: path::absolute(scratch.path()).or_cannot(WRITE_TEMPORARY)?,
            interruption: Interruption::listen().or_cannot("listen for Ctrl-C")?,
            is_quiet,
            start: Instant::now(),
            sampler: OnceCell::new(),
            _scratch: scratch,
        })
    }

    pub fn tell(&self, step: &str) {
        if !self.is_quiet {
            output::tell(&printable(&format!("{:4} s  {step}\n", self.start.elapsed().as_secs())));
        }
    }

    fn shell(
        &self,
        line: &OsString,
        variables: &[(OsString, OsString)],
        limit: Option<Duration>,
    ) -> Result<Execution> {
        let mut command = Command::new("/bin/sh");
        command.arg("-c").arg(line).envs(variables.iter().cloned());
        let run =
            process::run_group(&mut command, limit, &self.interruption).or_cannot("run /bin/sh")?;
        self.interruption.signal().map_or(Ok(run), |_| Err(Error::new("interrupted")))
    }

    pub fn build(&self, orders: Orders, limit: Option<Duration>) -> Result<Built> {
        let (session, began) = (Session::open(&self.directory, orders)?, SystemTime::now());
        let run = self.shell(
            &self.build,
            &[(session::VARIABLE.into(), self.directory.clone().into())],
            limit,
        )?;
        require_success("the build", &run)?;
        let compilations = session.compilations();
        if compilations.is_empty() {
            let help = "it must compile every file each time, as `make -B CC=\"polyloom cc\"` does";
            return Err(Error::with_help(
                "the build compiled no C source through `polyloom cc`",
                help,
            ));
        }
        Ok(Built { session, compilations, took: run.usage.elapsed, began })
    }

    pub fn run(
        &self,
        variables: &[(OsString, OsString)],
        limit: Option<Duration>,
    ) -> Result<Execution> {
        self.shell(&self.run, variables, limit)
    }

    /// Samples the program as it is built. `each` runs it once, with the variables that it is given.
    pub fn observe(
        &self,
        built: &Built,
        Repeats { batches, runs }: Repeats,
        mut each: impl FnMut(&[(OsString, OsString)]) -> Result<Execution>,
    ) -> Result<Observed> {
        let sampler = match self.sampler.get() {
            Some(sampler) => sampler,
            None => {
                let sampler = Sampler::build(&built.compilations[0].compiler, &self.directory)?;
                self.sampler.get_or_init(|| sampler)
            }
        };
        let (mut samples, mut records, mut seconds) = (Vec::new(), Vec::new(), f64::INFINITY);
        for batch in (0..batches).flat_map(|batch| vec![batch; runs]) {
            seconds = seconds.min(each(&sampler.begin()?)?.usage.elapsed.as_secs_f64());
            let own;
            (own, records) = sampler.end()?;
            samples.extend(own.into_iter().map(|it| (batch, it)));
        }
        let modules = samples.iter().flat_map(|it| &it.1.frames).map(|it| &it.0).unique();
        let products = modules.filter(|it| built.has_made(it)).cloned().collect_vec();
        Ok(Observed { stacks: symbols::stacks(&samples, &products)?, records, products, seconds })
    }
}

impl Built {
    pub fn has_made(&self, path: &Path) -> bool {
        path.metadata()
            .and_then(|it| it.modified())
            .is_ok_and(|time| time + CLOCK_SLACK >= self.began)
    }
}

/// Fails with the end of the command's own output.
pub fn require_success(what: &str, run: &Execution) -> Result<()> {
    if run.succeeded() {
        return Ok(());
    }
    for stream in [&run.stdout, &run.stderr] {
        output::tell(
            &decode(stream).lines().tail(LINES_SHOWN).map(|line| format!("{line}\n")).join(""),
        );
    }
    Err(Error::new(&format!("{what} {}", run.usage.ending)))
}
