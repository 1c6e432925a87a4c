//! Time tiling for stencils. See `docs/time-tiling.md`.
//!
//! Time, and one skewed row per axis of the grid, form a permutable band that bounds the tiles.
//! Inside a tile the skew is not needed, and rows of the grid run as written.

mod band;
mod grid;
mod packed;
mod shape;
mod skew;
mod sweep;
mod wavefront;

use super::group::Group;
use super::lower::{Around, Lowering};
use super::order::Order;
use super::tile;
use crate::diag::Gain;
use crate::options::Tiling;
use crate::plan::Node;
use band::Stencil;
pub use band::point_bytes;
use packed::Packing;
use polyloom_isl::Result;
use shape::Shape;

/// Whether one of the group's outermost loops steps a stencil through time.
pub fn occurs(group: &Group) -> Result<bool> {
    let Order::Sequence(children) = &group.order else {
        return Ok(Stencil::find(group)?.is_some());
    };
    for child in children {
        if occurs(&group.only(&child.statements()))? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The group in time tiles, if it is a stencil. Grids too small for them run step by step.
pub fn apply(lowering: &Lowering, group: &Group, around: Around) -> Result<Option<Node>> {
    if around.tiled || lowering.options.tiling != Tiling::Auto {
        return Ok(None);
    }
    let Some(stencil) = Stencil::find(group)? else { return Ok(None) };
    let has_vectors = lowering.machine.vector_bytes > 0;
    let packing = Packing::find(group, &stencil)?.filter(|_| has_vectors);
    let shape = match &packing {
        Some(packing) => Shape::packed(packing),
        None => Shape::choose(lowering, &stencil),
    };
    let large = shape.large_grids(group, &stencil);
    let (tiled, small) = (group.during(&large)?, group.during(&large.complement())?);
    let mut versions = Vec::new();
    if !small.members.is_empty() {
        let alone = Around { threaded: true, tiled: true, ..around };
        versions.push(sweep::steps(lowering, &small, &stencil, alone)?);
    }
    if !tiled.members.is_empty() {
        lowering.note(group, Gain::TimeTiled, shape.describe());
        let inside = |tile: &Group, around| match &packing {
            Some(packing) => packing.build(lowering, tile),
            None if stencil.is_recurrent => wavefront::build(lowering, tile, &stencil, around),
            None => sweep::build(lowering, tile, &stencil, around),
        };
        versions.push(tile::tiles(lowering, &tiled, shape.tiled, around, &inside)?);
    }
    Ok(Some(Node::sequence(versions)))
}
