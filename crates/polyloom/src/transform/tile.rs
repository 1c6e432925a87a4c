//! Rectangular tiles of the loops of a band.
//!
//! ```c
//! for (i) for (j) S(i, j);                                                   /* before */
//! for (I) for (J) for (i : i / 32 == I) for (j : j / 256 == J) S(i, j);      /* after */
//! ```

use super::{Group, Member, Row, retime};
use crate::plan::{LoopKind, Node, Threads};
use itertools::Itertools;
use polyloom_isl::{Aff, Error, Result, Space};

/// Rows that the group allows in any order, each with the size of its tiles.
pub type Tiles = Vec<(Row, i64)>;

/// Which tiles run at once.
pub enum Sharing {
    /// Those along so many of the first rows, which must carry nothing.
    Leading(Vec<Threads>),
    /// Those whose numbers along the first two rows have one sum.
    Wavefronts(Threads),
}

/// The loops over the tiles, around what `inside` makes of one.
pub fn nest(
    group: &Group,
    tiles: &Tiles,
    sharing: Sharing,
    inside: impl FnOnce(&Group) -> Result<Node>,
) -> Result<Node> {
    let mut rows = tiles.iter().map(|(row, size)| row.tiles(*size)).collect_vec();
    let mut kinds = match sharing {
        Sharing::Leading(threads) => threads.into_iter().map(LoopKind::Parallel).collect(),
        Sharing::Wavefronts(threads) => {
            rows[0] = rows[0].plus(&rows[1]);
            vec![LoopKind::Sequential, LoopKind::Parallel(threads)]
        }
    };
    kinds.resize(rows.len(), LoopKind::Sequential);
    Ok(retime::in_loops(inside(&group.enter_all(&rows)?)?, &kinds))
}

/// The number of the member's tile of `size` along `row`, as a function of `time`.
pub fn number(member: &Member, time: &Space, row: &Row, size: i64) -> Result<Aff> {
    let tiles = row.of(member.statement).scale_down(size).floor();
    let equal = |a: &Aff, b: &Aff| a.to_piecewise().is_equal(&b.to_piecewise());
    for (at, outer) in member.time.iter().enumerate().rev() {
        if equal(outer, &tiles)? {
            return Ok(time.coordinate(at));
        }
        // A wavefront's counter is the sum of two tile counters.
        if let Some(next) = member.time.get(at + 1)
            && equal(outer, &tiles.add(next))?
        {
            return Ok(time.coordinate(at).sub(&time.coordinate(at + 1)));
        }
    }
    Err(Error::Failed("a statement lies in no tile".into()))
}
