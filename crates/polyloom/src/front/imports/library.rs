//! What a file offers to others: its functions, each with all the declarations that it relies on.
//!
//! A copy must do just what the function does. So it may use no variable that only its own file has,
//! and may show no address that would differ from the original's.

use crate::front::Unit;
use crate::front::callees::SETTINGS;
use crate::front::parse::{Item, items};
use crate::front::preprocess::lex::Token;
use crate::front::preprocess::tables::KEPT_TOKENS;
use crate::front::preprocess::{Extent, FileKind};
use crate::ir::effects::UseKind;
use crate::ir::program::{EntityKind, Function};
use crate::ir::region::SymbolId;
use crate::ir::tree::ExprKind;
use crate::options::Options;
use itertools::Itertools;
use sha2::{Digest, Sha256};
use std::collections::{BTreeMap, BTreeSet};

/// Of a part: the number of its item, and its first token.
pub type Position = (usize, usize);

/// Of a function with all that it relies on.
const MOST_TOKENS: usize = 20_000;
/// They say nothing about where a definition lies or when it runs.
const PLAIN_ATTRIBUTES: &str = "always_inline gnu_inline artificial unused hot cold nonnull pure const \
    malloc alloc_size nothrow leaf warn_unused_result returns_nonnull noreturn format visibility weak \
    aligned packed may_alias fallthrough noinline nodiscard maybe_unused deprecated";
const UNIQUE_WORDS: &str = "asm __asm __asm__ extern __builtin_FUNCTION __builtin_return_address \
    __builtin_frame_address __builtin_apply_args";
/// With [`SETTINGS`], the words of the pragmas that change what later declarations mean.
const LAYOUTS: &str = "pack ms_struct scalar_storage_order align options target attribute section \
    redefine_extname extern_prefix threadprivate";
/// Flags of code generation that leave the meaning of C alone.
const NEUTRAL_FLAGS: &str = "-fdiagnostics -fcolor -fno-diagnostics -fmessage -fdebug- -ffile-prefix \
    -fmacro-prefix -fPI -fpi -fno-PI -fno-pi -fvisibility -ffunction-sections -fdata-sections -flto \
    -fno-lto -ffat-lto -frandom-seed -fno-omit-frame -fomit-frame -funroll -ftree- -fcommon -fno-common";

pub struct Library {
    pub(super) unit: Unit,
    pub(super) items: Vec<Item>,
    pub(super) semantics: String,
}

/// A piece of the file that a copy needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Part {
    /// An item that declares only types and enumerators.
    Types,
    /// One that declares static functions or constants.
    Statics,
    /// The function itself.
    Definition,
    /// The specifiers and the declarator of something that the linker provides.
    Declaration(SymbolId, [Extent; 2]),
    /// An inline function that the importer must have too.
    Shared,
}

pub(super) struct Export {
    pub id: SymbolId,
    pub marker: String,
    pub parts: BTreeMap<Position, Part>,
    /// The functions with external linkage that it calls.
    pub calls: Vec<String>,
    pub has_loop: bool,
}

/// What a word names at file scope.
pub(super) enum Name {
    /// As in `struct cell`.
    Tag(String),
    Entity(SymbolId),
}

impl Library {
    /// The `unit` was read for import.
    pub fn new(unit: Unit, options: &Options) -> Library {
        Library { items: items(&unit.stream), semantics: semantics(&unit, options), unit }
    }

    /// The lines that define the markers of those functions that can be copied.
    pub fn markers(&self, names: &[String]) -> String {
        let marker = |name: &String| {
            let Export { marker, .. } = self.export(name).ok()?;
            let attributes = format!("__weak__, __alias__(\"{name}\"), __visibility__(\"hidden\")");
            Some(format!(
                "#undef {name}\nextern __typeof__({name}) {marker} __attribute__(({attributes}));\n"
            ))
        };
        names.iter().unique().filter_map(marker).collect()
    }

