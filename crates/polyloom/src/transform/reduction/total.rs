//! Totals: elements that a nest does nothing to but update.
//!
//! A total moves into a promotion around the nest, whose loops are then free to be interchanged,
//! threaded and vectorized.

use crate::cost::sizes;
use crate::cost::strides::{self, Motion};
use crate::deps::{AccessId, Kind, accesses_by_array, certain_elements};
use crate::model::reduction::Update;
use crate::model::scop::{ArrayId, Scop, StatementId};
use crate::plan::{Leaf, LoopKind, Node, Promoted, Promotion};
use crate::transform::group::{Edge, Group, Member};
use crate::transform::lower::{Around, Lowering};
use crate::transform::{blocking, interchange, parallel};
use itertools::Itertools;
use polyloom_isl::{Map, Result};

/// A shorter loop would not repay combining its partial results.
const SHORTEST_LOOP: i64 = 32;
/// The iterations of a single loop that a thread takes at a time.
const STRETCH: i64 = 4096;

/// Whether the update is best run along its own accumulation, not across many of them.
pub fn suits(scop: &Scop, id: StatementId, update: &Update) -> Result<bool> {
    let statement = scop.statement(id);
    let (space, depth) = (statement.domain.space(), statement.depth());
    let (mut long, mut along) = (0, 0);
    for at in 0..depth {
        let extent = sizes::extent(scop, &statement.domain, &space.coordinate(at))?;
        if extent.is_none_or(|extent| extent.typical < SHORTEST_LOOP) {
            continue;
        }
        let step = strides::unit_step(depth, at);
        let motions = statement.accesses.iter().map(|access| strides::motion(scop, access, &step));
        let motions: Vec<Motion> = motions.try_collect()?;
        long += 1;
        if motions[update.accesses[0]] == Motion::Still {
            along += 1;
        } else if !motions.contains(&Motion::Far) {
            let written = statement.accesses[update.accesses[0]].array;
            let mut others = statement.accesses.iter().zip(&motions);
            // A loop that only repeats the nest, as over time, is no better to run innermost.
            if others.any(|(access, &motion)| access.array != written && motion != Motion::Still) {
                return Ok(false);
            }
        }
    }
    // Compilers vectorize an exact accumulation along one row by themselves.
    let enough = if update.is_exact() { long.clamp(1, 2) } else { 1 };
    Ok(along >= enough && (along == long || long < 3 || !blocking::has_product(scop)?))
}

/// The element that some updates of a group share.
struct Total {
    array: ArrayId,
    /// The time of the loops around the group, to the element.
    element: Map,
    accesses: Vec<AccessId>,
}

pub fn apply(lowering: &Lowering, group: &Group, around: Around) -> Result<Option<Node>> {
    let repeats = |edge: &&Edge| {
        edge.dependence.kind == Kind::Commuting && edge.dependence.source == edge.dependence.target
    };
    let writes = group.edges.iter().filter(repeats).map(|edge| edge.dependence.source);
    let writes = writes.unique().collect_vec();
    let is_major = |id: &AccessId| group.deepest().iter().any(|one| one.statement == id.statement);
    if around.blocked || !writes.iter().any(is_major) {
        return Ok(None);
    }
    let (mut totals, mut disturbing) = (Vec::<Total>::new(), Vec::new());
    for write in &writes {
        if totals.iter().all(|total| !total.accesses.contains(write)) {
            totals.extend(find(group, *write, &mut disturbing)?);
        }
    }
    if !disturbing.is_empty() {
        let is_disturbing = |part: &Vec<StatementId>| part.iter().any(|id| disturbing.contains(id));
        let components = group.components();
        let parts = components.chunk_by(|a, b| is_disturbing(a) == is_disturbing(b)).collect_vec();
        if parts.len() > 1 {
            let parts = parts.iter().map(|part| group.only(&part.concat()));
            return lowering.each(parts, around).map(Some);
        }
    }
    if totals.iter().any(|total| total.accesses.iter().any(is_major)) {
        return promoted(lowering, group, totals, around).map(Some);
    }
    // Tiles and jamming would keep the order that the rows' lanes are about to give up.
    for write in writes.iter().filter(|write| is_major(write)) {
        let is_rounded =
            group.scop.array(write.of(group.scop).array).element.as_integer().is_none();
        if is_rounded && disturbing.is_empty() && is_innermost(group, *write)? {
            return lowering.next_loop(group, around).map(Some);
        }
    }
    Ok(None)
}

