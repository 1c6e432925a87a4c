//! One cache tile of one product: its operands packed, and its results in blocks of registers.
//!
//! After the tile's own counters, time has six more: the block's row and column, the term, and
//! within the block the row, the vector and the lane.
//!
//! Where the edge of a rectangular domain cuts a block, its whole rows and then its vectors are
//! smaller blocks. A vector that is cut is padded, or else its columns are blocks. What remains
//! runs as plain loops.

use super::{Blocking, Product};
use crate::cost::strides;
use crate::plan::{Holds, LoopKind, Node, Promotion, Residence};
use crate::transform::split::{self, Parts};
use crate::transform::{Group, Promoter, Row as Loop, retime, tile};
use itertools::Itertools;
use polyloom_isl::{Aff, Dim, Result, Set};

/// `group` holds the product alone, inside the loops over tiles of the `band`.
pub fn tile(
    promoter: &Promoter,
    group: &Group,
    band: &[Loop],
    product: &Product,
    &Blocking { rows, vectors, tile: [_, width, terms] }: &Blocking,
) -> Result<Node> {
    let (member, depth, lanes) = (&group.members[0], group.depth(), product.lanes);
    let [down, across, along] = product.loops.map(|at| &band[at]);
    let mut leaf = member.inside(down).inside(across).inside(along).leaf();
    leaf.runs = leaf.runs.detect_equalities().coalesce();
    let mut body =
        retime::strip_mine(&Node::Leaf(leaf), depth, 3, &[(0, rows), (1, vectors), (1, lanes)])?;

    let time = group.scop.space.tuple(depth + 6);
    let [block, term, row, vector, lane] = [1, 2, 3, 4, 5].map(|at| time.coordinate(depth + at));
    let (columns, blocks) = (vectors * lanes, width / (vectors * lanes));
    let term = (term.sub(&tile::number(member, &time, along, terms)?.scale(terms)), terms);
    let block = (block.sub(&tile::number(member, &time, across, width)?.scale(blocks)), blocks);
    let (row, column) = ((row, rows), (vector.scale(lanes).add(&lane), columns));

    let statement = group.statement(member);
    let element = |access: usize| &group.scop.array(statement.accesses[access].array).element;
    let result = element(product.accumulator[0]);
    let holds = |access: usize| match statement.scaled_read(access) {
        Some(node) => Holds::Computed(node.id),
        None if result.widens(element(access)) && lanes > 1 => Holds::Widened(result.clone()),
        None => Holds::Elements,
    };
    let references = promoter.references(&body, |_| true);
    let mut pack = |access: usize, depth: usize, axes: &[&(Aff, i64)]| -> Result<Promotion> {
        let (slot, extents): (Vec<_>, Vec<_>) = axes.iter().map(|&axis| axis.clone()).unzip();
        let copy =
            promoter.pack(&mut body, &[references[access].through(&slot)], &extents, depth)?;
        Ok(Promotion { holds: holds(access), ..copy })
    };
    // Every row of blocks reads the column operands, and every block of a row its row operands.
    let is_box = strides::is_box(&statement.domain)?;
    let pads = is_box && product.can_repeat_columns;
    let (mut per_tile, mut per_row) = (Vec::new(), Vec::new());
    for &access in &product.column_operands {
        per_tile
            .push(Promotion { padded: pads, ..pack(access, depth, &[&block, &term, &column])? });
    }
    for &(access, crosses) in &product.row_operands {
        if crosses || !matches!(holds(access), Holds::Elements) {
            per_row.push(pack(
                access,
                depth + 1,
                &if crosses { [&term, &row] } else { [&row, &term] },
            )?);
        }
    }

    // The edges of a triangle come in so many kinds that blocks for each would double the code, and
    // the time to verify it.
    let edges: &[Nesting] = match (is_box, pads) {
        (false, _) => &[],
        (true, true) => &[ONE_ROW, ONE_VECTOR],
        _ if lanes > 1 && vectors > 1 => &[ONE_ROW, ONE_VECTOR, ONE_COLUMN],
        _ => &[ONE_ROW, ONE_COLUMN],
    };
    let block =
        Block { promoter, product, depth: depth + 2, lengths: [0, rows, vectors, lanes], pads };
    let row = block.build(&body, edges)?.in_loop(LoopKind::Sequential).in_promotions(per_row);
    Ok(row.in_loop(LoopKind::Sequential).in_promotions(per_tile))
}

const TERM: usize = 0;
const ROW: usize = 1;
const VECTOR: usize = 2;
const LANE: usize = 3;

/// An order of a block's counters. The elements inside the loop over terms are held in registers.
type Nesting = [usize; 4];
const WHOLE_BLOCK: Nesting = [TERM, ROW, VECTOR, LANE];
const ONE_ROW: Nesting = [ROW, TERM, VECTOR, LANE];
const ONE_VECTOR: Nesting = [VECTOR, TERM, ROW, LANE];
const ONE_COLUMN: Nesting = [VECTOR, LANE, TERM, ROW];

