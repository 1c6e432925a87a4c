//! What the tests share: optimizing C text, and building and running it under the sanitizers.
//! Declare it as `pub mod support`, so that the parts a test does not use are not dead code.

pub mod pipeline;
pub mod project;
pub mod toolchain;

use polyloom::cli::process::{self, Execution};
use polyloom::{Report, Status};
use std::fs;
use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use toolchain::{NATIVE, Toolchain};

/// Says what went wrong, in words for whoever reads the test's output.
pub type Outcome<T = ()> = Result<T, String>;

/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_secs(600);

/// The two programs of a comparison, as a failure names them.
pub const ORIGINAL: &str = "the original";
pub const OPTIMIZED: &str = "the optimized program";

/// What polyloom says of an internal error.
pub const OWN_FAULT: &str = "fault in polyloom";

/// Every scheduler and goal, by name and as options. Each line is tried on the examples, the cases,
/// the workloads and the random programs.
pub const STRATEGIES: &[(&str, &str)] = &[
    ("auto", "--thread-work 0"),
    ("pluto", "--scheduler pluto"),
    ("original", "--scheduler original"),
    ("two-phase", "--scheduler two-phase --thread-work 0"),
    ("partition", "--scheduler partition --thread-work 0"),
    ("feautrier", "--scheduler feautrier"),
    ("memory", "--goal memory"),
    ("small-tiles", "--scheduler pluto --fuse max --tile-sizes 3,5 --thread-work 0"),
];

/// The `usual` seeds, unless `$POLYLOOM_SEEDS` asks for others.
pub fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(asked) = std::env::var("POLYLOOM_SEEDS") else { return usual };
    let range = asked.split_once("..").and_then(|(a, b)| Some(a.parse().ok()?..b.parse().ok()?));
    range.expect("POLYLOOM_SEEDS must be a range, such as 1000..6000")
}

/// Whether a test must be skipped for want of one of these programs. Under `$CI` it fails instead.
pub fn lacks(programs: &[&str]) -> bool {
    let is_missing = |name: &&&str| run(Command::new(name).arg("--version")).is_err();
    let Some(name) = programs.iter().find(is_missing) else { return false };
    assert!(std::env::var_os("CI").is_none(), "`{name}` is not installed");
    // Unlike `eprintln!`, this shows for a test that passes.
    let message = format!("skipped a test, since `{name}` is not installed\n");
    std::io::stderr().write_all(message.as_bytes()).unwrap();
    true
}

pub fn workspace() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// A file that a test program can have beside it.
pub fn companion(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/behaviour/beside").join(name)
}

/// This build's binary or `$POLYLOOM_BINARY`, whatever the environment says of compilers and colour.
pub fn polyloom() -> Command {
    let binary = std::env::var_os("POLYLOOM_BINARY");
    let mut command = Command::new(binary.unwrap_or(env!("CARGO_BIN_EXE_polyloom").into()));
    for variable in ["CC", "POLYLOOM_CC", "POLYLOOM_FLAGS", "NO_COLOR", "CLICOLOR_FORCE"] {
        command.env_remove(variable);
    }
    command.env("POLYLOOM_CACHE", "off");
    command
}

pub fn run(command: &mut Command) -> Outcome<Execution> {
    process::run(command, Some(PATIENCE))
        .map_err(|cause| format!("cannot run {command:?}: {cause}"))
}

/// Runs a command that must succeed.
pub fn succeed(what: &str, command: &mut Command) -> Outcome<Execution> {
    successful(what, run(command)?)
}

fn successful(what: &str, run: Execution) -> Outcome<Execution> {
    if run.succeeded() {
        return Ok(run);
    }
    Err(format!("{what} {}:\n{}", run.usage.ending, String::from_utf8_lossy(&run.stderr)))
}

/// Whether the failure is that the output did not compile because one of polyloom's checks fired.
pub fn is_stop_at_a_check(failure: &str) -> bool {
    let is_check = |line: &str| line.contains(" error: ") && line.contains("polyloom");
    failure.starts_with(&format!("the compiler of {OPTIMIZED}")) && failure.lines().any(is_check)
}

/// A whole C program that prints its results.
#[derive(Clone, Debug)]
pub struct Program {
    pub code: Vec<u8>,
    pub flags: Vec<String>,
    /// It is run once with each as its argument, or once without if there are none.
    pub sizes: Vec<String>,
    /// Files that lie beside it. Those that end in `.c` or `.o` are linked with it.
    pub beside: Vec<PathBuf>,
}

pub struct Rewritten {
    pub input: Vec<u8>,
    pub program: Program,
    pub report: Report,
    pub json: String,
}

impl Program {
    pub fn new(code: impl Into<Vec<u8>>, sizes: &str) -> Program {
        let sizes = sizes.split_whitespace().map(String::from).collect();
        Program { code: code.into(), flags: Vec::new(), sizes, beside: Vec::new() }
    }

