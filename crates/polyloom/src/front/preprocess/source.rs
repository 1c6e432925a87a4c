//! A file as it is written: its tokens, directives and lines, before any of it is evaluated.

use super::lex::{BYTE_ORDER_MARK, Token, join, lex};
use super::tables::Abridger;
use crate::diag::Span;
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

/// Followed by a piece's number, the word that announces the piece in the preprocessor's output.
pub const MARKER: &str = "__polyloom_piece_";

#[derive(Debug, Default)]
pub struct SourceFile {
    /// Every token outside the directives, whether or not `#if` skips it. Long tables are abridged.
    pub tokens: Vec<Token>,
    pub directives: Vec<Directive>,
    pub pieces: Vec<Piece>,
    /// Ordered by where they begin.
    pub groups: Vec<Group>,
    line_starts: Vec<usize>,
    /// The bytes of the items that tables have lost, in order.
    omitted: Vec<Span>,
}

#[derive(Debug)]
pub struct Directive {
    /// The tokens after the `#`.
    pub tokens: Vec<Token>,
    pub span: Span,
    /// The piece that follows it.
    pub piece: usize,
    /// The `#if` that it is part of.
    pub group: Option<usize>,
}

/// Tokens that expand on their own: those up to a directive, or to a `;` or brace that is outside
/// parentheses. Each directive is followed by a piece, so their numbers also date definitions.
#[derive(Debug)]
pub struct Piece {
    pub tokens: Range<usize>,
    /// Where the next token or directive begins.
    pub start: usize,
    /// The directive that opens the innermost branch around it.
    pub branch: Option<usize>,
}

/// An `#if` with its `#elif`, `#else` and `#endif` directives.
#[derive(Debug)]
pub struct Group {
    pub directives: Vec<usize>,
    pub span: Span,
    /// The directive that opens the innermost branch around it.
    pub branch: Option<usize>,
}

impl Directive {
    pub fn name(&self) -> &str {
        self.tokens.first().map_or("", |token| &token.text)
    }

    pub fn operands(&self) -> &[Token] {
        self.tokens.get(1..).unwrap_or_default()
    }

    pub fn defines(&self, name: &str) -> bool {
        self.name() == "define" && self.operands().first().is_some_and(|first| first.is(name))
    }

    pub fn changes_macro(&self) -> bool {
        matches!(self.name(), "define" | "undef")
    }

    pub fn is_include(&self) -> bool {
        matches!(self.name(), "include" | "include_next" | "import")
    }

    /// What it tests, as an expression for `#if`.
    pub fn condition(&self) -> Option<String> {
        let first = &self.operands().first()?.text;
        match self.name() {
            "if" | "elif" => Some(join(self.operands())),
            "ifdef" | "elifdef" => Some(format!("defined({first})")),
            "ifndef" | "elifndef" => Some(format!("!defined({first})")),
            _ => None,
        }
    }
}

impl SourceFile {
    pub fn new(bytes: &[u8]) -> SourceFile {
        let mut file = SourceFile { line_starts: line_starts(bytes), ..SourceFile::default() };
        let mut tokens = file.abridged(bytes).into_iter().peekable();
        // Each open branch, with the depth of parentheses at its `#if`.
        let mut open: Vec<(usize, usize)> = Vec::new();
        let (mut depth, mut cut) = (0_usize, true);
        loop {
            if cut {
                let start = tokens.peek().map_or(bytes.len(), |token| token.span.start);
                let (next, branch) = (file.tokens.len(), open.last().map(|&(branch, _)| branch));
                file.pieces.push(Piece { tokens: next..next, start, branch });
            }
            let Some(token) = tokens.next() else { return file };
            if token.starts_line && token.is("#") {
                let rest: Vec<Token> =
                    std::iter::from_fn(|| tokens.next_if(|next| !next.starts_line)).collect();
                let span = rest.last().map_or(token.span, |last| token.span.to(last.span));
                let piece = file.pieces.len();
                file.directives.push(Directive { tokens: rest, span, piece, group: None });
                file.join_group(&mut open, &mut depth);
                cut = true;
                continue;
            }
            match &*token.text {
                "(" => depth += 1,
                ")" => depth = depth.saturating_sub(1),
                _ => {}
            }
            cut = depth == 0 && token.ends_statement();
            file.tokens.push(token);
            if let Some(piece) = file.pieces.last_mut() {
                piece.tokens.end += 1;
            }
        }
    }

    /// A header that is no plain file, such as a pipe, reads as empty. So does one whose lines
    /// `#line` hides.
    pub fn of_header(path: &Path) -> SourceFile {
        let bytes = path.is_file().then(|| std::fs::read(path).ok()).flatten();
        let file = SourceFile::new(&bytes.unwrap_or_default());
        let is_renumbered = file.directives.iter().any(|directive| directive.name() == "line");
        if is_renumbered { SourceFile::new(b"") } else { file }
    }

