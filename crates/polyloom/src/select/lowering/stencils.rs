//! The sizes of time tiles, and the grids that are large enough for them.

use super::Lowering;
use crate::diag::Gain;
use crate::plan::Node;
use crate::target::machine::tuning::stencil::{
    FEWEST_STEPS, LONG_ROW, PLANE_WIDTH, SKEWED_LINE_STEPS, SKEWED_STEPS, SPILL, VOLUME_WIDTH,
    WAVEFRONT_ROWS,
};
use crate::transform::group::Group;
use crate::transform::recipes::stencil::{Sheared, Stencil};
use crate::transform::tile::Tiles;
use itertools::Itertools;
use polyloom_isl::Result;

/// The group in time tiles, if it is a stencil. Grids too small for them run step by step.
pub fn time_tiled(at: Lowering, group: &Group) -> Result<Option<Node>> {
    let Some(stencil) = Stencil::find(group)? else { return Ok(None) };
    let sheared = Sheared::find(group, &stencil)?.filter(|_| at.machine.vector_bytes > 0);
    let tiles = sheared.as_ref().map_or_else(|| tiles(at, group, &stencil), Sheared::tiles);
    // A recurrence gains inside a single tile.
    let shortest = match (&sheared, tiles[1].1) {
        (Some(_), width) => width,
        (None, width) if stencil.is_recurrent => 2 * width.min(PLANE_WIDTH),
        (None, width) => 2 * width,
    };
    let length = &stencil.grid.length.formula;
    let (large, small) =
        group.versions(&length.ge_set(&length.domain_space().constant(shortest)).params())?;
    let mut versions = Vec::new();
    if !small.members.is_empty() {
        let alone = Lowering { may_thread: false, tiled: true, ..at };
        versions.push(stencil.steps(&small, &|nest| alone.lower(nest))?);
    }
    if !large.members.is_empty() {
        let kind =
            if stencil.diamond.is_some() && sheared.is_none() { "diamond" } else { "skewed" };
        let sides = tiles.iter().map(|(_, size)| size).join(" x ");
        at.note(group, Gain::TimeTiled, format!("{kind} tiles of {sides} across time steps"));
        versions.push(at.tile(&large, tiles, |at, tile| match &sheared {
            Some(sheared) => {
                let text = "wavefronts run as vectors, in a sheared copy of the tile";
                at.note(tile, Gain::Wavefronts, text);
                sheared.tile(at.promoter, tile)
            }
            None if stencil.is_recurrent => {
                let text = format!("{WAVEFRONT_ROWS} recurrences advance together");
                at.note(tile, Gain::Wavefronts, text);
                stencil.wavefronts(tile, WAVEFRONT_ROWS, &|point| at.lower(point))
            }
            None => stencil.sweep(tile, &|nest| at.lower(nest)),
        })?);
    }
    Ok(Some(Node::sequence(versions)))
}

/// Time or the diamond's face, and then each axis.
fn tiles(Lowering { machine, options, .. }: Lowering, group: &Group, stencil: &Stencil) -> Tiles {
    let (bytes, axes) = (stencil.point_bytes(group), stencil.grid.positions.len());
    let [first_cache, second_cache, _] = machine.cache_bytes.map(|size| (size / bytes) as i64);
    let slope = stencil.diamond.as_ref().map_or(1, |diamond| diamond.slope);
    let width = |usual: i64| options.scaled(usual, false).max(FEWEST_STEPS * slope) / slope * slope;
    let mut sizes = match (axes, width(PLANE_WIDTH)) {
        (1, _) => vec![width(first_cache); 2],
        (2, side) => {
            vec![side, side, options.scaled((SPILL * second_cache / side).max(LONG_ROW), true)]
        }
        // Rows stay whole: they are short, and cutting them would make their bounds dear.
        _ => vec![width(VOLUME_WIDTH); axes],
    };
    if stencil.diamond.is_none() {
        sizes[0] = if axes == 1 { SKEWED_LINE_STEPS } else { SKEWED_STEPS };
    }
    let first = stencil.diamond.as_ref().map_or(&stencil.time, |face| &face.row);
    [first].into_iter().chain(&stencil.axes).cloned().zip(sizes).collect()
}
