//! A region of a function, and what the code around it does with its variables.

use super::dialect::Dialect;
use super::effects::Summary;
use super::obligations::Obligations;
use super::rounding::Rounding;
use super::tree::{Callee, Expr, ExprId, ExprKind, Stmt};
use super::types::{Record, Type};
use crate::diag::Span;
use std::collections::BTreeSet;
use std::rc::Rc;

/// A run of statements that can be replaced by one compound statement. Nothing jumps into or out
/// of it, and nothing that it declares is named after it.
#[derive(Clone, Debug, Default)]
pub struct Region {
    pub function: String,
    /// The line of its `#pragma scop`, or of its first statement.
    pub line: usize,
    /// The statements' bytes, without the pragmas that mark them.
    pub span: Span,
    /// Whether the user marked it.
    pub marked: bool,
    /// Whether it lies in a loop of its function.
    pub is_in_loop: bool,
    pub body: Vec<Stmt>,
    /// The nearest first.
    pub preamble: Vec<Preamble>,
    pub symbols: Vec<Symbol>,
    pub helpers: Vec<Helper>,
    pub records: Vec<Record>,
    /// What the trees take for granted about macros, types and `#if` branches.
    pub build_checks: Vec<BuildCheck>,
    /// The macros that its spellings may call.
    pub spelled_macros: BTreeSet<Rc<str>>,
    pub shared_loops: Vec<SharedLoop>,
    /// Functions and variables that its text names, and its trees may not.
    pub unnamed: Vec<String>,
    /// Variables from outside that its trees declare again, under the same names.
    pub shadowed: Vec<SymbolId>,
    /// Whether the trees or the facts rest on the body of a function that a shared library would
    /// export.
    pub trusts_exports: bool,
    pub dialect: Dialect,
    /// Present if a pass has moved or added code around it.
    pub frame: Option<Frame>,
    pub heap: Heap,
    pub obligations: Obligations,
    /// Above the id of every node.
    pub next_id: u32,
}

/// The text that a pass needs around a region's new code. None of it is written unless the region
/// is rewritten.
#[derive(Clone, Debug)]
pub struct Frame {
    pub pass: Pass,
    /// The bytes of the user's file that all this takes the place of.
    pub replaced: Span,
    pub before: Vec<Part>,
    /// What the trees stand for, which runs where the new code may not.
    pub statements: Vec<Part>,
    pub after: Vec<Part>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    /// The region is some steps of a time loop, which run before the loop's own body.
    Chunking,
    /// The region's allocations have moved before it, and its calls of `free` after it.
    Hoisting,
    /// The region's statements allocate and free blocks, and its trees do not. See [`Heap`].
    Elision,
    /// The region is one thread's iterations of a loop under the user's `omp for`.
    Sharing,
}

#[derive(Clone, Debug)]
pub enum Part {
    /// Begins a line.
    Text(String),
    /// Bytes of the user's file, on the current line.
    Copy(Span),
    /// Likewise for a statement that has moved here, and takes any edits with it.
    Moved(Span),
    /// A `#line` that gives the next line the number of this offset's.
    Numbering(usize),
    /// A line that opens the block for when an allocation has failed, with its condition.
    OnFailure(String),
}

/// What the new code does in place of the allocations that the trees have lost.
#[derive(Clone, Debug, Default)]
pub struct Heap {
    pub blocks: Vec<Block>,
    /// Statements that follow the new loops. They hand on pointers, and free older blocks.
    pub afterwards: Vec<String>,
    /// The most blocks that the original holds at once.
    pub most_live: usize,
    /// Whether the fields of some structs have become variables.
    pub has_structs: bool,
}

/// An allocation that the new code makes first, if it needs the block at all.
#[derive(Clone, Debug)]
pub struct Block {
    /// Of the symbol that points to it.
    pub name: String,
    pub declaration: String,
    pub source: Source,
    /// Whether code after the region frees it.
    pub outlives: bool,
}

