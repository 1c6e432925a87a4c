//! Which regions `explain` shows.

use super::error::{Error, Result};
use crate::report::document::{RegionReport, Status};
use crate::report::source::{SourceFile, SourceLines, printable};
use itertools::Itertools;

/// The help of an error names at most so many functions.
const MOST_NAMED: usize = 20;

/// The regions that lie in any of the `functions`, if there are any, and that `--region` names.
pub fn chosen(
    mut regions: Vec<RegionReport>,
    functions: &[String],
    region: Option<&str>,
    file: SourceFile,
) -> Result<Vec<RegionReport>> {
    let line = region.and_then(|it| it.parse::<usize>().ok());
    let function = region.filter(|_| line.is_none());
    let is_absent = |name: &&str| regions.iter().all(|it| it.function != *name);
    if let Some(name) = functions.iter().map(String::as_str).chain(function).find(is_absent) {
        return Err(not_found(&format!("no region lies in a function `{name}`"), &regions));
    }
    regions.retain(|it| functions.is_empty() || functions.contains(&it.function));
    let Some(region) = region else { return Ok(regions) };
    let lines = SourceLines::new(file.bytes);
    let earlier = || regions.iter().filter(|it| Some(it.line) <= line);
    let last = earlier().max_by_key(|it| it.line);
    // The loops inside a refused region are tried again, so the cause may lie with that one.
    let is_beside = |it: &&RegionReport| last.is_some_and(|last| last.function == it.function);
    let refused = earlier().filter(is_beside).filter(|it| it.status == Status::Refused);
    let starts = [last.map(|it| it.line), refused.map(|it| it.line).max()];
    let is_named = |it: &RegionReport| match (line, it.span) {
        (None, _) => it.function == region,
        (Some(line), _) if it.line == line || it.place.is_some_and(|at| at.line == line) => true,
        (Some(line), Some(span)) => lines.covered_by(span).contains(&line),
        // Only a region that was planned knows its end.
        (Some(_), None) => starts.contains(&Some(it.line)),
    };
    if !regions.iter().any(is_named) {
        return Err(not_found(&format!("no region matches --region {region}"), &regions));
    }
    regions.retain(is_named);
    Ok(regions)
}

fn not_found(title: &str, regions: &[RegionReport]) -> Error {
    let functions = regions.chunk_by(|a, b| a.function == b.function).collect_vec();
    let mut known = functions.iter().take(MOST_NAMED).map(|regions| {
        let lines = regions.iter().map(|it| it.line).dedup().join(", ");
        format!("`{}` ({lines})", regions[0].function)
    });
    let help = match functions.len() {
        0 => "the file has no loops to optimize".into(),
        1..=MOST_NAMED => format!("the regions start at these lines: {}", known.join(", ")),
        _ => format!("the regions start at these lines: {}, and more", known.join(", ")),
    };
    Error::with_help(&printable(title), &help)
}
