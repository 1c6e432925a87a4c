//! Recovering from a computation that does not heed its budget.
//!
//! isl looks at its limits only when it allocates or pivots, and some of its loops do neither: the
//! simplification of isl 0.25 never ends on certain sets. A thread cannot be stopped safely, so it
//! is left behind. The work starts again on a new one, where that budget is spent from the start.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};

/// What a supervised thread knows of its budgets, which are numbered in the order that they start.
struct Supervision {
    started: usize,
    unheeded: BTreeSet<usize>,
    alarm: Sender<Option<usize>>,
}

thread_local! {
    static SUPERVISION: RefCell<Option<Supervision>> = const { RefCell::new(None) };
}

/// Ties one budget to the supervisor of its thread.
pub(crate) struct Watch {
    number: usize,
    alarm: Sender<Option<usize>>,
    /// An earlier thread got stuck under this budget.
    pub was_unheeded: bool,
}

impl Watch {
    /// Absent on a thread without a supervisor.
    pub fn next() -> Option<Watch> {
        SUPERVISION.with_borrow_mut(|supervision| {
            let Supervision { started, unheeded, alarm } = supervision.as_mut()?;
            *started += 1;
            let was_unheeded = unheeded.contains(started);
            Some(Watch { number: *started, alarm: alarm.clone(), was_unheeded })
        })
    }

    pub fn report_stuck(&self) {
        // The supervisor no longer listens if it has already left this thread behind.
        let _ = self.alarm.send(Some(self.number));
    }
}

/// Runs `work` on a thread with a stack of `stack_bytes`, as often as it takes to get past the
/// budgets that are not heeded. It fails if no thread can start, and passes on a panic as a value.
pub fn supervise<T: Send + 'static>(
    stack_bytes: usize,
    work: &Arc<impl Fn() -> T + Send + Sync + 'static>,
) -> io::Result<thread::Result<T>> {
    let mut unheeded = BTreeSet::new();
    loop {
        let (alarm, alarms) = mpsc::channel();
        let supervision =
            Supervision { started: 0, unheeded: unheeded.clone(), alarm: alarm.clone() };
        let work = Arc::clone(work);
        let worker = thread::Builder::new().stack_size(stack_bytes).spawn(move || {
            SUPERVISION.set(Some(supervision));
            let outcome = catch_unwind(AssertUnwindSafe(&*work));
            let _ = alarm.send(None);
            outcome
        })?;
        // A budget that is spent from the start cannot be stuck in isl, so it is waited for.
        match alarms.iter().map_while(|stuck| stuck).find(|&stuck| unheeded.insert(stuck)) {
            Some(_) => leave_behind(worker),
            None => return Ok(worker.join().and_then(|outcome| outcome)),
        }
    }
}

/// The thread runs until the process ends, but on Linux only while a processor is idle.
fn leave_behind<T>(worker: JoinHandle<T>) {
    #[cfg(target_os = "linux")]
    // SAFETY: the thread has been neither joined nor detached, and zeros are a valid `sched_param`.
    unsafe {
        let thread = std::os::unix::thread::JoinHandleExt::as_pthread_t(&worker);
        libc::pthread_setschedparam(thread as _, libc::SCHED_IDLE, &std::mem::zeroed());
    }
    drop(worker);
}
