//! The file in which `tune` saves each region's choices, and which `--plan` replays.
//!
//! It holds options and no code. An entry names its region by the function and a fingerprint of the
//! region's tokens, so it survives changes of layout. One that no longer fits is never dropped in
//! silence. Format 1 is the plan of one file, and format 2 that of a `project`. See `docs/tuning.md`.

pub mod project;
#[cfg(test)]
mod tests;

use super::error::{Attempt, Error, Result};
use super::input::read_source;
use crate::diag::Span;
use crate::options::Options;
use crate::options::choices::{Choices, RegionKey};
use crate::report::diagnostic::Diagnostic;
use crate::report::document::{RegionReport, Report, Status};
use crate::report::source::{SourceFile, printable};
use annotate_snippets::Level;
use itertools::Itertools;
use project::ProjectPlan;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use toml::Spanned;

const FORMAT: i64 = 1;
const HEADER: &str = "# Choices for `polyloom opt --plan`, found by `polyloom tune`.\n";
const TUNE_AGAIN: &str = "run `polyloom tune` again";

/// All that every format has in common.
#[derive(Deserialize)]
struct Version {
    format: Spanned<i64>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    format: i64,
    /// The name of the C file, by which `polyloom cc` knows it among the sources of a build.
    file: Option<String>,
    #[serde(default, rename = "region", skip_serializing_if = "Vec::is_empty")]
    entries: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    function: String,
    fingerprint: Spanned<String>,
    #[serde(default)]
    choices: Choices,
}

impl Entry {
    fn key(&self) -> RegionKey {
        let fingerprint = self.fingerprint.get_ref().clone();
        RegionKey { function: self.function.clone(), fingerprint }
    }
}

/// The text of a plan for the C file at `source`.
pub fn text(source: &Path, regions: impl Iterator<Item = (RegionKey, Choices)>) -> Result<String> {
    let entry = |(RegionKey { function, fingerprint }, choices)| Entry {
        function,
        fingerprint: Spanned::new(0..0, fingerprint),
        choices,
    };
    let document =
        Document { format: FORMAT, file: name_of(source), entries: regions.map(entry).collect() };
    Ok(HEADER.to_owned() + &toml::to_string(&document).or_cannot("write the plan")?)
}

fn name_of(source: &Path) -> Option<String> {
    source.file_name().map(|name| name.to_string_lossy().into_owned())
}

pub struct PlanFile {
    saved: Saved,
    content: Content,
}

enum Content {
    File(Document),
    Project(ProjectPlan),
}

/// A build changes its directory, so a relative `path` is also looked for above that, and above the `source`.
pub fn locate(path: &Path, source: &Path) -> PathBuf {
    let starts = [Path::new("."), source].map(|it| it.canonicalize().unwrap_or_default());
    let others = starts.iter().flat_map(|it| it.ancestors()).map(|it| it.join(path));
    [path.to_owned()].into_iter().chain(others).find(|it| it.exists()).unwrap_or(path.into())
}

/// The file as it was read, for messages.
struct Saved {
    path: PathBuf,
    bytes: Vec<u8>,
}

impl PlanFile {
    pub fn read(path: &Path) -> Result<PlanFile> {
        PlanFile::parse(Saved { path: path.into(), bytes: read_source(path)? })
    }

    fn parse(saved: Saved) -> Result<PlanFile> {
        // The version comes first, since a later format may have keys that this one refuses.
        let Version { format } = saved.deserialize()?;
        if *format.get_ref() == project::FORMAT {
            return Ok(PlanFile { content: Content::Project(saved.deserialize()?), saved });
        } else if *format.get_ref() != FORMAT {
            let title = format!(
                "the plan has format {format}, and this polyloom reads formats {FORMAT} and {}",
                project::FORMAT
            );
            let help = format!("use a later polyloom, or {TUNE_AGAIN}");
            return Err(saved.error(format.span(), &title, "", &help));
        }
        let document: Document = saved.deserialize()?;
        if let Some(repeated) = document.entries.iter().duplicates_by(|entry| entry.key()).next() {
            let title = "the plan has two entries for one region";
            return Err(saved.error(repeated.fingerprint.span(), title, "", "remove one of them"));
        }
        Ok(PlanFile { saved, content: Content::File(document) })
    }

    pub fn path(&self) -> &Path {
        &self.saved.path
    }

    pub fn project(&self) -> Option<&ProjectPlan> {
        if let Content::Project(plan) = &self.content { Some(plan) } else { None }
    }

