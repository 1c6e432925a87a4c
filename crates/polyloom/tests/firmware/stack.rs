//! `polyloom cc` passes no limit on the stack that the original keeps.

use crate::support::project::{Project, has};
use crate::{ARM, M4, project};

const INSTEAD: &str = "polyloom compiles the original instead";

/// The largest frame, by `-fstack-usage`.
fn frame(project: &Project, file: &str) -> u64 {
    let usage = project.read(file);
    usage.lines().map(|line| line.split('\t').nth(1).unwrap().parse().unwrap()).max().unwrap()
}

fn write_restricted(project: &Project) {
    let code = project.read("stages.c").replace("in[240]", "in[restrict 240]");
    project.write("restricted.c", code.replace("out[240]", "out[restrict 240]"));
}

#[test]
fn rings_stay_off_a_small_stack() {
    let Some(project) = project(&ARM) else { return };
    write_restricted(&project);
    let limits = "-Werror -Wstack-usage=256 -Wframe-larger-than=256 -fstack-usage";
    for name in ["stages", "restricted"] {
        for options in ["", "--goal memory"] {
            let compiler = format!("arm-none-eabi-gcc {M4} -Os -ffreestanding {limits}");
            let line = format!("POLYLOOM_FLAGS='{options}' polyloom cc {compiler} -c {name}.c");
            assert_eq!(project.succeeds(&line).stderr, "");
            assert!(frame(&project, &format!("{name}.su")) <= 256);
        }
    }
    let sizes = project.succeeds("arm-none-eabi-size restricted.o").stdout;
    has(&sizes, &(3 * 3 * 256 * 4).to_string());
}

/// The budget is larger than the limit, so only the compiler can tell that the limit is passed.
fn compiles_the_original(project: &Project, compiler: &str, limit: &str) {
    let command = format!("{compiler} -O3 {limit} -frandom-seed=1 -c product.c");
    project.succeeds(&format!("{command} && mv product.o plain.o"));
    let usage = project.shell("cat product.su && rm product.su").stdout;
    let options = "--scheduler pluto --stack-budget 1M";
    let ran = project.succeeds(&format!("POLYLOOM_FLAGS='{options}' polyloom cc {command}"));
    has(&ran.stderr, INSTEAD);
    has(&ran.stderr, "bytes of stack, which passes -W");
    project.succeeds("cmp product.o plain.o");
    assert_eq!(project.shell("cat product.su && rm product.su").stdout, usage);
}

#[test]
fn gcc_compiles_the_original_in_place_of_a_larger_frame() {
    let Some(project) = project(&[]) else { return };
    for limit in [
        "-Wstack-usage=256 -fstack-usage",
        "-Werror=stack-usage=256",
        "-Werror -Wfatal-errors -Wframe-larger-than=256 -fdiagnostics-color=always",
        "-Werror=frame-larger-than=256 -flto",
    ] {
        compiles_the_original(&project, "gcc", limit);
    }
    project.script("wrapper", r#"exec gcc -Werror=stack-usage=256 "$@""#);
    let line = "POLYLOOM_FLAGS='--scheduler pluto' polyloom cc ./wrapper -O3 -c product.c";
    has(&project.succeeds(line).stderr, INSTEAD);
}

#[test]
fn clang_does_the_same() {
    let Some(project) = project(&["clang-19"]) else { return };
    compiles_the_original(&project, "clang-19", "-Wframe-larger-than=256 -fstack-usage");
    compiles_the_original(
        &project,
        "clang-19",
        "-Wframe-larger-than=256 -Werror=frame-larger-than",
    );
}

#[test]
fn spilled_registers_count_and_other_functions_do_not() {
    let Some(project) = project(&ARM) else { return };
    write_restricted(&project);
    let compiler = format!("arm-none-eabi-gcc {M4} -Os -fstack-usage -c restricted.c");
    let build = |flags: &str| {
        let line = format!("POLYLOOM_FLAGS='--goal memory' polyloom cc {compiler} {flags}");
        (project.succeeds(&line).stderr, project.read("restricted.su"))
    };
    project.succeeds(&compiler);
    let (plain, plain_frame) = (project.read("restricted.su"), frame(&project, "restricted.su"));
    let (_, rewritten) = build("");
    assert!(frame(&project, "restricted.su") > plain_frame);
    let (messages, usage) = build(&format!("-Werror=stack-usage={plain_frame}"));
    has(&messages, "`stage` would take");
    assert_eq!(usage, plain);

    let other = "void use(char *);\nvoid large(void) { char all[999]; use(all); }\n";
    project.write("restricted.c", project.read("restricted.c") + other);
    let (messages, usage) = build("-Wstack-usage=256");
    assert_eq!(messages.matches("warning").count(), 1, "{messages}");
    has(&messages, "large");
    has(&usage, &rewritten);
}
