//! The inside of a time tile. The skew is not needed there, and rows of the grid run as written.

use super::Stencil;
use crate::model::scop::StatementId;
use crate::plan::{LoopKind, Node};
use crate::transform::recipes::Lower;
use crate::transform::{Fallible, Group};
use itertools::Itertools;
use polyloom_isl::{Dim, Result};

impl Stencil {
    /// A tile whose rows can be vectorized. The skewed first axis is its outer loop, so each row
    /// passes through all the tile's time steps while its neighbours are still in the cache.
    pub fn sweep(&self, tile: &Group, lower: Lower) -> Result<Node> {
        let outer = usize::from(self.grid.positions.len() > 1);
        tile.nest(&self.axes[..outer], |front| self.steps(front, lower))
    }

    /// A tile in which each point of a row waits for the one before. So many `rows` advance
    /// together, each a little behind the last, which gives the processor independent work while
    /// one point's result is on its way.
    pub fn wavefronts(&self, tile: &Group, rows: i64, lower: Lower) -> Result<Node> {
        let all = [std::slice::from_ref(&self.time), &self.axes].concat();
        let (outer, [across, along]) = all.split_last_chunk().expect("a stencil has an axis");
        let inner = [across.tiles(rows), along.plus(across), across.clone()];
        tile.as_written().nest(&[outer, &inner].concat(), lower)
    }

    /// The loop over time, around the loops of the text.
    pub fn steps(&self, group: &Group, lower: Lower) -> Result<Node> {
        let step = group.as_written().enter(&self.time)?;
        let nests = self.nests(&step)?.into_iter().map(|nest| lower(&step.only(&nest)));
        Ok(Node::sequence(nests.try_collect()?).in_loop(LoopKind::Sequential))
    }

    /// The statements of one step, in a legal order. They share loops only where they do in the text
    /// and cover the same points, so that no loop holds a test.
    fn nests(&self, step: &Group) -> Result<Vec<Vec<StatementId>>> {
        let mut nests: Vec<Vec<StatementId>> = Vec::new();
        for component in step.components() {
            let is_awaited = |nest: &Vec<StatementId>| {
                let mut ends = step.edges.iter().map(|edge| edge.ends());
                ends.any(|(source, target)| nest.contains(&source) && component.contains(&target))
            };
            let open = (nests.iter().rposition(is_awaited).unwrap_or(0)..nests.len()).rev();
            let joins =
                |at: usize| Ok(self.run_together(step, nests[at][0], component[0])?.then_some(at));
            match open.try_find_map(joins)? {
                Some(at) => nests[at].extend(component),
                None => nests.push(component),
            }
        }
        Ok(nests)
    }

    fn run_together(&self, step: &Group, first: StatementId, second: StatementId) -> Result<bool> {
        let (statement, depth) = (|id| step.scop.statement(id), self.grid.depth);
        let points =
            |id| statement(id).domain.project_out(Dim::Set, depth, statement(id).depth() - depth);
        Ok(statement(first).shared_loops(statement(second)) >= depth
            && points(first).is_equal(&points(second))?
            && self.axes.iter().try_all(|axis| axis.is_alike(first, second))?)
    }
}
