//! Building and running C, under the sanitizers unless its flags turn them off. What a program did
//! is remembered under `target/`, so no text is built twice.

use super::{OPTIMIZED, OWN_FAULT, Outcome, Program, polyloom, run, succeed, successful};
use polyloom::cli::process;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

const FLAGS: &str = "-O1 -ffp-contract=off -Wall -Wextra -fsanitize=address,undefined \
    -fno-sanitize-recover=all -fdiagnostics-color=never";
/// The flags of a real build. Vectorized code and its warnings show only without the sanitizers.
pub const NATIVE: [&str; 4] = ["-O3", "-march=native", "-ffp-contract=off", "-fno-sanitize=all"];
/// A test program that runs this long hangs.
const LONGEST_RUN: Duration = Duration::from_secs(50);
/// An odd number of threads, and more than a small machine has cores.
const ENVIRONMENT: [(&str, &str); 2] = [("OMP_NUM_THREADS", "3"), ("OMP_WAIT_POLICY", "passive")];

#[derive(Clone, Debug, Hash)]
pub struct Toolchain {
    pub name: String,
    pub compiler: String,
    pub openmp: bool,
    version: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
pub struct Behaviour {
    /// A warning of each kind.
    pub warnings: BTreeMap<String, String>,
    /// Standard output, for each size.
    pub outputs: Vec<String>,
}

impl Behaviour {
    /// Fails unless this prints the same as the `original` and earns no new kind of warning.
    pub fn matches(&self, original: &Behaviour, sizes: &[String]) -> Outcome {
        for (run, (before, after)) in original.outputs.iter().zip(&self.outputs).enumerate() {
            if before != after {
                let size = sizes.get(run).map_or("none", String::as_str);
                return Err(format!("wrong output at size {size}:\n{before}became\n{after}"));
            }
        }
        match self.warnings.iter().find(|(kind, _)| !original.warnings.contains_key(*kind)) {
            Some((_, warning)) => Err(format!("new warning: {warning}")),
            None => Ok(()),
        }
    }
}

/// gcc and clang, as far as they are installed, with and without OpenMP.
static INSTALLED: LazyLock<Vec<Toolchain>> = LazyLock::new(|| {
    let versioned = (14..30).rev().map(|version| format!("clang-{version}"));
    let clang = ["clang".to_owned()].into_iter().chain(versioned).collect();
    let mut found = Vec::new();
    for (family, candidates) in [("gcc", vec!["gcc".to_owned()]), ("clang", clang)] {
        for (suffix, openmp) in [("-openmp", true), ("", false)] {
            let name = format!("{family}{suffix}");
            found.extend(candidates.iter().find_map(|cc| Toolchain::probe(&name, cc, openmp)));
        }
    }
    assert!(!found.is_empty(), "the tests need gcc or clang with the sanitizers' libraries");
    found
});

impl Toolchain {
    pub fn all() -> &'static [Toolchain] {
        &INSTALLED
    }

