//! Which statements share a loop.
//!
//! Nests that pass arrays are fused in one outer loop, so that a slab is used while it is in the
//! cache, and only a slab of a temporary exists at a time. A loop is distributed where its
//! statements want different inner loops, or one would keep another scalar.

use super::{Lowering, locality, threads};
use crate::cost::strides::Motion;
use crate::deps::Kind;
use crate::diag::Gain;
use crate::model::neighbours::ride_along;
use crate::model::scop::StatementId;
use crate::plan::{Node, Threads};
use crate::target::tuning::slab::{COLUMNS, PRODUCT_ROWS, ROWS};
use crate::transform::recipes::{is_short, product};
use crate::transform::{Fallible, Group, Member, Order, Row, fuse};
use itertools::Itertools;
use polyloom_isl::{Result, Set};

/// Sets of statements, in an order that is legal.
type Parts = Vec<Vec<StatementId>>;

/// The group, a sequence of `nests`, with runs of them fused in a loop that carries nothing.
pub fn fused(at: Lowering, group: &Group, mut nests: &[Vec<StatementId>]) -> Result<Node> {
    let mut parts = Vec::new();
    while !nests.is_empty() {
        if let Some((length, row)) = fuse::longest_run(group, nests)?
            && let run = group.only(&nests[..length].concat())
            && let Some(height) = slab_height(&run, &nests[..length], &row)?
        {
            at.note(&run, Gain::Fused, "nests share their outer loop, and pass a slab at a time");
            let threads = if at.may_thread { at.worthwhile(&run, &row)? } else { None };
            let threads =
                threads.map(|it| Threads { uneven: it.uneven || height == PRODUCT_ROWS, ..it });
            parts.push(Lowering { fused: true, ..at }.place(&run, &row.tiles(height), threads)?);
            nests = &nests[length..];
        } else {
            parts.push(at.lower(&group.only(&nests[0]))?);
            nests = &nests[1..];
        }
    }
    Ok(Node::sequence(parts))
}

/// The iterations of `row` in a slab, or `None` if the nests gain nothing by sharing it.
fn slab_height(run: &Group, nests: &[Vec<StatementId>], row: &Row) -> Result<Option<i64>> {
    let nest_of = |id: StatementId| nests.iter().position(|own| own.contains(&id));
    let is_deep = |id: StatementId| run.scop.statement(id).depth() > run.depth() + 1;
    let is_product = product::has_product(run.scop)?;
    let (mut rank, mut saves_storage) = (0, false);
    for edge in run.edges.iter().filter(|edge| edge.dependence.kind == Kind::Flow) {
        let ((source, target), array) = (edge.ends(), run.scop.array(edge.dependence.array));
        // A product reuses its operands so often that only the storage is worth saving.
        let saves_traffic = !is_product && array.rank > 1 && is_deep(source) && is_deep(target);
        if nest_of(source) != nest_of(target) && (array.home.is_none() || saves_traffic) {
            rank = rank.max(array.rank);
            saves_storage |= array.home.is_none();
        }
    }
    if rank == 0 {
        return Ok(None);
    }
    let crosses_rows = run.deepest().into_iter().try_any(|member: &Member| {
        let (id, rows) = (member.statement, run.only(&[member.statement]).order.chain().0);
        let own = rows.iter().position(|own| own.of(id).plain_is_equal(row.of(id)) == Ok(true));
        let motions = own.map(|at| run.motions(member, &rows, at)).transpose()?.flatten();
        Ok(motions.is_some_and(|motions| motions.contains(&Motion::Far)))
    })?;
    // One plane of a volume is work enough.
    let height = match (rank > 2 + run.depth(), is_product, crosses_rows) {
        (true, ..) => 1,
        (false, true, _) => PRODUCT_ROWS,
        (false, false, true) => ROWS,
        (false, false, false) => COLUMNS,
    };
    Ok(((crosses_rows || saves_storage) && threads::has_iterations(run, row, height)?)
        .then_some(height))
}

