#[cfg(target_os = "linux")]
use polyloom_alloc::when_memory_runs_out;

#[cfg(not(target_os = "linux"))]
fn when_memory_runs_out(_message: String, _command: &[std::ffi::OsString]) {}

fn main() -> std::process::ExitCode {
    polyloom::cli::main(when_memory_runs_out)
}
