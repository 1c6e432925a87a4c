//! Which declarations and allocations can go before the first nest.

use super::{Hoisting, Observable};
use crate::front::Unit;
use crate::ir::effects::{Effects, UseKind, has_effect};
use crate::ir::region::SymbolId;
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Extent, StmtKind, UnaryOp};
use itertools::Itertools;

impl Hoisting<'_> {
    /// Whether the statement `at` a position can go before the first nest.
    pub(super) fn can_rise(&self, at: usize) -> bool {
        let statement = &self.list[at];
        // A handler that it passes would lose a block that cannot be given back first.
        let is_const = |&(id, _): &(SymbolId, _)| self.unit.program.entity(id).ty.is_const;
        self.prepares(at)
            && (self.handlers.is_empty() || !self.blocks(statement).iter().any(is_const))
            && self.variables(statement.extent).all(|id| self.is_steady(id, statement))
    }

    /// Whether the statement only declares or allocates, and may do so before the first nest.
    fn prepares(&self, at: usize) -> bool {
        let statement = &self.list[at];
        let (program, uses) = (&self.unit.program, &self.unit.uses);
        let passed = Extent { start: self.list[0].extent.start, end: statement.extent.start };
        let is_new = |id, value| self.allocates(id, value, at) && self.is_safe_early(value);
        let is_formula = |value: &Expr| value.is_formula() && self.is_safe_early(value);
        // A check may be there to keep the stack from overflowing.
        let is_length = |length: &Expr| {
            is_formula(length) && !(self.observable.exits && self.has_variables(length))
        };
        match &statement.kind {
            StmtKind::Declaration(declared, false) => declared.iter().all(|&id| {
                let entity = program.entity(id);
                let hides =
                    self.unit.stream.slice(passed).iter().any(|token| token.is(&entity.name));
                let is_set = |value| is_formula(value) || is_new(id, value);
                entity.is_automatic()
                    && !entity.is_exposed
                    && !hides
                    && entity.ty.lengths().all(is_length)
                    && entity.initializer.as_deref().is_none_or(is_set)
            }),
            StmtKind::Expr(Expr { kind: ExprKind::Assign(None, target, value), .. }) => {
                program.variable_of(target).is_some_and(|id| {
                    // A handler may name it while it is null, as it is again when that runs.
                    let before = uses.changes_within(id, Extent { start: 0, end: passed.end });
                    let is_null = before.iter().all(|one| one.kind == UseKind::Clear);
                    let is_handled =
                        |at| is_null && self.handlers.iter().any(|(it, _)| it.extent.holds(at));
                    let mut earlier = uses.within(id, passed).iter();
                    is_new(id, value)
                        && !earlier.any(|one| self.passes(one.at, statement) && !is_handled(one.at))
                })
            }
            _ => false,
        }
    }

    fn has_variables(&self, term: &Expr) -> bool {
        term.any(&mut |part| self.unit.program.variable_of(part).is_some())
    }

    /// Whether the value is a new block, from the library or from a wrapper that at most ends the
    /// program if there is none.
    fn allocates(&self, id: SymbolId, value: &Expr, at: usize) -> bool {
        let Unit { program, uses, .. } = self.unit;
        let call = value.without_casts();
        let ExprKind::Call(callee, arguments) = &call.kind else { return false };
        let is_plain = program.library_name(callee).is_some();
        let is_quiet = || !self.observable_at(at).writes;
        let reads_or_acts = |size: &Expr| {
            Effects::of(program, size).reads_memory(program) || has_effect(program, size)
        };
        // Only a wrapper that does no more than allocate is known to give what `free` takes.
        uses.allocations_of(id)
            .iter()
            .any(|one| one.call == call.extent && (is_plain || !one.sizes.is_empty()))
            && !arguments.iter().any(reads_or_acts)
            && (is_plain || (self.observable == Observable::default() && is_quiet()))
    }

    /// Whether the term can neither trap before something that is observed, nor overflow where a
    /// check would have ended the program.
    fn is_safe_early(&self, term: &Expr) -> bool {
        use BinaryOp::{Add, Div, Mul, Rem, Shl, Shr, Sub};
        let Observable { exits, writes } = self.observable;
        let is_positive = |term: &Expr| matches!(term.kind, ExprKind::Integer(1.., _));
        !term.any(&mut |part| {
            let is_signed = part.ty.as_integer().is_some_and(|ty| ty.signed);
            let is_real = |term: &Expr| term.ty.is_arithmetic() && term.ty.as_integer().is_none();
            let is_risky = match &part.kind {
                ExprKind::SizeOf(..) => false,
                _ if part.parts().into_iter().any(is_real) => exits || writes,
                ExprKind::Binary(Div | Rem, _, by) => (exits || writes) && !is_positive(by),
                ExprKind::Binary(Shl | Shr, _, by) if !is_positive(by) => exits,
                ExprKind::Binary(Add | Sub | Mul | Shl, ..)
                | ExprKind::Unary(UnaryOp::Minus, _) => exits && is_signed,
                _ => false,
            };
            is_risky && self.has_variables(part) && !self.is_computed_before(part)
        })
    }

    /// Whether a declaration before the first nest, of something that the nests use, has computed
    /// the same value.
    fn is_computed_before(&self, term: &Expr) -> bool {
        let Unit { program, stream, uses, .. } = self.unit;
        let text = |term: &Expr| stream.slice(term.extent).iter().map(|token| &token.text);
        let start = self.list[0].extent.start;
        let is_same = &mut |earlier: &Expr| {
            let since = earlier.extent.to(term.extent);
            text(earlier).eq(text(term))
                && self.variables(earlier.extent).eq(self.variables(term.extent))
                && self.variables(term.extent).all(|id| uses.changes_within(id, since).is_empty())
        };
        let chooses = &mut |part: &Expr| {
            use BinaryOp::{And, Or};
            matches!(part.kind, ExprKind::Conditional(..) | ExprKind::Binary(And | Or, ..))
        };
        self.variables(Extent { start, end: term.extent.start }).unique().any(|id| {
            let value = program.entity(id).initializer.as_ref();
            value.is_some_and(|it| it.extent.end <= start && !it.any(chooses) && it.any(is_same))
        })
    }
}
