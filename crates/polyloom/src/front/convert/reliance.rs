//! What a region's trees take for granted that another build of the file may change.

use super::Converter;
use crate::diag::Refusal;
use crate::front::preprocess::{Expansion, Extent, Place};
use crate::front::syntax::{EntityId, Member, Term, Ty, TyKind};
use crate::ir::region::{BuildCheck, BuildTest};
use crate::ir::types::{Integer, Rank, TypeKind};
use std::collections::{BTreeMap, BTreeSet, HashSet};

#[derive(Default)]
pub struct Reliance {
    /// The tokens that the trees were made from.
    pub extents: BTreeSet<Extent>,
    /// By their first token, the macros that are nodes of their own, with a check of their type.
    pub symbolic: BTreeMap<usize, (Extent, Option<BuildCheck>)>,
    /// Tokens within the extents that made nothing, such as a parameter's first length.
    pub ignored: Vec<Extent>,
    typedefs: HashSet<EntityId>,
    pub checks: Vec<BuildCheck>,
    pub long_bits: Option<u32>,
    pub has_plain_char: bool,
}

impl Reliance {
    pub fn note_type(&mut self, kind: &TypeKind) {
        if let TypeKind::Integer(Integer { rank: Rank::Long, bits, .. }) = kind {
            self.long_bits = Some(*bits);
        }
    }

    /// The value of such a macro may change, but not its type, and it must still bind as one
    /// operand.
    pub fn note_symbolic(&mut self, call: &Expansion, ty: &Ty) {
        let name = &call.definition.name;
        let check = ty.specifier().filter(|_| call.definition.is_overridable()).map(|specifier| {
            let test = match ty.as_integer() {
                Some(_) => BuildTest::Integer(name.to_string(), specifier.clone()),
                None => BuildTest::SameType(name.to_string(), specifier.clone()),
            };
            BuildCheck { test, text: format!("{name} is one constant of type {specifier}") }
        });
        self.symbolic.insert(call.extent.start, (call.extent, check));
    }

    /// Whether the expansion is part of a macro that is a node of its own.
    pub fn is_symbolic(&self, expansion: &Expansion) -> bool {
        let around = self.symbolic.range(..=expansion.extent.start).next_back();
        around.is_some_and(|(_, (extent, _))| {
            let is_same = *extent == expansion.extent;
            extent.contains(expansion.extent) && !is_same
        })
    }
}

