//! The sizes of time tiles, and the grids that are large enough for them.

use super::band::Stencil;
use crate::transform::group::Group;
use crate::transform::lower::Lowering;
use itertools::Itertools;
use polyloom_isl::Set;

/// The side of a tile in the outer axes, for two axes and for more. Wider tiles are fewer to share out.
const PLANE_WIDTH: i64 = 48;
const VOLUME_WIDTH: i64 = 16;
/// Rows this long repay starting a vector loop, and few grids of three axes have longer ones.
const VOLUME_ROW: i64 = 1024;
/// The time steps that a diamond spans at its widest, however far the stencil reaches.
const FEWEST_STEPS: i64 = 4;
/// The time steps of a tile that is no diamond.
const SKEWED_STEPS: i64 = 8;

pub struct Shape {
    /// For time or the diamond's face, and then for each axis.
    pub sizes: Vec<i64>,
    has_diamonds: bool,
    /// The least length of the first axis.
    shortest: i64,
}

impl Shape {
    pub fn choose(Lowering { machine, options, .. }: &Lowering, stencil: &Stencil) -> Shape {
        let [first_cache, second_cache, _] =
            machine.cache_bytes.map(|bytes| (bytes / stencil.point_bytes) as i64);
        let diamond = stencil.diamond.as_ref();
        let slope = diamond.map_or(1, |diamond| diamond.slope);
        let width = |usual: i64| {
            options.scaled(usual, false).max(FEWEST_STEPS * slope).div_euclid(slope) * slope
        };
        let mut sizes = match stencil.grid.positions.len() {
            1 => vec![width(first_cache); 2],
            // The front is half as deep as a diamond is wide. It may spill into the last cache,
            // which costs less than short rows do.
            2 => vec![
                width(PLANE_WIDTH),
                width(PLANE_WIDTH),
                options.scaled((4 * second_cache / width(PLANE_WIDTH)).max(VOLUME_ROW), true),
            ],
            axes => {
                [vec![width(VOLUME_WIDTH); axes], vec![options.scaled(VOLUME_ROW, true)]].concat()
            }
        };
        sizes.truncate(stencil.axes.len() + 1);
        if diamond.is_none() {
            sizes[0] = SKEWED_STEPS;
        }
        Shape { shortest: 2 * sizes[1], sizes, has_diamonds: diamond.is_some() }
    }

    /// The times of the loops around the group, at the sizes for which tiles pay.
    pub fn large_grids(&self, group: &Group, stencil: &Stencil) -> Set {
        let length = &stencil.grid.extents[0].formula;
        let sizes = length.ge_set(&length.domain_space().constant(self.shortest)).params();
        group.scop.space.tuple(group.depth()).universe().intersect_params(&sizes)
    }

    pub fn describe(&self) -> String {
        let kind = if self.has_diamonds { "diamond" } else { "skewed" };
        format!("{kind} tiles of {} across time steps", self.sizes.iter().join(" x "))
    }
}
