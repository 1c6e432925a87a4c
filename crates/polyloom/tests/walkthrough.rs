//! The dumps in docs/architecture.md are those that polyloom prints.

use std::path::Path;

/// The text of each fenced block in this language.
fn blocks<'p>(page: &'p str, language: &str) -> Vec<&'p str> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

#[test]
fn each_step_prints_what_the_page_shows() {
    let page = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/architecture.md");
    let (page, folder) = (std::fs::read_to_string(page).unwrap(), tempfile::tempdir().unwrap());
    std::fs::write(folder.path().join("blur.c"), blocks(&page, "c")[0]).unwrap();
    for step in ["parse", "normalize", "model", "plan", "loops"] {
        let heading = format!("== after {step}:");
        let shown = blocks(&page, "text").into_iter().find(|it| it.starts_with(&heading)).unwrap();
        let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_polyloom"));
        command.current_dir(&folder).args(["opt", "blur.c", "-o", "out.c", "--goal", "memory"]);
        let run = command.args(["--dump-after", step]).assert().success();
        let printed = String::from_utf8_lossy(&run.get_output().stderr);
        assert!(printed.starts_with(shown), "{printed}");
    }
}
