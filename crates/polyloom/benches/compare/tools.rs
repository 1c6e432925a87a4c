//! The compilers and optimizers that are compared, and how each builds a kernel.

use crate::kernels::Kernel;
use crate::race::KEEP_MAPPED;
use crate::{Arguments, Result, words};
use clap::ValueEnum;
use polyloom::cli::process::{self, Execution, Usage};
use polyloom::{Report, Status};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const COMPILER_FLAGS: [&str; 3] = ["-O3", "-march=native", "-ffp-contract=off"];
const PLAN: &str = "tuned.plan";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, ValueEnum)]
pub enum Tool {
    /// The compiler alone, which always runs
    Plain,
    Polyloom,
    Polly,
    Pluto,
    Ppcg,
    /// The rewrite in examples/tuned, or OpenBLAS
    Reference,
}

/// A tool with its settings: one column of the results.
#[derive(Clone, Hash)]
pub struct Entrant {
    pub name: String,
    pub tool: Tool,
    pub threads: usize,
    /// Whether it replays a plan. Such an entrant comes right after the same one without.
    pub is_tuned: bool,
    compiler: String,
    options: Vec<String>,
}

pub struct Built {
    pub executable: PathBuf,
    /// Of the source-to-source step, if the tool has one.
    pub optimizing: Option<Usage>,
    pub compiling: Usage,
    /// Whether polyloom left every region as written.
    pub unchanged: bool,
}

/// The plain compiler, then each tool that was asked for or is installed, at each thread count.
pub fn entrants(arguments: &Arguments, kernels: &[Kernel]) -> Result<Vec<Entrant>> {
    let cc = &arguments.cc;
    let (name, compiler) = (cc.clone(), cc.clone());
    let mut all = vec![Entrant {
        name,
        tool: Tool::Plain,
        threads: 1,
        is_tuned: false,
        compiler,
        options: vec![],
    }];
    let asked = !arguments.tools.is_empty();
    for &tool in if asked { &arguments.tools[..] } else { Tool::value_variants() } {
        let name = format!("{tool:?}").to_lowercase();
        let compiler = match tool {
            Tool::Plain => continue,
            Tool::Polyloom => Some(cc.clone()),
            Tool::Polly => clang_with_polly(),
            Tool::Pluto => is_installed("polycc").then(|| cc.clone()),
            Tool::Ppcg => is_installed("ppcg").then(|| cc.clone()),
            Tool::Reference => kernels.iter().any(|k| k.reference.is_some()).then(|| cc.clone()),
        };
        let Some(compiler) = compiler else {
            if asked {
                return Err(format!("{name} was not found").into());
            }
            continue;
        };
        let given = if tool == Tool::Polyloom { &arguments.options[..] } else { &[] };
        for (index, options) in
            given.iter().map(Some).chain(given.is_empty().then_some(None)).enumerate()
        {
            let variant = if given.len() > 1 { format!(".{}", index + 1) } else { String::new() };
            for &threads in &arguments.threads {
                let name = format!("{name}{variant}-{threads}t");
                let options = words(options.map_or("", String::as_str))?;
                let compiler = compiler.clone();
                let entrant = Entrant { name, tool, threads, is_tuned: false, compiler, options };
                all.push(entrant.clone());
                if tool == Tool::Polyloom && arguments.tune.is_some() {
                    let name = format!("tuned{variant}-{threads}t");
                    all.push(Entrant { name, is_tuned: true, ..entrant });
                }
            }
        }
    }
    Ok(all)
}

fn is_installed(program: &str) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).any(|directory| directory.join(program).is_file())
}

fn clang_with_polly() -> Option<String> {
    let has_polly = |clang: &String| {
        let mut command = Command::new(clang);
        command.args(["-mllvm", "-polly", "-fsyntax-only", "-xc", "/dev/null"]);
        process::run(&mut command, None).is_ok_and(|run| run.succeeded())
    };
    (14..30).rev().map(|version| format!("clang-{version}")).chain(["clang".into()]).find(has_polly)
}

impl Entrant {
    pub fn is_peer(&self) -> bool {
        matches!(self.tool, Tool::Polly | Tool::Pluto | Tool::Ppcg)
    }

    pub fn directory(&self, kernel: &Kernel, arguments: &Arguments) -> PathBuf {
        arguments.keep.join(&kernel.name).join(self.name.replace('/', "-"))
    }

    /// Writes the plan that `build` replays.
    pub fn tune(&self, kernel: &Kernel, arguments: &Arguments) -> Result<()> {
        let directory = self.directory(kernel, arguments);
        fs::create_dir_all(&directory)?;
        let mut command = Command::new(&arguments.polyloom);
        command.current_dir(&directory).env("POLYLOOM_CC", &self.compiler);
        command.env("OMP_NUM_THREADS", self.threads.to_string());
        command.envs(arguments.warm.then_some(("GLIBC_TUNABLES", KEEP_MAPPED)));
        command.arg("tune").arg(&kernel.source).args(["-v", "-o", PLAN]);
        command.args(arguments.tune.map(|seconds| format!("--budget={seconds}")));
        command.arg(format!("--timeout={}", arguments.timeout));
        command.arg("--args").arg(shlex::try_join(kernel.arguments.iter().map(String::as_str))?);
        command.args((self.threads == 1).then_some("--serial")).args(&self.options);
        command.arg("--").args(self.compiler_flags()).args(&kernel.flags).args(&kernel.build_flags);
        step("tuning", &mut command, &directory).map(drop)
    }

