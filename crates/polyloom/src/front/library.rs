//! What polyloom knows of the C library.

use super::preprocess::{Place, Stream};
use super::syntax::{Binding, EntityKind, Program, Term, TermKind, Ty, TyKind};
use super::target::Target;
use crate::ir::tree::UnaryOp;
use crate::ir::types::{Float, Rank};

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
const SUFFIXES: [(&str, Float); 3] =
    [("", Float::Double), ("f", Float::Single), ("l", Float::Extended)];

/// The name of the library function or builtin that a term names, without `__builtin_`. A function
/// that the user declares, and no system header does, may be the user's own.
pub fn name_of<'a>(callee: &'a Term, program: &'a Program, stream: &Stream) -> Option<&'a str> {
    match &callee.kind {
        TermKind::Undeclared(name) => name.strip_prefix("__builtin_"),
        TermKind::Name(id) => {
            let entity = program.entity(*id);
            let is_system = stream.origins[entity.scope.start].place == Place::System;
            let is_kept =
                entity.kind == EntityKind::Function(None) && entity.binding == Binding::Fixed;
            (is_system && is_kept).then_some(&*entity.name)
        }
        _ => None,
    }
}

/// The result's type, if the function's result depends on its arguments' values alone.
pub fn pure_result(name: &str, target: &Target) -> Option<Ty> {
    let (stem, float) = variants(name).find(|(stem, _)| {
        [REAL, COMPLEX, INT, LONG, LONG_LONG].iter().any(|names| lists(names, stem))
    })?;
    Some(match stem {
        _ if lists(REAL, stem) => TyKind::Float(float).into(),
        _ if lists(COMPLEX, stem) => TyKind::Complex(float).into(),
        _ if lists(INT, stem) => target.int(),
        _ if lists(LONG, stem) => target.ty(Rank::Long, true),
        _ => target.ty(Rank::LongLong, true),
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
pub fn stored_results(name: &str, arguments: &[Term]) -> Option<usize> {
    let (first, float) = results(name)?;
    let is_result = |argument: &Term| match &argument.kind {
        TermKind::Unary(UnaryOp::Address, object) => match object.ty.kind {
            TyKind::Float(own) => Some(own) == float,
            TyKind::Integer(own) => float.is_none() && own.rank == Rank::Int,
            _ => false,
        },
        _ => false,
    };
    arguments.get(first..)?.iter().all(is_result).then_some(first)
}

/// The type of a builtin that stands for a constant, such as an infinity.
pub fn constant_result(name: &str) -> Option<Ty> {
    let (_, float) = variants(name).find(|(stem, _)| lists("inf huge_val nan", stem))?;
    Some(TyKind::Float(float).into())
}

/// Whether the function keeps no copy of a pointer that it is given, except as its result.
pub fn only_borrows(name: &str) -> bool {
    let names = "memset memcpy memmove memcmp bzero fread fwrite read write printf fprintf \
        sprintf snprintf scanf sscanf fscanf";
    lists(names, name)
}

/// Whether the argument is for `%p`, from whose text `scanf` can get the pointer back.
pub fn prints_address(name: &str, argument: &Term) -> bool {
    let is_string = |target: &Ty| target.as_integer().is_some_and(|it| it.rank == Rank::Char);
    name.ends_with("printf") && !argument.ty.target().is_some_and(is_string)
}

pub fn ends_program(name: &str) -> bool {
    lists("abort exit _exit _Exit quick_exit trap __assert __assert_fail __assert_rtn", name)
}

/// The real function that clang's `<tgmath.h>` means by `name`, once all the arguments are promoted.
pub fn generic_instance(name: &str, arguments: &[Term]) -> Option<String> {
    let precisions = arguments.iter().map(|argument| match argument.ty.kind {
        TyKind::Integer(_) => Some(Float::Double),
        TyKind::Float(float) => Some(float),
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

fn lists(names: &str, name: &str) -> bool {
    names.split_ascii_whitespace().any(|listed| listed == name)
}

fn variants(name: &str) -> impl Iterator<Item = (&str, Float)> {
    SUFFIXES.into_iter().filter_map(|(suffix, float)| Some((name.strip_suffix(suffix)?, float)))
}