    /// The same with further flags, which win over its own.
    pub fn with_flags(&self, flags: impl IntoIterator<Item = impl Into<String>>) -> Program {
        let flags = self.flags.iter().cloned().chain(flags.into_iter().map(Into::into));
        Program { flags: flags.collect(), ..self.clone() }
    }

    /// Runs `polyloom opt`. A fault in polyloom itself is a failure.
    pub fn optimize(&self, options: &str, toolchain: &Toolchain) -> Outcome<Rewritten> {
        let directory = self.saved();
        let options = format!("--report report.json --no-alternatives {options}");
        let (program, _) = self.optimize_in(directory.path(), &options, toolchain)?;
        let json = fs::read_to_string(directory.path().join("report.json")).unwrap();
        let report: Report = serde_json::from_str(&json).unwrap();
        for region in &report.regions {
            let is_explained = region.place.is_some() && region.help.is_some();
            if region.status == Status::Refused && !is_explained {
                return Err(format!("a refusal without a place or help: {}", region.reason));
            }
        }
        Ok(Rewritten { input: self.code.clone(), program, report, json })
    }

    /// The same without the report, which takes time: the program, and the messages.
    pub fn optimize_briefly(
        &self,
        options: &str,
        toolchain: &Toolchain,
    ) -> Outcome<(Program, String)> {
        self.optimize_in(self.saved().path(), options, toolchain)
    }

    fn optimize_in(
        &self,
        directory: &Path,
        options: &str,
        toolchain: &Toolchain,
    ) -> Outcome<(Program, String)> {
        let mut command = polyloom();
        command.current_dir(directory).env("CC", &toolchain.compiler).args(["opt", "program.c"]);
        command.args(shlex::split(options).expect("quotes are paired")).arg("--").args(&self.flags);
        command.args(toolchain.openmp.then_some("-fopenmp"));
        let run = succeed("polyloom", &mut command)?;
        let messages = String::from_utf8_lossy(&run.stderr).into_owned();
        if messages.contains(OWN_FAULT) {
            return Err(format!("internal error: {messages}"));
        }
        Ok((Program { code: run.stdout, ..self.clone() }, messages))
    }

    /// Fails unless `rewritten` prints the same and earns no new kind of warning.
    pub fn behaves_as(&self, rewritten: &Program, toolchain: &Toolchain) -> Outcome {
        if self.code == rewritten.code {
            return Ok(());
        }
        let after = toolchain.observe(OPTIMIZED, rewritten);
        let compare = |original: &Program| {
            let before = toolchain.observe(ORIGINAL, original)?;
            after.as_ref()?.matches(&before, &self.sizes)
        };
        // The plainest build of the original is the quickest, and serves outputs of any flags. Only
        // a difference from it, which the flags may have caused, calls for the like build.
        compare(&self.unoptimized()).or_else(|_| compare(self))
    }

    fn unoptimized(&self) -> Program {
        let mut plain = self.clone();
        plain.flags.retain(|flag| !flag.starts_with("-O") && !NATIVE.contains(&flag.as_str()));
        plain.with_flags(["-O0", "-fno-sanitize=all"])
    }

    /// With `#pragma scop` and `#pragma endscop` blanked, so that lines keep their numbers.
    pub fn unmarked(&self) -> Program {
        let is_marker = |line: &[u8]| {
            let packed: Vec<u8> = line.iter().copied().filter(u8::is_ascii_graphic).collect();
            packed == b"#pragmascop" || packed == b"#pragmaendscop"
        };
        let lines = self.code.split_inclusive(|&byte| byte == b'\n');
        let code = lines.flat_map(|line| if is_marker(line) { b"\n" } else { line });
        Program { code: code.copied().collect(), ..self.clone() }
    }

    /// A new directory that holds the code as `program.c`, and what lies beside it.
    fn saved(&self) -> tempfile::TempDir {
        let directory = tempfile::tempdir().unwrap();
        fs::write(directory.path().join("program.c"), &self.code).unwrap();
        for path in &self.beside {
            let copy = directory.path().join(path.file_name().unwrap());
            fs::copy(path, copy).unwrap_or_else(|why| panic!("{path:?}: {why}"));
        }
        directory
    }

    /// The message of a failure of this output, which is saved.
    pub fn blamed(&self, test: &str, why: &str) -> String {
        format!("{why}\nthe output is in {}", self.keep_as(test).display())
    }

    /// Saves the code where a person can look at it after a failure.
    pub fn keep_as(&self, name: &str) -> PathBuf {
        let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join("failures");
        fs::create_dir_all(&directory).unwrap();
        let path = directory.join(format!("{}.c", name.replace("::", ".")));
        fs::write(&path, &self.code).unwrap();
        path
    }
}
