//! Bringing together nests that only the management of their temporaries keeps apart.
//!
//! A pipeline often allocates each temporary just before its stage, and frees it after its last
//! use. With the allocations before the first nest and the calls of `free` after the last, the
//! nests are one region.
//!
//! Nothing that can be observed passes anything else that can. A plain `malloc` or `free` cannot be
//! observed, but the handler of a failure can. So where that rises, it first makes up for what it
//! has passed:
//!
//! ```c
//! for (…) out[i] = t[i] = …;        u = malloc(…);
//! u = malloc(…);               →    if (!u) { for (…) out[i] = t[i] = …; if (!u) return -1; }
//! if (!u) return -1;                for (…) out[i] = t[i] = …;
//! ```

use super::analysis::{Fate, Site};
use super::library;
use super::observable::Observable;
use super::preprocess::{Extent, Place};
use super::revision::{Insertion, Part, Purpose, Revision};
use super::syntax::{EntityId, Statement, StatementKind, Term, TermKind};
use super::tree::{BinaryOp, UnaryOp};
use super::unit::Unit;
use crate::diag::Span;
use itertools::Itertools;

/// Bounds the growth of the file by handlers that repeat nests.
const MOST_REPEATED_NESTS: usize = 12;

impl Unit {
    pub(super) fn gatherings(&self) -> Vec<Revision> {
        let mut found = Vec::new();
        for (index, function) in self.own_functions() {
            function.body.walk(&mut |statement| {
                let StatementKind::Block(list) = &statement.kind else { return };
                let mut rest = &list[..];
                while let Some(first) = rest.iter().position(|one| self.has_nest(one)) {
                    let mut run = Run::new(self, index, &rest[first..]);
                    let length = run.extend();
                    found.extend(run.gathering(length));
                    rest = &rest[first + length.max(1)..];
                }
            });
        }
        // Text can move only once, so an inner run gives way to one around it.
        found.sort_by_key(|gathering| gathering.insertions[0].offset);
        found.dedup_by(|next, kept| next.insertions[0].offset <= kept.insertions[1].offset);
        found
    }
}

/// The statements of a block from a nest on.
struct Run<'a> {
    unit: &'a Unit,
    function: usize,
    list: &'a [Statement],
    raised: Vec<Raised<'a>>,
    /// Each with the pointer that it frees or clears.
    lowered: Vec<(&'a Statement, EntityId)>,
    /// Of the statements that stay.
    observable: Observable,
}

struct Raised<'a> {
    statement: &'a Statement,
    /// What must run before it if one of the `tested` pointers is null.
    repeated: Vec<&'a Statement>,
    tested: Vec<EntityId>,
}

