//! Loads and stores in all the lanes.
//!
//! | The lanes' elements | Load | Store |
//! |---|---|---|
//! | Neighbours, also backwards | one vector | one vector |
//! | Two apart | two vectors, shuffled | lane by lane |
//! | Anywhere | lane by lane | lane by lane |
//!
//! `groups` then joins those that go lane by lane and lie side by side. Where the lanes' elements are neighbours only in the interior, a scalar test chooses. Under a mask, no lane touches
//! an element that its iteration might not: the vector form needs all lanes to run, or an instruction
//! with a mask, unless `loops::speculation` allows more.

use super::builder::{Builder, Lanes, Varying, binary, bytes, lane_type, likely, set};
use super::indices::truth;
use super::ramps::both;
use crate::ir::tree::{BinaryOp, UnaryOp};
use crate::ir::types::{Rank, Type, TypeKind};
use crate::loops::speculation::Speculatable;
use crate::loops::{Address, Atom, Code, Index, Intrinsic, Op, Simd, Value};
use itertools::Itertools;

/// How many elements apart the lanes' addresses are, where a scalar test holds.
#[derive(Clone, Default)]
struct Stride {
    step: i128,
    given: Option<Value>,
}

/// The registers that hold an element in the lanes of a mask.
#[derive(Clone)]
pub struct Loaded {
    place: Value,
    epoch: Option<usize>,
    parts: Vec<Value>,
}

impl Stride {
    fn plus(self, factor: i128, other: Stride) -> Stride {
        Stride { step: self.step + factor * other.step, given: both(self.given, other.given) }
    }
}

