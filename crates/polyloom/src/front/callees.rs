//! Which functions a region may take in, in place of their calls.

use super::preprocess::Stream;
use super::unit::Unit;
use crate::ir::effects::has_effect;
use crate::ir::library;
use crate::ir::program::{Function, Program};
use crate::ir::region::SymbolId;
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt, StmtKind, UnaryOp};
use crate::ir::types::TypeKind;
use std::collections::{BTreeSet, HashSet};

/// How many functions without loops of their own may lead to one that has some.
const MOST_WRAPPERS: usize = 2;

/// Attributes with which a function is meant to be compiled on its own.
const SEPARATING: [&str; 5] = ["noinline", "noipa", "optimize", "target", "target_clones"];

/// Words of the pragmas that change how the functions after them compute.
pub(super) const SETTINGS: [&str; 11] = [
    "optimize",
    "push_options",
    "pop_options",
    "reset_options",
    "FP_CONTRACT",
    "FENV_ACCESS",
    "FENV_ROUND",
    "CX_LIMITED_RANGE",
    "fp",
    "fp_contract",
    "float_control",
];

/// What there is to gain by inlining a function.
#[derive(Clone, Copy, Debug, Default)]
pub struct Role {
    /// Its loops, or those that it calls, could be fused with the caller's or tiled along with
    /// them.
    pub has_nest: bool,
    /// It repeats its loops. On its own it may be tiled in time, so only a loop gains by it.
    pub repeats: bool,
    pub accessor: Option<Accessor>,
    /// Its trees say all that it does, so that they can stand in a caller.
    pub is_copyable: bool,
    /// It allocates or frees, or calls a function that does.
    pub manages_memory: bool,
}

/// A function that hides the accesses of arrays from its caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Accessor {
    /// It has no value and no loop.
    Setter,
    /// It only returns an expression, such as an element or the address of one.
    Getter,
    /// It only tests, and returns one of several numbers.
    Chooser,
    /// It returns a number that its statements compute.
    Reader,
}

/// One per function.
pub fn roles(program: &Program, stream: &Stream) -> Vec<Role> {
    let functions = program.functions.iter().enumerate();
    let fit: Vec<_> = functions.filter(|(_, it)| can_be_inlined(it, program, stream)).collect();
    let mut roles = vec![Role::default(); program.functions.len()];
    let mut accessors = HashSet::new();
    // A function mostly comes after those that it calls.
    for &(index, function) in &fit {
        roles[index].repeats = function.body.any(&mut |it| repeated(it, stream).is_some());
        let calls = program.summaries[index].iter().flat_map(|it| &it.effects.library_calls);
        roles[index].manages_memory = calls.into_iter().any(|it| library::manages_memory(it));
        let has_word = |word| stream.slice(function.body.extent).iter().any(|token| token.is(word));
        let is_indirect = |&id: &SymbolId| program.entity(id).ty.target().is_some();
        let touches_arrays = has_word("[")
            || function.parameters.iter().any(is_indirect)
            || program.named(stream, function.body.extent).any(|id| accessors.contains(&id));
        // A static table would be filled again in each copy.
        roles[index].is_copyable = !has_word("goto") && !has_word("static");
        if touches_arrays && roles[index].is_copyable {
            roles[index].accessor = accessor(function, program);
            accessors.extend(roles[index].accessor.map(|_| function.entity));
        }
    }
    for _ in 0..=MOST_WRAPPERS {
        let known = roles.clone();
        for &(index, function) in &fit {
            roles[index].has_nest = !function.result().is_some_and(|it| has_effect(program, it))
                && has_nest(&function.body, program, &known);
        }
    }
    roles
}

fn has_nest(statement: &Stmt, program: &Program, roles: &[Role]) -> bool {
    statement.any(&mut |inner| {
        inner.is_loop() || program.call_in(inner).is_some_and(|(index, _)| roles[index].has_nest)
    })
}

