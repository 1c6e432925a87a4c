//! Bytes to preprocessing tokens.

use crate::diag::Span;
use std::borrow::Cow;
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// An identifier or keyword.
    Word,
    Number,
    Character,
    String,
    Punctuator,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: TokenKind,
    /// Without line continuations, and with a digraph as the token that it stands for.
    pub text: Rc<str>,
    pub span: Span,
    /// Whether white space or a comment comes before it.
    pub spaced: bool,
    pub starts_line: bool,
}

impl Token {
    pub fn is(&self, text: &str) -> bool {
        &*self.text == text
    }

    pub fn is_word(&self) -> bool {
        self.kind == TokenKind::Word
    }

    pub fn ends_statement(&self) -> bool {
        matches!(&*self.text, ";" | "{" | "}")
    }

    /// 1 for an opening bracket of any kind, -1 for a closing one.
    pub fn nesting(&self) -> i32 {
        match &*self.text {
            "(" | "[" | "{" => 1,
            ")" | "]" | "}" => -1,
            _ => 0,
        }
    }
}

pub const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// Longest first.
const PUNCTUATORS: [&str; 29] = [
    "%:%:", "<<=", ">>=", "...", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||",
    "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "##", "<:", ":>", "<%", "%>", "%:",
];

/// Never fails: a quote that is not closed ends with its line, as in text that `#if` skips.
pub fn lex(bytes: &[u8]) -> impl Iterator<Item = Token> {
    let (text, removed) = join_lines(bytes);
    let saved = move |offset: usize| match removed.partition_point(|&(at, _)| at <= offset) {
        0 => offset,
        count => offset + removed[count - 1].1,
    };
    let mut at = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    let mut is_first = true;
    std::iter::from_fn(move || {
        let (mut spaced, mut starts_line) = (false, std::mem::take(&mut is_first));
        while let Some(length) = blank_length(&text[at..]) {
            starts_line |= is_line_end(text[at]);
            spaced = true;
            at += length;
        }
        let rest = Some(&text[at..]).filter(|rest| !rest.is_empty())?;
        let (kind, length) = scan(rest);
        let span = Span { start: saved(at), end: saved(at + length - 1) + 1 };
        at += length;
        Some(Token { kind, text: canonical(kind, &rest[..length]), span, spaced, starts_line })
    })
}

/// Appends a token's text, with a space where one was written or the two would fuse.
pub fn append(line: &mut String, text: &str, spaced: bool) {
    if let (Some(last), Some(first)) = (line.bytes().last(), text.bytes().next()) {
        let pair = [last, first];
        let fuses = (is_word_byte(last) && is_word_byte(first))
            || matches!(&pair, b"/*" | b"//")
            || (b"eEpP".contains(&last) && b"+-".contains(&first) && ends_in_number(line))
            || PUNCTUATORS.iter().any(|known| known.as_bytes().ends_with(&pair));
        if spaced || fuses {
            line.push(' ');
        }
    }
    line.push_str(text);
}

/// The tokens on one line.
pub fn join<'a>(tokens: impl IntoIterator<Item = &'a Token>) -> String {
    let mut line = String::new();
    for token in tokens {
        append(&mut line, &token.text, token.spaced);
    }
    line
}

fn ends_in_number(line: &str) -> bool {
    let word = line.bytes().rev().take_while(|&byte| is_word_byte(byte));
    word.last().is_some_and(|first| first.is_ascii_digit())
}

/// The text without its line continuations, and how many bytes are gone up to each of them.
fn join_lines(bytes: &[u8]) -> (Cow<'_, [u8]>, Vec<(usize, usize)>) {
    if !bytes.contains(&b'\\') {
        return (bytes.into(), Vec::new());
    }
    let mut text = Vec::with_capacity(bytes.len());
    let mut removed = Vec::new();
    let mut at = 0;
    while at < bytes.len() {
        if bytes[at] == b'\\' {
            let end = at + 1 + count(&bytes[at + 1..], |byte| byte == b' ' || byte == b'\t');
            if bytes.get(end).copied().is_some_and(is_line_end) {
                at = end + if bytes[end..].starts_with(b"\r\n") { 2 } else { 1 };
                removed.push((text.len(), at - text.len()));
                continue;
            }
        }
        text.push(bytes[at]);
        at += 1;
    }
    (text.into(), removed)
}

fn is_line_end(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || byte >= 0x80
}

fn count(bytes: &[u8], test: impl Fn(u8) -> bool) -> usize {
    bytes.iter().take_while(|&&byte| test(byte)).count()
}

