//! GNU statement expressions that only give names to values.

use super::Converter;
use crate::diag::Refusal;
use crate::front::library;
use crate::front::preprocess::Extent;
use crate::front::syntax::{EntityId, Statement, Term, TermKind};
use crate::ir::tree::{ExprKind, UnaryOp};
use crate::ir::types::{Type, TypeKind};
use std::rc::Rc;

/// Each level of nested statement expressions may double the tree.
const MAX_ALIAS_USES: usize = 100_000;

impl Converter<'_> {
    /// Sees through `({ T a = x, b = y; a < b ? a : b; })`, the GNU way to write a safe macro.
    pub(super) fn statement_expression(
        &mut self,
        term: &Term,
        block: &Statement,
    ) -> Result<ExprKind, Refusal> {
        let statements = block.children();
        let declarations = &statements[..statements.len().saturating_sub(1)];
        let declared = || declarations.iter().flat_map(|statement| statement.declared());
        let is_alias = |&id: &EntityId| {
            let entity = self.program.entity(id);
            let is_plain = |value: &Rc<Term>| value.ty.is_arithmetic() && self.is_pure(value);
            // An initializer is judged where its variable is read, so each must be.
            entity.is_automatic()
                && !entity.is_exposed
                && self.site.unit.uses.is_loaded(id)
                && entity.ty.is_arithmetic()
                && entity.initializer.as_ref().is_some_and(is_plain)
        };
        let only_names = declarations.iter().all(|statement| !statement.declared().is_empty());
        match block.result() {
            Some(result) if only_names && declared().all(is_alias) && self.is_pure(result) => {
                self.aliases.extend(declared());
                // A type that is taken from an initializer relies on nothing more than that does.
                let is_repeated = |&specifiers: &Extent| {
                    let mut values =
                        declared().filter_map(|&id| self.program.entity(id).initializer.as_ref());
                    values.any(|value| self.is_type_of(specifiers, value))
                };
                let types = declared().map(|&id| self.program.entity(id).specifiers);
                let types: Vec<_> = types.filter(is_repeated).collect();
                self.reliance.ignored.extend(types);
                self.unspellable.insert(term.extent.start);
                Ok(self.expr(result)?.kind)
            }
            _ => {
                let site = self.stream.file.tokens_in(self.stream.span(term.extent)).first();
                let what =
                    site.filter(|first| first.is_word()).map_or("({ … })", |first| &first.text);
                let reason = format!("`{what}` runs statements inside an expression");
                Err(self.refusal(
                    term.extent,
                    reason,
                    "move it out of the loops, or make it a function",
                ))
            }
        }
    }

    /// Whether the specifiers are `typeof` and the text of `value`.
    fn is_type_of(&self, specifiers: Extent, value: &Term) -> bool {
        let texts =
            |extent| self.stream.slice(extent).iter().map(|it| &*it.text).collect::<Vec<_>>();
        let (specifiers, value) = (texts(specifiers), texts(value.extent));
        let [keyword, operand @ ..] = &specifiers[..] else { return false };
        let mut operand = operand;
        while let (["(", inner @ .., ")"], false) = (operand, operand == value) {
            operand = inner;
        }
        keyword.trim_matches('_') == "typeof" && operand == value
    }

    /// Whether evaluating the term again, or not at all, changes nothing. A statement expression
    /// in it is judged when it is converted.
    fn is_pure(&self, term: &Term) -> bool {
        !term.any(&mut |part| match &part.kind {
            TermKind::Call(callee, _) => {
                library::name_of(callee, self.program, self.stream).is_none()
            }
            TermKind::Assign(..) | TermKind::Step { .. } | TermKind::Unary(UnaryOp::Address, _) => {
                true
            }
            _ => false,
        })
    }

    /// What a variable of a statement expression stands for.
    pub(super) fn initial_value(
        &mut self,
        id: EntityId,
        used_at: Extent,
    ) -> Result<ExprKind, Refusal> {
        let entity = self.program.entity(id);
        self.unspellable.insert(used_at.start);
        self.alias_uses += 1;
        let value = entity.initializer.as_ref().filter(|_| self.alias_uses <= MAX_ALIAS_USES);
        let Some(value) = value else {
            return Err(self.refusal(
                used_at,
                "statement expressions nest too deeply",
                "use functions",
            ));
        };
        let operand = self.expr(value)?;
        let specifier = |kind: &TypeKind| Type::plain(kind.clone()).specifier().unwrap_or_default();
        let wanted = specifier(&self.ty(&entity.ty).kind);
        Ok(match wanted == specifier(&operand.ty.kind) {
            true => operand.kind,
            false => ExprKind::Cast(wanted.into(), Box::new(operand)),
        })
    }
}
