//! The report in a screen or two, which is what `explain` prints unless it is asked for details.

use super::account::{indented, lines, remarks, sizes};
use super::document::{RegionReport, Report, Status};
use super::explanation::PlanReport;
use super::source::{SourceFile, printable};
use super::tables::{bytes, counted, joules, seconds, table};
use itertools::Itertools;

/// Two screens. If several regions need more, each gets only its first line.
const MOST_LINES: usize = 60;
/// The items of one list.
const MOST_ITEMS: usize = 6;

pub fn overview(report: &Report, file: SourceFile) -> String {
    let (regions, path) = (&report.regions, file.path.display());
    let whole = regions.iter().map(|it| it.headline(file.path) + &body(it)).join("\n");
    let details = "--details shows the model and all the estimates.";
    printable(&match regions.len() {
        0 => format!("{path}: no loops to optimize\n"),
        1 => format!("{whole}\n{details}\n"),
        _ if whole.lines().count() <= MOST_LINES => {
            format!("{path}: {}\n\n{whole}\n{details}\n", tally(regions))
        }
        _ => format!(
            "{path}: {}\n\n{}\n--function NAME and --region LINE tell more of some of these.\n",
            tally(regions),
            headlines(regions, file)
        ),
    })
}

fn tally(regions: &[RegionReport]) -> String {
    let each = [Status::Optimized, Status::Kept, Status::Refused].map(|status| {
        let count = regions.iter().filter(|it| it.status == status).count();
        (count > 0).then(|| format!("{count} {}", status.word()))
    });
    format!("{}: {}", counted(regions.len(), "region"), each.into_iter().flatten().join(", "))
}

/// The regions that the user marked or that changed come first.
fn headlines(regions: &[RegionReport], file: SourceFile) -> String {
    let sorted = regions.iter().sorted_by_key(|it| !it.marked && it.status != Status::Optimized);
    let mut text: String = sorted.take(MOST_LINES).map(|it| it.headline(file.path)).collect();
    if regions.len() > MOST_LINES {
        text += &format!("and {} more\n", regions.len() - MOST_LINES);
    }
    text
}

fn body(region: &RegionReport) -> String {
    let inexact = region.inexact.iter().map(|it| format!("line {}: {}", it.line, it.text));
    let title = if region.status == Status::Optimized { "What was done" } else { "Remarks" };
    let sections = [
        (title, remarks(region)),
        ("Not fused", lines(&region.unfused)),
        ("Around the region", lines(&region.enclosing)),
        ("Not modelled exactly", indented(inexact)),
        ("Not parallel", lines(&region.sequential)),
        ("The output tests that", indented(&region.assumptions)),
    ];
    let sections = sections.into_iter().map(|(title, text)| (title, shortened(&text)));
    let sections = sections.chain([("Other plans, for --pick", other_plans(region))]);
    let sections = sections.filter(|(_, text)| !text.is_empty());
    let sections = sections.map(|(title, text)| format!("  {title}\n{}", indented(text.lines())));
    facts(region) + &sections.collect::<String>()
}

fn facts(region: &RegionReport) -> String {
    let before = region.plans.iter().find(|plan| plan.is_as_written());
    let after = region.plans.iter().find(|plan| plan.chosen && !plan.is_as_written());
    let costs = before.zip(after).map(|(before, after)| (&before.estimate, &after.estimate));
    let time = costs.map(|(before, after)| {
        format!("{} -> {} (estimated)", seconds(before.seconds), seconds(after.seconds))
    });
    let storage = costs.map(|(before, after)| (before.storage_bytes, after.storage_bytes));
    let storage = storage.filter(|(before, after)| before != after);
    let off_chip = costs.and_then(|(before, after)| {
        let [old, new] = [before.off_chip_bytes?, after.off_chip_bytes?].map(bytes);
        Some(format!("{old} -> {new}, and {} -> {}", joules(before.joules), joules(after.joules)))
    });
    let facts = [
        ("at", region.place.map(|place| format!("line {}", place.line))),
        ("help", region.help.clone()),
        ("time", time),
        ("temporaries", storage.map(|(old, new)| format!("{} -> {}", bytes(old), bytes(new)))),
        ("buffers", region.buffers()),
        ("off chip", off_chip),
        ("at sizes", costs.and_then(|_| sizes(region))),
        ("incomplete", region.incomplete.clone()),
    ];
    indented(facts.into_iter().filter_map(|(name, text)| Some(format!("{name:<11}  {}", text?))))
}

fn shortened(list: &str) -> String {
    match list.lines().count() {
        count if count <= MOST_ITEMS => list.into(),
        count => {
            let first = list.lines().take(MOST_ITEMS - 1).join("\n");
            format!("{first}\n  and {} more\n", count + 1 - MOST_ITEMS)
        }
    }
}

/// The points of the Pareto front that rewrite the region in some other way.
fn other_plans(region: &RegionReport) -> String {
    let row = |plan: &PlanReport| {
        let costs = &plan.estimate;
        let (time, storage) = (seconds(costs.seconds), bytes(costs.storage_bytes));
        let off_chip =
            costs.off_chip_bytes.into_iter().flat_map(|it| [bytes(it), joules(costs.joules)]);
        let cells = [plan.point?.to_string(), time, storage].into_iter().chain(off_chip);
        Some(cells.chain([plan.name.clone()]).collect())
    };
    let others = region.plans.iter().filter(|plan| !plan.chosen && !plan.is_as_written());
    let is_counted = region.plans.iter().any(|plan| plan.estimate.off_chip_bytes.is_some());
    let off_chip: &[&str] = if is_counted { &[">off chip", ">energy"] } else { &[] };
    table(&[&[">", ">time", ">temporaries"], off_chip, &["plan"]].concat(), others.filter_map(row))
}
