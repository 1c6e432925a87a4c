//! Variables that advance steadily although an inner loop runs them up to an end of their own.
//!
//! ```c
//! for (y = 0; y < h; y++) {
//!   const char *end = in + 3 * w;
//!   for (; in < end; in += 3) *out++ = in[1];    /* each row adds 3 * w to `in`, and w to `out` */
//! }
//! ```
//!
//! One iteration is followed with each variable at a free coordinate. What it adds must not depend
//! on those.

use super::Loop;
use super::induction::{advance_in, initialize, usual_trips};
use crate::ir::region::SymbolId;
use crate::ir::syntax;
use crate::ir::tree::{Stmt, StmtKind};
use crate::model::evaluate::{Evaluator, Value};
use crate::model::symbolic::{Polynomial, Scoped, sets};
use crate::model::writes::Writes;
use polyloom_isl::Dim;

/// Each takes a coordinate.
const MOST_CURSORS: usize = 6;

impl Loop<'_> {
    /// What an iteration adds to each of the variables. The loop's writes must have been forgotten.
    pub(super) fn advances_of_cursors(
        &self,
        ev: &mut Evaluator,
        starts: &[(SymbolId, Value)],
    ) -> Option<Vec<Polynomial>> {
        let is_plain = starts.len() <= MOST_CURSORS
            && self.body.has_loop()
            && !syntax::breaks(self.body)
            && !syntax::continues(self.body)
            && self.condition.is_none_or(|test| {
                !syntax::mentions(test, &starts.iter().map(|it| it.0).collect())
            });
        is_plain.then_some(())?;
        let (depth, free) = (ev.cx.depth(), ev.cx.domain().add_dims(Dim::Set, starts.len()));
        ev.cx.nest_mut().set_domain(free.clone());
        let mut advances = vec![ev.cx.constant(0); starts.len()];
        let step = self.step.map(|step| Stmt::made(StmtKind::Expr(step.clone()), step.span));
        for stmt in syntax::as_list(self.body).iter().chain(&step) {
            for (at, ((symbol, start), advance)) in starts.iter().zip(&advances).enumerate() {
                let offset = advance.add(&sets::coordinate(&free, depth + at).into());
                ev.bind(*symbol, start.moved(offset), true);
            }
            for ((symbol, _), advance) in starts.iter().zip(&mut advances) {
                *advance = advance.add(&ev.aside(|ev| gain(ev, stmt, *symbol))?);
            }
            follow(ev, stmt);
        }
        advances.iter().map(|it| (!it.varies()).then(|| it.at_depth(depth))).collect()
    }
}

/// What a statement adds to a variable.
fn gain(ev: &mut Evaluator, stmt: &Stmt, symbol: SymbolId) -> Option<Polynomial> {
    let StmtKind::For { init, .. } = &stmt.kind else {
        ev.forget(&Writes::of([stmt]));
        return advance_in(ev, stmt, symbol);
    };
    let counted =
        ev.aside(|ev| initialize(ev, init).and_then(|()| Loop::of(stmt)?.counted(ev, false)));
    match counted
        .filter(|it| it.iterator == symbol && !Writes::of(init).counts.contains_key(&symbol))
    {
        Some(counted) => {
            let is_whole = !stmt.children().into_iter().any(syntax::breaks)
                && !Loop::of(stmt)?.condition.is_some_and(syntax::has_side_effects);
            let trips = is_whole.then(|| usual_trips(&mut ev.cx, &counted))??;
            counted.gain(&mut ev.cx, &trips)
        }
        None => advance_in(ev, stmt, symbol),
    }
}

/// Takes the values that a plain assignment gives, and forgets what any other statement writes.
fn follow(ev: &mut Evaluator, stmt: &Stmt) {
    if ev.attempt(|ev| initialize(ev, std::slice::from_ref(stmt))).is_none() {
        let writes = Writes::of([stmt]);
        writes.symbols().into_iter().for_each(|symbol| ev.bind(symbol, Value::Unknown, true));
    }
}
