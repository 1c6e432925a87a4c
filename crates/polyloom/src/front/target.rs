//! C's arithmetic types and literals, with the sizes that the user's compiler gives them.

use super::preprocess::lex::join;
use super::preprocess::macros::MacroTable;
use crate::ir::dialect::Dialect;
use crate::ir::library::{self, Returned};
use crate::ir::types::{Float, Integer, Rank, Type, TypeKind};

#[derive(Clone, Debug)]
pub struct Target {
    int_bits: u32,
    long_bits: u32,
    pub pointer_bytes: u32,
    pub char_is_signed: bool,
    size_rank: Rank,
    /// Whether `bool`, `true` and `false` are keywords.
    pub is_c23: bool,
    /// Whether the compiler may reject what C99 added.
    pub is_c90: bool,
    pub dialect: Dialect,
}

impl Target {
    pub fn new(macros: &MacroTable, dialect: Dialect) -> Target {
        let text = |name| macros.at(name, 0).map(|definition| join(&definition.body));
        let number = |name| text(name)?.trim_end_matches('L').parse::<u32>().ok();
        let bytes = |name, usual| number(name).filter(|n| (2..=8).contains(n)).unwrap_or(usual);
        let size_rank = match text("__SIZE_TYPE__").map(|name| name.matches("long").count()) {
            Some(0) => Rank::Int,
            Some(1) | None => Rank::Long,
            Some(_) => Rank::LongLong,
        };
        let version = number("__STDC_VERSION__");
        Target {
            int_bits: 8 * bytes("__SIZEOF_INT__", 4),
            long_bits: 8 * bytes("__SIZEOF_LONG__", 8),
            pointer_bytes: bytes("__SIZEOF_POINTER__", 8),
            char_is_signed: text("__CHAR_UNSIGNED__").is_none(),
            size_rank,
            // gcc 13 and 14 have the keywords, but give the number of a draft.
            is_c23: version >= Some(202311)
                || (version > Some(201710) && number("__GNUC__") >= Some(13)),
            is_c90: version < Some(199901),
            dialect,
        }
    }

    pub fn integer(&self, rank: Rank, signed: bool) -> Integer {
        let bits = match rank {
            Rank::Bool => 1,
            Rank::Char => 8,
            Rank::Short => 16,
            Rank::Int => self.int_bits,
            Rank::Long => self.long_bits,
            Rank::LongLong => 64,
        };
        Integer { rank, signed, bits }
    }

    pub fn ty(&self, rank: Rank, signed: bool) -> Type {
        TypeKind::Integer(self.integer(rank, signed)).into()
    }

    pub fn int(&self) -> Type {
        self.ty(Rank::Int, true)
    }

    /// `ptrdiff_t` if signed, else `size_t`.
    pub fn size(&self, signed: bool) -> Type {
        self.ty(self.size_rank, signed)
    }

    pub fn promote(&self, integer: Integer) -> Integer {
        match integer.rank < Rank::Int {
            true => self.integer(Rank::Int, integer.signed || integer.bits < self.int_bits),
            false => integer,
        }
    }

    /// The type after the integer promotions.
    pub fn promoted(&self, ty: &Type) -> Type {
        match ty.kind {
            TypeKind::Integer(small) if small.rank < Rank::Int => {
                TypeKind::Integer(self.promote(small)).into()
            }
            _ => ty.decayed(),
        }
    }

    pub fn common_integer(&self, left: Integer, right: Integer) -> Integer {
        let (left, right) = (self.promote(left), self.promote(right));
        let (low, high) = if left.rank <= right.rank { (left, right) } else { (right, left) };
        Integer { signed: high.signed && (low.signed || high.bits > low.bits), ..high }
    }

    /// The type after the usual arithmetic conversions, under an operand's name if it has one.
    pub fn common(&self, left: &Type, right: &Type) -> Type {
        let float = |ty: &Type| match ty.kind {
            TypeKind::Float(float) | TypeKind::Complex(float) => Some(float),
            _ => None,
        };
        let is_complex = [left, right].iter().any(|ty| matches!(ty.kind, TypeKind::Complex(_)));
        let kind = match (left.as_integer(), right.as_integer(), float(left).max(float(right))) {
            _ if !left.is_arithmetic() || !right.is_arithmetic() => TypeKind::Other,
            (Some(left), Some(right), _) => TypeKind::Integer(self.common_integer(left, right)),
            (.., Some(float)) if is_complex => TypeKind::Complex(float),
            (.., float) => float.map_or(TypeKind::Other, TypeKind::Float),
        };
        let is_same = |ty: &&Type| match (&ty.kind, &kind) {
            (TypeKind::Integer(one), TypeKind::Integer(other)) => one == other,
            (TypeKind::Float(one), TypeKind::Float(other)) => one == other,
            _ => false,
        };
        let named = [left, right].into_iter().filter(is_same).find(|ty| ty.written.is_some());
        named.map_or_else(|| kind.clone().into(), Type::decayed)
    }

