//! The instructions that an operator of C becomes, and how many cycles its result takes.

use super::dataflow::bytes;
use crate::ir::dialect::Dialect;
use crate::ir::library;
use crate::ir::tree::{BinaryOp, UnaryOp};
use crate::ir::types::TypeKind;
use crate::loops::{Intrinsic, Op, Simd, Value, VectorType};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Index,
    Integer,
    /// It may raise a flag, which keeps a compiler from doing it where the program does not.
    Float,
    Division,
    Shuffle,
    /// One of our choices without a branch, which works on the bits of its operands.
    Select,
    Branch,
    /// What a branch around much code costs more.
    Misprediction,
    Load,
    Store,
    MaskedStore,
    IntegerDivision,
    /// A square root that must be able to set `errno`.
    CheckedRoot,
    /// An instruction, or a few, that have no exact vector form.
    Scalar,
    Call,
    /// A call that has a vector form in the math library.
    VectorCall,
}

#[derive(Clone, Copy)]
pub struct Operation {
    pub class: Class,
    pub count: f64,
    pub cycles: f64,
    /// Whether it can be part of a reduction.
    pub is_associative: bool,
}

impl Operation {
    fn new(class: Class, count: f64, cycles: f64) -> Operation {
        Operation { class, count, cycles, is_associative: false }
    }

    fn associative(self) -> Operation {
        Operation { is_associative: true, ..self }
    }

    /// Of `op` with this `result` and `first` operand, whose last operand may be a constant.
    pub fn of(
        op: &Op,
        result: &Value,
        first: &Value,
        is_by_constant: bool,
        dialect: &Dialect,
    ) -> Self {
        use BinaryOp::{Comma, Div, Ge, Gt, Le, Lt, Mul, Rem, Shl, Shr};
        let is_complex = matches!(result.ty.kind, TypeKind::Complex(_));
        let is_float = result.is_float() || first.is_float() || is_complex;
        let plain = match is_float {
            true => Operation::new(Class::Float, if is_complex { 4.0 } else { 1.0 }, 3.0),
            false => Operation::new(Class::Integer, 1.0, 1.0),
        };
        let free = Operation::new(Class::Integer, 0.0, 0.0).associative();
        match op {
            // Every vector unit has a port for these, where an integer's price includes packing it.
            Op::Lanewise(BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor) => {
                Operation::new(Class::Integer, 0.4, 1.0)
            }
            Op::Lanewise(op) if !is_float && ![Mul, Div, Rem].contains(op) => {
                Operation::new(Class::Integer, 0.5, 1.0)
            }
            // The divider takes a whole vector nearly as fast as a scalar.
            Op::Lanewise(Div) if is_float => Operation::new(Class::Division, 0.6, 13.0),
            Op::Binary(op) | Op::Lanewise(op) | Op::Eager(op, _) => match op {
                Comma => free,
                Div if is_float && !(is_by_constant && dialect.reorders_sums) => {
                    Operation::new(Class::Division, 1.0, 13.0)
                }
                Div | Rem if !is_float && is_by_constant => {
                    Operation::new(Class::Integer, 4.0, 5.0)
                }
                Div | Rem if !is_float => Operation::new(Class::IntegerDivision, 1.0, 14.0),
                Mul | Shl | Shr | Div => {
                    Operation { cycles: if is_float || *op == Mul { 3.0 } else { 1.0 }, ..plain }
                }
                Lt | Gt | Le | Ge => Operation { cycles: 1.0, ..plain.associative() },
                _ => plain.associative(),
            },
            Op::Cast(_) | Op::Convert if result.is_float() != first.is_float() => {
                Operation::new(Class::Float, 1.0, 5.0)
            }
            Op::Cast(_) | Op::Convert if is_float && bytes(result) != bytes(first) => plain,
            Op::Unary(UnaryOp::Deref) | Op::Subscript | Op::Member { arrow: true, .. } => {
                Operation::new(Class::Load, 1.0, 5.0)
            }
            Op::Unary(UnaryOp::Minus | UnaryOp::Not | UnaryOp::Complement) | Op::Conditional => {
                Operation::new(Class::Integer, 1.0, 1.0).associative()
            }
            Op::Select(_) | Op::Masked(..) => Operation::new(Class::Select, 1.0, 3.0).associative(),
            Op::Runtime(_) => Operation::new(Class::Integer, 3.0, 3.0).associative(),
            Op::Gather(vector) => Operation::new(Class::Shuffle, vector.lanes as f64 / 2.0, 4.0),
            Op::Lane => Operation::new(Class::Shuffle, 0.5, 3.0),
            Op::Simd(op, vector) => match op {
                Simd::Bits | Simd::Intrinsic(Intrinsic::Live, _) => free,
                Simd::Convert | Simd::Widen => Operation::new(Class::Integer, 1.5, 4.0),
                Simd::Shuffle(places) if is_cheap(places, vector, first) => {
                    Operation::new(Class::Shuffle, 0.5, 1.0)
                }
                Simd::Shuffle(_) => Operation::new(Class::Shuffle, 1.0, 4.0),
                Simd::Blend => Operation::new(Class::Integer, 1.0, 2.0),
                Simd::At | Simd::Intrinsic(Intrinsic::MaskedLoad, _) => {
                    Operation::new(Class::Load, 1.0, 7.0)
                }
                Simd::Intrinsic(Intrinsic::MaskedStore, _) => {
                    Operation::new(Class::MaskedStore, 1.0, 0.0)
                }
                Simd::Intrinsic(Intrinsic::Root, _) => Operation::new(Class::Division, 0.8, 17.0),
                Simd::Intrinsic(Intrinsic::Quotient, _) => {
                    Operation::new(Class::Division, 2.0, 30.0)
                }
                Simd::Intrinsic(Intrinsic::Round | Intrinsic::QuietLess, _) => plain,
            },
            Op::Library { name, .. } => call(library::bare(name), plain, dialect),
            _ => free,
        }
    }
}

