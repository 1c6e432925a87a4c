//! Which statements share a loop over rows, and by how many rows each lags.
//!
//! The strongly connected components join in their order, each as early as its sources allow. One
//! that would have to wait for most of an image goes before the loop, or into a later one. Then
//! each that writes only temporaries moves as late as its readers allow, which shortens its rings.
//! So does one that touches none, such as the clearing of a result, which then shares its strip with
//! the updates.

use super::axes::Axis;
use crate::deps::Kind;
use crate::model::scop::{Access, StatementId};
use crate::target::tuning::pipeline::{LARGEST_LAG, WIDEST_WINDOW};
use crate::transform::{Edge, Group};
use itertools::Itertools;
use polyloom_isl::{Dim, Result, Set};
use std::collections::{BTreeMap, BTreeSet};

/// Some statements in three sets, which run in this order.
#[derive(Default)]
pub struct Division {
    pub before: Vec<StatementId>,
    /// With their shifted positions.
    pub fused: Axis,
    pub after: Vec<StatementId>,
    /// The distances along the rows that decide the shifts and the lengths of the rings.
    pub reaches: Vec<Reach>,
    /// The parameters that have to be left out for some rings.
    pub too_far: Vec<Set>,
    /// Whether some temporary would have no ring, though its loops are fused.
    pub keeps_an_image: bool,
}

/// The greatest of some numbers, which depend on the parameters.
pub struct Reach {
    numbers: Set,
    most: i64,
}

impl Reach {
    /// `None` if there is no greatest where the parameters are `allowed`.
    fn new(numbers: Set, allowed: &Set) -> Result<Option<Reach>> {
        let most = numbers.intersect_params(allowed).max_value(&numbers.space().coordinate(0));
        let most = if most.is_nan()? { Some(-LARGEST_LAG) } else { most.integer()? };
        Ok(most.map(|most| Reach { numbers, most }))
    }

    /// Whether it is no greater for these parameters.
    pub fn holds(&self, allowed: &Set) -> Result<bool> {
        Ok(Reach::new(self.numbers.clone(), allowed)?.is_some_and(|it| it.most <= self.most))
    }
}

/// That the second statement is shifted by at least so much more than the first.
type Demand = (StatementId, StatementId, i64);

/// Divides a group, for the parameters that are `allowed`.
pub fn divide(group: &Group, rows: &Axis, allowed: &Set) -> Result<Division> {
    let incoming = group.edges.iter().into_group_map_by(|edge| edge.ends().1);
    let limit = LARGEST_LAG * rows.values().map(|it| it.slope.abs()).max().unwrap_or(1).max(1);
    let (mut division, mut shifts) = (Division::default(), BTreeMap::new());
    let (mut joined, mut later) = (Vec::new(), BTreeSet::new());
    let mut outgoing: BTreeMap<StatementId, Vec<Demand>> = BTreeMap::new();
    for component in group.components() {
        let edges =
            component.iter().filter_map(|id| incoming.get(id)).flatten().copied().collect_vec();
        let must_wait = edges.iter().any(|edge| later.contains(&edge.ends().0));
        let follows = edges.iter().any(|edge| shifts.contains_key(&edge.ends().0));
        let is_inside = |id| shifts.contains_key(&id) || component.contains(&id);
        let inside = edges.into_iter().filter(|edge| is_inside(edge.ends().0)).collect_vec();
        let mut lags = None;
        if !must_wait && component.iter().all(|id| rows.contains_key(id)) {
            let each = inside.iter().map(|edge| Reach::new(lead(group, rows, edge, 1), allowed));
            lags = each.collect::<Result<Option<Vec<_>>>>()?;
        }
        let lags = lags.filter(|all| all.iter().all(|it| it.most <= limit));
        let demands = inside.iter().zip(lags.iter().flatten());
        let demands =
            demands.map(|(edge, lag)| (edge.ends().0, edge.ends().1, lag.most)).collect_vec();
        let Some((lags, own)) = lags.zip(earliest(&component, &demands, &shifts)) else {
            if must_wait || follows {
                later.extend(component);
            } else {
                division.before.extend(component);
            }
            continue;
        };
        division.reaches.extend(lags);
        let passes_temporary = |edge: &&&Edge| {
            edge.dependence.kind == Kind::Flow
                && group.scop.array(edge.dependence.array).home.is_none()
        };
        for edge in inside.iter().filter(passes_temporary) {
            match Reach::new(lead(group, rows, edge, -1), allowed)?.filter(|it| it.most <= limit) {
                Some(reach) => division.reaches.push(reach),
                None => match mirrored_too_far(group, rows, edge, allowed)? {
                    Some(sizes) => division.too_far.push(sizes),
                    None => division.keeps_an_image = true,
                },
            }
        }
        for demand in demands.into_iter().filter(|it| !component.contains(&it.0)) {
            outgoing.entry(demand.0).or_default().push(demand);
        }
        shifts.extend(own);
        joined.push(component);
    }
    for component in joined.iter().rev() {
        let accesses = component.iter().flat_map(|&id| &group.scop.statement(id).accesses);
        let is_temporary = |it: &Access| group.scop.array(it.array).home.is_none();
        let may_wait = accesses.clone().filter(|it| it.writes).all(is_temporary)
            || !accesses.clone().any(is_temporary);
        let demands = component.iter().filter_map(|id| outgoing.get(id)).flatten();
        let slack = demands.map(|(from, to, lag)| shifts[to] - shifts[from] - lag).min();
        for &id in component {
            let shift = shifts.entry(id).or_default();
            *shift += slack.filter(|_| may_wait).unwrap_or(0);
            division.fused.entry(id).or_insert(rows[&id].clone()).shift(*shift);
        }
    }
    Ok(Division { after: later.into_iter().collect(), ..division })
}