    pub fn build(&self, kernel: &Kernel, arguments: &Arguments) -> Result<Built> {
        let directory = self.directory(kernel, arguments);
        fs::create_dir_all(&directory)?;
        let (mut source, mut libraries) = (kernel.source.clone(), Vec::new());
        if self.tool == Tool::Reference {
            (source, libraries) = kernel.reference.clone().ok_or("there is no reference")?;
        }
        let mut optimizing = None;
        if let Some(mut command) = self.optimizer(kernel, &directory, arguments) {
            source = directory.join("optimized.c");
            // Some tools fail with status 0, which must not leave an earlier output in play.
            fs::write(&source, "")?;
            optimizing =
                Some(step("optimizing", command.current_dir(&directory), &directory)?.usage);
        }
        let executable = directory.join("program");
        let mut command = limited(&self.compiler, arguments);
        command.args(self.compiler_flags()).arg(source).args(&kernel.flags);
        command.args(&kernel.build_flags).args(libraries).args(["-lm", "-o"]).arg(&executable);
        if self.tool == Tool::Polly && self.threads > 1 {
            command.arg("-lgomp");
        }
        let compiling = step("compiling", &mut command, &directory)?.usage;
        let unchanged = self.tool == Tool::Polyloom && left_unchanged(&directory)?;
        Ok(Built { executable, optimizing, compiling, unchanged })
    }

    fn compiler_flags(&self) -> Vec<&str> {
        let more: &[&str] = match (self.tool, self.threads) {
            (Tool::Polly, 1) => &["-mllvm", "-polly"],
            (Tool::Polly, _) => &["-mllvm", "-polly", "-mllvm", "-polly-parallel"],
            (_, 1) => &[],
            _ => &["-fopenmp"],
        };
        [&COMPILER_FLAGS, more].concat()
    }

    /// The command that writes `optimized.c`. The peers run at their defaults.
    fn optimizer(
        &self,
        kernel: &Kernel,
        directory: &Path,
        arguments: &Arguments,
    ) -> Option<Command> {
        let (serial, mut command) = (self.threads == 1, limited("env", arguments));
        let output = [Path::new("-o"), &directory.join("optimized.c")].map(Path::to_owned);
        match self.tool {
            Tool::Plain | Tool::Polly | Tool::Reference => return None,
            Tool::Polyloom => {
                command.env("POLYLOOM_CC", &self.compiler).arg(&arguments.polyloom).arg("opt");
                command.arg(&kernel.source).args(output).args([
                    "--report",
                    "report.json",
                    "--no-alternatives",
                    "-v",
                ]);
                command.args(serial.then_some("--serial")).args(&self.options);
                command.args(self.is_tuned.then(|| format!("--plan={PLAN}")));
                command.arg("--").args(self.compiler_flags()).args(&kernel.flags);
            }
            Tool::Pluto => {
                command.arg("polycc").arg(&kernel.source).args(serial.then_some("--noparallel"));
                command.args(output);
            }
            Tool::Ppcg => {
                let understood = |flag: &&String| flag.starts_with("-I") || flag.starts_with("-D");
                command
                    .args(["ppcg", "--target=c", "--tile"])
                    .args((!serial).then_some("--openmp"));
                command
                    .args(kernel.flags.iter().filter(understood))
                    .arg(&kernel.source)
                    .args(output);
            }
        }
        Some(command)
    }
}

/// Compilers and `polycc` start other programs, all of which `timeout` ends.
fn limited(program: &str, arguments: &Arguments) -> Command {
    let mut command = Command::new("timeout");
    command.arg(arguments.timeout.to_string()).arg(program);
    command
}

/// Runs a command that must succeed, and keeps it with what it printed in a log.
fn step(name: &str, command: &mut Command, directory: &Path) -> Result<Execution> {
    let run = process::run(command, None)?;
    let log = directory.join(format!("{name}.log"));
    fs::write(&log, [format!("{command:?}\n").as_bytes(), &run.stdout, &run.stderr].concat())?;
    match run.usage.ending {
        process::Ending::Exit(0) => Ok(run),
        process::Ending::Exit(124) => Err(format!("{name} ran out of time").into()),
        _ => Err(format!("{name} failed, see {}", log.display()).into()),
    }
}

fn left_unchanged(directory: &Path) -> Result<bool> {
    let report: Report = serde_json::from_slice(&fs::read(directory.join("report.json"))?)?;
    if let Some(region) = report.regions.iter().find(|region| region.internal_error) {
        return Err(format!("internal error: {}", region.reason).into());
    }
    Ok(report.regions.iter().all(|region| region.status != Status::Optimized))
}
