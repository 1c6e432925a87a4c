//! The values that each thread of a parallel loop copies.
//!
//! clang reaches a shared variable through a pointer, and loads it again after every store that
//! might change it. That keeps a loop scalar.

use super::lines::{Line, Listing};
use super::printer::Printer;
use crate::ir::region::{Storage, SymbolId};
use crate::ir::types::TypeKind;
use crate::loops::{Placement, Storage as Declared, words};
use crate::model::writes::Writes;
use itertools::Itertools;
use std::collections::{BTreeSet, HashSet};

/// The numbers and pointers that are set before the region's loops and never change in them.
pub struct Captures {
    names: HashSet<String>,
}

impl Captures {
    pub fn new(printer: &Printer, storages: &[Declared]) -> Captures {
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
        let mut names: HashSet<_> = variables.map(|(_, it)| it.name.clone()).collect();
        names.extend(printer.indexer.parameters.iter().map(|name| name.to_string()));
        for storage in storages {
            if let Placement::Heap { lengths, .. } = &storage.placement {
                names.extend(lengths.iter().map(|length| printer.index(length)));
            }
        }
        Captures { names }
    }

    /// The clause that copies those which `body` names, and the names that are `also_fixed`.
    pub fn clause(&self, body: &[Line], also_fixed: impl Fn(&str) -> bool) -> Option<String> {
        let mut listing = Listing::default();
        listing.lay_out(body, 0);
        let all: BTreeSet<&str> = listing.lines.iter().flat_map(|line| words(line)).collect();
        let names = all.into_iter().filter(|word| !word.starts_with(|c: char| c.is_ascii_digit()));
        let names = names.filter(|&name| self.names.contains(name) || also_fixed(name)).join(", ");
        (!names.is_empty()).then(|| format!("firstprivate({names})"))
    }
}
