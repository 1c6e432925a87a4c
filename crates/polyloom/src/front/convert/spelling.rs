//! The user's text for a stretch of tokens, with macro calls in place of their expansions.

use super::Converter;
use crate::front::preprocess::lex::append;
use crate::front::preprocess::{Expansion, Extent};
use std::collections::BTreeSet;
use std::rc::Rc;

/// Spelling every node of a longer expression would take quadratic time.
const MAX_SPELLED_TOKENS: usize = 2000;

impl<'a> Converter<'a> {
    /// Text that expands to the tokens anywhere in the region.
    pub(super) fn text(&self, extent: Extent) -> Option<Rc<str>> {
        let is_fixed = self.unspellable.range(extent.start..extent.end).next().is_none();
        (is_fixed && (1..=MAX_SPELLED_TOKENS).contains(&extent.len())).then_some(())?;
        let mut expansions = self.stream.expansions_in(extent).iter().peekable();
        let origins = &self.stream.origins[extent.start..extent.end];
        (!origins.iter().any(|origin| origin.is_positional)).then_some(())?;
        let (mut text, mut at) = (String::new(), extent.start);
        while at < extent.end {
            let token = &self.stream.tokens[at];
            let mut begun = std::iter::from_fn(|| expansions.next_if(|e| e.extent.start <= at));
            let call = begun.find(|expansion| {
                let Extent { start, end } = expansion.extent;
                start == at && at < end && end <= extent.end && self.is_usable(expansion)
            });
            let (next, end) = match call {
                Some(call) => (call.text.as_ref()?, call.extent.end),
                None if self.stream.macros.at(&token.text, self.site.piece()).is_some() => {
                    return None;
                }
                None => (&token.text, at + 1),
            };
            append(&mut text, next, token.spaced);
            at = end;
        }
        Some(text.into())
    }

    /// The text of an expression, with its parentheses only if a macro supplies them.
    pub(super) fn spelling(&self, extent: Extent) -> Option<Rc<str>> {
        let layers = self.stream.layers(extent);
        let whole = layers.filter(|&layer| self.calls_of(layer).next().is_some()).last();
        self.text(whole.unwrap_or(extent))
    }

    /// The macro calls that expand to exactly these tokens in the region too, outermost first.
    pub(super) fn calls_of(&self, extent: Extent) -> impl Iterator<Item = &'a Expansion> {
        let first = Extent { start: extent.start, end: extent.start + 1 };
        let begun = self.stream.expansions_in(first).iter();
        begun.filter(move |expansion| expansion.extent == extent && self.is_usable(expansion))
    }

    /// The expansions inside one, itself and any of the same extent included.
    pub(super) fn nested(
        &self,
        outer: &Expansion,
    ) -> impl Iterator<Item = &'a Expansion> + use<'a> {
        let extent = outer.extent;
        self.stream.expansions_in(extent).iter().filter(move |inner| extent.contains(inner.extent))
    }

    /// The macros that spellings may call: those of the function and of all that the trees rely on.
    pub(super) fn spelled_macros(&self) -> BTreeSet<Rc<str>> {
        let extents = self.reliance.extents.iter().chain([&self.site.function.extent]);
        let expansions = extents.flat_map(|&extent| self.stream.expansions_at(extent));
        let definitions = expansions.map(|expansion| &expansion.definition);
        let usable = definitions.filter(|definition| {
            !definition.intrudes() && self.stream.macros.holds(definition, self.site.piece())
        });
        usable.map(|definition| definition.name.clone()).collect()
    }

    /// A macro that renames a word of generated code does not hold there.
    fn is_usable(&self, expansion: &Expansion) -> bool {
        let mut inside = self.stream.expansions_at(expansion.extent);
        if inside.any(|it| expansion.extent.contains(it.extent) && it.definition.intrudes()) {
            return false;
        }
        let holds =
            |inner: &Expansion| self.stream.macros.holds(&inner.definition, self.site.piece());
        let is_inside = self.site.extent().contains(expansion.extent);
        expansion.text.is_some() && (is_inside || self.nested(expansion).all(holds))
    }
}
