//! Admitting calls. A function of the library must be pure, and one of the user's becomes a helper.
//! One that is defined elsewhere must be declared `const`, or `pure` where the region writes nothing that it could read.

use super::Admission;
use super::expressions::MOVE_OUT;
use super::indirect_calls::leads_to_code;
use crate::diag::Refusal;
use crate::front::preprocess::lex::join;
use crate::ir::effects::{Effects, Object, Summary, has_effect};
use crate::ir::library::{self, MathCalls};
use crate::ir::program::{Binding, EntityKind};
use crate::ir::region::{FunctionId, Helper, SymbolId};
use crate::ir::rounding::Rounding;
use crate::ir::tree::{Callee, Expr, ExprKind, Stmt, StmtKind};
use crate::ir::types::{Type, TypeKind};
use crate::normalize::hoisting::Stage;
use crate::normalize::{BodyKind, block_calls, elision, opaque};

const MAX_HELPER_DEPTH: usize = 32;

impl Admission<'_> {
    /// Says what is called. The arguments stay as they are.
    pub(super) fn resolve_call(&mut self, call: &mut Expr) -> Result<(), Refusal> {
        let (site, extent) = (self.site, call.extent);
        let ExprKind::Call(callee, arguments) = &mut call.kind else { return Ok(()) };
        let Callee::Written(written) = &*callee else { return Ok(()) };
        let (name, own_name) =
            (site.program.library_name(callee), &site.stream.tokens[written.extent.start].text);
        *callee = match (name, site.program.function_of(callee)) {
            (Some(name), _)
                if library::constant_result(name).is_some() && site.is_portable(extent) =>
            {
                call.kind = ExprKind::Constant(join(site.stream.slice(extent)).into());
                return Ok(());
            }
            // Elision leaves none of these calls, or gives up the region.
            (Some(name), _) if site.moves.elides_allocations && library::manages_memory(name) => {
                Callee::Pure(name.into())
            }
            (Some(name), _) if library::pure_result(name).is_some() => {
                Callee::Pure(site.callable(own_name, written.extent)?.into())
            }
            (Some(name), _) if call.ty.is_arithmetic() && name.starts_with("__tg_") => {
                Callee::Pure(library::generic_instance(name, arguments).unwrap_or_default().into())
            }
            (Some(name), _) if library::stored_results(name, arguments).is_some() => {
                Callee::Storing(site.callable(own_name, written.extent)?.into())
            }
            (None, _) if self.is_declared("const", written, arguments, &call.ty) => {
                Callee::Pure(site.callable(own_name, written.extent)?.into())
            }
            (None, _) if self.is_declared("pure", written, arguments, &call.ty) => {
                self.pure_call.get_or_insert((call.span, own_name.clone()));
                Callee::Pure(site.callable(own_name, written.extent)?.into())
            }
            (_, Some(index)) => {
                let (outer, count) = (self.bindings.len(), arguments.len());
                self.bind_functions(index, arguments);
                let is_split = self.split_calls.contains(&extent);
                let helper = self.helper(index, written, count, outer, is_split);
                self.bindings.truncate(outer);
                Callee::Helper(helper.map_err(|inner| {
                    let reason = format!("in the call of `{own_name}`, {}", inner.reason);
                    Refusal::new(call.span, reason, inner.help)
                })?)
            }
            _ => {
                let reason =
                    format!("the call of `{}` may have side effects", site.quote(written.extent));
                let help = match name {
                    Some("memset" | "memcpy" | "memmove") => "write it as a loop over elements",
                    Some(name) if library::stores_results(name) => "pass each result as `&x`",
                    Some(_) => MOVE_OUT,
                    None if written.ty.target().is_some() || written.operands().len() == 1 => {
                        "call the function by its name, or move the call out of the loops"
                    }
                    None => "move it out of the loops, or define the function in this file",
                };
                return Err(Refusal::new(call.span, reason, help));
            }
        };
        Ok(())
    }

    /// Whether the call gives numbers to a function whose text we cannot trust, and which has the attribute.
    fn is_declared(
        &mut self,
        attribute: &str,
        callee: &Expr,
        arguments: &[Expr],
        result: &Type,
    ) -> bool {
        let site = self.site;
        let Some(id) = callee.variable().filter(|id| id.0 < site.program.entities.len()) else {
            return false;
        };
        let entity = site.entity(id);
        let is_opaque = match entity.kind {
            EntityKind::Function(text) => text.is_none() || entity.binding == Binding::Replaceable,
            _ => false,
        };
        // Later steps would take a name of the library for the library's function. A function
        // without arguments may tell the threads apart, as `pthread_self` does.
        is_opaque
            && library::pure_result(library::bare(&entity.name)).is_none()
            && !arguments.is_empty()
            && result.is_arithmetic()
            && arguments.iter().all(|it| it.ty.is_arithmetic())
            && site.is_nameable(id)
            && site.unit.has_attribute(id, attribute)
            && (entity.declarations.iter().flatten())
                .all(|&part| self.context.assumptions.rely_on(part).is_ok())
    }

    /// A `pure` function may read whatever it can reach, `errno` included. Its result depends on its
    /// arguments alone if none of that changes.
    pub(super) fn check_pure_calls(&self, body: &[Stmt]) -> Result<(), Refusal> {
        let (site, Some((span, name))) = (self.site, &self.pure_call) else { return Ok(()) };
        let is_restricted = |id| {
            let mut uses = site.unit.uses.of(id).iter();
            site.entity(id).ty.is_restrict
                && site.function.parameters.contains(&id)
                && uses.all(|it| if it.through { !it.kind.spreads() } else { !it.kind.may_write() })
        };
        let origin = |id| self.region.symbol(id).origin;
        let is_hidden = |object| match object {
            Object::Variable(id) => {
                origin(id).is_none_or(|id| site.is_unseen(Object::Variable(id)))
            }
            Object::Target(id) => {
                origin(id).is_some_and(|id| is_restricted(id) || site.is_unseen(Object::Target(id)))
            }
            Object::Unknown => false,
        };
        let effects = Effects::of_statements(&self.region, body);
        let names = effects.library_calls.iter().map(String::as_str);
        let calls = MathCalls::of(
            names.filter(|it| library::pure_result(it).is_some() || library::stores_results(it)),
        );
        if effects.writes_only(is_hidden) && !(calls.sets_edom || calls.sets_erange) {
            return Ok(());
        }
        let reason = format!("`{name}` is `pure`, so it may read what the loops write, or `errno`");
        Err(Refusal::new(*span, reason, "declare it `const` if it reads only its arguments"))
    }

    /// `a = stage(n)` becomes `stage(n, a)` if hoisting has allocated `a` already.
    pub(super) fn pass_block(&mut self, stmt: &mut Stmt) {
        let site = self.site;
        let [Expr { kind: ExprKind::Assign(None, block, call), .. }] = stmt.expressions()[..]
        else {
            return;
        };
        let mark = match stmt.kind {
            StmtKind::Declare(id, _) => site.program.entities.get(id.0).map(|it| it.scope.start),
            StmtKind::Expr(_) if block.is_written() => Some(block.extent.end),
            _ => None,
        };
        let (block, mut call) = match mark.is_some_and(|at| site.skips(at)) {
            true => (Expr::clone(block), Expr::clone(call)),
            false => return,
        };
        if let ExprKind::Call(_, arguments) = &mut call.kind {
            arguments.push(block);
            self.split_calls.push(call.extent);
            stmt.kind = StmtKind::Expr(call);
        }
    }

    /// Notes the parameters that a call gives functions for good, and makes constants of those.
    fn bind_functions(&mut self, index: usize, arguments: &mut [Expr]) {
        let (site, function) = (self.site, &self.site.program.functions[index]);
        let mut found = Vec::new();
        for (&parameter, argument) in function.parameters.iter().zip(arguments) {
            let name = leads_to_code(&argument.ty).then(|| self.known_function(argument, 0));
            let Some(name) = name.flatten() else { continue };
            let Some(address) = self.address_of(&name) else { continue };
            self.region.unnamed.extend(name.variable().map(|id| site.entity(id).name.to_string()));
            *argument = address;
            if site.unit.uses.changes_within(parameter, function.extent).is_empty() {
                found.push((parameter, name));
            }
        }
        self.bindings.append(&mut found);
    }

    /// Refuses a call whose effect is not that of the function's text, and relies on that text.
    fn trust(&mut self, index: usize, arguments: usize) -> Result<(), Refusal> {
        let function = &self.site.program.functions[index];
        let entity = self.site.program.entity(function.entity);
        let objection = if self.callers.contains(&index)
            || function.entity == self.site.function.entity
        {
            Some(("the function is recursive", "write it as a loop"))
        } else if self.callers.len() == MAX_HELPER_DEPTH {
            Some(("calls nest too deeply", "inline some of them"))
        } else if entity.binding == Binding::Replaceable {
            Some(("the function may be replaced by another when it is linked", "make it static"))
        } else if function.lengths.iter().any(|length| has_effect(self.site.program, length)) {
            Some(("the length of a parameter may have a side effect", "pass the length itself"))
        } else if arguments != function.parameters.len() {
            Some(("the arguments do not match the parameters", "give it a fixed parameter list"))
        } else {
            None
        };
        if let Some((reason, help)) = objection {
            return Err(self.site.stream.refusal(function.extent, reason, help));
        }
        self.region.trusts_exports |= entity.binding == Binding::Exported;
        self.site.unit.check_pragmas(function.body.extent)?;
        self.context.assumptions.rely_on(function.extent)?;
        self.context.assumptions.rely_on_type(&entity.ty)
    }

    /// The bindings from `first_binding` on are those of this call.
    fn helper(
        &mut self,
        index: usize,
        callee: &Expr,
        arguments: usize,
        first_binding: usize,
        is_split: bool,
    ) -> Result<FunctionId, Refusal> {
        self.trust(index, arguments - usize::from(is_split))?;
        let (site, function) = (self.site, &self.site.program.functions[index]);
        let stage = is_split.then(|| Stage::of(site.unit, function)).flatten();
        let block = stage.as_ref().map(|it| it.block);
        let given = self.bindings[first_binding..].iter().map(|(id, name)| (*id, name.variable()));
        let given: Vec<(SymbolId, _)> = given.chain(block.map(|id| (id, None))).collect();
        let mut known = self.region.helpers.iter().zip(&self.given);
        if let Some(known) = known.position(|(it, other)| it.origin == index && *other == given) {
            return Ok(FunctionId(known));
        }
        let entity = site.entity(function.entity);
        let is_portable =
            site.means_the_same_here(function) && !opaque::must_stay_a_call(site, function);
        self.lengths.retain(|&extent, _| !function.extent.contains(extent));
        let parameters = function
            .parameters
            .iter()
            .chain(&block)
            .map(|&id| self.new_symbol(id, site.stream.span(function.extent), false));
        let parameters = parameters.collect::<Result<Vec<_>, _>>()?;
        let is_elided = site.moves.elides_allocations && site.unit.roles[index].manages_memory;
        let may_be_inlined = is_portable && (site.unit.roles[index].has_nest || is_elided);
        let kind = if may_be_inlined { self.callees } else { BodyKind::Helper };
        let StmtKind::Block(list) = &function.body.kind else { unreachable!("a body is a block") };
        let (mut list, counters) =
            (stage.map_or_else(|| list.clone(), |it| it.rest), self.context.added.len());
        if is_elided {
            elision::handlers::run(site, &mut list);
        }
        if may_be_inlined {
            block_calls::run(&mut self.context, &mut list, BodyKind::Region);
        }
        let mut needs_inlining = is_split || is_elided || self.context.added.len() > counters;
        self.callers.push(index);
        let body = self.statements(&list, kind);
        self.callers.pop();
        let body = body?;
        needs_inlining |= self.region.call_to_inline(&body).is_some();
        let result = match &entity.ty.kind {
            TypeKind::Function(result) => self.ty(&result.decayed()),
            _ => self.ty(&entity.ty),
        };
        let name = site.callable(&entity.name, callee.extent)?;
        let summary = Summary::new(&self.region, &parameters, [], &body);
        let rounding = Rounding::of(&self.region, &result, &body);
        self.given.push(given);
        self.region.helpers.push(Helper {
            name,
            origin: index,
            parameters,
            result,
            is_portable,
            needs_inlining,
            rounding,
            summary,
            body,
        });
        Ok(FunctionId(self.region.helpers.len() - 1))
    }
}