    /// The result's type, if the library's function depends on its arguments' values alone.
    pub fn pure_result(&self, name: &str) -> Option<Type> {
        Some(match library::pure_result(name)? {
            Returned::Float(float) => TypeKind::Float(float).into(),
            Returned::Complex(float) => TypeKind::Complex(float).into(),
            Returned::Signed(rank) => self.ty(rank, true),
        })
    }

    /// The type of a number, and its value if it is an integer.
    pub fn number(&self, text: &str) -> Option<(Type, Option<i128>)> {
        let text = text.to_ascii_lowercase().replace('\'', "");
        let (radix, digits) = match text.as_bytes() {
            [b'0', b'x', ..] => (16, &text[2..]),
            [b'0', b'b', ..] => (2, &text[2..]),
            [b'0', ..] => (8, &text[..]),
            _ => (10, &text[..]),
        };
        if digits.contains(['.', if radix == 16 { 'p' } else { 'e' }]) {
            return Some((floating(&text, self.dialect)?.into(), None));
        }
        let number = digits.trim_end_matches(['u', 'l']);
        let suffix = &digits[number.len()..];
        let value = i128::from(u64::from_str_radix(number, radix).ok()?);
        let is_unsigned = suffix.contains('u');
        let ranks = [Rank::Int, Rank::Long, Rank::LongLong].into_iter();
        let fitting = ranks
            .skip(suffix.matches('l').count())
            .flat_map(|rank| [self.integer(rank, true), self.integer(rank, false)])
            .filter(|ty| if ty.signed { !is_unsigned } else { is_unsigned || radix != 10 })
            .find(|&ty| value <= Integer::max(ty))?;
        Some((TypeKind::Integer(fitting).into(), Some(value)))
    }

    /// The value of a plain constant of one character.
    pub fn character(&self, text: &str) -> Option<i128> {
        let inside = text.strip_prefix('\'')?.strip_suffix('\'')?;
        let byte = match *inside.as_bytes() {
            [byte] | [b'\\', byte @ (b'\\' | b'\'' | b'"' | b'?')] => byte,
            [b'\\', b'x', ..] => u8::from_str_radix(&inside[2..], 16).ok()?,
            [b'\\', b'0'..=b'7', ..] if inside.len() <= 4 => {
                u8::from_str_radix(&inside[1..], 8).ok()?
            }
            [b'\\', letter] => (7..).zip(b"abtnvfr").find(|(_, known)| **known == letter)?.0,
            _ => return None,
        };
        Some(if self.char_is_signed { byte.cast_signed().into() } else { byte.into() })
    }
}

fn floating(text: &str, dialect: Dialect) -> Option<TypeKind> {
    let number = text.trim_end_matches(['f', 'l', 'i', 'j']);
    let suffix = &text[number.len()..];
    // Rules out suffixes such as `f16` and `q`.
    let exponent = if number.starts_with("0x") { number.rsplit('p').next()? } else { number };
    exponent.bytes().all(|byte| byte.is_ascii_digit() || b".e+-".contains(&byte)).then_some(())?;
    let float = match suffix.trim_matches(['i', 'j']) {
        "" if dialect.single_constants => Float::Single,
        "" => Float::Double,
        "f" => Float::Single,
        "l" => Float::Extended,
        _ => return None,
    };
    Some(if suffix.contains(['i', 'j']) {
        TypeKind::Complex(float)
    } else {
        TypeKind::Float(float)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn target() -> Target {
        Target::new(&MacroTable::default(), Dialect::default())
    }

    #[test]
    fn a_literal_takes_the_first_type_that_holds_it() {
        let typed = |text| {
            let integer = target().number(text).unwrap().0.as_integer().unwrap();
            (integer.rank, integer.signed)
        };
        assert_eq!(typed("2147483647"), (Rank::Int, true));
        assert_eq!(typed("2147483648"), (Rank::Long, true));
        assert_eq!(typed("0x80000000"), (Rank::Int, false));
        assert_eq!(typed("1uLL"), (Rank::LongLong, false));
        assert!(matches!(
            target().number("0x1p-3f").unwrap().0.kind,
            TypeKind::Float(Float::Single)
        ));
        assert!(target().number("1.0f16").is_none());
        assert_eq!(target().character("'\\377'"), Some(-1));
        assert_eq!(target().character("'\\n'"), Some(10));
    }

    #[test]
    fn mixed_signs_follow_the_usual_conversions() {
        let target = target();
        let common = |a, b| {
            let integer = target.common_integer(target.integer(a, true), target.integer(b, false));
            (integer.rank, integer.signed)
        };
        assert_eq!(common(Rank::Int, Rank::Int), (Rank::Int, false));
        assert_eq!(common(Rank::Long, Rank::Int), (Rank::Long, true));
        assert_eq!(common(Rank::LongLong, Rank::Long), (Rank::LongLong, false));
        assert_eq!(common(Rank::Char, Rank::Short), (Rank::Int, true));
    }
}
