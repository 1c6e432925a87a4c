//! Which declarations and allocations can go before the first nest.

use super::Run;
use crate::front::analysis::Fate;
use crate::front::library;
use crate::front::observable::Observable;
use crate::front::preprocess::Extent;
use crate::front::syntax::{EntityId, StatementKind, Term, TermKind};
use crate::front::unit::Unit;
use crate::ir::tree::{BinaryOp, UnaryOp};
use itertools::Itertools;

impl Run<'_> {
    /// Whether the statement `at` a position can go before the first nest.
    pub(super) fn can_rise(&self, at: usize) -> bool {
        let statement = &self.list[at];
        // A handler that it passes would lose a block that cannot be given back first.
        let is_const =
            |&(id, _): &(EntityId, _)| self.unit.program.entity(id).ty.qualifiers.is_const;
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
        let is_formula = |value: &Term| value.is_formula() && self.is_safe_early(value);
        // A check may be there to keep the stack from overflowing.
        let is_length = |length: &Term| {
            is_formula(length) && !(self.observable.exits && self.has_variables(length))
        };
        match &statement.kind {
            StatementKind::Declaration(declared, false) => declared.iter().all(|&id| {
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
            StatementKind::Term(Term { kind: TermKind::Assign(None, target, value), .. }) => {
                program.variable_of(target).is_some_and(|id| {
                    // A handler may name it while it is null, as it is again when that runs.
                    let before = uses.changes_within(id, Extent { start: 0, end: passed.end });
                    let is_null = before.iter().all(|one| one.fate == Fate::Clear);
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

    fn has_variables(&self, term: &Term) -> bool {
        term.any(&mut |part| self.unit.program.variable_of(part).is_some())
    }

    /// Whether the value is a new block, from the library or from a wrapper that at most ends the
    /// program if there is none.
    fn allocates(&self, id: EntityId, value: &Term, at: usize) -> bool {
        let Unit { program, stream, uses, .. } = self.unit;
        let call = value.without_casts();
        let TermKind::Call(callee, arguments) = &call.kind else { return false };
        let is_plain = library::name_of(callee, program, stream).is_some();
        let is_quiet = || !self.site(at).observable(&self.list[at]).writes;
        let reads_or_acts = |size: &Term| reads_memory(size) || size.has_effect();
        // Only a wrapper that does no more than allocate is known to give what `free` takes.
        uses.allocations_of(id)
            .iter()
            .any(|one| one.call == call.extent && (is_plain || !one.sizes.is_empty()))
            && !arguments.iter().any(reads_or_acts)
            && (is_plain || (self.observable == Observable::default() && is_quiet()))
    }

    /// Whether the term can neither trap before something that is observed, nor overflow where a
    /// check would have ended the program.
    fn is_safe_early(&self, term: &Term) -> bool {
        use BinaryOp::{Add, Div, Mul, Rem, Shl, Shr, Sub};
        let Observable { exits, writes } = self.observable;
        let is_positive = |term: &Term| matches!(term.kind, TermKind::Integer(1..));
        !term.any(&mut |part| {
            let is_signed = part.ty.as_integer().is_some_and(|ty| ty.signed);
            let is_real = |term: &Term| term.ty.is_arithmetic() && term.ty.as_integer().is_none();
            let is_risky = match &part.kind {
                TermKind::SizeOf(..) => false,
                _ if part.operands().into_iter().any(is_real) => exits || writes,
                TermKind::Binary(Div | Rem, _, by) => (exits || writes) && !is_positive(by),
                TermKind::Binary(Shl | Shr, _, by) if !is_positive(by) => exits,
                TermKind::Binary(Add | Sub | Mul | Shl, ..)
                | TermKind::Unary(UnaryOp::Minus, _) => exits && is_signed,
                _ => false,
            };
            is_risky && self.has_variables(part) && !self.is_computed_before(part)
        })
    }

    /// Whether a declaration before the first nest, of something that the nests use, has computed
    /// the same value.
    fn is_computed_before(&self, term: &Term) -> bool {
        let Unit { program, stream, uses, .. } = self.unit;
        let text = |term: &Term| stream.slice(term.extent).iter().map(|token| &token.text);
        let start = self.list[0].extent.start;
        let is_same = &mut |earlier: &Term| {
            let since = earlier.extent.to(term.extent);
            text(earlier).eq(text(term))
                && self.variables(earlier.extent).eq(self.variables(term.extent))
                && self.variables(term.extent).all(|id| uses.changes_within(id, since).is_empty())
        };
        let chooses = &mut |part: &Term| {
            use BinaryOp::{And, Or};
            matches!(part.kind, TermKind::Conditional(..) | TermKind::Binary(And | Or, ..))
        };
        self.variables(Extent { start, end: term.extent.start }).unique().any(|id| {
            let value = program.entity(id).initializer.as_ref();
            value.is_some_and(|it| it.extent.end <= start && !it.any(chooses) && it.any(is_same))
        })
    }
}

/// Whether evaluating the term reads more than variables.
fn reads_memory(term: &Term) -> bool {
    match &term.kind {
        TermKind::SizeOf(_, Some(_)) | TermKind::Name(_) => false,
        _ => !term.is_computation() || term.operands().into_iter().any(reads_memory),
    }
}
