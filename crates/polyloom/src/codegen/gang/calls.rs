//! Calls in all the lanes. A helper is inlined. A function of the library has an exact vector form,
//! or is called lane by lane.

use super::builder::{Builder, Lanes, Varying, bytes, integer, lane_type, lanewise, likely, set};
use super::jumps;
use super::variables::Key;
use crate::ir::library::{self, MathCalls};
use crate::ir::region::FunctionId;
use crate::ir::tree::{BinaryOp, UnaryOp};
use crate::ir::types::Type;
use crate::loops::{Code, Index, Intrinsic, Op, Simd, Value};

/// The immediate operands of x86's rounding. Only `rint` raises the inexact flag.
const ROUNDINGS: [(&str, i128); 5] =
    [("floor", 9), ("ceil", 10), ("trunc", 11), ("rint", 4), ("nearbyint", 12)];

impl Builder<'_> {
    pub fn call(&mut self, call: &Value) -> Option<Lanes> {
        let mut arguments = Vec::new();
        for operand in &call.operands {
            arguments.push(self.value(operand)?);
        }
        let name = match &call.op {
            Op::Helper(id) => return self.inlined(*id, arguments),
            Op::Runtime("pl_distance") => {
                let [a, b] = arguments.try_into().ok()?;
                let difference = self.arithmetic(BinaryOp::Sub, a, b)?;
                return self.magnitude(difference);
            }
            Op::Library { name, stores: false } => library::bare(name),
            _ => return None,
        };
        let ty = &lane_type(&call.ty)?;
        let stem = if bytes(ty) == 4 && call.is_float() {
            name.strip_suffix('f').unwrap_or("")
        } else {
            name
        };
        let rounding = ROUNDINGS.iter().find(|it| it.0 == stem).map(|it| it.1);
        let is_known = rounding.is_some()
            || ["sqrt", "fabs", "abs", "labs", "llabs", "copysign", "fmin", "fmax", "expect"]
                .contains(&stem);
        if is_known {
            arguments =
                arguments.into_iter().map(|it| self.converted(it, ty)).collect::<Option<_>>()?;
        }
        let root = self.by_shape(&["PL_ROOT_4X8", "PL_ROOT_8X4", "PL_ROOT_4X4", "PL_ROOT_8X2"], ty);
        let round =
            self.by_shape(&["PL_ROUND_4X8", "PL_ROUND_8X4", "PL_ROUND_4X4"], ty).zip(rounding);
        match (stem, &arguments[..], root, round) {
            ("expect", [value, _], ..) => Some(value.clone()),
            ("fabs" | "abs" | "labs" | "llabs", [only], ..) => self.magnitude(only.clone()),
            ("copysign", [size, sign], ..) => self.with_sign(size.clone(), sign.clone()),
            ("fmin" | "fmax", [a, b], ..) => self.extreme(stem == "fmax", a.clone(), b.clone()),
            ("sqrt", [only], Some(name), _) => self.root(call, name, only.clone()),
            (_, [only], _, Some((name, mode))) => {
                let only = self.harmless(only.clone(), 0)?;
                let round = |it: &Value| {
                    self.simd(
                        Simd::Intrinsic(Intrinsic::Round, name),
                        [it.clone(), Value::number(mode)],
                        ty,
                    )
                };
                Some(Lanes::Varying(Varying {
                    parts: only.parts.iter().map(round).collect(),
                    ..only
                }))
            }
            _ => self.for_each_lane(call, name, arguments),
        }
    }

    fn for_each_lane(&mut self, call: &Value, name: &str, arguments: Vec<Lanes>) -> Option<Lanes> {
        let mut operands =
            arguments.into_iter().map(|it| self.named(it)).collect::<Option<Vec<_>>>()?;
        if MathCalls::of([name]).is_inexact {
            // The compiler must not evaluate the call where a lane's argument is constant.
            operands
                .iter_mut()
                .filter(|it| !self.is_uniform(it))
                .for_each(|it| it.wrap(Op::Opaque));
        }
        let parts =
            self.gathered(&call.op.clone().of(operands, &call.ty), !self.masks.is_empty())?;
        Some(Lanes::Varying(Varying::new(self.keep_all("t", parts), &call.ty)))
    }

    fn sign_bit(&self, ty: &Type) -> Value {
        let unsigned = integer(bytes(ty), false);
        lanewise(
            BinaryOp::Shl,
            &self.constant(1, &unsigned),
            &Value::number(8 * i128::from(bytes(ty)) - 1),
        )
    }

    fn magnitude(&mut self, value: Lanes) -> Option<Lanes> {
        let value = self.varying(value)?;
        let (ty, sign) = (value.parts[0].ty.clone(), self.sign_bit(&value.parts[0].ty));
        let mut parts = Vec::new();
        for part in value.parts {
            parts.push(if part.is_float() {
                let rest = Op::Unary(UnaryOp::Complement).of([sign.clone()], &sign.ty);
                self.bits(&lanewise(BinaryOp::BitAnd, &self.bits(&part, &sign.ty), &rest), &ty)
            } else {
                let part = self.keep("t", part);
                let negative =
                    self.bits(&self.compared(BinaryOp::Lt, &part, &Value::number(0)), &sign.ty);
                let flipped = lanewise(BinaryOp::BitXor, &self.bits(&part, &sign.ty), &negative);
                self.bits(&lanewise(BinaryOp::Sub, &flipped, &negative), &ty)
            });
        }
        Some(Lanes::Varying(Varying { vanishes: value.vanishes, ..Varying::new(parts, &ty) }))
    }

    fn with_sign(&mut self, size: Lanes, sign: Lanes) -> Option<Lanes> {
        let (size, sign) = (self.varying(size)?, self.varying(sign)?);
        let mask = self.bits(&self.sign_bit(&size.ty), &integer(bytes(&size.ty), true));
        let parts =
            sign.parts.iter().zip(&size.parts).map(|(sign, size)| self.blend(&mask, sign, size));
        Some(Lanes::Varying(Varying::new(parts.collect(), &size.ty)))
    }

    /// `fmin` or `fmax`: the other operand where one is a NaN, the second of equal ones, and no flag.
    fn extreme(&mut self, is_max: bool, a: Lanes, b: Lanes) -> Option<Lanes> {
        // Compilers put a constant second.
        let (a, b) =
            if matches!(&a, Lanes::Uniform(it) if it.is_literal()) { (b, a) } else { (a, b) };
        let (a, b) = (self.varying(a)?, self.varying(b)?);
        let (ty, mut parts) = (a.parts[0].ty.clone(), Vec::new());
        let less = self.by_shape(&["PL_LESS_4X8", "PL_LESS_8X4", "PL_LESS_4X4"], &ty);
        for (a, b) in self.keep_all("t", a.parts).into_iter().zip(self.keep_all("t", b.parts)) {
            let [low, high] = if is_max { [&b, &a] } else { [&a, &b] };
            let wins = match less {
                Some(name) => {
                    let test = self.simd(
                        Simd::Intrinsic(Intrinsic::QuietLess, name),
                        [low.clone(), high.clone()],
                        &ty,
                    );
                    self.bits(&test, &integer(bytes(&ty), true))
                }
                None => {
                    let [first, second] = [&a, &b].map(|it| self.compared(BinaryOp::Eq, it, it));
                    let ordered = self.keep("mask", lanewise(BinaryOp::BitAnd, &first, &second));
                    let [low, high] = [low, high].map(|it| {
                        self.bits(
                            &lanewise(BinaryOp::BitAnd, &self.bits(it, &ordered.ty), &ordered),
                            &ty,
                        )
                    });
                    self.compared(BinaryOp::Lt, &low, &high)
                }
            };
            let mask = self.keep(
                "mask",
                lanewise(BinaryOp::BitOr, &wins, &self.compared(BinaryOp::Ne, &b, &b)),
            );
            parts.push(self.blend(&mask, &a, &b));
        }
        Some(Lanes::Varying(Varying::new(parts, &ty)))
    }

    /// Where a root is not a number, the library takes all of them again, and sets `errno`.
    fn root(&mut self, call: &Value, name: &'static str, square: Lanes) -> Option<Lanes> {
        let square = self.harmless(square, 0)?;
        let (squares, mut roots) = (self.keep_all("t", square.parts), Vec::new());
        for square in &squares {
            roots.push(self.copy(
                "root",
                self.simd(Simd::Intrinsic(Intrinsic::Root, name), [square.clone()], &square.ty),
            ));
        }
        let numbers: Vec<_> = roots.iter().map(|it| self.compared(BinaryOp::Eq, it, it)).collect();
        let are_numbers = self.all(&numbers)?;
        let again = self.capture_code(|this| {
            squares.iter().zip(&roots).try_for_each(|(square, root)| {
                this.lane_loop(None, |this, lane: &Index| {
                    let scalar = call.op.clone().of([this.lane_of(square, lane)], &call.ty);
                    Some(set(&this.lane_of(root, lane), scalar))
                })
            })
        })?;
        self.emit(Code::If(likely(are_numbers), Vec::new(), again));
        Some(Lanes::Varying(Varying { parts: roots, ..square }))
    }

    fn inlined(&mut self, id: FunctionId, arguments: Vec<Lanes>) -> Option<Lanes> {
        let region = &self.source.indexer.scop.region;
        let helper = &region.helpers[id.0];
        (helper.is_portable && helper.parameters.len() == arguments.len()).then_some(())?;
        let parameters = helper.parameters.iter().map(|&it| (it, region.symbol(it)));
        let arguments: Vec<Lanes> = arguments.into_iter().map(|it| self.kept(it)).collect();
        for ((id, symbol), argument) in parameters.zip(arguments) {
            let argument = self.converted(argument, &symbol.ty)?;
            self.declare(Key::Symbol(id), &symbol.name, &symbol.ty)?;
            self.assign(Key::Symbol(id), argument)?;
        }
        let result = self.own_variable(library::bare(&helper.name), &helper.result)?;
        let has_returned = self.flag()?;
        let body = jumps::of_helper(region, &helper.body, &result, &has_returned)?;
        let statement = self.statement.take();
        self.once(&body)?;
        self.statement = statement;
        self.read(self.variables.key(&result)?)
    }
}
