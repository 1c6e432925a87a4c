//! The choice by estimated costs, for `--pick` and `--memory-budget`, and for the full report.
//!
//! The usual plan of a region, the original and some alternatives are priced at one value of each
//! size. The points of their Pareto front are numbered through the file. The work for alternatives
//! is limited in operations of isl, not in time, so that every run lists the same plans.

use super::budget::guarded;
use super::candidate::{Candidate, Verdict};
use super::rules::alternatives::{Alternative, Traits, alternatives};
use super::stop::Stop;
use super::{AnalysedRegion, OptimizedRegion, pareto, strategy};
use crate::cost::estimate::{Costs, Estimator};
use crate::cost::time::Role;
use crate::cost::values::{SizeSource, Values};
use crate::diag::{Fault, Gain, Refusal, Span, bytes};
use crate::front::Unit;
use crate::options::{Alternatives, Hierarchy, Options, Selection};
use crate::target::hierarchy;
use crate::target::thresholds::WORK_FOR_ALTERNATIVES;
use itertools::Itertools;
use polyloom_isl::work_done;
use std::collections::{BTreeSet, VecDeque};

/// The costs of a region's plans, and what they hold for.
pub struct Estimates {
    pub values: Values,
    pub sources: Vec<SizeSource>,
    pub cores: u32,
    pub table: Result<Table, Stop>,
}

pub struct Table {
    /// The usual plan if it is taken, then the original, then the alternatives without duplicates.
    pub rows: Vec<Row>,
    pub chosen: usize,
    /// The alternatives that were left out to save time.
    pub untried: Vec<Alternative>,
}

/// One way to run a region.
pub struct Row {
    pub origin: Origin,
    pub gains: Vec<Gain>,
    pub costs: Costs,
    /// Its number, if it is on the Pareto front.
    pub point: Option<usize>,
    /// Of an alternative, until the choice is made.
    candidate: Option<Candidate>,
}

#[derive(Clone, Copy)]
pub enum Origin {
    /// What the options lead to.
    Usual,
    AsWritten,
    Alternative(Alternative),
}

impl Row {
    fn new(origin: Origin, gains: Vec<Gain>, costs: Costs) -> Row {
        Row { origin, gains, costs, point: None, candidate: None }
    }
}

impl OptimizedRegion {
    /// Whether the options have asked for another plan than the usual one.
    pub(super) fn is_picked(&self) -> bool {
        matches!(&self.estimates, Some(Ok(Estimates { table: Ok(table), .. })) if table.chosen > 0)
    }
}

/// What carries over from one region of a file to the next.
pub(super) struct Tradeoffs<'a> {
    unit: &'a Unit,
    options: &'a Options,
    hierarchy: Hierarchy,
    /// How many points the fronts so far have.
    points: usize,
    /// The work that the file may still spend on alternatives.
    allowance: u64,
    parameters: BTreeSet<String>,
    fault: Option<Fault>,
}

