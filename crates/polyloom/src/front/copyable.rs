//! Which functions may be written a second time under another name, and be called in their place.

use super::preprocess::lex::{Token, join};
use super::preprocess::macros::Home;
use super::preprocess::{Expansion, Extent, FileKind, PragmaKind};
use super::unit::Unit;
use crate::diag::Span;
use crate::ir::program::{Entity, Function};
use crate::ir::region::Storage;
use crate::ir::syntax;
use crate::ir::tree::{Expr, ExprKind, StmtKind};
use crate::ir::types::{Type, TypeKind};
use itertools::Itertools;

/// A longer function takes too long to compile twice, and to run for its entry to matter.
const MOST_TOKENS: usize = 1500;
/// They say nothing about how the body is compiled.
pub(super) const PLAIN_ATTRIBUTES: [&str; 8] =
    ["noinline", "noclone", "noipa", "unused", "used", "hot", "nonnull", "visibility"];
/// Each would exist twice, or tell the copies apart. So would a string that `assert` makes.
const UNIQUE_WORDS: &str = "static extern _Thread_local thread_local __thread asm __asm __asm__ \
    __func__ __FUNCTION__ __PRETTY_FUNCTION__ __builtin_FUNCTION __builtin_return_address \
    __builtin_frame_address __builtin_apply_args __builtin_constant_p __label__ ...";
const STORAGE_WORDS: [&str; 5] = ["static", "extern", "inline", "__inline", "__inline__"];

pub struct Copyable {
    pub name: String,
    /// The whole definition.
    pub span: Span,
    /// From its start to the end of its name.
    pub head: Span,
    /// The byte of the brace that opens the body.
    pub brace: usize,
    pub result: String,
    pub is_void: bool,
    pub parameters: Vec<String>,
    /// Those that are integers and never change, each with its bytes.
    pub sizes: Vec<(String, u64)>,
}

impl Unit {
    /// The function around a byte of the file, if it can be copied.
    pub fn copyable(&self, offset: usize) -> Option<Copyable> {
        let (stream, program) = (&self.stream, &self.program);
        let function = &program.functions[self.function_at(stream.token_at(offset))?];
        let (entity, extent, body) =
            (program.entity(function.entity), function.extent, function.body.extent);
        let name = (extent.start..body.start).find(|&at| stream.tokens[at].is(&entity.name))?;
        let TypeKind::Function(result) = &entity.ty.kind else { return None };
        let is_void = matches!(result.kind, TypeKind::Void);
        let returns = matches!(syntax::as_list(&function.body).last()?.kind, StmtKind::Return(_));
        let list = Extent { start: name + 1, end: body.start };
        let is_plain = extent.len() <= MOST_TOKENS
            && &*entity.name != "main"
            && (is_void || returns)
            && stream.tokens[list.start].is("(")
            && stream.after_group(list.start) == body.start
            && self.has_plain_text(function, name)
            && self.has_plain_parameters(function, list)
            && self.has_small_variables(body)
            && entity.declarations.iter().flatten().chain([&extent]).all(|&part| {
                stream.attributes(part).iter().all(|it| PLAIN_ATTRIBUTES.contains(&it.name))
            });
        is_plain.then_some(())?;
        let result = self.result_of(Extent { start: extent.start, end: name })?;
        let own = function.parameters.iter().map(|&id| (id, program.entity(id)));
        let fixed = own.clone().filter(|&(id, _)| self.uses.changes_within(id, extent).is_empty());
        let size =
            |it: &Entity| Some((it.name.to_string(), it.ty.as_integer().and(it.ty.bytes())?));
        Some(Copyable {
            name: entity.name.to_string(),
            span: stream.span(extent),
            head: stream.span(Extent { start: extent.start, end: name + 1 }),
            brace: stream.tokens[body.start].span.start,
            result,
            is_void,
            parameters: own.map(|(_, it)| it.name.to_string()).collect(),
            sizes: fixed.filter_map(|(_, it)| size(it)).collect(),
        })
    }

