//! Showing the result of one step, for `--dump-after`.

use super::Options;
use clap::ValueEnum;
use std::fmt::Display;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Step {
    /// The file's functions, after preprocessing
    Parse,
    /// The tree of each variant of a region that is modelled
    Normalize,
    /// Its parameters, arrays, statements and assumptions
    Model,
    /// The plan that is chosen, and whether it is taken
    Plan,
    /// The loops that are generated for it
    Loops,
}

/// The library prints nothing itself. It hands the text over as soon as the step is done, so that
/// a later failure does not lose it.
#[derive(Clone, Copy, Debug)]
pub struct Dump {
    pub after: Step,
    pub print: fn(&str),
}

impl Options {
    /// `describe` gives what the step worked on, and its result. It runs only if that is asked for.
    pub(crate) fn dump<A: Display, B: Display>(
        &self,
        step: Step,
        describe: impl FnOnce() -> (A, B),
    ) {
        let Some(Dump { print, .. }) = self.dump.filter(|dump| dump.after == step) else { return };
        let (subject, result) = describe();
        let name = format!("{step:?}").to_lowercase();
        print(&format!("== after {name}: {subject} ==\n{}\n", result.to_string().trim_end()));
    }
}
