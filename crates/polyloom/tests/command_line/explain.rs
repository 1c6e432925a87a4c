//! `explain`, the costs, and choosing a plan by them.

use super::{Project, has};
use polyloom::{Costs, PlanReport, RegionReport, Report, SizeSource};

const HARRIS: &str = include_str!("../../../../examples/workloads/harris.c");
const AT_SIZE: &str = "--param h=150,w=4000 --hierarchy m.toml --target avx2";

const MACHINE: &str = "version = 1
cores = 2
[[level]]
name = 'scratchpad'
size = '32K'
gigabytes_per_second = 100
read_picojoules = 1
[[level]]
name = 'dram'
gigabytes_per_second = 10
read_picojoules = 1000
";

const SMOOTH: &str = "#define N 500
void smooth(int m, double in[restrict m][N], double out[restrict m][N]) {
  double t[m][N];
#pragma scop
  for (int i = 0; i < m; i++)
    for (int j = 0; j < N; j++)
      t[i][j] = in[i][j] * 2;
  for (int i = 1; i < m; i++)
    for (int j = 0; j < N; j++)
      out[i][j] = t[i - 1][j] + t[i][j];
#pragma endscop
}
";

/// Prints the bytes that are allocated from the start of `kernel` to its end.
const COUNT_ALLOCATIONS: &str = "#include <stdio.h>
#include <string.h>
#include <time.h>
static size_t bytes;
void *__real_malloc(size_t);
void *__wrap_malloc(size_t size) { bytes += size; return __real_malloc(size); }
int __wrap_clock_gettime(clockid_t clock, struct timespec *time) {
  fprintf(stderr, \"allocated %zu\\n\", bytes);
  bytes = 0;
  memset(time, 0, sizeof *time);
  return 0;
}
";

fn project() -> Project {
    let project = Project::new();
    project.write("m.toml", MACHINE);
    project.write("s.c", SMOOTH);
    project.write("harris.c", HARRIS);
    project
}

fn region(project: &Project, arguments: &str) -> RegionReport {
    let json = project.succeeds(&format!("polyloom explain --json {arguments}")).stdout;
    serde_json::from_str::<Report>(&json).unwrap().regions.remove(0)
}

fn as_written(region: &RegionReport) -> &Costs {
    &region.plans.iter().find(|plan| plan.name == PlanReport::AS_WRITTEN).unwrap().estimate
}

#[track_caller]
fn is_near(actual: u64, expected: u64) {
    assert!(actual.abs_diff(expected) * 10 <= expected, "{actual} is not within 10% of {expected}");
}

#[test]
fn the_model_and_the_arrays_are_explained() {
    let project = project();
    let region = region(&project, "s.c --param m=100 --no-alternatives");
    let sizes: Vec<_> =
        region.sizes.iter().map(|it| (it.name.as_str(), it.value, it.source)).collect();
    assert!(
        sizes.contains(&("m", 100, SizeSource::Given))
            && sizes.contains(&("N", 500, SizeSource::Macro))
    );
    let second = &region.statements[1];
    assert_eq!((second.name.as_str(), second.place.line), ("S2", 10));
    has(&SMOOTH[second.place.start..second.place.end], "out[i][j] = t[i - 1][j] + t[i][j]");
    has(&second.domain, "S2[i, j] : 0 < i < m");
    assert_eq!((second.nest_before, second.nest_after), (Some(2), Some(1)));
    assert!(
        region.dependences.iter().all(|it| (&*it.array, &*it.source, it.r_after) == ("t", "S1", 0))
    );
    let array = |name: &str| region.arrays.iter().find(|array| array.name == name).unwrap();
    let (before, after) = (array("t").before.as_ref().unwrap(), array("t").after.as_ref().unwrap());
    assert_eq!((&*before.formula, before.bytes), ("m * N", 400_000));
    assert_eq!((&*after.formula, after.bytes), ("2 * N", 8000));
    has(array("out").blocked.as_ref().unwrap(), "read after the region");
    has(&project.succeeds("polyloom explain s.c --no-alternatives").stdout, "m = 1000 (typical)");
    has(
        &project.succeeds("polyloom explain s.c --no-alternatives --scheduler original").stdout,
        "S2 is not fused with S1",
    );
}

#[test]
fn a_kept_region_says_which_loops_must_run_in_order() {
    let project = project();
    project.write(
        "r.c",
        "void scan(int n, double a[2][n]) {
#pragma scop
  for (int row = 0; row < 2; row++)
    for (int i = 1; i < 5; i++)
      a[row][i] += a[row][i - 1];
#pragma endscop
}",
    );
    let causes = region(&project, "r.c --serial --no-alternatives").sequential;
    assert_eq!(causes.iter().map(|cause| cause.line).collect::<Vec<_>>(), [4]);
    has(&causes[0].text, "`i` runs in order: S1 reads a value of `a` that S1 wrote");
}

