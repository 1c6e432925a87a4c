//! Cutting the token stream into top-level declarations, and choosing those that matter.

use crate::diag::Refusal;
use crate::front::preprocess::lex::Token;
use crate::front::preprocess::{Extent, FileKind, Stream};
use std::collections::HashMap;

/// Bounds on the depth of any tree, far above real code, so that no pass runs out of stack.
const MAX_BRACKET_DEPTH: i32 = 256;
const MAX_STATEMENT_TOKENS: usize = 20_000;
const MAX_CONTROL_STATEMENTS: usize = 20_000;

/// A declaration or function definition at file scope.
pub struct Item {
    pub extent: Extent,
    /// Its tokens without attributes and other decoration that the parser does not know.
    pub kept: Vec<usize>,
    /// The position in `kept` of the brace that opens a function's body.
    pub body: Option<usize>,
    pub place: FileKind,
}

pub fn split(stream: &Stream) -> Vec<Item> {
    let mut items = Vec::new();
    let (mut start, mut at, mut depth) = (0, 0, 0);
    let (mut kept, mut body, mut is_initialized) = (Vec::<usize>::new(), None, false);
    let mut is_old_style = false;
    while let Some(token) = stream.tokens.get(at) {
        if let Some(end) = after_decoration(stream, at) {
            at = end;
            continue;
        }
        if depth == 0 {
            is_initialized |= token.is("=");
            let previous = kept.last().map(|&last| &*stream.tokens[last].text);
            is_old_style |=
                token.is_word() && !is_initialized && begins_parameters(stream, &kept, token);
            if token.is("{") && !is_initialized && matches!(previous, None | Some(")" | "]" | ";"))
            {
                body = Some(kept.len());
            }
        }
        depth += token.nesting();
        kept.push(at);
        at += 1;
        if depth <= 0 && ((token.is(";") && !is_old_style) || (token.is("}") && body.is_some())) {
            let (extent, place) = (Extent { start, end: at }, stream.origins[at - 1].place);
            items.push(Item { extent, kept: std::mem::take(&mut kept), body: body.take(), place });
            (start, depth, is_initialized, is_old_style) = (at, 0, false, false);
        }
    }
    items
}

/// Whether a word begins the declarations of parameters, as in `f(a, n) double *a;`.
fn begins_parameters(stream: &Stream, kept: &[usize], word: &Token) -> bool {
    let mut before = kept.iter().rev().map(|&at| &stream.tokens[at]);
    let closes = before.next().is_some_and(|last| last.is(")"));
    let mut list = before.skip_while(|token| closes && (token.is_word() || token.is(",")));
    let is_call = closes && list.next().is_some_and(|open| open.is("("));
    let is_name = |token: &Token| {
        let keywords = ["typeof", "typeof_unqual", "Atomic", "BitInt", "asm"];
        token.is_word() && !keywords.contains(&token.text.trim_matches('_'))
    };
    is_call && is_name(word) && list.next().is_some_and(is_name)
}

fn after_decoration(stream: &Stream, at: usize) -> Option<usize> {
    let next = stream.tokens.get(at + 1).map_or("", |token| &token.text);
    match (&*stream.tokens[at].text, next) {
        ("__attribute__" | "__attribute" | "__declspec" | "_Alignas" | "alignas", "(") => {
            Some(stream.after_group(at + 1))
        }
        ("[", "[") => Some(stream.after_group(at)),
        ("__extension__" | "_Nullable" | "_Nonnull" | "_Null_unspecified", _) => Some(at + 1),
        _ => None,
    }
}

/// Which items to parse: the main file's, and those that declare what they name, transitively.
pub fn needed(items: &[Item], stream: &Stream) -> Vec<bool> {
    let words = |item| Item::tokens(item, stream).filter(|t| t.is_word()).map(|t| &*t.text);
    let own = items.iter().filter(|item| item.place == FileKind::Main);
    let mut named: Vec<&str> = own.flat_map(words).collect();
    let mut needed: Vec<bool> = items.iter().map(|item| item.place == FileKind::Main).collect();
    let mut declarers: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, item) in items.iter().enumerate().filter(|(index, _)| !needed[*index]) {
        for at in item.declared(stream) {
            declarers.entry(&stream.tokens[at].text).or_default().push(index);
        }
    }
    while let Some(name) = named.pop() {
        for index in declarers.remove(name).unwrap_or_default() {
            if !std::mem::replace(&mut needed[index], true) {
                named.extend(words(&items[index]));
            }
        }
    }
    needed
}

