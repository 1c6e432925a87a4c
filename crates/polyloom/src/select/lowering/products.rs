//! The sizes of a product's register block and cache tile, and the problems that are too flat for them.

use super::Lowering;
use crate::cost::sizes::Extent;
use crate::cost::strides;
use crate::diag::Gain;
use crate::plan::Node;
use crate::target::tuning::product::{
    BLOCKS_ACROSS, FEWEST_ROWS, LARGE_BLOCK, MEDIUM_BLOCK, NARROW_TILE, SERIAL_TILE, SMALL_BLOCK,
    TERMS, THREADED_TILE,
};
use crate::transform::Group;
use crate::transform::recipes::product::{Blocking, Product, Products};
use itertools::Itertools;
use polyloom_isl::{Result, Set};

/// Twice the registers of any target, and as many of the widest vectors as the output keeps in one array.
const MOST_VECTORS: i64 = 64;

/// The group in cache tiles with its products blocked, if its outermost band holds any.
pub fn blocked(at: Lowering, group: &Group) -> Result<Option<Node>> {
    let Some(products) = Products::find(group, at.machine)? else { return Ok(None) };
    let blocking = blocking(at, &products.each[0], products.is_entangled(group)?);
    let (rows, columns) = (blocking.rows, blocking.vectors * products.each[0].lanes);
    let sides = blocking.tile.iter().join(" x ");
    let text = format!("blocks of {rows} x {columns} results in registers, in tiles of {sides}");
    let statements = products.each.iter().map(|product| product.statement).collect_vec();
    at.note(&group.only(&statements), Gain::RegisterBlocked, text);
    let tiled = |group: &Group| {
        Lowering { blocked: true, ..at }.tile(group, products.tiles(&blocking), |at, tile| {
            products.tile(at.promoter, tile, &blocking, &|rest| at.lower(rest))
        })
    };
    let Some(sizes) = with_few_rows(group, &products)? else { return tiled(group).map(Some) };
    let (flat, others) = group.versions(&sizes)?;
    Ok(Some(Node::Sequence(vec![flat.as_written().unchanged(), tiled(&others)?])))
}

fn blocking(
    Lowering { machine, options, .. }: Lowering,
    product: &Product,
    is_entangled: bool,
) -> Blocking {
    let operands = product.column_operands.len() as i64;
    let usual = match (machine.registers, product.lanes) {
        (32.., 2..) => LARGE_BLOCK,
        (_, 2..) if operands == 1 => MEDIUM_BLOCK,
        _ => SMALL_BLOCK,
    };
    let (rows, vectors) = options.register_block.map_or(usual, |block| block.map(i64::from).into());
    let vectors = vectors.min(MOST_VECTORS / rows);
    let (columns, given) =
        (vectors * product.lanes, options.block_tile.map(|it| it.map(i64::from)));
    let whole = |size: i64, unit: i64| (size / unit).max(1) * unit;
    if is_entangled {
        let side = given.map_or(NARROW_TILE, |[_, width, _]| width);
        return Blocking { rows, vectors, tile: [whole(side, num_integer::lcm(rows, columns)); 3] };
    }
    let [height, width, terms] = given.unwrap_or_else(|| {
        // The packed operands take at most half of the second cache.
        let elements = machine.cache_bytes[1] as i64 / 2 / product.element_bytes / operands;
        let terms = whole((elements / NARROW_TILE).clamp(TERMS.0, TERMS.1), TERMS.2);
        let (height, widest) = if options.serial { SERIAL_TILE } else { THREADED_TILE };
        [height, (BLOCKS_ACROSS * columns).clamp(NARROW_TILE, widest).min(elements / terms), terms]
    });
    Blocking { rows, vectors, tile: [whole(height, rows), whole(width, columns), terms] }
}

/// The sizes with too few rows to repay packing. `None` unless the rows have a size of their own,
/// and the text already runs along them.
fn with_few_rows(group: &Group, Products { rows, each }: &Products) -> Result<Option<Set>> {
    let (member, loops) = (group.member(each[0].statement), each[0].loops.map(|at| &rows[at]));
    if strides::slope(loops[1].of(member.statement))?.last().is_none_or(|&step| step == 0) {
        return Ok(None);
    }
    let extents: Vec<Extent> =
        loops.iter().map(|row| group.extent(member, row)).flatten_ok().try_collect()?;
    let [height, width, terms] = &extents[..] else { return Ok(None) };
    let slope = |extent: &Extent| extent.formula.coefficients().map(|all| all.parameters);
    if height.constant()?.is_some() || [slope(width)?, slope(terms)?].contains(&slope(height)?) {
        return Ok(None);
    }
    Ok(Some(height.formula.lt_set(&height.formula.domain_space().constant(FEWEST_ROWS)).params()))
}