    /// Fails with the reason why the function cannot be copied.
    pub(super) fn export(&self, name: &str) -> Result<Export, String> {
        let (program, stream) = (&self.unit.program, &self.unit.stream);
        obstacle(&self.unit).map_or(Ok(()), Err)?;
        let id = program.find(name, stream.tokens.len().saturating_sub(1));
        let function = id.filter(|&id| !self.is_static(id)).and_then(|id| self.definition(id));
        let function = function.ok_or("polyloom finds no definition of it that it can read")?;
        let id = function.entity;
        let is_special = program.entity(id).symbol.is_some()
            || stream.slice(function.extent).iter().any(|it| it.text.trim_matches('_') == "inline")
            || self.unit.has_attribute(id, "noinline");
        (!is_special).then_some(()).ok_or("it is renamed, `inline`, or never to be inlined")?;

        let own = self.item_at(function.extent.start);
        let mut parts = BTreeMap::from([((own, usize::MAX), Part::Definition)]);
        let (mut pending, mut seen) = (vec![function.extent], BTreeSet::new());
        let (mut calls, mut has_loop) = (Vec::new(), false);
        while let Some(extent) = pending.pop() {
            for at in extent.start..extent.end {
                let Some(named) = self.entity_at(at) else { continue };
                let is_call = matches!(program.entity(named).kind, EntityKind::Function(_))
                    && stream.tokens[at + 1].is("(")
                    && !program.entity(named).is_system;
                if is_call && named != id && !self.is_static(named) {
                    calls.push(stream.tokens[at].text.to_string());
                }
                for (key, part) in seen
                    .insert(named)
                    .then(|| self.parts_of(named))
                    .transpose()?
                    .into_iter()
                    .flatten()
                {
                    if parts.insert(key, part).is_none() {
                        pending.extend(
                            self.extents(key.0, part).into_iter().filter(|_| part != Part::Shared),
                        );
                    }
                }
            }
        }
        let mut hasher = Sha256::new_with_prefix(&self.semantics);
        let mut length = 0;
        for (&(item, _), &part) in &parts {
            if matches!(part, Part::Statics | Part::Definition) {
                self.check_copy(&self.items[item])?;
                has_loop |= self.function_of(item).is_some_and(|it| it.body.has_loop());
            }
            for token in self.extents(item, part).into_iter().flat_map(|it| stream.slice(it)) {
                token.text.is_ascii().then_some(()).ok_or("it has text that is not ASCII")?;
                hasher.update([token.text.as_bytes(), b"\n"].concat());
                length += 1;
            }
        }
        (length <= MOST_TOKENS).then_some(()).ok_or("it is too long")?;
        let marker = format!("polyloom_{name}_{}", &format!("{:x}", hasher.finalize())[..24]);
        Ok(Export { id, marker, parts, calls: calls.into_iter().unique().collect(), has_loop })
    }

    pub(super) fn extents(&self, item: usize, part: Part) -> Vec<Extent> {
        match part {
            Part::Declaration(_, extents) => extents.into_iter().dedup().collect(),
            _ => vec![self.items[item].extent],
        }
    }

    fn item_at(&self, token: usize) -> usize {
        self.items.partition_point(|item| item.extent.end <= token)
    }

    fn definition(&self, id: SymbolId) -> Option<&Function> {
        let EntityKind::Function(index) = self.unit.program.entity(id).kind else { return None };
        Some(&self.unit.program.functions[index?])
    }

    pub(super) fn function_of(&self, item: usize) -> Option<&Function> {
        Some(&self.unit.program.functions[self.unit.function_at(self.items[item].extent.start)?])
    }

    fn has_specifier(&self, [specifiers, _]: [Extent; 2], word: &str) -> bool {
        self.unit.stream.slice(specifiers).iter().any(|it| it.text.trim_matches('_') == word)
    }

    pub(super) fn is_static(&self, id: SymbolId) -> bool {
        self.unit.program.entity(id).declarations.iter().any(|&it| self.has_specifier(it, "static"))
    }

    fn is_global(&self, id: SymbolId) -> bool {
        self.unit.program.entity(id).scope.end == self.unit.stream.tokens.len()
            && self
                .unit
                .function_at(self.unit.program.entity(id).scope.start)
                .is_none_or(|it| self.unit.program.functions[it].entity == id)
    }

    /// Absent for members, for the words of attributes, and for what a function declares.
    pub(super) fn name_at(&self, at: usize) -> Option<Name> {
        let (stream, tokens) = (&self.unit.stream, &self.unit.stream.tokens);
        tokens[at].is_word().then_some(())?;
        let item = &self.items[self.item_at(at)];
        let kept = item.kept.binary_search(&at);
        let before = kept.ok().and_then(|it| item.kept.get(it.checked_sub(1)?));
        match before.map_or("", |&it| &tokens[it].text) {
            "." | "->" => return None,
            kind @ ("struct" | "union" | "enum") => {
                return Some(Name::Tag(format!("{kind} {}", tokens[at].text)));
            }
            _ => {}
        }
        if let Err(next) = kept {
            let start = next.checked_sub(1).map_or(item.extent.start, |it| item.kept[it] + 1);
            let opener = (start..at).rfind(|&it| tokens[it].text.starts_with("__attribute"));
            let depth = opener.map(|it| tokens[it..at].iter().map(|it| it.nesting()).sum::<i32>());
            (depth != Some(2)).then_some(())?;
        }
        self.unit.program.meaning(stream, at).filter(|&id| self.is_global(id)).map(Name::Entity)
    }

    /// A tag may be named before it is defined.
    pub(super) fn tag(&self, name: &str) -> Option<SymbolId> {
        self.unit.program.by_name.get(name)?.iter().copied().find(|&id| self.is_global(id))
    }

