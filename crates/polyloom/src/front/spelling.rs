//! Which of the user's words and macro calls mean the same throughout a site, and so can be
//! printed again anywhere in the code that replaces it.

use super::preprocess::expand::{Item, expand};
use super::preprocess::lex::{append, join, lex};
use super::preprocess::macros::Home;
use super::preprocess::{Expansion, Extent};
use super::site::Site;
use crate::diag::{Refusal, Span};
use crate::ir::program::{EntityKind, Function};
use crate::ir::region::SymbolId;
use crate::ir::types::{Type, TypeKind};
use std::rc::Rc;

/// Spelling every node of a longer expression would take quadratic time.
const MAX_SPELLED_TOKENS: usize = 2000;

/// Each gives the name of the function that it stands in.
const FUNCTION_NAMES: [&str; 4] =
    ["__func__", "__FUNCTION__", "__PRETTY_FUNCTION__", "__builtin_FUNCTION"];

impl<'a> Site<'a> {
    /// Whether writing the entity's name at the start of the site gives that entity.
    pub fn is_nameable(&self, id: SymbolId) -> bool {
        !self.is_replaced(&self.program.entity(id).name) && self.sees(id, self.entry())
    }

    /// Whether a macro turns the name, written on its own in the site, into something else.
    fn is_replaced(&self, name: &str) -> bool {
        self.stream.macros.at(name, self.piece()).is_some_and(|other| {
            other.parameters.is_none() && !matches!(&other.body[..], [same] if same.is(name))
        })
    }

    /// Refuses a name that could not be printed again.
    pub fn check_name(&self, name: &str, used_at: Span) -> Result<(), Refusal> {
        match self.is_replaced(name) {
            true => Err(Refusal::new(used_at, format!("`{name}` is also a macro"), "rename one")),
            false => Ok(()),
        }
    }

    /// Whether every name among the tokens means the same throughout the site.
    pub fn is_portable(&self, extent: Extent) -> bool {
        (extent.start..extent.end).all(|at| {
            let is_member = at > 0 && matches!(&*self.stream.tokens[at - 1].text, "." | "->");
            match self.program.meaning(self.stream, at).filter(|_| !is_member) {
                Some(id) => self.is_nameable(id) && self.sees(id, self.extent()),
                None if FUNCTION_NAMES.contains(&&*self.stream.tokens[at].text) => {
                    self.function.extent.holds(at)
                }
                None => true,
            }
        })
    }

    /// The tokens as a message shows them.
    pub fn quote(&self, extent: Extent) -> String {
        let shown = Extent { start: extent.start, end: extent.end.min(extent.start + 24) };
        let more = if shown == extent { "" } else { " …" };
        self.plain_text(shown).to_string() + more
    }

    pub fn plain_text(&self, extent: Extent) -> Rc<str> {
        self.text(extent).unwrap_or_else(|| join(self.stream.slice(extent)).into())
    }

    /// Whether a macro is better kept whole than looked into: it is meant to be set from outside,
    /// or it holds no other that may be.
    pub fn is_one_value(&self, call: &Expansion) -> bool {
        let definition = &call.definition;
        let is_setting = definition.home == Home::CommandLine
            || (definition.is_overridable() && self.stream.tested.contains(&definition.name));
        let mut inside = self.nested(call).skip_while(|other| !std::ptr::eq(*other, call)).skip(1);
        definition.parameters.is_none()
            && (is_setting || !inside.any(|inner| inner.definition.is_overridable()))
    }

    /// Whether the site can name each struct or union in the type.
    pub fn can_declare(&self, ty: &Type) -> bool {
        ty.levels().all(|level| {
            let TypeKind::Record(index) = level.kind else { return true };
            let name = self.program.layouts[index.0].name.as_deref().unwrap_or_default();
            self.program.find(name, self.extent().start).is_some_and(|id| {
                let entity = self.program.entity(id);
                matches!(entity.kind, EntityKind::Tag | EntityKind::Typedef)
                    && matches!(entity.ty.kind, TypeKind::Record(other) if other == index)
                    && self.sees(id, self.extent())
            })
        })
    }

    /// Whether a function's names, and the options that it is compiled with, are the site's too.
    pub fn means_the_same_here(&self, function: &Function) -> bool {
        self.outer_names(function).all(|id| self.sees(id, self.extent()))
            && self.unit.are_compiled_alike(function, self.function)
    }

    pub fn outer_names(&self, function: &Function) -> impl Iterator<Item = SymbolId> {
        let named = self.program.named(self.stream, function.body.extent);
        named.filter(|&id| !function.extent.holds(self.program.entity(id).scope.start))
    }

