//! One cache tile of one product: its operands packed, and its loops over blocks.
//!
//! After the tile's own counters, time has six more: the block's row and column, the term, and
//! within the block the row, the vector and the lane.

use super::product::Product;
use super::registers::Block;
use super::shape::Shape;
use crate::plan::{Holds, Leaf, LoopKind, Node, Promotion};
use crate::transform::group::Group;
use crate::transform::lower::Lowering;
use crate::transform::order::Row;
use crate::transform::promote::promotion;
use crate::transform::tile;
use itertools::Itertools;
use polyloom_isl::{Aff, Dim, Result};

/// `group` holds the product alone, inside the loops over tiles.
pub fn build(
    lowering: &Lowering,
    group: &Group,
    rows: &[Row],
    product: &Product,
    shape: &Shape,
) -> Result<Node> {
    let Some(member) = group.members.first() else { return Ok(Node::Sequence(Vec::new())) };
    let statement = group.statement(member);
    let [down, across, along] = product.loops().map(|at| rows[at].of(product.statement));
    let (depth, columns) = (group.depth(), shape.columns());

    // The six counters are coordinates, not quotients, which keeps every later set free of divisions.
    let time = group.scop.space.tuple(depth + 6);
    let [block_row, block_column, term, row, vector, lane] =
        [0, 1, 2, 3, 4, 5].map(|at| time.coordinate(depth + at));
    let column = vector.scale(shape.lanes).add(&lane);
    let mut place = (0..depth).map(|at| time.coordinate(at)).collect_vec();
    place.extend([
        block_row.scale(shape.rows).add(&row),
        block_column.scale(columns).add(&column),
        term,
    ]);
    let counters =
        [member.time.as_slice(), &[down.clone(), across.clone(), along.clone()]].concat();
    let lengths = [shape.rows, shape.vectors, shape.lanes];
    let in_block = lengths.iter().zip(depth + 3..).fold(time.universe(), |set, (&length, at)| {
        set.lower_bound(Dim::Set, at, 0).upper_bound(Dim::Set, at, length - 1)
    });
    let runs =
        Leaf::new(product.statement, &member.domain, &member.domain.space().function(&counters))
            .runs;
    let runs = runs
        .detect_equalities()
        .coalesce()
        .preimage_domain(&time.function(&place))
        .intersect_domain(&in_block);
    let mut leaf = Leaf { statement: product.statement, runs, promoted: Vec::new() };

    let term_in_tile = time
        .coordinate(depth + 2)
        .sub(&tile::counter(member, &time, along, shape.tile_depth)?.scale(shape.tile_depth));
    let blocks_across = shape.tile_width / columns;
    let first_block = tile::counter(member, &time, across, shape.tile_width)?.scale(blocks_across);
    let element = |access: usize| &group.scop.array(statement.accesses[access].array).element;
    let result = element(product.accumulator[0]);
    let holds = |access: usize| match statement.scaled_read(access) {
        Some(node) => Holds::Computed(node.id),
        None if result.widens(element(access)) && shape.lanes > 1 => Holds::Widened(result.clone()),
        None => Holds::Elements,
    };
    let mut pack =
        |access: usize, depth: usize, slot: &[Aff], extents: &[i64]| -> Result<Promotion> {
            let promotion = promotion(
                lowering,
                group.scop,
                &mut leaf,
                &[access],
                depth,
                &time.function(slot),
                extents,
            )?;
            Ok(Promotion { holds: holds(access), ..promotion })
        };
    let block = Block::new(lowering, group, product, shape)?;
    // Every block row of the tile reads the column operands, and every block of a row its row operands.
    let (mut per_tile, mut per_row) = (Vec::new(), Vec::new());
    for &access in &product.column_operands {
        let slot = [block_column.sub(&first_block), term_in_tile.clone(), column.clone()];
        let packed = pack(access, depth, &slot, &[blocks_across, shape.tile_depth, columns])?;
        per_tile.push(Promotion { padded: block.pads(), ..packed });
    }
    for &(access, crosses) in &product.row_operands {
        let (term, row) = ((term_in_tile.clone(), shape.tile_depth), (row.clone(), shape.rows));
        let (outer, inner) = if crosses { (term, row) } else { (row, term) };
        if crosses || !matches!(holds(access), Holds::Elements) {
            per_row.push(pack(access, depth + 1, &[outer.0, inner.0], &[outer.1, inner.1])?);
        }
    }

    let block_row = block.build(leaf)?.in_loop(LoopKind::Sequential).in_promotions(per_row);
    Ok(block_row.in_loop(LoopKind::Sequential).in_promotions(per_tile))
}
