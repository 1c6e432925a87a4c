//! A GNU statement expression that only gives names to values, as a safe macro does, becomes its
//! result with the values in place of the names.
//!
//! ```c
//! ({ int a = x + 1, b = y; a < b ? a : b; })    →    x + 1 < y ? x + 1 : y
//! ```

use super::Context;
use crate::diag::Refusal;
use crate::ir::effects::Effects;
use crate::ir::region::SymbolId;
use crate::ir::tree::{Expr, ExprKind, Extent, Stmt, UnaryOp};
use crate::ir::types::Type;
use std::collections::HashMap;

/// Each level of nested statement expressions may double the tree.
const MAX_COPIED_NODES: usize = 400_000;

pub fn run(context: &mut Context, body: &mut [Stmt]) -> Result<(), Refusal> {
    let mut pass = Substitution { context, values: HashMap::new(), copied: 0 };
    let mut outcome = Ok(());
    for stmt in body {
        stmt.each_expression_mut(&mut |expr| {
            pass.expr(expr);
            if pass.copied > MAX_COPIED_NODES && outcome.is_ok() {
                outcome = Err(Refusal::new(
                    expr.span,
                    "statement expressions nest too deeply",
                    "use functions",
                ));
            }
        });
    }
    outcome
}

struct Substitution<'c, 'a> {
    context: &'c mut Context<'a>,
    /// What the variables of statement expressions stand for.
    values: HashMap<SymbolId, Expr>,
    copied: usize,
}

impl Substitution<'_, '_> {
    fn expr(&mut self, expr: &mut Expr) {
        let replacement = match &expr.kind {
            _ if self.copied > MAX_COPIED_NODES => None,
            ExprKind::SizeOf(..) => None,
            ExprKind::Variable(id) => {
                self.values.get(id).cloned().inspect(|value| value.walk(&mut |_| self.copied += 1))
            }
            ExprKind::Statements(block) => self.result(block),
            _ => return expr.operands_mut().into_iter().for_each(|operand| self.expr(operand)),
        };
        if let Some(replacement) = replacement {
            self.context.unspellable.insert(expr.extent.start);
            *expr = Expr { span: expr.span, ..replacement };
        }
    }

    fn result(&mut self, block: &Stmt) -> Option<Expr> {
        let (site, result, mut declarations) =
            (self.context.site, block.result()?, block.children());
        declarations.pop();
        declarations.iter().all(|stmt| !stmt.declared().is_empty()).then_some(())?;
        let declared = || declarations.iter().flat_map(|stmt| stmt.declared()).copied();
        for id in declared() {
            let entity = site.entity(id);
            let is_plain = entity.is_automatic() && !entity.is_exposed && !entity.ty.is_volatile;
            // An initializer is admitted where its variable is read, so each must be.
            (is_plain && entity.ty.is_arithmetic() && site.unit.uses.is_loaded(id)).then_some(())?;
            let value =
                self.pure(entity.initializer.as_deref().filter(|it| it.ty.is_arithmetic())?)?;
            let name = |ty: &Type| ty.specifier().unwrap_or_default();
            let is_converted = name(&entity.ty) != name(&value.ty);
            let value =
                if is_converted { value.cast(&name(&entity.ty), entity.ty.clone()) } else { value };
            self.values.insert(id, value);
            // A type that is taken from an initializer relies on nothing more than that does.
            let mut values = declared().filter_map(|id| site.entity(id).initializer.as_ref());
            if values.any(|value| self.is_type_of(entity.specifiers, value)) {
                self.context.assumptions.ignore(entity.specifiers);
            }
        }
        self.pure(result)
    }

    /// A rewritten copy, if to evaluate that again, or not at all, changes nothing.
    fn pure(&mut self, expr: &Expr) -> Option<Expr> {
        let mut expr = expr.clone();
        let takes_address =
            expr.any(&mut |it| matches!(it.kind, ExprKind::Unary(UnaryOp::Address, _)));
        self.expr(&mut expr);
        let Effects { writes, calls, .. } = Effects::of(self.context.site.program, &expr);
        (writes.is_empty() && calls.is_empty() && !takes_address).then_some(expr)
    }

    /// Whether the specifiers are `typeof` and the text of `value`.
    fn is_type_of(&self, specifiers: Extent, value: &Expr) -> bool {
        let texts = |extent| {
            self.context.site.stream.slice(extent).iter().map(|it| &*it.text).collect::<Vec<_>>()
        };
        let (specifiers, value) = (texts(specifiers), texts(value.extent));
        let [keyword, operand @ ..] = &specifiers[..] else { return false };
        let mut operand = operand;
        while let (["(", inner @ .., ")"], false) = (operand, operand == value) {
            operand = inner;
        }
        keyword.trim_matches('_') == "typeof" && operand == value
    }
}
