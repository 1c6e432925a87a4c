//! Vector code for a tile of an in-place sweep over a plane.
//!
//! The points of a wavefront are independent, but each lies in another row. The tile therefore
//! works on a sheared copy of each grid, in which they are neighbours.

use super::band::Stencil;
use crate::cost::strides;
use crate::deps::AccessId;
use crate::diag::Gain;
use crate::model::scop::{Access, ArrayId};
use crate::plan::{Leaf, LoopKind, Node, Promoted, Promotion};
use crate::transform::group::{Group, Member};
use crate::transform::lower::Lowering;
use crate::transform::order::Row;
use crate::transform::promote::is_promotable;
use crate::transform::tile;
use itertools::Itertools;
use polyloom_isl::{Aff, Dim, Result};
use std::collections::BTreeMap;

/// The tile's time steps, rows and wavefronts. A wavefront is long enough that its first result has
/// been stored when the next begins, and the steps repay the copies.
pub const SIZES: [i64; 3] = [16, 64, 256];

/// Where each access lies in the copies. A slot is a wavefront and a row.
pub struct Packing {
    /// Time, the row and the wavefront.
    pub rows: [Row; 3],
    /// The element in row `x` and column `y` is on wavefront `y + shear * x`.
    shear: i64,
    /// How far the counters of the wavefront and the row run ahead of the slot, per time step.
    drift: [i64; 2],
    /// Each access's slot, less that of the counters.
    offsets: BTreeMap<ArrayId, Vec<(AccessId, [i64; 2])>>,
}

impl Packing {
    /// `None` unless all statements form one loop body, and what they write are scalars and grids
    /// that they reach at constant offsets.
    pub fn find(group: &Group, stencil: &Stencil) -> Result<Option<Packing>> {
        let ([across, along], true) = (&stencil.axes[..], stencil.is_recurrent) else {
            return Ok(None);
        };
        let rows = [stencil.time.clone(), across.clone(), along.plus(across)];
        let (first, depth) = (group.members[0].statement, stencil.grid.depth);
        let [time, across, wave] = rows.each_ref().map(|row| row.of(first));
        let (across_slope, wave_slope) = (strides::slope(across)?, strides::slope(wave)?);
        let (&[.., across_drift, 1, 0], &[.., wave_drift, shear, 1]) =
            (&across_slope[..], &wave_slope[..])
        else {
            return Ok(None);
        };
        let mut packing = Packing {
            rows: rows.clone(),
            shear,
            drift: [wave_drift, across_drift],
            offsets: BTreeMap::new(),
        };
        let mut left_at_home = Vec::new();
        for member in &group.members {
            let (statement, model) = (group.statement(member), group.scop.statement(first));
            let mut is_alike = statement.depth() == depth
                && statement.shared_loops(model) == depth
                && statement.domain.is_equal(&model.domain)?;
            for row in &rows {
                is_alike = is_alike && row.of(member.statement).plain_is_equal(row.of(first))?;
            }
            if !is_alike {
                return Ok(None);
            }
            for (index, access) in statement.accesses.iter().enumerate() {
                let id = AccessId { statement: member.statement, index };
                match packing.offset(group, access, &packing.centre(time, across, wave))? {
                    Some(offset) => {
                        packing.offsets.entry(access.array).or_default().push((id, offset))
                    }
                    None => left_at_home.push(access),
                }
            }
        }
        let is_private = |access: &Access| {
            group.scop.array(access.array).home.is_none()
                && group.scop.array(access.array).rank >= depth
        };
        let is_whole = left_at_home.iter().all(|access| {
            !packing.offsets.contains_key(&access.array) && (!access.writes || is_private(access))
        });
        Ok((is_whole && !packing.offsets.is_empty() && packing.clears_neighbours(group))
            .then_some(packing))
    }

    /// Whether a tile's copies hold no row that the tiles running beside it write. Those lie one
    /// step's drift away, which is too near for a read that reaches back over several steps.
    fn clears_neighbours(&self, group: &Group) -> bool {
        self.offsets.values().all(|accesses| {
            let writes = accesses.iter().filter(|(id, _)| id.of(group.scop).writes);
            let mut pairs = writes.cartesian_product(accesses);
            pairs.all(|((_, [_, written]), (_, [_, row]))| (row - written).abs() <= self.drift[1])
        })
    }

    /// The slot, before the tile's corner is taken off, that these counters stand at.
    fn centre(&self, time: &Aff, across: &Aff, wave: &Aff) -> [Aff; 2] {
        [wave.sub(&time.scale(self.drift[0])), across.sub(&time.scale(self.drift[1]))]
    }

