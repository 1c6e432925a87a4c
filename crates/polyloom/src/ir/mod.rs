//! The typed tree of a C program.

pub mod dialect;
pub mod print;
pub mod region;
pub mod tree;
pub mod types;

use region::{FunctionId, Region, SymbolId};
use types::{Record, RecordId, Type};

/// The tables that the ids in a tree index.
pub trait Scope {
    fn name(&self, id: SymbolId) -> &str;
    fn ty(&self, id: SymbolId) -> &Type;
    fn record(&self, id: RecordId) -> &Record;
    fn function_name(&self, id: FunctionId) -> &str;
}

impl Scope for Region {
    fn name(&self, id: SymbolId) -> &str {
        &self.symbol(id).name
    }

    fn ty(&self, id: SymbolId) -> &Type {
        &self.symbol(id).ty
    }

    fn record(&self, id: RecordId) -> &Record {
        &self.records[id.0]
    }

    fn function_name(&self, id: FunctionId) -> &str {
        &self.helpers[id.0].name
    }
}