/// The place of each counter in the nesting.
fn places(nesting: Nesting) -> Nesting {
    WHOLE_BLOCK.map(|counter| nesting.iter().take_while(|&&other| other != counter).count())
}

struct Block<'a> {
    promoter: &'a Promoter<'a>,
    product: &'a Product,
    /// The number of loops around the block.
    depth: usize,
    /// By counter.
    lengths: [i64; 4],
    /// Whether a vector that is cut runs whole.
    pads: bool,
}

impl Block<'_> {
    /// The loops around `leaf`, which is nested as a whole block. What a whole block cannot run is
    /// tried in each nesting of the `edges` in turn.
    fn build(&self, leaf: &Node, edges: &[Nesting]) -> Result<Node> {
        let times = leaf.leaves()[0].runs.domain().coalesce();
        if times.basic_set_count()? != 1 {
            return self.plain(leaf);
        }
        let Parts { before, steady, after: mut rest } = self.split(leaf, &times, WHOLE_BLOCK)?;
        let mut nodes = Vec::from_iter(before.map(|leaf| self.plain(&leaf)));
        nodes.extend(steady.map(|leaf| self.held(leaf, WHOLE_BLOCK)));
        for &nesting in edges {
            let Some(edge) = &rest else { break };
            if let Parts { before: None, steady: Some(whole), after } =
                self.split(edge, &times, nesting)?
            {
                nodes.push(self.held(whole, nesting));
                rest = after
                    .map(|leaf| retime::interchange(&leaf, self.depth, &nesting))
                    .transpose()?;
            }
        }
        nodes.extend(rest.map(|leaf| self.plain(&leaf)));
        Ok(Node::sequence(nodes.into_iter().try_collect()?))
    }

    fn is_padded(&self, nesting: Nesting) -> bool {
        self.pads && nesting == ONE_VECTOR
    }

    /// The lengths of the loops inside that over terms.
    fn inner_lengths(&self, nesting: Nesting) -> Vec<i64> {
        nesting[places(nesting)[TERM] + 1..].iter().map(|&counter| self.lengths[counter]).collect()
    }

    /// The leaf in `nesting`, split around the terms for which the inner loops lie whole in `times`.
    fn split(&self, leaf: &Node, times: &Set, nesting: Nesting) -> Result<Parts> {
        let (places, mut lengths) = (places(nesting), self.inner_lengths(nesting));
        let mut times = times.preimage(&retime::permutation(&times.space(), self.depth, &places));
        if self.is_padded(nesting) {
            times = times.project_out(Dim::Set, self.depth + places[LANE], 1);
            lengths.pop();
        }
        split::around(
            &retime::interchange(leaf, self.depth, &places)?,
            &split::full(&times, &lengths)?,
        )
    }

    /// The loops around a leaf in `nesting`, with its results in registers.
    fn held(&self, mut leaf: Node, nesting: Nesting) -> Result<Node> {
        let (outer, lanes) = (places(nesting)[TERM], self.lengths[LANE]);
        let time = self.promoter.scop.space.tuple(self.depth + 4);
        let slot = (outer + 1..4).map(|at| time.coordinate(self.depth + at)).collect_vec();
        let results =
            self.promoter.references(&leaf, |id| self.product.accumulator.contains(&id.index));
        let results = results.iter().map(|result| result.through(&slot)).collect_vec();
        let block = self.promoter.pack(
            &mut leaf,
            &results,
            &self.inner_lengths(nesting),
            self.depth + outer,
        )?;
        let block =
            Promotion { residence: Residence::Registers, padded: self.is_padded(nesting), ..block };
        let kinds = nesting.map(|counter| match counter {
            TERM => LoopKind::Sequential,
            LANE if lanes > 1 => LoopKind::Lanes(lanes as usize),
            _ => LoopKind::Unrolled,
        });
        let held = retime::in_loops(leaf, &kinds[outer..]).in_promotions([block]);
        Ok(retime::in_sequential_loops(held, outer))
    }

    /// The loops around the leaf, with its vectors and lanes as one loop again.
    fn plain(&self, leaf: &Node) -> Result<Node> {
        let (last, lanes) = (self.depth + VECTOR, self.lengths[LANE]);
        let leaf = retime::substitute(leaf, last, (2, 1), |time| {
            let column = time.coordinate(last);
            Ok(vec![column.scale_down(lanes).floor(), column.modulo(lanes)])
        })?;
        let leaf = retime::map_runs(&leaf, |leaf| Ok(leaf.runs.remove_redundancies().coalesce()))?;
        Ok(retime::in_sequential_loops(leaf.in_loop(LoopKind::Independent), 2))
    }
}
