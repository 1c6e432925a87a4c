//! C's operators around operands that are already text, with the parentheses that they need.

use super::tree::{BinaryOp, UnaryOp};
use itertools::Itertools;

/// How tightly an expression binds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Binding {
    Comma,
    Assignment,
    Conditional,
    Or,
    And,
    Bitwise,
    Comparison,
    Shift,
    Sum,
    Product,
    Prefix,
    Postfix,
}

/// An expression as text.
#[derive(Clone)]
pub struct Printed {
    pub text: String,
    pub binding: Binding,
}

impl Printed {
    pub fn primary(text: impl ToString) -> Printed {
        Printed { text: text.to_string(), binding: Binding::Postfix }
    }

    /// The text, in parentheses unless it binds at least as tightly as `needed`.
    pub fn bound(&self, needed: Binding) -> String {
        if self.binding < needed { format!("({})", self.text) } else { self.text.clone() }
    }

    pub fn call(function: &str, arguments: &[Printed]) -> Printed {
        let arguments = arguments.iter().map(|it| it.bound(Binding::Assignment)).join(", ");
        Printed::primary(format!("{function}({arguments})"))
    }

    pub fn subscript(&self, index: &Printed) -> Printed {
        Printed::primary(format!(
            "{}[{}]",
            self.bound(Binding::Postfix),
            index.bound(Binding::Assignment)
        ))
    }

    pub fn member(&self, field: &str, arrow: bool) -> Printed {
        Printed::primary(format!(
            "{}{}{field}",
            self.bound(Binding::Postfix),
            if arrow { "->" } else { "." }
        ))
    }

    pub fn cast(&self, ty: &str) -> Printed {
        Printed { text: format!("({ty}){}", self.bound(Binding::Prefix)), binding: Binding::Prefix }
    }

    pub fn unary(&self, op: UnaryOp) -> Printed {
        self.prefixed(match op {
            UnaryOp::Plus => "+",
            UnaryOp::Minus => "-",
            UnaryOp::Not => "!",
            UnaryOp::Complement => "~",
            UnaryOp::Deref => "*",
            UnaryOp::Address => "&",
        })
    }

    pub fn step(&self, up: bool, prefix: bool) -> Printed {
        let token = if up { "++" } else { "--" };
        if prefix {
            self.prefixed(token)
        } else {
            Printed::primary(self.bound(Binding::Postfix) + token)
        }
    }

    fn prefixed(&self, token: &str) -> Printed {
        Printed {
            text: format!("{token}{}", self.bound(Binding::Postfix)),
            binding: Binding::Prefix,
        }
    }

    /// Operands get more parentheses than the grammar asks wherever compilers warn.
    pub fn binary(&self, op: BinaryOp, right: &Printed) -> Printed {
        let negation_or = |operand: &Printed, otherwise| match operand.text.starts_with('!') {
            true => Binding::Postfix,
            false => otherwise,
        };
        let binding = binary_binding(op);
        let (for_left, for_right) = match binding {
            Binding::Product => (Binding::Product, Binding::Prefix),
            Binding::Sum => (Binding::Sum, Binding::Product),
            Binding::Comparison => (negation_or(self, Binding::Sum), Binding::Sum),
            Binding::And => (Binding::And, Binding::Bitwise),
            Binding::Or if self.binding == Binding::Or => (Binding::Or, Binding::Bitwise),
            Binding::Or => (Binding::Bitwise, Binding::Bitwise),
            Binding::Comma => (Binding::Comma, Binding::Assignment),
            _ => (negation_or(self, Binding::Prefix), negation_or(right, Binding::Prefix)),
        };
        let (space, token) = (if op == BinaryOp::Comma { "" } else { " " }, binary_token(op));
        Printed {
            text: format!("{}{space}{token} {}", self.bound(for_left), right.bound(for_right)),
            binding,
        }
    }

    pub fn assign(&self, op: Option<BinaryOp>, value: &Printed) -> Printed {
        let (target, value) = (self.bound(Binding::Prefix), value.bound(Binding::Assignment));
        Printed {
            text: format!("{target} {}= {value}", op.map_or("", binary_token)),
            binding: Binding::Assignment,
        }
    }

    pub fn conditional(&self, yes: &Printed, no: &Printed) -> Printed {
        let is_arithmetic = (Binding::Shift..Binding::Prefix).contains(&self.binding)
            || self.binding == Binding::Bitwise;
        let test = self.bound(if is_arithmetic { Binding::Prefix } else { Binding::Or });
        let text =
            format!("{test} ? {} : {}", yes.bound(Binding::Or), no.bound(Binding::Conditional));
        Printed { text, binding: Binding::Conditional }
    }
}

pub fn binary_binding(op: BinaryOp) -> Binding {
    use BinaryOp::*;
    match op {
        Mul | Div | Rem => Binding::Product,
        Add | Sub => Binding::Sum,
        Shl | Shr => Binding::Shift,
        Lt | Gt | Le | Ge | Eq | Ne => Binding::Comparison,
        BitAnd | BitXor | BitOr => Binding::Bitwise,
        And => Binding::And,
        Or => Binding::Or,
        Comma => Binding::Comma,
    }
}

pub fn binary_token(op: BinaryOp) -> &'static str {
    use BinaryOp::*;
    match op {
        Mul => "*",
        Div => "/",
        Rem => "%",
        Add => "+",
        Sub => "-",
        Shl => "<<",
        Shr => ">>",
        Lt => "<",
        Gt => ">",
        Le => "<=",
        Ge => ">=",
        Eq => "==",
        Ne => "!=",
        BitAnd => "&",
        BitXor => "^",
        BitOr => "|",
        And => "&&",
        Or => "||",
        Comma => ",",
    }
}
