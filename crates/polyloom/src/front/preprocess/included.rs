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

use super::compiler::{expand, include_folders};
use super::lex::{BYTE_ORDER_MARK, Token, join, lex};
use super::output::unquoted;
use super::source::{Directive, SourceFile};
use crate::files::stand_in::escaped;
use crate::options::Options;
use itertools::Itertools;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// Whether a file that the source may include has a loop, or is included inside braces. This is
/// judged by the text alone, which is cheaper than preprocessing.
pub fn may_include_loops(path: &Path, source: &[u8], options: &Options) -> bool {
    let file = SourceFile::new(source);
    let is_inner = |directive: &Directive| {
        let earlier = &file.tokens[..file.pieces[directive.piece].tokens.start];
        earlier.iter().map(Token::nesting).sum::<i32>() > 0
    };
    file.directives.iter().filter(|it| it.is_include()).any(is_inner)
        || may_include(path, file, options, |it| it.tokens.iter().any(is_loop) || has_marks(it))
}

/// Likewise for a region's pragma.
pub fn may_include_marks(path: &Path, source: &[u8], options: &Options) -> bool {
    may_include(path, SourceFile::new(source), options, has_marks)
}

fn is_loop(token: &Token) -> bool {
    token.is("for") || token.is("while")
}

fn has_marks(file: &SourceFile) -> bool {
    file.directives.iter().any(|it| is_pragma(it, "scop"))
}

fn is_pragma(directive: &Directive, word: &str) -> bool {
    directive.name() == "pragma" && directive.operands().last().is_some_and(|it| it.is(word))
}

fn may_include(
    path: &Path,
    file: SourceFile,
    options: &Options,
    is_wanted: impl Fn(&SourceFile) -> bool,
) -> bool {
    let folders = include_folders(options);
    let (mut pending, mut seen) = (vec![(path.to_owned(), file)], HashSet::new());
    while let Some((path, file)) = pending.pop() {
        for directive in file.directives.iter().filter(|it| it.is_include()) {
            let name = join(directive.operands());
            let beside = match name.chars().next() {
                Some('"') => path.parent(),
                Some('<') => None,
                _ => return true,
            };
            let name = name.trim_matches(['"', '<', '>']);
            let mut places = beside.into_iter().chain(folders.iter().map(|it| &**it));
            let found = places.find_map(|it| Some(it.join(name)).filter(|it| it.is_file()));
            if let Some(found) = found.filter(|it| seen.insert(it.canonicalize().ok())) {
                let header = SourceFile::of_header(&found);
                if is_wanted(&header) {
                    return true;
                }
                pending.push((found, header));
            }
        }
    }
    false
}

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

/// A definition, as far as its tokens show it.
struct Function {
    name: Rc<str>,
    /// The reading that ends it.
    home: usize,
    /// The other readings that it has tokens of.
    parts: Vec<usize>,
    has_loop: bool,
    is_used: bool,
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
        Some(Inclusions { readings, functions: functions(&tokens), preprocessed })
    }

    fn needed(&self) -> impl Iterator<Item = &Function> {
        self.functions.iter().filter(|function| function.has_loop && function.is_used)
    }

    /// Whether a function with loops is used, and lies in whole or in part outside the source.
    pub fn has_loops(&self) -> bool {
        self.needed().any(|function| function.home > 0 || !function.parts.is_empty())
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

    pub fn joined(&self) -> Joined {
        let mut joined = Joined::default();
        self.add(0, &mut joined);
        joined
    }

    fn add(&self, index: usize, joined: &mut Joined) {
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
                reading.into_iter().flatten().for_each(|&inner| self.add(inner, joined));
            }
        }
        copy(joined, copied, bytes.len());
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

fn is_system_header(bytes: &[u8]) -> bool {
    let word = "system_header";
    bytes.windows(word.len()).any(|it| it == word.as_bytes())
        && SourceFile::new(bytes).directives.iter().any(|it| is_pragma(it, word))
}

/// Takes each token with its reading. A function is used unless it is static or inline and nothing
/// that is used names it.
fn functions(tokens: &[(Token, usize)]) -> Vec<Function> {
    let (mut functions, mut named) = (Vec::new(), Vec::new());
    let mut bodies: HashMap<Rc<str>, Vec<&(Token, usize)>> = HashMap::new();
    let (mut start, mut brace, mut depth, mut name) = (0, None, 0, None);
    for (at, (token, home)) in tokens.iter().enumerate() {
        let previous = tokens.get(at.wrapping_sub(1)).map(|it| &it.0);
        if depth == 0 && token.is("(") {
            let is_name = |it: &&Token| it.is_word() && !it.text.starts_with("__at");
            name = previous.filter(is_name).or(name);
        } else if depth == 0 && token.is("{") {
            brace = Some(at);
        }
        depth += token.nesting();
        if depth > 0 || !token.ends_statement() {
            continue;
        }
        let (head, body) = tokens[start..=at].split_at(brace.take().unwrap_or(at) - start);
        let has = |part: &[(Token, usize)], words: &[&str]| {
            part.iter().any(|it| words.contains(&it.0.text.trim_matches('_')))
        };
        // An old-style definition has only its braces left after the last `;`.
        let is_function = token.is("}") && head.last().is_none_or(|it| it.0.is(")"));
        match name.filter(|_| is_function) {
            Some(Token { text, .. }) => {
                let is_local =
                    has(head, &["static", "inline"]) && !has(head, &["used", "constructor"]);
                named.extend((!is_local).then_some(text));
                bodies.entry(text.clone()).or_default().extend(body);
                let mut triples = body.iter().map(|it| &it.0).tuple_windows();
                functions.push(Function {
                    name: text.clone(),
                    home: *home,
                    parts: body.iter().map(|it| it.1).filter(|it| it != home).dedup().collect(),
                    has_loop: triples.any(|(word, _, test)| is_loop(word) && !test.is("0")),
                    is_used: false,
                });
            }
            None if token.is("}") || has(head, &["="]) => {
                named.extend(head.iter().chain(body).map(|it| &it.0.text));
            }
            None => {}
        }
        start = at + 1;
    }
    while let Some(word) = named.pop() {
        named.extend(bodies.remove(word).into_iter().flatten().map(|it| &it.0.text));
    }
    functions.iter_mut().for_each(|it| it.is_used = !bodies.contains_key(&it.name));
    functions
}
