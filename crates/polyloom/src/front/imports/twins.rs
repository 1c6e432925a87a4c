//! The functions that call into other files, and their twins.

use super::Twin;
use super::copies::Copies;
use super::library::{FUNCTION_NAMES, names_its_signature};
use super::text::Text;
use crate::diag::Span;
use crate::front::Unit;
use crate::front::copyable::PLAIN_ATTRIBUTES;
use crate::front::preprocess::{Expansion, Extent, FileKind};
use crate::ir::program::{Binding, EntityKind, Function};
use crate::ir::tree::Expr;
use crate::ir::types::TypeKind;
use crate::options::focus::Focus;
use itertools::Itertools;
use std::collections::{BTreeMap, BTreeSet};

/// Each would exist twice, or tell the twin from its original.
const UNIQUE_WORDS: &str = "asm __asm __asm__ __builtin_FUNCTION __builtin_return_address \
    __builtin_frame_address __builtin_apply_args ...";

pub struct Caller {
    pub name: String,
    pub twin: String,
    /// The whole definition.
    pub span: Span,
    head: Head,
    calls: Vec<Call>,
    /// What the twin has in the place of each name.
    renamings: BTreeMap<String, String>,
    /// All the imports that it reaches.
    closure: BTreeSet<String>,
    /// The name of the function that tests their markers.
    test: String,
}

struct Head {
    result: String,
    is_void: bool,
    parameters: Vec<String>,
    /// The bytes after the name, and of the brace that opens the body.
    after_name: usize,
    brace: usize,
}

struct Call {
    callee: String,
    token: usize,
    is_in_loop: bool,
    has_loop: bool,
}

impl Caller {
    /// Absent if the function cannot have a twin, or has no use for one. It may call the `earlier` ones.
    pub fn new(
        unit: &Unit,
        function: &Function,
        earlier: &[Caller],
        copies: &mut Copies,
        focus: &Focus,
    ) -> Option<Caller> {
        let (program, stream) = (&unit.program, &unit.stream);
        let name = program.entity(function.entity).name.to_string();
        let twin_of = |callee: &str| earlier.iter().find(|it| it.name == callee);
        let mut calls = calls_in(unit, function, |it| twin_of(it).is_some() || copies.offers(it));
        let promises = |calls: &[Call]| {
            let line = |it: &Call| stream.presumed_line(stream.tokens[it.token].span.start);
            let calls = calls
                .iter()
                .filter(|it| !focus.skips_cold || focus.is_hot(&name, line(it)..=line(it)));
            let nests = calls.clone().filter(|it| it.has_loop).count();
            calls.clone().any(|it| it.is_in_loop) || nests > usize::from(!function.body.has_loop())
        };
        promises(&calls).then_some(())?;
        let Some(head) = Head::of(unit, function) else {
            copies.remarks.push(format!(
                "`{name}` keeps its calls to other files, since it cannot be written twice"
            ));
            return None;
        };
        let (mut renamings, mut closure) = (BTreeMap::new(), BTreeSet::new());
        copies.for_caller(function.extent.start, |copies| {
            calls.retain_mut(|call| {
                let is_own = twin_of(&call.callee).is_some();
                let import = (!is_own && copies.import(&call.callee))
                    .then(|| copies.get(&call.callee))
                    .flatten();
                let found = twin_of(&call.callee).map(|it| (&it.twin, &it.closure));
                let Some((new, reached)) = found.or(import.map(|it| (&it.copy, &it.closure)))
                else {
                    return false;
                };
                call.has_loop = import.is_none_or(|it| it.has_loop);
                renamings.insert(call.callee.clone(), new.clone());
                closure.extend(reached.iter().cloned());
                true
            });
            promises(&calls).then_some(())
        })?;
        let named = FUNCTION_NAMES
            .iter()
            .filter(|word| stream.slice(function.extent).iter().any(|it| it.is(word)));
        renamings.extend(named.map(|word| (word.to_string(), format!("\"{name}\""))));
        let [twin, test] =
            ["joined", "may_join"].map(|it| unit.fresh_name(&format!("{name}_{it}_")));
        Some(Caller {
            name,
            twin,
            span: stream.span(function.extent),
            head,
            calls,
            renamings,
            closure,
            test,
        })
    }

    /// The twin, and then the function with its test.
    pub fn write(&self, source: &[u8], copies: &Copies, text: &mut Text) {
        let Caller { name, twin, span, head, test, .. } = self;
        let markers = self.closure.iter().filter_map(|it| Some((it, &copies.get(it)?.marker)));
        let tests =
            markers.map(|(name, marker)| format!("{marker} && {name} == {marker}")).join(" && ");
        text.line(&format!("static int {test}(void) {{ return {tests}; }}"));
        self.renamings.iter().for_each(|(old, new)| text.line(&format!("#define {old} {new}")));
        text.line(&format!("static {} {twin}", head.result));
        let body = Span { start: head.brace, end: span.end };
        text.repeat(source, Span { start: head.after_name, end: span.end - 1 });
        text.line(if name == "main" && !head.is_void { "return 0; }" } else { "}" });
        self.renamings.keys().for_each(|old| text.line(&format!("#undef {old}")));

        let call = format!("{twin}({});", head.parameters.join(", "));
        let call = if head.is_void { format!("{call} return;") } else { format!("return {call}") };
        text.copy(source, Span { start: span.start, end: head.brace });
        text.line(&format!("{{ if ({test}()) {{ {call} }}"));
        text.copy(source, body);
        text.line("}");
    }

