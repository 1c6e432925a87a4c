//! Time tiling for stencils. See `docs/time-tiling.md`.
//!
//! The scheduler has found a permutable band of time and one skewed row per axis of the grid.
//! Its rows bound the tiles. Inside a tile they are not needed, and rows of the grid run as written.

mod band;
mod diamond;
mod shape;
mod sweep;
mod wavefront;

use super::group::Group;
use super::lower::{Around, Lowering};
use super::tile;
use crate::options::Tiling;
use crate::plan::Node;
use band::Stencil;
use polyloom_isl::Result;
use shape::Shape;

/// The group in time tiles, if it is a stencil. Grids too small for them run as written.
pub fn apply(lowering: &Lowering, group: &Group, around: Around) -> Result<Option<Node>> {
    if around.tiled || lowering.options.tiling != Tiling::Auto {
        return Ok(None);
    }
    let Some(stencil) = Stencil::find(group)? else { return Ok(None) };
    let diamond = diamond::opposite_face(&stencil);
    let shape = Shape::choose(&lowering.machine, &stencil, diamond.as_ref());
    let large = shape.large_grids(group, &stencil);
    let (tiled, plain) = (group.during(&large)?, group.during(&large.complement())?);
    let mut versions = Vec::new();
    if !plain.members.is_empty() {
        versions.push(plain.as_written().unchanged());
    }
    if !tiled.members.is_empty() {
        lowering.note(group, "time-tiled", shape.describe());
        let first = diamond.map_or(stencil.time.clone(), |diamond| diamond.face);
        let axes = stencil.axes.iter().map(|axis| axis.row.clone());
        let rows = std::iter::once(first).chain(axes).zip(shape.sizes.iter().copied()).collect();
        let inside = |tile: &Group, around| match stencil.is_recurrent {
            true => wavefront::build(lowering, tile, &stencil, around),
            false => sweep::build(lowering, tile, &stencil, around),
        };
        versions.push(tile::tiles(lowering, &tiled, rows, around, &inside)?);
    }
    Ok(Some(Node::sequence(versions)))
}
