//! Matching the compiler's tokens with our own expansion of the text that they came from.

use super::expand::{Call, Item, Traced, expand};
use super::lex::{Token, TokenKind, lex};
use super::macros::MacroTable;
use super::output::{File, Run, unquoted};
use super::source::SourceFile;
use super::{Expansion, Extent, Origin, Place, Pragma, Stream};
use crate::diag::Span;
use itertools::Itertools;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

/// The compiler's own macros, which have no definition.
const POSITIONAL: [&str; 9] = [
    "__LINE__",
    "__COUNTER__",
    "__INCLUDE_LEVEL__",
    "__FILE__",
    "__FILE_NAME__",
    "__BASE_FILE__",
    "__DATE__",
    "__TIME__",
    "__TIMESTAMP__",
];

pub fn trace(file: SourceFile, macros: MacroTable, runs: Vec<Run>) -> Stream {
    let mut active = vec![false; file.pieces.len()];
    for run in runs.iter().filter(|run| run.file == File::Main) {
        active[run.piece] = true;
    }
    let mut stream = Stream { file, macros, active, ..Stream::default() };
    stream.renumbered = stream.line_directives();
    stream.tested.extend(tested_words(&stream.file));
    let mut headers: HashMap<Rc<str>, SourceFile> = HashMap::new();
    let mut seen = HashSet::new();
    for run in runs {
        let first = stream.tokens.len();
        stream.compiled_pragmas.extend(run.pragmas.iter().map(|(at, it)| (first + at, it.clone())));
        match run.file.clone() {
            File::Main => stream.add_piece(&run, &mut seen),
            File::System => stream.add_untraced(&run.tokens, run.piece, Place::System),
            File::Header(path) => {
                let header = headers.entry(path).or_insert_with_key(|path| read_header(path));
                stream.add_header(&run, header);
            }
        }
    }
    stream.tested.extend(headers.values().flat_map(tested_words));
    let is_unseen = |token: &Token| token.is_word() && !seen.contains(&token.span.start);
    stream.unseen = stream.file.tokens.iter().positions(is_unseen).collect();
    let files = headers.values().chain([&stream.file]);
    stream.openmp_macros = files.flat_map(SourceFile::openmp_macros).collect();
    stream.add_disabled_pragmas();
    stream.add_pragma_directives();
    stream.expansions.sort_by_key(|other| (other.extent.start, !other.extent.end));
    stream
}

/// A header that is no plain file, such as a pipe, reads as empty.
fn read_header(path: &str) -> SourceFile {
    let is_file = std::fs::metadata(path).is_ok_and(|metadata| metadata.is_file());
    SourceFile::new(&is_file.then(|| std::fs::read(path).ok()).flatten().unwrap_or_default())
}

fn tested_words(file: &SourceFile) -> Vec<Rc<str>> {
    let tests = file.directives.iter().filter(|directive| directive.group.is_some());
    tests.flat_map(|test| test.operands()).map(|token| token.text.clone()).collect()
}

/// An expansion that agrees with the compiler's.
struct Match {
    tokens: Vec<Traced>,
    /// Their extents count from the first token.
    expansions: Vec<Expansion>,
    /// Those made with `_Pragma`, likewise.
    pragmas: Vec<Pragma>,
}

impl Stream {
    fn line_directives(&self) -> Vec<(usize, usize)> {
        let compiled = self.file.directives.iter().filter(|directive| self.is_active(directive));
        let renumbered = compiled.filter_map(|directive| {
            let number = match directive.name() {
                "line" => {
                    let (items, _) = expand(directive.operands(), &self.macros, directive.piece)?;
                    items.iter().find_map(Item::token)?.text.parse().ok()?
                }
                number => number.parse::<u32>().ok()?,
            };
            Some((self.file.line_of(directive.span.end - 1) + 1, number as usize))
        });
        renumbered.collect()
    }

