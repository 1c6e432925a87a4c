//! Admitting calls. A function of the library must be pure, and one of the user's becomes a helper.

use super::Admission;
use super::expressions::MOVE_OUT;
use crate::diag::Refusal;
use crate::front::preprocess::lex::join;
use crate::ir::effects::{Summary, has_effect};
use crate::ir::library;
use crate::ir::program::Binding;
use crate::ir::region::{FunctionId, Helper};
use crate::ir::tree::{Callee, Expr, ExprKind, StmtKind};
use crate::ir::types::TypeKind;
use crate::normalize::BodyKind;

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
            (Some(name), _) if library::pure_result(name).is_some() => {
                Callee::Pure(site.callable(own_name, written.extent)?.into())
            }
            (Some(name), _) if call.ty.is_arithmetic() && name.starts_with("__tg_") => {
                Callee::Pure(library::generic_instance(name, arguments).unwrap_or_default().into())
            }
            (Some(name), _) if library::stored_results(name, arguments).is_some() => {
                Callee::Storing(site.callable(own_name, written.extent)?.into())
            }
            (_, Some(index)) => {
                Callee::Helper(self.helper(index, written, arguments.len()).map_err(|inner| {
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
                    None => "move it out of the loops, or define the function in this file",
                };
                return Err(Refusal::new(call.span, reason, help));
            }
        };
        Ok(())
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

    fn helper(
        &mut self,
        index: usize,
        callee: &Expr,
        arguments: usize,
    ) -> Result<FunctionId, Refusal> {
        self.trust(index, arguments)?;
        if let Some(known) = self.region.helpers.iter().position(|it| it.origin == index) {
            return Ok(FunctionId(known));
        }
        let (site, function) = (self.site, &self.site.program.functions[index]);
        let (entity, is_portable) =
            (site.entity(function.entity), site.means_the_same_here(function));
        let parameters = function
            .parameters
            .iter()
            .map(|&id| self.symbol(id, site.stream.span(function.extent)));
        let parameters = parameters.collect::<Result<Vec<_>, _>>()?;
        let kind = if is_portable && site.unit.roles[index].has_nest {
            self.callees
        } else {
            BodyKind::Helper
        };
        let StmtKind::Block(list) = &function.body.kind else { unreachable!("a body is a block") };
        self.callers.push(index);
        let body = self.statements(list, kind);
        self.callers.pop();
        let body = body?;
        let result = match &entity.ty.kind {
            TypeKind::Function(result) => self.ty(&result.decayed()),
            _ => self.ty(&entity.ty),
        };
        let name = site.callable(&entity.name, callee.extent)?;
        let summary = Summary::new(&self.region, &parameters, [], &body);
        self.region.helpers.push(Helper {
            name,
            origin: index,
            parameters,
            result,
            is_portable,
            summary,
            body,
        });
        Ok(FunctionId(self.region.helpers.len() - 1))
    }
}
