//! What a seed draws: a kernel, its caller, a compiler, flags and sizes.

use crate::choices::{Choices, Sample};
use crate::families::{COMMON, FAMILIES};
use crate::frame::{Frame, SIZES};
use crate::grammar::Grammar;
use crate::sizes::{self, CLASSES, Class};
use crate::surroundings::Surroundings;
use crate::{sketch, work};
use itertools::Itertools;

/// Families after real code. They join those that were made to find wrong results.
const EVERYDAY: [(&str, &str); 9] = [
    ("algebra", include_str!("sketches/algebra.txt")),
    ("filters", include_str!("sketches/filters.txt")),
    ("grids", include_str!("sketches/grids.txt")),
    ("images", include_str!("sketches/images.txt")),
    ("statistics", include_str!("sketches/statistics.txt")),
    ("recurrences", include_str!("sketches/recurrences.txt")),
    ("copies", include_str!("sketches/copies.txt")),
    ("tables", include_str!("sketches/tables.txt")),
    ("maps", include_str!("sketches/maps.txt")),
];
/// A sketch with one of these needs special data or pages, or has iterators too narrow for the sizes.
const UNTIMEABLE: [&str; 7] =
    ["underflows", "raises live", "spared ", "hidden ", "for (short", "for (unsigned", "char j"];
const COMPILERS: [&str; 2] = ["gcc", "clang-19"];
const LEVELS: [&str; 3] = ["-O2", "-O3 -march=native -ffp-contract=off", "-Ofast -march=native"];
/// Where a loop happens to lie in a cache line changes its speed by up to 2x, with any edit of its file.
const PLACEMENT: [&str; 2] = ["-falign-functions=64", "-falign-loops=64"];

#[derive(PartialEq)]
pub struct Program {
    pub family: &'static str,
    pub compiler: &'static str,
    pub level: &'static str,
    pub openmp: bool,
    /// The file that is optimized.
    pub kernel: String,
    pub caller: String,
    pub points: Vec<Point>,
}

#[derive(PartialEq)]
pub struct Point {
    pub class: Class,
    pub sizes: [u64; 3],
    /// The kernel's integer parameters, each as `name=value`.
    pub parameters: Vec<String>,
    pub operations: f64,
}

impl Program {
    pub fn of(seed: u64) -> Program {
        Sample::new(seed, Program::random).value
    }

    fn random(choices: &Choices) -> Program {
        let (compiler, level) = (*choices.pick(&COMPILERS), *choices.pick(&LEVELS));
        let openmp = choices.chance(50);
        let (family, sketch) = family_and_sketch(&choices.part());
        let mut frame = Frame::new(&Surroundings::default(), &choices.part());
        (frame.is_timed, frame.is_marked, frame.overlaps) = (true, choices.chance(12), false);
        let region = sketch::region(&sketch, &mut frame, &choices.part());
        let point = |&class: &Class| {
            let sizes = sizes::draw(&sketch, &frame.needs, class, &choices.part())?;
            let operations = work::operations(&sketch, sizes);
            Some(Point { class, sizes, parameters: parameters(&frame, sizes), operations })
        };
        let mut points = CLASSES.iter().filter_map(point).collect_vec();
        let mut arguments = "x, y, z";
        if frame.has_constant_sizes() {
            frame.limits = vec!["9".into(); 3];
            if !points.is_empty() {
                points = vec![points.swap_remove(choices.below(points.len()))];
                frame.limits = points[0].sizes.map(|size| size.to_string()).into();
            }
            arguments = "";
        }
        let file = |rest| frame.around(&region, &[include_str!("prologue.c.in"), rest].concat());
        let kernel = file("void kernel($PARAMETERS) {\n$KERNEL\n}\n");
        let caller = file(include_str!("caller.c.in"))
            + &format!("\nvoid run_at(long x, long y, long z) {{ run({arguments}); }}\n");
        Program { family, compiler, level, openmp, kernel, caller, points }
    }

    pub fn flags(&self) -> Vec<&'static str> {
        self.level.split(' ').chain(PLACEMENT).chain(self.openmp.then_some("-fopenmp")).collect()
    }

    /// Each point, with each number of threads.
    pub fn draws(&self) -> impl Iterator<Item = (&Point, u32)> {
        self.points.iter().cartesian_product(1..=1 + u32::from(self.openmp))
    }

    /// Whether the flags let the two versions differ in their results.
    pub fn may_reorder(&self) -> bool {
        self.level.contains("-Ofast")
    }
}

fn family_and_sketch(choices: &Choices) -> (&'static str, String) {
    let others = FAMILIES.iter().unique_by(|family| family.0).collect_vec();
    let (everyday, other) = (choices.pick(&EVERYDAY), choices.pick(&others));
    let is_everyday = choices.chance(70);
    loop {
        let text = if is_everyday { everyday.1.into() } else { other.1(&choices.part()) };
        let text = [COMMON, include_str!("sketches/common.txt"), &text].concat();
        let sketch = Grammar::default().expand(&text, &choices.part());
        if !UNTIMEABLE.iter().any(|it| sketch.contains(it)) {
            let lines = sketch.lines().map(str::trim).filter(|&it| !matches!(it, "" | "split"));
            // The padding of a `long double` would reach the hash.
            let sketch = lines.map(|line| line.replace("long double", "double")).join("\n");
            return (if is_everyday { everyday.0 } else { other.0 }, sketch);
        }
    }
}

fn parameters(frame: &Frame, sizes: [u64; 3]) -> Vec<String> {
    let names = work::named(sizes);
    let own = SIZES.into_iter().filter(|_| !frame.has_constant_sizes()).map(|it| (it, it));
    let passed = frame.parameters.iter().zip(&frame.arguments);
    let passed = passed.filter_map(|(it, value)| Some((it.strip_prefix("I ")?, value.as_str())));
    let assign = |(name, value)| Some(format!("{name}={}", work::value(value, &names)?));
    own.chain(passed).filter_map(assign).collect()
}
