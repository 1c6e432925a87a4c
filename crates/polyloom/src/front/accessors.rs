//! Accessors: functions that hide the accesses of arrays from a region that calls them.

use super::preprocess::Stream;
use super::stages::can_be_inlined;
use super::syntax::{EntityId, Function, Program, StatementKind, Term, TermKind, TyKind};
use crate::ir::tree::UnaryOp;
use std::collections::HashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Accessor {
    /// It has no value and no loop.
    Setter,
    /// It only returns an expression, such as an element or the address of one.
    Getter,
    /// It returns a number that its statements compute.
    Reader,
}

pub type Accessors = HashMap<EntityId, Accessor>;

pub fn find(program: &Program, stream: &Stream) -> Accessors {
    let mut found = Accessors::new();
    // A function mostly comes after those that it calls.
    for function in &program.functions {
        let has_word = |word| stream.slice(function.body.extent).iter().any(|token| token.is(word));
        let is_indirect = |&id: &EntityId| program.entity(id).ty.target().is_some();
        let touches_arrays = has_word("[")
            || function.parameters.iter().any(is_indirect)
            || program.named(stream, function.body.extent).any(|id| found.contains_key(&id));
        // A static table would be filled again in each copy.
        let is_plain = !has_word("goto") && !has_word("static");
        if touches_arrays && is_plain && can_be_inlined(function, program, stream) {
            found.extend(kind(function, program).map(|kind| (function.entity, kind)));
        }
    }
    found
}

fn kind(function: &Function, program: &Program) -> Option<Accessor> {
    let Some(result) = result_of(function) else {
        return (!function.body.has_loop()).then_some(Accessor::Setter);
    };
    let needs_variables = &mut |part: &Term| match &part.kind {
        TermKind::Unary(UnaryOp::Address, object) => !matches!(object.kind, TermKind::Index(..)),
        kind => matches!(kind, TermKind::Assign(..) | TermKind::Step { .. }),
    };
    let TyKind::Function(returned) = &program.entity(function.entity).ty.kind else { return None };
    match function.body.children().len() {
        1 if !result.any(needs_variables) => Some(Accessor::Getter),
        _ => returned.is_arithmetic().then_some(Accessor::Reader),
    }
}

/// What a function's last statement returns.
pub fn result_of(function: &Function) -> Option<&Term> {
    match &function.body.children().last()?.kind {
        StatementKind::Return(value) => value.as_ref(),
        _ => None,
    }
}
