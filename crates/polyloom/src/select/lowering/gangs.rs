//! Which loop around others runs in the lanes of vectors. See `docs/vectors.md`.

use super::{Lowering, locality};
use crate::cost::strides::{self, Motion};
use crate::cost::work;
use crate::diag::Gain;
use crate::model::scop::StatementId;
use crate::plan::{LoopKind, Node};
use crate::target::effort::FEWEST_OPERATIONS;
use crate::target::tuning::gang::{
    FEWEST_BESIDE_A_SUM, FEWEST_ITERATIONS, LONG_INNER_LOOP, LONG_SHARE, MOST_HELD, SHARE, STRIP,
    WAVEFRONT_ROWS,
};
use crate::transform::recipes::lines::{self, Line};
use crate::transform::recipes::wavefront::Wavefront;
use crate::transform::{Fallible, Group, Member, Order, Row, retime};
use itertools::Itertools;
use polyloom_isl::{Dim, Result};

/// The statements after a wavefront that are tried outside it.
const MOST_LEFT_OUT: usize = 4;

/// A loop of the outermost band that carries nothing becomes a gang, unless one further in does as well.
pub fn outer_loop(at: Lowering, group: &Group) -> Result<Option<Node>> {
    let band = group.band()?;
    let free =
        (0..band.rows.len()).try_filter(|&at| is_free(group, &band.rows[at], FEWEST_ITERATIONS))?;
    let costs: Vec<_> =
        free.iter().map(|&at| Ok((cost(group, &band.rows[at])?, at))).collect::<Result<_>>()?;
    let Some((_, chosen)) = costs.into_iter().rev().min_by_key(|it| it.0) else {
        return wavefront(at, group)?.map_or_else(|| apart(at, group), |it| Ok(Some(it)));
    };
    let outer =
        free.iter().filter(|&&it| it != chosen).map(|&it| band.rows[it].clone()).collect_vec();
    let inner =
        (0..band.rows.len()).filter(|it| !free.contains(it)).map(|it| band.rows[it].clone());
    let (row, body) = (&band.rows[chosen], Order::nest(&inner.collect_vec(), band.body.clone()));
    let inside = group.enter_all(&outer)?.enter(row)?.with_order(body.clone());
    let is_matched = |it: &Member| has_as_good(&inside, it, cost_of(group, it, row)?);
    if body.is_straight() && outer.is_empty() {
        return innermost(at, group, row, &inside);
    }
    // The work may lie in loops that data bounds, inside one statement.
    let hides_work =
        group.statements().any(|it| it.depth() + it.inner_depth() > group.text_depth());
    if body.is_straight() || !hides_work && inside.deepest().into_iter().try_all(is_matched)? {
        return Ok(None);
    }
    if let Some((first, rest)) = outer.split_first() {
        let rest = Order::nest(&[rest, std::slice::from_ref(row)].concat(), body);
        return at.place(&group.with_order(rest), first, at.threads(group, first, 1)?).map(Some);
    }
    at.note(
        group,
        Gain::Vectorized,
        "iterations of a loop around others run in the lanes of vectors",
    );
    let (kind, _) = at.start(group, at.threads(group, row, SHARE)?);
    let (mut body, mut depth) = (inside.unchanged(), group.depth());
    if kind.is_threaded() {
        (body, depth) = (retime::tile(&body, depth, SHARE)?, depth + 1);
    }
    let dependences = group.edges.iter().map(|it| it.dependence).collect_vec();
    let mut promotions = Vec::new();
    for line in lines::find(at.promoter, &body, depth + 1)? {
        if is_worth_copying(group, row, &line)? {
            promotions.push(line.promote(at.promoter, &mut body, &dependences)?);
        }
    }
    let gang = body.in_promotions(promotions).in_loop(LoopKind::Gang(Vec::new()));
    Ok(Some(if kind.is_threaded() { gang.in_loop(kind) } else { gang }))
}

