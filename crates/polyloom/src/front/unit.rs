//! One C file, read as its compiler reads it.

use super::callees::{self, Role};
use super::flow::Flow;
use super::marks::{self, Mark};
use super::parse::parse;
use super::preprocess::lex::lex;
use super::preprocess::{FileKind, Stream};

use super::site::{IN_PLACE, Site};
use super::target::Target;
use super::{linkage, unseen};
use crate::diag::{Fault, Span};
use crate::ir::dialect::Dialect;
use crate::ir::effects::{self, Uses};
use crate::ir::print;
use crate::ir::program::{Function, Program};
use crate::ir::region::{Part, Region, SymbolId};
use crate::ir::tree::Stmt;
use crate::options::{self, Options};
use std::cell::OnceCell;
use std::collections::HashSet;
use std::hash::Hasher;
use std::ops::RangeInclusive;
use std::path::Path;
use std::rc::Rc;

pub const MAX_FILE_BYTES: usize = 32 << 20;

#[derive(Debug)]
pub struct Unit {
    pub stream: Stream,
    pub target: Target,
    pub program: Program,
    pub uses: Uses,
    /// The arrays that the user's options call dead.
    pub(super) dead: Vec<String>,
    /// Those whose unmarked loops are passed over.
    unused_functions: HashSet<String>,
    pub marks: Vec<Mark>,
    /// One per function.
    flows: Vec<OnceCell<Flow>>,
    words: HashSet<Rc<str>>,
    /// One per function.
    pub roles: Vec<Role>,
    pub(super) thread_private: HashSet<SymbolId>,
    /// Whether floating-point operations may be reordered.
    pub(super) reassociates: bool,
}

impl Unit {
    /// Reads `source` as if it were the file at `path`.
    pub fn read(path: &Path, source: &[u8], options: &Options) -> Result<Unit, Fault> {
        if source.len() > MAX_FILE_BYTES {
            let message = format!("the file is larger than {} MiB", MAX_FILE_BYTES >> 20);
            let help = Some("move the loops to a file of their own".into());
            return Err(Fault { help, ..Fault::new(message) });
        }
        let stream = Stream::read(path, source, options)?;
        let marks = marks::find(&stream)?;
        let target = Target::new(&stream.macros, Dialect::new(&stream, options));
        let has_loop = stream.tokens.iter().zip(&stream.origins).any(|(token, origin)| {
            (token.is("for") || token.is("while"))
                && (origin.place == FileKind::Main
                    || stream.included_statements.contains(&origin.piece))
        });
        let has_work = has_loop || !marks.is_empty() || options.is_for_import;
        let mut program = if has_work { parse(&stream, &target) } else { Program::default() };
        for entity in program.entities.iter_mut().filter(|it| it.has_linkage) {
            entity.is_system |=
                options.imported.library_names.iter().any(|it| **it == *entity.name);
        }
        let names = program.functions.iter().map(|it| program.entity(it.entity).name.to_string());
        let unfocused = names.filter(|name| !options.focus.covers(options.imported.original(name)));
        let unused_functions = unfocused.chain(options.unused_functions.iter().cloned()).collect();
        linkage::resolve(&mut program, &stream, options);
        effects::summarize(&mut program);
        let (unseen, thread_private) = unseen::find(&program, &stream);
        let in_directives = stream.file.directives.iter().flat_map(|directive| &directive.tokens);
        let tokens = stream.tokens.iter().chain(&stream.file.tokens).chain(in_directives);
        Ok(Unit {
            words: tokens.filter(|token| token.is_word()).map(|word| word.text.clone()).collect(),
            uses: Uses::new(&program, unseen),
            flows: program.functions.iter().map(|_| OnceCell::new()).collect(),
            roles: callees::roles(&program, &stream),
            thread_private,
            reassociates: options.reassociate,
            dead: options.dead.clone(),
            unused_functions,
            stream,
            target,
            program,
            marks,
        })
    }

    /// The main file's functions as they were parsed, for a person to read.
    pub fn dump(&self) -> String {
        self.own_functions().map(|(index, _)| print::function(&self.program, index)).collect()
    }

    /// Whether the name occurs anywhere, also in a branch that this build skips, or is a macro.
    pub fn is_taken(&self, name: &str) -> bool {
        self.words.contains(name) || self.is_macro(name)
    }

