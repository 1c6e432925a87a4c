//! Running a program to its end, with its output, time and memory. The tests and the benchmark use
//! this too.

use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, kill_process, kill_process_group, waitid,
};
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGINT, SIGTERM};
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use wait4::Wait4;

const TICK: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    Exit(i32),
    Signal(i32),
    TimedOut,
}

impl std::fmt::Display for Ending {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Ending::Exit(status) => write!(out, "exited with status {status}"),
            Ending::Signal(signal) => write!(out, "was killed by signal {signal}"),
            Ending::TimedOut => write!(out, "ran out of time"),
        }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Usage {
    pub ending: Ending,
    pub elapsed: Duration,
    /// Linux never reports less than the peak of the process that started the program.
    pub peak_bytes: u64,
}

/// One run of a program that has ended.
#[derive(Clone, Debug)]
pub struct Execution {
    pub usage: Usage,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl Execution {
    pub fn succeeded(&self) -> bool {
        self.usage.ending == Ending::Exit(0)
    }

    /// The time that the program gave for its own kernel, as `kernel_seconds=` on standard error.
    pub fn kernel_seconds(&self) -> Option<f64> {
        let stderr = String::from_utf8_lossy(&self.stderr);
        stderr.lines().rev().find_map(|line| line.strip_prefix("kernel_seconds=")?.parse().ok())
    }
}

/// Whether Ctrl-C or `SIGTERM` has asked for an end.
#[derive(Default)]
pub struct Interruption(Arc<AtomicUsize>);

impl Interruption {
    /// From here on, neither ends this process.
    pub fn listen() -> io::Result<Interruption> {
        let own = Interruption::default();
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register_usize(signal, Arc::clone(&own.0), signal as usize)?;
        }
        Ok(own)
    }

    pub fn signal(&self) -> Option<u8> {
        Some(self.0.load(Ordering::SeqCst) as u8).filter(|&signal| signal != 0)
    }
}

/// Runs `command` with no input, keeping what it prints, and kills it after `limit`.
pub fn run(command: &mut Command, limit: Option<Duration>) -> io::Result<Execution> {
    run_reading(command, Stdio::null(), limit)
}

/// As `run`, with an `input`.
pub fn run_reading(
    command: &mut Command,
    input: Stdio,
    limit: Option<Duration>,
) -> io::Result<Execution> {
    captured(command.stdin(input), limit, None)
}

/// As `run`, for a command that starts others. They all end with it, also on an `interruption`.
pub fn run_group(
    command: &mut Command,
    limit: Option<Duration>,
    interruption: &Interruption,
) -> io::Result<Execution> {
    captured(command.stdin(Stdio::null()).process_group(0), limit, Some(interruption))
}

fn captured(
    command: &mut Command,
    limit: Option<Duration>,
    group: Option<&Interruption>,
) -> io::Result<Execution> {
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let usage =
        watch(command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?), limit, group)?;
    Ok(Execution { usage, stdout: contents(stdout)?, stderr: contents(stderr)? })
}

/// Runs `command` with the streams that it has, and kills it after `limit`.
pub fn supervise(command: &mut Command, limit: Option<Duration>) -> io::Result<Usage> {
    watch(command, limit, None)
}

fn watch(
    command: &mut Command,
    limit: Option<Duration>,
    group: Option<&Interruption>,
) -> io::Result<Usage> {
    let start = Instant::now();
    let mut child = command.spawn()?;
    let pid = Pid::from_child(&child);
    let (elapsed, killed) = std::thread::scope(|scope| {
        let (running, ended) = mpsc::channel();
        let limit = limit.or(group.map(|_| Duration::MAX));
        let watchdog =
            limit.map(|limit| scope.spawn(move || kill_after(pid, limit, group, &ended)));
        // The child is not reaped here, so its id cannot be reused while the watchdog lives.
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        let waited = rustix::io::retry_on_intr(|| waitid(WaitId::Pid(pid), options));
        let elapsed = start.elapsed();
        drop(running);
        let killed = watchdog.is_some_and(|watchdog| watchdog.join().unwrap_or(false));
        waited.map(|_| (elapsed, killed))
    })?;
    let used = child.wait4()?;
    let ending = match used.status.code() {
        Some(status) => Ending::Exit(status),
        None if killed => Ending::TimedOut,
        None => Ending::Signal(used.status.signal().unwrap_or_default()),
    };
    Ok(Usage { ending, elapsed, peak_bytes: used.rusage.maxrss })
}

/// Counts ticks, not the clock, so that time spent suspended is not held against the program.
fn kill_after(
    pid: Pid,
    limit: Duration,
    group: Option<&Interruption>,
    ended: &mpsc::Receiver<()>,
) -> bool {
    let goes_on = |wait| ended.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
    let ticks = 0..=limit.as_millis() / TICK.as_millis();
    if !ticks.take_while(|_| group.is_none_or(|it| it.signal().is_none())).all(|_| goes_on(TICK)) {
        return false;
    } else if group.is_none() {
        return kill_process(pid, Signal::KILL).is_ok();
    }
    // `make` gets the time to remove what it has half made.
    let is_told = kill_process_group(pid, Signal::TERM).is_ok();
    goes_on(TICK * 40);
    kill_process_group(pid, Signal::KILL).is_ok() || is_told
}

fn contents(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}
