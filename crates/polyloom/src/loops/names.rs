//! Identifiers that clash neither with the user's nor with each other.

use itertools::Itertools;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

pub type Name = Rc<str>;

/// The names of one region.
pub struct Names<'a> {
    is_taken: &'a dyn Fn(&str) -> bool,
    pub given: Given,
}

/// The names that have been given out.
#[derive(Clone, Default)]
pub struct Given {
    reserved: RefCell<BTreeSet<Name>>,
    /// By [`Names::local`]. Any of these may still be in scope.
    lent: RefCell<BTreeSet<Name>>,
}

impl<'a> Names<'a> {
    /// `is_taken` tells the identifiers and macros of the translation unit.
    pub fn new(is_taken: &'a dyn Fn(&str) -> bool) -> Names<'a> {
        Names { is_taken, given: Given::default() }
    }

    /// A name like `hint`, which nothing else in the file or the region has.
    pub fn fresh(&self, hint: &str) -> Name {
        let name = self.like(hint, &|name| self.given.lent.borrow().contains(name));
        self.given.reserved.borrow_mut().insert(name.clone());
        name
    }

    /// A name like `hint` that `in_scope` does not claim. A later call may give the same one.
    pub fn local(&self, hint: &str, in_scope: &dyn Fn(&str) -> bool) -> Name {
        let name = self.like(hint, in_scope);
        self.given.lent.borrow_mut().insert(name.clone());
        name
    }

    fn like(&self, hint: &str, also_taken: &dyn Fn(&str) -> bool) -> Name {
        let hint = words(hint).join("_");
        let stem = hint.trim_start_matches(|c: char| c == '_' || c.is_ascii_digit());
        // The trailing underscore keeps clear of keywords and of the names of definitions.
        let wish = format!("{}_", if stem.is_empty() { "v" } else { stem });
        self.nearest(&wish, &|name| self.given.reserved.borrow().contains(name) || also_taken(name))
            .into()
    }

    /// `wish`, or the nearest name to it that neither the user nor `also_taken` has.
    pub fn nearest(&self, wish: &str, also_taken: &dyn Fn(&str) -> bool) -> String {
        let numbered = (2u64..).map(|number| format!("{wish}{number}"));
        let mut names = std::iter::once(wish.to_string()).chain(numbered);
        names.find(|name| !(self.is_taken)(name) && !also_taken(name)).unwrap_or_default()
    }
}

/// The identifiers and keywords in C text, and its numbers.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !is_word_character(c)).filter(|word| !word.is_empty())
}

pub fn is_word_character(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}
