//! The source with its notes, beside the output, linked by statement.

use super::{Region, class, prose};
use crate::model::scop::StatementId;
use crate::pictures::Illustration;
use crate::report::document::Place;
use crate::report::source::decode;
use itertools::Itertools;
use maud::{Markup, html};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// The lines shown around a refusal, and how far back the start of its region may lie.
const CONTEXT_LINES: usize = 3;
const MOST_LEADING_LINES: usize = 24;
/// More lines than this before the output's first loop are folded away.
const MOST_SETUP_LINES: usize = 12;
/// Many regions may share one endless line.
const MOST_LINE_BYTES: usize = 2000;

pub fn side_by_side(region: &Region) -> Markup {
    let output = region.report.illustration.as_ref().filter(|drawn| !drawn.code.is_empty());
    html! {
        div.columns {
            figure.source {
                h3 { "Source" }
                div.listing tabindex="0" { div { (source(region)) } }
            }
            @if let Some(drawn) = output {
                figure.output {
                    h3 { "Output" }
                    div.listing tabindex="0" { div { (new_code(region, drawn)) } }
                }
            }
        }
        @if output.is_some() {
            p.quiet {
                "Point at a statement to see it everywhere; follow its name to reach the other side. "
                "Where an assumption fails at run time, the original loops run."
            }
        }
    }
}

fn source(region: &Region) -> Markup {
    let (report, source) = (region.report, region.source);
    let notes = notes(region);
    let mut statements: BTreeMap<usize, Vec<StatementId>> = BTreeMap::new();
    for (at, statement) in report.statements.iter().enumerate() {
        for line in source.covered_by(statement.place) {
            statements.entry(line).or_default().push(StatementId(at));
        }
    }
    let shown: BTreeSet<usize> =
        own_lines(region).chain(notes.keys().chain(statements.keys()).copied()).collect();
    let origins = report.illustration.iter().flat_map(|drawn| &drawn.origins);
    let emitted: BTreeSet<StatementId> = origins.map(|(_, statement)| *statement).collect();
    let lines = shown.iter().filter_map(|&line| Some((line, source.range(line)?)));
    html! {
        @for (line, range) in lines {
            @let here = statements.get(&line).map_or(&[][..], Vec::as_slice);
            @if shown.first() != Some(&line) && !shown.contains(&(line - 1)) { div.gap { "⋮" } }
            div.line.owned[!here.is_empty()].(here.iter().copied().map(class).join(" "))
                id=(region.line_anchor(line)) {
                span.number { (line) }
                span.gutter {
                    @for &statement in here.iter().filter(|id| report.statements[id.0].place.line == line) {
                        @if emitted.contains(&statement) {
                            (region.tag_to(statement, &output_anchor(region, statement)))
                        } @else {
                            (region.tag(statement))
                        }
                    }
                }
                code { (line_text(source.bytes, range, report.place)) }
            }
            @for note in notes.get(&line).into_iter().flatten() { (note) }
        }
    }
}

/// The line's text, with the part that lies in `marked` marked.
fn line_text(bytes: &[u8], whole: Range<usize>, marked: Option<Place>) -> Markup {
    let end = whole.end.min(whole.start + MOST_LINE_BYTES);
    let (from, to) = marked.map_or((end, end), |place| (place.start, place.end.max(place.start)));
    let [from, to] = [from, to].map(|offset| offset.clamp(whole.start, end));
    let part = |range: Range<usize>| decode(&bytes[range]);
    html! {
        (part(whole.start..from))
        @if from < to { mark { (part(from..to)) } }
        (part(to..end))
        @if end < whole.end { " …" }
    }
}

/// The region's lines, or where its end is not known those that lead to its refusal.
fn own_lines(region: &Region) -> Range<usize> {
    let report = region.report;
    if let Some(span) = report.span.filter(|_| report.place.is_none()) {
        return report.line.min(span.line)..region.source.covered_by(span).end;
    }
    let blamed = report.place.map_or(report.line, |place| place.line);
    let is_near = blamed.checked_sub(report.line).is_some_and(|lines| lines <= MOST_LEADING_LINES);
    let first = if is_near { report.line } else { blamed.saturating_sub(CONTEXT_LINES) };
    first.max(1)..blamed + CONTEXT_LINES + 1
}

