//! Finding the runs of statements that become regions.
//!
//! The search tries each statement of a list on its own. Those that can be admitted form runs, and
//! it goes down into the others. A run is cut where later code needs what it declares.
//!
//! It also goes into the user's OpenMP constructs. Where it can, it takes a thread's whole share of
//! a loop as one region.

use super::limits::MAX_STATEMENT_DEPTH;
use super::{BodyKind, admission, chunking};
use crate::diag::{Refusal, Span};
use crate::front::Unit;
use crate::front::marks::Mark;
use crate::front::preprocess::{FileKind, PragmaKind};
use crate::front::site::{IN_PLACE, Moves, Site, extent_of};
use crate::ir::program::Unparsed;
use crate::ir::region::Region;
use crate::ir::tree::{Expr, ExprKind, Extent, Stmt, StmtKind, UnaryOp};
use std::{iter, slice};

/// After each refusal the rest of a run is tried again. Halving longer runs keeps that linear.
const LONGEST_RETRY: usize = 48;

/// A marked region or a loop that could not be made into trees.
#[derive(Clone, Debug)]
pub struct Unread {
    pub function: String,
    pub line: usize,
    pub span: Span,
    pub marked: bool,
    pub refusal: Refusal,
}

impl Unit {
    /// Whether a statement can be part of a region, so that nothing jumps from it or to it.
    pub(super) fn check(&self, function: usize, statement: &Stmt) -> Result<(), Refusal> {
        self.check_moved(function, statement, &IN_PLACE)
    }

    pub(super) fn check_moved(
        &self,
        function: usize,
        statement: &Stmt,
        moves: &Moves,
    ) -> Result<(), Refusal> {
        self.check_parallel(statement)?;
        self.check_pragmas(Extent { start: statement.extent.start + 1, ..statement.extent })?;
        self.check_directives(statement.span)?;
        admission::check(Site { moves, ..self.site(function, statement) })
    }

    /// A search that has gone down to a region, and the region's statements.
    pub(super) fn search_at(&self, span: Span) -> Option<(Search<'_>, &[Stmt])> {
        let extent = self.stream.extent_of(span);
        let mut search = Search::new(self, self.function_at(extent.start)?);
        let run = search.locate(extent)?.ok()?;
        Some((search, run))
    }

    /// No region reaches into or around the text that is `taken`.
    pub(super) fn unmarked_regions(&self, taken: &[Span]) -> Vec<Result<Region, Unread>> {
        let is_own = |extent: Extent| self.stream.origins[extent.end - 1].place == FileKind::Main;
        let mut found = Vec::new();
        for (index, function) in self.own_functions().filter(|(_, it)| self.has_nest(&it.body)) {
            let mut search = Search { taken, ..Search::new(self, index) };
            search.inside(&function.body);
            found.append(&mut search.found);
        }

        for unparsed in self.program.unparsed.iter().filter(|other| is_own(other.extent)) {
            let mut tokens = self.stream.slice(unparsed.extent).iter();
            if let Some(first) = tokens.find(|token| token.is("for") || token.is("while")) {
                found.extend(self.unread_item(unparsed, first.span).map(Err));
            }
        }

        found
    }

    fn unread_item(&self, unparsed: &Unparsed, at: Span) -> Option<Unread> {
        let head = self.stream.slice(unparsed.extent).windows(2);
        let mut names = head.filter(|pair| pair[0].is_word() && pair[1].is("("));
        let name = names.find(|pair| !pair[0].text.starts_with("__"));
        Some(Unread {
            function: name.map(|pair| pair[0].text.to_string()).unwrap_or_default(),
            line: self.line_of(at.start),
            span: at.to(self.stream.span(unparsed.extent)),
            marked: !self.marks.is_empty(),
            refusal: unparsed.refusal.clone()?,
        })
    }

