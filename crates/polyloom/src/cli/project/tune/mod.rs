//! `polyloom tune --build`: finds a project's plan by building and timing it. See `docs/projects.md`.
//!
//! A build is dear, so each round of the `search` tries new choices in all hot regions at once, and the
//! samples tell which of them gained. The `layout` turns choices into a plan, which is what each build gets.

mod layout;
mod search;

use super::attribution::{Map, time_of};
use super::baseline::Baseline;
use super::driver::Driver;
use super::outputs::{Outputs, Snapshot};
use super::profile::{self, Forms};
use super::rows;
use super::session::{Orders, Stage};
use crate::cli::error::{Attempt, Error, Result, WRITE_TEMPORARY, warn_with_note};
use crate::cli::harness::tolerance::Tolerance;
use crate::cli::output;
use crate::cli::plan_file::project::ProjectPlan;
use crate::report::profile::Profile;
use crate::report::source::printable;
use crate::report::summary::Detail;
use layout::Layout;
use search::Search;
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

/// A plan must take at most this share of the original's time, in the median of some pairs of runs.
const MARGIN: f64 = 0.98;
const FEWEST_PAIRS: usize = 3;
const MOST_PAIRS: usize = 11;
/// Fewer pairs settle a share below this.
const CLEAR: f64 = 0.8;
const FLAGS_THAT_ROUND: [&str; 4] =
    ["-Ofast", "-ffast-math", "-fassociative-math", "-funsafe-math-optimizations"];

pub struct Request<'a> {
    pub commands: [&'a OsString; 2],
    pub budget: Duration,
    pub output: &'a Path,
    pub compared: &'a [PathBuf],
    pub tolerance: Tolerance,
    pub forms: &'a Forms,
    pub detail: Option<Detail>,
}

struct Tuner<'a> {
    request: &'a Request<'a>,
    driver: &'a Driver,
    baseline: &'a Baseline,
    outputs: Outputs<'a>,
    layout: Layout,
    search: Search,
    /// The table of the first round, which tells what stands in the way of each nest.
    survey: Option<Profile>,
}

pub fn run(request: &Request) -> Result<ExitCode> {
    if request.output == Path::new("-") {
        return Err("its builds read it, so it must be a file").or_cannot("print a project's plan");
    }
    output::require_writable(request.output)?;
    request.forms.check(&[request.output.into()])?;
    let driver = Driver::new(
        request.commands[0],
        request.commands[1],
        request.detail == Some(Detail::Warnings),
    )?;
    let outcome =
        Baseline::new(&driver).and_then(|baseline| Tuner::new(request, &driver, &baseline)?.run());
    driver
        .interruption
        .signal()
        .map_or(outcome.map(|()| ExitCode::SUCCESS), |signal| Ok(profile::interrupted(signal)))
}

