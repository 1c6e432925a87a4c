//! That updates which the plan reorders do commute, and that no two of them race.
//!
//! Every other access keeps its place among the updates of its element (see
//! [`crate::deps::relaxed`]). So between two such accesses the same updates run, each exactly once
//! and undisturbed, and leave the same value in any order.

use super::{Proof, Storage, require};
use crate::deps::{Dependences, Kind};
use crate::model::scop::Scop;
use crate::plan::LoopKind;
use crate::timeline::{Ancestor, Use, together};
use itertools::Itertools;
use std::cell::LazyCell;

/// Each access that claims to commute is part of an update that may be reordered.
pub fn check_claims(scop: &Scop, reassociate: bool) -> Proof {
    for statement in &scop.statements {
        let (name, updates) = (&statement.name, statement.unordered_updates(scop));
        for (at, access) in statement.accesses.iter().enumerate() {
            let update = updates.iter().find(|update| update.accesses.contains(&at));
            let array = &scop.array(access.array).name;
            require!(
                access.commutes.is_none() || update.is_some(),
                "an access of {name} to `{array}` is no part of an update that commutes"
            );
            require!(
                update.is_none_or(|update| update.may_commute(scop, reassociate)),
                "{name} rounds `{array}` in another order, which needs --reassociate"
            );
        }
    }
    Ok(())
}

/// Two updates of an element overlap in time only where each goes to a partial result of its own.
pub fn check_races(storage: &Storage, dependences: &Dependences) -> Proof {
    let name = storage.name;
    let totals = storage.uses.iter().filter_map(|one| Some((total(one)?.id, one.access.commutes)));
    require!(
        totals.into_group_map().values().all(|operators| operators.iter().all_equal()),
        "the total of `{name}` is used for something besides its updates"
    );
    for one in dependences.ordering.iter().filter(|one| one.kind == Kind::Commuting) {
        let at = |id| storage.uses.iter().filter(move |candidate| candidate.id == id);
        for (source, target) in at(one.source).cartesian_product(at(one.target)) {
            let shared = total(source).filter(|own| total(target).is_some_and(|t| t.id == own.id));
            let (source, target) = (source.site, target.site);
            let pairs = LazyCell::new(|| source.pairs(&one.relation, target));
            for level in storage.depth..source.shared_loops(target) {
                let kind = source.loops[level].1;
                let is_private = matches!(kind, LoopKind::Parallel(_) | LoopKind::Independent)
                    && shared.is_some_and(|promotion| promotion.depth <= level);
                if !kind.is_concurrent() || is_private {
                    continue;
                }
                let tied = together(&pairs, level);
                require!(
                    source.advancing(&tied, target, level).is_empty()?
                        && target.advancing(&tied.reverse(), source, level).is_empty()?,
                    "the updates of {} and {} race on `{name}` in the concurrent loop at depth {level}",
                    source.statement().name,
                    target.statement().name
                );
            }
        }
    }
    Ok(())
}

/// The promotion of a single element to which the access goes.
fn total<'a>(one: &Use<'a>) -> Option<&'a Ancestor<'a>> {
    let (around, promotion) = one.site.promotion_of(one.id.index)?;
    promotion.extents.is_empty().then_some(around)
}
