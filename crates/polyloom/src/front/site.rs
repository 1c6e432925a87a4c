//! What the code around a run of statements does with their variables.
//!
//! Each answer comes from the mentions of one variable that lie before, in or after the run, where
//! a loop around the run makes earlier text later too.

use super::constant::Evaluator;
use super::flow::Flow;
use super::preprocess::{Extent, PragmaKind, Stream};
use super::unit::Unit;
use crate::ir::effects::{Allocation, Object, Use, UseKind, pointee};
use crate::ir::program::{Binding, Entity, Function, Program};
use crate::ir::region::{Storage, SymbolId};
use crate::ir::tree::{Expr, ExprKind, Stmt, StmtKind};
use crate::ir::types::TypeKind;

/// A longer chain of copied pointers may lead anywhere.
const MOST_COPIES: usize = 7;

/// A run of statements in its function.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub unit: &'a Unit,
    pub program: &'a Program,
    pub stream: &'a Stream,
    pub function: &'a Function,
    pub flow: &'a Flow,
    /// The loops around it without their first clauses, outermost first.
    pub loops: &'a [Extent],
    /// Not empty.
    pub statements: &'a [Stmt],
    pub moves: &'a Moves,
}

/// How a pass takes a site's statements out of the order of the text.
#[derive(Default)]
pub struct Moves {
    /// The statements that are not part of the site, and run before it, after it or not at all.
    pub skipped: Vec<Extent>,
    /// Those of them that run before it.
    pub raised: Vec<Extent>,
    /// The pointers that are tested for null just before it.
    pub tested: Vec<SymbolId>,
    /// Whether a copy of the site runs, and then the statements as they are written.
    pub is_copied: bool,
    /// Whether the site may allocate and free, since a later pass takes that out of its trees.
    pub elides_allocations: bool,
}

pub static IN_PLACE: Moves = Moves {
    skipped: Vec::new(),
    raised: Vec::new(),
    tested: Vec::new(),
    is_copied: false,
    elides_allocations: false,
};

/// An array whose contents nothing reads after a site.
pub struct DeadArray {
    pub persists: bool,
    /// Nothing outside the site reads or writes the contents.
    pub is_confined: bool,
}

impl<'a> Site<'a> {
    pub fn extent(&self) -> Extent {
        self.statements[0].extent.to(self.last())
    }

