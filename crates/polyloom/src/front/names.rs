//! What the words of the text name.

use super::preprocess::{Extent, Stream};
use crate::ir::program::Program;
use crate::ir::region::SymbolId;

impl Program {
    /// What the words among some tokens name. A member's name may pass for something else's.
    pub fn named(&self, stream: &Stream, extent: Extent) -> impl Iterator<Item = SymbolId> {
        (extent.start..extent.end).filter_map(|at| self.meaning(stream, at))
    }

    /// What the word at a token names, as a tag or as an ordinary identifier.
    pub fn meaning(&self, stream: &Stream, at: usize) -> Option<SymbolId> {
        let word = &stream.tokens[at].text;
        match &*stream.tokens[at.saturating_sub(1)].text {
            kind @ ("struct" | "union" | "enum") => self.find(&format!("{kind} {word}"), at),
            _ => self.find(word, at),
        }
    }
}
