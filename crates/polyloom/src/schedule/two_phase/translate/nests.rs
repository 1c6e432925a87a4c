//! Divides statements among consecutive loops so that no link that forbids fusion lies inside one.
//!
//! A statement's stage is the most such links on any path that leads to it. Statements of one stage
//! share a loop if fusable links connect them.

use super::link::Link;
use crate::schedule::components::{connected, labels, strong};
use itertools::Itertools;

/// The vertices of each loop, in an order that respects every link. `cycles` are the strong
/// components in topological order, which are never divided.
pub fn divide(cycles: &[Vec<usize>], links: &[Link], fusable: &[bool]) -> Vec<Vec<usize>> {
    let cycle_of = labels(cycles.iter().map(Vec::len).sum(), cycles);
    let ends = |link: &Link| (cycle_of[link.source], cycle_of[link.target]);
    let mut successors = vec![Vec::new(); cycles.len()];
    for (link, &fusable) in links.iter().zip(fusable).filter(|(link, _)| link.orders()) {
        let (from, to) = ends(link);
        if from != to {
            successors[from].push((to, usize::from(!fusable)));
        }
    }
    let mut stage = vec![0; cycles.len()];
    for (from, successors) in successors.iter().enumerate() {
        successors.iter().for_each(|&(to, cut)| stage[to] = stage[to].max(stage[from] + cut));
    }
    // A producer waits for its first consumer, if it can join that one's loop.
    for (from, successors) in successors.iter().enumerate().rev() {
        let latest = successors.iter().map(|&(to, cut)| (stage[to] - cut, cut)).min();
        if let Some((latest, 0)) = latest {
            stage[from] = latest;
        }
    }
    let joined =
        links.iter().zip(fusable).filter(|(_, fusable)| **fusable).map(|(link, _)| ends(link));
    let loops = connected(cycles.len(), joined.filter(|&(from, to)| stage[from] == stage[to]));
    let vertices =
        |part: &Vec<usize>| part.iter().flat_map(|&at| &cycles[at]).copied().sorted().collect();
    let mut loops: Vec<Vec<usize>> = loops.iter().map(vertices).sorted().collect();
    // Links lead to later stages, so the loops form no cycle, and keep the text's order if they can.
    let loop_of = labels(cycle_of.len(), &loops);
    let ordering = links.iter().filter(|link| link.orders());
    let order = strong(
        loops.len(),
        &ordering.map(|it| (loop_of[it.source], loop_of[it.target])).collect_vec(),
    );
    order.into_iter().flatten().map(|at| std::mem::take(&mut loops[at])).collect()
}
