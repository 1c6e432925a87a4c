//! The few iterations of a loop that stand for all of them.

use super::shadow::Interval;
use itertools::Itertools;

/// Values of a counter, each with the number of iterations that it stands for. Every one of the
/// `ranges`, those of the leaves inside the loop, gets a sample; beyond that there are about `wanted`.
pub fn samples(ranges: &[Interval], wanted: usize) -> Vec<(f64, f64)> {
    let cuts = ranges.iter().flat_map(|range| [range.first, range.last + 1.0]);
    let cuts = cuts.sorted_by(f64::total_cmp).dedup().tuple_windows();
    let stretches = cuts.map(|(first, next)| Interval { first, last: next - 1.0 });
    let stretches = stretches.filter(|stretch| ranges.iter().any(|range| range.meets(*stretch)));
    let stretches = stretches.sorted_by(|a, b| b.length().total_cmp(&a.length())).collect_vec();
    let total: f64 = stretches.iter().map(|stretch| stretch.length()).sum();
    let (mut unseen, mut samples, mut left_over) = (ranges.to_vec(), Vec::new(), 0.0);
    for stretch in stretches {
        let (length, before) = (stretch.length(), unseen.len());
        unseen.retain(|range| !range.meets(stretch));
        let least = if unseen.len() < before { 1.0 } else { 0.0 };
        let count = (wanted as f64 * length / total).round().max(least).min(length);
        if count == 0.0 {
            left_over += length;
        }
        let weight = length / count;
        samples.extend(
            (0..count as usize)
                .map(|at| (stretch.first + ((at as f64 + 0.5) * weight).floor(), weight)),
        );
    }
    if let Some((_, weight)) = samples.first_mut() {
        *weight += left_over;
    }
    samples
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn samples_weigh_as_much_as_the_loop_and_meet_every_leaf() {
        let ranges = [(0.0, 0.0), (1.0, 1e12), (3.0, 1e12 + 2.0), (2e12, 2e12 + 9.0)];
        let ranges = ranges.map(|(first, last)| Interval { first, last });
        let found = samples(&ranges, 4);
        assert!(found.len() <= 4 + ranges.len());
        assert_eq!(found.iter().map(|(_, weight)| weight).sum::<f64>().round(), 1e12 + 13.0);
        for range in ranges {
            assert!(found.iter().any(|(value, _)| (range.first..=range.last).contains(value)));
        }
    }
}
