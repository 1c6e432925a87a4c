//! What the linker makes of names: which definitions it may replace, and which objects have a
//! second name.
//!
//! Any declaration or pragma in the translation unit can decide that, also one after the last use,
//! so this runs once all of it is parsed. A function's body is trusted where the compiler trusts
//! it. That includes an `inline` definition whose external definition is in another file, unless it
//! is never to be inlined.

use super::attributes::Attribute;
use super::preprocess::lex::Token;
use super::preprocess::{Extent, FileKind, Stream};
use crate::ir::program::{Binding, EntityKind, Program};
use crate::ir::region::SymbolId;
use crate::options::Options;
use itertools::Itertools;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

/// A condition for `#if` that holds where gcc lets another module replace an exported function.
/// No macro shows the flags that keep it from doing so.
macro_rules! may_interpose {
    () => {
        "defined __ELF__ && defined __PIC__ && !defined __PIE__ && !defined __clang__"
    };
}
pub(crate) use may_interpose;

/// With these, code that we do not see may reach an object.
const EXPOSING: [&str; 5] = ["cleanup", "used", "retain", "externally_visible", "asm"];

/// With these, a name stands for the symbol in their text.
const RENAMING: [&str; 3] = ["alias", "weakref", "asm"];

/// With these, a call or a read may reach another definition than the one that we see.
const REPLACING: [&str; 6] = ["weak", "weakref", "ifunc", "overloadable", "cpu_specific", "alias"];

pub fn resolve(program: &mut Program, stream: &Stream, options: &Options) {
    let symbols = Symbols::new(program, stream);
    let exports = Exports::new(stream, options);
    let defined = program.functions.iter().map(|function| function.entity).counts();
    for id in (0..program.entities.len()).map(SymbolId) {
        let entity = program.entity(id);
        let attributes = program.attributes_of(id, stream);
        let has = |names: &[&str]| attributes.iter().any(|it| names.contains(&it.name));
        let symbol = entity.has_linkage.then(|| symbols.renamed(&entity.name)).flatten();
        let is_weak = entity.has_linkage && symbols.is_weak(&entity.name);
        let binding = match (entity.kind, defined.get(&id)) {
            // Compilers choose among the versions of a function.
            (_, Some(2..)) => Binding::Replaceable,
            (EntityKind::Function(None), _) if symbol.is_some() => Binding::Replaceable,
            (EntityKind::Function(None), _) => Binding::Fixed,
            _ if is_weak || has(&REPLACING) => Binding::Replaceable,
            _ if has(&["noinline", "noipa"]) && is_only_inline(id, program, stream) => {
                Binding::Replaceable
            }
            (EntityKind::Function(Some(_)), _) => exports.binding(id, &attributes, program),
            _ => Binding::Fixed,
        };
        let is_named = !entity.is_automatic() && symbols.named.contains(&*entity.name);
        // In firmware, an array's section only says which memory holds it.
        let is_listed = has(&["section"]) && !(entity.ty.is_array() && stream.is_bare_metal());
        let symbol = symbol.map(Rc::from);
        let entity = &mut program.entities[id.0];
        entity.is_exposed |= symbol.is_some() || is_named || is_listed || has(&EXPOSING);
        (entity.binding, entity.symbol) = (binding, symbol);
    }
    for index in 0..program.functions.len() {
        let id = program.functions[index].entity;
        program.functions[index].is_only_inline = is_only_inline(id, program, stream);
    }
}

/// C99 says so with `inline` alone on every declaration, and GNU C89 with `extern inline`.
fn is_only_inline(id: SymbolId, program: &Program, stream: &Stream) -> bool {
    let is_gnu = stream.macros.at("__GNUC_GNU_INLINE__", 0).is_some()
        || program.attributes_of(id, stream).iter().any(|it| it.name == "gnu_inline");
    program.entity(id).declarations.iter().all(|&[specifiers, _]| {
        let has = |word| has_word(stream, specifiers, word);
        has("inline") && !has("static") && has("extern") == is_gnu
    })
}

fn has_word(stream: &Stream, specifiers: Extent, word: &str) -> bool {
    stream.slice(specifiers).iter().any(|token| token.text.trim_matches('_') == word)
}

/// What the user's attributes, pragmas and assembler text say of the assembler's symbols.
#[derive(Default)]
struct Symbols {
    /// The symbol for which a name stands.
    targets: HashMap<String, String>,
    weak: HashSet<String>,
    /// Those that an alias or assembler text names.
    named: HashSet<String>,
}

