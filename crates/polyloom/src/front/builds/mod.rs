//! What a region's trees take for granted that another build of the file may change.
//!
//! The output is compiled later, perhaps with other `-D` flags or headers. So whoever makes a node
//! or a fact from some tokens, a declaration or a constant says so here. Each such assumption
//! becomes a `BuildCheck`, which fails in a build that breaks it. If no check can tell, the code is
//! refused.

mod checks;
mod surroundings;

use super::preprocess::lex::Token;
use super::preprocess::{Expansion, Extent, FileKind, Origin, Stream};
use super::site::Site;
use crate::diag::Refusal;
use crate::ir::program::{Member, Program};
use crate::ir::region::{BuildCheck, BuildTest, SymbolId};
use crate::ir::tree::Expr;
use crate::ir::types::{Integer, Rank, Type, TypeKind};
use std::collections::{BTreeMap, BTreeSet, HashSet};

pub struct BuildAssumptions<'a> {
    site: Site<'a>,
    stream: &'a Stream,
    program: &'a Program,
    /// The tokens that the trees were made from.
    extents: BTreeSet<Extent>,
    /// By their first token, the macros that are nodes of their own, with a check of their type.
    symbolic: BTreeMap<usize, (Extent, Option<BuildCheck>)>,
    /// Tokens within the extents that made nothing, such as a parameter's first length.
    ignored: Vec<Extent>,
    typedefs: HashSet<SymbolId>,
    checks: Vec<BuildCheck>,
    long_bits: Option<u32>,
    has_plain_char: bool,
}