/// What compilers put in the place of a division by a power of two, or of its remainder.
pub fn reduced(op: &Op, result: &Value, first: &Value) -> Option<Op> {
    let (Op::Binary(own) | Op::Lanewise(own)) = op else { return None };
    let is_unsigned = first.ty.as_integer().is_some_and(|it| !it.signed);
    let cheaper = match own {
        BinaryOp::Div if result.is_float() || first.is_float() => BinaryOp::Mul,
        BinaryOp::Div if is_unsigned => BinaryOp::Shr,
        BinaryOp::Rem if is_unsigned => BinaryOp::BitAnd,
        _ => return None,
    };
    Some(if matches!(op, Op::Binary(_)) { Op::Binary(cheaper) } else { Op::Lanewise(cheaper) })
}

/// Whether a shuffle only joins or parts vectors, or keeps each lane in its own 16 bytes.
fn is_cheap(places: &[usize], result: &VectorType, source: &Value) -> bool {
    let half = 16 / result.element.bytes().unwrap_or(16) as usize;
    let lanes = source.vector().map_or(result.lanes, |it| it.lanes);
    places.windows(2).all(|it| it[0] + 1 == it[1])
        || places.iter().enumerate().all(|(to, from)| to / half == from % lanes / half)
}

fn call(name: &str, plain: Operation, dialect: &Dialect) -> Operation {
    let is = |stems: &[&str]| {
        stems.iter().any(|it| [Some(name), name.strip_suffix('f')].contains(&Some(it)))
    };
    let is_relaxed = dialect.finite_math && !dialect.math_errno;
    if is(&["fabs", "abs", "labs", "llabs", "copysign", "creal", "cimag", "expect"]) {
        Operation::new(Class::Integer, 1.0, 1.0)
    } else if is(&["fmin", "fmax"]) && (dialect.finite_math || dialect.is_clang) {
        Operation { count: if dialect.finite_math { 1.0 } else { 3.0 }, ..plain.associative() }
    } else if is(&["fmin", "fmax"]) {
        Operation::new(Class::Call, 0.3, 6.0)
    } else if is(&["sqrt"]) {
        let class = if dialect.math_errno { Class::CheckedRoot } else { Class::Division };
        Operation::new(class, 1.3, 17.0)
    } else if is(&["floor", "ceil", "trunc", "rint", "nearbyint", "fma"]) && !dialect.trapping_math
    {
        plain
    } else if !library::MathCalls::of([name]).is_inexact && !is(&["fmod", "remainder"]) {
        Operation::new(Class::Scalar, 6.0, 8.0)
    } else if is_relaxed && !dialect.is_clang && is(&["exp", "log", "sin", "cos", "pow"]) {
        Operation::new(Class::VectorCall, 1.0, 40.0)
    } else {
        Operation::new(Class::Call, 1.0, 40.0)
    }
}
