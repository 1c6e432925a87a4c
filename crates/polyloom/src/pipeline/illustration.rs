//! Handing the page a region's new code and its figures.

use super::budget::guarded;
use super::outcome::Outcome;
use super::steps::Subject;
use crate::options::Options;
use crate::pictures::{self, Illustration};
use crate::select::candidate::Candidate;

/// `chosen` is absent where the region stays as written. The figures have budgets of their own, and
/// a failure costs nothing but them.
pub fn add(
    Outcome { report, rewrite }: &mut Outcome,
    Subject { scop, dependences, .. }: &Subject,
    chosen: Option<&Candidate>,
    options: &Options,
) {
    let planned = chosen.map(|candidate| (&candidate.plan, &candidate.schedule));
    let sizes = report.size_values();
    let pictures = guarded(options, || Ok(pictures::draw(scop, dependences, planned, &sizes)?));
    let code = rewrite.as_ref().map(|rewrite| (rewrite.lines.clone(), rewrite.origins.clone()));
    let (code, origins) = code.unwrap_or_default();
    let pictures = pictures.map_err(|stop| stop.refusal(scop.region.span).reason);
    report.illustration = Some(Illustration { code, origins, pictures });
}