impl Converter<'_> {
    pub(super) fn rely_on(&mut self, extent: Extent) -> Result<(), Refusal> {
        if self.reliance.extents.contains(&extent) {
            return Ok(());
        }
        let checks = self.text_checks(extent)?;
        self.reliance.extents.insert(extent);
        self.reliance.checks.extend(checks);
        match (extent.start..extent.end).find(|&at| self.stream.origins[at].is_untraced) {
            None => Ok(()),
            Some(at) => Err(Refusal::new(
                self.stream.tokens[at].span,
                "polyloom cannot follow how the macros in this statement expand",
                "write it without `__VA_OPT__`, `__COUNTER__`, or a directive inside a macro call",
            )),
        }
    }

    pub(super) fn rely_on_declaration(&mut self, id: EntityId) -> Result<(), Refusal> {
        let entity = self.program.entity(id);
        let name = entity.scope.start;
        let is_bracketed = self.stream.tokens.get(name + 1).is_some_and(|next| next.is("["));
        if is_bracketed && !entity.ty.is_array() {
            self.reliance
                .ignored
                .push(Extent { start: name + 1, end: self.stream.after_group(name + 1) });
        }
        if self.stream.origins[name].place == Place::Header && !self.is_inner(name) {
            self.require_element_type(entity.name.to_string(), &entity.ty);
        }
        if let (TyKind::Array(_, Some(length)), Some(list)) = (&entity.ty.kind, &entity.initializer)
            && let Some(count) = self.evaluator().value(length)
            && length.extent.len() == 0
            && !self.is_inner(name)
        {
            let text = format!("sizeof {0} / sizeof {0}[0]", entity.name);
            self.rely_on_value(&text, count, list.extent);
        }
        self.rely_on(entity.specifiers)?;
        self.rely_on(entity.declarator)?;
        self.rely_on_type(&entity.ty)
    }

    pub(super) fn rely_on_member(&mut self, base: &Term, member: &Member) -> Result<(), Refusal> {
        let record = base.ty.levels().find_map(|level| match level.kind {
            TyKind::Record(index) => self.program.layouts[index].name.as_ref(),
            _ => None,
        });
        let is_in_header = self.stream.origins[member.declaration.start].place == Place::Header;
        let is_earlier = member.declaration.end <= self.site.function.extent.start;
        if let Some(record) = record.filter(|_| is_in_header && is_earlier) {
            self.require_element_type(format!("(({record} *)0)->{}", member.name), &member.ty);
        }
        // Converting the lengths counts the constants in them.
        for length in member.ty.lengths() {
            self.expr(length).ok();
        }
        let mut inner = member.declaration.start;
        while let Some(at) = self.record_keyword(inner) {
            self.rely_on(Extent { start: at, end: at + 1 })?;
            // Only a struct or union without a name shares its members with the one around it.
            if self.is_anonymous(at) { inner = at } else { break }
        }
        self.rely_on(member.declaration)?;
        self.rely_on_type(&member.ty)
    }

    /// Whether the keyword begins `struct { … };`.
    fn is_anonymous(&self, keyword: usize) -> bool {
        let is = |at: usize, text| self.stream.tokens.get(at).is_some_and(|token| token.is(text));
        is(keyword + 1, "{") && is(self.stream.after_group(keyword + 1), ";")
    }

    /// The `struct` or `union` whose braces are directly around a token.
    fn record_keyword(&self, inner: usize) -> Option<usize> {
        let (tokens, mut depth) = (&self.stream.tokens, 0);
        let open = tokens[..inner].iter().rposition(|token| {
            depth += token.nesting();
            depth > 0
        })?;
        let mut head = (0..open).rev().take_while(|&at| !tokens[at].ends_statement());
        head.find(|&at| tokens[at].is("struct") || tokens[at].is("union"))
    }

    /// Relies on the typedefs that a type is made of.
    pub(super) fn rely_on_type(&mut self, ty: &Ty) -> Result<(), Refusal> {
        if let TyKind::Function(result) = &ty.kind {
            return self.rely_on_type(result);
        }
        ty.levels()
            .filter_map(|level| level.written)
            .try_for_each(|written| self.rely_on(written))?;
        for id in ty.levels().filter_map(|level| level.alias) {
            let typedef = self.program.entity(id);
            let place = self.stream.origins[typedef.scope.start].place;
            if place == Place::System || !self.reliance.typedefs.insert(id) {
                continue;
            }
            if place == Place::Header && self.is_nameable(id) {
                let object = match typedef.ty.target() {
                    Some(_) => format!("(*({} *)0)", typedef.name),
                    None => typedef.name.to_string(),
                };
                self.require_element_type(object, &typedef.ty);
            }
            // A struct's members count only where they are named.
            if !matches!(typedef.ty.element().kind, TyKind::Record(_)) {
                self.rely_on(typedef.specifiers)?;
            }
            self.rely_on(typedef.declarator)?;
            self.rely_on_type(&typedef.ty)?;
        }
        Ok(())
    }

    /// Requires the type of `object`, or of what its subscripts lead to, unless a typedef names it.
    fn require_element_type(&mut self, object: String, ty: &Ty) {
        let Some((depth, element)) = ty.levels().enumerate().last() else { return };
        let is_named = ty.levels().any(|level| {
            level.alias.is_some_and(|id| {
                self.stream.origins[self.program.entity(id).scope.start].place != Place::System
            })
        });
        let Some(specifier) = element.specifier().filter(|_| !is_named) else { return };
        let object = object + &"[0]".repeat(depth);
        let text = format!("{object} has type {specifier}");
        let test = match element.as_integer() {
            // Plain `char` is neither of the other two.
            Some(Integer { rank: Rank::Char, .. }) => {
                BuildTest::Constant(format!("sizeof({object}) == 1"))
            }
            _ => BuildTest::SameType(object, specifier),
        };
        self.reliance.checks.push(BuildCheck { test, text });
    }

    /// Relies on a constant that was worked out from the tokens `source`.
    pub(super) fn rely_on_value(&mut self, text: &str, value: i128, source: Extent) {
        let may_differ = match self.stream.origins[source.start].place {
            Place::System => false,
            Place::Header => true,
            Place::Main => {
                self.stream
                    .expansions_in(source)
                    .iter()
                    .any(|inner| inner.definition.is_overridable())
                    || !self.text_checks(source).is_ok_and(|checks| checks.is_empty())
            }
        };
        if may_differ {
            self.require_value(text, value);
        }
    }

    pub(super) fn require_value(&mut self, text: &str, value: i128) {
        let test = BuildTest::Constant(format!("{text} == {value}"));
        self.reliance.checks.push(BuildCheck { test, text: format!("{text} is {value}") });
    }
}
