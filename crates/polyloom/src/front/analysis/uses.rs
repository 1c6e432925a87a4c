//! What every mention of a variable does with it, or with what it points to.

use super::allocation::Allocation;
use super::scan::Scan;
use crate::front::preprocess::{Extent, Stream};
use crate::front::syntax::{Binding, EntityId, Program};
use std::collections::{HashMap, HashSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Use {
    /// The token.
    pub at: usize,
    /// Whether it concerns what the variable points to, not the variable itself.
    pub through: bool,
    pub fate: Fate,
}

/// What happens to an object, directly or by way of its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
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
    CopyTo(EntityId),
    Return,
    Escape,
}

impl Fate {
    pub fn may_read(self) -> bool {
        self.lends() || matches!(self, Fate::Load | Fate::Update)
    }

    pub fn may_write(self) -> bool {
        !matches!(self, Fate::Load | Fate::Test | Fate::Measure)
    }

    /// Whether other code gets the address, if only for the time of a call.
    fn lends(self) -> bool {
        self.spreads() || matches!(self, Fate::Lend | Fate::Pass)
    }

    /// Whether the address outlives the expression.
    pub fn spreads(self) -> bool {
        matches!(self, Fate::CopyTo(_) | Fate::Return | Fate::Escape)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Uses {
    /// Per entity, in the order of the text.
    pub(super) of: Vec<Vec<Use>>,
    /// Likewise, those that may change the variable itself or take its address.
    changes: Vec<Vec<Use>>,
    pub(super) allocations: HashMap<EntityId, Vec<Allocation>>,
    /// Named by code that this build does not compile, or by a pragma.
    pub(super) unseen: HashSet<EntityId>,
    pub(super) thread_private: HashSet<EntityId>,
    /// Named in a difference of two pointers.
    pub(super) subtracted: HashSet<EntityId>,
    /// The variables, or with `true` their targets, whose fate rests on an exported function's body.
    entrusted: HashSet<(EntityId, bool)>,
}

impl Uses {
    pub fn new(program: &Program, stream: &Stream) -> Uses {
        let mut uses = Uses { of: vec![Vec::new(); program.entities.len()], ..Uses::default() };
        uses.add_unseen(program, stream);
        let wary = Scan::run(program, stream, uses.clone(), Binding::Fixed);
        let mut uses = Scan::run(program, stream, uses, Binding::Exported);
        for (id, (own, wary)) in uses.of.iter().zip(&wary.of).enumerate() {
            for through in [false, true] {
                let is_meant = |one: &&Use| one.through == through;
                if !own.iter().filter(is_meant).eq(wary.iter().filter(is_meant)) {
                    uses.entrusted.insert((EntityId(id), through));
                }
            }
        }
        for all in &mut uses.of {
            all.sort_by_key(|one| one.at);
            let changes = all.iter().filter(|one| !one.through && one.fate.may_write());
            uses.changes.push(changes.copied().collect());
        }
        uses
    }

    pub fn of(&self, id: EntityId) -> &[Use] {
        &self.of[id.0]
    }

    pub fn is_entrusted(&self, id: EntityId, through: bool) -> bool {
        self.entrusted.contains(&(id, through))
    }

    pub fn is_loaded(&self, id: EntityId) -> bool {
        self.of(id).iter().any(|one| one.fate == Fate::Load)
    }

    /// Whether the address of the variable itself is ever taken.
    pub fn is_lent(&self, id: EntityId) -> bool {
        self.of(id).iter().any(|one| !one.through && one.fate.lends())
    }

    pub fn allocations_of(&self, id: EntityId) -> &[Allocation] {
        self.allocations.get(&id).map_or(&[], Vec::as_slice)
    }

    pub fn within(&self, id: EntityId, extent: Extent) -> &[Use] {
        part(self.of(id), extent)
    }

    /// The uses that may change the variable itself, or take its address.
    pub fn changes_within(&self, id: EntityId, extent: Extent) -> &[Use] {
        part(&self.changes[id.0], extent)
    }

    /// What happens to the target of a pointer variable, by way of its copies too.
    pub(super) fn fates_through(&self, id: EntityId) -> Vec<Fate> {
        let (mut pending, mut seen, mut fates) = (vec![id], HashSet::from([id]), Vec::new());
        while let Some(pointer) = pending.pop() {
            for one in self.of(pointer) {
                match one.fate {
                    Fate::CopyTo(copy) if one.through => {
                        pending.extend(seen.insert(copy).then_some(copy));
                    }
                    fate if one.through => fates.push(fate),
                    fate if fate.lends() => fates.push(Fate::Escape),
                    _ => {}
                }
            }
        }
        fates
    }
}

fn part(uses: &[Use], extent: Extent) -> &[Use] {
    let before = |token| uses.partition_point(|one| one.at < token);
    &uses[before(extent.start)..before(extent.end.max(extent.start))]
}
