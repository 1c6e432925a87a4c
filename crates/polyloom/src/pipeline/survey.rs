//! Optimizing with the costs in view: for the full report, `--pick` and `--memory-budget`.

use super::budget::guarded;
use super::details::Details;
use super::illustration;
use super::outcome::{self, Heading, Outcome};
use super::steps::{Subject, Treated};
use crate::cost::values::Values;
use crate::diag::{Fault, Span};
use crate::model::scop::Scop;
use crate::options::{Hierarchy, Options, Selection};
use crate::report::document::{RegionReport, Status};
use crate::report::explanation::{PlanReport, SizeReport};
use crate::report::tables;
use crate::select::candidate::Candidate;
use crate::select::pareto;
use crate::select::stop::Stop;
use crate::select::weighing::{Allowance, Entry, Scales, Weighed};
use crate::target::hierarchy;
use crate::target::prelude::Prelude;
use itertools::Itertools;
use std::collections::BTreeSet;
use std::rc::Rc;

/// What carries over from one region of a file to the next.
pub struct Survey<'a> {
    options: &'a Options,
    hierarchy: Hierarchy,
    /// How many points the fronts so far have.
    points: usize,
    allowance: Allowance,
    parameters: BTreeSet<String>,
    fault: Option<Fault>,
}

impl<'a> Survey<'a> {
    /// `None` if the options have no use for costs.
    pub fn new(options: &'a Options) -> Option<Survey<'a>> {
        let is_wanted =
            options.explain || options.selection != Selection::Usual || !options.sizes.is_empty();
        is_wanted.then(|| Survey {
            options,
            hierarchy: options.hierarchy.clone().unwrap_or_else(|| hierarchy::of(options.target)),
            points: 0,
            allowance: Allowance::new(options),
            parameters: BTreeSet::new(),
            fault: None,
        })
    }

    /// The outcome with the plan that is asked for, its costs and its details. `options` are the
    /// region's own. A failure to estimate or describe the region changes nothing in the output.
    pub fn revise(
        &mut self,
        treated: Treated,
        heading: &Heading,
        prelude: &Prelude,
        options: &Options,
    ) -> Result<Outcome, Stop> {
        let Treated { subject, candidate, mut outcome, work } = treated;
        let Subject { scop, dependences, .. } = &subject;
        self.parameters.extend(scop.parameters.iter().map(|it| it.name.clone()));
        if !options.explain && options.selection == Selection::Usual {
            return Ok(outcome);
        }
        let why = |what: &str, stop: Stop| {
            format!("no {what}: {}", stop.refusal(scop.region.span).reason)
        };
        let needs_costs = matches!(options.selection, Selection::Within(_));
        let (values, sources) = match guarded(options, || Ok(Values::choose(scop, &options.sizes)?))
        {
            Ok(chosen) => chosen,
            Err(stop) if needs_costs => return Err(stop),
            Err(stop) => {
                outcome.report.incomplete = Some(why("sizes", stop));
                return Ok(outcome);
            }
        };
        let usual = Rc::new(candidate);
        let mut chosen = outcome.rewrite.is_some().then(|| Rc::clone(&usual));
        self.allowance.earn(work);
        let scales =
            Scales { subject: &subject, hierarchy: &self.hierarchy, values: &values, options };
        match scales.weigh(&usual, chosen.is_some(), &mut self.allowance) {
            Ok(Weighed { entries, untried }) => {
                let front = pareto::front(&entries.iter().map(|entry| &entry.costs).collect_vec());
                let (at, points) = (self.select(scop, &entries, &front), front.len());
                let plans = self.plan_reports(&entries, &front, at);
                self.points += points;
                chosen = entries[at].candidate.clone();
                match &chosen {
                    _ if at == 0 => {}
                    Some(other) => {
                        outcome = guarded(options, || subject.rewritten(heading, other, prelude))?
                    }
                    None => {
                        outcome::keep(&mut outcome.report);
                        outcome.report.remarks.clear();
                        outcome.report.reason =
                            "the original is the plan that was asked for".into();
                        outcome.rewrite = None;
                    }
                }
                outcome.report.plans = plans;
                outcome.report.untried = untried.iter().map(ToString::to_string).collect();
            }
            Err(stop) if needs_costs => return Err(stop),
            Err(stop) => outcome.report.incomplete = Some(why("costs", stop)),
        }
        let report = &mut outcome.report;
        let sizes = scop.parameters.iter().zip(&values.0).zip(sources);
        report.sizes = sizes
            .map(|((it, &value), source)| SizeReport { name: it.name.clone(), value, source })
            .collect();
        let described = guarded(options, || {
            let written = || Candidate::as_written(scop, dependences).map(Rc::new);
            let candidate = chosen.clone().map_or_else(written, Ok)?;
            let values = values.for_plan(&candidate.plan, self.hierarchy.cores)?;
            Ok(Details { heading, scop, dependences, candidate: &candidate, values }
                .add_to(report)?)
        });
        if let Err(stop) = described {
            report.incomplete.get_or_insert(why("details", stop));
        }
        if options.illustrate {
            illustration::add(&mut outcome, &subject, chosen.as_deref(), options);
        }
        Ok(outcome)
    }

    /// The index of the entry that the options ask for.
    fn select(&mut self, scop: &Scop, entries: &[Entry], front: &[usize]) -> usize {
        let place = Some(Span { start: scop.region.span.start, end: scop.region.span.start });
        match &self.options.selection {
            Selection::Usual => 0,
            Selection::Points(numbers) => {
                let first = self.points + 1;
                let own = numbers
                    .iter()
                    .unique()
                    .filter_map(|number| front.get(number.checked_sub(first)?));
                own.copied().at_most_one().map(Option::unwrap_or_default).unwrap_or_else(|_| {
                    self.fail(
                        "--pick names several points of one region".into(),
                        place,
                        "pick one per region".into(),
                    );
                    0
                })
            }
            &Selection::Within(budget) => {
                let fitting = (0..entries.len())
                    .filter(|&at| entries[at].costs.storage_bytes <= budget)
                    .collect_vec();
                let costs = fitting.iter().map(|&at| &entries[at].costs).collect_vec();
                if let Some(&fastest) = pareto::front(&costs).first() {
                    return fitting[fastest];
                }
                let least =
                    entries.iter().map(|entry| entry.costs.storage_bytes).min().unwrap_or(0);
                let message = format!(
                    "no plan fits the memory budget of {}: the least possible is {least} bytes ({})",
                    tables::bytes(budget),
                    tables::bytes(least)
                );
                self.fail(
                    message,
                    place,
                    "raise --memory-budget, or give the real sizes with --param".into(),
                );
                0
            }
        }
    }

    /// The front, and then the other plans; each fastest first.
    fn plan_reports(&self, entries: &[Entry], front: &[usize], chosen: usize) -> Vec<PlanReport> {
        let reports = entries.iter().enumerate().map(|(at, entry)| PlanReport {
            kind: entry.kind,
            name: entry.name.clone(),
            summary: entry.candidate.as_deref().map_or("unchanged".into(), outcome::summary),
            point: front.iter().position(|&member| member == at).map(|rank| self.points + rank + 1),
            chosen: at == chosen,
            estimate: entry.costs.clone(),
        });
        let rank = |plan: &PlanReport| plan.point.unwrap_or(usize::MAX);
        reports
            .sorted_by(|a, b| {
                rank(a).cmp(&rank(b)).then(a.estimate.seconds.total_cmp(&b.estimate.seconds))
            })
            .collect()
    }

    fn fail(&mut self, message: String, span: Option<Span>, help: String) {
        self.fault.get_or_insert(Fault { span, help: Some(help), ..Fault::new(message) });
    }

    /// The machine that the costs are for, unless the options ask for something that the file lacks.
    pub fn finish(mut self, regions: &[RegionReport]) -> Result<Hierarchy, Fault> {
        let is_refused = |region: &&RegionReport| region.status == Status::Refused;
        let unknown = self.options.sizes.iter().find(|(name, _)| !self.parameters.contains(name));
        // Where every region is refused, the reasons for that say more than a list of no names.
        if let Some((name, _)) = unknown.filter(|_| !regions.iter().all(|it| is_refused(&it))) {
            let help = match self.parameters.iter().join(", ") {
                names if names.is_empty() => "no region that can be modelled has any".into(),
                names => format!("the parameters are {names}"),
            };
            // A misspelt size explains any other failure.
            self.fault = None;
            self.fail(format!("no region has a parameter `{name}`"), None, help);
        }
        if let Selection::Points(numbers) = &self.options.selection {
            let points = self.points;
            for number in numbers.iter().filter(|number| !(1..=points).contains(number)) {
                let message = format!("there is no point {number} to pick: the file has {points}");
                self.fail(
                    message,
                    None,
                    "`polyloom explain` with the same options lists them".into(),
                );
            }
        }
        let unmeasured = regions.iter().filter(is_refused).find(|region| region.marked);
        if let (Some(region), Selection::Within(_)) = (unmeasured, &self.options.selection) {
            let span = region.place.map(|place| Span { start: place.start, end: place.end });
            let message = format!("cannot meet the memory budget: {}", region.reason);
            self.fail(message, span, region.help.clone().unwrap_or_default());
        }
        self.fault.map_or(Ok(self.hierarchy), Err)
    }
}
