//! Finds the gathers, and the scatters, that touch neighbouring elements in each lane: the channels of a
//! pixel, or the fields of a struct. Such a *group* moves as whole vectors, as in Nuzman, Rosen and Zaks,
//! "Auto-Vectorization of Interleaved Data for SIMD".
//!
//! Its loads move up to the first of them, and its stores down to the last. Where the fields of a struct
//! lie is a guess from the order of their names, so a test that the compiler folds confirms it.

use super::builder::{Builder, binary, bytes, likely, set};
use super::memory::address_of;
use super::ramps::both;
use super::transposes::Records;
use crate::ir::tree::{BinaryOp, UnaryOp};
use crate::ir::types::{Rank, Type, TypeKind};
use crate::loops::{Code, Kind, Op, Simd, Stmt, Value};
use itertools::Itertools;
use std::ops::Range;

/// How far apart the statements of one group may stand.
const REACH: usize = 400;

/// A gather or a scatter.
#[derive(Clone)]
struct Transfer {
    /// Its place among the statements.
    at: Range<usize>,
    register: Value,
    /// One for each lane.
    elements: Vec<Value>,
    stores: bool,
}

/// Straight code. A statement that has moved leaves an empty block, so places stay the same.
type Straight<'c> = Vec<&'c mut Code>;

