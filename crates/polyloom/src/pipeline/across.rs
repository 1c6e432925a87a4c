//! The steps for a file that may take in functions from others: join, optimize as usual, and tell of
//! the result in terms of the file as it is written.

use super::budget::supervised;
use super::{Optimized, optimize};
use crate::diag::Fault;
use crate::front::Unit;
use crate::front::imports::{self, Joined, Library, Origin, Search, Twin};
use crate::options::Options;
use crate::options::project::Source;
use crate::report::document::{Place, RegionReport, Report, Status};
use crate::report::source::SourceLines;
use std::collections::BTreeSet;
use std::path::Path;

#[derive(Default)]
pub struct Outcome {
    /// Absent if no function gains by the others.
    pub optimized: Option<Optimized>,
    /// The text that was optimized, and the report in its terms.
    pub whole: Option<(Vec<u8>, Report)>,
    pub imports: Vec<Import>,
    /// The numbers of the sources that were read.
    pub read: Vec<usize>,
    pub remarks: Vec<String>,
}

/// A function that gains by seeing one of another file.
pub struct Import {
    pub caller: String,
    pub callee: String,
    pub source: usize,
    pub gains_anyway: bool,
}

/// The lines to put after a file, by which other files know these of its functions.
pub fn markers(
    path: &Path,
    source: &[u8],
    options: &Options,
    functions: Vec<String>,
) -> Result<String, Fault> {
    let options = Options { is_for_import: true, ..options.clone() };
    supervised(path, source, &options, move |path, source, options| {
        Ok(Library::new(Unit::read(path, source, options)?, options).markers(&functions))
    })
}

/// Only the `callers` get twins. Without any, a first round finds those that gain.
pub fn with_imports(
    path: &Path,
    source: &[u8],
    options: &Options,
    sources: &[Source],
    callers: Option<BTreeSet<String>>,
) -> Outcome {
    let is_trial = callers.is_none();
    let search = search(path, source, options, sources, callers);
    let Search { joined, read, remarks } = search.unwrap_or_default();
    let mut outcome = Outcome { read, remarks, ..Outcome::default() };
    let Some(joined) = joined else { return outcome };
    let mut own = Options { imported: joined.imported.clone(), ..options.clone() };
    own.unused_functions.extend(joined.copies.iter().cloned());
    if is_trial {
        own.focus.is_exclusive = true;
        own.focus.others = joined.twins.iter().map(|it| it.function.clone()).collect();
    }
    // An original runs only where its twin cannot, which a plan has measured not to happen.
    if own.focus.is_exclusive {
        own.unused_functions.extend(joined.twins.iter().map(|it| it.function.clone()));
    }
    let Optimized { code, report: whole } = match optimize(path, &joined.text.bytes, &own) {
        Ok(optimized) => optimized,
        Err(fault) => {
            outcome.remarks.push(format!(
                "the functions of other files do not fit into it: {}",
                fault.message
            ));
            return outcome;
        }
    };
    let report = relocated(&whole, &joined, source);
    let useful = joined.twins.iter().filter(|twin| gains(twin, &joined.twins, &report));
    for Twin { function, imports, gains_anyway, .. } in useful {
        let import = |(callee, source): &(String, usize)| Import {
            caller: function.clone(),
            callee: callee.clone(),
            source: *source,
            gains_anyway: *gains_anyway,
        };
        outcome.imports.extend(imports.iter().map(import));
    }
    if is_trial && !outcome.imports.is_empty() {
        let callers = outcome.imports.iter().map(|it| it.caller.clone()).collect();
        let last = with_imports(path, source, options, sources, Some(callers));
        return Outcome { read: outcome.read, remarks: outcome.remarks, ..last };
    } else if !is_trial {
        let code = joined
            .placeholders
            .iter()
            .fold(code, |code, (comment, lines)| replaced(&code, comment, lines));
        outcome.optimized = Some(Optimized { code, report });
        outcome.whole = Some((joined.text.bytes, whole));
    }
    outcome
}

fn search(
    path: &Path,
    source: &[u8],
    options: &Options,
    sources: &[Source],
    callers: Option<BTreeSet<String>>,
) -> Result<Search, Fault> {
    let (sources, options) = (sources.to_vec(), Options { is_for_import: true, ..options.clone() });
    supervised(path, source, &options, move |path, source, options| {
        let is_wanted = |name: &str| callers.as_ref().is_none_or(|it| it.contains(name));
        Ok(imports::join(
            &Unit::read(path, source, options)?,
            (path, source),
            &sources,
            &is_wanted,
            options,
        ))
    })
}

