//! The statements that take the place of one call: its parameters, its body and its result.

use super::copy::{Copier, takes};
use super::{Inliner, expansion, is_named, limits, returns};
use crate::ir::effects::{Effects, has_effect};
use crate::ir::region::{FunctionId, Helper, Storage, SymbolId};
use crate::ir::tree::{Expr, ExprKind, Stmt, StmtKind};
use crate::ir::types::TypeKind;

impl Inliner<'_> {
    /// A copy of a helper's statements for these arguments, which leaves its value in `result`.
    pub(super) fn instance(
        &mut self,
        id: FunctionId,
        arguments: Vec<Expr>,
        result: Option<Expr>,
    ) -> Option<Vec<Stmt>> {
        self.note(id, &arguments);
        let (site, function) = (self.site, self.function(id));
        let Helper { parameters, mut body, .. } = self.region.helpers[id.0].clone();
        limits::check(&body, &mut self.statements).ok()?;
        self.region.shared_loops.extend(site.unit.shared_loops(function.body.extent));
        let mut are_steady: Vec<bool> =
            arguments.iter().map(|value| self.is_steady(value)).collect();
        // The block of a split stage comes last, and is set only by its allocation.
        let is_kept = |at: usize| {
            (function.parameters.get(at))
                .is_none_or(|&id| site.unit.uses.changes_within(id, function.extent).is_empty())
        };
        let (is_repeated, first) = (self.expands && self.loop_depth > 0, self.region.symbols.len());
        for (at, (&parameter, value)) in parameters.iter().zip(&arguments).enumerate() {
            let ty = &self.region.symbol(parameter).ty;
            are_steady[at] |= is_repeated
                && is_kept(at)
                && takes(ty, value)
                && !ty.is_volatile
                && (self.binds_address(parameter, value, &mut body)
                    || value.variable().is_some_and(|id| self.is_hidden(id)));
        }
        let (mut copier, mut start) = (Copier::new(site, &mut self.region), Vec::new());
        for (at, (&parameter, value)) in parameters.iter().zip(arguments).enumerate() {
            let ty = copier.type_of(parameter)?;
            let is_function = matches!(ty.innermost().kind, TypeKind::Function(_));
            match copier.null(&ty, &value) {
                _ if is_function && are_steady[at] && !is_named(parameter, &body) => {}
                _ if !is_kept(at) || ty.is_volatile => {
                    start.extend(copier.declarations(parameter, value, &body)?)
                }
                Some(null) => copier.bind(parameter, null),
                None if are_steady[at] && takes(&ty, &value) => copier.bind(parameter, value),
                None => start.extend(copier.declarations(parameter, value, &body)?),
            }
        }
        copier.body(&mut body)?;
        let is_specialized = copier.is_specialized;
        let mut body = self.without_returns(body, result)?;
        self.addressed
            .extend(Effects::of_statements(&self.region, start.iter().chain(&body)).addressed);
        self.found
            .lent
            .extend((first..self.region.symbols.len()).map(SymbolId).filter(|_| is_repeated));
        if site.moves.elides_allocations {
            self.list(&mut start)?;
        }
        self.list(&mut body)?;
        let depth = body.iter().map(nesting).max().unwrap_or(0);
        self.has_nests |= depth > 0;
        self.found.has_only_accessors |= depth == 0;
        self.found.has_deep_nests |= depth > 2;
        self.found.adds_context |= depth > 0 && (self.loop_depth > 0 || is_specialized);
        start.append(&mut body);
        Some(start)
    }

    /// The statements of a copy, which leave what they returned in `result`.
    fn without_returns(&mut self, body: Vec<Stmt>, result: Option<Expr>) -> Option<Vec<Stmt>> {
        let (mut start, mut flag) = (Vec::new(), None);
        let is_structured = returns::can_be_structured(&body);
        if !is_structured && returns::needs_flag(&body, 0) {
            let name = self.site.unit.fresh_name(&format!("done_{}", self.region.symbols.len()));
            let (zero, span) = (expansion::truth(false), body[0].span);
            let id = self.region.add_symbol(name, zero.ty.clone(), Storage::Region, span);
            let variable = flag.insert(Expr::at(ExprKind::Variable(id), zero.ty.clone(), span));
            start.push(Stmt::made(
                StmtKind::Declare(id, vec![variable.clone().assigned(zero)]),
                span,
            ));
        }
        let region = &mut self.region;
        let deliver = &mut |value: Expr| {
            let span = value.span;
            let expr = match result.clone() {
                Some(target) => {
                    let target = Expr { id: region.new_id(), ..target };
                    Expr { id: region.new_id(), ..target.assigned(value) }
                }
                None => Some(value).filter(|it| has_effect(&*region, it))?,
            };
            Some(Stmt::made(StmtKind::Expr(expr), span))
        };
        if is_structured {
            return returns::structured(body, deliver);
        }
        // Neither a compiler nor the model sees that one of the ways sets the result.
        if result.as_ref().is_some_and(|it| !matches!(it.ty.kind, TypeKind::Record(_))) {
            start.extend(deliver(Expr { span: body[0].span, ..expansion::truth(false) }));
        }
        start.extend(returns::flagged(&body, flag.as_ref(), false, deliver));
        Some(start)
    }
}

/// The most loops around any place in the statement, itself included.
fn nesting(stmt: &Stmt) -> usize {
    usize::from(stmt.is_loop()) + stmt.children().into_iter().map(nesting).max().unwrap_or(0)
}
