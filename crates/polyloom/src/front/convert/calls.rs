//! Calls of the library and of the user's functions.

use super::Converter;
use super::expressions::MOVE_OUT;
use crate::diag::Refusal;
use crate::front::library;
use crate::front::preprocess::Extent;
use crate::front::preprocess::lex::join;
use crate::front::preprocess::macros::Home;
use crate::front::syntax::{Binding, Term, TyKind};
use crate::ir::region::{FunctionId, Helper};
use crate::ir::tree::{Callee, ExprKind};

const MAX_HELPER_DEPTH: usize = 32;

impl Converter<'_> {
    pub(super) fn call(
        &mut self,
        term: &Term,
        callee: &Term,
        arguments: &[Term],
    ) -> Result<ExprKind, Refusal> {
        if let Some(value) = self.inlined_value(term, callee, arguments)? {
            return Ok(value);
        }
        let name = library::name_of(callee, self.program, self.stream);
        let own_name = &self.stream.tokens[callee.extent.start].text;
        let callee = match (name, self.program.function_of(callee)) {
            (Some(name), _)
                if library::constant_result(name).is_some() && self.is_portable(term.extent) =>
            {
                return Ok(ExprKind::Constant(join(self.stream.slice(term.extent)).into()));
            }
            (Some(name), _) if library::pure_result(name, &self.site.unit.target).is_some() => {
                Callee::Pure(self.callable(own_name, callee.extent)?.into())
            }
            (Some(name), _) if term.ty.is_arithmetic() && name.starts_with("__tg_") => {
                Callee::Pure(library::generic_instance(name, arguments).unwrap_or_default().into())
            }
            (Some(name), _) if library::stored_results(name, arguments).is_some() => {
                Callee::Storing(self.callable(own_name, callee.extent)?.into())
            }
            (_, Some(function)) => self.helper_called(term, callee, function, arguments.len())?,
            _ => {
                let reason =
                    format!("the call of `{}` may have side effects", self.quote(callee.extent));
                let help = match name {
                    Some("memset" | "memcpy" | "memmove") => "write it as a loop over elements",
                    Some(name) if library::stores_results(name) => "pass each result as `&x`",
                    Some(_) => MOVE_OUT,
                    None => "move it out of the loops, or define the function in this file",
                };
                return Err(self.refusal(term.extent, reason, help));
            }
        };
        let arguments: Result<_, _> =
            arguments.iter().map(|argument| self.expr(argument)).collect();
        Ok(ExprKind::Call(callee, arguments?))
    }

    pub(super) fn helper_called(
        &mut self,
        call: &Term,
        callee: &Term,
        function: usize,
        arguments: usize,
    ) -> Result<Callee, Refusal> {
        self.helper(function, callee, arguments).map(Callee::Helper).map_err(|inner| {
            let name = &self.stream.tokens[callee.extent.start].text;
            let reason = format!("in the call of `{name}`, {}", inner.reason);
            Refusal::new(self.stream.span(call.extent), reason, inner.help)
        })
    }

    /// The text that calls the function `name`, and not a macro of that name. The library's own
    /// macros mean the same, unless the user has gone round them.
    fn callable(&self, name: &str, callee: Extent) -> Result<String, Refusal> {
        self.check_name(name, callee)?;
        let is_bare = self.stream.layers(callee).count() == 1;
        Ok(match self.stream.macros.at(name, self.site.piece()) {
            Some(other) if other.home != Home::System || !is_bare => format!("({name})"),
            _ => name.into(),
        })
    }

    /// Refuses a call whose effect is not that of the function's text, and relies on that text.
    pub(super) fn admit(&mut self, index: usize, arguments: usize) -> Result<(), Refusal> {
        let function = &self.program.functions[index];
        let entity = self.program.entity(function.entity);
        let objection = if self.callers.contains(&index)
            || function.entity == self.site.function.entity
        {
            Some(("the function is recursive", "write it as a loop"))
        } else if self.callers.len() == MAX_HELPER_DEPTH {
            Some(("calls nest too deeply", "inline some of them"))
        } else if entity.binding == Binding::Replaceable {
            Some(("the function may be replaced by another when it is linked", "make it static"))
        } else if function.lengths.iter().any(|length| length.has_effect()) {
            Some(("the length of a parameter may have a side effect", "pass the length itself"))
        } else if arguments != function.parameters.len() {
            Some(("the arguments do not match the parameters", "give it a fixed parameter list"))
        } else {
            None
        };
        if let Some((reason, help)) = objection {
            return Err(self.refusal(function.extent, reason, help));
        }
        self.trusts_exports |= entity.binding == Binding::Exported;
        self.site.unit.check_pragmas(function.body.extent)?;
        self.rely_on(function.extent)?;
        self.rely_on_type(&entity.ty)
    }

    fn helper(
        &mut self,
        index: usize,
        callee: &Term,
        arguments: usize,
    ) -> Result<FunctionId, Refusal> {
        let function = &self.program.functions[index];
        let entity = self.program.entity(function.entity);
        self.admit(index, arguments)?;
        if let Some(&known) = self.helper_ids.get(&index) {
            return Ok(known);
        }
        self.callers.push(index);
        let loop_depth = std::mem::take(&mut self.loop_depth);
        let parameters = function.parameters.iter().map(|&id| self.symbol(id, function.extent));
        let parameters = parameters.collect::<Result<_, _>>();
        let body = self.statements(function.body.children());
        self.loop_depth = loop_depth;
        self.callers.pop();
        let (parameters, body) = (parameters?, body?);
        let result = match &entity.ty.kind {
            TyKind::Function(result) => self.ty(&result.decayed()),
            _ => self.ty(&entity.ty),
        };
        let (id, name) =
            (FunctionId(self.helpers.len()), self.callable(&entity.name, callee.extent)?);
        let is_portable = self.means_the_same_here(function);
        self.helpers.push(Helper { name, parameters, result, is_portable, body });
        self.helper_ids.insert(index, id);
        self.judge_helper(id);
        Ok(id)
    }

    /// Notes a function that the trees do not call.
    pub(super) fn note_name(&mut self, callee: &Term) {
        self.unnamed.push(self.stream.tokens[callee.extent.start].text.to_string());
    }
}
