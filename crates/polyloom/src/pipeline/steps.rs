//! The steps from a file to its new text, in order.
//!
//! ```text
//! read → normalize → model → dependences → select → verify → generate → check → print → splice
//!        └───── for each candidate ────┘            └────── for the chosen plan ──────┘
//! ```
//!
//! The selector runs the steps up to the dependences itself, since what it finds in one candidate
//! tells it which others are worth them.

use super::footprint::Footprint;
use super::{Optimized, entry, inexact};
use crate::cost::time::{self, Terms};
use crate::diag::{Fault, Refusal, Span};
use crate::front::Unit;
use crate::options::{Goal, Options, Selection, Step, Target};
use crate::report::document::{FORMAT, RegionReport, Report};
use crate::select::stop::Stop;
use crate::select::{AnalysedRegion, Decision, Heading, OptimizedRegion, Selector, budget};
use crate::target::print;
use crate::target::probes::Site;
use crate::target::runtime::Prelude;
use crate::target::splice::{self, Rewrite, Tracing};
use crate::verify::Rejection;
use crate::{codegen, verify};
use std::path::Path;

pub fn file(path: &Path, source: &[u8], options: &Options) -> Result<Optimized, Fault> {
    let unit = Unit::read(path, source, options)?;
    options.dump(Step::Parse, || (path.display(), unit.dump()));
    let options = &for_build(&unit, options);
    let (unit, mut selector) = (&unit, Selector::new(&unit, options)?);
    let is_taken = |name: &str| unit.is_taken(name);
    let prelude = Prelude::new(&is_taken);
    let (mut regions, mut rewrites) = (Vec::new(), Vec::new());
    let mut tracing = options.focus.shares.as_ref().map(|_| Tracing::default());
    while let Some((heading, decision)) = selector.select()? {
        let probed = site_if_hot(unit, &heading, options);
        match carry_out(unit, &heading, &decision, &prelude, probed.clone()) {
            Ok((entry, rewrite)) => {
                if let (Some(tracing), Some(site), None) = (&mut tracing, probed, &rewrite) {
                    tracing.nests.push((site, heading.span));
                }
                regions.push(entry);
                rewrites.extend(rewrite);
            }
            Err(stop) => selector.reject(heading, decision, stop),
        }
    }
    let prices = if options.predictions.is_empty() { Terms::new() } else { time::prices() };
    let report = Report { format: FORMAT, regions, hierarchy: selector.finish()?, prices };
    splice::frame::keep_copied_storage(&mut rewrites);
    let code = splice::splice(source, unit, &prelude, &rewrites, tracing.as_ref());
    Ok(Optimized { code, report })
}

fn site_if_hot(unit: &Unit, heading: &Heading, options: &Options) -> Option<Site> {
    let lines = unit.presumed_lines(heading.line, heading.span);
    let site = Site { function: heading.function.clone(), line: *lines.start() };
    options.focus.is_hot(&site.function, lines).then_some(site)
}

/// The code for a plan that replaces its region.
fn generate(
    unit: &Unit,
    region: &OptimizedRegion,
    prelude: &Prelude,
    probed: Option<Site>,
) -> Result<(Rewrite, Footprint), Stop> {
    let OptimizedRegion { analysed, candidate, options, variant, .. } = region;
    let AnalysedRegion { scop, dependences } = analysed;
    // The plan is checked against the region's own model, whatever models came in between.
    let verified = verify::verify(scop, dependences, candidate.plan.clone(), options.reassociate)?;
    let loops = codegen::generate(scop, &verified, candidate.draft.clone(), prelude.is_taken)?;
    let checked = verify::check_loops(loops)?;
    let summary = entry::summary(&candidate.all_gains());
    let rewrite = print::region(&checked, prelude, &summary, &candidate.break_even(), probed)?;
    options.dump(Step::Loops, || (variant, rewrite.lines.join("\n")));
    require_heap(&rewrite, prelude)?;
    let is_in_word = |it: char| it.is_alphanumeric() || it == '_';
    let names = |name: &str| {
        rewrite.lines.iter().flat_map(|line| line.split(|it| !is_in_word(it))).any(|it| it == name)
    };
    unit.check_names(&scop.region, names).map_err(Stop::Refused)?;
    let may_shrink = options.goal == Goal::Memory
        || !scop.region.may_allocate()
        || matches!(options.selection, Selection::Within(_));
    Ok((Rewrite { may_shrink, ..rewrite }, Footprint::of(&checked.loops().storages)))
}

/// A region's entry in the report, and its new code if it gets any.
fn carry_out(
    unit: &Unit,
    heading: &Heading,
    decision: &Decision,
    prelude: &Prelude,
    probed: Option<Site>,
) -> Result<(RegionReport, Option<Rewrite>), Stop> {
    let entry = entry::new(unit, heading, decision);
    let Decision::Planned(region) = decision else { return Ok((entry, None)) };
    region.options.dump(Step::Plan, || (&region.variant, &region.candidate));
    let (rewrite, entry) = budget::within(region.budget, || {
        let rewrite = region
            .candidate
            .is_taken()
            .then(|| generate(unit, region, prelude, probed))
            .transpose()?;
        Ok((rewrite, inexact::listed(unit, entry::planned(unit, entry, region)?, region)?))
    })?;
    let (rewrite, footprint) = rewrite.unzip();
    let entry = entry::with_footprint(entry, footprint);
    Ok((entry::explained(unit, entry, region, rewrite.as_ref()), rewrite))
}

/// The options with what the compiler's flags say of vectors and threads.
fn for_build(unit: &Unit, options: &Options) -> Options {
    let is_foreign = options.target == Target::Native && unit.is_cross();
    let target =
        if options.target_from_flags || is_foreign { unit.vector_unit() } else { options.target };
    let serial = options.serial || unit.dialect().forbids_threads;
    Options { target, serial, ..options.clone() }
}

fn require_heap(rewrite: &Rewrite, prelude: &Prelude) -> Result<(), Stop> {
    if rewrite.region.may_allocate() || !rewrite.calls_malloc(prelude) {
        return Ok(());
    }
    let start = rewrite.region.span.start;
    Err(Stop::Refused(Refusal::new(
        Span { start, end: start },
        "the plan needs more memory than the stack may give, and the build has no heap",
        "declare the temporaries as static arrays, or raise --stack-budget; in a freestanding \
         build for an operating system, declare `malloc` and `free`",
    )))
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
