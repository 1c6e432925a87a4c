//! The new text of one source of a build.

use super::Context;
use super::cache::{self, Cache};
use super::neighbours::Neighbours;
use super::reading::Reading;
use crate::cli::compiler::flags;
use crate::cli::error::Result;
use crate::cli::included::{self, Part};
use crate::cli::input::{self, Input};
use crate::cli::project::session::{Import, PageOrder, Stage};
use crate::diag::Fault;
use crate::front::preprocess::included::{Inclusions, may_include_loops, may_include_marks};
use crate::front::{may_have_loops, may_have_marks};
use crate::options::{Options, Target};
use crate::pipeline::{self, Optimized, across};
use crate::report::document::{RegionReport, Report};
use crate::report::page::page;
use crate::report::source::{SourceFile, printable};
use crate::report::summary::{Detail, summary};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Instant;

#[derive(Default, Serialize, Deserialize)]
pub struct Outcome {
    /// Absent if the source stays as it is.
    #[serde(skip)]
    pub code: Option<Vec<u8>>,
    pub messages: String,
    /// Why its loops were not looked at.
    pub skipped: Option<String>,
    /// Each with the file that it lies in.
    pub regions: Vec<(PathBuf, RegionReport)>,
    pub imports: Vec<Import>,
    /// The number and the digest of each neighbour that was read.
    read: Vec<(usize, Option<String>)>,
    pub dependencies: Vec<PathBuf>,
}

struct Job<'a> {
    context: &'a Context<'a>,
    input: Input,
    neighbours: Neighbours,
    has_loops: bool,
    has_included: bool,
    /// Why the source is skipped if it turns out to mark no region.
    unmarked: Option<String>,
}

pub fn source(context: &Context, path: &Path) -> Result<Outcome> {
    let (call, source, plan) = (context.call, input::read_source(path)?, context.plan(path)?);
    let flags = flags::for_reading(&call.words);
    let mut options = Options { flags, ..context.environment.settings.options()? };
    let is_in_session = context.session.is_some_and(|it| it.orders.stage != Stage::Final);
    let project = plan.as_ref().filter(|it| it.project().is_some());
    let dependencies =
        Vec::from_iter(project.filter(|_| !is_in_session).map(|it| it.path().into()));
    let skip = |reason: &str| {
        Ok(Outcome {
            skipped: Some(reason.into()),
            dependencies: dependencies.clone(),
            ..Outcome::default()
        })
    };

    plan.iter().for_each(|plan| plan.apply(path, &mut options));
    let may_import = project.is_some() || context.environment.compile_commands.is_some();
    let (has_loops, mut has_included) =
        (may_have_loops(&source), may_include_loops(path, &source, &options));
    if !has_loops && !has_included && !may_import {
        return skip("it has no loops");
    }
    let has_marks =
        || may_have_marks(&source) || has_included && may_include_marks(path, &source, &options);
    let is_named = project.and_then(|it| it.project()).is_none_or(|it| it.names(path));
    if options.focus.is_exclusive && !is_named && !has_marks() {
        return skip("the plan leaves it as written");
    }
    let unmarked = (options.is_for_speed_alone() && call.level().is_none_or(flags::forgoes_speed))
        .then(|| {
            let level = call.level().map_or("no -O flag".into(), OsStr::to_string_lossy);
            format!("it marks no region, and a build with {level} does not ask for speed")
        });
    if let Some(reason) = &unmarked {
        if !has_marks() {
            return skip(reason);
        }
        has_included &= may_include_marks(path, &source, &options);
    }

    // The plan of one file names the regions that `opt` finds.
    let is_as_opt = plan.is_some() && project.is_none();
    options
        .flags
        .extend(call.dry_run().restrictions().chain(call.level().is_none().then(|| "-O0".into())));
    options.compiler = call.reader().into();
    options.known_to_compile = true;
    options.lacks_openmp =
        !is_as_opt && !flags::mention_openmp(&call.words) && !call.dry_run().mentions_openmp();
    options.selective = !context.environment.thorough && !is_as_opt;
    options.target_from_flags =
        options.target == Target::Native && !flags::target_this_machine(&call.words);
    options.serial |= !flags::enable_openmp(&call.words);
    if let Some(orders) = context.session.map(|it| &it.orders).filter(|_| is_in_session) {
        let text = String::from_utf8_lossy(&source);
        let mut shares = orders.shares.clone();
        shares.retain(|function, _| has_included || text.contains(function));
        options.focus.shares = Some(shares).filter(|it| !it.is_empty());
        options.focus.skips_cold = orders.stage == Stage::Trial;
    }
    let neighbours = Neighbours::of(context, plan.as_ref(), (path, &source), &options.flags)?;
    let detail = context.environment.settings.detail().unwrap_or(Detail::Faults);
    let (build_flags, schedule_files) = (call.words.clone(), Default::default());
    let input =
        Input { path: path.into(), source, options, build_flags, detail, schedule_files, plan };
    let job = Job { context, input, neighbours, has_loops, has_included, unmarked };
    let mut outcome = job.cached()?;
    let regions = outcome.regions.iter().map(|it| it.1.clone()).collect_vec();
    outcome.messages.extend(
        job.input.plan.iter().filter(|_| !is_in_session).map(|it| it.remarks(path, &regions, true)),
    );
    outcome.dependencies.extend(dependencies);
    job.write_pages(&outcome);
    Ok(outcome)
}

