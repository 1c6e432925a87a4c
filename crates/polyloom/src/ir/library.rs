//! What polyloom knows of the C library.

use crate::ir::tree::{Expr, ExprKind, UnaryOp};
use crate::ir::types::{Float, Rank, Type, TypeKind};

/// Each also comes with the suffixes `f` and `l`. `lgamma` sets `signgam`.
const REAL: &str = "acos asin atan atan2 cos sin tan acosh asinh atanh cosh sinh tanh exp exp2 \
    exp10 expm1 log log10 log1p log2 logb ldexp scalbn scalbln cbrt fabs hypot pow sqrt erf erfc \
    tgamma ceil floor nearbyint rint round roundeven trunc fmod remainder copysign nextafter fdim \
    fmax fmin fma j0 j1 jn y0 y1 yn cabs carg creal cimag";
const COMPLEX: &str = "cacos casin catan ccos csin ctan cacosh casinh catanh ccosh csinh ctanh \
    cexp clog cpow csqrt conj cproj";
const INT: &str = "abs ilogb isnan isinf isinf_sign isfinite finite isnormal signbit fpclassify \
    isgreater isgreaterequal isless islessequal islessgreater isunordered popcount parity clz ctz \
    ffs popcountll parityll clzll ctzll ffsll";
const LONG: &str = "labs lrint lround expect imaxabs";
const LONG_LONG: &str = "llabs llrint llround";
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

const SUFFIXES: [(&str, Float); 3] =
    [("", Float::Double), ("f", Float::Single), ("l", Float::Extended)];

/// The type of a result, where the machine decides how wide an integer is.
pub enum Returned {
    Float(Float),
    Complex(Float),
    Signed(Rank),
}

/// The result's type, if the function's result depends on its arguments' values alone.
pub fn pure_result(name: &str) -> Option<Returned> {
    variants(name).find_map(|(stem, float)| {
        let kinds = [
            (REAL, Returned::Float(float)),
            (COMPLEX, Returned::Complex(float)),
            (INT, Returned::Signed(Rank::Int)),
            (LONG, Returned::Signed(Rank::Long)),
            (LONG_LONG, Returned::Signed(Rank::LongLong)),
        ];
        kinds.into_iter().find(|(names, _)| lists(names, stem)).map(|(_, kind)| kind)
    })
}

pub fn stores_results(name: &str) -> bool {
    results(name).is_some()
}

/// The first argument that takes a result, and its type unless that is `int`.
fn results(name: &str) -> Option<(usize, Option<Float>)> {
    variants(name).find_map(|(stem, float)| match stem {
        "modf" | "sincos" => Some((1, Some(float))),
        "frexp" => Some((1, None)),
        "remquo" => Some((2, None)),
        _ => None,
    })
}

/// The position of the first argument in which a function such as `frexp` leaves a result, if each
/// from there on is the address of an object of the right type.
pub fn stored_results(name: &str, arguments: &[Expr]) -> Option<usize> {
    let (first, float) = results(name)?;
    let is_result = |argument: &Expr| match &argument.kind {
        ExprKind::Unary(UnaryOp::Address, object) => match object.ty.kind {
            TypeKind::Float(own) => Some(own) == float,
            TypeKind::Integer(own) => float.is_none() && own.rank == Rank::Int,
            _ => false,
        },
        _ => false,
    };
    arguments.get(first..)?.iter().all(is_result).then_some(first)
}

/// The type of a builtin that stands for a constant, such as an infinity.
pub fn constant_result(name: &str) -> Option<Type> {
    let (_, float) = variants(name).find(|(stem, _)| lists("inf huge_val nan", stem))?;
    Some(TypeKind::Float(float).into())
}

/// Whether the function keeps no copy of a pointer that it is given, except as its result.
pub fn only_borrows(name: &str) -> bool {
    let names = "memset memcpy memmove memcmp bzero fread fwrite read write printf fprintf \
        sprintf snprintf scanf sscanf fscanf";
    lists(names, name)
}

/// Whether the argument is for `%p`, from whose text `scanf` can get the pointer back.
pub fn prints_address(name: &str, argument: &Expr) -> bool {
    let is_string = |target: &Type| target.as_integer().is_some_and(|it| it.rank == Rank::Char);
    name.ends_with("printf") && !argument.ty.target().is_some_and(is_string)
}

pub fn ends_program(name: &str) -> bool {
    lists("abort exit _exit _Exit quick_exit trap __assert __assert_fail __assert_rtn", name)
}

/// The real function that clang's `<tgmath.h>` means by `name`, once all the arguments are
/// promoted.
pub fn generic_instance(name: &str, arguments: &[Expr]) -> Option<String> {
    let precisions = arguments.iter().map(|argument| match argument.ty.kind {
        TypeKind::Integer(_) => Some(Float::Double),
        TypeKind::Float(float) => Some(float),
        _ => None,
    });
    let widest = precisions.collect::<Option<Vec<_>>>()?.into_iter().max()?;
    let (suffix, _) = SUFFIXES.into_iter().find(|&(_, float)| float == widest)?;
    Some(format!("{}{suffix}", name.strip_prefix("__tg_")?))
}

/// The positions of the arguments that give the size of the block that the function allocates.
pub fn size_arguments(name: &str) -> Option<&'static [usize]> {
    match name {
        "malloc" => Some(&[0]),
        "calloc" => Some(&[0, 1]),
        "aligned_alloc" | "memalign" => Some(&[1]),
        _ => None,
    }
}

/// Whether allocation elision knows the function.
pub fn manages_memory(name: &str) -> bool {
    matches!(name, "malloc" | "calloc" | "free")
}

fn lists(names: &str, name: &str) -> bool {
    names.split_ascii_whitespace().any(|listed| listed == name)
}

fn variants(name: &str) -> impl Iterator<Item = (&str, Float)> {
    SUFFIXES.into_iter().filter_map(|(suffix, float)| Some((name.strip_suffix(suffix)?, float)))
}

/// What calls of the math library can do besides giving their results.
#[derive(Clone, Copy, Default)]
pub struct MathCalls {
    pub sets_edom: bool,
    pub sets_erange: bool,
    /// The library may round a result otherwise than the compiler would.
    pub is_inexact: bool,
    /// It often does.
    pub is_rough: bool,
}

impl MathCalls {
    /// Of the functions with these names. One that no list has may do all.
    pub fn of<'a>(names: impl IntoIterator<Item = &'a str>) -> MathCalls {
        let mut calls = MathCalls::default();
        for name in names.into_iter().map(bare) {
            let is_in = |list| variants(name).any(|(stem, _)| lists(list, stem));
            if !is_in(PLAIN) {
                calls.sets_edom |= !is_in(ONLY_RANGE_ERRORS);
                calls.sets_erange |= !is_in(ONLY_DOMAIN_ERRORS);
                calls.is_inexact |= !is_in(EXACT);
                calls.is_rough |= !is_in(EXACT) && !is_in(ACCURATE);
            }
        }
        calls
    }
}

/// A function's name, given the text that calls it, such as `(sqrt)` or `__builtin_sqrt`.
pub fn bare(spelled: &str) -> &str {
    spelled.trim_matches(['(', ')']).trim_start_matches("__builtin_")
}