    /// gcc with OpenMP, if there is that.
    pub fn usual() -> &'static Toolchain {
        &INSTALLED[0]
    }

    /// One for each compiler, with OpenMP if it has that.
    pub fn of_each_compiler() -> Vec<&'static Toolchain> {
        let mut toolchains: Vec<_> = INSTALLED.iter().collect();
        toolchains.dedup_by(|later, first| later.compiler == first.compiler);
        toolchains
    }

    fn probe(name: &str, compiler: &str, openmp: bool) -> Option<Toolchain> {
        let version = run(Command::new(compiler).arg("--version")).ok()?.stdout;
        let toolchain = Toolchain { name: name.into(), compiler: compiler.into(), openmp, version };
        let empty = Program::new("int main(void) { return 0; }\n", "");
        toolchain.observe("the probe", &empty).is_ok().then_some(toolchain)
    }

    /// Fails unless the program builds and ends well at every size. `what` names it in the failure.
    pub fn observe(&self, what: &str, program: &Program) -> Outcome<Behaviour> {
        let mut key = DefaultHasher::new();
        (self, FLAGS, ENVIRONMENT, &program.code, &program.flags, &program.sizes).hash(&mut key);
        program
            .beside
            .iter()
            .for_each(|path| (path.file_name(), fs::read(path).ok()).hash(&mut key));
        let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join("behaviours");
        fs::create_dir_all(&directory).unwrap();
        let record = directory.join(format!("{:016x}", key.finish()));
        if let Ok(known) = serde_json::from_slice(&fs::read(&record).unwrap_or_default()) {
            return Ok(known);
        }
        let behaviour = self.build_and_run(what, program, Command::new(&self.compiler))?;
        // A record that is read while half written does not parse, and is made again.
        fs::write(&record, serde_json::to_vec(&behaviour).unwrap()).unwrap();
        Ok(behaviour)
    }

    /// The same for the program as `polyloom cc` builds it with these options.
    pub fn observe_through_cc(&self, program: &Program, options: &str) -> Outcome<Behaviour> {
        let mut command = polyloom();
        command.env("POLYLOOM_FLAGS", options).args(["cc", &self.compiler]);
        self.build_and_run(OPTIMIZED, program, command)
    }

    fn build_and_run(&self, what: &str, program: &Program, mut cc: Command) -> Outcome<Behaviour> {
        let directory = program.saved();
        cc.current_dir(&directory).env("LC_ALL", "C").args(FLAGS.split(' '));
        cc.args(self.openmp.then_some("-fopenmp")).args(&program.flags);
        // Otherwise gcc takes seconds to allocate registers in a sanitized nest.
        let is_sanitized = !program.flags.iter().any(|flag| flag == "-fno-sanitize=all");
        cc.args((self.compiler == "gcc" && is_sanitized).then_some("-fira-region=one"));
        let is_linked = |path: &&PathBuf| path.extension().is_some_and(|it| it == "c" || it == "o");
        let sources = program.beside.iter().filter(is_linked);
        cc.arg("program.c").args(sources.filter_map(|path| path.file_name()));
        let built = succeed(&format!("the compiler of {what}"), cc.args(["-o", "program", "-lm"]))?;
        let messages = String::from_utf8_lossy(&built.stderr);
        if messages.contains(OWN_FAULT) {
            return Err(format!("internal error: {messages}"));
        }
        let output_at = |size: Option<&String>| {
            let mut command = Command::new(directory.path().join("program"));
            let what = format!("{what}, at size {},", size.map_or("none", String::as_str));
            let run = process::run(command.args(size).envs(ENVIRONMENT), Some(LONGEST_RUN));
            let run =
                successful(&what, run.map_err(|cause| format!("{what} cannot run: {cause}"))?)?;
            Ok(run.stdout.iter().copied().map(char::from).collect())
        };
        let sizes = program.sizes.iter().map(Some).chain(program.sizes.is_empty().then_some(None));
        let outputs = sizes.map(output_at).collect::<Outcome<_>>()?;
        Ok(Behaviour { warnings: warnings(&messages), outputs })
    }
}

/// A warning's kind is its flag, since a rewrite repeats the user's code and its warnings. An
/// unknown pragma is a kind of its own, or `#pragma scop` would excuse every other.
fn warnings(messages: &str) -> BTreeMap<String, String> {
    let warning = |line: &str| {
        let (_, text) = line.split_once(" warning: ")?;
        // A variable that was never used is set apart from its declaration.
        let text = text.replace("-Wunused-but-set-variable", "-Wunused-variable");
        let flag = text.rsplit_once(" [-W").filter(|(_, flag)| *flag != "unknown-pragmas]");
        Some((flag.map_or(&*text, |(_, flag)| flag).to_owned(), line.to_owned()))
    };
    messages.lines().filter_map(warning).collect()
}
