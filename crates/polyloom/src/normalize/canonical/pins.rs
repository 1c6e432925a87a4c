//! A variable that had one small value in a real run becomes that constant, behind a test.
//!
//! ```c
//! for (i = 0; i < n; i++)          →     Require(step == 1)
//!   y[i] = x[i * step];                  for (i = 0; i < n; i++) y[i] = x[i * 1];
//! ```

use super::Pass;
use super::edit::{self, binary, literal};
use crate::ir::tree::{BinaryOp, Stmt};
use std::collections::BTreeMap;

pub(super) fn run(pass: &mut Pass, body: &mut Vec<Stmt>, constants: &BTreeMap<String, i64>) {
    let (mut values, mut tests) = (BTreeMap::new(), Vec::new());
    for id in edit::mentioned(body) {
        let (variable, symbol) = (pass.variable(id), pass.region.symbol(id));
        let range = variable.ty.as_integer().map(|it| it.min()..=it.max());
        let value = constants.get(&symbol.name).map(|&it| i128::from(it));
        let value = value.filter(|it| {
            i32::try_from(*it).is_ok() && range.is_some_and(|range| range.contains(it))
        });
        let is_fixed = pass.is_fixed(&variable, &pass.changing) && !pass.addressed.contains(&id);
        let Some(value) =
            value.filter(|_| is_fixed).and_then(|it| edit::converted(literal(it), &variable.ty))
        else {
            continue;
        };
        tests.push(binary(variable, BinaryOp::Eq, value.clone()));
        values.insert(id, value);
    }
    if let Some(premise) = edit::require(tests, pass.source.span) {
        edit::substitute(body, &values);
        body.insert(0, premise);
        pass.changes += 1;
    }
}
