//! Scalar code for single lanes: gathers, calls of the library, and what has to keep the order of the
//! iterations.
//!
//! ```c
//! d = f(a[i]);  sum += d * d;      /* becomes */    d = f(a[i : 4]);  t = d * d;
//!                                                   sum += t[0];  sum += t[1];  …
//! ```
//!
//! All accesses of an ordered array lie in one run of statements, which each lane finishes before the
//! next begins. So that array sees what the scalar loop would do.

use super::branches::values;
use super::builder::{Builder, Lanes, Varying, binary, bytes, cast, integer, lane_type, set};
use super::variables::Key;
use crate::ir::region::SymbolId;
use crate::ir::tree::BinaryOp;
use crate::loops::{Code, Index, Kind, Op, Stmt, Value};
use crate::model::scop::ArrayId;
use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

/// Cuts statements, which touch these ordered arrays, into runs that share none. Each says whether it has
/// several statements.
pub fn runs(touched: &[BTreeSet<ArrayId>]) -> Vec<(Range<usize>, bool)> {
    let (mut runs, mut start, mut end) = (Vec::new(), 0, 0);
    for (at, own) in touched.iter().enumerate() {
        end = end.max(touched.iter().rposition(|it| !it.is_disjoint(own)).unwrap_or(0)).max(at);
        if end == at {
            runs.push((start..at + 1, start < at));
            start = at + 1;
        }
    }
    runs
}