    /// Those of the plan of one file.
    fn entries(&self) -> &[Entry] {
        if let Content::File(document) = &self.content { &document.entries } else { &[] }
    }

    /// Whether the plan names the file at `source`, or is for any file.
    pub fn is_for(&self, source: &Path) -> bool {
        !matches!(&self.content, Content::File(Document { file: file @ Some(_), .. }) if *file != name_of(source))
    }

    fn choices(&self) -> BTreeMap<RegionKey, Choices> {
        self.entries().iter().map(|entry| (entry.key(), entry.choices.clone())).collect()
    }

    pub fn apply(&self, source: &Path, options: &mut Options) {
        match self.project() {
            Some(plan) => plan.apply(source, options),
            None => options.by_region = self.choices(),
        }
    }

    /// A line for each entry that was not carried out on the `regions` of a source. Only a build
    /// `takes_in` the functions of other files.
    pub fn remarks(&self, source: &Path, regions: &[RegionReport], takes_in: bool) -> String {
        let callers = self.project().map(|it| it.imports(source, &[]).1).unwrap_or_default();
        let keys = self
            .project()
            .map_or_else(|| self.choices().into_keys().collect(), |it| it.expected(source));
        let remark = |key: RegionKey| {
            let misfit = misfit(
                &key,
                &regions.iter().filter(|it| it.function == key.function).collect_vec(),
            )?;
            let (source, plan) = (source.display(), self.path().display());
            if !takes_in && callers.contains(&key.function) {
                return Some(format!(
                    "{source}: `{}` is planned without the functions of other files, which only `polyloom cc` takes in; `polyloom profile --plan {plan} --html` shows it with them\n",
                    key.function
                ));
            }
            Some(format!(
                "{source}: `{plan}` no longer fits `{}`, which gets the default choices: {misfit}; {TUNE_AGAIN}\n",
                key.function
            ))
        };
        printable(&keys.into_iter().filter_map(remark).unique().join(""))
    }

    /// Fails unless every entry for one file was carried out in the run that `report` tells of.
    pub fn require_followed(&self, report: &Report) -> Result<()> {
        let by_function = report.regions.iter().into_group_map_by(|region| &region.function);
        for entry in self.entries() {
            let neighbours = by_function.get(&entry.function).map_or(&[][..], Vec::as_slice);
            if let Some(misfit) = misfit(&entry.key(), neighbours) {
                let title = "the plan no longer fits the source";
                return Err(self.saved.error(entry.fingerprint.span(), title, &misfit, TUNE_AGAIN));
            }
        }
        Ok(())
    }
}

/// Why `entry` was not carried out on one of its function's `regions`.
fn misfit(entry: &RegionKey, regions: &[&RegionReport]) -> Option<String> {
    let function = &entry.function;
    let (own, others): (Vec<&RegionReport>, Vec<_>) =
        regions.iter().partition(|region| region.fingerprint.as_ref() == Some(&entry.fingerprint));
    if regions.is_empty() {
        return Some(format!("there is no function `{function}` with a region"));
    }
    if own.is_empty() {
        let lines = others.iter().map(|region| region.line).dedup().join(", ");
        return Some(format!(
            "the region has changed or is gone; `{function}` now has loops at line {lines}"
        ));
    }
    let refused = own.into_iter().find(|region| region.status == Status::Refused)?;
    Some(format!("the region at line {} is refused: {}", refused.line, refused.reason))
}

impl Saved {
    fn deserialize<T: DeserializeOwned>(&self) -> Result<T> {
        let malformed = |span, cause: &str| {
            let title = format!("the plan is malformed: {}", printable(cause));
            self.error(span, &title, "", &format!("correct it, or {TUNE_AGAIN}"))
        };
        let text = std::str::from_utf8(&self.bytes).map_err(|cause| {
            malformed(cause.valid_up_to()..cause.valid_up_to() + 1, "it is not UTF-8")
        })?;
        toml::from_str(text)
            .map_err(|cause| malformed(cause.span().unwrap_or_default(), cause.message()))
    }

    fn error(&self, at: Range<usize>, title: &str, note: &str, help: &str) -> Error {
        let file = SourceFile { path: &self.path, bytes: &self.bytes };
        Error::from(Diagnostic {
            place: Some((file, Span { start: at.start, end: at.end })),
            note: Some(note),
            help: Some(help),
            ..Diagnostic::new(Level::ERROR, title)
        })
    }
}
