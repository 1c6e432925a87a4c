//! The flags decide the size of the code and the width of its counters.

use crate::board::objects;
use crate::support::project::has;
use crate::{ARM, M4, project, regions};

const MSP430: &str = "clang-19 --target=msp430";

#[test]
fn a_build_for_size_keeps_its_small_code() {
    let Some(project) = project(&ARM) else { return };
    for level in ["-Os", "-O0 -g"] {
        let flags = format!("{M4} -mfloat-abi=hard {level}");
        let [before, after] = objects(&project, "product.c", "", &flags);
        assert_eq!(before.code_bytes(), after.code_bytes());
    }
}

#[test]
fn a_microcontroller_has_one_core_and_no_cache() {
    let Some(project) = project(&ARM) else { return };
    let line = format!("CC=arm-none-eabi-gcc polyloom explain audio.c --json -- {M4}");
    let report: polyloom::Report = serde_json::from_str(&project.succeeds(&line).stdout).unwrap();
    let machine = report.hierarchy.unwrap();
    assert_eq!((machine.cores, machine.levels.len()), (1, 1));
}

#[test]
fn a_16_bit_target_gets_no_heap_and_no_wide_counter() {
    let Some(project) = project(&["clang-19"]) else { return };
    let compiled = |source: &str| {
        let line = format!("polyloom opt {source} -o o.c && $CC -O0 -S -emit-llvm o.c -o -");
        project.succeeds(&format!("export CC='{MSP430}'; {line}"))
    };
    assert!(!compiled("product.c").stdout.contains("@malloc"));
    let ran = compiled("thumbnail.c --goal memory");
    has(&ran.stderr, "contracted");
    let is_wide = |line: &&str| line.contains("alloca i32") || line.contains("alloca i64");
    assert_eq!(ran.stdout.lines().find(is_wide), None);
}

#[test]
fn the_report_gives_the_bytes_of_the_buffers() {
    let Some(project) = project(&ARM) else { return };
    let arguments = format!("--goal memory --no-alternatives -- {M4} -Os");
    for command in ["opt -v -o o.c", "explain", "explain --details"] {
        let line = format!("CC=arm-none-eabi-gcc polyloom {command} camera.c {arguments} 2>&1");
        has(&project.succeeds(&line).stdout, "720 static bytes and 0 stack bytes");
    }
    let code = project.read("camera.c");
    let (start, end) = (code.find("static uint16_t").unwrap(), code.find("static inline").unwrap());
    let arrays = &code[start..end];
    let local = format!("dst) {{\n{}", arrays.replace("static ", ""));
    project.write("local.c", code.replace(arrays, "").replace("dst) {\n", &local));
    let report = regions(&project, &format!("local.c {arguments}"));
    assert_eq!((report[0].static_bytes, report[0].stack_bytes), (Some(0), Some(720)));
    let kept = regions(&project, &format!("shade.c --no-alternatives -- {M4} -Os"));
    assert_eq!((kept[0].static_bytes, kept[0].stack_bytes), (None, None));
}
