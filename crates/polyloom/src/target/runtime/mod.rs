//! The functions, types and macros that generated code uses. A file gets only those that it needs,
//! under names that the user has left free.
//!
//! They are written in the C files of this folder. A line that starts with `//:` opens a section,
//! and lists the names that it offers. A section may use the ones before it. Other lines that start
//! with `//` are not copied. Every word that starts with `pl_` or `PL_` is renamed if it is taken.

use crate::loops::{Names, RuntimeName, is_word_character, words};
use itertools::Itertools;
use std::cell::RefCell;
use std::collections::BTreeSet;

const FILES: [&str; 11] = [
    include_str!("integers.h"),
    include_str!("errors.h"),
    include_str!("heap.h"),
    include_str!("guards.h"),
    include_str!("threads.h"),
    include_str!("masks.h"),
    include_str!("workarounds.h"),
    include_str!("vectors.h"),
    include_str!("builds.h"),
    include_str!("scratchpad.h"),
    include_str!("probes.h"),
];

/// Each section's names and lines.
fn sections() -> impl DoubleEndedIterator<Item = (Vec<RuntimeName>, Vec<&'static str>)> {
    let sections = FILES.iter().flat_map(|file| file.split("\n//:").skip(1)).collect_vec();
    sections.into_iter().map(|section| {
        let mut lines = section.lines();
        let names = words(lines.next().unwrap_or_default()).collect();
        (names, lines.filter(|line| !line.starts_with("//")).collect())
    })
}

/// The names that a file's rewrites have asked for.
pub struct Prelude<'a> {
    /// Tells the identifiers and macros of the translation unit.
    pub is_taken: &'a dyn Fn(&str) -> bool,
    required: RefCell<BTreeSet<RuntimeName>>,
    /// The section of the scratchpad, and the most that any region takes of it.
    scratchpad: RefCell<(String, i64)>,
}

impl<'a> Prelude<'a> {
    pub fn new(is_taken: &'a dyn Fn(&str) -> bool) -> Prelude<'a> {
        Prelude { is_taken, required: RefCell::default(), scratchpad: RefCell::default() }
    }

    pub fn reserve(&self, section: &str, bytes: i64) {
        self.scratchpad.replace_with(|(_, known)| (section.into(), bytes.max(*known)));
    }

    /// `wish`, or the nearest name to it that the user does not have.
    pub fn free_name(&self, wish: &str) -> String {
        Names::new(self.is_taken).nearest(wish, &|_| false)
    }

    /// What the file calls a definition, which it will now hold.
    pub fn require(&self, name: RuntimeName) -> String {
        let is_new = self.required.borrow_mut().insert(name);
        debug_assert!(!is_new || sections().any(|(names, _)| names.contains(&name)), "no `{name}`");
        self.free_name(name)
    }

    /// Those of the required names that `code` uses.
    pub fn used(&self, code: &str) -> BTreeSet<RuntimeName> {
        let named: BTreeSet<&str> = words(code).collect();
        let required = self.required.borrow();
        required.iter().copied().filter(|name| named.contains(&*self.free_name(name))).collect()
    }

    /// The definitions that `code` uses, also by way of others. A compiler would warn of the rest.
    pub fn lines(&self, code: &str) -> Vec<String> {
        let (mut needed, mut kept) = (self.used(code), Vec::new());
        // Some builds leave out the vector code, and with it all the calls of a function.
        let has_spares = needed.contains("PL_VECTOR_BYTES");
        needed.extend(has_spares.then_some("PL_SPARE"));
        for (names, lines) in sections().rev() {
            if names.iter().any(|name| needed.contains(name)) {
                needed.extend(lines.iter().flat_map(|line| words(line)));
                kept.push(lines);
            }
        }
        let (section, bytes) = &*self.scratchpad.borrow();
        let filled =
            |line: String| line.replace("$SECTION", section).replace("$BYTES", &bytes.to_string());
        let marked = |line: &str| match has_spares && line.starts_with("static inline") {
            true => format!("PL_SPARE {line}"),
            false => line.into(),
        };
        kept.iter().rev().flatten().map(|line| filled(self.renamed(&marked(line)))).collect()
    }

    fn renamed(&self, line: &str) -> String {
        let runs = line.chars().chunk_by(|&c| is_word_character(c));
        let rename = |run: String| {
            let ours = run.starts_with("pl_") || run.starts_with("PL_");
            if ours { self.free_name(&run) } else { run }
        };
        runs.into_iter().map(|(_, run)| rename(run.collect())).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_section_defines_its_names_and_uses_no_later_ones() {
        let mut earlier = BTreeSet::new();
        for (names, lines) in sections() {
            let own: BTreeSet<&str> = lines.iter().flat_map(|line| words(line)).collect();
            for name in names {
                assert!(own.contains(name) && !earlier.contains(name), "{name}");
            }
            earlier.extend(own);
        }
    }

    #[test]
    fn the_runtime_and_the_front_end_agree_on_interposition() {
        assert!(FILES.concat().contains(crate::front::may_interpose!()));
    }
}
