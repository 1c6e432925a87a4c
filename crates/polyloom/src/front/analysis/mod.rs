//! What the code around a run of statements does with their variables.

mod allocation;
mod flow;
mod scan;
mod unseen;
mod uses;

pub use allocation::Allocation;
pub use flow::Flow;
pub use unseen::guess;
pub use uses::{Fate, Uses};

use super::preprocess::{Extent, PragmaKind};
use super::syntax::{Entity, EntityId, Function, Statement, TyKind};
use super::unit::Unit;
use crate::ir::region::Storage;
use uses::Use;

/// A run of statements in its function.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub unit: &'a Unit,
    pub function: &'a Function,
    pub flow: &'a Flow,
    /// The loops around it without their first clauses, outermost first.
    pub loops: &'a [Extent],
    /// Not empty.
    pub statements: &'a [Statement],
}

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

    /// Its first token.
    pub fn entry(&self) -> Extent {
        Extent { start: self.extent().start, end: self.extent().start + 1 }
    }

    /// The piece of the main file whose macros hold in it.
    pub fn piece(&self) -> usize {
        self.unit.stream.origins[self.extent().start].piece
    }

    fn last(&self) -> Extent {
        self.statements[self.statements.len() - 1].extent
    }

    fn entity(&self, id: EntityId) -> &'a Entity {
        self.unit.program.entity(id)
    }

    /// The code that may run between two runs of the site without passing the token `since`.
    fn repeated(&self, since: usize) -> Option<Extent> {
        match self.flow.jumps_back {
            true => Some(self.function.extent),
            false => self.loops.iter().copied().find(|repeated| since < repeated.start),
        }
    }

    /// Where a use of the variable may come before some run of the site has ended.
    fn earlier(&self, id: EntityId) -> Extent {
        let entity = self.entity(id);
        let until = self.repeated(entity.scope.start).unwrap_or(self.extent());
        Extent { start: 0, end: if entity.is_automatic() { until.end } else { usize::MAX } }
    }

    fn earlier_uses(&self, id: EntityId) -> &'a [Use] {
        self.unit.uses.within(id, self.earlier(id))
    }

    /// Whether a use of the variable is outside the site and may come after it.
    fn is_later(&self, id: EntityId, one: &Use) -> bool {
        let is_repeated =
            self.repeated(self.entity(id).scope.start).is_some_and(|r| r.holds(one.at));
        one.at >= self.extent().end || (is_repeated && one.at < self.extent().start)
    }

    pub fn storage(&self, id: EntityId) -> Option<Storage> {
        let is_private = self.unit.uses.thread_private.contains(&id);
        if is_private { Some(Storage::ThreadLocal) } else { self.entity(id).storage() }
    }

    pub fn address_escapes(&self, id: EntityId) -> bool {
        let entity = self.entity(id);
        // A function that is handed a static array may be this one, and still be running.
        let spreads = |fate: Fate| fate.spreads() || (fate == Fate::Pass && !entity.is_automatic());
        let changes = self.unit.uses.changes_within(id, self.earlier(id));
        entity.is_exposed || changes.iter().any(|one| spreads(one.fate))
    }

    pub fn is_live_after(&self, id: EntityId) -> bool {
        !self.entity(id).is_automatic()
            || self.address_escapes(id)
            || self.unit.uses.unseen.contains(&id)
            || self.flow.is_live_after(self.last(), id, &self.unit.uses)
    }

    /// Whether the name means, throughout the site, the value that it had at the token `from`, as
    /// part of the declaration at `declared` or after it.
    pub fn is_unchanged(&self, id: EntityId, from: usize, declared: usize) -> bool {
        let entity = self.entity(id);
        let since = Extent { start: from, end: self.extent().end };
        let window = match entity.is_automatic() {
            true => since.to(self.repeated(declared).unwrap_or(since)),
            false => self.earlier(id),
        };
        let changes = self.unit.uses.changes_within(id, window);
        let is_initializer = |one: &Use| one.at == entity.scope.start;
        let is_fixed = entity.ty.qualifiers.is_const
            || entity.storage().is_none()
            || (!self.address_escapes(id) && changes.iter().all(is_initializer));
        is_fixed
            && !entity.ty.qualifiers.is_volatile
            && self.unit.program.is_visible(id, self.entry())
    }

    /// Whether a pointer parameter may be based on this pointer. Accesses through it then break no
    /// promise of `restrict`. A caller can pass a copy of a static one.
    pub fn may_share_with_parameter(&self, id: EntityId) -> bool {
        let entity = self.entity(id);
        let may_be_based = |&other: &EntityId| {
            let ty = &self.entity(other).ty;
            let is_passed = !entity.is_automatic() && !ty.qualifiers.is_restrict;
            let is_assigned = !self.unit.uses.changes_within(other, self.earlier(other)).is_empty();
            let is_offset = [id, other].iter().all(|it| self.unit.uses.subtracted.contains(it));
            other != id && ty.target().is_some() && (is_passed || is_assigned || is_offset)
        };
        let is_copied = |one: &Use| one.fate.spreads() || one.fate == Fate::Pass;
        self.function.parameters.iter().any(may_be_based)
            && (entity.is_exposed || self.earlier_uses(id).iter().any(is_copied))
    }

    pub fn owns_block(&self, id: EntityId) -> bool {
        let entity = self.entity(id);
        let uses = self.earlier_uses(id);
        let keeps = |one: &Use| match one.through {
            true => !one.fate.spreads() || self.is_inner_copy(id, one),
            false => matches!(one.fate, Fate::Load | Fate::Clear | Fate::Allocate | Fate::Measure),
        };
        matches!(entity.storage(), Some(Storage::Local | Storage::Register))
            && !self.function.parameters.contains(&id)
            && !entity.is_exposed
            && uses.iter().any(|one| !one.through && one.fate == Fate::Allocate)
            && uses.iter().all(keeps)
    }

    /// Whether a use copies an address to a pointer of the site's own, from which it goes no
    /// further.
    fn is_inner_copy(&self, id: EntityId, one: &Use) -> bool {
        let Fate::CopyTo(copy) = one.fate else { return false };
        let is_inner = |id| self.extent().holds(self.entity(id).scope.start);
        let stays = |next: &Use| match next.fate {
            Fate::CopyTo(further) => further > copy && self.is_inner_copy(copy, next),
            fate => !fate.spreads(),
        };
        copy != id && is_inner(copy) && self.unit.uses.of(copy).iter().all(stays)
    }

    pub fn dead_array(&self, id: EntityId) -> Option<DeadArray> {
        let entity = self.entity(id);
        let through = matches!(entity.ty.kind, TyKind::Pointer(_));
        let element = entity.ty.target()?.element();
        let contents = || self.unit.uses.of(id).iter().filter(|one| one.through == through);
        let is_outside = |one: &&Use| !self.extent().holds(one.at);
        let is_read_later = contents().any(|one| one.fate.may_read() && self.is_later(id, one));
        let repeats = self.repeated(entity.scope.start).is_some();
        let is_confined = contents()
            .filter(is_outside)
            .all(|one| matches!(one.fate, Fate::Test | Fate::Free | Fate::Measure));
        let is_private = match through {
            true => self.owns_block(id) && !self.unit.uses.is_lent(id),
            false => !entity.is_exposed && contents().all(|one| one.fate != Fate::Measure),
        } && contents()
            .all(|one| !one.fate.spreads() || self.is_inner_copy(id, one));
        let is_dead = if entity.is_automatic() { !is_read_later } else { is_confined };
        if is_private && is_dead && element.target().is_none() {
            return Some(DeadArray { persists: repeats || !entity.is_automatic(), is_confined });
        }
        // The user speaks of the function's end, which a later loop or call may not have reached.
        let is_needed = |one: &Use| {
            one.fate.may_read() && self.function.extent.holds(one.at) && self.is_later(id, one)
        };
        let is_declared = self.is_declared_dead(&entity.name) && !contents().any(is_needed);
        is_declared.then_some(DeadArray { persists: repeats, is_confined: false })
    }

    fn is_declared_dead(&self, name: &str) -> bool {
        let pragmas = self.unit.stream.pragmas_in(self.function.extent).iter();
        let own = pragmas.filter(|pragma| pragma.is_active && pragma.kind() == PragmaKind::Dead);
        self.unit.dead.iter().any(|dead| dead == name)
            || own.flat_map(|pragma| &pragma.words[2..]).any(|word| word.is(name))
    }

    /// The one allocation of a pointer's block, if it comes before the site.
    pub fn allocation(&self, id: EntityId) -> Option<&'a Allocation> {
        let count = self.unit.uses.of(id).iter().filter(|one| one.fate == Fate::Allocate).count();
        let first = self.unit.uses.allocations_of(id).first()?;
        (count == 1 && first.call.end <= self.extent().start).then_some(first)
    }
}

impl Unit {
    /// Whether only the mentions of a variable can change it.
    pub(super) fn is_private(&self, id: EntityId) -> bool {
        let entity = self.program.entity(id);
        entity.is_automatic()
            && !entity.is_exposed
            && !entity.ty.qualifiers.is_volatile
            && !self.uses.is_lent(id)
    }

    /// Whether code from the token `end` on needs what a statement before it declares.
    pub(super) fn is_needed_from(&self, statement: &Statement, end: usize) -> bool {
        statement.declared().iter().any(|&id| {
            let entity = self.program.entity(id);
            let spreads = |one: &Use| !one.through && one.fate.spreads();
            let is_reachable = entity.is_redeclared || self.uses.of(id).iter().any(spreads);
            let is_named = self.uses.of(id).last().is_some_and(|last| last.at >= end);
            let is_followed = end + 1 < entity.scope.end;
            is_named || (is_reachable && is_followed)
        })
    }
}
