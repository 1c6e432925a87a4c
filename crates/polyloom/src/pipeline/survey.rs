//! Optimizing with the costs in view: for the full report, `--pick` and `--memory-budget`.

use super::alternatives::{alternatives, share};
use super::details::Details;
use super::outcome::{self, Heading};
use super::planning::Candidate;
use super::stop::Stop;
use super::{Outcome, Subject, Treated, guarded, illustration, is_gain, pareto};
use crate::cost::estimate::Estimator;
use crate::cost::hierarchy;
use crate::cost::machine::Machine;
use crate::cost::storage::Temporaries;
use crate::cost::values::Values;
use crate::diag::{Fault, Span};
use crate::emit::prelude::Prelude;
use crate::model::scop::Scop;
use crate::options::{Goal, Options, Scheduler, Selection};
use crate::plan::{Node, Plan};
use crate::report::document::{RegionReport, Status};
use crate::report::explanation::{Costs, Hierarchy, PlanReport, SizeReport};
use crate::report::tables;
use crate::schedule::original;
use crate::transform::storage;
use crate::verify;
use itertools::Itertools;
use std::collections::BTreeSet;
use std::rc::Rc;

/// What carries over from one region of a file to the next.
pub struct Survey<'a> {
    options: &'a Options,
    hierarchy: Hierarchy,
    /// How many points the fronts so far have.
    points: usize,
    parameters: BTreeSet<String>,
    fault: Option<Fault>,
}

/// One way to run a region.
struct Entry {
    name: String,
    /// None where the region stays as written.
    candidate: Option<Rc<Candidate>>,
    costs: Costs,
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
        let Treated { subject, candidate, mut outcome } = treated;
        let Subject { scop, dependences, .. } = &subject;
        self.parameters.extend(scop.parameters.iter().map(|it| it.name.clone()));
        if !options.explain && options.selection == Selection::Usual {
            return Ok(outcome);
        }
        let (values, sources) = guarded(options, || Ok(Values::choose(scop, &options.sizes)?))?;
        let mut chosen = outcome.1.is_some().then(|| Rc::new(candidate));
        let why = |what: &str, stop: Stop| {
            format!("no {what}: {}", stop.refusal(scop.region.span).reason)
        };
        match self.entries(&subject, &values, chosen.clone(), options) {
            Ok(entries) => {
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
                        outcome::keep(&mut outcome.0);
                        outcome.0.remarks.clear();
                        (outcome.0.reason, outcome.1) =
                            ("the original is the plan that was asked for".into(), None);
                    }
                }
                outcome.0.plans = plans;
            }
            Err(stop) if matches!(options.selection, Selection::Within(_)) => return Err(stop),
            Err(stop) => outcome.0.incomplete = Some(why("costs", stop)),
        }
        let report = &mut outcome.0;
        let sizes = scop.parameters.iter().zip(&values.0).zip(sources);
        report.sizes = sizes
            .map(|((it, &value), source)| SizeReport { name: it.name.clone(), value, source })
            .collect();
        let described = guarded(options, || {
            let candidate = chosen.clone().map_or_else(|| subject.as_written().map(Rc::new), Ok)?;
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

    /// The plan that the options lead to, then the original if that differs, then the alternatives
    /// that could be made, without duplicates.
    fn entries(
        &self,
        subject: &Subject,
        values: &Values,
        usual: Option<Rc<Candidate>>,
        options: &Options,
    ) -> Result<Vec<Entry>, Stop> {
        let Subject { scop, dependences, reassociate } = subject;
        let (estimator, written) = guarded(options, || {
            let estimator = Estimator {
                hierarchy: &self.hierarchy,
                vector_bytes: Machine::of(options.target).vector_bytes,
                values,
                temporaries: Temporaries::of(scop, dependences, values)?,
            };
            let written = estimator.costs(&subject.as_written()?.plan)?;
            Ok((estimator, written))
        })?;
        let costs = |candidate: &Candidate| {
            Ok(if runs_at(candidate, values)? {
                estimator.costs(&candidate.plan)?
            } else {
                written.clone()
            })
        };
        let mut entries = Vec::new();
        if let Some(usual) = usual {
            let costs = guarded(options, || costs(&usual))?;
            entries.push(Entry { name: "default".into(), candidate: Some(usual), costs });
        }
        let mut pending = alternatives(options, scop.statements.len());
        let has_threads =
            |entry: &Entry| entry.candidate.as_ref().is_some_and(|it| it.plan.root.has_threads());
        if entries.iter().any(has_threads) {
            pending.insert(0, ("--serial".into(), Options { serial: true, ..share(options) }));
        }
        entries.push(Entry {
            name: PlanReport::AS_WRITTEN.into(),
            candidate: None,
            costs: written.clone(),
        });
        pending.retain(|_| options.alternatives);
        pending.reverse();
        while let Some((name, options)) = pending.pop() {
            let made = guarded(&options, || {
                let candidate = subject.candidate(&options)?;
                let costs = costs(&candidate)?;
                if !is_gain(&candidate, &options)
                    || entries.iter().any(|entry| entry.costs == costs)
                {
                    return Ok(None);
                }
                // Any other plan is verified if it is ever taken.
                if !entries.iter().any(|entry| pareto::covers(&entry.costs, &costs)) {
                    verify::verify(scop, dependences, candidate.plan.clone(), *reassociate)?;
                }
                Ok(Some(Entry { name, candidate: Some(Rc::new(candidate)), costs }))
            });
            let Ok(Some(entry)) = made else { continue };
            // Each thread has its own buffers, so the plan without threads may need less storage.
            if has_threads(&entry)
                && (1..written.storage_bytes).contains(&entry.costs.storage_bytes)
            {
                pending.push((
                    format!("{} --serial", entry.name),
                    Options { serial: true, ..options },
                ));
            }
            entries.push(entry);
        }
        Ok(entries)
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

/// Whether the output takes the plan at these sizes, and does not fall back on the original loops.
fn runs_at(candidate: &Candidate, values: &Values) -> Result<bool, Stop> {
    let scop = &candidate.plan.scop;
    let is_worthwhile = match &candidate.worthwhile {
        Some(threshold) => values.product(&threshold.factors)? >= threshold.minimum as f64,
        None => true,
    };
    Ok(is_worthwhile && !scop.context.is_disjoint(&values.point(&scop.space))?)
}

impl Subject {
    /// The loops of the text. Only variables that the region declares have buffers.
    fn as_written(&self) -> Result<Candidate, Stop> {
        let Subject { scop, dependences, .. } = self;
        let schedule = original::schedule(scop);
        let root =
            storage::assign(scop, dependences, Node::from_schedule(scop, &schedule), Goal::Speed)?;
        Ok(Candidate {
            plan: Plan { scop: scop.clone(), root },
            scheduler: Scheduler::Original,
            schedule,
            notes: Vec::new(),
            remarks: Vec::new(),
            parallelism: None,
            latency: None,
            parallel_loops: None,
            worthwhile: None,
        })
    }
}