#[test]
fn a_report_is_the_same_document_and_changes_no_output() {
    let project = project();
    let reported = project.succeeds("polyloom opt s.c --report r.json").stdout;
    assert_eq!(reported, project.succeeds("polyloom opt s.c").stdout);
    assert_eq!(project.read("r.json"), project.succeeds("polyloom explain s.c --json").stdout);
}

#[test]
fn long_shots_are_named_and_tried_only_on_request() {
    let project = project();
    let (quick, all) = (region(&project, "s.c"), region(&project, "s.c --all-alternatives"));
    assert!(quick.untried.iter().any(|flags| flags == "--scheduler feautrier"));
    assert!(all.untried.is_empty() && all.plans.len() > quick.plans.len());
    has(&project.succeeds("polyloom explain s.c --details").stdout, "`--all-alternatives` tries");
}

#[test]
fn traffic_follows_the_order_of_the_loops_at_any_size() {
    let project = project();
    for n in [2_000u64, 2_000_000] {
        let region =
            region(&project, &format!("k.c --param n={n} --hierarchy m.toml --no-alternatives"));
        let (before, after) = (as_written(&region), &region.plans[0].estimate);
        assert_eq!((before.levels[0].reads, before.levels[0].writes), (2 * n * n, n * n));
        // By columns every access misses, and by rows one in eight.
        is_near(before.levels[1].reads, 2 * n * n);
        is_near(after.levels[1].reads, 2 * n * n / 8);
        is_near(after.levels[1].writes, n * n / 8);
    }
    let small = region(&project, "k.c --param n=24 --hierarchy m.toml --no-alternatives");
    is_near(as_written(&small).levels[1].reads, 2 * 24 * 24 / 8);
}

#[test]
fn the_pixels_of_a_flat_image_share_lines() {
    let project = project();
    project.write(
        "p.c",
        "void dim(int h, int w, float *image) {
#pragma scop
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++)
      for (int c = 0; c < 3; c++)
        image[(y * w + x) * 3 + c] *= 0.5f;
#pragma endscop
}",
    );
    let region = region(&project, "p.c --param h=400,w=400 --hierarchy m.toml --no-alternatives");
    is_near(as_written(&region).levels[1].reads, 400 * 400 * 3 / 16);
}

/// The bytes of the float arrays that the output declares on the stack.
fn stack_bytes(code: &str) -> u64 {
    let cells = |line: &str| {
        line.trim()
            .strip_prefix("float ")?
            .split_once('[')?
            .1
            .strip_suffix("];")?
            .parse::<u64>()
            .ok()
    };
    code.lines().filter_map(cells).sum::<u64>() * 4
}

