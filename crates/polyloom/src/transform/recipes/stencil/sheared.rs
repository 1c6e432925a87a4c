//! Vector code for a tile of an in-place sweep over a plane.
//!
//! The points of a wavefront are independent, but each lies in another row. So each grid is
//! promoted to a sheared copy, in which they are neighbours: a slot is a wavefront and a row.

use super::Stencil;
use crate::cost::strides;
use crate::deps::AccessId;
use crate::model::scop::{Access, ArrayId};
use crate::plan::{LoopKind, Node, Promotion};
use crate::target::tuning::stencil::SHEARED_TILE;
use crate::transform::promote::{Reference, is_plain};
use crate::transform::{Fallible, Group, Promoter, Row, Tiles, retime, tile};
use itertools::Itertools;
use polyloom_isl::{Aff, Dim, Result, Space};
use std::collections::BTreeMap;

/// The accesses of one grid, each with its slot less that of the counters.
type Offsets = BTreeMap<AccessId, [i64; 2]>;

pub struct Sheared {
    /// Time, the row and the wavefront.
    rows: [Row; 3],
    /// The element in row `x` and column `y` is on wavefront `y + shear * x`.
    shear: i64,
    /// How far the counters of the wavefront and the row run ahead of the slot, per time step.
    drift: [i64; 2],
    grids: BTreeMap<ArrayId, Offsets>,
}

impl Sheared {
    /// `None` unless all statements form one loop body, and what they write are scalars and grids
    /// that they reach at constant offsets.
    pub fn find(group: &Group, stencil: &Stencil) -> Result<Option<Sheared>> {
        let ([across, along], true) = (&stencil.axes[..], stencil.is_recurrent) else {
            return Ok(None);
        };
        let rows = [stencil.time.clone(), across.clone(), along.plus(across)];
        let (scop, first, depth) = (group.scop, group.members[0].statement, stencil.grid.depth);
        let counters = rows.each_ref().map(|row| row.of(first).clone());
        let (&[.., row_drift, 1, 0], &[.., wave_drift, shear, 1]) =
            (&strides::slope(&counters[1])?[..], &strides::slope(&counters[2])?[..])
        else {
            return Ok(None);
        };
        let mut sheared =
            Sheared { rows, shear, drift: [wave_drift, row_drift], grids: BTreeMap::new() };
        let (centre, mut left_at_home) = (sheared.centre(&counters), Vec::new());
        for member in &group.members {
            let (statement, model) = (group.statement(member), scop.statement(first));
            let is_alike = statement.depth() == depth
                && statement.shared_loops(model) == depth
                && statement.domain.is_equal(&model.domain)?
                && sheared.rows.iter().try_all(|row| row.is_alike(member.statement, first))?;
            if !is_alike {
                return Ok(None);
            }
            for (index, access) in statement.accesses.iter().enumerate() {
                let is_grid = scop.array(access.array).home.is_some() && is_plain(scop, access);
                if is_grid && let Some(offset) = sheared.offset(access, &centre)? {
                    let id = AccessId { statement: member.statement, index };
                    sheared.grids.entry(access.array).or_default().insert(id, offset);
                } else {
                    left_at_home.push(access);
                }
            }
        }
        let may_stay = |access: &Access| {
            let array = scop.array(access.array);
            let is_private = array.home.is_none() && array.rank >= depth;
            !sheared.grids.contains_key(&access.array) && (!access.writes || is_private)
        };
        // A tile's copies may hold no row that the tiles running beside it write. Those lie one
        // step's drift away, which is too near for a read that reaches back over several steps.
        let clears_neighbours = |offsets: &Offsets| {
            let writes = offsets.iter().filter(|(id, _)| id.of(scop).writes);
            let mut pairs = writes.cartesian_product(offsets.values());
            pairs.all(|((_, [_, written]), [_, row])| (row - written).abs() <= row_drift)
        };
        let fits = !sheared.grids.is_empty()
            && left_at_home.into_iter().all(may_stay)
            && sheared.grids.values().all(clears_neighbours);
        Ok(fits.then_some(sheared))
    }

    /// The slot, before the tile's corner is taken off, that the counters of the `rows` stand at.
    fn centre(&self, [time, row, wave]: &[Aff; 3]) -> [Aff; 2] {
        [wave.sub(&time.scale(self.drift[0])), row.sub(&time.scale(self.drift[1]))]
    }

