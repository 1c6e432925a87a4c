//! The effects of a function as its callers see them.

use super::{Effects, Object, Walk, Write, pointee};
use crate::ir::Scope;
use crate::ir::program::{Binding, EntityKind, Program};
use crate::ir::region::SymbolId;
use crate::ir::tree::{Expr, Stmt};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// A longer chain of functions that are called before they are defined may do anything.
const MOST_FORWARD_CALLS: usize = 32;

/// The effects name only static variables, and the targets of those and of the parameters.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary<V: Ord = SymbolId> {
    pub parameters: Vec<V>,
    pub effects: Effects<V>,
}

/// Summarizes each function whose text is what a call runs. A recursive call may do anything.
pub fn summarize(program: &mut Program) {
    let mut is_begun = vec![false; program.functions.len()];
    program.summaries = vec![None; is_begun.len()];
    (0..is_begun.len()).for_each(|index| visit(program, index, &mut is_begun, 0));
}

fn visit(program: &mut Program, index: usize, is_begun: &mut [bool], depth: usize) {
    let is_replaceable =
        program.entity(program.functions[index].entity).binding == Binding::Replaceable;
    if depth > MOST_FORWARD_CALLS || std::mem::replace(&mut is_begun[index], true) || is_replaceable
    {
        return;
    }
    let summary = |program: &Program| {
        let function = &program.functions[index];
        Summary::new(
            program,
            &function.parameters,
            function.lengths.iter().map(|it| &**it),
            [&function.body],
        )
    };
    let mut own = summary(program);
    let called = own.effects.calls.iter().filter_map(|name| program.by_name.get(&**name)).flatten();
    let later = called.filter_map(|&id| match program.entity(id).kind {
        EntityKind::Function(Some(callee)) if !is_begun[callee] => Some(callee),
        _ => None,
    });
    let later: Vec<usize> = later.collect();
    if !later.is_empty() {
        later.into_iter().for_each(|callee| visit(program, callee, is_begun, depth + 1));
        own = summary(program);
    }
    program.summaries[index] = Some(own);
}

impl Summary {
    /// `lengths` are those in the parameters' types, which are evaluated on entry.
    pub fn new<'s>(
        scope: &dyn Scope,
        parameters: &[SymbolId],
        lengths: impl IntoIterator<Item = &'s Expr>,
        body: impl IntoIterator<Item = &'s Stmt>,
    ) -> Summary {
        let mut walk = Walk::new(scope);
        lengths.into_iter().for_each(|length| walk.value(length));
        body.into_iter().for_each(|stmt| walk.statement(stmt));
        let mut effects = walk.effects.mapped(|object| walk.seen_outside(object, parameters));
        effects.addressed.retain(|&id| !scope.is_automatic(id));
        Summary { parameters: parameters.into(), effects }
    }

    /// Adds what a call with these arguments does.
    pub(super) fn add_call(&self, arguments: &[Expr], caller: &mut Effects) {
        let position = |id| self.parameters.iter().position(|&parameter| parameter == id);
        let Effects { reads, writes, addressed, calls, library_calls, hazards } =
            self.effects.mapped(|object| match object {
                // Parameters without names are not listed, and would shift the others.
                Object::Target(_) if arguments.len() != self.parameters.len() => {
                    Some(Object::Unknown)
                }
                Object::Target(id) => match position(id).map(|at| &arguments[at]) {
                    Some(null) if null.is_zero() => None,
                    argument => Some(argument.map_or(object, pointee)),
                },
                _ => Some(object),
            });
        caller.reads.extend(reads);
        caller.writes.extend(writes);
        caller.addressed.extend(addressed);
        caller.calls.extend(calls);
        caller.library_calls.extend(library_calls);
        caller.hazards.exits |= hazards.exits;
        caller.hazards.traps |= hazards.traps;
        caller.hazards.takes_stack |= hazards.takes_stack;
        caller.hazards.is_volatile |= hazards.is_volatile;
        caller.hazards.is_unusual |= hazards.is_unusual;
    }

    /// The same by names, which another file can use.
    pub fn by_name(&self, scope: &dyn Scope) -> Summary<String> {
        let name = |&id: &SymbolId| scope.name(id).to_string();
        let named = |object| match object {
            Object::Variable(id) => [Object::Variable(name(&id))],
            Object::Target(id) => [Object::Target(name(&id))],
            Object::Unknown => [Object::Unknown],
        };
        Summary {
            parameters: self.parameters.iter().map(name).collect(),
            effects: self.effects.translated(named, name),
        }
    }
}

impl Effects {
    fn mapped<I: IntoIterator<Item = Object>>(&self, objects: impl Fn(Object) -> I) -> Effects {
        self.translated(objects, |&id| id)
    }

    /// With each object replaced by any number of others.
    fn translated<V: Ord, I: IntoIterator<Item = Object<V>>>(
        &self,
        objects: impl Fn(Object) -> I,
        variable: impl Fn(&SymbolId) -> V,
    ) -> Effects<V> {
        let writes = self.writes.iter().flat_map(|&Write { object, is_floating }| {
            objects(object).into_iter().map(move |object| Write { object, is_floating })
        });
        Effects {
            reads: self.reads.iter().flat_map(|&object| objects(object)).collect(),
            writes: writes.collect(),
            addressed: self.addressed.iter().map(variable).collect(),
            calls: self.calls.clone(),
            library_calls: self.library_calls.clone(),
            hazards: self.hazards,
        }
    }
}

impl Walk<'_> {
    /// What a caller knows an object of the walked function as. Its own variables are nothing.
    fn seen_outside(&self, object: Object, parameters: &[SymbolId]) -> Vec<Object> {
        let (mut pending, mut seen, mut outer) = (vec![object], BTreeSet::new(), Vec::new());
        while let Some(object) = pending.pop() {
            match object {
                _ if !seen.insert(object) => {}
                Object::Variable(id) if self.scope.is_automatic(id) => {}
                Object::Target(id) if self.scope.is_automatic(id) => {
                    outer.extend(parameters.contains(&id).then_some(object));
                    outer.extend(self.effects.addressed.contains(&id).then_some(Object::Unknown));
                    pending.extend(self.given.get(&id).into_iter().flatten());
                }
                _ => outer.push(object),
            }
        }
        outer
    }
}