impl<'a> BuildAssumptions<'a> {
    pub fn new(site: Site<'a>) -> BuildAssumptions<'a> {
        let (extents, symbolic, ignored, typedefs, checks, long_bits, has_plain_char) =
            Default::default();
        let Site { stream, program, .. } = site;
        BuildAssumptions {
            site,
            stream,
            program,
            extents,
            symbolic,
            ignored,
            typedefs,
            checks,
            long_bits,
            has_plain_char,
        }
    }

    /// Relies on the width of `long` or the sign of `char`, if the type is one of those.
    pub fn note_type(&mut self, ty: &Type) {
        if let TypeKind::Integer(Integer { rank: Rank::Long, bits, .. }) = ty.kind {
            self.long_bits = Some(bits);
        }
        self.has_plain_char |= ty.written.is_some_and(|written| self.site.is_plain_char(written));
    }

    /// Notes tokens of which nothing is made.
    pub fn ignore(&mut self, extent: Extent) {
        self.ignored.push(extent);
    }

    /// The value of such a macro may change, but not its type, and it must still bind as one
    /// operand.
    pub fn note_symbolic(&mut self, call: &Expansion, ty: &Type) {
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
    fn is_symbolic(&self, expansion: &Expansion) -> bool {
        let around = self.symbolic.range(..=expansion.extent.start).next_back();
        around.is_some_and(|(_, (extent, _))| {
            let is_same = *extent == expansion.extent;
            extent.contains(expansion.extent) && !is_same
        })
    }

    pub fn rely_on(&mut self, extent: Extent) -> Result<(), Refusal> {
        if self.extents.contains(&extent) {
            return Ok(());
        }
        let checks = self.text_checks(extent)?;
        self.extents.insert(extent);
        self.checks.extend(checks);
        let selections = self.program.selections.iter().filter(|it| extent.contains(it.extent));
        selections.flat_map(|it| &it.types).try_for_each(|ty| self.rely_on_type(ty))?;
        let untraced = (extent.start..extent.end).find(|&at| self.stream.origins[at].is_untraced);
        untraced.map_or(Ok(()), |at| Err(self.untraced(at)))
    }

    fn untraced(&self, at: usize) -> Refusal {
        let (file, span) = (&self.stream.file, self.stream.tokens[at].span);
        let Origin { piece, is_positional, .. } = self.stream.origins[at];
        let written = &file.tokens[file.pieces[piece].tokens.clone()];
        let depth = |token: &Token| i32::from(token.is("(")) - i32::from(token.is(")"));
        let (reason, help) = if is_positional {
            (
                "rewriting this use of `__COUNTER__` would change its later values",
                "use `__LINE__` or a number instead",
            )
        } else if written.iter().map(depth).sum::<i32>() != 0 {
            ("a directive stands inside the arguments of a macro", "move it out of the call")
        } else {
            (
                "polyloom cannot follow how the macros in this statement expand",
                "write out what they expand to",
            )
        };
        Refusal::new(span, reason, help)
    }

    pub fn rely_on_declaration(&mut self, id: SymbolId) -> Result<(), Refusal> {
        let entity = self.program.entity(id);
        let name = entity.scope.start;
        let is_bracketed = self.stream.tokens.get(name + 1).is_some_and(|next| next.is("["));
        if is_bracketed && !entity.ty.is_array() {
            self.ignored.push(Extent { start: name + 1, end: self.stream.after_group(name + 1) });
        }
        if self.stream.origins[name].place == FileKind::Header && !self.site.is_inner(name) {
            self.require_element_type(entity.name.to_string(), &entity.ty);
        }
        if let (TypeKind::Array(_, Some(length)), Some(list)) =
            (&entity.ty.kind, &entity.initializer)
            && let Some(count) = self.site.evaluator().value(length)
            && length.extent.len() == 0
            && !self.site.is_inner(name)
        {
            let text = format!("sizeof {0} / sizeof {0}[0]", entity.name);
            self.rely_on_value(&text, count, list.extent);
        }
        self.rely_on(entity.specifiers)?;
        self.rely_on(entity.declarator)?;
        self.rely_on_type(&entity.ty)
    }

    pub fn rely_on_member(&mut self, base: &Expr, member: &Member) -> Result<(), Refusal> {
        let record = base.ty.levels().find_map(|level| self.program.layout(level)?.name.as_ref());
        let is_in_header = self.stream.origins[member.declaration.start].place == FileKind::Header;
        let is_earlier = member.declaration.end <= self.site.function.extent.start
            && !self.site.is_in_callee(member.declaration.start);
        if let Some(record) = record.filter(|_| is_in_header && is_earlier) {
            self.require_element_type(format!("(({record} *)0)->{}", member.name), &member.ty);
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
    pub fn rely_on_type(&mut self, ty: &Type) -> Result<(), Refusal> {
        if let TypeKind::Function(result) = &ty.kind {
            return self.rely_on_type(result);
        }
        ty.levels()
            .filter_map(|level| level.written)
            .try_for_each(|written| self.rely_on(written))?;
        for id in ty.levels().filter_map(|level| level.alias) {
            let typedef = self.program.entity(id);
            let place = self.stream.origins[typedef.scope.start].place;
            if place == FileKind::System || !self.typedefs.insert(id) {
                continue;
            }
            if place == FileKind::Header && self.site.is_nameable(id) {
                let object = match typedef.ty.target() {
                    Some(_) => format!("(*({} *)0)", typedef.name),
                    None => typedef.name.to_string(),
                };
                self.require_element_type(object, &typedef.ty);
            }
            // A struct's members count only where they are named.
            if !matches!(typedef.ty.element().kind, TypeKind::Record(_)) {
                self.rely_on(typedef.specifiers)?;
            }
            self.rely_on(typedef.declarator)?;
            self.rely_on_type(&typedef.ty)?;
        }
        Ok(())
    }

    /// Requires the type of `object`, or of what its subscripts lead to, unless a typedef names it.
    fn require_element_type(&mut self, object: String, ty: &Type) {
        let Some((depth, element)) = ty.levels().enumerate().last() else { return };
        let is_named = ty.levels().any(|level| {
            level.alias.is_some_and(|id| {
                self.stream.origins[self.program.entity(id).scope.start].place != FileKind::System
            })
        });
        let Some(specifier) = element.specifier().filter(|_| element.is_arithmetic() && !is_named)
        else {
            return;
        };
        let object = object + &"[0]".repeat(depth);
        let text = format!("{object} has type {specifier}");
        let test = match element.as_integer() {
            // Plain `char` is neither of the other two.
            Some(Integer { rank: Rank::Char, .. }) => {
                BuildTest::Constant(format!("sizeof({object}) == 1"))
            }
            _ => BuildTest::SameType(object, specifier),
        };
        self.checks.push(BuildCheck { test, text });
    }

    /// Relies on a constant that was worked out from the tokens `source`.
    pub fn rely_on_value(&mut self, text: &str, value: i128, source: Extent) {
        let may_differ = match self.stream.origins[source.start].place {
            FileKind::System => false,
            FileKind::Header => true,
            FileKind::Main => {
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

    pub fn require_value(&mut self, text: &str, value: i128) {
        let test = BuildTest::Constant(format!("{text} == {value}"));
        self.checks.push(BuildCheck { test, text: format!("{text} is {value}") });
    }
}
