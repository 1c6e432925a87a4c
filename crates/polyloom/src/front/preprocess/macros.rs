//! Every macro definition that the preprocessor saw, and when it held.

use super::lex::Token;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::LazyLock;

#[derive(Debug)]
pub struct Macro {
    pub name: Rc<str>,
    /// Absent for an object-like macro. Variable arguments are the last one.
    pub parameters: Option<Vec<Rc<str>>>,
    pub variadic: bool,
    pub body: Vec<Token>,
    pub home: Home,
}

/// Where a macro is defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    /// The compiler or a system header.
    System,
    CommandLine,
    Header,
    /// The main file, under an `#if`.
    Branch,
    /// The main file, in every build.
    Main,
}

/// Whether generated code may use the word in a sense of its own: it is a keyword, or a word of
/// OpenMP or of an attribute.
pub fn is_reserved(word: &str) -> bool {
    const WORDS: &str = "auto break case char const continue default do double else enum extern \
        float for goto if inline int long register restrict return short signed sizeof static \
        struct switch typedef union unsigned void volatile while _Bool _Complex \
        omp parallel simd single master critical atomic barrier ordered nowait collapse schedule \
        dynamic guided private firstprivate lastprivate shared reduction num_threads safelen \
        aligned __attribute__ __asm__ __typeof__ __extension__";
    static RESERVED: LazyLock<HashSet<&str>> = LazyLock::new(|| WORDS.split(' ').collect());
    RESERVED.contains(word)
}

impl Macro {
    /// Reads the tokens after `#define`.
    pub fn parse(tokens: &[Token], home: Home) -> Option<Macro> {
        let (name, mut body) = tokens.split_first()?;
        let (mut parameters, mut variadic) = (None, false);
        if body.first().is_some_and(|open| open.is("(") && !open.spaced) {
            let close = body.iter().position(|token| token.is(")"))?;
            let words = body[1..close].iter().filter(|token| token.is_word());
            let mut names: Vec<Rc<str>> = words.map(|token| token.text.clone()).collect();
            variadic = body[close - 1].is("...");
            if variadic && !body[close - 2].is_word() {
                names.push("__VA_ARGS__".into());
            }
            parameters = Some(names);
            body = &body[close + 1..];
        }
        Some(Macro { name: name.text.clone(), parameters, variadic, body: body.to_vec(), home })
    }

    /// Whether another build of the same main file may define it otherwise.
    pub fn is_overridable(&self) -> bool {
        matches!(self.home, Home::CommandLine | Home::Header | Home::Branch)
    }

    /// Whether it would change a word of generated code, such as `max` in `reduction(max: x)`.
    pub fn intrudes(&self) -> bool {
        is_reserved(&self.name)
            || (self.parameters.is_none() && matches!(&*self.name, "min" | "max"))
    }

    pub fn parameter(&self, token: &Token) -> Option<usize> {
        self.parameters.as_ref()?.iter().position(|name| *name == token.text)
    }
}

/// A `#define`, or with no definition an `#undef`, and the first piece that it governs.
type Change = (usize, Option<Rc<Macro>>);

#[derive(Debug, Default)]
pub struct MacroTable {
    history: HashMap<Rc<str>, Vec<Change>>,
}

impl MacroTable {
    pub fn change(&mut self, name: Rc<str>, from_piece: usize, definition: Option<Macro>) {
        self.history.entry(name).or_default().push((from_piece, definition.map(Rc::new)));
    }

    /// The definition that holds in a piece of the main file.
    pub fn at(&self, name: &str, piece: usize) -> Option<&Rc<Macro>> {
        let changes = self.history.get(name)?;
        changes[..changes.partition_point(|&(from, _)| from <= piece)].last()?.1.as_ref()
    }

    pub fn holds(&self, definition: &Rc<Macro>, piece: usize) -> bool {
        self.at(&definition.name, piece).is_some_and(|current| Rc::ptr_eq(current, definition))
    }

    pub fn is_same(&self, name: &str, piece: usize, other: usize) -> bool {
        self.at(name, piece).map(Rc::as_ptr) == self.at(name, other).map(Rc::as_ptr)
    }

    pub fn is_ever_defined(&self, name: &str) -> bool {
        self.history.contains_key(name)
    }
}