#[derive(Clone, Debug)]
pub enum Source {
    /// `malloc` or `calloc`, and its arguments.
    Call(String, String),
    /// The rest of an earlier block, after the struct that this pointer leads to.
    After(String),
}

/// A loop under an OpenMP pragma of the user's, which the rewritten loops do not have.
#[derive(Clone, Debug)]
pub struct SharedLoop {
    pub span: Span,
    pub is_threaded: bool,
    /// The operator and the variable of each `reduction`.
    pub reductions: Vec<(Rc<str>, Rc<str>)>,
}

/// An index into `Region::symbols`, or in the trees of a program into `Program::entities`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SymbolId(pub usize);

/// An index into `Region::helpers`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FunctionId(pub usize);

/// One declared variable. Two variables of one name are two symbols.
#[derive(Clone, Debug)]
pub struct Symbol {
    pub name: String,
    /// The entity of the program that it is, or is a copy of.
    pub origin: Option<SymbolId>,
    /// For a parameter declared as an array, the pointer that it really is.
    pub ty: Type,
    pub storage: Storage,
    pub span: Span,
    /// Whether a pointer that is not derived from it inside the region may point into it.
    pub address_escapes: bool,
    /// Whether the value that the region leaves in the variable itself may be read.
    pub live_after: bool,
    /// An expression without side effects that equals the variable on entry to the region and
    /// means the same there, such as `2 * half` for `const int width = 2 * half`.
    pub definition: Option<Expr>,
    /// For a pointer: it holds a block that this function allocated, and no other name leads there.
    pub owns_block: bool,
    /// Present where the contents (for a pointer, of what it points to) are dead after the region.
    pub temporary: Option<Temporary>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// Of static storage duration, in a function or outside.
    Static,
    /// One copy per thread, so another thread does not see the region's.
    ThreadLocal,
    Parameter,
    /// Automatic, and declared before the region. Not `register`.
    Local,
    /// Automatic, declared `register` before the region: its address cannot be taken.
    Register,
    /// Declared inside the region.
    Region,
    /// A parameter or local of a helper.
    Helper,
    /// A static variable of a helper, which the region cannot name and no pointer leads to.
    Enclosed,
}

impl Storage {
    /// Whether each call, or each run of a block, has a variable of its own.
    pub fn is_automatic(self) -> bool {
        !matches!(self, Storage::Static | Storage::ThreadLocal | Storage::Enclosed)
    }
}

/// An array whose contents nothing reads after the region.
#[derive(Clone, Debug)]
pub struct Temporary {
    /// It outlives the call, so it is dead only if the region reads nothing that it has not
    /// written.
    pub persists: bool,
    /// Nothing outside the region reads or writes the contents.
    pub is_confined: bool,
    /// It holds no values on entry, not even zeros.
    pub is_unset: bool,
    /// Present where nothing could tell if it were smaller.
    pub shrinking: Option<Shrinking>,
    /// Present where it holds zeros on entry: loops that write them again.
    pub clearing: Option<Stmt>,
    /// The specifiers that give its declaration a section and an alignment.
    pub placement: Vec<String>,
}

/// How a temporary gives up its storage.
#[derive(Clone, Debug)]
pub struct Shrinking {
    /// The sizes in its declaration or allocation.
    pub sizes: Vec<Span>,
    /// What to write for each.
    pub least: String,
    /// Whether the sizes must be constant expressions.
    pub is_constant: bool,
    /// The variables that they name.
    pub variables: Vec<String>,
}

/// A statement before the region that only declares variables, allocates temporaries, or handles
/// the failure of that.
#[derive(Clone, Debug)]
pub struct Preamble {
    /// Its first byte.
    pub start: usize,
    /// Those that it declares, allocates or tests.
    pub arrays: Vec<SymbolId>,
    /// The other variables that it declares, none of which has a value yet.
    pub scalars: Vec<String>,
    /// The condition under which it handles a failure.
    pub test: Option<Span>,
}

