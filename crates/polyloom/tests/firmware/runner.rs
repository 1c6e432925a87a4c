//! `check --runner`.

use crate::support::project::has;
use crate::{AARCH64, ARM, M0, M4, project};

const CHECK: &str = "CC=arm-none-eabi-gcc polyloom check";
/// Prints its name, its argument and a number that newlib-nano leaves out unless it is asked.
const PROGRAM: &str = "#include <stdio.h>
#include \"camera.c\"
static uint8_t in[WIDTH * HEIGHT] = {200}, out[WIDTH * HEIGHT];
int main(int count, char **words) {
  sharpen(in, out);
  printf(\"%s %s %.1f\\n\", words[0], words[count - 1], out[0] / 2.0);
  return 0;
}
";

#[test]
fn a_cross_build_needs_a_runner_that_exists() {
    let Some(project) = project(&[ARM, AARCH64].concat()) else { return };
    project.fails(&format!("{CHECK} camera.c -- {M4}"), 1, "--runner");
    project.fails("CC=aarch64-linux-gnu-gcc polyloom check shade.c", 1, "--runner");
    project.fails("CC=arm-none-eabi-gcc polyloom tune shade.c", 1, "on the target itself");
    project.fails(&format!("{CHECK} camera.c --runner absent"), 1, "the runner `absent`");
    let unknown = format!("{CHECK} camera.c --goal memory --runner env -- {M4}");
    project.fails(&unknown, 1, "starts with `qemu-arm`");
    project.fails(&format!("{CHECK} camera.c --runner ''"), 2, "names no program");
}

#[test]
fn linux_on_aarch64_is_compared_and_not_timed() {
    let Some(project) = project(&AARCH64) else { return };
    project.script("cross", r#"echo "$@" >> log; exec aarch64-linux-gnu-gcc "$@""#);
    for source in ["shade.c", "product.c"] {
        let runner = "--runner 'qemu-aarch64 -L /usr/aarch64-linux-gnu'";
        let ran = project.succeeds(&format!("CC=./cross polyloom check {source} {runner} -- -O2"));
        has(&ran.stdout, "same results");
        has(&ran.stdout, "no times are given");
        assert!(!ran.stdout.contains("original"), "{}", ran.stdout);
    }
    let log = project.read("log");
    assert!(!log.contains("-march") && !log.contains("-fopenmp"), "{log}");
}

#[test]
fn a_whole_program_runs_with_newlib() {
    let Some(project) = project(&ARM) else { return };
    project.write("p.c", PROGRAM.replace("#include \"camera.c\"\n", &project.read("camera.c")));
    project.script("qemu-arm-logged", r#"qemu-arm "$@" | tee -a printed"#);
    for flags in [
        &format!("{M4} -mfloat-abi=hard --specs=nano.specs --specs=nosys.specs"),
        &format!("{M0} -std=c99 -pedantic -Wall -Werror"),
        "-mcpu=cortex-r5 -mthumb --specs=rdimon.specs",
    ] {
        let options = "--goal memory --args last --runner ./qemu-arm-logged";
        let ran = project.succeeds(&format!("rm -f printed; {CHECK} p.c {options} -- -Os {flags}"));
        has(&ran.stdout, "same results with `last`");
        assert!(!ran.stderr.contains("warning"), "{}", ran.stderr);
        has(&project.read("printed"), "program last 127.5\n");
    }
}

#[test]
fn the_driver_runs_without_an_operating_system_and_finds_a_difference() {
    let Some(project) = project(&ARM) else { return };
    let flags = format!("--goal memory --runner qemu-arm -- {M4} -Os --specs=nano.specs");
    has(&project.succeeds(&format!("{CHECK} camera.c {flags}")).stdout, "same results");
    // This compiler spoils only the rewritten text.
    project.script(
        "spoiling",
        r#"for word; do case $word in /*camera.c) grep -q polyloom: "$word" && sed -i 's/+ 8) >> 4/+ 7) >> 4/' "$word";; esac; done
        exec arm-none-eabi-gcc "$@""#,
    );
    project.fails(&format!("CC=./spoiling polyloom check camera.c {flags}"), 1, "results differ");
}

#[test]
fn a_function_that_writes_beyond_the_driver_s_data_is_not_compared() {
    let Some(project) = project(&ARM) else { return };
    project.write("far.c", "void far(char *a) { for (int i = 0; i < 266000; i++) a[i] = 1; }\n");
    let line = format!("{CHECK} far.c --function far --runner qemu-arm -- {M4} -Os");
    project.fails(&line, 1, "no run could be compared");
}