    fn offset(&self, access: &Access, centre: &[Aff; 2]) -> Result<Option<[i64; 2]>> {
        let Some(&[row, column]) = access.affine_subscripts().as_deref() else { return Ok(None) };
        let ([(_, row)], [(_, column)]) = (&row.pieces()?[..], &column.pieces()?[..]) else {
            return Ok(None);
        };
        let offsets = [column.add(&row.scale(self.shear)).sub(&centre[0]), row.sub(&centre[1])];
        if !offsets.iter().try_all(Aff::is_constant)? {
            return Ok(None);
        }
        let [wave, row] = [offsets[0].constant().to_i64()?, offsets[1].constant().to_i64()?];
        Ok((wave.abs().max(row.abs()) <= SHEARED_TILE[1]).then_some([wave, row]))
    }

    pub fn tiles(&self) -> Tiles {
        self.rows.iter().cloned().zip(SHEARED_TILE).collect()
    }

    /// The code of one of those tiles, in which the rows of a wavefront are the innermost loop.
    pub fn tile(&self, promoter: &Promoter, tile: &Group) -> Result<Node> {
        let [time, row, wave] = &self.rows;
        let members = tile.members.iter().sorted_by_key(|member| &tile.statement(member).position);
        let leaves = members.map(|it| Node::Leaf(it.inside(time).inside(wave).inside(row).leaf()));
        let mut body = Node::sequence(leaves.collect());
        let copies =
            self.grids.values().map(|offsets| self.copy(promoter, tile, offsets, &mut body));
        let copies: Vec<Promotion> = copies.try_collect()?;
        Ok(retime::in_sequential_loops(body.in_loop(LoopKind::Independent), 2)
            .in_promotions(copies))
    }

    /// Promotes one grid to the box of slots that the tile's steps drift over.
    fn copy(
        &self,
        promoter: &Promoter,
        tile: &Group,
        offsets: &Offsets,
        body: &mut Node,
    ) -> Result<Promotion> {
        let (scop, depth) = (tile.scop, tile.depth());
        let reach = |at: usize| {
            offsets.values().map(|it| it[at]).minmax().into_option().unwrap_or_default()
        };
        let least = [0, 1].map(|at| reach(at).0 - self.drift[at] * (SHEARED_TILE[0] - 1));
        let extents = [0, 1].map(|at| SHEARED_TILE[2 - at] + reach(at).1 - least[at]);
        let corner = |time: &Space| -> Result<[Aff; 2]> {
            let start = |at: usize| {
                let number = tile::number(&tile.members[0], time, &self.rows[at], SHEARED_TILE[at]);
                number.map(|number| number.scale(SHEARED_TILE[at]))
            };
            let centre = self.centre(&[start(0)?, start(1)?, start(2)?]);
            Ok([0, 1].map(|at| centre[at].add_constant(least[at])))
        };

        let time = scop.space.tuple(depth + 3);
        let (centre, origin) =
            (self.centre(&[0, 2, 1].map(|at| time.coordinate(depth + at))), corner(&time)?);
        let placed = |it: &Reference<'_>| {
            [0, 1].map(|at| centre[at].add_constant(offsets[&it.id][at]).sub(&origin[at]))
        };
        let references = promoter.references(body, |id| offsets.contains_key(&id));
        let references = references.iter().map(|it| it.through(&placed(it))).collect_vec();

        let cell = scop.space.tuple(depth + 2);
        let origin = corner(&cell)?;
        let [wave, row] = [0, 1].map(|at| cell.coordinate(depth + at).add(&origin[at]));
        let element = cell.function(&[row.clone(), wave.sub(&row.scale(self.shear))]).to_map();
        let running = body.leaves()[0].runs.domain().remove_dims(Dim::Set, depth, 3);
        let cells = retime::boxed(running.add_dims(Dim::Set, 2), depth, &extents);
        let touched = offsets.keys().map(|id| id.touched(scop).range());
        let existing =
            touched.fold(scop.space.tuple(2).empty(), |all, it| all.union(&it).coalesce());
        let slots = element.intersect_domain(&cells).intersect_range(&existing);
        promoter.promote(body, &references, &extents, slots)
    }
}