    fn entity_at(&self, at: usize) -> Option<SymbolId> {
        match self.name_at(at)? {
            Name::Tag(name) => self.tag(&name),
            Name::Entity(id) => Some(id),
        }
    }

    pub(super) fn item_of(&self, id: SymbolId) -> usize {
        self.item_at(self.unit.program.entity(id).scope.start)
    }

    /// An item, and all that declare what it names in turn.
    pub(super) fn items_behind(&self, item: usize) -> BTreeSet<usize> {
        let (mut pending, mut all) = (vec![item], BTreeSet::from([item]));
        while let Some(Extent { start, end }) = pending.pop().map(|it| self.items[it].extent) {
            let named = (start..end).filter_map(|at| self.entity_at(at)).map(|id| self.item_of(id));
            pending.extend(named.filter(|&it| all.insert(it)));
        }
        all
    }

    /// The entities at file scope that an item declares first.
    pub(super) fn declared_by(&self, item: usize) -> impl Iterator<Item = SymbolId> {
        let (entities, extent) = (&self.unit.program.entities, self.items[item].extent);
        let own = entities.iter().positions(move |it| extent.holds(it.scope.start)).map(SymbolId);
        own.filter(|&id| self.is_global(id))
    }

    fn parts_of(&self, id: SymbolId) -> Result<Vec<(Position, Part)>, String> {
        let (entity, stream) = (self.unit.program.entity(id), &self.unit.stream);
        let name = &entity.name;
        if !entity.has_linkage {
            let item = self.item_of(id);
            let has_object =
                self.declared_by(item).any(|it| self.unit.program.entity(it).has_linkage);
            (!has_object)
                .then_some(())
                .ok_or(format!("`{name}` is declared along with a variable"))?;
            return Ok(vec![((item, 0), Part::Types)]);
        }
        let is_outside = |it: &&[Extent; 2]| {
            let item = &self.items[self.item_at(it[1].start)];
            item.body.is_none_or(|body| it[1].start < item.kept[body])
        };
        let all = entity.declarations.iter().filter(is_outside).copied();
        let whole = |part| all.clone().map(|it| ((self.item_at(it[1].start), 0), part)).collect();
        let is_inline = |it: &[Extent; 2]| self.has_specifier(*it, "inline");
        if self.is_static(id) && !entity.is_system {
            return Ok(whole(Part::Statics));
        } else if self.is_static(id) || all.clone().all(|it| is_inline(&it)) {
            return Ok(whole(Part::Shared));
        }
        let part = |extents: [Extent; 2]| {
            let item = self.item_at(extents[1].start);
            let is_old = self.items[item]
                .body
                .is_some_and(|body| !stream.tokens[self.items[item].kept[body] - 1].is(")"));
            if is_old
                || extents[0] == extents[1]
                || stream.slice(extents[0]).iter().any(|it| it.is("{"))
            {
                return Err(format!(
                    "`{name}` is declared in the old style, or along with its type"
                ));
            }
            Ok(((item, extents[1].start), Part::Declaration(id, extents)))
        };
        all.clone().filter(|it| !is_inline(it)).map(part).collect()
    }

