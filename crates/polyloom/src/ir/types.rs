//! C's types, with typedefs resolved and sizes as the user's compiler has them.

use super::tree::{Expr, ExprKind};
use std::rc::Rc;

#[derive(Clone, Debug)]
pub struct Type {
    pub kind: TypeKind,
    /// The user's name for the unqualified type (`real`, `DATA_TYPE`, `uint8_t`), where it is a
    /// typedef or macro that means the same throughout the region.
    pub spelling: Option<Rc<str>>,
    pub is_const: bool,
    /// Also set for `_Atomic`.
    pub is_volatile: bool,
    pub is_restrict: bool,
}

#[derive(Clone, Debug)]
pub enum TypeKind {
    Void,
    /// Enumerations too.
    Integer(Integer),
    Float(Float),
    Complex(Float),
    Pointer(Rc<Type>),
    /// The length is absent for `[]`.
    Array(Rc<Type>, Option<Rc<Expr>>),
    Record(RecordId),
    Function,
    /// A type that polyloom does not compute with, such as a vector or `__int128`.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Integer {
    pub rank: Rank,
    pub signed: bool,
    /// 1 for `_Bool`.
    pub bits: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Rank {
    Bool,
    Char,
    Short,
    Int,
    Long,
    LongLong,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Float {
    Single,
    Double,
    Extended,
}

/// An index into `Region::records`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RecordId(pub usize);

/// A struct or union.
#[derive(Clone, Debug)]
pub struct Record {
    /// How C names it: `struct cell`, or a typedef. Absent if it has no name.
    pub name: Option<String>,
    pub is_union: bool,
    /// The names of those that are not bit-fields.
    pub members: Vec<Rc<str>>,
}

impl Integer {
    pub fn min(self) -> i128 {
        if self.signed { -(1 << (self.bits - 1)) } else { 0 }
    }

    pub fn max(self) -> i128 {
        (1 << (self.bits - u32::from(self.signed))) - 1
    }
}

impl Type {
    /// An unqualified type with no spelling of its own.
    pub fn plain(kind: TypeKind) -> Type {
        Type { kind, spelling: None, is_const: false, is_volatile: false, is_restrict: false }
    }

    /// Whether the two are known to be one type, qualifiers aside.
    pub fn is_same_as(&self, other: &Type) -> bool {
        match (&self.kind, &other.kind) {
            (TypeKind::Integer(a), TypeKind::Integer(b)) => a == b,
            (TypeKind::Float(a), TypeKind::Float(b))
            | (TypeKind::Complex(a), TypeKind::Complex(b)) => a == b,
            (TypeKind::Record(a), TypeKind::Record(b)) => a == b,
            (TypeKind::Pointer(a), TypeKind::Pointer(b)) => Rc::ptr_eq(a, b) || a.is_same_as(b),
            _ => self.spelling.is_some() && self.spelling == other.spelling,
        }
    }

    /// Whether a value of the type `given` is the same in this one, and if it is an address leads
    /// to the same elements.
    pub fn stands_for(&self, given: &Type) -> bool {
        match (&self.kind, &given.kind) {
            (TypeKind::Pointer(a), TypeKind::Pointer(b) | TypeKind::Array(b, _)) => {
                have_one_layout(a, b)
            }
            _ => self.bytes().is_some() && self.is_same_as(given),
        }
    }

    /// What is left without pointers and arrays.
    pub fn innermost(&self) -> &Type {
        match &self.kind {
            TypeKind::Pointer(inner) | TypeKind::Array(inner, _) => inner.innermost(),
            _ => self,
        }
    }

    pub fn as_integer(&self) -> Option<Integer> {
        match self.kind {
            TypeKind::Integer(integer) => Some(integer),
            _ => None,
        }
    }

    /// Whether this type is larger than `other`, and has every value of it.
    pub fn widens(&self, other: &Type) -> bool {
        match (&self.kind, &other.kind) {
            (TypeKind::Integer(own), TypeKind::Integer(other)) => {
                own.bits > other.bits && own.min() <= other.min()
            }
            (TypeKind::Float(own), TypeKind::Float(other)) => own > other,
            (TypeKind::Float(_), TypeKind::Integer(other)) => other.bits <= 16,
            _ => false,
        }
    }

    /// The size of an arithmetic type. Exact for integers, `float` and `double`.
    pub fn bytes(&self) -> Option<u64> {
        let of_float = |float| match float {
            Float::Single => 4,
            Float::Double => 8,
            Float::Extended => 16,
        };
        match self.kind {
            TypeKind::Integer(integer) => Some(u64::from(integer.bits.div_ceil(8))),
            TypeKind::Float(float) => Some(of_float(float)),
            TypeKind::Complex(float) => Some(2 * of_float(float)),
            _ => None,
        }
    }

    /// The unqualified type as a specifier that can stand before a declared name or in a cast.
    pub fn specifier(&self) -> Option<String> {
        if let Some(spelling) = &self.spelling {
            return Some(spelling.to_string());
        }
        let of_float = |float| match float {
            Float::Single => "float",
            Float::Double => "double",
            Float::Extended => "long double",
        };
        Some(match self.kind {
            TypeKind::Void => "void".into(),
            TypeKind::Integer(Integer { rank, signed, .. }) => {
                let name = match rank {
                    Rank::Bool => return Some("_Bool".into()),
                    Rank::Char if signed => "signed char",
                    Rank::Char => "char",
                    Rank::Short => "short",
                    Rank::Int => "int",
                    Rank::Long => "long",
                    Rank::LongLong => "long long",
                };
                if signed { name.into() } else { format!("unsigned {name}") }
            }
            TypeKind::Float(float) => of_float(float).into(),
            TypeKind::Complex(float) => format!("{} _Complex", of_float(float)),
            _ => return None,
        })
    }
}

fn have_one_layout(a: &Type, b: &Type) -> bool {
    let is_same = match (&a.kind, &b.kind) {
        (TypeKind::Array(a, Some(first)), TypeKind::Array(b, Some(second))) => {
            is_same_length(first, second) && have_one_layout(a, b)
        }
        (TypeKind::Pointer(a), TypeKind::Pointer(b)) => have_one_layout(a, b),
        (TypeKind::Array(..), _) => false,
        _ => a.is_same_as(b),
    };
    is_same && a.is_volatile == b.is_volatile
}

fn is_same_length(a: &Expr, b: &Expr) -> bool {
    match (&a.kind, &b.kind) {
        (ExprKind::Integer(a, _), ExprKind::Integer(b, _)) => a == b,
        (ExprKind::Macro { name: a, .. }, ExprKind::Macro { name: b, .. }) => a == b,
        (ExprKind::Variable(a), ExprKind::Variable(b)) => a == b,
        (ExprKind::Binary(one, a, b), ExprKind::Binary(other, c, d)) => {
            one == other && is_same_length(a, c) && is_same_length(b, d)
        }
        _ => false,
    }
}