    pub(super) fn marked_region(&self, mark: Mark) -> Result<Region, Unread> {
        let (line, span) = (self.line_of(mark.begin.start), mark.begin.to(mark.end));
        let misplaced = Refusal::new(
            mark.begin,
            "the pragmas do not enclose whole statements of one block",
            "put `#pragma scop` and `#pragma endscop` in the same braces, inside a function",
        );
        let Some(function) = self.function_at(mark.extent.start) else {
            let mut unparsed = self.program.unparsed.iter();
            let item = unparsed.find(|item| item.extent.holds(mark.extent.start));
            let unread = item.and_then(|item| self.unread_item(item, mark.begin));
            let function = String::new();
            return Err(unread.unwrap_or(Unread {
                function,
                line,
                span,
                marked: true,
                refusal: misplaced,
            }));
        };
        let mut search = Search::new(self, function);
        let region = match mark.extent.len() {
            0 => Ok(search.empty_region(mark, line)),
            _ => search
                .locate(mark.extent)
                .unwrap_or(Err(misplaced))
                .and_then(|run| search.marked(run, line)),
        };
        region.map_err(|refusal| Unread {
            function: search.name(),
            line,
            span,
            marked: true,
            refusal,
        })
    }

    /// The regions inside a marked one that is refused for an OpenMP construct in it.
    pub fn split_mark(&self, unread: &Unread) -> Vec<Result<Region, Unread>> {
        let at = unread.refusal.span;
        let is_blamed = |mark: &&Mark| {
            let mut pragmas = self.stream.pragmas_in(mark.extent).iter();
            pragmas.any(|it| it.span == at && it.kind() == PragmaKind::Parallel)
        };
        let found = self.marks.iter().find(is_blamed).filter(|_| unread.marked).and_then(|mark| {
            let mut search = Search::new(self, self.function_at(mark.extent.start)?);
            let run = search.locate(mark.extent)?.ok()?;
            search.list(run);
            Some(search.found)
        });
        found.filter(|found| found.iter().any(Result::is_ok)).unwrap_or_default()
    }

    /// The regions to try once `region` is refused for what stands at `at`. Each is smaller. A
    /// loop that holds the place gets another try without the code before or around it, which may
    /// be what made its bounds or pointers depend on data.
    pub fn split(&self, region: &Region, at: Span) -> Vec<Region> {
        // The body of a chunked loop has its own regions already.

        let Some((mut search, run)) = self.search_at(region.span).filter(|_| !region.is_chunk())
        else {
            return Vec::new();
        };
        search.excluded = Some(at);
        let holder = run.iter().position(|one| self.stream.span(one.extent).contains(at));
        let is_long = run.iter().filter(|statement| statement.has_loop()).count() > LONGEST_RETRY;
        match run {
            _ if region.frame.is_some() => search.list(run),
            _ if is_long => run.chunks(run.len().div_ceil(2)).for_each(|half| search.list(half)),
            _ if run.iter().any(|statement| search.is_excluded(statement)) => search.list(run),
            [only] => search.inside(only),
            _ => {
                let (first, second) = run.split_at(holder.unwrap_or(run.len() / 2).max(1));
                search.list(first);
                search.list(second);
            }
        }
        search.found.into_iter().flatten().collect()
    }
}

/// A walk through one function.
pub(super) struct Search<'a> {
    unit: &'a Unit,
    pub function: usize,
    taken: &'a [Span],
    /// The loops around the current place, as `Site` has them.
    loops: Vec<Extent>,
    /// A place that only a loop may bring into a region.
    excluded: Option<Span>,
    depth: usize,
    found: Vec<Result<Region, Unread>>,
}

