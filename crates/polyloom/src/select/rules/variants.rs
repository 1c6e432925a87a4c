//! Which variants of a region are tried, under what budget, and which of them wins.

use crate::diag::Gain;
use crate::front::Unit;
use crate::ir::region::{Block, Pass, Region, Source};
use crate::ir::tree::{Callee, ExprKind, Stmt};
use crate::normalize::Inlined;
use crate::options::Scheduler::{Auto, User};
use crate::options::{Fuse, Options, Tiling};
use crate::select::candidate::Candidate;
use crate::select::stop::Stop;
use crate::select::variant::{Purpose, Variant, planned};
use crate::select::{Decision, OptimizedRegion, budget};
use crate::target::effort::{DEAR_FAILURE, DEAR_INLINING};
use crate::transform::recipes::product::is_product;
use itertools::Itertools;
use polyloom_isl::Budget;
use std::collections::VecDeque;
use std::rc::Rc;

/// Whether a plan achieves what the region's frame is for. Otherwise that would only keep more blocks
/// allocated at once, or make the file longer.
pub fn repays(pass: Pass, candidate: &Candidate) -> bool {
    candidate.is_taken()
        && match pass {
            Pass::Hoisting => !candidate.replaced().is_empty(),
            Pass::Elision => saves_blocks(candidate),
            Pass::Sharing => true,
            Pass::Chunking => candidate.gains(Gain::TimeTiled),
        }
}

/// The new code holds all the blocks that it needs at once, where the original may free each in turn.
fn saves_blocks(candidate: &Candidate) -> bool {
    let (region, replaced) = (&candidate.plan.scop.region, candidate.replaced());
    let is_touched =
        |block: &&Block| !replaced.iter().any(|&id| region.symbol(id).name == block.name);
    let is_allocated = |block: &&Block| matches!(block.source, Source::Call(..));
    let touched = region.heap.blocks.iter().filter(is_touched);
    touched.clone().count() < region.heap.blocks.len()
        && touched.filter(is_allocated).count() <= region.heap.most_live
}

/// The region with its callees inlined, and then as written. A user's schedule names the statements
/// as they are written.
pub fn first_variants(unit: &Unit, region: &Rc<Region>, options: &Options) -> VecDeque<Variant> {
    let inlined = (options.scheduler != User).then(|| unit.inlined(region)).flatten();
    inlined
        .map(inlined_variant)
        .into_iter()
        .chain([Variant::new(Rc::clone(region), None)])
        .collect()
}

fn inlined_variant(inlined: Inlined) -> Variant {
    let Inlined { region, temporaries, adds_context, has_deep_nests, has_only_accessors, .. } =
        inlined;
    let purpose =
        Purpose { any_plan: has_only_accessors, adds_context, has_deep_nests, temporaries };
    Variant::new(Rc::new(region), Some(purpose))
}

/// The region as written is planned only if inlining has missed its purpose. The callees are then
/// better off on their own.
pub fn is_worth_trying(variant: &Variant, best: Option<&OptimizedRegion>) -> bool {
    variant.purpose.is_some() || !best.is_some_and(achieves_its_purpose)
}

/// The cost model has compared the plan with the callees as they are written, and not with their own
/// plans. Where they have deep nests, those may beat threads alone, or a modest plan.
fn achieves_its_purpose(optimized: &OptimizedRegion) -> bool {
    let (candidate, purpose) = (&optimized.candidate, optimized.variant.purpose.as_ref());
    purpose.filter(|_| candidate.is_taken()).is_some_and(|purpose| {
        let reorders = candidate.notes.iter().any(|note| note.gain != Gain::Threaded);
        let beats_callees = !purpose.has_deep_nests
            || (reorders && !optimized.variant.is_modest && !leaves_products(optimized));
        purpose.any_plan
            || (purpose.adds_context && beats_callees)
            || candidate.replaced().iter().any(|id| purpose.temporaries.contains(id))
    })
}

/// Whether it has fewer register blocks than products, each of which its own function would block.
fn leaves_products(optimized: &OptimizedRegion) -> bool {
    let (scop, notes) = (&optimized.analysed.scop, &optimized.candidate.notes);
    let products = scop.statements.iter().filter(|it| is_product(scop, it) == Ok(true));
    let blocks = notes.iter().filter(|it| it.gain == Gain::RegisterBlocked);
    let products = products.map(|it| it.span).unique().count();
    products > 1 && blocks.count() < products
}