/// Whether a plan takes in one of the twin's calls, or the twin serves another that gains.
fn gains(twin: &Twin, all: &[Twin], report: &Report) -> bool {
    let absorbs = |region: &RegionReport| {
        region.status == Status::Optimized
            && twin.lines.iter().any(|line| (region.line..=region.last_line).contains(line))
    };
    let mut callers = all.iter().filter(|other| other.callees.contains(&twin.function));
    twin.gains_anyway
        || report.regions.iter().any(absorbs)
        || callers.any(|it| gains(it, all, report))
}

fn replaced(code: &[u8], comment: &str, lines: &str) -> Vec<u8> {
    let at = code.windows(comment.len()).position(|it| it == comment.as_bytes());
    at.map_or(code.into(), |at| {
        [&code[..at], b"\n", lines.as_bytes(), &code[at + comment.len()..]].concat()
    })
}

/// The twins stand for their originals. What concerns a copy is told at the region that calls it.
fn relocated(report: &Report, joined: &Joined, source: &[u8]) -> Report {
    let (all, own) = (SourceLines::new(&joined.text.bytes), SourceLines::new(source));
    let origin = |line: usize| joined.text.origin(all.range(line).map_or(0, |bytes| bytes.start));
    let located = |origin: Origin| match origin {
        Origin::Own(offset) | Origin::Twin(offset) => Ok(offset.min(source.len())),
        Origin::Copy(path, line) => Err(format!("{}:{line}", path.display())),
    };
    let plain = |text: &str| {
        joined.copies.iter().chain(joined.imported.twins.keys()).fold(
            text.to_string(),
            |text, name| {
                text.replace(
                    name,
                    name.trim_end_matches('_').rsplit_once('_').map_or(name, |it| it.0),
                )
            },
        )
    };
    let moved = |region: &RegionReport| {
        let has_twin =
            |offset| joined.twins.iter().any(|it| it.span.start <= offset && offset < it.span.end);
        (!matches!(origin(region.line), Origin::Own(offset) if has_twin(offset))).then_some(())?;
        let mut region = region.clone();
        let [first, last] = [region.line, region.last_line]
            .map(|it| located(origin(it)).map(|at| own.number_of(at)));
        region.line = first.ok()?;
        region.last_line = last.unwrap_or(region.line);
        let remarks = region
            .remarks
            .iter_mut()
            .chain(&mut region.enclosing)
            .map(|it| (&mut it.line, &mut it.text));
        for (line, text) in
            remarks.chain(region.inexact.iter_mut().map(|it| (&mut it.line, &mut it.text)))
        {
            (*line, *text) = match located(origin(*line)) {
                Ok(offset) => (own.number_of(offset), plain(text)),
                Err(place) => (region.line, format!("at {place}, {}", plain(text))),
            };
        }
        region.reason = with_lines(&plain(&region.reason), |line| {
            located(origin(line)).map(|at| own.number_of(at))
        });
        region.help = region.help.as_deref().map(plain);
        region.assumptions = region.assumptions.iter().map(|it| plain(it)).collect();
        if let Some(Place { start, end, .. }) = region.place.take() {
            match located(joined.text.origin(start)) {
                Ok(at) => {
                    region.place = Some(Place {
                        line: own.number_of(at),
                        start: at,
                        end: (at + end - start).min(source.len()),
                    })
                }
                Err(place) => region.reason += &format!(" (at {place})"),
            }
        }
        Some(region)
    };
    Report { regions: report.regions.iter().filter_map(moved).collect(), ..report.clone() }
}

/// The text with each `at line N` in the user's terms: a line of the file, or a place in another.
fn with_lines(text: &str, place: impl Fn(usize) -> Result<usize, String>) -> String {
    let mut parts = text.split("at line ");
    let first = parts.next().unwrap_or_default().to_string();
    parts.fold(first, |all, part| {
        let (number, rest) =
            part.split_at(part.find(|it: char| !it.is_ascii_digit()).unwrap_or(part.len()));
        match number.parse().map(&place) {
            Ok(Ok(line)) => format!("{all}at line {line}{rest}"),
            Ok(Err(place)) => format!("{all}at {place}{rest}"),
            Err(_) => format!("{all}at line {part}"),
        }
    })
}
