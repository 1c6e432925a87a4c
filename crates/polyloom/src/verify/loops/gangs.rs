//! That a gang stands for a loop whose iterations may run side by side, and keeps the order that the plan asks.

use super::{Proof, require};
use crate::loops::{Gang, Kind, Loop, Op, Stmt, Value};
use crate::model::scop::ArrayId;
use crate::plan::LoopKind;
use std::collections::BTreeSet;

pub fn check(header: &Loop, body: &[Stmt], planned: &LoopKind) -> Proof {
    let may_have_lanes =
        matches!(planned, LoopKind::Independent | LoopKind::Gang(_)) && header.partials.is_empty();
    require!(header.gangs.is_empty() || may_have_lanes, "a loop that must run in order has a gang");
    header.gangs.iter().try_for_each(|Gang { body: lanes, .. }| {
        let [scalar, vector] = [body, lanes].map(stored);
        require!(scalar == vector, "a gang stores to other arrays than its loop");
        let is_ordered = |it: &Value| it.address().is_some_and(|it| planned.ordered().contains(&it.array));
        let in_vectors = |it: &Value| matches!(it.op, Op::Vector(..) | Op::Gather(_) | Op::Simd(..)) && it.any(&is_ordered);
        let repeats = |it: &Stmt| matches!(it.kind, Kind::For(_)) && it.values().into_iter().any(|it| it.any(&is_ordered));
        require!(
            !lanes.iter().any(|it| it.any(&repeats) || it.values().into_iter().any(|it| it.any(&in_vectors))),
            "a gang does not take its lanes through an ordered array one by one"
        );
        Ok(())
    })
}

/// The user's arrays that the code assigns to.
fn stored(body: &[Stmt]) -> BTreeSet<ArrayId> {
    let mut found = BTreeSet::new();
    for value in body.iter().flat_map(Stmt::values) {
        value.visit(&mut |it| {
            let home = it.target().and_then(Value::address).filter(|it| it.storage.is_none());
            found.extend(home.map(|it| it.array));
        });
    }
    found
}
