//! Accumulations whose updates run in another order. See `docs/reductions.md`.
//!
//! To all other mechanisms a dependence between updates that commute is like any other, so they
//! keep the order. A *total* is an element that a nest does nothing to but update. It moves into a
//! promotion around the nest, whose loops are then free to be interchanged, threaded and vectorized.

use super::{Group, Member, Promoter};
use crate::deps::{AccessId, Kind, accesses_by_array, certain_elements};
use crate::model::reduction::Update;
use crate::model::scop::{Scop, StatementId};
use crate::plan::{Node, Promotion, Residence};
use itertools::Itertools;
use polyloom_isl::{Map, Result};

/// The model with the `allowed` updates declared to commute, for each accumulation that has a
/// `wanted` one: the others must not stand in its way. `None` if there is none.
pub fn declare(
    scop: &Scop,
    allowed: impl Fn(&Update) -> bool,
    wanted: impl Fn(StatementId, &Update) -> Result<bool>,
) -> Result<Option<Scop>> {
    let kind = |id: StatementId, update: &Update| {
        (scop.statement(id).accesses[update.accesses[0]].array, update.operator)
    };
    let (mut updates, mut kinds) = (Vec::new(), Vec::new());
    for id in scop.statement_ids() {
        for update in scop.statement(id).updates(scop).into_iter().filter(&allowed) {
            kinds.extend(wanted(id, &update)?.then(|| kind(id, &update)));
            updates.push((id, update));
        }
    }
    if kinds.is_empty() {
        return Ok(None);
    }
    let mut marked = scop.clone();
    for (id, update) in updates.iter().filter(|(id, update)| kinds.contains(&kind(*id, update))) {
        for &at in &update.accesses {
            marked.statements[id.0].accesses[at].commutes = Some(update.operator);
        }
    }
    Ok(Some(marked))
}

/// The writes that the group repeats on one element, in an order that is free.
pub fn repeated_updates(group: &Group) -> Vec<AccessId> {
    let dependences = group.edges.iter().map(|edge| edge.dependence);
    let repeats = dependences.filter(|it| it.kind == Kind::Commuting && it.source == it.target);
    repeats.map(|dependence| dependence.source).unique().collect()
}

/// The totals of a group.
#[derive(Default)]
pub struct Totals {
    /// For each, the time of the loops around the group to its element, and its accesses.
    each: Vec<(Map, Vec<AccessId>)>,
    /// The statements that use an element in another way, and so keep it from being a total.
    pub disturbing: Vec<StatementId>,
}

impl Totals {
    /// Those that the `writes` update.
    pub fn find(group: &Group, writes: &[AccessId]) -> Result<Totals> {
        let mut totals = Totals::default();
        for &write in writes {
            if !totals.accesses().contains(&write) {
                totals.add(group, write)?;
            }
        }
        Ok(totals)
    }

    pub fn accesses(&self) -> impl Iterator<Item = AccessId> {
        self.each.iter().flat_map(|(_, accesses)| accesses).copied()
    }

    /// Adds the total that `write` updates, if it is one element throughout the group.
    fn add(&mut self, group: &Group, write: AccessId) -> Result<()> {
        let (scop, own) = (group.scop, write.of(group.scop));
        let touched = |member: &Member, id: AccessId| {
            let time = member.counters().to_map();
            id.touched(scop).intersect_domain(&member.domain).apply_domain(&time).coalesce()
        };
        let mut element = touched(group.member(write.statement), write);
        if !element.is_single_valued()? {
            return Ok(());
        }
        let (mut accesses, known) = (Vec::new(), self.disturbing.len());
        for member @ &Member { statement, .. } in &group.members {
            let all = group.statement(member).accesses.iter().enumerate();
            for (index, access) in all.filter(|(_, access)| access.array == own.array) {
                let elements = touched(member, AccessId { statement, index });
                if elements.intersect(&element).is_empty()? {
                    continue;
                }
                let both = element.union(&elements).coalesce();
                if access.commutes == own.commutes && both.is_single_valued()? {
                    element = both;
                    accesses.push(AccessId { statement, index });
                } else {
                    self.disturbing.push(statement);
                }
            }
        }
        // The promotion reads the element even if no update turns out to happen.
        let array = scop.array(own.array);
        let all = accesses_by_array(scop).swap_remove(own.array.0).into_iter();
        let exists = array.home.is_none()
            || element.range().is_subset(&certain_elements(scop, array, all))?;
        if exists && self.disturbing.len() == known {
            self.each.push((element, accesses));
        }
        Ok(())
    }

    /// What `lower` makes of the group without the order of the totals' updates, in their promotions.
    pub fn promoted(
        &self,
        promoter: &Promoter,
        group: &Group,
        lower: impl FnOnce(&Group) -> Result<Node>,
    ) -> Result<Node> {
        let (mut free, is_total) = (group.clone(), |id| self.accesses().contains(&id));
        free.edges.retain(|it| !(is_total(it.dependence.source) && is_total(it.dependence.target)));
        let mut nest = lower(&free)?;
        for (element, accesses) in &self.each {
            let updates = promoter.references(&nest, |id| accesses.contains(&id));
            if !updates.is_empty() {
                let total = promoter.promote(&mut nest, &updates, &[], element.clone())?;
                nest = nest.in_promotions([Promotion { residence: Residence::Registers, ..total }]);
            }
        }
        Ok(nest)
    }
}
