//! The report in a few lines, for standard error.

use super::diagnostic::Diagnostic;
use super::document::{RegionReport, Report, Status};
use super::explanation::{PlanKind, PlanReport};
use super::source::{SourceFile, printable};
use super::tables::{bytes, counted};
use crate::diag::Span;
use annotate_snippets::Level;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// Only faults in polyloom itself.
    Faults,
    /// Also the refusals of marked regions.
    Warnings,
    /// Also a line for each region that is marked or rewritten, and a count of the others.
    Summary,
    /// Every region, with its assumptions and remarks.
    Everything,
}

pub fn summary(report: &Report, file: SourceFile, detail: Detail) -> String {
    let (shown, hidden): (Vec<_>, Vec<_>) =
        report.regions.iter().partition(|region| detail >= least_detail_showing(region));
    let mut text = String::new();
    for region in shown {
        text += &match region.status {
            Status::Refused => refusal(region, file),
            Status::Optimized | Status::Kept => outcome(region, file, detail),
        };
    }
    let path = printable(&file.path.to_string_lossy());
    if detail >= Detail::Summary && report.regions.is_empty() {
        text += &format!("{path}: no loops to optimize\n");
    } else if detail >= Detail::Summary && !hidden.is_empty() {
        let regions = counted(hidden.len(), "region");
        text += &format!("{path}: {regions} left as written; --verbose says why\n");
    }
    text
}

fn least_detail_showing(region: &RegionReport) -> Detail {
    match region.status {
        _ if region.internal_error => Detail::Faults,
        Status::Refused if region.marked => Detail::Warnings,
        Status::Kept if region.marked => Detail::Summary,
        Status::Optimized => Detail::Summary,
        Status::Refused | Status::Kept => Detail::Everything,
    }
}

fn outcome(region: &RegionReport, file: SourceFile, detail: Detail) -> String {
    let mut text = region.headline(file.path);
    let is_picked = |plan: &&PlanReport| plan.chosen && plan.kind == PlanKind::Alternative;
    if let Some(plan) = region.plans.iter().find(is_picked) {
        let storage = bytes(plan.estimate.storage_bytes);
        text +=
            &format!("  takes the plan `{}`, with an estimated {storage} of storage\n", plan.name);
    }
    if detail == Detail::Everything {
        text.extend(region.buffers().map(|buffers| format!("  its buffers take {buffers}\n")));
        for assumption in &region.assumptions {
            text += &format!("  tests that {assumption}\n");
        }
        let remarks = region.enclosing.iter().chain(&region.remarks).map(|it| (it.line, &it.text));
        let all = remarks.chain(region.inexact.iter().map(|it| (it.line, &it.text)));
        for (line, words) in all.filter(|(_, words)| !region.reason.ends_with(*words)) {
            text += &format!("  line {line}: {words}\n");
        }
    }
    printable(&text)
}

fn refusal(region: &RegionReport, file: SourceFile) -> String {
    let RegionReport { function, line, .. } = region;
    let mut note = format!("the region at line {line}, in `{function}`, stays as written");
    if !region.marked && !region.internal_error {
        note += ", but for any parts that are listed next";
    }
    if region.internal_error {
        note += "; this is a fault in polyloom, please report it";
    }
    let level = if region.marked || region.internal_error { Level::WARNING } else { Level::NOTE };
    let diagnostic = Diagnostic {
        place: region.place.map(|place| (file, Span { start: place.start, end: place.end })),
        note: Some(&note),
        help: region.help.as_deref(),
        ..Diagnostic::new(level, &region.reason)
    };
    diagnostic.render()
}
