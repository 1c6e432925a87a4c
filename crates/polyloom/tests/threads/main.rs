//! How many threads start and what each gets to do, counted for more cores than a machine may have.

#[path = "../support/mod.rs"]
pub mod support;

use itertools::Itertools;
use std::fs;
use std::process::Command;
use support::toolchain::Toolchain;
use support::{Program, succeed};
use tempfile::TempDir;

const WRAPPED: &str = "-Wl,--wrap=malloc,--wrap=GOMP_parallel,\
    --wrap=GOMP_loop_nonmonotonic_dynamic_start,--wrap=GOMP_loop_nonmonotonic_dynamic_next";

const PRODUCT: &str = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++)
    for (int k = 0; k < 256; k++) c[i * n + j] += a[i * 256 + k] * b[k * n + j];";
const TRIANGLE: &str = "for (int i = 0; i < n; i++) for (int j = 0; j <= i; j++)
    c[i * n + j] = a[i] * b[j];";
const TRIANGULAR_PRODUCT: &str = "for (int i = 0; i < n; i++) for (int j = 0; j <= i; j++)
    for (int k = 0; k < 256; k++) c[i * n + j] += a[i * 256 + k] * a[j * 256 + k];";
const STENCIL: &str = "for (int t = 0; t < 48; t++) {
    for (int i = 1; i < n - 1; i++) for (int j = 1; j < 127; j++)
      b[i * 128 + j] = a[i * 128 + j - 128] + a[i * 128 + j + 128] + a[i * 128 + j + 1];
    for (int i = 1; i < n - 1; i++) for (int j = 1; j < 127; j++)
      a[i * 128 + j] = b[i * 128 + j - 128] + b[i * 128 + j + 128] + b[i * 128 + j - 1];
  }";
const MAP: &str = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) c[i * n + j] = a[j];";

/// Two stages, the second of which reaches so many rows up and down.
fn pipeline(reach: usize) -> String {
    format!(
        "for (int y = 0; y < n; y++) for (int x = 0; x < n; x++) t[y * n + x] = 2 * a[y * n + x];
         for (int y = {reach}; y < n - {reach}; y++) for (int x = 0; x < n; x++)
           c[y * n + x] = t[(y - {reach}) * n + x] + t[(y + {reach}) * n + x];"
    )
}

#[derive(Clone, Copy, Debug)]
struct Counts {
    team: u64,
    blocks: u64,
    longest_path: u64,
    heap_bytes: u64,
}

/// A region, optimized and built with `counter.c`.
struct Counted(TempDir);

impl Counted {
    fn new(region: &str, options: &str) -> Counted {
        let code = format!(
            "#include <stdlib.h>
             void kernel(int n, float *restrict a, float *restrict b, float *restrict c) {{
               float *t = calloc(n * n, sizeof *t);
             #pragma scop
               {region}
             #pragma endscop
               free(t);
             }}\n"
        );
        let options = format!("--target avx2 {options}");
        let output = Program::new(code, "").optimize_briefly(&options, Toolchain::usual());
        let directory = tempfile::tempdir().unwrap();
        fs::write(directory.path().join("kernel.c"), output.unwrap().0.code).unwrap();
        fs::write(directory.path().join("counter.c"), include_str!("counter.c")).unwrap();
        for flags in
            ["-c -fsanitize-coverage=trace-pc kernel.c", &format!("counter.c kernel.o {WRAPPED}")]
        {
            let mut gcc = Command::new("gcc");
            gcc.current_dir(&directory).args(["-O1", "-fopenmp"]).args(flags.split(' '));
            succeed("gcc", &mut gcc).unwrap();
        }
        Counted(directory)
    }

    /// For each of the `calls`, in one process.
    fn run(&self, threads: u64, calls: &str) -> Vec<Counts> {
        let mut command = Command::new(self.0.path().join("a.out"));
        command.env("OMP_NUM_THREADS", threads.to_string()).env("OMP_WAIT_POLICY", "passive");
        let printed =
            succeed("the counted program", command.args(calls.split(' '))).unwrap().stdout;
        let printed = String::from_utf8(printed).unwrap();
        let numbers = printed.split_whitespace().map(|number| number.parse().unwrap());
        let counts = |(team, blocks, longest_path, heap_bytes)| Counts {
            team,
            blocks,
            longest_path,
            heap_bytes,
        };
        numbers.tuples().map(counts).collect()
    }

