//! `polyloom tune`: searches each region's options by building and timing. See `docs/tuning.md`.
//!
//! A candidate is only a set of options, so it is verified like any other output and can be replayed
//! from a plan file. It is saved only if it gave the original's results and beat the default.
//!
//! `space` lists the options to try, and `search` decides their order and the winner. `workshop`
//! builds the candidates, and `trial` runs them against the original.

mod search;
pub mod space;
#[cfg(test)]
mod tests;
mod trial;
mod workshop;

use super::error::{Error, Result};
use super::input::Input;
use super::paths::require_distinct;
use super::plan_file::{self, PlanFile};
use super::project::{
    self,
    profile::{BUILD_HELP, Forms, RUN_HELP},
};
use super::values::seconds;
use super::{harness, output};
use crate::options::choices::{Choices, RegionKey};
use crate::report::document::{RegionReport, Status};
use crate::report::source::printable;
use crate::report::summary::Detail;
use itertools::Itertools;
use search::{Found, Search};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};
use trial::Trial;
use workshop::{Tally, Workshop};

const CANNOT_TIME: &str = "`tune` times programs, so run it on the target itself; \
    `polyloom check --runner` compares their results from here";

#[derive(clap::Args)]
#[group(id = "tune")]
#[command(mut_arg("file", |file| file.required(false).required_unless_present("build")))]
pub struct Arguments {
    #[arg(long, value_name = "COMMAND", help = BUILD_HELP, requires = "run")]
    build: Option<OsString>,
    #[arg(long, value_name = "COMMAND", help = RUN_HELP, requires = "build")]
    run: Option<OsString>,
    /// With --run, also compare this file that the program writes
    #[arg(long, value_name = "FILE", requires = "build")]
    compare: Vec<PathBuf>,
    #[command(flatten)]
    forms: Forms,
    /// How long to take, builds included
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "60")]
    budget: Duration,
    /// Where to write the choices; - is standard output [default: the C file's name with .plan, or polyloom.plan]
    #[arg(short, long, value_name = "FILE.plan")]
    output: Option<PathBuf>,
    #[command(flatten)]
    program: harness::Arguments,
}

/// The options that go with `--build`. A project's builds take all others from `$POLYLOOM_FLAGS`.
const FOR_PROJECTS: [&str; 10] = [
    "build",
    "run",
    "compare",
    "json",
    "html",
    "budget",
    "output",
    "tolerance",
    "quiet",
    "verbose",
];

pub fn with_conflicts(command: clap::Command) -> clap::Command {
    let ids = command.get_arguments().map(|it| it.get_id().clone());
    let others = ids.filter(|id| !FOR_PROJECTS.contains(&id.as_str())).collect_vec();
    let command = command.mut_arg("build", |it| it.conflicts_with_all(others));
    ["json", "html"]
        .into_iter()
        .fold(command, |command, id| command.mut_arg(id, |it| it.requires("build")))
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let Some((build, run)) = arguments.build.as_ref().zip(arguments.run.as_ref()) else {
        return tune_file(arguments);
    };
    project::tune::run(&project::tune::Request {
        commands: [build, run],
        budget: arguments.budget,
        output: arguments.output.as_deref().unwrap_or("polyloom.plan".as_ref()),
        compared: &arguments.compare,
        tolerance: arguments.program.tolerance,
        forms: &arguments.forms,
        detail: arguments.program.input.detail(),
    })
}

