//! The plans that no other beats in storage, traffic and time at once.

use crate::cost::estimate::Costs;
use crate::target::thresholds::NOISE;
use itertools::Itertools;

fn objectives(costs: &Costs) -> [f64; 3] {
    [costs.storage_bytes as f64, costs.traffic_bytes as f64, costs.seconds]
}

/// Whether `a` is nowhere clearly worse than `b`.
fn covers(a: &Costs, b: &Costs) -> bool {
    objectives(a).into_iter().zip(objectives(b)).all(|(a, b)| a <= b * NOISE)
}

/// The indices of the front, fastest first. Of plans that are about equal, the earliest stays.
pub fn front(plans: &[&Costs]) -> Vec<usize> {
    let mut front: Vec<usize> = Vec::new();
    for (at, plan) in plans.iter().enumerate() {
        if !front.iter().any(|&known| covers(plans[known], plan)) {
            front.retain(|&known| !covers(plan, plans[known]));
            front.push(at);
        }
    }
    // The fastest of all stays even if a smaller plan comes close, but not beside its own double.
    let is_apart = |at: &usize| !front.iter().any(|&known| covers(plans[*at], plans[known]));
    let fastest = plans.iter().position_min_by(|a, b| a.seconds.total_cmp(&b.seconds));
    let fastest = fastest.filter(is_apart);
    front
        .into_iter()
        .chain(fastest)
        .sorted_by(|&a, &b| plans[a].seconds.total_cmp(&plans[b].seconds))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn beaten_plans_and_near_duplicates_are_left_out() {
        let costs = |(storage_bytes, traffic_bytes, seconds)| Costs {
            storage_bytes,
            peak_live_bytes: 0,
            traffic_bytes,
            off_chip_bytes: None,
            levels: Vec::new(),
            parallelism: 1.0,
            seconds,
            joules: 0.0,
        };
        let plans =
            [(900, 900, 9.0), (10, 100, 4.0), (100, 100, 1.0), (99, 99, 0.99), (100, 50, 2.0)];
        assert_eq!(front(&plans.map(costs).each_ref()), [2, 4, 1]);
        assert_eq!(front(&[(900, 100, 1.0), (10, 100, 1.05)].map(costs).each_ref()), [0, 1]);
        assert_eq!(front(&[(900, 100, 1.05), (10, 100, 1.0)].map(costs).each_ref()), [1]);
    }
}
