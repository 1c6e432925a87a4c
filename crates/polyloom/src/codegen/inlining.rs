//! Calls of small helpers as expressions.

use super::trees::{converted, made, with_operands};
use crate::ir::region::{FunctionId, Helper, Region};
use crate::ir::tree::{Callee, Expr, ExprKind, Stmt, StmtKind, UnaryOp};

use crate::model::syntax;

/// The most nodes that a call may grow to.
const LARGEST: usize = 120;

/// The value of a call whose arguments have no side effects, if the helper only tests and returns
/// arithmetic on its parameters.
pub fn call(region: &Region, id: FunctionId, arguments: &[Expr]) -> Option<Expr> {
    let helper = &region.helpers[id.0];
    if !helper.is_portable || helper.parameters.len() != arguments.len() {
        return None;
    }
    let arguments = helper.parameters.iter().zip(arguments);
    let arguments = arguments.map(|(&id, argument)| converted(argument, &region.symbol(id).ty));
    let inlined =
        Call { helper, arguments: arguments.collect::<Option<_>>()? }.returned(&helper.body)?;
    let mut size = 0;
    inlined.walk(&mut |_| size += 1);
    (size <= LARGEST).then_some(inlined)
}

struct Call<'c> {
    helper: &'c Helper,
    arguments: Vec<Expr>,
}

impl Call<'_> {
    fn returned(&self, body: &[Stmt]) -> Option<Expr> {
        let (first, rest) = body.split_first()?;
        let result = &self.helper.result;
        match &first.kind {
            StmtKind::Return(Some(value)) => converted(&self.value(value)?, result),
            // A narrower result would not be the type of a `?:`.
            StmtKind::If(test, yes, no) if result.bytes()? >= 4 && rest.len() < LARGEST => {
                let yes = self.returned(syntax::as_list(yes))?;
                let no = self.returned(no.as_deref().map_or(rest, syntax::as_list))?;
                let [test, yes, no] = [self.value(test)?, yes, no].map(Box::new);
                Some(made(ExprKind::Conditional(test, yes, no), result))
            }
            _ => None,
        }
    }

    fn value(&self, expr: &Expr) -> Option<Expr> {
        match &expr.kind {
            ExprKind::Variable(symbol) => {
                let at = self.helper.parameters.iter().position(|parameter| parameter == symbol)?;
                Some(self.arguments[at].clone())
            }
            // A name may mean something else at the call.
            ExprKind::Integer(_, text) | ExprKind::Constant(text) => text
                .starts_with(|c: char| c.is_ascii_digit() || c == '.')
                .then(|| made(expr.kind.clone(), &expr.ty)),
            ExprKind::Cast(_, operand) => converted(&self.value(operand)?, &expr.ty),
            ExprKind::Unary(UnaryOp::Deref | UnaryOp::Address, _)
            | ExprKind::Call(Callee::Helper(_), _) => None,
            _ => {
                let mut is_whole = true;
                let changed = with_operands(expr, |operand| {
                    let value = self.value(operand);
                    is_whole &= value.is_some();
                    value
                });
                changed.filter(|_| is_whole)
            }
        }
    }
}
