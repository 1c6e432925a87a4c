//! How `check` and `tune` build, run and compare versions of the user's program.
//!
//! Every version is built with the same flags (`program`) and is run from a fresh process
//! (`measure`), or by the user's `runner`. A file without a `main` gets one from `driver`. What the original does is the
//! `reference`, and another version must end alike and print the same, apart from what also varies
//! between runs of the original. Whatever could not be compared is told to the user.

pub mod clocks;
pub mod comparison;
mod driver;
pub mod measure;
pub mod program;
pub mod reference;
pub mod runner;
pub mod tolerance;

use super::compiler::flags;
use super::error::{Error, Result, warn};
use super::input::{self, Input};
use super::process::{Ending, Execution};
use super::values::seconds;
use crate::front::platform::Platform;
use crate::pipeline::budget::supervised;
use crate::report::document::RegionReport;
use clocks::Clocks;
use program::{Builder, Invocation, Program};
use runner::Runner;
use std::cell::OnceCell;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::time::Duration;
use tolerance::Tolerance;

/// The optimized program is taken to hang after this much, plus a multiple of the original's time.
const GRACE: Duration = Duration::from_secs(30);
const SLOWDOWN_ALLOWED: u32 = 50;
pub const GIVE_SIZES: &str = "give the sizes with --param, or write a `main`";
pub const TIME_IS_LEFT_OUT: &str = "`kernel_seconds=` is taken as a time, and is not compared";

#[derive(clap::Args)]
pub struct Arguments {
    /// The arguments of one run, split as by a shell; repeat it for more runs
    #[arg(long = "args", value_name = "ARGUMENTS", allow_hyphen_values = true)]
    #[arg(value_parser = Invocation::parse, conflicts_with = "driver")]
    invocations: Vec<Invocation>,
    /// Give up on a run after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// With --reassociate or flags such as -Ofast, the relative difference that printed numbers may show
    #[arg(long, value_name = "RATIO", default_value_t)]
    pub tolerance: Tolerance,
    #[command(flatten)]
    driver: driver::Arguments,
    #[command(flatten)]
    pub input: input::Arguments,
}

/// The ways in which the programs are run.
pub struct Runs {
    pub invocations: Vec<Invocation>,
    /// Whether they are those of a driver.
    are_made_up: bool,
    timeout: Option<Duration>,
    /// Absent where the results must be the same to the last bit.
    pub tolerance: Option<Tolerance>,
    compiler: Vec<OsString>,
    clocks: OnceCell<Option<Clocks>>,
}

impl Arguments {
    /// A build for another machine needs a `runner`, and gets the `help` if it has none.
    pub fn load(&self, runner: Option<Runner>, help: &str) -> Result<(Input, Builder)> {
        let mut input = self.input.load()?;
        let platform = supervised(&input.path, b"\n", &input.options, Platform::read)
            .map_err(|fault| input.error(&fault))?;
        if !platform.runs_here && runner.is_none() {
            let title = "the compiler builds for another machine, so its programs cannot run here";
            return Err(Error::with_help(title, help));
        }
        let suits_host = runner.is_none() && !self.input.has_database();
        let mut builder = Builder::new(&input, platform, runner)?;
        if suits_host {
            builder.suit_host()?;
            if !builder.has_threads() && !input.options.serial {
                warn("the compiler has no OpenMP, so the programs run on one thread");
            }
        }
        // Macros can depend on the flags of the build.
        input.options.flags = flags::for_reading(&builder.flags());
        Ok((input, builder))
    }

    /// The runs, and the original program. The `builder` gets a driver for the functions of `regions`,
    /// if it needs one.
    pub fn runs(
        &self,
        builder: &mut Builder,
        input: &Input,
        regions: &[&RegionReport],
    ) -> Result<(Runs, Program)> {
        let interface = driver::interface(input)?;
        let (made_up, given) = match &self.invocations[..] {
            [] => (
                self.driver.install(builder, input, &interface, regions)?,
                vec![Invocation::default()],
            ),
            given => (None, given.to_vec()),
        };
        let are_made_up = made_up.is_some();
        // A library may hold the `main`, so its absence is a fault only once the build has failed.
        let original = builder.build("original", &input.source).map_err(|failure| {
            if are_made_up || !driver::lacks_main(input, &interface) {
                return failure;
            }
            let title = format!("`{}` has no `main` to give --args to", input.path.display());
            let help = "give the sizes with --param, or the file that has the `main` after `--`";
            Error::with_help(&title, help)
        })?;
        let runs = Runs {
            invocations: made_up.unwrap_or(given),
            are_made_up,
            timeout: self.timeout,
            tolerance: driver::may_round_differently(input, &interface).then_some(self.tolerance),
            compiler: input.options.compiler.clone(),
            // A preloaded library would reach the runner, and not the program.
            clocks: if builder.has_runner() { None.into() } else { OnceCell::new() },
        };
        Ok((runs, original))
    }
}

impl Runs {
    fn clocks(&self) -> Option<&Clocks> {
        self.clocks.get_or_init(|| Clocks::build(&self.compiler)).as_ref()
    }

    /// Whether the user's own program gives its kernel's time in the `run`.
    pub fn has_own_time(&self, run: &Execution) -> bool {
        !self.are_made_up && run.kernel_seconds().is_some()
    }

    /// Runs the original program. There is nothing to compare if it fails at made-up sizes.
    fn of_original(
        &self,
        original: &Program,
        invocation: &Invocation,
    ) -> Result<Option<Execution>> {
        let run = original.run(&invocation.words, self.timeout)?;
        let ended = format!("the original program {}{}", run.usage.ending, invocation.context());
        match run.usage.ending {
            // A function need not be defined at the sizes that were made up for it.
            _ if self.are_made_up && !run.succeeded() => {
                warn(&format!("{ended}; skipped"));
                Ok(None)
            }
            Ending::Signal(_) | Ending::TimedOut => Err(Error::new(&ended)),
            Ending::Exit(_) => Ok(Some(run)),
        }
    }

    /// The time after which the optimized program is killed, where the `original` took so long.
    pub fn limit(&self, original: Duration) -> Duration {
        self.timeout.unwrap_or(GRACE + original * SLOWDOWN_ALLOWED)
    }

    /// The end of a message that names the tolerance, if there is one.
    pub fn allowing(&self) -> String {
        self.tolerance.map_or(String::new(), |most| format!(" at a tolerance of {most}"))
    }
}

pub fn difference(context: &str, how: &str) -> Error {
    Error::with_note(&format!("the results differ{context}"), how)
}

/// The variables under which programs load a `library` before all others.
pub fn preloaded(library: &Path) -> [(OsString, OsString); 2] {
    let extended = |name: &str, own: &OsStr| {
        (
            name.into(),
            OsString::from_iter([own, ":".as_ref(), &env::var_os(name).unwrap_or_default()]),
        )
    };
    // The address sanitizer would refuse to be loaded after another library.
    [
        extended("LD_PRELOAD", library.as_ref()),
        extended("ASAN_OPTIONS", "verify_asan_link_order=0".as_ref()),
    ]
}
