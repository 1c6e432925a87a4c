//! The bodies of stages and setters in place of their calls.

use super::Converter;
use crate::diag::Refusal;
use crate::front::accessors::Accessor;
use crate::front::analysis::Fate;
use crate::front::preprocess::{Extent, Place};
use crate::front::stages;
use crate::front::syntax::{EntityId, Function, Statement, Term, TermKind, Ty};
use crate::ir::region::{FunctionId, SymbolId};
use crate::ir::tree::{Expr, ExprKind, Stmt, StmtKind};
use std::collections::{BTreeSet, HashMap};

#[derive(Default)]
pub struct Inlining {
    /// How many of the functions that are being converted are inlined. They are the outermost.
    pub depth: usize,
    /// The parameters of those functions that stand for their arguments.
    pub arguments: HashMap<EntityId, Expr>,
    /// The variables that hold the values of calls, for the statement at hand.
    pub results: HashMap<Extent, SymbolId>,
    pub getter_calls: usize,
    /// The helpers that change nothing outside themselves.
    pub reading_helpers: BTreeSet<FunctionId>,
    /// Whether the order within the whole expression at hand cannot matter.
    pub is_calm: bool,
    /// Whether the statement at hand starts a `for`, where no block can stand.
    pub in_loop_head: bool,
    /// The variables that the arguments of all inlined calls name.
    pub passed: Vec<SymbolId>,
    /// Whether a loop applies a stage to whole arrays.
    pub is_repeated: bool,
    pub has_stages: bool,
    pub has_accessors: bool,
    /// Whether a nest calls a function with a loop, for a value or for a part of an array.
    pub has_inner_loops: bool,
}

