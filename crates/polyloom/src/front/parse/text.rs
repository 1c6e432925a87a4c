//! One item as text that lang-c can parse, and the way back from its offsets to our tokens.

use super::items::Item;
use super::omissions::{fixed_type_after, infers_type, omitted_before};
use crate::front::preprocess::lex::{Token, TokenKind};
use crate::front::preprocess::{Extent, Stream};
use crate::front::target::Target;
use itertools::Itertools;
use lang_c::ast::ExternalDeclaration;
use lang_c::driver::{Config, Flavor, parse_preprocessed};
use lang_c::span::Span;
use std::borrow::Cow;

/// A keyword of lang-c's that stands in for every type that we do not compute with.
const OTHER_TYPE: &str = "_Float128";

#[derive(Default)]
pub struct Text {
    /// Where each token begins in the text, and its index in the stream.
    tokens: Vec<(usize, usize)>,
    extent: Extent,
    /// It holds `goto *`.
    pub has_computed_goto: bool,
}

impl Text {
    /// Parses an item, or returns the token at which that failed.
    pub fn parse(
        item: &Item,
        stream: &Stream,
        target: &Target,
        is_typedef: impl Fn(&str) -> bool,
    ) -> Result<(Text, Option<ExternalDeclaration>), usize> {
        let attempt = |fills| Text::attempt(item, stream, target, &is_typedef, fills);
        attempt(false).or_else(|first| attempt(true).map_err(|second| first.max(second)))
    }

    /// With `fills`, the words that other versions of C leave out are put in.
    fn attempt(
        item: &Item,
        stream: &Stream,
        target: &Target,
        is_typedef: &dyn Fn(&str) -> bool,
        fills: bool,
    ) -> Result<(Text, Option<ExternalDeclaration>), usize> {
        let parsed = item.parsed();
        let words = parsed.iter().map(|&at| &stream.tokens[at]).filter(|token| token.is_word());
        let typedefs = words.filter(|word| is_typedef(&word.text));
        let typedefs = typedefs.map(|word| stand_in(word, target)).unique();
        let mut source: String = typedefs.map(|name| format!("typedef int {name}; ")).collect();
        let prefix = source.len();

        let mut text = Text { extent: item.extent, ..Text::default() };
        let mut resume = 0;
        let tokens = parsed.iter().map(|&at| &stream.tokens[at]).collect_vec();
        for (position, &at) in parsed.iter().enumerate() {
            let near = |at: usize| stream.tokens.get(at).map_or("", |token| &token.text);
            let word = match (near(at.wrapping_sub(1)), near(at), near(at + 1)) {
                _ if at < resume => continue,
                (_, ":", _) if fixed_type_after(stream, at).is_some() => {
                    resume = fixed_type_after(stream, at).map_or(at, |ty| ty.end);
                    continue;
                }
                (_, "_BitInt", "(") => {
                    resume = stream.after_group(at + 1);
                    OTHER_TYPE.into()
                }
                _ if infers_type(stream, at, target) => OTHER_TYPE.into(),
                (_, "goto", "*") => {
                    text.has_computed_goto = true;
                    continue;
                }
                ("=" | "," | "{" | "(" | "?" | ":", "&&", _) => "&".into(),
                (_, name @ ("__builtin_types_compatible_p" | "__builtin_has_attribute"), "(") => {
                    resume = stream.after_group(at + 1);
                    name.into()
                }
                // `a ?: b` is parsed as `a || b`, and told apart by its tokens.
                (_, "?", ":") => "||".into(),
                ("?", ":", _) => continue,
                (_, ":", "}") => ": ;".into(),
                ("asm" | "__asm__", "inline" | "__inline" | "__inline__", _) => continue,
                _ => stand_in(&stream.tokens[at], target),
            };
            source.extend(fills.then(|| omitted_before(&tokens, position, target, is_typedef)));
            text.tokens.push((source.len(), at));
            source.push_str(&word);
            source.push(' ');
        }
        if parsed.len() < item.kept.len() {
            source.push(';');
        }
        let config =
            Config { cpp_command: String::new(), cpp_options: Vec::new(), flavor: Flavor::GnuC11 };
        match parse_preprocessed(&config, source) {
            Ok(mut parse) => {
                let last = parse.unit.0.pop().filter(|last| last.span.end > prefix);
                Ok((text, last.map(|last| last.node)))
            }
            Err(error) => Err(text.token_at(error.offset)),
        }
    }

    fn count_before(&self, offset: usize) -> usize {
        self.tokens.partition_point(|&(start, _)| start < offset)
    }

    /// The first token that begins at or after `offset`, or else the last.
    pub fn token_at(&self, offset: usize) -> usize {
        self.tokens.get(self.count_before(offset)).map_or(self.extent.end - 1, |&(_, token)| token)
    }

    /// The token after the last that begins before `offset`.
    fn end_at(&self, offset: usize) -> usize {
        let before = &self.tokens[..self.count_before(offset)];
        before.last().map_or(self.extent.start, |&(_, token)| token + 1)
    }

    pub fn extent(&self, span: Span) -> Extent {
        let start = self.token_at(span.start);
        Extent { start, end: self.end_at(span.end).max(start) }
    }

    /// With the decoration before it.
    pub fn statement_extent(&self, span: Span) -> Extent {
        Extent { start: self.end_at(span.start), end: self.end_at(span.end) }
    }

    /// With the decoration on both sides.
    pub fn decorated_extent(&self, span: Span) -> Extent {
        let start = self.end_at(span.start);
        Extent { start, end: self.token_at(span.end).max(start) }
    }
}

/// Names and literals are read from the stream, so any text of the same kind will do.
fn stand_in<'a>(token: &'a Token, target: &Target) -> Cow<'a, str> {
    Cow::Borrowed(match (token.kind, &*token.text) {
        (TokenKind::Number | TokenKind::Character, _) => "1",
        (TokenKind::String, _) => "\"\"",
        (_, "__int128" | "__int128_t" | "__uint128_t" | "__float128" | "__float80") => OTHER_TYPE,
        (_, "__fp16" | "__bf16" | "__builtin_va_list") => OTHER_TYPE,
        (_, "__thread") => "_Thread_local",
        (_, "__real__" | "__imag__" | "__real" | "__imag") => "~",
        (_, "bool") if target.is_c23 => "_Bool",
        (_, "thread_local") if target.is_c23 => "_Thread_local",
        (_, "static_assert") if target.is_c23 => "_Static_assert",
        (_, "alignof") if target.is_c23 => "_Alignof",
        (_, "typeof_unqual") if target.is_c23 => "typeof",
        (_, "__typeof_unqual__" | "__typeof_unqual") => "typeof",
        (_, "constexpr") if target.is_c23 => "const",
        (_, text) if !text.is_ascii() || text.contains('$') => {
            return Cow::Owned(text.bytes().map(|byte| format!("_{byte:x}")).collect());
        }
        (_, text) => text,
    })
}
