//! The forms of updates that run in another order.

use super::actions::Run;
use super::printer::Printer;
use super::source::{Binding, Source, binary_token};
use crate::ir::tree::{ExprKind, StmtKind};
use crate::ir::types::{Integer, Rank, Type, TypeKind};
use crate::model::reduction::{Operator, Update};
use crate::model::syntax::alone;
use polyloom_isl::Result;

/// The unsigned type in which a total is computed, if its own could overflow in another order.
pub fn wrapping(operator: Operator, total: &Type) -> Option<String> {
    let own =
        total.as_integer().filter(|_| matches!(operator, Operator::Sum | Operator::Product))?;
    let unsigned = Integer { rank: own.rank.max(Rank::Int), signed: false, ..own };
    Type::plain(TypeKind::Integer(unsigned)).specifier()
}

/// Whether the update as written could overflow in another order.
fn may_overflow(update: &Update) -> bool {
    let total = &update.target.ty;
    let wraps = total.as_integer().is_some_and(|own| {
        let mut terms = update.terms.iter().filter_map(|(_, term)| term.as_ref()?.ty.as_integer());
        !own.signed && own.rank >= Rank::Int && terms.all(|term| term.bits <= own.bits)
    });
    !wraps && wrapping(update.operator, total).is_some()
}

/// Whether the statement must print as [`update`] has it, and not be reshaped for vectors.
pub fn has_own_form(printer: &Printer, run: &Run) -> bool {
    let updates = run.statement.unordered_updates(printer.scop);
    updates.iter().any(|one| may_overflow(one) || one.is_exact() && one.operator.is_extreme())
}

/// The update in a form that cannot overflow and has no branch, unless it is written in one.
pub fn update(source: &Source, update: &Update) -> Result<Option<String>> {
    let target = || source.expression(update.target, Binding::Prefix);
    // Compilers see a minimum or maximum only where both copies of the term are the same text.
    if let [(comparison, Some(term))] = update.terms[..]
        && update.operator.is_extreme()
        && update.is_exact()
    {
        let (term, comparison) = (source.expression(term, Binding::Sum)?, binary_token(comparison));
        return Ok(Some(format!("{0} = {term} {comparison} {0} ? {term} : {0};", target()?)));
    }
    if let StmtKind::If(test, yes, _) = &update.code.kind
        && let StmtKind::Expr(assignment) = &alone(yes).kind
        && let ExprKind::Assign(_, _, value) = &assignment.kind
    {
        let (test, value) =
            (source.expression(test, Binding::Or)?, source.expression(value, Binding::Or)?);
        return Ok(Some(format!("{0} = {test} ? {value} : {0};", target()?)));
    }
    let total = &update.target.ty;
    let Some(unsigned) = wrapping(update.operator, total).filter(|_| may_overflow(update)) else {
        return Ok(None);
    };
    let mut value = format!("({unsigned}){}", target()?);
    for (operator, term) in &update.terms {
        let term = term.map(|term| source.expression(term, Binding::Prefix)).transpose()?;
        let term = term.map_or("1".into(), |term| format!("({unsigned}){term}"));
        value += &format!(" {} {term}", binary_token(*operator));
    }
    Ok(Some(format!("{} = ({})({value});", target()?, source.declaration(total, "")?)))
}