/// A function defined in the translation unit and called from the region or another helper.
#[derive(Clone, Debug)]
pub struct Helper {
    /// In parentheses if it is also a macro's.
    pub name: String,
    /// Its index in `Program::functions`.
    pub origin: usize,
    pub parameters: Vec<SymbolId>,
    pub result: Type,
    /// Whether its text would mean the same in the region.
    pub is_portable: bool,
    /// Whether its trees differ from what a call does, or hide it, so that it must be inlined.
    pub needs_inlining: bool,
    pub rounding: Rounding,
    pub summary: Summary,
    pub body: Vec<Stmt>,
}

/// A fact that must hold when the output is compiled.
#[derive(Clone, Debug)]
pub struct BuildCheck {
    pub test: BuildTest,
    /// The fact in words, for the report and the compiler's message.
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum BuildTest {
    /// A condition for `#if`, which binds as an operand of `&&`.
    Preprocessor(String),
    /// An integer constant expression that is valid at the start of the region.
    Constant(String),
    /// An expression or type name, valid there too, and the type that it must have.
    SameType(String, String),
    /// A macro that must be one integer constant of this type, whatever its value.
    Integer(String, String),
    /// Two texts that must expand to the same tokens.
    SameExpansion(String, String),
    /// A macro call, and the variables that it must not name.
    Unnamed(String, Vec<String>),
}

impl Region {
    /// The same region, starting with the clearing of its temporaries but those given, if any has
    /// one.
    pub fn with_clearing(&self, except: &[SymbolId]) -> Option<Region> {
        let symbols =
            self.symbols.iter().enumerate().filter(|&(at, _)| !except.contains(&SymbolId(at)));
        let clearing =
            symbols.filter_map(|(_, symbol)| symbol.temporary.as_ref()?.clearing.clone());
        let body: Vec<Stmt> = clearing.chain(self.body.iter().cloned()).collect();
        (body.len() > self.body.len()).then(|| Region { body, ..self.clone() })
    }

    /// Whether its new code may use the heap. In firmware it may only where its temporaries do.
    pub fn may_allocate(&self) -> bool {
        !self.dialect.lacks_malloc
            || !self.heap.blocks.is_empty()
            || self.symbols.iter().any(|it| it.owns_block && it.temporary.is_some())
    }

    pub fn is_chunk(&self) -> bool {
        self.frame.as_ref().is_some_and(|frame| frame.pass == Pass::Chunking)
    }

    pub fn new_id(&mut self) -> ExprId {
        self.next_id += 1;
        ExprId(self.next_id - 1)
    }

    /// Adds a variable of which nothing more is known.
    pub fn add_symbol(&mut self, name: String, ty: Type, storage: Storage, span: Span) -> SymbolId {
        self.symbols.push(Symbol {
            name,
            origin: None,
            ty,
            storage,
            span,
            address_escapes: false,
            live_after: false,
            definition: None,
            owns_block: false,
            temporary: None,
        });
        SymbolId(self.symbols.len() - 1)
    }

    /// The first call, in some statements, of a helper that no plan may call.
    pub fn call_to_inline(&self, list: &[Stmt]) -> Option<(Span, &Helper)> {
        self.first_call(list, |helper| helper.needs_inlining)
    }

    /// The first call, in some statements, of a helper that passes a test.
    pub fn first_call(&self, list: &[Stmt], test: fn(&Helper) -> bool) -> Option<(Span, &Helper)> {
        let mut found = None;
        for stmt in list {
            stmt.walk(&mut |node| {
                if let ExprKind::Call(Callee::Helper(id), _) = node.kind {
                    let helper = &self.helpers[id.0];
                    found = found.or(test(helper).then_some((node.span, helper)));
                }
            });
        }
        found
    }

    pub fn count_loops(&self) -> usize {
        self.body.iter().map(Stmt::count_loops).sum()
    }

    pub fn symbol(&self, id: SymbolId) -> &Symbol {
        &self.symbols[id.0]
    }
}