    /// The tokens, those of directives included, without the items that tables can do without.
    fn abridged(&mut self, bytes: &[u8]) -> Vec<Token> {
        let (mut tokens, mut abridger) = (Vec::<Token>::new(), Abridger::default());
        let mut in_directive = false;
        for token in lex(bytes) {
            in_directive = if token.starts_line { token.is("#") } else { in_directive };
            if in_directive {
                abridger.interrupt();
            } else if let Some(length) = abridger.cut(&token, tokens.len()) {
                tokens.truncate(length);
                let start = tokens[length - 1].span.end;
                self.omitted.truncate(self.omitted.partition_point(|gap| gap.start < start));
                self.omitted.push(Span { start, end: token.span.end });
                continue;
            }
            tokens.push(token);
        }
        tokens
    }

    /// Files the latest directive under its `#if`, if it has one.
    fn join_group(&mut self, open: &mut Vec<(usize, usize)>, depth: &mut usize) {
        let index = self.directives.len() - 1;
        let span = self.directives[index].span;
        let group = match self.directives[index].name() {
            "if" | "ifdef" | "ifndef" => {
                let branch = open.last().map(|&(branch, _)| branch);
                self.groups.push(Group { directives: Vec::new(), span, branch });
                open.push((index, *depth));
                Some(self.groups.len() - 1)
            }
            "elif" | "elifdef" | "elifndef" | "else" => open.last_mut().and_then(|last| {
                *depth = last.1;
                self.directives[std::mem::replace(&mut last.0, index)].group
            }),
            "endif" => open.pop().and_then(|(branch, _)| self.directives[branch].group),
            _ => None,
        };
        self.directives[index].group = group;
        if let Some(group) = group {
            self.groups[group].directives.push(index);
            self.groups[group].span.end = span.end;
        }
    }

    /// `bytes` with a marker before each piece, and only the line ends of what is omitted.
    pub fn marked(&self, bytes: &[u8]) -> Vec<u8> {
        let mut copied = if bytes.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        let (mut copy, mut omitted) = (Vec::new(), self.omitted.iter().peekable());
        let mut copy_until = |copy: &mut Vec<u8>, end: usize| {
            while let Some(gap) = omitted.next_if(|gap| gap.end <= end) {
                copy.extend(&bytes[copied..gap.start]);
                copy.extend("\n".repeat(self.line_of(gap.end) - self.line_of(gap.start)).bytes());
                copied = gap.end;
            }
            copy.extend(&bytes[copied..end]);
            copied = end;
        };
        for (number, piece) in self.pieces.iter().enumerate() {
            copy_until(&mut copy, piece.start);
            let gap = if piece.tokens.is_empty() { "\n\n" } else { " " };
            copy.extend(format!("{gap}{MARKER}{number}{gap}").bytes());
        }
        copy_until(&mut copy, bytes.len());
        copy
    }

    /// Counted from 1.
    pub fn line_of(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset)
    }

    pub fn line_start(&self, line: usize) -> Option<usize> {
        self.line_starts.get(line.checked_sub(1)?).copied()
    }

    /// The directives that begin in `span`.
    pub fn directives_in(&self, span: Span) -> &[Directive] {
        let before = |offset| self.directives.partition_point(|other| other.span.start < offset);
        &self.directives[before(span.start)..before(span.end.max(span.start))]
    }

    /// The tokens that begin in `span`.
    pub fn tokens_in(&self, span: Span) -> &[Token] {
        let before = |offset| self.tokens.partition_point(|token| token.span.start < offset);
        &self.tokens[before(span.start)..before(span.end.max(span.start))]
    }

    pub fn tests_openmp(&self, group: &Group) -> bool {
        let mut words =
            group.directives.iter().flat_map(|&index| self.directives[index].operands());
        words.any(|word| word.is("_OPENMP"))
    }

    /// The macros that it defines under a test of `_OPENMP`.
    pub fn openmp_macros(&self) -> impl Iterator<Item = Rc<str>> {
        let groups = self.groups.iter().filter(|group| self.tests_openmp(group));
        let directives = groups.flat_map(|group| self.directives_in(group.span));
        let definitions = directives.filter(|directive| directive.name() == "define");
        definitions.filter_map(|definition| Some(definition.operands().first()?.text.clone()))
    }

    /// The groups around an offset, innermost first.
    pub fn groups_around(&self, offset: usize) -> impl Iterator<Item = &Group> {
        let piece = self.pieces.partition_point(|piece| piece.start <= offset).saturating_sub(1);
        let group_of = |branch: Option<usize>| Some(&self.groups[self.directives[branch?].group?]);
        std::iter::successors(group_of(self.pieces[piece].branch), move |g| group_of(g.branch))
    }
}

fn line_starts(bytes: &[u8]) -> Vec<usize> {
    let ends_line = |&at: &usize| match bytes[at] {
        b'\r' => bytes.get(at + 1) != Some(&b'\n'),
        byte => byte == b'\n',
    };
    std::iter::once(0).chain((0..bytes.len()).filter(ends_line).map(|at| at + 1)).collect()
}
