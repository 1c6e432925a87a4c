//! The sizes of a nest that can be read just before it, for a nest that has no model to name them.

use super::preprocess::lex::join;
use super::unit::Unit;
use crate::diag::Span;
use crate::ir::region::SymbolId;
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt, StmtKind};
use itertools::Itertools;

const MOST_BOUNDS: usize = 12;

impl Unit {
    /// The offset of the first loop in a span, and the integers that the loops there do not change, each
    /// with a name and as C. Their bounds come first. Absent if no statement can be put before that loop.
    pub fn bounds_in(&self, span: Span) -> Option<(usize, Vec<(String, String)>)> {
        let (stream, extent) = (&self.stream, self.stream.extent_of(span));
        let mut loops = Vec::new();
        self.program.functions[self.function_at(extent.start)?].body.each_statement(&mut |stmt| {
            loops.extend((stmt.is_loop() && extent.contains(stmt.extent)).then_some(stmt))
        });
        let first = *loops.first()?;
        let start = first.extent.start;
        let is_bare = stream.pragmas_in(first.extent).iter().all(|it| it.before != start);
        let is_within_others = stream
            .pragmas
            .iter()
            .any(|it| it.before <= start && it.words.iter().any(|word| word.is("collapse")));
        (is_bare && !is_within_others && stream.is_boundary(start)).then_some(())?;

        let is_fixed = |id: SymbolId| {
            let entity = self.program.entity(id);
            entity.scope.start < start
                && entity.storage().is_some()
                && !entity.ty.is_volatile
                && self.program.is_visible(id, first.extent)
                && self.uses.changes_within(id, extent).is_empty()
        };
        // Only the first test is certain to run, so only its pointers are known to be valid.
        let mut followed = Vec::new();
        if let Some(test) = condition(first).filter(|it| !it.any(&mut branches)) {
            test.walk(&mut |node| followed.extend(record_of(node)));
        }
        let mut bounds = Vec::new();
        let mut add = |node: &Expr| {
            let id = node.variable().or(record_of(node).filter(|it| followed.contains(it)));
            let is_number = node.ty.as_integer().is_some() && !node.ty.is_volatile;
            let tokens = stream.slice(node.extent);
            if is_number
                && id.is_some_and(is_fixed)
                && !tokens.iter().any(|it| self.is_macro(&it.text))
            {
                let name = tokens.iter().filter(|it| it.is_word()).map(|it| &it.text).join("_");
                bounds.push((name, join(tokens)));
            }
        };
        loops.iter().filter_map(|it| condition(it)).for_each(|test| test.walk(&mut add));
        loops.iter().for_each(|stmt| stmt.walk(&mut add));
        let bounds = bounds.into_iter().unique().take(MOST_BOUNDS).collect();
        Some((stream.tokens[start].span.start, bounds))
    }
}

fn condition(stmt: &Stmt) -> Option<&Expr> {
    let StmtKind::For { condition, .. } = &stmt.kind else { return None };
    condition.as_ref()
}

fn branches(node: &Expr) -> bool {
    matches!(
        node.kind,
        ExprKind::Conditional(..) | ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..)
    )
}

/// The variable of which a node is a member, directly or by way of a pointer.
fn record_of(node: &Expr) -> Option<SymbolId> {
    matches!(node.kind, ExprKind::Member { .. }).then(|| node.operands().first()?.variable())?
}
