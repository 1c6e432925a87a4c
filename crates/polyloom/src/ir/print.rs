//! Trees as C, for the dumps of the steps `parse` and `normalize`, and declarations for all C.

use super::operators::Printed;
pub use super::operators::{Binding, binary_token};
use super::program::{Function, Program};
use super::region::{Region, SymbolId};
use super::tree::{Callee, Expr, ExprKind, Stmt, StmtKind};
use super::types::{Type, TypeKind};
use super::{Called, Scope};
use itertools::Itertools;
use std::convert::Infallible;

/// Prints an array's length so that it binds at least as tightly as asked.
pub type Operand<'a, E> = &'a dyn Fn(&Expr, Binding) -> Result<String, E>;

pub fn text(scope: &dyn Scope, expr: &Expr) -> String {
    expression(scope, expr).text
}

/// The expression as the tree has it, whatever its spelling.
fn expression(scope: &dyn Scope, expr: &Expr) -> Printed {
    let print = |operand: &Expr| expression(scope, operand);
    let call =
        |name: &str, list: &[Expr]| Printed::call(name, &list.iter().map(print).collect_vec());
    match &expr.kind {
        ExprKind::Integer(_, text)
        | ExprKind::Constant(text)
        | ExprKind::Undeclared(text)
        | ExprKind::Macro { name: text, .. } => Printed::primary(text),
        ExprKind::Variable(id) => Printed::primary(scope.name(*id)),
        ExprKind::Index(base, index) => print(base).subscript(&print(index)),
        ExprKind::Member { base, field, arrow } => print(base).member(field, *arrow),
        ExprKind::Unary(op, operand) => print(operand).unary(*op),
        ExprKind::Binary(op, left, right) => print(left).binary(*op, &print(right)),
        ExprKind::Assign(op, target, value) => print(target).assign(*op, &print(value)),
        ExprKind::Step { target, up, prefix } => print(target).step(*up, *prefix),
        ExprKind::Conditional(test, yes, no) => print(test).conditional(&print(yes), &print(no)),
        ExprKind::Cast(name, operand) => print(operand).cast(name),
        ExprKind::Call(Callee::Written(function), arguments) => {
            call(&print(function).bound(Binding::Postfix), arguments)
        }
        ExprKind::Call(callee, arguments) => {
            let (Called::Library(name) | Called::Function(name, _)) = scope.called(callee);
            call(name, arguments)
        }
        ExprKind::SizeOf(_, Some(operand)) => Printed::call("sizeof", &[print(operand)]),
        ExprKind::SizeOf(measured, None) => {
            Printed::primary(format!("sizeof({})", declared(scope, measured, "")))
        }
        ExprKind::List(items) => {
            Printed::primary(format!("{{{}}}", items.iter().map(|it| print(it).text).join(", ")))
        }
        ExprKind::Statements(_) => Printed::primary("({ … })"),
        ExprKind::Other(what, operands) => call(&format!("<{what}>"), operands),
    }
}

fn declared(scope: &dyn Scope, ty: &Type, name: &str) -> String {
    let length = |it: &Expr, needed| Ok(expression(scope, it).bound(needed));
    let Ok(text) = declaration::<Infallible>(scope, ty, name, &length);
    text.unwrap_or_else(|| format!("… {name}"))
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
        expression(self.scope, expr).text
    }

    fn variable(&self, id: SymbolId) -> String {
        declared(self.scope, self.scope.ty(id), self.scope.name(id))
    }

    fn function(&mut self, result: &Type, name: &str, parameters: &[SymbolId], body: &[Stmt]) {
        let parameters = parameters.iter().map(|&id| self.variable(id)).join(", ");
        self.block(declared(self.scope, result, &format!("{name}({parameters})")), body);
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
