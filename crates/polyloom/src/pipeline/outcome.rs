//! A region's entry in the report.

use crate::deps::Dependences;
use crate::diag::{Refusal, Remark, Span};
use crate::front::Unit;
use crate::ir::region::{Region, Storage};
use crate::model::scop::{ArrayId, Scop};
use crate::options::Scheduler;
use crate::report::document::{Place, RegionReport, Regularity, RemarkReport, Status};
use crate::schedule::tree::Schedule;
use crate::schedule::{primitives, two_phase};
use crate::select::candidate::Candidate;
use crate::select::stop::Stop;
use crate::target::splice::Rewrite;
use itertools::Itertools;
use polyloom_isl::Result;

/// What becomes of a modelled region.
pub struct Outcome {
    pub report: RegionReport,
    /// Absent where the region is best left alone.
    pub rewrite: Option<Rewrite>,
}

/// Which region an entry is about.
pub struct Heading<'a> {
    pub unit: &'a Unit,
    pub function: String,
    pub line: usize,
    pub marked: bool,
    pub fingerprint: Option<String>,
}

impl<'a> Heading<'a> {
    pub fn of(unit: &'a Unit, region: &Region) -> Heading<'a> {
        Heading {
            unit,
            function: region.function.clone(),
            line: region.line,
            marked: region.marked,
            fingerprint: Some(unit.fingerprint(region.span)),
        }
    }

    fn entry(&self, status: Status, reason: String) -> RegionReport {
        let (function, line, marked) = (self.function.clone(), self.line, self.marked);
        let fingerprint = self.fingerprint.clone();
        RegionReport {
            function,
            line,
            fingerprint,
            marked,
            status,
            reason,
            ..RegionReport::default()
        }
    }

    /// The entry of a region that the user's plan leaves alone.
    pub fn as_written(&self) -> RegionReport {
        self.entry(Status::Kept, "the plan leaves it as written".into())
    }

    /// The entry of a region that is not worth planning.
    pub fn passed_over(&self) -> RegionReport {
        let Refusal { reason, help, .. } = Stop::Unpromising.refusal(Span::default());
        let scheduler = Some(Scheduler::Original);
        RegionReport { scheduler, help: Some(help), ..self.entry(Status::Kept, reason) }
    }

    pub fn place(&self, span: Span) -> Place {
        let Span { start, end } = self.unit.as_saved(span);
        Place { line: self.unit.line_of(span.start), start, end }
    }

    pub fn remark(&self, Remark { span, text }: &Remark) -> RemarkReport {
        RemarkReport { line: self.unit.line_of(span.start), text: text.clone(), gain: None }
    }

    pub fn refused(&self, refusal: &Refusal, internal_error: bool) -> RegionReport {
        let Refusal { span, reason, help } = refusal;
        RegionReport {
            place: Some(self.place(*span)),
            help: Some(help.clone()),
            internal_error,
            ..self.entry(Status::Refused, reason.clone())
        }
    }

    /// The entry of a region that is rewritten as `candidate`.
    pub fn modelled(
        &self,
        scop: &Scop,
        dependences: &Dependences,
        candidate: &Candidate,
    ) -> Result<RegionReport> {
        let run_time =
            candidate.plan.scop.assumptions.iter().map(|assumption| assumption.text.clone());
        let counted = ["iterations", "iterations of the inner loops"];
        let enough_work = candidate.worthwhile.iter().zip(counted).map(|(threshold, what)| {
            let least = threshold.minimum;
            format!("there are at least {least} {what}, without which the original is as fast")
        });
        let build_time = scop.region.build_checks.iter().map(|check| check.text.clone());
        let notes = candidate
            .notes
            .iter()
            .map(|note| RemarkReport { gain: Some(note.gain), ..self.remark(&note.remark) });
        let remarks = notes.chain(candidate.remarks.iter().map(|it| self.remark(it)));
        Ok(RegionReport {
            scheduler: Some(candidate.scheduler),
            assumptions: run_time.chain(enough_work).chain(build_time).unique().collect(),
            remarks: remarks.sorted_by_key(|remark| remark.line).collect(),
            regularity: Some(regularity(scop, dependences, &candidate.schedule_of_sources()?)?),
            parallelism: candidate.parallelism,
            dead: dead_beyond_the_call(scop, dependences),
            latency: candidate.latency.clone(),
            parallel_loops: candidate.parallel_loops,
            primitives: primitives::describe(&candidate.plan.scop, &candidate.schedule_of_bulk()?)?,
            ..self.entry(Status::Optimized, summary(candidate))
        })
    }
}

/// Makes an entry that of a region which stays as written, since nothing would be gained.
pub fn keep(report: &mut RegionReport) {
    report.status = Status::Kept;
    report.reason = "no other order is expected to be faster or to need less memory".into();
    report.scheduler = Some(Scheduler::Original);
    report.assumptions.clear();
    report.primitives.clear();
    report.regularity = report.regularity.map(|sums| Regularity { after: sums.before, ..sums });
}

/// What a plan does, in a few words.
pub fn summary(candidate: &Candidate) -> String {
    let gains = candidate.notes.iter().map(|note| note.gain).unique().join(", ");
    if gains.is_empty() { "rescheduled".into() } else { gains }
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
