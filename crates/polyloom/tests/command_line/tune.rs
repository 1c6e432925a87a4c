//! `tune` with a compiler that makes scripts. Each reports a made-up time, so nothing is timed.

use super::{Project, has};

/// With the scheduler and tiles fixed, only threads and fusion are left to try.
const TUNE: &str =
    "CC=./mock polyloom tune k.c --args '' --budget 1000 --scheduler pluto --no-tile";

/// Programs without threads run `serial` after the original has been built, and so does no other.
fn project(serial: &str) -> Project {
    let project = Project::new();
    project.script("usual", "echo result; echo kernel_seconds=2 >&2");
    project.script("serial", serial);
    project.script(
        "mock",
        r#"case " $* " in *" -lm -o "*) ;; *) exec cc "$@";; esac
        for word; do case $word in */k.c) source=$word;; esac; program=$word; done
        if grep -q 'omp parallel' "$source" || [ ! -e has-original ]; then kind=usual; else kind=serial; fi
        touch has-original; ln -s "$PWD/$kind" "$program""#,
    );
    project
}

#[test]
fn the_fastest_candidate_is_saved_and_replayed() {
    let project = project("echo result; echo kernel_seconds=1 >&2");
    let ran = project.succeeds(TUNE);
    has(&ran.stderr, "2.00x as fast as the default");
    has(&ran.stderr, "the search is complete");
    assert!(!ran.stderr.contains(['\r', '\u{1b}']), "{}", ran.stderr);
    has(&project.read("k.plan"), "scheduler = \"pluto\"\nserial = true\ntile-sizes = []\n");
    let direct = project.succeeds("polyloom opt k.c --scheduler pluto --no-tile --serial").stdout;
    assert_eq!(project.succeeds("polyloom opt k.c --plan k.plan").stdout, direct);
}

#[test]
fn the_default_stays_without_a_clear_margin() {
    let project = project("echo result; echo kernel_seconds=1.95 >&2");
    let ran = project.succeeds(&format!("{TUNE} -o -"));
    has(&ran.stderr, "nothing was clearly faster");
    assert!(ran.stdout.contains("fingerprint") && !ran.stdout.contains("serial"));
}

#[test]
fn a_candidate_that_is_wrong_crashes_or_hangs_never_wins() {
    for (serial, message) in [
        ("echo other; echo kernel_seconds=1 >&2", "optimized: other"),
        ("echo result; echo kernel_seconds=1 sum=2 >&2", "optimized: kernel_seconds=1 sum=2"),
        ("echo result; echo kernel_seconds=1 >&2; kill -KILL $$", "killed by signal 9"),
        ("echo result; echo kernel_seconds=1 >&2; exec sleep 1000", "1 out of time"),
        // Right for as long as it takes to lead.
        (
            "echo >>runs; [ $(wc -l <runs) -lt 6 ] && echo result; echo kernel_seconds=1 >&2",
            "1 wrong",
        ),
    ] {
        let project = project(serial);
        has(&project.succeeds(TUNE).stderr, message);
        assert!(!project.read("k.plan").contains("serial"));
    }
}

#[test]
fn what_is_left_out_is_told_and_the_rest_of_its_line_is_compared() {
    let printing = |sum: u8, seconds: u8| {
        format!("echo result; echo time $$ sum {sum} >&2; echo kernel_seconds={seconds} >&2")
    };
    for (sum, message) in [(7, " 0 wrong"), (8, " 1 wrong")] {
        let project = project(&printing(sum, 1));
        project.script("usual", &printing(7, 2));
        let ran = project.succeeds(TUNE);
        for part in [message, "line 1 of standard error: time", "`kernel_seconds=` is taken"] {
            has(&ran.stderr, part);
        }
    }
}

#[test]
fn ctrl_c_keeps_the_best_so_far() {
    // Once it leads, the program interrupts the polyloom that this test started, and itself.
    let project = project(
        "echo >>runs; [ $(wc -l <runs) -lt 6 ] || kill -INT $(cat pid) $$
        echo result; echo kernel_seconds=1 >&2",
    );
    let ran = project.fails(&format!("echo $$ >pid; exec env {TUNE}"), 130, "interrupted");
    has(&ran.stderr, " 0 wrong");
    has(&project.read("k.plan"), "serial = true");
}

#[test]
fn a_wrong_default_is_an_error() {
    let project = project("echo other");
    project.fails(&format!("{TUNE} --serial"), 1, "the results differ");
    assert!(!project.path("k.plan").exists());
}

#[test]
fn a_file_without_main_is_tuned_through_a_driver() {
    let project = Project::new();
    let ran = project.succeeds("polyloom tune k.c --param n=100 --budget 3");
    has(&ran.stderr, " 0 wrong");
    project.succeeds("polyloom opt k.c --plan k.plan");
}

#[test]
fn what_cannot_end_well_is_refused_before_the_search() {
    let project = Project::new();
    project.write("empty.c", "int main(void) { return 0; }");
    project.fails("polyloom tune empty.c", 1, "has no region to tune");
    project.fails("polyloom tune k.c -o k.c", 1, "is the input file");
    project.fails("polyloom tune k.c -o missing/k.plan", 1, "cannot write `missing/k.plan`");
    project.fails("polyloom tune k.c --transform 'reverse S1 i'", 1, "takes no");
    project.fails("polyloom tune k.c --budget 0", 2, "positive number");
}

#[test]
fn arguments_for_a_file_without_main_are_explained() {
    let project = Project::new();
    project.write("f.c", "void f(int n, int *a) { for (int i = 0; i < n; i++) a[i] = i; }");
    for command in ["check", "tune"] {
        project.fails(
            &format!("polyloom {command} f.c --args 3"),
            1,
            "no `main` to give --args to",
        );
    }
}
