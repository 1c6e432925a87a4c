//! The commands as a user meets them, above all where something goes wrong.

mod cc;
mod check;
mod dumps;
mod exhaustion;
mod explain;
mod faithful;
mod fast_math;
mod included;
mod limits;
mod opt;
mod output;
mod plan;
mod pricing;
mod tune;

use assert_cmd::Command;
use std::fs;

use std::path::{Path, PathBuf};

/// A region that a named scheduler rewrites.
const KERNEL: &str = "void kernel(int n, double a[restrict n][n], double b[restrict n][n]) {
#pragma scop
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
      a[i][j] += b[i][j] + i;
#pragma endscop
}
";

const GOALS: [&str; 2] = ["--goal speed", "--goal memory"];

/// gcc, and clang where it is installed.
fn compilers() -> Vec<&'static str> {
    let runs = |name: &&str| Command::new(name).arg("--version").ok().is_ok();
    ["gcc"].into_iter().chain(["clang", "clang-19"].into_iter().find(runs)).collect()
}

/// A directory to work in, with the binary on the path and a temporary directory of its own, which
/// must be empty again when the test ends.
struct Project {
    directory: tempfile::TempDir,
    temporary: tempfile::TempDir,
}

/// The exit status and the text of a command.
struct Ran {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Project {
    /// With `KERNEL` as `k.c`.
    fn new() -> Project {
        let [directory, temporary] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let project = Project { directory, temporary };
        project.write("k.c", KERNEL);
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    fn script(&self, name: &str, body: &str) {
        // A file cannot be run while it is open for writing, as it might be in another test's child.
        self.write(&format!("{name}.draft"), format!("#!/bin/sh\n{body}\n"));
        self.succeeds(&format!("cp {name}.draft {name} && chmod +x {name} && rm {name}.draft"));
    }

    fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(name)).unwrap()).into()
    }

    fn files(&self) -> Vec<String> {
        names_in(self.directory.path())
    }

    fn shell(&self, line: &str) -> Ran {
        let binary = std::env::var_os("POLYLOOM_BINARY");
        let binary = binary.unwrap_or(env!("CARGO_BIN_EXE_polyloom").into());
        let binaries = Path::new(&binary).parent().unwrap();
        let mut command = Command::new("sh");
        command.env_clear().current_dir(&self.directory).env("TMPDIR", self.temporary.path());
        command.env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()));
        let output = command.args(["-c", line]).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
        Ran { status: output.status.code(), stdout, stderr }
    }

    #[track_caller]
    fn succeeds(&self, line: &str) -> Ran {
        let ran = self.shell(line);
        assert_eq!(ran.status, Some(0), "{line}\n{}{}", ran.stdout, ran.stderr);
        ran
    }

    #[track_caller]
    fn fails(&self, line: &str, status: i32, message: &str) -> Ran {
        let ran = self.shell(line);
        assert_eq!(ran.status, Some(status), "{line}\n{}", ran.stderr);
        has(&ran.stderr, message);
        ran
    }
}

impl Drop for Project {
    fn drop(&mut self) {
        let left = names_in(self.temporary.path());
        assert!(left.is_empty() || std::thread::panicking(), "temporary files are left: {left:?}");
    }
}

fn names_in(directory: &Path) -> Vec<String> {
    let entries = fs::read_dir(directory).unwrap();
    let mut names: Vec<_> = entries.map(|e| e.unwrap().file_name().display().to_string()).collect();
    names.sort();
    names
}

#[track_caller]
fn has(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}

#[test]
fn bad_usage_exits_with_2() {
    let project = Project::new();
    for (arguments, message) in [
        ("", "Usage"),
        ("optimise k.c", "unrecognized subcommand"),
        ("opt", "<FILE>"),
        ("opt k.c -O3", "-- -O"),
        ("opt k.c --scheduler best", "two-phase"),
        ("opt k.c --tile-sizes 8,0", "--tile-sizes"),
        ("opt k.c --tile-sizes 8 --no-tile", "cannot be used with"),
        ("opt k.c --coefficient-bound 0", "--coefficient-bound"),
        ("opt k.c --time-budget nan", "positive number"),
        ("check k.c --args \"'\"", "quote"),
    ] {
        project.fails(&format!("polyloom {arguments}"), 2, message);
    }
}

#[test]
fn the_manual_page_and_the_completions_know_the_options() {
    let project = Project::new();
    let page = project.succeeds("polyloom man").stdout;
    has(&page, ".SH \"POLYLOOM CC\"");
    has(&page, r"tile\-sizes");
    for shell in ["bash", "zsh", "fish"] {
        has(&project.succeeds(&format!("polyloom completions {shell}")).stdout, "scheduler");
    }
}

#[test]
fn help_puts_five_options_before_the_rest() {
    let project = Project::new();
    for command in ["opt", "explain", "check", "tune", "schedules"] {
        let help = project.succeeds(&format!("polyloom {command} -h")).stdout;
        let first = help.split("\n\n").nth(3).unwrap();
        let options = first.lines().filter(|line| line.trim_start().starts_with('-'));
        assert!(first.starts_with("Options:"), "{help}");
        assert_eq!(options.filter(|line| !line.contains("--help")).count(), 5, "{help}");
    }
}
