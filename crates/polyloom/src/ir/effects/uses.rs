//! What every mention of a variable does with it, or with what it points to.

use super::allocation::Allocation;
use super::scan::Scan;
use crate::ir::program::{Binding, Program};
use crate::ir::region::SymbolId;
use crate::ir::tree::Extent;
use crate::ir::types::TypeKind;
use std::collections::{HashMap, HashSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Use {
    /// The token.
    pub at: usize,
    /// Whether it concerns what the variable points to, not the variable itself.
    pub through: bool,
    pub kind: UseKind,
}

/// What happens to an object, directly or by way of its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UseKind {
    Load,
    Store,
    /// Read and then written.
    Update,
    /// Set to a null pointer.
    Clear,
    /// Set to a new block.
    Allocate,
    /// Only its address is looked at.
    Test,
    Measure,
    Free,
    /// Read or written by a library function that does not keep the address.
    Lend,
    /// Likewise by one of the user's functions.
    Pass,
    /// Its address is put in an automatic variable.
    CopyTo(SymbolId),
    Return,
    Escape,
}

impl UseKind {
    pub fn may_read(self) -> bool {
        self.lends() || matches!(self, UseKind::Load | UseKind::Update)
    }

    pub fn may_write(self) -> bool {
        !matches!(self, UseKind::Load | UseKind::Test | UseKind::Measure)
    }

    /// Whether other code gets the address, if only for the time of a call.
    fn lends(self) -> bool {
        self.spreads() || matches!(self, UseKind::Lend | UseKind::Pass)
    }

    /// Whether the address outlives the expression.
    pub fn spreads(self) -> bool {
        matches!(self, UseKind::CopyTo(_) | UseKind::Return | UseKind::Escape)
    }
}

/// A mention in text that this build does not compile, or that is not parsed.
pub struct Unseen {
    pub id: SymbolId,
    pub at: usize,
    pub own: UseKind,
    /// What befalls an array's elements, or what a pointer points to.
    pub target: UseKind,
}

#[derive(Clone, Debug, Default)]
pub struct Uses {
    /// Per entity, in the order of the text.
    pub(super) of: Vec<Vec<Use>>,
    /// Likewise, those that may change the variable itself or take its address.
    changes: Vec<Vec<Use>>,
    pub(super) allocations: HashMap<SymbolId, Vec<Allocation>>,
    /// Named by code that this build does not compile, or by a pragma.
    unseen: HashSet<SymbolId>,

    /// Named in a difference of two pointers.
    pub(super) subtracted: HashSet<SymbolId>,
    /// The variables, or with `true` their targets, whose kind rests on an exported function's
    /// body.
    entrusted: HashSet<(SymbolId, bool)>,
}

impl Uses {
    /// Adds the mentions in the program's trees to those in text that is not parsed.
    pub fn new(program: &Program, unseen: impl IntoIterator<Item = Unseen>) -> Uses {
        let mut uses = Uses { of: vec![Vec::new(); program.entities.len()], ..Uses::default() };
        for Unseen { id, at, own, target } in unseen {
            let (ty, all) = (&program.entity(id).ty, &mut uses.of[id.0]);
            all.push(Use { at, through: false, kind: if ty.is_array() { target } else { own } });
            if matches!(ty.kind, TypeKind::Pointer(_)) {
                all.push(Use { at, through: true, kind: target });
            }
            uses.unseen.insert(id);
        }
        let wary = Scan::run(program, uses.clone(), Binding::Fixed);
        let mut uses = Scan::run(program, uses, Binding::Exported);
        for (id, (own, wary)) in uses.of.iter().zip(&wary.of).enumerate() {
            for through in [false, true] {
                let is_meant = |one: &&Use| one.through == through;
                if !own.iter().filter(is_meant).eq(wary.iter().filter(is_meant)) {
                    uses.entrusted.insert((SymbolId(id), through));
                }
            }
        }
        for all in &mut uses.of {
            all.sort_by_key(|one| one.at);
            let changes = all.iter().filter(|one| !one.through && one.kind.may_write());
            uses.changes.push(changes.copied().collect());
        }
        uses
    }

    pub fn of(&self, id: SymbolId) -> &[Use] {
        &self.of[id.0]
    }

    pub fn is_entrusted(&self, id: SymbolId, through: bool) -> bool {
        self.entrusted.contains(&(id, through))
    }

    /// Whether code that this build does not compile, or a pragma, names it.
    pub fn is_named_unseen(&self, id: SymbolId) -> bool {
        self.unseen.contains(&id)
    }

    /// Whether it is named in a difference of two pointers.
    pub fn is_subtracted(&self, id: SymbolId) -> bool {
        self.subtracted.contains(&id)
    }

    pub fn is_loaded(&self, id: SymbolId) -> bool {
        self.of(id).iter().any(|one| one.kind == UseKind::Load)
    }

    /// Whether the address of the variable itself is ever taken.
    pub fn is_lent(&self, id: SymbolId) -> bool {
        self.of(id).iter().any(|one| !one.through && one.kind.lends())
    }

    pub fn allocations_of(&self, id: SymbolId) -> &[Allocation] {
        self.allocations.get(&id).map_or(&[], Vec::as_slice)
    }

    pub fn within(&self, id: SymbolId, extent: Extent) -> &[Use] {
        part(self.of(id), extent)
    }

    /// The uses that may change the variable itself, or take its address.
    pub fn changes_within(&self, id: SymbolId, extent: Extent) -> &[Use] {
        part(&self.changes[id.0], extent)
    }

    /// What happens to the target of a pointer variable, by way of its copies too.
    pub(super) fn kinds_through(&self, id: SymbolId) -> Vec<UseKind> {
        let (mut pending, mut seen, mut kinds) = (vec![id], HashSet::from([id]), Vec::new());
        while let Some(pointer) = pending.pop() {
            for one in self.of(pointer) {
                match one.kind {
                    UseKind::CopyTo(copy) if one.through => {
                        pending.extend(seen.insert(copy).then_some(copy));
                    }
                    kind if one.through => kinds.push(kind),
                    kind if kind.lends() => kinds.push(UseKind::Escape),
                    _ => {}
                }
            }
        }
        kinds
    }
}

fn part(uses: &[Use], extent: Extent) -> &[Use] {
    let before = |token| uses.partition_point(|one| one.at < token);
    &uses[before(extent.start)..before(extent.end.max(extent.start))]
}
