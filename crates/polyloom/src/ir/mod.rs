//! The typed tree of a C program, and what is known of it.
//!
//! One kind of tree serves from the parser to the code generator. A `Program` holds the trees of a
//! whole file, and a `Region` the normalized trees of some loops. Each has its own tables of
//! variables and functions, which code that works on both reaches through `Scope`.

pub mod dialect;
pub mod effects;
pub mod library;
pub mod liveness;
pub mod obligations;
pub mod obstacles;
pub mod operators;
pub mod print;
pub mod program;
pub mod ranges;
pub mod region;
pub mod rounding;
pub mod syntax;
pub mod tree;
pub mod types;

use effects::Summary;
use program::Program;
use region::{Region, Storage, SymbolId};
use tree::{Callee, Expr};
use types::{RecordId, Type};

/// The tables that the ids in a tree index.
pub trait Scope {
    fn name(&self, id: SymbolId) -> &str;
    fn ty(&self, id: SymbolId) -> &Type;
    fn is_automatic(&self, id: SymbolId) -> bool;
    /// Absent in a region, whose initializers are assignments.
    fn initializer(&self, id: SymbolId) -> Option<&Expr>;
    fn record_name(&self, id: RecordId) -> Option<&str>;
    fn called<'a>(&'a self, callee: &'a Callee) -> Called<'a>;
}

/// What a call runs.
pub enum Called<'a> {
    Library(&'a str),
    /// Any other function, with its summary if its text is known.
    Function(&'a str, Option<&'a Summary>),
}

impl Scope for Region {
    fn name(&self, id: SymbolId) -> &str {
        &self.symbol(id).name
    }

    fn ty(&self, id: SymbolId) -> &Type {
        &self.symbol(id).ty
    }

    fn is_automatic(&self, id: SymbolId) -> bool {
        self.symbol(id).storage.is_automatic()
    }

    fn initializer(&self, _: SymbolId) -> Option<&Expr> {
        None
    }

    fn record_name(&self, id: RecordId) -> Option<&str> {
        self.records[id.0].name.as_deref()
    }

    fn called<'a>(&'a self, callee: &'a Callee) -> Called<'a> {
        match callee {
            Callee::Pure(name) | Callee::Storing(name) => Called::Library(library::bare(name)),
            Callee::Helper(id) => {
                let helper = &self.helpers[id.0];
                Called::Function(&helper.name, Some(&helper.summary))
            }
            Callee::Written(_) => Called::Function("", None),
        }
    }
}

impl Scope for Program {
    fn name(&self, id: SymbolId) -> &str {
        &self.entity(id).name
    }

    fn ty(&self, id: SymbolId) -> &Type {
        &self.entity(id).ty
    }

    fn is_automatic(&self, id: SymbolId) -> bool {
        self.entity(id).storage().is_some_and(Storage::is_automatic)
    }

    fn initializer(&self, id: SymbolId) -> Option<&Expr> {
        self.entity(id).initializer.as_deref()
    }

    fn record_name(&self, id: RecordId) -> Option<&str> {
        self.layouts[id.0].name.as_deref()
    }

    fn called<'a>(&'a self, callee: &'a Callee) -> Called<'a> {
        match (self.library_name(callee), self.function_of(callee)) {
            (Some(name), _) => Called::Library(name),
            (_, Some(index)) => Called::Function(
                self.name(self.functions[index].entity),
                self.summaries[index].as_ref(),
            ),
            _ => Called::Function("", None),
        }
    }
}
