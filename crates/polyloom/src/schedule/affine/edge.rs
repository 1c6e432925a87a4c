//! The dependences, cut into convex pieces so that Farkas' lemma applies to each. Together the
//! edges hold every pair of instances that must stay in order.

use super::farkas::Generators;
use super::row::Hyperplane;
use super::sizes::Sizes;
use crate::deps::Dependences;
use crate::model::scop::{Scop, StatementId};
use itertools::Itertools;
use polyloom_isl::{Aff, Constraint, Dim, Map, MultiAff, Result};
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::rc::Rc;

/// How many parts one convex relation may be cut into.
const MOST_PARTS: usize = 8;

/// A convex set of pairs of instances. Never empty.
#[derive(Debug)]
pub struct Edge {
    pub source: StatementId,
    pub target: StatementId,
    pub relation: Map,
    pub generators: Generators,
}

impl Edge {
    /// One edge per convex piece of `relation`.
    fn pieces(
        source: StatementId,
        target: StatementId,
        relation: &Map,
        sizes: &Sizes,
    ) -> Result<Vec<Rc<Edge>>> {
        let mut edges = Vec::new();
        for piece in
            relation.basic_maps()?.iter().map(|piece| unwrapped(piece.to_map())).flatten_ok()
        {
            let relation = piece?.detect_equalities();
            if relation.is_empty()? {
                continue;
            }
            for pairs in relation.pairs().basic_sets()? {
                let (relation, generators) = (relation.clone(), Generators::of(&pairs, sizes)?);
                edges.push(Rc::new(Edge { source, target, relation, generators }));
            }
        }
        Ok(edges)
    }

    /// The pairs whose two instances have the same time.
    pub fn tied(
        &self,
        source: &MultiAff,
        target: &MultiAff,
        sizes: &Sizes,
    ) -> Result<Vec<Rc<Edge>>> {
        let same_time = source.to_map().apply_range(&target.to_map().reverse());
        Edge::pieces(self.source, self.target, &self.relation.intersect(&same_time), sizes)
    }

    /// Whether the distance is at least 0 throughout, and at least 1 on the integer pairs.
    pub fn is_satisfied_by(&self, plane: &Hyperplane) -> bool {
        let mut generators = self.generators.all.iter();
        generators.all(|pair| self.distance(plane, pair) >= i128::from(pair[0].signum()))
    }

    /// Whether the distance is 0 throughout.
    pub fn lies_in(&self, plane: &Hyperplane) -> bool {
        self.generators.all.iter().all(|pair| self.distance(plane, pair) == 0)
    }

    fn distance(&self, plane: &Hyperplane, pair: &[i64]) -> i128 {
        let terms = plane[&self.target].distance_from(&plane[&self.source], pair);
        terms.map(|(&a, b)| i128::from(a) * i128::from(b)).fold(0, i128::saturating_add)
    }
}

/// `relation`, cut where a subscript such as `(i + 1) % 1000` wraps around. A polyhedron around
/// the whole would hold pairs at every distance.
fn unwrapped(relation: Map) -> Result<Vec<Map>> {
    let pairs = relation.pairs();
    let mut quotients: Vec<Aff> = Vec::new();
    for part in pairs.basic_sets()? {
        if part.dim(Dim::Div)? == 0 {
            continue;
        }
        for known in part.to_set().compute_divs().basic_sets()? {
            for form in known.constraints()?.iter().map(Constraint::expression) {
                for at in 0..form.dim(Dim::Div)? {
                    let quotient = form.division(at).floor();
                    if !quotients.iter().any(|seen| seen.plain_is_equal(&quotient) == Ok(true)) {
                        quotients.push(quotient);
                    }
                }
            }
        }
    }
    let mut parts = vec![pairs.clone()];
    for quotient in &quotients {
        if let Some((least, greatest)) = pairs.range_of(quotient)?.map(RangeInclusive::into_inner)
            && greatest.abs_diff(least) == 1
            && parts.len() < MOST_PARTS
        {
            let halves =
                [least, greatest].map(|value| quotient.eq_set(&pairs.space().constant(value)));
            parts = parts.iter().cartesian_product(&halves).map(|(a, b)| a.intersect(b)).collect();
        }
    }
    if parts.len() == 1 {
        return Ok(vec![relation]);
    }
    let inputs = relation.dim(Dim::In)?;
    Ok(parts.iter().map(|part| part.split_at(inputs)).collect())
}

/// The edges that a schedule must respect. Several accesses often give the same pairs, which are
/// kept once.
pub fn ordering(deps: &Dependences, sizes: &Sizes) -> Result<Vec<Rc<Edge>>> {
    let mut unions: BTreeMap<_, Map> = BTreeMap::new();
    for dependence in &deps.ordering {
        unions
            .entry((dependence.source.statement, dependence.target.statement))
            .and_modify(|union| *union = union.union(&dependence.relation))
            .or_insert_with(|| dependence.relation.clone());
    }
    let mut edges = Vec::new();
    for ((source, target), union) in unions {
        let mut distinct: Vec<Map> = Vec::new();
        for piece in union.basic_maps()?.iter().map(|piece| piece.to_map()) {
            if !distinct.iter().any(|seen| seen.plain_is_equal(&piece) == Ok(true)) {
                edges.extend(Edge::pieces(source, target, &piece, sizes)?);
                distinct.push(piece);
            }
        }
    }
    Ok(edges)
}

/// Pairs of instances of different statements that read the same element of an input, where each
/// statement reads each element once. They are better close together, in either order.
pub fn shared_reads(scop: &Scop, sizes: &Sizes) -> Result<Vec<Rc<Edge>>> {
    let accesses = || scop.statements.iter().flat_map(|statement| &statement.accesses);
    let written =
        accesses().filter(|access| access.writes).map(|access| access.array).collect_vec();
    let mut edges = Vec::new();
    for array in scop.array_ids().filter(|array| !written.contains(array)) {
        let mut scans = Vec::new();
        for id in scop.statement_ids() {
            let statement = scop.statement(id);
            let read = statement.accesses.iter().find(|access| access.array == array);
            if let Some(read) = read.filter(|_| scop.array(array).rank >= statement.depth())
                && read.affine_subscripts().is_some()
                && read.relation.is_injective()?
            {
                scans.push((id, &read.relation));
            }
        }
        for ((first, early), (second, late)) in scans.into_iter().tuple_windows() {
            edges.extend(Edge::pieces(first, second, &early.apply_range(&late.reverse()), sizes)?);
        }
    }
    Ok(edges)
}