impl Converter<'_> {
    /// Whether the code at hand stays in a function of its own.
    pub(super) fn in_helper(&self) -> bool {
        self.callers.len() > self.inlining.depth
    }

    /// The body of the stage or setter that a statement calls, if that is to be inlined.
    pub(super) fn inlined_stage(
        &mut self,
        statement: &Statement,
    ) -> Result<Option<StmtKind>, Refusal> {
        let call = stages::call_in(statement, self.program).filter(|_| !self.inlining.in_loop_head);
        let Some((index, callee, arguments)) = call else { return Ok(None) };
        let (function, span) = (&self.program.functions[index], self.stream.span(statement.extent));
        let is_shared = self.shared_loops.iter().any(|shared| shared.span.contains(span));
        let is_stage = self.site.unit.stage_called(statement).is_some();
        let is_inlined = match is_stage {
            true => !is_shared && self.can_stand_here(function),
            false => self.inlinable(callee, Accessor::Setter).is_some(),
        };
        if !is_inlined {
            return Ok(None);
        }
        self.admit(index, arguments.len())?;
        let mut before = Vec::new();
        // Each argument is converted as a whole expression, which then cannot see the others.
        let writes =
            &mut |part: &Term| matches!(part.kind, TermKind::Assign(..) | TermKind::Step { .. });
        if !is_stage && arguments.iter().any(|argument| argument.any(writes)) {
            return Ok(None);
        }
        for argument in arguments.iter().filter(|_| !is_stage) {
            before.extend(self.hoisted(argument)?);
        }
        let values: Vec<Expr> =
            arguments.iter().map(|it| self.expr(it)).collect::<Result<_, _>>()?;
        let is_whole = |it: &Term| {
            it.ty.target().is_none()
                || !it.any(&mut |part| {
                    matches!(part.kind, TermKind::Binary(..) | TermKind::Index(..))
                })
        };
        if is_stage {
            self.inlining.has_stages = true;
            self.inlining.is_repeated |= self.loop_depth > 0 && arguments.iter().all(is_whole);
            self.inlining.has_inner_loops |= self.loop_depth > 1;
        } else {
            self.inlining.has_accessors = true;
        }
        self.note_inlined(callee, &values);
        let body = self.inside(index, |this| {
            let parameters = this.parameters(function, arguments, values)?;
            Ok([before, parameters, this.statements(stages::statements_of(function))?].concat())
        })?;
        Ok(Some(StmtKind::Block(body)))
    }

    /// The function that `callee` names, if it is of this kind and is to be inlined.
    pub(super) fn inlinable(&self, callee: &Term, kind: Accessor) -> Option<usize> {
        let index = self.program.function_of(callee)?;
        let function = &self.program.functions[index];
        let is_plain = self.site.unit.shared_loops(function.body.extent).next().is_none();
        (self.site.unit.accessors.get(&function.entity) == Some(&kind)
            && is_plain
            && self.can_stand_here(function))
        .then_some(index)
    }

    pub(super) fn note_inlined(&mut self, callee: &Term, arguments: &[Expr]) {
        self.note_name(callee);
        self.unspellable.insert(callee.extent.start);
        for value in arguments {
            value.walk(&mut |node| {
                if let ExprKind::Variable(symbol) = node.kind {
                    self.inlining.passed.push(symbol);
                }
            });
        }
    }

    /// Converts a part of a function as the region's own code.
    pub(super) fn inside<T>(
        &mut self,
        index: usize,
        convert: impl FnOnce(&mut Self) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let function = &self.program.functions[index];
        self.shared_loops.extend(self.site.unit.shared_loops(function.body.extent));
        self.forget(function.extent);
        self.callers.push(index);
        self.inlining.depth += 1;
        let converted = convert(self);
        self.inlining.depth -= 1;
        self.callers.pop();
        self.forget(function.extent);
        converted
    }

    /// Whether the code at hand takes functions in, and can take this one.
    fn can_stand_here(&self, function: &Function) -> bool {
        if !self.opens || self.in_helper() {
            return false;
        }
        let is_plain = self.stream.origins[function.body.extent.start].place != Place::Main
            || self.site.unit.check_directives(self.stream.span(function.extent)).is_ok();
        // The function's own loops may take the storage of an array that nothing else names.
        let may_shrink = |id: EntityId| {
            let (entity, mut uses) = (self.program.entity(id), self.site.unit.uses.of(id).iter());
            entity.ty.is_array()
                && !entity.is_exposed
                && entity.initializer.is_none()
                && uses.all(|one| {
                    function.extent.holds(one.at) || matches!(one.fate, Fate::Test | Fate::Free)
                })
        };
        is_plain
            && self.means_the_same_here(function)
            && !self.outer_names(function).any(may_shrink)
    }

    /// Whether a function's names, and the options that it is compiled with, are the region's too.
    pub(super) fn means_the_same_here(&self, function: &Function) -> bool {
        self.outer_names(function).all(|id| self.program.is_visible(id, self.site.extent()))
            && self.site.unit.are_compiled_alike(function, self.site.function)
    }

    fn outer_names(&self, function: &Function) -> impl Iterator<Item = EntityId> {
        let named = self.program.named(self.stream, function.body.extent);
        named.filter(|&id| !function.extent.holds(self.program.entity(id).scope.start))
    }

    /// Drops what is known of a function's variables, so that each of its copies has its own.
    fn forget(&mut self, function: Extent) {
        let is_outer = |id: &EntityId| !function.holds(self.program.entity(*id).scope.start);
        self.symbol_ids.retain(|id, _| is_outer(id));
        self.inlining.arguments.retain(|id, _| is_outer(id));
        self.lengths.retain(|extent, _| !function.contains(*extent));
    }

    /// Binds the parameters, and declares those that need a variable.
    pub(super) fn parameters(
        &mut self,
        function: &Function,
        arguments: &[Term],
        values: Vec<Expr>,
    ) -> Result<Vec<Stmt>, Refusal> {
        let mut body = Vec::new();
        for ((&id, argument), value) in function.parameters.iter().zip(arguments).zip(values) {
            let entity = self.program.entity(id);
            self.rely_on_declaration(id)?;
            if self.can_replace(id, function, &value) {
                self.inlining.arguments.insert(id, value);
                continue;
            }
            let (symbol, at) = (self.symbol(id, argument.extent)?, argument.extent);
            let target = Box::new(self.node(ExprKind::Variable(symbol), &entity.ty, at));
            let assignment = self.node(
                ExprKind::Assign(None, target, Box::new(value)),
                &entity.ty.decayed(),
                at,
            );
            let kind = StmtKind::Declare(symbol, vec![assignment]);
            body.push(Stmt { kind, span: self.stream.span(at), label: None });
        }
        Ok(body)
    }

    /// Whether a parameter has the value of its argument, converted, for as long as the call lasts.
    fn can_replace(&mut self, parameter: EntityId, function: &Function, value: &Expr) -> bool {
        let (unit, ty) = (self.site.unit, &self.program.entity(parameter).ty);
        let is_fixed = match value.kind {
            ExprKind::Integer(..) | ExprKind::Constant(_) | ExprKind::Macro { .. } => true,
            ExprKind::Variable(symbol) => self.entities[symbol.0].is_some_and(|id| {
                let entity = self.program.entity(id);
                entity.ty.is_array()
                    || entity.ty.qualifiers.is_const
                    || (entity.is_automatic()
                        && !self.site.address_escapes(id)
                        && (unit.is_private(id) || self.exchanges.variables.contains(&id)))
            }),
            _ => false,
        };
        is_fixed
            && !ty.qualifiers.is_volatile
            && unit.uses.changes_within(parameter, function.extent).is_empty()
            && self.takes(ty, value)
    }

    /// Whether the value is the same as a parameter of this type, after a cast at most.
    pub(super) fn takes(&mut self, ty: &Ty, value: &Expr) -> bool {
        self.ty(ty).stands_for(&value.ty) || (ty.is_arithmetic() && value.ty.bytes().is_some())
    }

    /// What stands in place of a parameter, if its argument does.
    pub(super) fn argument(&mut self, id: EntityId, term: &Term) -> Option<Expr> {
        let mut value = self.inlining.arguments.get(&id)?.clone();
        value.span = self.stream.span(term.extent);
        value.renumber(&mut || self.new_id());
        let wanted = self.ty(&term.ty);
        let name =
            wanted.specifier().filter(|_| term.ty.is_arithmetic() && !value.has_type(&wanted));
        Some(match name {
            Some(name) => {
                self.node(ExprKind::Cast(name.into(), Box::new(value)), &term.ty, term.extent)
            }
            None => value,
        })
    }
}
