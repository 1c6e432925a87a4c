//! Macro expansion that remembers which call each token came from.
//!
//! The compiler's output stays the truth. This expansion only explains it, and is believed only
//! where the two agree token for token.

use super::lex::{Token, TokenKind, append, join, lex};
use super::macros::{Macro, MacroTable, Moment};
use crate::diag::Span;
use itertools::Itertools;
use std::rc::Rc;

const MAX_ARGUMENT_DEPTH: usize = 200;

#[derive(Clone, Debug)]
pub struct Call {
    pub definition: Rc<Macro>,
    /// Text that expands to the same tokens on its own.
    pub text: Option<Rc<str>>,
    /// The outermost call around it.
    pub site: Span,
    /// Whether its tokens were pasted or cut apart, so that no stretch of the result is its own.
    pub dissolved: bool,
    /// The arguments that it makes no code of, each in parentheses.
    pub dropped: Vec<Token>,
}

#[derive(Clone, Debug)]
pub struct Traced {
    /// Its span is empty unless it was written in the expanded text.
    pub token: Token,
    /// The outermost call around it, or else its own place.
    pub site: Span,
    /// The macros that it came from, which it does not call again.
    hidden: Rc<[Rc<str>]>,
}

/// A token, or an edge of what the call with this number expanded to.
#[derive(Clone, Debug)]
pub enum Item {
    Token(Traced),
    Open(usize),
    Close(usize),
}

impl Item {
    pub fn token(&self) -> Option<&Token> {
        match self {
            Item::Token(traced) => Some(&traced.token),
            _ => None,
        }
    }
}

/// Expands `tokens` with the macros that hold at a moment.
pub fn expand(
    tokens: &[Token],
    macros: &MacroTable,
    moment: Moment,
) -> Option<(Vec<Item>, Vec<Call>)> {
    let hidden: Rc<[Rc<str>]> = Rc::new([]);
    let trace = |token: &Token| {
        Item::Token(Traced { token: token.clone(), site: token.span, hidden: hidden.clone() })
    };
    let mut expander = Expander { macros, moment, calls: Vec::new() };
    let items = expander.rescan(tokens.iter().map(trace).collect(), 0)?;
    Some((items, expander.calls))
}

struct Expander<'a> {
    macros: &'a MacroTable,
    moment: Moment,
    calls: Vec<Call>,
}