impl<'a> Tuner<'a> {
    fn new(request: &'a Request, driver: &'a Driver, baseline: &'a Baseline) -> Result<Tuner<'a>> {
        let mut flags = baseline.built.compilations.iter().flat_map(|it| &it.flags);
        let rounds = flags.any(|flag| FLAGS_THAT_ROUND.iter().any(|it| flag == it))
            || std::env::var("POLYLOOM_FLAGS").is_ok_and(|it| it.contains("--reassociate"));
        let outputs =
            Outputs::new(driver, baseline, request.compared, rounds.then_some(request.tolerance))?;
        Ok(Tuner {
            request,
            driver,
            baseline,
            outputs,
            layout: Layout::new(baseline),
            search: Search::default(),
            survey: None,
        })
    }

    fn run(mut self) -> Result<()> {
        let searched = self.rounds();
        if searched.is_err() && self.driver.interruption.signal().is_none() {
            return searched;
        }
        let mut plan = self.layout.plan(&self.search.winners(&self.baseline.observed.stacks));
        self.save(&plan)?;
        searched?;
        let path = Some(path::absolute(self.request.output).or_cannot("find the plan")?);
        let finish = |tuner: &Tuner, plan: &mut ProjectPlan| {
            let (mut table, built) = profile::traced(tuner.driver, tuner.baseline, path.clone())?;
            // The winners come from different rounds, and together they may cut a function otherwise.
            let regions = || built.compilations.iter().flat_map(|it| &it.regions).map(|it| &it.1);
            let exists = |function: &str, fingerprint: &str| {
                regions().any(|it| {
                    it.function == function && it.fingerprint.as_deref() == Some(fingerprint)
                })
            };
            if plan.drop_absent(exists) {
                tuner.save(plan)?;
            }
            tuner.survey.iter().for_each(|survey| rows::explain(&mut table, survey));
            let pages =
                profile::finish(tuner.driver, path.clone(), &mut table, tuner.request.forms)?;
            Result::Ok((table, pages))
        };
        let (mut table, mut pages) = finish(&self, &mut plan)?;
        let mut seconds = None;
        if !plan.functions.is_empty() {
            seconds = self.play_off()?;
            if seconds.is_none() {
                plan = ProjectPlan::new(Vec::new());
                self.save(&plan)?;
                (table, pages) = finish(&self, &mut plan)?;
            }
        }
        [table.original_seconds, table.optimized_seconds] =
            seconds.unwrap_or([table.original_seconds; 2]);
        self.outputs.tell();
        self.request.forms.write(&table, &pages)?;
        let name = self.request.output.display();
        self.driver.tell(&format!("to build with it: POLYLOOM_FLAGS=\"--plan {name}\""));
        Ok(())
    }

    fn save(&self, plan: &ProjectPlan) -> Result<()> {
        output::write_all(&[(self.request.output, plan.text()?.as_bytes())])?;
        let what = if plan.functions.is_empty() {
            "nothing was faster, so it leaves all as written"
        } else {
            "the best so far"
        };
        self.driver.tell(&format!("saved `{}`: {what}", self.request.output.display()));
        Ok(())
    }

    /// Tries choices until there are no more, or only the time for the last builds is left.
    fn rounds(&mut self) -> Result<()> {
        // The first round also fills the cache, so the quickest tells best what another will take.
        let mut cost = Duration::MAX;
        for number in 1.. {
            let share = self.best_share();
            let pairs = if share < CLEAR { 1 } else { FEWEST_PAIRS };
            let runs = self.baseline.observed.seconds * (1.0 + share) * pairs as f64;
            let runs = Duration::from_secs_f64(runs);
            let closing = cost.saturating_add(self.baseline.built.took + runs);
            let left = self
                .request
                .budget
                .saturating_sub(self.driver.start.elapsed())
                .saturating_sub(closing);
            if number > 1 && left < cost / 2 {
                self.driver.tell("a larger --budget would try more");
                break;
            }
            let Some(trying) =
                self.search.next_round(&self.baseline.observed.stacks, self.layout.has_threads)
            else {
                break;
            };
            self.driver.tell(&format!("round {number}: {trying}"));
            let start = Instant::now();
            self.round((number > 1).then(|| left + cost))?;
            cost = cost.min(start.elapsed());
        }
        Ok(())
    }

    fn round(&mut self, limit: Option<Duration>) -> Result<()> {
        let (driver, baseline, path) =
            (self.driver, self.baseline, self.driver.directory.join("trial.plan"));
        std::fs::write(&path, self.layout.trial(&self.search.current()).text()?)
            .or_cannot(WRITE_TEMPORARY)?;
        let orders = Orders {
            stage: Stage::Trial,
            shares: baseline.shares.clone(),
            plan: Some(path),
            ..Orders::default()
        };
        let built = match driver.build(orders, limit) {
            Err(_) if limit.is_some() && driver.interruption.signal().is_none() => {
                driver.tell("that build failed, or took too long");
                self.search.reject();
                return Ok(());
            }
            built => built?,
        };
        let map = Map::new(&built.compilations);
        self.search.meet(&map, &self.layout, &baseline.shares);
        let mut difference = None;
        let observed = driver.observe(&built, baseline.repeats, |variables| {
            self.outputs.run(variables)?.map_err(|how| Error::new(difference.insert(how)))
        });
        if let Some(how) = difference {
            let hint = "Fused multiply-adds may differ unless the build has -ffp-contract=off.";
            warn_with_note(
                "the results differ, so these choices are dropped or tried one by one",
                &printable(&format!("{how}\n{hint}")),
            );
            self.search.reject();
            return Ok(());
        }
        let observed = observed?;
        let table = rows::profile(baseline, &built, &observed, true);
        if self.request.detail == Some(Detail::Everything) {
            output::tell(&table.text());
        }
        self.survey.get_or_insert(table);
        self.search.learn(&map, &self.layout, &baseline.observed.stacks, &observed);
        let best = 1.0 / self.best_share();
        driver.tell(&format!(
            "  {:.2}x; the best of each region together make about {best:.2}x",
            baseline.observed.seconds / observed.seconds
        ));
        Ok(())
    }

    /// The share of the original's time that the best choices so far are likely to take together.
    fn best_share(&self) -> f64 {
        let stacks = &self.baseline.observed.stacks;
        (1.0 - self.search.winners(stacks).saved / time_of(stacks)).max(0.01)
    }

    /// Runs the original and the last build in turn. Gives their median times, if the latter is faster.
    fn play_off(&mut self) -> Result<Option<[f64; 2]>> {
        self.driver.tell("timing that against the original");
        let tuned = Snapshot::take(self.driver, "tuned", &self.baseline.observed.products)?;
        let outcome = self.pairs(&tuned);
        tuned.restore()?;
        let Some(mut pairs) = outcome? else { return Ok(None) };
        let [before, after] = median(&mut pairs);
        Ok((after <= MARGIN * before).then_some([before, after]))
    }

    /// Absent if the results differ.
    fn pairs(&mut self, tuned: &Snapshot) -> Result<Option<Vec<[f64; 2]>>> {
        let mut pairs = Vec::new();
        loop {
            let mut pair = [0.0; 2];
            for side in [pairs.len() % 2, 1 - pairs.len() % 2] {
                [&self.outputs.original, tuned][side].restore()?;
                match self.outputs.run(&[])? {
                    Ok(run) => pair[side] = run.usage.elapsed.as_secs_f64(),
                    Err(how) => {
                        warn_with_note(
                            "the results differ, so the plan is dropped",
                            &printable(&how),
                        );
                        return Ok(None);
                    }
                }
            }
            pairs.push(pair);
            let ([before, after], is_late) =
                (median(&mut pairs), self.driver.start.elapsed() > self.request.budget);
            let (is_clear, has_enough) = (after < CLEAR * before, pairs.len() >= FEWEST_PAIRS);
            if usize::from(is_clear) + usize::from(has_enough) + usize::from(is_late) >= 2
                || pairs.len() == MOST_PAIRS
            {
                return Ok(Some(pairs));
            }
        }
    }
}

/// The pair with the median ratio.
fn median(pairs: &mut [[f64; 2]]) -> [f64; 2] {
    pairs.sort_by(|a, b| (a[1] / a[0]).total_cmp(&(b[1] / b[0])));
    pairs[pairs.len() / 2]
}
