//! Allocation hoisting joins nests that only the management of their temporaries keeps apart.
//!
//! A pipeline often allocates each temporary just before its stage, and frees it after its last
//! use. With the allocations before the first nest and the calls of `free` after the last, the
//! nests are one region. `stages` does the same for an allocation that a callee makes.
//!
//! Nothing that can be observed passes anything else that can. A plain `malloc` or `free` cannot be
//! observed, but its failure can, and more blocks at once fail sooner. So if one fails, the
//! statements run in their own order, with their own tests:
//!
//! ```c
//! for (…) t[i] = …;                 u = malloc(…);
//! free(s);                          if (!u) { free(u); u = 0; /* the five statements */ }
//! u = malloc(…);               →    else {
//! if (!u) return -1;                  for (…) t[i] = …; for (…) u[i] = t[i];
//! for (…) u[i] = t[i];                free(s); }
//! ```

mod failures;
mod rising;
mod stages;

pub use stages::Stage;

use super::Arrangement;
use crate::diag::Span;
use crate::front::Unit;
use crate::front::preprocess::FileKind;
use crate::front::site::{Moves, Site, extent_of};
use crate::ir::effects::Effects;
use crate::ir::region::{Frame, Part, Pass, SymbolId};
use crate::ir::tree::{Expr, ExprKind, Extent, Stmt, StmtKind};
use itertools::Itertools;

/// The runs of nests in a list that hoisting brings together.
pub fn arrange<'a>(unit: &'a Unit, function: usize, mut list: &'a [Stmt]) -> Vec<Arrangement<'a>> {
    let mut found = Vec::new();
    while let Some(first) = list.iter().position(|one| is_nest(unit, one)) {
        let mut run = Hoisting::new(unit, function, &list[first..]);
        let length = run.extend();
        let (own, rest) = list[first..].split_at(length.max(1));
        match own.iter().position(|one| run.is_needed_later(one, own)) {
            Some(at) => found.extend(
                [&own[..at], &own[at + 1..]]
                    .into_iter()
                    .flat_map(|side| arrange(unit, function, side)),
            ),
            None => found.extend(run.arrangement(length)),
        }
        list = rest;
    }
    found
}

fn is_nest(unit: &Unit, statement: &Stmt) -> bool {
    unit.has_nest(statement) || stages::calls_stage(unit, statement)
}

/// What code outside the function can notice of some statements.
#[derive(Clone, Copy, Default, PartialEq)]
struct Observable {
    /// A check may end the program.
    exits: bool,
    /// Something may be printed, or stored outside the function's own variables and blocks.
    writes: bool,
}