impl Expander<'_> {
    fn rescan(&mut self, mut pending: Vec<Item>, depth: usize) -> Option<Vec<Item>> {
        if depth > MAX_ARGUMENT_DEPTH {
            return None;
        }
        pending.reverse();
        let mut done = Vec::new();
        while let Some(item) = pending.pop() {
            match (&item, self.called(&item, &pending)) {
                (Item::Token(name), Some(definition)) => {
                    self.call(name, definition, &mut pending, depth)?;
                }
                _ => done.push(item),
            }
        }
        Some(done)
    }

    fn called(&self, item: &Item, pending: &[Item]) -> Option<Rc<Macro>> {
        let Item::Token(name) = item else { return None };
        let definition = self.macros.when(&name.token.text, self.moment)?;
        let opens = || pending.iter().rev().find_map(Item::token).is_some_and(|next| next.is("("));
        let is_call = definition.parameters.is_none() || opens();
        (is_call && !name.hidden.contains(&definition.name)).then(|| definition.clone())
    }

    /// Replaces a call, whose arguments are on top of `pending`, by the macro's body.
    fn call(
        &mut self,
        name: &Traced,
        definition: Rc<Macro>,
        pending: &mut Vec<Item>,
        depth: usize,
    ) -> Option<()> {
        let mut hidden = name.hidden.to_vec();
        let mut site = name.site;
        let mut written = Vec::new();
        let mut arguments = Vec::new();
        if definition.parameters.is_some() {
            let close = take_parenthesized(pending, &mut written)?;
            hidden.retain(|name| close.hidden.contains(name));
            site = site.to(close.site);
            arguments = self.split_arguments(&written, &definition);
        }
        hidden.push(definition.name.clone());
        let hidden: Rc<[Rc<str>]> = hidden.into();

        let resolved = self.without_options(&definition, &arguments, depth)?;
        let mut body = self.substitute(&resolved, &arguments, site, depth)?;
        let mut first = true;
        for item in &mut body {
            let Item::Token(traced) = item else { continue };
            if std::mem::take(&mut first) {
                traced.token.spaced = name.token.spaced;
            }
            traced.site = site;
            traced.hidden = match traced.hidden.is_empty() || !traced.token.is_word() {
                true => hidden.clone(),
                false => hidden.iter().chain(&*traced.hidden).unique().cloned().collect(),
            };
        }
        let text = self.text_of_call(name, &written);
        let number = self.calls.len();
        let dropped = dropped(&resolved, &arguments);
        self.calls.push(Call { definition, text, site, dissolved: false, dropped });
        pending.push(Item::Close(number));
        pending.extend(body.into_iter().rev());
        pending.push(Item::Open(number));
        Some(())
    }

    /// The macro with each `__VA_OPT__(…)` replaced by what it gives for these arguments.
    fn without_options(
        &mut self,
        definition: &Rc<Macro>,
        arguments: &[Vec<Item>],
        depth: usize,
    ) -> Option<Rc<Macro>> {
        if !definition.variadic || !definition.body.iter().any(|token| token.is("__VA_OPT__")) {
            return Some(definition.clone());
        }
        let known = self.calls.len();
        let rest = self.rescan(arguments.last()?.clone(), depth + 1)?;
        self.calls[known..].iter_mut().for_each(|call| call.dissolved = true);
        let has_rest = rest.iter().any(|item| item.token().is_some());
        let (mut body, mut tokens) = (Vec::new(), definition.body.iter());
        while let Some(token) = tokens.next() {
            if !token.is("__VA_OPT__") {
                body.push(token.clone());
                continue;
            }
            let mut open = 0;
            let inside = tokens.by_ref().take_while(|token| {
                open += i32::from(token.is("(")) - i32::from(token.is(")"));
                open > 0
            });
            body.extend(inside.skip(1).filter(|_| has_rest).cloned());
        }
        Some(Rc::new(Macro { body, ..Macro::clone(definition) }))
    }

    /// Cuts `( a, b )` into arguments, and dissolves the calls that reach across a cut.
    fn split_arguments(&mut self, written: &[Item], definition: &Macro) -> Vec<Vec<Item>> {
        let wanted = definition.parameters.as_ref().map_or(0, Vec::len);
        let mut arguments: Vec<Vec<Item>> = Vec::new();
        let mut depth = 0;
        for item in written {
            let text = item.token().map_or("", |token| &token.text);
            depth -= i32::from(text == ")");
            let separates = depth == 1 && !(definition.variadic && arguments.len() == wanted);
            if (text == "(" && depth == 0) || (text == "," && separates) {
                arguments.push(Vec::new());
            } else if let Some(argument) = arguments.last_mut().filter(|_| depth > 0) {
                argument.push(item.clone());
            } else {
                self.dissolve(std::slice::from_ref(item));
            }
            depth += i32::from(text == "(");
        }
        for argument in &arguments {
            let mut open = Vec::new();
            for item in argument {
                match item {
                    Item::Open(call) => open.push(*call),
                    Item::Close(call) if open.last() == Some(call) => drop(open.pop()),
                    Item::Close(call) => self.calls[*call].dissolved = true,
                    Item::Token(_) => {}
                }
            }
            open.into_iter().for_each(|call| self.calls[call].dissolved = true);
        }
        arguments.resize(wanted, Vec::new());
        arguments
    }

    fn dissolve(&mut self, items: &[Item]) {
        for item in items {
            if let Item::Open(call) | Item::Close(call) = item {
                self.calls[*call].dissolved = true;
            }
        }
    }

    fn substitute(
        &mut self,
        definition: &Macro,
        arguments: &[Vec<Item>],
        site: Span,
        depth: usize,
    ) -> Option<Vec<Item>> {
        let fresh = |token: Token| {
            let token = Token { span: Span::default(), ..token };
            Item::Token(Traced { token, site, hidden: Rc::new([]) })
        };
        let body = &definition.body;
        let mut expanded: Vec<Option<Vec<Item>>> = vec![None; arguments.len()];
        let mut result: Vec<Item> = Vec::new();
        let mut left_is_empty = false;
        for (at, token) in body.iter().enumerate() {
            let previous = at.checked_sub(1).map(|before| &body[before]);
            let follows = |text| previous.is_some_and(|previous| previous.is(text));
            if token.is("##") || (token.is("#") && definition.parameters.is_some()) {
                continue;
            }
            let is_raw = follows("##") || body.get(at + 1).is_some_and(|next| next.is("##"));
            let parameter = definition.parameter(token);
            let mut items = match parameter {
                None => vec![fresh(token.clone())],
                Some(index) if follows("#") => {
                    let text = join(arguments[index].iter().filter_map(Item::token));
                    let text = format!("{text:?}").into();
                    vec![fresh(Token { kind: TokenKind::String, text, ..token.clone() })]
                }
                Some(index) if is_raw => {
                    self.dissolve(&arguments[index]);
                    arguments[index].iter().filter(|item| item.token().is_some()).cloned().collect()
                }
                Some(index) => {
                    if expanded[index].is_none() {
                        expanded[index] = Some(self.rescan(arguments[index].clone(), depth + 1)?);
                    }
                    expanded[index].clone()?
                }
            };
            if let Some(Item::Token(first)) = items.iter_mut().find(|item| item.token().is_some()) {
                first.token.spaced = token.spaced;
            }
            let pastes = follows("##") && !left_is_empty;
            left_is_empty = items.is_empty() && !pastes;
            // GNU C drops the comma of `, ## __VA_ARGS__` where no arguments follow.
            if pastes && parameter.is_some() && result.last()?.token()?.is(",") {
                result.truncate(result.len() - usize::from(items.is_empty()));
            } else if pastes && !items.is_empty() {
                let left = result.pop()?;
                items[0] = fresh(paste(left.token()?, items[0].token()?)?);
            }
            result.extend(items);
        }
        Some(result)
    }

    fn text_of_call(&self, name: &Traced, written: &[Item]) -> Option<Rc<str>> {
        let mut text = join([&name.token]);
        let mut items = written.iter();
        while let Some(item) = items.next() {
            match item {
                Item::Token(traced) if traced.hidden.contains(&traced.token.text) => return None,
                Item::Token(traced) => append(&mut text, &traced.token.text, traced.token.spaced),
                Item::Open(call) if !self.calls[*call].dissolved => {
                    let inside = items.by_ref();
                    let inside = inside.take_while(|i| !matches!(i, Item::Close(c) if c == call));
                    let spaced = inside.filter_map(Item::token).reduce(|first, _| first);
                    let spaced = spaced.is_some_and(|first| first.spaced);
                    append(&mut text, self.calls[*call].text.as_ref()?, spaced);
                }
                Item::Open(_) | Item::Close(_) => return None,
            }
        }
        Some(text.into())
    }
}

