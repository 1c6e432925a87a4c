//! The user's statements as C again, with some nodes replaced.

use super::c;
use crate::ir::region::Region;
use crate::ir::tree::{BinaryOp, Callee, Expr, ExprKind, Stmt, StmtKind, UnaryOp};
use crate::ir::types::{Type, TypeKind};
use itertools::Itertools;
use polyloom_isl::{Error, Result};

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

/// Supplies the text of the nodes that do not print as written.
pub trait Replacements {
    fn replaces(&self, node: &Expr) -> bool;
    fn text(&self, source: &Source<'_>, node: &Expr) -> Result<(String, Binding)>;
    /// The line that takes the place of a whole statement, if any does.
    fn line(&self, _source: &Source<'_>, _stmt: &Stmt) -> Result<Option<String>> {
        Ok(None)
    }
}

pub struct Source<'a> {
    pub region: &'a Region,
    pub replacements: &'a dyn Replacements,
    /// Whether untouched subtrees keep the user's macros.
    pub spelled: bool,
}

struct Nothing;

impl Replacements for Nothing {
    fn replaces(&self, _: &Expr) -> bool {
        false
    }

    fn text(&self, source: &Source<'_>, node: &Expr) -> Result<(String, Binding)> {
        Ok((source.node(node)?, binding(node)))
    }
}

impl Source<'_> {
    pub fn as_written(region: &Region) -> Source<'_> {
        Source { region, replacements: &Nothing, spelled: true }
    }

    pub fn statement(&self, stmt: &Stmt) -> Result<Vec<c::Stmt>> {
        let line = |text: String| vec![c::Stmt::Line(text)];
        if let Some(text) = self.replacements.line(self, stmt)? {
            return Ok(line(text));
        }
        Ok(match &stmt.kind {
            StmtKind::Expr(expr) => line(format!("{};", self.expression(expr, Binding::Comma)?)),
            StmtKind::Declare(symbol, assignments) => {
                let symbol = self.region.symbol(*symbol);
                let mut lines = vec![c::Stmt::Declare(format!(
                    "{};",
                    self.declaration(&symbol.ty, &symbol.name)?
                ))];
                for assignment in assignments {
                    lines
                        .extend(line(format!("{};", self.expression(assignment, Binding::Comma)?)));
                }
                lines
            }
            StmtKind::Block(body) => c::Stmt::scoped(self.statements(body)?),
            StmtKind::If(test, yes, no) => {
                let no = no.as_deref().map(|no| self.statement(no)).transpose()?;
                vec![c::Stmt::If(self.test(test)?, self.statement(yes)?, no.unwrap_or_default())]
            }
            StmtKind::For { init, condition, step, body } => {
                let condition = condition.as_ref().map(|test| self.test(test)).transpose()?;
                let step =
                    step.as_ref().map(|step| self.expression(step, Binding::Comma)).transpose()?;
                let head = format!(
                    "for (; {}; {})",
                    condition.unwrap_or_default(),
                    step.unwrap_or_default()
                );
                let mut lines = self.statements(init)?;
                lines.push(c::Stmt::Block(head, self.statement(body)?));
                c::Stmt::scoped(lines)
            }
            StmtKind::DoWhile(body, test) => vec![
                c::Stmt::Block("do".into(), self.statement(body)?),
                c::Stmt::Line(format!("while ({});", self.test(test)?)),
            ],
            // The model has proved it, or it is among the run-time tests.
            StmtKind::Require(_) => Vec::new(),
            StmtKind::Break => line("break;".into()),
            StmtKind::Continue => line("continue;".into()),
            _ => return Err(unnormalized()),
        })
    }

    fn statements(&self, body: &[Stmt]) -> Result<Vec<c::Stmt>> {
        body.iter().map(|stmt| self.statement(stmt)).flatten_ok().collect()
    }

    /// A condition. An assignment there gets the parentheses that compilers ask for.
    fn test(&self, test: &Expr) -> Result<String> {
        self.expression(test, Binding::Conditional)
    }

    /// Declares `name`, without the `const` that would forbid assigning its initial value.
    pub fn declaration(&self, ty: &Type, name: &str) -> Result<String> {
        if let Some(specifier) = ty.specifier() {
            return Ok(format!("{specifier} {name}").trim_end().into());
        }
        let unnamed = || Error::Failed(format!("the type of `{name}` has no name"));
        match &ty.kind {
            TypeKind::Record(id) => {
                let record = self.region.records[id.0].name.as_ref().ok_or_else(unnamed)?;
                Ok(format!("{record} {name}").trim_end().into())
            }
            TypeKind::Array(element, length) => {
                let length =
                    length.as_ref().map(|length| self.expression(length, Binding::Assignment));
                let name = if name.starts_with('*') { format!("({name})") } else { name.into() };
                self.declaration(
                    element,
                    &format!("{name}[{}]", length.transpose()?.unwrap_or_default()),
                )
            }
            TypeKind::Pointer(target) => {
                let mut element = target;
                while let (TypeKind::Array(inner, _), false) = (&element.kind, element.is_const) {
                    element = inner;
                }
                let is_pointer = matches!(element.kind, TypeKind::Pointer(_));
                match (element.is_const, is_pointer) {
                    (true, true) => self.declaration(target, &format!("const *{name}")),
                    (true, false) => {
                        Ok(format!("const {}", self.declaration(target, &format!("*{name}"))?))
                    }
                    (false, _) => self.declaration(target, &format!("*{name}")),
                }
            }
            _ => Err(unnamed()),
        }
    }

    /// The expression, in parentheses unless it binds at least as tightly as `needed`.
    pub fn expression(&self, expr: &Expr, needed: Binding) -> Result<String> {
        let (text, binding) = if self.replacements.replaces(expr) {
            self.replacements.text(self, expr)?
        } else {
            match &expr.spelling {
                Some(spelling) if self.spelled && self.is_untouched(expr) => {
                    (spelling.to_string(), binding(expr))
                }
                _ => (self.node(expr)?, binding(expr)),
            }
        };
        Ok(if binding < needed { format!("({text})") } else { text })
    }

    fn is_untouched(&self, expr: &Expr) -> bool {
        !self.replacements.replaces(expr)
            && expr.operands().into_iter().all(|operand| self.is_untouched(operand))
    }

    /// The node's own operator, around its operands as they print.
    pub fn node(&self, expr: &Expr) -> Result<String> {
        let postfix = |operand| self.expression(operand, Binding::Postfix);
        Ok(match &expr.kind {
            ExprKind::Integer(_, text)
            | ExprKind::Constant(text)
            | ExprKind::Macro { name: text, .. } => text.to_string(),
            ExprKind::Variable(symbol) => self.region.symbol(*symbol).name.clone(),
            ExprKind::Index(base, index) => {
                format!("{}[{}]", postfix(base)?, self.expression(index, Binding::Assignment)?)
            }
            ExprKind::Member { base, field, arrow } => {
                format!("{}{}{field}", postfix(base)?, if *arrow { "->" } else { "." })
            }
            ExprKind::Unary(op, operand) => format!("{}{}", unary_token(*op), postfix(operand)?),
            ExprKind::Binary(op, left, right) => {
                let (for_left, for_right) = operand_bindings(*op, left, right);
                let space = if *op == BinaryOp::Comma { "" } else { " " };
                let (left, right) =
                    (self.expression(left, for_left)?, self.expression(right, for_right)?);
                format!("{left}{space}{} {right}", binary_token(*op))
            }
            ExprKind::Assign(op, target, value) => format!(
                "{} {}= {}",
                self.expression(target, Binding::Prefix)?,
                op.map_or("", binary_token),
                self.expression(value, Binding::Assignment)?
            ),
            ExprKind::Step { target, up, prefix } => {
                let (token, target) = (if *up { "++" } else { "--" }, postfix(target)?);
                if *prefix { format!("{token}{target}") } else { format!("{target}{token}") }
            }
            ExprKind::Conditional(test, yes, no) => {
                let is_arithmetic = (Binding::Shift..Binding::Prefix).contains(&binding(test))
                    || binding(test) == Binding::Bitwise;
                format!(
                    "{} ? {} : {}",
                    self.expression(
                        test,
                        if is_arithmetic { Binding::Prefix } else { Binding::Or }
                    )?,
                    self.expression(yes, Binding::Or)?,
                    self.expression(no, Binding::Conditional)?
                )
            }
            ExprKind::Cast(name, operand) => {
                format!("({name}){}", self.expression(operand, Binding::Prefix)?)
            }
            ExprKind::Call(callee, arguments) => {
                self.call(callee, arguments, |it| self.expression(it, Binding::Assignment))?
            }
            _ => return Err(unnormalized()),
        })
    }

    pub fn call(
        &self,
        callee: &Callee,
        arguments: &[Expr],
        print: impl Fn(&Expr) -> Result<String>,
    ) -> Result<String> {
        let name = match callee {
            Callee::Pure(name) | Callee::Storing(name) => name,
            Callee::Helper(id) => self.region.helpers[id.0].name.as_str(),
            _ => return Err(unnormalized()),
        };
        Ok(format!(
            "{name}({})",
            arguments.iter().map(print).collect::<Result<Vec<_>>>()?.join(", ")
        ))
    }
}

