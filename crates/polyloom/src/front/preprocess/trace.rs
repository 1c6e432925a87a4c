//! Matching the compiler's tokens with our own expansion of the text that they came from.

use super::compiler::include_folders;
use super::conditionals::{Headers, Reading};
use super::expand::{Call, Item, Traced, expand};
use super::lex::{Token, TokenKind, lex};
use super::macros::Moment;
use super::output::{File, Inclusion, Output, Segment, unquoted};
use super::source::SourceFile;
use super::{Expansion, Extent, FileKind, Origin, Pragma, Renumbering, Stream, Unseen};
use crate::diag::Span;
use crate::options::Options;
use itertools::Itertools;
use std::collections::HashSet;
use std::path::Path;
use std::rc::Rc;

/// The compiler's own macros, which have no definition.
pub const POSITIONAL: [&str; 9] = [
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

pub fn trace(path: &Path, file: SourceFile, output: Output, options: &Options) -> Stream {
    let Output { macros, segments, inclusions } = output;
    let mut active = vec![false; file.pieces.len()];
    for segment in segments.iter().filter(|segment| segment.file == File::Main) {
        active[segment.piece] = true;
    }
    let is_threaded = ["_OPENMP", "_OPENACC"].iter().any(|name| macros.is_ever_defined(name));
    let lacks_openmp = options.lacks_openmp && !is_threaded;
    let mut stream = Stream { file, macros, active, lacks_openmp, ..Stream::default() };
    stream.included_statements = stream.included_statements(&segments, &inclusions);
    stream.renumbered = stream.line_directives();
    stream.tested.extend(tested_words(&stream.file));
    for segment in segments {
        let first = stream.tokens.len();
        stream
            .compiled_pragmas
            .extend(segment.pragmas.iter().map(|(at, it)| (first + at, it.clone())));
        match segment.file {
            File::Main => stream.add_piece(&segment),
            File::System => stream.add_untraced(&segment.tokens, segment.piece, FileKind::System),
            File::Header(_) => {
                stream.add_pragmas(&segment);
                stream.add_untraced(&segment.tokens, segment.piece, FileKind::Header);
            }
        }
    }
    let paths = inclusions.iter().map(|inclusion| Path::new(&*inclusion.path));
    let entered = paths.chain([path]).unique().filter_map(|it| it.canonicalize().ok()).collect();
    let search = Headers { folders: include_folders(options), entered };
    let file = std::mem::take(&mut stream.file);
    stream.add_conditionals(Reading { path, file: &file, inclusion: None }, &search);
    stream.file = file;
    for inclusion in &inclusions {
        let (path, file) = (Path::new(&*inclusion.path), &*inclusion.file);
        let skipped =
            stream.add_conditionals(Reading { path, file, inclusion: Some(inclusion) }, &search);
        stream.add_header(file, inclusion, &skipped);
    }
    stream.settle_conditionals();
    let headers = inclusions.iter().unique_by(|it| &it.path).map(|it| &*it.file);
    stream.tested.extend(headers.clone().flat_map(tested_words));
    let files = headers.chain([&stream.file]).filter(|_| !lacks_openmp);
    stream.openmp_macros = files.flat_map(SourceFile::openmp_macros).collect();
    stream.add_disabled_pragmas();
    stream.add_pragma_directives();
    stream.pragmas.retain(|pragma| !pragma.is_ignored(lacks_openmp));
    stream.expansions.sort_by_key(|other| (other.extent.start, !other.extent.end));
    stream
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
    fn line_directives(&self) -> Vec<Renumbering> {
        let compiled = self.file.directives.iter().filter(|directive| self.is_active(directive));
        let mut name = None;
        let renumbered = compiled.filter_map(|directive| {
            let operands = match directive.name() {
                "line" => {
                    let moment = self.macros.moment(directive.piece);
                    let (items, _) = expand(directive.operands(), &self.macros, moment)?;
                    items.iter().filter_map(Item::token).cloned().collect()
                }
                _ => directive.tokens.clone(),
            };
            let number = operands.first()?.text.parse::<u32>().ok()? as usize;
            if let Some(Token { text, .. }) = operands.get(1).filter(|it| !it.is("__FILE__")) {
                name = (text.starts_with('"') && !text.contains('\u{FFFD}')).then(|| text.clone());
            }
            let from = self.file.line_of(directive.span.end - 1) + 1;
            Some(Renumbering { from, number, name: name.clone() })
        });
        renumbered.collect()
    }

    /// Such an `#include` does no more than a macro call would.
    fn included_statements(&self, all: &[Segment], inclusions: &[Inclusion]) -> HashSet<usize> {
        let is_plain = |segment: &&Segment| {
            let File::Header(index) = segment.file else { return false };
            let SourceFile { tokens, directives, .. } = &*inclusions[index].file;
            let words = || tokens.iter().map(|token| &*token.text);
            let is_positional = || {
                let bodies = self.reached(words()).into_iter().flat_map(|it| &it.body);
                words().chain(bodies.map(|it| &*it.text)).any(|word| POSITIONAL.contains(&word))
            };
            directives.is_empty()
                && segment.pragmas.is_empty()
                && tokens.last().is_some_and(Token::ends_statement)
                && !is_positional()
        };
        all.iter().filter(is_plain).map(|segment| segment.piece).collect()
    }

    fn add_piece(&mut self, segment: &Segment) {
        let written = &self.file.tokens[self.file.pieces[segment.piece].tokens.clone()];
        let Some(found) = self.explain(written, &segment.tokens, self.macros.moment(segment.piece))
        else {
            self.unseen.push(Unseen {
                tokens: written.to_vec(),
                at: self.tokens.len() + segment.tokens.len(),
            });
            self.add_pragmas(segment);
            return self.add_untraced(&segment.tokens, segment.piece, FileKind::Main);
        };
        self.add_expansions(found.expansions, self.tokens.len());
        for pragma in found.pragmas {
            self.pragmas.push(Pragma { before: pragma.before + self.tokens.len(), ..pragma });
        }
        for (Traced { token: ours, site, .. }, theirs) in
            found.tokens.into_iter().zip(&segment.tokens)
        {
            let mut token = Token { span: site, spaced: ours.spaced, ..theirs.clone() };
            // Copying or dropping it would change every later value.
            let (is_untraced, mut is_ambiguous) = (ours.is("__COUNTER__"), false);
            if ours.is("__LINE__") {
                token.text = self.presumed_line(site.start).to_string().into();
                is_ambiguous = self.file.line_of(site.start) != self.file.line_of(site.end - 1);
            }
            let is_positional = POSITIONAL.contains(&&*ours.text);
            let (piece, place) = (segment.piece, FileKind::Main);
            self.tokens.push(token);
            self.origins.push(Origin { piece, place, is_positional, is_ambiguous, is_untraced });
        }
    }

    /// Headers hold no markers, so their text is matched a few lines at a time.
    fn add_header(&mut self, header: &SourceFile, inclusion: &Inclusion, skipped: &[Span]) {
        let is_compiled = |token: &&Token| {
            let begun = skipped.partition_point(|gap| gap.start <= token.span.start);
            skipped[..begun].last().is_none_or(|gap| !gap.contains(token.span))
        };
        let mut tokens = header.tokens.iter().filter(is_compiled).peekable();
        while let Some(first) = tokens.next() {
            let (mut written, mut depth) = (vec![first.clone()], i32::from(first.is("(")));
            while let Some(next) = tokens.next_if(|it| depth > 0 || !it.starts_line || it.is("(")) {
                depth += i32::from(next.is("(")) - i32::from(next.is(")"));
                written.push(next.clone());
            }
            let (start, moment) = inclusion.before(header.line_of(first.span.start));
            let last = written.last().map_or(first.span, |last| last.span);
            let end = inclusion.before(header.line_of(last.start) + 1).0.max(start);
            let expansions = match self.explain(&written, &self.tokens[start..end], moment) {
                Some(found) => found.expansions,
                None => {
                    let named = self.named_macros(&written, end - start, moment);
                    self.unseen.push(Unseen { tokens: written, at: end });
                    named
                }
            };
            self.add_expansions(expansions, start);
        }
    }

    /// Every macro that `written` names, or that one of those does, as if it made all the tokens.
    pub(super) fn named_macros(
        &self,
        written: &[Token],
        length: usize,
        moment: Moment,
    ) -> Vec<Expansion> {
        let mut pending: Vec<&Token> = written.iter().collect();
        let mut named = HashSet::new();
        let mut expansions = Vec::new();
        while let Some(token) = pending.pop() {
            let definition = self.macros.when(&token.text, moment);
            if let Some(definition) = definition.filter(|_| named.insert(&token.text)) {
                pending.extend(&definition.body);
                let extent = Extent { start: 0, end: length };
                let (definition, dropped) = (definition.clone(), Vec::new());
                expansions.push(Expansion { definition, extent, text: None, dropped });
            }
        }
        expansions
    }

    fn add_expansions(&mut self, expansions: Vec<Expansion>, base: usize) {
        self.expansions.extend(expansions.into_iter().map(|expansion| {
            let Extent { start, end } = expansion.extent;
            Expansion { extent: Extent { start: base + start, end: base + end }, ..expansion }
        }));
    }

    /// Where tokens with no place of their own are said to be.
    fn site(&self, piece: usize, place: FileKind) -> Span {
        let written = &self.file.tokens[self.file.pieces[piece].tokens.clone()];
        let start = self.file.pieces[piece].start;
        let include = self.file.directives.binary_search_by_key(&piece, |other| other.piece);
        match (place, written.last(), include) {
            (FileKind::Main, last, _) => {
                Span { start, end: last.map_or(start, |last| last.span.end) }
            }
            (_, _, Ok(include)) => self.file.directives[include].span,
            _ => Span::default(),
        }
    }

    fn add_untraced(&mut self, tokens: &[Token], piece: usize, place: FileKind) {
        let span = self.site(piece, place);
        let is_untraced = place == FileKind::Main;
        let origin =
            Origin { piece, place, is_positional: false, is_ambiguous: false, is_untraced };
        self.tokens.extend(tokens.iter().map(|token| Token { span, ..token.clone() }));
        self.origins.resize(self.tokens.len(), origin);
    }

    /// The pragmas of a segment that is about to be added, but for a directive that ends it.
    fn add_pragmas(&mut self, segment: &Segment) {
        let place = if segment.file == File::Main { FileKind::Main } else { FileKind::Header };
        let span = self.site(segment.piece, place);
        for (before, words) in
            segment.pragmas.iter().filter(|(before, _)| *before < segment.tokens.len())
        {
            let before = self.tokens.len() + before;
            let is_active = place == FileKind::Main;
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

    fn explain(&self, written: &[Token], theirs: &[Token], moment: Moment) -> Option<Match> {
        let (items, calls) = expand(written, &self.macros, moment)?;
        let found = self.collect(items, &calls, moment);
        let agree = |(ours, theirs): (&Traced, &Token)| {
            ours.token.text == theirs.text
                || POSITIONAL.contains(&&*ours.token.text)
                || (ours.token.kind == TokenKind::String && theirs.kind == TokenKind::String)
        };
        let same = found.tokens.len() == theirs.len() && found.tokens.iter().zip(theirs).all(agree);
        same.then_some(found)
    }

    fn collect(&self, items: Vec<Item>, calls: &[Call], moment: Moment) -> Match {
        let mut found = Match { tokens: Vec::new(), expansions: Vec::new(), pragmas: Vec::new() };
        let mut open: Vec<(usize, usize)> = Vec::new();
        for item in items {
            let here = Extent { start: found.tokens.len(), end: found.tokens.len() };
            match item {
                Item::Open(call) if !calls[call].dissolved => {
                    open.push((call, found.expansions.len()));
                    let Call { definition, text, dropped, .. } = calls[call].clone();
                    found.expansions.push(Expansion { definition, extent: here, text, dropped });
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
                    if self.macros.when(&traced.token.text, moment).is_some() {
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
            let dropped = call.dropped.clone();
            found.expansions.push(Expansion { definition, extent, text: None, dropped });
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
