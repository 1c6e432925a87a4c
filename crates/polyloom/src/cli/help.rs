//! The order of `--help`: the options that most users of a command need come before the rest.

use clap::{Arg, Command};

const MOST_NEEDED: [(&str, [&str; 5]); 5] = [
    ("opt", ["output", "compile-commands", "goal", "serial", "verbose"]),
    ("explain", ["function", "region", "details", "param", "html"]),
    ("check", ["args", "function", "param", "compile-commands", "serial"]),
    ("tune", ["build", "run", "budget", "output", "args"]),
    ("schedules", ["bound", "count", "list", "emit", "output"]),
];

pub fn arranged(command: Command) -> Command {
    command.mut_subcommands(|subcommand| {
        match MOST_NEEDED.iter().find(|(name, _)| *name == subcommand.get_name()) {
            Some((_, first)) => subcommand.mut_args(|argument| placed(argument, first)),
            None => subcommand,
        }
    })
}

/// clap prints the options that have no heading first.
fn placed(argument: Arg, first: &[&str]) -> Arg {
    match first.iter().position(|&name| argument.get_long() == Some(name)) {
        Some(rank) => argument.help_heading(None).display_order(rank),
        None if argument.is_positional() || argument.get_help_heading().is_some() => argument,
        None => argument.help_heading("Further options"),
    }
}