    /// `seen` gains the offsets of the written tokens that reach the compiler.
    fn add_piece(&mut self, run: &Run, seen: &mut HashSet<usize>) {
        let written = &self.file.tokens[self.file.pieces[run.piece].tokens.clone()];
        let Some(found) = self.explain(written, &run.tokens, run.piece) else {
            self.add_pragmas(run);
            return self.add_untraced(&run.tokens, run.piece, Place::Main);
        };
        self.add_expansions(found.expansions);
        for pragma in found.pragmas {
            self.pragmas.push(Pragma { before: pragma.before + self.tokens.len(), ..pragma });
        }
        for (Traced { token: ours, site, .. }, theirs) in found.tokens.into_iter().zip(&run.tokens)
        {
            if ours.span != Span::default() {
                seen.insert(ours.span.start);
            }
            let mut token = Token { span: site, spaced: ours.spaced, ..theirs.clone() };
            // Copying or dropping it would change every later value.
            let mut is_untraced = ours.is("__COUNTER__");
            if ours.is("__LINE__") {
                token.text = self.presumed_line(site.start).to_string().into();
                // Compilers differ on the line of a call that takes several.
                is_untraced = self.file.line_of(site.start) != self.file.line_of(site.end - 1);
            }
            let is_positional = POSITIONAL.contains(&&*ours.text);
            let (piece, place) = (run.piece, Place::Main);
            self.tokens.push(token);
            self.origins.push(Origin { piece, place, is_positional, is_untraced });
        }
    }

    /// Headers hold no markers, so their text is matched a few lines at a time.
    fn add_header(&mut self, run: &Run, header: &SourceFile) {
        self.add_pragmas(run);
        let (mut start, mut depth) = (0, 0);
        for (at, token) in run.tokens.iter().enumerate() {
            depth += i32::from(token.is("(")) - i32::from(token.is(")"));
            let next = run.lines.get(at + 1);
            if next.is_some_and(|&next| next == run.lines[at] || depth > 0) {
                continue;
            }
            let offset = |line| header.line_start(line).unwrap_or(usize::MAX);
            let lines = Span { start: offset(run.lines[start]), end: offset(run.lines[at] + 1) };
            let (written, theirs) = (header.tokens_in(lines), &run.tokens[start..=at]);
            let expansions = match self.explain(written, theirs, run.piece) {
                Some(found) => found.expansions,
                None => self.named_macros(written, theirs.len(), run.piece),
            };
            self.add_expansions(expansions);
            self.add_untraced(theirs, run.piece, Place::Header);
            start = at + 1;
        }
    }

    /// Every macro that `written` names, or that one of those does, as if it made all the tokens.
    fn named_macros(&self, written: &[Token], length: usize, piece: usize) -> Vec<Expansion> {
        let mut pending: Vec<&Token> = written.iter().collect();
        let mut named = HashSet::new();
        let mut expansions = Vec::new();
        while let Some(token) = pending.pop() {
            let definition = self.macros.at(&token.text, piece);
            if let Some(definition) = definition.filter(|_| named.insert(&token.text)) {
                pending.extend(&definition.body);
                let extent = Extent { start: 0, end: length };
                expansions.push(Expansion { definition: definition.clone(), extent, text: None });
            }
        }
        expansions
    }

    fn add_expansions(&mut self, expansions: Vec<Expansion>) {
        let base = self.tokens.len();
        self.expansions.extend(expansions.into_iter().map(|expansion| {
            let Extent { start, end } = expansion.extent;
            Expansion { extent: Extent { start: base + start, end: base + end }, ..expansion }
        }));
    }

    /// Where tokens with no place of their own are said to be.
    fn site(&self, piece: usize, place: Place) -> Span {
        let written = &self.file.tokens[self.file.pieces[piece].tokens.clone()];
        let start = self.file.pieces[piece].start;
        let include = self.file.directives.binary_search_by_key(&piece, |other| other.piece);
        match (place, written.last(), include) {
            (Place::Main, last, _) => Span { start, end: last.map_or(start, |last| last.span.end) },
            (_, _, Ok(include)) => self.file.directives[include].span,
            _ => Span::default(),
        }
    }

    fn add_untraced(&mut self, tokens: &[Token], piece: usize, place: Place) {
        let span = self.site(piece, place);
        let origin =
            Origin { piece, place, is_positional: false, is_untraced: place == Place::Main };
        self.tokens.extend(tokens.iter().map(|token| Token { span, ..token.clone() }));
        self.origins.resize(self.tokens.len(), origin);
    }