impl Builder<'_> {
    /// An lvalue or a pointer, with the integers in it computed and named.
    pub fn prepared(&mut self, place: &Value) -> Option<Value> {
        if let Some(key) = self.variables.key(place) {
            let Lanes::Address(pointer) = self.read(key)? else { return None };
            return Some(pointer);
        }
        let is_path = matches!(
            place.op,
            Op::Element(_)
                | Op::Variable(_)
                | Op::Subscript
                | Op::Member { .. }
                | Op::Cast(_)
                | Op::Unary(UnaryOp::Deref | UnaryOp::Address)
                | Op::Binary(BinaryOp::Add | BinaryOp::Sub)
        );
        is_path.then_some(())?;
        let operand = |operand: &Value| match operand.ty.as_integer() {
            Some(_) if place.op != Op::Unary(UnaryOp::Address) => {
                self.value(operand).and_then(|it| self.named(it))
            }
            _ => self.prepared(operand),
        };
        let operands: Vec<Value> = place.operands.iter().map(operand).collect::<Option<_>>()?;
        let spelling = place.spelling.clone().filter(|_| operands == place.operands);
        Some(Value { operands, spelling, ..place.clone() })
    }

    fn stride(&mut self, place: &Value) -> Option<Stride> {
        if self.is_uniform(place) {
            return Some(Stride::default());
        } else if let Some(key) = self.variables.key(place) {
            let Lanes::Varying(Varying { ramp: Some(ramp), .. }) = self.read(key)? else {
                return None;
            };
            return Some(Stride { step: ramp.step, given: ramp.given });
        }
        match (&place.op, &place.operands[..]) {
            // The pointer that is loaded from a place which varies may be anything.
            (Op::Element(_) | Op::Subscript | Op::Unary(UnaryOp::Deref), _)
                if !place.ty.is_arithmetic() =>
            {
                None
            }
            (Op::Element(address), data) => self.stride_of_element(address, data),
            (Op::Subscript | Op::Binary(BinaryOp::Add), [a, b]) => {
                Some(self.stride(a)?.plus(1, self.stride(b)?))
            }
            (Op::Binary(BinaryOp::Sub), [a, b]) => Some(self.stride(a)?.plus(-1, self.stride(b)?)),
            (Op::Unary(UnaryOp::Deref | UnaryOp::Address), [only]) => self.stride(only),
            _ => None,
        }
    }

    fn stride_of_element(&mut self, address: &Address, data: &[Value]) -> Option<Stride> {
        let (array, storage) = (
            self.source.indexer.scop.array(address.array),
            address.storage.map(|it| self.memory.storage(it)),
        );
        let is_private = address.storage.is_some_and(|it| self.widened.contains_key(&it));
        let is_dense = storage.is_some() || array.home.as_ref().is_some_and(|it| it.contiguous);
        (is_dense && address.suffix.is_empty()).then_some(())?;
        let mut sum = Stride { step: is_private.into(), given: None };
        for (at, coordinate) in address.coordinates.iter().enumerate() {
            let slope = self.slope(coordinate)?;
            let mut own = Stride {
                step: slope.step,
                given: (!slope.given.is_empty()).then(|| truth(slope.given)),
            };
            for (atom, factor) in &coordinate.terms {
                if let Atom::Data { operand, .. } = atom {
                    own = own.plus(*factor, self.stride(&data[*operand])?);
                }
            }
            let apart = match storage {
                _ if own.step == 0 => 0,
                Some(_) if is_private => return None,
                Some(storage) => storage.strides().get(at)?.as_number()?,
                None => array.stride(at)?.into(),
            };
            sum = sum.plus(apart, own);
        }
        Some(sum)
    }

    /// Whether the access may be made in the lanes that skip it.
    fn is_safe(&mut self, place: &Value, stores: bool) -> bool {
        let Some(mask) = self.masks.last() else { return true };
        let Some(address) = place.address().filter(|_| place.operands.is_empty()) else {
            return false;
        };
        if address.storage.is_some_and(|it| self.widened.contains_key(&it)) {
            let is_fixed = address.coordinates.iter().all(|it| it.as_number().is_some());
            return is_fixed
                || (mask.is_occupied || !mask.leaves_domain)
                    && !address.coordinates.iter().any(|it| self.moves(it));
        }
        let Some(statement) = self.statement.filter(|_| !mask.leaves_domain) else { return false };
        let rules = Speculatable::new(self.source.indexer.scop, statement);
        let is_safe = || rules.allows(place) && (!stores || rules.may_store_anyway(place));
        *self.may_speculate.entry((place.origin, stores)).or_insert_with(is_safe)
    }

    /// The scalar lvalue of a lane, by the ramps in it. It is right where the stride's test holds.
    fn start(&mut self, place: &Value, part: usize, lane: usize) -> Option<Value> {
        let mut place = place.clone();
        let at = (part * self.shape.lanes + lane) as i128;
        place.rewrite(&mut |it| {
            for index in it.indices_mut() {
                *index = self.slope(index).map_or(index.clone(), |it| it.form);
            }
            if let Some(Lanes::Varying(Varying { ramp: Some(ramp), ty, .. })) =
                self.variables.key(it).and_then(|key| self.read(key))
            {
                let sum = binary(BinaryOp::Add, &ramp.first, &Value::number(at * ramp.step));
                *it = super::builder::cast(&sum, &ty);
            }
        });
        self.in_lane(&place, part, &Index::number(lane as i128))
    }

    /// The vector lvalue from a scalar one on, moved by some elements.
    fn vector_at(&self, first: Value, offset: i128) -> Value {
        self.vector_with(first, offset, self.shape.lanes)
    }

    /// The same with so many lanes.
    pub fn vector_with(&self, first: Value, offset: i128, lanes: usize) -> Value {
        let vector = self.memory.any_vector_type(&Type::plain(storage_type(&first.ty).kind), lanes);
        match first.op {
            Op::Element(address) if offset == 0 => {
                Op::Vector(address, vector.clone()).of(first.operands, &vector.element)
            }
            _ if offset == 0 => Op::Simd(Simd::At, vector.clone()).of([first], &vector.element),
            _ => {
                let ty = first.ty.clone();
                let moved = Op::Subscript.of([address_of(first), Value::number(offset)], &ty);
                self.vector_with(moved, 0, lanes)
            }
        }
    }

    /// The loads where all lanes may load, and the stride's test holds.
    fn loads(&mut self, place: &Value, step: Option<i128>) -> Option<Vec<Value>> {
        let (element, lanes) = (lane_type(&place.ty)?, self.shape.lanes);
        let is_wide = bytes(&place.ty) >= 4;
        let Some(step) = step.filter(|it| *it == 1 || is_wide && [-1, 2, -2].contains(it)) else {
            return self.gathered(place, false);
        };
        let parts = 0..self.shape.parts;
        let part = |part: usize| {
            let lowest = self.start(place, part, if step > 0 { 0 } else { lanes - 1 })?;
            let low = self.vector_at(lowest.clone(), 0);
            if step == 1 {
                return Some(self.resized(&low, &element));
            }
            // The second vector ends at the last element, and so overlaps the first by one.
            let high =
                if step == -1 { low.clone() } else { self.vector_at(lowest, lanes as i128 - 1) };
            if step == 2 && lanes as u64 * bytes(&place.ty) == 32 {
                let even = self.every_other(&low, &high);
                return Some(self.bits(&even, &element));
            }
            let places = (0..lanes).map(|it| {
                step.unsigned_abs() as usize * if step > 0 { it } else { lanes - 1 - it }
            });
            let places = places.map(|it| it + usize::from(it >= lanes)).collect();
            Some(
                self.bits(
                    &self.simd(Simd::Shuffle(places), [low.clone(), high], &low.ty),
                    &element,
                ),
            )
        };
        parts.map(part).collect()
    }

    pub fn load(&mut self, place: &Value) -> Option<Lanes> {
        if self.is_uniform(place) {
            return self.scalar(place).map(Lanes::Uniform);
        }
        let is_it = |it: &&Loaded| {
            let covers = it.epoch.is_none_or(|own| self.masks.iter().any(|it| it.epoch == own));
            it.place == *place && it.place.ty.is_same_as(&place.ty) && covers
        };
        if let Some(known) = self.loaded.iter().find(is_it) {
            return Some(Lanes::Varying(Varying::new(known.parts.clone(), &place.ty)));
        }
        let mut parts = self.fetch(place)?;
        // The compiler cannot tell that the stores in between go elsewhere.
        let is_repeatable = place.operands.is_empty() && !matches!(parts[0].op, Op::Vector(..));
        if is_repeatable || matches!(parts[0].op, Op::Gather(_)) {
            parts = self.keep_all("t", parts);
        }
        if is_repeatable {
            self.loaded.push(Loaded {
                place: place.clone(),
                epoch: self.epoch(),
                parts: parts.clone(),
            });
        }
        Some(Lanes::Varying(Varying::new(parts, &place.ty)))
    }

    fn fetch(&mut self, place: &Value) -> Option<Vec<Value>> {
        let stride = self
            .stride(place)
            .filter(|it| it.given.is_none() || it.step.abs() <= 2 && it.step != 0);
        let stride =
            stride.filter(|it| it.given.is_none() || it.step == 1 || bytes(&place.ty) >= 4);
        let (step, given) = (stride.as_ref().map(|it| it.step), stride.and_then(|it| it.given));
        let mask = (!self.is_safe(place, false))
            .then(|| self.masks.last().cloned())
            .flatten()
            .map(|it| it.all);
        let named = self.by_shape(&["PL_LOAD_4X8", "PL_LOAD_8X4", "PL_LOAD_4X4"], &place.ty);
        let parts = match (&mask, named) {
            (None, _) if given.is_none() => self.loads(place, step)?,
            (Some(mask), Some(name))
                if step == Some(1) && given.is_none() && !mask.is_coherent() =>
            {
                self.masked_loads(place, name, &mask.parts)?
            }
            _ => {
                let registers = self.registers_for(place)?;
                let all = mask.as_ref().map_or(Some(None), |it| {
                    it.always.clone().or_else(|| self.all(&it.parts)).map(Some)
                })?;
                let fast = self.capture_code(|this| {
                    let parts = this.loads(place, step)?;
                    registers
                        .iter()
                        .zip(parts)
                        .for_each(|(register, it)| this.emit(set(register, it)));
                    Some(())
                })?;
                let slow = self.capture_code(|it| it.fill(&registers, place, mask.is_some()))?;
                let test = both(given, all)?;
                self.emit(Code::If(
                    if mask.is_none_or(|it| it.is_coherent()) { likely(test) } else { test },
                    fast,
                    slow,
                ));
                registers
            }
        };
        Some(parts)
    }

    /// The address of a part's first element, which need not exist.
    fn unchecked_address(&mut self, place: &Value, part: usize) -> Option<Value> {
        let mut first = self.start(place, part, 0)?;
        if let Op::Element(address) = &mut first.op {
            address.spans_rows |= address.storage.is_none() && first.operands.is_empty();
        }
        Some(address_of(first))
    }

    fn masked_loads(
        &mut self,
        place: &Value,
        name: &'static str,
        masks: &[Value],
    ) -> Option<Vec<Value>> {
        let registers = self.registers_for(place)?;
        let mut code = Vec::new();
        for (part, (register, mask)) in registers.iter().zip(masks).enumerate() {
            let operands = [self.unchecked_address(place, part)?, self.fitted(mask, &place.ty)];
            let load =
                self.simd(Simd::Intrinsic(Intrinsic::MaskedLoad, name), operands, &register.ty);
            code.push(set(register, self.simd(Simd::Bits, [load], &register.ty)));
        }
        let zeros = registers.iter().map(|it| set(it, self.constant(0, &it.ty))).collect_vec();
        // The pointer to a row exists only if some lane uses it.
        let code = if self.is_occupied() {
            Code::Block(code)
        } else {
            Code::If(likely(self.any_runs()?), code, zeros)
        };
        self.emit(code);
        Some(registers)
    }

    /// The stores where all lanes may store, and the stride's test holds.
    fn stores(&mut self, place: &Value, step: Option<i128>, parts: &[Value]) -> Option<()> {
        let lanes = self.shape.lanes;
        self.settled(&[place], |this| {
            for (at, part) in parts.iter().enumerate() {
                if let Some(step @ (1 | -1)) = step {
                    let lowest = this.start(place, at, if step > 0 { 0 } else { lanes - 1 })?;
                    let (target, reversed) =
                        (this.vector_at(lowest, 0), Simd::Shuffle((0..lanes).rev().collect()));
                    let part = if step > 0 {
                        part.clone()
                    } else {
                        this.simd(reversed, [part.clone(), part.clone()], &part.ty)
                    };
                    let narrow = this.resized(&part, &target.ty);
                    this.emit(set(&target, narrow));
                    continue;
                }
                let part = this.keep("t", part.clone());
                for lane in (0..lanes as i128).map(Index::number) {
                    let target = this.in_lane(place, at, &lane)?;
                    this.emit(set(&target, this.lane_of(&part, &lane)));
                }
            }
            Some(())
        })
    }

    /// The value has been kept.
    pub fn store(&mut self, place: &Value, value: Lanes) -> Option<()> {
        (!matches!(place.op, Op::Variable(_)) && lane_type(&place.ty).is_some()).then_some(())?;
        let parts = self.varying(value)?.parts;
        let array = |it: &Value| it.address().map(|it| it.array);
        self.loaded.retain(|it| array(place).is_some() && array(&it.place) != array(place));
        let stride = self.stride(place).filter(|it| it.step.abs() == 1);
        let (step, given) = (stride.as_ref().map(|it| it.step), stride.and_then(|it| it.given));
        let mask = self.masks.last().map(|it| it.all.clone());
        let Some(test) = mask.as_ref().map_or(Some(given.clone()), |it| {
            it.always
                .clone()
                .or_else(|| self.all(&it.parts))
                .map(|all| both(given.clone(), Some(all)))
        })?
        else {
            return self.stores(place, step, &parts);
        };
        let is_coherent = mask.as_ref().is_none_or(|it| it.is_coherent());
        if let Some(mask) = mask.as_ref().filter(|_| step.is_some() && given.is_none())
            && self.is_safe(place, true)
        {
            let old = self.loads(place, step)?;
            let merged = itertools::izip!(&mask.parts, &parts, &old)
                .map(|(mask, new, old)| self.blend(mask, new, old))
                .collect_vec();
            return self.stores(place, step, &merged);
        }
        let parts = self.keep_all("t", parts);
        let named = self.by_shape(&["PL_STORE_4X8", "PL_STORE_8X4", "PL_STORE_4X4"], &place.ty);
        let named = named.filter(|_| step == Some(1) && given.is_none() && !is_coherent);
        let fast = self.capture_code(|it| it.stores(place, step, &parts))?;
        let slow = self.capture_code(|this| {
            this.settled(&[place], |this| {
                parts.iter().enumerate().try_for_each(|(at, part)| {
                    let own = mask.as_ref().map(|it| &it.parts[at]);
                    let Some((name, own)) = named.zip(own) else {
                        return this.lane_loop(own, |this, lane| {
                            Some(set(&this.in_lane(place, at, lane)?, this.lane_of(part, lane)))
                        });
                    };
                    let operands = [
                        this.unchecked_address(place, at)?,
                        this.fitted(own, &place.ty),
                        part.clone(),
                    ];
                    let store = this.simd(
                        Simd::Intrinsic(Intrinsic::MaskedStore, name),
                        operands,
                        &part.ty,
                    );
                    let any = this.any(std::slice::from_ref(own))?;
                    this.emit(Code::If(any, vec![Code::Evaluate(store)], Vec::new()));
                    Some(())
                })
            })
        })?;
        self.emit(Code::If(if is_coherent { likely(test) } else { test }, fast, slow));
        Some(())
    }
}

pub fn address_of(lvalue: Value) -> Value {
    let ty = Type::plain(TypeKind::Pointer(lvalue.ty.clone().into()));
    Op::Unary(UnaryOp::Address).of([lvalue], &ty)
}

/// There are no vectors of `_Bool`.
fn storage_type(ty: &Type) -> Type {
    match ty.as_integer() {
        Some(it) if it.rank == Rank::Bool => super::builder::integer(1, false),
        _ => ty.clone(),
    }
}
