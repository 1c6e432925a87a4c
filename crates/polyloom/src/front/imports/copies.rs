//! The copies of other files' functions, in the terms of the file that takes them in.
//!
//! Types must be the importer's own wherever both files declare them alike, so a declaration is left out
//! if the importer has the same tokens before its first twin. All other names without external
//! linkage get new spellings. Where two declarations of one name still disagree, the joined text does
//! not compile, and is dropped.

use super::library::{self, Export, FUNCTION_NAMES, Library, Name, Part, Position};
use super::text::Text;
use crate::front::parse::{Item, items};
use crate::front::preprocess::lex::{Token, append};
use crate::front::preprocess::{Extent, FileKind};
use crate::front::{MAX_FILE_BYTES, Unit};
use crate::ir::program::EntityKind;
use crate::ir::region::SymbolId;
use crate::options::Options;
use crate::options::project::Source;
use itertools::Itertools;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

/// Each is another file to read, and more to plan.
const MOST_IMPORTS: usize = 64;

pub struct Copies<'a> {
    unit: &'a Unit,
    sources: &'a [Source],
    options: &'a Options,
    items: Vec<Item>,
    libraries: BTreeMap<usize, Result<Rc<Library>, String>>,
    /// The functions that are being copied, or could not be.
    tried: HashSet<String>,
    /// The token before which the copies go, once that is settled.
    place: Option<usize>,
    state: State,
    pub remarks: Vec<String>,
}

#[derive(Clone)]
pub struct Import {
    pub copy: String,
    pub marker: String,
    pub source: usize,
    /// Its own or its callees'.
    pub has_loop: bool,
    /// Itself, and all the imports that it calls in turn.
    pub closure: BTreeSet<String>,
}

/// All that an import adds to, and that is put back if it fails.
#[derive(Clone, Default)]
pub struct State {
    imports: BTreeMap<String, Import>,
    /// Each with its source and the number that it has there.
    lines: Vec<(usize, usize, String)>,
    /// The parts that are written or left out, by their source.
    done: HashSet<(usize, Position)>,
    names: HashMap<(usize, SymbolId), String>,
    tags: HashMap<(usize, String), String>,
    /// The declarations so far, each with the spellings that the names which it declares have got.
    known: HashMap<String, HashMap<Rc<str>, String>>,
    /// For each tag and texts of its definition and all behind that, the tag's spelling.
    definitions: HashMap<(String, Vec<String>), String>,
    fresh: HashSet<String>,
    functions: Vec<String>,
    /// What the linker must provide, and whether a system header declares it.
    externals: BTreeMap<String, bool>,
}