impl<'a> Tradeoffs<'a> {
    /// `None` if the options have no use for costs.
    pub fn new(unit: &'a Unit, options: &'a Options) -> Option<Tradeoffs<'a>> {
        let is_wanted =
            options.explain || options.selection != Selection::Usual || !options.sizes.is_empty();
        let is_unlimited = options.alternatives == Alternatives::All;
        is_wanted.then(|| Tradeoffs {
            unit,
            options,
            hierarchy: options.hierarchy.clone().unwrap_or_else(|| hierarchy::of(options.target)),
            points: 0,
            allowance: if is_unlimited { u64::MAX } else { WORK_FOR_ALTERNATIVES },
            parameters: BTreeSet::new(),
            fault: None,
        })
    }

    /// Gives a region its estimates, and the plan that is asked for. Planning it took this `work`.
    /// A failure to estimate it changes nothing in the output, unless there is a memory budget.
    pub fn weigh(&mut self, region: &mut OptimizedRegion, work: u64) -> Result<(), Stop> {
        self.parameters.extend(region.analysed.scop.parameters.iter().map(|it| it.name.clone()));
        if !self.options.explain && self.options.selection == Selection::Usual {
            return Ok(());
        }
        self.allowance = self.allowance.saturating_add(work / 3);
        let (scop, options) = (&region.analysed.scop, &region.options);
        let sizes = guarded(options, || Ok(Values::choose(scop, &options.sizes)?));
        let estimates = sizes.map(|(values, sources)| {
            let table = self.table(region, &values).map(|table| self.pick(table, region));
            Estimates { values, sources, cores: self.hierarchy.cores, table }
        });
        if let Err(stop) | Ok(Estimates { table: Err(stop), .. }) = &estimates
            && matches!(self.options.selection, Selection::Within(_))
        {
            return Err(stop.clone());
        }
        region.estimates = Some(estimates);
        Ok(())
    }

    fn table(&mut self, region: &OptimizedRegion, values: &Values) -> Result<Table, Stop> {
        let OptimizedRegion { analysed, candidate: usual, options, .. } = region;
        let (AnalysedRegion { scop, dependences }, hierarchy) = (analysed, &self.hierarchy);
        let (estimator, written) = guarded(options, || {
            let estimator = Estimator::new(scop, dependences, values, hierarchy, options.target)?;
            let written = Candidate::as_written(scop, dependences)?;
            let written = estimator.costs(&written.plan, &written.loops(scop)?, Role::Original)?;
            Ok((estimator, written))
        })?;
        let price = |candidate: &Candidate| match candidate.runs_at(values, hierarchy.cores)? {
            true => Ok(estimator.costs(&candidate.plan, &candidate.loops(scop)?, Role::Plan)?),
            false => Ok(written.clone()),
        };
        let (mut rows, mut untried) = (Vec::new(), Vec::new());
        if usual.is_taken() {
            let costs = guarded(options, || price(usual))?;
            rows.push(Row::new(Origin::Usual, usual.all_gains(), costs));
        }
        let traits = Traits {
            statements: scop.statements.len(),
            scheduler: usual.scheduler,
            has_temporaries: written.storage_bytes > 0,
            has_buffers: rows.iter().any(|usual| usual.costs.storage_bytes > 0),
            has_threads: usual.plan.root.has_threads(),
            scratchpad_bytes: usual.plan.scratchpad_bytes() as u64,
        };
        rows.push(Row::new(Origin::AsWritten, Vec::new(), written.clone()));
        let mut pending = VecDeque::from(alternatives(options, traits));
        pending.retain(|_| options.alternatives != Alternatives::None);
        while let Some(alternative) = pending.pop_front() {
            let is_wanted =
                options.alternatives == Alternatives::All || !alternative.is_long_shot();
            if !is_wanted || self.allowance == 0 && traits.scratchpad_bytes == 0 {
                untried.push(alternative);
                continue;
            }
            // An alternative may overdraw the allowance, since stopping would waste it.
            let (options, before) = (alternative.options(options), work_done());
            let made = guarded(&options, || {
                let candidate =
                    strategy::plan(analysed, &options, &|name| self.unit.is_taken(name))?;
                Ok((price(&candidate)?, candidate))
            });
            self.allowance = self.allowance.saturating_sub(work_done() - before);
            let Ok((costs, candidate)) = made else { continue };
            if !candidate.is_taken() || rows.iter().any(|row| row.costs == costs) {
                continue;
            }
            let storage = costs.storage_bytes;
            if candidate.plan.root.has_threads() && (1..written.storage_bytes).contains(&storage) {
                match rows.iter().all(|row| storage < row.costs.storage_bytes) {
                    true => pending.push_front(alternative.without_threads()),
                    false => pending.push_back(alternative.without_threads()),
                }
            }
            let row = Row::new(Origin::Alternative(alternative), candidate.all_gains(), costs);
            rows.push(Row { candidate: Some(candidate), ..row });
        }
        Ok(Table { rows, chosen: 0, untried })
    }

    /// Numbers the points of the front, and gives the region the row that the options ask for.
    fn pick(&mut self, mut table: Table, region: &mut OptimizedRegion) -> Table {
        for at in pareto::front(&table.rows.iter().map(|row| &row.costs).collect_vec()) {
            self.points += 1;
            table.rows[at].point = Some(self.points);
        }
        table.chosen = wanted_row(&table.rows, &self.options.selection).unwrap_or_else(|fault| {
            let start = region.analysed.scop.region.span.start;
            self.fault.get_or_insert(Fault { span: Some(Span { start, end: start }), ..fault });
            0
        });
        match table.rows[table.chosen].candidate.take() {
            Some(alternative) => region.candidate = alternative,
            None if table.chosen > 0 => region.candidate.verdict = Verdict::Declined,
            None => {}
        }
        table
    }

    /// The machine that the costs are for, unless the options ask for something that the file lacks.
    /// `warning` is the first refusal of a marked region.
    pub fn finish(&self, has_regions: bool, warning: Option<&Refusal>) -> Result<Hierarchy, Fault> {
        // A build's sizes come from a profile, which names more than a model may have.
        let given = self.options.sizes.iter().filter(|_| !self.options.known_to_compile);
        let unknown = given.into_iter().find(|(name, _)| !self.parameters.contains(name));
        // A misspelt size explains any other failure. But where every region is refused, the
        // reasons for that say more than a list of no names.
        if let Some((name, _)) = unknown.filter(|_| has_regions) {
            let help = match self.parameters.iter().join(", ") {
                names if names.is_empty() => "no region that can be modelled has any".into(),
                names => format!("the parameters are {names}"),
            };
            return Err(Fault::new(format!("no region has a parameter `{name}`")).with_help(help));
        }
        self.fault.clone().map_or(Ok(()), Err)?;
        let points = self.points;
        if let Selection::Points(numbers) = &self.options.selection
            && let Some(number) = numbers.iter().find(|number| !(1..=points).contains(number))
        {
            let message = format!("there is no point {number} to pick: the file has {points}");
            let help = "`polyloom explain` with the same options lists them";
            return Err(Fault::new(message).with_help(help));
        }
        if let (Some(refusal), Selection::Within(_)) = (warning, &self.options.selection) {
            let message = format!("cannot meet the memory budget: {}", refusal.reason);
            let fault = Fault::new(message).with_help(&refusal.help);
            return Err(Fault { span: Some(refusal.span), ..fault });
        }
        Ok(self.hierarchy.clone())
    }
}

