//! The regions of a file, and the candidates that may do better than some of them.

use super::search::without_braces;
use super::unswap::Swaps;
use super::{
    Arrangement, BodyKind, Inlined, Unread, admission, chunking, elision, hoisting, inline,
};
use crate::diag::Span;
use crate::front::Unit;
use crate::front::site::{Site, extent_of};
use crate::ir::region::{Pass, Region};
use crate::ir::tree::{Stmt, StmtKind};
use crate::options::Goal;

impl Unit {
    /// In the order of the text: each marked region, or in a file with none the largest regions
    /// that hold a loop, along with the loops that are in none.
    pub fn regions(&self) -> Vec<Result<Region, Unread>> {
        self.regions_around(Vec::new())
    }

    /// Likewise, with some of the `rearranged` regions in place of those that they overlap.
    pub fn regions_around(&self, kept: Vec<Region>) -> Vec<Result<Region, Unread>> {
        let taken: Vec<Span> = kept.iter().flat_map(|it| &it.frame).map(|it| it.replaced).collect();
        let mut all: Vec<_> = kept.into_iter().map(Ok).collect();
        if self.marks.is_empty() {
            all.extend(self.unmarked_regions(&taken));
        }
        let free = self
            .marks
            .iter()
            .filter(|mark| !taken.iter().any(|&it| mark.begin.to(mark.end).contains(it)));
        all.extend(free.map(|&mark| self.marked_region(mark)));
        all.sort_by_key(|entry| entry.as_ref().map_or_else(|lost| lost.line, |region| region.line));
        all
    }

    /// The regions that chunking, elision and hoisting make, outer ones first. They may overlap. A chunk
    /// repeats a loop's body, which keeps its temporaries from giving up their storage.
    pub fn rearranged(&self, goal: Goal) -> Vec<Region> {
        let (mut chunks, mut elisions, mut hoistings) = (Vec::new(), Vec::new(), Vec::new());
        for (index, function) in self.own_functions() {
            function.body.each_statement(&mut |stmt| match &stmt.kind {
                StmtKind::For { .. } if goal == Goal::Speed => {
                    chunks.extend(chunking::arrange(self, index, stmt))
                }
                StmtKind::Block(list) if self.marks.is_empty() => {
                    elisions.extend(elision::regions(self, index, list, |it| self.arranged(it)));
                    hoistings.extend(hoisting::arrange(self, index, list))
                }
                _ => {}
            });
        }
        // A region stands for all that is marked, so it must hold all the loops of that.
        for mark in self.marks.iter().filter(|mark| mark.extent.len() > 0) {
            let Some((search, run)) = self.search_at(self.stream.span(mark.extent)) else {
                continue;
            };
            let run = without_braces(run);
            let is_whole = |it: &Arrangement| {
                run.iter()
                    .all(|stmt| extent_of(it.statements).contains(stmt.extent) || !stmt.has_loop())
            };
            let whole = |it: &Arrangement| self.arranged(it).filter(|_| is_whole(it));
            elisions.extend(elision::regions(self, search.function, run, whole));
            hoistings
                .extend(hoisting::arrange(self, search.function, run).into_iter().filter(is_whole));
        }
        let [chunks, hoistings] = [chunks, hoistings]
            .map(|all| all.iter().filter_map(|it| self.arranged(it)).collect::<Vec<_>>());
        elisions.retain(|region| self.needs_elision(region, &hoistings));
        [chunks, elisions, hoistings].concat()
    }

    /// Hoisting keeps the allocations as the user wrote them, so it goes first where it reaches the
    /// same loops. Where all of them are the function's own, so does a plain region.
    fn needs_elision(&self, region: &Region, hoistings: &[Region]) -> bool {
        let Some((_, run)) = self.search_at(region.span) else { return false };
        let mut nests = run.iter().filter(|it| elision::runs_loops(self, it));
        let covers = |other: &Region| nests.clone().all(|it| other.span.contains(it.span));
        region.heap.has_structs
            || !hoistings.iter().any(covers) && nests.any(|it| elision::allocates(self, it))
    }

