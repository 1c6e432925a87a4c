//! The whole report as text, for `explain --details`.

use super::document::{RegionReport, RemarkReport, Report};
use super::explanation::{ArraySize, PlanReport};
use super::source::{SourceFile, printable};
use super::summary::Detail;
use super::tables::{self, table};
use crate::cost::values::SizeSource;
use crate::diag::Gain;
use crate::options::Hierarchy;
use itertools::Itertools;
use std::fmt::Display;

/// Beyond this many rows, only the dependences that are or were irregular are listed.
const MOST_DEPENDENCE_ROWS: usize = 24;

pub fn account(report: &Report, file: SourceFile, detail: Detail) -> String {
    let path = file.path.display();
    let mut parts = Vec::new();
    for region in &report.regions {
        parts.push(region.headline(file.path) + &facts(region));
        let mut section = |title: &str, body: String| {
            parts.extend((!body.is_empty()).then(|| format!("{title}\n{body}")));
        };
        section("Statements", statements(region));
        section("Schedule, before tiling", schedule(region));
        section("Transformations", indented(&region.primitives));
        let title = "Dependences (r: the dimension of the distances; R: the least possible)";
        section(title, dependences(region, detail));
        section("Arrays that are written (elements and bytes, for one thread)", arrays(region));
        section("Not fused", lines(&region.unfused));
        section("Around the region", lines(&region.enclosing));
        let inexact = region.inexact.iter().map(|it| format!("line {}: {}", it.line, it.text));
        section("Not modelled exactly", indented(inexact));
        section("Not parallel", lines(&region.sequential));
        section("Remarks", remarks(region));
        section("The output tests that", indented(&region.assumptions));
        let title = "Estimated costs (numbered: the Pareto front, for --pick; *: the plan above)";
        section(title, plans(region));
        section("Estimated reads / writes that reach each level", levels(region, detail));
    }
    if report.regions.is_empty() {
        parts.push(format!("{path}: no loops to optimize\n"));
    }
    let has_costs = report.regions.iter().any(|region| !region.plans.is_empty());
    parts.extend(report.hierarchy.as_ref().filter(|_| has_costs).map(machine));
    printable(&parts.join("\n"))
}

/// The sizes that the figures are for.
pub(super) fn sizes(region: &RegionReport) -> Option<String> {
    let mut sizes = region.sizes.iter().map(|size| {
        let source = match size.source {
            SizeSource::Given => "",
            SizeSource::Macro => " (macro)",
            SizeSource::Typical => " (typical)",
        };
        format!("{} = {}{source}", size.name, size.value)
    });
    Some(sizes.join(", ")).filter(|text| !text.is_empty())
}

fn facts(region: &RegionReport) -> String {
    let scheduler = region.scheduler.as_ref().and_then(clap::ValueEnum::to_possible_value);
    let sums = region.regularity.filter(|sums| sums.before + sums.after > 0);
    let regularity =
        sums.map(|it| format!("{} before, {} after, {} at least", it.before, it.after, it.bound));
    let parallelism = region.parallelism.map(|it| {
        format!("{} without communication, {} pipelined", it.communication_free, it.pipelined)
    });
    let facts = [
        ("at", region.place.map(|place| format!("line {}", place.line))),
        ("help", region.help.clone()),
        ("scheduler", scheduler.map(|value| value.get_name().to_string())),
        ("sizes", sizes(region)),
        ("buffers", region.buffers()),
        ("regularity", regularity),
        ("parallelism", parallelism),
        ("latency", region.latency.clone()),
        ("per step", region.parallel_loops.map(|count| format!("{count} parallel loops"))),
        ("incomplete", region.incomplete.clone()),
    ];
    indented(facts.into_iter().filter_map(|(name, text)| Some(format!("{name:<11}  {}", text?))))
}

pub(super) fn indented(lines: impl IntoIterator<Item = impl Display>) -> String {
    lines.into_iter().map(|line| format!("  {line}\n")).collect()
}

/// What stands between the braces of a set or map.
fn inside_braces(text: &str) -> &str {
    text.split_once('{').map_or(text, |(_, rest)| rest.trim_end_matches('}').trim())
}

fn statements(region: &RegionReport) -> String {
    let nest = |number: Option<usize>| number.map_or("-".into(), |number| number.to_string());
    let rows = region.statements.iter().map(|statement| {
        vec![
            statement.place.line.to_string(),
            format!("{}..{}", statement.place.start, statement.place.end),
            format!("{} -> {}", nest(statement.nest_before), nest(statement.nest_after)),
            inside_braces(&statement.domain).to_string(),
        ]
    });
    table(&[">line", "bytes", ">nest", "domain"], rows)
}

fn schedule(region: &RegionReport) -> String {
    let Some(schedule) = &region.schedule else { return String::new() };
    let opening = schedule.split_once('{').map_or("", |(parameters, _)| parameters);
    format!("  {opening}{{\n    {}\n  }}\n", inside_braces(schedule).replace("; ", ";\n    "))
}

