//! The gang's code so far, with its registers and vector types.

use super::Source;
use super::masks::Mask;
use super::memory::Loaded;
use super::ramps::Ramp;
use super::variables::{Key, Variables};
use crate::codegen::memory::Memory;
use crate::ir::tree::{BinaryOp, ExprId};
use crate::ir::types::{Float, Integer, Rank, Type, TypeKind};
use crate::loops::{
    Code, Index, Kind, Name, Op, Register, RuntimeName, Simd, Stmt, Storage, StorageId, Value,
    VectorType,
};
use crate::model::scop::{ArrayId, Statement};
use itertools::Itertools;
use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

/// Helpers that call each other may stand for any amount of code.
const MOST_REGISTERS: usize = 20_000;

#[derive(Clone, Copy)]
pub struct Shape {
    /// Of one vector.
    pub lanes: usize,
    pub parts: usize,
}

impl Shape {
    pub fn width(self) -> i128 {
        (self.lanes * self.parts) as i128
    }
}

/// A value in all the lanes. Its trees are evaluated where they are used.
#[derive(Clone)]
#[expect(clippy::large_enum_variant, reason = "most values are of the large kind")]
pub enum Lanes {
    Uniform(Value),
    Varying(Varying),
    /// A pointer, as scalar code whose variables no longer change.
    Address(Value),
}

#[derive(Clone)]
pub struct Varying {
    /// In the [`lane_type`] of `ty`.
    pub parts: Vec<Value>,
    pub ty: Type,
    /// With one, the parts read nothing that changes.
    pub ramp: Option<Ramp>,
    /// The [`Mask::epoch`] outside whose lanes it is zero.
    pub vanishes: Option<usize>,
}

impl Varying {
    pub fn new(parts: Vec<Value>, ty: &Type) -> Varying {
        Varying { parts, ty: ty.clone(), ramp: None, vanishes: None }
    }
}

impl Lanes {
    pub fn ty(&self) -> &Type {
        match self {
            Lanes::Uniform(it) | Lanes::Address(it) => &it.ty,
            Lanes::Varying(it) => &it.ty,
        }
    }
}

pub struct Builder<'a> {
    pub source: Source<'a>,
    pub memory: &'a Memory<'a>,
    pub shape: Shape,
    pub code: Vec<Stmt>,
    pub variables: Variables,
    /// From the outermost test around the current place. There are none where all lanes run.
    pub masks: Vec<Mask>,
    /// What each counter that varies adds from one lane to the next.
    pub slopes: Vec<(Name, i128)>,
    /// The arrays that the lanes touch one after another.
    pub ordered: &'a [ArrayId],
    /// The copies of private arrays, with a last coordinate for the lane, and what each is a copy of.
    pub storages: Vec<Storage>,
    pub widened: HashMap<StorageId, StorageId>,
    pub statement: Option<&'a Statement>,
    /// Whether an access of that statement may be made in lanes that skip it, by whether it stores.
    pub may_speculate: HashMap<(Option<ExprId>, bool), bool>,
    /// What the straight code so far has gathered, and not overwritten.
    pub loaded: Vec<Loaded>,
    /// The counter of loops over single lanes.
    pub lane: Rc<Register>,
    /// The registers that are assigned more than once.
    mutable: HashSet<usize>,
    count: usize,
}

pub fn integer(bytes: u64, signed: bool) -> Type {
    let rank = match bytes {
        1 => Rank::Char,
        2 => Rank::Short,
        4 => Rank::Int,
        _ => Rank::LongLong,
    };
    Type::plain(TypeKind::Integer(Integer { rank, signed, bits: 8 * bytes as u32 }))
}

pub fn bytes(ty: &Type) -> u64 {
    ty.bytes().unwrap_or(0)
}

/// The type in which lanes hold values of `ty`. Small integers are promoted.
pub fn lane_type(ty: &Type) -> Option<Type> {
    match ty.kind {
        TypeKind::Integer(it) if it.bits < 32 => Some(integer(4, true)),
        TypeKind::Integer(it) if it.bits <= 64 => Some(integer(bytes(ty), it.signed)),
        TypeKind::Float(Float::Single | Float::Double) => Some(Type::plain(ty.kind.clone())),
        _ => None,
    }
}

pub fn binary(op: BinaryOp, left: &Value, right: &Value) -> Value {
    let value = Op::Binary(op).of([left.clone(), right.clone()], &left.ty);
    if value.is_truth() { Value { ty: Value::int(), ..value } } else { value }
}

