//! What users build on stays as it is: the options, the Rust names, and the saved formats.
//! Each may gain parts, and none may lose or change one.

pub mod support;

use polyloom::*;
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

/// What polyloom prints for these arguments, run in the folder `tests`.
fn printed(arguments: &str) -> String {
    let mut command = support::polyloom();
    command.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests"));
    let finished = support::succeed("polyloom", command.args(arguments.split_whitespace()));
    String::from_utf8(finished.unwrap().stdout).unwrap()
}

#[test]
fn every_command_keeps_its_options_and_their_values() {
    let shared = "-p --compile-commands -I -D -U --std --scheduler auto original pluto two-phase \
        partition feautrier --goal speed memory --serial --reassociate --thread-work --target native \
        sse2 avx2 avx512 neon scalar mcu --stack-budget --fuse smart max none --coefficient-bound --tile-sizes \
        --no-tile --strip-width --tile-scale --register-block --block-tile --plan --dead \
        --vectorize always never --work-budget --time-budget -v --verbose -q --quiet --schedule --transform --region --assume";
    let costs = "--param --hierarchy --no-alternatives --all-alternatives --pick --memory-budget";
    let runs = "--args --timeout --tolerance --function --param";
    for (command, groups) in [
        ("opt", [shared, costs, "-o --output --report"]),
        ("explain", [shared, costs, "--json --html"]),
        ("check", [shared, runs, "--runner"]),
        ("tune", [shared, runs, "--budget -o --output"]),
        ("schedules", [shared, "", "--bound --count --list --emit -o --output"]),
    ] {
        let help = printed(&format!("{command} --help"));
        let words: BTreeSet<_> = help.split([' ', '\n', ',', ':']).collect();
        for word in groups.iter().flat_map(|group| group.split_whitespace()) {
            assert!(words.contains(word), "`{command}` has lost `{word}`");
        }
    }
}

/// These regions lie in callers with inlined bodies, in chunked time loops, around exchanged
/// pointers and under loops on data, so their keys must not follow the text that a pass has changed.
#[test]
fn saved_plans_find_their_regions() {
    for name in ["stages-in-functions", "time-loops-leap", "nests-under-data"] {
        let plan = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/plans/{name}.plan"));
        let plan: toml::Table = std::fs::read_to_string(plan).unwrap().parse().unwrap();
        let [replayed, direct] =
            [&format!("--plan plans/{name}.plan"), "--thread-work 0"].map(|it| {
                let report =
                    printed(&format!("explain files/{name}.c --json --no-alternatives {it}"));
                serde_json::from_str::<Value>(&report).unwrap()
            });
        for saved in plan["region"].as_array().unwrap() {
            let is_it = |it: &&Value| {
                ["function", "fingerprint"]
                    .iter()
                    .all(|key| it[key].as_str() == saved[*key].as_str())
            };
            let [replayed, direct] =
                [&replayed, &direct].map(|it| it["regions"].as_array().unwrap().iter().find(is_it));
            assert!(replayed.is_some() && replayed == direct, "{name}: {saved}");
        }
    }
}

/// Adds the path and the JSON type of each value below `value`.
fn gather_fields(value: &Value, path: &str, fields: &mut BTreeSet<String>) {
    match value {
        Value::Null => {}
        Value::Bool(_) => drop(fields.insert(format!("{path}: boolean"))),
        Value::Number(_) => drop(fields.insert(format!("{path}: number"))),
        Value::String(_) => drop(fields.insert(format!("{path}: string"))),
        Value::Array(all) => {
            all.iter().for_each(|it| gather_fields(it, &format!("{path}[]"), fields));
        }
        Value::Object(all) => {
            all.iter().for_each(|(key, it)| gather_fields(it, &format!("{path}.{key}"), fields));
        }
    }
}

#[test]
fn a_saved_report_opens_and_a_new_one_has_all_its_fields() {
    let text = include_str!("formats/report-1.json");
    assert_eq!(serde_json::from_str::<Report>(text).unwrap().format, 1);
    let (mut saved, mut new) = (BTreeSet::new(), BTreeSet::new());
    gather_fields(&serde_json::from_str(text).unwrap(), "", &mut saved);
    for scheduler in ["auto", "partition --no-alternatives", "feautrier --no-alternatives"] {
        let command =
            format!("explain formats/report.c --json --target avx2 --scheduler {scheduler}");
        let report: Value = serde_json::from_str(&printed(&command)).unwrap();
        assert_eq!(report["format"], 1);
        assert!(report["regions"][0].get("incomplete").is_some());
        gather_fields(&report, "", &mut new);
    }
    let lost: Vec<_> = saved.difference(&new).collect();
    assert!(lost.is_empty(), "{lost:#?}");
}

#[test]
fn a_hierarchy_of_format_1_is_read_with_its_defaults() {
    let options = "--json --no-alternatives --hierarchy formats/hierarchy-1.toml";
    let report: Value =
        serde_json::from_str(&printed(&format!("explain formats/report.c {options}"))).unwrap();
    let expected = json!({
        "cores": 3, "gigahertz": 0.4, "line_bytes": 32, "first_touch_nanoseconds": 0.5,
        "levels": [
            {"name": "scratchpad", "bytes": 65536, "shared": false,
             "gigabytes_per_second": 3.2, "read_picojoules": 5.0, "write_picojoules": 6.0},
            {"name": "cache", "bytes": 1000000, "shared": true,
             "gigabytes_per_second": 1.0, "read_picojoules": 50.0, "write_picojoules": 50.0},
            {"name": "dram", "bytes": null, "shared": true,
             "gigabytes_per_second": 0.4, "read_picojoules": 2000.0, "write_picojoules": 2000.0},
        ],
    });
    assert_eq!(report["hierarchy"], expected);
}

