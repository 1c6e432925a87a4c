//! A plan that may replace a region.

use super::stop::Stop;
use crate::codegen;
use crate::cost::time::Prediction;
use crate::cost::values::Values;
use crate::deps::Dependences;
use crate::diag::{Gain, Note, Parallelism, Remark};
use crate::ir::region::SymbolId;
use crate::loops::{Draft, Indexer, Kind, Stmt};
use crate::model::scop::{Scop, StatementId, Work};
use crate::options::{Goal, Scheduler};
use crate::plan::{BreakEven, Buffer, Node, Plan, Threshold};
use crate::schedule::original;
use crate::schedule::tree::Schedule;
use crate::transform::storage;
use itertools::Itertools;
use polyloom_isl::MultiAff;
use std::collections::BTreeSet;
use std::fmt;

/// A plan, and how it came about.
pub struct Candidate {
    pub plan: Plan,
    pub scheduler: Scheduler,
    pub schedule: Schedule,
    /// The transformations that it is made of.
    pub notes: Vec<Note>,
    /// What stood in the way.
    pub remarks: Vec<Remark>,
    pub parallelism: Option<Parallelism>,
    pub latency: Option<String>,
    pub parallel_loops: Option<usize>,
    pub verdict: Verdict,
    /// Its loops, if they were generated to be priced.
    pub draft: Option<Draft>,
    pub predictions: Vec<Prediction>,
}

/// Whether a plan replaces the original.
pub enum Verdict {
    /// It does, since the user named its scheduler.
    Requested,
    /// It does at these sizes, and at others the original loops run.
    Profitable(BreakEven),
    /// It does not, for this reason.
    Unprofitable(&'static str),
    /// It would, but the user picked the original.
    Declined,
}

impl Candidate {
    /// With nothing to note.
    pub fn new(plan: Plan, scheduler: Scheduler, schedule: Schedule) -> Candidate {
        Candidate {
            plan,
            scheduler,
            schedule,
            notes: Vec::new(),
            remarks: Vec::new(),
            parallelism: None,
            latency: None,
            parallel_loops: None,
            verdict: Verdict::Requested,
            draft: None,
            predictions: Vec::new(),
        }
    }

    /// The loops of the text. Only variables that the region declares have buffers.
    pub fn as_written(scop: &Scop, dependences: &Dependences) -> Result<Candidate, Stop> {
        let schedule = original::schedule(scop);
        let root =
            storage::assign(scop, dependences, Node::from_schedule(scop, &schedule), Goal::Speed)?;
        Ok(Candidate::new(Plan { scop: scop.clone(), root }, Scheduler::Original, schedule))
    }

    /// Its loops, for estimates alone. `original` is the region's own model.
    pub fn loops(&self, original: &Scop) -> polyloom_isl::Result<Draft> {
        self.draft.clone().map_or_else(|| codegen::draft(original, &self.plan, &|_| false), Ok)
    }

    /// Whether its drafted loops have any vector code of ours.
    pub fn has_gangs(&self) -> bool {
        let is_gang = |it: &Stmt| matches!(&it.kind, Kind::For(header) if !header.gangs.is_empty());
        self.draft.iter().flat_map(|it| &it.body).any(|it| it.any(&is_gang))
    }

    /// Notes the innermost loops in `body` that have vector code of their own.
    pub fn note_gangs(&mut self, body: &[Stmt]) {
        fn first(stmt: &Stmt) -> Option<StatementId> {
            if let Kind::Leaf(id, _) = stmt.kind { id } else { stmt.body.iter().find_map(first) }
        }
        for stmt in body {
            self.note_gangs(&stmt.body);
            let Kind::For(header) = &stmt.kind else { continue };
            if let Some((gang, id)) = header
                .gangs
                .first()
                .zip(first(stmt))
                .filter(|_| !stmt.body.iter().any(Stmt::has_loop))
            {
                let rest = if header.kind.ordered().is_empty() {
                    ""
                } else {
                    ", but for what must keep their order"
                };
                let text = format!("{} iterations run in the lanes of vectors{rest}", gang.width);
                let note = Note {
                    gain: Gain::Vectorized,
                    remark: Remark { span: self.plan.scop.statement(id).span, text },
                };
                self.notes.extend((!self.notes.contains(&note)).then_some(note));
            }
        }
    }

    pub fn is_taken(&self) -> bool {
        matches!(self.verdict, Verdict::Requested | Verdict::Profitable(_))
    }

    pub fn break_even(&self) -> BreakEven {
        if let Verdict::Profitable(sizes) = &self.verdict {
            sizes.clone()
        } else {
            BreakEven::always()
        }
    }

