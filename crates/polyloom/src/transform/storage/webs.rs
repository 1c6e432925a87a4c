//! Webs: the groups of an array's accesses that hand values to one another.

use crate::deps::{AccessId, Dependence, Dependences};
use crate::model::length_around;
use crate::model::scop::{ArrayId, Scop, Statement, Subscript};
use crate::timeline::together;
use crate::transform::Fallible;
use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use polyloom_isl::{Dim, Map, PwAff, Result, Set};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub struct Web<'a> {
    /// In the order of the statements.
    pub accesses: Vec<AccessId>,
    pub flow: Vec<&'a Dependence>,
    pub live_in: Vec<&'a (AccessId, Set)>,
    pub live_out: Vec<&'a (AccessId, Set)>,
}

/// Why the elements of `array` cannot be kept elsewhere, if so. `accesses` are all of its own.
pub fn obstacle(scop: &Scop, array: ArrayId, accesses: &[AccessId]) -> Option<&'static str> {
    let unknown = "a subscript depends on data, and the array's length is unknown";
    let is_open = !open_coordinates(scop, array, accesses).is_empty();
    obstacle_in_text(scop, array, accesses).or(is_open.then_some(unknown))
}

/// The coordinates that data picks, and that have no declared length.
pub fn open_coordinates(scop: &Scop, array: ArrayId, accesses: &[AccessId]) -> Vec<usize> {
    let is_dynamic = |&at: &usize| {
        accesses
            .iter()
            .any(|id| matches!(id.of(scop).subscripts.get(at), Some(Subscript::Dynamic(_))))
    };
    scop.array(array).extents.iter().positions(Option::is_none).filter(is_dynamic).collect()
}

/// An obstacle that no bounds on the subscripts remove.
pub fn obstacle_in_text(
    scop: &Scop,
    array: ArrayId,
    accesses: &[AccessId],
) -> Option<&'static str> {
    let array = scop.array(array);
    let rewritable = accesses.iter().map(|id| id.of(scop)).all(|access| {
        access.node.is_some()
            && access.subscripts.len() == array.rank
            && !access.subscripts.iter().any(|one| matches!(one, Subscript::Opaque))
    });
    if !rewritable || array.home.as_ref().is_some_and(|home| !home.movable) {
        Some("one of its accesses cannot be rewritten")
    } else if array.element.is_volatile || array.element.specifier().is_none() {
        Some("its elements cannot be declared elsewhere")
    } else {
        None
    }
}

/// The webs of one array, given its `accesses` and its `dependences`.
pub fn find<'a>(scop: &Scop, accesses: &[AccessId], dependences: &'a Dependences) -> Vec<Web<'a>> {
    let number = |id: &AccessId| accesses.partition_point(|other| other < id);
    let mut sets = UnionFind::new(accesses.len());
    for flow in dependences.flow() {
        sets.union(number(&flow.source), number(&flow.target));
    }
    // No dependence shows a value that passes within an instance.
    for statement in accesses.chunk_by(|a, b| a.statement == b.statement) {
        for (a, b) in statement.iter().cartesian_product(statement) {
            let (write, other) = (a.of(scop), b.of(scop));
            if write.writes && (write.reads || other.writes) {
                sets.union(number(a), number(b));
            }
        }
    }
    let mut webs: BTreeMap<usize, Web> = BTreeMap::new();
    let root = |id: &AccessId| sets.find(number(id));
    for id in accesses {
        webs.entry(root(id)).or_default().accesses.push(*id);
    }
    for flow in dependences.flow() {
        webs.entry(root(&flow.source)).or_default().flow.push(flow);
    }
    for entry in &dependences.live_in {
        webs.entry(root(&entry.0)).or_default().live_in.push(entry);
    }
    for entry in &dependences.live_out {
        webs.entry(root(&entry.0)).or_default().live_out.push(entry);
    }
    webs.into_values().sorted_by_key(|web| web.accesses[0]).collect()
}

/// Whether any of the `pairs` of instances differ in the iterator at `level`.
pub fn differ(pairs: &Map, level: usize) -> Result<bool> {
    Ok(!pairs.order_lt(Dim::In, level, Dim::Out, level).is_empty()?
        || !pairs.order_gt(Dim::In, level, Dim::Out, level).is_empty()?)
}

