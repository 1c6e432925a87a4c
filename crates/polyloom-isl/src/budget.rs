//! Limits on the work and the time of a computation.

use crate::context::{can_allocate, raw};
use crate::supervisor::Watch;
use crate::{Result, Val};
use std::cell::Cell;
use std::ffi::{c_ulong, c_void};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

const WATCH_INTERVAL: Duration = Duration::from_millis(20);
const WATCH_STACK: usize = 128 << 10;

/// A computation that goes on this long after its time ran out is taken to be stuck.
const GRACE: Duration = Duration::from_secs(1);

unsafe extern "C" {
    fn isl_ctx_reset_error(ctx: *mut c_void);
    fn isl_ctx_set_max_operations(ctx: *mut c_void, max: c_ulong);
    fn isl_ctx_reset_operations(ctx: *mut c_void);
    fn isl_ctx_abort(ctx: *mut c_void);
    fn isl_ctx_resume(ctx: *mut c_void);
}

thread_local! {
    /// The work under the outermost budgets that have ended.
    static WORK_DONE: Cell<u64> = const { Cell::new(0) };
    /// The count of operations at which the innermost budget runs out, while there is one.
    static QUOTA: Cell<Option<u64>> = const { Cell::new(None) };
}

/// The operations since the count was reset, to within a few dozen. isl does not tell, so this
/// searches for the largest quota that is spent.
fn operations() -> u64 {
    let own = QUOTA.get();
    let count = (0..c_ulong::BITS - 1).rev().fold(0, |known: u64, bit| {
        set_quota(Some(known | 1 << bit));
        if can_allocate() { known } else { known | 1 << bit }
    });
    set_quota(own);
    // After an abort every quota seems spent.
    own.map_or(count, |quota| quota.min(count))
}

/// Also forgets that the old quota was spent.
fn set_quota(quota: Option<u64>) {
    QUOTA.set(quota);
    let max = quota.map_or(0, |quota| quota.clamp(1, c_ulong::MAX as _));
    // SAFETY: the context is live.
    unsafe {
        isl_ctx_set_max_operations(raw(), max as c_ulong);
        isl_ctx_reset_error(raw());
    }
}

/// All the work that this thread has done under [`with_budget`] so far. It is reproducible.
pub fn work_done() -> u64 {
    WORK_DONE.get().saturating_add(QUOTA.get().map_or(0, |_| operations()))
}

/// The work that the innermost running budget still allows.
pub fn work_left() -> u64 {
    QUOTA.get().map_or(u64::MAX, |quota| quota - operations())
}

/// Limits on a computation. Work is reproducible; time is the backstop for work that isl does
/// not count.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// isl operations: allocations and simplex pivots.
    pub work: u64,
    /// Processor time of the calling thread, so that a busy machine changes no result.
    pub time: Duration,
}

/// Runs `compute`, making every isl operation fail once the budget is spent.
/// Only under [`supervise`](crate::supervise) does this hold for loops in which isl never checks.
///
/// A budget inside another gets at most the work that the outer one has left, and its work counts
/// for both. The outer one stays usable if only the inner runs out. It alone limits the time.
pub fn with_budget<T>(budget: Budget, compute: impl FnOnce() -> T) -> T {
    let Some(outer) = QUOTA.get() else { return outermost(budget, compute) };
    struct Restore(u64);
    impl Drop for Restore {
        fn drop(&mut self) {
            set_quota(Some(self.0));
        }
    }

    let _restore = Restore(outer);
    set_quota(Some(outer.min(operations().saturating_add(budget.work))));
    compute()
}

fn outermost<T>(budget: Budget, compute: impl FnOnce() -> T) -> T {
    struct Lift;
    impl Drop for Lift {
        fn drop(&mut self) {
            // SAFETY: the context is live and the watchdog has been joined.
            unsafe { isl_ctx_resume(raw()) };
            WORK_DONE.set(work_done());
            set_quota(None);
        }
    }

    let _lift = Lift;
    // SAFETY: the context is live.
    unsafe { isl_ctx_reset_operations(raw()) };
    set_quota(Some(budget.work));
    let (ctx, clock) = (raw() as usize, Clock::of_this_thread());
    let deadline = clock.now().saturating_add(budget.time);
    let watch = Watch::next();
    if watch.as_ref().is_some_and(|watch| watch.was_unheeded) {
        // SAFETY: the context is live.
        unsafe { isl_ctx_abort(raw()) };
    }
    std::thread::scope(|scope| {
        let (_running, finished) = mpsc::channel::<()>();
        // If there is no memory for the watchdog, the limit on work still holds.
        let _ =
            std::thread::Builder::new().stack_size(WATCH_STACK).spawn_scoped(scope, move || {
                while finished.recv_timeout(WATCH_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                    let Some(late) = clock.now().checked_sub(deadline) else { continue };
                    // SAFETY: this only sets a flag, in a context that outlives the scope.
                    unsafe { isl_ctx_abort(ctx as *mut c_void) };
                    if late >= GRACE {
                        return watch.iter().for_each(Watch::report_stuck);
                    }
                }
            });
        compute()
    })
}

/// Spends one unit of the running budget, and fails if none is left. It brings a long computation
/// outside isl under the same limits.
pub fn checkpoint() -> Result<()> {
    Val::from(0_i64).checked().map(drop)
}

/// A thread's processor time where another thread can read it, and elapsed time elsewhere.
#[derive(Clone, Copy)]
struct Clock(libc::clockid_t);

impl Clock {
    fn of_this_thread() -> Clock {
        #[cfg(target_os = "linux")]
        {
            let mut id = 0;
            // SAFETY: the thread is this one and `id` is writable.
            if unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut id) } == 0 {
                return Clock(id);
            }
        }
        Clock(libc::CLOCK_MONOTONIC)
    }

    fn now(self) -> Duration {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: `time` is writable.
        unsafe { libc::clock_gettime(self.0, &mut time) };
        Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
    }
}
