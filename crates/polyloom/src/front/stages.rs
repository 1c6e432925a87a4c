//! Stages: functions that hold loops and are called as statements. A region may take them in, so
//! that the loops of several are fused, or tiled along with a loop around the calls.

use super::accessors::result_of;
use super::preprocess::Stream;
use super::syntax::{Function, Program, Statement, StatementKind, Term, TermKind};
use super::unit::Unit;
use crate::ir::region::{Region, SymbolId};
use std::collections::BTreeSet;

/// How many functions without loops of their own may lead to one that has some.
const MOST_WRAPPERS: usize = 2;

/// Attributes with which a function is meant to be compiled on its own.
const SEPARATING: [&str; 5] = ["noinline", "noipa", "optimize", "target", "target_clones"];

/// Words of the pragmas that change how the functions after them compute.
const SETTINGS: [&str; 11] = [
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

/// A region with the bodies of its stages and accessors in place of their calls, and with each pointer that its
/// loops exchange replaced by the one whose value it has.
pub struct Opened {
    pub region: Region,
    /// Those that stages are passed, and that could give up their storage.
    pub temporaries: Vec<SymbolId>,
    /// Whether a loop applies a stage to whole arrays, or exchanges pointers.
    pub is_repeated: bool,
    /// Whether an inlined loop lies in a nest of the region's own, as that of a dot product does.
    pub has_inner_loops: bool,
    /// Whether all that is inlined is without loops.
    pub has_only_accessors: bool,
}

/// For each function, whether it is a stage.
pub fn find(program: &Program, stream: &Stream) -> Vec<bool> {
    let is_fit = |function: &Function| {
        can_be_inlined(function, program, stream)
            && !result_of(function).is_some_and(Term::has_effect)
    };
    let is_fit: Vec<bool> = program.functions.iter().map(is_fit).collect();
    let mut stages = vec![false; is_fit.len()];
    for _ in 0..=MOST_WRAPPERS {
        let is_nest = &mut |inner: &Statement| {
            inner.is_loop() || call_in(inner, program).is_some_and(|(index, ..)| stages[index])
        };
        let all = program.functions.iter().zip(&is_fit);
        stages = all.map(|(function, &is_fit)| is_fit && function.body.any(is_nest)).collect();
    }
    stages
}

/// The function that a statement does nothing but call, its name there, and the arguments.
pub fn call_in<'s>(
    statement: &'s Statement,
    program: &Program,
) -> Option<(usize, &'s Term, &'s [Term])> {
    let StatementKind::Term(term) = &statement.kind else { return None };
    let TermKind::Call(callee, arguments) = &term.without_casts().kind else { return None };
    Some((program.function_of(callee)?, callee, arguments))
}

/// A function's statements, without a last `return`.
pub fn statements_of(function: &Function) -> Vec<&Statement> {
    let mut body = function.body.children();
    body.pop_if(|last| matches!(last.kind, StatementKind::Return(_)));
    body
}

/// Whether its text can stand in place of a call, but for a last `return`.
pub fn can_be_inlined(function: &Function, program: &Program, stream: &Stream) -> bool {
    let attributes = program.attributes_of(function.entity, stream);
    let is_separate = attributes.iter().any(|attribute| SEPARATING.contains(&attribute.name));
    let objects = &mut |inner: &Statement| {
        matches!(inner.kind, StatementKind::Return(_)) || steps_through_time(inner, stream)
    };
    !is_separate && !statements_of(function).iter().any(|statement| statement.any(objects))
}

/// Whether it repeats some nests without a look at its counter. That is tiled where it stands.
fn steps_through_time(statement: &Statement, stream: &Stream) -> bool {
    let StatementKind::For { step: Some(step), body, .. } = &statement.kind else { return false };
    let counter = stream.slice(step.extent).iter().find(|token| token.is_word());
    let is_unused = |name: &str| !stream.slice(body.extent).iter().any(|token| token.is(name));
    counter.is_some_and(|counter| is_unused(&counter.text)) && body.has_loop()
}

impl Unit {
    /// Whether no attribute or pragma may give one of two functions other arithmetic than the other.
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

    pub(super) fn stage_called<'s>(
        &self,
        statement: &'s Statement,
    ) -> Option<(usize, &'s Term, &'s [Term])> {
        call_in(statement, &self.program).filter(|&(index, ..)| self.stages[index])
    }

    /// Whether the statement holds a loop, or calls a stage.
    pub(super) fn has_nest(&self, statement: &Statement) -> bool {
        statement.any(&mut |inner| inner.is_loop() || self.stage_called(inner).is_some())
    }
}
