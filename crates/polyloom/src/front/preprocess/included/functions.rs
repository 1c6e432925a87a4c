//! The functions of a translation unit and which of them are used, as far as tokens show that.
//! A mistake here costs only time or a gain.

use crate::front::preprocess::lex::{Token, TokenKind};
use itertools::Itertools;
use std::collections::HashMap;
use std::rc::Rc;

pub struct Function {
    pub name: Rc<str>,
    /// The file that ends it.
    pub home: usize,
    /// It also has tokens of another file.
    pub is_spread: bool,
    pub has_loop: bool,
    /// It is neither static nor inline, or something that is used names it.
    pub is_used: bool,
}

/// Takes each token with the number of its file, and any `macros` that are yet to be expanded.
pub fn find(tokens: &[(Token, usize)], macros: &[&[Token]]) -> Vec<Function> {
    let (mut functions, mut named) = (Vec::new(), Vec::new());
    let mut bodies: HashMap<&str, Vec<&Token>> = HashMap::new();
    for (name, body) in macros.iter().filter_map(|it| it.split_first()) {
        bodies.entry(&name.text).or_default().extend(body);
    }
    let (mut start, mut brace, mut depth, mut name) = (0, None, 0, None);
    for (at, (token, home)) in tokens.iter().enumerate() {
        let previous = tokens.get(at.wrapping_sub(1)).map(|it| &it.0);
        if depth == 0 && token.is("(") {
            name = previous.filter(|it| it.is_word() && !it.text.starts_with("__at")).or(name);
        } else if depth == 0 && token.is("{") {
            brace = Some(at);
        }
        // The braces of `extern "C"` do not count.
        let is_linkage = token.is("{") && previous.is_some_and(|it| it.kind == TokenKind::String);
        depth = (depth + token.nesting() - i32::from(is_linkage)).max(0);
        if depth > 0 || !token.ends_statement() {
            continue;
        }
        let (head, body) = tokens[start..=at].split_at(brace.take().unwrap_or(at) - start);
        let has = |all: &[&str]| head.iter().any(|it| all.contains(&it.0.text.trim_matches('_')));
        // An old-style definition has only its braces left after the last `;`.
        let is_function = token.is("}") && head.last().is_none_or(|it| it.0.is(")"));
        match name.filter(|_| is_function) {
            Some(Token { text, .. }) => {
                let is_local = has(&["static", "inline"]) && !has(&["used", "constructor"]);
                let is_renamed = macros.iter().any(|it| it.first().is_some_and(|it| it.is(text)));
                named.extend((!is_local || is_renamed || *home == 0).then_some(&**text));
                bodies.entry(text).or_default().extend(body.iter().map(|it| &it.0));
                let mut triples = body.iter().map(|it| &it.0).tuple_windows();
                functions.push(Function {
                    name: text.clone(),
                    home: *home,
                    is_spread: body.iter().any(|it| it.1 != *home),
                    has_loop: triples.any(|(word, _, test)| is_loop(word) && !test.is("0")),
                    is_used: false,
                });
            }
            None if token.is("}") || has(&["="]) => {
                named.extend(head.iter().chain(body).map(|it| &*it.0.text));
            }
            None => {}
        }
        start = at + 1;
    }
    while let Some(word) = named.pop() {
        named.extend(bodies.remove(word).into_iter().flatten().map(|it| &*it.text));
    }
    functions.iter_mut().for_each(|it| it.is_used = !bodies.contains_key(&*it.name));
    functions
}

pub fn is_loop(token: &Token) -> bool {
    token.is("for") || token.is("while")
}