impl<'a> Run<'a> {
    fn new(unit: &'a Unit, function: usize, list: &'a [Statement]) -> Run<'a> {
        let observable = Observable::default();
        Run { unit, function, list, raised: Vec::new(), lowered: Vec::new(), observable }
    }

    /// Sorts statements for as long as each can move or stay. Returns how many there are up to
    /// the last nest.
    fn extend(&mut self) -> usize {
        let (stream, mut length) = (&self.unit.stream, 0);
        if self.list.len() < 3 || !self.list[1..].iter().any(|one| self.unit.has_nest(one)) {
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
                |&(_, id): &(_, EntityId)| !self.unit.uses.within(id, statement.extent).is_empty();
            if !is_plain {
                break;
            } else if let Some(pointer) = self.released(statement).filter(|_| can_move) {
                self.lowered.push((statement, pointer));
            } else if self.lowered.iter().any(is_freed) {
                break;
            } else if let Some(raised) = can_move.then(|| self.rising(at)).flatten() {
                self.raised.push(raised);
            } else if !self.fits(statement) {
                break;
            } else {
                let Observable { exits, writes } = self.site(at).observable(statement);
                self.observable.exits |= exits;
                self.observable.writes |= writes;
                length = if self.unit.has_nest(statement) { at + 1 } else { length };
            }
        }
        length
    }

    /// Absent unless the first `length` statements use a temporary, and are no region as they stand.
    fn gathering(&self, length: usize) -> Option<Revision> {
        let (unit, stream) = (self.unit, &self.unit.stream);
        let whole = self.list[0].extent.to(self.list[..length].last()?.extent);
        let raised = self.raised.iter().filter(|one| whole.contains(one.statement.extent));
        let lowered =
            self.lowered.iter().map(|&(one, _)| one).filter(|it| whole.contains(it.extent));
        let moved = raised.clone().map(|one| one.statement).chain(lowered.clone()).collect_vec();
        let divides = |one: &&Statement| !self.fits(one) || unit.is_needed_from(one, whole.end);
        let is_temporary = |id: EntityId| {
            let entity = unit.program.entity(id);
            entity.is_automatic()
                && (entity.ty.is_array() || !unit.uses.allocations_of(id).is_empty())
        };
        (moved.iter().any(divides) && self.variables(whole).any(is_temporary)).then_some(())?;
        let insertion = |after_token: usize, parts| Insertion {
            offset: stream.tokens[after_token].span.end,
            beside: stream.span(whole).start,
            parts,
        };
        Some(Revision {
            purpose: Purpose::Contraction,
            vacated: moved.iter().map(|one| stream.span(one.extent)).collect(),
            insertions: vec![
                insertion(whole.start - 1, raised.flat_map(|one| self.raised_text(one)).collect()),
                insertion(whole.end - 1, lowered.flat_map(|one| self.text(one)).collect()),
            ],
        })
    }

    fn text(&self, statement: &Statement) -> [Part; 3] {
        let span: Span = self.unit.stream.span(statement.extent);
        [Part::Numbering(span.start), Part::Text(String::new()), Part::Copy(span)]
    }

    fn raised_text(&self, Raised { statement, repeated, tested }: &Raised) -> Vec<Part> {
        if repeated.is_empty() {
            return self.text(statement).into();
        }
        let names = tested.iter().map(|&id| &self.unit.program.entity(id).name);
        let head = Part::Text(format!("if (!{}) {{", names.format(" || !")));
        let body = repeated.iter().chain([statement]).flat_map(|one| self.text(one));
        [head].into_iter().chain(body).chain([Part::Text("}".into())]).collect()
    }

    /// The statements up to and including the one `at` a position.
    fn site(&self, at: usize) -> Site<'a> {
        Site { statements: &self.list[..=at], ..self.unit.site(self.function, &self.list[0]) }
    }

    fn can_move(&self, statement: &Statement) -> bool {
        let stream = &self.unit.stream;
        stream.file.directives_in(stream.span(statement.extent)).is_empty()
            && stream.pragmas_in(statement.extent).is_empty()
    }

    fn fits(&self, statement: &Statement) -> bool {
        self.unit.check(self.function, statement).is_ok()
    }

    fn variables(&self, extent: Extent) -> impl Iterator<Item = EntityId> {
        let Unit { program, stream, .. } = self.unit;
        program.named(stream, extent).filter(|&id| program.entity(id).storage().is_some())
    }

    /// Whether a raised statement must pass a token to get from `statement` to the first nest.
    fn passes(&self, token: usize, statement: &Statement) -> bool {
        (self.list[0].extent.start..statement.extent.start).contains(&token)
            && !self.raised.iter().any(|other| other.statement.extent.holds(token))
    }

    /// Whether a variable has the same value before the first nest as at the statement.
    fn is_steady(&self, id: EntityId, statement: &Statement) -> bool {
        let entity = self.unit.program.entity(id);
        let qualifiers = entity.ty.qualifiers;
        let changes = self.unit.uses.changes_within(id, self.list[0].extent.to(statement.extent));
        let is_stream = self.unit.stream.origins[entity.scope.start].place == Place::System;
        (self.unit.is_private(id) || is_stream || (qualifiers.is_const && !qualifiers.is_volatile))
            && !self.passes(entity.scope.start, statement)
            && !changes.iter().any(|one| self.passes(one.at, statement))
    }

    /// The pointer of `free(p);`, or of a `p = NULL;` after that.
    fn released(&self, statement: &Statement) -> Option<EntityId> {
        let (program, stream) = (&self.unit.program, &self.unit.stream);
        let StatementKind::Term(term) = &statement.kind else { return None };
        let pointer = match &term.kind {
            TermKind::Call(callee, arguments) => {
                (library::name_of(callee, program, stream)? == "free").then_some(())?;
                program.variable_of(arguments.first()?.without_casts())?
            }
            TermKind::Assign(None, target, value) if value.is_zero() => {
                let is_freed = |id: &EntityId| self.lowered.iter().any(|(_, freed)| freed == id);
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

    /// The statement `at` a position, if it can go before the first nest.
    fn rising(&self, at: usize) -> Option<Raised<'a>> {
        let statement = &self.list[at];
        let raised = match self.tested_blocks(statement) {
            Some(tested) => Raised { statement, repeated: self.made_up_for(at)?, tested },
            None if self.prepares(at) => Raised { statement, repeated: vec![], tested: vec![] },
            None => return None,
        };
        self.variables(statement.extent).all(|id| self.is_steady(id, statement)).then_some(raised)
    }

    /// What the handler of a failure must run, of the statements that it passes.
    fn made_up_for(&self, at: usize) -> Option<Vec<&'a Statement>> {
        let handler = &self.list[at];
        if self.observable == Observable::default() {
            let returns = handler.any(&mut |it| matches!(it.kind, StatementKind::Return(_)));
            return Some(self.lowered.iter().map(|&(one, _)| one).filter(|_| returns).collect());
        }
        let stays = |one: &&Statement| self.passes(one.extent.start, handler);
        let passed = self.list[..at].iter().filter(stays).collect_vec();
        // A copy would repeat a label, or leave a variable unused.
        let can_repeat = |one: &&Statement| {
            let is_label = &mut |it: &Statement| matches!(it.kind, StatementKind::Labeled(..));
            self.can_move(one) && one.declared().is_empty() && !one.any(is_label)
        };
        let all = self.raised.iter().flat_map(|one| &one.repeated).chain(&passed);
        // Another build may drop an `assert`, and would then run the nests twice.
        (matches!(handler.kind, StatementKind::If(..))
            && passed.iter().all(can_repeat)
            && all.filter(|one| self.unit.has_nest(one)).count() <= MOST_REPEATED_NESTS)
            .then_some(passed)
    }

    /// Whether the statement only declares or allocates, and may do so before the first nest.
    fn prepares(&self, at: usize) -> bool {
        let statement = &self.list[at];
        let (program, uses) = (&self.unit.program, &self.unit.uses);
        let passed = Extent { start: self.list[0].extent.start, end: statement.extent.start };
        let is_new = |id, value| self.allocates(id, value, at) && self.is_safe_early(value);
        let is_formula = |value: &Term| value.is_formula() && self.is_safe_early(value);
        // A check may be there to keep the stack from overflowing.
        let is_length = |length: &Term| {
            is_formula(length) && !(self.observable.exits && self.has_variables(length))
        };
        match &statement.kind {
            StatementKind::Declaration(declared, false) => declared.iter().all(|&id| {
                let entity = program.entity(id);
                let hides =
                    self.unit.stream.slice(passed).iter().any(|token| token.is(&entity.name));
                let is_set = |value| is_formula(value) || is_new(id, value);
                entity.is_automatic()
                    && !entity.is_exposed
                    && !hides
                    && entity.ty.lengths().all(is_length)
                    && entity.initializer.as_deref().is_none_or(is_set)
            }),
            StatementKind::Term(Term { kind: TermKind::Assign(None, target, value), .. }) => {
                program.variable_of(target).is_some_and(|id| {
                    let mut earlier = uses.within(id, passed).iter();
                    is_new(id, value) && !earlier.any(|one| self.passes(one.at, statement))
                })
            }
            _ => false,
        }
    }

    fn has_variables(&self, term: &Term) -> bool {
        term.any(&mut |part| self.unit.program.variable_of(part).is_some())
    }

    /// Whether the value is a new block, from the library or from a wrapper that at most ends the
    /// program if there is none.
    fn allocates(&self, id: EntityId, value: &Term, at: usize) -> bool {
        let Unit { program, stream, uses, .. } = self.unit;
        let call = value.without_casts();
        let TermKind::Call(callee, arguments) = &call.kind else { return false };
        let is_plain = library::name_of(callee, program, stream).is_some();
        let is_quiet = || !self.site(at).observable(&self.list[at]).writes;
        let reads_or_acts = |size: &Term| reads_memory(size) || size.has_effect();
        uses.allocations_of(id).iter().any(|one| one.call == call.extent)
            && !arguments.iter().any(reads_or_acts)
            && (is_plain || (self.observable == Observable::default() && is_quiet()))
    }

    /// Whether the term can neither trap before something that is observed, nor overflow where a
    /// check would have ended the program.
    fn is_safe_early(&self, term: &Term) -> bool {
        use BinaryOp::{Add, Div, Mul, Rem, Shl, Shr, Sub};
        let Observable { exits, writes } = self.observable;
        let is_positive = |term: &Term| matches!(term.kind, TermKind::Integer(1..));
        !term.any(&mut |part| {
            let is_signed = part.ty.as_integer().is_some_and(|ty| ty.signed);
            let is_real = |term: &Term| term.ty.is_arithmetic() && term.ty.as_integer().is_none();
            let is_risky = match &part.kind {
                TermKind::SizeOf(..) => false,
                _ if part.operands().into_iter().any(is_real) => exits || writes,
                TermKind::Binary(Div | Rem, _, by) => (exits || writes) && !is_positive(by),
                TermKind::Binary(Shl | Shr, _, by) if !is_positive(by) => exits,
                TermKind::Binary(Add | Sub | Mul | Shl, ..)
                | TermKind::Unary(UnaryOp::Minus, _) => exits && is_signed,
                _ => false,
            };
            is_risky && self.has_variables(part) && !self.is_computed_before(part)
        })
    }

    /// Whether a declaration before the first nest, of something that the nests use, has computed
    /// the same value.
    fn is_computed_before(&self, term: &Term) -> bool {
        let Unit { program, stream, uses, .. } = self.unit;
        let text = |term: &Term| stream.slice(term.extent).iter().map(|token| &token.text);
        let start = self.list[0].extent.start;
        let is_same = &mut |earlier: &Term| {
            let since = earlier.extent.to(term.extent);
            text(earlier).eq(text(term))
                && self.variables(earlier.extent).eq(self.variables(term.extent))
                && self.variables(term.extent).all(|id| uses.changes_within(id, since).is_empty())
        };
        let chooses = &mut |part: &Term| {
            use BinaryOp::{And, Or};
            matches!(part.kind, TermKind::Conditional(..) | TermKind::Binary(And | Or, ..))
        };
        self.variables(Extent { start, end: term.extent.start }).unique().any(|id| {
            let value = program.entity(id).initializer.as_ref();
            value.is_some_and(|it| it.extent.end <= start && !it.any(chooses) && it.any(is_same))
        })
    }

    /// The pointers that a statement tests, if it acts only where an allocation has failed, and then
    /// reads no array and leaves the function.
    fn tested_blocks(&self, statement: &Statement) -> Option<Vec<EntityId>> {
        let Unit { program, stream, uses, .. } = self.unit;
        let acts = &mut |part: &Term| match &part.kind {
            TermKind::Call(callee, _) => library::name_of(callee, program, stream).is_none(),
            kind => matches!(
                kind,
                TermKind::Assign(..) | TermKind::Step { .. } | TermKind::Statements(_)
            ),
        };
        let is_involved =
            &mut |inner: &Statement| inner.terms().into_iter().any(|term| term.any(acts));
        let leaves = |last: &Statement| {
            matches!(last.kind, StatementKind::Return(_)) || self.unit.ends_program(last)
        };
        let written = stream.file.tokens_in(stream.span(statement.extent));
        let (is_check, test) = match &statement.kind {
            StatementKind::If(test, handler, None) => {
                let is_handler = self.unit.ends_with(handler, leaves) && !handler.any(is_involved);
                (self.tests_for_null(test) && is_handler, test.extent)
            }
            _ => {
                let is_test = |text: &str| ["(", ")", ";", "&&", "!=", "NULL", "0"].contains(&text);
                let is_pointer = |text| {
                    program.find(text, statement.extent.start).is_some_and(|id| self.is_fresh(id))
                };
                let (first, rest) = written.split_first()?;
                let is_plain = rest.iter().all(|it| is_test(&it.text) || is_pointer(&it.text));
                (first.is("assert") && is_plain, statement.extent)
            }
        };
        let mut locals =
            self.variables(statement.extent).filter(|&id| program.entity(id).is_automatic());
        let reads_nothing = locals.all(|id| {
            let mut mentions = uses.within(id, statement.extent).iter();
            mentions.all(|one| !one.through || matches!(one.fate, Fate::Test | Fate::Free))
        });
        (is_check && reads_nothing).then(|| self.variables(test).unique().collect())
    }

    /// Whether a pointer is null only if its allocation has failed: that is its initializer and
    /// it never changes, or it is among the raised statements.
    fn is_fresh(&self, id: EntityId) -> bool {
        let (entity, uses) = (self.unit.program.entity(id), &self.unit.uses);
        let is_raised = |call| self.raised.iter().any(|one| one.statement.extent.contains(call));
        let is_initial = |call| {
            entity.initializer.as_ref().is_some_and(|value| value.extent.contains(call))
                && uses.changes_within(id, entity.scope).len() == 1
        };
        uses.allocations_of(id).iter().any(|one| is_raised(one.call) || is_initial(one.call))
    }

    fn tests_for_null(&self, test: &Term) -> bool {
        let is_block =
            |term: &Term| self.unit.program.variable_of(term).is_some_and(|id| self.is_fresh(id));
        match &test.kind {
            TermKind::Unary(UnaryOp::Not, pointer) => is_block(pointer),
            TermKind::Binary(BinaryOp::Eq, a, b) => {
                (is_block(a) && b.is_zero()) || (a.is_zero() && is_block(b))
            }
            TermKind::Binary(BinaryOp::Or, a, b) => {
                self.tests_for_null(a) && self.tests_for_null(b)
            }
            _ => false,
        }
    }
}

/// Whether evaluating the term reads more than variables.
fn reads_memory(term: &Term) -> bool {
    match &term.kind {
        TermKind::SizeOf(_, Some(_)) | TermKind::Name(_) => false,
        _ => !term.is_computation() || term.operands().into_iter().any(reads_memory),
    }
}
