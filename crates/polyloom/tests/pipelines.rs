//! Generated pipelines, whose stages fuse only once they are permuted and reversed.

pub mod support;

use support::toolchain::Toolchain;
use support::{Program, Rewritten, pipeline};

const STAGES: usize = 12;

/// Optimizes a pipeline, and checks that it prints what it did and that every dependence is uniform.
fn fused(seed: u64, options: &str) -> Rewritten {
    let program = Program::new(pipeline::generate(STAGES, seed), "1 19 40 101");
    let rewritten = program.optimize(options, Toolchain::usual()).unwrap();
    program.behaves_as(&rewritten.program, Toolchain::usual()).unwrap();
    let regularity = rewritten.report.regions[0].regularity.unwrap();
    assert!(regularity.before > 0 && regularity.after == 0, "seed {seed}: {regularity:?}");
    rewritten
}

#[test]
fn every_dependence_becomes_uniform_for_memory() {
    for seed in 1..=3 {
        fused(seed, "--scheduler two-phase --goal memory --serial");
    }
}

#[test]
fn the_rows_are_shared_among_threads_for_speed() {
    for seed in 4..=6 {
        let code = fused(seed, "--scheduler two-phase").program.code;
        assert_eq!(String::from_utf8_lossy(&code).matches("#pragma omp parallel for").count(), 1);
    }
}

#[test]
fn the_output_grows_linearly() {
    let length = |stages| {
        let program = Program::new(pipeline::generate(stages, 1), "");
        program.optimize("--scheduler two-phase", Toolchain::usual()).unwrap().program.code.len()
    };
    assert!(length(60) <= 5 * length(15));
}
