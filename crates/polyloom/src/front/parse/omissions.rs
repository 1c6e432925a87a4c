//! What C90 and C23 let a program leave out or add, and the C11 of lang-c does not.

use crate::front::preprocess::lex::Token;
use crate::front::preprocess::{Extent, Stream};
use crate::front::target::Target;

/// The specifiers that name no type.
const MODIFIERS: &str = "auto const constexpr extern inline register static thread_local typedef \
    volatile _Thread_local __const __inline __inline__ __thread __volatile __volatile__";
/// The other words that may begin a declaration.
const TYPE_WORDS: &str = "bool char double enum float int long short signed struct typeof \
    typeof_unqual union unsigned void _Alignas _Atomic _BitInt _Bool _Complex _Static_assert \
    static_assert __auto_type __typeof __typeof__ __typeof_unqual__";

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// The text that C11 needs before `tokens[at]`, where the tokens are those of one item.
pub fn omitted_before(
    tokens: &[&Token],
    at: usize,
    target: &Target,
    is_typedef: &dyn Fn(&str) -> bool,
) -> &'static str {
    let text = |at: usize| tokens.get(at).map_or("", |token| &token.text);
    let (previous, word) = (text(at.wrapping_sub(1)), text(at));
    let is_specifier = is_among(word, MODIFIERS) || is_among(word, TYPE_WORDS) || is_typedef(word);
    if previous == ":" && is_specifier {
        // A label before a declaration.
        "; "
    } else if word == ")" && ends_bare_assertion(&tokens[..=at]) {
        ", \"\" "
    } else if !is_specifier && lacks_type(tokens, at, target) {
        "int "
    } else {
        ""
    }
}

/// Whether the tokens end in `static_assert(test)`.
fn ends_bare_assertion(tokens: &[&Token]) -> bool {
    let mut depth = 0;
    let stop = tokens.iter().rposition(|token| {
        depth += token.nesting();
        depth == 0 || (depth == -1 && token.is(","))
    });
    let name = stop.filter(|_| depth == 0).and_then(|open| tokens.get(open.checked_sub(1)?));
    name.is_some_and(|name| name.is("static_assert") || name.is("_Static_assert"))
}

/// Whether a declarator begins here after specifiers that name no type, as in `register i;`.
fn lacks_type(tokens: &[&Token], at: usize, target: &Target) -> bool {
    let text = |at: usize| tokens.get(at).map_or("", |token| &token.text);
    let count = (0..at).rev().take_while(|&at| is_among(text(at), MODIFIERS)).count();
    let is_inferred = target.is_c23 && (at - count..at).any(|at| text(at) == "auto");
    let begins = at == count
        || (count > 0 && matches!(text(at - count - 1), ";" | "{" | "}" | "(" | "," | ")"));
    // Otherwise the word may be a typedef of the function's own.
    let is_name = || match text(at + 1) {
        "," | ";" | "=" | "[" | ")" => true,
        "(" => !tokens[..at].iter().any(|token| token.is("typedef")),
        _ => false,
    };
    let is_declarator = || match text(at) {
        "*" | "(" => true,
        "asm" | "__asm__" | "__asm" => false,
        _ => tokens[at].is_word() && is_name(),
    };
    begins && !is_inferred && is_declarator()
}

/// Whether the token stands for the type of the initializer.
pub fn infers_type(stream: &Stream, at: usize, target: &Target) -> bool {
    let tokens = &stream.tokens;
    let is_own = |token: &&Token| !is_among(&token.text, MODIFIERS);
    let is_alone = || {
        let before = tokens[..at].iter().rev().find(is_own);
        let mut after = tokens[at..].iter().filter(is_own);
        before.is_none_or(|it| matches!(&*it.text, ";" | "{" | "}" | "(" | ":"))
            && after.next().is_some_and(Token::is_word)
            && after.next().is_some_and(|it| it.is("="))
    };
    tokens[at].is("__auto_type") || (target.is_c23 && tokens[at].is("auto") && is_alone())
}

/// The type in `enum tag : type {`, given the colon.
pub fn fixed_type_after(stream: &Stream, colon: usize) -> Option<Extent> {
    let (before, rest) = stream.tokens.split_at(colon);
    (rest[0].is(":") && before.iter().rev().take(2).any(|token| token.is("enum"))).then_some(())?;
    let length = rest[1..].iter().take_while(|token| token.is_word()).count();
    let extent = Extent { start: colon + 1, end: colon + 1 + length };
    (length > 0 && stream.tokens.get(extent.end)?.is("{")).then_some(extent)
}
