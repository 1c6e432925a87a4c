//! Programs for a scratchpad of 32 KB give the results of their originals under the DMA engine of
//! `harness.c`, and move no more bytes than they should, nor other than their reports say.

#[path = "../support/mod.rs"]
pub mod support;

use serde_json::Value;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use support::{polyloom, run, succeed};
use tempfile::TempDir;

const STAGED: &str = "staged in the scratchpad";

fn own(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/scratchpad").join(name)
}

/// One of `programs`, with its optimized version.
struct Case {
    folder: TempDir,
    source: PathBuf,
    report: Value,
}

impl Case {
    fn new(name: &str, options: &str) -> Case {
        let (folder, source) = (tempfile::tempdir().unwrap(), own(&format!("programs/{name}.c")));
        let mut command = polyloom();
        command
            .current_dir(&folder)
            .arg("opt")
            .arg(&source)
            .arg("--hierarchy")
            .arg(own("chip.toml"));
        command.args(["-o", "new.c", "--report", "report.json"]).args(options.split_whitespace());
        succeed("polyloom", &mut command).unwrap();
        let report = serde_json::from_slice(&fs::read(folder.path().join("report.json")).unwrap());
        Case { folder, source, report: report.unwrap() }
    }

    fn kernel(&self) -> &Value {
        let mut regions = self.report["regions"].as_array().unwrap().iter();
        regions.find(|it| it["function"] == "kernel").unwrap()
    }

    fn estimate(&self, field: &str) -> f64 {
        let mut plans = self.kernel()["plans"].as_array().unwrap().iter();
        plans.find(|it| it["chosen"] == true).unwrap()["estimate"][field].as_f64().unwrap()
    }

    fn has_remark(&self, words: &str) -> bool {
        self.report["regions"]
            .as_array()
            .unwrap()
            .iter()
            .any(|it| it["remarks"].to_string().contains(words))
    }

    /// Builds `source` with the harness, and gives the hash and the bytes moved at each size.
    fn results(&self, mut compiler: Command, source: &Path, sizes: &[u32]) -> Vec<(u64, u64)> {
        let is_cross = format!("{compiler:?}").contains("arm-none-eabi");
        compiler.current_dir(&self.folder).arg("-I").arg(own("programs")).arg(source);
        compiler.arg(own("harness.c")).args(["-ffp-contract=off", "-o", "program"]);
        succeed("the compiler", &mut compiler).unwrap();
        let program = self.folder.path().join("program");
        let one = |size: &u32| {
            let mut command = Command::new(if is_cross { Path::new("qemu-arm") } else { &program });
            if is_cross {
                command.args(["-cpu", "max"]).arg(&program);
            }
            let ended = run(command.arg(size.to_string())).unwrap();
            let printed = String::from_utf8_lossy(&ended.stdout);
            assert!(
                ended.succeeded(),
                "at {size}: {printed}{}",
                String::from_utf8_lossy(&ended.stderr)
            );
            let numbers: Vec<u64> =
                printed.split_whitespace().map(|it| it.parse().unwrap()).collect();
            (numbers[0], numbers[1])
        };
        sizes.iter().map(one).collect()
    }

    /// Compares both programs at each size, and gives the bytes that the new one moves at the last.
    fn moved(&self, sizes: &[u32]) -> f64 {
        let hashes = |all: &[(u64, u64)]| all.iter().map(|it| it.0).collect::<Vec<_>>();
        let (expected, mut moved) = (self.results(command("cc -O1"), &self.source, sizes), 0);
        for flags in [
            "-O3 -Wall -Wno-unused -Wno-unknown-pragmas -Werror",
            "-O0 -fsanitize=address,undefined -fno-sanitize-recover",
        ] {
            let results = self.results(command(&format!("cc {flags}")), Path::new("new.c"), sizes);
            assert_eq!(hashes(&results), hashes(&expected), "with {flags}");
            moved = results[sizes.len() - 1].1;
        }
        moved as f64
    }

    /// The kernel is staged, moves at most so many bytes at the last size, and its report says how many.
    #[track_caller]
    fn moves_at_most(&self, sizes: &[u32], most: f64) {
        assert!(
            self.kernel()["reason"].as_str().unwrap().contains(STAGED),
            "{}",
            self.kernel()["remarks"]
        );
        let (moved, reported) = (self.moved(sizes), self.estimate("off_chip_bytes"));
        println!("moved {moved}, at most {most}, reported {reported}");
        assert!(moved <= most, "it moves {moved} bytes, not {most}");
        assert!((reported / moved - 1.0).abs() <= 0.05, "it moves {moved} bytes, not {reported}");
    }
}