fn accessor(function: &Function, program: &Program) -> Option<Accessor> {
    let needs_variables = &mut |part: &Expr| match &part.kind {
        ExprKind::Unary(UnaryOp::Address, object) => !matches!(object.kind, ExprKind::Index(..)),
        kind => matches!(kind, ExprKind::Assign(..) | ExprKind::Step { .. }),
    };
    let TypeKind::Function(returned) = &program.entity(function.entity).ty.kind else {
        return None;
    };
    let acts = &mut |stmt: &Stmt| {
        !matches!(stmt.kind, StmtKind::Block(_) | StmtKind::If(..) | StmtKind::Return(_))
            || stmt.expressions().into_iter().any(|it| it.any(needs_variables))
    };
    match function.body.any(acts) {
        _ if matches!(returned.kind, TypeKind::Void) => {
            (!function.body.has_loop()).then_some(Accessor::Setter)
        }
        false if function.statements().is_empty() => Some(Accessor::Getter),
        false => returned.is_arithmetic().then_some(Accessor::Chooser),
        true => returned.is_arithmetic().then_some(Accessor::Reader),
    }
}

/// One that steps whole nests through time is tiled where it stands.
fn can_be_inlined(function: &Function, program: &Program, stream: &Stream) -> bool {
    let attributes = program.attributes_of(function.entity, stream);
    let is_separate = attributes.iter().any(|attribute| SEPARATING.contains(&attribute.name));
    let is_nest = &mut |it: &Stmt| it.is_loop() && it.children().into_iter().any(Stmt::has_loop);
    !is_separate
        && !function.body.any(&mut |it| repeated(it, stream).is_some_and(|it| it.any(is_nest)))
}

/// The body of a loop that repeats other loops without a look at its counter.
fn repeated<'a>(statement: &'a Stmt, stream: &Stream) -> Option<&'a Stmt> {
    let StmtKind::For { step: Some(step), body, .. } = &statement.kind else { return None };
    let counter = stream.slice(step.extent).iter().find(|token| token.is_word())?;
    // A step such as `left--, p += 8` moves on through the data.
    let moves = matches!(step.kind, ExprKind::Binary(BinaryOp::Comma, ..));
    let is_used = stream.slice(body.extent).iter().any(|token| token.is(&counter.text));
    (!moves && !is_used && body.has_loop()).then_some(body)
}

impl Unit {
    /// Whether no attribute or pragma may give one of two functions other arithmetic than the
    /// other.
    pub(super) fn are_compiled_alike(&self, one: &Function, other: &Function) -> bool {
        let (program, stream) = (&self.program, &self.stream);
        let has_options = |function: &&Function| {
            program.attributes_of(function.entity, stream).iter().any(|it| it.name == "optimize")
        };
        let pragmas = stream
            .compiled_pragmas
            .iter()
            .filter(|(_, words)| words.iter().take(2).any(|word| SETTINGS.contains(&&*word.text)));
        // Those between `push_options` and `pop_options` govern only what is declared there.
        let in_force = |function: &Function| {
            let places = program.entity(function.entity).declarations.iter().map(|it| it[0].start);
            let mut all = BTreeSet::new();
            for place in places.chain([function.extent.end - 1]) {
                let (mut settings, mut marks) = (Vec::new(), Vec::new());
                for (index, (_, words)) in
                    pragmas.clone().take_while(|it| it.0 <= place).enumerate()
                {
                    match words.get(1).map_or("", |word| &word.text) {
                        "push_options" => marks.push(settings.len()),
                        "pop_options" => settings.truncate(marks.pop().unwrap_or(usize::MAX)),
                        _ => settings.push(index),
                    }
                }
                all.extend(settings);
            }
            all
        };
        ![one, other].iter().any(has_options) && in_force(one) == in_force(other)
    }

    /// Whether some declaration of an entity has the attribute.
    pub fn has_attribute(&self, id: SymbolId, name: &str) -> bool {
        self.program.attributes_of(id, &self.stream).iter().any(|it| it.name == name)
    }

    /// Whether the statement holds a loop, or calls a function whose loops could be inlined.
    pub fn has_nest(&self, statement: &Stmt) -> bool {
        has_nest(statement, &self.program, &self.roles)
    }
}
