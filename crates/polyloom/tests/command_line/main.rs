//! The commands as a user meets them, above all where something goes wrong.

mod cc;
mod check;
mod dumps;
mod exhaustion;
mod explain;
mod faithful;
mod fast_math;
mod included;
mod limits;
mod opt;
mod output;
mod plan;
mod pricing;
mod tune;

#[path = "../support/mod.rs"]
pub mod support;

use assert_cmd::Command;
use support::project::{KERNEL, Project, has};

const GOALS: [&str; 2] = ["--goal speed", "--goal memory"];

/// gcc, and clang where it is installed.
fn compilers() -> Vec<&'static str> {
    let runs = |name: &&str| Command::new(name).arg("--version").ok().is_ok();
    ["gcc"].into_iter().chain(["clang", "clang-19"].into_iter().find(runs)).collect()
}

#[test]
fn bad_usage_exits_with_2() {
    let project = Project::new();
    for (arguments, message) in [
        ("", "Usage"),
        ("optimise k.c", "unrecognized subcommand"),
        ("opt", "<FILE>"),
        ("opt k.c -O3", "-- -O"),
        ("opt k.c --scheduler best", "two-phase"),
        ("opt k.c --tile-sizes 8,0", "--tile-sizes"),
        ("opt k.c --tile-sizes 8 --no-tile", "cannot be used with"),
        ("opt k.c --coefficient-bound 0", "--coefficient-bound"),
        ("opt k.c --time-budget nan", "positive number"),
        ("check k.c --args \"'\"", "quote"),
    ] {
        project.fails(&format!("polyloom {arguments}"), 2, message);
    }
}

#[test]
fn the_manual_page_and_the_completions_know_the_options() {
    let project = Project::new();
    let page = project.succeeds("polyloom man").stdout;
    has(&page, ".SH \"POLYLOOM CC\"");
    has(&page, r"tile\-sizes");
    for shell in ["bash", "zsh", "fish"] {
        has(&project.succeeds(&format!("polyloom completions {shell}")).stdout, "scheduler");
    }
}

#[test]
fn help_puts_five_options_before_the_rest() {
    let project = Project::new();
    for command in ["opt", "explain", "check", "tune", "schedules"] {
        let help = project.succeeds(&format!("polyloom {command} -h")).stdout;
        let first = help.split("\n\n").nth(3).unwrap();
        let options = first.lines().filter(|line| line.trim_start().starts_with('-'));
        assert!(first.starts_with("Options:"), "{help}");
        assert_eq!(options.filter(|line| !line.contains("--help")).count(), 5, "{help}");
    }
}
