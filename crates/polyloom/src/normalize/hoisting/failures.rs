//! The tests for failed allocations, and the statements that run in their own order after one.

use super::{Hoisting, on_own_line};
use crate::front::Unit;
use crate::front::preprocess::FileKind;

use crate::ir::effects::{UseKind, ends_program, ends_with};
use crate::ir::region::{Part, SymbolId};
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Extent, Stmt, StmtKind};
use itertools::Itertools;

impl Hoisting<'_> {
    /// The pointers that are null if an allocation has failed, of the first `length` statements.
    pub(super) fn nullable(&self, length: usize) -> Vec<SymbolId> {
        let mut pointers = Vec::new();
        for (at, statement) in self.list[..length].iter().enumerate() {
            let handler = self.handlers.iter().find(|(one, _)| std::ptr::eq(*one, statement));
            pointers.extend(handler.into_iter().flat_map(|(_, tested)| tested));
            let is_split = self.allocations_for(statement).is_some();
            if is_split || (self.is_raised(statement) && !self.observable_at(at).exits) {
                pointers.extend(self.blocks(statement).into_iter().map(|(id, _)| id));
            }
        }
        pointers.into_iter().unique().collect()
    }

    /// Gives back the raised blocks, and then runs the first `length` statements as they are
    /// written.
    pub(super) fn in_own_order(&self, length: usize) -> Option<Vec<Part>> {
        let Unit { program, stream, .. } = self.unit;

        let free = program.entity(program.find("free", self.list[0].extent.start)?);
        (stream.origins[free.scope.start].place == FileKind::System).then_some(())?;
        let (mut undone, mut again) = (Vec::new(), Vec::new());
        for statement in &self.list[..length] {
            if !self.is_raised(statement) {
                // A copy would repeat a label.
                (!statement.any(&mut |it| matches!(it.kind, StmtKind::Labeled(..))))
                    .then_some(())?;
                again.extend(on_own_line(Part::Copy, statement.span));
                continue;
            }
            for (id, value) in self.blocks(statement) {
                let pointer = program.entity(id);
                if !pointer.ty.is_const {
                    let (name, call) = (&pointer.name, stream.own_span(value.extent)?);
                    undone.push(Part::Text(format!("(free)((void *){name}), {name} = 0;")));
                    again.extend([Part::Numbering(call.start), Part::Text(format!("{name} = "))]);
                    let semicolon = stream
                        .own_span(Extent { start: statement.extent.end - 1, ..statement.extent })?;
                    again.extend([Part::Copy(call), Part::Copy(semicolon)]);
                }
            }
        }
        Some(undone.into_iter().chain(again).collect())
    }

    /// The pointers that a statement tests, if it acts only where an allocation has failed, and
    /// then reads no array and leaves the function.
    pub(super) fn tested_blocks(&self, statement: &Stmt) -> Option<Vec<SymbolId>> {
        let Unit { program, stream, uses, .. } = self.unit;
        let acts = &mut |part: &Expr| match &part.kind {
            ExprKind::Call(callee, _) => program.library_name(callee).is_none(),
            kind => matches!(
                kind,
                ExprKind::Assign(..) | ExprKind::Step { .. } | ExprKind::Statements(_)
            ),
        };
        let is_involved =
            &mut |inner: &Stmt| inner.expressions().into_iter().any(|term| term.any(acts));
        let leaves =
            |last: &Stmt| matches!(last.kind, StmtKind::Return(_)) || ends_program(program, last);
        let written = stream.file.tokens_in(stream.span(statement.extent));
        let (is_check, test) = match &statement.kind {
            StmtKind::If(test, handler, None) => {
                let is_handler = ends_with(handler, leaves) && !handler.any(is_involved);
                (self.tests_for_null(test) && is_handler, test.extent)
            }
            _ => {
                let is_test = |text: &str| ["(", ")", ";", "&&", "!=", "NULL", "0"].contains(&text);
                let is_pointer = |text| {
                    program.find(text, statement.extent.start).is_some_and(|id| self.is_fresh(id))
                };
                let (first, rest) = written.split_first()?;
                let is_plain = rest.iter().all(|it| is_test(&it.text) || is_pointer(&it.text));
                (first.is("assert") && is_plain, statement.extent)
            }
        };
        let mut locals =
            self.variables(statement.extent).filter(|&id| program.entity(id).is_automatic());
        let reads_nothing = locals.all(|id| {
            let mut mentions = uses.within(id, statement.extent).iter();
            mentions.all(|one| !one.through || matches!(one.kind, UseKind::Test | UseKind::Free))
        });
        (is_check && reads_nothing).then(|| self.variables(test).unique().collect())
    }

    /// Whether a pointer is null only if its allocation has failed: that is its initializer and
    /// it never changes, or it is among the raised statements.
    fn is_fresh(&self, id: SymbolId) -> bool {
        let (entity, uses) = (self.unit.program.entity(id), &self.unit.uses);
        let is_raised = |call| self.raised.iter().any(|one| one.extent.contains(call));
        let is_initial = |call| {
            entity.initializer.as_ref().is_some_and(|value| value.extent.contains(call))
                && uses.changes_within(id, entity.scope).len() == 1
        };
        uses.allocations_of(id).iter().any(|one| is_raised(one.call) || is_initial(one.call))
    }

    fn tests_for_null(&self, test: &Expr) -> bool {
        let is_block =
            |term: &Expr| self.unit.program.variable_of(term).is_some_and(|id| self.is_fresh(id));
        match &test.kind {
            ExprKind::Binary(BinaryOp::Or, a, b) => {
                self.tests_for_null(a) && self.tests_for_null(b)
            }
            _ => test.null_tested().is_some_and(is_block),
        }
    }
}
