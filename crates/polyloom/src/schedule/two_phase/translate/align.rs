//! The offsets, symbolic in the sizes, that bring statements within a constant of each other along
//! one dimension.
//!
//! Every statement starts as a cluster of its own. A link whose distance some offset makes nearly
//! constant joins the clusters at its ends, and they move together from then on. The other links
//! are only measured.

use super::link::Link;
use super::shift::{self, Gap};
use crate::schedule::algebra::{Vector, combine};
use crate::schedule::components::labels;
use crate::schedule::two_phase::hull::WINDOW;
use polyloom_isl::Result;

/// The largest spread of distances, and the largest extra delay, that fusion accepts.
pub const REACH: i64 = 2 * WINDOW;

/// Aligns vertices along their regular links, earlier links first, and those of one `cycle` (a
/// strong component) before all others. Returns each vertex's offset, and sets the range of each
/// link whose ends are aligned. `None` if some cycle admits no legal offsets.
pub fn align(
    cycles: &[Vec<usize>],
    links: &mut [Link],
    parameters: usize,
) -> Result<Option<Vec<Vector>>> {
    let count = cycles.iter().map(Vec::len).sum();
    let cycle_of = labels(count, cycles);
    let (mut inside, mut between) = (vec![Vec::new(); cycles.len()], Vec::new());
    for (at, link) in links.iter().enumerate() {
        let cycle = cycle_of[link.source];
        let internal = cycle == cycle_of[link.target] && link.orders();
        if internal { &mut inside[cycle] } else { &mut between }.push(at);
    }
    let offsets = vec![vec![0; parameters + 1]; count];
    let (cluster, members) = (0..count).map(|vertex| (vertex, vec![vertex])).unzip();
    let mut state = Aligner { links, parameters, offsets, cluster, members };
    for (cycle, inside) in cycles.iter().zip(&inside).filter(|(_, inside)| !inside.is_empty()) {
        let irregular = state.join_along(inside)?;
        cycle.iter().for_each(|&vertex| state.merge(cycle[0], vertex, &vec![0; parameters + 1]));
        state.measure(&irregular)?;
        if !state.is_legal(cycle, inside) {
            // The statements of a cycle share a loop in the text, which needs no offsets.
            cycle.iter().for_each(|&vertex| state.offsets[vertex].fill(0));
            state.measure(inside)?;
            if !state.is_legal(cycle, inside) {
                return Ok(None);
            }
        }
    }
    let irregular = state.join_along(&between)?;
    state.measure(&irregular)?;
    Ok(Some(state.offsets))
}

struct Aligner<'a, 'b> {
    links: &'a mut [Link<'b>],
    parameters: usize,
    offsets: Vec<Vector>,
    /// Per vertex, the number of the set of vertices that it is aligned with.
    cluster: Vec<usize>,
    members: Vec<Vec<usize>>,
}

impl Aligner<'_, '_> {
    /// Joins the clusters at the ends of each regular link. Returns the links that joined none.
    fn join_along(&mut self, links: &[usize]) -> Result<Vec<usize>> {
        let mut rest = Vec::new();
        for &at in links {
            if !self.join(at)? {
                rest.push(at);
            }
        }
        Ok(rest)
    }

    fn join(&mut self, at: usize) -> Result<bool> {
        let link = &self.links[at];
        if self.cluster[link.source] == self.cluster[link.target] {
            return Ok(false);
        }
        let Some(mut wanted) = link.cancelling(self.parameters) else { return Ok(false) };
        let range = link.range_under(&wanted)?;
        let (Some(least), Some(..=REACH)) = (range.least, range.width()) else { return Ok(false) };
        wanted[self.parameters] -= least;
        self.merge(link.source, link.target, &combine(1, &wanted, -1, &self.offset(link)));
        self.links[at].range = range.shifted(-least);
        Ok(true)
    }

    /// Moves the cluster of `target` by `delay` against that of `source`, and makes them one.
    fn merge(&mut self, source: usize, target: usize, delay: &[i64]) {
        let (source, target) = (self.cluster[source], self.cluster[target]);
        if source == target {
            return;
        }
        let smaller = self.members[source].len() < self.members[target].len();
        let (moved, kept, sign) = if smaller { (source, target, -1) } else { (target, source, 1) };
        for vertex in std::mem::take(&mut self.members[moved]) {
            self.offsets[vertex] = combine(1, &self.offsets[vertex], sign, delay);
            self.cluster[vertex] = kept;
            self.members[kept].push(vertex);
        }
    }

    fn offset(&self, link: &Link) -> Vector {
        combine(1, &self.offsets[link.target], -1, &self.offsets[link.source])
    }

    fn measure(&mut self, links: &[usize]) -> Result<()> {
        for &at in links {
            let link = &self.links[at];
            if self.cluster[link.source] == self.cluster[link.target] {
                self.links[at].range = link.range_under(&self.offset(link))?;
            }
        }
        Ok(())
    }

    fn is_legal(&self, cycle: &[usize], links: &[usize]) -> bool {
        let place = |vertex: usize| cycle.partition_point(|&other| other < vertex);
        let gaps = links.iter().map(|&at| {
            let gap = self.links[at].gap()?;
            Some(Gap { source: place(gap.source), target: place(gap.target), ..gap })
        });
        let gaps: Option<Vec<Gap>> = gaps.collect();
        gaps.is_some_and(|gaps| shift::legal(cycle.len(), &gaps).is_some())
    }
}