/// A reader that mirrors its rows at the lower border reaches as far back as it runs past that,
/// which is unknown if its own size is another parameter. These are the parameters at which that is
/// more than a window, provided that large images are left.
fn mirrored_too_far(group: &Group, rows: &Axis, edge: &Edge, allowed: &Set) -> Result<Option<Set>> {
    let (scop, mut is_piecewise) = (group.scop, false);
    for subscript in
        edge.dependence.target.of(scop).subscripts.iter().filter_map(|it| it.as_affine())
    {
        is_piecewise |= subscript.piece_count()? > 1;
    }
    if !is_piecewise {
        return Ok(None);
    }
    let known = allowed.intersect(&scop.context);
    let behind = lead(group, rows, edge, -1).lower_bound(Dim::Set, 0, 2 * WIDEST_WINDOW + 1);
    let too_far = behind.params().intersect(&known).coalesce();
    let reader = scop.statement(edge.ends().1);
    let row = rows[&edge.ends().1].function(reader);
    let left = reader.domain.intersect_params(&known.subtract(&too_far));
    let top = left.max_value(&row);
    let is_open = !top.is_nan()? && !top.is_int()?;
    Ok((is_open && !too_far.is_empty()?).then(|| too_far.gist(&known).coalesce()))
}

/// How far the source of an edge is ahead of its target, times a sign.
pub fn lead(group: &Group, rows: &Axis, edge: &Edge, sign: i64) -> Set {
    let (source, target) = edge.ends();
    let [source, target] = [source, target]
        .map(|id| rows[&id].function(group.scop.statement(id)).scale(-sign).to_map());
    edge.relation.apply_domain(&source).apply_range(&target).deltas()
}

/// The least shifts of a component after the `known` ones. `None` if a cycle has positive length.
fn earliest(
    component: &[StatementId],
    demands: &[Demand],
    known: &BTreeMap<StatementId, i64>,
) -> Option<BTreeMap<StatementId, i64>> {
    let start = demands.iter().filter_map(|(from, _, lag)| Some(known.get(from)? + lag)).max();
    let mut own: BTreeMap<_, _> = component.iter().map(|&id| (id, start.unwrap_or(0))).collect();
    for _ in 0..=component.len() {
        let mut is_settled = true;
        for (from, to, lag) in demands {
            if let Some(needed) = own.get(from).map(|shift| shift + lag).filter(|&it| it > own[to])
            {
                own.insert(*to, needed);
                is_settled = false;
            }
        }
        if is_settled {
            return Some(own);
        }
    }
    None
}