/// The statements of a block from a nest on.
struct Hoisting<'a> {
    unit: &'a Unit,
    function: usize,
    list: &'a [Stmt],
    raised: Vec<&'a Stmt>,
    /// Those of them that call stages, which stay, with the lines that allocate for those.
    split: Vec<(&'a Stmt, Vec<Part>)>,
    /// The handlers of failed allocations, each with the pointers that it tests.
    handlers: Vec<(&'a Stmt, Vec<SymbolId>)>,
    /// Each with the pointer that it frees or clears.
    lowered: Vec<(&'a Stmt, SymbolId)>,
    /// Of the statements that stay.
    observable: Observable,
}

impl<'a> Hoisting<'a> {
    fn new(unit: &'a Unit, function: usize, list: &'a [Stmt]) -> Hoisting<'a> {
        let observable = Observable::default();
        let (raised, split, handlers, lowered) = Default::default();
        Hoisting { unit, function, list, raised, split, handlers, lowered, observable }
    }

    /// Sorts statements for as long as each can move or stay. Returns how many there are up to
    /// the last nest.
    fn extend(&mut self) -> usize {
        let (stream, mut length) = (&self.unit.stream, 0);
        let fewest = if stages::calls_stage(self.unit, &self.list[0]) { 2 } else { 3 };
        if self.list.len() < fewest || !self.list[1..].iter().any(|one| is_nest(self.unit, one)) {
            return 0;
        }
        for (at, statement) in self.list.iter().enumerate() {
            let Extent { start, end } = statement.extent;
            let gap = stream.gap_before(start);
            let is_plain = stream.is_boundary(start)
                && stream.is_boundary(end)
                && stream.file.directives_in(gap).iter().all(|found| found.name() == "pragma")
                && (at == 0 || !self.unit.has_barrier_before(statement));
            let can_move = self.can_move(statement);
            let is_freed =
                |&(_, id): &(_, SymbolId)| !self.unit.uses.within(id, statement.extent).is_empty();
            let is_steady = |tested: &Vec<_>| {
                can_move && tested.iter().all(|&id| self.is_steady(id, statement))
            };
            if !is_plain {
                break;
            } else if let Some(pointer) = self.released(statement).filter(|_| can_move) {
                self.lowered.push((statement, pointer));
            } else if self.lowered.iter().any(is_freed) {
                break;
            } else if let Some(tested) = self.tested_blocks(statement).filter(is_steady) {
                self.handlers.push((statement, tested));
            } else if let Some(lines) = can_move.then(|| self.split(statement)).flatten() {
                self.raised.push(statement);
                self.split.push((statement, lines));
                (self.observable, length) = (Observable { exits: true, writes: true }, at + 1);
            } else if can_move && self.can_rise(at) {
                self.raised.push(statement);
            } else if !self.fits(statement) {
                break;
            } else {
                let Observable { exits, writes } = self.observable_at(at);
                self.observable.exits |= exits;
                self.observable.writes |= writes;
                length = if self.unit.has_nest(statement) { at + 1 } else { length };
            }
        }
        length
    }

    /// Absent unless the first `length` statements use a temporary, and are no region as they
    /// stand.
    fn arrangement(&self, length: usize) -> Option<Arrangement<'a>> {
        let (unit, stream) = (self.unit, &self.unit.stream);
        let whole = self.list[0].extent.to(self.list[..length].last()?.extent);
        let is_inside = |one: &&Stmt| whole.contains(one.extent);
        let raised = self.raised.iter().copied().filter(is_inside).collect_vec();
        let lowered = self.lowered.iter().map(|&(one, _)| one).filter(is_inside).collect_vec();
        let handlers = self.handlers.iter().map(|&(one, _)| one).filter(is_inside).collect_vec();
        let moved = [&raised[..], &lowered, &handlers].concat();
        let divides = |one: &&Stmt| !self.fits(one) || unit.is_needed_from(one, whole.end);
        let is_temporary = |id: SymbolId| {
            let entity = unit.program.entity(id);
            entity.is_automatic()
                && (entity.ty.is_array() || !unit.uses.allocations_of(id).is_empty())
        };
        (moved.iter().any(divides) && self.variables(whole).any(is_temporary)).then_some(())?;
        let span = unit.cover(whole).ok()?;
        let text = |all: &[&Stmt]| {
            let lines = |one: &&Stmt| {
                self.allocations_for(one).unwrap_or(&on_own_line(Part::Moved, one.span)).to_vec()
            };
            all.iter().flat_map(lines).collect_vec()
        };
        let (mut before, mut after, nullable) =
            (text(&raised), text(&lowered), self.nullable(length));
        if !nullable.is_empty() {
            let names = nullable.iter().map(|&id| &unit.program.entity(id).name);
            before.extend([
                Part::Numbering(span.start),
                Part::OnFailure(format!("!{}", names.format(" || !"))),
            ]);
            before.extend(self.in_own_order(length)?);
            before.push(Part::Text("} else {".into()));
            after.push(Part::Text("}".into()));
        }
        let cuts = moved.iter().flat_map(|one| [one.span.start, one.span.end]).sorted();
        let kept = [span.start]
            .into_iter()
            .chain(cuts)
            .chain([span.end])
            .tuples()
            .map(|(start, end)| Span { start, end });
        let kept = kept.filter(|&it| !stream.file.tokens_in(it).is_empty());
        let mut pieces =
            kept.map(|it| (it.start, on_own_line(Part::Copy, it).to_vec())).collect_vec();
        for (one, _) in self.split.iter().filter(|it| whole.contains(it.0.extent)) {
            pieces.push((one.span.start, self.unsplit(one)?));
        }
        // A stage that runs as written allocates again, so its failure must still be handled.
        for one in handlers.iter().filter(|_| !self.split.is_empty()) {
            pieces.push((one.span.start, on_own_line(Part::Copy, one.span).to_vec()));
        }
        let statements = pieces.into_iter().sorted_by_key(|it| it.0).flat_map(|it| it.1).collect();
        let moving = |one: &Stmt| match self.allocations_for(one) {
            Some(_) => stages::names(unit, one),
            None => vec![one.extent],
        };
        let extents = |all: Vec<&Stmt>| all.into_iter().flat_map(moving).collect();
        Some(Arrangement {
            statements: &self.list[..length],
            span,
            moves: Moves {
                skipped: extents(moved),
                raised: extents(raised),
                tested: nullable,
                ..Moves::default()
            },
            steps: None,
            frame: Frame { pass: Pass::Hoisting, replaced: span, before, statements, after },
        })
    }

    /// Whether a statement stays in the region, and declares what is named after that.
    fn is_needed_later(&self, statement: &Stmt, region: &[Stmt]) -> bool {
        let is_freed = self.lowered.iter().any(|(_, id)| statement.declared().contains(id));
        !self.is_raised(statement)
            && (is_freed || self.unit.is_needed_from(statement, extent_of(region).end))
    }

    /// The blocks that a raised statement allocates, each with its call.
    fn blocks(&self, statement: &'a Stmt) -> Vec<(SymbolId, &'a Expr)> {
        let Unit { program, uses, .. } = self.unit;
        let declared = statement.declared().iter();
        let mut set = declared
            .filter_map(|&id| Some((id, program.entity(id).initializer.as_deref()?)))
            .collect_vec();
        if let StmtKind::Expr(Expr { kind: ExprKind::Assign(None, target, value), .. }) =
            &statement.kind
        {
            set.extend(program.variable_of(target).map(|id| (id, &**value)));
        }
        set.retain(|(id, value)| {
            uses.allocations_of(*id).iter().any(|it| value.extent.contains(it.call))
        });
        set
    }

    /// Present for a statement that is split.
    fn allocations_for(&self, statement: &Stmt) -> Option<&[Part]> {
        self.split.iter().find(|it| std::ptr::eq(it.0, statement)).map(|it| &it.1[..])
    }

    fn is_raised(&self, statement: &Stmt) -> bool {
        self.raised.iter().any(|one| std::ptr::eq(*one, statement))
    }

    /// What can be noticed of the statement `at` a position.
    fn observable_at(&self, at: usize) -> Observable {
        let site =
            Site { statements: &self.list[..=at], ..self.unit.site(self.function, &self.list[0]) };
        let effects = Effects::of_statements(site.program, [&self.list[at]]);
        Observable {
            exits: effects.hazards.exits,
            writes: !effects.writes_only(|object| site.is_unseen(object)),
        }
    }

    fn can_move(&self, statement: &Stmt) -> bool {
        let stream = &self.unit.stream;
        stream.file.directives_in(stream.span(statement.extent)).is_empty()
            && stream.pragmas_in(statement.extent).is_empty()
// A macro that is empty in this build may belong to it.
&& stream.file.tokens_in(stream.gap_before(statement.extent.start)).is_empty()
    }

    fn fits(&self, statement: &Stmt) -> bool {
        self.unit.check(self.function, statement).is_ok()
    }

    fn variables(&self, extent: Extent) -> impl Iterator<Item = SymbolId> {
        let Unit { program, stream, .. } = self.unit;
        program.named(stream, extent).filter(|&id| program.entity(id).storage().is_some())
    }

    /// Whether a raised statement must pass a token to get from `statement` to the first nest.
    fn passes(&self, token: usize, statement: &Stmt) -> bool {
        (self.list[0].extent.start..statement.extent.start).contains(&token)
            && !self.raised.iter().any(|other| other.extent.holds(token))
    }

    /// Whether a variable has the same value before the first nest as at the statement.
    fn is_steady(&self, id: SymbolId, statement: &Stmt) -> bool {
        let entity = self.unit.program.entity(id);

        let changes = self.unit.uses.changes_within(id, self.list[0].extent.to(statement.extent));
        let is_stream = self.unit.stream.origins[entity.scope.start].place == FileKind::System;
        (self.unit.is_private(id) || is_stream || (entity.ty.is_const && !entity.ty.is_volatile))
            && !self.passes(entity.scope.start, statement)
            && !changes.iter().any(|one| self.passes(one.at, statement))
    }

    /// The pointer of `free(p);`, or of a `p = NULL;` after that.
    fn released(&self, statement: &Stmt) -> Option<SymbolId> {
        let program = &self.unit.program;
        let StmtKind::Expr(term) = &statement.kind else { return None };
        let pointer = match &term.kind {
            ExprKind::Call(callee, arguments) => {
                (program.library_name(callee)? == "free").then_some(())?;
                program.variable_of(arguments.first()?.without_casts())?
            }
            ExprKind::Assign(None, target, value) if value.is_zero() => {
                let is_freed = |id: &SymbolId| self.lowered.iter().any(|(_, freed)| freed == id);
                program.variable_of(target).filter(is_freed)?
            }
            _ => return None,
        };
        // A later declaration must not take the name.
        let last = self.list.last()?.extent.end - 1;
        (self.unit.is_private(pointer)
            && program.find(&program.entity(pointer).name, last) == Some(pointer))
        .then_some(pointer)
    }
}

/// The user's bytes at the start of a line that has the number of theirs.
fn on_own_line(part: fn(Span) -> Part, span: Span) -> [Part; 3] {
    [Part::Numbering(span.start), Part::Text(String::new()), part(span)]
}