    /// Whether a second definition, under other names, behaves as this one does.
    fn check_copy(&self, item: &Item) -> Result<(), String> {
        let Unit { program, stream, uses, .. } = &self.unit;
        let (extent, tokens) = (item.extent, stream.slice(item.extent));
        let is_listed = |list: &str, word: &str| list.split_whitespace().any(|it| it == word);
        if let Some(word) =
            tokens.iter().find(|it| is_listed(UNIQUE_WORDS, &it.text) || it.text.contains("setjmp"))
        {
            return Err(format!("it uses `{}`", word.text));
        } else if let Some(it) =
            stream.attributes(extent).iter().find(|it| !is_listed(PLAIN_ATTRIBUTES, it.name))
        {
            return Err(format!("it uses the attribute `{}`", it.name));
        } else if names_its_signature(&self.unit, extent) {
            return Err("clang would give `assert` another text in a copy".into());
        }
        let is_parallel =
            |(at, words): &(usize, Vec<_>)| extent.holds(*at) && is_for_threads(words);
        if !stream.lacks_openmp && stream.compiled_pragmas.iter().any(is_parallel) {
            return Err("it uses OpenMP".into());
        }
        let unread = program.unparsed.iter().filter(|it| it.refusal.is_some());
        let unread = unread.map(|it| &self.items[self.item_at(it.extent.start)]);
        let mut unknown = unread
            .flat_map(|it| it.declared(stream))
            .map(|at| stream.tokens[at].text.clone())
            .collect_vec();
        if let Some(function) = self.unit.function_at(extent.start) {
            program.functions[function].body.walk(&mut |node| match &node.kind {
                ExprKind::Undeclared(name) if !name.starts_with("__") => unknown.push(name.clone()),
                _ => {}
            });
        }
        if let Some(word) = tokens.iter().find(|it| unknown.contains(&it.text)) {
            return Err(format!(
                "polyloom finds no declaration of `{}` that it can read",
                word.text
            ));
        }
        for at in extent.start..extent.end {
            let Some(Name::Entity(id)) = self.name_at(at) else { continue };
            let entity = program.entity(id);
            let is_function = matches!(entity.kind, EntityKind::Function(_));
            if is_function && self.is_static(id) && !stream.tokens[at + 1].is("(") {
                return Err(format!(
                    "it takes the address of the static function `{}`",
                    entity.name
                ));
            }
        }
        let own = program.entities.iter().enumerate().filter(|it| extent.holds(it.1.scope.start));
        for (id, entity) in own.map(|(id, entity)| (SymbolId(id), entity)) {
            let (name, element) = (&entity.name, entity.ty.element());
            let shows_address = uses
                .of(id)
                .iter()
                .any(|it| !it.through && (it.kind.spreads() || it.kind == UseKind::Test));
            let is_long =
                entity.initializer.as_ref().is_some_and(|it| it.extent.len() >= KEPT_TOKENS);
            if entity.has_linkage && !self.is_global(id) {
                return Err(format!("it declares `{name}` inside a function"));
            } else if is_long {
                return Err(format!("the table `{name}` is too long"));
            } else if entity.storage().is_none() || entity.is_automatic() {
                continue;
            } else if !element.is_const || element.is_volatile || entity.is_exposed {
                return Err(format!("it uses the static variable `{name}`"));
            } else if shows_address {
                return Err(format!("its file keeps or compares the address of `{name}`"));
            }
        }
        Ok(())
    }
}

/// The names that stand for that of their function. gcc gives all three the same value.
pub(super) const FUNCTION_NAMES: [&str; 3] = ["__func__", "__FUNCTION__", "__PRETTY_FUNCTION__"];

pub(super) fn names_its_signature(unit: &Unit, extent: Extent) -> bool {
    unit.dialect().is_clang
        && unit.stream.slice(extent).iter().any(|it| it.is("__PRETTY_FUNCTION__"))
}

fn is_for_threads(words: &[Token]) -> bool {
    words.first().is_some_and(|it| it.is("omp") || it.is("acc"))
}

/// Why a file can neither give nor take functions.
pub(super) fn obstacle(unit: &Unit) -> Option<String> {
    let stream = &unit.stream;
    if !stream.predefines("__ELF__") || !stream.predefines("__GNUC__") {
        return Some("the build does not make ELF objects with gcc or clang".into());
    }
    let changes =
        |word: &str| SETTINGS.contains(&word) || LAYOUTS.split_whitespace().any(|it| it == word);
    let is_own = |at: usize| stream.origins.get(at).is_none_or(|it| it.place != FileKind::System);
    let pragmas = stream.compiled_pragmas.iter();
    // System headers take back the options that they push.
    let lasting = pragmas
        .filter(|(at, words)| is_own(*at) && words.get(1).is_none_or(|it| !it.is("pop_options")));
    let word = lasting.flat_map(|(_, words)| words.iter().take(2)).find(|it| changes(&it.text))?;
    Some(format!("a `#pragma` with `{}` may change what it means", word.text))
}

/// All that two files must agree on for the same tokens to do the same.
pub(super) fn semantics(unit: &Unit, options: &Options) -> String {
    let is_neutral = |flag: &str| NEUTRAL_FLAGS.split_whitespace().any(|it| flag.starts_with(it));
    let matters = |flag: &&str| {
        ["-f", "-m", "-std", "-ansi", "--target"].iter().any(|it| flag.starts_with(it))
    };
    let flags = options
        .flags
        .iter()
        .filter_map(|it| it.to_str())
        .filter(matters)
        .filter(|it| !is_neutral(it));
    let version = unit.stream.macros.at("__VERSION__", 0).into_iter().flat_map(|it| &it.body);
    let dialect = unit.dialect();
    let meaning = [
        dialect.signed_wraps,
        dialect.overflow_traps,
        dialect.types_alias,
        dialect.short_enums,
        dialect.single_constants,
        dialect.excess_precision,
        dialect.reorders_sums,
        dialect.math_errno,
        dialect.trapping_math,
        dialect.finite_math,
        dialect.fuses_multiply_add,
        unit.stream.predefines("__CHAR_UNSIGNED__"),
    ];
    // A later flag overrides an earlier one, so only the last of each keeps its place.
    format!(
        "{} {meaning:?} {}",
        version.map(|it| &it.text).join(" "),
        flags.rev().unique().join(" ")
    )
}