    fn teams(&self, threads: u64, calls: &str) -> Vec<u64> {
        self.run(threads, calls).iter().map(|counts| counts.team).collect()
    }

    /// With 8 and with 64 threads, at least the `teams` start. The longest path is at most `slack`
    /// times an even share, and threads add at most an eighth to the work.
    /// Their buffers take at most an eighth of the bytes of the `arrays` of n x n floats.
    #[track_caller]
    fn is_shared_evenly(&self, n: u64, teams: [u64; 2], slack: f64, arrays: u64) {
        let alone = self.run(1, &n.to_string())[0];
        for (threads, team) in [8, 64].into_iter().zip(teams) {
            let shared = self.run(threads, &n.to_string())[0];
            let told = format!("{threads} threads: {shared:?}, alone: {alone:?}");
            assert!(shared.team >= team, "{told}");
            let even = shared.blocks as f64 / shared.team as f64;
            assert!(shared.longest_path as f64 <= slack * even, "{told}");
            assert!(shared.blocks <= alone.blocks + alone.blocks / 8, "{told}");
            assert!(shared.heap_bytes <= arrays * 4 * n * n / 8, "{told}");
        }
    }
}

#[test]
fn a_team_grows_with_the_work() {
    for (region, options) in [(MAP, "--scheduler pluto"), (&pipeline(1), "--scheduler two-phase")] {
        let teams = Counted::new(region, options).teams(64, "200 1500 3000");
        assert!(teams[0] == 1 && (2..16).contains(&teams[1]), "{teams:?}");
        assert!((3 * teams[1]..64).contains(&teams[2]), "{teams:?}");
    }
}

#[test]
fn a_team_is_no_larger_than_its_loop() {
    let region =
        "for (int i = 0; i < 5; i++) for (int j = 1; j < n; j++) c[i * n + j] += c[i * n + j - 1];";
    let counted = Counted::new(region, "--scheduler original --no-tile --thread-work 1000");
    assert_eq!(counted.teams(64, "20000"), [5]);
    assert_eq!(counted.teams(3, "20000"), [3]);
}

#[test]
fn workers_that_exist_are_never_ended() {
    let counted = Counted::new(MAP, "--scheduler pluto");
    assert_eq!(counted.teams(16, "own 1500 own"), [0, 16, 16]);
    let teams = counted.teams(16, "2000 1200 2000");
    assert!(teams[0] < 16 && teams.is_sorted(), "{teams:?}");
    // So little work does not repay waking them all.
    assert_eq!(counted.teams(64, "own 1200 own"), [0, 1, 64]);
}

#[test]
fn callers_on_several_threads_do_not_each_lead_a_full_team() {
    let counted = Counted::new(MAP, "--scheduler pluto");
    assert_eq!(counted.teams(8, "3000 held 3000"), [8, 1]);
}

#[test]
fn products_are_shared_evenly() {
    Counted::new(PRODUCT, "--scheduler pluto").is_shared_evenly(4000, [8, 64], 1.3, 2);
}

#[test]
fn triangles_are_shared_evenly() {
    Counted::new(TRIANGLE, "--scheduler pluto").is_shared_evenly(4000, [8, 32], 1.05, 0);
    Counted::new(TRIANGULAR_PRODUCT, "--scheduler pluto").is_shared_evenly(2000, [8, 16], 1.6, 2);
}

#[test]
fn time_tiles_are_shared_evenly() {
    Counted::new(STENCIL, "--scheduler original").is_shared_evenly(4000, [8, 40], 1.25, 0);
}

#[test]
fn strips_are_even_and_compute_little_again() {
    for (reach, team) in [(1, 60), (20, 12)] {
        let counted = Counted::new(&pipeline(reach), "--scheduler two-phase");
        counted.is_shared_evenly(4000, [8, team], 1.05, 2);
    }
}
