//! Where a project's plan or profile says that the time goes.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

/// A nest with fewer thousandths of a run is cold.
pub const LEAST_HOT_SHARE: u32 = 10;

/// For each function, the thousandths of a run that are spent on each line, its calls included.
pub type Shares = BTreeMap<String, BTreeMap<usize, u32>>;

#[derive(Clone, Debug, Default)]
pub struct Focus {
    /// Their regions are planned thoroughly.
    pub functions: BTreeSet<String>,
    /// Theirs are planned as usual.
    pub others: BTreeSet<String>,
    /// The unmarked regions of all the remaining functions stay as written.
    pub is_exclusive: bool,
    /// So do those that are cold.
    pub skips_cold: bool,
    /// Present in a build for `profile` or `tune`, whose hot nests get probes.
    pub shares: Option<Shares>,
}

impl Focus {
    pub fn is_hot(&self, function: &str, lines: RangeInclusive<usize>) -> bool {
        let own = self.shares.as_ref().and_then(|shares| shares.get(function));
        let within = own.into_iter().flatten().filter(|(line, _)| lines.contains(line));
        within.map(|(_, share)| share).sum::<u32>() >= LEAST_HOT_SHARE
    }

    /// Whether the unmarked regions of a function are looked at.
    pub fn covers(&self, function: &str) -> bool {
        !self.is_exclusive || self.functions.contains(function) || self.others.contains(function)
    }
}
