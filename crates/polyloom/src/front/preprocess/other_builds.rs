//! What a word may mean in a build with other `-D` and `-U` flags, and what decides that.

use super::conditionals::Conditional;
use super::lex::Token;
use super::macros::{Home, Macro, is_reserved};
use super::trace::POSITIONAL;
use super::{Extent, Stream};
use itertools::Itertools;
use std::collections::HashSet;
use std::rc::Rc;

impl Stream {
    /// Whether `-D` replaces this very definition.
    pub fn is_replaceable(&self, definition: &Macro) -> bool {
        let is_asked = |it: &Conditional| {
            it.moments.contains(&definition.moment) && it.tests(&definition.name)
        };
        definition.home == Home::CommandLine
            || self.defaults.contains(&definition.moment)
            || self.conditionals.iter().any(is_asked)
    }

    /// The groups whose other branches define or undefine a name.
    pub fn redefiners(&self, name: &str) -> impl Iterator<Item = &Conditional> + use<'_> {
        self.redefined.get(name).into_iter().flatten().map(|&at| &self.conditionals[at])
    }

    /// The tokens of `extent` that another build may define as macros.
    pub fn redefined_words(&self, extent: Extent) -> impl Iterator<Item = usize> {
        let before = |token| self.redefined_tokens.partition_point(|&at| at < token);
        self.redefined_tokens[before(extent.start)..before(extent.end)].iter().copied()
    }

    /// The groups that decide what a word means at a token, where it calls this macro or none.
    pub fn definers(&self, name: &str, definition: Option<&Macro>, at: usize) -> Vec<&Conditional> {
        let holds =
            |it: &&Conditional| definition.is_some_and(|own| it.moments.contains(&own.moment));
        let around = definition.iter().flat_map(|_| &self.conditionals).filter(holds);
        let others = self.redefiners(name).filter(|it| it.extent.start <= at && !holds(it));
        around.chain(others).collect()
    }

    /// Every definition that a name has anywhere, in this build or in another.
    pub fn variants(&self, name: &str) -> Vec<&Macro> {
        let skipped = self.redefiners(name).flat_map(|it| &it.redefined);
        let skipped = skipped.filter_map(|(other, it)| it.as_ref().filter(|_| &**other == name));
        self.macros.definitions(name).map(|it| &**it).chain(skipped).collect()
    }

    /// The user's definitions, of any build, that these words may lead to.
    pub fn reached<'s>(&'s self, words: impl IntoIterator<Item = &'s str>) -> Vec<&'s Macro> {
        let (mut pending, mut seen, mut reached) =
            (Vec::from_iter(words), HashSet::new(), Vec::new());
        while let Some(word) = pending.pop() {
            let variants = if seen.insert(word) { self.variants(word) } else { Vec::new() };
            for variant in variants.into_iter().filter(|it| it.home != Home::System) {
                pending.extend(variant.free_words().map(|(_, word)| &*word.text));
                reached.push(variant);
            }
        }
        reached
    }

    /// The groups to ask in a piece of the main file, to learn that `conditional` went the same
    /// way. Absent if its macros are no longer, or not yet, what they were.
    pub fn questions<'s>(
        &'s self,
        conditional: &'s Conditional,
        piece: usize,
    ) -> Option<Vec<&'s Conditional>> {
        let (now, mut found) = (self.macros.moment(piece), vec![conditional]);
        let mut done = 0;
        while let Some(&next) = found.get(done) {
            let between = now.min(next.moments.start)..now.max(next.moments.start);
            for name in &next.tested {
                let is_local = POSITIONAL.contains(&&**name) || next.condition.contains('"');
                if is_local || self.macros.changes_in(name, &between) || next.redefines(name) {
                    return None;
                }
                let others = self.redefiners(name).filter(|other| {
                    (between.start..=between.end).contains(&other.moments.start)
                        && !found.iter().any(|known| std::ptr::eq(*known, *other))
                });
                found.extend(others.collect_vec());
            }
            done += 1;
        }
        Some(found)
    }

    /// The definitions that a word may lead to, if another build may make other code of it than
    /// this definition does. Another constant or type is no other code.
    pub fn other_code<'s>(
        &'s self,
        name: &'s str,
        definition: Option<&Rc<Macro>>,
    ) -> Option<Vec<&'s Macro>> {
        let may_differ = definition.is_some_and(|it| self.is_replaceable(it))
            || !self.definers(name, definition.map(|it| &**it), usize::MAX).is_empty();
        let is_code = |variant: &&Macro| {
            let is_plain = |token: &Token| match &*token.text {
                _ if !token.is_word() => !token.ends_statement(),
                "goto" | "return" | "break" | "continue" | "if" | "for" | "while" | "do" => false,
                word => {
                    variant.parameter(token).is_none()
                        && (is_reserved(word) || !self.variants(word).is_empty())
                }
            };
            variant.is_idle() || !variant.body.iter().all(is_plain)
        };
        may_differ.then(|| self.reached([name])).filter(|variants| variants.iter().any(is_code))
    }
}
