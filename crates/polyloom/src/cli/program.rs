//! Building and running versions of the user's program.

use super::clocks::Clocks;
use super::error::{Attempt, Error, Result, WRITE_TEMPORARY};
use super::input::Input;
use super::process::{self, Run};
use super::{compiler, flags, measure};
use crate::files::scratch::Scratch;
use crate::files::stand_in::StandIn;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

/// The user's flags come later, and so override these.
const FLAGS: [&str; 2] = ["-O3", "-ffp-contract=off"];
const FLAGS_IF_ACCEPTED: [&str; 2] = ["-march=native", "-fopenmp"];

/// Builds every version with the same flags.
pub struct Builder {
    compiler: Vec<OsString>,
    original: PathBuf,
    /// Those that go before the source.
    leading: Vec<OsString>,
    /// The user's flags, sources and libraries.
    trailing: Vec<OsString>,
    /// Text that follows the code of every version.
    suffix: String,
    /// The time after which a build is given up.
    pub limit: Option<Duration>,
    scratch: Scratch,
}

/// The arguments of one run, and how to name it.
#[derive(Clone, Default)]
pub struct Invocation {
    pub text: String,
    pub words: Vec<OsString>,
    /// Whether a driver makes it up, and has a larger one for the same function.
    pub is_preliminary: bool,
}

impl Invocation {
    pub fn parse(text: &str) -> std::result::Result<Invocation, &'static str> {
        let words = compiler::split(text.as_bytes()).ok_or("a quote is not closed")?;
        Ok(Invocation { text: text.into(), words, is_preliminary: false })
    }
}

pub struct Program {
    executable: PathBuf,
    _scratch: Scratch,
}

impl Builder {
    /// Also adds the flags of the build to the input's options, since macros can depend on them.
    pub fn new(input: &mut Input) -> Result<Builder> {
        let compiler = input.options.compiler.clone();
        let mut leading: Vec<OsString> = FLAGS.map(OsString::from).into();
        let scratch = Scratch::new().or_cannot(WRITE_TEMPORARY)?;
        for flag in FLAGS_IF_ACCEPTED {
            if accepts(&compiler, flag, &scratch)? {
                leading.push(flag.into());
            }
        }
        input.options.flags = flags::for_reading(&[&leading[..], &input.build_flags].concat());
        let (original, trailing) = (input.path.clone(), input.build_flags.clone());
        Ok(Builder {
            compiler,
            original,
            leading,
            trailing,
            suffix: String::new(),
            limit: None,
            scratch,
        })
    }

    pub fn has_threads(&self) -> bool {
        flags::enable_openmp(&[&self.leading[..], &self.trailing].concat())
    }

    /// Puts a `suffix` after the user's code, and links it with a `runtime` that has the `main`.
    pub fn add_driver(&mut self, suffix: &str, runtime: &str) -> Result<()> {
        let path = self.scratch.path().join("driver.c");
        std::fs::write(&path, runtime).or_cannot(WRITE_TEMPORARY)?;
        self.trailing.extend(["-Dmain=polyloom_driver_replaced".into(), "-w".into(), path.into()]);
        self.suffix = suffix.into();
        Ok(())
    }

    /// Builds `code` in the place of the user's file. `version` names it in an error.
    pub fn build(&self, version: &str, code: &[u8]) -> Result<Program> {
        let code = [code, self.suffix.as_bytes()].concat();
        let (stand_in, scratch) = (
            StandIn::new(&self.original, &code).or_cannot(WRITE_TEMPORARY)?,
            Scratch::new().or_cannot(WRITE_TEMPORARY)?,
        );
        let executable = scratch.path().join("program");
        let mut command = compiler::command(&self.compiler);
        command.args(&self.leading).args(stand_in.renamings(&self.leading)).arg(&stand_in.path);
        command.args(&self.trailing).args(["-lm", "-o"]).arg(&executable);
        let run = process::run(&mut command, self.limit)
            .map_err(|cause| compiler::not_started(&self.compiler, &cause))?;
        if !run.succeeded() {
            let title = format!("the {version} program does not build");
            return Err(Error::with_note(&title, String::from_utf8_lossy(&run.stderr).trim_end()));
        }
        Ok(Program { executable, _scratch: scratch })
    }
}

/// Whether a program can be compiled and linked with `flag`.
fn accepts(compiler: &[OsString], flag: &str, scratch: &Scratch) -> Result<bool> {
    let source = scratch.path().join("probe.c");
    std::fs::write(&source, "int main(void) { return 0; }\n").or_cannot(WRITE_TEMPORARY)?;
    let mut command = compiler::command(compiler);
    command.arg(flag).arg(&source).arg("-o").arg(scratch.path().join("probe"));
    let run = process::run(&mut command, None);
    Ok(run.map_err(|cause| compiler::not_started(compiler, &cause))?.succeeded())
}

impl Program {
    /// Runs in the current directory with no input, and is killed after `limit`.
    pub fn run(&self, arguments: &[OsString], limit: Option<Duration>) -> Result<Run> {
        measure::measured(&self.executable, arguments, &[], limit)
    }

    /// As `run`, with clocks that jump by about `step` seconds at each reading.
    pub fn run_with_clocks(
        &self,
        arguments: &[OsString],
        limit: Duration,
        clocks: &Clocks,
        step: u32,
    ) -> Result<Run> {
        measure::measured(&self.executable, arguments, &clocks.variables(step), Some(limit))
    }
}
