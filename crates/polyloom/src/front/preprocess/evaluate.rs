//! The value of a condition of `#if`.

use super::expand::{Item, expand};
use super::lex::{Token, TokenKind, lex};
use super::macros::{MacroTable, Moment};
use itertools::Itertools;

/// Each binds more tightly than those before it.
const LEVELS: [&str; 10] =
    ["||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %"];
const MAX_TOKENS: usize = 500;

/// Absent where only the compiler knows, as for `__has_include`.
pub fn evaluate(condition: &str, macros: &MacroTable, moment: Moment) -> Option<bool> {
    let mut written = lex(condition.as_bytes());
    let mut tokens = Vec::new();
    while let Some(token) = written.next() {
        if !token.is("defined") {
            tokens.push(token);
            continue;
        }
        let next = written.next()?;
        let name = if next.is("(") { written.next_tuple::<(_, _)>()?.0 } else { next };
        let value = match macros.when(&name.text, moment) {
            Some(_) => "1",
            None if is_builtin(&name) => &name.text,
            None => "0",
        };
        tokens.extend(lex(value.as_bytes()));
    }
    let (items, _) = expand(&tokens, macros, moment)?;
    let tokens = items.iter().filter_map(Item::token).collect_vec();
    (tokens.len() <= MAX_TOKENS).then_some(())?;
    Parser { rest: &tokens }.choice().map(|value| value != 0)
}

fn is_builtin(word: &Token) -> bool {
    word.text.starts_with("__has_") || word.text.starts_with("__is_")
}

struct Parser<'a> {
    rest: &'a [&'a Token],
}

impl Parser<'_> {
    fn takes(&mut self, text: &str) -> bool {
        self.rest.first().is_some_and(|next| next.is(text)) && self.rest.split_off_first().is_some()
    }

    fn choice(&mut self) -> Option<i128> {
        let test = self.binary(0);
        if !self.takes("?") {
            return test;
        }
        let (yes, _, no) = (self.choice(), self.takes(":"), self.choice());
        if test? != 0 { yes } else { no }
    }

    fn binary(&mut self, level: usize) -> Option<i128> {
        let Some(operators) = LEVELS.get(level) else { return self.unary() };
        let mut left = self.binary(level + 1);
        while let Some(operator) = operators.split(' ').find(|it| self.takes(it)) {
            left = apply(operator, left, self.binary(level + 1));
        }
        left
    }

    fn unary(&mut self) -> Option<i128> {
        let token = self.rest.split_off_first()?;
        match &*token.text {
            "!" => self.unary().map(|value| i128::from(value == 0)),
            "~" => self.unary().map(|value| !value),
            "-" => self.unary()?.checked_neg(),
            "+" => self.unary(),
            "(" => (self.choice(), self.takes(")")).0,
            _ if token.is_word() && self.takes("(") => {
                while self.rest.split_off_first().is_some_and(|next| !next.is(")")) {}
                None
            }
            _ if token.is_word() => (!is_builtin(token)).then_some(0),
            text if token.kind == TokenKind::Number => {
                let digits = text.trim_end_matches(['u', 'U', 'l', 'L']).to_ascii_lowercase();
                let octal = digits.starts_with('0').then_some(8);
                match digits.strip_prefix("0x") {
                    Some(digits) => i128::from_str_radix(digits, 16).ok(),
                    None => i128::from_str_radix(&digits, octal.unwrap_or(10)).ok(),
                }
            }
            _ => None,
        }
    }
}

fn apply(operator: &str, left: Option<i128>, right: Option<i128>) -> Option<i128> {
    let mut known = left.iter().chain(&right);
    match operator {
        "&&" if known.any(|&value| value == 0) => return Some(0),
        "||" if known.any(|&value| value != 0) => return Some(1),
        _ => {}
    }
    let (a, b) = (left?, right?);
    match operator {
        "&&" => Some(1),
        "||" => Some(0),
        "|" => Some(a | b),
        "^" => Some(a ^ b),
        "&" => Some(a & b),
        "<<" => a.checked_shl(b.try_into().ok()?),
        ">>" => a.checked_shr(b.try_into().ok()?),
        "+" => a.checked_add(b),
        "-" => a.checked_sub(b),
        "*" => a.checked_mul(b),
        "/" => a.checked_div(b),
        "%" => a.checked_rem(b),
        "!=" => Some((a != b).into()),
        _ => Some(operator.contains(['<', '=', '>'][(a.cmp(&b) as i8 + 1) as usize]).into()),
    }
}

#[test]
fn conditions_have_the_values_that_c_gives_them() {
    let value = |condition| evaluate(condition, &MacroTable::default(), 0);
    for holds in
        ["1 + 2 * 3 == 7", "!defined(A) && !defined B", "A < 1 ? 010 >= 8 : 0", "0x10u >> 4"]
    {
        assert_eq!(value(holds), Some(true), "{holds}");
    }
    for fails in ["A > 1", "2 <= 1 || 1 != 1", "defined A && __has_include(<a.h>)"] {
        assert_eq!(value(fails), Some(false), "{fails}");
    }
    assert_eq!(value("defined __has_feature || A"), None);
}
