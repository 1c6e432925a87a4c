//! The report as one page of HTML, with no script and nothing to fetch. All text reaches it
//! through `maud`, which escapes it.

mod answers;
mod arrays;
mod axes;
mod code;
mod graph;
mod layers;
mod live;
mod plans;
pub mod project;
mod spaces;
mod svg;
mod tiles;

use super::document::{RegionReport, Report, Status};
use super::source::{SourceFile, SourceLines, printable};
use crate::model::scop::StatementId;
use crate::pictures::{Pictures, Sizes};

use itertools::Itertools;
use maud::{DOCTYPE, Markup, PreEscaped, html};

const STYLE: &str = include_str!("style.css");
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";
/// Hues this many degrees apart stay distinct for longest.
const HUE_STEP: usize = 137;
const FIRST_HUE: usize = 255;

/// All that is known of one region.
struct Region<'a> {
    /// Its position in the file, from 0.
    number: usize,
    report: &'a RegionReport,
    source: &'a SourceLines<'a>,
}

pub fn page(report: &Report, file: SourceFile) -> String {
    let source = &SourceLines::new(file.bytes);
    let region = |(number, report)| Region { number, report, source };
    let regions = report.regions.iter().enumerate().map(region).collect_vec();
    let path = printable(&file.path.to_string_lossy());
    let most_statements = report.regions.iter().map(|region| region.statements.len()).max();
    let body = html! {
        (svg::arrowheads())
        header {
            p.quiet { "What polyloom does with" }
            h1 { (path) }
            @if regions.is_empty() { p { "This file has no loops to optimize." } }
            @if regions.len() > 1 { (contents(&regions)) }
        }
        main { @for region in &regions { (section(region)) } }
    };
    document(&path, statement_rules(most_statements.unwrap_or(0)), body)
}

fn document(title: &str, rules: Markup, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " – polyloom" }
                style { (PreEscaped(STYLE)) (rules) }
            }
            body { (body) }
        }
    };
    page.into_string() + "\n"
}

/// Each statement's colour, and its highlighting wherever one of its mentions is pointed at.
fn statement_rules(count: usize) -> PreEscaped<String> {
    let rule = |at: usize| {
        let hue = (FIRST_HUE + at * HUE_STEP) % 360;
        format!(".s{at}{{--hue:{hue}}}.region:has(.s{at}:is(:hover,:target)) .s{at}{{--lit:1}}\n")
    };
    PreEscaped((0..count).map(rule).collect())
}

fn contents(regions: &[Region]) -> Markup {
    html! {
        nav { ol { @for region in regions {
            li {
                (status(region.report)) " "
                a href={ "#r" (region.number) } { (heading(region.report)) }
                span.quiet { " " (prose(&region.report.reason)) }
            }
        } } }
    }
}

fn heading(report: &RegionReport) -> Markup {
    html! { code { (printable(&report.function)) } ", line " (report.line) }
}

fn status(report: &RegionReport) -> Markup {
    let word = report.status.word();
    html! { span.status.(word) { (word) } }
}

fn section(region: &Region) -> Markup {
    let report = region.report;
    let failure = report.illustration.as_ref().and_then(|drawn| drawn.pictures.as_ref().err());
    html! {
        section.region id={ "r" (region.number) } {
            h2 {
                (heading(report)) " " (status(report))
                @if region.is_rewritten() { " " span.quiet { (report.reason) } }
            }
            (answers::answers(region))
            @for reason in failure.into_iter().chain(&report.incomplete).unique() {
                p.note.warning { "Some figures are missing: " (prose(reason)) "." }
            }
            (code::side_by_side(region))
            div.columns {
                (live::live_data(region))
                (plans::pareto(region))
            }
            div.columns {
                (graph::dependences(region))
                (arrays::sizes(region))
            }
            (spaces::iteration_spaces(region))
            (tiles::tile_maps(region))
        }
    }
}

impl Region<'_> {
    fn is_rewritten(&self) -> bool {
        self.report.status == Status::Optimized
    }

    fn pictures(&self) -> Option<&Pictures> {
        self.report.illustration.as_ref()?.pictures.as_ref().ok()
    }

    fn name(&self, statement: StatementId) -> String {
        let known = self.report.statements.get(statement.0);
        known.map_or_else(|| format!("S{}", statement.0 + 1), |known| known.name.clone())
    }

    fn line_anchor(&self, line: usize) -> String {
        format!("r{}-line{line}", self.number)
    }

    /// A link to a line that the listing of the source holds.
    fn line_link(&self, line: usize) -> Markup {
        html! { a href={ "#" (self.line_anchor(line)) } { "line " (line) } }
    }

    fn source_anchor(&self, statement: StatementId) -> String {
        let known = self.report.statements.get(statement.0);
        self.line_anchor(known.map_or(self.report.line, |known| known.place.line))
    }

    /// The statement's name in its colour, as a link to its source.
    fn tag(&self, statement: StatementId) -> Markup {
        self.tag_to(statement, &self.source_anchor(statement))
    }

    fn tag_to(&self, statement: StatementId, anchor: &str) -> Markup {
        html! { a.tag.(class(statement)) href={ "#" (anchor) } { (self.name(statement)) } }
    }

    fn tags(&self, statements: &[StatementId]) -> Markup {
        html! { @for &statement in statements { (self.tag(statement)) " " } }
    }
}

fn class(statement: StatementId) -> String {
    format!("s{}", statement.0)
}

/// A message, with what stands between backticks as code.
fn prose(text: &str) -> Markup {
    html! {
        @for (at, part) in printable(text).split('`').enumerate() {
            @if at % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

/// As in ` at n = 8, m = 5`, or nothing where there are no sizes.
fn at_sizes(sizes: &Sizes) -> String {
    let each = sizes.iter().map(|(name, value)| format!("{name}\u{a0}=\u{a0}{value}")).join(", ");
    if each.is_empty() { each } else { format!(" at {each}") }
}
