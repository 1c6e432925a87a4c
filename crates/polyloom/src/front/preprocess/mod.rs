//! The compiler's preprocessed tokens, each traced back to what the user wrote.
//!
//! The user's compiler preprocesses the file, with a marker before each piece of it (`source`,
//! `compiler`, `output`). We expand each piece too, and note which macro call made each token
//! (`expand`). That account is believed only where the two agree token for token (`trace`). The
//! `#if` groups record which way they went, and what another build would compile (`conditionals`).

mod compiler;
pub mod conditionals;
mod evaluate;
pub mod expand;
pub mod included;
pub mod lex;
pub mod macros;
mod other_builds;
mod output;
pub mod source;
pub mod tables;
mod trace;

use crate::diag::{Fault, Refusal, Span};
pub use crate::ir::tree::Extent;
use crate::options::Options;
use conditionals::Conditional;
use lex::Token;
use macros::{Macro, MacroTable, Moment};
use source::{Directive, SourceFile};
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::rc::Rc;

/// A translation unit after preprocessing.
#[derive(Debug, Default)]
pub struct Stream {
    pub file: SourceFile,
    /// A token's span is the outermost macro call around it, or for a header's its `#include`.
    pub tokens: Vec<Token>,
    /// One per token.
    pub origins: Vec<Origin>,
    /// Ordered by where they begin, outer ones first.
    pub expansions: Vec<Expansion>,
    pub macros: MacroTable,
    /// In the order of the text. One that `#if` skips is listed if what follows it is compiled.
    /// Those that the compiler ignores are left out.
    pub pragmas: Vec<Pragma>,
    /// The words of each that reaches the compiler from any file, after the token that follows it.
    pub compiled_pragmas: Vec<(usize, Vec<Token>)>,
    /// The branches that `#if` skips, and the text whose macros could not be followed.
    pub unseen: Vec<Unseen>,
    /// In the order of the text.
    pub conditionals: Vec<Conditional>,
    /// For each name, the conditionals whose other branches define or undefine it.
    redefined: HashMap<Rc<str>, Vec<usize>>,
    /// The tokens that have one of these names.
    redefined_tokens: Vec<usize>,
    /// The moments of the definitions that stand under `#ifndef` of their own names.
    defaults: HashSet<Moment>,
    /// The tokens that an `#include` gives, with each macro that makes the header's name.
    pub computed_includes: Vec<(Extent, Rc<Macro>)>,
    /// The words that an `#if` of the file or of one of the user's headers tests.
    pub tested: HashSet<Rc<str>>,
    /// The macros that those files define under a test of `_OPENMP`.
    pub openmp_macros: HashSet<Rc<str>>,
    /// Whether each piece of the file is compiled.
    active: Vec<bool>,
    /// The pieces that follow an `#include` of nothing but statements.
    pub included_statements: HashSet<usize>,
    /// The output is built only without OpenMP and OpenACC.
    pub lacks_openmp: bool,
    renumbered: Vec<Renumbering>,
}

/// A `#line` of the user's.
#[derive(Debug)]
struct Renumbering {
    /// The line after it.
    from: usize,
    number: usize,
    /// The file's name from there on, in its quotes, if this or an earlier one gives it.
    name: Option<Rc<str>>,
}

