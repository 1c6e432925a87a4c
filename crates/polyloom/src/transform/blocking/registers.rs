//! One block of a product's results, held in registers while the terms are added.
//!
//! Where the edge of a rectangular domain cuts the block, its whole rows and then its vectors are
//! smaller blocks. A vector that is cut is padded, or else its columns are blocks. What remains runs as plain loops.

use super::product::Product;
use super::shape::Shape;
use crate::cost::strides;
use crate::plan::Residence;
use crate::plan::{Leaf, LoopKind, Node, Promoted, Promotion};
use crate::transform::group::Group;
use crate::transform::lower::Lowering;
use crate::transform::promote::promotion;
use crate::transform::split::{self, Parts};
use itertools::Itertools;
use polyloom_isl::{Dim, MultiAff, Result, Set};

/// The last counters of a leaf's time.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Counter {
    Term,
    Row,
    Vector,
    Lane,
}
use Counter::{Lane, Row, Term, Vector};

/// An order of the counters. The elements inside the loop over terms are held in registers.
type Nesting = [Counter; 4];
const WHOLE_BLOCK: Nesting = [Term, Row, Vector, Lane];
const ONE_ROW: Nesting = [Row, Term, Vector, Lane];
const ONE_VECTOR: Nesting = [Vector, Term, Row, Lane];
const ONE_COLUMN: Nesting = [Vector, Lane, Term, Row];

pub struct Block<'a> {
    lowering: &'a Lowering<'a>,
    group: &'a Group<'a>,
    product: &'a Product,
    shape: &'a Shape,
    /// The edges of a triangle come in so many kinds that blocks for each would double the code, and
    /// the time to verify it.
    is_box: bool,
}

