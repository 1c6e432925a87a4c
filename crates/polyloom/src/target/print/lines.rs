//! Printed statements with their nesting, and their layout as indented text.

use crate::loops::words;
use crate::model::scop::StatementId;
use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Line {
    /// A whole statement or comment.
    Plain(String),
    /// A declaration, whose scope is the rest of the enclosing block.
    Declare(String),
    /// Preprocessor lines or a pragma macro, which apply to what follows.
    Directive(String),
    /// `head { body }`, or a bare block where the head is empty.
    Block(String, Vec<Line>),
    If(String, Vec<Line>, Vec<Line>),
    /// The code of this statement of the region's own model. It prints as that code.
    Credited(StatementId, Vec<Line>),
}

impl Line {
    /// `body`, under the conditions if there are any.
    pub fn guarded(conditions: &[String], body: Vec<Line>) -> Vec<Line> {
        if conditions.is_empty() || body.is_empty() {
            return body;
        }
        vec![Line::If(conditions.join(" && "), body, Vec::new())]
    }

    /// `body`, in a block if that is needed to end the scope of what it declares.
    pub fn scoped(body: Vec<Line>) -> Vec<Line> {
        if body.iter().any(|stmt| matches!(stmt, Line::Declare(_))) {
            return vec![Line::Block(String::new(), body)];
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
    pub fn lay_out(&mut self, statements: &[Line], depth: usize) {
        let indent = "  ".repeat(depth);
        for statement in statements {
            match statement {
                Line::Directive(text) if text.starts_with('#') => {
                    self.lines.extend(text.lines().map(String::from));
                }
                Line::Plain(text) | Line::Declare(text) | Line::Directive(text) => {
                    self.lines.extend(text.lines().map(|line| format!("{indent}{line}")));
                }
                Line::Block(head, body) => {
                    let space = if head.is_empty() { "" } else { " " };
                    self.lines.push(format!("{indent}{head}{space}{{"));
                    self.between_braces(body, depth + 1);
                    self.lines.push(format!("{indent}}}"));
                }
                Line::If(condition, yes, no) => {
                    self.lines.push(format!("{indent}if ({condition}) {{"));
                    self.between_braces(yes, depth + 1);
                    if !no.is_empty() {
                        self.lines.push(format!("{indent}}} else {{"));
                        self.between_braces(no, depth + 1);
                    }
                    self.lines.push(format!("{indent}}}"));
                }
                Line::Credited(origin, code) => {
                    self.credit(*origin, |all| all.lay_out(code, depth))
                }
            }
        }
    }

    /// Adds a body, in which a lone block needs no braces of its own.
    fn between_braces(&mut self, body: &[Line], depth: usize) {
        match body {
            [Line::Block(head, inner)] if head.is_empty() => self.between_braces(inner, depth),
            [Line::Credited(origin, code)] => {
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

/// Whether `name` is a word of the statements.
pub fn mentions(statements: &[Line], name: &str) -> bool {
    let holds = |text: &str| text.contains(name) && words(text).any(|word| word == name);
    statements.iter().any(|statement| match statement {
        Line::Plain(text) | Line::Declare(text) | Line::Directive(text) => holds(text),
        Line::Block(head, body) => holds(head) || mentions(body, name),
        Line::Credited(_, code) => mentions(code, name),
        Line::If(condition, yes, no) => {
            holds(condition) || mentions(yes, name) || mentions(no, name)
        }
    })
}