/// Text that does not reach the compiler in this build, but may in another.
#[derive(Debug)]
pub struct Unseen {
    pub tokens: Vec<Token>,
    /// The token that follows it.
    pub at: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Origin {
    /// The piece of the main file that holds it, or for a header's the one after the `#include`.
    pub piece: usize,
    pub place: FileKind,
    /// It is the value of `__LINE__`, `__COUNTER__` or the like.
    pub is_positional: bool,
    /// It is `__LINE__` in a macro call over several lines, on whose value compilers differ.
    pub is_ambiguous: bool,
    /// Nothing is known of the macros that made it.
    pub is_untraced: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Main,
    Header,
    System,
}

/// One call of a macro, and the tokens that it became.
#[derive(Clone, Debug)]
pub struct Expansion {
    pub definition: Rc<Macro>,
    pub extent: Extent,
    /// Text that expands to exactly the extent, if there is any.
    pub text: Option<Rc<str>>,
    /// The arguments that it makes no code of, each in parentheses.
    pub dropped: Vec<Token>,
}

#[derive(Debug)]
pub struct Pragma {
    pub words: Vec<Token>,
    pub span: Span,
    /// The token that follows it.
    pub before: usize,
    /// Whether it is in the main file and compiled.
    pub is_active: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PragmaKind {
    Begin,
    End,
    Dead,
    /// Advice on the loop that follows, which may be dropped with it.
    Hint,
    /// OpenMP or OpenACC.
    Parallel,
    Other,
}

/// The first words of the pragmas that gcc or clang acts on for some target, and of our own.
const KNOWN_PRAGMAS: &str = "GCC clang STDC OPENCL polyloom once system_header include_alias \
    hdrstop push_macro pop_macro message warning comment detect_mismatch ident pack align options \
    ms_struct scalar_storage_order member_alignment nomember_alignment weak redefine_extname \
    extern_prefix export map unused init fini builtin intrinsic function optimize float_control \
    fenv_access fp_contract section data_seg bss_seg const_seg code_seg init_seg alloc_text \
    strict_gs_check execution_character_set long_calls no_long_calls long_calls_off longcall \
    ADDRESS address ctable_entry disinterrupt ghs riscv";

impl Pragma {
    fn is_ignored(&self, lacks_openmp: bool) -> bool {
        let is_known = |first: &Token| KNOWN_PRAGMAS.split(' ').any(|name| first.is(name));
        match self.kind() {
            PragmaKind::Parallel => lacks_openmp,
            PragmaKind::Other => !self.words.first().is_some_and(is_known),
            _ => false,
        }
    }

    pub fn kind(&self) -> PragmaKind {
        let word = |at: usize| self.words.get(at).map_or("", |word| &word.text);
        match (word(0), word(1)) {
            ("scop", _) => PragmaKind::Begin,
            ("endscop", _) => PragmaKind::End,
            ("polyloom", "dead") => PragmaKind::Dead,
            ("GCC", "ivdep" | "unroll" | "novector" | "nounroll")
            | ("clang", "loop")
            | ("ivdep" | "unroll" | "nounroll" | "vector" | "novector" | "loop_count", _)
            | ("unroll_and_jam" | "nounroll_and_jam", _) => PragmaKind::Hint,
            ("omp" | "acc", _) => PragmaKind::Parallel,
            _ => PragmaKind::Other,
        }
    }
}

impl Stream {
    pub fn read(path: &Path, source: &[u8], options: &Options) -> Result<Stream, Fault> {
        let file = SourceFile::new(source);
        let preprocessed = compiler::preprocess(path, source, &file, options)?;
        let output = output::read(&preprocessed.text, &file);
        Ok(trace::trace(path, file, output, options))
    }

    pub fn slice(&self, extent: Extent) -> &[Token] {
        &self.tokens[extent.start..extent.end]
    }

    pub fn span(&self, extent: Extent) -> Span {
        match self.slice(extent) {
            [] => self.tokens.get(extent.start).map_or(Span::default(), |token| token.span),
            [only] => only.span,
            [first, .., last] => first.span.to(last.span),
        }
    }

    pub fn refusal(&self, extent: Extent, reason: impl Into<String>, help: &str) -> Refusal {
        Refusal::new(self.span(extent), reason, help)
    }

    /// The extent of an expression, and then with each pair of parentheses around it.
    pub fn layers(&self, extent: Extent) -> impl Iterator<Item = Extent> {
        std::iter::successors(Some(extent), |inner| {
            let start = inner.start.checked_sub(1)?;
            match (&*self.tokens[start].text, &*self.tokens.get(inner.end)?.text) {
                ("__extension__", _) => Some(Extent { start, end: inner.end }),
                ("(", ")") => Some(Extent { start, end: inner.end + 1 }),
                _ => None,
            }
        })
    }