/// The group's next loop distributed. Above the innermost loop that is done only in a tile, since
/// elsewhere it costs locality and storage.
pub fn distributed(at: Lowering, group: &Group) -> Result<Option<Node>> {
    let components = group.components();
    let (Order::Loop(row, body), 2..) = (&group.order, components.len()) else { return Ok(None) };
    let parts = match locality::is_flat(&group.enter(row)?, body)? {
        true if !is_short(group, row)? => for_vectors(group, row, components)?,
        false if at.tiled => by_wish(group, components)?,
        _ => return Ok(None),
    };
    (parts.len() > 1).then(|| at.each(group, &parts)).transpose()
}

/// Whether some statements would like a loop of the outer band innermost, and cannot have it
/// while they share that band with the others.
pub fn wants_distribution(group: &Group) -> Result<bool> {
    let components = group.components();
    Ok(components.len() > 1 && by_wish(group, components)?.len() > 1)
}

/// Neighbouring components stay together if they want the same one of the shared loops innermost.
fn by_wish(group: &Group, components: Parts) -> Result<Parts> {
    let shared = group.band()?;
    let is_perfect = locality::is_flat(&group.enter_all(&shared.rows)?, &shared.body)?;
    let (mut wishes, mut major) = (Vec::new(), Vec::new());
    for part in components.iter().map(|component| group.only(component)) {
        let wish = locality::wish(&part)?.filter(|&at| at < shared.rows.len());
        wishes.push(wish);
        // A statement beside a deeper nest has no choice, and does too little to have a say.
        major.extend((part.text_depth() == group.text_depth()).then_some(wish));
    }
    if major.iter().all(Option::is_none) || (is_perfect && major.iter().all_equal()) {
        return Ok(vec![components.concat()]);
    }
    let mut parts: Vec<(Option<usize>, Vec<StatementId>)> = Vec::new();
    for (component, wish) in components.into_iter().zip(wishes) {
        if let Some((_, last)) = parts.last_mut().filter(|(known, _)| *known == wish)
            && (wish.is_none()
                || locality::wish(&group.only(&[&last[..], &component].concat()))? == wish)
        {
            last.extend(component);
        } else {
            parts.push((wish, component));
        }
    }
    let parts = parts.into_iter().map(|(_, part)| part).collect_vec();
    Ok(if parts_a_scalar(group, &parts) { vec![parts.concat()] } else { parts })
}

/// Whether a scalar of the deepest loops would pass between parts, and so become a plane.
fn parts_a_scalar(group: &Group, parts: &[Vec<StatementId>]) -> bool {
    let part = |id| parts.iter().position(|part| part.contains(&id));
    group.edges.iter().any(|edge| {
        let ((source, target), array) = (edge.ends(), group.scop.array(edge.dependence.array));
        let is_scalar = |symbol| group.scop.region.symbol(symbol).ty.bytes().is_some();
        part(source) != part(target)
            && array.home.is_none()
            && group.is_deepest(source)
            && group.is_deepest(target)
            && array.symbol.is_some_and(is_scalar)
            && array.rank >= group.scop.statement(source).depth()
    })
}

/// Neighbours share the innermost loop if they run at the same times and vectorize no worse for it,
/// or if one is a recurrence that hides the other.
fn for_vectors(group: &Group, row: &Row, components: Parts) -> Result<Parts> {
    let times = |part: &Group| {
        part.members.iter().map(|member| member.inside(row).times()).reduce(|a, b| a.union(&b))
    };
    let rides = |riders: &[StatementId], recurrence: &[StatementId]| {
        let statements =
            |ids: &[StatementId]| ids.iter().map(|&id| group.scop.statement(id)).collect_vec();
        ride_along(&statements(riders), &statements(recurrence))
    };
    let mut parts: Vec<(bool, Set, Vec<StatementId>)> = Vec::new();
    for component in components {
        let part = group.only(&component);
        let (carries, Some(times)) = (part.carries(row)?, times(&part)) else { continue };
        if let Some((known_carries, known_times, last)) = parts.last_mut()
            && known_times.is_equal(&times)?
            && match (*known_carries, carries) {
                (true, true) => true,
                (true, false) => rides(&component, last),
                (false, true) => rides(last, &component),
                (false, false) => {
                    !group.only(&[last.as_slice(), &component].concat()).carries(row)?
                }
            }
        {
            *known_carries |= carries;
            last.extend(component);
        } else {
            parts.push((carries, times, component));
        }
    }
    Ok(parts.into_iter().map(|(.., part)| part).collect())
}
