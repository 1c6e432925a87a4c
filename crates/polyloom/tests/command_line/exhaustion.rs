//! Running out of memory gives a message, and does not stop a build.
#![cfg(target_os = "linux")]

use super::{KERNEL, Project, has};

/// Enough to start, and too little to read the file.
const LIMIT: &str = "ulimit -S -d 24000";

fn project() -> Project {
    let project = Project::new();
    project.write("k.c", format!("/*{}*/\n{KERNEL}", " ".repeat(30 << 20)));
    project
}

#[test]
fn a_command_fails_with_a_message_and_writes_nothing() {
    let project = project();
    let command = format!("{LIMIT}; polyloom opt k.c -o out.c");
    project.fails(&command, 1, "error: there is not enough memory\n");
    assert_eq!(project.files(), ["k.c"]);
}

#[test]
fn a_build_goes_on_with_the_original() {
    let project = project();
    project.script("unlimited", "ulimit -S -d \"$(ulimit -H -d)\"; exec cc \"$@\"");
    let ran = project.succeeds(&format!("{LIMIT}; polyloom cc ./unlimited -O2 -c k.c"));
    has(&ran.stderr, "compiles the original instead: there is not enough memory");
    has(&project.read("k.o"), "kernel");
}