    fn offset(
        &self,
        group: &Group,
        access: &Access,
        centre: &[Aff; 2],
    ) -> Result<Option<[i64; 2]>> {
        let has_home = group.scop.array(access.array).home.is_some();
        let is_plain = has_home && is_promotable(group.scop, access) && !access.conditional;
        let Some(&[row, column]) = access.affine_subscripts().filter(|_| is_plain).as_deref()
        else {
            return Ok(None);
        };
        let ([(_, row)], [(_, column)]) = (&row.pieces()?[..], &column.pieces()?[..]) else {
            return Ok(None);
        };
        let offsets = [column.add(&row.scale(self.shear)).sub(&centre[0]), row.sub(&centre[1])];
        if !offsets[0].is_constant()? || !offsets[1].is_constant()? {
            return Ok(None);
        }
        let [wave, row] = [offsets[0].constant().to_i64()?, offsets[1].constant().to_i64()?];
        Ok((wave.abs().max(row.abs()) <= SIZES[1]).then_some([wave, row]))
    }

    pub fn build(&self, lowering: &Lowering, tile: &Group) -> Result<Node> {
        lowering.note(
            tile,
            Gain::Wavefronts,
            "wavefronts run as vectors, in a sheared copy of the tile",
        );
        let [time, across, wave] = self.rows.clone();
        let point = tile.enter_all(&[time, wave, across])?;
        let members =
            point.members.iter().sorted_by_key(|member| &point.statement(member).position);
        let mut leaves = members.map(Member::leaf).collect_vec();
        let mut promotions = Vec::new();
        for (&array, accesses) in &self.offsets {
            promotions.push(self.promotion(
                lowering.promotion_id(),
                tile,
                array,
                accesses,
                &mut leaves,
            )?);
        }
        let body = Node::sequence(leaves.into_iter().map(Node::Leaf).collect());
        let loops = [LoopKind::Independent, LoopKind::Sequential, LoopKind::Sequential]
            .into_iter()
            .fold(body, Node::in_loop);
        Ok(loops.in_promotions(promotions))
    }

    /// The copy of one grid, through which `leaves` now make these accesses.
    fn promotion(
        &self,
        id: usize,
        tile: &Group,
        array: ArrayId,
        accesses: &[(AccessId, [i64; 2])],
        leaves: &mut [Leaf],
    ) -> Result<Promotion> {
        let depth = tile.depth();
        let reach = |at: usize| {
            accesses.iter().map(|(_, offset)| offset[at]).minmax().into_option().unwrap_or_default()
        };
        let lag = |at: usize| self.drift[at] * (SIZES[0] - 1);
        let extents = [0, 1].map(|at| SIZES[2 - at] + lag(at) + reach(at).1 - reach(at).0);
        let corner = |counters: usize| -> Result<[Aff; 2]> {
            let (member, space) = (&tile.members[0], tile.scop.space.tuple(counters));
            let start = |at: usize| {
                tile::counter(member, &space, self.rows[at].of(member.statement), SIZES[at])
                    .map(|number| number.scale(SIZES[at]))
            };
            let centre = self.centre(&start(0)?, &start(1)?, &start(2)?);
            Ok([0, 1].map(|at| centre[at].add_constant(reach(at).0 - lag(at))))
        };

        let time = tile.scop.space.tuple(depth + 3);
        let centre = self.centre(
            &time.coordinate(depth),
            &time.coordinate(depth + 2),
            &time.coordinate(depth + 1),
        );
        let origin = corner(depth + 3)?;
        for leaf in &mut *leaves {
            for (access, offset) in
                accesses.iter().filter(|(access, _)| access.statement == leaf.statement)
            {
                let slot = time.function(
                    &[0, 1].map(|at| centre[at].add_constant(offset[at]).sub(&origin[at])),
                );
                leaf.promoted.push(Promoted { access: access.index, promotion: id, slot });
            }
        }

        let (space, origin) = (tile.scop.space.tuple(depth + 2), corner(depth + 2)?);
        let [wave, row] = [0, 1].map(|at| space.coordinate(depth + at).add(&origin[at]));
        let running = leaves[0].runs.domain().remove_dims(Dim::Set, depth, 3).add_dims(Dim::Set, 2);
        let inside = (0..2).fold(running, |set, at| {
            set.lower_bound(Dim::Set, depth + at, 0).upper_bound(
                Dim::Set,
                depth + at,
                extents[at] - 1,
            )
        });
        let touched = accesses.iter().map(|(access, _)| access.touched(tile.scop).range());
        let existing =
            touched.fold(tile.scop.space.tuple(2).empty(), |all, next| all.union(&next).coalesce());
        let element = space.function(&[row.clone(), wave.sub(&row.scale(self.shear))]).to_map();
        let slots = element.intersect_domain(&inside).intersect_range(&existing);
        let store = accesses.iter().any(|(access, _)| access.of(tile.scop).writes);
        Ok(Promotion { store, ..Promotion::new(id, array, &extents, slots) })
    }
}