    /// The pragmas of a run that is about to be added, but for a directive that ends it.
    fn add_pragmas(&mut self, run: &Run) {
        let place = if run.file == File::Main { Place::Main } else { Place::Header };
        let span = self.site(run.piece, place);
        for (before, words) in run.pragmas.iter().filter(|(before, _)| *before < run.tokens.len()) {
            let before = self.tokens.len() + before;
            let is_active = place == Place::Main;
            self.pragmas.push(Pragma { words: words.clone(), span, before, is_active });
        }
    }

    /// A macro that is empty only for want of OpenMP stands for one of its pragmas.
    fn add_disabled_pragmas(&mut self) {
        for Expansion { definition, extent, .. } in &self.expansions {
            if definition.body.is_empty() && self.openmp_macros.contains(&definition.name) {
                let (words, span) = (lex(b"omp").collect(), self.span(*extent));
                self.pragmas.push(Pragma { words, span, before: extent.start, is_active: false });
            }
        }
    }

    fn add_pragma_directives(&mut self) {
        for directive in self.file.directives.iter().filter(|other| other.name() == "pragma") {
            let (span, is_active) = (directive.span, self.is_active(directive));
            let before = self.token_at(span.start);
            let end = self.tokens.get(before).map_or(usize::MAX, |next| next.span.start);
            if is_active || self.file.tokens_in(Span { start: span.end, end }).is_empty() {
                let words = directive.operands().to_vec();
                self.pragmas.push(Pragma { words, span, before, is_active });
            }
        }
        self.pragmas.sort_by_key(|pragma| (pragma.before, pragma.span));
    }

    fn explain(&self, written: &[Token], theirs: &[Token], piece: usize) -> Option<Match> {
        let (items, calls) = expand(written, &self.macros, piece)?;
        let found = self.collect(items, &calls, piece);
        let agree = |(ours, theirs): (&Traced, &Token)| {
            ours.token.text == theirs.text
                || POSITIONAL.contains(&&*ours.token.text)
                || (ours.token.kind == TokenKind::String && theirs.kind == TokenKind::String)
        };
        let same = found.tokens.len() == theirs.len() && found.tokens.iter().zip(theirs).all(agree);
        same.then_some(found)
    }

    fn collect(&self, items: Vec<Item>, calls: &[Call], piece: usize) -> Match {
        let mut found = Match { tokens: Vec::new(), expansions: Vec::new(), pragmas: Vec::new() };
        let mut open: Vec<(usize, usize)> = Vec::new();
        for item in items {
            let here = Extent { start: found.tokens.len(), end: found.tokens.len() };
            match item {
                Item::Open(call) if !calls[call].dissolved => {
                    open.push((call, found.expansions.len()));
                    let Call { definition, text, .. } = calls[call].clone();
                    found.expansions.push(Expansion { definition, extent: here, text });
                }
                Item::Close(call) => {
                    if let Some((_, index)) = open.pop_if(|(last, _)| *last == call) {
                        let extent = &mut found.expansions[index].extent;
                        *extent = Extent { start: extent.start.min(here.end), end: here.end };
                    }
                }
                Item::Token(traced) => {
                    // A macro's name that was left alone here would be expanded by an inner call
                    // that stood on its own.
                    if self.macros.at(&traced.token.text, piece).is_some() {
                        open.iter().skip(1).for_each(|&(_, at)| found.expansions[at].text = None);
                    }
                    found.tokens.push(traced);
                    found.take_pragma();
                }
                Item::Open(_) => {}
            }
        }
        for call in calls.iter().filter(|call| call.dissolved) {
            let start = found.tokens.partition_point(|other| other.site.end <= call.site.start);
            let end = found.tokens.partition_point(|other| other.site.start < call.site.end);
            let (definition, extent) =
                (call.definition.clone(), Extent { start, end: end.max(start) });
            found.expansions.push(Expansion { definition, extent, text: None });
        }
        found
    }
}

impl Match {
    /// Moves a `_Pragma("…")` at the end of the tokens to the pragmas.
    fn take_pragma(&mut self) {
        let [.., operator, _, text, close] = &self.tokens[..] else { return };
        if operator.token.is("_Pragma") && close.token.is(")") {
            let words = lex(unquoted(&text.token.text).as_bytes()).collect();
            let (span, before) = (operator.site.to(close.site), self.tokens.len() - 4);
            self.pragmas.push(Pragma { words, span, before, is_active: true });
            self.tokens.truncate(before);
        }
    }
}
