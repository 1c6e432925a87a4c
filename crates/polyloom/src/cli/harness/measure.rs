//! Measures a program from a fresh process. Linux counts the starter's memory in a program's peak,
//! and a process that has just optimized a file is large.

use crate::cli::error::{Attempt, Result};
use crate::cli::process::{self, Execution};
use crate::cli::values::seconds;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(long, value_parser = seconds)]
    limit: Option<Duration>,
    /// NAME=VALUE, for the program alone
    #[arg(long)]
    variable: Vec<OsString>,
    program: PathBuf,
    #[arg(last = true)]
    arguments: Vec<OsString>,
}

/// Runs `program`, which lies in a scratch directory, through `polyloom measure`.
pub fn measured(
    program: &Path,
    arguments: &[OsString],
    variables: &[(OsString, OsString)],
    limit: Option<Duration>,
) -> Result<Execution> {
    let mut command = Command::new(env::current_exe().or_cannot("find polyloom itself")?);
    command.arg("measure").args(limit.map(|limit| format!("--limit={}", limit.as_secs_f64())));
    for (name, value) in variables {
        command.arg("--variable").arg([&**name, value].join(OsStr::new("=")));
    }
    command.arg(program).arg("--").args(arguments);
    let run = process::run(&mut command, None).or_cannot("run the program")?;
    let run = run.or_fail("cannot run the program")?;
    let usage = fs::read(usage_file(program)).or_cannot("read the measurement")?;
    Ok(Execution {
        usage: serde_json::from_slice(&usage).or_cannot("read the measurement")?,
        ..run
    })
}

pub fn run(Arguments { limit, variable, program, arguments }: &Arguments) -> Result<()> {
    let mut command = Command::new(program);
    // Versions of a program that print their own name must print the same.
    command.arg0(program.file_name().unwrap_or_default()).args(arguments);
    for variable in variable {
        let mut parts = variable.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
        command.envs(parts.next().zip(parts.next()));
    }
    let usage = process::supervise(&mut command, *limit).or_cannot("start it")?;
    let usage = serde_json::to_vec(&usage).or_cannot("save the measurement")?;
    fs::write(usage_file(program), usage).or_cannot("save the measurement")
}

fn usage_file(program: &Path) -> PathBuf {
    program.with_extension("usage")
}
