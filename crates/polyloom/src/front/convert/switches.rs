//! A `switch` whose cases do not fall through, as a chain of `if` statements.

use super::{Converter, MAX_STATEMENT_DEPTH};
use crate::diag::Refusal;
use crate::front::syntax::{Statement, StatementKind, Term};
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt, StmtKind};
use crate::ir::types::Integer;

/// Consecutive labels, and the statements from there to the `break`.
#[derive(Default)]
struct Arm<'s> {
    values: Vec<&'s Term>,
    is_default: bool,
    body: Vec<&'s Statement>,
}

impl Converter<'_> {
    pub(super) fn switch(
        &mut self,
        whole: &Statement,
        value: &Term,
        body: &Statement,
    ) -> Result<StmtKind, Refusal> {
        let promoted = value.ty.as_integer().map(|integer| self.site.unit.target.promote(integer));
        let fits = |case: &&Term| {
            let known = promoted.zip(self.evaluator().value(case));
            known.is_some_and(|(ty, value)| (Integer::min(ty)..=Integer::max(ty)).contains(&value))
        };
        // The loops of different cases are better off in regions of their own.
        let arms = arms(body).filter(|arms| {
            let values = || arms.iter().flat_map(|arm| &arm.values);
            let is_short = self.statement_depth + values().count() < MAX_STATEMENT_DEPTH;
            is_short && values().all(fits) && !value.has_effect() && !body.has_loop()
        });
        let Some(mut arms) = arms else {
            let reason =
                "this `switch` holds a loop, falls through, or has an unusual value or case";
            return Err(self.refusal(whole.extent, reason, "write it with `if` and `else`"));
        };
        arms.sort_by_key(|arm| arm.is_default);
        let span = self.stream.span(whole.extent);
        let boxed = |kind| Box::new(Stmt { kind, span, label: None });
        let mut chain = None;
        for arm in arms.iter().rev() {
            self.statement_depth += arms.len();
            let block = self.statements(arm.body.iter().copied());
            self.statement_depth -= arms.len();
            let block = StmtKind::Block(block?);
            chain = Some(match self.selects(arm, value)? {
                Some(test) => StmtKind::If(test, boxed(block), chain.map(boxed)),
                None => block,
            });
        }
        Ok(chain.unwrap_or(StmtKind::Block(Vec::new())))
    }

    /// The condition under which an arm runs. The default has none.
    fn selects(&mut self, arm: &Arm, value: &Term) -> Result<Option<Expr>, Refusal> {
        let (int, mut test) = (self.site.unit.target.int(), None);
        for case in arm.values.iter().filter(|_| !arm.is_default) {
            let (left, right) = (self.expr(value)?, self.expr(case)?);
            let mut join = |op, left, right| {
                self.node(ExprKind::Binary(op, Box::new(left), Box::new(right)), &int, case.extent)
            };
            let equals = join(BinaryOp::Eq, left, right);
            test = Some(match test {
                Some(earlier) => join(BinaryOp::Or, earlier, equals),
                None => equals,
            });
        }
        Ok(test)
    }
}

fn arms(body: &Statement) -> Option<Vec<Arm<'_>>> {
    let StatementKind::Block(statements) = &body.kind else { return None };
    let mut arms: Vec<Arm> = Vec::new();
    let mut is_closed = true;
    for mut statement in statements {
        if matches!(statement.kind, StatementKind::Case(..)) {
            is_closed.then(|| arms.push(Arm::default()))?;
        } else if is_closed {
            return None;
        }
        let arm = arms.last_mut()?;
        while let StatementKind::Case(value, inner) = &statement.kind {
            arm.values.extend(value);
            arm.is_default |= value.is_none();
            statement = inner;
        }
        let is_last = |last: &Statement| matches!(last.kind, StatementKind::Break) || leaves(last);
        // A block that does not end the arm keeps its braces, and so its names to itself.
        let mut parts = match &statement.kind {
            StatementKind::Declaration(..) => return None,
            StatementKind::Block(inner) if inner.last().is_some_and(is_last) => {
                inner.iter().collect()
            }
            _ => vec![statement],
        };
        let breaks = parts.pop_if(|last| matches!(last.kind, StatementKind::Break)).is_some();
        is_closed = breaks || parts.last().is_some_and(|last| leaves(last));
        (!parts.iter().any(|part| breaks_out(part))).then_some(())?;
        arm.body.extend(parts);
    }
    Some(arms)
}

fn leaves(statement: &Statement) -> bool {
    matches!(statement.kind, StatementKind::Continue | StatementKind::Return(_))
}

fn breaks_out(statement: &Statement) -> bool {
    match statement.kind {
        StatementKind::Break => true,
        StatementKind::Switch(..) => false,
        _ => statement.children().into_iter().any(breaks_out),
    }
}
