//! The patterns of `output-has` and its kin, which match generated code without spelling its names.
//!
//! `$` stands for a name that the input does not have, and `...` for any part of one statement.
//! So `$[...] = a[` finds a copy of `a` into a generated buffer, whatever that is called.

use std::collections::HashSet;

pub struct Pattern<'a> {
    text: &'a str,
    names_of_input: HashSet<&'a str>,
}

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

impl<'a> Pattern<'a> {
    pub fn new(text: &'a str, input: &'a str) -> Pattern<'a> {
        Pattern { text, names_of_input: input.split(|it| !is_in_name(it)).collect() }
    }

    /// At how many places of `code` a match starts.
    pub fn count(&self, code: &str) -> usize {
        let splits_name =
            |at: usize| self.text.starts_with('$') && code[..at].ends_with(is_in_name);
        let starts = code.char_indices().map(|(at, _)| at).filter(|&at| !splits_name(at));
        starts.filter(|&at| self.starts(self.text, &code[at..])).count()
    }

    fn starts(&self, pattern: &str, code: &str) -> bool {
        if let Some(rest) = pattern.strip_prefix("...") {
            let statement = code.split_inclusive([';', '{', '}']).next().unwrap_or_default();
            return statement.char_indices().any(|(at, _)| self.starts(rest, &code[at..]));
        }
        if let Some(rest) = pattern.strip_prefix('$') {
            let (name, after) =
                code.split_at(code.find(|it| !is_in_name(it)).unwrap_or(code.len()));
            let is_name = name.starts_with(|it: char| !it.is_ascii_digit());
            return is_name && !self.names_of_input.contains(name) && self.starts(rest, after);
        }
        let Some(first) = pattern.chars().next() else { return true };
        let rest = &pattern[first.len_utf8()..];
        code.strip_prefix(first).is_some_and(|after| self.starts(rest, after))
    }
}
