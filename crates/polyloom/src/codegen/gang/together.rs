//! The first iterations of a loop whose end varies, which all lanes run, and so need no mask.
//!
//! ```c
//! while (n < most) { z = f(z); if (z > 4) break; n++; }
//! /* becomes */
//! for (;;) { old = z; if (!all(n < most)) break; z = f(z); if (any(z > 4)) break; n++; }
//! z = old;    /* and then the loop with masks, which repeats the iteration that was cut short */
//! ```
//!
//! So nothing before the last exit may store to memory.

use super::branches::values;
use super::builder::{Builder, likely};
use super::jumps;
use crate::ir::tree::UnaryOp;
use crate::loops::{Code, Op, Value};
use itertools::Itertools;

/// A part of an iteration.
pub enum Piece {
    Work(Code),
    /// The loop goes on where this test holds.
    Exit(Value),
}

/// `None` if a jump lies deeper in the body than in one `if`, or is no `break`.
pub fn pieces(body: &[Code]) -> Option<Vec<Piece>> {
    let ends = |arm: &[Code]| jumps::always_jumps(arm) && !arm.iter().any(jumps::continues);
    let mut all = Vec::new();
    for code in body {
        match code {
            _ if !jumps::breaks(code) && !jumps::continues(code) => {
                all.push(Piece::Work(code.clone()))
            }
            Code::Block(inner) => all.extend(pieces(inner)?),
            Code::If(test, yes, no) if ends(yes) => {
                all.push(Piece::Exit(Op::Unary(UnaryOp::Not).of([test.clone()], &Value::int())));
                all.extend(pieces(no)?);
            }
            Code::If(test, yes, no) if ends(no) => {
                all.push(Piece::Exit(test.clone()));
                all.extend(pieces(yes)?);
            }
            _ => return None,
        }
    }
    Some(all)
}

fn values_of(pieces: &[Piece]) -> Vec<&Value> {
    let each = pieces.iter().flat_map(|piece| match piece {
        Piece::Work(code) => values(std::slice::from_ref(code)).collect(),
        Piece::Exit(test) => vec![test],
    });
    each.collect()
}

fn until_the_last_exit(pieces: &[Piece]) -> &[Piece] {
    &pieces[..pieces.iter().rposition(|it| matches!(it, Piece::Exit(_))).map_or(0, |at| at + 1)]
}

impl Builder<'_> {
    pub fn may_run_together(&self, pieces: &[Piece]) -> bool {
        let stores = |it: &Value| {
            let is_own = |it: &Value| !it.is_in_array() && it.ty.is_arithmetic();
            let is_variable = |it: &Value| {
                is_own(it) && (matches!(it.op, Op::Variable(_)) || self.variables.key(it).is_some())
            };
            it.target().is_some_and(|it| !is_variable(it))
                || matches!(it.op, Op::Library { stores: true, .. })
                || matches!(it.op, Op::Helper(id) if self.helper_stores(id))
        };
        // Each loop inside would double the code again.
        let is_nest = |it: &Piece| matches!(it, Piece::Work(code) if code.has_loop());
        self.masks.is_empty()
            && !pieces.iter().any(is_nest)
            && !values_of(until_the_last_exit(pieces)).iter().any(|it| it.any(&stores))
    }

    fn helper_stores(&self, id: crate::ir::region::FunctionId) -> bool {
        !self.source.indexer.scop.region.helpers[id.0].summary.effects.writes.is_empty()
    }

    /// The loop is taken to run so many `trips`.
    pub fn together(&mut self, pieces: &[Piece], trips: usize) -> Option<()> {
        let early = self.variables.targets(values_of(until_the_last_exit(pieces)));
        let mut saved = Vec::new();
        for key in early {
            let copy = self.read(key).and_then(|it| self.named(it))?;
            saved.push((key, self.variables.key(&copy)?));
        }
        let copies = saved.iter().map(|it| it.1);
        let assigned = copies.chain(self.variables.targets(values_of(pieces))).collect_vec();
        self.forget_before_loop(&assigned);
        let body = self.capture_code(|this| {
            for &(key, copy) in &saved {
                this.read(key).and_then(|it| this.assign(copy, it))?;
            }
            pieces.iter().try_for_each(|piece| match piece {
                Piece::Work(code) => this.block(std::slice::from_ref(code)),
                Piece::Exit(test) => {
                    let test = this.condition(test)?;
                    let all = test.always.clone().or_else(|| this.all(&test.parts))?;
                    this.emit(Code::If(likely(all), Vec::new(), vec![Code::Break]));
                    Some(())
                }
            })
        })?;
        let test = Some(Op::Trips(trips).of([Value::number(1)], &Value::int()));
        self.emit(Code::While { test, step: None, body });
        self.forget(&assigned);
        for (key, copy) in saved {
            self.read(copy).and_then(|it| self.assign(key, it))?;
        }
        Some(())
    }
}
