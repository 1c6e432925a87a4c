//! Reading what `cc -E -dD` prints.

use super::lex::{Token, TokenKind, lex};
use super::macros::{Home, Macro, MacroTable, Moment};
use super::source::{MARKER, SourceFile};
use super::tables::Abridger;
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

/// Consecutive tokens of one piece of the main file, or of one header.
pub struct Segment {
    /// For a header, the piece after its `#include`.
    pub piece: usize,
    pub file: File,
    pub tokens: Vec<Token>,
    /// Each with the number of tokens before it.
    pub pragmas: Vec<(usize, Vec<Token>)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum File {
    Main,
    /// With the index of its inclusion.
    Header(usize),
    System,
}

/// One reading of a header of the user's.
pub struct Inclusion {
    pub path: Rc<str>,
    pub file: Rc<SourceFile>,
    /// How many of the file's directives the output has passed.
    passed: usize,
    /// Each line that gave any output, and at last the end, with the number of tokens before it and
    /// its moment.
    lines: Vec<(usize, usize, Moment)>,
}

impl Inclusion {
    /// The number of tokens before a line, and its moment.
    pub fn before(&self, line: usize) -> (usize, Moment) {
        let next =
            self.lines.get(self.lines.partition_point(|it| it.0 < line)).or(self.lines.last());
        next.map_or((0, 0), |&(_, tokens, moment)| (tokens, moment))
    }

    pub fn has_output(&self, lines: Range<usize>) -> bool {
        let next = self.lines.get(self.lines.partition_point(|it| it.0 < lines.start));
        next.is_some_and(|it| it.0 < lines.end)
    }
}

pub struct Output {
    pub macros: MacroTable,
    /// A segment with no tokens stands for each header and each compiled piece that has none.
    pub segments: Vec<Segment>,
    pub inclusions: Vec<Inclusion>,
}

struct Reader<'a> {
    source: &'a SourceFile,
    macros: MacroTable,
    segments: Vec<Segment>,
    inclusions: Vec<Inclusion>,
    /// The number of tokens before the last segment.
    earlier_tokens: usize,
    /// The first piece that has not begun.
    next_piece: usize,
    includes: Vec<File>,
    /// What the last line marker named.
    name: Rc<str>,
    line: usize,
    abridger: Abridger,
}

pub fn read(output: &[u8], source: &SourceFile) -> Output {
    let mut reader = Reader {
        source,
        macros: MacroTable::default(),
        segments: Vec::new(),
        inclusions: Vec::new(),
        earlier_tokens: 0,
        next_piece: 0,
        includes: Vec::new(),
        name: "".into(),
        line: 1,
        abridger: Abridger::default(),
    };
    for line in output.split(|&byte| byte == b'\n') {
        let mut tokens = lex(line).peekable();
        match tokens.next_if(|first| first.is("#")) {
            Some(_) => reader.directive(&tokens.collect::<Vec<_>>()),
            None if tokens.peek().is_none() => {}
            None => {
                reader.note_line(reader.line);
                tokens.for_each(|token| reader.token(token));
            }
        }
        reader.line = reader.line.wrapping_add(1);
    }
    Output { macros: reader.macros, segments: reader.segments, inclusions: reader.inclusions }
}

