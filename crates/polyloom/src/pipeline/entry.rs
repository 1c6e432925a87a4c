//! A region's entry in the report. It only tells what has been decided, and nothing reads it back.

use super::details::Details;
use super::footprint::Footprint;
use crate::deps::Dependences;
use crate::diag::{Gain, Remark, Span};
use crate::front::Unit;
use crate::ir::region::Storage;
use crate::model::scop::{ArrayId, Scop};
use crate::options::Scheduler;
use crate::pictures::{self, Illustration};
use crate::report::document::{Place, RegionReport, Regularity, RemarkReport, Status};
use crate::report::explanation::{PlanKind, PlanReport, SizeReport};
use crate::schedule::tree::Schedule;
use crate::schedule::{primitives, two_phase};
use crate::select::budget::guarded;
use crate::select::candidate::{Candidate, Verdict};
use crate::select::stop::Stop;
use crate::select::tradeoffs::{Estimates, Origin, Table};
use crate::select::{AnalysedRegion, Decision, Heading, OptimizedRegion};
use crate::target::splice::Rewrite;
use itertools::Itertools;
use polyloom_isl::Result;

/// The entry for a decision. That of a region with a plan is completed by [`planned`].
pub fn new(unit: &Unit, heading: &Heading, decision: &Decision) -> RegionReport {
    let entry = RegionReport {
        function: heading.function.clone(),
        line: heading.line,
        last_line: unit.line_of(heading.span.end.saturating_sub(1)).max(heading.line),
        marked: heading.marked,
        fingerprint: heading.fingerprint.clone(),
        enclosing: heading.enclosing.iter().map(|it| remark(unit, it)).collect(),
        status: Status::Kept,
        ..RegionReport::default()
    };
    match decision {
        Decision::Planned(_) | Decision::InParts(..) => entry,
        Decision::Excluded => {
            RegionReport { reason: "the plan leaves it as written".into(), ..entry }
        }
        Decision::Unpromising => RegionReport {
            reason: "it is not marked, and its structure promises no large gain".into(),
            help: Some("mark it with `#pragma scop`".into()),
            scheduler: Some(Scheduler::Original),
            ..entry
        },
        Decision::Unaffordable => RegionReport {
            reason: "it is not marked, and planning it takes more work than it is likely to repay"
                .into(),
            help: Some("mark it with `#pragma scop`, or raise --work-budget".into()),
            scheduler: Some(Scheduler::Original),
            ..entry
        },
        Decision::Refused { refusal, is_internal } => RegionReport {
            status: Status::Refused,
            reason: refusal.reason.clone(),
            place: Some(place(unit, refusal.span)),
            help: Some(refusal.help.clone()),
            internal_error: *is_internal,
            ..entry
        },
    }
}

/// The entry with what the region's plan does, or why it is not taken.
pub fn planned(unit: &Unit, entry: RegionReport, region: &OptimizedRegion) -> Result<RegionReport> {
    let (AnalysedRegion { scop, dependences }, candidate) = (&region.analysed, &region.candidate);
    let sums = regularity(scop, dependences, &candidate.schedule_of_sources()?)?;
    let notes = candidate.notes.iter().filter(|_| candidate.is_taken());
    let notes = notes.map(|it| RemarkReport { gain: Some(it.gain), ..remark(unit, &it.remark) });
    let remarks = notes.chain(candidate.remarks.iter().map(|it| remark(unit, it)));
    let kept = RegionReport {
        reason: "no other order is expected to be faster or to need less memory".into(),
        scheduler: Some(Scheduler::Original),
        remarks: remarks.sorted_by_key(|remark| remark.line).collect(),
        regularity: Some(Regularity { after: sums.before, ..sums }),
        parallelism: candidate.parallelism,
        dead: dead_beyond_the_call(scop, dependences),
        latency: candidate.latency.clone(),
        predictions: candidate.predictions.clone(),
        parallel_loops: candidate.parallel_loops,
        ..entry
    };
    Ok(match candidate.verdict {
        Verdict::Unprofitable(_) => kept,
        Verdict::Declined => RegionReport {
            reason: "the original is the plan that was asked for".into(),
            remarks: Vec::new(),
            ..kept
        },
        Verdict::Requested | Verdict::Profitable(_) => RegionReport {
            status: Status::Optimized,
            reason: summary(&candidate.all_gains()),
            scheduler: Some(candidate.scheduler),
            assumptions: assumptions(scop, candidate),
            regularity: Some(sums),
            primitives: primitives::describe(&candidate.plan.scop, &candidate.schedule_of_bulk()?)?,
            ..kept
        },
    })
}

pub fn with_footprint(entry: RegionReport, footprint: Option<Footprint>) -> RegionReport {
    let (static_bytes, stack_bytes) = footprint.map(|it| (it.static_bytes, it.stack_bytes)).unzip();
    RegionReport { static_bytes, stack_bytes, ..entry }
}