    /// The text that calls the function `name`, and not a macro of that name. The library's own
    /// macros mean the same, unless the user has gone round them.
    pub fn callable(&self, name: &str, callee: Extent) -> Result<String, Refusal> {
        self.check_name(name, self.stream.span(callee))?;
        let is_bare = self.stream.layers(callee).count() == 1;
        Ok(match self.stream.macros.at(name, self.piece()) {
            Some(other) if other.home != Home::System || !is_bare => format!("({name})"),
            _ => name.into(),
        })
    }

    /// A macro or typedef for the specifiers of a type, or `char`, which no other name means.
    pub fn type_spelling(&self, written: Extent) -> Option<Rc<str>> {
        let meaning = self.program.find(&self.stream.slice(written).first()?.text, written.start);
        let typedef = meaning.filter(|&id| self.entity(id).kind == EntityKind::Typedef);
        if typedef.is_some_and(|id| !self.sees(id, self.extent())) {
            return None;
        }
        let is_named = typedef.is_some()
            || self.is_plain_char(written)
            || self.calls_of(written).next().is_some();
        is_named.then(|| self.text(written)).flatten()
    }

    pub fn is_plain_char(&self, written: Extent) -> bool {
        matches!(self.stream.slice(written), [only] if only.is("char"))
    }

    /// Text that expands to the tokens anywhere in the site.
    pub fn text(&self, extent: Extent) -> Option<Rc<str>> {
        (1..=MAX_SPELLED_TOKENS).contains(&extent.len()).then_some(())?;
        let mut expansions = self.stream.expansions_in(extent).iter().peekable();
        let origins = &self.stream.origins[extent.start..extent.end];
        (!origins.iter().any(|origin| origin.is_positional)).then_some(())?;
        (!self.has_selection(extent)).then_some(())?;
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
                None if self.stream.macros.at(&token.text, self.piece()).is_some() => {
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
    pub fn spelling(&self, extent: Extent) -> Option<Rc<str>> {
        let layers = self.stream.layers(extent);
        let whole = layers.filter(|&layer| self.calls_of(layer).next().is_some()).last();
        self.text(whole.unwrap_or(extent))
    }

    /// The macro calls that expand to exactly these tokens in the site too, outermost first.
    pub fn calls_of(&self, extent: Extent) -> impl Iterator<Item = &'a Expansion> {
        let first = Extent { start: extent.start, end: extent.start + 1 };
        let begun = self.stream.expansions_in(first).iter();
        begun.filter(move |expansion| expansion.extent == extent && self.is_usable(expansion))
    }

    /// The expansions inside one, itself and any of the same extent included.
    pub fn nested(&self, outer: &Expansion) -> impl Iterator<Item = &'a Expansion> + use<'a> {
        let extent = outer.extent;
        self.stream.expansions_in(extent).iter().filter(move |inner| extent.contains(inner.extent))
    }

    /// A macro that renames a word of generated code does not hold there.
    fn is_usable(&self, expansion: &Expansion) -> bool {
        let mut inside = self.stream.expansions_at(expansion.extent);
        if inside.any(|it| expansion.extent.contains(it.extent) && it.definition.intrudes()) {
            return false;
        }
        let holds = |inner: &Expansion| self.stream.macros.holds(&inner.definition, self.piece());
        let Some(text) = expansion.text.as_ref().filter(|_| !self.has_selection(expansion.extent))
        else {
            return false;
        };
        let is_inside = self.extent().contains(expansion.extent);
        let is_steady = !self.stream.changes_macros(self.extent());
        (is_inside && is_steady)
            || (self.nested(expansion).all(holds)
                && (is_steady || self.expands_to(text, expansion.extent)))
    }

    /// Whether the text gives these tokens with the macros of the site's start.
    fn expands_to(&self, text: &str, extent: Extent) -> bool {
        let (macros, written) = (&self.stream.macros, Vec::from_iter(lex(text.as_bytes())));
        expand(&written, macros, macros.moment(self.piece())).is_some_and(|(items, _)| {
            let found = items.iter().filter_map(Item::token).map(|token| &token.text);
            found.eq(self.stream.slice(extent).iter().map(|token| &token.text))
        })
    }

    /// The trees hold only what a `_Generic` selects, and the rest may not compile in the new code.
    fn has_selection(&self, extent: Extent) -> bool {
        self.program.selections.iter().any(|it| extent.holds(it.extent.start))
    }
}