impl<'a> Search<'a> {
    fn new(unit: &'a Unit, function: usize) -> Search<'a> {
        Search {
            unit,
            function,
            taken: &[],
            loops: Vec::new(),
            excluded: None,
            depth: 0,
            found: Vec::new(),
        }
    }

    fn name(&self) -> String {
        let program = &self.unit.program;
        program.entity(program.functions[self.function].entity).name.to_string()
    }

    pub fn site<'s>(&'s self, statements: &'s [Stmt]) -> Site<'s> {
        Site { loops: &self.loops, statements, ..self.unit.site(self.function, &statements[0]) }
    }

    fn empty_region(&self, mark: Mark, line: usize) -> Region {
        let (function, span) = (self.name(), Span { start: mark.end.start, end: mark.end.start });
        Region { function, line, span, marked: true, ..Region::default() }
    }

    /// Goes down to the statements that make up exactly `extent`.
    fn locate(&mut self, extent: Extent) -> Option<Result<&'a [Stmt], Refusal>> {
        let mut current = &self.unit.program.functions[self.function].body;
        loop {
            let inner = self.enter(current).filter(|inner| {
                lists_in(inner).into_iter().any(|list| extent_of(list).contains(extent))
            });
            let Some(inner) = inner else {
                let reason = "the region is only a part of what this pragma governs";
                let pragma = self.unit.governing(current).next()?;
                return Some(Err(Refusal::new(
                    pragma.span,
                    reason,
                    "put `#pragma scop` before it",
                )));
            };
            let list = lists_in(inner).into_iter().find(|list| extent_of(list).contains(extent))?;
            let first = list.partition_point(|statement| statement.extent.end <= extent.start);
            let last = list.partition_point(|statement| statement.extent.end < extent.end);
            current = list.get(first)?;
            let run = list.get(first..=last)?;
            if extent_of(run) == extent {
                self.loops.extend(self.unit.check_parallel(current).err().map(|_| current.extent));
                return Some(Ok(run));
            }
        }
    }

