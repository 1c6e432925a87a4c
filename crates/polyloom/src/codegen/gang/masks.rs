//! Which lanes run at the current place.
//!
//! The other lanes go through the same operations, to no effect: they load and store nothing, keep
//! their variables, and compute on zeros, with which no floating-point operation raises a flag.

use super::builder::{Builder, Lanes, Varying, binary, bytes, integer, lanewise, set};
use super::conditions::Condition;
use crate::ir::tree::BinaryOp;
use crate::loops::{Intrinsic, Op, Simd, Value};

#[derive(Clone)]
pub struct Mask {
    pub id: usize,
    /// Changes when a loop drops lanes.
    pub epoch: usize,
    /// The innermost test alone, and together with those around it. The latter is in registers.
    pub own: Condition,
    pub all: Condition,
    /// The masks for operands of 4 and of 8 bytes.
    live: [Vec<Value>; 2],
    /// Whether some lane is known to run.
    pub is_occupied: bool,
    /// Whether the other lanes include iterations in which the statement has no instance.
    pub leaves_domain: bool,
}

impl Builder<'_> {
    /// Runs `build` in the lanes where a frozen test holds.
    pub fn under<T>(&mut self, test: &Condition, build: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.masks.last().cloned();
        let all = outer.as_ref().map_or(test.clone(), |it| self.conjunction(&it.all, test));
        let (id, all) =
            (self.number(), Condition { parts: self.keep_all("mask", all.parts), ..all });
        let (leaves_domain, live) =
            (outer.is_some_and(|it| it.leaves_domain), self.live(&all.parts));
        self.masks.push(Mask {
            id,
            epoch: id,
            own: test.clone(),
            live,
            all,
            is_occupied: false,
            leaves_domain,
        });
        let built = build(self);
        self.masks.pop();
        built
    }

    /// Runs `build` under a mask that starts as the present one, and that [`Builder::narrow`] changes.
    pub fn while_any<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        let ty = integer(self.source.vector_bytes / self.shape.lanes as u64, true);
        let (outer, mut parts) = (self.masks.last().cloned(), Vec::new());
        for part in 0..self.shape.parts {
            let register = self.mutable("active", &ty, Some(self.vector(&ty)));
            let start = outer.as_ref().map(|it| self.fitted(&it.all.parts[part], &ty));
            self.emit(set(&register, start.unwrap_or(self.constant(-1, &ty))));
            parts.push(register);
        }
        let (id, all) = (self.number(), Condition::new(parts));
        let (is_occupied, leaves_domain) =
            (self.is_occupied(), outer.is_some_and(|it| it.leaves_domain));
        let live = Default::default();
        self.masks.push(Mask {
            id,
            epoch: id,
            own: all.clone(),
            all,
            live,
            is_occupied,
            leaves_domain,
        });
        let built = build(self);
        self.masks.pop();
        built
    }

    /// Takes the lanes where the test fails out of the innermost loop.
    pub fn narrow(&mut self, test: &Condition) -> Option<()> {
        let test = self.keep_all("mask", test.parts.clone());
        for (active, test) in self.masks.last()?.all.parts.clone().iter().zip(&test) {
            let test = self.fitted(test, &active.ty);
            self.emit(set(active, lanewise(BinaryOp::BitAnd, active, &test)));
        }
        self.refresh()
    }

    /// Follows a change of the innermost loop's mask.
    pub fn refresh(&mut self) -> Option<()> {
        let (epoch, live) = (self.number(), self.live(&self.masks.last()?.all.parts.clone()));
        let mask = self.masks.last_mut()?;
        (mask.epoch, mask.live) = (epoch, live);
        Some(())
    }

    pub fn is_occupied(&self) -> bool {
        self.masks.last().is_none_or(|it| it.is_occupied)
    }

    /// One bit for each lane that a mask has.
    pub fn lane_bits(&mut self, mask: &Value) -> Option<Value> {
        const NAMES: [&str; 4] = ["PL_LANES_4X8", "PL_LANES_8X4", "PL_LANES_4X4", "PL_LANES_8X2"];
        let fills_a_register = bytes(&mask.ty) * self.shape.lanes as u64 >= 16;
        let is_native = bytes(&mask.ty) * self.shape.lanes as u64 <= self.source.vector_bytes;
        let own = integer(self.source.vector_bytes / self.shape.lanes as u64, true);
        let mask =
            if fills_a_register && is_native { mask.clone() } else { self.fitted(mask, &own) };
        Some(Op::Runtime(self.by_shape(&NAMES, &mask.ty)?).of([mask], &Value::int()))
    }

    /// Whether any lane of the masks is set.
    pub fn any(&mut self, masks: &[Value]) -> Option<Value> {
        let united = masks.iter().cloned().reduce(|a, b| lanewise(BinaryOp::BitOr, &a, &b))?;
        Some(binary(BinaryOp::Ne, &self.lane_bits(&united)?, &Value::number(0)))
    }

    pub fn all(&mut self, masks: &[Value]) -> Option<Value> {
        let common = masks.iter().cloned().reduce(|a, b| lanewise(BinaryOp::BitAnd, &a, &b))?;
        Some(binary(
            BinaryOp::Eq,
            &self.lane_bits(&common)?,
            &Value::number((1 << self.shape.lanes) - 1),
        ))
    }

    /// Whether any lane runs. There must be a mask.
    pub fn any_runs(&mut self) -> Option<Value> {
        let parts = self.masks.last()?.all.parts.clone();
        self.any(&parts)
    }

    /// The scalar if any lane runs, and otherwise zero, without evaluating it.
    pub fn if_occupied(&mut self, scalar: Value) -> Option<Value> {
        if self.is_occupied() {
            return Some(scalar);
        }
        // clang moves arithmetic out of a short arm even where it is told to mind the flags.
        let dialect = &self.source.indexer.scop.region.dialect;
        let computes = |it: &Value| it.is_float() && !it.operands.is_empty() || it.may_raise();
        (!(dialect.is_clang && dialect.computes_constants && scalar.any(&computes)))
            .then_some(())?;
        let ty = scalar.ty.clone();
        let guarded = Op::Conditional.of([self.any_runs()?, scalar, Value::number(0)], &ty);
        ty.is_arithmetic().then(|| self.copy("t", guarded))
    }

    /// The value in the lanes that run, and 0 or 1 in the others.
    pub fn harmless(&mut self, value: Lanes, spare: i128) -> Option<Varying> {
        let is_harmless = match &value {
            Lanes::Uniform(it) if spare == 0 => it.is_literal(),
            Lanes::Uniform(it) => it.is_nonzero() || it.as_constant().is_some_and(|it| it > 0),
            Lanes::Varying(it) => {
                spare == 0 && it.vanishes.is_some() && it.vanishes == self.epoch()
            }
            Lanes::Address(_) => false,
        };
        let value = self.varying(value)?;
        let Some(mask) = self.masks.last().filter(|_| !is_harmless).cloned() else {
            return Some(value);
        };
        let mut parts = Vec::new();
        let live = &mask.live[usize::from(bytes(&value.ty) == 8)];
        for (part, mask, live) in itertools::izip!(&value.parts, &mask.all.parts, live) {
            let live = if part.is_float() { live.clone() } else { self.fitted(mask, &part.ty) };
            parts.push(match spare {
                0 => self
                    .bits(&lanewise(BinaryOp::BitAnd, &self.bits(part, &live.ty), &live), &part.ty),
                _ => self.blend(&live, part, &self.constant(spare, &part.ty)),
            });
        }
        Some(Varying {
            vanishes: self.epoch().filter(|_| spare == 0),
            ..Varying::new(parts, &value.ty)
        })
    }

    /// clang would drop a mask on operands if it saw that the result is chosen by the same one.
    fn live(&mut self, masks: &[Value]) -> [Vec<Value>; 2] {
        [4, 8].map(|bytes| {
            let ty = integer(bytes, true);
            let one = |mask| {
                let operands = [self.fitted(mask, &ty), Op::Opaque.of([Value::number(0)], &ty)];
                self.copy(
                    "live",
                    self.simd(Simd::Intrinsic(Intrinsic::Live, "PL_LIVE_LANES"), operands, &ty),
                )
            };
            masks.iter().map(one).collect()
        })
    }

    pub fn epoch(&self) -> Option<usize> {
        self.masks.last().map(|it| it.epoch)
    }
}
