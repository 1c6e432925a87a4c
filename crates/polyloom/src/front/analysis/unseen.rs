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
        let skipped = stream.unseen.iter().map(|unseen| (&unseen.tokens, unseen.at, false));
        let dropped = stream
            .expansions
            .iter()
            .map(|it| (&it.dropped, it.extent.end, &*it.definition.name == "assert"));
        for (tokens, next, is_test) in skipped.chain(dropped).filter(|it| !it.0.is_empty()) {
            let words = tokens.iter().positions(Token::is_word).map(|index| (tokens, index));
            let macros = stream.reached(words.clone().map(|(_, index)| &*tokens[index].text));
            let inner =
                macros.iter().flat_map(|it| it.free_words().map(|(index, _)| (&it.body, index)));
            for ((tokens, index), at) in words.chain(inner).cartesian_product(neighbours(next)) {
                let Some(id) = program.find(&tokens[index].text, at) else { continue };
                let Some((own, target)) = guess(tokens, index) else { continue };
                self.add(
                    program,
                    id,
                    at,
                    own,
                    if is_test && tokens.len() == 3 { Fate::Test } else { target },
                );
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

/// Judges the word `tokens[index]` by its neighbours: what befalls the variable, and its target.
/// Absent for a member's name.
pub fn guess(tokens: &[Token], index: usize) -> Option<(Fate, Fate)> {
    let text = |index: usize| tokens.get(index).map_or("", |token| &token.text);
    // Parentheses around a macro's parameter hide nothing, unless they are a call's.
    let is_wrapped = text(index.wrapping_sub(1)) == "("
        && text(index + 1) == ")"
        && tokens.get(index.wrapping_sub(2)).is_none_or(|it| !it.is_word());
    let reach = 1 + usize::from(is_wrapped);
    let (before, after) = (text(index.wrapping_sub(reach)), text(index + reach));
    let assigns = after.ends_with('=') && !matches!(after, "==" | "!=" | "<=" | ">=");
    Some(match (before, after) {
        ("." | "->", _) => return None,
        ("&", _) => (Fate::Escape, Fate::Escape),
        ("++" | "--", _) | (_, "++" | "--" | ".") => (Fate::Update, Fate::Escape),
        _ if assigns => (Fate::Update, Fate::Escape),
        (_, "[") => (Fate::Load, Fate::Lend),
        ("!", _) | (_, "==" | "!=" | "&&" | "||") if after != "->" => (Fate::Load, Fate::Test),
        ("(", ")") if text(index.wrapping_sub(2)) == "assert" => (Fate::Load, Fate::Test),
        _ => (Fate::Load, Fate::Escape),
    })
}