#[test]
fn each_point_of_the_front_gives_the_same_results_in_the_storage_predicted() {
    let project = project();
    project.write("count.c", COUNT_ALLOCATIONS);
    project.write("harris.c", HARRIS.replace("h = n - n / 4", "h = 150"));
    let measure = |file: &str| {
        let ran = project.succeeds(&format!(
            "cc -O1 -fopenmp -ffp-contract=off {file} count.c -Wl,--wrap=malloc,--wrap=clock_gettime && OMP_NUM_THREADS=2 ./a.out"
        ));
        let heap = ran.stderr.lines().filter_map(|line| line.strip_prefix("allocated ")).nth(1);
        let code = project.read(file);
        let threads = if code.contains("omp parallel") { 2 } else { 1 };
        (ran.stdout, heap.unwrap().parse::<u64>().unwrap() + threads * stack_bytes(&code))
    };
    let region = region(&project, &format!("harris.c {AT_SIZE}"));
    let (expected, whole) = measure("harris.c");
    is_near(as_written(&region).storage_bytes, whole);
    let mut storages = Vec::new();
    for plan in &region.plans {
        let Some(point) = plan.point else { continue };
        project.succeeds(&format!("polyloom opt harris.c {AT_SIZE} --pick {point} -o o.c"));
        assert_eq!(measure("o.c").0, expected);
        // Only under a budget do the allocations that go unused shrink.
        let budget = format!("--memory-budget {}", plan.estimate.storage_bytes);
        project.succeeds(&format!("polyloom opt harris.c {AT_SIZE} {budget} -o o.c"));
        let (results, bytes) = measure("o.c");
        assert_eq!(results, expected);
        is_near(plan.estimate.storage_bytes, bytes);
        storages.push(bytes);
    }
    storages.sort();
    storages.dedup_by(|larger, smaller| *larger < *smaller * 3 / 2);
    assert!(storages.len() >= 3, "{storages:?}");
}

#[test]
fn a_memory_budget_is_met_or_the_least_is_told() {
    let project = project();
    let budgeted = region(&project, "s.c --hierarchy m.toml --memory-budget 100");
    assert!(
        budgeted.plans.iter().any(|plan| plan.chosen
            && plan.estimate.storage_bytes <= 100
            && plan.name != "default")
    );
    project.fails("polyloom opt s.c --memory-budget 1 -o o.c", 1, "the least possible is 16 bytes");
    assert!(!project.path("o.c").exists());
}

#[test]
fn bad_sizes_points_and_hierarchies_are_named() {
    let project = project();
    for (arguments, status, message) in [
        ("--param m=5", 1, "the parameters are n"),
        ("--param n", 2, "NAME=VALUE"),
        ("--param n=99999999999999999999", 2, "2^40"),
        ("--pick 99 --no-alternatives", 1, "no point 99"),
        ("--memory-budget 1X", 2, "64K"),
        ("--hierarchy absent.toml", 1, "absent.toml"),
    ] {
        project.fails(&format!("polyloom opt k.c {arguments}"), status, message);
    }
    for (good, bad, message) in [
        ("version = 1", "version = 2", "version = 1"),
        ("cores", "kores", "line 2: unknown field `kores`"),
        ("cores = 2", "cores = 0", "`cores`"),
        ("size = '32K'", "", "level `scratchpad`: every level but the last"),
        ("= 100\n", "= nan\n", "`gigabytes_per_second`"),
    ] {
        project.write("bad.toml", MACHINE.replace(good, bad));
        project.fails("polyloom explain k.c --hierarchy bad.toml", 1, message);
    }
    for size in ["0", "-7", "1099511627776"] {
        assert!(region(&project, &format!("k.c --param n={size}")).incomplete.is_none());
    }
}

#[test]
fn asking_for_the_report_changes_no_code() {
    let project = Project::new();
    project.write(
        "ring.c",
        "void f(int n, float *a, float *b) { for (int i = 0; i < n; i++) a[i] = b[(i + 1) % n]; }",
    );
    let code =
        |options: &str| project.succeeds(&format!("polyloom opt ring.c --serial {options}")).stdout;
    assert_eq!(code(""), code("--report r.json"));
}