fn blank_length(rest: &[u8]) -> Option<usize> {
    match rest {
        [b' ' | b'\t'..=b'\r' | 0, ..] => Some(1),
        [b'/', b'/', ..] => Some(count(rest, |byte| !is_line_end(byte))),
        [b'/', b'*', inside @ ..] => {
            Some(inside.windows(2).position(|pair| pair == b"*/").map_or(rest.len(), |at| at + 4))
        }
        _ => None,
    }
}

fn scan(rest: &[u8]) -> (TokenKind, usize) {
    if let [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] = rest {
        return (TokenKind::Number, number_length(rest));
    }
    let word = word_length(rest);
    let may_quote = matches!(&rest[..word], b"" | b"L" | b"u" | b"U" | b"u8");
    match rest.get(word) {
        Some(b'"') if may_quote => (TokenKind::String, word + quoted_length(&rest[word..])),
        Some(b'\'') if may_quote => (TokenKind::Character, word + quoted_length(&rest[word..])),
        _ if word > 0 => (TokenKind::Word, word),
        _ if b"(),;{}[]".contains(&rest[0]) => (TokenKind::Punctuator, 1),
        _ => {
            let known = PUNCTUATORS.iter().find(|known| rest.starts_with(known.as_bytes()));
            (TokenKind::Punctuator, known.map_or(1, |known| known.len()))
        }
    }
}

fn word_length(rest: &[u8]) -> usize {
    let mut length = 0;
    loop {
        length += count(&rest[length..], is_word_byte);
        let Some((_, escape)) = universal_character(&rest[length..]) else { return length };
        length += escape;
    }
}

/// A leading `\u00e9` or `\U000000e9`, which is how gcc prints such a letter, and its length.
fn universal_character(rest: &[u8]) -> Option<(char, usize)> {
    let length = match rest {
        [b'\\', b'u', ..] => 6,
        [b'\\', b'U', ..] => 10,
        _ => return None,
    };
    let digits = std::str::from_utf8(rest.get(2..length)?).ok()?;
    Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, length))
}

fn with_letters(mut word: &[u8]) -> Rc<str> {
    let mut bytes = Vec::new();
    while let Some(&first) = word.first() {
        let escape = universal_character(word);
        match escape {
            Some((letter, _)) => bytes.extend(letter.to_string().bytes()),
            None => bytes.push(first),
        }
        word = &word[escape.map_or(1, |(_, length)| length)..];
    }
    String::from_utf8_lossy(&bytes).into()
}

fn number_length(rest: &[u8]) -> usize {
    let mut length = 1;
    loop {
        match rest[length..] {
            [b'e' | b'E' | b'p' | b'P', b'+' | b'-', ..] => length += 2,
            [b'\'', digit, ..] if digit.is_ascii_hexdigit() => length += 2,
            [byte, ..] if is_word_byte(byte) || byte == b'.' => length += 1,
            _ => return length,
        }
    }
}

fn quoted_length(rest: &[u8]) -> usize {
    let mut length = 1;
    while length < rest.len() && !is_line_end(rest[length]) {
        if rest[length] == rest[0] {
            return length + 1;
        }
        length += if rest[length] == b'\\' { 2 } else { 1 };
    }
    length.min(rest.len())
}

fn canonical(kind: TokenKind, text: &[u8]) -> Rc<str> {
    match text {
        b"<:" => "[".into(),
        b":>" => "]".into(),
        b"<%" => "{".into(),
        b"%>" => "}".into(),
        b"%:" => "#".into(),
        b"%:%:" => "##".into(),
        _ if kind == TokenKind::Word && text.contains(&b'\\') => with_letters(text),
        _ => String::from_utf8_lossy(text).into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_count_the_bytes_as_saved() {
        let source = b"\xEF\xBB\xBFfo\\\r\nr /* \xE9 */ x<<=1e+3 // y\n'\\''";
        let tokens: Vec<Token> = lex(source).collect();
        let texts: Vec<&str> = tokens.iter().map(|token| &*token.text).collect();
        assert_eq!(texts, ["for", "x", "<<=", "1e+3", "'\\''"]);
        assert_eq!(tokens[0].span, Span { start: 3, end: 9 });
        assert_eq!(&source[tokens[2].span.start..tokens[2].span.end], b"<<=");
        assert!(tokens[4].starts_line && !tokens[3].starts_line);
    }

    #[test]
    fn appended_tokens_stay_apart() {
        let mut line = String::new();
        for text in ["a", "-", "-", "b", "/", "*", "p", "+", "0xe", "+", "1"] {
            append(&mut line, text, false);
        }
        assert_eq!(line, "a- -b/ *p+0xe +1");
    }
}
