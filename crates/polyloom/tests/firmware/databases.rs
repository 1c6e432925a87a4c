//! With `-p`, the compiler of the file's entry reads it.

use crate::support::project::{Project, has};
use crate::{AARCH64, ARM, M4, project};

fn write_entry(project: &Project, command: &str) {
    let command = format!("{command} -O2 -c ../shade.c");
    let entry = serde_json::json!([{"directory": ".", "file": "../shade.c", "command": command}]);
    project.write("build/compile_commands.json", entry.to_string());
}

const OPT: &str = "polyloom opt shade.c -p build --scheduler pluto -o o.c";

#[test]
fn the_output_compiles_with_the_compiler_of_the_entry() {
    let Some(project) = project(&[ARM, AARCH64].concat()) else { return };
    for compiler in ["aarch64-linux-gnu-gcc".into(), format!("arm-none-eabi-gcc {M4}")] {
        write_entry(&project, &compiler);
        let ran = project.succeeds(&format!("CC=gcc {OPT} && {compiler} -c o.c"));
        has(&ran.stderr, "shade: optimized");
    }
    has(
        &project.succeeds("polyloom check shade.c -p build --runner qemu-arm").stdout,
        "same results",
    );
}

#[test]
fn the_compiler_is_found_behind_launchers_and_from_the_directory_of_the_entry() {
    let Some(project) = project(&ARM) else { return };
    project.script("build/tools/cross", r#"exec arm-none-eabi-gcc "$@""#);
    project.script("build/tools/by-variable", r#"exec "$REAL" "$@""#);
    for compiler in [
        "/absent/ccache arm-none-eabi-gcc",
        "/absent/polyloom cc sccache arm-none-eabi-gcc",
        "tools/cross",
        "env REAL=arm-none-eabi-gcc ccache ./tools/by-variable",
    ] {
        write_entry(&project, &format!("{compiler} {M4}"));
        project.succeeds(OPT);
    }
    write_entry(&project, &format!("polyloom cc {M4}"));
    project.succeeds(&format!("CC=arm-none-eabi-gcc {OPT}"));
}

#[test]
fn a_missing_compiler_is_named_and_can_be_replaced() {
    let Some(project) = project(&ARM) else { return };
    write_entry(&project, &format!("ccache /absent/gcc {M4}"));
    let ran = project.fails(OPT, 1, "cannot find the C compiler `/absent/gcc`");
    has(&ran.stderr, "$POLYLOOM_CC");
    project.succeeds(&format!("POLYLOOM_CC=arm-none-eabi-gcc {OPT}"));
}

#[test]
fn check_adds_no_flag_of_this_machine_to_an_entry() {
    let Some(project) = project(&[]) else { return };
    project.script("build/logged", r#"echo "$@" >> log; exec gcc "$@""#);
    write_entry(&project, "./logged");
    project.succeeds("polyloom check shade.c -p build");
    let log = project.read("log");
    assert!(!log.contains("-march") && !log.contains("-fopenmp"), "{log}");
}