    /// Notes the loops around the inside of a statement, and gives the statement whose lists may
    /// hold regions. A construct counts as a loop, since another thread may be anywhere in it.
    fn enter(&mut self, statement: &'a Stmt) -> Option<&'a Stmt> {
        let constructs = self.unit.constructs_of(statement)?;
        self.loops.extend(constructs.first().map(|_| statement.extent));
        let nest = constructs.last().map(|it| &it.loops[..]).filter(|it| !it.is_empty());
        let nest = nest.unwrap_or(slice::from_ref(&statement));
        self.loops.extend(nest.iter().copied().filter_map(repeated_part));
        nest.last().copied()
    }

    fn check(&self, statement: &Stmt) -> Result<(), Refusal> {
        self.unit.check(self.function, statement)
    }

    /// Leaves out what sets the scene before the first loop, and clears it after the last.
    fn marked(&self, run: &[Stmt], line: usize) -> Result<Region, Refusal> {
        let mut braces = iter::successors(run.first(), |outer| match &outer.kind {
            StmtKind::Block(inner) => inner.first(),
            _ => None,
        });
        braces.try_for_each(|statement| self.unit.check_parallel(statement))?;
        let mut run = without_braces(run);
        let must_stay = |statement: &Stmt, end| {
            self.unit.is_needed_from(statement, end) || self.check(statement).is_err()
        };
        if let Some(last_loop) = run.iter().rposition(Stmt::has_loop) {
            while let Some(at) =
                run[last_loop + 1..].iter().position(|s| must_stay(s, extent_of(run).end))
            {
                run = &run[..last_loop + 1 + at];
            }
            let before_loops = &run[..run.iter().take_while(|s| !s.has_loop()).count()];
            let cut = before_loops.iter().rposition(|s| must_stay(s, extent_of(run).end));
            run = &run[cut.map_or(0, |at| at + 1)..];
            run = &run[run.iter().take_while(|statement| sets_up(statement)).count()..];
        }
        if let Some(needed) = run.iter().find(|s| self.unit.is_needed_from(s, extent_of(run).end)) {
            let reason = "a variable that is declared in the region is used after it";
            let help = "declare it before the first loop";
            return Err(Refusal::new(self.unit.stream.span(needed.extent), reason, help));
        }
        self.unit.check_parallel(&run[0])?;
        self.region(run, Some(line))
    }

    fn region(&self, run: &[Stmt], marked_line: Option<usize>) -> Result<Region, Refusal> {
        let extent = extent_of(run);
        let span = self.unit.cover(extent)?;
        self.unit.check_pragmas(Extent { start: extent.start + 1, end: extent.end })?;
        let line = marked_line.unwrap_or(self.unit.line_of(self.unit.stream.span(extent).start));
        let region = admission::region(self.site(run), span, None, BodyKind::Helper)?;
        Ok(Region { line, marked: marked_line.is_some(), ..region })
    }

    fn is_excluded(&self, statement: &Stmt) -> bool {
        let span = self.unit.stream.span(statement.extent);
        self.excluded.is_some_and(|at| span.contains(at) && !statement.has_loop())
    }

    fn inside(&mut self, statement: &'a Stmt) {
        let outer_loops = self.loops.len();
        if self.depth < MAX_STATEMENT_DEPTH
            && let Some(inner) = self.enter(statement)
        {
            self.depth += 1;
            match self.share(statement) {
                Some(region) => self.found.push(Ok(region)),
                None => lists_in(inner).into_iter().for_each(|list| self.list(list)),
            }
            self.depth -= 1;
        }
        self.loops.truncate(outer_loops);
    }

    /// One thread's iterations of the loop that has just been entered.
    fn share(&self, whole: &Stmt) -> Option<Region> {
        let share = chunking::share(self.unit, whole)?;
        self.unit.check_pragmas(extent_of(share.statements)).ok()?;
        let (site, steps) = (self.site(share.statements), share.steps.as_ref());
        let region = admission::region(site, share.span, steps, BodyKind::Helper).ok()?;
        let line = self.unit.line_of(whole.span.start);
        Some(Region { line, frame: Some(share.frame), ..region })
    }

    /// The region of a loop that is all the statement of a construct such as `single`.
    fn governed(&mut self, statement: &Stmt) -> Option<Region> {
        let constructs = self.unit.constructs_of(statement).filter(|_| statement.is_loop())?;
        constructs.last().filter(|innermost| innermost.loops.is_empty())?;
        self.loops.push(statement.extent);
        let region = self.region(slice::from_ref(statement), None);
        self.loops.pop();
        region.ok()
    }

    fn list(&mut self, list: &'a [Stmt]) {
        if !list.iter().any(|statement| self.unit.has_nest(statement)) {
            return;
        }
        if let [only @ Stmt { kind: StmtKind::Block(_), extent, .. }] = list
            && self.unit.check_parallel(only).is_ok()
            && self.unit.stream.is_boundary(extent.start + 1)
        {
            return self.inside(only);
        }
        let mut start = 0;
        for (at, statement) in list.iter().enumerate() {
            let holds = |it: &Span| statement.span.start < it.start && it.end <= statement.span.end;
            if self.taken.iter().any(|it| it.contains(statement.span)) {
                self.run(&list[start..at]);
                start = at + 1;
                continue;
            }
            let outcome = match self.is_excluded(statement) || self.taken.iter().any(holds) {
                true => Err(None),
                false => self.check(statement).map_err(Some),
            };
            if let Err(refusal) = outcome {
                self.run(&list[start..at]);
                self.lose(statement, refusal);
                start = at + 1;
            } else if at > start && self.unit.has_barrier_before(statement) {
                self.run(&list[start..at]);
                start = at;
            }
        }
        self.run(&list[start..]);
    }

    /// Gives up a statement, and looks for regions in it.
    fn lose(&mut self, statement: &'a Stmt, refusal: Option<Refusal>) {
        let is_parallel = self.unit.check_parallel(statement).is_err();
        let is_lost = statement.is_loop() || (is_parallel && statement.has_loop());
        let last = self.found.last().and_then(|entry| entry.as_ref().err());
        let is_new = |refusal: &Refusal| last.is_none_or(|last| last.refusal != *refusal);
        let (refusal, known) = (refusal.filter(|it| is_lost && is_new(it)), self.found.len());
        match self.governed(statement) {
            Some(region) => self.found.push(Ok(region)),
            None => self.inside(statement),
        }
        // A construct is no loss where the loops in it have entries of their own.
        if let Some(refusal) = refusal.filter(|_| !is_parallel || self.found.len() == known) {
            let span = self.unit.stream.span(statement.extent);
            let line = self.unit.line_of(span.start);
            let lost = Unread { function: self.name(), line, span, marked: false, refusal };
            self.found.insert(known, Err(lost));
        }
    }

    /// Makes regions of statements that can each be in one.
    fn run(&mut self, mut run: &'a [Stmt]) {
        let mut parts = Vec::new();
        while let Some(last) = run.iter().rposition(|s| s.has_loop() || touches_memory(s)) {
            run = &run[..=last];
            let end = extent_of(run).end;
            let cut = run.iter().rposition(|statement| self.unit.is_needed_from(statement, end));
            parts.push(&run[cut.map_or(0, |at| at + 1)..]);
            run = &run[..cut.unwrap_or(0)];
        }
        let unit = self.unit;
        let has_work = |part: &&[Stmt]| {
            part.iter().any(Stmt::has_loop)
                || part.iter().filter(|one| unit.has_nest(one)).count() > 1
        };
        for part in parts.into_iter().rev().filter(has_work) {
            let part = &part[part.iter().take_while(|statement| sets_up(statement)).count()..];
            match (self.region(part, None), part) {
                (Ok(region), _) => self.found.push(Ok(region)),
                (Err(refusal), [only]) => self.lose(only, Some(refusal)),
                (Err(_), _) => part.chunks(part.len().div_ceil(2)).for_each(|half| self.run(half)),
            }
        }
    }
}

/// The runs of statements directly inside one, any part of which a block could replace.
fn lists_in(statement: &Stmt) -> Vec<&[Stmt]> {
    match &statement.kind {
        StmtKind::Block(body) => vec![body],
        StmtKind::For { body, .. } => vec![slice::from_ref(body)],
        _ => statement.children().into_iter().map(slice::from_ref).collect(),
    }
}

/// What a loop runs more than once.
fn repeated_part(statement: &Stmt) -> Option<Extent> {
    let start = match &statement.kind {
        StmtKind::For { init, .. } if !init.is_empty() => init[0].extent.end,
        _ => statement.extent.start,
    };
    statement.is_loop().then_some(Extent { start, end: statement.extent.end })
}

/// Whether a statement before the first loop is better left outside, so that its arrays are
/// temporaries and its sizes and pointers are fixed for the region.
fn sets_up(statement: &Stmt) -> bool {
    match &statement.kind {
        StmtKind::Declaration(..) => true,
        StmtKind::Block(body) => body.is_empty(),
        StmtKind::Expr(Expr { kind: ExprKind::Assign(_, target, _), ty, .. }) => {
            let is_size = ty.as_integer().is_some() || ty.target().is_some();
            is_size && matches!(target.kind, ExprKind::Variable(_))
        }
        _ => false,
    }
}

fn touches_memory(statement: &Stmt) -> bool {
    let is_access = &mut |term: &Expr| match &term.kind {
        ExprKind::Call(_, arguments) => arguments.iter().any(|one| one.ty.target().is_some()),
        kind => matches!(kind, ExprKind::Index(..) | ExprKind::Unary(UnaryOp::Deref, _)),
    };
    statement.any(&mut |inner| inner.expressions().into_iter().any(|term| term.any(is_access)))
}

pub(super) fn without_braces(mut run: &[Stmt]) -> &[Stmt] {
    while let [Stmt { kind: StmtKind::Block(inner), .. }] = run
        && !inner.is_empty()
    {
        run = inner;
    }
    run
}
