//! Blocked transposition: a nest that writes along rows what it reads along columns.
//!
//! Each tile of the source is first copied, row by row, into a buffer that fits the second cache.
//! Read in place, its columns would evict each other wherever rows are a power of two apart.

use super::group::{Group, Member};
use super::lower::{Around, Lowering};
use super::order::{Order, Row};
use super::promote::{is_promotable, promotion};
use super::{interchange, tile};
use crate::cost::strides::Motion;
use crate::diag::Gain;
use crate::model::scop::Access;
use crate::options::{Goal, Tiling};
use crate::plan::{LoopKind, Node};
use polyloom_isl::Result;

/// A tile's rows hold this part of the second cache, within these many bytes and elements.
const ROW_SHARE: u64 = 512;
const ROW_BYTES: (i64, i64) = (512, 1024);
const SIDES: (i64, i64) = (64, 256);
const CACHE_LINE: i64 = 64;
/// More buffers than this would not fit the cache.
const MOST_SOURCES: usize = 4;

/// The reads that cross rows, and the two loops, as indices into the band.
struct Transposition {
    /// The loop that goes innermost, and crosses the sources' rows.
    across: usize,
    /// The loop that follows the sources' rows.
    along: usize,
    /// Each statement's sources, by the index of the access.
    sources: Vec<(Member, usize)>,
}

pub fn apply(lowering: &Lowering, group: &Group, around: Around) -> Result<Option<Node>> {
    let options = lowering.options;
    if around.tiled
        || around.fused
        || options.tiling != Tiling::Auto
        || options.goal == Goal::Memory
    {
        return Ok(None);
    }
    let (rows, body) = group.band()?;
    let Some(found) = Transposition::find(group, &rows, &body)? else { return Ok(None) };
    let bytes = |(member, index): &(Member, usize)| {
        let array = group.statement(member).accesses[*index].array;
        group.scop.array(array).element.bytes().map_or(8, |bytes| bytes.max(1) as i64)
    };
    let widest = found.sources.iter().map(bytes).max().unwrap_or(8);
    let row_bytes =
        ((lowering.machine.cache_bytes[1] / ROW_SHARE) as i64).clamp(ROW_BYTES.0, ROW_BYTES.1);
    let side = options.scaled((row_bytes / widest).clamp(SIDES.0, SIDES.1), false);
    lowering.note(group, Gain::Tiled, format!("tiles of {side} x {side}, transposed from a copy"));

    let pair = [found.along, found.across].map(|at| rows[at].clone());
    let others = (0..rows.len()).filter(|&at| at != found.across && at != found.along);
    let tiled = others.map(|at| (rows[at].clone(), 1));
    let tiled = tiled.chain(pair.iter().rev().map(|row| (row.clone(), side))).collect();
    let inside = |tile: &Group, _| {
        let (depth, mut promotions) = (tile.depth(), Vec::new());
        let time = group.scop.space.tuple(depth + 2);
        let leaves = tile.enter_all(&pair)?.with_order(body.clone()).unchanged();
        let leaves = leaves.filter_map_leaves(&mut |leaf| -> Result<_> {
            let mut leaf = leaf.clone();
            let statement = leaf.statement;
            let Some(member) = tile.members.iter().find(|it| it.statement == statement) else {
                return Ok(Some(leaf));
            };
            for source in found.sources.iter().filter(|(own, _)| own.statement == statement) {
                let place = |at: usize| -> Result<_> {
                    let tile = tile::counter(member, &time, pair[at].of(statement), side)?;
                    Ok(time.coordinate(depth + at).sub(&tile.scale(side)))
                };
                let slot = time.function(&[place(1)?, place(0)?]);
                // Rows an odd number of cache lines apart share no cache set.
                let extents = [side, side + (CACHE_LINE / bytes(source)).max(1)];
                let accesses = [source.1];
                promotions.push(promotion(
                    lowering, group.scop, &mut leaf, &accesses, depth, &slot, &extents,
                )?);
            }
            Ok(Some(leaf))
        })?;
        let nest = Node::sequence(leaves.into_iter().collect());
        let nest = nest.in_loop(LoopKind::Sequential).in_loop(LoopKind::Sequential);
        Ok(nest.in_promotions(promotions))
    };
    tile::tiles(lowering, group, tiled, around, &inside).map(Some)
}

impl Transposition {
    fn find(group: &Group, rows: &[Row], body: &Order) -> Result<Option<Transposition>> {
        let is_inside =
            |member: &Member| group.statement(member).depth() == group.depth() + rows.len();
        if rows.len() < 2 || !body.is_straight() || !group.members.iter().all(is_inside) {
            return Ok(None);
        }
        for row in rows {
            if group.carries(row)? || interchange::is_short(group, row)? {
                return Ok(None);
            }
        }
        let Some(across) = interchange::innermost(group, rows, body)? else { return Ok(None) };
        let (mut along, mut sources) = (None, Vec::new());
        for member in &group.members {
            let motions = (0..rows.len()).map(|at| interchange::motions(group, member, rows, at));
            let Some(motions) = motions.collect::<Result<Option<Vec<_>>>>()? else {
                return Ok(None);
            };
            for (index, access) in group.statement(member).accesses.iter().enumerate() {
                if motions[across][index] != Motion::Far {
                    continue;
                }
                let follows =
                    |&at: &usize| matches!(motions[at][index], Motion::Unit | Motion::Short);
                match (0..rows.len()).find(follows) {
                    Some(at) if *along.get_or_insert(at) == at && is_source(group, access) => {
                        sources.push((member.clone(), index));
                    }
                    _ => return Ok(None),
                }
            }
        }
        let Some(along) = along.filter(|_| sources.len() <= MOST_SOURCES) else { return Ok(None) };
        for at in [across, along] {
            if group.extent(&sources[0].0, &rows[at])?.is_none_or(|it| it.typical < SIDES.0) {
                return Ok(None);
            }
        }
        Ok(Some(Transposition { across, along, sources }))
    }
}

/// Whether the access always reads one whole element of an array that the group does not write.
fn is_source(group: &Group, access: &Access) -> bool {
    let mut accesses = group.members.iter().flat_map(|member| &group.statement(member).accesses);
    is_promotable(group.scop, access)
        && !access.conditional
        && !accesses.any(|other| other.writes && other.array == access.array)
}
