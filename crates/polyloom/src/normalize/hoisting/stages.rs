//! A stage that allocates, fills and returns an array is split, so that its allocation can rise.
//!
//! ```c
//! float *a = blur(in, n);       →    float *a = malloc(n * sizeof(float)), *b = malloc(…);
//! float *b = blur(a, n);             /* the loops of blur into a, and then from a into b */
//! ```
//!
//! The rest of the stage becomes a helper with the block as its last parameter. Where the original
//! statements run after all, each first gives back the block that was allocated for it.

use super::Hoisting;
use crate::front::Unit;
use crate::front::site::{Moves, Site};
use crate::ir::effects::{Effects, has_effect};
use crate::ir::library;
use crate::ir::program::Function;
use crate::ir::region::{Part, SymbolId};
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Extent, Stmt, StmtKind};
use crate::ir::types::{Integer, Type};
use crate::normalize::admission;

/// Of the variables and wrappers between a stage's call and the library's.
const MOST_STEPS: usize = 16;

/// A function that always allocates one block, and returns it at its end.
pub struct Stage<'a> {
    pub block: SymbolId,
    allocation: &'a Expr,
    /// Its statements without the allocation, the handling of its failure and the `return`.
    pub rest: Vec<Stmt>,
}

impl<'a> Stage<'a> {
    pub fn of(unit: &'a Unit, function: &'a Function) -> Option<Stage<'a>> {
        let block = unit.program.variable_of(function.result()?)?;
        let (mut allocation, mut rest) = (None, Vec::new());
        for statement in function.statements() {
            let value = values(unit, statement).into_iter().find(|it| it.0 == block);
            allocation = allocation.or(value.map(|it| it.1));
            match &statement.kind {
                StmtKind::Declaration(declared, has_type) => {
                    let others = declared.iter().copied().filter(|&id| id != block).collect();
                    let kind = StmtKind::Declaration(others, *has_type);
                    rest.push(Stmt { kind, ..statement.clone() });
                }
                StmtKind::If(test, _, None)
                    if allocation.is_some()
                        && test.null_tested().and_then(Expr::variable) == Some(block) => {}
                _ if value.is_some() => {}
                _ => rest.push(statement.clone()),
            }
        }
        let jumps = &mut |it: &Stmt| matches!(it.kind, StmtKind::Return(_) | StmtKind::Goto(_));
        let is_plain = unit.is_private(block)
            && !function.parameters.contains(&block)
            && unit.uses.changes_within(block, function.extent).len() == 1
            && !rest.iter().any(|it| it.any(jumps));
        is_plain.then_some(Stage { block, allocation: allocation?, rest })
    }
}

/// The variables that a declaration or an assignment sets, each with its value and its token.
fn values<'a>(unit: &'a Unit, statement: &'a Stmt) -> Vec<(SymbolId, &'a Expr, usize)> {
    if let StmtKind::Expr(Expr { kind: ExprKind::Assign(None, target, value), .. }) =
        &statement.kind
    {
        let id = unit.program.variable_of(target);
        return Vec::from_iter(id.map(|id| (id, &**value, target.extent.end - 1)));
    }
    let entities = statement.declared().iter().map(|&id| (id, unit.program.entity(id)));
    let set =
        entities.filter_map(|(id, it)| Some((id, it.initializer.as_deref()?, it.scope.start)));
    set.collect()
}

/// Whether the statement sets a pointer to what a function with loops returns.
pub fn calls_stage(unit: &Unit, statement: &Stmt) -> bool {
    values(unit, statement).iter().any(|(id, value, _)| match &value.kind {
        ExprKind::Call(callee, _) if !unit.uses.allocations_of(*id).is_empty() => {
            unit.program.function_of(callee).is_some_and(|index| unit.roles[index].has_nest)
        }
        _ => false,
    })
}

/// The names that a declaration declares, which are all of it that rises, or the `=` of an assignment.
pub fn names(unit: &Unit, statement: &Stmt) -> Vec<Extent> {
    let starts = values(unit, statement)
        .into_iter()
        .map(|(_, _, at)| at + usize::from(statement.declared().is_empty()));
    starts.map(|start| Extent { start, end: start + 1 }).collect()
}

/// The calls that lead to an expression, the innermost last, each with its arguments.
type Calls<'a> = [(&'a Function, &'a [Expr])];

impl<'a> Hoisting<'a> {
    /// The lines that allocate the blocks of a statement that only calls stages.
    pub(super) fn split(&self, statement: &'a Stmt) -> Option<Vec<Part>> {
        let (unit, set) = (self.unit, values(self.unit, statement));
        (calls_stage(unit, statement) && set.len() >= statement.declared().len()).then_some(())?;
        let site = unit.site(self.function, statement);
        let passed = Extent { start: self.list[0].extent.start, end: statement.extent.start };
        let mut lines = Vec::new();
        for &(id, call, at) in &set {
            let ExprKind::Call(callee, arguments) = &call.kind else { return None };
            let (pointer, index) = (site.entity(id), unit.program.function_of(callee)?);
            let function = &unit.program.functions[index];
            let stage = Stage::of(unit, function)?;
            let mut earlier = unit.stream.slice(passed).iter();
            let mut own = unit.uses.within(id, statement.extent).iter();
            (unit.is_private(id)
                && !pointer.ty.is_const
                && !unit.uses.allocations_of(id).is_empty()
                && site.entity(stage.block).ty.stands_for(&pointer.ty)
                && pointer.ty.target()?.is_arithmetic()
                && !earlier.any(|token| token.is(&pointer.name))
                && own.all(|it| it.at == at || it.at >= call.extent.end)
                && !arguments.iter().any(|it| has_effect(&unit.program, it)))
            .then_some(())?;
            let target = match statement.declared() {
                [] => pointer.name.to_string(),
                _ => [site.text(pointer.specifiers)?, site.text(pointer.declarator)?].join(" "),
            };
            // A macro that is defined between the first nest and here would not hold up there.
            let first = unit.site(self.function, &self.list[0]);
            let block =
                self.allocation(first, statement, stage.allocation, &[(function, arguments)]);
            lines.push(Part::Numbering(statement.span.start));
            lines.push(Part::Text(format!("{target} = {};", block?)));
        }
        let names = names(unit, statement);
        let moves = Moves { skipped: names.clone(), raised: names, ..Moves::default() };
        admission::check(Site { moves: &moves, ..site }).ok().map(|()| lines)
    }

