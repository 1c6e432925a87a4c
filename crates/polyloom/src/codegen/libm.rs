//! What a call of the math library can do besides giving its result.

use crate::ir::region::Region;
use crate::ir::tree::{Callee, Expr, ExprKind, Stmt};
use crate::loops::{Op, Value};
use std::collections::BTreeSet;

/// Their results are exact or correctly rounded, so a compiler that folds one gets the same bits.
const EXACT: &str = "sqrt fmod remainder remquo ilogb logb ldexp scalbn scalbln fdim nextafter";
/// These are exact too, and never fail.
const PLAIN: &str = "abs labs llabs imaxabs fabs ceil floor nearbyint rint lrint llrint round lround \
    llround roundeven trunc copysign fmax fmin fma modf frexp creal cimag conj cproj isnan isinf \
    isinf_sign isfinite finite isnormal signbit fpclassify isgreater isgreaterequal isless \
    islessequal islessgreater isunordered popcount parity clz ctz ffs popcountll parityll clzll \
    ctzll ffsll expect";
/// The usual libraries round all but about one in a thousand of their results correctly.
const ACCURATE: &str = "exp exp2 log log2 pow sin cos sincos";
const ONLY_DOMAIN_ERRORS: &str = "sqrt fmod remainder remquo acos asin acosh cos sin tan sincos";
const ONLY_RANGE_ERRORS: &str = "exp exp2 exp10 expm1 sinh cosh tanh asinh atan atan2 cbrt hypot erf \
    erfc cabs carg ldexp scalbn scalbln fdim nextafter";

/// Of some code, the helpers that it calls included. A function that no list has may do all.
#[derive(Clone, Copy, Default)]
pub struct Calls {
    pub sets_edom: bool,
    pub sets_erange: bool,
    /// The library may round a result otherwise than the compiler would.
    pub is_inexact: bool,
    /// It often does.
    pub is_rough: bool,
}

impl Calls {
    pub fn of<'r>(region: &'r Region, code: impl IntoIterator<Item = &'r Stmt>) -> Calls {
        let (mut pending, mut seen) = (Vec::from_iter(code), BTreeSet::new());
        let mut calls = Calls::default();
        while let Some(stmt) = pending.pop() {
            stmt.walk(&mut |node| match &node.kind {
                ExprKind::Call(Callee::Helper(id), _) if seen.insert(*id) => {
                    pending.extend(&region.helpers[id.0].body);
                }
                ExprKind::Call(Callee::Pure(name) | Callee::Storing(name), _) => {
                    calls = calls.with(name)
                }
                _ => {}
            });
        }
        calls
    }

    /// Of the function that `node` calls, without those in its arguments.
    pub fn of_node(region: &Region, node: &Expr) -> Calls {
        match &node.kind {
            ExprKind::Call(Callee::Helper(id), _) => Calls::of(region, &region.helpers[id.0].body),
            ExprKind::Call(Callee::Pure(name) | Callee::Storing(name), _) => {
                Calls::default().with(name)
            }
            _ => Calls::default(),
        }
    }

    pub fn of_value(region: &Region, value: &Value) -> Calls {
        match &value.op {
            Op::Helper(id) => Calls::of(region, &region.helpers[id.0].body),
            Op::Library { name, .. } => Calls::default().with(name),
            _ => Calls::default(),
        }
    }

    pub fn sets_errno(self) -> bool {
        self.sets_edom || self.sets_erange
    }

    /// Whether the value that `errno` ends with depends on the order of the calls.
    pub fn sets_two_codes(self) -> bool {
        self.sets_edom && self.sets_erange
    }

    fn with(mut self, spelled: &str) -> Calls {
        let name = spelled.trim_matches(['(', ')']).trim_start_matches("__builtin_");
        let stem = name.strip_suffix(['f', 'l']).unwrap_or(name);
        let is_in = |list: &str| list.split_ascii_whitespace().any(|it| it == name || it == stem);
        if is_in(PLAIN) {
            return self;
        }
        self.sets_edom |= !is_in(ONLY_RANGE_ERRORS);
        self.sets_erange |= !is_in(ONLY_DOMAIN_ERRORS);
        self.is_inexact |= !is_in(EXACT);
        self.is_rough |= !is_in(EXACT) && !is_in(ACCURATE);
        self
    }
}