/// What is said below each line.
fn notes(region: &Region) -> BTreeMap<usize, Vec<Markup>> {
    let report = region.report;
    let mut notes: BTreeMap<usize, Vec<Markup>> = BTreeMap::new();
    // No note comes between the lines of one statement.
    let after_statement = |line: usize| {
        let each = report.statements.iter().map(|it| region.source.covered_by(it.place));
        each.filter(|lines| lines.contains(&line)).map(|lines| lines.end - 1).max().unwrap_or(line)
    };
    let mut add = |line, kind: &str, label: &str, text: &str| {
        let note = html! { p.note.(kind) { b { (label) } " " (prose(text)) } };
        notes.entry(after_statement(line)).or_default().push(note);
    };
    if let Some(place) = report.place {
        add(place.line, "refusal", "Refused:", &report.reason);
        report.help.iter().for_each(|help| add(place.line, "help", "Help:", help));
    }
    for assumption in &report.assumptions {
        add(line_of_assumption(region, assumption), "assumption", "Assumes", assumption);
    }
    for (label, remarks) in [
        ("Left apart:", &report.unfused),
        ("Left alone:", &report.enclosing),
        ("Not parallel:", &report.sequential),
    ] {
        remarks.iter().for_each(|remark| add(remark.line, "warning", label, &remark.text));
    }
    // Remarks on declarations say what the table of arrays does.
    let lines = own_lines(region);
    let done = report.remarks.iter().filter(|it| it.gain.is_some() && lines.contains(&it.line));
    for remark in done.filter(|_| region.is_rewritten()) {
        add(remark.line, "done", "Done:", &remark.text);
    }
    notes
}

/// The region's first line that holds the code which the assumption quotes first. One that quotes
/// nothing in the region is about all of it.
fn line_of_assumption(region: &Region, text: &str) -> usize {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let quoted = text.split('`').nth(1).filter(|code| !code.is_empty());
    let holds = |&line: &usize| {
        let Some((code, range)) = quoted.zip(region.source.range(line)) else { return false };
        let text = decode(&region.source.bytes[range]);
        text.match_indices(code).any(|(at, _)| {
            !text[..at].ends_with(is_word) && !text[at + code.len()..].starts_with(is_word)
        })
    };
    own_lines(region).find(holds).unwrap_or(region.report.line)
}

fn output_anchor(region: &Region, statement: StatementId) -> String {
    format!("r{}-output{}", region.number, statement.0)
}

fn new_code(region: &Region, drawn: &Illustration) -> Markup {
    let first_copies = drawn.origins.iter().unique_by(|(_, statement)| *statement);
    let anchors: BTreeMap<usize, StatementId> =
        first_copies.map(|(lines, statement)| (lines.start, *statement)).collect();
    let each_line = drawn.origins.iter().flat_map(|(lines, statement)| {
        lines.clone().map(move |line| (line, (*statement, line == lines.start)))
    });
    let owners: BTreeMap<usize, (StatementId, bool)> = each_line.collect();
    let lines = |range: Range<usize>| {
        html! {
            @for at in range {
                @let owner = owners.get(&at).copied();
                div.line.owned[owner.is_some()].(owner.map_or(String::new(), |(id, _)| class(id)))
                    id=[anchors.get(&at).map(|&statement| output_anchor(region, statement))] {
                    span.gutter { @if let Some((statement, true)) = owner { (region.tag(statement)) } }
                    code { (decode(drawn.code[at].as_bytes())) }
                }
            }
        }
    };
    let starts_work = |&at: &usize| owners.contains_key(&at) || drawn.code[at].contains(" for (");
    let setup = (0..drawn.code.len()).find(starts_work).filter(|&at| at > MOST_SETUP_LINES);
    html! {
        @if let Some(count) = setup {
            details { summary.gap { (count) " lines of tests and allocation" } (lines(0..count)) }
        }
        (lines(setup.unwrap_or(0)..drawn.code.len()))
    }
}