/// Compiles only if each struct has these public fields, of these types.
macro_rules! has_fields {
    ($($owner:ty { $($field:ident: $type:ty),* })*) => {
        $(let _ = |it: $owner| { $(let _: $type = it.$field;)* };)*
    };
}

#[test]
fn the_library_keeps_its_names() {
    let _: fn(&Path, &[u8], &Options) -> Result<Optimized, Fault> = optimize;
    let _: fn(Fault) -> Box<dyn std::error::Error + Send + Sync> = Box::from;
    has_fields! {
        Options {
            compiler: Vec<OsString>, flags: Vec<OsString>, scheduler: Scheduler,
            schedule: Option<String>, transform: Option<String>, region: Option<String>,
            assume: Option<String>, goal: Goal, serial: bool, reassociate: bool,
            thread_work: Option<u32>, target: Target, fuse: Fuse, coefficient_bound: u32,
            vectorize: Vectorize, tiling: Tiling, strip_width: Option<u32>, tile_scale: [u32; 2],
            register_block: Option<[u32; 2]>, block_tile: Option<[u32; 3]>, dead: Vec<String>,
            work_budget: u64, time_budget: Duration, explain: bool, alternatives: Alternatives,
            sizes: Vec<(String, i64)>, hierarchy: Option<Hierarchy>, selection: Selection
        }
        Hierarchy {
            cores: u32, gigahertz: f64, line_bytes: u32, first_touch_nanoseconds: f64,
            levels: Vec<MemoryLevel>
        }
        MemoryLevel {
            name: String, bytes: Option<u64>, shared: bool, gigabytes_per_second: f64,
            read_picojoules: f64, write_picojoules: f64, section: Option<String>
        }
        Optimized { code: Vec<u8>, report: Report }
        Fault {
            message: String, span: Option<Span>, help: Option<String>, labels: Vec<Label>,
            note: Option<String>
        }
        Label { text: Text, span: Span, words: String }
        Span { start: usize, end: usize }
        Report { format: u32, regions: Vec<RegionReport>, hierarchy: Option<Hierarchy> }
        RegionReport {
            function: String, line: usize, fingerprint: Option<String>, marked: bool, status: Status,
            reason: String, place: Option<Place>, help: Option<String>, internal_error: bool,
            scheduler: Option<Scheduler>, assumptions: Vec<String>, remarks: Vec<RemarkReport>,
            regularity: Option<Regularity>, parallelism: Option<Parallelism>,
            latency: Option<String>, parallel_loops: Option<usize>, primitives: Vec<String>,
            span: Option<Place>, sizes: Vec<SizeReport>, statements: Vec<StatementReport>,
            schedule: Option<String>, dependences: Vec<DependenceReport>,
            input_dependences: Vec<DependenceReport>, arrays: Vec<ArrayReport>,
            unfused: Vec<RemarkReport>, sequential: Vec<RemarkReport>, enclosing: Vec<RemarkReport>,
            plans: Vec<PlanReport>, untried: Vec<String>, incomplete: Option<String>,
            static_bytes: Option<u64>, stack_bytes: Option<u64>
        }
        Place { line: usize, start: usize, end: usize }
        RemarkReport { line: usize, text: String }
        Regularity { before: usize, after: usize, bound: usize }
        Parallelism { communication_free: usize, pipelined: usize }
        SizeReport { name: String, value: i64, source: SizeSource }
        StatementReport {
            name: String, place: Place, iterators: Vec<String>, domain: String, schedule: String,
            nest_before: Option<usize>, nest_after: Option<usize>
        }
        DependenceReport {
            kind: DependenceKind, array: String, source: String, target: String, r_before: usize,
            r_after: usize, r_bound: Option<usize>
        }
        ArrayReport {
            name: String, line: usize, before: Option<ArraySize>, after: Option<ArraySize>,
            blocked: Option<String>
        }
        ArraySize { formula: String, bytes: u64 }
        PlanReport {
            name: String, summary: String, point: Option<usize>, chosen: bool, estimate: Costs
        }
        Costs {
            storage_bytes: u64, peak_live_bytes: u64, traffic_bytes: u64, levels: Vec<LevelTraffic>,
            parallelism: f64, seconds: f64, joules: f64, off_chip_bytes: Option<u64>
        }
        LevelTraffic { name: String, reads: u64, writes: u64 }
    }
    let _ = [Scheduler::Auto, Scheduler::Original, Scheduler::Pluto, Scheduler::TwoPhase];
    let _ = [Scheduler::Partition, Scheduler::Feautrier, Scheduler::User];
    let _ =
        [Target::Native, Target::Sse2, Target::Avx2, Target::Avx512, Target::Neon, Target::Scalar];
    let _ = ([Goal::Speed, Goal::Memory], [Fuse::Smart, Fuse::Max, Fuse::None]);
    let _ = [Vectorize::Auto, Vectorize::Always, Vectorize::Never];
    let _ = [Tiling::Auto, Tiling::Off, Tiling::Sizes(vec![8u32])];
    let _ = [Alternatives::None, Alternatives::Quick, Alternatives::All];
    let _ = [Selection::Usual, Selection::Points(vec![1usize]), Selection::Within(1u64)];
    let _ = [Status::Optimized, Status::Kept, Status::Refused];
    let _ = [SizeSource::Given, SizeSource::Macro, SizeSource::Typical];
    let _ = [Text::Source, Text::Schedule, Text::Transform, Text::Assume];
    let _ =
        [DependenceKind::Flow, DependenceKind::Anti, DependenceKind::Output, DependenceKind::Input];
    assert_eq!(PlanReport::AS_WRITTEN, "as written");
}