/// The entry with the costs, details and figures that the options ask for. Each of these has a
/// budget of its own, and a failure costs nothing but that part.
pub fn explained(
    unit: &Unit,
    mut entry: RegionReport,
    region: &OptimizedRegion,
    rewrite: Option<&Rewrite>,
) -> RegionReport {
    let (AnalysedRegion { scop, dependences }, options) = (&region.analysed, &region.options);
    let reason = |stop: &Stop| stop.refusal(scop.region.span).reason;
    let lack = |what: &str, stop: &Stop| Some(format!("no {what}: {}", reason(stop)));
    let Estimates { values, sources, cores, table } = match &region.estimates {
        None => return entry,
        Some(Err(stop)) => return RegionReport { incomplete: lack("sizes", stop), ..entry },
        Some(Ok(estimates)) => estimates,
    };
    entry.sizes = itertools::izip!(&scop.parameters, &values.0, sources)
        .map(|(it, &value, &source)| SizeReport { name: it.name.clone(), value, source })
        .collect();
    match table {
        Ok(table) => {
            entry.plans = plans(table);
            entry.untried = table.untried.iter().map(ToString::to_string).collect();
        }
        Err(stop) => entry.incomplete = lack("costs", stop),
    }
    let taken = Some(&region.candidate).filter(|it| it.is_taken());
    let described = guarded(options, || {
        let candidate = match taken {
            Some(taken) => taken,
            None => &Candidate::as_written(scop, dependences)?,
        };
        let values = values.for_plan(&candidate.plan, *cores)?;
        Ok(Details { unit, scop, dependences, candidate, values }.add_to(&mut entry)?)
    });
    entry.incomplete = entry.incomplete.or_else(|| lack("details", &described.err()?));
    if options.illustrate {
        let (planned, sizes) = (taken.map(|it| (&it.plan, &it.schedule)), entry.size_values());
        let pictures = guarded(options, || Ok(pictures::draw(scop, dependences, planned, &sizes)?));
        let (code, origins) =
            rewrite.map(|it| (it.lines.clone(), it.origins.clone())).unwrap_or_default();
        let pictures = pictures.map_err(|stop| reason(&stop));
        entry.illustration = Some(Illustration { code, origins, pictures });
    }
    entry
}

pub fn place(unit: &Unit, span: Span) -> Place {
    let Span { start, end } = span;
    Place { line: unit.line_of(span.start), start, end }
}

pub fn remark(unit: &Unit, Remark { span, text }: &Remark) -> RemarkReport {
    RemarkReport { line: unit.line_of(span.start), text: text.clone(), gain: None }
}

/// What a plan does, in a few words.
pub fn summary(gains: &[Gain]) -> String {
    if gains.is_empty() { "rescheduled".into() } else { gains.iter().join(", ") }
}

/// What the output tests when it is run, and then when it is compiled.
fn assumptions(scop: &Scop, candidate: &Candidate) -> Vec<String> {
    let run_time = candidate.plan.scop.assumptions.iter().map(|it| it.text.clone());
    let enough_work = candidate.conditions();
    let build_time = scop.region.build_checks.iter().map(|check| check.text.clone());
    run_time.chain(enough_work).chain(build_time).unique().collect()
}

/// The front, and then the other plans; each fastest first.
fn plans(table: &Table) -> Vec<PlanReport> {
    let reports = table.rows.iter().enumerate().map(|(at, row)| {
        let summary = summary(&row.gains);
        let (kind, name, summary) = match row.origin {
            Origin::Usual => (PlanKind::Usual, "default".into(), summary),
            Origin::AsWritten => {
                (PlanKind::AsWritten, PlanReport::AS_WRITTEN.into(), "unchanged".into())
            }
            Origin::Alternative(it) => (PlanKind::Alternative, it.to_string(), summary),
        };
        let (point, chosen, estimate) = (row.point, at == table.chosen, row.costs.clone());
        PlanReport { kind, name, summary, point, chosen, estimate }
    });
    let rank = |plan: &PlanReport| plan.point.unwrap_or(usize::MAX);
    let time = |plan: &PlanReport| plan.estimate.seconds;
    reports.sorted_by(|a, b| rank(a).cmp(&rank(b)).then(time(a).total_cmp(&time(b)))).collect()
}

fn dead_beyond_the_call(scop: &Scop, dependences: &Dependences) -> Vec<String> {
    let dead = (0..scop.arrays.len()).map(ArrayId).filter(|&id| dependences.is_dead(scop, id));
    let symbols = dead.filter_map(|id| Some(scop.region.symbol(scop.array(id).symbol?)));
    let lasts = |it| matches!(it, Storage::Static | Storage::ThreadLocal | Storage::Parameter);
    let lasting = symbols.filter(|symbol| symbol.temporary.is_some() && lasts(symbol.storage));
    lasting.map(|symbol| symbol.name.clone()).collect()
}

fn regularity(scop: &Scop, dependences: &Dependences, schedule: &Schedule) -> Result<Regularity> {
    let each = two_phase::regularity(scop, dependences, schedule)?;
    Ok(Regularity {
        before: each.iter().map(|one| one.before).sum(),
        after: each.iter().map(|one| one.after).sum(),
        bound: each.iter().map(|one| one.bound).sum(),
    })
}
