//! The small C tree that the emitter builds, and its layout as lines.

use crate::model::scop::StatementId;
use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stmt {
    /// A whole statement or comment.
    Line(String),
    /// A declaration, whose scope is the rest of the enclosing block.
    Declare(String),
    /// Preprocessor lines or a pragma macro, which apply to what follows.
    Directive(String),
    /// `head { body }`, or a bare block where the head is empty.
    Block(String, Vec<Stmt>),
    If(String, Vec<Stmt>, Vec<Stmt>),
    /// The code of this statement of the region's own model. It prints as that code.
    Credited(StatementId, Vec<Stmt>),
}

impl Stmt {
    /// `body`, under the conditions if there are any.
    pub fn guarded(conditions: &[String], body: Vec<Stmt>) -> Vec<Stmt> {
        if conditions.is_empty() || body.is_empty() {
            return body;
        }
        vec![Stmt::If(conditions.join(" && "), body, Vec::new())]
    }

    /// `body`, in a block if that is needed to end the scope of what it declares.
    pub fn scoped(body: Vec<Stmt>) -> Vec<Stmt> {
        if body.iter().any(|stmt| matches!(stmt, Stmt::Declare(_))) {
            return vec![Stmt::Block(String::new(), body)];
        }
        body
    }
}

/// Code as text.
#[derive(Default)]
pub struct Listing {
    pub lines: Vec<String>,
    /// The lines that each copy of one of the user's statements takes.
    pub origins: Vec<(Range<usize>, StatementId)>,
}

impl Listing {
    /// Adds the statements, indented by two spaces a level from `depth`.
    pub fn lay_out(&mut self, statements: &[Stmt], depth: usize) {
        let indent = "  ".repeat(depth);
        for statement in statements {
            match statement {
                Stmt::Directive(text) if text.starts_with('#') => {
                    self.lines.extend(text.lines().map(String::from));
                }
                Stmt::Line(text) | Stmt::Declare(text) | Stmt::Directive(text) => {
                    self.lines.extend(text.lines().map(|line| format!("{indent}{line}")));
                }
                Stmt::Block(head, body) => {
                    let space = if head.is_empty() { "" } else { " " };
                    self.lines.push(format!("{indent}{head}{space}{{"));
                    self.between_braces(body, depth + 1);
                    self.lines.push(format!("{indent}}}"));
                }
                Stmt::If(condition, yes, no) => {
                    self.lines.push(format!("{indent}if ({condition}) {{"));
                    self.between_braces(yes, depth + 1);
                    if !no.is_empty() {
                        self.lines.push(format!("{indent}}} else {{"));
                        self.between_braces(no, depth + 1);
                    }
                    self.lines.push(format!("{indent}}}"));
                }
                Stmt::Credited(origin, code) => {
                    self.credit(*origin, |all| all.lay_out(code, depth))
                }
            }
        }
    }

    /// Adds a body, in which a lone block needs no braces of its own.
    fn between_braces(&mut self, body: &[Stmt], depth: usize) {
        match body {
            [Stmt::Block(head, inner)] if head.is_empty() => self.between_braces(inner, depth),
            [Stmt::Credited(origin, code)] => {
                self.credit(*origin, |all| all.between_braces(code, depth));
            }
            _ => self.lay_out(body, depth),
        }
    }

    fn credit(&mut self, origin: StatementId, add_lines: impl FnOnce(&mut Listing)) {
        let first = self.lines.len();
        add_lines(self);
        self.origins.push((first..self.lines.len(), origin));
    }
}

/// The identifiers and keywords in C text, and its numbers.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !is_word_character(c)).filter(|word| !word.is_empty())
}

pub fn is_word_character(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

/// Whether `name` is a word of the statements.
pub fn mentions(statements: &[Stmt], name: &str) -> bool {
    let holds = |text: &str| text.contains(name) && words(text).any(|word| word == name);
    statements.iter().any(|statement| match statement {
        Stmt::Line(text) | Stmt::Declare(text) | Stmt::Directive(text) => holds(text),
        Stmt::Block(head, body) => holds(head) || mentions(body, name),
        Stmt::Credited(_, code) => mentions(code, name),
        Stmt::If(condition, yes, no) => {
            holds(condition) || mentions(yes, name) || mentions(no, name)
        }
    })
}