fn tune_file(arguments: &Arguments) -> Result<ExitCode> {
    let start = Instant::now();
    let (mut input, mut builder) = arguments.program.load(None, CANNOT_TIME)?;
    if input.plan.as_ref().is_some_and(|plan| plan.project().is_some()) {
        return Err(Error::with_help(
            "that is the plan of a project",
            "tune it with --build and --run",
        ));
    }
    if input.options.schedule.is_some() || input.options.transform.is_some() {
        let help = "`polyloom check` times an order of your own";
        return Err(Error::with_help("`tune` takes no --schedule or --transform", help));
    }
    let path = arguments.output.clone().unwrap_or_else(|| input.path.with_extension("plan"));
    // A plan that the search starts from may be replaced by its result.
    let mut read = arguments.program.input.files();
    read.retain(|file| Some(file.as_path()) != input.plan.as_ref().map(PlanFile::path));
    require_distinct(&read, &[&path])?;
    output::require_writable(&path)?;
    input.options.serial |= !builder.has_threads();

    let planning = Instant::now();
    let default = input.optimize()?;
    let planning = planning.elapsed();
    let modelled = tunable(&input, &default.report.regions)
        .inspect_err(|_| input.summarize(&default.report))?;
    let regions = modelled.iter().filter_map(|region| region.key()).unique().collect_vec();
    let (runs, original) = arguments.program.runs(&mut builder, &input, &modelled)?;
    let trial = Trial::new(&original, &runs)?;
    let original_seconds = trial.original_seconds;

    let mut workshop = Workshop::new(&input, builder, trial, &regions, start, planning);
    let (default, default_seconds, run_cost) = workshop.calibrate(default)?;
    trial::warn_if_short(default_seconds.max(original_seconds));
    workshop.open(arguments.budget)?;
    let fixed = Choices::made_by(&input.options);
    let first = |key| match input.options.by_region.get(key) {
        Some(own) => {
            Choices { as_written: own.as_written, ..Choices::made_by(&own.apply(&input.options)) }
        }
        None => fixed.clone(),
    };
    let default = (regions.iter().map(first).collect(), default);
    let found = Search::new(&mut workshop, arguments.budget, default, run_cost).run(&fixed);
    let (tally, signal) = workshop.close()?;

    let text = plan_file::text(&input.path, regions.iter().cloned().zip(found.choices.clone()))?;
    output::write_all(&[(&path, text.as_bytes())])?;
    if input.detail != Detail::Warnings {
        let seconds = [original_seconds, default_seconds];
        output::tell(&summary(&regions, &found, &tally, seconds, signal.is_some(), &path));
    }
    Ok(signal.map_or(ExitCode::SUCCESS, |signal| ExitCode::from(128 + signal)))
}

/// The regions that have a model, those that the default rewrites first.
fn tunable<'a>(input: &Input, regions: &'a [RegionReport]) -> Result<Vec<&'a RegionReport>> {
    let modelled = regions.iter().filter(|region| region.status != Status::Refused);
    let modelled =
        modelled.sorted_by_key(|region| region.status != Status::Optimized).collect_vec();
    if modelled.is_empty() {
        let title = format!("`{}` has no region to tune", input.path.display());
        let help = "`polyloom opt --verbose` tells why loops are left alone";
        return Err(Error::with_help(&title, help));
    }
    Ok(modelled)
}

/// A line for each region that has choices, in the notation of the plan.
fn describe(regions: &[RegionKey], choices: &[Choices]) -> String {
    let line = |(key, choices): (&RegionKey, &Choices)| {
        let text = toml::to_string(choices).ok().filter(|text| !text.is_empty())?;
        Some(printable(&format!("{}: {}", key.function, text.lines().join(", "))))
    };
    regions.iter().zip(choices).filter_map(line).join("\n")
}

fn summary(
    regions: &[RegionKey],
    found: &Found,
    Tally { built, wrong, hung }: &Tally,
    [original, default]: [f64; 2],
    is_interrupted: bool,
    path: &Path,
) -> String {
    let ending = match (is_interrupted, found.is_complete) {
        (true, _) => "interrupted, so the best so far is kept without a play-off",
        (false, true) => "the search is complete",
        (false, false) => "a larger --budget would try more",
    };
    let mut text =
        format!("candidates: {built} built, {wrong} wrong, {hung} out of time; {ending}\n");
    text += &format!("original {original:10.6} s\ndefault  {default:10.6} s\n");
    text += &match found.speed_up {
        Some(gain) => format!(
            "tuned    {:10.6} s, {gain:.2}x as fast as the default, with\n{}\n",
            default / gain,
            describe(regions, &found.choices)
        ),
        None if *built == 0 && !found.is_complete && !is_interrupted => "the budget ran out before any candidate was tried\n".into(),
        None if original < default => {
            "the original was faster in one run, but no candidate beat the default in enough of them\n".into()
        }
        None => "nothing was clearly faster than the default\n".into(),
    };
    if path != Path::new("-") {
        text += &printable(&format!("saved as `{}`, for `polyloom opt --plan`\n", path.display()));
    }
    text
}
