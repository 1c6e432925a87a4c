//! Limits on the work and the time of a computation.

use crate::context::{can_allocate, raw};
use crate::supervisor::Watch;
use crate::{Result, Val};
use std::cell::Cell;
use std::ffi::{c_ulong, c_void};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

const WATCH_INTERVAL: Duration = Duration::from_millis(20);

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
    static WORK_DONE: Cell<u64> = const { Cell::new(0) };
}

/// The operations since the count was reset, to within a few dozen. isl does not tell, so this
/// searches for the largest quota that is spent, and leaves some quota set.
fn operations() -> u64 {
    (0..c_ulong::BITS - 1).rev().fold(0, |known: u64, bit| {
        let quota = known | 1 << bit;
        // SAFETY: the context is live.
        unsafe { isl_ctx_set_max_operations(raw(), quota as c_ulong) };
        if can_allocate() { known } else { quota }
    })
}

/// The work of all that this thread has finished under [`with_budget`]. It is reproducible.
pub fn work_done() -> u64 {
    WORK_DONE.get()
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

/// Runs `compute`, making every isl operation fail once the budget is spent. Budgets do not nest.
/// Only under [`supervise`](crate::supervise) does this hold for loops in which isl never checks.
pub fn with_budget<T>(budget: Budget, compute: impl FnOnce() -> T) -> T {
    struct Lift;
    impl Drop for Lift {
        fn drop(&mut self) {
            // SAFETY: the context is live and the watchdog has been joined.
            unsafe {
                isl_ctx_resume(raw());
                WORK_DONE.set(WORK_DONE.get() + operations());
                isl_ctx_set_max_operations(raw(), 0);
                isl_ctx_reset_error(raw());
            }
        }
    }

    let _lift = Lift;
    // SAFETY: the context is live.
    unsafe {
        isl_ctx_reset_operations(raw());
        isl_ctx_set_max_operations(raw(), budget.work.clamp(1, c_ulong::MAX as _) as c_ulong);
    }
    let (ctx, clock) = (raw() as usize, Clock::of_this_thread());
    let deadline = clock.now().saturating_add(budget.time);
    let watch = Watch::next();
    if watch.as_ref().is_some_and(|watch| watch.was_unheeded) {
        // SAFETY: the context is live.
        unsafe { isl_ctx_abort(raw()) };
    }
    std::thread::scope(|scope| {
        let (_running, finished) = mpsc::channel::<()>();
        scope.spawn(move || {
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