fn command(line: &str) -> Command {
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next().unwrap());
    command.args(words);
    command
}

/// A test for each program: its options, its sizes, and the most bytes that it may move at the last.
macro_rules! staged {
    ($($test:ident: $name:literal, $options:literal, $sizes:expr, $most:expr;)*) => {$(
        #[test]
        fn $test() {
            Case::new($name, concat!("--no-alternatives ", $options)).moves_at_most(&$sizes, $most);
        }
    )*};
}

/// Twice the lower bound for a product of floats.
fn product_bound(n: f64) -> f64 {
    2.0 * 2.0 * n.powi(3) / 8192f64.sqrt() * 4.0
}

staged! {
    a_pipeline: "cavity", "--param h=120,w=160", [0, 1, 7, 160], 1.1 * 2.0 * 120.0 * 160.0;
    a_pipeline_for_memory: "cavity", "--param h=120,w=160 --goal memory", [1, 160], 1.1 * 2.0 * 120.0 * 160.0;
    a_pipeline_in_strips: "wide", "--param h=80,w=4000", [0, 1, 150, 1171, 4000], 1.1 * 8.0 * 80.0 * 4000.0;
    a_pipeline_in_narrow_strips: "cavity", "--param h=120,w=160 --strip-width 24", [6, 7, 27, 160], 1.2 * 2.0 * 120.0 * 160.0;
    a_pipeline_for_each_frame: "frames", "--param n=3", [0, 1, 3], 1.1 * 2.0 * 3.0 * 60.0 * 300.0;
    clamped_borders: "clamped", "", [1], 1.1 * 2.0 * 50.0 * 6000.0;
    two_filters: "signal", "--param n=20000", [0, 1, 4, 20000], 1.1 * 4.0 * 20000.0;
    a_filter_after_a_recurrence: "smoothed", "", [1], 1.1 * 8.0 * 20000.0;
    a_stencil_in_three_dimensions: "volume", "--param n=50", [0, 3, 50], 1.1 * 8.0 * 50.0 * 50.0 * 50.0;
    a_product: "product", "", [1], product_bound(256.0);
    a_product_that_accumulates: "update", "--param n=250", [0, 1, 81, 250], product_bound(250.0);
    a_product_after_a_scaling: "scaled", "--param n=200 --goal memory", [0, 1, 5, 200], product_bound(200.0);
    a_triangle: "triangle", "--param n=200", [0, 1, 81, 200], product_bound(200.0) / 1.5;
    sweeps: "sweeps", "--param n=200", [0, 1, 3, 200], 1.1 * 6.0 * 8.0 * 200.0 * 200.0;
    a_sweep_in_place: "in-place", "--param n=200", [0, 1, 3, 200], 1.1 * 8.0 * 200.0 * 200.0;
    a_recurrence: "recurrence", "--param n=20000", [0, 1, 2, 20000], 1.1 * 8.0 * 20000.0;
    a_transposition: "transposed", "--param n=200", [0, 1, 200], 1.1 * 8.0 * 200.0 * 200.0;
    every_other_pixel: "halved", "--param n=700", [0, 1, 700], 1.1 * 9.0 * 700.0 * 700.0;
}

#[test]
fn regions_share_one_block() {
    let case = Case::new("filter", "--no-alternatives");
    assert_eq!(case.report.to_string().matches("of the scratchpad").count(), 2);
    assert!(case.has_remark("`taps` is resident"));
    assert!(case.moved(&[0, 1, 30000]) <= 1.1 * 10.0 * 30000.0);
}

#[test]
fn what_stays_off_chip_is_told_and_counted() {
    let case = Case::new("look-up", "--no-alternatives --param n=30000");
    assert!(case.has_remark("`table` stays off chip, since a subscript depends on data"));
    assert!(case.has_remark("`marks` stays off chip, since data decides whether it is written"));
    assert_eq!(case.moved(&[0, 1, 30000]), 2.0 * 30000.0);
    assert_eq!(case.estimate("off_chip_bytes"), 4.0 * 30000.0);
}

#[test]
fn the_users_threads_and_hooks_keep_out_of_the_scratchpad() {
    let case = Case::new("shared", "--no-alternatives -- -fopenmp");
    assert!(case.has_remark("the threads around the region would share it"));
    assert_eq!(case.moved(&[5000]), 0.0);
    let case = Case::new("own-engine", "--no-alternatives");
    assert!(case.has_remark("the hooks call this function") && case.has_remark("`x` streams"));
    case.moved(&[0, 5000]);
}