/// A single loop that takes the threads keeps its lanes in an inner loop over a long strip. One that stores
/// interleaved elements keeps its statements together, which a scheduler would part.
fn innermost(at: Lowering, group: &Group, row: &Row, inside: &Group) -> Result<Option<Node>> {
    let operations: usize =
        group.deepest().iter().map(|it| work::operations(group.statement(it))).sum();
    if operations < FEWEST_OPERATIONS {
        return Ok(None);
    }
    let threads = at.threads(group, row, LONG_SHARE)?;
    if threads.is_none() {
        let is_interleaved = |member: &&Member| {
            let (step, accesses) = (step(group, member, row)?, &group.statement(member).accesses);
            accesses
                .iter()
                .filter(|it| it.writes)
                .try_any(|it| Ok(strides::motion(group.scop, it, &step)? == Motion::Short))
        };
        if group.statements().count() < 2 || !group.deepest().iter().try_any(is_interleaved)? {
            return Ok(None);
        }
        at.note(group, Gain::Vectorized, "interleaved elements move as whole vectors");
        return Ok(Some(inside.unchanged().in_loop(LoopKind::Gang(Vec::new()))));
    }
    let (kind, _) = at.start(group, threads);
    at.note(group, Gain::Vectorized, "each thread's iterations run in the lanes of vectors");
    let body = retime::tile(&inside.unchanged(), group.depth(), LONG_SHARE)?;
    Ok(Some(body.in_loop(LoopKind::Gang(Vec::new())).in_loop(kind)))
}

fn is_free(group: &Group, row: &Row, iterations: i64) -> Result<bool> {
    Ok(group.deepest().into_iter().try_all(|it| group.spans(it, row, iterations))?
        && !group.carries(row)?)
}

/// The member's step from one lane to the next. The text's other loops stand still, unless both their
/// bounds move along, as a window's do.
fn step(group: &Group, member: &Member, row: &Row) -> Result<Vec<i64>> {
    let mut step = strides::slope(row.of(member.statement))?;
    let Ok(own) = step.iter().positions(|it| *it != 0).exactly_one() else { return Ok(step) };
    let mut bounds = Vec::new();
    for piece in group.statement(member).domain.remove_divs().basic_sets()?.iter().take(1) {
        for bound in piece.constraints()? {
            bounds.push(strides::slope(&bound.expression())?);
        }
    }
    for inner in own + 1..step.len() {
        let follows = |sign| bounds.iter().any(|it| it[inner] * sign > 0 && it[own] == -it[inner]);
        step[inner] = if follows(1) && follows(-1) { step[own] } else { 0 };
    }
    Ok(step)
}

/// What the accesses of the deepest statements cost with the lanes along `row`.
fn cost(group: &Group, row: &Row) -> Result<u32> {
    group.deepest().into_iter().map(|it| cost_of(group, it, row)).sum()
}

fn cost_of(group: &Group, member: &Member, row: &Row) -> Result<u32> {
    let step = step(group, member, row)?;
    let motions =
        group.statement(member).accesses.iter().map(|it| strides::motion(group.scop, it, &step));
    Ok(locality::memory_cost(group, member, motions.try_collect()?))
}

/// Whether one of the loops that remain around a member is long, carries nothing, and costs at most so much.
fn has_as_good(group: &Group, member: &Member, most: u32) -> Result<bool> {
    match &group.order {
        Order::Leaf(_) => Ok(false),
        Order::Sequence(_) => {
            let own = group
                .parts()
                .into_iter()
                .find(|it| it.order.statements().contains(&member.statement));
            own.map_or(Ok(false), |it| has_as_good(&it, member, most))
        }
        Order::Loop(row, body) => {
            let own = group.components().into_iter().find(|it| it.contains(&member.statement));
            let own = group.only(&own.unwrap_or_default());
            // A nest that must first be cut out of its loop has to be better outright.
            let is_nest = matches!(&own.order, Order::Loop(_, body) if !body.is_straight());
            let burden = u32::from(is_nest && group.carries(row)?);
            let is_good = cost_of(group, member, row)? + burden <= most
                && is_free(&own, row, LONG_INNER_LOOP)?;
            Ok(is_good
                || has_as_good(&group.enter(row)?.with_order((**body).clone()), member, most)?)
        }
    }
}

