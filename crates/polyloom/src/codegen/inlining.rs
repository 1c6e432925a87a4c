//! Calls of small helpers as values, so that their choices can become selects.

use crate::ir::region::{FunctionId, Helper, Region};
use crate::ir::syntax;
use crate::ir::tree::{Expr, Stmt, StmtKind, UnaryOp};
use crate::loops::{Op, Value};

/// The most nodes that a call may grow to.
const LARGEST: usize = 120;

/// The value of a call whose arguments have no side effects, if the helper only tests and returns
/// arithmetic on its parameters.
pub fn call(region: &Region, id: FunctionId, arguments: &[Value]) -> Option<Value> {
    let helper = &region.helpers[id.0];
    if !helper.is_portable || helper.parameters.len() != arguments.len() {
        return None;
    }
    let arguments = helper.parameters.iter().zip(arguments);
    let arguments = arguments.map(|(&id, argument)| argument.converted(&region.symbol(id).ty));
    let call = Call { helper, arguments: arguments.collect::<Option<_>>()? };
    call.returned(&helper.body).filter(|inlined| size(inlined) <= LARGEST)
}

fn size(value: &Value) -> usize {
    let subscripts = value.address().map_or(0, |address| 2 * address.coordinates.len());
    1 + subscripts + value.operands.iter().map(size).sum::<usize>()
}

struct Call<'c> {
    helper: &'c Helper,
    arguments: Vec<Value>,
}

impl Call<'_> {
    fn returned(&self, body: &[Stmt]) -> Option<Value> {
        let (first, rest) = body.split_first()?;
        let result = &self.helper.result;
        let value = |expr: &Expr| self.substituted(&Value::as_written(expr).ok()?);
        match &first.kind {
            StmtKind::Return(Some(returned)) => value(returned)?.converted(result),
            // A narrower result would not be the type of a `?:`.
            StmtKind::If(test, yes, no) if result.bytes()? >= 4 && rest.len() < LARGEST => {
                let yes = self.returned(syntax::as_list(yes))?;
                let no = self.returned(no.as_deref().map_or(rest, syntax::as_list))?;
                Some(Op::Conditional.of([value(test)?, yes, no], result))
            }
            _ => None,
        }
    }

    fn substituted(&self, value: &Value) -> Option<Value> {
        let operands =
            || value.operands.iter().map(|it| self.substituted(it)).collect::<Option<Vec<_>>>();
        match &value.op {
            Op::Variable(symbol) => {
                let at = self.helper.parameters.iter().position(|parameter| parameter == symbol)?;
                Some(self.arguments[at].clone())
            }
            // A name may mean something else at the call.
            Op::Integer(_, text) | Op::Constant(text) => text
                .starts_with(|c: char| c.is_ascii_digit() || c == '.')
                .then(|| value.op.clone().of([], &value.ty)),
            Op::Cast(_) => operands()?[0].converted(&value.ty),
            Op::Unary(UnaryOp::Deref | UnaryOp::Address) => None,
            Op::Unary(_) | Op::Binary(_) | Op::Conditional | Op::Library { .. } => {
                Some(value.op.clone().of(operands()?, &value.ty))
            }
            _ => None,
        }
    }
}
