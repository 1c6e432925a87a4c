//! One cache tile of one product: its operands packed, and blocks of results held in registers.
//!
//! After the tile's own counters, time has six more: the block's row and column, the term, and
//! within the block the row, the vector and the lane.

use super::product::Product;
use super::shape::Shape;
use crate::model::scop::Statement;
use crate::plan::{Leaf, LoopKind, Node, Stage, Staged};
use crate::transform::group::{Group, Row};
use crate::transform::lower::Lowering;
use crate::transform::split;
use itertools::Itertools;
use polyloom_isl::{Aff, Dim, Map, MultiAff, Result};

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
    let mut leaf = Leaf { statement: product.statement, runs, staged: Vec::new() };

    let origin = |size: i64, counter: &Aff| -> Result<Aff> {
        let tiles = counter.scale_down(size).floor();
        let at = member.time.iter().position(|outer| outer.plain_is_equal(&tiles) == Ok(true));
        match at {
            Some(at) => Ok(time.coordinate(at)),
            // A wavefront's counter is the sum of two tile counters.
            None => Ok(time
                .coordinate(wavefront(member, &tiles)?)
                .sub(&time.coordinate(wavefront(member, &tiles)? + 1))),
        }
    };
    let term_in_tile =
        time.coordinate(depth + 2).sub(&origin(shape.tile_depth, along)?.scale(shape.tile_depth));
    let (blocks_down, blocks_across) = (shape.tile_height / shape.rows, shape.tile_width / columns);
    let panel = |block: &Aff, first: Aff, count: i64| block.sub(&first.scale(count));
    let column_slot = [
        panel(&block_column, origin(shape.tile_width, across)?, blocks_across),
        term_in_tile.clone(),
        column,
    ];
    let row_slot =
        [panel(&block_row, origin(shape.tile_height, down)?, blocks_down), term_in_tile, row];
    let packings = [
        (
            &product.column_operands,
            time.function(&column_slot),
            [blocks_across, shape.tile_depth, columns],
        ),
        (
            &product.crossing_row_operands,
            time.function(&row_slot),
            [blocks_down, shape.tile_depth, shape.rows],
        ),
    ];
    let mut packs = Vec::new();
    for (operands, slot, extents) in packings {
        for same in equal_accesses(statement, operands)? {
            packs.push(stage(lowering, group, &mut leaf, &same, depth, &slot, &extents)?);
        }
    }

    let whole_blocks = split::full(&leaf.runs.domain().coalesce(), &lengths)?;
    let is_convex = leaf.runs.domain().coalesce().basic_set_count()? == 1;
    let whole_blocks = if is_convex { whole_blocks } else { whole_blocks.space().empty() };
    let parts = split::around(&Node::Leaf(leaf), &whole_blocks)?;
    let mut terms = Vec::new();
    terms.extend(parts.before.map(|leaf| edge(leaf, shape)));
    if let Some(Node::Leaf(mut leaf)) = parts.steady {
        let slot = time.function(&[3, 4, 5].map(|at| time.coordinate(depth + at)));
        let block =
            stage(lowering, group, &mut leaf, &product.accumulator, depth + 2, &slot, &lengths)?;
        let lanes = if shape.lanes > 1 {
            LoopKind::Lanes(shape.lanes as usize)
        } else {
            LoopKind::Unrolled
        };
        let body = [lanes, LoopKind::Unrolled, LoopKind::Unrolled, LoopKind::Sequential]
            .into_iter()
            .fold(Node::Leaf(leaf), Node::in_loop);
        terms.push(Node::Stage(Stage { store: true, in_registers: true, ..block }, Box::new(body)));
    }
    terms.extend(parts.after.map(|leaf| edge(leaf, shape)));
    let blocks = Node::sequence(terms).in_loop(LoopKind::Sequential).in_loop(LoopKind::Sequential);
    Ok(packs.into_iter().fold(blocks, |body, pack| Node::Stage(pack, Box::new(body))))
}

/// The loop whose counter is `tiles` plus the next loop's counter.
fn wavefront(member: &crate::transform::group::Member, tiles: &Aff) -> Result<usize> {
    let is_front = |(front, next): (&Aff, &Aff)| {
        front.to_map().is_equal(&tiles.add(next).to_map()) == Ok(true)
    };
    let found = member.time.iter().tuple_windows().position(is_front);
    found.ok_or_else(|| polyloom_isl::Error::Failed("a product lies in no tile".into()))
}

/// The terms for which a block is not whole, with its vectors and lanes as one plain loop again.
fn edge(node: Node, shape: &Shape) -> Node {
    let Node::Leaf(leaf) = node else { return node };
    let Ok(depth) = leaf.runs.dim(Dim::In) else { return Node::Leaf(leaf) };
    let time = leaf.runs.space().tuple(depth - 1);
    let mut counters = (0..depth - 2).map(|at| time.coordinate(at)).collect_vec();
    let column = time.coordinate(depth - 2);
    counters.extend([column.scale_down(shape.lanes).floor(), column.modulo(shape.lanes)]);
    let old = time.function(&counters);
    let staged = leaf
        .staged
        .iter()
        .map(|staged| Staged { slot: staged.slot.pullback(&old), ..*staged })
        .collect();
    let leaf = Leaf {
        runs: leaf.runs.preimage_domain(&old).remove_redundancies().coalesce(),
        staged,
        ..leaf
    };
    [LoopKind::Independent, LoopKind::Sequential, LoopKind::Sequential]
        .into_iter()
        .fold(Node::Leaf(leaf), Node::in_loop)
}

/// The accesses, grouped by the element that they name.
fn equal_accesses(statement: &Statement, indices: &[usize]) -> Result<Vec<Vec<usize>>> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for &index in indices {
        let access = &statement.accesses[index];
        let is_same = |group: &&mut Vec<usize>| {
            let known = &statement.accesses[group[0]];
            known.array == access.array && known.relation.is_equal(&access.relation) == Ok(true)
        };
        match groups.iter_mut().find(is_same) {
            Some(group) => group.push(index),
            None => groups.push(vec![index]),
        }
    }
    Ok(groups)
}

/// A loaded stage at `depth`, through which the leaf now makes these accesses of one element.
fn stage(
    lowering: &Lowering,
    group: &Group,
    leaf: &mut Leaf,
    accesses: &[usize],
    depth: usize,
    slot: &MultiAff,
    extents: &[i64],
) -> Result<Stage> {
    let id = lowering.stage_id();
    leaf.staged.extend(accesses.iter().map(|&access| Staged {
        access,
        stage: id,
        slot: slot.clone(),
    }));
    let access = &group.scop.statement(leaf.statement).accesses[accesses[0]];
    let time = slot.domain_space();
    let outer = time.function(&(0..depth).map(|at| time.coordinate(at)).collect_vec());
    let slots: Map = leaf
        .runs
        .apply_range(&access.relation)
        .apply_domain(&outer.flat_range_product(slot).to_map());
    let extents =
        extents.iter().map(|&extent| group.scop.space.constant(extent).to_piecewise()).collect();
    Ok(Stage {
        id,
        array: access.array,
        extents,
        slots: slots.coalesce(),
        load: true,
        store: false,
        in_registers: false,
    })
}
