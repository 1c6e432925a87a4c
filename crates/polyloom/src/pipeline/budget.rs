//! The limits that the steps run under: work, time and stack.

use crate::diag::Fault;
use crate::options::{Fuse, Options, Scheduler, Tiling};
use crate::select::stop::Stop;
use polyloom_isl::Budget;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;

/// Room for recursion over the deepest nesting that the front end admits. Only what is used is mapped.
const STACK_BYTES: usize = 512 << 20;

/// `auto` keeps half of the budgets for a second try, with no fusion and no tiles.
pub fn within_budget<T>(
    options: &Options,
    steps: impl Fn(&Options) -> Result<T, Stop>,
) -> Result<T, Stop> {
    if options.scheduler != Scheduler::Auto {
        return guarded(options, || steps(options));
    }
    let half = Options {
        work_budget: options.work_budget / 2,
        time_budget: options.time_budget / 2,
        ..options.clone()
    };
    match guarded(&half, || steps(&half)) {
        Err(Stop::Exhausted(_)) => {
            let modest = Options { fuse: Fuse::None, tiling: Tiling::Off, ..half };
            guarded(&modest, || steps(&modest))
        }
        outcome => outcome,
    }
}

/// Runs `steps` within the budgets. A panic costs the region, not the file.
pub fn guarded<T>(options: &Options, steps: impl FnOnce() -> Result<T, Stop>) -> Result<T, Stop> {
    let budget = Budget { work: options.work_budget, time: options.time_budget };
    let attempt = catch_unwind(AssertUnwindSafe(|| polyloom_isl::with_budget(budget, steps)));
    attempt.unwrap_or_else(|_| Err(Stop::Internal("polyloom panicked".into())))
}

/// Runs `work` on a file, on a thread whose stack holds the deepest recursion. It may run more
/// than once, so it owns its inputs.
pub fn supervised<T: Send + 'static>(
    path: &Path,
    source: &[u8],
    options: &Options,
    work: impl Fn(&Path, &[u8], &Options) -> Result<T, Fault> + Send + Sync + 'static,
) -> Result<T, Fault> {
    let (path, source, options) = (path.to_owned(), source.to_owned(), options.clone());
    let work = Arc::new(move || work(&path, &source, &options));
    // Under a cap on address space the full size may be refused, and less serves real code.
    let mut sizes = [STACK_BYTES, STACK_BYTES / 8].into_iter();
    let outcome = sizes.find_map(|size| polyloom_isl::supervise(size, &work).ok());
    let outcome = outcome.ok_or_else(|| Fault::new("there is not enough memory to start"))?;
    outcome.unwrap_or_else(|_| Err(Fault::new("polyloom panicked; please report it")))
}