impl<'a> Copies<'a> {
    pub fn new(unit: &'a Unit, sources: &'a [Source], options: &'a Options) -> Copies<'a> {
        let (libraries, tried, place, state, remarks) = Default::default();
        Copies {
            unit,
            sources,
            options,
            items: items(&unit.stream),
            libraries,
            tried,
            place,
            state,
            remarks,
        }
    }

    pub fn offers(&self, name: &str) -> bool {
        self.sources.iter().any(|it| it.functions.iter().any(|own| own == name))
    }

    pub fn get(&self, name: &str) -> Option<&Import> {
        self.state.imports.get(name)
    }

    /// Keeps what `attempt` imports for the function at a token only if it gives a result.
    pub fn for_caller<T>(
        &mut self,
        token: usize,
        attempt: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<T> {
        let before = (self.place, self.state.clone());
        if self.place.is_none() {
            self.place = Some(token);
            let earlier = self.items.iter().filter(|it| it.extent.end <= token);
            let known =
                earlier.map(|it| (text_of(self.unit.stream.slice(it.extent)), HashMap::new()));
            self.state.known = known.collect();
        }
        let outcome = attempt(self);
        if outcome.is_none() {
            self.state.imports.keys().for_each(|name| _ = self.tried.remove(name));
            (self.place, self.state) = before;
        }
        outcome
    }

    /// Whether the function now has a copy.
    pub fn import(&mut self, name: &str) -> bool {
        let has_room = self.state.imports.len() < MOST_IMPORTS;
        if self.get(name).is_none()
            && has_room
            && self.offers(name)
            && self.tried.insert(name.into())
        {
            let defines = |it: &Source| it.functions.iter().any(|own| own == name);
            for source in self.sources.iter().positions(defines) {
                let Err(reason) = self.import_from(source, name) else { break };
                let path = self.sources[source].path.display();
                self.remarks.push(format!("`{name}` of `{path}` stays a call: {reason}"));
            }
        }
        self.get(name).is_some()
    }

    fn import_from(&mut self, source: usize, name: &str) -> Result<(), String> {
        library::obstacle(self.unit).map_or(Ok(()), Err)?;
        let library = self.library(source)?;
        let is_alike = library.semantics == library::semantics(self.unit, self.options);
        is_alike.then_some(()).ok_or("its file is compiled with flags of another meaning")?;
        let export = library.export(name)?;
        let callees = export.calls.iter().filter(|it| self.import(it)).collect_vec();
        let callees = callees.into_iter().map(|it| &self.state.imports[it]).collect_vec();
        let has_loop = export.has_loop || callees.iter().any(|it| it.has_loop);
        let closure =
            callees.iter().flat_map(|it| it.closure.clone()).chain([name.into()]).collect();
        let mut writer = Writer {
            copies: self,
            source,
            library: &library,
            export: &export,
            state: self.state.clone(),
        };
        let copy = writer.fresh(name);
        for (&key, &part) in &export.parts {
            writer.part(key, part, &copy)?;
        }
        self.state = writer.state;
        let import = Import { copy, marker: export.marker, source, has_loop, closure };
        self.state.imports.insert(name.into(), import);
        Ok(())
    }

    fn library(&mut self, source: usize) -> Result<Rc<Library>, String> {
        let Source { path, flags, .. } = &self.sources[source];
        let read = || {
            let is_small =
                path.metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_FILE_BYTES as u64);
            let bytes = is_small
                .then(|| std::fs::read(path).ok())
                .flatten()
                .ok_or("its file cannot be read")?;
            let options =
                Options { flags: flags.clone(), is_for_import: true, ..self.options.clone() };
            let unit = Unit::read(path, &bytes, &options).map_err(|fault| fault.message)?;
            Ok(Rc::new(Library::new(unit, &options)))
        };
        self.libraries.entry(source).or_insert_with(read).clone()
    }

    pub fn read(&self) -> Vec<usize> {
        self.libraries.keys().copied().collect()
    }

    pub fn write(&self, text: &mut Text) {
        for (source, number, line) in &self.state.lines {
            text.foreign(&self.sources[*source].path, *number, line);
        }
        for (name, Import { marker, .. }) in &self.state.imports {
            text.line(&format!("extern __typeof__({name}) {marker} __attribute__((__weak__, __visibility__(\"hidden\")));"));
        }
    }

    pub fn function_names(&self) -> Vec<String> {
        self.state.functions.clone()
    }

    pub fn library_names(&self) -> Vec<String> {
        self.state.externals.iter().filter(|it| *it.1).map(|it| it.0.clone()).collect()
    }

    /// The callee may lie in another module, which hides what it uses or has libraries of its own. The
    /// twin does not run then, but the program must still link.
    pub fn weak_references(&self) -> String {
        let stream = &self.unit.stream;
        let own = self.items.iter().filter(|it| it.place != FileKind::System);
        let code = own.flat_map(|it| {
            stream.slice(it.extent).iter().skip_while(|it| !it.is("{") && !it.is("="))
        });
        let used: HashSet<&str> = code.map(|it| &*it.text).collect();
        let unused = self.state.externals.keys().filter(|it| !used.contains(it.as_str()));
        unused.map(|name| format!("#pragma weak {name}\n")).collect()
    }

    /// A call that no plan has absorbed goes to the function itself, whose loops have plans of their own.
    pub fn redirections(&self) -> String {
        let nests = self.state.imports.iter().filter(|(_, it)| it.has_loop);
        nests.map(|(name, it)| format!("#define {} {name}\n", it.copy)).collect()
    }

    /// Whether the importer gives the name a meaning of its own, or another symbol.
    fn is_private(&self, name: &str) -> bool {
        let (program, stream) = (&self.unit.program, &self.unit.stream);
        let hides = |item: &Item| {
            let head = &item.kept[..item.body.unwrap_or(item.kept.len())];
            let mut head = head
                .iter()
                .map(|&at| &stream.tokens[at])
                .take_while(|it| !it.is("=") && !it.is("("));
            head.any(|it| it.is("static"))
                && item.declared(stream).iter().any(|&at| stream.tokens[at].is(name))
        };
        let mut namesakes = program.by_name.get(name).into_iter().flatten();
        self.unit.is_taken(name)
            && (self.items.iter().any(hides)
                || namesakes.any(|&id| program.entity(id).symbol.is_some()))
    }

    /// Whether one of the importer's macros would change the word.
    fn expands(&self, word: &str, next: Option<&Token>) -> bool {
        let stream = &self.unit.stream;
        let piece = stream.origins[self.place.unwrap_or(0)].piece;
        stream.macros.at(word, piece).is_some_and(|it| match it.parameters {
            Some(_) => next.is_none_or(|it| it.is("(")),
            None => !matches!(&it.body[..], [only] if only.is(word)),
        })
    }
}

fn text_of<'t>(tokens: impl IntoIterator<Item = &'t Token>) -> String {
    tokens.into_iter().map(|it| &it.text).join(" ")
}

