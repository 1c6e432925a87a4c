//! The least memory in the order of the scan, for a microcontroller.
//!
//! The smallest buffers of all often come from walking an image by columns, or from a ring of single
//! pixels. But a camera or a DMA engine delivers rows, and such an order takes several times the
//! instructions. So the stages are fused by rows, as for speed, with nothing that only a cache would repay.

use super::analysed::Analysed;
use super::candidate::{Candidate, Verdict};
use super::pricing::IsTaken;
use super::stop::Stop;
use super::strategy::{Facts, Strategy};
use crate::codegen;
use crate::diag::{Gain, Refusal};
use crate::loops::Storage;
use crate::model::assumptions::Test;
use crate::options::{Goal, Options, Scheduler, Tiling};
use crate::plan::BreakEven;

/// The last is for signals alone: their order is given, and a recurrence keeps them from running in blocks.
const ORDERS: [(Scheduler, Goal); 4] = [
    (Scheduler::TwoPhase, Goal::Speed),
    (Scheduler::Rows, Goal::Speed),
    (Scheduler::Original, Goal::Speed),
    (Scheduler::TwoPhase, Goal::Memory),
];

/// The plan that replaces most temporaries, in the fewest bytes.
pub fn smallest(facts: &Facts, is_taken: IsTaken) -> Result<Candidate, Stop> {
    let (scop, mut best) = (&facts.region.scop, None);
    let has_images = scop.arrays.iter().any(|it| it.is_temporary() && it.rank > 1);
    for (scheduler, goal) in ORDERS.into_iter().filter(|it| it.1 == Goal::Speed || !has_images) {
        let options = &Options { goal, tiling: Tiling::Off, serial: true, ..facts.options.clone() };
        let model = Analysed::unchanged(&facts.model.scop, &facts.model.dependences);
        let facts = Facts { region: facts.region, model, options };
        let mut candidate =
            match facts.plan(Strategy { scheduler, is_folded: false, may_tile: false }) {
                Err(Stop::NoSchedule(_)) => continue,
                planned => planned?,
            };
        let draft = codegen::draft(scop, &candidate.plan, is_taken)?;
        let bytes = draft.storages.iter().map(|it: &Storage| it.bytes().unwrap_or(u32::MAX.into()));
        let gains = candidate.gains(Gain::Contracted);
        let fits = scop.region.may_allocate() || !draft.needs_heap();
        let replaced = candidate.plan.replaced_temporaries().len();
        let rank =
            (!gains, !fits, std::cmp::Reverse(replaced), goal == Goal::Memory, bytes.sum::<i128>());
        candidate.draft = Some(draft);
        if best.as_ref().is_none_or(|(own, _)| rank < *own) {
            best = Some((rank, candidate));
        }
    }
    let (rank, mut candidate) =
        best.ok_or_else(|| Stop::NoSchedule("no order of rows is legal".into()))?;
    candidate.verdict = match rank {
        (true, ..) => Verdict::Unprofitable("no temporary contracts"),
        _ => Verdict::Profitable(BreakEven::always()),
    };
    Ok(candidate)
}

/// Without a heap, a temporary that the original loops keep takes its memory whether they run or not.
pub fn require_saving(candidate: &Candidate) -> Result<(), Stop> {
    let scop = &candidate.plan.scop;
    let test = scop.assumptions.iter().find(|it| it.test.needs_fallback());
    let Some(test) =
        test.filter(|_| !scop.region.may_allocate() && !candidate.replaced().is_empty())
    else {
        return Ok(());
    };
    let reason = format!(
        "the temporaries would have to stay for the original loops, which run unless {}",
        test.text
    );
    let help = match test.test {
        Test::Disjoint(_) => "if they never overlap, declare the pointers `restrict`",
        _ => "give the sizes as macros, or keep them in signed variables",
    };
    Err(Stop::Refused(Refusal::new(scop.region.span, reason, help)))
}
