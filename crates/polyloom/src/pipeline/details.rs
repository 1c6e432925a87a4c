//! A region's statements, dependences and arrays, and what a plan does with them.

use super::entry::{place, remark};
use super::sequential;
use crate::cost::storage::element_bytes;
use crate::cost::values::Values;
use crate::deps::{self, Dependences, Kind};
use crate::front::Unit;
use crate::model::scop::{Scop, StatementId, Work};
use crate::options::Scheduler;
use crate::plan::Plan;
use crate::report::document::{RegionReport, RemarkReport, Status};
use crate::report::explanation::{
    ArrayReport, ArraySize, DependenceKind, DependenceReport, StatementReport,
};
use crate::schedule::{notation, two_phase};
use crate::select::candidate::Candidate;
use crate::timeline;
use crate::transform::storage::{self, Footprint};
use itertools::Itertools;
use polyloom_isl::{PwAff, Result};

/// A region and the plan that it gets.
pub struct Details<'a> {
    pub unit: &'a Unit,
    pub scop: &'a Scop,
    pub dependences: &'a Dependences,
    pub candidate: &'a Candidate,
    /// Of the plan's parameters.
    pub values: Values,
}

impl Details<'_> {
    pub fn add_to(&self, report: &mut RegionReport) -> Result<()> {
        let times =
            notation::times(self.scop, &self.candidate.plan.scop, &self.candidate.schedule)?;
        report.span = Some(place(self.unit, self.scop.region.span));
        report.schedule = Some(notation::union(self.scop, times.iter().map(|(_, time)| time)));
        report.statements = self.statements(&times)?;
        report.dependences = self.dependences(&self.dependences.ordering)?;
        report.input_dependences = self.dependences(&deps::input(self.scop)?)?;
        report.unfused = self.unfused(&report.statements, &report.dependences);
        if report.status == Status::Kept {
            let causes = sequential::causes(self.scop, self.dependences)?;
            report.sequential = causes.iter().map(|it| remark(self.unit, it)).collect();
        }
        let footprints = storage::footprints(self.scop, self.dependences, &self.candidate.plan)?;
        report.arrays = footprints.into_iter().map(|one| self.array(one)).try_collect()?;
        Ok(())
    }

    fn statements(&self, times: &[(StatementId, String)]) -> Result<Vec<StatementReport>> {
        let (scop, plan) = (self.scop, &self.candidate.plan);
        let outermost = scop.statements.iter().filter(|statement| statement.depth() > 0);
        let nests = outermost.map(|statement| statement.position[0]).unique().collect_vec();
        let nests_after = nests_of(scop, plan);
        let describe = |id: StatementId| {
            let statement = scop.statement(id);
            let own = times.iter().filter(|(part, _)| source_of(plan, *part) == Some(id));
            let nest = nests.iter().position(|nest| *nest == statement.position[0]);
            Ok(StatementReport {
                name: statement.name.clone(),
                place: place(self.unit, statement.span),
                iterators: statement.loops.iter().map(|one| one.iterator.clone()).collect(),
                domain: notation::domain(statement)?,
                schedule: notation::union(scop, own.map(|(_, time)| time)),
                nest_before: nest.filter(|_| statement.depth() > 0).map(|at| at + 1),
                nest_after: nests_after[id.0],
            })
        };
        scop.statement_ids().map(describe).collect()
    }

    fn dependences(&self, all: &[deps::Dependence]) -> Result<Vec<DependenceReport>> {
        let scop = self.scop;
        let schedule = self.candidate.schedule_of_sources()?;
        let measured = two_phase::regularity_of(scop, all, &schedule)?;
        let entries = all.iter().zip(measured).sorted_by_key(|(dependence, measured)| {
            (dependence.kind, measured.source, measured.target, measured.array)
        });
        let entries = entries.map(|(dependence, measured)| DependenceReport {
            kind: match dependence.kind {
                Kind::Anti => DependenceKind::Anti,
                Kind::Output | Kind::Commuting => DependenceKind::Output,
                Kind::Flow => DependenceKind::Flow,
                Kind::Input => DependenceKind::Input,
            },
            array: scop.array(measured.array).name.clone(),
            source: scop.statement(measured.source).name.clone(),
            target: scop.statement(measured.target).name.clone(),
            r_before: measured.before,
            r_after: measured.after,
            r_bound: (dependence.kind == Kind::Flow).then_some(measured.bound),
        });
        Ok(entries.collect())
    }

    /// The scheduler's own account, and a remark for each other pair of nests that a value passes.
    fn unfused(
        &self,
        statements: &[StatementReport],
        dependences: &[DependenceReport],
    ) -> Vec<RemarkReport> {
        let mut remarks =
            self.candidate.remarks.iter().map(|it| remark(self.unit, it)).collect_vec();
        let explained = remarks.iter().map(|remark| remark.line).collect_vec();
        let named = |name: &String| statements.iter().find(|statement| statement.name == *name);
        let apart = dependences.iter().filter_map(|flow| {
            let (source, target) = (named(&flow.source)?, named(&flow.target)?);
            let nests = source.nest_after.zip(target.nest_after).filter(|(from, to)| from != to)?;
            Some((nests, flow, flow.r_bound?, target.place.line))
        });
        let widest_first = apart.sorted_by_key(|(_, _, bound, _)| std::cmp::Reverse(*bound));
        for (_, flow, bound, line) in widest_first.unique_by(|(nests, ..)| *nests) {
            if explained.contains(&line) {
                continue;
            }
            let DependenceReport { array, source, target, .. } = flow;
            let cause = match self.candidate.scheduler {
                Scheduler::Auto | Scheduler::Original => "the order of the text is kept".into(),
                _ if bound > 0 => format!("it reads each element of `{array}` throughout a loop"),
                _ if flow.r_after > 0 => {
                    format!("it reads `{array}` in another order than it is written")
                }
                _ => format!("the plan finishes `{array}` first, in loops of its own"),
            };
            remarks.push(RemarkReport {
                line,
                text: format!("{target} is not fused with {source}: {cause}"),
                gain: None,
            });
        }
        remarks.sort_by_key(|remark| remark.line);
        remarks
    }

    fn array(&self, footprint: Footprint) -> Result<ArrayReport> {
        let Footprint { array, before, mut after, at_home, blocked } = footprint;
        let array = self.scop.array(array);
        let size = |parts: &[Vec<PwAff>]| -> Result<ArraySize> {
            let (mut formulas, mut elements) = (Vec::new(), 0.0);
            for part in parts {
                formulas.push(product(&self.candidate.plan.scop, part, &self.values)?);
                elements += self.values.product(part)?;
            }
            let formula = if parts.is_empty() { "0".into() } else { formulas.join(" + ") };
            Ok(ArraySize { formula, bytes: (elements * element_bytes(array)) as u64 })
        };
        let is_known = !at_home || before.is_some();
        after.extend(before.clone().filter(|_| at_home));
        Ok(ArrayReport {
            name: array.name.clone(),
            line: place(self.unit, self.scop.declaration(array)).line,
            before: before.map(|extents| size(&[extents])).transpose()?,
            after: is_known.then(|| size(&after)).transpose()?,
            blocked,
        })
    }
}

