//! The values that each thread of a parallel loop copies.
//!
//! clang reaches a shared variable through a pointer, and loads it again after every store that
//! might change it. That keeps a loop scalar.

use super::c::{self, Stmt};
use super::printer::Printer;
use crate::ir::region::{Storage, SymbolId};
use crate::ir::types::TypeKind;
use crate::model::writes::Writes;
use itertools::Itertools;
use std::collections::{BTreeSet, HashSet};

/// The numbers and pointers that are set before the region's loops and never change in them.
pub struct Captures {
    names: HashSet<String>,
}

impl Captures {
    pub fn new(printer: &Printer) -> Captures {
        let region = &printer.scop.region;
        let written = Writes::of(&region.body).symbols();
        let visible = region.symbols.iter().filter(|it| it.storage != Storage::Helper);
        let namesakes = visible.map(|symbol| &symbol.name).counts();
        let variables = region.symbols.iter().enumerate().filter(|(at, symbol)| {
            matches!(symbol.storage, Storage::Parameter | Storage::Local)
                && matches!(
                    symbol.ty.kind,
                    TypeKind::Integer(_) | TypeKind::Float(_) | TypeKind::Pointer(_)
                )
                && !symbol.address_escapes
                && !written.contains(&SymbolId(*at))
                && namesakes[&symbol.name] == 1
        });
        let parameters =
            (0..printer.scop.parameters.len()).map(|at| printer.parameter(at).to_string());
        Captures { names: variables.map(|(_, it)| it.name.clone()).chain(parameters).collect() }
    }

    /// The clause that copies those which `body` names, and the names that are `also_fixed`.
    pub fn clause(&self, body: &[Stmt], also_fixed: impl Fn(&str) -> bool) -> Option<String> {
        let mut listing = c::Listing::default();
        listing.lay_out(body, 0);
        let words: BTreeSet<&str> = listing.lines.iter().flat_map(|line| c::words(line)).collect();
        let names =
            words.into_iter().filter(|word| !word.starts_with(|c: char| c.is_ascii_digit()));
        let names = names.filter(|&name| self.names.contains(name) || also_fixed(name)).join(", ");
        (!names.is_empty()).then(|| format!("firstprivate({names})"))
    }
}