#[test]
fn a_budget_trades_storage_for_traffic() {
    let whole = Case::new("product", "");
    let plans = whole.kernel()["plans"].as_array().unwrap().iter();
    let mut front: Vec<[f64; 3]> = plans
        .filter(|it| !it["point"].is_null())
        .map(|it| {
            ["storage_bytes", "off_chip_bytes", "joules"]
                .map(|key| it["estimate"][key].as_f64().unwrap())
        })
        .collect();
    front.sort_by(|a, b| a[0].total_cmp(&b[0]));
    assert!(front.len() >= 4 && front.is_sorted_by(|a, b| a[1] > b[1] && a[2] > b[2]), "{front:?}");
    let small = Case::new("product", "--memory-budget 6K --no-alternatives");
    assert!((4096.0..=6144.0).contains(&small.estimate("storage_bytes")));
    small.moves_at_most(&[1], 3.0 * whole.estimate("off_chip_bytes"));
}

#[test]
fn a_level_that_is_no_scratchpad_changes_no_code() {
    let folder = tempfile::tempdir().unwrap();
    let chip = fs::read_to_string(own("chip.toml")).unwrap();
    let outcome = |text: String| {
        fs::write(folder.path().join("chip.toml"), text).unwrap();
        let mut command = polyloom();
        command.current_dir(&folder).args(["opt", "--hierarchy", "chip.toml"]);
        run(command.arg(own("programs/recurrence.c"))).unwrap()
    };
    let cache = outcome(chip.replace("scratchpad = true\nsection = \"tcm\"\n", ""));
    assert_eq!(cache.stdout, fs::read(own("programs/recurrence.c")).unwrap());
    for (old, new, words) in [
        ("section = \"tcm\"", "", "go together"),
        ("section = \"tcm\"", "section = \"a b\"", "must be made of"),
        (
            "name = \"dram\"",
            "name = \"dram\"\nscratchpad = true\nsection = \"b\"",
            "only one level",
        ),
    ] {
        let refused = outcome(chip.replace(old, new));
        assert!(!refused.succeeded() && String::from_utf8_lossy(&refused.stderr).contains(words));
    }
}

#[test]
fn check_runs_with_the_default_hooks() {
    let folder = tempfile::tempdir().unwrap();
    let code = fs::read_to_string(own("programs/update.c")).unwrap();
    let kernel = &code[code.find("void kernel").unwrap()..code.find("void run").unwrap()];
    fs::write(folder.path().join("kernel.c"), kernel).unwrap();
    let mut command = polyloom();
    command.current_dir(&folder).args([
        "check",
        "kernel.c",
        "--function",
        "kernel",
        "--param",
        "n=90",
    ]);
    let checked = succeed("check", command.arg("--hierarchy").arg(own("chip.toml"))).unwrap();
    assert!(String::from_utf8_lossy(&checked.stderr).contains(STAGED));
}

/// Builds through `polyloom cc`, and gives the bytes moved at the last size.
fn through_cc(name: &str, compiler: &str, sizes: &[u32]) -> u64 {
    let source = own(&format!("programs/{name}.c"));
    let case = Case { folder: tempfile::tempdir().unwrap(), source, report: Value::Null };
    fs::copy(own("chip.toml"), case.folder.path().join("chip.toml")).unwrap();
    // The engine's own file is compiled without polyloom.
    let mut wrapped = polyloom();
    wrapped.current_dir(&case.folder).env("POLYLOOM_FLAGS", "--hierarchy chip.toml").arg("cc");
    wrapped.args(compiler.split_whitespace()).args(["-ffp-contract=off", "-c", "-o", "new.o"]);
    succeed("polyloom cc", wrapped.arg(&case.source)).unwrap();
    let [old, new] =
        [&case.source, Path::new("new.o")].map(|it| case.results(command(compiler), it, sizes));
    assert!(old.iter().zip(&new).all(|(old, new)| old.0 == new.0));
    new[sizes.len() - 1].1
}

#[test]
fn a_build_takes_the_hierarchy_from_the_environment() {
    assert!(through_cc("sweeps", "cc -Os", &[1, 100]) > 0);
    assert_eq!(through_cc("update", "cc -O2 -DDEFAULT_HOOKS", &[0, 100]), 0);
}

#[test]
fn firmware_links_without_a_heap_and_runs_under_qemu() {
    if support::lacks(&["arm-none-eabi-gcc", "qemu-arm"]) {
        return;
    }
    let compiler = "arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -Os --specs=nano.specs -nostartfiles";
    assert!((1..=42240).contains(&through_cc("cavity", compiler, &[0, 7, 160])));
    assert!(through_cc("update", compiler, &[1, 90]) > 0);
}
