//! Functions from other files of a project, put where the rest of polyloom can see them.
//!
//! A caller gets a static copy of each such function, and a twin of its own that calls the copies:
//!
//! ```c
//! static void blur_imported_(…) { /* as blur.c has it, preprocessed */ }
//! #define blur blur_imported_
//! static void run_joined_(…) { /* the body of run */ }
//! #undef blur
//! void run(…) {
//!   if (blur == polyloom_blur_3f9c…) { run_joined_(…); return; }
//!   { /* the body of run */ }
//! }
//! ```
//!
//! That long name is a *marker*: an alias which `polyloom cc` gives the function in its own object. It holds
//! a hash of the function's tokens, of all that they rely on, and of the flags that give them their meaning.
//! The caller refers to it weakly. So the twin runs only if the linker has bound the call to the very
//! definition that was copied, and no edit, stale object, override or interposition can make it wrong.

mod copies;
mod guess;
mod library;
mod text;
mod twins;

pub use guess::defined_functions;
pub use library::Library;
pub use text::{Origin, Text};

use super::Unit;
use crate::diag::Span;
use crate::options::Options;
use crate::options::project::{Imported, Source};
use copies::Copies;
use itertools::Itertools;
use std::path::Path;
use twins::Caller;

/// The text of a file with its copies and twins.
pub struct Joined {
    pub text: Text,
    pub imported: Imported,
    pub twins: Vec<Twin>,
    /// The names of the functions that are copied, whose loops are planned in their own files.
    pub copies: Vec<String>,
    /// Comments in the text, each with the lines that take its place once the text is optimized.
    pub placeholders: Vec<(String, String)>,
}

pub struct Twin {
    pub function: String,
    /// The original's bytes.
    pub span: Span,
    /// The lines of its calls that now reach a copy or another twin.
    pub lines: Vec<usize>,
    /// The functions of those calls.
    pub callees: Vec<String>,
    /// A loop calls a copy that has no loops, which the compiler can inline as it is.
    pub gains_anyway: bool,
    /// All the functions that it relies on, each with the number of its source.
    pub imports: Vec<(String, usize)>,
}

/// What came of looking at other files.
#[derive(Default)]
pub struct Search {
    pub joined: Option<Joined>,
    /// The numbers of the sources that were read.
    pub read: Vec<usize>,
    /// Why functions could not be copied.
    pub remarks: Vec<String>,
}

/// Gives a twin to each function that `is_wanted`, if its calls to the `sources` promise a gain.
pub fn join(
    unit: &Unit,
    (path, source): (&Path, &[u8]),
    sources: &[Source],
    is_wanted: &dyn Fn(&str) -> bool,
    options: &Options,
) -> Search {
    let mut copies = Copies::new(unit, sources, options);
    let mut callers: Vec<Caller> = Vec::new();
    for (_, function) in unit.own_functions() {
        if is_wanted(&unit.program.entity(function.entity).name) {
            let caller = Caller::new(unit, function, &callers, &mut copies, &options.focus);
            callers.extend(caller);
        }
    }
    let joined = (!callers.is_empty()).then(|| assemble(unit, (path, source), &callers, &copies));
    Search { joined, read: copies.read(), remarks: copies.remarks.into_iter().unique().collect() }
}

fn assemble(
    unit: &Unit,
    (path, source): (&Path, &[u8]),
    callers: &[Caller],
    copies: &Copies,
) -> Joined {
    let mut text = Text::new(unit, path);
    let [weak, redirected] = ["weak", "redirected"]
        .map(|it| format!("/* {} */", unit.fresh_name(&format!("polyloom_{it}_"))));
    let mut copied = 0;
    for (number, caller) in callers.iter().enumerate() {
        text.copy(source, Span { start: copied, end: caller.span.start });
        if number == 0 {
            text.line(&weak);
            copies.write(&mut text);
            text.line(&redirected);
        }
        caller.write(source, copies, &mut text);
        copied = caller.span.end;
    }
    text.copy(source, Span { start: copied, end: source.len() });
    let twins = callers.iter().map(|it| (it.twin.clone(), it.name.clone())).collect();
    Joined {
        text,
        imported: Imported { twins, library_names: copies.library_names() },
        twins: callers.iter().map(|it| it.summary(unit, copies)).collect(),
        copies: copies.function_names(),
        placeholders: vec![(weak, copies.weak_references()), (redirected, copies.redirections())],
    }
}
