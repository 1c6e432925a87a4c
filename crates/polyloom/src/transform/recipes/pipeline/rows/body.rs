//! The order within one row: each stage in its own loops, but for its loop over rows.
//!
//! Statements that share a loop along the row in the text keep it. Neighbouring stages share one
//! too if they have the same bounds, and pass values only at the same pixel.

use super::axes::Axis;
use crate::model::scop::StatementId;
use crate::target::tuning::pipeline::{MOST_IN_A_LOOP, WIDEST_WINDOW};
use crate::target::tuning::storage::MOST_TAPS;
use crate::transform::recipes::is_short;
use crate::transform::{Fallible, Group, Order, Row};
use itertools::Itertools;
use polyloom_isl::Result;

/// Loops that run within a row.
pub struct Stage {
    pub order: Order,
    /// Whether it is a long recurrence along the row, which only other rows can overlap.
    pub is_chain: bool,
}

/// `group` lies within one of its `rows`, in the order of the text from the loop at `depth` on.
pub fn stages(group: &Group, depth: usize, rows: &Axis, columns: &Axis) -> Result<Vec<Stage>> {
    let share_a_loop = |a: &StatementId, b: &StatementId| {
        let shared = group.scop.statement(*a).shared_loops(group.scop.statement(*b));
        rows[a] == rows[b] && columns.get(a).and_then(|it| it.along).is_some_and(|at| at < shared)
    };
    let components = group.components();
    let mut stages: Vec<Stage> = Vec::new();
    for run in components.chunk_by(|a, b| share_a_loop(&a[0], &b[0])) {
        let mut own = group.only(&run.concat());
        own.order = without_rows(&own.order, depth, rows);
        own.order = with_channels_inside(&own, columns)?;
        own.order = with_taps_outside(&own, &own.order, columns)?;
        let is_chain = is_chain(&own, columns)?;
        let last = stages.last_mut().filter(|last| !last.is_chain && !is_chain);
        if let Some(last) = last
            && let Some(order) = joined(group, &last.order, &own.order)?
        {
            last.order = order;
        } else {
            stages.push(Stage { order: own.order, is_chain });
        }
    }
    Ok(stages)
}

/// A loop has one iteration in a row if all its statements lie there alike.
fn without_rows(order: &Order, depth: usize, rows: &Axis) -> Order {
    match order {
        Order::Loop(row, body) => {
            let position = body.statements().into_iter().map(|id| &rows[&id]).all_equal_value();
            let inside = without_rows(body, depth + 1, rows);
            match position.is_ok_and(|it| it.along == Some(depth)) {
                true => inside,
                false => Order::Loop(row.clone(), inside.into()),
            }
        }
        Order::Sequence(parts) => {
            Order::Sequence(parts.iter().map(|it| without_rows(it, depth, rows)).collect())
        }
        Order::Leaf(_) => order.clone(),
    }
}

/// A short outer loop that runs through the channels of a pixel goes inside the loop over pixels.
fn with_channels_inside(stage: &Group, columns: &Axis) -> Result<Order> {
    let (mut loops, body) = stage.order.chain();
    if let [first, second, ..] = &loops[..]
        && is_column(stage, second, columns)?
        && is_short(stage, first)?
        && !stage.carries(first)?
    {
        let accesses = stage.members.iter().flat_map(|member| {
            stage.statement(member).accesses.iter().map(|access| (member.statement, access))
        });
        let at_home = accesses.filter(|it| stage.scop.array(it.1.array).home.is_some());
        let last =
            at_home.filter_map(|(id, it)| Some((id, it.subscripts.last()?.as_affine()?, it)));
        let is_interleaved =
            last.filter(|it| it.2.subscripts.len() > 2).try_any(|(id, subscript, _)| {
                subscript.pieces()?.iter().try_all(|piece| piece.1.plain_is_equal(first.of(id)))
            })?;
        loops.swap(0, usize::from(is_interleaved));
    }
    Ok(Order::nest(&loops, body.clone()))
}

/// A window that cannot be written out goes around the loop along the row, which is then a vector loop.
fn with_taps_outside(stage: &Group, order: &Order, columns: &Axis) -> Result<Order> {
    let Order::Loop(row, body) = order else { return Ok(order.clone()) };
    let inside = stage.enter(row)?;
    if !is_column(stage, row, columns)? {
        return Ok(Order::Loop(row.clone(), with_taps_outside(&inside, body, columns)?.into()));
    }
    let moves = has_open_window(&inside, body)? && !stage.carries(row)?;
    Ok(if moves { body.with_innermost(row) } else { order.clone() })
}

/// Whether a parameter gives the length of one of the outermost loops.
fn has_open_window(group: &Group, order: &Order) -> Result<bool> {
    match order {
        Order::Loop(row, body) => body.statements().into_iter().try_any(|id| {
            let member = group.member(id);
            let is_fixed =
                group.extent(member, row)?.map_or(Ok(None), |it| it.constant())?.is_some();
            Ok(!is_fixed && group.length(member, row)?.is_none_or(|it| it > MOST_TAPS))
        }),
        Order::Sequence(parts) => parts.iter().try_any(|it| has_open_window(group, it)),
        Order::Leaf(_) => Ok(false),
    }
}

fn is_column(stage: &Group, row: &Row, columns: &Axis) -> Result<bool> {
    stage.members.iter().try_all(|member| {
        let along = columns.get(&member.statement).and_then(|it| it.along);
        let slopes = row.of(member.statement).coefficients()?.inputs;
        Ok(along.is_some_and(|at| slopes[at] != 0))
    })
}

fn is_chain(stage: &Group, columns: &Axis) -> Result<bool> {
    let (loops, body) = stage.order.chain();
    let Some((last, outer)) = loops.split_last().filter(|_| body.is_straight()) else {
        return Ok(false);
    };
    let is_long = |id: StatementId| {
        let domain = stage.scop.statement(id).domain.intersect_params(&stage.scop.context);
        let range = domain.range_of(last.of(id))?;
        Ok(range.is_none_or(|it| it.end().saturating_sub(*it.start()) > 2 * WIDEST_WINDOW))
    };
    Ok(is_column(stage, last, columns)?
        && !stage.enter_all(outer)?.recurrences(last)?.is_empty()
        && body.statements().into_iter().try_all(is_long)?)
}

/// Two consecutive nests as one, if they have the same bounds and that carries nothing.
fn joined(group: &Group, first: &Order, second: &Order) -> Result<Option<Order>> {
    let ((loops, body), (others, next)) = (first.chain(), second.chain());
    let statements = [body.statements(), next.statements()].concat();
    if loops.is_empty()
        || loops.len() != others.len()
        || !(body.is_straight() && next.is_straight())
        || statements.len() > MOST_IN_A_LOOP
    {
        return Ok(None);
    }
    let loops =
        loops.into_iter().zip(others).map(|(a, b)| Row(a.0.into_iter().chain(b.0).collect()));
    let (loops, both) = (loops.collect_vec(), group.only(&statements));
    let times = both.members.iter().map(|member| {
        let inside = loops.iter().fold(member.clone(), |member, row| member.inside(row));
        inside.times().intersect_params(&group.scop.context)
    });
    let fits = times.tuple_windows().try_all(|(a, b)| a.is_equal(&b))?
        && loops.iter().try_all(|row| Ok(both.allows(row)? && !both.carries(row)?))?;
    Ok(fits.then(|| Order::nest(&loops, Order::Sequence(vec![body.clone(), next.clone()]))))
}
