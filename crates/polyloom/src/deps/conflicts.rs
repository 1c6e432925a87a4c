//! Dependences between all accesses of an element, not only the nearest.

use super::{AccessId, Dependence, Dependences, Kind, accesses_by_array, counters};
use crate::model::scop::{Access, Scop, Statement};
use itertools::Itertools;
use polyloom_isl::{Dim, Map, Result};
use std::borrow::Cow;
use std::collections::BTreeMap;

/// `strict`, the dependences of `scop`, without the order among updates that commute. An update
/// still keeps its place relative to every other kind of access to its element, so each reader
/// sees the same updates.
pub fn relaxed<'a>(scop: &Scop, strict: &'a Dependences) -> Result<Cow<'a, Dependences>> {
    let commutes = |id: &AccessId| id.of(scop).commutes.is_some();
    let mut arrays = accesses_by_array(scop);
    arrays.retain(|accesses| accesses.iter().any(commutes));
    if arrays.is_empty() {
        return Ok(Cow::Borrowed(strict));
    }
    let mut relaxed = strict.clone();
    relaxed.ordering.retain(|one| !commutes(&one.source) && !commutes(&one.target));
    let mut known = BTreeMap::new();
    for accesses in &arrays {
        for (&source, &target) in accesses.iter().cartesian_product(accesses) {
            let Some(kind) = kind(source.of(scop), target.of(scop)) else { continue };
            let (a, b) = (first_alike(scop, source)?, first_alike(scop, target)?);
            let relation: &Map = known.entry((a, b)).or_insert_with(|| conflicts(scop, a, b));
            if !relation.is_empty()? {
                let (array, relation) = (source.of(scop).array, relation.clone());
                relaxed.ordering.push(Dependence { kind, array, source, target, relation });
            }
        }
    }
    Ok(Cow::Owned(relaxed))
}

/// How an update and another access constrain each other. The write of an update speaks for its reads.
fn kind(source: &Access, target: &Access) -> Option<Kind> {
    match (source.commutes, target.commutes) {
        (None, None) => None,
        (Some(_), _) if !source.writes => None,
        (_, Some(_)) if !target.writes => None,
        (a, b) if a == b => Some(Kind::Commuting),
        _ if !source.writes => Some(Kind::Anti),
        _ if target.reads || target.commutes.is_some() => Some(Kind::Flow),
        _ => Some(Kind::Output),
    }
}

/// The statement's first access that plainly has the same relation.
fn first_alike(scop: &Scop, id: AccessId) -> Result<AccessId> {
    let access = id.of(scop);
    for (index, other) in scop.statement(id.statement).accesses[..id.index].iter().enumerate() {
        let are_exact = access.affine_subscripts().and(other.affine_subscripts()).is_some();
        let alike = are_exact && other.array == access.array;
        if alike && other.relation.plain_is_equal(&access.relation)? {
            return Ok(AccessId { index, ..id });
        }
    }
    Ok(id)
}

/// All instances of `source` to the later instances of `target` that touch an element of theirs.
pub fn conflicts(scop: &Scop, source: AccessId, target: AccessId) -> Map {
    let sharing = source.touched(scop).apply_range(&target.touched(scop).reverse());
    in_text_order(&sharing, scop.statement(source.statement), scop.statement(target.statement))
}

/// The `pairs` of instances whose first comes first in the text.
fn in_text_order(pairs: &Map, first: &Statement, second: &Statement) -> Map {
    let mut tied = pairs.preimage_domain(&counters(first)).preimage_range(&counters(second));
    let mut found = tied.space().empty_map();
    for level in 0..first.shared_loops(second) {
        found = found.union(&tied.order_lt(Dim::In, level, Dim::Out, level));
        tied = tied.equate(Dim::In, level, Dim::Out, level);
    }
    if first.position < second.position {
        found = found.union(&tied);
    }
    found.preimage_domain(&counters(first)).preimage_range(&counters(second)).coalesce()
}
