//! The order of a band's loops: innermost the one that walks memory and can be vectorized.

use super::Lowering;
use crate::cost::strides::Motion;
use crate::diag::Gain;
use crate::model::scop::StatementId;
use crate::plan::Node;
use crate::target::tuning::{SHORT_LOOP, innermost as price};
use crate::transform::recipes::is_short;
use crate::transform::{Band, Fallible, Group, Member, Order, Row};
use itertools::Itertools;
use polyloom_isl::Result;

/// Places the loop of the outermost band that best comes next: the first that should be threaded,
/// or else the first in the best order.
pub fn next_loop(at: Lowering, group: &Group) -> Result<Node> {
    let mut band = best_order(group, group.band()?)?;
    if band.rows.is_empty() {
        return at.lower(&group.with_order(band.body));
    }
    let mut threads = None;
    if at.may_thread {
        // Moving the innermost loop out would lose its unit stride.
        let inside = innermost(group, &band)?.filter(|&place| place > 0);
        let places = (0..band.rows.len()).filter(|&place| Some(place) != inside);
        let can_share =
            |place: usize| Ok(at.can_share(group, &band.rows[place], 1)?.then_some(place));
        if let Some(place) = places.try_find_map(can_share)? {
            threads = at.worthwhile(group, &band.rows[place])?;
            band.rows[..=place].rotate_right(usize::from(threads.is_some()));
        }
    }
    if innermost(group, &band)? == Some(0) && changes_innermost(group, &band.rows)? {
        at.note(group, Gain::Interchanged, "loops interchanged for unit stride");
    }
    let nests = group.deepest().into_iter().map(|member| group.statement(member).position.first());
    if group.depth() == 0 && !group.edges.is_empty() && nests.dedup().count() > 1 {
        at.note(group, Gain::Fused, "nests that share data share a loop");
    }
    at.place(&group.with_order(Order::nest(&band.rows[1..], band.body)), &band.rows[0], threads)
}

/// Whether every loop in `order` is short, so that the loop around it is in effect the innermost.
pub fn is_flat(group: &Group, order: &Order) -> Result<bool> {
    match order {
        Order::Loop(row, body) => {
            Ok(is_short(group, row)? && is_flat(&group.enter(row)?.only(&body.statements()), body)?)
        }
        Order::Sequence(parts) => {
            parts.iter().try_all(|it| is_flat(&group.only(&it.statements()), it))
        }
        Order::Leaf(_) => Ok(true),
    }
}

/// The band with its loops in the best order, and without those that add nothing to the ones before.
pub fn best_order(group: &Group, Band { rows, body }: Band) -> Result<Band> {
    let (mut band, mut inside) = (Band { rows: Vec::new(), body }, group.clone());
    for row in rows {
        let moves = |member| Ok(inside.step(member, std::slice::from_ref(&row), 0)?.is_some());
        if inside.members.iter().try_any(moves)? || inside.carries(&row)? {
            inside = inside.enter(&row)?;
            band.rows.push(row);
        }
    }
    let Some(innermost) = innermost(group, &band)? else { return Ok(band) };
    let mut ranked = Vec::new();
    for (at, row) in band.rows.into_iter().enumerate() {
        ranked.push((if at == innermost { 1 } else { 2 * u8::from(is_short(group, &row)?) }, row));
    }
    let rows = ranked.into_iter().sorted_by_key(|(rank, _)| *rank).map(|(_, row)| row).collect();
    Ok(Band { rows, ..band })
}

/// The places of the rows that are not short.
pub fn long_rows(group: &Group, rows: &[Row]) -> Result<Vec<usize>> {
    (0..rows.len()).try_filter(|&at| Ok(!is_short(group, &rows[at])?))
}

/// The row that best comes last but for short ones. `None` if a long loop lies inside them all.
pub fn innermost(group: &Group, Band { rows, body }: &Band) -> Result<Option<usize>> {
    let long = long_rows(group, rows)?;
    if long.is_empty() || !is_flat(&group.enter_all(rows)?, body)? {
        return Ok(None);
    }
    if let [only] = long[..] {
        return Ok(Some(only));
    }
    cheapest(group, rows, long.iter().rev().copied(), |at| {
        let outer = long.iter().filter(|&&other| other != at).map(|&other| rows[other].clone());
        Ok(group.enter_all(&outer.collect_vec())?.recurrences(&rows[at])?.concat())
    })
}

/// The innermost row of the group's outermost band.
pub fn wish(group: &Group) -> Result<Option<usize>> {
    innermost(group, &group.band()?)
}

/// Like [`innermost`], for the loops around one statement that form no band: the last, or one that
/// carries nothing.
pub fn cheapest_inside(group: &Group, rows: &[Row]) -> Result<Option<usize>> {
    let last = rows.len() - 1;
    let free = (0..last).try_filter(|&at| {
        Ok(group.allows(&rows[at])? && !group.carries(&rows[at])? && !is_short(group, &rows[at])?)
    })?;
    cheapest(group, rows, [last].into_iter().chain(free), |at| match at == last {
        true => Ok(group.enter_all(&rows[..last])?.recurrences(&rows[last])?.concat()),
        false => Ok(Vec::new()),
    })
}

/// The first of the `candidates` that costs least as the innermost loop, in which some statements
/// would then be `recurrent`. One of the statements that do most of the work must move along it.
fn cheapest(
    group: &Group,
    rows: &[Row],
    candidates: impl Iterator<Item = usize>,
    recurrent: impl Fn(usize) -> Result<Vec<StatementId>>,
) -> Result<Option<usize>> {
    let mut costs = Vec::new();
    for at in candidates {
        let recurrent = recurrent(at)?;
        let cost = |member: &Member| {
            let latency = if recurrent.contains(&member.statement) { price::RECURRENCE } else { 0 };
            let motions = group.motions(member, rows, at);
            motions.map(|motions| Some(memory_cost(group, member, motions?) + latency))
        };
        let each: Vec<u32> = group.deepest().into_iter().map(cost).flatten_ok().try_collect()?;
        costs.extend(each.into_iter().reduce(|a, b| a + b).map(|cost| (cost, at)));
    }
    Ok(costs.into_iter().min_by_key(|(cost, _)| *cost).map(|(_, at)| at))
}

pub fn memory_cost(group: &Group, member: &Member, motions: Vec<Motion>) -> u32 {
    let accesses = group.statement(member).accesses.iter().zip(motions);
    // Neighbouring reads of one array share their cache lines.
    let streams =
        accesses.unique_by(|(access, motion)| (access.array, access.writes, *motion as u8));
    let prices = streams.map(|(access, motion)| match motion {
        Motion::Still => 0,
        Motion::Unit => 1,
        Motion::Short => price::SHORT_STRIDE,
        Motion::Far if access.writes => price::FAR_WRITE,
        Motion::Far => price::FAR_READ,
    });
    prices.sum()
}

/// Whether the last long loop of `rows` moves another iterator than the text's innermost long loop.
fn changes_innermost(group: &Group, rows: &[Row]) -> Result<bool> {
    let member = group.deepest()[0];
    let step = long_rows(group, rows)?
        .into_iter()
        .rev()
        .try_find_map(|at| group.step(member, rows, at))?;
    let Some(last) = step.and_then(|step| step.iter().rposition(|&change| change != 0)) else {
        return Ok(false);
    };
    (last + 1..group.statement(member).depth()).try_any(|deeper| {
        let iterator = Row([(member.statement, member.domain.space().coordinate(deeper))].into());
        group.spans(member, &iterator, SHORT_LOOP + 1)
    })
}
