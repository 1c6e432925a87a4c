//! The limits of work and time that each step on a region runs under.

use super::stop::Stop;
use crate::options::Options;
use polyloom_isl::Budget;
use std::panic::{AssertUnwindSafe, catch_unwind};

pub fn of(options: &Options) -> Budget {
    Budget { work: options.work_budget, time: options.time_budget }
}

/// Runs `steps` within the budget. A panic costs the region, not the file.
pub fn within<T>(budget: Budget, steps: impl FnOnce() -> Result<T, Stop>) -> Result<T, Stop> {
    let steps = || {
        let outcome = steps();
        // A step may take a failed operation for a mere lack of knowledge, and blame the region.
        polyloom_isl::checkpoint()?;
        outcome
    };
    let attempt = catch_unwind(AssertUnwindSafe(|| polyloom_isl::with_budget(budget, steps)));
    attempt.unwrap_or_else(|_| Err(Stop::Internal("polyloom panicked".into())))
}

/// Runs `steps` within the whole budget that the options give.
pub fn guarded<T>(options: &Options, steps: impl FnOnce() -> Result<T, Stop>) -> Result<T, Stop> {
    within(of(options), steps)
}