    /// Whether the text means the same in a copy, in this build and in any other.
    fn has_plain_text(&self, function: &Function, name: usize) -> bool {
        let (stream, file, extent) = (&self.stream, &self.stream.file, function.extent);
        let (span, body) = (stream.span(extent), function.body.extent);
        let is_written = |at: usize| {
            stream.origins[at].place == FileKind::Main
                && file
                    .tokens_in(stream.tokens[at].span)
                    .iter()
                    .exactly_one()
                    .is_ok_and(|it| it.is(&stream.tokens[at].text))
                && stream.is_boundary(at)
                && stream.is_boundary(at + 1)
        };
        // Nothing but comments may stand before it, since that may belong to the function.
        let is_undecorated = self.prelude_offset(&[span]).is_some_and(|start| {
            let gap = Span { start, end: span.start };
            start <= span.start
                && file.tokens_in(gap).is_empty()
                && file.directives_in(gap).is_empty()
        });
        let is_unique = |token: &Token| {
            UNIQUE_WORDS.split(' ').any(|word| token.is(word))
                || token.text.contains("setjmp")
                || token.text == stream.tokens[name].text
        };
        let rest = Extent { start: name + 1, end: extent.end };
        let is_about_loops = |kind| !matches!(kind, PragmaKind::Other | PragmaKind::Dead);
        let pragmas = stream.pragmas_in(extent);
        is_undecorated
            && (extent.start..=name).chain([body.start, body.end - 1]).all(is_written)
            && file.tokens_in(Span { start: span.start, end: stream.tokens[name].span.end }).len()
                == name + 1 - extent.start
            && !function.has_hidden_jumps
            && !stream.slice(rest).iter().any(is_unique)
            && !stream.origins[rest.start..rest.end]
                .iter()
                .any(|it| it.is_positional || it.is_untraced)
            && file.directives_in(span).iter().all(|directive| directive.name() == "pragma")
            && pragmas.iter().all(|it| it.before > body.start && is_about_loops(it.kind()))
            && stream.expansions_at(extent).all(|it| self.is_plain_call(it))
            && file.tokens_in(span).iter().all(|it| stream.redefiners(&it.text).next().is_none())
    }

    /// Whether no other build is likely to make something unique of a macro call, as it does of
    /// `assert` or of a profiler's counter.
    fn is_plain_call(&self, Expansion { definition, extent, dropped, .. }: &Expansion) -> bool {
        let is_statement = |before: usize| {
            let before = &self.stream.tokens[before];
            before.ends_statement() || before.is(")") || before.is("else") || before.is(":")
        };
        extent.len() > 0
            && dropped.is_empty()
            && (definition.home == Home::Main
                || !extent.start.checked_sub(1).is_some_and(is_statement))
    }

    /// Whether each has a name, and can be passed on as it is.
    fn has_plain_parameters(&self, function: &Function, list: Extent) -> bool {
        let depths = self.stream.slice(list).iter().scan(0, |depth, token| {
            *depth += token.nesting();
            Some((*depth, token))
        });
        let commas = depths.filter(|(depth, token)| *depth == 1 && token.is(",")).count();
        let is_passed = |it: &Entity| {
            (it.ty.is_arithmetic() || syntax::is_pointer(&it.ty))
                && !it.ty.is_volatile
                && !self.may_be_macro(&it.name)
        };
        // Lengths are evaluated on entry to both functions.
        let mut has_effect = |node: &Expr| {
            node.stores() || node.ty.is_volatile || matches!(node.kind, ExprKind::Call(..))
        };
        function.parameters.len() == commas + 1
            && function.parameters.iter().all(|&id| is_passed(self.program.entity(id)))
            && !function.lengths.iter().any(|length| length.any(&mut has_effect))
            && !self.stream.slice(list).iter().any(|token| token.is("{"))
    }

    /// Both functions have their frames at once. An array whose length varies is not in the frame.
    fn has_small_variables(&self, body: Extent) -> bool {
        let mut is_automatic = |node: &Expr| {
            let storage = node.variable().and_then(|id| self.program.entity(id).storage());
            storage == Some(Storage::Parameter)
        };
        let mut varies = |ty: &Type| ty.lengths().any(|length| length.any(&mut is_automatic));
        let is_own = |it: &&Entity| it.storage().is_some() && body.contains(it.declarator);
        let mut variables = self.program.entities.iter().filter(is_own);
        variables.all(|it| it.ty.is_arithmetic() || syntax::is_pointer(&it.ty) || varies(&it.ty))
    }

    /// The type that the words before a function's name give it.
    pub(super) fn result_of(&self, before: Extent) -> Option<String> {
        let (mut at, mut words) = (before.start, Vec::new());
        while at < before.end {
            let token = &self.stream.tokens[at];
            at = if token.is("__attribute__") { self.stream.after_group(at + 1) } else { at + 1 };
            words.extend(Some(token).filter(|it| !it.is("__attribute__")));
        }
        let has = |word: &str| words.iter().any(|it| it.text.contains(word));
        // An inline function with external linkage must not name a static one.
        let may_call = has("inline") <= words.iter().any(|it| it.is("static"));
        let is_type = !has("oreturn") && words.iter().all(|it| it.is_word() || it.is("*"));
        words.retain(|word| !STORAGE_WORDS.contains(&&*word.text));
        (may_call && is_type && !words.is_empty()).then(|| join(words))
    }
}
