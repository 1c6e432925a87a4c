//! A source with the user's files in the place of their `#include` lines, so that their loops can
//! be rewritten without touching them.
//!
//! ```c
//! #include "smooth.c"        #line 1 "src/smooth.c"
//! int main(void) {           void smooth(...) { ... }
//!                            #line 1 "src/main.c"
//!                            int main(void) {
//! ```
//!
//! The compiler tells which file each line brings in. All of the user's are put in, since one that
//! stayed would be looked for from another directory. The result is believed only if the
//! preprocessor makes the same tokens of it.

mod functions;
mod guess;

pub use guess::{may_include_loops, may_include_marks};

use super::compiler::expand;
use super::lex::{BYTE_ORDER_MARK, lex};
use super::output::unquoted;
use super::source::{Directive, SourceFile};
use crate::files::stand_in::escaped;
use crate::options::Options;
use functions::Function;
use itertools::Itertools;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// What the preprocessor has read for one source.
pub struct Inclusions {
    /// The source first.
    pub readings: Vec<Reading>,
    functions: Vec<Function>,
    preprocessed: Vec<u8>,
}

/// One pass through a file of the user's.
pub struct Reading {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    /// For each file that it enters, the line after the `#include`, and the reading if it has one.
    entered: Vec<(usize, Option<usize>)>,
}

/// The text of all the readings.
#[derive(Default)]
pub struct Joined {
    pub text: Vec<u8>,
    /// Where each stretch of the text begins, with its reading and its offset there.
    stretches: Vec<(usize, usize, usize)>,
}

impl Inclusions {
    /// Absent if the preprocessor fails.
    pub fn read(path: &Path, source: &[u8], options: &Options) -> Option<Inclusions> {
        let preprocessed = expand(path, None, options)?;
        let reading = |path, bytes| Reading { path, bytes, entered: Vec::new() };
        let mut readings = vec![reading(path.into(), source.into())];
        let (mut open, mut tokens, mut is_predefined) = (vec![Some(0)], Vec::new(), false);
        for line in preprocessed.split(|&byte| byte == b'\n') {
            let current = *open.last()?;
            if !line.starts_with(b"#") {
                tokens.extend(current.iter().flat_map(|&at| lex(line).map(move |it| (it, at))));
                continue;
            }
            let words = lex(line).collect_vec();
            let [_, number, name, flags @ ..] = &words[..] else { continue };
            let Ok(number) = number.text.parse() else { continue };
            let (name, has) = (unquoted(&name.text), |flag| flags.iter().any(|it| it.is(flag)));
            let was_predefined = std::mem::replace(&mut is_predefined, name.starts_with('<'));
            if has("1") {
                let is_own = current.is_some() && !has("3") && !is_predefined && !was_predefined;
                let bytes = (is_own && Path::new(&name).is_file()).then(|| std::fs::read(&name));
                let bytes = bytes.and_then(Result::ok).filter(|it| !is_system_header(it));
                open.push(bytes.as_ref().map(|_| readings.len()));
                readings.extend(bytes.map(|bytes| reading(name.into(), bytes)));
            } else if has("2") {
                let left = open.pop()?;
                if let Some(parent) = open.last()?.filter(|_| !is_predefined && !was_predefined) {
                    readings[parent].entered.push((number, left));
                }
            }
        }
        Some(Inclusions { readings, functions: functions::find(&tokens, &[]), preprocessed })
    }

    fn needed(&self) -> impl Iterator<Item = &Function> {
        self.functions.iter().filter(|function| function.has_loop && function.is_used)
    }

    /// Whether a function with loops is used, and lies in whole or in part outside the source.
    pub fn has_loops(&self) -> bool {
        self.needed().any(|function| function.home > 0 || function.is_spread)
    }

    /// The included files that define such a function.
    pub fn files_with_loops(&self) -> Vec<&Path> {
        let homes = self.needed().map(|function| function.home).filter(|&home| home > 0);
        homes.map(|home| &*self.readings[home].path).unique().collect()
    }

    /// Those of the included files.
    pub fn unused_functions(&self) -> Vec<String> {
        let unused = self.functions.iter().filter(|it| it.home > 0 && !it.is_used);
        unused.map(|function| function.name.to_string()).collect()
    }

