//! The manual's commands, examples and links are true. docs/contributing.md gives the conventions.

pub mod support;

use itertools::Itertools;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use support::{run, succeed, workspace};

/// Ends the output of each command, and is followed by its exit status.
const END: &str = "@@ status ";

fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    let folders = [workspace(), workspace().join("docs")].map(|it| fs::read_dir(it).unwrap());
    let paths = folders.into_iter().flatten().map(|entry| entry.unwrap().path());
    let paths = paths.filter(|path| path.extension().is_some_and(|it| it == "md"));
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
}

/// The text of each fenced block in this language.
fn blocks<'p>(page: &'p str, language: &str) -> Vec<&'p str> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

/// A shell in `folder` with polyloom on its path.
fn shell(folder: &Path, script: &str) -> Command {
    let binary = PathBuf::from(support::polyloom().get_program());
    let path = format!("{}:{}", binary.parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut command = Command::new("sh");
    command.env_clear().env("PATH", path).current_dir(folder).args(["-c", script]);
    command
}

/// A line with its spacing evened out, and with one digit for each number.
fn outline(line: &str) -> String {
    let words = line.split_whitespace().join(" ").replace(|it: char| it.is_ascii_digit(), "0");
    words.chars().dedup_by(|&a, &b| (a, b) == ('0', '0')).collect()
}

/// Whether an outline is the same on any machine, as times and the sizes that repay a plan are not.
fn is_fixed(line: &str) -> bool {
    !line.is_empty() && !["...", "0.0", "is as fast"].iter().any(|it| line.contains(it))
}

fn run_session(name: &Path, page: &str) {
    let session = format!("\n{}", blocks(page, "console").concat());
    if session.contains("arm-none-eabi") && support::lacks(&["arm-none-eabi-gcc", "qemu-arm"]) {
        return;
    }
    let steps = session.split("\n$ ").skip(1).map(|it| it.split_once('\n').unwrap_or((it, "")));
    let (steps, folder) = (steps.collect_vec(), tempfile::tempdir().unwrap());
    let mut copy = Command::new("cp");
    succeed("cp", copy.arg("-R").arg(workspace().join("examples")).arg(folder.path())).unwrap();
    for code in blocks(page, "c") {
        let file = code.lines().next().and_then(|it| it.strip_prefix("// "));
        if let Some(file) = file.filter(|it| it.ends_with(".c")) {
            fs::write(folder.path().join(file), code).unwrap();
        }
    }
    let script = steps.iter().map(|(command, _)| format!("{command}\necho {END}$?\n")).join("");
    let ran = run(&mut shell(folder.path(), &format!("exec 2>&1\n{script}"))).unwrap();
    let mut rest = &*String::from_utf8_lossy(&ran.stdout);
    for (command, shown) in steps {
        let (printed, later) = rest.split_once(END).unwrap();
        let (status, later) = later.split_once('\n').unwrap();
        let context = format!("{}: `{command}` printed:\n{printed}", name.display());
        assert_eq!(status == "0", !shown.starts_with("error:"), "{context}");
        let mut lines = printed.lines().map(outline);
        for line in shown.lines().map(outline).filter(|it| is_fixed(it)) {
            assert!(lines.contains(&line), "{context}\nand not: {line}");
        }
        rest = later;
    }
}

#[test]
fn each_command_prints_what_its_page_shows() {
    let sessions = pages().filter(|(_, page)| page.contains("```console\n")).collect_vec();
    assert!(sessions.iter().any(|(name, _)| name.ends_with("tutorial.md")));
    sessions.iter().for_each(|(name, page)| run_session(name, page));
}

#[test]
fn the_tutorial_quotes_its_program() {
    let [page, code] = ["docs/tutorial.md", "examples/tutorial/edges.c"]
        .map(|path| fs::read_to_string(workspace().join(path)).unwrap());
    assert!(code.contains(blocks(&page, "c")[0]));
}

/// Calls the two versions of each example on the same data, and names those that differ.
const COMPARE: &str = r#"
#include <stdio.h>
#include <string.h>
enum { N = 32 };
static struct { float a[N][N], b[N][N], c[N][N], x[N], y[N], rgb[N][N][3]; } s[2];
#define CALL(f, s) f(N, s.a, s.b, s.c, s.x, s.y, s.rgb)
#define COMPARE(k) \
  for (unsigned at = 0; at < sizeof *s / sizeof(float); at++) ((float *)s)[at] = at * 37 % 101 / 43.0f; \
  s[1] = s[0], CALL(before##k, s[0]), CALL(after##k, s[1]); \
  if (memcmp(s, s + 1, sizeof *s)) printf("example %d differs\n", k);
"#;

#[test]
fn each_transformation_keeps_the_bits_and_is_one_that_polyloom_makes() {
    let page = fs::read_to_string(workspace().join("docs/transformations.md")).unwrap();
    let code = blocks(&page, "c");
    let function = |name: String, body: &str| {
        code[0].replace("example(", &format!("{name}(")).replace("/* the example */", body)
    };
    let examples = code[1..].iter().tuples::<(_, _)>().enumerate().collect_vec();
    let (mut program, mut calls) = (String::new(), String::new());
    for (at, (before, after)) in &examples {
        let marked = format!("\n#pragma scop\n{before}#pragma endscop\n");
        program += &function(format!("before{at}"), &marked);
        program += &function(format!("after{at}"), after);
        calls += &format!("COMPARE({at})\n");
    }
    let folder = tempfile::tempdir().unwrap();
    let program = format!("{program}{COMPARE}int main(void) {{\n{calls}}}\n");
    fs::write(folder.path().join("all.c"), program).unwrap();
    let script = "cc -ffp-contract=off -fopenmp all.c && ./a.out \
        && polyloom opt all.c -o out.c --target avx2 --thread-work 0";
    let ran = succeed("the examples", &mut shell(folder.path(), script)).unwrap();
    assert_eq!(String::from_utf8_lossy(&ran.stdout), "");
    let summary = String::from_utf8_lossy(&ran.stderr);
    assert_eq!(summary.lines().count(), examples.len(), "{summary}");
    // An example names this option where a gang would take the place of its rewrite.
    let script = "polyloom opt all.c -o out.c --target avx2 --thread-work 0 --vectorize never";
    let plain = succeed("the examples", &mut shell(folder.path(), script)).unwrap().stderr;
    let plain = String::from_utf8_lossy(&plain);
    for ((_, (before, after)), done) in examples.iter().zip(summary.lines()) {
        let own = |it: &&str| it.split(' ').nth(1) == done.split(' ').nth(1);
        let done = match before.contains("--vectorize never") {
            true => plain.lines().find(own).unwrap(),
            false => done,
        };
        let named = after.lines().next().unwrap().split([':', ',']).skip(1);
        // polyloom writes vector code only for x86-64.
        for word in named.filter(|&it| it != " vectorized" || cfg!(target_arch = "x86_64")) {
            assert!(done.contains(word), "{done}, and not{word}:\n{after}");
        }
    }
}

/// The fragment of an address that leads to a heading.
fn anchor(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    words.chars().filter(|&it| it.is_alphanumeric() || "-_".contains(it)).collect()
}

#[test]
fn every_link_leads_somewhere() {
    let mut broken = Vec::new();
    for (path, page) in pages() {
        let prose = page.split("```").step_by(2).join("");
        let links = prose.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, fragment) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let text = fs::read_to_string(&target).unwrap_or_default();
            let mut anchors = text.lines().filter(|line| line.starts_with('#')).map(anchor);
            if !target.exists() || !fragment.is_empty() && !anchors.any(|it| it == fragment) {
                broken.push(format!("{}: {link}", path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
