//! Fits the prices of the cost model's terms to the times of both versions.
//!
//! With `r = ln(predicted / measured)` for each time, the prices minimize
//! `Σ ln(1 + (r / SPREAD)²) · SPREAD² + PULL · Σ ln²(price / current price)`. Each round solves a
//! non-negative least-squares problem on relative errors, weighted to have the same gradient.

use crate::measure::Draw;
use crate::optimizer::Terms;
use crate::{Result, summary};
use itertools::Itertools;

/// The call itself, which no region contains.
pub const CALL_SECONDS: f64 = 2e-9;
/// A time whose `r` is this large has half the weight.
const SPREAD: f64 = 0.5;
/// A current price weighs as much as this many times.
const PULL: f64 = 0.2;
const ROUNDS: usize = 60;
const SWEEPS: usize = 100;

struct Observation {
    /// Each term that occurs, and its count.
    counts: Vec<(usize, f64)>,
    /// The seconds that no term stands for.
    fixed: f64,
    seconds: f64,
}

impl Observation {
    fn predicted(&self, prices: &[f64]) -> f64 {
        self.fixed + self.counts.iter().map(|&(term, count)| count * prices[term]).sum::<f64>()
    }

    fn ratio(&self, prices: &[f64]) -> f64 {
        self.predicted(prices) / self.seconds
    }
}

pub fn print(draws: &[Draw], prices: &Terms) -> Result<()> {
    let observe = |terms: &Terms, seconds| {
        let counts = prices.keys().map(|term| terms.get(term).copied().unwrap_or(0.0)).enumerate();
        Observation {
            counts: counts.filter(|it| it.1 != 0.0).collect(),
            fixed: CALL_SECONDS,
            seconds,
        }
    };
    let pair = |draw: &Draw| {
        let (prediction, [original, output]) = (draw.prediction.as_ref()?, draw.seconds?);
        Some([observe(&prediction.original, original), observe(&prediction.plan, output)])
    };
    let pairs = draws.iter().filter(|it| it.is_wholly_priced).filter_map(pair).collect_vec();
    if pairs.is_empty() {
        return Err("no timed draw has predictions for all its regions".into());
    }
    let (times, current) = (pairs.as_flattened(), prices.values().copied().collect_vec());
    let fitted = fit(times, &current);
    println!(
        "\n{:28}   current    fitted  factor   times with the term, and with over 20% in it",
        ""
    );
    for (term, name) in prices.keys().enumerate() {
        let shares = times.iter().filter_map(|time| {
            let (_, count) = time.counts.iter().find(|it| it.0 == term)?;
            Some(count * fitted[term] / time.predicted(&fitted))
        });
        let (met, led) = (shares.clone().count(), shares.filter(|&share| share > 0.2).count());
        let (old, new) = (current[term], fitted[term]);
        println!("{name:28} {old:9.2e} {new:9.2e} {:7.2} {met:7} {led:7}", new / old);
    }
    println!("\nError factors: median, 90%");
    for (name, prices) in [("current", &current), ("fitted", &fitted)] {
        let of =
            |ratio: &dyn Fn(&[Observation; 2]) -> f64| summary::errors(pairs.iter().map(ratio));
        println!(
            "{name:8} originals {}; outputs {}; speed-ups {}",
            of(&|it| it[0].ratio(prices)),
            of(&|it| it[1].ratio(prices)),
            of(&|it| it[0].ratio(prices) / it[1].ratio(prices)),
        );
    }
    Ok(())
}

fn fit(times: &[Observation], current: &[f64]) -> Vec<f64> {
    let pull = |(term, &seconds)| Observation { counts: vec![(term, 1.0)], fixed: 0.0, seconds };
    let pulls = current.iter().enumerate().filter(|it| *it.1 > 0.0).map(pull).collect_vec();
    let mut prices = current.to_vec();
    for round in 0..ROUNDS {
        // The spread starts wide, lest the times of a badly priced term pass for outliers.
        let spread = SPREAD + 4.0 * 0.8_f64.powi(round as i32);
        let weigh = |it: &Observation| 1.0 / (1.0 + (it.ratio(&prices).ln() / spread).powi(2));
        let rows = times.iter().map(|it| (it, weigh(it))).chain(pulls.iter().map(|it| (it, PULL)));
        let solution = least_squares(rows, &prices);
        // Half a step keeps every price that was positive so.
        prices = prices.iter().zip(solution).map(|(old, new)| (old + new) / 2.0).collect();
    }
    prices
}

/// Descends along each coordinate of the normal equations in turn, from `prices`.
fn least_squares<'a>(
    rows: impl Iterator<Item = (&'a Observation, f64)>,
    prices: &[f64],
) -> Vec<f64> {
    let mut gram = vec![vec![0.0; prices.len()]; prices.len()];
    let mut right = vec![0.0; prices.len()];
    for (row, weight) in rows {
        let (predicted, r) = (row.predicted(prices), row.ratio(prices).ln());
        let to_logarithm = if r == 0.0 { 1.0 } else { -r / (-r).exp_m1() };
        let weight = weight * to_logarithm / (predicted * predicted);
        for &(term, count) in &row.counts {
            right[term] += weight * count * (row.seconds - row.fixed);
            row.counts.iter().for_each(|&(other, it)| gram[term][other] += weight * count * it);
        }
    }
    let mut solution = prices.to_vec();
    for _ in 0..SWEEPS {
        for (term, row) in gram.iter().enumerate().filter(|(term, row)| row[*term] > 0.0) {
            let left: f64 = row.iter().zip(&solution).map(|(x, y)| x * y).sum();
            solution[term] = f64::max(solution[term] + (right[term] - left) / row[term], 0.0);
        }
    }
    solution
}