    pub fn summary(&self, unit: &Unit, copies: &Copies) -> Twin {
        Twin {
            function: self.name.clone(),
            span: self.span,
            lines: self
                .calls
                .iter()
                .map(|it| unit.line_of(unit.stream.tokens[it.token].span.start))
                .collect(),
            callees: self.calls.iter().map(|it| it.callee.clone()).collect(),
            gains_anyway: self.calls.iter().any(|it| it.is_in_loop && !it.has_loop),
            imports: self
                .closure
                .iter()
                .filter_map(|it| Some((it.clone(), copies.get(it)?.source)))
                .collect(),
        }
    }
}

/// The calls of the functions that are wanted, and that the body names in no other way.
fn calls_in(unit: &Unit, function: &Function, is_wanted: impl Fn(&str) -> bool) -> Vec<Call> {
    let (program, stream, body) = (&unit.program, &unit.stream, function.body.extent);
    let mut loops = Vec::new();
    function.body.each_statement(&mut |stmt| loops.extend(stmt.is_loop().then_some(stmt.extent)));
    let is_call = |&at: &usize| {
        let entity = program.meaning(stream, at).map(|id| program.entity(id));
        let is_fixed = entity.is_some_and(|it| {
            matches!(it.kind, EntityKind::Function(_))
                && it.binding != Binding::Replaceable
                && !function.extent.holds(it.declarations.last().map_or(0, |it| it[0].start))
        });
        is_fixed
            && stream.tokens[at + 1].is("(")
            && ![".", "->"].contains(&&*stream.tokens[at - 1].text)
    };
    let words = (function.extent.start..body.end).filter(|&at| stream.tokens[at].is_word());
    let by_name = words.into_group_map_by(|&at| &*stream.tokens[at].text);
    let called = by_name.into_iter().filter(|(name, places)| {
        !unit.may_be_macro(name)
            && places.iter().all(is_call)
            && is_wanted(name)
            && !is_spelled(unit, body, name)
    });
    let calls =
        called.flat_map(|(name, places)| places.into_iter().map(move |token| (name, token)));
    let call = |(name, token): (&str, usize)| Call {
        callee: name.into(),
        token,
        is_in_loop: loops.iter().any(|it| it.holds(token)),
        has_loop: true,
    };
    calls.map(call).sorted_by_key(|it| it.token).collect()
}

/// Whether a macro may make a string or a longer word of the name, where a renaming would show.
fn is_spelled(unit: &Unit, body: Extent, name: &str) -> bool {
    let stream = &unit.stream;
    let spells = |it: &Expansion| it.definition.body.iter().any(|it| it.is("#") || it.is("##"));
    let mut expansions = stream.expansions_in(body).iter().filter(|it| spells(it));
    expansions.any(|it| stream.slice(it.extent).iter().any(|token| token.text.contains(name)))
}

impl Head {
    fn of(unit: &Unit, function: &Function) -> Option<Head> {
        let (program, stream, file) = (&unit.program, &unit.stream, &unit.stream.file);
        let (entity, extent, body) =
            (program.entity(function.entity), function.extent, function.body.extent);
        let name = (extent.start..body.start).find(|&at| stream.tokens[at].is(&entity.name))?;
        let TypeKind::Function(result) = &entity.ty.kind else { return None };
        let (span, list) = (stream.span(extent), Extent { start: name + 1, end: body.start });
        let rest = Extent { end: extent.end, ..list };
        let is_written = |at: usize| {
            let written = file.tokens_in(stream.tokens[at].span).iter().exactly_one();
            stream.origins[at].place == FileKind::Main
                && written.is_ok_and(|it| it.is(&stream.tokens[at].text))
        };
        // A macro that expands to nothing may stand before the first token.
        let start = unit.prelude_offset(&[span]).filter(|&start| start <= span.start)?;
        let gap = Span { start, end: span.start };
        let is_unique = |at: usize| {
            let token = &stream.tokens[at];
            UNIQUE_WORDS.split_whitespace().any(|it| token.is(it))
                || token.text.contains("setjmp")
                || token.text == entity.name
                || stream.origins[at].is_untraced
        };
        let stays_inside = |group: usize| span.contains(file.groups[group].span);
        let parameters =
            function.parameters.iter().map(|&id| program.entity(id).name.to_string()).collect_vec();
        let mut has_effect = |node: &Expr| !node.is_computation() && node.variable().is_none();
        let is_plain = stream.tokens[list.start].is("(")
            && stream.after_group(list.start) == body.start
            && [name, body.start, body.end - 1].into_iter().all(is_written)
            && stream.is_boundary(extent.start)
            && stream.origins[extent.start].place == FileKind::Main
            && file.directives_in(gap).is_empty()
            && !(rest.start..rest.end).any(is_unique)
            && !names_its_signature(unit, extent)
            && file
                .directives_in(span)
                .iter()
                .all(|it| it.name() == "pragma" || it.group.is_some_and(stays_inside))
            && file
                .directives_in(Span { end: stream.tokens[body.start].span.start, ..span })
                .is_empty()
            && !parameters.iter().any(|it| unit.may_be_macro(it))
            && !function.lengths.iter().any(|length| length.any(&mut has_effect))
            && !stream.slice(list).iter().any(|it| it.is("{"))
            && program
                .attributes_of(function.entity, stream)
                .iter()
                .all(|it| PLAIN_ATTRIBUTES.contains(&it.name));
        is_plain.then_some(())?;
        Some(Head {
            result: unit.result_of(Extent { end: name, ..extent })?,
            is_void: matches!(result.kind, TypeKind::Void),
            parameters,
            after_name: stream.tokens[name].span.end,
            brace: stream.tokens[body.start].span.start,
        })
    }
}
