//! Trees as C.
//!
//! `node` prints one operator around its operands, and leaves the operands to its caller. So the
//! dumps here and the code generator, which replaces some nodes, agree on every parenthesis.

use super::program::{Function, Program};
use super::region::{Region, SymbolId};
use super::tree::{BinaryOp, Callee, Expr, ExprKind, Stmt, StmtKind, UnaryOp};
use super::types::{Type, TypeKind};
use super::{Called, Scope};
use itertools::Itertools;
use std::convert::Infallible;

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

/// Prints an operand so that it binds at least as tightly as asked.
pub type Operand<'a, E> = &'a dyn Fn(&Expr, Binding) -> Result<String, E>;

/// The text, in parentheses unless it binds at least as tightly as `needed`.
pub fn bound(text: String, binding: Binding, needed: Binding) -> String {
    if binding < needed { format!("({text})") } else { text }
}

/// The expression as the tree has it, whatever its spelling.
pub fn expression(scope: &dyn Scope, expr: &Expr, needed: Binding) -> String {
    let Ok(text) =
        node::<Infallible>(scope, expr, &|operand, needed| Ok(expression(scope, operand, needed)));
    bound(text, binding(expr), needed)
}

/// The node's own operator, around its operands.
pub fn node<E>(scope: &dyn Scope, expr: &Expr, print: Operand<E>) -> Result<String, E> {
    let postfix = |operand| print(operand, Binding::Postfix);
    let list = |items: &[Expr]| {
        let texts = items.iter().map(|item| print(item, Binding::Assignment));
        texts.process_results(|mut texts| texts.join(", "))
    };
    Ok(match &expr.kind {
        ExprKind::Integer(_, text)
        | ExprKind::Constant(text)
        | ExprKind::Undeclared(text)
        | ExprKind::Macro { name: text, .. } => text.to_string(),
        ExprKind::Variable(symbol) => scope.name(*symbol).into(),
        ExprKind::Index(base, index) => {
            format!("{}[{}]", postfix(base)?, print(index, Binding::Assignment)?)
        }
        ExprKind::Member { base, field, arrow } => {
            format!("{}{}{field}", postfix(base)?, if *arrow { "->" } else { "." })
        }
        ExprKind::Unary(op, operand) => format!("{}{}", unary_token(*op), postfix(operand)?),
        ExprKind::Binary(op, left, right) => {
            let (for_left, for_right) = operand_bindings(*op, left, right);
            let space = if *op == BinaryOp::Comma { "" } else { " " };
            let (left, right) = (print(left, for_left)?, print(right, for_right)?);
            format!("{left}{space}{} {right}", binary_token(*op))
        }
        ExprKind::Assign(op, target, value) => format!(
            "{} {}= {}",
            print(target, Binding::Prefix)?,
            op.map_or("", binary_token),
            print(value, Binding::Assignment)?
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
                print(test, if is_arithmetic { Binding::Prefix } else { Binding::Or })?,
                print(yes, Binding::Or)?,
                print(no, Binding::Conditional)?
            )
        }
        ExprKind::Cast(name, operand) => format!("({name}){}", print(operand, Binding::Prefix)?),
        ExprKind::SizeOf(_, Some(operand)) => {
            format!("sizeof({})", print(operand, Binding::Comma)?)
        }
        ExprKind::SizeOf(measured, None) => format!(
            "sizeof({})",
            declaration(scope, measured, "", print)?.as_deref().unwrap_or("…")
        ),
        ExprKind::List(items) => format!("{{{}}}", list(items)?),
        ExprKind::Statements(_) => "({ … })".into(),
        ExprKind::Other(what, operands) => format!("<{what}>({})", list(operands)?),
        ExprKind::Call(callee, arguments) => {
            format!("{}({})", callee_name(scope, callee), list(arguments)?)
        }
    })
}

pub fn callee_name(scope: &dyn Scope, callee: &Callee) -> String {
    match callee {
        Callee::Pure(name) | Callee::Storing(name) => name.to_string(),
        Callee::Written(function) => expression(scope, function, Binding::Postfix),
        Callee::Helper(_) => {
            let (Called::Library(name) | Called::Function(name, _)) = scope.called(callee);
            name.into()
        }
    }
}

/// Declares `name`, without the `const` that would forbid assigning its initial value. Absent if
/// the type has no name.
pub fn declaration<E>(
    scope: &dyn Scope,
    ty: &Type,
    name: &str,
    print: Operand<E>,
) -> Result<Option<String>, E> {
    let named = |specifier: &str| format!("{specifier} {name}").trim_end().to_string();
    if let Some(specifier) = ty.specifier() {
        return Ok(Some(named(&specifier)));
    }
    match &ty.kind {
        TypeKind::Record(id) => Ok(scope.record_name(*id).map(named)),
        TypeKind::Array(element, length) => {
            let length = length.as_ref().map(|it| print(it, Binding::Assignment)).transpose()?;
            let name = if name.starts_with('*') { format!("({name})") } else { name.into() };
            declaration(scope, element, &format!("{name}[{}]", length.unwrap_or_default()), print)
        }
        TypeKind::Pointer(target) => {
            let mut element = target;
            while let (TypeKind::Array(inner, _), false) = (&element.kind, element.is_const) {
                element = inner;
            }
            let pointee = |name: String| declaration(scope, target, &name, print);
            match (element.is_const, matches!(element.kind, TypeKind::Pointer(_))) {
                (true, true) => pointee(format!("const *{name}")),
                (true, false) => Ok(pointee(format!("*{name}"))?.map(|it| format!("const {it}"))),
                (false, _) => pointee(format!("*{name}")),
            }
        }
        _ => Ok(None),
    }
}

