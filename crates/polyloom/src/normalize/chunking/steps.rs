//! The tree of a chunk: a loop whose iterations each take one period of the time loop's steps.
//!
//! ```c
//! for (long long turn = 0; turn < turns; turn++) {
//!   { const int t = (int)(first_step + 2 * turn);      /* the work */ }
//!   { const int t = (int)(first_step + 2 * turn + 1);  /* the work */ }
//! }
//! ```

use crate::diag::Span;
use crate::ir::region::{Storage, SymbolId};
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Extent, Stmt, StmtKind};
use crate::normalize::Context;
use crate::normalize::rotation::Rotation;

pub struct Steps {
    pub(super) counter: SymbolId,
    /// The name of its type.
    pub(super) type_name: String,
    pub(super) rises: bool,
    /// Whether the work names the counter.
    pub(super) uses_counter: bool,
    pub(super) period: usize,
    /// Present if the swaps of a period can be followed.
    pub(super) rotation: Option<Rotation>,
    /// Of the counter's first value, the number of periods, and the counter of those.
    pub(super) names: [String; 3],
    /// The time loop's body.
    pub(super) body: Extent,
    /// What the added nodes stand for.
    pub(super) span: Span,
}

impl Steps {
    /// The swaps that the new loop can lose, by its body.
    pub fn swaps(&self) -> Option<(Extent, Rotation)> {
        Some((self.body, self.rotation.clone()?))
    }

    pub(in crate::normalize) fn repeat(&self, context: &mut Context, work: &[Stmt]) -> Stmt {
        let (span, ty, wide) =
            (self.span, context.site.entity(self.counter).ty.decayed(), context.counter_type());
        let [first, turns, turn] = self.names.clone().map(Some);
        let first = context.add(first, ty.clone(), Storage::Local, span);
        let turns = context.add(turns, wide.clone(), Storage::Local, span);
        let turn = context.add(turn, wide.clone(), Storage::Region, span);
        let (sum, sign) = (
            context.site.unit.target.common(&ty, &wide),
            if self.rises { BinaryOp::Add } else { BinaryOp::Sub },
        );
        let taken = match self.period {
            1 => turn.clone(),
            period => context.integer(period, span).joined(BinaryOp::Mul, turn.clone(), wide),
        };
        let start = first.joined(sign, taken, sum.clone());
        let counter = Expr::at(ExprKind::Variable(self.counter), ty.clone(), span);
        let phases = (0..self.period).map(|phase| {
            let value = match phase {
                0 => start.clone(),
                _ => start.clone().joined(sign, context.integer(phase, span), sum.clone()),
            };
            let own = self
                .uses_counter
                .then(|| Context::declaration(&counter, value.cast(&self.type_name, ty.clone())));
            Stmt::made(StmtKind::Block(own.into_iter().chain(work.iter().cloned()).collect()), span)
        });
        let body =
            Stmt { extent: self.body, ..Stmt::made(StmtKind::Block(phases.collect()), span) };
        context.counting_loop(turn, turns, body)
    }
}