impl<'a> Block<'a> {
    pub fn new(
        lowering: &'a Lowering,
        group: &'a Group,
        product: &'a Product,
        shape: &'a Shape,
    ) -> Result<Block<'a>> {
        let is_box = strides::is_box(&group.scop.statement(product.statement).domain)?;
        Ok(Block { lowering, group, product, shape, is_box })
    }

    /// What runs inside the loops over the blocks of a tile. The leaf is nested as a whole block.
    pub fn build(&self, leaf: Leaf) -> Result<Node> {
        let times = leaf.runs.domain().coalesce();
        if times.basic_set_count()? != 1 {
            return Ok(self.plain(&leaf));
        }
        let Parts { before, steady, after } = self.split(&leaf, &times, WHOLE_BLOCK)?;
        let mut nodes = Vec::from_iter(leaf_of(before).map(|leaf| self.plain(&leaf)));
        nodes.extend(leaf_of(steady).map(|leaf| self.held(leaf, WHOLE_BLOCK)).transpose()?);
        let mut rest = leaf_of(after);
        let edges: &[Nesting] = match self.shape {
            _ if !self.is_box => &[],
            _ if self.pads() => &[ONE_ROW, ONE_VECTOR],
            Shape { lanes: 2.., vectors: 2.., .. } => &[ONE_ROW, ONE_VECTOR, ONE_COLUMN],
            _ => &[ONE_ROW, ONE_COLUMN],
        };
        for &nesting in edges {
            let Some(edge) = &rest else { break };
            if let Parts { before: None, steady: Some(Node::Leaf(whole)), after } =
                self.split(edge, &times, nesting)?
            {
                nodes.push(self.held(whole, nesting)?);
                let change = self.change(nesting, WHOLE_BLOCK);
                rest = leaf_of(after).map(|leaf| retimed(&leaf, &change));
            }
        }
        nodes.extend(rest.map(|leaf| self.plain(&leaf)));
        Ok(Node::sequence(nodes))
    }

    pub fn pads(&self) -> bool {
        self.is_box && self.product.can_repeat_columns
    }

    fn is_padded(&self, nesting: Nesting) -> bool {
        self.pads() && nesting == ONE_VECTOR
    }

    /// The number of loops around the block.
    fn depth(&self) -> usize {
        self.group.depth() + 2
    }

    /// From times nested as `new` to the same ones nested as `old`.
    fn change(&self, old: Nesting, new: Nesting) -> MultiAff {
        let depth = self.depth();
        let time = self.group.scop.space.tuple(depth + 4);
        let places = (0..depth).chain(old.map(|counter| depth + place(new, counter)));
        time.function(&places.map(|at| time.coordinate(at)).collect_vec())
    }

    /// The lengths of the loops inside that over terms.
    fn lengths(&self, nesting: Nesting) -> Vec<i64> {
        let length = |counter: &Counter| match counter {
            Row => self.shape.rows,
            Vector => self.shape.vectors,
            Term | Lane => self.shape.lanes,
        };
        nesting[place(nesting, Term) + 1..].iter().map(length).collect()
    }

    /// The leaf in `nesting`, split around the terms for which the inner loops lie whole in `times`.
    fn split(&self, leaf: &Leaf, times: &Set, nesting: Nesting) -> Result<Parts> {
        let change = self.change(WHOLE_BLOCK, nesting);
        let (mut times, mut lengths) = (times.preimage(&change), self.lengths(nesting));
        if self.is_padded(nesting) {
            times = times.project_out(Dim::Set, self.depth() + place(nesting, Lane), 1);
            lengths.pop();
        }
        let whole = split::full(&times, &lengths)?;
        split::around(&Node::Leaf(retimed(leaf, &change)), &whole)
    }

    fn held(&self, mut leaf: Leaf, nesting: Nesting) -> Result<Node> {
        let (terms, lengths) = (place(nesting, Term), self.lengths(nesting));
        let depth = self.depth() + terms;
        let time = self.group.scop.space.tuple(self.depth() + 4);
        let slot = (1..=lengths.len()).map(|at| time.coordinate(depth + at)).collect_vec();
        let (results, slot) = (&self.product.accumulator, time.function(&slot));
        let block =
            promotion(self.lowering, self.group.scop, &mut leaf, results, depth, &slot, &lengths)?;
        let kinds = nesting[terms..].iter().rev().map(|counter| match counter {
            Term => LoopKind::Sequential,
            Lane if self.shape.lanes > 1 => LoopKind::Lanes(self.shape.lanes as usize),
            _ => LoopKind::Unrolled,
        });
        let body = Box::new(kinds.fold(Node::Leaf(leaf), Node::in_loop));
        let padded = self.is_padded(nesting);
        let held = Node::Promotion(
            Promotion { store: true, residence: Residence::Registers, padded, ..block },
            body,
        );
        Ok((0..terms).fold(held, |body, _| body.in_loop(LoopKind::Sequential)))
    }

    /// The leaf with its vectors and lanes as one loop again.
    fn plain(&self, leaf: &Leaf) -> Node {
        let last = self.depth() + 2;
        let time = self.group.scop.space.tuple(last + 1);
        let mut counters = (0..last).map(|at| time.coordinate(at)).collect_vec();
        let (column, lanes) = (time.coordinate(last), self.shape.lanes);
        counters.extend([column.scale_down(lanes).floor(), column.modulo(lanes)]);
        let leaf = retimed(leaf, &time.function(&counters));
        let leaf = Leaf { runs: leaf.runs.remove_redundancies().coalesce(), ..leaf };
        [LoopKind::Independent, LoopKind::Sequential, LoopKind::Sequential]
            .into_iter()
            .fold(Node::Leaf(leaf), Node::in_loop)
    }
}

fn place(nesting: Nesting, counter: Counter) -> usize {
    nesting.iter().take_while(|&&other| other != counter).count()
}

fn leaf_of(part: Option<Node>) -> Option<Leaf> {
    part.and_then(|part| part.leaves().pop().cloned())
}

/// `old` takes each new time to the leaf's present one.
fn retimed(leaf: &Leaf, old: &MultiAff) -> Leaf {
    let promoted =
        |promoted: &Promoted| Promoted { slot: promoted.slot.pullback(old), ..*promoted };
    Leaf {
        statement: leaf.statement,
        runs: leaf.runs.preimage_domain(old),
        promoted: leaf.promoted.iter().map(promoted).collect(),
    }
}