/// The user's statement that a statement of the plan is, or is a part of.
fn source_of(plan: &Plan, id: StatementId) -> Option<StatementId> {
    let statement = plan.scop.statement(id);
    matches!(statement.work, Work::Source(_)).then_some(statement.origin)
}

/// Per statement of `scop`, the first of the plan's outermost loops that runs it, counted from 1.
fn nests_of(scop: &Scop, plan: &Plan) -> Vec<Option<usize>> {
    let (mut nests, mut loops) = (vec![None; scop.statements.len()], Vec::new());
    for site in timeline::sites(&plan.scop, &plan.root) {
        let Some((id, (outermost, _))) =
            source_of(plan, site.leaf.statement).zip(site.loops.first())
        else {
            continue;
        };
        if loops.last() != Some(outermost) {
            loops.push(*outermost);
        }
        nests[id.0].get_or_insert(loops.len());
    }
    nests
}

/// A product of functions of the parameters, each in the form that it takes at `values`.
fn product(scop: &Scop, factors: &[PwAff], values: &Values) -> Result<String> {
    let mut texts = Vec::new();
    for factor in factors {
        let piece = values.piece(factor)?;
        texts.push(piece.map_or(Ok("0".into()), |piece| notation::formula(scop, &piece, &[]))?);
    }
    texts.retain(|text| text != "1");
    Ok(match &texts[..] {
        [] => "1".into(),
        [only] => only.clone(),
        _ => texts.iter().map(|text| notation::operand(text)).join(" * "),
    })
}
