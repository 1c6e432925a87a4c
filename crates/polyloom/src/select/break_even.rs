//! From the predicted speed-ups at many sizes to a test that the output can afford on every call.
//!
//! The test is a few lower bounds on products of sizes, such as `n * m >= 65536 && m >= 8`. Each point
//! that passes scores its predicted gain beyond the model's error, and a loss counts many times over.
//! From several starts, the bounds are moved one at a time for as long as that raises the score.

use crate::cost::grid::Grid;
use crate::plan::Threshold;
use crate::target::prices::MARGIN;
use crate::target::thresholds::{LEAST_SCORE, WEIGHT_OF_LOSS, WORST_SPEEDUP};
use itertools::Itertools;

/// Where a plan runs, and how much it gains there.
#[derive(Clone)]
pub struct Domain {
    pub thresholds: Vec<Threshold>,
    pub score: f64,
}

fn score(speedup: f64) -> f64 {
    let speedup = speedup.max(WORST_SPEEDUP);
    (speedup / MARGIN).ln() + WEIGHT_OF_LOSS * speedup.ln().min(0.0)
}

/// `None` if no sizes gain. There is one of the `speedups` for each point of the grid.
pub fn domain(grid: &Grid, speedups: &[f64]) -> Option<Domain> {
    let products = products(grid);
    let value = |sizes: &[usize], point: &Vec<f64>| -> f64 {
        sizes.iter().map(|&at| grid.sizes[at].value.at(point).max(0.0)).product()
    };
    let values =
        products.iter().map(|it| grid.points.iter().map(|point| value(it, point)).collect_vec());
    let scores = speedups.iter().map(|&it| score(it)).collect_vec();
    let (bounds, score) = best_bounds(&values.collect_vec(), &scores);
    let threshold = |(sizes, minimum): (&Vec<usize>, f64)| Threshold {
        factors: sizes.iter().map(|&at| grid.sizes[at].formula.clone()).collect(),
        minimum: minimum as i64,
    };
    let thresholds = products.iter().zip(bounds).filter(|it| it.1 > 0.0).map(threshold).collect();
    (score > 0.0).then_some(Domain { thresholds, score })
}

/// The products that may be bounded, as lists of sizes: the work of the heaviest nest, that without
/// any one side, and each size alone.
fn products(grid: &Grid) -> Vec<Vec<usize>> {
    let is_variable =
        |&at: &usize| !grid.points.iter().map(|it| grid.sizes[at].value.at(it)).all_equal();
    let sides = (0..grid.sides).filter(is_variable).collect_vec();
    let without = sides.iter().map(|left| sides.iter().copied().filter(|it| it != left).collect());
    let alone = (0..grid.sizes.len()).filter(is_variable).map(|at| vec![at]);
    let all = [sides.clone()].into_iter().chain(alone).chain(without);
    all.filter(|it: &Vec<usize>| !it.is_empty()).unique().collect()
}

/// A lower bound for each product, or 0, and the sum of the `scores` of the points within them all.
fn best_bounds(values: &[Vec<f64>], scores: &[f64]) -> (Vec<f64>, f64) {
    let start = || vec![0.0; values.len()];
    let worth = |bounds: &[f64]| {
        let passes =
            |&point: &usize| values.iter().zip(bounds).all(|(it, bound)| it[point] >= *bound);
        let sum: f64 = (0..scores.len()).filter(passes).map(|point| scores[point]).sum();
        sum - LEAST_SCORE * bounds.iter().filter(|&&it| it > 0.0).count() as f64
    };
    let mut best = (start(), worth(&start()));
    // Each product goes first once, since the first bound may shut out a better pair.
    let open = (0..values.len()).map(|first| (first, start()));
    // Where each bound alone lets many losses in, only a start near the gains finds them.
    let gains = (0..scores.len()).filter(|&point| scores[point] > 0.0);
    let gains = gains.sorted_by(|&a, &b| scores[b].total_cmp(&scores[a])).collect_vec();
    let corners = [1, 2, 4, 8].map(|share| &gains[..gains.len().div_ceil(share)]).map(|points| {
        let least = |all: &Vec<f64>| points.iter().map(|&at| all[at]).reduce(f64::min);
        (0, values.iter().map(|it| least(it).unwrap_or(0.0)).collect())
    });
    for (first, mut bounds) in open.chain(corners) {
        for at in (0..values.len()).cycle().skip(first).take(3 * values.len()) {
            bounds[at] = 0.0;
            let passes =
                |&point: &usize| values.iter().zip(&bounds).all(|(it, bound)| it[point] >= *bound);
            let points =
                (0..scores.len()).filter(passes).map(|point| (values[at][point], scores[point]));
            bounds[at] = best_bound(points.collect());
        }
        if worth(&bounds) > best.1 + 1e-9 {
            best = (bounds.clone(), worth(&bounds));
        }
    }
    best
}

/// The bound on some values that leaves the greatest sum of their scores, or 0 if none is needed.
/// It leaves some point, so that other bounds can go on from there.
fn best_bound(mut points: Vec<(f64, f64)>) -> f64 {
    points.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut cut, mut best) = (0.0, (LEAST_SCORE, 0.0));
    for (below, above) in points.iter().tuple_windows() {
        cut -= below.1;
        if cut > best.0 && below.0 < above.0 {
            best = (cut, round_between(below.0, above.0));
        }
    }
    best.1
}

/// A number with few bits that is greater than `below` and at most `above`, near their geometric mean.
fn round_between(below: f64, above: f64) -> f64 {
    let middle = (below.max(1.0) * above).sqrt();
    let units = (0..64).map(|fewer| (middle.log2().floor() - f64::from(fewer)).exp2().max(1.0));
    let mut rounded = units.map(|unit| (middle / unit).ceil() * unit);
    rounded.find(|&it| below < it && it <= above).unwrap_or(above)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_shut_out_small_and_thin_calls() {
        let sides = (0..12).map(|bits| f64::from(1 << bits));
        let points = sides.clone().cartesian_product(sides).collect_vec();
        let speedup = |&(n, m): &(f64, f64)| if n * m >= 4096.0 && m >= 8.0 { 3.0 } else { 0.7 };
        let scores = points.iter().map(|it| score(speedup(it))).collect_vec();
        let (first, second): (Vec<f64>, Vec<f64>) = points.iter().copied().unzip();
        let values = [points.iter().map(|it| it.0 * it.1).collect(), first, second];
        assert_eq!(best_bounds(&values, &scores).0, [4096.0, 0.0, 8.0]);
    }

    #[test]
    fn bounds_are_found_that_only_pay_together() {
        let sides = (0..12).map(|bits| f64::from(1 << bits));
        let points = sides.clone().cartesian_product(sides).collect_vec();
        let speedup = |&(n, m): &(f64, f64)| match (n.min(m), n.max(m)) {
            (..64.0, _) => 0.5,
            (_, ..1024.0) => 3.0,
            _ => 1.2,
        };
        let scores = points.iter().map(|it| score(speedup(it))).collect_vec();
        let (first, second): (Vec<f64>, Vec<f64>) = points.iter().copied().unzip();
        assert_eq!(best_bounds(&[first, second], &scores).0, [64.0, 64.0]);
    }

    #[test]
    fn a_gain_within_the_error_scores_nothing() {
        let values = [vec![1.0, 2.0, 3.0]];
        assert!(best_bounds(&values, &[score(1.0), score(MARGIN * 0.99), score(1.1)]).1 <= 0.0);
    }
}
