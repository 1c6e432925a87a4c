//! How the time and memory to optimize grow with the length of a pipeline.

use crate::{Arguments, Result, kernels, pipeline, race, table, tools};
use polyloom::cli::process::Usage;

const SEED: u64 = 1;

pub fn run(lengths: &[usize], arguments: &Arguments) -> Result<()> {
    let generate = |&stages: &usize| {
        let path = arguments.keep.join(format!("pipeline-{stages}.c"));
        std::fs::write(&path, pipeline::generate(stages, SEED))?;
        kernels::file(&path)
    };
    let kernels = lengths.iter().map(generate).collect::<Result<Vec<_>>>()?;
    let entrants = tools::entrants(arguments, &kernels)?;
    let rows = race::run(&kernels, &entrants, arguments);
    let cost = |usage: Usage| {
        format!("{:.1} s, {} MiB", usage.elapsed.as_secs_f64(), table::mebibytes(usage.peak_bytes))
    };
    table::figures("Optimizing (* left as written)", &entrants, &rows, |m| m.optimizing.map(cost));
    table::figures("Compiling", &entrants, &rows, |measurement| Some(cost(measurement.compiling)));
    race::verdict(&entrants, &rows)
}