fn dependences(region: &RegionReport, detail: Detail) -> String {
    let counts = region.dependences.iter().counts();
    let mut shown = region.dependences.iter().unique().collect_vec();
    if shown.len() > MOST_DEPENDENCE_ROWS && detail < Detail::Everything {
        shown.retain(|it| it.r_before + it.r_after > 0);
    }
    let hidden = region.dependences.len() - shown.iter().map(|it| counts[it]).sum::<usize>();
    let rows = shown.into_iter().map(|it| {
        vec![
            it.kind.word().into(),
            it.array.clone(),
            it.source.clone(),
            it.target.clone(),
            it.r_before.to_string(),
            it.r_after.to_string(),
            it.r_bound.map_or("-".into(), |bound| bound.to_string()),
            counts[it].to_string(),
        ]
    });
    let headings = ["kind", "array", "from", "to", ">r before", ">r after", ">R", ">count"];
    let mut text = table(&headings, rows);
    if hidden > 0 {
        text += &format!("  {hidden} uniform dependences are not listed; --verbose lists them\n");
    }
    text
}

fn arrays(region: &RegionReport) -> String {
    let cells = |size: &Option<ArraySize>| match size {
        Some(size) => vec![size.formula.clone(), tables::bytes(size.bytes)],
        None => vec!["?".into(), String::new()],
    };
    let rows = region.arrays.iter().map(|array| {
        let blocked = array.blocked.clone().unwrap_or_default();
        [vec![array.name.clone()], cells(&array.before), cells(&array.after), vec![blocked]]
            .concat()
    });
    table(&["array", "before", ">", "after", ">", "not contracted because"], rows)
}

/// Those that no other section gives.
pub(super) fn remarks(region: &RegionReport) -> String {
    let is_shown = |remark: &RemarkReport| {
        region.unfused.iter().any(|other| other.text == remark.text)
            || (!region.arrays.is_empty() && remark.gain == Some(Gain::Contracted))
    };
    lines(region.remarks.iter().filter(|remark| !is_shown(remark)))
}

pub(super) fn lines<'a>(remarks: impl IntoIterator<Item = &'a RemarkReport>) -> String {
    remarks.into_iter().map(|it| format!("  line {}: {}\n", it.line, it.text)).unique().collect()
}

fn mark(plan: &PlanReport) -> String {
    let point = plan.point.map_or(String::new(), |point| point.to_string());
    format!("{point}{}", if plan.chosen { "*" } else { " " })
}

fn plans(region: &RegionReport) -> String {
    let rows = region.plans.iter().map(|plan| {
        let costs = &plan.estimate;
        vec![
            mark(plan),
            tables::bytes(costs.storage_bytes),
            tables::bytes(costs.peak_live_bytes),
            tables::bytes(costs.traffic_bytes),
            tables::seconds(costs.seconds),
            tables::joules(costs.joules),
            tables::count(costs.parallelism.round()),
            plan.name.clone(),
        ]
    });
    let is_off_chip = region.plans.iter().any(|plan| plan.estimate.off_chip_bytes.is_some());
    let traffic = if is_off_chip { ">off chip" } else { ">traffic" };
    let headings =
        [">", ">storage", ">peak live", traffic, ">time", ">energy", ">parallelism", "plan"];
    table(&headings, rows) + &indented(region.untried_note())
}

fn levels(region: &RegionReport, detail: Detail) -> String {
    let Some(first) = region.plans.first() else { return String::new() };
    let names = first.estimate.levels.iter().map(|level| format!(">{}", level.name)).collect_vec();
    let headings = [">"].into_iter().chain(names.iter().map(String::as_str)).chain(["plan"]);
    let shown = region.plans.iter().filter(|plan| {
        detail == Detail::Everything || plan.chosen || plan.point.is_some() || plan.is_as_written()
    });
    let rows = shown.map(|plan| {
        let cells = plan.estimate.levels.iter().map(|level| {
            [level.reads, level.writes].map(|count| tables::count(count as f64)).join(" / ")
        });
        [mark(plan)].into_iter().chain(cells).chain([plan.name.clone()]).collect()
    });
    table(&headings.collect_vec(), rows)
}

fn machine(hierarchy: &Hierarchy) -> String {
    let mut levels = hierarchy.levels.iter().map(|level| match level.bytes {
        Some(bytes) => format!("{} of {}", level.name, tables::bytes(bytes)),
        None => level.name.clone(),
    });
    let Hierarchy { cores, line_bytes, .. } = hierarchy;
    format!(
        "Costs are estimates, for {} with {}, in lines of {line_bytes} bytes.\n\
         --param sets a size, and --hierarchy the machine.\n",
        tables::counted(*cores as usize, "core"),
        levels.join(", ")
    )
}