/// `right` may be a scalar of the lanes' type.
pub fn lanewise(op: BinaryOp, left: &Value, right: &Value) -> Value {
    Op::Lanewise(op).of([left.clone(), right.clone()], &left.ty)
}

pub fn cast(value: &Value, to: &Type) -> Value {
    value.converted(to).unwrap_or_else(|| value.clone())
}

pub fn set(target: &Value, value: Value) -> Code {
    Code::Evaluate(target.clone().assigned(None, value))
}

pub fn likely(test: Value) -> Value {
    Op::Likely.of([test], &Value::int())
}

impl<'a> Builder<'a> {
    pub fn new(
        source: Source<'a>,
        memory: &'a Memory<'a>,
        shape: Shape,
        varying: HashSet<Key>,
    ) -> Option<Builder<'a>> {
        let header = source.header;
        let step = header.step.as_number()? * if header.counts_down { -1 } else { 1 };
        let name = OnceCell::from(memory.lane_name());
        let (hint, ty) = ("lane".into(), integer(8, true));
        Some(Builder {
            source,
            memory,
            shape,
            code: Vec::new(),
            variables: Variables::new(varying),
            masks: Vec::new(),
            slopes: vec![(header.counter.clone(), step)],
            ordered: header.kind.ordered(),
            storages: Vec::new(),
            widened: HashMap::new(),
            statement: None,
            may_speculate: HashMap::new(),
            loaded: Vec::new(),
            lane: Rc::new(Register { id: 0, name, hint, ty, vector: None }),
            mutable: HashSet::from([0]),
            count: 1,
        })
    }

    pub fn has_room(&self) -> bool {
        self.count < MOST_REGISTERS
    }

    /// A number that nothing else in the gang has.
    pub fn number(&mut self) -> usize {
        self.count += 1;
        self.count
    }

    pub fn emit(&mut self, code: Code) {
        match self.code.last_mut() {
            Some(Stmt { kind: Kind::Leaf(_, open), .. }) => open.push(code),
            _ => self.code.push(Kind::Leaf(None, vec![code]).alone(None)),
        }
    }

    /// The statements that `build` emits.
    pub fn capture(&mut self, build: impl FnOnce(&mut Self) -> Option<()>) -> Option<Vec<Stmt>> {
        let (outer, loaded) = (std::mem::take(&mut self.code), std::mem::take(&mut self.loaded));
        let outcome = build(self);
        let inner = std::mem::replace(&mut self.code, outer);
        let is_store =
            |it: &Value| it.target().is_some_and(|it| !matches!(it.op, Op::Register(_) | Op::Lane));
        let stores = !loaded.is_empty() && super::liveness::holds(&inner, &is_store);
        self.loaded = if stores { Vec::new() } else { loaded };
        outcome.map(|()| inner)
    }

    /// The same inside a leaf.
    pub fn capture_code(
        &mut self,
        build: impl FnOnce(&mut Self) -> Option<()>,
    ) -> Option<Vec<Code>> {
        let code = |it: Stmt| if let Kind::Leaf(_, code) = it.kind { Some(code) } else { None };
        Some(self.capture(build)?.into_iter().map(code).collect::<Option<Vec<_>>>()?.concat())
    }

    /// One of the gang's vectors, with lanes of this type.
    pub fn vector(&self, element: &Type) -> Rc<VectorType> {
        self.memory.any_vector_type(&Type::plain(element.kind.clone()), self.shape.lanes)
    }

    pub fn register(&mut self, hint: &str, ty: &Type, vector: Option<Rc<VectorType>>) -> Value {
        let (id, name, ty) = (self.number(), OnceCell::new(), Type::plain(ty.kind.clone()));
        let register = Register { id, name, hint: hint.into(), ty: ty.clone(), vector };
        Op::Register(Rc::new(register)).of([], &ty)
    }

    /// A register that may be assigned again, so that [`Builder::keep`] copies it.
    pub fn mutable(&mut self, hint: &str, ty: &Type, vector: Option<Rc<VectorType>>) -> Value {
        let register = self.register(hint, ty, vector);
        self.mutable.insert(self.count);
        register
    }

    /// The value as it is now, in a form that costs nothing to use again.
    pub fn keep(&mut self, hint: &str, value: Value) -> Value {
        match &value.op {
            Op::Register(it) if !self.mutable.contains(&it.id) => value,
            _ if value.is_literal() => value,
            _ => self.copy(hint, value),
        }
    }

    pub fn copy(&mut self, hint: &str, value: Value) -> Value {
        let register = self.register(hint, &value.ty, value.vector());
        self.emit(set(&register, value));
        register
    }

    pub fn keep_all(&mut self, hint: &str, parts: Vec<Value>) -> Vec<Value> {
        let mut kept: Vec<Value> = Vec::new();
        for (at, part) in parts.iter().enumerate() {
            let is_repeated = at > 0 && *part == parts[at - 1];
            kept.push(if is_repeated {
                kept[at - 1].clone()
            } else {
                self.keep(hint, part.clone())
            });
        }
        kept
    }

    pub fn simd(&self, op: Simd, operands: impl Into<Vec<Value>>, element: &Type) -> Value {
        let vector = self.vector(element);
        Op::Simd(op, Rc::clone(&vector)).of(operands, &vector.element)
    }

    /// The bits of a vector as lanes of another type of the same size.
    pub fn bits(&self, part: &Value, element: &Type) -> Value {
        match (&part.op, &part.operands[..]) {
            _ if part.ty.is_same_as(element) => part.clone(),
            (Op::Simd(Simd::Bits, _), [inner])
                if inner.ty.is_same_as(element) && matches!(inner.op, Op::Register(_)) =>
            {
                inner.clone()
            }
            _ => self.simd(Simd::Bits, [part.clone()], element),
        }
    }

    pub fn gather(&self, lanes: Vec<Value>, element: &Type) -> Value {
        let vector = self.vector(element);
        Op::Gather(Rc::clone(&vector)).of(lanes, &vector.element)
    }

    /// A scalar in each lane of a part.
    pub fn splat(&mut self, scalar: Value) -> Value {
        let scalar = self.keep("t", scalar);
        self.gather(vec![scalar.clone(); self.shape.lanes], &scalar.ty)
    }

    pub fn constant(&self, number: i128, element: &Type) -> Value {
        self.gather(vec![Value::number(number); self.shape.lanes], element)
    }

    pub fn varying(&mut self, value: Lanes) -> Option<Varying> {
        match value {
            Lanes::Varying(varying) => Some(varying),
            Lanes::Uniform(scalar) => {
                let kept = self.keep("t", cast(&scalar, &lane_type(&scalar.ty)?));
                let (ramp, part) = (self.flat_ramp(&kept), self.splat(kept));
                Some(Varying { ramp, ..Varying::new(vec![part; self.shape.parts], &scalar.ty) })
            }
            Lanes::Address(_) => None,
        }
    }

    /// One lane of a register.
    pub fn lane_of(&self, part: &Value, lane: &Index) -> Value {
        let lane = match lane.as_number() {
            Some(number) => Value::number(number),
            None => Op::Index(lane.clone()).of([], &Value::int()),
        };
        Op::Lane.of([part.clone(), lane], &part.ty)
    }

    /// Of `names` for 4X8, 8X4, 4X4 and 8X2, the one for lanes of this type.
    pub fn by_shape(&self, names: &[RuntimeName], element: &Type) -> Option<RuntimeName> {
        let shapes = [(4, 8), (8, 4), (4, 4), (8, 2)];
        let at = shapes.iter().position(|it| *it == (bytes(element), self.shape.lanes))?;
        // What has no form for 8X2 takes AVX.
        names.get(at).filter(|_| names.len() == 4 || self.source.vector_bytes >= 32).copied()
    }

    /// A vector of integers as one of another size. The values must fit.
    pub fn resized(&mut self, part: &Value, to: &Type) -> Value {
        let (from, lanes) = (bytes(&part.ty), self.shape.lanes);
        if from == bytes(to) {
            self.bits(part, to)
        } else if from < bytes(to) {
            let part = self.keep("t", part.clone());
            match self.source.vector_bytes {
                16 if from == 4 => self.simd(Simd::Convert, [part], to),
                16 if lanes == 4 => {
                    let wide = self.unpacked(&part);
                    self.bits(&wide, to)
                }
                _ => self.simd(Simd::Widen, [part], to),
            }
        } else if from == 8 {
            let halves = self.memory.any_vector_type(&Value::int(), 2 * lanes);
            let part = self.keep("t", part.clone());
            let halves = Op::Simd(Simd::Bits, halves).of([part], &Value::int());
            let low = Simd::Shuffle((0..lanes).map(|it| 2 * it).collect_vec());
            self.resized(&self.simd(low, [halves.clone(), halves], &Value::int()), to)
        } else {
            // gcc takes a vector apart unless its lanes are halved step by step.
            let half = if from == 2 * bytes(to) { to.clone() } else { integer(from / 2, true) };
            self.resized(&self.simd(Simd::Convert, [part.clone()], &half), to)
        }
    }
}