    /// The break-even test in words.
    pub fn conditions(&self) -> Vec<String> {
        let scop = &self.plan.scop;
        let indexer = Indexer::named(scop);
        let one = |it: &Threshold| {
            let factor = |it| indexer.value(it).map_or("?".into(), |it| it.in_words());
            format!("{} >= {}", it.factors.iter().map(factor).join(" * "), it.minimum)
        };
        let all = |it: Vec<Threshold>| it.iter().map(one).join(" and ");
        let BreakEven { alone, shared } = self.break_even();
        let (alone, shared) = (alone.map(all), shared.map(all));
        let case = |threads: &str, test: Option<String>| match test.as_deref() {
            None => Some(format!("it does not run with {threads}, where the plan gains nothing")),
            Some("") => None,
            Some(test) => {
                Some(format!("with {threads}, {test}, without which the original is as fast"))
            }
        };
        match alone == shared {
            true => case("any number of threads", alone).into_iter().collect(),
            false => case("one thread", alone)
                .into_iter()
                .chain(case("several threads", shared))
                .collect(),
        }
    }

    /// The user's temporaries that give up their storage. There are none unless it is taken.
    pub fn replaced(&self) -> Vec<SymbolId> {
        if self.is_taken() { self.plan.replaced_temporaries() } else { Vec::new() }
    }

    pub fn all_gains(&self) -> Vec<Gain> {
        self.notes.iter().map(|note| note.gain).unique().collect()
    }

    pub fn gains(&self, gain: Gain) -> bool {
        self.notes.iter().any(|note| note.gain == gain)
    }

    /// Whether a scalar has become a buffer that grows with the sizes in two dimensions or more.
    pub fn inflates_a_scalar(&self) -> bool {
        inflates_a_scalar(&self.plan.scop, &self.plan.root)
    }

    /// The schedule of the user's statements, without the borders that were cut off them. A border
    /// has fewer dimensions than the rest, so its time says nothing of the whole.
    pub fn schedule_of_bulk(&self) -> polyloom_isl::Result<Schedule> {
        let scop = &self.plan.scop;
        let sources =
            scop.statement_ids().filter(|&id| matches!(scop.statement(id).work, Work::Source(_)));
        let mut bulk = BTreeSet::new();
        for parts in
            sources.into_group_map_by(|&id| scop.statement(id).origin).into_values().sorted()
        {
            let equalities = |&id: &StatementId| match parts.len() {
                1 => Ok((id, 0)),
                _ => {
                    Ok((id, scop.statement(id).domain.affine_hull().relaxation()?.equalities.len()))
                }
            };
            let counted = parts.iter().map(equalities).collect::<polyloom_isl::Result<Vec<_>>>()?;
            bulk.extend(counted.iter().min_set_by_key(|it| it.1).into_iter().map(|it| it.0));
        }
        Ok(self.schedule.only(&|id| bulk.contains(&id)).unwrap_or(Schedule::Sequence(Vec::new())))
    }

    /// One time for each statement of the region's own model: that of the first part of its bulk.
    pub fn schedule_of_sources(&self) -> polyloom_isl::Result<Schedule> {
        let bulk = self.schedule_of_bulk()?;
        let leaves =
            bulk.leaves().into_iter().map(|(id, time)| (self.plan.scop.statement(id).origin, time));
        let leaves = leaves.unique_by(|(origin, _)| *origin);
        let leaf =
            |(statement, time): (_, &MultiAff)| Schedule::Leaf { statement, time: time.clone() };
        Ok(Schedule::Sequence(leaves.map(leaf).collect()))
    }

    /// Whether the output takes the plan at these sizes, and does not fall back on the original loops.
    pub fn runs_at(&self, values: &Values, threads: u32) -> Result<bool, Stop> {
        let (scop, BreakEven { alone, shared }) = (&self.plan.scop, self.break_even());
        let thresholds = if threads > 1 { shared } else { alone };
        let mut is_worthwhile = self.is_taken() && thresholds.is_some();
        for threshold in thresholds.iter().flatten() {
            is_worthwhile &= values.product(&threshold.factors)? >= threshold.minimum as f64;
        }
        Ok(is_worthwhile && !scop.context.is_disjoint(&values.point(&scop.space))?)
    }
}

impl fmt::Display for Candidate {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = match self.verdict {
            Verdict::Requested => "requested".into(),
            Verdict::Profitable(_) => "profitable".into(),
            Verdict::Unprofitable(reason) => format!("unprofitable, since {reason}"),
            Verdict::Declined => "declined for the original".into(),
        };
        writeln!(out, "scheduler {}: {verdict}", self.scheduler)?;
        self.conditions().iter().try_for_each(|it| writeln!(out, "{it}"))?;
        self.notes.iter().try_for_each(|it| writeln!(out, "{}: {}", it.gain, it.remark.text))?;
        self.plan.fmt(out)
    }
}

fn inflates_a_scalar(scop: &Scop, node: &Node) -> bool {
    let is_inflated = |buffer: &Buffer| {
        let symbol = scop.array(buffer.array).symbol.map(|symbol| scop.region.symbol(symbol));
        let growing =
            buffer.extents.iter().filter(|extent| extent.max_value().integer() == Ok(None));
        symbol.is_some_and(|symbol| symbol.ty.bytes().is_some()) && growing.count() > 1
    };
    matches!(node, Node::Scope(buffers, _) if buffers.iter().any(is_inflated))
        || node.children().iter().any(|child| inflates_a_scalar(scop, child))
}