fn dropped(definition: &Macro, arguments: &[Vec<Item>]) -> Vec<Token> {
    let body = &definition.body;
    let is_code = |at: &usize| *at == 0 || !body[at - 1].is("#");
    let used = (0..body.len()).filter(is_code).filter_map(|at| definition.parameter(&body[at]));
    let used = used.collect_vec();
    let unused = arguments.iter().enumerate().filter(|(index, _)| !used.contains(index));
    let tokens = unused.flat_map(|(_, argument)| {
        lex(b"(").chain(argument.iter().filter_map(Item::token).cloned()).chain(lex(b")"))
    });
    tokens.collect()
}

/// Moves everything up to a matching `)` from `pending` to `taken`, and returns that `)`.
fn take_parenthesized(pending: &mut Vec<Item>, taken: &mut Vec<Item>) -> Option<Traced> {
    let mut depth = 0;
    loop {
        let item = pending.pop()?;
        taken.push(item.clone());
        let Item::Token(traced) = item else { continue };
        depth += i32::from(traced.token.is("(")) - i32::from(traced.token.is(")"));
        if depth == 0 {
            return Some(traced);
        }
    }
}

fn paste(left: &Token, right: &Token) -> Option<Token> {
    let token = lex(format!("{}{}", left.text, right.text).as_bytes()).exactly_one().ok()?;
    Some(Token { spaced: left.spaced, ..token })
}
