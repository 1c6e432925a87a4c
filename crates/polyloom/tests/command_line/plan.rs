//! `--plan`, and the options that only tuning needs.

use super::{Project, has};

const SOURCE: &str = include_str!("../plans/kernels.c");
const PLAN: &str = include_str!("../plans/format-1.plan");
const REPLAY: &str = "polyloom opt kernels.c --plan k.plan";

fn project() -> Project {
    let project = Project::new();
    project.write("kernels.c", SOURCE);
    project.write("k.plan", PLAN);
    project
}

#[test]
fn a_plan_of_format_1_gives_each_region_its_own_options() {
    let ran = project().succeeds("polyloom check kernels.c --plan k.plan -v --target avx2");
    has(&ran.stderr, "blocks of 3 x 8 results in registers, in tiles of 30 x 40 x 16");
    has(&ran.stderr, "tiles of 5 x 7");
    has(&ran.stderr, "the plan leaves it as written");
    has(&ran.stderr, "ordered as asked");
    has(&ran.stdout, "same results with `product(n=70)`");
}

#[test]
fn a_plan_survives_layout_comments_and_other_code() {
    let project = project();
    let moved = SOURCE.replace("i < n", "i</* rows */\n\tn").replace('\n', "\r\n");
    project.write("kernels.c", format!("int more(void) {{ return 1; }}\n\n{moved}"));
    let ran = project.succeeds(&format!("{REPLAY} -v --serial"));
    has(&ran.stderr, "tiles of 5 x 7");
    assert!(!ran.stdout.contains("omp parallel"));
}

#[test]
fn a_plan_that_no_longer_fits_is_refused_with_the_reason() {
    let project = project();
    for (old, new, reason) in [
        ("c[i][j] +=", "c[i][j] -=", "the region has changed or is gone"),
        ("void product", "void other", "there is no function `product`"),
        ("double c[", "volatile double c[", "line 3"),
    ] {
        project.write("kernels.c", SOURCE.replace(old, new));
        let ran = project.fails(&format!("{REPLAY} -o out.c"), 1, reason);
        has(&ran.stderr, "k.plan:7:15");
        assert!(!project.path("out.c").exists());
    }
}

#[test]
fn a_bad_plan_is_refused_at_its_place() {
    let project = project();
    for (old, new, reason, place) in [
        ("format = 1", "format = 3\nnovelty = 1", "the plan has format 3", ":2:10"),
        ("format = 1", "", "missing field `format`", ""),
        ("[3, 2]", "[3, 0]", "0 is not in 1..=16", ":12:"),
        ("[3, 2]", "[3, 2, 1]", "expected 2 numbers", ":12:"),
        ("\"pluto\"", "\"plato\"", "`two-phase`", ":20:13"),
        ("serial", "cereal", "unknown field `cereal`", ":24:1"),
        ("[i + j]", "[i - j]", "the region at line 25 is refused", ":36:15"),
        ("[i + j]", "[i +", "the region at line 25 is refused", ":36:15"),
        ("as-written = true", &PLAN[PLAN.find("[[").unwrap()..], "two entries", ""),
    ] {
        project.write("k.plan", PLAN.replace(old, new));
        let ran = project.fails(REPLAY, 1, reason);
        has(&ran.stderr, &format!("k.plan{place}"));
        assert_eq!(ran.stdout, "");
    }
    project.fails("polyloom opt kernels.c --plan missing.plan", 1, "cannot read `missing.plan`");
    project.write("k.plan", PLAN);
    project.fails(&format!("{REPLAY} -o k.plan"), 1, "is the input file");
    project.fails("polyloom explain kernels.c --plan k.plan --html k.plan", 1, "is the input file");
}

#[test]
fn in_a_build_a_plan_is_for_the_file_that_it_names() {
    let project = project();
    let build = "POLYLOOM_FLAGS='--plan k.plan -v' polyloom cc -O3 -c k.c kernels.c";
    let ran = project.succeeds(build);
    has(&ran.stderr, "tiles of 5 x 7");
    assert!(!ran.stderr.contains("warning"), "{}", ran.stderr);
    project.write("kernels.c", SOURCE.replace("* 2", "* 3"));
    has(
        &project.succeeds(build).stderr,
        "`k.plan` no longer fits `add`, which gets the default choices",
    );
}

#[test]
fn any_block_and_tile_give_the_same_results() {
    let project = project();
    for (block, tile) in [("1,1", "1,1,1"), ("7,3", "20,5,9"), ("5,1", "4096,4096,4096")] {
        let options = format!("--thread-work 0 --register-block {block} --block-tile {tile}");
        let ran =
            project.succeeds(&format!("polyloom check kernels.c --function product {options}"));
        has(&ran.stderr, "register-blocked");
    }
    project.fails("polyloom opt k.c --register-block 4", 2, "expected 2 numbers from 1 to 16");
}

#[test]
fn the_scale_applies_to_automatic_tiles_and_to_time_tiles() {
    let project = Project::new();
    let stencil = "void f(int n, double a[restrict n][n], double b[restrict n][n]) {
      for (int t = 0; t < n; t++) {
        for (int i = 1; i < n - 1; i++) for (int j = 1; j < n - 1; j++)
          b[i][j] = (a[i - 1][j] + a[i + 1][j] + a[i][j - 1] + a[i][j + 1]) / 4;
        for (int i = 1; i < n - 1; i++) for (int j = 1; j < n - 1; j++) a[i][j] = b[i][j];
      }
    }";
    for source in [super::KERNEL.replace("b[i][j]", "b[j][i]").as_str(), stencil] {
        project.write("k.c", source);
        let sizes = |options: &str| {
            let text = project.succeeds(&format!("polyloom {options} -v --thread-work 0")).stderr;
            let line = text.split("tiles of ").nth(1).unwrap().lines().next().unwrap();
            line.split(' ').filter_map(|word| word.parse().ok()).collect::<Vec<u32>>()
        };
        let (usual, small) = (sizes("opt k.c"), sizes("check k.c --tile-scale 25,1"));
        assert!(small[0] < usual[0] && small.last() < usual.last(), "{usual:?} {small:?}");
    }
}