    /// The name, with as many underscores after it as keep it from being taken.
    pub fn fresh_name(&self, name: &str) -> String {
        let mut name = name.to_string();
        while self.is_taken(&name) {
            name.push('_');
        }
        name
    }

    pub fn is_macro(&self, name: &str) -> bool {
        self.stream.macros.is_ever_defined(name)
    }

    pub fn dialect(&self) -> Dialect {
        self.target.dialect
    }

    /// The widest that the compiler's flags let it use, as its own macros tell.
    pub fn vector_unit(&self) -> options::Target {
        use options::Target::{Avx2, Avx512, Mcu, Neon, Scalar, Sse2};
        let units =
            [("__AVX512F__", Avx512), ("__AVX__", Avx2), ("__SSE2__", Sse2), ("__ARM_NEON", Neon)];
        let plain = if self.dialect().is_uncached { Mcu } else { Scalar };
        units
            .into_iter()
            .find(|(name, _)| self.stream.predefines(name))
            .map_or(plain, |(_, unit)| unit)
    }

    /// Whether the compiler builds for another kind of machine than this one.
    pub fn is_cross(&self) -> bool {
        self.stream.is_cross()
    }

    /// A hash of a region's tokens as they are written, before macros are expanded. Plan files
    /// store it, so it must never change.
    pub fn fingerprint(&self, region: &Region) -> String {
        let whole = [Part::Copy(region.span)];
        let mut hasher = fnv::FnvHasher::default();
        for part in region.frame.as_ref().map_or(&whole[..], |frame| &frame.statements) {
            let tokens = match part {
                Part::Copy(span) => self.stream.file.tokens_in(*span).to_vec(),
                Part::Text(text) => lex(text.as_bytes()).collect(),
                _ => continue,
            };
            for token in tokens {
                hasher.write(token.text.as_bytes());
                hasher.write(b"\n");
            }
        }
        format!("{:016x}", hasher.finish())
    }

    /// Counted from 1.
    pub fn line_of(&self, offset: usize) -> usize {
        self.stream.file.line_of(offset)
    }

    /// The lines of a region that starts on line `first`, as the compiler numbers them.
    pub fn presumed_lines(&self, first: usize, span: Span) -> RangeInclusive<usize> {
        let last = self.line_of(span.end.saturating_sub(1)).max(first);
        self.stream.presumed_place(first).0..=self.stream.presumed_place(last).0
    }

    pub fn flow(&self, function: usize) -> &Flow {
        let build = || Flow::new(&self.program.functions[function], &self.program, &self.stream);
        self.flows[function].get_or_init(build)
    }

    /// A statement on its own, with no regard to the loops around it.
    pub fn site<'a>(&'a self, function: usize, statement: &'a Stmt) -> Site<'a> {
        let (function, flow) = (&self.program.functions[function], self.flow(function));
        Site {
            unit: self,
            program: &self.program,
            stream: &self.stream,
            function,
            flow,
            loops: &[],
            moves: &IN_PLACE,
            statements: std::slice::from_ref(statement),
        }
    }

    /// The functions of the main file, with their indices.
    pub fn own_functions(&self) -> impl Iterator<Item = (usize, &Function)> {
        let is_own = |it: &Function| {
            self.stream.origins[it.extent.end - 1].place == FileKind::Main
                && !self.unused_functions.contains(&*self.program.entity(it.entity).name)
        };
        self.program.functions.iter().enumerate().filter(move |(_, function)| is_own(function))
    }

    /// The index of the function that holds a token.
    pub fn function_at(&self, token: usize) -> Option<usize> {
        let functions = &self.program.functions;
        let index = functions.partition_point(|function| function.extent.end <= token);
        functions.get(index)?.extent.holds(token).then_some(index)
    }
}

/// Whether the text has a loop's keyword or a region's pragma, or a word that a macro for loops
/// would have in its name. Other files are not worth preprocessing.
pub fn may_have_loops(source: &[u8]) -> bool {
    lex(source).filter(|token| token.is_word()).any(|word| {
        let word = word.text.to_ascii_lowercase();
        ["for", "while", "scop", "loop", "each"].iter().any(|part| word.contains(part))
    })
}

/// Whether the text has the word of a region's pragma.
pub fn may_have_marks(source: &[u8]) -> bool {
    lex(source).any(|token| token.text.trim_matches(['"', ' ']) == "scop")
}
