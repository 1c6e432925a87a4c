//! A declaration becomes one `Declare` for each variable, with its initializer as assignments.
//!
//! ```c
//! int k[3] = {1, 2}, n = 0;    →    int k[3]; k[0] = 1; k[1] = 2; k[2] = 0; int n; n = 0;
//! ```
//!
//! A long array of zeros is cleared by loops instead, since every element would be an access of its own.

use super::block_calls::lengths;
use super::{BodyKind, Context, opaque, records, strings};
use crate::diag::Refusal;
use crate::ir::program::{EntityKind, Member};
use crate::ir::region::{Storage, SymbolId};
use crate::ir::tree::{Expr, ExprKind, Extent, Stmt, StmtKind};
use crate::ir::types::{Type, TypeKind};
use itertools::Itertools;

const MAX_ELEMENTS: usize = 256;
/// A longer array of zeros is cleared by loops.
const MAX_WRITTEN_OUT: i128 = 16;

pub fn run(context: &mut Context, list: &mut Vec<Stmt>, kind: BodyKind) -> Result<(), Refusal> {
    split(context, list, kind, true)
}

fn split(
    context: &mut Context,
    list: &mut Vec<Stmt>,
    kind: BodyKind,
    may_loop: bool,
) -> Result<(), Refusal> {
    for mut stmt in std::mem::take(list) {
        if let StmtKind::Declaration(declared, has_type) = &stmt.kind
            && (!has_type || context.keeps_type(&stmt))
        {
            for &id in declared {
                if context.site.entity(id).kind == EntityKind::Typedef && context.keeps_type(&stmt)
                    || opaque::is_lasting(context.site, id)
                {
                    continue;
                }
                let clearing = may_loop.then(|| context.zeros(id)).flatten();
                list.push(Stmt {
                    kind: context.declare(id, kind, clearing.is_some())?,
                    ..stmt.clone()
                });
                list.extend(clearing);
            }
        } else {
            inside(context, &mut stmt, kind)?;
            list.push(stmt);
        }
    }
    Ok(())
}

fn inside(context: &mut Context, stmt: &mut Stmt, kind: BodyKind) -> Result<(), Refusal> {
    match &mut stmt.kind {
        StmtKind::Block(list) => run(context, list, kind),
        StmtKind::For { init, body, .. } => {
            split(context, init, kind, false).and_then(|()| inside(context, body, kind))
        }
        _ => stmt.children_mut().into_iter().try_for_each(|child| inside(context, child, kind)),
    }
}

