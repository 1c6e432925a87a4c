use super::*;
use crate::options::{Fuse, Goal, Options, Scheduler, Tiling};

/// Never edit this file: every later polyloom must open it.
const FORMAT_1: &str = include_str!("../../../tests/plans/format-1.plan");

fn parse(bytes: impl Into<Vec<u8>>) -> Result<PlanFile> {
    PlanFile::parse(Saved { path: "k.plan".into(), bytes: bytes.into() })
}

fn options_of(plan: &PlanFile, function: &str) -> Options {
    let entry = plan.entries().iter().find(|entry| entry.function == function);
    entry.unwrap().choices.apply(&Options::default())
}

#[test]
fn format_1_keeps_its_meaning() {
    let plan = parse(FORMAT_1).unwrap();
    let product = options_of(&plan, "product");
    assert_eq!((product.register_block, product.block_tile), (Some([3, 2]), Some([31, 40, 16])));
    assert_eq!((product.thread_work, product.tile_scale), (Some(0), [50, 200]));
    let add = options_of(&plan, "add");
    assert_eq!((add.scheduler, add.goal, add.fuse), (Scheduler::Pluto, Goal::Speed, Fuse::Max));
    assert_eq!(
        (add.tiling, add.serial, add.coefficient_bound),
        (Tiling::Sizes(vec![5, 7]), true, 4)
    );
    assert!(plan.is_for("src/kernels.c".as_ref()) && !plan.is_for("other.c".as_ref()));
}

#[test]
fn what_is_written_is_read_back() {
    let mut choices = parse(FORMAT_1).unwrap().choices();
    let key = RegionKey { function: "é\"\n[x]".into(), fingerprint: "0".into() };
    choices.insert(key, Choices { tile_sizes: Some(Vec::new()), ..Choices::default() });
    let text = text("\"\n.c".as_ref(), choices.clone().into_iter()).unwrap();
    assert_eq!(parse(text).unwrap().choices(), choices);
}

#[test]
fn the_options_of_the_command_line_survive_as_choices() {
    let plan = parse(FORMAT_1).unwrap();
    for options in ["product", "add"].map(|function| options_of(&plan, function)) {
        let again = Choices::made_by(&options).apply(&Options::default());
        assert_eq!(format!("{again:?}"), format!("{options:?}"));
    }
}

#[test]
fn no_text_makes_the_reader_panic() {
    let pieces = [
        "[",
        "]]",
        "{",
        "=",
        "\"",
        "'''",
        "\n",
        ".",
        "-",
        "0",
        "99999999999999999999",
        "é",
        "\0",
        "\\u",
    ];
    let empty: Report = serde_json::from_str(r#"{"format": 1, "regions": []}"#).unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let mut refused = 0;
    for _ in 0..2000 {
        let mut bytes = FORMAT_1.as_bytes().to_vec();
        for _ in 0..random.usize(1..4) {
            let start = random.usize(..=bytes.len());
            let end = bytes.len().min(start + random.usize(..12));
            let new = match random.u8(..3) {
                0 => vec![random.u8(..)],
                1 => pieces[random.usize(..pieces.len())].into(),
                _ => bytes[random.usize(..=start)..start].to_vec(),
            };
            bytes.splice(start..end, new);
        }
        match parse(bytes) {
            Ok(plan) => {
                assert_eq!(plan.require_followed(&empty).is_ok(), plan.choices().is_empty())
            }
            Err(_) => refused += 1,
        }
    }
    assert!((1000..2000).contains(&refused), "{refused}");
    for nested in ["[", "{a=", "{a.b="] {
        assert!(parse(format!("format = 1\nfile = {}", nested.repeat(100_000))).is_err());
    }
    assert!(parse(format!("format = 1\n{}a = 1", "a.".repeat(100_000))).is_err());
}