/// `auto` follows a variant that runs out of budget with a modest one. A temporary that relies on
/// the zeros of `calloc` keeps its storage unless the region writes them itself, so a plan that
/// leaves such a temporary is followed by the variant with its clearing.
pub fn next_variant(
    last: &Variant,
    outcome: &Result<Decision, Stop>,
    options: &Options,
) -> Option<Variant> {
    if matches!(outcome, Err(Stop::Exhausted(_))) && options.scheduler == Auto && !last.is_modest {
        return Some(Variant { is_modest: true, ..last.clone() });
    }
    let plain = planned(outcome).filter(|_| !last.is_cleared && options.scheduler != User)?;
    let region = Rc::new(last.region.with_clearing(&plain.candidate.replaced())?);
    Some(Variant { is_cleared: true, ..Variant::new(region, last.purpose.clone()) })
}

/// The model follows an accessor as it does its inlined body, so the region as written would fail
/// in the same way. It is still tried where that is cheap, for a refusal in the user's own terms.
pub fn speaks_for_the_rest(last: &Variant, outcome: &Result<Decision, Stop>, work: u64) -> bool {
    last.purpose.as_ref().is_some_and(|purpose| purpose.any_plan)
        && !last.is_cleared
        && work >= DEAR_FAILURE
        && matches!(outcome, Ok(Decision::Unaffordable) | Err(Stop::Refused(_)))
}

/// A region whose calls stay calls is often refused for them, and then its parts would inline and plan
/// the same nests again, once for each loop around them. That is done only while it is cheap.
pub fn settles_inlining(last: &Variant, outcome: &Result<Decision, Stop>, work: u64) -> bool {
    let has_missed = match outcome {
        Ok(Decision::Planned(optimized)) => !achieves_its_purpose(optimized),
        other => matches!(other, Ok(Decision::Unaffordable)),
    };
    has_missed && last.inlines_nests() && work >= DEAR_INLINING
}

/// A region that is refused for a call of a nest is told what stands in the way once that is inlined.
pub fn explain_refusal(
    variant: &Variant,
    outcome: &mut Result<Decision, Stop>,
    earlier: &Result<Decision, Stop>,
) {
    let (region, Err(Stop::Refused(own))) = (&variant.region, outcome) else { return };
    let mut callee = None;
    for stmt in &region.body {
        stmt.walk(&mut |node| match node.kind {
            ExprKind::Call(Callee::Helper(id), _) if node.span == own.span => {
                callee = Some(&region.helpers[id.0])
            }
            _ => {}
        });
    }
    match earlier {
        Ok(Decision::Planned(_))
            if callee.is_some_and(|it| !it.body.iter().any(Stmt::has_loop)) =>
        {
            own.reason = "with this call inlined, no other order is expected to be faster".into();
            own.help = "leave it as it is".into();
        }
        _ if !callee.is_some_and(|it| it.body.iter().any(Stmt::has_loop)) => {}
        Err(Stop::Refused(inlined)) if !region.span.contains(inlined.span) => {
            own.reason = format!("in a function that these loops call, {}", inlined.reason);
            own.help.clone_from(&inlined.help);
        }
        Ok(Decision::Planned(_)) => {
            own.reason =
                "with this call inlined, no plan gains more than the function's own".into();
            own.help =
                "leave it as it is: the loops in the function are planned on their own".into();
        }
        Ok(Decision::Unaffordable) => {
            own.reason =
                "with this call inlined, planning takes more work than it is likely to repay"
                    .into();
            own.help = "mark the loops with `#pragma scop`, or raise --work-budget".into();
        }
        _ => {}
    }
}

/// Clearing only adds work unless it frees another temporary. Any other variant is tried because
/// the best so far will not do. But a loop that is refused for its calls has no parts to try, and
/// the plan with those inlined tells better why it stays.
pub fn is_better(
    variant: &Variant,
    new: Option<&OptimizedRegion>,
    best: Option<&OptimizedRegion>,
) -> bool {
    let replaced = |it: Option<&OptimizedRegion>| it.map(|it| it.candidate.replaced().len());
    let tells_less = new.is_none()
        && variant.region.count_loops() == 1
        && best.is_some_and(|it| it.variant.inlines_nests() && !it.candidate.is_taken());
    !tells_less && (!variant.is_cleared || replaced(new) > replaced(best))
}

/// `auto` keeps half of the budget for the modest variant.
pub fn share_of_budget(options: &Options) -> Budget {
    let whole = budget::of(options);
    match options.scheduler {
        Auto => Budget { work: whole.work / 2, time: whole.time / 2 },
        _ => whole,
    }
}

pub fn options_for(variant: &Variant, options: &Options) -> Options {
    match variant.is_modest {
        true => Options { fuse: Fuse::None, tiling: Tiling::Off, ..options.clone() },
        false => options.clone(),
    }
}
