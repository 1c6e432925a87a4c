//! The examples keep their results, in little memory, code and time. `--nocapture` shows the figures.

use crate::board::{Pipeline, objects};
use crate::support::project::has;
use crate::{ARM, M0, M4, project, regions};

const MEMORY: &str = "--goal memory";
const CAVITY: Pipeline =
    Pipeline { source: "cavity.c -DFIXED", call: "kernel()", frame_bytes: [120 * 160; 2] };
const CAMERA: Pipeline =
    Pipeline { source: "camera.c", call: "sharpen(in, out)", frame_bytes: [60 * 80; 2] };
const AUDIO: Pipeline =
    Pipeline { source: "audio.c", call: "process_block()", frame_bytes: [2 * 1037, 2 * 512] };
const THUMBNAIL: Pipeline =
    Pipeline { source: "thumbnail.c", call: "thumbnail()", frame_bytes: [52 * 68, 24 * 32] };

/// `windows` is the bytes of the rows that the stages read together.
fn keeps_its_budgets(pipeline: &Pipeline, windows: u64) {
    let Some(project) = project(&ARM) else { return };
    let source = pipeline.source;
    let both = objects(&project, source, MEMORY, &format!("{M4} -Os"));
    let bytes = both.each_ref().map(|it| it.static_bytes());
    let code = both.each_ref().map(|it| it.code_bytes());
    let count = both.each_ref().map(|it| it.instructions(pipeline));
    println!("{source}, -Os: temporaries {bytes:?}, code {code:?}, instructions {count:?}");
    assert_eq!(both[0].results(pipeline), both[1].results(pipeline));
    assert_eq!(both[1].needs(), [].into());

    let report = regions(&project, &format!("{source} {MEMORY} --no-alternatives -- {M4} -Os"));
    let (fixed, stack) = report[0].static_bytes.zip(report[0].stack_bytes).unwrap();
    assert_eq!(fixed, bytes[1]);
    assert!(fixed + stack <= windows, "{fixed} and {stack} bytes");
    assert!(10 * count[1] <= 13 * count[0] && code[1] <= 3 * code[0]);

    let both = objects(&project, source, "", &format!("{M4} -O2"));
    let count = both.each_ref().map(|it| it.instructions(pipeline));
    println!("{source}, -O2: instructions {count:?}");
    assert_eq!(both[0].results(pipeline), both[1].results(pipeline));
    assert_eq!(both[1].needs(), [].into());
    assert!(count[1] <= count[0]);
}

#[test]
fn the_cavity_detector_keeps_three_rows_of_three_frames() {
    keeps_its_budgets(&CAVITY, 3 * 3 * 160);
}

#[test]
fn a_camera_s_clamped_windows_keep_three_rows_each() {
    keeps_its_budgets(&CAMERA, 3 * 2 * 80 + 3 * 80);
}

/// Its rows are blocks of samples, since a ring of single ones takes more instructions.
#[test]
fn an_audio_chain_keeps_a_short_block() {
    keeps_its_budgets(&AUDIO, 300);
}

#[test]
fn a_separable_filter_keeps_five_rows_and_its_downscaling_two() {
    keeps_its_budgets(&THUMBNAIL, 5 * 2 * 64 + 2 * 64);
}

/// A Cortex-M0 divides in a library, so the output may need only what the original does.
#[test]
fn other_levels_and_cores_need_no_heap_and_no_new_function() {
    let Some(project) = project(&ARM) else { return };
    for pipeline in [CAVITY, CAMERA, AUDIO, THUMBNAIL] {
        for (options, core, level) in [(MEMORY, M0, "-Os"), ("--thorough", M4, "-O3")] {
            let context = format!("{} {options} {core} {level}", pipeline.source);
            let [before, after] =
                objects(&project, pipeline.source, options, &format!("{core} {level}"));
            assert_eq!(before.results(&pipeline), after.results(&pipeline), "{context}");
            assert!(after.needs().is_subset(&before.needs()), "{context}: {:?}", after.needs());
            assert!(
                options != MEMORY || 4 * after.static_bytes() < before.static_bytes(),
                "{context}"
            );
        }
    }
}

