//! The model's counts and times as data, for the benchmark that fits the prices.

use super::Time;
use crate::target::prices::{NANOSECONDS, Term};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A number for each term, by its name.
pub type Terms = BTreeMap<String, f64>;

/// One call of a region.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Prediction {
    original: Terms,
    plan: Terms,
    original_seconds: f64,
    plan_seconds: f64,
    /// Whether the plan passes its break-even test.
    runs: bool,
}

impl Prediction {
    pub fn new(original: &Time, plan: &Time, runs: bool) -> Prediction {
        Prediction {
            original: terms(|it| original.counts[it]),
            plan: terms(|it| plan.counts[it]),
            original_seconds: original.nanoseconds() * 1e-9,
            plan_seconds: plan.nanoseconds() * 1e-9,
            runs,
        }
    }
}

/// In seconds.
pub fn prices() -> Terms {
    terms(|it| NANOSECONDS[it as usize] * 1e-9)
}

fn terms(number: impl Fn(Term) -> f64) -> Terms {
    let named = Term::ALL.iter().map(|&it| (format!("{it:?}"), number(it)));
    named.filter(|it| it.1 > 0.0).collect()
}
