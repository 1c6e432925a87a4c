//! Every macro definition that the preprocessor saw, and when it held.

use super::lex::Token;
use super::source::Directive;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;
use std::sync::LazyLock;

#[derive(Clone, Debug)]
pub struct Macro {
    pub name: Rc<str>,
    /// Absent for an object-like macro. Variable arguments are the last one.
    pub parameters: Option<Vec<Rc<str>>>,
    pub variadic: bool,
    pub body: Vec<Token>,
    pub home: Home,
    pub moment: Moment,
}

/// The number of `#define` and `#undef` directives that the preprocessor has obeyed.
pub type Moment = usize;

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
    pub fn parse(tokens: &[Token], home: Home, moment: Moment) -> Option<Macro> {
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
        Some(Macro {
            name: name.text.clone(),
            parameters,
            variadic,
            body: body.to_vec(),
            home,
            moment,
        })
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

    /// Whether it does nothing, as a disabled message or assertion does.
    pub fn is_idle(&self) -> bool {
        let words =
            self.body.iter().map(|token| &*token.text).filter(|text| !"(){};".contains(text));
        matches!(words.collect::<Vec<_>>()[..], [] | ["void", "0"] | ["do", "while", "0"])
    }

    /// The words of its body that are no parameters, with their positions.
    pub fn free_words(&self) -> impl Iterator<Item = (usize, &Token)> {
        self.body.iter().enumerate().filter(|(_, it)| it.is_word() && self.parameter(it).is_none())
    }

    pub fn parameter(&self, token: &Token) -> Option<usize> {
        self.parameters.as_ref()?.iter().position(|name| *name == token.text)
    }
}

/// A `#define`, or with no definition an `#undef`.
type Change = (Moment, Option<Rc<Macro>>);

#[derive(Debug, Default)]
pub struct MacroTable {
    history: HashMap<Rc<str>, Vec<Change>>,
    /// For each change, the first piece of the main file that it governs.
    pieces: Vec<usize>,
    /// What `#pragma push_macro` has saved.
    saved: HashMap<Rc<str>, Vec<Option<Rc<Macro>>>>,
}

impl MacroTable {
    pub fn change(&mut self, name: Rc<str>, from_piece: usize, definition: Option<Rc<Macro>>) {
        let change = (self.now(), definition);
        self.history.entry(name).or_default().push(change);
        self.pieces.push(from_piece);
    }

    /// Obeys `#pragma push_macro` and `pop_macro`, which the compiler's output does not show.
    pub fn obey(&mut self, directive: &Directive, from_piece: usize) {
        let [pragma, action, _, name, _] = &directive.tokens[..] else { return };
        let name: Rc<str> = name.text.trim_matches('"').into();
        if pragma.is("pragma") && action.is("push_macro") {
            let current = self.when(&name, self.now()).cloned();
            self.saved.entry(name).or_default().push(current);
        } else if pragma.is("pragma")
            && action.is("pop_macro")
            && let Some(definition) = self.saved.get_mut(&name).and_then(Vec::pop)
        {
            self.change(name, from_piece, definition);
        }
    }

    /// The moment after all changes.
    pub fn now(&self) -> Moment {
        self.pieces.len()
    }

    pub fn moment(&self, piece: usize) -> Moment {
        self.pieces.partition_point(|&from| from <= piece)
    }

    pub fn when(&self, name: &str, moment: Moment) -> Option<&Rc<Macro>> {
        let changes = self.history.get(name)?;
        changes[..changes.partition_point(|&(at, _)| at < moment)].last()?.1.as_ref()
    }

    /// The definition that holds in a piece of the main file.
    pub fn at(&self, name: &str, piece: usize) -> Option<&Rc<Macro>> {
        self.history.contains_key(name).then(|| self.when(name, self.moment(piece)))?
    }

    pub fn holds(&self, definition: &Rc<Macro>, piece: usize) -> bool {
        self.at(&definition.name, piece).is_some_and(|current| Rc::ptr_eq(current, definition))
    }

    pub fn changes_in(&self, name: &str, moments: &Range<Moment>) -> bool {
        self.history.get(name).is_some_and(|all| all.iter().any(|(at, _)| moments.contains(at)))
    }

    pub fn definitions(&self, name: &str) -> impl Iterator<Item = &Rc<Macro>> + use<'_> {
        self.history.get(name).into_iter().flatten().filter_map(|(_, it)| it.as_ref())
    }

    pub fn is_ever_defined(&self, name: &str) -> bool {
        self.history.contains_key(name)
    }
}