fn wanted_row(rows: &[Row], selection: &Selection) -> Result<usize, Fault> {
    match selection {
        Selection::Usual => Ok(0),
        Selection::Points(numbers) => {
            let is_named = |row: &Row| row.point.is_some_and(|point| numbers.contains(&point));
            let named = rows.iter().positions(is_named).at_most_one();
            named.map(Option::unwrap_or_default).map_err(|_| {
                Fault::new("--pick names several points of one region")
                    .with_help("pick one per region")
            })
        }
        &Selection::Within(budget) => {
            let storage = rows.iter().map(|row| row.costs.storage_bytes);
            let fitting = storage.clone().positions(|bytes| bytes <= budget).collect_vec();
            let costs = fitting.iter().map(|&at| &rows[at].costs).collect_vec();
            // With a scratchpad, what counts is the traffic that leaves it.
            let frugal = costs.iter().map(|it| it.off_chip_bytes).position_min();
            let frugal = frugal.filter(|&at| costs[at].off_chip_bytes.is_some());
            let best = frugal.or_else(|| pareto::front(&costs).first().copied());
            best.map(|best| fitting[best]).ok_or_else(|| {
                let least = storage.min().unwrap_or(0);
                let message = format!(
                    "no plan fits the memory budget of {}: the least possible is {least} bytes ({})",
                    bytes(budget),
                    bytes(least)
                );
                Fault::new(message)
                    .with_help("raise --memory-budget, or give the real sizes with --param")
            })
        }
    }
}
