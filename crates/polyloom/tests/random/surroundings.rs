//! What a program does around its kernel besides passing data, and the flags that this calls for.
//!
//! The two programs may only be compared in what a compiler keeps at every level of optimization.
//! So each surrounding comes with the flags that make the compilers keep it, and exceptions are
//! watched only where the sketch says that no dead operation raises one.

use crate::choices::Choices;
use itertools::Itertools;

/// The names are those of `behaviour/beside/surroundings.h`.
const READS_FLAGS: &str = "READS_FLAGS";
const TRAPS: &str = "TRAPS";
const READS_ERRNO: &str = "READS_ERRNO";
const ROUNDS: &str = "ROUNDS";
const FLUSHES: &str = "FLUSHES";
const LACKS_MEMORY: &str = "LACKS_MEMORY";
const SEQUELS: [&str; 2] = ["in_a_child", "with_a_signal_blocked"];

/// The flags of polyloom and of the compiler, and a statement for a loop over `@` that they change.
const OTHER_MACROS: [(&str, &str, &str); 7] = [
    ("", "-DDEBUG", ""),
    ("-DDEBUG", "", ""),
    ("", "-DDEBUG", "TRACE(@);"),
    ("", "-DDEBUG", "#ifdef DEBUG\nobserve(@);\n#endif"),
    ("-DNDEBUG", "", "assert(@ != 20);"),
    ("", "-DNDEBUG", "assert(@ != 20);"),
    ("", "-DDEBUG", ""),
];

#[derive(Clone, Default, PartialEq)]
pub struct Surroundings {
    conditions: Vec<&'static str>,
    /// It makes one more call, after those at each size.
    sequel: Option<&'static str>,
    /// Whether arrays lie against guard pages, and if so whether with their starts.
    pub fence: Option<bool>,
    /// A statement for the body of a loop over `@`.
    pub probe: &'static str,
    pub optimize_flags: Vec<&'static str>,
    pub build_flags: Vec<&'static str>,
    /// The build differs from what polyloom was told, so the output may stop at a check.
    pub may_stop: bool,
    /// The options ask for an output that runs in less memory, so the original is not starved of it.
    pub saves_memory: bool,
}

impl Surroundings {
    pub fn new(sketch: &str, choices: &Choices) -> Surroundings {
        // The kernel's own threads have their own modes, flags and masks, and do not survive a fork.
        let is_serial = !sketch.contains("omp parallel");
        let raises_nothing = sketch.contains("raises nothing");
        let raises_live = sketch.contains("raises live");
        // A sketch that calls the allocator itself is granted no blocks.
        let allocates = sketch.contains("checked(");
        let chances = [
            (READS_FLAGS, is_serial && raises_nothing, 25),
            (READS_FLAGS, raises_live, 70),
            (TRAPS, is_serial && raises_nothing, 25),
            (READS_ERRNO, is_serial, if raises_live { 70 } else { 15 }),
            (ROUNDS, is_serial, 10),
            (FLUSHES, sketch.contains("underflows"), 60),
            (LACKS_MEMORY, !allocates, if sketch.contains("temporary") { 30 } else { 10 }),
        ];
        let met = chances.iter().filter(|&&(_, fits, percent)| choices.chance(percent) && fits);
        let sequel = choices.rarely(12, SEQUELS.len()).checked_sub(1).filter(|_| is_serial);
        let mut it = Surroundings {
            conditions: met.map(|&(condition, ..)| condition).collect(),
            sequel: sequel.map(|index| SEQUELS[index]),
            fence: [None, Some(false), Some(false), Some(true)][choices.rarely(35, 3)],
            build_flags: vec!["-Wl,--wrap=malloc,--wrap=calloc"],
            ..Surroundings::default()
        };
        let other_macros = if sketch.contains("tilted") { 50 } else { 15 };
        if let Some(index) = choices.rarely(other_macros, OTHER_MACROS.len()).checked_sub(1) {
            let (optimized_with, built_with, probe) = OTHER_MACROS[index];
            it.optimize_flags.extend(optimized_with.split_whitespace());
            it.build_flags.extend(built_with.split_whitespace());
            // A pragma may promise that the iterations of a loop are independent.
            it.probe = if sketch.contains("#pragma") { "" } else { probe };
            it.may_stop = true;
        }
        if it.has(READS_FLAGS) || it.has(TRAPS) {
            // This is gcc's default, but not clang's.
            it.optimize_flags.push("-ftrapping-math");
            it.build_flags.push("-ftrapping-math");
        }
        if it.has(ROUNDS) {
            // Only the compiler needs this flag: polyloom has to keep the mode without it.
            it.build_flags.push("-frounding-math");
        }
        if it.lacks_memory() {
            // A compiler may otherwise drop an allocation, and take it to succeed.
            it.build_flags.extend(["-fno-builtin-malloc", "-fno-builtin-calloc"]);
        }
        it
    }

    fn has(&self, condition: &str) -> bool {
        self.conditions.contains(&condition)
    }

    pub fn lacks_memory(&self) -> bool {
        self.has(LACKS_MEMORY)
    }

    pub fn traps(&self) -> bool {
        self.has(TRAPS)
    }

    pub fn rounds(&self) -> bool {
        self.has(ROUNDS)
    }

    /// The argument of `enter` and `leave`.
    pub fn conditions(&self) -> String {
        if self.conditions.is_empty() { "0".into() } else { self.conditions.iter().join(" | ") }
    }

    /// The statements of `main`, given those that run the kernel at each size.
    pub fn main(&self, runs: &str) -> String {
        let before = self.probe.contains("assert").then_some("expect_aborts();".to_owned());
        // A mode shows a fault only when it changes, and constant sizes give a single call.
        let again = (self.rounds() || self.has(FLUSHES)).then_some("largest();".to_owned());
        let sequel = self.sequel.map(|sequel| format!("{sequel}(largest);"));
        [before, Some(runs.into()), again, sequel].iter().flatten().join("\n  ")
    }

    /// For the tally of what a run has tested.
    pub fn names(&self) -> impl Iterator<Item = String> {
        let others =
            [self.sequel, self.fence.map(|_| "fenced"), self.may_stop.then_some("other macros")];
        let names = self.conditions.iter().copied().chain(others.into_iter().flatten());
        names.map(|name| format!("surroundings: {}", name.to_lowercase().replace('_', " ")))
    }
}