impl Builder<'_> {
    pub fn group(&mut self, body: &mut [Stmt]) {
        let is_leaf = |it: &Stmt| matches!(it.kind, Kind::Leaf(..));
        for run in body.chunk_by_mut(|a, b| is_leaf(a) && is_leaf(b)) {
            let mut straight = Vec::new();
            for Stmt { kind, body, .. } in run {
                match kind {
                    Kind::Leaf(_, code) => straight.extend(code),
                    _ => self.group(body),
                }
            }
            self.group_in(straight);
        }
    }

    fn group_in(&mut self, mut code: Straight) {
        for own in &mut code {
            match own {
                // What runs where a guess fails is not worth more code.
                Code::If(test, yes, _) if test.op == Op::Likely => {
                    self.group_in(yes.iter_mut().collect())
                }
                Code::If(_, yes, no) => {
                    [yes, no].into_iter().for_each(|it| self.group_in(it.iter_mut().collect()))
                }
                Code::While { body, .. } => self.group_in(body.iter_mut().collect()),
                _ => {}
            }
        }
        let all = (0..code.len()).filter_map(|at| self.transfer(&code, at));
        let (mut stores, mut loads): (Vec<_>, Vec<_>) = all.partition(|it| it.stores);
        loads.reverse();
        for pending in [&mut loads, &mut stores] {
            while let Some(anchor) = pending.pop() {
                let members = self.members(&code, anchor.clone(), pending);
                let taken = self.replace(&mut code, &anchor, members);
                pending.retain(|it| !taken.contains(&it.at.start));
            }
        }
    }

    fn transfer(&self, code: &Straight, at: usize) -> Option<Transfer> {
        let sides = |at: usize| match &**code.get(at)? {
            Code::Evaluate(Value { op: Op::Assign(None), operands, .. }) => {
                operands.iter().collect_tuple()
            }
            _ => None,
        };
        let (target, source) = sides(at)?;
        let transfer = match (&target.op, &source.op) {
            (Op::Register(_), Op::Gather(_)) => {
                let (register, elements) = (target.clone(), source.operands.clone());
                Transfer { at: at..at + 1, register, elements, stores: false }
            }
            (Op::Element(_), Op::Lane) => {
                let register = source.operands[0].clone();
                let element = |lane: usize| {
                    let (target, source) = sides(at + lane)?;
                    let is_own = source.op == Op::Lane
                        && source.operands[0] == register
                        && source.operands[1].as_constant() == Some(lane as i128);
                    is_own.then(|| target.clone())
                };
                let elements = (0..self.shape.lanes).map(element).collect::<Option<_>>()?;
                Transfer { at: at..at + self.shape.lanes, register, elements, stores: true }
            }
            _ => return None,
        };
        let (first, vector) = (&transfer.elements[0], transfer.register.vector()?);
        let is_plain = |it: &Value| {
            matches!(&it.op, Op::Element(own) if own.storage.is_none() && own.suffix.is_empty()
                && !own.coordinates.is_empty() && !self.ordered.contains(&own.array))
                && it.ty.is_same_as(&first.ty)
        };
        (transfer.elements.iter().all(is_plain)
            && matches!(transfer.register.op, Op::Register(_))
            && vector.lanes == self.shape.lanes
            && super::builder::lane_type(&first.ty)?.is_same_as(&vector.element)
            && first.ty.as_integer().is_none_or(|it| it.rank != Rank::Bool))
        .then_some(transfer)
    }

    /// The transfers that can join the anchor, by how many elements after it they lie.
    fn members(
        &self,
        code: &Straight,
        anchor: Transfer,
        others: &[Transfer],
    ) -> Vec<(i128, Transfer)> {
        let near =
            others.iter().rev().take_while(|it| it.at.start.abs_diff(anchor.at.start) < REACH);
        let beside = near.filter_map(|other| {
            let pairs = anchor.elements.iter().zip(&other.elements);
            let offset = pairs.map(|(a, b)| self.distance(a, b)).all_equal_value().ok()??;
            let between = match anchor.stores {
                true => other.at.end..anchor.at.end,
                false => anchor.at.start..other.at.start,
            };
            (offset.abs() < 4 && offset != 0 && code[between].iter().all(|it| passes(other, it)))
                .then(|| (offset, other.clone()))
        });
        let all = beside.chain([(0, anchor.clone())]).unique_by(|it| it.0);
        all.sorted_by_key(|it| it.0).collect()
    }

    /// Puts the largest group that has a form in the anchor's place, and gives the places of its members.
    fn replace(
        &mut self,
        code: &mut Straight,
        anchor: &Transfer,
        members: Vec<(i128, Transfer)>,
    ) -> Vec<usize> {
        let windows = (1..=members.len().min(4)).rev().flat_map(|size| members.windows(size));
        for group in windows.filter(|it| it.iter().any(|it| it.0 == 0)) {
            let Some((test, fast)) = self.in_vectors(group) else { continue };
            let mut slow = Vec::new();
            for at in group.iter().flat_map(|it| it.1.at.clone()).sorted() {
                slow.push(std::mem::replace(code[at], Code::Block(Vec::new())));
            }
            *code[anchor.at.start] = match test {
                Some(test) => Code::If(likely(test), fast, slow),
                None => Code::Block(fast),
            };
            return group.iter().map(|it| it.1.at.start).collect();
        }
        Vec::new()
    }

    /// The code of a group, with the test of what it guesses.
    fn in_vectors(&mut self, group: &[(i128, Transfer)]) -> Option<(Option<Value>, Vec<Code>)> {
        let (start, first) = (group[0].0, &group[0].1);
        let fields = group.iter().map(|(at, it)| ((at - start) as usize, &it.elements[..]));
        let steps = first.elements.iter().tuple_windows().map(|(a, b)| self.distance(a, b));
        let stride = steps.into_iter().all_equal_value().ok().flatten();
        let stride = stride.and_then(|it| usize::try_from(it).ok()).filter(|it| {
            (2..=4).contains(it)
                || bytes(&first.elements[0].ty) < 4
                    && [8, 12, 16].contains(&(*it as u64 * bytes(&first.elements[0].ty)))
        });
        let records = Records { fields: fields.collect(), stride };
        // A load that spans what an earlier gang has just stored in pieces has to wait for the cache.
        (first.stores || !self.follows_stores(group)).then_some(())?;
        let registers = group.iter().map(|it| it.1.register.clone()).collect_vec();
        let fast = self.capture_code(|this| {
            if first.stores {
                return this.store_records(&records, &registers);
            }
            for (register, loaded) in registers.iter().zip(this.load_records(&records)?) {
                this.emit(set(register, this.bits(&loaded, &register.ty)));
            }
            Some(())
        })?;
        let origin = &first.elements[0];
        let guesses = records.fields[1..].iter().map(|(at, lanes)| (*at, &lanes[0]));
        let guesses = guesses.chain(stride.map(|it| (it, &first.elements[1])));
        let is_field = self.source.indexer.scop.field(origin.address()?.array).is_some();
        let tests = guesses.filter(|_| is_field).map(|(at, it)| lies_at(origin, it, at));
        Some((tests.fold(None, |all, it| both(all, Some(it))), fast))
    }

    /// Whether the loop stores to the group's array, but to none of its elements, as a wavefront does.
    fn follows_stores(&self, group: &[(i128, Transfer)]) -> bool {
        let array = |it: &Value| it.address().map(|it| it.array);
        let mut targets = Vec::new();
        for value in self.source.body.iter().flat_map(Stmt::values) {
            value.visit(&mut |it| targets.extend(it.target()));
        }
        // A row that is a parameter away has long been stored.
        let first = &group[0].1.elements[0];
        let is_near = |it: &Value| {
            let [a, b] = [it, first].map(|it| it.address().and_then(|it| it.coordinates.first()));
            a.zip(b).is_some_and(|(a, b)| a.clone().plus(-1, b).as_number().is_some())
        };
        targets.retain(|it| array(it) == array(first) && is_near(it));
        let is_own = |target: &&Value| {
            let mut elements = group.iter().flat_map(|it| &it.1.elements);
            elements.any(|it| it == *target)
        };
        !targets.is_empty() && !targets.iter().any(is_own)
    }

    /// How many elements after `from` the other lies. For fields it is a guess.
    fn distance(&self, from: &Value, to: &Value) -> Option<i128> {
        let (a, b, scop) = (from.address()?, to.address()?, self.source.indexer.scop);
        let own = scop.array(a.array);
        let apart = differences(from, to).filter(|_| from.ty.is_same_as(&to.ty))?;
        let mut moves = apart.iter().enumerate().filter(|it| *it.1 != 0);
        let elements: i128 =
            moves.try_fold(0, |sum, (at, it)| Some(sum + it * i128::from(own.stride(at)?)))?;
        let (Some(first), Some(second)) = (scop.field(a.array), scop.field(b.array)) else {
            return (a.array == b.array && own.home.as_ref()?.contiguous).then_some(elements);
        };
        (first.is_beside(&second) && (first.is_of_an_element() || elements == 0))
            .then(|| elements * first.count as i128 + second.number as i128 - first.number as i128)
    }
}

