//! C's types, with typedefs resolved and sizes as the user's compiler has them.

use super::region::SymbolId;
use super::tree::{Expr, ExprKind, Extent};
use std::rc::Rc;

/// A longer array of integers holds data, not the offsets of some neighbours.
pub const MOST_TABLE_ENTRIES: usize = 18;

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
    /// In a program, the specifiers that name the unqualified type.
    pub written: Option<Extent>,
    /// In a program, the typedef through which it was named.
    pub alias: Option<SymbolId>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Qualifiers {
    pub is_const: bool,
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
    /// With its result.
    Function(Rc<Type>),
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

/// An index into `Program::layouts` and `Region::records`.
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

impl Qualifiers {
    pub fn with(self, other: Qualifiers) -> Qualifiers {
        Qualifiers {
            is_const: self.is_const || other.is_const,
            is_volatile: self.is_volatile || other.is_volatile,
            is_restrict: self.is_restrict || other.is_restrict,
        }
    }
}

impl From<TypeKind> for Type {
    fn from(kind: TypeKind) -> Type {
        Type::plain(kind)
    }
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
        let (is_const, is_volatile, is_restrict) = (false, false, false);
        Type {
            kind,
            spelling: None,
            is_const,
            is_volatile,
            is_restrict,
            written: None,
            alias: None,
        }
    }

    pub fn qualifiers(&self) -> Qualifiers {
        let Type { is_const, is_volatile, is_restrict, .. } = *self;
        Qualifiers { is_const, is_volatile, is_restrict }
    }

    /// The type with exactly these qualifiers.
    pub fn with(self, Qualifiers { is_const, is_volatile, is_restrict }: Qualifiers) -> Type {
        Type { is_const, is_volatile, is_restrict, ..self }
    }

    pub fn is_array(&self) -> bool {
        matches!(self.kind, TypeKind::Array(..))
    }

    pub fn is_float(&self, float: Float) -> bool {
        matches!(self.kind, TypeKind::Float(own) if own == float)
    }

    pub fn is_arithmetic(&self) -> bool {
        matches!(self.kind, TypeKind::Integer(_) | TypeKind::Float(_) | TypeKind::Complex(_))
    }

    /// What a pointer points to, or an array's element.
    pub fn target(&self) -> Option<&Type> {
        match &self.kind {
            TypeKind::Pointer(target) | TypeKind::Array(target, _) => Some(target),
            _ => None,
        }
    }

    /// The type itself, and then what each subscript leads to.
    pub fn levels(&self) -> impl Iterator<Item = &Type> {
        std::iter::successors(Some(self), |ty| ty.target())
    }

    /// What an array of any number of dimensions is made of. Any other type is its own element.
    pub fn element(&self) -> &Type {
        self.levels().find(|ty| !ty.is_array()).unwrap_or(self)
    }

    /// The array lengths that are written in the type itself, not in a typedef.
    pub fn lengths(&self) -> impl Iterator<Item = &Expr> {
        self.levels().take_while(|ty| ty.alias.is_none()).filter_map(|ty| match &ty.kind {
            TypeKind::Array(_, length) => length.as_deref(),
            _ => None,
        })
    }

    /// The array lengths at every level, after any that other types share have been copied.
    pub fn lengths_mut(&mut self) -> Vec<&mut Expr> {
        match &mut self.kind {
            TypeKind::Array(element, length) => length
                .iter_mut()
                .map(Rc::make_mut)
                .chain(Rc::make_mut(element).lengths_mut())
                .collect(),
            TypeKind::Pointer(target) => Rc::make_mut(target).lengths_mut(),
            _ => Vec::new(),
        }
    }

    /// The type of its value: unqualified, and a pointer in place of an array.
    pub fn decayed(&self) -> Type {
        match &self.kind {
            TypeKind::Array(element, _) => TypeKind::Pointer(element.clone()).into(),
            _ => self.clone().with(Qualifiers::default()),
        }
    }

    /// An array's qualifiers go to its elements.
    pub fn qualified(&self, qualifiers: Qualifiers) -> Type {
        match &self.kind {
            _ if qualifiers == Qualifiers::default() => self.clone(),
            TypeKind::Array(element, length) => {
                let kind = TypeKind::Array(Rc::new(element.qualified(qualifiers)), length.clone());
                Type { kind, ..self.clone() }
            }
            _ => self.clone().with(self.qualifiers().with(qualifiers)),
        }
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
        self.levels().last().unwrap_or(self)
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
