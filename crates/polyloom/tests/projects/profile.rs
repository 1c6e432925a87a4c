//! `profile` and `tune --build`. No test depends on which of two programs is faster.

use super::support::project::has;
use super::{SIZES, expected, pipeline};
use serde_json::Value;

const BUILD: &str = "--build 'make -s -B -j2 CC=\"polyloom cc\"'";

#[test]
fn the_table_names_the_hot_nests_with_their_sizes_and_obstacles() {
    let project = pipeline();
    let ran = project.succeeds(&format!(
        "polyloom profile {BUILD} --run './app 1500' --json --html 'a <b>.html'"
    ));
    let table: Value = serde_json::from_str(&ran.stdout).unwrap();
    let row = |name: &str| {
        table["nests"].as_array().unwrap().iter().find(|it| it["function"] == name).unwrap()
    };
    assert_eq!((&row("down")["file"], &row("down")["calls"]), (&"stages.c".into(), &8.into()));
    assert_eq!(row("sharpen")["sizes"][0]["most"], 1500);
    has(
        row("sharpen")["help"].as_str().unwrap(),
        "`polyloom tune` plans it together with the code in main.c",
    );
    has(&project.read(row("down")["page"].as_str().unwrap()), "<code>down</code>");
    has(&project.read("a <b>.html"), "href=\"%61%20%3c%62%3e");
    // What is left is an ordinary build.
    project
        .succeeds("cksum *.o > before && make -s -B CC='polyloom cc' && cksum *.o | cmp - before");
}

#[test]
fn a_plan_s_row_holds_the_stages_that_it_absorbs_and_tells_whether_it_ran() {
    let project = pipeline();
    let ran = project
        .succeeds(&format!("polyloom profile -q {BUILD} --run './app 1500' --plan app.plan"));
    let row = ran.stdout.lines().nth(3).unwrap();
    ["main.c:7 enhance", "=1500", "100%  optimized: fused", "with the code of 2 other files"]
        .iter()
        .for_each(|it| has(row, it));
    assert_eq!(ran.stderr, "");
}

#[test]
fn the_next_step_fits_the_obstacle() {
    let project = pipeline();
    project.write(
        "stages.c",
        "#include <stdio.h>
         float tone(float);
         void logs(int n, float *a) {
           for (int i = 0; i < n; i++) if ((a[i] = 1 / (a[i] + a[i / 2] + 2)) < 0) puts(\"low\");
         }
         void tones(int n, float *a) {
           for (int i = 0; i < n; i++) a[i] = tone(a[i]);
         }\n",
    );
    project.write("image.c", "float tone(float v) { return 1 / (v + 2); }\n");
    project.write(
        "main.c",
        "void logs(int, float *), tones(int, float *);
         static float a[100000];
         int main(void) {
           for (int pass = 0; pass < 999; pass++) logs(100000, a), tones(100000, a);
         }\n",
    );
    let table = |options: &str| {
        project.succeeds(&format!("polyloom profile {BUILD} --run ./app {options}")).stdout
    };
    let row =
        |table: &str, name: &str| table.lines().find(|it| it.contains(name)).unwrap().to_owned();
    let plain = table("");
    has(&row(&plain, " logs"), "Next: move it out of the loops");
    has(&row(&plain, " tones"), "Next: `polyloom tune` takes the function in");
    project.write("app.plan", "format = 2\nothers = \"as-written\"\n");
    has(&row(&table("--plan app.plan"), " logs"), "run `polyloom tune` again");
}

#[test]
fn a_failing_command_is_shown_with_its_output() {
    let project = pipeline();
    let ran = project.fails(
        "polyloom profile --build 'echo no rule; exit 2' --run ./app",
        1,
        "the build exited with status 2",
    );
    has(&ran.stderr, "no rule");
    project.fails(
        "polyloom profile --build 'make -s' --run ./app",
        1,
        "compiled no C source through `polyloom cc`",
    );
    let ran = project.fails(
        &format!("polyloom tune {BUILD} --run 'echo no input >&2; exit 3'"),
        1,
        "the run exited with status 3",
    );
    has(&ran.stderr, "no input");
    project.fails(
        &format!("polyloom profile {BUILD} --run 'sleep 0.5'"),
        1,
        "no sample of the run",
    );
    project.fails("polyloom tune main.c --build make --run ./app", 2, "cannot be used with");
    assert!(!project.path("polyloom.plan").exists());
}

#[test]
fn tune_saves_a_plan_that_a_build_replays() {
    let project = pipeline();
    let ran = project.succeeds(&format!(
        "POLYLOOM_CACHE=cache polyloom tune {BUILD} --run './app 1500 out' --budget 1 -o new.plan"
    ));
    has(&ran.stderr, "compared with the original: the exit status, the output, `out`");
    has(&ran.stdout, "what polyloom does");
    assert!(!project.read("new.plan").contains(project.directory.path().to_str().unwrap()));
    let ran = project.succeeds(&format!("POLYLOOM_CACHE=cache POLYLOOM_FLAGS='--plan new.plan' make -s -B CC='polyloom cc' && {SIZES}"));
    assert_eq!((ran.stdout, &*ran.stderr), (expected(&project), ""));
}

#[test]
fn choices_that_change_a_written_file_are_dropped() {
    let project = pipeline();
    // It stands in for a wrong plan: a program with markers writes another line.
    let run = "./app 1500 && nm app | grep -c polyloom_ > out; true";
    let ran = project.succeeds(&format!("polyloom tune {BUILD} --run '{run}' --budget 1"));
    has(&ran.stderr, "line 1 of `out`");
    assert!(!project.read("polyloom.plan").contains("[[function]]"));
}

#[test]
fn an_interruption_ends_the_build_and_saves_the_best_so_far() {
    let project = pipeline();
    // The second round signals polyloom, and would then hang.
    let build = "echo >> builds; if [ $(wc -l < builds) = 3 ]; then kill -TERM $(cat pid); sleep 600; fi; make -s -B CC=\"polyloom cc\"";
    let line = format!(
        "echo $$ > pid; exec polyloom tune --build '{build}' --run './app 1500' --budget 500"
    );
    project.fails(&line, 143, "interrupted");
    has(&project.read("polyloom.plan"), "format = 2");
}
