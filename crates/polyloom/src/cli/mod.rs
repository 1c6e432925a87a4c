//! The command line: arguments, files, running programs and the exit status.
//!
//! A subcommand is one file with an `Arguments` and a `run`. `input` loads and optimizes the user's
//! file, `program` builds and runs versions of it, `comparison` judges them, and `output` writes.

mod check;
mod comparison;
mod compiler;
mod database;
mod error;
mod flags;
mod input;
mod manual;
mod measure;
mod opt;
mod output;
pub mod process;
mod program;
mod scratch;
mod settings;
mod stand_in;

use clap::{Parser, Subcommand};
use std::process::ExitCode;

/// Rewrites the loop nests of a C file to run faster and in less memory, with the same results.
#[derive(Parser)]
#[command(name = "polyloom", version, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const AFTER_HELP: &str = "$CC picks the C compiler.
Exit status: 0 done, 1 bad input or a failed check, 2 bad usage.";

#[derive(Subcommand)]
enum Command {
    /// Optimize a C file
    Opt(opt::Arguments),
    /// Build the original and the optimized program, run both, compare and time them
    Check(check::Arguments),
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page
    Man,
    #[command(hide = true)]
    Measure(measure::Arguments),
}

pub fn main() -> ExitCode {
    let outcome = match Cli::parse_from(input::with_long_std(std::env::args_os())).command {
        Command::Opt(arguments) => opt::run(&arguments),
        Command::Check(arguments) => check::run(&arguments),
        Command::Completions { shell } => manual::print_completions(shell),
        Command::Man => manual::print_page(),
        Command::Measure(arguments) => measure::run(&arguments),
    };
    outcome.map_or_else(error::Error::report, |()| ExitCode::SUCCESS)
}