/// Between the coordinates of two elements, if all are constant.
fn differences(from: &Value, to: &Value) -> Option<Vec<i128>> {
    let (Op::Element(a), Op::Element(b)) = (&from.op, &to.op) else { return None };
    let is_alike = from.operands == to.operands
        && a.coordinates.len() == b.coordinates.len()
        && !(a.spans_rows || b.spans_rows);
    let pairs = is_alike.then(|| a.coordinates.iter().zip(&b.coordinates))?;
    pairs.map(|(a, b)| b.clone().plus(-1, a).as_number()).collect()
}

/// Whether two elements of one array are certain to differ.
pub fn are_distinct(a: &Value, b: &Value) -> bool {
    differences(a, b).is_some_and(|apart| apart.iter().any(|it| *it != 0))
}

/// The test that `other` lies so many elements after `origin`.
fn lies_at(origin: &Value, other: &Value, elements: usize) -> Value {
    let pointer = Type::plain(TypeKind::Pointer(super::builder::integer(1, true).into()));
    let [from, to] = [origin, other]
        .map(|it| Op::Cast("const char *".into()).of([address_of(it.clone())], &pointer));
    let apart = Op::Binary(BinaryOp::Sub).of([to, from], &super::builder::integer(8, true));
    binary(BinaryOp::Eq, &apart, &Value::number(elements as i128 * i128::from(bytes(&origin.ty))))
}

/// Whether the transfer may change places with the statement.
fn passes(transfer: &Transfer, code: &Code) -> bool {
    let touches = |other: &Value| {
        let is_own = |it: &Value| it.address().map(|it| it.array);
        let own = is_own(&transfer.elements[0]);
        match &other.op {
            Op::Element(_) if is_own(other) == own => {
                !transfer.elements.iter().all(|it| are_distinct(it, other))
            }
            // These stand for more than the element that they name.
            Op::Vector(..) | Op::Simd(Simd::At, _) | Op::Unary(UnaryOp::Address) => {
                other.any(&|it| is_own(it) == own)
            }
            Op::Subscript | Op::Unary(UnaryOp::Deref) | Op::Member { .. } => {
                !other.any(&|it| it.op == Op::Unary(UnaryOp::Address))
            }
            _ => false,
        }
    };
    let is_used = |target: &Value| {
        let variable = if target.op == Op::Lane { &target.operands[0] } else { target };
        let mut parts = transfer.elements.iter().flat_map(|it| &it.operands);
        *variable == transfer.register || parts.any(|it| it.any(&|it| it == variable))
    };
    let hinders = |it: &Value| match (&it.op, it.target()) {
        (Op::Helper(_) | Op::Library { stores: true, .. }, _) => true,
        (Op::Simd(Simd::Intrinsic(..), _), _) if it.any(&touches) => true,
        (_, Some(target)) if is_used(target) || target.any(&touches) => true,
        _ if transfer.stores => touches(it),
        _ => *it == transfer.register,
    };
    !super::jumps::breaks(code) && !code.values().into_iter().any(|it| it.any(&hinders))
}