fn unnormalized() -> Error {
    Error::Failed("a region holds code that is not normalized".into())
}

fn binding(expr: &Expr) -> Binding {
    match &expr.kind {
        ExprKind::Binary(op, ..) => binary_binding(*op),
        ExprKind::Assign(..) => Binding::Assignment,
        ExprKind::Conditional(..) => Binding::Conditional,
        ExprKind::Unary(..) | ExprKind::Cast(..) | ExprKind::Step { prefix: true, .. } => {
            Binding::Prefix
        }
        _ => Binding::Postfix,
    }
}

fn binary_binding(op: BinaryOp) -> Binding {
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

/// What each operand must bind like: more than the grammar asks wherever compilers warn.
fn operand_bindings(op: BinaryOp, left: &Expr, right: &Expr) -> (Binding, Binding) {
    let negation_or = |operand: &Expr, otherwise| match operand.kind {
        ExprKind::Unary(UnaryOp::Not, _) => Binding::Postfix,
        _ => otherwise,
    };
    match binary_binding(op) {
        Binding::Product => (Binding::Product, Binding::Prefix),
        Binding::Sum => (Binding::Sum, Binding::Product),
        Binding::Comparison => (negation_or(left, Binding::Sum), Binding::Sum),
        Binding::And => (Binding::And, Binding::Bitwise),
        Binding::Or if binding(left) == Binding::Or => (Binding::Or, Binding::Bitwise),
        Binding::Or => (Binding::Bitwise, Binding::Bitwise),
        Binding::Comma => (Binding::Comma, Binding::Assignment),
        _ => (negation_or(left, Binding::Prefix), negation_or(right, Binding::Prefix)),
    }
}

fn unary_token(op: UnaryOp) -> &'static str {
    match op {
        UnaryOp::Plus => "+",
        UnaryOp::Minus => "-",
        UnaryOp::Not => "!",
        UnaryOp::Complement => "~",
        UnaryOp::Deref => "*",
        UnaryOp::Address => "&",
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
