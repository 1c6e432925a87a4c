//! The steps from a file's tree to its new text, in order.

use super::{Optimized, entry};
use crate::diag::{Fault, Gain, Refusal, Span};
use crate::front::Unit;
use crate::ir::region::{Region, SymbolId};
use crate::options::{Goal, Options, Selection};
use crate::report::document::{FORMAT, Report};
use crate::select::stop::Stop;
use crate::select::{AnalysedRegion, Decision, OptimizedRegion, Selector, budget};
use crate::target::prelude::Prelude;
use crate::target::splice::{self, Rewrite};
use crate::verify::Rejection;
use crate::{codegen, verify};
use std::rc::Rc;

/// What was done to a region that is rewritten.
pub struct Rewritten {
    pub region: Rc<Region>,
    pub gains: Vec<Gain>,
    /// The user's temporaries that have given up their storage.
    pub replaced: Vec<SymbolId>,
}

pub fn file(
    source: &[u8],
    unit: &Unit,
    options: &Options,
) -> Result<(Optimized, Vec<Rewritten>), Fault> {
    let is_taken = |name: &str| unit.is_taken(name);
    let prelude = Prelude::new(&is_taken);
    let (mut regions, mut rewrites, mut rewritten) = (Vec::new(), Vec::new(), Vec::new());
    let mut selector = Selector::new(unit, options)?;
    while let Some((heading, decision)) = selector.select()? {
        let blank = entry::new(unit, heading, &decision);
        let Decision::Planned(region) = decision else {
            regions.push(blank);
            continue;
        };
        let steps = || {
            let rewrite = region.candidate.is_taken().then(|| generate(&region, &prelude));
            Ok((rewrite.transpose()?, entry::planned(unit, blank, &region)?))
        };
        match budget::within(region.budget, steps) {
            Ok((rewrite, entry)) => {
                regions.push(entry::explained(unit, entry, &region, rewrite.as_ref()));
                rewritten.extend(rewrite.as_ref().map(|_| Rewritten::of(&region)));
                rewrites.extend(rewrite);
            }
            Err(stop) => selector.reject(*region, stop),
        }
    }
    let report = Report { format: FORMAT, regions, hierarchy: selector.finish()? };
    let code = splice::splice(source, unit, &prelude, &rewrites);
    Ok((Optimized { code, report }, rewritten))
}

/// The code for a region's plan.
fn generate(region: &OptimizedRegion, prelude: &Prelude) -> Result<Rewrite, Stop> {
    let OptimizedRegion { analysed, candidate, options, .. } = region;
    let AnalysedRegion { scop, dependences } = analysed;
    // The plan is checked against the region's own model, whatever models came in between.
    let verified = verify::verify(scop, dependences, candidate.plan.clone(), options.reassociate)?;
    let summary = entry::summary(&candidate.all_gains());
    let rewrite =
        codegen::region::rewrite(scop, &verified, prelude, &summary, candidate.thresholds())?;
    require_heap(&rewrite, prelude)?;
    let may_shrink =
        options.goal == Goal::Memory || matches!(options.selection, Selection::Within(_));
    Ok(Rewrite { may_shrink, ..rewrite })
}

fn require_heap(rewrite: &Rewrite, prelude: &Prelude) -> Result<(), Stop> {
    if !(rewrite.region.dialect.lacks_malloc && rewrite.calls_malloc(prelude)) {
        return Ok(());
    }
    let start = rewrite.region.span.start;
    Err(Stop::Refused(Refusal::new(
        Span { start, end: start },
        "the plan needs `malloc`, and the build is freestanding",
        "if the program has `malloc` and `free`, declare them in this file",
    )))
}

impl Rewritten {
    fn of(OptimizedRegion { analysed, candidate, .. }: &OptimizedRegion) -> Rewritten {
        let region = Rc::clone(&analysed.scop.region);
        Rewritten { region, gains: candidate.all_gains(), replaced: candidate.replaced() }
    }
}

impl From<Rejection> for Stop {
    fn from(rejection: Rejection) -> Stop {
        match rejection {
            Rejection::Wrong(reason) => {
                Stop::Internal(format!("the verifier rejected the plan: {reason}"))
            }
            Rejection::Unfinished(error) => error.into(),
        }
    }
}
