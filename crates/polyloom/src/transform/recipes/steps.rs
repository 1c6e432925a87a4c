//! Loops cut into steps that each touch a bounded part of every array, ready for `staging`.
//!
//! ```c
//! for (y) for (x) S(y, x);              →  for (X) steps (y) for (x in strip X) S(y, x);
//! for (i) for (j) for (k) S(i, j, k);   →  for (I) for (J) steps (K) for (i, j, k in the tile) S(i, j, k);
//! ```
//!
//! A loop is *long* unless a small constant bounds it or a tile holds it. Only long loops are cut.

use crate::model::scop::{Access, StatementId};
use crate::plan::{LoopKind, Node};
use crate::target::tuning::scratchpad::{PANEL_TERMS, SHORT_LOOP};
use crate::transform::{Band, Fallible, Group, Member, Order, Row, retime};
use itertools::Itertools;
use polyloom_isl::{Dim, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A step is one iteration of the outermost long loop, within a tile of the others.
    Strips,
    /// The same with the other loops whole.
    Lines,
    /// A step is a tile of the outermost long loop, with the others whole.
    Blocks,
    /// A step is a tile of all long loops. Those that accumulate come last, so results stay resident.
    Squares,
    /// The same, but thin in the last loop that accumulates, which leaves the room to the results.
    Panels,
}

/// A shape, and the side of its tiles.
#[derive(Clone, Copy)]
pub struct Steps(pub Shape, pub i64);

impl Steps {
    pub fn cut(self, group: &Group) -> Result<Node> {
        let Order::Loop(outermost, body) = &group.order else {
            let parts = group.parts();
            return match &group.order {
                Order::Sequence(_) => {
                    Ok(Node::sequence(parts.iter().map(|it| self.cut(it)).try_collect()?))
                }
                _ => Ok(group.unchanged()),
            };
        };
        let entered = || {
            let inside = group.enter(outermost)?.with_order(Order::clone(body));
            Ok(self.cut(&inside)?.in_loop(LoopKind::Sequential))
        };
        let Band { rows, body } = group.band()?;
        let long = (0..rows.len()).try_filter(|&at| self.is_long(group, &rows[..at], &rows[at]))?;
        let has_more = self.has_long_loop(group, &rows, &body)?;
        let Some(&first) = long.first() else {
            return match (has_more, distributed(group, &body)) {
                (false, _) => whole(group),
                (true, Some(parts)) => {
                    Ok(Node::Sequence(parts.iter().map(|it| self.cut(it)).try_collect()?))
                }
                (true, None) => entered(),
            };
        };
        let Steps(shape, size) = self;
        let is_alone = long.len() == 1 && !has_more;
        if !is_alone && !moves(group, &rows[first], |_| true)? || has_more && shape == Shape::Strips
        {
            return entered();
        }
        let mut order = Order::nest(&rows, body.clone());
        let mut loops = Vec::new();
        match shape {
            Shape::Squares | Shape::Panels => {
                let results =
                    long.iter().try_filter(|&&at| moves(group, &rows[at], |it| it.writes))?;
                let terms = long.iter().filter(|at| !results.contains(at)).collect_vec();
                loops.extend(results.iter().chain(&terms).map(|&&at| rows[at].tiles(size)));
                if has_more {
                    return group.nest(&loops, |tile| self.cut(tile));
                }
                let is_in_tile =
                    group.members.iter().any(|it| it.plain_counters().count() < it.time.len());
                if let (Shape::Panels, Some(&&at)) =
                    (shape, terms.last().filter(|_| is_in_tile || !is_alone))
                {
                    loops.pop();
                    loops.push(rows[at].tiles(PANEL_TERMS));
                }
                if group.members.iter().all(|it| it.plain_counters().next().is_none()) {
                    order = group.as_written().order;
                }
            }
            _ if is_alone || shape == Shape::Blocks => {
                loops.push(rows[first].tiles(size));
            }
            _ => {
                let across = long[1..].iter().filter(|_| shape == Shape::Strips);
                loops.extend(across.map(|&at| rows[at].tiles(size)).chain([rows[first].clone()]));
                order = Order::nest(&[&rows[..first], &rows[first + 1..]].concat(), body);
            }
        }
        let step = group.enter_all(&loops)?.with_order(order).unchanged();
        Ok(retime::in_sequential_loops(step.in_loop(LoopKind::Steps), loops.len() - 1))
    }

