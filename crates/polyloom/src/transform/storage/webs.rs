//! Webs: the groups of an array's accesses that hand values to one another.

use crate::deps::{AccessId, Dependence, Dependences};
use crate::model::scop::{ArrayId, Scop, Statement, Subscript};
use crate::transform::Fallible;
use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use polyloom_isl::{Dim, Map, Result, Set};
use std::collections::BTreeMap;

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
    let array = scop.array(array);
    let rewritable = accesses.iter().map(|id| id.of(scop)).all(|access| {
        access.node.is_some()
            && access.subscripts.len() == array.rank
            && !access.subscripts.iter().any(|one| matches!(one, Subscript::Opaque))
    });
    let bounded = accesses.iter().flat_map(|id| id.of(scop).subscripts.iter().zip(&array.extents));
    if !rewritable || array.home.as_ref().is_some_and(|home| !home.movable) {
        Some("one of its accesses cannot be rewritten")
    } else if array.element.is_volatile || array.element.specifier().is_none() {
        Some("its elements cannot be declared elsewhere")
    } else if bounded.into_iter().any(|pair| matches!(pair, (Subscript::Dynamic(_), None))) {
        Some("a subscript depends on data, and the array's length is unknown")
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
}
