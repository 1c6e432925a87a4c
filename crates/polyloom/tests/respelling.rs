//! However a kernel is spelled, it gets the plan of its plain spelling.
//!
//! Each file in `respelling/` has a function `plain`, and other spellings of it. Whatever is
//! `static` is their helper.

pub mod support;

use polyloom::Status;
use std::collections::BTreeSet;
use std::path::Path;
use support::Program;
use support::toolchain::Toolchain;

const PRELUDE: &str = "#include <stddef.h>
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define KERNEL(name) void name(int h, int w, int t, float *restrict c, float *restrict a, float *restrict b)
";

/// Fails unless each spelling has a region with just the gains of the plain one, among them `gain`.
fn check(kernel: &str, gain: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/respelling/{kernel}.c"));
    let text = std::fs::read_to_string(path).unwrap();
    let program = Program::new(format!("{PRELUDE}{text}"), "").with_flags(["-O3"]);
    let report = program.optimize("--at-any-size --serial", Toolchain::usual()).unwrap().report;
    let plans = |function: &str| -> Vec<BTreeSet<&str>> {
        let own = report.regions.iter().filter(|it| it.function == function);
        let taken = own.filter(|it| it.status == Status::Optimized);
        taken.map(|it| it.reason.split(", ").collect()).collect()
    };
    let plain = plans("plain");
    assert!(plain.iter().any(|it| it.contains(gain)), "plain {kernel} gets {plain:?}");
    let names = text.split("KERNEL(").skip(1).map(|rest| rest.split(')').next().unwrap());
    let others: Vec<_> = names.map(|it| (it, plans(it))).filter(|it| it.1 != plain).collect();
    assert!(others.is_empty(), "plain {kernel} gets {plain:?}, but {others:?}");
}

macro_rules! kernels {
    ($($name:ident: $gain:literal,)*) => {
        $(#[test]
        fn $name() {
            check(stringify!($name), $gain);
        })*
    };
}

kernels! {
    product: "register-blocked",
    dense_layer: "register-blocked",
    matrix_vector: "jammed",
    transposition: "tiled",
    column_sums: "jammed",
    column_scan: "interchanged",
    column_differences: "interchanged",
    column_neighbours: "interchanged",
    masked_columns: "interchanged",
    relaxation: "time-tiled",
    two_stages: "contracted",
    border_filter: "split",
}