impl Reader<'_> {
    fn token(&mut self, token: Token) {
        let marked = token.text.strip_prefix(MARKER).and_then(|number| number.parse().ok());
        match marked.filter(|&piece: &usize| piece < self.source.pieces.len()) {
            // A macro may repeat an argument that holds a directive, and with it the marker.
            Some(piece) if piece < self.next_piece => {}
            Some(piece) => {
                let directives = &self.source.directives;
                if let Ok(at) = directives.binary_search_by_key(&piece, |it| it.piece) {
                    self.macros.obey(&directives[at], piece);
                }
                self.next_piece = piece + 1;
                self.begin_segment(File::Main, piece);
            }
            None => {
                let Some(segment) = self.segments.last_mut() else { return };
                // The main file was abridged before the compiler saw it.
                let is_whole = segment.file != File::Main;
                match is_whole.then(|| self.abridger.cut(&token, segment.tokens.len())).flatten() {
                    Some(length) => {
                        segment.tokens.truncate(length);
                        let count = self.earlier_tokens + length;
                        let lines = self.lines().into_iter().flatten().rev();
                        lines.take_while(|it| it.1 > count).for_each(|it| it.1 = count);
                    }
                    None => segment.tokens.push(token),
                }
            }
        }
    }

    fn token_count(&self) -> usize {
        self.earlier_tokens + self.segments.last().map_or(0, |segment| segment.tokens.len())
    }

    /// Those of the user's header that is being read, if one is.
    fn lines(&mut self) -> Option<&mut Vec<(usize, usize, Moment)>> {
        let File::Header(index) = *self.includes.last()? else { return None };
        Some(&mut self.inclusions[index].lines)
    }

    fn note_line(&mut self, line: usize) {
        if let Some(&File::Header(index)) = self.includes.last() {
            let Inclusion { file, passed, .. } = &mut self.inclusions[index];
            let rest = file.directives[*passed..].iter();
            for directive in rest.take_while(|it| file.line_of(it.span.start) < line) {
                self.macros.obey(directive, self.next_piece);
                *passed += 1;
            }
        }
        let note = (line, self.token_count(), self.macros.now());
        self.lines().into_iter().for_each(|lines| lines.push(note));
    }

    fn begin_segment(&mut self, file: File, piece: usize) {
        let (tokens, pragmas) = Default::default();
        self.abridger.interrupt();
        self.earlier_tokens = self.token_count();
        self.segments.push(Segment { piece, file, tokens, pragmas });
    }

    fn directive(&mut self, tokens: &[Token]) {
        if tokens.first().is_some_and(Token::is_word) {
            self.note_line(self.line);
        }
        match tokens {
            [line, name, flags @ ..] if line.kind == TokenKind::Number => {
                self.line = line.text.parse::<usize>().unwrap_or(1).wrapping_sub(1);
                self.name = unquoted(&name.text).into();
                self.line_marker(flags);
            }
            [define, name, ..] if define.is("define") => {
                let definition = Macro::parse(&tokens[1..], self.home(), self.macros.now());
                self.macros.change(name.text.clone(), self.next_piece, definition.map(Rc::new));
            }
            [undef, name] if undef.is("undef") => {
                self.macros.change(name.text.clone(), self.next_piece, None);
            }
            [pragma, words @ ..] if pragma.is("pragma") => {
                self.abridger.interrupt();
                if let Some(segment) = self.segments.last_mut() {
                    segment.pragmas.push((segment.tokens.len(), words.to_vec()));
                }
            }
            _ => {}
        }
    }

    /// Flag 1 enters a file, 2 returns to one, and 3 marks a system header.
    fn line_marker(&mut self, flags: &[Token]) {
        let has = |flag| flags.iter().any(|token| token.is(flag));
        if has("1") {
            let is_system = has("3") || self.name.starts_with('<');
            self.note_line(0);
            let file = if is_system { File::System } else { File::Header(self.inclusions.len()) };
            if !is_system {
                let path = self.name.clone();
                let known = self.inclusions.iter().find(|other| other.path == path);
                let file = known.map_or_else(
                    || SourceFile::of_header(Path::new(&*path)).into(),
                    |it| it.file.clone(),
                );
                self.inclusions.push(Inclusion { path, file, passed: 0, lines: Vec::new() });
            }
            self.includes.push(file);
        } else if has("2") {
            self.note_line(usize::MAX);
            self.includes.pop();
            // Only now is the line of the `#include` known.
            let line = self.line;
            self.lines().and_then(|lines| lines.last_mut()).into_iter().for_each(|it| it.0 = line);
        } else {
            return;
        }
        if let Some(file) = self.includes.last() {
            self.begin_segment(file.clone(), self.next_piece.min(self.source.pieces.len() - 1));
        }
    }

    fn home(&self) -> Home {
        match (self.includes.last(), self.next_piece.checked_sub(1)) {
            (_, None) if self.name.starts_with("<command") => Home::CommandLine,
            (Some(File::Header(_)), _) => Home::Header,
            (Some(_), _) | (None, None) => Home::System,
            (None, Some(piece)) if self.source.pieces[piece].branch.is_some() => Home::Branch,
            (None, Some(_)) => Home::Main,
        }
    }
}

/// The inside of a string literal, with escaped quotes, backslashes and octal bytes restored.
pub fn unquoted(literal: &str) -> String {
    let inside = literal.split_once('"').map_or("", |(_, rest)| rest);
    let mut rest = inside.strip_suffix('"').unwrap_or(inside).as_bytes();
    let mut bytes = Vec::new();
    loop {
        let (byte, length) = match *rest {
            [] => return String::from_utf8_lossy(&bytes).into(),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                ((a - b'0') * 64 + (b - b'0') * 8 + (c - b'0'), 4)
            }
            [b'\\', byte, ..] => (byte, 2),
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}
