//! Sets of elements as the rectangles that a DMA engine copies.

use crate::plan::staging::{Block, Direction, Staged, Transfer};
use crate::plan::{Node, outer_counters};
use crate::transform::retime;
use polyloom_isl::{Dim, Map, PwAff, Result, Set};

/// A set in more parts than these is not worth its code.
const MOST_PARTS: usize = 8;

/// What to copy, and where.
pub struct Request<'a> {
    pub staged: &'a Staged,
    /// Of the buffer's node.
    pub depth: usize,
    pub direction: Direction,
    /// Whether one copy may take several rows.
    pub joins_rows: bool,
}

impl Request<'_> {
    /// The nodes that start copies of exactly these `elements`, each at its time. There are none
    /// where the elements of a row are not neighbours.
    pub fn starts(&self, elements: &Map) -> Result<Option<Vec<Node>>> {
        if elements.is_empty()? {
            return Ok(Some(Vec::new()));
        }
        if let Some(only) = self.start(elements)? {
            return Ok(Some(vec![only]));
        }
        let parts = crate::timeline::non_empty_part(&elements.make_disjoint())?.basic_maps()?;
        if !(2..=MOST_PARTS).contains(&parts.len()) {
            return Ok(None);
        }
        parts.iter().map(|part| self.start(&part.to_map())).collect()
    }

    fn start(&self, elements: &Map) -> Result<Option<Node>> {
        match self.joins_rows.then(|| self.rectangles(elements, 2)).transpose()?.flatten() {
            None => self.rectangles(elements, 1),
            found => Ok(found),
        }
    }

    /// A copy of a box in the last `free` coordinates, in loops over the others.
    fn rectangles(&self, elements: &Map, free: usize) -> Result<Option<Node>> {
        let (outer, rank) = (elements.dim(Dim::In)?, elements.dim(Dim::Out)?);
        let loops = rank - free;
        let boxes = elements.pairs().split_at(outer + loops);
        let times = super::windows::simplified(boxes.domain())?;
        let (space, plain) = (times.space(), |it: PwAff| it.gist(&times).coalesce());
        let mut first: Vec<PwAff> =
            (outer..outer + loops).map(|at| space.coordinate(at).to_piecewise()).collect();
        let mut last = first.clone();
        first.extend((0..free).map(|at| plain(boxes.dim_min(at))));
        last.extend((0..free).map(|at| plain(boxes.dim_max(at))));
        let block = Block { staged: self.staged.id, cell: self.cell(&times, &first), first, last };
        if !block.elements(&times)?.project_out(Dim::Out, 0, loops).is_subset(&boxes)? {
            return Ok(None);
        }
        let transfer = Transfer { direction: self.direction, times, block: Some(block) };
        Ok(Some(retime::in_sequential_loops(Node::Transfer(transfer), loops)))
    }

    fn cell(&self, times: &Set, element: &[PwAff]) -> Vec<PwAff> {
        let (space, count) = (times.space(), self.staged.counters(self.depth));
        let mut counters = outer_counters(&space, count);
        if count > self.depth {
            let lead = if self.direction == Direction::Fetch { 1 } else { -1 };
            counters =
                counters.set_at(self.depth, &space.coordinate(self.depth).add_constant(lead));
        }
        let item = element
            .iter()
            .fold(counters.to_piecewise(), |all, it| all.flat_range_product(&it.to_multi()));
        let layout = self.staged.buffer.layout.iter();
        layout.map(|index| index.pullback_piecewise(&item).gist(times).coalesce()).collect()
    }
}
