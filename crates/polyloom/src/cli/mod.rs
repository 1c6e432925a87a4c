//! The command line: arguments, files, running programs and the exit status.
//!
//! A subcommand is one module with an `Arguments` and a `run`. It loads and optimizes the user's
//! file through `input`, and writes through `output`, which replaces a file whole or not at all.
//! `compiler` understands the C compiler's arguments, and `harness` builds, runs and compares
//! programs for `check` and `tune`. `project` runs the user's own build, for `profile` and `tune --build`.
//! A failure is an `Error`, which is printed once, by `main`.

mod cc;
mod check;
mod compiler;
mod draft;
mod error;
mod explain;
mod focus;
mod harness;
mod help;
mod hierarchy_file;
mod included;
mod input;
mod manual;
mod opt;
mod output;
mod paths;
mod plan_file;
mod preprocessor_flags;
pub mod process;
mod project;
mod schedules;
mod settings;
mod tradeoffs;
mod tune;
mod user_schedule;
mod values;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use harness::measure;
use std::ffi::OsString;
use std::process::ExitCode;

/// Rewrites the loop nests of a C file to run faster and in less memory, with the same results.
#[derive(Parser)]
#[command(name = "polyloom", version, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const AFTER_HELP: &str = "To start:
  polyloom check FILE.c          Would it be faster, and are the results the same?
  polyloom explain FILE.c        What would change, and why is a loop left alone?
  polyloom opt FILE.c -o OUT.c   Write the optimized file.
  make CC=\"polyloom cc\"          Optimize as part of a build.
  polyloom profile --build 'make -B CC=\"polyloom cc\"' --run ./app
                                 Where does a project spend its time?

$CC picks the C compiler.
Exit status: 0 done, 1 bad input or a failed check, 2 bad usage.";

#[derive(Subcommand)]
enum Command {
    /// Optimize a C file
    Opt(opt::Arguments),
    /// Tell what `opt` does to each region and why, and what other plans would cost
    Explain(explain::Arguments),
    /// Build the original and the optimized program, run both, compare and time them
    Check(check::Arguments),
    /// Build and run a project, and tell where its time goes and what polyloom does there
    Profile(project::profile::Arguments),
    /// Search for the fastest options of each region by timing them, and save them for --plan
    Tune(Box<tune::Arguments>),
    /// Print, count or list the legal one-dimensional schedules of a region, or emit one
    Schedules(schedules::Arguments),
    /// Stand in for the C compiler: make CC="polyloom cc"
    ///
    /// C sources are optimized on the way, and all else is passed through. The compiler is the first
    /// argument if that is a program, as for a launcher of CMake's; else $POLYLOOM_CC, $CC or cc.
    /// Optimizer options, --verbose among them, go in $POLYLOOM_FLAGS.
    #[command(disable_help_flag = true)]
    Cc {
        /// The compiler's arguments
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page
    Man,
    #[command(hide = true)]
    Measure(measure::Arguments),
}

/// Arranges that once memory runs out, a message is printed and a command, if any, takes over.
pub type LastResort = fn(message: String, command: &[OsString]);

pub fn main(when_memory_runs_out: LastResort) -> ExitCode {
    when_memory_runs_out(error::out_of_memory().plain_error(), &[]);
    let words: Vec<OsString> = std::env::args_os().collect();
    let outcome = match &words[..] {
        // No word after `cc` is polyloom's, not even `--` or `--help`.
        [_, name, arguments @ ..] if name == "cc" => cc::run(arguments, when_memory_runs_out),
        _ => {
            let matches = command().get_matches_from(preprocessor_flags::with_long_std(words));
            let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
            run(cli.command, when_memory_runs_out)
        }
    };
    outcome.unwrap_or_else(error::Error::report)
}

fn command() -> clap::Command {
    help::arranged(Cli::command().mut_subcommand("tune", tune::with_conflicts))
}

fn run(command: Command, when_memory_runs_out: LastResort) -> error::Result<ExitCode> {
    match command {
        Command::Opt(arguments) => opt::run(&arguments)?,
        Command::Explain(arguments) => explain::run(&arguments)?,
        Command::Check(arguments) => check::run(&arguments)?,
        Command::Schedules(arguments) => schedules::run(&arguments)?,
        Command::Profile(arguments) => return project::profile::run(&arguments),
        Command::Tune(arguments) => return tune::run(&arguments),
        Command::Cc { arguments } => return cc::run(&arguments, when_memory_runs_out),
        Command::Completions { shell } => manual::print_completions(shell)?,
        Command::Man => manual::print_page()?,
        Command::Measure(arguments) => measure::run(&arguments)?,
    }
    Ok(ExitCode::SUCCESS)
}