impl Item {
    /// The tokens to parse. A system header's function counts as a declaration.
    pub fn parsed(&self) -> &[usize] {
        match self.body {
            Some(body) if self.place == FileKind::System => &self.kept[..body],
            _ => &self.kept,
        }
    }

    fn tokens<'a>(&'a self, stream: &'a Stream) -> impl Iterator<Item = &'a Token> {
        self.parsed().iter().map(|&at| &stream.tokens[at])
    }

    pub fn is_typedef(&self, stream: &Stream) -> bool {
        self.tokens(stream).take(self.body.unwrap_or(usize::MAX)).any(|token| token.is("typedef"))
    }

    /// The words that stand where a declared name, tag or enumerator can.
    pub fn declared(&self, stream: &Stream) -> Vec<usize> {
        let head = &self.kept[..self.body.map_or(self.kept.len(), |body| body + 1)];
        let text = |at: usize| head.get(at).map_or("", |&token| &stream.tokens[token].text);
        let is_enum = (0..head.len()).any(|at| text(at) == "enum");
        let (mut depth, mut braces) = (0, 0);
        let declares = |&at: &usize| {
            depth += stream.tokens[head[at]].nesting();
            braces += i32::from(text(at) == "{") - i32::from(text(at) == "}");
            let is_placed = match text(at + 1) {
                "{" => true,
                "," | "=" | "}" | ":" if is_enum => true,
                ";" | "," | "=" | "(" | "[" => depth == 0,
                ")" => braces == 0 && matches!(text(at + 2), "(" | "["),
                _ => false,
            };
            is_placed && stream.tokens[head[at]].is_word() && !is_specifier(text(at))
        };
        (0..head.len()).filter(declares).map(|at| head[at]).collect()
    }

    /// The parser skips attributes, but these act like pragmas.
    pub fn check_attributes(&self, stream: &Stream) -> Result<(), Refusal> {
        let is_directive = |words: &&[Token]| {
            let [scope, name] = [0, 3].map(|at| words[at].text.trim_matches('_'));
            scope == "omp" && words[1].is(":") && matches!(name, "directive" | "sequence")
        };
        let found = stream.slice(self.extent).windows(4).find(is_directive);
        found.map_or(Ok(()), |words| {
            let reason = "an OpenMP directive is written as an attribute";
            Err(Refusal::new(words[0].span, reason, "write it as `#pragma omp`"))
        })
    }

    pub fn check_limits(&self, stream: &Stream) -> Result<(), Refusal> {
        let (mut depth, mut length, mut controls) = (0, 0, 0);
        // A long list in an initializer makes no deep tree.
        let mut list_depth = None;
        let mut previous = "";
        for token in self.tokens(stream) {
            if previous == "=" && token.is("{") {
                list_depth.get_or_insert(depth);
            }
            depth += token.nesting();
            list_depth.take_if(|outside| depth <= *outside);
            previous = &token.text;
            length += 1;
            match previous {
                ";" | "{" | "}" => length = 0,
                "," if list_depth.is_some_and(|outside| depth > outside) => length = 0,
                "if" | "for" | "while" | "do" | "switch" | "case" => controls += 1,
                _ => {}
            }
            let excess = if depth > MAX_BRACKET_DEPTH {
                format!("brackets nest more than {MAX_BRACKET_DEPTH} deep")
            } else if length > MAX_STATEMENT_TOKENS {
                format!("a statement has more than {MAX_STATEMENT_TOKENS} tokens")
            } else if controls > MAX_CONTROL_STATEMENTS {
                format!("the function has more than {MAX_CONTROL_STATEMENTS} loops and branches")
            } else {
                continue;
            };
            return Err(Refusal::new(token.span, excess, "split it into smaller parts"));
        }
        Ok(())
    }
}

fn is_specifier(word: &str) -> bool {
    let words = ["void", "char", "short", "int", "long", "float", "double", "unsigned", "signed"];
    words.contains(&word) || ["struct", "union", "enum", "__asm__", "__asm"].contains(&word)
}
