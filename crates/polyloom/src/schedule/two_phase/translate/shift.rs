//! Constant shifts along one dimension.
//!
//! Legality is a system of difference constraints, `least + shift[target] - shift[source] ≥ 0`,
//! which Bellman and Ford's method solves. Fusion then closes one gap at a time, and keeps the
//! shifts legal after each.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

/// A dependence whose least distance is `least + shift[target] - shift[source]`.
#[derive(Clone, Copy)]
pub struct Gap {
    pub source: usize,
    pub target: usize,
    pub least: i64,
    /// Whether the distance may not be negative. Otherwise it is only wanted at zero.
    pub binding: bool,
}

impl Gap {
    fn slack(&self, shifts: &[i64]) -> i64 {
        self.least + shifts[self.target] - shifts[self.source]
    }
}

/// The least delays that leave no distance negative, or `None` if some circuit is negative.
pub fn legal(count: usize, gaps: &[Gap]) -> Option<Vec<i64>> {
    let mut binding: Vec<&Gap> = gaps.iter().filter(|gap| gap.binding).collect();
    // In the order of the text, one pass settles all but the dependences that point back.
    binding.sort_by_key(|gap| gap.source);
    let mut shifts = vec![0; count];
    for _ in 0..=binding.iter().filter(|gap| gap.target <= gap.source).count().min(count) + 1 {
        let mut settled = true;
        for gap in &binding {
            let slack = gap.slack(&shifts);
            if slack < 0 {
                shifts[gap.target] = shifts[gap.target].checked_sub(slack)?;
                settled = false;
            }
        }
        if settled {
            return Some(shifts);
        }
    }
    None
}

/// Legal shifts that close each gap in turn as far as those before it allow.
pub fn fuse(count: usize, gaps: &[Gap]) -> Option<Vec<i64>> {
    let mut clusters = Clusters {
        shifts: legal(count, gaps)?,
        of: (0..count).collect(),
        members: (0..count).map(|vertex| vec![vertex]).collect(),
        leaving: vec![Vec::new(); count],
    };
    gaps.iter().filter(|gap| gap.binding).for_each(|gap| clusters.leaving[gap.source].push(*gap));
    for gap in gaps {
        let (source, target) = (clusters.of[gap.source], clusters.of[gap.target]);
        if source != target {
            match gap.slack(&clusters.shifts) {
                0 => {}
                slack @ 1.. => clusters.approach(source, target, slack),
                slack => clusters.approach(target, source, -slack),
            }
            clusters.merge(source, target);
        }
    }
    Some(clusters.shifts)
}

/// Sets of vertices that move together. The shifts are legal throughout.
struct Clusters {
    shifts: Vec<i64>,
    of: Vec<usize>,
    members: Vec<Vec<usize>>,
    leaving: Vec<Vec<Gap>>,
}

impl Clusters {
    /// Delays `early` by up to `wanted` without moving `late`, pushing along whatever lies between.
    /// The room is the shortest path of slacks between the two; none is negative, so Dijkstra's
    /// search finds it, and looks no further than `wanted`.
    fn approach(&mut self, early: usize, late: usize, wanted: i64) {
        let mut room = wanted;
        let mut reached = BTreeMap::new();
        let mut frontier = BinaryHeap::from([Reverse((0, true, early))]);
        while let Some(Reverse((distance, _, cluster))) = frontier.pop() {
            if cluster == late || distance >= room {
                room = room.min(distance);
                break;
            }
            if reached.contains_key(&cluster) {
                continue;
            }
            reached.insert(cluster, distance);
            self.leaving[cluster].retain(|gap| self.of[gap.target] != cluster);
            for gap in &self.leaving[cluster] {
                let next = self.of[gap.target];
                frontier.push(Reverse((distance + gap.slack(&self.shifts), next != late, next)));
            }
        }
        for (cluster, distance) in reached.into_iter().filter(|(_, distance)| *distance < room) {
            self.members[cluster].iter().for_each(|&vertex| self.shifts[vertex] += room - distance);
        }
    }

    fn merge(&mut self, a: usize, b: usize) {
        let (small, large) =
            if self.members[a].len() < self.members[b].len() { (a, b) } else { (b, a) };
        let members = std::mem::take(&mut self.members[small]);
        members.iter().for_each(|&vertex| self.of[vertex] = large);
        self.members[large].extend(members);
        let leaving = std::mem::take(&mut self.leaving[small]);
        self.leaving[large].extend(leaving);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gaps(all: &[(usize, usize, i64)]) -> Vec<Gap> {
        all.iter()
            .map(|&(source, target, least)| Gap { source, target, least, binding: true })
            .collect()
    }

    #[test]
    fn a_negative_circuit_has_no_shifts() {
        assert_eq!(legal(2, &gaps(&[(0, 1, -1), (1, 0, 1)])), Some(vec![0, 1]));
        assert_eq!(legal(2, &gaps(&[(0, 1, -2), (1, 0, 1)])), None);
    }

    #[test]
    fn a_gap_closes_as_far_as_the_paths_around_it_allow() {
        let all = gaps(&[(0, 2, 5), (0, 1, 1), (1, 2, 2), (3, 2, 4)]);
        let shifts = fuse(4, &all).unwrap();
        assert_eq!(all.iter().map(|gap| gap.slack(&shifts)).collect::<Vec<_>>(), [2, 0, 0, 0]);
    }
}