#[test]
fn a_statement_that_is_cut_is_told_by_its_bulk_and_its_schedule_reads_back() {
    let project = Project::new();
    project.write("t.c", include_str!("../../../../examples/papers/triangle-buffer.c"));
    let region = region(&project, "t.c --scheduler two-phase --goal memory --no-alternatives");
    let sums = region.regularity.unwrap();
    assert_eq!((sums.before, sums.after), (2, 0));
    project.write("maps", region.schedule.unwrap());
    project.succeeds("polyloom opt t.c --schedule maps");
}

#[test]
fn a_kept_region_names_the_loop_or_the_rounding_that_holds_it() {
    let project = Project::new();
    for (body, cause) in [
        ("if (a[i] < 0) break; s += a[i];", "cannot be counted beforehand"),
        ("s += a[i] * a[i];", "`--reassociate` would allow"),
    ] {
        let nest =
            format!("#pragma scop\nfor (int i = 0; i < n; i++) {{ {body} }}\n#pragma endscop");
        project.write(
            "r.c",
            format!("float f(int n, float *a) {{ float s = 0;\n{nest}\nreturn s; }}"),
        );
        has(&region(&project, "r.c --no-alternatives").sequential[0].text, cause);
    }
}

/// A region that is rewritten at line 2, one that is refused at line 7 and one that is kept at line 13.
const THREE: &str = "void add(int n, double a[restrict n][n], double b[restrict n][n]) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) a[i][j] += b[i][j];
}
void show(int);
void print(int n, int *a) {
  for (int i = 0; i < n; i++) {
    a[i]++;
    show(a[i]);
  }
}
void scan(int n, double *a) {
  for (int i = 1; i < n; i++) a[i] += a[i - 1];
}
";

#[test]
fn a_function_or_a_line_chooses_the_regions() {
    let project = Project::new();
    project.write("t.c", THREE);
    for (options, expected) in [
        ("--function scan,add", "add scan"),
        ("--region print", "print"),
        ("--region 3", "add"),
        ("--region 8", "print"),
        ("--region 2 --transform 'permute S1 i j'", "add print scan"),
    ] {
        let json = project.succeeds(&format!("polyloom explain t.c --json {options}")).stdout;
        let regions = serde_json::from_str::<Report>(&json).unwrap().regions;
        let functions: Vec<_> = regions.into_iter().map(|it| it.function).collect();
        assert_eq!(functions.join(" "), expected, "{options}");
    }
    // The inner loop is a region of its own only because the outer one is refused.
    project.write("u.c", THREE.replace("a[i]++;", "\nfor (int j = 0; j < n; j++)\n a[j]++;"));
    let text = project.succeeds("polyloom explain u.c --region 10").stdout;
    ["u.c:7: print: refused", "u.c:9: print"].iter().for_each(|it| has(&text, it));
    project.fails("polyloom explain t.c --function sacn", 1, "`print` (7), `scan` (13)");
    project.fails("polyloom explain t.c --region 5", 1, "no region matches --region 5");
}

#[test]
fn the_result_comes_first_and_the_model_on_request() {
    let project = Project::new();
    project.write("t.c", THREE);
    let text = project.succeeds("polyloom explain t.c --serial").stdout;
    assert!(text.starts_with("t.c: 3 regions: 1 optimized, 1 kept, 1 refused\n"), "{text}");
    ["(estimated)", "at           line 9", "`i` runs in order"]
        .iter()
        .for_each(|it| has(&text, it));
    assert!(!text.contains("Statements"), "{text}");
    for option in ["--details", "--verbose"] {
        let command = format!("polyloom explain t.c --function add {option}");
        has(&project.succeeds(&command).stdout, "Statements");
    }
}

#[test]
fn many_regions_get_a_line_each_and_the_rewritten_come_first() {
    let project = Project::new();
    let refused = (0..70).map(|at| format!("void f{at}(int n) {{ for (; n; n--) g(); }}\n"));
    project.write("t.c", format!("void g(void);\n{}{THREE}", refused.collect::<String>()));
    let text = project.succeeds("polyloom explain t.c").stdout;
    has(text.lines().nth(2).unwrap(), "add: optimized");
    has(&text, "and 13 more\n\n--function NAME");
}