/// A region's helpers and statements, for a person to read.
pub fn region(region: &Region) -> String {
    let mut dump = Dump { scope: region, lines: Vec::new(), depth: 0 };
    for helper in &region.helpers {
        dump.function(&helper.result, &helper.name, &helper.parameters, &helper.body);
    }
    dump.block(format!("/* {}, line {} */", region.function, region.line), &region.body);
    dump.lines.concat()
}

/// A function of a program, under its summary.
pub fn function(program: &Program, index: usize) -> String {
    let mut dump = Dump { scope: program, lines: Vec::new(), depth: 0 };
    let Function { entity, parameters, body, .. } = &program.functions[index];
    let summary = program.summaries[index].as_ref().map(|it| it.by_name(program));
    dump.line(&format!("/* {} */", serde_json::to_string(&summary).unwrap_or_default()));
    if let (TypeKind::Function(result), StmtKind::Block(body)) =
        (&program.ty(*entity).kind, &body.kind)
    {
        dump.function(result, program.name(*entity), parameters, body);
    }
    dump.lines.concat()
}

struct Dump<'a> {
    scope: &'a dyn Scope,
    lines: Vec<String>,
    depth: usize,
}

impl Dump<'_> {
    fn line(&mut self, text: &str) {
        self.lines.push(format!("{}{text}\n", "  ".repeat(self.depth)));
    }

    fn text(&self, expr: &Expr) -> String {
        expression(self.scope, expr, Binding::Comma)
    }

    fn declared(&self, ty: &Type, name: &str) -> String {
        let Ok(text) = declaration::<Infallible>(self.scope, ty, name, &|it, _| Ok(self.text(it)));
        text.unwrap_or_else(|| format!("… {name}"))
    }

    fn variable(&self, id: SymbolId) -> String {
        self.declared(self.scope.ty(id), self.scope.name(id))
    }

    fn function(&mut self, result: &Type, name: &str, parameters: &[SymbolId], body: &[Stmt]) {
        let parameters = parameters.iter().map(|&id| self.variable(id)).join(", ");
        self.block(self.declared(result, &format!("{name}({parameters})")), body);
    }

    fn block(&mut self, head: String, body: &[Stmt]) {
        self.line(format!("{head} {{").trim_start());
        self.depth += 1;
        body.iter().for_each(|stmt| self.statement(stmt));
        self.depth -= 1;
        self.line("}");
    }

    fn governed(&mut self, head: String, body: &Stmt) {
        match &body.kind {
            StmtKind::Block(list) => self.block(head, list),
            _ => self.block(head, std::slice::from_ref(body)),
        }
    }

    /// The text of an expression statement or a declaration, without its semicolon.
    fn simple(&self, stmt: &Stmt) -> String {
        match &stmt.kind {
            StmtKind::Expr(expr) => self.text(expr),
            StmtKind::Declare(id, assignments) => match &assignments[..] {
                [Expr { kind: ExprKind::Assign(_, target, value), .. }]
                    if matches!(target.kind, ExprKind::Variable(_)) =>
                {
                    format!("{} = {}", self.variable(*id), self.text(value))
                }
                _ => {
                    let parts = assignments.iter().map(|it| self.text(it));
                    [self.variable(*id)].into_iter().chain(parts).join("; ")
                }
            },
            StmtKind::Declaration(declared, _) => {
                let one = |&id: &SymbolId| match self.scope.initializer(id) {
                    Some(value) => format!("{} = {}", self.variable(id), self.text(value)),
                    None => self.variable(id),
                };
                declared.iter().map(one).join("; ")
            }
            StmtKind::Goto(label) => format!("goto {label}"),
            StmtKind::Require(test) => format!("assert({})", self.text(test)),
            StmtKind::Return(Some(value)) => format!("return {}", self.text(value)),
            StmtKind::Return(None) => "return".into(),
            StmtKind::Break => "break".into(),
            StmtKind::Continue => "continue".into(),
            _ => String::new(),
        }
    }

    fn statement(&mut self, stmt: &Stmt) {
        if let Some(label) = &stmt.label {
            self.line(&format!("{label}:"));
        }
        match &stmt.kind {
            StmtKind::Block(body) => self.block(String::new(), body),
            StmtKind::If(test, yes, no) => {
                self.governed(format!("if ({})", self.text(test)), yes);
                no.iter().for_each(|no| self.governed("else".into(), no));
            }
            StmtKind::For { init, condition, step, body } => {
                let init = init.iter().map(|it| self.simple(it)).join(", ");
                let [condition, step] =
                    [condition, step].map(|it| it.iter().map(|it| self.text(it)).join(""));
                self.governed(format!("for ({init}; {condition}; {step})"), body);
            }
            StmtKind::Switch(value, body) => {
                self.governed(format!("switch ({})", self.text(value)), body)
            }
            StmtKind::Case(Some(value), body) => {
                self.governed(format!("case {}:", self.text(value)), body)
            }
            StmtKind::Case(None, body) => self.governed("default:".into(), body),
            StmtKind::Labeled(label, body) => self.governed(format!("{label}:"), body),
            StmtKind::DoWhile(body, test) => {
                self.governed("do".into(), body);
                self.line(&format!("while ({});", self.text(test)));
            }
            _ => self.line(&format!("{};", self.simple(stmt))),
        }
    }
}

pub fn binding(expr: &Expr) -> Binding {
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