/// Neighbouring elements are a vector as they lie, but a few that stay the same are best in registers.
fn is_worth_copying(group: &Group, row: &Row, line: &Line) -> Result<bool> {
    let is_scattered = line.references.iter().try_any(|it| {
        let motion = strides::motion(
            group.scop,
            it.access,
            &step(group, group.member(it.id.statement), row)?,
        )?;
        Ok(motion > Motion::Unit)
    })?;
    let is_updated = line.references.iter().any(|it| it.access.writes);
    Ok(is_scattered || is_updated && line.size().is_some_and(|it| it <= MOST_HELD))
}

/// A heavy recurrence along both of the last two loops. What starts a row, or sums over all, goes before
/// and after each group of rows.
fn wavefront(at: Lowering, group: &Group) -> Result<Option<Node>> {
    let Order::Loop(row, _) = &group.order else { return Ok(None) };
    let heavy = group.deepest();
    let operations: usize = heavy.iter().map(|it| work::operations(group.statement(it))).sum();
    if at.tiled
        || group.text_depth() != group.depth() + 2
        || operations < FEWEST_BESIDE_A_SUM
        || !group.spans(heavy[0], row, WAVEFRONT_ROWS)?
    {
        return Ok(None);
    }
    let components = group.components();
    let is_deep = |it: &Vec<StatementId>| it.iter().any(|&id| group.is_deepest(id));
    let Some(first) = components.iter().position(is_deep) else { return Ok(None) };
    let ends = (first + 1..=components.len()).rev().take(MOST_LEFT_OUT + 1);
    let found = ends.try_find_map(|end| {
        Ok(Wavefront::find(group.only(&components[first..end].concat()))?.map(|it| (end, it)))
    })?;
    let Some((end, front)) = found else { return Ok(None) };
    at.note(
        group,
        Gain::Vectorized,
        format!("wavefronts of {WAVEFRONT_ROWS} rows run in the lanes of vectors"),
    );
    let (rows, at) = (
        group.enter(&row.tiles(WAVEFRONT_ROWS))?,
        Lowering { tiled: true, may_thread: false, ..at },
    );
    let beside = |parts: &[Vec<StatementId>]| {
        parts.iter().map(|it| at.lower(&rows.only(it))).collect::<Result<Vec<_>>>()
    };
    let parts = [
        beside(&components[..first])?,
        vec![front.rows(WAVEFRONT_ROWS)?],
        beside(&components[end..])?,
    ];
    Ok(Some(Node::sequence(parts.concat()).in_loop(LoopKind::Sequential)))
}

/// A loop whose deepest statements are free, but for others that keep its order: strips of it are distributed.
fn apart(at: Lowering, group: &Group) -> Result<Option<Node>> {
    let Order::Loop(row, body) = &group.order else { return Ok(None) };
    let components = group.components();
    let is_tile = row.0.values().try_any(|it| Ok(it.dim(Dim::Div)? > 0))?;
    if body.is_straight() || components.len() < 2 || is_tile || at.tiled {
        return Ok(None);
    }
    let mut parts: Vec<(bool, Vec<StatementId>)> = Vec::new();
    for component in components {
        let carries = group.only(&component).carries(row)?;
        match parts.last_mut() {
            Some((true, last)) if carries => last.extend(component),
            Some((false, last))
                if !carries && !group.only(&[&last[..], &component].concat()).carries(row)? =>
            {
                last.extend(component)
            }
            _ => parts.push((carries, component)),
        }
    }
    let is_gang = |(carries, part): &(bool, Vec<StatementId>)| {
        let part = group.only(part);
        let is_nest = matches!(&part.order, Order::Loop(_, body) if !body.is_straight());
        Ok(!carries
            && is_nest
            && part.text_depth() == group.text_depth()
            && is_free(&part, row, STRIP)?)
    };
    if parts.len() < 2 || !parts.iter().try_any(is_gang)? {
        return Ok(None);
    }
    let (parts, at) = (
        parts.into_iter().map(|it| it.1).collect_vec(),
        Lowering { tiled: true, may_thread: false, ..at },
    );
    group.nest(&[row.tiles(STRIP)], |strip| at.each(strip, &parts)).map(Some)
}
