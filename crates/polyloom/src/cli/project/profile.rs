//! `polyloom profile`: where a project spends its time, and what polyloom does there.

use super::baseline::Baseline;
use super::driver::{Built, Driver, require_success};
use super::rows;
use super::session::{Orders, PageOrder, Stage};
use crate::cli::error::{Attempt, Result};
use crate::cli::output;
use crate::cli::paths::require_distinct;
use crate::cli::plan_file::PlanFile;
use crate::report::page::project::page;
use crate::report::profile::Profile;
use std::ffi::OsString;
use std::fs;
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;

pub const BUILD_HELP: &str =
    "A shell command that compiles the whole project anew through `polyloom cc`";
pub const RUN_HELP: &str = "A shell command that runs it on a typical input";

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(long, value_name = "COMMAND", help = BUILD_HELP)]
    build: OsString,
    #[arg(long, value_name = "COMMAND", help = RUN_HELP)]
    run: OsString,
    /// Build with this plan
    #[arg(long, value_name = "FILE.plan")]
    plan: Option<PathBuf>,
    #[command(flatten)]
    forms: Forms,
    /// Print no progress
    #[arg(short, long)]
    quiet: bool,
}

#[derive(clap::Args, Clone)]
pub struct Forms {
    /// Print the project's table as JSON
    #[arg(long)]
    pub json: bool,
    /// Also write that table as a page, with a page for each of its regions beside it
    #[arg(long, value_name = "OUT.html")]
    pub html: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    arguments.forms.check(arguments.plan.as_slice())?;
    arguments.plan.as_deref().map(PlanFile::read).transpose()?;
    let plan =
        arguments.plan.as_ref().map(path::absolute).transpose().or_cannot("find the plan")?;
    let driver = Driver::new(&arguments.build, &arguments.run, arguments.quiet)?;
    let outcome = Baseline::new(&driver).and_then(|baseline| {
        let (mut profile, _) = traced(&driver, &baseline, plan.clone())?;
        let pages = finish(&driver, plan, &mut profile, &arguments.forms)?;
        arguments.forms.write(&profile, &pages)
    });
    driver
        .interruption
        .signal()
        .map_or(outcome.map(|()| ExitCode::SUCCESS), |signal| Ok(interrupted(signal)))
}

pub fn interrupted(signal: u8) -> ExitCode {
    output::tell("interrupted; build the project again before you use it\n");
    ExitCode::from(128 + signal)
}

/// Builds as the user would, but with probes, and compares that with the baseline.
pub fn traced(
    driver: &Driver,
    baseline: &Baseline,
    plan: Option<PathBuf>,
) -> Result<(Profile, Built)> {
    driver.tell("building with polyloom, and with probes in the hot nests");
    let is_tuned =
        plan.is_some() || std::env::var("POLYLOOM_FLAGS").is_ok_and(|it| it.contains("--plan"));
    let orders =
        Orders { stage: Stage::Traced, shares: baseline.shares.clone(), plan, ..Orders::default() };
    let built = driver.build(orders, None)?;
    driver.tell("running that");
    let observed = driver.observe(&built, baseline.repeats, |variables| {
        let run = driver.run(variables, None)?;
        require_success("the run of the optimized program", &run).map(|()| run)
    })?;
    Ok((rows::profile(baseline, &built, &observed, is_tuned), built))
}

/// Leaves the project as an ordinary build does. Gives the pages of the regions, which the `profile` then names.
pub fn finish(
    driver: &Driver,
    plan: Option<PathBuf>,
    profile: &mut Profile,
    forms: &Forms,
) -> Result<Vec<(PathBuf, Vec<u8>)>> {
    driver.tell("building without probes");
    let nests = profile.nests.iter_mut().filter(|it| it.status.is_some() && forms.html.is_some());
    let nests: Vec<_> = nests.collect();
    let pages = nests.iter().map(|it| PageOrder {
        function: it.function.clone(),
        fingerprint: it.fingerprint.clone(),
        sizes: it.usual_sizes.clone(),
    });
    let built = driver.build(
        Orders { stage: Stage::Final, plan, pages: pages.collect(), ..Orders::default() },
        None,
    )?;
    let pages = nests.into_iter().enumerate().filter_map(|(number, nest)| {
        let (text, html) = (fs::read(built.session.page(number)).ok()?, forms.html.as_ref()?);
        let name = format!("{}-{}.html", html.file_stem()?.to_str()?, number + 1);
        nest.page = Some(name.clone());
        Some((html.with_file_name(name), text))
    });
    Ok(pages.collect())
}

impl Forms {
    /// Fails now if the page could not be written, or would replace one of the `others`.
    pub fn check(&self, others: &[PathBuf]) -> Result<()> {
        require_distinct(others, self.html.as_deref().as_slice())?;
        if self.html.as_deref() == Some(Path::new("-")) {
            return Err("it links to pages beside it, so it must be a file")
                .or_cannot("print the page");
        }
        self.html.as_deref().map_or(Ok(()), output::require_writable)
    }

    pub fn write(&self, profile: &Profile, pages: &[(PathBuf, Vec<u8>)]) -> Result<()> {
        let own = page(profile);
        let pages = pages.iter().map(|(path, text)| (&**path, &text[..]));
        output::write_all(
            &self.html.iter().map(|it| (&**it, own.as_bytes())).chain(pages).collect::<Vec<_>>(),
        )?;
        output::print(if self.json { output::json(profile)? } else { profile.text() })
    }
}