impl Job<'_> {
    fn reading(&self, neighbour: usize) -> Option<Reading> {
        let source = self.neighbours.sources.get(neighbour)?;
        Reading::of(self.context.call, &source.path, &source.flags)
    }

    fn cached(&self) -> Result<Outcome> {
        let (Input { path, source, options, detail, .. }, call) = (&self.input, self.context.call);
        let Some((cache, reading)) =
            Cache::open().and_then(|it| Some((it, Reading::of(call, path, &options.flags)?)))
        else {
            return self.fresh();
        };
        let settings =
            format!("{path:?} {options:?} {detail:?} {:?} {:?}", self.neighbours, call.dry_run());
        let key = cache::digest([
            cache::program().as_bytes(),
            settings.as_bytes(),
            reading.digest.as_bytes(),
            source,
        ]);
        let is_current = |it: &Outcome| {
            it.read.iter().all(|(at, digest)| self.reading(*at).map(|it| it.digest) == *digest)
        };
        if let Some(outcome) =
            cache.get(&key).and_then(|it| Outcome::decode(&it)).filter(is_current)
        {
            return Ok(outcome);
        }
        let start = Instant::now();
        let outcome = self.fresh()?;
        // What ran out of time may go otherwise on an idle machine, and a file may have been saved meanwhile.
        let is_repeatable = start.elapsed() < options.time_budget / 2 && reading.holds();
        outcome.encode().filter(|_| is_repeatable).iter().for_each(|entry| cache.put(&key, entry));
        Ok(outcome)
    }

    fn fresh(&self) -> Result<Outcome> {
        let Job { input, neighbours, .. } = self;
        let (mut outcome, mut across) = (Outcome::default(), across::Outcome::default());
        let mut optimize =
            |text: &[u8], options: &Options| self.optimize(text, options, &mut across);
        let is_verbose = input.detail == Detail::Everything;
        let is_planned = !input.options.focus.is_exclusive
            || !input.options.focus.functions.is_empty()
            || may_have_marks(&input.source)
            || self.has_included;
        let inclusions =
            self.has_included.then(|| Inclusions::read(&input.path, &input.source, &input.options));
        let inclusions = inclusions.flatten().filter(Inclusions::has_loops);
        let whole = inclusions.as_ref().and_then(|inclusions| {
            let left_out = |reason: String| {
                outcome
                    .messages
                    .extend(is_verbose.then(|| included::left_out(input, inclusions, &reason)))
            };
            included::optimize(input, inclusions, &mut optimize).map_err(left_out).ok()
        });
        let (mut code, mut parts) = match whole {
            Some(whole) => whole,
            None if is_planned
                && (self.has_loops || inclusions.is_some() || !neighbours.sources.is_empty()) =>
            {
                let Optimized { code, report } =
                    optimize(&input.source, &input.options).map_err(|fault| input.error(&fault))?;
                (code, vec![Part { file: input.file(), report }])
            }
            None => {
                let reason = if is_planned {
                    "it has no loops, and uses none of a file that it includes"
                } else {
                    "the plan leaves its loops as written"
                };
                outcome.skipped = Some(reason.into());
                (input.source.clone(), Vec::new())
            }
        };
        // This build may skip the marks.
        if self.unmarked.is_some()
            && !parts.iter().flat_map(|it| &it.report.regions).any(|it| it.marked)
        {
            (outcome.skipped, code, parts) =
                (self.unmarked.clone(), input.source.clone(), Vec::new());
        }
        for Part { file, report } in parts {
            outcome.messages += &summary(&report, file, input.detail);
            outcome.regions.extend(report.regions.into_iter().map(|it| (file.path.into(), it)));
        }
        self.note_imports(across, &mut outcome);
        if !neighbours.exports.is_empty() {
            let markers = across::markers(
                &input.path,
                &input.source,
                &input.options,
                neighbours.exports.clone(),
            );
            let markers = markers.map_err(|fault| input.error(&fault))?;
            if !markers.is_empty() {
                code.extend(format!("\n\n{markers}").bytes());
            }
        }
        Ok(Outcome { code: Some(code).filter(|code| *code != input.source), ..outcome })
    }

    /// With the neighbours' functions if that gains, and otherwise on its own.
    fn optimize(
        &self,
        text: &[u8],
        options: &Options,
        across: &mut across::Outcome,
    ) -> std::result::Result<Optimized, Fault> {
        let Neighbours { sources, callers, .. } = &self.neighbours;
        if !sources.is_empty() {
            *across =
                across::with_imports(&self.input.path, text, options, sources, callers.clone());
        }
        across
            .optimized
            .take()
            .map_or_else(|| pipeline::optimize(&self.input.path, text, options), Ok)
    }

    fn note_imports(&self, across: across::Outcome, outcome: &mut Outcome) {
        let (path, sources) = (self.input.path.display(), &self.neighbours.sources);
        let taken = across.imports.iter().map(|it| {
            format!(
                "`{}` takes in `{}` of `{}`",
                it.caller,
                it.callee,
                sources[it.source].path.display()
            )
        });
        if self.input.detail == Detail::Everything {
            outcome.messages.extend(
                taken.chain(across.remarks).map(|it| printable(&format!("{path}: {it}\n"))),
            );
        }
        for number in across.read {
            let (digest, files) = self.reading(number).map(|it| (it.digest, it.files)).unzip();
            outcome.read.push((number, digest));
            outcome.dependencies.extend(files.into_iter().flatten());
        }
        let import = |it: across::Import| Import {
            caller: it.caller,
            callee: it.callee,
            path: sources[it.source].path.clone(),
            gains_anyway: it.gains_anyway,
        };
        outcome.imports = across.imports.into_iter().map(import).collect();
    }

    /// The pages of those regions that a session asks for. A page that fails is only missing.
    fn write_pages(&self, outcome: &Outcome) {
        let Some(session) = self.context.session else { return };
        for (number, PageOrder { function, fingerprint, sizes }) in
            session.orders.pages.iter().enumerate()
        {
            let is_meant =
                |it: &RegionReport| it.function == *function && it.fingerprint == *fingerprint;
            if !outcome.regions.iter().any(|it| is_meant(&it.1)) {
                continue;
            }
            let mut options = Options {
                explain: true,
                illustrate: true,
                sizes: sizes.clone(),
                ..self.input.options.clone()
            };
            options.focus.functions.retain(|it| it == function);
            (options.focus.others, options.focus.is_exclusive) = ([function.clone()].into(), true);
            let inclusions = self
                .has_included
                .then(|| Inclusions::read(&self.input.path, &self.input.source, &options));
            let is_included =
                outcome.regions.iter().any(|it| is_meant(&it.1) && it.0 != self.input.path);
            let joined = inclusions.flatten().filter(|_| is_included).and_then(|it| it.joined());
            let (text, mut across) = (
                joined.map_or(self.input.source.clone(), |it| it.text),
                across::Outcome::default(),
            );
            let Ok(optimized) = self.optimize(&text, &options, &mut across) else { continue };
            let (text, report) = across.whole.unwrap_or((text, optimized.report));
            let regions =
                report.regions.iter().filter(|it| is_meant(it)).take(1).cloned().collect();
            let file = SourceFile { path: &self.input.path, bytes: &text };
            let _ = std::fs::write(session.page(number), page(&Report { regions, ..report }, file));
        }
    }
}

impl Outcome {
    /// A line of JSON, and then any code.
    fn encode(&self) -> Option<Vec<u8>> {
        Some(
            [serde_json::to_vec(self).ok()?, b"\n".into(), self.code.clone().unwrap_or_default()]
                .concat(),
        )
    }

    fn decode(entry: &[u8]) -> Option<Outcome> {
        let (head, code) = entry.splitn(2, |&byte| byte == b'\n').collect_tuple()?;
        Some(Outcome {
            code: Some(code.to_vec()).filter(|it| !it.is_empty()),
            ..serde_json::from_slice(head).ok()?
        })
    }
}
