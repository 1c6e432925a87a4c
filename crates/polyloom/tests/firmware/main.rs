//! Cross builds, with the real compilers and under qemu. docs/firmware.md gives what they promise.

mod board;
mod databases;
mod pipelines;
mod runner;
mod stack;
mod targets;

#[path = "../support/mod.rs"]
pub mod support;

use support::project::Project;

const ARM: [&str; 2] = ["arm-none-eabi-gcc", "qemu-arm"];
const AARCH64: [&str; 2] = ["aarch64-linux-gnu-gcc", "qemu-aarch64"];
const M4: &str = "-mcpu=cortex-m4 -mthumb";
const M0: &str = "-mcpu=cortex-m0 -mthumb";

/// With the examples and the tests' own programs. Absent if one of the `tools` is.
fn project(tools: &[&str]) -> Option<Project> {
    let project = (!support::lacks(tools)).then(Project::new)?;
    let root = support::workspace();
    for folder in ["examples/firmware", "crates/polyloom/tests/firmware/programs"] {
        project.succeeds(&format!("cp '{}'/*.c .", root.join(folder).display()));
    }
    Some(project)
}

/// The report's entries.
fn regions(project: &Project, arguments: &str) -> Vec<polyloom::RegionReport> {
    let line = format!("CC=arm-none-eabi-gcc polyloom explain --json {arguments}");
    serde_json::from_str::<polyloom::Report>(&project.succeeds(&line).stdout).unwrap().regions
}
