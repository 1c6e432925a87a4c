//! Which stencils gain from time tiles, how large those are, and the grids that are large enough for them.

use super::Lowering;
use crate::diag::Gain;
use crate::ir::types::TypeKind;
use crate::model::scop::Array;
use crate::plan::Node;
use crate::target::tuning::stencil::{
    FEWEST_STEPS, LONG_ROW, PLANE_WIDTH, SKEWED_LINE_STEPS, SKEWED_STEPS, SPILL, VOLUME_WIDTH,
    WAVEFRONT_ROWS,
};
use crate::transform::recipes::stencil::{Sheared, Stencil};
use crate::transform::{Fallible, Group, Order, Tiles};
use itertools::Itertools;
use polyloom_isl::Result;

/// Whether one of the group's outermost loops steps a stencil through time.
pub fn has_stencil(group: &Group) -> Result<bool> {
    match group.order {
        Order::Sequence(_) => group.parts().iter().try_any(has_stencil),
        _ => Ok(promising(group)?.is_some()),
    }
}

fn promising(group: &Group) -> Result<Option<Stencil>> {
    let Some(stencil) = Stencil::find(group)? else { return Ok(None) };
    // Integer recurrences are too quick for anything to be gained by overlapping them.
    let is_slow = group.accesses().filter(|access| access.writes).any(|write| {
        matches!(
            group.scop.array(write.array).element.kind,
            TypeKind::Float(_) | TypeKind::Complex(_)
        )
    });
    // Points that exchange nothing along the first axis are better shared out whole.
    Ok(((is_slow || !stencil.is_recurrent) && group.carries(&stencil.axes[0])?).then_some(stencil))
}

/// The group in time tiles, if it is a stencil. Grids too small for them run step by step.
pub fn time_tiled(at: Lowering, group: &Group) -> Result<Option<Node>> {
    let Some(stencil) = promising(group)? else { return Ok(None) };
    let sheared = Sheared::find(group, &stencil)?.filter(|_| at.machine.vector_bytes > 0);
    let (kind, tiles) = match &sheared {
        Some(sheared) => ("skewed", sheared.tiles()),
        None => tiles(at, group, &stencil)?,
    };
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
        let sides = tiles.iter().map(|(_, size)| size).join(" x ");
        match overwrites_a_grid(group)? {
            true => at.note(
                group,
                Gain::TimeTiled,
                format!("{kind} tiles of {sides} across time steps"),
            ),
            false => at.note(group, Gain::Tiled, format!("{kind} tiles of {sides}")),
        }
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

/// Otherwise it fills a table once, and its outer loop is an axis like the others, not time.
fn overwrites_a_grid(group: &Group) -> Result<bool> {
    let is_grid = |array: &Array| array.rank > 0 && array.home.is_some();
    let writes = group.accesses().filter(|it| it.writes && is_grid(group.scop.array(it.array)));
    writes.try_any(|write| Ok(!write.relation.is_injective()?))
}

/// What the tiles are called, and their rows: time or the diamond's face, and then each axis.
fn tiles(at: Lowering, group: &Group, stencil: &Stencil) -> Result<(&'static str, Tiles)> {
    let (Lowering { machine, options, .. }, diamond) = (at, stencil.diamond(group)?);
    let (bytes, axes) = (stencil.point_bytes(group), stencil.grid.positions.len());
    let [first_cache, second_cache, _] = machine.cache_bytes.map(|size| (size / bytes) as i64);
    let slope = diamond.as_ref().map_or(1, |diamond| diamond.slope);
    let width = |usual: i64| options.scaled(usual, false).max(FEWEST_STEPS * slope) / slope * slope;
    let mut sizes = match (axes, width(PLANE_WIDTH)) {
        (1, _) => vec![width(first_cache); 2],
        (2, side) => {
            vec![side, side, options.scaled((SPILL * second_cache / side).max(LONG_ROW), true)]
        }
        // Rows stay whole: they are short, and cutting them would make their bounds dear.
        _ => vec![width(VOLUME_WIDTH); axes],
    };
    let (kind, first) = match diamond {
        Some(face) => ("diamond", face.row),
        None => {
            sizes[0] = if axes == 1 { SKEWED_LINE_STEPS } else { SKEWED_STEPS };
            ("skewed", stencil.time.clone())
        }
    };
    Ok((kind, [first].into_iter().chain(stencil.axes.iter().cloned()).zip(sizes).collect()))
}
