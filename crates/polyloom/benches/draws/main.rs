//! Times random programs against their optimized versions, and compares the speed-ups with what
//! polyloom predicted. `cargo bench --bench draws -- --help` lists the options.

mod fit;
mod measure;
mod optimizer;
mod prepare;
mod program;
mod sizes;
mod store;
mod summary;
mod work;

/// The generator of the random tests. Its shrinking and its surroundings are not used here.
#[allow(dead_code)]
#[path = "../../tests/random"]
mod generator {
    pub mod arrays;
    pub mod choices;
    pub mod families;
    pub mod frame;
    pub mod grammar;
    pub mod nests;
    pub mod scope;
    pub mod sketch;
    pub mod surroundings;
    pub mod temporaries;
}

use clap::Parser;
use generator::*;
use measure::Outcome;
use optimizer::Optimizer;
use prepare::Built;
use program::Program;
use sizes::Class;
use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Mutex;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// POLYLOOM_BINARY names another polyloom than the one that cargo built.
#[derive(Parser)]
#[command(name = "cargo bench --bench draws --")]
struct Arguments {
    /// One program for each of these, given as 7 or 0..100
    #[arg(long, default_value = "0..100", value_delimiter = ',', value_parser = range)]
    seeds: Vec<Range<u64>>,
    /// Only the programs of these families
    #[arg(long, value_delimiter = ',')]
    families: Vec<String>,
    /// Only these sizes
    #[arg(long, value_delimiter = ',')]
    classes: Vec<Class>,
    /// Only optimize and compile, which needs no quiet machine
    #[arg(long)]
    prepare: bool,
    /// Compile and time nothing: take the draws whose outputs were timed before
    #[arg(long, conflicts_with = "check")]
    cached: bool,
    /// Time the best plans even where they should lose, and fit the model's prices
    #[arg(long)]
    fit: bool,
    /// Only compare results, and run the originals under the address sanitizer
    #[arg(long, conflicts_with = "fit")]
    check: bool,
    /// More options for polyloom
    #[arg(long, default_value = "", allow_hyphen_values = true)]
    options: String,
    /// How many programs to prepare at once
    #[arg(short, long, default_value_t = 2)]
    jobs: usize,
    /// How many of the worst draws to list
    #[arg(long, value_name = "COUNT", default_value_t = 15)]
    worst: usize,
    /// Where programs, executables and timings are kept
    #[arg(long, default_value = concat!(env!("CARGO_TARGET_TMPDIR"), "/draws"))]
    dir: PathBuf,
    /// Cargo passes this.
    #[arg(long = "bench", hide = true)]
    _bench: bool,
}

impl Arguments {
    fn wants(&self, class: Class) -> bool {
        self.classes.is_empty() || self.classes.contains(&class)
    }
}

fn range(text: &str) -> Result<Range<u64>> {
    Ok(match text.split_once("..") {
        Some((first, end)) => first.parse()?..end.parse()?,
        None => text.parse().map(|seed| seed..seed + 1)?,
    })
}

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(mut arguments: Arguments) -> Result<()> {
    if arguments.check {
        arguments.dir.push("check");
    }
    std::fs::create_dir_all(&arguments.dir)?;
    arguments.dir = arguments.dir.canonicalize()?;
    let binary = std::env::var_os("POLYLOOM_BINARY");
    let binary = binary.unwrap_or(env!("CARGO_BIN_EXE_polyloom").into());
    let mut options = shlex::split(&arguments.options).ok_or("a quote is not closed")?;
    options.extend(arguments.fit.then(|| "--at-any-size".into()));
    let optimizer = Optimizer::new(binary.into(), options)?;
    let (programs, mut failures) =
        prepare(&optimizer, &prepare::clock(&arguments.dir)?, &arguments);
    if arguments.prepare {
        let rewritten = programs.iter().filter(|it| it.versions.is_some()).count();
        println!("{rewritten} of {} programs were rewritten.", programs.len());
    } else {
        let draws: Vec<_> = programs.iter().flat_map(|it| measure::draws(it, &arguments)).collect();
        failures += draws.iter().filter(|draw| draw.outcome == Outcome::Failed).count();
        let log = arguments.dir.join(if arguments.fit { "fit.jsonl" } else { "draws.jsonl" });
        let mut file = std::fs::File::create(&log)?;
        for draw in &draws {
            writeln!(file, "{}", serde_json::to_string(draw)?)?;
        }
        summary::print(&draws, arguments.worst);
        println!("Every draw is in {}.", log.display());
        if arguments.fit {
            let prices = programs.iter().find_map(|it| it.optimized.prices());
            fit::print(&draws, prices.ok_or("no report has prices")?)?;
        }
    }
    if failures > 0 { Err(format!("{failures} failed").into()) } else { Ok(()) }
}

/// The programs in the order of their seeds, and how many more failed.
fn prepare(optimizer: &Optimizer, clock: &Path, arguments: &Arguments) -> (Vec<Built>, usize) {
    let seeds = Mutex::new(arguments.seeds.iter().cloned().flatten());
    let next = || seeds.lock().unwrap().next();
    let is_wanted = |(_, program): &(u64, Program)| {
        arguments.families.is_empty() || arguments.families.iter().any(|it| it == program.family)
    };
    let build = |(seed, program)| {
        let built = Built::new(seed, program, optimizer, clock, arguments);
        built.inspect_err(|error| eprintln!("error: seed {seed}: {error}")).ok()
    };
    let work = || {
        let programs = std::iter::from_fn(next).map(|seed| (seed, Program::of(seed)));
        programs.filter(is_wanted).map(build).collect::<Vec<_>>()
    };
    let outcomes: Vec<_> = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..arguments.jobs.max(1)).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    let failures = outcomes.iter().filter(|it| it.is_none()).count();
    let mut programs: Vec<_> = outcomes.into_iter().flatten().collect();
    programs.sort_by_key(|it| it.seed);
    (programs, failures)
}
