//! A loop whose iterations each leave the pointers that they exchange as they found them, as one
//! that names the pointers' first holders and exchanges nothing.

use super::Converter;
use super::jumps::Exits;
use crate::diag::Refusal;
use crate::front::preprocess::Extent;
use crate::front::rotation::{Copy, Holdings, Rotation, is_left_early};
use crate::front::stages;
use crate::front::syntax::{EntityId, Statement, Term};
use crate::ir::tree::{Expr, ExprKind, Stmt, UnaryOp};
use crate::ir::types::{Rank, Type, TypeKind};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub struct Exchanges {
    /// The statements that have been or will be dropped.
    pub statements: BTreeMap<Extent, Vec<Copy>>,
    /// What those of the open loops name.
    pub variables: BTreeSet<EntityId>,
    holdings: Holdings,
}

impl Converter<'_> {
    /// Converts a loop's body, without its exchanges if they can go.
    pub(super) fn steady_body(
        &mut self,
        repeat: &Statement,
        body: &Statement,
        exits: &Exits,
    ) -> Result<Stmt, Refusal> {
        let is_open = self.opens && self.callers.is_empty() && !is_left_early(body);
        let rotation = is_open.then(|| self.site.rotation(repeat)).flatten();
        let Some(Rotation { exchanges, variables, period: 1 }) = rotation else {
            return self.stmt(body, exits);
        };
        let outer = (self.exchanges.variables.clone(), self.exchanges.holdings.clone());
        self.exchanges.statements.extend(exchanges);
        self.exchanges.variables.extend(&variables);
        let converted = self.stmt(body, exits);
        (self.exchanges.variables, self.exchanges.holdings) = outer;

        let converted = converted?;
        for id in variables {
            if self.may_be_seen(id, &converted) {
                return Err(self.lost_pointer(repeat.extent));
            }
            let name = self.is_nameable(id).then(|| self.program.entity(id).name.to_string());
            self.unnamed.extend(name);
        }
        Ok(converted)
    }

    /// Whether the variable itself may be read, by a helper that stays or through its address.
    fn may_be_seen(&mut self, id: EntityId, body: &Stmt) -> bool {
        let own = self.site.address_escapes(id).then(|| self.ty(&self.program.entity(id).ty));
        let types_alias = self.site.unit.dialect().types_alias;
        let is_reached = |node: &Expr| {
            let is_load = matches!(
                node.kind,
                ExprKind::Index(..) | ExprKind::Member { .. } | ExprKind::Unary(UnaryOp::Deref, _)
            );
            is_load && own.as_ref().is_some_and(|own| types_alias || may_access(&node.ty, own))
        };
        let mut is_seen = false;
        body.walk(&mut |node| is_seen |= is_reached(node));
        for stmt in self.helpers.iter().flat_map(|helper| &helper.body) {
            stmt.walk(&mut |node| {
                let is_named = matches!(node.kind, ExprKind::Variable(symbol) if self.entities[symbol.0] == Some(id));
                is_seen |= is_named || is_reached(node);
            });
        }
        is_seen
    }

    /// Follows a statement if it is an exchange that goes, and says whether it is.
    pub(super) fn exchange(&mut self, statement: &Statement) -> Result<bool, Refusal> {
        let Some(copies) = self.exchanges.statements.get(&statement.extent) else {
            return Ok(false);
        };
        self.exchanges.holdings.apply(copies);
        if let Some((index, callee, arguments)) = stages::call_in(statement, self.program) {
            self.admit(index, arguments.len())?;
            self.note_name(callee);
        }
        Ok(true)
    }

    /// What stands in place of an exchanged pointer.
    pub(super) fn holder(&mut self, id: EntityId, term: &Term) -> Result<Expr, Refusal> {
        let holder = self.exchanges.holdings.of(id);
        let ty = &self.program.entity(holder).ty;
        let is_changed = !self.site.unit.uses.changes_within(id, term.extent).is_empty();
        if is_changed || !self.ty(&term.ty).stands_for(&self.ty(ty)) {
            return Err(self.lost_pointer(term.extent));
        }
        self.unspellable.insert(term.extent.start);
        let kind = ExprKind::Variable(self.symbol(holder, term.extent)?);
        Ok(self.node(kind, ty, term.extent))
    }

    fn lost_pointer(&self, at: Extent) -> Refusal {
        let reason = "the pointers that the loop exchanges cannot be followed";
        self.refusal(at, reason, "exchange them outside the region")
    }
}

/// Whether an lvalue of one type may be, or be a byte of, a pointer variable of another.
fn may_access(lvalue: &Type, pointer: &Type) -> bool {
    match &lvalue.kind {
        TypeKind::Integer(integer) => integer.rank == Rank::Char,
        TypeKind::Pointer(target) => {
            matches!(target.kind, TypeKind::Void) || depth(lvalue) == depth(pointer)
        }
        _ => false,
    }
}

fn depth(ty: &Type) -> usize {
    if let TypeKind::Pointer(target) = &ty.kind { 1 + depth(target) } else { 0 }
}
