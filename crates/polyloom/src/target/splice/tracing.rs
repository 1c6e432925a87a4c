//! What a build for `profile` or `tune` adds: probes, and line numbers by which a sample of generated
//! code counts for its region.

use super::{Edit, Rewrite, Splicer, point};
use crate::diag::Span;
use crate::ir::region::Region;
use crate::target::probes::{Event, Site};
use itertools::Itertools;

/// No nest has this line, so a sample in the definitions counts for their caller.
pub(super) const NOWHERE: &str = "#line 2000000000";

#[derive(Default)]
pub struct Tracing {
    /// The hot nests that stay as written.
    pub nests: Vec<(Site, Span)>,
}

impl Splicer<'_> {
    pub(super) fn probes(&self, tracing: &Tracing, rewrites: &[Rewrite]) -> Vec<Edit> {
        let is_replaced = |at: usize| {
            let spans = rewrites.iter().map(|it| &it.region);
            let mut spans =
                spans.map(|it| it.frame.as_ref().map_or(it.span, |frame| frame.replaced));
            spans.any(|span| span.start <= at && at < span.end)
        };
        let probe = |(site, span): &(Site, Span)| {
            let (at, sizes) = self.unit.bounds_in(*span).filter(|it| !is_replaced(it.0))?;
            let call = site.probe(self.prelude, Event::Entered, &sizes);
            Some(self.inline_edit(point(at), &format!("if ({call}) ; else ")))
        };
        tracing.nests.iter().filter_map(probe).unique_by(|edit| edit.text.clone()).collect()
    }

    pub(super) fn probe(&self, rewrite: &Rewrite, event: Event) -> Option<String> {
        Some(format!("  (void){};", rewrite.probed.as_ref()?.probe(self.prelude, event, &[])))
    }

    /// Generated lines, each with the number of its region's first.
    pub(super) fn numbered(&self, region: &Region, lines: Vec<String>) -> Vec<String> {
        let directive = format!("#line {}", self.unit.stream.presumed_place(region.line).0);
        let mut all: Vec<String> = Vec::new();
        for line in lines {
            if self.is_traced && !all.last().is_some_and(|last| last.ends_with('\\')) {
                all.push(directive.clone());
            }
            all.push(line);
        }
        all
    }
}
