//! Where tiles pay, how large they are, and which of them share out the threads.

use super::{Lowering, fusion, locality};
use crate::cost::strides::Motion;
use crate::diag::Gain;
use crate::options::Tiling;
use crate::plan::{Node, Threads};
use crate::target::tuning::tile::{
    CROSSING_SIDE, PLANE, PLANE_IN_WAVEFRONTS, ROW, SIDE, SUNK_STRIP,
};
use crate::target::tuning::transposition::{MOST_SOURCES, ROW_BYTES, ROW_SHARE, SIDES};
use crate::transform::recipes::transposition::{self, Transposition};
use crate::transform::tile::{self, Sharing};
use crate::transform::{Fallible, Group, Order, Tiles};
use itertools::Itertools;
use polyloom_isl::Result;

impl<'a> Lowering<'a> {
    /// Loops over the `tiles`, around what `inside` makes of one. Up to two that carry nothing are
    /// threaded; if all carry, the first two form wavefronts.
    pub fn tile(
        self,
        group: &Group,
        mut tiles: Tiles,
        inside: impl FnOnce(Lowering<'a>, &Group) -> Result<Node>,
    ) -> Result<Node> {
        let mut leading = Vec::new();
        for at in 0..tiles.len() {
            let (row, size) = &tiles[at];
            if leading.len() < 2 && self.can_share(group, row, *size)? {
                let Some(threads) = self.worthwhile(group, row)? else { break };
                tiles[leading.len()..=at].rotate_right(1);
                // Large tiles are few, and those at the edge are smaller.
                leading.push(Threads { uneven: threads.uneven || self.blocked, ..threads });
            }
        }
        let mut at = Lowering { tiled: true, may_thread: false, ..self };
        let sharing = if !leading.is_empty() {
            self.note(group, Gain::Threaded, "tiles run on several threads");
            Sharing::Leading(leading)
        } else if let ([(first, _), (second, _), ..], true) = (&tiles[..], self.may_thread)
            && let Some(threads) = self.worthwhile(group, &first.plus(second))?
        {
            self.note(group, Gain::Threaded, "each wavefront of tiles runs on several threads");
            Sharing::Wavefronts(Threads { uneven: true, ..threads })
        } else {
            at.may_thread = self.may_thread;
            Sharing::Leading(Vec::new())
        };
        tile::nest(group, &tiles, sharing, |tile| inside(at, tile))
    }

    fn note_tiles(self, group: &Group, tiles: &Tiles) {
        let sizes = tiles.iter().map(|(_, size)| size).join(" x ");
        self.note(group, Gain::Tiled, format!("tiles of {sizes}"));
    }
}

/// The outermost band in tiles of the sizes that the user gave.
pub fn given<'a>(
    at: Lowering<'a>,
    group: &Group,
    inside: impl FnOnce(Lowering<'a>, &Group) -> Result<Node>,
) -> Result<Option<Node>> {
    let Tiling::Sizes(sizes) = &at.options.tiling else { return Ok(None) };
    let rows = group.band()?.rows;
    let Some(last) = sizes.last().filter(|_| rows.len() > 1) else { return Ok(None) };
    let sizes = sizes.iter().chain(std::iter::repeat(last)).map(|&size| i64::from(size.max(1)));
    let tiles = rows.into_iter().zip(sizes).collect();
    at.note_tiles(group, &tiles);
    at.tile(group, tiles, inside).map(Some)
}

/// The long loops of the outermost band in tiles, where those bring reuse, threads or distribution.
pub fn chosen(at: Lowering, group: &Group) -> Result<Option<Node>> {
    let band = group.band()?;
    let long = locality::long_rows(group, &band.rows)?;
    if long.is_empty() {
        return Ok(None);
    }
    let Reuse { crossing, repeated, inner } = Reuse::find(group, band.rows.len(), &long)?;
    let is_taken = |&place: &usize| {
        Ok(group.carries(&band.rows[place])? || locality::innermost(group, &band)? == Some(place))
    };
    let needs_wavefronts = long.len() > 1 && at.may_thread && long.iter().try_all(is_taken)?;
    let pays = long.len() > 1 && (crossing || repeated || needs_wavefronts);
    if !pays && !fusion::wants_distribution(group)? {
        return Ok(None);
    }
    let (side, row) = match group.text_depth() <= 2 {
        _ if crossing && long.len() > 1 => (CROSSING_SIDE, CROSSING_SIDE),
        true if needs_wavefronts => PLANE_IN_WAVEFRONTS,
        true => PLANE,
        false => (SIDE, ROW),
    };
    let size = |is_inner| at.options.scaled(if is_inner { row } else { side }, is_inner);
    let tiles = long.iter().map(|it| (band.rows[*it].clone(), size(inner.contains(it)))).collect();
    at.note_tiles(group, &tiles);
    at.tile(group, tiles, Lowering::lower).map(Some)
}

/// What the deepest statements would gain from tiles of a band.
#[derive(Default)]
struct Reuse {
    /// An access crosses rows in the innermost loop, and follows them in another.
    crossing: bool,
    /// An outer loop repeats an access that covers more than a row.
    repeated: bool,
    /// The loops that some statement wants innermost.
    inner: Vec<usize>,
}

impl Reuse {
    fn find(group: &Group, width: usize, long: &[usize]) -> Result<Reuse> {
        let mut reuse = Reuse::default();
        for part in group.components().iter().map(|component| group.only(component)) {
            let band = part.band()?;
            let innermost = locality::innermost(&part, &band)?;
            for member in part.members.iter().filter(|member| group.is_deepest(member.statement)) {
                let wish = match innermost {
                    None => locality::wish(&part.only(&[member.statement]))?,
                    known => known,
                };
                reuse.inner.extend(wish.filter(|&at| at < width));
                let along = (0..band.rows.len()).map(|at| part.motions(member, &band.rows, at));
                let along: Vec<_> = along.try_collect()?;
                for (index, access) in part.statement(member).accesses.iter().enumerate() {
                    let motion = |at: usize| along[at].as_ref().map(|motions| motions[index]);
                    let outer = long.iter().filter(|&&at| Some(at) != innermost);
                    let outer = outer.filter_map(|&at| motion(at)).collect_vec();
                    reuse.crossing |= innermost.and_then(motion) == Some(Motion::Far)
                        && (outer.contains(&Motion::Unit) || outer.contains(&Motion::Short));
                    let moving = (0..along.len()).filter(|&at| motion(at) > Some(Motion::Still));
                    let is_large =
                        moving.count() > 1 || (innermost.is_none() && access.subscripts.len() > 1);
                    reuse.repeated |= is_large && outer.contains(&Motion::Still);
                }
            }
        }
        Ok(reuse)
    }
}

/// A loop that carries nothing, moved inside loops that cannot be reordered among themselves.
///
/// The two loops of a floating-point window sum must keep their order, so they and the pixel loop
/// form no band. The pixel loop can still go innermost, a strip at a time, and be vectorized.
pub fn sunk(at: Lowering, group: &Group) -> Result<Option<Node>> {
    let Order::Loop(row, inside) = &group.order else { return Ok(None) };
    let alone = group.only(&[group.deepest()[0].statement]);
    let (rows, _) = alone.order.chain();
    if rows.len() < 3
        || group.carries(row)?
        || locality::long_rows(&alone, &rows[alone.band()?.rows.len()..])?.is_empty()
        || locality::cheapest_inside(&alone, &rows)? != Some(0)
    {
        return Ok(None);
    }
    at.note(group, Gain::Interchanged, "a loop over independent results moved inside their sums");
    let strips = if at.tiled { Vec::new() } else { vec![(row.clone(), SUNK_STRIP)] };
    let sunk =
        |at: Lowering, strip: &Group| at.lower(&strip.with_order(inside.with_innermost(row)));
    Lowering { sunk: true, ..at }.tile(group, strips, sunk).map(Some)
}

/// A transposition of a few large arrays, from copies of their tiles.
pub fn transposed(at: Lowering, group: &Group) -> Result<Option<Node>> {
    let band = group.band()?;
    if transposition::is_pointwise(group, &band)?
        && let Some(across) = locality::innermost(group, &band)?
        && let Some(found) = Transposition::find(group, band, across)?
        && found.sources.len() <= MOST_SOURCES
        && let first = group.member(found.sources[0].statement)
        && found.pair.rows.iter().try_all(|row| group.spans(first, row, SIDES.0))?
    {
        let widest = found
            .sources
            .iter()
            .map(|&it| transposition::element_bytes(group, it))
            .fold(1, i64::max);
        let row_bytes =
            ((at.machine.cache_bytes[1] / ROW_SHARE) as i64).clamp(ROW_BYTES.0, ROW_BYTES.1);
        let side = at.options.scaled((row_bytes / widest).clamp(SIDES.0, SIDES.1), false);
        at.note(group, Gain::Tiled, format!("tiles of {side} x {side}, transposed from a copy"));
        return at
            .tile(group, found.tiles(side), |_, tile| found.tile(at.promoter, tile, side))
            .map(Some);
    }
    Ok(None)
}