    /// Absent if `#line` hides which `#include` the compiler speaks of.
    pub fn joined(&self) -> Option<Joined> {
        let mut joined = Joined::default();
        self.add(0, &mut joined).map(|()| joined)
    }

    fn add(&self, index: usize, joined: &mut Joined) -> Option<()> {
        let Reading { path, bytes, entered } = &self.readings[index];
        let file = SourceFile::new(bytes);
        let copy = |joined: &mut Joined, start: usize, end: usize| {
            joined
                .text
                .extend(format!("#line {} \"{}\"\n", file.line_of(start), escaped(path)).bytes());
            joined.stretches.push((joined.text.len(), index, start));
            joined.text.extend(&bytes[start..end]);
            // The first may only end a continued line.
            joined.text.extend(b"\n\n");
        };
        let includes = file.directives.iter().filter(|it| it.is_include()).collect_vec();
        let renumbers = |it: &&Directive| it.name() == "line" || it.name().parse::<u32>().is_ok();
        let renumbering = file.directives.iter().find(renumbers);
        renumbering.zip(includes.last()).is_none_or(|(a, b)| b.piece < a.piece).then_some(())?;
        let entered: HashMap<usize, Option<usize>> = (entered.iter())
            .filter_map(|&(line, reading)| {
                let directive = includes.iter().rfind(|it| file.line_of(it.span.start) < line)?;
                Some((directive.piece, reading))
            })
            .collect();
        let mut copied = if bytes.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        for directive in &file.directives {
            let reading = entered.get(&directive.piece);
            // An `#include` that entered nothing would now enter a file that is read only once.
            if (directive.is_include() && reading != Some(&None)) || is_pragma(directive, "once") {
                copy(joined, copied, directive.span.start);
                copied = directive.span.end;
                reading.into_iter().flatten().try_for_each(|&inner| self.add(inner, joined))?;
            }
        }
        copy(joined, copied, bytes.len());
        Some(())
    }

    /// Whether the preprocessor makes of the joined text what it makes of the source.
    pub fn confirms(&self, joined: &Joined, options: &Options) -> bool {
        let tokens = |text: &[u8]| {
            let is_marker = |line: &[u8]| matches!(line, [b'#', b' ', b'0'..=b'9', ..]);
            let lines = text.split(|&byte| byte == b'\n').filter(|line| !is_marker(line));
            let tokens = lines
                .flat_map(|line| lex(line).map(|it| line[it.span.start..it.span.end].to_vec()));
            tokens.collect_vec()
        };
        let output = expand(&self.readings[0].path, Some(&joined.text), options);
        output.is_some_and(|output| tokens(&output) == tokens(&self.preprocessed))
    }
}

impl Joined {
    /// The reading that a byte comes from, and its offset there.
    pub fn origin(&self, offset: usize) -> (usize, usize) {
        let begun = self.stretches.partition_point(|it| it.0 <= offset);
        let (start, reading, own) = self.stretches[begun.saturating_sub(1)];
        (reading, own + offset.saturating_sub(start))
    }
}

/// The files that preprocessed text comes from, but for system headers.
pub fn own_files(preprocessed: &[u8]) -> Vec<PathBuf> {
    let markers = preprocessed.split(|&byte| byte == b'\n').filter(|line| line.starts_with(b"# "));
    let name = |line: &[u8]| match &lex(line).collect_vec()[..] {
        [_, _, name, flags @ ..] if !flags.iter().any(|it| it.is("3")) => {
            Some(PathBuf::from(unquoted(&name.text)))
        }
        _ => None,
    };
    markers
        .filter(|line| !line.ends_with(b" 3 4"))
        .filter_map(name)
        .unique()
        .filter(|it| it.is_file())
        .collect()
}

fn is_pragma(directive: &Directive, word: &str) -> bool {
    directive.name() == "pragma" && directive.operands().last().is_some_and(|it| it.is(word))
}

fn is_system_header(bytes: &[u8]) -> bool {
    let word = "system_header";
    bytes.windows(word.len()).any(|it| it == word.as_bytes())
        && SourceFile::new(bytes).directives.iter().any(|it| is_pragma(it, word))
}
