//! Undoes a fusion that keeps a loop off the threads and saves no storage.

use super::nest::{Nest, Reach, part_numbers, parts};
use crate::schedule::tree::Schedule;
use itertools::Itertools;
use polyloom_isl::Result;

/// The `body` of a loop as the bodies of consecutive loops. It is cut where the loop carries a
/// dependence through a user's array, unless a temporary or a dependence that points back crosses
/// there too.
pub fn at_carried_arrays(nest: &Nest, body: &Schedule) -> Result<Vec<Schedule>> {
    let parts = parts(body);
    let part_of = part_numbers(body);
    // Gap k lies between parts k and k + 1.
    let mut closed = vec![false; parts.len()];
    let mut carried = Vec::new();
    for dependence in nest.dependences() {
        let (from, to) =
            (part_of[&dependence.source.statement], part_of[&dependence.target.statement]);
        let is_temporary = nest.region.scop.array(dependence.array).home.is_none();
        match nest.reach(dependence, nest.level)? {
            Reach::Absent => {}
            _ if is_temporary || to < from => closed[from.min(to)..from.max(to)].fill(true),
            Reach::Within(0) => {}
            _ => carried.push(from..to),
        }
    }
    // The fewest cuts: each as late as the first dependence that still needs one allows.
    let mut cuts: Vec<usize> = Vec::new();
    for gaps in carried.into_iter().sorted_by_key(|gaps| gaps.end) {
        if cuts.last().is_none_or(|cut| !gaps.contains(cut)) {
            cuts.extend(gaps.rev().find(|&gap| !closed[gap]));
        }
    }
    let starts = [0].into_iter().chain(cuts.iter().map(|gap| gap + 1)).chain([parts.len()]);
    let runs = starts.sorted().dedup().tuple_windows();
    Ok(runs.map(|(start, end)| Schedule::Sequence(parts[start..end].to_vec())).collect())
}