    /// The runs of its own statements.
    pub fn kept(&self) -> Vec<&'a [Stmt]> {
        let runs = self.statements.split(|stmt| self.skips(stmt.extent.start));
        runs.filter(|run| !run.is_empty()).collect()
    }

    /// Whether a token is part of the site's own code.
    pub fn holds(&self, token: usize) -> bool {
        self.extent().holds(token) && !self.skips(token)
    }

    pub fn skips(&self, token: usize) -> bool {
        self.moves.skipped.iter().any(|it| it.holds(token))
    }

    fn raises(&self, token: usize) -> bool {
        self.moves.raised.iter().any(|it| it.holds(token))
    }

    /// Whether the entity's name means that entity at some of the site's tokens.
    pub fn sees(&self, id: SymbolId, within: Extent) -> bool {
        let Entity { name, scope, .. } = self.entity(id);
        let is_raised = |other: &SymbolId| self.raises(self.entity(*other).scope.start);
        let namesakes =
            if self.moves.raised.is_empty() { &[][..] } else { &self.program.by_name[name] };
        match namesakes.iter().copied().find(is_raised) {
            Some(raised) => {
                let rest = Extent { start: scope.start, end: within.end.max(scope.start + 1) };
                raised == id && self.program.is_visible(id, rest)
            }
            None => self.program.is_visible(id, within),
        }
    }

    /// Its first token.
    pub fn entry(&self) -> Extent {
        Extent { start: self.extent().start, end: self.extent().start + 1 }
    }

    /// The piece of the main file whose macros hold in it.
    pub fn piece(&self) -> usize {
        self.stream.origins[self.extent().start].piece
    }

    fn last(&self) -> Extent {
        self.statements[self.statements.len() - 1].extent
    }

    pub fn entity(&self, id: SymbolId) -> &'a Entity {
        self.program.entity(id)
    }

    pub fn evaluator(&self) -> Evaluator<'a> {
        Evaluator { program: self.program, target: &self.unit.target }
    }

    /// Whether a token is in the site, or in another function, which the site then calls.
    pub fn is_inner(&self, token: usize) -> bool {
        self.holds(token) || self.is_in_callee(token)
    }

    pub fn is_in_callee(&self, token: usize) -> bool {
        !self.function.extent.holds(token) && self.unit.function_at(token).is_some()
    }

    /// Whether an expression of an earlier declaration has the same value throughout the site.
    pub fn is_repeatable(&self, term: &Expr) -> bool {
        let from = term.extent.start;
        !term.any(&mut |part| match part.kind {
            ExprKind::Variable(id) if self.program.entity(id).storage().is_some() => {
                !self.is_unchanged(id, from, from)
            }
            ExprKind::Variable(_) => false,
            _ => !part.is_computation(),
        })
    }

    /// The code that may run between two runs of the site without passing the token `since`.
    pub(super) fn repeated(&self, since: usize) -> Option<Extent> {
        match self.flow.jumps_back {
            true => Some(self.function.extent),
            false => self.loops.iter().copied().find(|repeated| since < repeated.start),
        }
    }

    /// Where a use of the variable may come before some run of the site has ended.
    fn earlier(&self, id: SymbolId) -> Extent {
        let entity = self.entity(id);
        let until = self.repeated(entity.scope.start).unwrap_or(self.extent());
        Extent { start: 0, end: if entity.is_automatic() { until.end } else { usize::MAX } }
    }

    fn earlier_uses(&self, id: SymbolId) -> &'a [Use] {
        self.unit.uses.within(id, self.earlier(id))
    }

    /// Whether a use of the variable is outside the site and may come after it.
    pub(super) fn is_later(&self, id: SymbolId, one: &Use) -> bool {
        let is_repeated =
            self.repeated(self.entity(id).scope.start).is_some_and(|r| r.holds(one.at));
        one.at >= self.extent().end || (is_repeated && one.at < self.extent().start)
    }

    pub fn storage(&self, id: SymbolId) -> Option<Storage> {
        let is_private = self.unit.thread_private.contains(&id);
        if is_private { Some(Storage::ThreadLocal) } else { self.entity(id).storage() }
    }

    pub fn address_escapes(&self, id: SymbolId) -> bool {
        let entity = self.entity(id);
        // A function that is handed a static array may be this one, and still be running.
        let spreads =
            |kind: UseKind| kind.spreads() || (kind == UseKind::Pass && !entity.is_automatic());
        let changes = self.unit.uses.changes_within(id, self.earlier(id));
        entity.is_exposed || changes.iter().any(|one| spreads(one.kind))
    }

    pub fn is_live_after(&self, id: SymbolId) -> bool {
        let uses = &self.unit.uses;
        !self.entity(id).is_automatic()
            || self.address_escapes(id)
            || uses.is_named_unseen(id)
            || self
                .moves
                .skipped
                .iter()
                .any(|&it| !self.moves.is_copied && !uses.within(id, it).is_empty())
            || match self.moves.is_copied {
                true => self.flow.is_live_before(self.statements[0].extent, id, uses),
                false => self.flow.is_live_after(self.last(), id, uses),
            }
    }

    /// Whether the name means, throughout the site, the value that it had at the token `from`, as
    /// part of the declaration at `declared` or after it.
    pub fn is_unchanged(&self, id: SymbolId, from: usize, declared: usize) -> bool {
        let entity = self.entity(id);
        let since = Extent { start: from, end: self.extent().end };
        let window = match entity.is_automatic() {
            true => since.to(self.repeated(declared).unwrap_or(since)),
            false => self.earlier(id),
        };
        let changes = self.unit.uses.changes_within(id, window);
        let is_initializer = |one: &Use| one.at == entity.scope.start;
        let is_fixed = entity.ty.is_const
            || entity.storage().is_none()
            || (!self.address_escapes(id) && changes.iter().all(is_initializer));
        is_fixed && !entity.ty.is_volatile && self.sees(id, self.entry())
    }

    /// Whether a local variable still has its initial value whenever the site starts.
    pub fn starts_as_declared(&self, id: SymbolId) -> bool {
        let (entity, at) = (self.entity(id), self.entity(id).scope.start);
        let before = Extent { start: at, end: self.extent().start.max(at) };
        self.is_unchanged(id, at, at)
            || self.repeated(at).is_none()
                && !self.moves.is_copied
                && !self.address_escapes(id)
                && !entity.ty.is_volatile
                && self.unit.uses.changes_within(id, before).iter().all(|one| one.at == at)
                && self.sees(id, self.entry())
    }

    /// Whether a pointer parameter may be based on this pointer. Accesses through it then break no
    /// promise of `restrict`. A caller can pass a copy of a static one.
    pub fn may_share_with_parameter(&self, id: SymbolId) -> bool {
        let entity = self.entity(id);
        let may_be_based = |&other: &SymbolId| {
            let ty = &self.entity(other).ty;
            let is_passed = !entity.is_automatic() && !ty.is_restrict;
            let is_assigned = !self.unit.uses.changes_within(other, self.earlier(other)).is_empty();
            let is_offset = [id, other].iter().all(|it| self.unit.uses.is_subtracted(*it));
            other != id && ty.target().is_some() && (is_passed || is_assigned || is_offset)
        };
        let is_copied = |one: &Use| one.kind.spreads() || one.kind == UseKind::Pass;
        self.function.parameters.iter().any(may_be_based)
            && (entity.is_exposed || self.earlier_uses(id).iter().any(is_copied))
    }

    pub fn owns_block(&self, id: SymbolId) -> bool {
        let entity = self.entity(id);
        let uses = self.earlier_uses(id);
        let keeps = |one: &Use| match one.through {
            true => !one.kind.spreads() || self.is_inner_copy(id, one),
            false => matches!(
                one.kind,
                UseKind::Load | UseKind::Clear | UseKind::Allocate | UseKind::Measure
            ),
        };
        matches!(entity.storage(), Some(Storage::Local | Storage::Register))
            && !self.function.parameters.contains(&id)
            && !entity.is_exposed
            && uses.iter().any(|one| !one.through && one.kind == UseKind::Allocate)
            && uses.iter().all(keeps)
    }

    /// Whether nobody outside the function sees an object.
    pub fn is_unseen(&self, mut object: Object) -> bool {
        for _ in 0..MOST_COPIES {
            let id = match object {
                Object::Variable(id) => {
                    return self.entity(id).is_automatic() && !self.address_escapes(id);
                }
                Object::Target(id) if self.owns_block(id) => return true,
                Object::Target(id) => id,
                Object::Unknown => return false,
            };
            let entity = self.entity(id);
            let mut changes = self.unit.uses.changes_within(id, entity.scope).iter();
            let only_steps =
                changes.all(|one| one.kind == UseKind::Update || one.at == entity.scope.start);
            let start =
                entity.initializer.as_deref().filter(|_| entity.is_automatic() && only_steps);
            object = start.map_or(Object::Unknown, pointee);
        }
        false
    }

    /// Whether a use copies an address to a pointer of the site's own, from which it goes no
    /// further.
    fn is_inner_copy(&self, id: SymbolId, one: &Use) -> bool {
        let UseKind::CopyTo(copy) = one.kind else { return false };
        let is_inner = |id| self.holds(self.entity(id).scope.start);
        let stays = |next: &Use| match next.kind {
            UseKind::CopyTo(further) => further > copy && self.is_inner_copy(copy, next),
            kind => !kind.spreads(),
        };
        copy != id && is_inner(copy) && self.unit.uses.of(copy).iter().all(stays)
    }

    pub fn dead_array(&self, id: SymbolId) -> Option<DeadArray> {
        let entity = self.entity(id);
        let through = matches!(entity.ty.kind, TypeKind::Pointer(_));
        let element = entity.ty.target().filter(|_| !self.moves.is_copied)?.element();
        let contents = || self.unit.uses.of(id).iter().filter(|one| one.through == through);
        let is_outside = |one: &&Use| !self.holds(one.at);
        let is_read_later = contents().any(|one| one.kind.may_read() && self.is_later(id, one));
        let repeats = self.repeated(entity.scope.start).is_some();
        let is_confined = contents()
            .filter(is_outside)
            .all(|one| matches!(one.kind, UseKind::Test | UseKind::Free | UseKind::Measure));
        let is_private = match through {
            true => self.owns_block(id) && !self.unit.uses.is_lent(id),
            false => !entity.is_exposed && contents().all(|one| one.kind != UseKind::Measure),
        } && contents()
            .all(|one| !one.kind.spreads() || self.is_inner_copy(id, one));
        let is_dead = if entity.is_automatic() { !is_read_later } else { is_confined };
        if is_private && is_dead && element.target().is_none() {
            return Some(DeadArray { persists: repeats || !entity.is_automatic(), is_confined });
        } else if through && element.target().is_none() && self.is_in_dead_block(id) {
            return Some(DeadArray { persists: false, is_confined: false });
        }
        // The user speaks of the function's end, which a later loop or call may not have reached.
        let is_needed = |one: &Use| {
            one.kind.may_read() && self.function.extent.holds(one.at) && self.is_later(id, one)
        };
        let is_declared = self.is_declared_dead(&entity.name) && !contents().any(is_needed);
        is_declared.then_some(DeadArray { persists: repeats, is_confined: false })
    }

    /// Whether code outside the site only tests and frees what a pointer leads to.
    pub fn is_only_released(&self, id: SymbolId) -> bool {
        let mut destructions = Vec::new();
        self.function.body.each_statement(&mut |statement| {
            if let Some((index, [argument])) = self.program.call_in(statement)
                && argument.variable() == Some(id)
                && self.is_destructor(&self.program.functions[index])
            {
                destructions.push(argument.extent.start);
            }
        });
        let releases = |one: &Use| {
            matches!(one.kind, UseKind::Test | UseKind::Free) || destructions.contains(&one.at)
        };
        let mut outside = self.unit.uses.of(id).iter().filter(|one| !self.holds(one.at));
        self.unit.is_private(id)
            && self.repeated(self.entity(id).scope.start).is_none()
            && !self.unit.uses.is_named_unseen(id)
            && !self.unit.uses.is_entrusted(id, true)
            && outside.all(|one| !one.through || releases(one))
    }

    /// Whether a function does no more than test and free its parameter and the fields of that.
    fn is_destructor(&self, function: &Function) -> bool {
        let acts = &mut |part: &Expr| match &part.kind {
            ExprKind::Call(callee, _) => self.program.library_name(callee) != Some("free"),
            ExprKind::Member { base, .. } => base.variable().is_none(),
            ExprKind::Assign(None, _, value) => !value.is_zero(),
            ExprKind::Variable(_) => false,
            _ => !part.is_computation(),
        };
        let is_involved = &mut |it: &Stmt| {
            matches!(it.kind, StmtKind::Declaration(..) | StmtKind::Return(Some(_)))
                || it.expressions().into_iter().any(|it| it.any(acts))
        };
        self.entity(function.entity).binding == Binding::Fixed
            && self.stream.file.directives_in(self.stream.span(function.extent)).is_empty()
            && self.stream.expansions_in(function.extent).iter().all(|it| it.dropped.is_empty())
            && !function.body.any(is_involved)
    }

    fn is_declared_dead(&self, name: &str) -> bool {
        let pragmas = self.stream.pragmas_in(self.function.extent).iter();
        let own = pragmas.filter(|pragma| pragma.is_active && pragma.kind() == PragmaKind::Dead);
        self.unit.dead.iter().any(|dead| dead == name)
            || own.flat_map(|pragma| &pragma.words[2..]).any(|word| word.is(name))
    }

    /// The one allocation of a pointer's block, if it comes before the site.
    pub fn allocation(&self, id: SymbolId) -> Option<&'a Allocation> {
        let count =
            self.unit.uses.of(id).iter().filter(|one| one.kind == UseKind::Allocate).count();
        let first = self.unit.uses.allocations_of(id).first()?;
        let is_earlier = first.call.end <= self.extent().start || self.raises(first.call.start);
        (count == 1 && is_earlier).then_some(first)
    }
}

impl Unit {
    /// Whether only the mentions of a variable can change it.
    pub fn is_private(&self, id: SymbolId) -> bool {
        let entity = self.program.entity(id);
        entity.is_automatic()
            && !entity.is_exposed
            && !entity.ty.is_volatile
            && !self.uses.is_lent(id)
    }

    /// Whether code from the token `end` on needs what a statement before it declares.
    pub fn is_needed_from(&self, statement: &Stmt, end: usize) -> bool {
        statement.declared().iter().any(|&id| self.is_variable_needed_from(id, end))
    }

    pub fn is_variable_needed_from(&self, id: SymbolId, end: usize) -> bool {
        let entity = self.program.entity(id);
        let spreads = |one: &Use| !one.through && one.kind.spreads();
        let is_reachable = entity.is_redeclared || self.uses.of(id).iter().any(spreads);
        let is_named = self.uses.of(id).last().is_some_and(|last| last.at >= end);
        let is_followed = end + 1 < entity.scope.end;
        is_named || (is_reachable && is_followed)
    }
}

pub fn extent_of(list: &[Stmt]) -> Extent {
    let ends = list.first().zip(list.last());
    ends.map_or(Extent::default(), |(first, last)| first.extent.to(last.extent))
}