impl Builder<'_> {
    pub fn ordered_in<'v>(&self, code: impl IntoIterator<Item = &'v Value>) -> BTreeSet<ArrayId> {
        let mut found = BTreeSet::new();
        for value in code.into_iter().filter(|_| !self.ordered.is_empty()) {
            value.visit(&mut |it| {
                found.extend(it.address().map(|it| it.array).filter(|it| self.ordered.contains(it)))
            });
        }
        found
    }

    /// The scalar value as a `lane` of a `part` has it. The variables in it must be settled.
    pub fn in_lane(&mut self, value: &Value, part: usize, lane: &Index) -> Option<Value> {
        let place = lane.clone().offset((part * self.shape.lanes) as i128);
        if let Some(key) = self.variables.key(value) {
            return match self.read(key)? {
                Lanes::Uniform(scalar) => Some(scalar),
                Lanes::Address(pointer) => self.in_lane(&pointer, part, lane),
                Lanes::Varying(Varying { ramp: Some(ramp), ty, .. }) if ramp.given.is_none() => {
                    let steps = Op::Index(place.scaled(ramp.step)).of([], &integer(8, true));
                    Some(cast(&binary(BinaryOp::Add, &ramp.first, &steps), &ty))
                }
                Lanes::Varying(it) => Some(cast(&self.lane_of(&it.parts[part], lane), &it.ty)),
            };
        }
        let mut operands = Vec::new();
        for (at, operand) in value.operands.iter().enumerate() {
            let scalar = self.in_lane(operand, part, lane)?;
            // A lane is assigned in the type that it is kept in.
            let is_target = at == 0 && value.target().is_some() && scalar.op == Op::Convert;
            operands.push(if is_target { scalar.operands[0].clone() } else { scalar });
        }
        let op = match &value.op {
            Op::Index(index) => Op::Index(self.index_in(index, &place)),
            Op::Element(address) => {
                let mut address = address.clone();
                address.coordinates.iter_mut().for_each(|it| *it = self.index_in(it, &place));
                if let Some(wide) = address.storage.and_then(|it| self.widened.get(&it)) {
                    (!address.spans_rows).then_some(())?;
                    address.storage = Some(*wide);
                    address.coordinates.push(place);
                }
                Op::Element(address)
            }
            // Scalar code needs no selects, whose flags would have to be declared.
            Op::Select(_) => Op::Conditional,
            Op::Eager(op, _) => Op::Binary(*op),
            Op::Masked(..) => return operands.pop(),
            other => other.clone(),
        };
        let spelling = value.spelling.clone().filter(|_| operands == value.operands);
        Some(Value { op, operands, spelling, ty: value.ty.clone(), origin: value.origin })
    }

    /// A loop over the lanes of one vector, or over those that a `mask` has.
    pub fn lane_loop(
        &mut self,
        mask: Option<&Value>,
        body: impl FnOnce(&mut Self, &Index) -> Option<Code>,
    ) -> Option<()> {
        let (int, lane) = (Value::int(), Op::Register(Rc::clone(&self.lane)).of([], &self.lane.ty));
        let left = self.mutable("lanes", &int, None);
        let all = Value::number((1 << self.shape.lanes) - 1);
        let trips = if mask.is_some() { self.shape.lanes / 2 } else { self.shape.lanes };
        let start = mask.map_or(Some(all), |it| self.lane_bits(it))?;
        let body = body(self, &Index::variable(self.lane.name.get()?))?;
        let others = binary(BinaryOp::Sub, &left, &Value::number(1));
        let is_open = binary(BinaryOp::Ne, &left, &Value::number(0));
        self.emit(set(&left, start));
        self.emit(Code::While {
            test: Some(Op::Trips(trips).of([is_open], &int)),
            step: Some(Box::new(left.clone().assigned(Some(BinaryOp::BitAnd), others))),
            body: vec![set(&lane, Op::Runtime("PL_FIRST_LANE").of([left], &int)), body],
        });
        Some(())
    }

    /// Assigns each lane of the registers its own scalar, in a loop. With `is_masked`, the lanes that do
    /// not run get zeros.
    pub fn fill(&mut self, registers: &[Value], scalar: &Value, is_masked: bool) -> Option<()> {
        let masks = self.masks.last().filter(|_| is_masked).map(|it| it.all.parts.clone());
        self.settled(&[scalar], |this| {
            registers.iter().enumerate().try_for_each(|(part, register)| {
                this.emit(set(register, this.constant(0, &register.ty)));
                this.lane_loop(masks.as_ref().map(|it| &it[part]), |this, lane| {
                    Some(set(&this.lane_of(register, lane), this.in_lane(scalar, part, lane)?))
                })
            })
        })
    }

    pub fn registers_for(&mut self, scalar: &Value) -> Option<Vec<Value>> {
        let element = lane_type(&scalar.ty)?;
        Some(
            (0..self.shape.parts)
                .map(|_| self.register("t", &element, Some(self.vector(&element))))
                .collect(),
        )
    }

    /// The vectors of each lane's own scalar.
    pub fn gathered(&mut self, scalar: &Value, is_masked: bool) -> Option<Vec<Value>> {
        if is_masked {
            let registers = self.registers_for(scalar)?;
            return self.fill(&registers, scalar, true).map(|()| registers);
        }
        let (element, lanes) = (lane_type(&scalar.ty)?, 0..self.shape.lanes as i128);
        self.settled(&[scalar], |this| {
            let parts = 0..this.shape.parts;
            let part = |part| {
                let each = lanes.clone().map(|it| this.in_lane(scalar, part, &Index::number(it)));
                let each = each.collect::<Option<_>>()?;
                Some(this.gather(each, &element))
            };
            parts.map(part).collect()
        })
    }

    pub fn serial_leaves(&mut self, body: &[Stmt]) -> Option<()> {
        let mut code = Vec::new();
        for stmt in body {
            let Kind::Leaf(id, own) = &stmt.kind else { return None };
            self.code.push(Kind::Leaf(*id, Vec::new()).alone(None));
            code.extend(own.iter().cloned());
        }
        self.statement = None;
        self.serial(&code)
    }

    /// Runs the code for one lane after another.
    pub fn serial(&mut self, body: &[Code]) -> Option<()> {
        let mut body = self.without_declarations(body)?;
        let assigned = self.variables.targets(body.iter().flat_map(Code::values));
        self.precompute(&mut body, &assigned)?;
        let results = self.writable(&assigned)?;
        self.loaded.clear();
        let masks = self.masks.last().map(|it| it.all.parts.clone());
        let values: Vec<&Value> = body.iter().flat_map(Code::values).collect();
        self.settled(&values, |this| {
            for part in 0..this.shape.parts {
                let bits =
                    masks.as_ref().map_or(Some(None), |it| this.lane_bits(&it[part]).map(Some))?;
                let bits = bits.map(|it| this.keep("lanes", it));
                for lane in 0..this.shape.lanes as i128 {
                    let code = this.code_in_lane(&body, part, &Index::number(lane))?;
                    let runs = bits
                        .as_ref()
                        .map(|it| binary(BinaryOp::BitAnd, it, &Value::number(1 << lane)));
                    this.emit(
                        runs.map_or(Code::Block(code.clone()), |it| Code::If(it, code, Vec::new())),
                    );
                }
            }
            Some(())
        })?;
        assigned.into_iter().zip(results).try_for_each(|(key, it)| self.written_by_lanes(key, it))
    }

    /// Gives the variables registers of their own, which single lanes may assign.
    fn writable(&mut self, keys: &[Key]) -> Option<Vec<Lanes>> {
        let one = |&key: &Key| {
            let old = self.read(key).filter(|it| bytes(it.ty()) >= 4)?;
            let old = self.varying(old)?;
            let parts = old.parts.into_iter().map(|it| self.copy("t", it)).collect();
            let own = Lanes::Varying(Varying::new(parts, &old.ty));
            self.set_known(key, Some(own.clone()));
            Some(own)
        };
        keys.iter().map(one).collect()
    }

    /// Whether the variables of an arm can be scalars, and the others that it assigns lanes.
    pub fn may_run_alone(&self, arm: &[Code]) -> bool {
        let (region, own) = (&self.source.indexer.scop.region, declared(arm));
        let fits = |it: &Value| {
            let is_own = matches!(it.op, Op::Variable(id) if own.contains(&id));
            is_own
                || self.variables.key(it).is_none()
                || lane_type(&it.ty).is_some() && bytes(&it.ty) >= 4
        };
        own.iter().all(|it| lane_type(&region.symbol(*it).ty).is_some())
            && !values(arm).any(|it| it.any(&|it| it.target().is_some_and(|it| !fits(it))))
    }

    /// Runs an arm as scalar code, in a loop over the lanes of the mask.
    pub fn alone(&mut self, arm: &[Code]) -> Option<()> {
        let own = declared(arm);
        self.loaded.clear();
        for &id in &own {
            let symbol = self.source.indexer.scop.region.symbol(id);
            self.declare(Key::Symbol(id), &symbol.name, &symbol.ty)?;
            let scalar = self.mutable(&symbol.name, &symbol.ty, None);
            self.set_known(Key::Symbol(id), Some(Lanes::Uniform(scalar)));
        }
        let mut assigned = self.variables.targets(values(arm));
        assigned.retain(|it| !matches!(it, Key::Symbol(id) if own.contains(id)));
        let (results, masks) = (self.writable(&assigned)?, self.masks.last()?.all.parts.clone());
        self.settled(&values(arm).collect::<Vec<_>>(), |this| {
            masks.iter().enumerate().try_for_each(|(part, mask)| {
                this.lane_loop(Some(mask), |this, lane| {
                    this.code_in_lane(arm, part, lane).map(Code::Block)
                })
            })
        })?;
        assigned.into_iter().zip(results).try_for_each(|(key, it)| self.written_by_lanes(key, it))
    }

    /// Declares the code's variables before it. `None` if it has a loop or a jump.
    fn without_declarations(&mut self, body: &[Code]) -> Option<Vec<Code>> {
        let mut rest = Vec::new();
        for code in body {
            match code {
                Code::Declare(_) => self.block(std::slice::from_ref(code))?,
                Code::Block(inner) => rest.extend(self.without_declarations(inner)?),
                Code::If(test, yes, no) => {
                    rest.push(Code::If(
                        test.clone(),
                        self.without_declarations(yes)?,
                        self.without_declarations(no)?,
                    ));
                }
                Code::Evaluate(_) => rest.push(code.clone()),
                _ => return None,
            }
        }
        Some(rest)
    }

    /// Computes in vectors what every lane evaluates, and what the code itself does not change.
    fn precompute(&mut self, body: &mut [Code], assigned: &[Key]) -> Option<()> {
        let is_foreign = |it: &Value| {
            let is_own = |it: &Value| {
                self.variables.key(it).is_some()
                    || it.address().is_some_and(|it| self.ordered.contains(&it.array))
            };
            it.target().is_some_and(|it| !is_own(it))
        };
        if body.iter().flat_map(Code::values).any(|it| it.any(&is_foreign)) {
            return Some(());
        }
        body.iter_mut().try_for_each(|code| match code {
            Code::Evaluate(value) | Code::If(value, ..) => self.precompute_in(value, assigned),
            _ => Some(()),
        })
    }

    fn precompute_in(&mut self, value: &mut Value, assigned: &[Key]) -> Option<()> {
        let is_late = value.has_side_effects()
            || !self.ordered_in([&*value]).is_empty()
            || value.any(&|it| self.variables.key(it).is_some_and(|it| assigned.contains(&it)));
        if !is_late && !value.operands.is_empty() && lane_type(&value.ty).is_some() {
            let lanes = self.value(value)?;
            *value = self.named(lanes)?;
        } else if is_late {
            let branches = value.op.branches();
            let certain = if branches { 1 } else { value.operands.len() };
            value.spelling = None;
            value.operands[..certain]
                .iter_mut()
                .try_for_each(|it| self.precompute_in(it, assigned))?;
        }
        Some(())
    }

    fn code_in_lane(&mut self, body: &[Code], part: usize, lane: &Index) -> Option<Vec<Code>> {
        let one = |code: &Code| match code {
            Code::Evaluate(value) => self.in_lane(value, part, lane).map(Code::Evaluate),
            Code::If(test, yes, no) => Some(Code::If(
                self.in_lane(test, part, lane)?,
                self.code_in_lane(yes, part, lane)?,
                self.code_in_lane(no, part, lane)?,
            )),
            Code::Block(body) => self.code_in_lane(body, part, lane).map(Code::Block),
            Code::While { test, step, body } => {
                let [test, step] = [test.as_ref(), step.as_deref()]
                    .map(|it| it.map_or(Some(None), |it| self.in_lane(it, part, lane).map(Some)));
                Some(Code::While {
                    test: test?,
                    step: step?.map(Box::new),
                    body: self.code_in_lane(body, part, lane)?,
                })
            }
            Code::DoWhile(body, test) => Some(Code::DoWhile(
                self.code_in_lane(body, part, lane)?,
                self.in_lane(test, part, lane)?,
            )),
            Code::Declare(_) => Some(Code::Block(Vec::new())),
            Code::Break | Code::Continue => Some(code.clone()),
            Code::DeclareVector(..) => None,
        };
        body.iter().map(one).collect()
    }
}

/// The variables that some code declares, at any depth.
fn declared(body: &[Code]) -> Vec<SymbolId> {
    let one = |code: &Code| match code {
        Code::Declare(id) => vec![*id],
        Code::If(_, yes, no) => [declared(yes), declared(no)].concat(),
        Code::Block(body) | Code::While { body, .. } | Code::DoWhile(body, _) => declared(body),
        _ => Vec::new(),
    };
    body.iter().flat_map(one).collect()
}
