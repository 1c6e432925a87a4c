//! Optimizes and compiles a program, and finds how often its data can be used. Nothing is timed.

use crate::optimizer::{Optimized, Optimizer};
use crate::program::{Point, Program};
use crate::{Arguments, Result, store};
use std::path::{Path, PathBuf};
use std::process::Command;

const CLOCK: &str = include_str!("clock.c");
const SCREENING: &str = "-O1 -fsanitize-undefined-trap-on-error \
    -fsanitize=signed-integer-overflow,shift,integer-divide-by-zero,float-cast-overflow,vla-bound";
/// The work of the calls in a row that are screened. Restoring the data costs little beside it.
const SCREENED_OPERATIONS: f64 = 1e7;

pub struct Built {
    pub seed: u64,
    pub program: Program,
    pub optimized: Optimized,
    pub folder: PathBuf,
    /// The executables of the original and of the output, if there is one.
    pub versions: Option<[PathBuf; 2]>,
}

/// The object with the `main` of all programs.
pub fn clock(directory: &Path) -> Result<PathBuf> {
    let source = store::text(directory.join(format!("clock-{}.c", store::key(CLOCK))), CLOCK)?;
    compile("gcc", &["-O2", "-c"], &[&source], source.with_extension("o"))
}

fn compile(compiler: &str, flags: &[&str], inputs: &[&Path], output: PathBuf) -> Result<PathBuf> {
    store::file(output, |output| {
        let mut command = Command::new(compiler);
        command.arg("-w").args(flags).args(inputs).args(["-lm", "-o"]).arg(output);
        store::output(&mut command).map(drop)
    })
}

impl Built {
    pub fn new(
        seed: u64,
        program: Program,
        optimizer: &Optimizer,
        clock: &Path,
        arguments: &Arguments,
    ) -> Result<Built> {
        let Program { kernel, caller, compiler, family, .. } = &program;
        let key = store::key((kernel, caller, compiler, program.flags(), CLOCK));
        let folder = arguments.dir.join(format!("{seed}-{family}-{}", &key[..8]));
        std::fs::create_dir_all(&folder)?;
        let kernel = store::text(folder.join("kernel.c"), kernel)?;
        let optimized = optimizer.optimize(&program, &folder)?;
        let output = optimized.code.as_ref().map(|code| {
            store::text(folder.join(format!("output-{}.c", &store::key(code)[..8])), code)
        });
        let sources = output.transpose()?.map(|output| [kernel.clone(), output]);
        let versions = sources.as_ref().map(|it| it.each_ref().map(|it| it.with_extension("")));
        let built = Built { seed, program, optimized, folder, versions };
        if arguments.cached || (sources.is_none() && !arguments.check) {
            return Ok(built);
        }
        let Built { program, folder, .. } = &built;
        let caller = store::text(folder.join("caller.c"), &program.caller)?;
        // Both files define the global arrays.
        let caller =
            compile("gcc", &["-O1", "-fcommon", "-c"], &[&caller], folder.join("caller.o"))?;
        let link = |compiler, flags: &[&str], source, executable| {
            compile(compiler, flags, &[source, &caller, clock], executable)
        };
        for source in sources.iter().flatten() {
            link(program.compiler, &program.flags(), source, source.with_extension(""))?;
        }
        let mut flags: Vec<_> = SCREENING.split_whitespace().collect();
        flags.extend(arguments.check.then_some("-fsanitize=address"));
        let screener = link("gcc", &flags, &kernel, folder.join("screener"))?;
        for point in program.points.iter().filter(|point| arguments.wants(point.class)) {
            store::value(built.screening(point), || {
                let calls = (SCREENED_OPERATIONS / point.operations).clamp(1.0, 2000.0) as u64;
                let mut command = command(&screener, "screen", calls, point, 1);
                let printed = store::output(command.env("ASAN_OPTIONS", "detect_leaks=0"))?;
                Ok(printed.trim().parse::<u64>()?)
            })?;
        }
        Ok(built)
    }

    fn screening(&self, point: &Point) -> PathBuf {
        self.folder.join(format!("screened-{}.json", store::key(point.sizes)))
    }

    /// How many calls in a row are known to keep the data ordinary and the behaviour defined.
    pub fn clean_calls(&self, point: &Point) -> Result<u64> {
        store::value(self.screening(point), || Err("the program was not prepared".into()))
    }
}

pub fn command(executable: &Path, mode: &str, calls: u64, point: &Point, threads: u32) -> Command {
    let mut command = Command::new(executable);
    command.arg(mode).arg(calls.to_string()).args(point.sizes.map(|size| size.to_string()));
    command.env("OMP_NUM_THREADS", threads.to_string()).env("OMP_PROC_BIND", "true");
    command
}
