//! Blocked transposition: a nest that writes along rows what it reads along columns.
//!
//! Both loops are tiled, and each tile of a source is promoted to a copy that fits the second
//! cache. Read in place, its columns would evict each other wherever rows are a power of two apart.

use super::is_short;
use crate::cost::strides::Motion;
use crate::deps::AccessId;
use crate::model::scop::Access;
use crate::plan::Node;
use crate::target::tuning::CACHE_LINE_BYTES;
use crate::transform::promote::is_plain;
use crate::transform::{Band, Fallible, Group, Promoter, Row, Tiles, retime, tile};
use polyloom_isl::Result;

pub struct Transposition {
    /// The loops that take no part.
    outer: Vec<Row>,
    /// The loop that follows the sources' rows, and inside it the one that crosses them.
    pub pair: Band,
    /// The reads that cross rows.
    pub sources: Vec<AccessId>,
}

/// Whether the band is all the group's loops, two or more, and each is long and carries nothing.
pub fn is_pointwise(group: &Group, Band { rows, body }: &Band) -> Result<bool> {
    Ok(rows.len() > 1
        && body.is_straight()
        && group.statements().all(|statement| statement.depth() == group.depth() + rows.len())
        && !rows.iter().try_any(|row| Ok(group.carries(row)? || is_short(group, row)?))?)
}

impl Transposition {
    /// The transposition in a pointwise band, whose loop `across` is to go innermost.
    pub fn find(group: &Group, Band { rows, body }: Band, across: usize) -> Result<Option<Self>> {
        let is_source = |access: &Access| {
            is_plain(group.scop, access)
                && !group.accesses().any(|other| other.writes && other.array == access.array)
        };
        let (mut along, mut sources) = (None, Vec::new());
        for member in &group.members {
            let motions = (0..rows.len()).map(|at| group.motions(member, &rows, at));
            let Some(motions) = motions.collect::<Result<Option<Vec<_>>>>()? else {
                return Ok(None);
            };
            let accesses = group.statement(member).accesses.iter().enumerate();
            for (index, access) in accesses.filter(|&(at, _)| motions[across][at] == Motion::Far) {
                match motions
                    .iter()
                    .position(|it| matches!(it[index], Motion::Unit | Motion::Short))
                {
                    Some(at) if *along.get_or_insert(at) == at && is_source(access) => {
                        sources.push(AccessId { statement: member.statement, index });
                    }
                    _ => return Ok(None),
                }
            }
        }
        let Some(along) = along else { return Ok(None) };
        let outer = (0..rows.len()).filter(|&at| at != across && at != along);
        let outer = outer.map(|at| rows[at].clone()).collect();
        let pair = Band { rows: vec![rows[along].clone(), rows[across].clone()], body };
        Ok(Some(Transposition { outer, pair, sources }))
    }

    pub fn tiles(&self, side: i64) -> Tiles {
        let square = self.pair.rows.iter().rev().map(|row| (row.clone(), side));
        self.outer.iter().map(|row| (row.clone(), 1)).chain(square).collect()
    }

    /// The code of one of those tiles.
    pub fn tile(&self, promoter: &Promoter, tile: &Group, side: i64) -> Result<Node> {
        let (mut body, depth, mut copies) = (tile.leaves(&self.pair)?, tile.depth(), Vec::new());
        for source in promoter.references(&body, |id| self.sources.contains(&id)) {
            let (member, time) = (tile.member(source.id.statement), source.time());
            let place = |at: usize| {
                let number = tile::number(member, &time, &self.pair.rows[at], side);
                number.map(|number| time.coordinate(depth + at).sub(&number.scale(side)))
            };
            // Rows an odd number of cache lines apart share no cache set.
            let extents = [side, side + (CACHE_LINE_BYTES / element_bytes(tile, source.id)).max(1)];
            let source = source.through(&[place(1)?, place(0)?]);
            copies.push(promoter.pack(&mut body, &[source], &extents, depth)?);
        }
        Ok(retime::in_sequential_loops(body, 2).in_promotions(copies))
    }
}

pub fn element_bytes(group: &Group, source: AccessId) -> i64 {
    group.scop.array(source.of(group.scop).array).element.bytes().map_or(8, |it| it.max(1) as i64)
}
