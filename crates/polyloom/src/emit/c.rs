//! The small C tree that the emitter builds, and its layout as lines.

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

/// The statements as lines, indented by two spaces a level from `depth`.
pub fn lay_out(statements: &[Stmt], depth: usize, lines: &mut Vec<String>) {
    let indent = "  ".repeat(depth);
    for statement in statements {
        match statement {
            Stmt::Directive(text) if text.starts_with('#') => {
                lines.extend(text.lines().map(String::from));
            }
            Stmt::Line(text) | Stmt::Declare(text) | Stmt::Directive(text) => {
                lines.extend(text.lines().map(|line| format!("{indent}{line}")));
            }
            Stmt::Block(head, body) => {
                let space = if head.is_empty() { "" } else { " " };
                lines.push(format!("{indent}{head}{space}{{"));
                lay_out(without_lone_block(body), depth + 1, lines);
                lines.push(format!("{indent}}}"));
            }
            Stmt::If(condition, yes, no) => {
                lines.push(format!("{indent}if ({condition}) {{"));
                lay_out(without_lone_block(yes), depth + 1, lines);
                if !no.is_empty() {
                    lines.push(format!("{indent}}} else {{"));
                    lay_out(without_lone_block(no), depth + 1, lines);
                }
                lines.push(format!("{indent}}}"));
            }
        }
    }
}

fn without_lone_block(body: &[Stmt]) -> &[Stmt] {
    match body {
        [Stmt::Block(head, inner)] if head.is_empty() => without_lone_block(inner),
        _ => body,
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
        Stmt::If(condition, yes, no) => {
            holds(condition) || mentions(yes, name) || mentions(no, name)
        }
    })
}

/// Whether the statements declare an array, or a pointer to a buffer.
pub fn declares_array(statements: &[Stmt]) -> bool {
    statements.iter().any(|statement| match statement {
        Stmt::Declare(text) => {
            text.split('=').next().is_some_and(|left| left.contains('['))
                || text.contains("(void *)")
        }
        Stmt::Block(_, body) => declares_array(body),
        Stmt::If(_, yes, no) => declares_array(yes) || declares_array(no),
        _ => false,
    })
}