impl Web<'_> {
    pub fn statements<'s>(&self, scop: &'s Scop) -> impl Iterator<Item = &'s Statement> {
        self.accesses.iter().map(|id| scop.statement(id.statement))
    }

    /// How many loops enclose the whole web.
    pub fn shared_loops(&self, scop: &Scop) -> usize {
        let first = scop.statement(self.accesses[0].statement);
        self.statements(scop).map(|other| first.shared_loops(other)).min().unwrap_or(0)
    }

    /// Whether every value is read in the iteration of the shared loop at `level` that wrote it.
    pub fn stays_in_iteration(&self, level: usize) -> Result<bool> {
        Ok(!self.flow.iter().try_any(|flow| differ(&flow.relation, level))?)
    }

    pub fn writes(&self, scop: &Scop) -> Vec<AccessId> {
        self.accesses.iter().copied().filter(|id| id.of(scop).writes).collect()
    }

    /// The lengths of new storage for the web. Where data picks a coordinate that has no declared
    /// length, it must be known to lie between 0 and a bound, as the counter of an inner loop is.
    pub fn extents(&self, scop: &Scop) -> Result<Option<Vec<Option<PwAff>>>> {
        let array = self.accesses[0].of(scop).array;
        let mut extents = scop.array(array).extents.clone();
        for at in open_coordinates(scop, array, &self.accesses) {
            let elements = self.accesses.iter().map(|id| id.touched(scop).range());
            let elements =
                elements.fold(scop.space.tuple(extents.len()).empty(), |all, it| all.union(&it));
            let Some(length) = length_around(&elements, at)? else { return Ok(None) };
            extents[at] = Some(length);
        }
        Ok(Some(extents))
    }

    /// Whether each final value is a whole element, from a statement's only write to the array.
    pub fn can_write_back(&self, scop: &Scop) -> bool {
        let exact = |id: &AccessId| {
            id.of(scop).affine_subscripts().is_some() && id.of(scop).suffix.is_empty()
        };
        let mut writers = self.writes(scop).into_iter().map(|id| id.statement);
        self.live_out.is_empty() || self.accesses.iter().all(exact) && writers.all_unique()
    }

    /// The shared loops whose iterations reuse the web's storage but none of its values. An array
    /// is too large to copy for a loop that other values keep sequential, such as a time loop.
    pub fn private_loops(&self, scop: &Scop, dependences: &Dependences) -> Result<Vec<usize>> {
        let writes = self.writes(scop);
        let is_array = scop.array(self.accesses[0].of(scop).array).rank > 0;
        let pairs = writes.iter().cartesian_product(&writes);
        let rewrites = pairs.map(|(a, b)| a.touched(scop).apply_range(&b.touched(scop).reverse()));
        let rewrites = rewrites.collect_vec();
        (0..self.shared_loops(scop)).try_filter(|&level| {
            Ok(rewrites.iter().try_any(|pairs| differ(&together(pairs, level), level))?
                && self.stays_in_iteration(level)?
                && !(is_array && self.is_fed_across(scop, dependences, level)?))
        })
    }

    /// Whether the loop at `level` carries the flow of an array, or of a scalar that leads to a
    /// write of the web. A sum of the iterations' results does not, and can be split off.
    fn is_fed_across(&self, scop: &Scop, dependences: &Dependences, level: usize) -> Result<bool> {
        let member = scop.statement(self.accesses[0].statement);
        let inside = |id: AccessId| scop.statement(id.statement).shared_loops(member) > level;
        let flow = dependences.flow().filter(|one| inside(one.source) && inside(one.target));
        let flow = flow.collect_vec();
        let mut pending = self.writes(scop).into_iter().map(|id| id.statement).collect_vec();
        let mut feeding = BTreeSet::new();
        while let Some(reader) = pending.pop() {
            if feeding.insert(reader) {
                let supplies = flow.iter().filter(|one| one.target.statement == reader);
                pending.extend(supplies.map(|one| one.source.statement));
            }
        }
        flow.into_iter()
            .filter(|one| scop.array(one.array).rank > 0 || feeding.contains(&one.target.statement))
            .try_any(|one| differ(&together(&one.relation, level), level))
    }
}
