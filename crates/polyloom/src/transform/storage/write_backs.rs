//! Moves each copy home next to the code that computes its values.
//!
//! A copy at the end of the region keeps one iteration's values alive past all the others, so
//! their array could not be private to an iteration.

use super::scopes::{self, Subtree};
use crate::deps::{Dependence, Dependences};
use crate::model::scop::{Scop, StatementId, Work};
use crate::plan::{Leaf, LoopKind, Node};
use crate::timeline::{self, Use};
use crate::transform::{Fallible, retime};
use itertools::Itertools;
use polyloom_isl::{Dim, Map, Result};
use std::collections::{BTreeMap, BTreeSet};

/// Nests to run after a node, or after one of its children, by the node's number in preorder.
type Additions = BTreeMap<usize, Vec<(Option<usize>, Node)>>;

pub fn sink(scop: &Scop, dependences: &Dependences, root: Node) -> Result<Node> {
    let is_copy = |id: StatementId| matches!(scop.statement(id).work, Work::WriteBack(_));
    let copies = scop.statement_ids().filter(|&id| is_copy(id)).collect_vec();
    if copies.is_empty() {
        return Ok(root);
    }
    let sites = timeline::sites(scop, &root);
    let uses = timeline::uses_by_array(scop, &sites);
    let (mut moved, mut additions) = (BTreeSet::new(), Additions::new());
    for copy in copies {
        let array = scop.statement(copy).accesses[0].array;
        let involved =
            |one: &&Dependence| [one.source, one.target].iter().any(|id| id.statement == copy);
        let own = dependences.ordering.iter().filter(involved).collect_vec();
        let is_supply = |one: &&Dependence| one.array == array && one.target.statement == copy;
        let (copying, rest): (Vec<_>, Vec<_>) =
            uses[array.0].iter().cloned().partition(|one| is_copy(one.id.statement));
        if !own.iter().all(is_supply)
            || copying.iter().any(|one| !one.site.leaf.promoted.is_empty())
        {
            continue;
        }
        let nests = nests(copy, &own, &rest, dependences)?;
        moved.extend((!nests.is_empty()).then_some(copy));
        for (place, nest) in nests {
            let after = place.children.map(|children| children.end - 1);
            additions.entry(place.node).or_default().push((after, nest));
        }
    }
    Ok(rebuild(&root, &mut 0, &moved, &mut additions).unwrap_or(Node::Sequence(Vec::new())))
}

/// The loops of `copy` at the end of each scope that the other `uses` of its array would get.
/// None if there is nothing to gain, or if its `supplies` are computed more than once.
fn nests(
    copy: StatementId,
    supplies: &[&Dependence],
    uses: &[Use],
    dependences: &Dependences,
) -> Result<Vec<(Subtree, Node)>> {
    let mut found: Vec<(Subtree, Map)> = Vec::new();
    for (place, uses) in scopes::find(uses, dependences)? {
        let place = outside_vector_loops(place, &uses[0]);
        let supplied =
            uses.iter().cartesian_product(supplies).filter(|(one, flow)| one.id == flow.source);
        let supplied = supplied.map(|(one, flow)| {
            one.site.per_execution(&one.site.runs.apply_range(&flow.relation), place.depth)
        });
        let Some(supplied) = supplied.reduce(|all, next| all.union(&next)) else { continue };
        let is_once = supplied.is_injective()?
            && uses.iter().all(|one| one.site.strips().count() == 0)
            && found.iter().try_all(|(_, other)| other.range().is_disjoint(&supplied.range()))?;
        if !is_once {
            return Ok(Vec::new());
        }
        if !supplied.is_empty()? {
            found.push((place, supplied.coalesce()));
        }
    }
    if found.iter().all(|(place, _)| place.depth == 0) {
        return Ok(Vec::new());
    }
    let nest = |(place, supplied): (Subtree, Map)| {
        let runs = supplied.pairs().identity().project_out(Dim::Out, 0, place.depth);
        let leaf = Node::Leaf(Leaf { statement: copy, runs, promoted: Vec::new() });
        Ok((place, retime::in_sequential_loops(leaf, supplied.dim(Dim::Out)?)))
    };
    found.into_iter().map(nest).collect()
}

/// `place`, or the outermost loop around it that a guarded copy would keep from being vector code.
fn outside_vector_loops(place: Subtree, inside: &Use) -> Subtree {
    let vector = inside.site.path.iter().find(|ancestor| {
        use LoopKind::{Independent, Lanes, Unrolled};
        ancestor.depth < place.depth
            && matches!(ancestor.node, Node::Loop(Independent | Lanes(_) | Unrolled, _))
    });
    vector.map_or(place, |vector| Subtree { node: vector.id, children: None, depth: vector.depth })
}

/// `node` with the `additions`, and without the old leaves of the `moved` statements.
fn rebuild(
    node: &Node,
    next_id: &mut usize,
    moved: &BTreeSet<StatementId>,
    additions: &mut Additions,
) -> Option<Node> {
    let mut here = additions.remove(next_id).unwrap_or_default().into_iter().into_group_map();
    *next_id += 1;
    let mut children = Vec::new();
    for (at, child) in node.children().iter().enumerate() {
        children.extend(rebuild(child, next_id, moved, additions));
        children.extend(here.remove(&Some(at)).unwrap_or_default());
    }
    let stays =
        !children.is_empty() || matches!(node, Node::Leaf(it) if !moved.contains(&it.statement));
    let node = stays.then(|| node.with_children(children))?;
    Some(Node::sequence([node].into_iter().chain(here.remove(&None).unwrap_or_default()).collect()))
}
