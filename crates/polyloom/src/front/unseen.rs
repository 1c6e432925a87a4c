//! Mentions of variables in text that is not parsed: skipped branches, dropped macro arguments,
//! pragmas and unreadable functions. Counting them keeps the facts true in other builds too.

use crate::front::preprocess::lex::Token;
use crate::front::preprocess::{Extent, PragmaKind, Stream};
use crate::ir::effects::{Unseen, UseKind};
use crate::ir::program::Program;
use crate::ir::region::SymbolId;
use std::collections::HashSet;

use itertools::Itertools;

/// Text between two tokens counts as part of both, so that it is outside any region that it
/// touches.
fn neighbours(next: usize) -> [usize; 2] {
    [next.saturating_sub(1), next]
}

/// The mentions, and the variables that a `threadprivate` pragma names.
pub fn find(program: &Program, stream: &Stream) -> (Vec<Unseen>, HashSet<SymbolId>) {
    let (mut found, mut thread_private) = (Vec::new(), HashSet::new());
    let mut add = |id, at, own, target| found.push(Unseen { id, at, own, target });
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
            add(id, at, own, if is_test && tokens.len() == 3 { UseKind::Test } else { target });
        }
    }
    for unparsed in &program.unparsed {
        for at in unparsed.extent.start..unparsed.extent.end {
            if let Some(id) = program.find(&stream.tokens[at].text, at) {
                add(id, at, UseKind::Escape, UseKind::Escape);
            }
        }
    }
    for selection in &program.selections {
        // What its statement evaluates anyway needs no second mention.
        let Extent { start, end } = selection.extent;
        let goes_on = |&at: &usize| !stream.tokens[at].ends_statement();
        let after = (end..stream.tokens.len()).take_while(goes_on);
        let statement = (0..start).rev().take_while(goes_on).chain(start..end).chain(after);
        let is_evaluated = |&at: &usize| {
            program.selections.iter().all(|it| !it.extent.holds(at) || it.selected.holds(at))
        };
        let is_no_member = |&at: &usize| guess(&stream.tokens, at).is_some();
        let meaning = |at: usize| program.meaning(stream, at);
        let used = statement.filter(is_evaluated).filter(is_no_member).filter_map(meaning);
        let used = used.collect_vec();
        for at in (start..end).filter(is_no_member) {
            if let Some(id) = meaning(at).filter(|id| !used.contains(id)) {
                add(id, at, UseKind::Measure, UseKind::Measure);
            }
        }
    }
    for pragma in stream.pragmas.iter().filter(|pragma| pragma.kind() != PragmaKind::Dead) {
        let is_private = pragma.words.iter().any(|word| word.is("threadprivate"));
        // To say how a variable is shared is not to use it.
        let clauses =
            pragma.clauses().into_iter().filter(|(name, _)| !matches!(*name, "private" | "shared"));
        let clauses = clauses.flat_map(|(_, operands)| operands);
        for (word, at) in clauses.cartesian_product(neighbours(pragma.before)) {
            let Some(id) = program.find(&word.text, at) else { continue };
            add(id, at, UseKind::Load, UseKind::Lend);
            thread_private.extend(is_private.then_some(id));
        }
    }
    (found, thread_private)
}

/// Judges the word `tokens[index]` by its neighbours: what befalls the variable, and its target.
/// Absent for a member's name.
pub fn guess(tokens: &[Token], index: usize) -> Option<(UseKind, UseKind)> {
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
        ("&", _) => (UseKind::Escape, UseKind::Escape),
        ("++" | "--", _) | (_, "++" | "--" | ".") => (UseKind::Update, UseKind::Escape),
        _ if assigns => (UseKind::Update, UseKind::Escape),
        (_, "[") => (UseKind::Load, UseKind::Lend),
        ("!", _) | (_, "==" | "!=" | "&&" | "||") if after != "->" => {
            (UseKind::Load, UseKind::Test)
        }
        ("(", ")") if text(index.wrapping_sub(2)) == "assert" => (UseKind::Load, UseKind::Test),
        _ => (UseKind::Load, UseKind::Escape),
    })
}