    /// The statement as it runs where the new code may not.
    pub(super) fn unsplit(&self, statement: &Stmt) -> Option<Vec<Part>> {
        let Unit { program, stream, .. } = self.unit;
        let end =
            stream.own_span(Extent { start: statement.extent.end - 1, ..statement.extent })?;
        let mut parts = Vec::new();
        for (id, call, _) in values(self.unit, statement) {
            let (name, call) = (&program.entity(id).name, stream.own_span(call.extent)?);
            let start = Part::Text(format!("(free)((void *){name}), {name} = "));
            parts.extend([Part::Numbering(call.start), start, Part::Copy(call), Part::Copy(end)]);
        }
        Some(parts)
    }

    /// The library's call that a value comes from, through wrappers that do no more than allocate.
    fn allocation(
        &self,
        site: Site,
        at: &Stmt,
        value: &'a Expr,
        calls: &Calls<'a>,
    ) -> Option<String> {
        let program = &self.unit.program;
        let ExprKind::Call(callee, arguments) = &value.without_casts().kind else { return None };
        if let Some(name @ ("malloc" | "calloc")) = program.library_name(callee) {
            let is_library = |name| {
                let id = program.find(name, site.extent().start);
                id.is_some_and(|id| site.entity(id).is_system && site.is_nameable(id))
            };
            let sizes = arguments.iter().map(|it| self.size(site, at, it, calls, MOST_STEPS));
            let sizes = sizes.collect::<Option<Vec<_>>>()?.join(", ");
            return [name, "size_t"]
                .into_iter()
                .all(is_library)
                .then(|| format!("({name})({sizes})"));
        }
        let wrapper = &program.functions[program.function_of(callee)?];
        let effects = Effects::of(program, value);
        let allocates = |name: &String| library::size_arguments(name).is_some();
        (effects.writes.is_empty() && effects.library_calls.iter().all(allocates)).then_some(())?;
        (calls.len() < MOST_STEPS && !effects.hazards.is_volatile).then_some(())?;
        let inner = match Stage::of(self.unit, wrapper) {
            Some(Stage { allocation, rest, .. }) => rest
                .iter()
                .all(|it| matches!(it.kind, StmtKind::Declaration(..)))
                .then_some(allocation),
            None => wrapper.result().filter(|_| wrapper.statements().is_empty()),
        };
        self.allocation(site, at, inner?, &[calls, &[(wrapper, &arguments[..])]].concat())
    }

    /// An integer of a callee in the caller's terms. It is computed in `size_t`, since a check that
    /// comes first in the original may be there to keep it from overflowing.
    fn size(
        &self,
        site: Site,
        at: &Stmt,
        term: &Expr,
        calls: &Calls,
        steps: usize,
    ) -> Option<String> {
        use BinaryOp::{Add, Mul, Sub};
        let (ty, steps) = (term.ty.as_integer()?, steps.checked_sub(1)?);
        let is_wide = |ty: Integer| ty.bits >= 8 * site.unit.target.pointer_bytes;
        let converted = |value: &Expr, calls| {
            let from = value.ty.as_integer()?;
            (is_wide(ty) || (ty.min() <= from.min() && from.max() <= ty.max())).then_some(())?;
            self.size(site, at, value, calls, steps)
        };
        match &term.kind {
            ExprKind::SizeOf(measured, _) => Some(format!("sizeof({})", plain_name(measured)?)),
            ExprKind::Cast(_, operand) => converted(operand, calls),
            _ if site.evaluator().value(term).is_some() && site.is_portable(term.extent) => {
                Some(format!("(size_t)({})", site.spelling(term.extent)?))
            }
            ExprKind::Binary(op @ (Add | Sub | Mul), left, right) if ty.signed || is_wide(ty) => {
                let [left, right] = [left, right].map(|it| self.size(site, at, it, calls, steps));
                Some(match op {
                    Mul => format!("{} * {}", left?, right?),
                    _ => format!("({} {} {})", left?, if *op == Add { '+' } else { '-' }, right?),
                })
            }
            ExprKind::Variable(id) => {
                let entity = site.entity(*id);
                let Some(((function, arguments), outer)) = calls.split_last() else {
                    let is_steady =
                        self.is_steady(*id, at) && site.check_name(&entity.name, term.span).is_ok();
                    return is_steady.then(|| format!("(size_t){}", entity.name));
                };
                let mut changes = self.unit.uses.changes_within(*id, function.extent).iter();
                (self.unit.is_private(*id) && changes.all(|it| it.at == entity.scope.start))
                    .then_some(())?;
                match function.parameters.iter().position(|it| it == id) {
                    _ if arguments.len() != function.parameters.len() => None,
                    Some(position) => converted(&arguments[position], outer),
                    None => converted(entity.initializer.as_deref()?, calls),
                }
            }
            _ => None,
        }
    }
}

fn plain_name(ty: &Type) -> Option<String> {
    ty.is_arithmetic().then(|| ty.specifier())?
}