    /// Whether `row` is long inside the loops `around`.
    fn is_long(self, group: &Group, around: &[Row], row: &Row) -> Result<bool> {
        let members = group.members.iter().filter(|it| row.0.contains_key(&it.statement));
        members.try_any(|member| {
            let tiles = row.tiles(self.1);
            let is_tiled =
                member.time.iter().try_any(|it| it.plain_is_equal(tiles.of(member.statement)))?;
            let inside = around.iter().fold(member.clone(), |member, row| member.inside(row));
            Ok(!is_tiled && group.length(&inside, row)?.is_none_or(|it| it > SHORT_LOOP))
        })
    }

    fn has_long_loop(self, group: &Group, around: &[Row], order: &Order) -> Result<bool> {
        match order {
            Order::Leaf(_) => Ok(false),
            Order::Sequence(parts) => {
                parts.iter().try_any(|it| self.has_long_loop(group, around, it))
            }
            Order::Loop(row, body) => {
                Ok(self.is_long(&group.only(&body.statements()), around, row)?
                    || self.has_long_loop(
                        group,
                        &[around, std::slice::from_ref(row)].concat(),
                        body,
                    )?)
            }
        }
    }
}

/// Loops of which none is long. Those over a tile step through its rows, and others are one step.
fn whole(group: &Group) -> Result<Node> {
    let is_in_tile = group.members.iter().any(|it| it.plain_counters().count() < it.time.len());
    let (row, inside) = match &group.order {
        Order::Loop(row, body) if is_in_tile && matches!(**body, Order::Loop(..)) => {
            (row.clone(), Order::clone(body))
        }
        order => {
            let zero = |it: &Member| (it.statement, it.domain.space().constant(0));
            (Row(group.members.iter().map(zero).collect()), order.clone())
        }
    };
    Ok(group.enter(&row)?.with_order(inside).unchanged().in_loop(LoopKind::Steps))
}

/// The group with its outer loops around each part of their `body`, if that is legal.
fn distributed<'a>(group: &Group<'a>, body: &Order) -> Option<Vec<Group<'a>>> {
    let Order::Sequence(parts) = body else { return None };
    let runs = parts.chunk_by(|a, b| a.is_straight() && b.is_straight());
    let runs = runs.map(|run| run.iter().flat_map(Order::statements).collect_vec()).collect_vec();
    let place = |id: StatementId| runs.iter().position(|run| run.contains(&id));
    let is_legal = group.edges.iter().all(|edge| place(edge.ends().0) <= place(edge.ends().1));
    (is_legal && runs.len() > 1).then(|| runs.iter().map(|run| group.only(run)).collect())
}

/// Whether the loop moves one of the `wanted` accesses of the deepest statements.
fn moves(group: &Group, row: &Row, wanted: impl Fn(&Access) -> bool) -> Result<bool> {
    group.deepest().into_iter().try_any(|member| {
        let accesses = group.statement(member).accesses.iter().filter(|it| wanted(it));
        accesses.flat_map(|it| &it.subscripts).filter_map(|it| it.as_affine()).try_any(
            |subscript| {
                iterators(member, row)?
                    .into_iter()
                    .try_any(|at| subscript.involves_dims(Dim::In, at, 1))
            },
        )
    })
}

fn iterators(member: &Member, row: &Row) -> Result<Vec<usize>> {
    Ok(row.of(member.statement).coefficients()?.inputs.iter().positions(|&it| it != 0).collect())
}