    /// The smaller hoistings on each side of what has kept a hoisted region from being planned.
    pub fn rearranged_around(&self, region: &Region, at: Span) -> Vec<Region> {
        let is_hoisted = region.frame.is_some() && !region.is_chunk() && !region.marked;
        let Some((search, run)) = self.search_at(region.span).filter(|_| is_hoisted) else {
            return Vec::new();
        };
        let sides = run.split(|stmt| stmt.span.contains(at)).filter(|side| side.len() < run.len());
        if region.frame.as_ref().is_some_and(|it| it.pass == Pass::Elision) {
            let regions =
                |side| elision::regions(self, search.function, side, |it| self.arranged(it));
            return sides.flat_map(regions).filter(|it| it.heap.has_structs).collect();
        }
        let found = sides.flat_map(|side| hoisting::arrange(self, search.function, side));
        found.filter_map(|it| self.arranged(&it)).collect()
    }

    fn arranged(&self, arrangement: &Arrangement) -> Option<Region> {
        let Arrangement { statements, span, moves, steps, frame } = arrangement;
        let mark = self.marks.iter().find(|mark| mark.extent.contains(extent_of(statements)));
        (mark.is_some() || self.marks.is_empty()).then_some(())?;
        let (search, run) =
            self.search_at(*span).filter(|(_, run)| std::ptr::eq(*run, *statements))?;
        let site = Site { moves, ..search.site(run) };
        let callees = if moves.elides_allocations { BodyKind::Inlinable } else { BodyKind::Helper };
        let region = admission::region(site, *span, steps.as_ref(), callees).ok()?;
        let first = if steps.is_some() { *span } else { run[0].span };
        let line = self.line_of(mark.map_or(first, |mark| mark.begin).start);
        let region = Region { line, marked: mark.is_some(), frame: Some(frame.clone()), ..region };
        if moves.elides_allocations { elision::finish(site, region) } else { Some(region) }
    }

    /// The region with its callees inlined and its pointers unswapped, if something may come of
    /// that.
    pub fn inlined(&self, plain: &Region) -> Option<Inlined> {
        let (search, run) = self.search_at(plain.span).filter(|_| !plain.body.is_empty())?;
        let arrangement = match plain.frame.as_ref().map(|frame| frame.pass) {
            Some(Pass::Chunking) => {
                Some(chunking::arrange(self, search.function, self.loop_of(search.function, run)?)?)
            }
            Some(Pass::Sharing) => {
                Some(chunking::share(self, self.loop_of(search.function, run)?)?)
            }
            Some(Pass::Hoisting) => Some(
                hoisting::arrange(self, search.function, run)
                    .into_iter()
                    .find(|it| it.span == plain.span)?,
            ),
            Some(Pass::Elision) => return None,
            None => None,
        };
        let mut site = search.site(run);
        site.moves = arrangement.as_ref().map_or(site.moves, |it| &it.moves);
        let steps = arrangement.as_ref().and_then(|it| it.steps.as_ref());
        let swaps = Swaps::find(site, steps);
        (!swaps.is_empty() || inline::has_calls(site, plain)).then_some(())?;
        let region = admission::region(site, plain.span, steps, BodyKind::Inlinable).ok()?;
        let region =
            Region { line: plain.line, marked: plain.marked, frame: plain.frame.clone(), ..region };
        let mut inlined = inline::run_and_expand(site, region, &swaps)?;
        swaps.remove(site, &mut inlined.region)?;
        inlined.replace_aggregates(site);
        inlined.finish(!swaps.is_empty())
    }

    /// The innermost loop around some statements of a function.
    fn loop_of(&self, function: usize, list: &[Stmt]) -> Option<&Stmt> {
        let (mut found, inner) = (None, extent_of(list));
        self.program.functions[function].body.each_statement(&mut |stmt| {
            if stmt.is_loop() && stmt.extent.start < inner.start && stmt.extent.contains(inner) {
                found = Some(stmt);
            }
        });
        found
    }
}