    /// The token after the bracket that closes the one at `open`.
    pub fn after_group(&self, open: usize) -> usize {
        let mut depth = 0;
        let closes = |token: &Token| {
            depth += token.nesting();
            depth <= 0
        };
        self.tokens[open..].iter().position(closes).map_or(self.tokens.len(), |at| open + at + 1)
    }

    /// The first token that begins at or after a byte of the main file.
    pub fn token_at(&self, offset: usize) -> usize {
        self.tokens.partition_point(|token| token.span.start < offset)
    }

    /// The bytes between a token and the one before it.
    pub fn gap_before(&self, token: usize) -> Span {
        Span { start: self.tokens[token - 1].span.end, end: self.tokens[token].span.start }
    }

    /// The tokens that begin in some bytes of the main file.
    pub fn extent_of(&self, span: Span) -> Extent {
        Extent { start: self.token_at(span.start), end: self.token_at(span.end) }
    }

    /// The bytes of an expression in the main file, if they make nothing else.
    pub fn own_span(&self, extent: Extent) -> Option<Span> {
        let mut layers = self.layers(extent);
        let whole =
            layers.find(|layer| self.is_boundary(layer.start) && self.is_boundary(layer.end))?;
        let span = self.span(whole);
        let is_call = self.tokens[whole.start - 1].is_word() && self.tokens[whole.start].is("(");
        let is_own =
            self.origins[whole.start].place == FileKind::Main && !is_call && whole.len() > 0;
        (is_own && self.file.directives_in(span).is_empty()).then_some(span)
    }

    /// Whether the text can be cut before a token without cutting a macro call.
    pub fn is_boundary(&self, token: usize) -> bool {
        match (token.checked_sub(1), self.tokens.get(token)) {
            (Some(before), Some(next)) => self.tokens[before].span.end <= next.span.start,
            _ => true,
        }
    }

    /// The expansions that begin in `extent`.
    pub fn expansions_in(&self, extent: Extent) -> &[Expansion] {
        let before = |token| self.expansions.partition_point(|other| other.extent.start < token);
        &self.expansions[before(extent.start)..before(extent.end)]
    }

    /// Likewise, with those that leave nothing at its end.
    pub fn expansions_at(&self, extent: Extent) -> impl Iterator<Item = &Expansion> {
        let begun = self.expansions_in(Extent { end: extent.end + 1, ..extent }).iter();
        begun.filter(move |it| it.extent.start < extent.end || it.extent.len() == 0)
    }

    /// The pragmas that stand directly before a token of `extent`.
    pub fn pragmas_in(&self, extent: Extent) -> &[Pragma] {
        let before = |token| self.pragmas.partition_point(|pragma| pragma.before < token);
        &self.pragmas[before(extent.start)..before(extent.end)]
    }

    /// Whether the text after a directive is compiled.
    pub fn is_active(&self, directive: &Directive) -> bool {
        self.active[directive.piece]
    }

    fn renumbering(&self, line: usize) -> Option<&Renumbering> {
        self.renumbered[..self.renumbered.partition_point(|it| it.from <= line)].last()
    }

    /// The value of `__LINE__` at a byte of the main file.
    pub fn presumed_line(&self, offset: usize) -> usize {
        self.presumed_place(self.file.line_of(offset)).0
    }

    /// The values of `__LINE__` on a line of the main file, and of `__FILE__` if `#line` has set it.
    pub fn presumed_place(&self, line: usize) -> (usize, Option<&str>) {
        let found = self.renumbering(line);
        found.map_or((line, None), |it| (it.number + (line - it.from), it.name.as_deref()))
    }

    /// Whether a `#define` or `#undef` that is obeyed stands among the tokens.
    pub fn changes_macros(&self, extent: Extent) -> bool {
        let moment = |at: usize| self.macros.moment(self.origins[at].piece);
        extent.len() > 0 && moment(extent.start) != moment(extent.end - 1)
    }
}