/// Adds the parts of one export.
struct Writer<'a> {
    copies: &'a Copies<'a>,
    source: usize,
    library: &'a Library,
    export: &'a Export,
    state: State,
}

impl Writer<'_> {
    fn fresh(&mut self, name: &str) -> String {
        let mut name = format!("{name}_imported_");
        while self.copies.unit.is_taken(&name)
            || self.library.unit.is_taken(&name)
            || !self.state.fresh.insert(name.clone())
        {
            name.push('_');
        }
        name
    }

    fn part(&mut self, key: Position, part: Part, copy: &str) -> Result<(), String> {
        if !self.state.done.insert((self.source, key)) {
            return Ok(());
        }
        let (library, item) = (self.library, key.0);
        let (program, stream, whole) =
            (&library.unit.program, &library.unit.stream, library.items[item].extent);
        let mut tokens = (whole.start..whole.end).collect_vec();
        let mut words = tokens.iter().map(|&at| self.spelling(at)).collect_vec();
        let text = words.join(" ");
        let known = self.state.known.get(&text).cloned();
        let mut prefix = "";
        match (part, known) {
            (Part::Shared, None) => {
                return Err("it calls an inline function that the caller's file lacks".into());
            }
            (Part::Shared, Some(_)) => return Ok(()),
            (Part::Types, Some(spellings)) => {
                for id in library.declared_by(item) {
                    let spelling = spellings.get(&program.entity(id).name).cloned();
                    self.state.names.extend(spelling.map(|it| ((self.source, id), it)));
                }
                return Ok(());
            }
            (Part::Types | Part::Statics, _) => {
                let mut spellings = HashMap::new();
                for id in library
                    .declared_by(item)
                    .filter(|&id| program.entity(id).kind != EntityKind::Tag)
                {
                    let (entity, name) = (program.entity(id), self.fresh(&program.entity(id).name));
                    if matches!(entity.kind, EntityKind::Function(_)) {
                        self.state.functions.push(name.clone());
                    }
                    spellings.insert(entity.name.clone(), name.clone());
                    self.state.names.insert((self.source, id), name);
                }
                self.state.known.extend((part == Part::Types).then_some((text, spellings)));
                words = tokens.iter().map(|&at| self.spelling(at)).collect();
            }
            (Part::Declaration(id, extents), known) => {
                let entity = program.entity(id);
                let (name, is_renamed) = (&entity.name, |it| {
                    stream.has_attribute(it, &["asm", "alias", "weakref", "ifunc"])
                });
                if self.copies.is_private(name) {
                    return Err(format!("`{name}` means something else in the caller's file"));
                }
                self.state.externals.insert(name.to_string(), entity.is_system);
                if known.is_some() {
                    return Ok(());
                } else if extents.into_iter().any(is_renamed) {
                    return Err(format!("`{name}` has another name for the linker"));
                }
                tokens = self.head(&extents);
                words = tokens.iter().map(|&at| self.spelling(at)).chain([";".into()]).collect();
                prefix = "extern ";
            }
            (Part::Definition, _) => {
                let body = library.function_of(item).map_or(whole, |it| it.body.extent);
                tokens = self.head(&[Extent { end: body.start, ..whole }]);
                let name = tokens
                    .iter()
                    .position(|&at| stream.tokens[at].text == program.entity(self.export.id).name);
                tokens.extend(body.start..body.end);
                words = tokens.iter().map(|&at| self.spelling(at)).collect();
                words[name.ok_or("its name is not found")?] = copy.into();
                self.state.functions.push(copy.into());
                prefix = "static __attribute__((__unused__)) ";
            }
        }
        self.write(item, prefix, &tokens, words)
    }

    /// The tokens without attributes, and without the words that give a definition its linkage.
    fn head(&self, extents: &[Extent]) -> Vec<usize> {
        let (stream, mut kept) = (&self.library.unit.stream, Vec::new());
        for &Extent { start: mut at, end } in extents {
            while at < end {
                if stream.tokens[at].text.starts_with("__attribute") {
                    at = stream.after_group(at + 1);
                    continue;
                }
                kept.extend(
                    (!["extern", "__extension__"].contains(&&*stream.tokens[at].text))
                        .then_some(at),
                );
                at += 1;
            }
        }
        kept
    }

    fn write(
        &mut self,
        item: usize,
        prefix: &str,
        tokens: &[usize],
        mut words: Vec<String>,
    ) -> Result<(), String> {
        let (unit, function) = (&self.library.unit, self.library.function_of(item));
        let (program, stream) = (&unit.program, &unit.stream);
        let body = function.map(|it| it.body.extent);
        for (&at, word) in tokens.iter().zip(&mut words).filter(|it| stream.tokens[*it.0].is_word())
        {
            let is_member = at > 0 && [".", "->"].contains(&&*stream.tokens[at - 1].text);
            let is_local =
                program.meaning(stream, at).is_some_and(|id| program.entity(id).is_automatic());
            let is_call = body.is_some_and(|it| it.holds(at)) && stream.tokens[at + 1].is("(");
            let import = self
                .state
                .imports
                .get(word)
                .filter(|_| is_call && self.library.name_at(at).is_some());
            if let Some(import) = import {
                word.clone_from(&import.copy);
            } else if let Some(function) =
                function.filter(|_| FUNCTION_NAMES.contains(&word.as_str()))
            {
                *word = format!("\"{}\"", program.entity(function.entity).name);
            } else if is_local && !is_member && self.copies.unit.is_macro(word) {
                *word = self.copies.unit.fresh_name(&unit.fresh_name(&format!("{word}_local_")));
            }
            if self.copies.expands(word, stream.tokens.get(at + 1)) {
                return Err(format!("`{word}` is a macro in the caller's file"));
            }
        }
        let numbers = tokens
            .iter()
            .map(|&at| stream.presumed_line(stream.tokens[at].span.start))
            .collect_vec();
        let (mut line, mut number) = (prefix.to_string(), numbers.first().copied().unwrap_or(1));
        for (at, word) in words.iter().enumerate() {
            if let Some(&next) = numbers.get(at).filter(|&&it| it != number) {
                self.state.lines.push((
                    self.source,
                    std::mem::replace(&mut number, next),
                    std::mem::take(&mut line),
                ));
            }
            append(&mut line, word, tokens.get(at).is_some_and(|&it| stream.tokens[it].spaced));
        }
        self.state.lines.push((self.source, number, line));
        Ok(())
    }

    fn spelling(&mut self, at: usize) -> String {
        let known = match self.library.name_at(at) {
            Some(Name::Entity(id)) => self.state.names.get(&(self.source, id)).cloned(),
            Some(Name::Tag(tag)) => Some(self.tag(tag)),
            None => None,
        };
        known.unwrap_or_else(|| self.library.unit.stream.tokens[at].text.to_string())
    }

    /// A tag keeps its name if the importer defines it alike, or knows it only by name.
    fn tag(&mut self, tag: String) -> String {
        if let Some(spelling) = self.state.tags.get(&(self.source, tag.clone())) {
            return spelling.clone();
        }
        let (library, name) = (self.library, tag.rsplit(' ').next().unwrap_or_default());
        let item = library.tag(&tag).map(|id| library.item_of(id));
        // The same tokens make another type if a name in them does.
        let text = |item: usize| text_of(library.unit.stream.slice(library.items[item].extent));
        let texts = item.map(|item| library.items_behind(item).into_iter().map(text).collect_vec());
        let item = item.map(|item| &library.items[item]);
        let own = &self.copies.unit.stream;
        let mentions = |item: &Item, is_defined: bool| {
            let mut words = item.kept.iter().map(|&at| &own.tokens[at]).tuple_windows();
            words.any(|(kind, word, next)| {
                word.is(name) && tag.starts_with(&*kind.text) && (!is_defined || next.is("{"))
            })
        };
        let is_named = self.copies.unit.is_taken(name)
            && self.copies.items.iter().any(|it| mentions(it, false));
        let definition = self.copies.items.iter().find(|it| is_named && mentions(it, true));
        let is_own = |text: &String| {
            self.copies.items.iter().any(|it| *text == text_of(own.slice(it.extent)))
        };
        let spelling = match (texts, definition) {
            (None, _) => name.into(),
            (Some(texts), Some(_)) if texts.iter().all(is_own) => name.into(),
            (Some(text), _) => match self.state.definitions.get(&(tag.clone(), text.clone())) {
                Some(spelling) => spelling.clone(),
                None => {
                    let is_first = self.state.definitions.keys().all(|it| it.0 != tag);
                    let is_free = definition.is_none()
                        && is_first
                        && (is_named || item.is_some_and(|it| it.place != FileKind::System));
                    let spelling = if is_free { name.into() } else { self.fresh(name) };
                    self.state.definitions.insert((tag.clone(), text), spelling.clone());
                    spelling
                }
            },
        };
        if let Some((kind @ ("struct" | "union"), _)) = tag.split_once(' ') {
            self.state.lines.push((self.source, 1, format!("{kind} {spelling};")));
        }
        self.state.tags.insert((self.source, tag), spelling.clone());
        spelling
    }
}
