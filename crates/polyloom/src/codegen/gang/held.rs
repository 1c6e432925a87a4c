//! An element that an iteration always writes, and touches more than once, is held in a variable.
//!
//! ```c
//! p[i].x += p[i].v;                      /* becomes */    x = p[i].x;  x += p[i].v;
//! if (p[i].x > 1) p[i].x -= 1;                            if (x > 1) x -= 1;  p[i].x = x;
//! ```
//!
//! That leaves one load and one store, neither of them under a mask.

use super::builder::{Builder, lane_type};
use super::groups::are_distinct;
use super::repeats::hidden_accesses;
use crate::ir::tree::BinaryOp;
use crate::loops::{Code, Kind, Op, Stmt, Value};
use itertools::Itertools;

/// Their variables would not stay in registers.
const MOST_HELD: usize = 24;

impl Builder<'_> {
    /// The loop's whole body.
    pub fn iteration(&mut self) -> Option<()> {
        let (mut body, mut held) = (self.source.body.to_vec(), Vec::new());
        for place in self.worth_holding() {
            let name = self.load(&place).and_then(|it| self.named(it))?;
            body.iter_mut().for_each(|it| replace(it, &place, &name));
            held.push((place, self.variables.key(&name)?));
        }
        self.statements(&body)?;
        for (place, key) in held {
            let value = self.read(key)?;
            let value = self.kept(value);
            self.store(&place, value)?;
        }
        Some(())
    }

    fn worth_holding(&self) -> Vec<Value> {
        let (body, mut all) = (self.source.body, Vec::new());
        for value in body.iter().flat_map(Stmt::values) {
            value.visit(&mut |it| all.extend(it.address().map(|address| (address, it))));
        }
        let hidden = hidden_accesses(self.source);
        let is_worth = |place: &&Value| {
            let Op::Element(own) = &place.op else { return false };
            let kin = all.iter().filter(|it| it.0.array == own.array).map(|it| it.1);
            let (same, others): (Vec<_>, Vec<_>) = kin.partition(|it| it == place);
            own.storage.is_none()
                && place.operands.is_empty()
                && lane_type(&place.ty).is_some()
                && !self.is_uniform(place)
                && !self.ordered.contains(&own.array)
                && hidden.iter().all(|it| it.array != own.array)
                && same.len() > 1
                && same.iter().all(|it| it.ty.is_same_as(&place.ty))
                && others.iter().all(|it| are_distinct(place, it))
        };
        let mut found: Vec<Value> = Vec::new();
        for place in body.iter().flat_map(always_written).filter(is_worth) {
            found.extend((!found.contains(place)).then(|| place.clone()));
        }
        found.truncate(MOST_HELD);
        found
    }
}

fn always_written(stmt: &Stmt) -> Vec<&Value> {
    match &stmt.kind {
        Kind::Leaf(_, code) => written_by_all(code),
        Kind::Scope(_) | Kind::Block | Kind::At(_) | Kind::Unrolled => {
            stmt.body.iter().flat_map(always_written).collect()
        }
        _ => Vec::new(),
    }
}

/// Jumps lie only in loops, which may not run.
fn written_by_all(body: &[Code]) -> Vec<&Value> {
    let each = body.iter().flat_map(|code| match code {
        Code::Evaluate(value) => written_by(value),
        Code::Block(inner) => written_by_all(inner),
        Code::If(_, yes, no) => {
            let other = written_by_all(no);
            written_by_all(yes).into_iter().filter(|it| other.contains(it)).collect_vec()
        }
        _ => Vec::new(),
    });
    each.collect()
}

fn written_by(value: &Value) -> Vec<&Value> {
    match value.op {
        Op::Assign(_) | Op::Step { .. } | Op::Binary(BinaryOp::Comma) => {
            value.target().into_iter().chain(value.operands.iter().flat_map(written_by)).collect()
        }
        _ => Vec::new(),
    }
}

fn replace(stmt: &mut Stmt, place: &Value, name: &Value) {
    if let Kind::Leaf(_, code) = &mut stmt.kind {
        let mut change = |it: &mut Value| {
            if it == place {
                *it = name.clone();
            }
        };
        code.iter_mut().for_each(|it| it.rewrite(&mut change));
    }
    stmt.body.iter_mut().for_each(|it| replace(it, place, name));
}
