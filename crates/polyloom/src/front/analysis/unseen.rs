//! Mentions of variables in text that is not parsed: skipped branches, dropped macro arguments,
//! pragmas and unreadable functions. Counting them keeps the facts true in other builds too.

use super::uses::{Fate, Use, Uses};
use crate::front::preprocess::lex::Token;
use crate::front::preprocess::{PragmaKind, Stream};
use crate::front::syntax::{EntityId, Program, TyKind};

use itertools::Itertools;

/// Text between two tokens counts as part of both, so that it is outside any region that it
/// touches.
fn neighbours(next: usize) -> [usize; 2] {
    [next.saturating_sub(1), next]
}

impl Uses {
    pub(super) fn add_unseen(&mut self, program: &Program, stream: &Stream) {
        for &index in &stream.unseen {
            for at in neighbours(stream.token_at(stream.file.tokens[index].span.start)) {
                self.add_guess(program, &stream.file.tokens, index, at);
            }
        }
        for unparsed in &program.unparsed {
            for at in unparsed.extent.start..unparsed.extent.end {
                if let Some(id) = program.find(&stream.tokens[at].text, at) {
                    self.add(program, id, at, Fate::Escape, Fate::Escape);
                }
            }
        }
        for pragma in stream.pragmas.iter().filter(|pragma| pragma.kind() != PragmaKind::Dead) {
            let is_private = pragma.words.iter().any(|word| word.is("threadprivate"));
            // To say how a variable is shared is not to use it.
            let clauses = pragma
                .clauses()
                .into_iter()
                .filter(|(name, _)| !matches!(*name, "private" | "shared"));
            let clauses = clauses.flat_map(|(_, operands)| operands);
            for (word, at) in clauses.cartesian_product(neighbours(pragma.before)) {
                let Some(id) = program.find(&word.text, at) else { continue };
                self.add(program, id, at, Fate::Load, Fate::Lend);
                self.thread_private.extend(is_private.then_some(id));
            }
        }
    }

    /// Judges the word `tokens[index]` by its neighbours.
    fn add_guess(&mut self, program: &Program, tokens: &[Token], index: usize, at: usize) {
        let text = |index: usize| tokens.get(index).map_or("", |token| &token.text);
        let Some(id) = program.find(text(index), at) else { return };
        let (before, after) = (text(index.wrapping_sub(1)), text(index + 1));
        let assigns = after.ends_with('=') && !matches!(after, "==" | "!=" | "<=" | ">=");
        let (own, target) = match (before, after) {
            ("." | "->", _) => return,
            ("&", _) => (Fate::Escape, Fate::Escape),
            ("++" | "--", _) | (_, "++" | "--" | ".") => (Fate::Update, Fate::Escape),
            _ if assigns => (Fate::Update, Fate::Escape),
            (_, "[") => (Fate::Load, Fate::Lend),
            ("!", _) | (_, "==" | "!=" | "&&" | "||") if after != "->" => (Fate::Load, Fate::Test),
            ("(", ")") if text(index.wrapping_sub(2)) == "assert" => (Fate::Load, Fate::Test),
            _ => (Fate::Load, Fate::Escape),
        };
        self.add(program, id, at, own, target);
    }

    /// `target` befalls an array's elements, or what a pointer points to.
    fn add(&mut self, program: &Program, id: EntityId, at: usize, own: Fate, target: Fate) {
        let ty = &program.entity(id).ty;
        let uses = &mut self.of[id.0];
        uses.push(Use { at, through: false, fate: if ty.is_array() { target } else { own } });
        if matches!(ty.kind, TyKind::Pointer(_)) {
            uses.push(Use { at, through: true, fate: target });
        }
        self.unseen.insert(id);
    }
}
