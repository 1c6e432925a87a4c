//! The loops in the files that a source includes. `polyloom cc` optimizes the text of them all as
//! one, and the other commands say that they do not.

use super::input::Input;
use crate::diag::Fault;
use crate::front::preprocess::included::{Inclusions, Joined, may_include_loops};
use crate::options::Options;
use crate::pipeline::Optimized;
use crate::report::document::{Place, RegionReport, Report};
use crate::report::source::{SourceFile, SourceLines, printable};
use crate::report::summary::Detail;
use itertools::Itertools;

/// clang excuses what a header does not use, but would take all of the text for the source's own.
const AS_IN_HEADERS: &[u8] =
    b"#ifdef __clang__\n#pragma clang diagnostic ignored \"-Wunused\"\n#endif\n";

/// The regions of one file, with that file's own lines.
pub struct Part<'a> {
    pub file: SourceFile<'a>,
    pub report: Report,
}

/// The new text of the source and what it does, or why the files cannot be joined.
pub fn optimize<'a>(
    input: &Input,
    inclusions: &'a Inclusions,
    optimize: impl FnOnce(&[u8], &Options) -> Result<Optimized, Fault>,
) -> Result<(Vec<u8>, Vec<Part<'a>>), String> {
    if input.plan.as_ref().is_some_and(|plan| plan.project().is_none()) {
        return Err("the plan file covers only the source itself".into());
    }
    let joined = inclusions.joined().ok_or("a `#line` stands before an `#include`")?;
    let options =
        Options { unused_functions: inclusions.unused_functions(), ..input.options.clone() };
    let mut optimized = optimize(&joined.text, &options).map_err(|it| it.message)?;
    optimized.code = match optimized.code == joined.text {
        true => input.source.clone(),
        false if inclusions.confirms(&joined, &options) => {
            [AS_IN_HEADERS, &optimized.code].concat()
        }
        false => {
            return Err("their text means something else in the place of the `#include`".into());
        }
    };
    Ok((optimized.code, by_file(&optimized.report, inclusions, &joined)))
}

fn by_file<'a>(report: &Report, inclusions: &'a Inclusions, joined: &Joined) -> Vec<Part<'a>> {
    let readings = &inclusions.readings;
    let (all, own) = (SourceLines::new(&joined.text), readings.iter().map(|it| &it.bytes));
    let own = own.map(|bytes| SourceLines::new(bytes)).collect_vec();
    let origin = |line| joined.origin(all.range(line).map_or(0, |bytes| bytes.start));
    let renumber = |line: &mut usize| {
        let (reading, offset) = origin(*line);
        *line = own[reading].number_of(offset);
    };
    let moved = |region: &RegionReport| {
        let (mut home, mut region) = (origin(region.line).0, region.clone());
        renumber(&mut region.line);
        renumber(&mut region.last_line);
        region
            .remarks
            .iter_mut()
            .chain(&mut region.enclosing)
            .for_each(|it| renumber(&mut it.line));
        if let Some(Place { line, start, end, .. }) = &mut region.place {
            let (length, offset);
            (length, (home, offset)) = (end.saturating_sub(*start), joined.origin(*start));
            [*start, *end] = [offset, offset + length].map(|at| at.min(own[home].bytes.len()));
            *line = own[home].number_of(offset);
        }
        (home, region)
    };
    let files = report.regions.iter().map(moved).chunk_by(|(home, _)| *home);
    let parts = files.into_iter().map(|(home, regions)| {
        let mut part = report.clone();
        part.regions = regions.map(|(_, region)| region).collect();
        let file = SourceFile { path: &readings[home].path, bytes: &readings[home].bytes };
        Part { file, report: part }
    });
    parts.collect()
}

/// A line that tells why the functions of the included files are not looked at, if there are any.
pub fn left_out(input: &Input, inclusions: &Inclusions, reason: &str) -> String {
    let names =
        inclusions.files_with_loops().iter().map(|it| format!("`{}`", it.display())).join(", ");
    match names.is_empty() {
        true => names,
        false => printable(&format!(
            "{}: skipped the loops in {names}: {reason}\n",
            input.path.display()
        )),
    }
}

/// That line for the commands that write one file.
pub fn note(input: &Input) -> Option<String> {
    let Input { path, source, options, .. } = input;
    let is_asked = input.detail >= Detail::Summary && path.is_file();
    (is_asked && may_include_loops(path, source, options)).then_some(())?;
    let reason = "only the file itself is rewritten; `polyloom cc` also optimizes what it includes";
    Some(left_out(input, &Inclusions::read(path, source, options)?, reason))
}
