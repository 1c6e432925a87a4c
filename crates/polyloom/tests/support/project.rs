//! Running polyloom from a shell, as its users do.

use assert_cmd::Command;
use std::fs;
use std::path::{Path, PathBuf};

/// A region that a named scheduler rewrites.
pub const KERNEL: &str = "void kernel(int n, double a[restrict n][n], double b[restrict n][n]) {
#pragma scop
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
      a[i][j] += b[i][j] + i;
#pragma endscop
}
";

/// A directory to work in, with the binary on the path and a temporary directory of its own, which
/// must be empty again when the test ends.
pub struct Project {
    pub directory: tempfile::TempDir,
    pub temporary: tempfile::TempDir,
}

/// The exit status and the text of a command.
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Default for Project {
    fn default() -> Project {
        Project::new()
    }
}

impl Project {
    /// With `KERNEL` as `k.c`.
    pub fn new() -> Project {
        let [directory, temporary] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let project = Project { directory, temporary };
        project.write("k.c", KERNEL);
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn script(&self, name: &str, body: &str) {
        // A file cannot be run while it is open for writing, as it might be in another test's child.
        self.write(&format!("{name}.draft"), format!("#!/bin/sh\n{body}\n"));
        self.succeeds(&format!("cp {name}.draft {name} && chmod +x {name} && rm {name}.draft"));
    }

    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(name)).unwrap()).into()
    }

    pub fn files(&self) -> Vec<String> {
        names_in(self.directory.path())
    }

    pub fn shell(&self, line: &str) -> Ran {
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
    pub fn succeeds(&self, line: &str) -> Ran {
        let ran = self.shell(line);
        assert_eq!(ran.status, Some(0), "{line}\n{}{}", ran.stdout, ran.stderr);
        ran
    }

    #[track_caller]
    pub fn fails(&self, line: &str, status: i32, message: &str) -> Ran {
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

pub fn names_in(directory: &Path) -> Vec<String> {
    let entries = fs::read_dir(directory).unwrap();
    let mut names: Vec<_> = entries.map(|e| e.unwrap().file_name().display().to_string()).collect();
    names.sort();
    names
}

#[track_caller]
pub fn has(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}