#[test]
fn sizes_that_are_arguments_are_bounded_by_the_arrays() {
    let Some(project) = project(&ARM) else { return };
    let [before, after] =
        objects(&project, "cavity.c", MEMORY, &format!("{M4} -Os -ffreestanding"));
    assert!(after.static_bytes() <= 4 * 3 * 160, "{} bytes", after.static_bytes());
    assert_eq!(after.needs(), [].into());
    for call in [
        "kernel(0, 0), kernel(1, 1), kernel(-1, 160), kernel(120, 0), kernel(1, 160), kernel(120, 1)",
        "kernel(7, 7), kernel(6, 160), kernel(120, 6), kernel(9, 33)",
        "kernel(120, 160)",
    ] {
        let pipeline = Pipeline { call, ..CAVITY };
        assert_eq!(before.results(&pipeline), after.results(&pipeline), "{call}");
    }
}

#[test]
fn a_ring_has_the_section_and_the_alignment_of_its_temporary() {
    let Some(project) = project(&ARM) else { return };
    let [_, after] = objects(&project, "thumbnail.c", MEMORY, &format!("{M4} -Os"));
    let symbols = after.described_by("objdump --syms");
    let rings = symbols.lines().filter(|it| it.contains(" O .bss.fast")).collect::<Vec<_>>();
    let number = |line: &str, at| u64::from_str_radix(line.split_whitespace().nth(at).unwrap(), 16);
    assert_eq!(rings.iter().map(|it| number(it, 4).unwrap()).sum::<u64>(), 768, "{symbols}");
    assert!(rings.iter().all(|it| number(it, 0).unwrap() % 32 == 0), "{symbols}");
    let sections = after.described_by("objdump --section-headers");
    has(sections.lines().find(|it| it.contains(".bss.fast")).unwrap(), "2**5");
}

#[test]
fn frames_that_may_overlap_keep_their_temporaries() {
    let Some(project) = project(&ARM) else { return };
    project.write("camera.c", project.read("camera.c").replace("*restrict ", "*"));
    let [before, after] = objects(&project, "camera.c", MEMORY, &format!("{M4} -Os"));
    assert_eq!(before.static_bytes(), after.static_bytes());
    let call = "sharpen(out + 400, out), sharpen(in, out + 400), sharpen(out, out + 400)";
    let overlapping = Pipeline { call, frame_bytes: [4800, 5200], ..CAMERA };
    assert_eq!(before.results(&overlapping), after.results(&overlapping));
    let report = regions(&project, &format!("camera.c {MEMORY} --no-alternatives -- {M4} -Os"));
    has(report[0].help.as_ref().unwrap(), "`restrict`");
}

#[test]
fn the_smallest_buffers_in_any_order_are_a_point_of_the_front() {
    let Some(project) = project(&ARM) else { return };
    let arguments = format!("thumbnail.c {MEMORY} --all-alternatives");
    let report = regions(&project, &format!("{arguments} -- {M4} -Os"));
    let least = report[0].plans.iter().min_by_key(|it| it.estimate.storage_bytes).unwrap();
    assert!(!least.chosen && 2 * least.estimate.storage_bytes < report[0].static_bytes.unwrap());
    let pick = format!("{arguments} --pick {} -o picked.c", least.point.unwrap());
    project.succeeds(&format!("CC=arm-none-eabi-gcc polyloom opt {pick} -- {M4} -Os"));
    let flags = format!("{M4} -Os");
    let [picked, _] = objects(&project, "picked.c", "", &flags);
    let (bytes, results) = (picked.static_bytes(), picked.results(&THUMBNAIL));
    assert!(2 * bytes < report[0].static_bytes.unwrap());
    assert_eq!(results, objects(&project, "thumbnail.c", "", &flags)[0].results(&THUMBNAIL));
}