impl Context<'_> {
    /// Whether a declaration of a type stays in the text of a function, and evaluates nothing.
    fn keeps_type(&self, declaration: &Stmt) -> bool {
        let (site, extent) = (self.site, declaration.extent);
        let members = site.program.layouts.iter().flat_map(|it| &it.members);
        let members = members.filter(|it| extent.contains(it.declaration)).map(|it| &it.ty);
        let declared = declaration.declared().iter().map(|&id| site.entity(id));
        let named = declared.filter(|it| it.kind == EntityKind::Typedef).map(|it| &it.ty);
        let mut lengths = members.chain(named).flat_map(Type::lengths);
        site.is_in_callee(extent.start) && lengths.all(|it| site.evaluator().value(it).is_some())
    }

    fn declare(
        &mut self,
        id: SymbolId,
        kind: BodyKind,
        is_cleared: bool,
    ) -> Result<StmtKind, Refusal> {
        let entity = self.site.entity(id);
        let is_computed = |length: &Expr| {
            length.any(&mut |part| {
                !part.is_computation()
                    && !matches!(part.kind, ExprKind::Variable(_) | ExprKind::Member { .. })
            })
        };
        // A constant whose address goes nowhere may as well be set each time.
        let is_table = entity.ty.element().is_const
            && entity.initializer.is_some()
            && !self.site.address_escapes(id);
        let is_in_callee = self.site.is_in_callee(entity.scope.start);
        let is_static = self.site.storage(id) == Some(Storage::Static) && !entity.has_linkage;
        let is_text = entity.initializer.as_deref().is_some_and(strings::is_string);
        let what = match entity.ty.element() {
            _ if is_in_callee && is_static && !is_table => {
                let reason =
                    format!("the static `{}` may be reached under other names", entity.name);
                return Err(self.site.stream.refusal(
                    entity.declarator,
                    reason,
                    "declare it at file scope",
                ));
            }
            _ if !entity.is_automatic() && !is_table => "is static, or is no variable",
            _ if entity.is_exposed => "has an attribute that polyloom does not model",
            element if element.is_volatile => "is volatile",
            element if matches!(element.kind, TypeKind::Other) => "has an unusual type",
            _ if entity.ty.lengths().any(is_computed) => "has a length that is not a plain formula",
            // A helper's text stays, and with it a table of any length.
            _ if kind == BodyKind::Helper && !entity.is_automatic() && entity.ty.is_array() => {
                return Ok(StmtKind::Declare(id, Vec::new()));
            }
            _ if is_in_callee && is_text && entity.ty.is_array() => {
                return Ok(StmtKind::Declare(id, Vec::new()));
            }
            _ if is_cleared => return Ok(StmtKind::Declare(id, Vec::new())),
            _ => return Ok(StmtKind::Declare(id, self.assignments(id)?)),
        };
        let reason = format!("`{}`, declared among the loops, {what}", entity.name);
        let help = match entity.ty.element() {
            element if element.is_volatile => "declare it without `volatile`",
            element if matches!(element.kind, TypeKind::Other) => {
                "use C's standard integer, floating or complex types"
            }
            _ => "declare it before the loops",
        };
        Err(self.site.stream.refusal(entity.declarator, reason, help))
    }

    /// The loops that stand for the initializer of a long array, if that is `{0}`.
    fn zeros(&mut self, id: SymbolId) -> Option<Stmt> {
        let entity = self.site.entity(id);
        let (element, value) = (entity.ty.element(), entity.initializer.as_deref()?);
        let lengths = lengths(&entity.ty)?;
        let mut values = lengths.iter().map(|length| self.site.evaluator().value(length));
        let count = values.try_fold(1, |count: i128, length| count.checked_mul(length?))?;
        (count > MAX_WRITTEN_OUT && element.is_arithmetic() && !element.is_const).then_some(())?;
        let span = self.site.stream.tokens[entity.scope.start].span;
        let name = Extent { start: entity.scope.start, end: entity.scope.start + 1 };
        let array =
            Expr { extent: name, ..Expr::at(ExprKind::Variable(id), entity.ty.clone(), span) };
        // Another build may give a macro in the initializer another value.
        let written = self.site.stream.file.tokens_in(value.span);
        let is_plain =
            written.iter().all(|token| ["=", "{", "0", ",", "}"].iter().any(|it| token.is(it)));
        (is_plain && written.len() == value.extent.len()).then_some(())?;
        self.clearing_loops(&array, &lengths, entity.declarator.to(value.extent))
    }

    fn assignments(&mut self, id: SymbolId) -> Result<Vec<Expr>, Refusal> {
        let (entity, stream, mut all) = (self.site.entity(id), self.site.stream, Vec::new());
        let Some(value) = entity.initializer.as_deref() else { return Ok(all) };
        if !records::is_assignable(self.site.program, &entity.ty) {
            let reason = format!("`{}` has a `const` member", entity.name);
            return Err(stream.refusal(entity.declarator, reason, "use separate variables"));
        }
        let whole = Expr::at(
            ExprKind::Variable(id),
            entity.ty.clone(),
            stream.tokens[entity.scope.start].span,
        );
        self.flatten(whole, Some(value), &mut all).map(|()| all).ok_or_else(|| {
            let reason = format!("the initializer of `{}` is too long or irregular", entity.name);
            Refusal::new(
                value.span,
                reason,
                "declare it before the loops, or give each row its own braces",
            )
        })
    }

    /// Adds the assignments that give `target` a value, which is zero if absent. Fails where inner
    /// braces are left out, except in `{0}`.
    pub(super) fn flatten(
        &mut self,
        target: Expr,
        value: Option<&Expr>,
        all: &mut Vec<Expr>,
    ) -> Option<()> {
        let is_aggregate = matches!(target.ty.kind, TypeKind::Array(..) | TypeKind::Record(_));
        let listed = match value.map(|value| &value.kind) {
            Some(ExprKind::List(list)) if is_aggregate => match &list[..] {
                [only] if only.is_zero() => &[],
                items => items,
            },
            // clang takes two items for the parts of a complex number.
            Some(ExprKind::List(list)) => {
                return self.flatten(target, list.iter().at_most_one().ok()?, all);
            }
            None if is_aggregate => &[],
            _ => {
                let value = value.cloned().unwrap_or(self.integer(0, target.span));
                let fits = !is_aggregate || target.ty.is_same_as(&value.ty);
                all.push(Expr { span: target.span.to(value.span), ..target.assigned(value) });
                return (fits && all.len() <= MAX_ELEMENTS).then_some(());
            }
        };
        if self.site.program.layout(&target.ty).is_some_and(|it| it.is_union) {
            let (member, value) = self.union_member(&target, listed)?;
            return self.flatten(member, Some(value), all);
        }
        let parts = self.parts(&target)?;
        (listed.len() <= parts.len()).then_some(())?;
        parts
            .into_iter()
            .enumerate()
            .try_for_each(|(at, part)| self.flatten(part, listed.get(at), all))
    }

    /// The member of a union that a list sets, with its value. It must fill the union, since
    /// compilers clear the other bytes.
    fn union_member<'e>(&mut self, whole: &Expr, listed: &'e [Expr]) -> Option<(Expr, &'e Expr)> {
        let (site, (value, skipped)) = (self.site, listed.split_last()?);
        let layout = site.program.layout(&whole.ty).filter(|it| !it.has_anonymous)?;
        let member = layout.members.get(skipped.len()).filter(|it| !it.is_bit_field)?;
        let size = site.evaluator().size_of(&member.ty).filter(|_| member.ty.is_arithmetic())?;
        let is_covered =
            |it: &Member| site.evaluator().size_of(&it.ty).is_some_and(|it| it <= size);
        let is_empty = |it: &Expr| matches!(&it.kind, ExprKind::List(items) if items.is_empty());
        (layout.members.iter().all(is_covered) && skipped.iter().all(is_empty)).then_some(())?;
        layout.members.iter().try_for_each(|it| self.assumptions.rely_on_member(whole, it)).ok()?;
        let (base, field) = (whole.clone().into(), member.name.clone());
        let kind = ExprKind::Member { base, field, arrow: false };
        Some((Expr::at(kind, member.ty.clone(), whole.span), value))
    }

    /// The elements or members of an aggregate.
    fn parts(&mut self, whole: &Expr) -> Option<Vec<Expr>> {
        let (base, span) = (|| Box::new(whole.clone()), whole.span);
        if let TypeKind::Array(element, Some(length)) = &whole.ty.kind {
            let value = self.site.evaluator().value(length)?;
            if let Some(text) = self.site.spelling(length.extent) {
                self.assumptions.rely_on_value(&format!("({text})"), value, length.extent);
            }
            let count = usize::try_from(value).ok().filter(|&count| count <= MAX_ELEMENTS)?;
            let kinds = (0..count).map(|at| ExprKind::Index(base(), self.integer(at, span).into()));
            return Some(kinds.map(|kind| Expr::at(kind, Type::clone(element), span)).collect());
        }
        let layout =
            self.site.program.layout(&whole.ty).filter(|it| !it.is_union && !it.has_anonymous)?;
        let members = layout.members.iter().map(|member| {
            let kind = ExprKind::Member { base: base(), field: member.name.clone(), arrow: false };
            Expr::at(kind, member.ty.clone(), span)
        });
        Some(members.collect())
    }
}