impl Symbols {
    fn new(program: &Program, stream: &Stream) -> Symbols {
        let mut symbols = Symbols::default();
        for Attribute { name, text } in stream.own_attributes() {
            if RENAMING.contains(&name) {
                let text = text.replace("\\n", " ").replace("\\t", " ");
                let words = text.split(|c: char| c.is_ascii() && !c.is_alphanumeric() && c != '_');
                symbols.named.extend(words.map(String::from));
            }
        }
        for entity in program.entities.iter().filter(|entity| entity.has_linkage) {
            let own = entity.declarations.iter().flatten();
            let own = own.filter(|it| stream.origins[it.start].place != FileKind::System);
            for Attribute { name, text } in own.flat_map(|&extent| stream.attributes(extent)) {
                if RENAMING.contains(&name) && !text.is_empty() {
                    symbols.targets.insert(entity.name.to_string(), text);
                }
            }
        }
        // A pragma that this build skips costs little if it is believed.
        let written = stream.file.directives.iter().filter(|it| it.name() == "pragma");
        let compiled = stream.compiled_pragmas.iter().map(|(_, words)| &words[..]);
        written.map(|it| it.operands()).chain(compiled).for_each(|words| symbols.add(words));
        symbols.named.extend(symbols.targets.values().cloned());
        symbols
    }

    fn add(&mut self, pragma: &[Token]) {
        let [kind, name, rest @ ..] = pragma else { return };
        if kind.is("weak") {
            self.weak.insert(name.text.to_string());
        }
        if let Some(target) = rest.last().filter(|_| kind.is("weak") || kind.is("redefine_extname"))
        {
            self.targets.insert(name.text.to_string(), target.text.to_string());
        }
    }

    /// The name, and each for which it stands in turn.
    fn chain<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let next = |name: &&str| self.targets.get(*name).map(String::as_str);
        std::iter::successors(Some(name), next).take(self.targets.len() + 1)
    }

    /// The symbol of a name that stands for another, or for which another stands.
    fn renamed<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        let is_involved =
            self.targets.contains_key(name) || self.targets.values().any(|target| target == name);
        self.chain(name).last().filter(|_| is_involved)
    }

    fn is_weak(&self, name: &str) -> bool {
        self.chain(name).any(|symbol| self.weak.contains(symbol))
    }
}

/// How the build treats the functions that a shared library would export.
struct Exports<'a> {
    stream: &'a Stream,
    is_clang: bool,
    is_hidden: bool,
    binding: Binding,
}

impl<'a> Exports<'a> {
    fn new(stream: &'a Stream, options: &Options) -> Exports<'a> {
        let flags =
            || options.compiler.iter().chain(&options.flags).rev().flat_map(|it| it.to_str());
        let is_defined = |name| stream.macros.at(name, 0).is_some();
        let is_shared = is_defined("__ELF__") && is_defined("__PIC__") && !is_defined("__PIE__");
        let is_clang = is_defined("__clang__");
        let asked = flags().find(|flag| flag.ends_with("semantic-interposition"));
        let binding = match asked.map(|flag| !flag.starts_with("-fno-")) {
            Some(false) => Binding::Fixed,
            asked if is_shared && asked.unwrap_or(!is_clang) => Binding::Replaceable,
            _ => Binding::Exported,
        };
        let visibility = flags().find_map(|flag| flag.strip_prefix("-fvisibility="));
        Exports {
            stream,
            is_clang,
            is_hidden: visibility.is_some_and(|it| it != "default"),
            binding,
        }
    }

    fn binding(&self, id: SymbolId, attributes: &[Attribute], program: &Program) -> Binding {
        let declarations = &program.entity(id).declarations;
        let has_word = |word| declarations.iter().any(|it| has_word(self.stream, it[0], word));
        let is_hidden = match attributes.iter().find(|it| it.name == "visibility") {
            Some(attribute) => attribute.text != "default",
            None => {
                let mut pushed = declarations.iter().filter_map(|it| self.hides_at(it[0].start));
                pushed.next().unwrap_or(self.is_hidden)
            }
        };
        let is_local = is_hidden || has_word("static") || (has_word("inline") && !self.is_clang);
        if is_local { Binding::Fixed } else { self.binding }
    }

    /// Whether the `#pragma GCC visibility` that holds at a token keeps names from being replaced.
    fn hides_at(&self, token: usize) -> Option<bool> {
        let mut pushed = Vec::new();
        for (_, words) in self.stream.compiled_pragmas.iter().take_while(|(at, _)| *at <= token) {
            match &words[..] {
                [_, kind, _, _, level, _] if kind.is("visibility") => {
                    pushed.push(!level.is("default"));
                }
                [_, kind, _] if kind.is("visibility") => drop(pushed.pop()),
                _ => {}
            }
        }
        pushed.pop()
    }
}

impl Program {
    /// Those of all its declarations. A declaration in a block may be an entity of its own.
    pub(super) fn attributes_of<'a>(&self, id: SymbolId, stream: &'a Stream) -> Vec<Attribute<'a>> {
        let entity = self.entity(id);
        let namesakes = if entity.has_linkage { &self.by_name[&entity.name][..] } else { &[id] };
        let same = namesakes.iter().map(|&other| self.entity(other));
        let same = same.filter(|other| other.has_linkage == entity.has_linkage);
        let extents = same.flat_map(|other| &other.declarations).flatten();
        extents.flat_map(|&extent| stream.attributes(extent)).collect()
    }
}
