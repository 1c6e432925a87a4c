//! Loops that gcc must not vectorize.
//!
//! gcc 12 gathers loads such as `a[2 * j]` and `a[2 * j + 1]` into one group. If they stand under
//! a test, it may give their lanes the wrong masks or the wrong order. Writing out a short loop makes
//! such groups where the original has none.

use super::unjammed;
use crate::ir::tree::BinaryOp;
use crate::loops::{Address, Code, Index, Kind, Loop, Name, Op, RuntimeName, Stmt, Value};
use crate::model::scop::Scop;
use itertools::Itertools;

/// The barrier that the loop needs, if any.
pub fn barrier(scop: &Scop, header: &Loop, body: &[Stmt]) -> Option<RuntimeName> {
    let (peeled, named, loads, certain) = Default::default();
    let most_peeled = scop.region.dialect.most_peeled.into();
    let mut found = Guarded { header, most_peeled, peeled, named, loads, certain };
    found.statements(body, false)?;
    let masked = found.loads.iter().copied().filter(|it| !found.certain.contains(it));
    let strided = masked.filter(|it| found.is_strided(scop, it));
    // The fields of a struct are arrays of their own.
    let groups = strided.into_group_map_by(|it| scop.array(it.array).symbol.ok_or(it.array));
    let is_repeated = |address: &&Address| {
        let mut coordinates = address.coordinates.iter().map(|it| found.resolved(it));
        coordinates.any(|it| found.peeled.iter().any(|counter| it.mentions(counter)))
    };
    let is_group = |all: &Vec<&Address>| !all.iter().all_equal() || all.iter().any(is_repeated);
    (header.shared_levels < 2 && groups.values().any(is_group)).then_some("PL_SCALAR")
}

/// The loads that only some iterations of a loop make.
struct Guarded<'a> {
    header: &'a Loop,
    most_peeled: i128,
    /// The counters of the short loops inside it, and the subscripts that have names there.
    peeled: Vec<&'a Name>,
    named: Vec<&'a (Name, Index)>,
    loads: Vec<&'a Address>,
    /// What every iteration touches needs no mask.
    certain: Vec<&'a Address>,
}

impl<'a> Guarded<'a> {
    /// `None` if an inner loop remains, around which gcc makes no masks.
    fn statements(&mut self, body: &'a [Stmt], is_guarded: bool) -> Option<()> {
        body.iter().try_for_each(|stmt| {
            let mut is_guarded = is_guarded;
            match &stmt.kind {
                Kind::For(inner) => {
                    let span = inner.last.clone().plus(-1, &inner.first).as_number()?;
                    (span.abs() / inner.step.as_number()? < self.most_peeled).then_some(())?;
                    self.peeled.push(&inner.counter);
                }
                Kind::If(tests) => {
                    is_guarded |= tests.iter().any(|it| it.mentions(&self.header.counter));
                }
                Kind::Subscripts(names) => self.named.extend(names),
                Kind::Leaf(_, code) => self.code(code, is_guarded),
                _ => {}
            }
            self.statements(&stmt.body, is_guarded)
        })
    }

    fn code(&mut self, body: &'a [Code], is_guarded: bool) {
        for code in body {
            match code {
                Code::Block(inner) => self.code(inner, is_guarded),
                Code::If(test, yes, no) => {
                    self.value(test, is_guarded);
                    [yes, no].into_iter().for_each(|arm| self.code(arm, true));
                }
                _ => {
                    let is_guarded = is_guarded || code.has_loop();
                    code.values().into_iter().for_each(|it| self.value(it, is_guarded));
                }
            }
        }
    }

    fn value(&mut self, value: &'a Value, is_guarded: bool) {
        let list = if is_guarded { &mut self.loads } else { &mut self.certain };
        list.extend(value.address());
        let skips = matches!(value.op, Op::Conditional | Op::Binary(BinaryOp::And | BinaryOp::Or));
        for (at, operand) in value.operands.iter().enumerate() {
            if is_guarded && at == 0 && value.op == Op::Assign(None) {
                operand.operands.iter().for_each(|subscript| self.value(subscript, true));
            } else {
                self.value(operand, is_guarded || skips && at > 0);
            }
        }
    }

    fn resolved(&self, index: &Index) -> Index {
        index.substituted(&|name| self.named.iter().find(|it| it.0 == *name).map(|it| it.1.clone()))
    }

    /// Whether the loop moves it by a constant, and not just to the neighbouring number.
    fn is_strided(&self, scop: &Scop, address: &Address) -> bool {
        let Loop { counter, step, .. } = self.header;
        let next = Index::variable(counter).plus(1, step);
        let stride = |coordinate: &Index| {
            let here = self.resolved(coordinate);
            let there = here.substituted(&|name| (name == counter).then(|| next.clone()));
            there.plus(-1, &here).as_number()
        };
        let strides: Option<Vec<i128>> = address.coordinates.iter().map(stride).collect();
        let Some((last, outer)) = strides.as_deref().and_then(<[_]>::split_last) else {
            return false;
        };
        let dense = i128::from(!unjammed::is_field(scop, address.array, &address.suffix));
        last.abs() > dense || outer.iter().any(|&it| it != 0)
    }
}
