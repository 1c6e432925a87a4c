//! The sizes of a product's register block and cache tile.

use super::product::Product;
use crate::cost::machine::Machine;
use crate::transform::fuse::PRODUCT_ROWS;

pub struct Shape {
    /// A block is `rows` by `vectors` registers.
    pub rows: i64,
    pub vectors: i64,
    pub lanes: i64,
    /// A tile's rows, columns and terms, each a whole number of blocks.
    pub tile_height: i64,
    pub tile_width: i64,
    pub tile_depth: i64,
}

impl Shape {
    /// An `entangled` product has tiles on a diagonal that cannot be blocked, so its tiles are
    /// small cubes.
    pub fn choose(machine: &Machine, product: &Product, entangled: bool) -> Shape {
        // The registers that the block leaves hold operands and a product on its way to being added.
        let (rows, vectors) = match (machine.registers, product.lanes) {
            (32.., 2..) => (8, 3),
            (_, 2..) if product.column_operands.len() == 1 => (6, 2),
            _ => (4, 2),
        };
        let columns = vectors * product.lanes;
        let whole = |size: i64, unit: i64| (size / unit).max(1) * unit;
        let (tile_height, tile_width, tile_depth) = if entangled {
            let side = whole(96, num_integer::lcm(rows, columns));
            (side, side, side)
        } else {
            // The packed operands take at most half of the second cache.
            let operands = product.column_operands.len() as i64;
            let elements = machine.cache_bytes[1] as i64 / 2 / product.element_bytes / operands;
            let depth = (elements / 96).clamp(64, 256) / 32 * 32;
            (4 * PRODUCT_ROWS, whole((elements / depth).min(96), columns), depth)
        };
        Shape { rows, vectors, lanes: product.lanes, tile_height, tile_width, tile_depth }
    }

    pub fn columns(&self) -> i64 {
        self.vectors * self.lanes
    }

    pub fn describe(&self) -> String {
        let Shape { rows, tile_height, tile_width, tile_depth, .. } = self;
        format!(
            "blocks of {rows} x {} results in registers, in tiles of {tile_height} x {tile_width} x {tile_depth}",
            self.columns()
        )
    }
}