/// Whether the loop that best runs innermost is the one along which `write` accumulates.
fn is_innermost(group: &Group, write: AccessId) -> Result<bool> {
    let (rows, body) = group.band()?;
    let member = group.members.iter().find(|member| member.statement == write.statement);
    let Some((at, member)) = interchange::innermost(group, &rows, &body)?.zip(member) else {
        return Ok(false);
    };
    let motions = interchange::motions(group, member, &rows, at)?;
    Ok(motions.is_some_and(|motions| motions[write.index] == Motion::Still))
}

/// The total that `write` updates, if it is one element throughout the group. Statements that use
/// it in another way are added to `disturbing`, and there is then no total.
fn find(
    group: &Group,
    write: AccessId,
    disturbing: &mut Vec<StatementId>,
) -> Result<Option<Total>> {
    let (scop, own) = (group.scop, write.of(group.scop));
    let touched = |member: &Member, statement, index| {
        let time = member.counters().to_map();
        let relation = AccessId { statement, index }.touched(scop);
        relation.intersect_domain(&member.domain).apply_domain(&time).coalesce()
    };
    let Some(member) = group.members.iter().find(|member| member.statement == write.statement)
    else {
        return Ok(None);
    };
    let mut element = touched(member, write.statement, write.index);
    if !element.is_single_valued()? {
        return Ok(None);
    }
    let (mut accesses, known) = (Vec::new(), disturbing.len());
    for member @ &Member { statement, .. } in &group.members {
        let all = group.statement(member).accesses.iter().enumerate();
        for (index, access) in all.filter(|(_, access)| access.array == own.array) {
            let elements = touched(member, statement, index);
            if elements.intersect(&element).is_empty()? {
                continue;
            }
            let both = element.union(&elements).coalesce();
            if access.commutes == own.commutes && both.is_single_valued()? {
                element = both;
                accesses.push(AccessId { statement, index });
            } else {
                disturbing.push(statement);
            }
        }
    }
    // The promotion reads the element even if no update turns out to happen.
    let array = scop.array(own.array);
    let all = accesses_by_array(scop).swap_remove(own.array.0).into_iter();
    let exists =
        array.home.is_none() || element.range().is_subset(&certain_elements(scop, array, all))?;
    Ok((exists && disturbing.len() == known).then_some(Total {
        array: own.array,
        element,
        accesses,
    }))
}

/// A single loop is shared among threads in stretches, so that each stretch can be vectorized.
fn loops(lowering: &Lowering, group: &Group, around: Around) -> Result<Node> {
    let (band, body) = group.band()?;
    let rows = interchange::best_order(group, band, &body)?;
    if let [row] = rows.as_slice()
        && interchange::innermost(group, &rows, &body)?.is_some()
        && let Some((_, threads)) = parallel::outermost(lowering, group, &rows, &body, around)?
    {
        let (kind, inside) = (LoopKind::Parallel(threads), group.order.clone());
        return lowering.place(group, &row.tiles(STRETCH), kind, inside, around);
    }
    lowering.lower(group, around)
}

/// The group's loops, placed without regard to the order of the totals' updates, inside their promotions.
fn promoted(
    lowering: &Lowering,
    group: &Group,
    totals: Vec<Total>,
    around: Around,
) -> Result<Node> {
    let is_total = |id: AccessId| totals.iter().any(|total| total.accesses.contains(&id));
    let mut free = group.clone();
    free.edges
        .retain(|edge| !(is_total(edge.dependence.source) && is_total(edge.dependence.target)));
    let writes_elsewhere = |member: &&Member| {
        let mut accesses = group.statement(member).accesses.iter().enumerate();
        accesses.any(|(index, access)| {
            access.writes && !is_total(AccessId { statement: member.statement, index })
        })
    };
    // Jamming would save only loads and stores of what is in registers already.
    let blocked = !group.deepest().iter().any(writes_elsewhere);
    let mut nest = loops(lowering, &free, Around { blocked, ..around })?;
    let statements = totals.iter().flat_map(|total| &total.accesses).map(|id| id.statement);
    super::note_rounding(lowering, &group.only(&statements.collect_vec()));
    for Total { array, element, accesses } in totals {
        let promotion = lowering.promotion_id();
        let with_promotion = &mut |leaf: &Leaf| -> Result<_> {
            let slot = leaf.runs.space().domain().function(&[]);
            let own = accesses.iter().filter(|id| id.statement == leaf.statement);
            let mut leaf = leaf.clone();
            leaf.promoted.extend(own.map(|id| Promoted {
                access: id.index,
                promotion,
                slot: slot.clone(),
            }));
            Ok(Some(leaf))
        };
        nest = nest.filter_map_leaves(with_promotion)?.unwrap_or(nest);
        nest = Node::Promotion(Promotion::total(promotion, array, element), Box::new(nest));
    }
    Ok(nest)
}
