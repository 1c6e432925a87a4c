//! Types as they are declared, with where they are written.

use super::{EntityId, Term};
use crate::front::preprocess::Extent;
use crate::ir::types::{Float, Integer, Type, TypeKind};
use std::rc::Rc;

/// A struct or union.
#[derive(Debug)]
pub struct Layout {
    pub name: Option<String>,
    pub is_union: bool,
    pub members: Vec<Member>,
    /// Whether some member is not listed, or is listed with those of the struct around it.
    pub has_anonymous: bool,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub name: Rc<str>,
    pub ty: Ty,
    pub is_bit_field: bool,
    pub declaration: Extent,
}

#[derive(Clone, Debug)]
pub struct Ty {
    pub kind: TyKind,
    pub qualifiers: Qualifiers,
    /// The specifiers that name the unqualified type.
    pub written: Option<Extent>,
    /// The typedef through which it was named.
    pub alias: Option<EntityId>,
}

#[derive(Clone, Debug)]
pub enum TyKind {
    Void,
    Integer(Integer),
    Float(Float),
    Complex(Float),
    Pointer(Rc<Ty>),
    Array(Rc<Ty>, Option<Rc<Term>>),
    /// An index into `Program::layouts`.
    Record(usize),
    /// With its result.
    Function(Rc<Ty>),
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Qualifiers {
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_restrict: bool,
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

impl From<TyKind> for Ty {
    fn from(kind: TyKind) -> Ty {
        Ty { kind, qualifiers: Qualifiers::default(), written: None, alias: None }
    }
}

impl Ty {
    pub fn as_integer(&self) -> Option<Integer> {
        match self.kind {
            TyKind::Integer(integer) => Some(integer),
            _ => None,
        }
    }

    /// An arithmetic type in C's own words.
    pub fn specifier(&self) -> Option<String> {
        let kind = match self.kind {
            TyKind::Integer(integer) => TypeKind::Integer(integer),
            TyKind::Float(float) => TypeKind::Float(float),
            TyKind::Complex(float) => TypeKind::Complex(float),
            _ => return None,
        };
        Type::plain(kind).specifier()
    }

    pub fn is_array(&self) -> bool {
        matches!(self.kind, TyKind::Array(..))
    }

    pub fn is_arithmetic(&self) -> bool {
        matches!(self.kind, TyKind::Integer(_) | TyKind::Float(_) | TyKind::Complex(_))
    }

    /// What a pointer points to, or an array's element.
    pub fn target(&self) -> Option<&Ty> {
        match &self.kind {
            TyKind::Pointer(target) | TyKind::Array(target, _) => Some(target),
            _ => None,
        }
    }

    /// The type itself, and then what each subscript leads to.
    pub fn levels(&self) -> impl Iterator<Item = &Ty> {
        std::iter::successors(Some(self), |ty| ty.target())
    }

    /// What an array of any number of dimensions is made of. Any other type is its own element.
    pub fn element(&self) -> &Ty {
        self.levels().find(|ty| !ty.is_array()).unwrap_or(self)
    }

    /// The array lengths that are written in the type itself, not in a typedef.
    pub fn lengths(&self) -> impl Iterator<Item = &Term> {
        self.levels().take_while(|ty| ty.alias.is_none()).filter_map(|ty| match &ty.kind {
            TyKind::Array(_, length) => length.as_deref(),
            _ => None,
        })
    }

    /// The type of its value: unqualified, and a pointer in place of an array.
    pub fn decayed(&self) -> Ty {
        match &self.kind {
            TyKind::Array(element, _) => TyKind::Pointer(element.clone()).into(),
            _ => Ty { qualifiers: Qualifiers::default(), ..self.clone() },
        }
    }

    /// An array's qualifiers go to its elements.
    pub fn qualified(&self, qualifiers: Qualifiers) -> Ty {
        match &self.kind {
            _ if qualifiers == Qualifiers::default() => self.clone(),
            TyKind::Array(element, length) => {
                let kind = TyKind::Array(Rc::new(element.qualified(qualifiers)), length.clone());
                Ty { kind, ..self.clone() }
            }
            _ => Ty { qualifiers: self.qualifiers.with(qualifiers), ..self.clone() },
        }
    }
}
