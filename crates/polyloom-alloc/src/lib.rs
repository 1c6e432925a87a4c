//! The allocator of the `polyloom` program on Linux, and what happens when memory runs out.
//!
//! It also replaces the `malloc` of isl and GMP, where a fifth of the time would go. So one handler
//! sees every failure, which Rust and GMP would each answer with an abort. This is a crate of its
//! own so that a user of the library keeps their own allocator.

use std::ffi::{CString, OsString, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::ptr::null;
use std::sync::atomic::{AtomicBool, Ordering};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

unsafe extern "C" {
    fn mi_register_error(handler: unsafe extern "C" fn(c_int, *mut c_void), argument: *mut c_void);
}

/// Prepared beforehand, since nothing can be allocated once it is needed.
struct LastResort {
    message: String,
    /// Ends with a null pointer.
    command: Vec<*const c_char>,
}

/// From now on, a failed allocation prints `message` and replaces the process with `command`. If
/// that is empty or cannot be run, the process exits with status 1.
pub fn when_memory_runs_out(message: String, command: &[OsString]) {
    let words = command.iter().filter_map(|word| CString::new(word.as_bytes()).ok());
    let command = words.map(|word| word.into_raw().cast_const()).chain([null()]).collect();
    let resort = Box::into_raw(Box::new(LastResort { message, command }));
    // SAFETY: the argument is what the handler expects, and is never freed.
    unsafe { mi_register_error(on_error, resort.cast()) };
}

unsafe extern "C" fn on_error(code: c_int, resort: *mut c_void) {
    static IS_ENDING: AtomicBool = AtomicBool::new(false);
    if code != libc::ENOMEM || resort.is_null() {
        return;
    }
    // SAFETY: the argument is a `LastResort` that lives for ever, and these calls do not allocate.
    unsafe {
        // A second thread waits for the first to end the process.
        while IS_ENDING.swap(true, Ordering::Relaxed) {
            libc::pause();
        }
        let LastResort { message, command } = &*resort.cast();
        libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len());
        if let [program, _, ..] = command[..] {
            libc::execvp(program, command.as_ptr());
        }
        libc::_exit(1);
    }
}
