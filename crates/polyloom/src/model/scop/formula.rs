//! The C expressions that are evaluated on entry to a region, as trees.
//!
//! A formula prints exactly as it is built: parentheses are nodes, which its maker adds with
//! [`Formula::grouped`] or [`Formula::operand`]. Only its leaves hold text, which is the user's.

use crate::ir::print::binary_token;
use crate::ir::tree::BinaryOp;
use itertools::Itertools;
use std::fmt::{self, Display, Formatter};
use std::rc::Rc;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Formula {
    operator: Operator,
    operands: Rc<[Formula]>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Operator {
    /// No value, as for a parameter that the generated code chooses.
    #[default]
    Absent,
    Number(u64),
    /// A name, a constant or a condition, as it is spelled.
    Spelled(Rc<str>),
    Parentheses,
    Minus,
    Not,
    Binary(BinaryOp),
    Conditional,
    Cast(Scalar),
    /// A copy that the compiler can neither fold nor compute ahead of time.
    Volatile(Scalar),
    Call(Rc<str>),
    Index,
    Field(Rc<str>),
    /// The first operand, which may be evaluated only where the original reads the second.
    /// A finished model has a condition in its place.
    Speculated,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    LongLong,
    UnsignedLongLong,
    Float,
    Double,
}

impl From<&str> for Formula {
    fn from(spelling: &str) -> Formula {
        Formula::new(Operator::Spelled(spelling.into()), [])
    }
}

impl From<i64> for Formula {
    fn from(value: i64) -> Formula {
        let size = Formula::new(Operator::Number(value.unsigned_abs()), []);
        if value < 0 { size.under(Operator::Minus) } else { size }
    }
}

impl Formula {
    pub fn new(operator: Operator, operands: impl IntoIterator<Item = Formula>) -> Formula {
        Formula { operator, operands: operands.into_iter().collect() }
    }

    /// The parts with the operator between them. Absent if there are none.
    pub fn join(operator: BinaryOp, parts: impl IntoIterator<Item = Formula>) -> Option<Formula> {
        parts.into_iter().reduce(|all, next| all.binary(operator, next))
    }

    pub fn under(&self, operator: Operator) -> Formula {
        Formula::new(operator, [self.clone()])
    }

    pub fn cast(&self, to: Scalar) -> Formula {
        self.under(Operator::Cast(to))
    }

    pub fn binary(&self, operator: BinaryOp, right: impl Into<Formula>) -> Formula {
        Formula::new(Operator::Binary(operator), [self.clone(), right.into()])
    }

    /// `self ? yes : no`.
    pub fn choose(&self, yes: Formula, no: impl Into<Formula>) -> Formula {
        Formula::new(Operator::Conditional, [self.clone(), yes, no.into()])
    }

    pub fn grouped(&self) -> Formula {
        self.under(Operator::Parentheses)
    }

    /// In parentheses, unless it is a name or a number, with or without a cast to `long long`.
    pub fn operand(&self) -> Formula {
        let is_widened = self.operator == Operator::Cast(Scalar::LongLong);
        match &if is_widened { &self.operands[0] } else { self }.operator {
            Operator::Number(_) => self.clone(),
            Operator::Spelled(text) if text.chars().all(|c| c.is_alphanumeric() || c == '_') => {
                self.clone()
            }
            _ => self.grouped(),
        }
    }

    /// Its value, if it is a literal that is not negative, perhaps converted to floating point.
    pub fn as_literal(&self) -> Option<f64> {
        match &self.operator {
            Operator::Cast(Scalar::Float | Scalar::Double) => self.operands[0].as_literal(),
            Operator::Number(value) => Some(*value as f64),
            Operator::Spelled(token) if token.starts_with(|c: char| c.is_ascii_digit()) => {
                token.trim_end_matches('f').parse().ok()
            }
            _ => None,
        }
    }

    /// The objects of its outermost speculated parts.
    pub fn speculated_objects(&self) -> Vec<&Formula> {
        match self.operator {
            Operator::Speculated => vec![&self.operands[1]],
            _ => self.operands.iter().flat_map(Formula::speculated_objects).collect(),
        }
    }

    /// The formula with what `guard` makes of each speculated value and its object.
    pub fn resolved(&self, guard: &impl Fn(Formula, &Formula) -> Formula) -> Formula {
        match (&self.operator, &*self.operands) {
            (Operator::Speculated, [value, object]) => guard(value.resolved(guard), object),
            (operator, all) => {
                Formula::new(operator.clone(), all.iter().map(|it| it.resolved(guard)))
            }
        }
    }
}

impl Display for Formula {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let at = |at: usize| &self.operands[at];
        match &self.operator {
            Operator::Absent => Ok(()),
            Operator::Number(value) => write!(out, "{value}"),
            Operator::Spelled(text) => write!(out, "{text}"),
            Operator::Parentheses => write!(out, "({})", at(0)),
            Operator::Minus => write!(out, "-{}", at(0)),
            Operator::Not => write!(out, "!{}", at(0)),
            Operator::Binary(it) => write!(out, "{} {} {}", at(0), binary_token(*it), at(1)),
            Operator::Conditional => write!(out, "{} ? {} : {}", at(0), at(1), at(2)),
            Operator::Cast(ty) => write!(out, "({}){}", ty.name(), at(0)),
            Operator::Volatile(ty) => write!(out, "(volatile {}){{{}}}", ty.name(), at(0)),
            Operator::Call(name) => write!(out, "{name}({})", self.operands.iter().join(", ")),
            Operator::Index => write!(out, "{}[{}]", at(0), at(1)),
            Operator::Field(name) => match (&at(0).operator, &*at(0).operands) {
                (Operator::Index, [pointer, index]) if index.operator == Operator::Number(0) => {
                    write!(out, "{pointer}->{name}")
                }
                _ => write!(out, "{}.{name}", at(0)),
            },
            Operator::Speculated => at(0).fmt(out),
        }
    }
}

impl Scalar {
    fn name(self) -> &'static str {
        match self {
            Scalar::LongLong => "long long",
            Scalar::UnsignedLongLong => "unsigned long long",
            Scalar::Float => "float",
            Scalar::Double => "double",
        }
    }
}
