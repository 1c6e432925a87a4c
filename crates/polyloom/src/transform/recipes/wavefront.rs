//! A recurrence in two dimensions, whose rows advance together, each a little behind the one before.
//!
//! ```c
//! for (y) for (x) a[y][x] = f(a[y - 1][x], a[y][x - 1]);                     /* before */
//! for (Y) for (t) for (r < 16) S(y = 16 * Y + r, x = t - r);                 /* after */
//! ```
//!
//! The loop over those rows carries nothing, so it can be a gang.

use crate::plan::{LoopKind, Node};
use crate::transform::recipes::pixels::borders::{self, Stretch};
use crate::transform::{Band, Fallible, Group, retime};
use polyloom_isl::Result;

/// A window that reaches further ahead in the row before is no stencil.
const LONGEST_LAG: i64 = 4;

pub struct Wavefront<'a> {
    group: Group<'a>,
    band: Band,
    /// The columns by which a row follows the one before.
    lag: i64,
}

impl<'a> Wavefront<'a> {
    /// The group must be a perfect nest of two loops, whose inner one is a recurrence.
    pub fn find(group: Group<'a>) -> Result<Option<Wavefront<'a>>> {
        let (rows, body) = group.order.chain();
        let ([row, column], true) = (&rows[..], body.is_straight()) else { return Ok(None) };
        if group.enter(row)?.recurrences(column)?.is_empty() {
            return Ok(None);
        }
        let lag = (1..=LONGEST_LAG).try_find_map(|lag| {
            let front = column.plus(&row.scaled(lag));
            Ok((group.allows(&front)? && !group.enter(&front)?.carries(row)?).then_some(lag))
        })?;
        let band = Band { rows: rows.clone(), body: body.clone() };
        Ok(lag.map(|lag| Wavefront { group, band, lag }))
    }

    /// The body of the loop over groups of so many `rows`.
    pub fn rows(&self, rows: i64) -> Result<Node> {
        let depth = self.group.depth();
        let body = retime::strip_mine(&self.group.leaves(&self.band)?, depth, 1, &[(0, rows)])?;
        let body = retime::substitute(&body, depth + 1, (2, 2), |time| {
            let [front, lane] = [1, 2].map(|at| time.coordinate(depth + at));
            Ok(vec![lane.clone(), front.sub(&lane.scale(self.lag))])
        })?;
        let stretches =
            borders::stretches(self.group.scop, &body.in_loop(LoopKind::Sequential), depth + 1)?;
        let loops = stretches.into_iter().map(|stretch| match stretch {
            Stretch::Steady(Node::Loop(_, body)) => body.in_loop(LoopKind::Gang(Vec::new())),
            Stretch::Steady(lanes) | Stretch::Border(lanes) => lanes,
        });
        Ok(Node::sequence(loops.map(|it| it.in_loop(LoopKind::Sequential)).collect()))
    }
}
